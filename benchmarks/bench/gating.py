"""The rows `evaluate` and `anchor_gate`. packgate's time is a whole job's, from its POST to its verdict."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlmodel import delete

from packgate.cli.demo.story import DECODING
from packgate.client.connection import Connection
from packgate.core.settings import Settings
from packgate.data import graders
from packgate.data.tasks import FENCE, Assets, Task
from packgate.server.local import local_server
from packgate.storage.registry import Registry
from packgate.storage.tables import CachedResult
from packgate_workers.engine.model import runtime_for
from packgate_workers.engine.tokens import Tokenizer

from . import model
from .contest import Bench, Contest, Facts

LIMIT = {"max_new_tokens": 160}
FAILURES = 4


class Line:
    """A model whose set-up is kept from one run to the next."""

    def __init__(self, bench: Bench, api: Connection, name: str) -> None:
        self.bench, self.api, self.name = bench, api, name

    def gate_on(self, tasks: list[Task]) -> None:
        form = {"name": self.name, "grader": "python"}
        self.api.call("POST", "/suites", data=form, files={"file": model.as_file(tasks)})
        self.api.call("PUT", f"/models/{self.name}", {"suites": [self.name]})

    def report(self, path: str, body: Facts | None = None) -> Any:
        if (job := self.api.wait(self.api.call("POST", path, body)["id"]))["status"] != "succeeded":
            raise SystemExit(job["error"])
        return self.api.get(f"/reports/{job['report']}")

    def imported(self, promote: bool) -> Any:
        source = str(model.folder(self.bench))
        return self.report(
            "/packs", {"model": self.name, "source": source, "decoding": DECODING | LIMIT, "promote": promote}
        )

    def contest(self, report: Any, tasks: list[Task], batch_sizes: list[int]) -> Contest:
        registry, folder = (
            Registry(Settings(home=self.bench.home / "gate")),
            self.bench.home / report["digest"],
        )
        if not folder.exists():
            registry.store.check_out(self.api.get(f"/packs/{report['pack']}")["files"], folder)
        words = Tokenizer(folder)
        prompts = [words.prompt(task.chat).text for task in tasks]
        work = LIMIT | {"folder": str(folder), "dtype": runtime_for(folder).dtype, "prompts": prompts}

        def ours() -> Facts:
            self.gate_on(tasks)  # a new version, for which there is no report
            with registry.write() as session:
                session.exec(delete(CachedResult).filter_by(digest=report["digest"]))
            started = time.perf_counter()
            (check,) = self.report(f"/packs/{report['pack']}/gate")["checks"]
            return {"seconds": time.perf_counter() - started, "passed": len(check["kept"] + check["fixed"])}

        def peer(settings: Facts) -> Facts:
            found = self.bench.side(
                "harness.py", work | {"stop": [*DECODING["stop"], FENCE], "settings": settings}, peer=True
            )
            answers = zip(tasks, found.pop("outputs"), strict=True)
            return found | {"passed": sum(graders.grade("python", *one, Assets()).passed for one in answers)}

        return Contest(ours, peer, [{"batch_size": size} for size in batch_sizes])


@contextmanager
def _line(bench: Bench, name: str) -> Iterator[Line]:
    with local_server(bench.home / "gate", import_roots=bench.home) as (api, _):
        yield Line(bench, api, name)


@contextmanager
def evaluate(bench: Bench) -> Iterator[Contest]:
    with _line(bench, "evaluate") as line:
        line.gate_on((tasks := model.mbpp(bench, 11, 110))[:1])
        yield line.contest(line.imported(promote=False), tasks, [32, 64])


@contextmanager
def anchor_gate(bench: Bench) -> Iterator[Contest]:
    """The pack is a real surgery's, on a few failures."""
    tasks = model.mbpp(bench, 11, 110) + model.tasks(bench.data / "humaneval" / "HumanEval.jsonl.gz")
    with _line(bench, "anchors") as line:
        if len(reports := line.api.get("/reports", model=line.name)["items"]) < 2:
            line.gate_on(tasks)
            (check,) = line.imported(promote=True)["checks"]
            line.gate_on([task for task in tasks if task.id in check["fixed"] + check["failing"][:FAILURES]])
            recipe = {"own_prompts": 0, "min_steps": 12}
            reports = [line.report("/surgeries", {"model": line.name, "recipe": recipe, "promote": False})]
        report = line.api.get(f"/reports/{reports[0]['id']}")
        anchors = report["checks"][0]["kept"] + report["checks"][0]["lost"]
        line.gate_on(kept := [task for task in tasks if task.id in anchors])
        line.report(f"/packs/{report['production']}/gate")  # so that production's answers are known
        yield line.contest(report, kept, [16, 32])
