"""One surgery and its figures, by the worker's own code in this process, with no server and no gate."""

import json
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from packgate.checks.pairs import Answer, Pair, changes
from packgate.cli.demo.story import DECODING, MODEL
from packgate.data import suites
from packgate.data.suites import Opened
from packgate.jobs import jobs
from packgate.packs import packs
from packgate.schemas.requests import ImportRequest, Request, SurgeryRequest
from packgate.storage.registry import Registry
from packgate.storage.tables import Model, Pack
from packgate_workers import packing
from packgate_workers.attempt import Attempt
from packgate_workers.evaluation import answering, drift, turns
from packgate_workers.evaluation.answering import Question
from packgate_workers.surgery import curriculum, surgery
from packgate_workers.surgery.curriculum import Captured

MAX_NEW_TOKENS = 128
# An answer that is so much longer than a label or a JSON reference cannot be right.
TOKENS_PAST_REFERENCE = {"exact": 1, "json": 12}

Figures = dict[str, Any]


@dataclass(frozen=True)
class Runs:
    """The registry keeps the packs, and caches production's answers for all runs."""

    registry: Registry
    results: Path

    def imported(self) -> Pack:
        with self.registry.write() as session:
            session.add(Model.find(session, name="default") or Model(name="default"))
            for job in jobs.all_unfinished(session):  # of an interrupted run
                jobs.cancel(session, job.id, "benchmark")
            if pack := Pack.find(session, source=MODEL):
                return pack
        decoding = DECODING | {"max_new_tokens": MAX_NEW_TOKENS}
        request = ImportRequest.model_validate({"source": MODEL, "decoding": decoding})
        with self._attempt(request) as attempt:
            return packing.imported(attempt, request)

    def figures(self, name: str, production: Pack, suite: Opened, recipe: dict[str, Any]) -> Figures:
        """A run that has a result is not made again."""
        path = self.results / f"{name}.json"
        if not path.exists():
            request = SurgeryRequest.model_validate({"recipe": recipe})
            with self._attempt(request) as attempt:
                found = _measured(attempt, production, suite, request)
            path.write_text(json.dumps(found, indent=1) + "\n")
            print(name, json.dumps(found), flush=True)
        figures: Figures = json.loads(path.read_text())
        return figures

    def pack(self, figures: Figures) -> Pack:
        with self.registry.read() as session:
            return packs.get(session, figures["pack"])

    @contextmanager
    def _attempt(self, request: Request) -> Iterator[Attempt]:
        with self.registry.write() as session:
            job = jobs.submit(session, "default", request, "benchmark")
            jobs.claim(session, job, "benchmark", 0)
        attempt = Attempt(self.registry, job.id, job.attempt)
        try:
            yield attempt
        finally:
            with attempt.write() as (session, job):
                jobs.cancel(session, job.id, "benchmark")
            shutil.rmtree(attempt.scratch)
            shutil.rmtree(attempt.kept)


def _measured(attempt: Attempt, production: Pack, suite: Opened, request: SurgeryRequest) -> Figures:
    is_like_holdout = suites.like_holdout([suite])
    questions = [
        asked
        for asked in _questions(attempt, production, suite)
        if asked.task.split == "holdout" or not is_like_holdout(asked.task)
    ]
    before = answering.answers(attempt, production, questions)
    train = [pair for pair in zip(questions, before, strict=True) if pair[0].task.split == "train"]
    # Samples and references get the pack's whole room.
    train = [(replace(asked, limit=None, draft=()), result) for asked, result in train]
    captured = Captured(production, production, train, {suite.name}, is_like_holdout=is_like_holdout)

    started = time.process_time()
    lessons = curriculum.build(attempt, captured, request)
    built = time.process_time()
    trained = surgery.train(attempt, production, lessons, request.recipe)
    seconds = {"curriculum": round(built - started), "train": round(time.process_time() - built)}
    pack = packing.from_training(attempt, trained)

    # A draft changes only the time that an answer takes.
    taught = {lesson.task.id: lesson.completion for lesson in lessons.of("failure")}
    drafted = [
        replace(asked, draft=taught.get(asked.task.id) or asked.draft or result.tokens)
        for asked, result in zip(questions, before, strict=True)
    ]
    after = answering.answers(attempt, pack, drafted)
    pairs: dict[str | None, list[Pair]] = {"train": [], "holdout": []}
    for asked, *results in zip(questions, before, after, strict=True):
        old, new = (Answer(output="", passed=one.passed, reason=one.reason, detail="") for one in results)
        pairs[asked.task.split].append(Pair(asked.task.id, [old], [new]))
    return {
        "pack": pack.id,
        "train": _counts(pairs["train"]),
        "holdout": _counts(pairs["holdout"]),
        "drift": _drift(attempt, pack, production),
        "drift_from_import": _drift(attempt, pack, drift.imported_model(attempt, pack)),
        "cpu_seconds": seconds,
        "steps": trained.record["steps"] + trained.record["repair_steps"],
        "chosen": trained.record["chosen"],
    }


def _questions(attempt: Attempt, pack: Pack, suite: Opened) -> Iterator[Question]:
    tokenizer = attempt.model(pack).tokenizer
    for task in suite.tasks:
        if suite.grader in TOKENS_PAST_REFERENCE:
            _, reference = turns.target(tokenizer, task)
            yield Question(
                suite, task, limit=len(reference) + TOKENS_PAST_REFERENCE[suite.grader], draft=reference
            )
        else:
            yield Question(suite, task)


def _counts(pairs: list[Pair]) -> dict[str, int]:
    ids = changes(pairs)
    return {change: len(ids[change]) for change in ("kept", "lost", "fixed", "failing")}


def _drift(attempt: Attempt, pack: Pack, reference: Pack) -> float:
    found = drift.measure(attempt, pack, reference)
    assert found
    return round(found.share, 4)
