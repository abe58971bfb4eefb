"""A recheck: does a pack still pass what its reports say that it passed?

It reads no cached answer. The cache starts afresh with each library upgrade, which is when this matters.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from sqlmodel import col, select

from packgate.checks.anchors import Anchors, AnchorsFinding
from packgate.checks.pairs import Answer, Pair
from packgate.data import suites
from packgate.data.suites import Opened
from packgate.data.tasks import Task
from packgate.gate import gates, pairs
from packgate.packs import packs
from packgate.schemas import responses
from packgate.schemas.checks import GateConfig
from packgate.storage.tables import Pack, Release, Report
from packgate_workers.attempt import Attempt
from packgate_workers.evaluation import answering
from packgate_workers.evaluation.answering import Question

# Of the anchors, the most that near ties can explain.
LUCKY_SHARE = 0.05


@dataclass(frozen=True)
class Rechecked:
    checks: list[AnchorsFinding] = field(default_factory=list)  # one for each suite
    notes: list[str] = field(default_factory=list)
    path: dict[str, str] = field(default_factory=dict)  # how the answers were computed


def run(attempt: Attempt, pack: Pack, named: Sequence[Opened], runner: str | None) -> Rechecked:
    records = _records(attempt, pack, named, runner)
    found = Rechecked()
    for suite in named:
        recorded = records[suite.name]
        # Under a gate without `anchors`, only the holdout is on record.
        tasks = [task for task in suite.split("train") if task.id in recorded]
        tasks = tasks or [task for task in suite.tasks if task.id in recorded]
        anchors = [task for task in tasks if recorded[task.id]["passed"]]
        answered, path = _answered_again(attempt, pack, suite, anchors, recorded)
        found.path.update(path)
        found.checks.append(Anchors(type="anchors", suite=suite.name).judge(answered, first=False))
        if excused := len(anchors) - len(answered):
            found.notes.append(
                f"Anchors of {suite.name!r} left out, for a near tie or a changed grader: {excused}."
            )
        if unknown := sum(task.id not in recorded for task in suite.split("train")):
            found.notes.append(
                f"Train tasks of {suite.name!r} left out, as no report has this pack's answer: {unknown}."
            )
    return found


def _answered_again(
    attempt: Attempt, pack: Pack, suite: Opened, tasks: list[Task], recorded: dict[str, Answer]
) -> tuple[list[Pair], dict[str, str]]:
    """Each recorded answer beside today's, and the engine's path."""
    path: dict[str, str] = {}

    def generate(some: list[Task], batch_size: int | None) -> dict[str, Answer]:
        questions = [Question(suite, task) for task in some]
        results = answering.answer_again(attempt, pack, questions, batch_size=batch_size, save=False)
        path.update(results[0].path if results else {})
        return {task.id: pairs.answer(result) for task, result in zip(some, results, strict=True)}

    fresh = generate(tasks, None)
    unsure = [task for task in tasks if fresh[task.id].get("near_tie") and not fresh[task.id]["passed"]]
    fresh |= generate(unsure, 1)
    # Where both runs had a near tie, the recorded pass may have been its batch's luck.
    lucky = {task.id for task in unsure if recorded[task.id].get("near_tie") and not fresh[task.id]["passed"]}
    if len(lucky) > math.ceil(LUCKY_SHARE * len(tasks)):
        lucky = set()

    answered = []
    for task in tasks:
        then, now = recorded[task.id], fresh[task.id]
        grader_changed = not now["passed"] and now["output"] == then["output"]
        if task.id not in lucky and not grader_changed:
            answered.append(pairs.pair(task, [then], [now]))
    return answered, path


def _records(
    attempt: Attempt, pack: Pack, named: Sequence[Opened], runner: str | None
) -> dict[str, dict[str, Answer]]:
    """By suite and task id, the pack's earliest recorded answer to each task that has not changed since."""
    records: dict[str, dict[str, Answer]] = {suite.name: {} for suite in named}
    for report in _reports(attempt, pack):
        with attempt.read() as session:
            gate = gates.version(session, report.model, report.gate_version)
            if GateConfig.model_validate(gate.rules).runner != runner:
                continue  # another engine's answers may differ, with nothing amiss
            as_then = suites.open_versions(session, attempt.store, gate.suites)
        for suite in named:
            if suite.name not in as_then:
                continue
            unchanged = _unchanged(as_then[suite.name], suite)
            for id, answer in _greedy_answers(report, suite.name, is_candidate=report.pack == pack.id):
                if id in unchanged:
                    records[suite.name].setdefault(id, answer)
    return records


def _reports(attempt: Attempt, pack: Pack) -> Iterator[responses.Report]:
    """Oldest first, for each gate version the first whole report that has the pack on either side."""
    in_production = select(Release.number).filter_by(model=pack.model, pack=pack.id)
    may_have_it = (col(Report.pack) == pack.id) | col(Report.release).in_(in_production)
    query = select(Report).filter_by(model=pack.model, kind="gate").where(may_have_it)
    with attempt.read() as session:
        rows = session.exec(query.order_by(col(Report.seq))).all()
    versions = set()
    for row in rows:
        if row.gate_version not in versions:
            report = packs.whole(attempt.store, row)
            if not report.partial and pack.id in (report.pack, report.production):
                versions.add(row.gate_version)
                yield report


def _greedy_answers(
    report: responses.Report, suite: str, *, is_candidate: bool
) -> Iterator[tuple[str, Answer]]:
    for check in report.checks:
        if check["suite"] == suite and not check.get("loop") and not check.get("temperature"):
            for result in check["results"]:
                if answer := result["candidate" if is_candidate else "production"]:
                    yield result["id"], answer


def _unchanged(then: Opened, now: Opened) -> set[str]:
    """The ids of the tasks that are asked and graded as they were."""
    if (then.grader, then.max_new_tokens, then.stop) != (now.grader, now.max_new_tokens, now.stop):
        return set()
    contents = {task.id: _content(task) for task in then.tasks}
    return {task.id for task in now.tasks if contents.get(task.id) == _content(task)}


def _content(task: Task) -> dict[str, object]:
    return {name: value for name, value in task.row().items() if name not in ("split", "tags", "group")}
