"""As a job does it: from the checked-out base to a checked pack and its adapter, on the store's disk."""

import json
import os
import shutil
import sys
import time
from pathlib import Path

from measure import peak_gb
from safetensors.torch import load_file

from packgate.storage.store import Store
from packgate_workers.engine.generate import Decoder
from packgate_workers.engine.merge import merge
from packgate_workers.packing.draft import Draft

work = json.load(sys.stdin)
prepared, out = Path(work["folder"]), Path(work["out"])
shutil.copytree(prepared / "store", out / "store", copy_function=os.link)
store, base_files = Store(out / "store"), json.loads((prepared / "files.json").read_text())
store.check_out(base_files, out / "base")
model_bytes = sum(stat.size for stat in store.listing().values())
os.sync()

started = time.perf_counter()
draft = Draft(store, out / "pack")
draft.may_link_to(out / "base", base_files)
merge(out / "base", prepared / "adapter", draft.folder, Decoder(), draft.put)
draft.finish()
store.put_folder(prepared / "adapter")
seconds = time.perf_counter() - started

# What had to be added: the adapter, and each tensor that it changes, in bf16.
adapter = load_file(prepared / "adapter" / "adapter_model.safetensors")
changed_weights = sum(
    down.shape[1] * adapter[name.replace("lora_A", "lora_B")].shape[0]
    for name, down in adapter.items()
    if "lora_A" in name
)
facts = {
    "seconds": seconds,
    "peak_gb": peak_gb(),
    "model_bytes": model_bytes,
    "added_bytes": sum(stat.size for stat in store.listing().values()) - model_bytes,
    "changed_bytes": 2 * changed_weights + sum(tensor.nbytes for tensor in adapter.values()),
}
print(json.dumps(facts))
