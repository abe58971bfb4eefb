"""The CUDA tests, a whole job and the speed rows, on random models and with no network. See docs/gpu.md."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

os.environ["HF_HUB_OFFLINE"] = "1"  # it is read as transformers is imported

import torch
import transformers

from packgate_workers.engine.runtime import Runtime

from . import job, rows, shapes

PARTS = {"suite": rows.suite, "step": rows.decode_step, "sft": rows.sft, "job": job.whole}
ON_A_GPU = ["tests", "suite:0.5B", "sft:0.5B", "step:8B", "suite:8B", "sft:8B", "job:8B"]
ELSEWHERE = [f"{part}:tiny" for part in PARTS]


def cuda_tests() -> dict[str, Any]:
    subprocess.run([sys.executable, "-m", "pytest", "-q", "-m", "cuda", "tests/workers/engine"], check=True)
    return {}


def on_shape(part: str, shape: str, work: Path) -> dict[str, Any]:
    if not (folder := work / shape).exists():
        shapes.build(shape, folder)
    return PARTS[part](folder, shapes.SIZES[shape])


def passes(name: str, check: Callable[[], dict[str, Any]]) -> bool:
    """A failure does not stop the other parts, as time on a card is short."""
    started = time.monotonic()
    try:
        found = check()
    except Exception as error:
        traceback.print_exc()
        found = {"failed": repr(error)[:300]}
    rows.free_memory()
    print(json.dumps({"part": name, "took": round(time.monotonic() - started)} | found), flush=True)
    return "failed" not in found


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    usual = ON_A_GPU if torch.cuda.is_available() else ELSEWHERE
    parser.add_argument("parts", nargs="*", default=usual, help=f"By default: {' '.join(usual)}")
    names = parser.parse_args().parts
    known = ["tests", *(f"{part}:{shape}" for part in PARTS for shape in shapes.SHAPES)]
    if unknown := sorted(set(names) - set(known)):
        parser.error(f"{unknown[0]} is none of {', '.join(known)}")

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    print(json.dumps(Runtime.for_weights("bfloat16").describe()), flush=True)
    with tempfile.TemporaryDirectory() as work:
        results = [
            passes(name, cuda_tests if name == "tests" else partial(on_shape, *name.split(":"), Path(work)))
            for name in names
        ]
    return all(results)


if __name__ == "__main__":
    sys.exit(not main())
