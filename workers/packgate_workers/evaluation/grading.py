"""Grades from the cache, or made in the background while generation goes on."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import cached_property

from packgate.data import graders
from packgate.data.answers import Answer
from packgate.data.graders.grade import Grade
from packgate.data.suites import Opened
from packgate.data.tasks import Task
from packgate.gate import cache
from packgate_workers.attempt import Attempt

SAVED_AT_ONCE = 256


@dataclass(frozen=True)
class Answered:
    suite: Opened
    task: Task
    answer: Answer
    cut_off: bool = False

    @cached_property
    def key(self) -> str:
        return cache.grade_key(self.suite, self.task, self.answer, self.cut_off)


def grade(
    attempt: Attempt, suite: Opened, task: Task, output: str | Answer, *, cut_off: bool = False
) -> Grade:
    """With no cache. Prompts that have no grader pass."""
    if suite.grader is None:
        return Grade()
    assets = replace(suite.assets, ask=attempt.ask)
    return graders.grade(suite.grader, task, output, assets, cut_off=cut_off)


class Grading:
    def __init__(self, attempt: Attempt, *, cached: bool = True) -> None:
        self._attempt = attempt
        self._cached = cached
        self._known: dict[str, Grade] = {}
        self._running: dict[str, Future[Grade]] = {}

    def start(self, answered: Sequence[Answered]) -> None:
        new = {one.key: one for one in answered if one.suite.grader}
        if self._cached and new:
            with self._attempt.read() as session:
                self._known |= cache.grades(session, new)
        for key, one in new.items():
            if key not in self._known and key not in self._running:
                self._running[key] = graders.pool.submit(
                    grade, self._attempt, one.suite, one.task, one.answer, cut_off=one.cut_off
                )

    def finish(self, answered: Sequence[Answered]) -> list[Grade]:
        """The grades of answers that were started. A grader's fault is raised, and never saved."""
        unsaved: dict[str, Grade] = {}
        try:
            for done, (key, future) in enumerate(self._running.items(), 1):
                self._known[key] = unsaved[key] = future.result()
                if len(unsaved) == SAVED_AT_ONCE:
                    self._save(unsaved)
                    unsaved = {}
                self._attempt.progress("grade", done, len(self._running))
        finally:
            for future in self._running.values():
                future.cancel()
        self._save(unsaved)
        return [self._known[one.key] if one.suite.grader else Grade() for one in answered]

    def _save(self, grades: dict[str, Grade]) -> None:
        if self._cached and grades:
            with self._attempt.write() as (session, _):
                cache.save_grades(session, grades)


def grades(attempt: Attempt, answered: Sequence[Answered]) -> list[Grade]:
    grading = Grading(attempt)
    grading.start(answered)
    return grading.finish(answered)
