"""The rows `evaluate` and `anchor_gate`.

packgate's time is a whole job's, from its POST to its verdict, less the pass that measures drift.
"""

import json
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlmodel import col, delete, select

from packgate.cli.demo.story import DECODING
from packgate.client.connection import Connection
from packgate.core.settings import Settings
from packgate.data import graders
from packgate.data.tasks import FENCE, Assets, Task
from packgate.server.local import local_server
from packgate.storage.registry import Registry
from packgate.storage.tables import CachedGrade, CachedResult, Progress
from packgate_workers.engine.model import runtime_for
from packgate_workers.engine.tokens import Tokenizer

from . import model
from .contest import Bench, Contest, Facts

LIMIT = {"max_new_tokens": 160}
NAME = "default"  # of the model, and of its one suite


class Site:
    """A server with an empty home."""

    def __init__(self, bench: Bench, api: Connection, home: Path) -> None:
        self.bench, self.api, self.home = bench, api, home
        self.registry = Registry(Settings(home=home))
        self._approve = False

    def gate_on(self, tasks: list[Task]) -> None:
        form = {"name": NAME, "grader": "python"}
        self.api.call("POST", "/suites", data=form, files={"file": model.as_file(tasks)})
        self.api.call("PUT", f"/models/{NAME}", {"suites": [NAME]})

    def job(self, path: str, body: Facts | None = None) -> Any:
        job = self.api.wait(self.api.call("POST", path, body)["id"])
        if job["status"] != "succeeded":
            raise SystemExit(job["error"])
        return job

    def imported(self, source: Path, **request: Any) -> Any:
        return self.job("/packs", {"source": str(source), "decoding": DECODING | LIMIT, **request})

    def anchors_check(self, job: Any) -> Any:
        return self.api.get(f"/reports/{job['report']}")["checks"][0]

    def grades(self) -> list[str]:
        with self.registry.read() as session:
            return list(session.exec(select(CachedGrade.key)))

    def timed_gate(self, pack: Any, known_grades: list[str]) -> Facts:
        self._approve = not self._approve  # which makes a new version of the gate, with no report
        gate = {"checks": [{"type": "anchors", "suite": NAME}], "approve": self._approve}
        self.api.call("PUT", f"/models/{NAME}", {"gate": gate})
        with self.registry.write() as session:
            session.exec(delete(CachedResult).filter_by(digest=pack["digest"]))
            session.exec(delete(CachedGrade).where(col(CachedGrade.key).not_in(known_grades)))

        started = time.perf_counter()
        job = self.job(f"/packs/{pack['id']}/gate")
        seconds = time.perf_counter() - started
        drift, check = self._drift_seconds(job["id"]), self.anchors_check(job)
        return {"seconds": seconds - drift, "drift": drift, "passed": len(check["kept"] + check["fixed"])}

    def _drift_seconds(self, job: str) -> float:
        with self.registry.read() as session:
            rows = session.exec(select(Progress).filter_by(job=job))
            times = [row.created_at for row in rows if row.data.get("what") == "drift"]
        return (max(times) - min(times)).total_seconds()

    def contest(self, id: str, tasks: list[Task], known_grades: list[str], batch_sizes: list[int]) -> Contest:
        pack, folder = self.api.get(f"/packs/{id}"), self.home / "for the peer"
        self.registry.store.check_out(pack["files"], folder)
        words = Tokenizer(folder)
        work = LIMIT | {
            "folder": str(folder),
            "dtype": runtime_for(folder).dtype,
            "prompts": [words.prompt(task.chat).text for task in tasks],
            "stop": [*DECODING["stop"], FENCE],
        }

        def peer(settings: Facts) -> Facts:
            found = self.bench.side("harness.py", work | {"settings": settings}, peer=True)
            answers = zip(tasks, found.pop("outputs"), strict=True)
            return found | {"passed": sum(graders.grade("python", *one, Assets()).passed for one in answers)}

        settings = [{"batch_size": size} for size in batch_sizes]
        return Contest(lambda: self.timed_gate(pack, known_grades), peer, settings)


@contextmanager
def _site(bench: Bench) -> Iterator[Site]:
    with (
        tempfile.TemporaryDirectory(dir=bench.home) as home,
        local_server(Path(home), import_roots=bench.home) as (api, _),
    ):
        yield Site(bench, api, Path(home))


@contextmanager
def evaluate(bench: Bench) -> Iterator[Contest]:
    tasks = model.mbpp(bench, 11, 110)
    with _site(bench) as site:
        site.gate_on(tasks[:1])
        job = site.imported(model.folder(bench), promote=False)
        site.gate_on(tasks)
        yield site.contest(job["pack"], tasks, [], [32, 64])


@contextmanager
def anchor_gate(bench: Bench) -> Iterator[Contest]:
    """Production's answers and their grades are known, as they are after a surgery."""
    folder = surgery(bench)
    ids = json.loads((folder / "anchors.json").read_text())
    anchors = [task for task in model.mbpp(bench, 11, 110) + _humaneval(bench) if task.id in ids]
    with _site(bench) as site:
        site.gate_on(anchors)
        production = site.imported(model.folder(bench))["pack"]
        known_grades = site.grades()
        job = site.imported(folder, base=production, promote=False)
        yield site.contest(job["pack"], anchors, known_grades, [16, 32])


def surgery(bench: Bench) -> Path:
    """The adapter of a default surgery on MBPP's failures, and the ids of its anchors. They are kept."""
    folder = bench.home / "surgery"
    if (folder / "anchors.json").exists():
        return folder
    mbpp, humaneval = model.mbpp(bench, 11, 110), _humaneval(bench)
    with _site(bench) as site:
        site.gate_on(mbpp + humaneval)
        anchors = site.anchors_check(site.imported(model.folder(bench)))["fixed"]
        site.gate_on(mbpp + [task for task in humaneval if task.id in anchors])
        job = site.job("/surgeries", {"promote": False})
        folder.mkdir(exist_ok=True)
        for file in site.api.get(f"/packs/{job['pack']}")["adapter"]:
            (folder / file["path"]).write_bytes(site.registry.store.path(file["sha256"]).read_bytes())
        (folder / "report.json").write_text(json.dumps(site.api.get(f"/reports/{job['report']}")))
    (folder / "anchors.json").write_text(json.dumps(anchors))
    return folder


def _humaneval(bench: Bench) -> list[Task]:
    return model.tasks(bench.data / "humaneval" / "HumanEval.jsonl.gz")
