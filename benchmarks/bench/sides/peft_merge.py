"""PEFT's merge, saved and hashed. It is spared the check, and waiting for the disk."""

import hashlib
import json
import os
import sys
import time
from pathlib import Path

from measure import peak_gb
from peft import PeftModel
from transformers import AutoModelForCausalLM

work = json.load(sys.stdin)
prepared, out = Path(work["folder"]), Path(work["out"])
os.sync()

started = time.perf_counter()
network = AutoModelForCausalLM.from_pretrained(prepared / "base", dtype="auto")
PeftModel.from_pretrained(network, prepared / "adapter").merge_and_unload().save_pretrained(out)
for path in out.iterdir():
    with path.open("rb") as saved:
        hashlib.file_digest(saved, "sha256")
print(json.dumps({"seconds": time.perf_counter() - started, "peak_gb": peak_gb()}))
