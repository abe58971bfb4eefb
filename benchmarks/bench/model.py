"""The real model as a pack's folder, and the public tasks that the rows use."""

import io
import json
from pathlib import Path

from packgate.cli.demo.story import MODEL
from packgate.data import taskfile
from packgate.data.tasks import Assets, Task
from packgate_workers.engine.generate import Decoder
from packgate_workers.engine.merge import normalise

from .contest import Bench


def folder(bench: Bench) -> Path:
    path = bench.home / "model"
    if not any(path.glob("model.safetensors*")):
        normalise(MODEL, path, Decoder())
    return path


def tasks(path: Path, assets: Assets | None = None) -> list[Task]:
    return taskfile.read_tasks(io.BytesIO(path.read_bytes()), None, assets or Assets())


def mbpp(bench: Bench, first: int, last: int) -> list[Task]:
    return [task for task in tasks(bench.data / "mbpp" / "mbpp.jsonl") if first <= int(task.id) <= last]


def as_file(listed: list[Task]) -> str:
    return json.dumps([task.row() | {"split": "train"} for task in listed])
