"""`fail_fast`: ask the candidate only the anchors, a few at a time, until it has lost too many."""

from collections.abc import Iterator, Sequence

from packgate.checks.anchors import Anchors, AnchorsFinding
from packgate.checks.pairs import Pair
from packgate.data.suites import Opened
from packgate.data.tasks import Task
from packgate.storage.tables import Pack
from packgate_workers.attempt import Attempt
from packgate_workers.evaluation import answering, pairing
from packgate_workers.evaluation.answering import Question
from packgate_workers.evaluation.measuring import GREEDY
from packgate_workers.evaluation.pairing import Sheet

FIRST_ROUND = 16


def failure(
    attempt: Attempt, production: Pack, candidate: Pack, checks: Sequence[Anchors], named: dict[str, Opened]
) -> tuple[AnchorsFinding, dict[str, str]] | None:
    """The first check that fails, and the engine's path. If none does, the whole gate reuses the answers."""
    anchors = _anchors(attempt, production, [named[check.suite] for check in checks])
    for check in checks:
        own = anchors[check.suite]
        asked: list[Pair] = []
        for tasks in _rounds(own):
            sheet = Sheet(named[check.suite], GREEDY, {task.id: task for task in tasks})
            pairing.answer(attempt, production, candidate, [sheet])
            lost = [pair for pair in sheet.pairs.values() if pair.change == "lost"]
            pairing.settle(attempt, production, candidate, sheet, lost)
            asked += sheet.pairs.values()
            finding = check.judge(asked, first=False, unasked=len(own) - len(asked))
            if finding["verdict"] == "FAIL":
                return finding, sheet.path
    return None


def _anchors(attempt: Attempt, production: Pack, named: Sequence[Opened]) -> dict[str, list[Task]]:
    """By suite. Production answers for all of them before the candidate is loaded."""
    anchors = {}
    for suite in named:
        tasks = suite.split("train")
        results = answering.answers(attempt, production, [Question(suite, task) for task in tasks])
        anchors[suite.name] = [task for task, result in zip(tasks, results, strict=True) if result.passed]
    return anchors


def _rounds(tasks: Sequence[Task]) -> Iterator[Sequence[Task]]:
    """Each is twice the last, so a bad pack costs little, and a good one still fills its batches."""
    start, size = 0, FIRST_ROUND
    while start < len(tasks):
        yield tasks[start : start + size]
        start += size
        size *= 2
