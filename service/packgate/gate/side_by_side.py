"""Any two packs, counted as today's gate would, from the answers that workers have stored."""

from dataclasses import dataclass

from sqlmodel import Session

from packgate.checks.anchors import Anchors, AnchorsFinding
from packgate.checks.base import Sampling
from packgate.checks.pairs import Pair, TaskResult
from packgate.data import suites
from packgate.data.suites import Opened
from packgate.data.tasks import Task
from packgate.gate import cache, gates, holdout, pairs
from packgate.packs import packs
from packgate.schemas.checks import GateConfig
from packgate.schemas.responses.reports import Tally
from packgate.storage.store import Store
from packgate.storage.tables import Pack


@dataclass(frozen=True)
class SideBySide:
    """The first pack stands for production."""

    answered: list[tuple[str, Task, TaskResult]]  # the tasks that count, each with its suite
    anchors: list[AnchorsFinding]  # on each suite's train tasks
    holdout: Tally
    left_out: int  # holdout tasks that do not count, because of what a pack trained on
    unanswered: dict[str, int]  # by pack id, the tasks that are left out for want of its answer


def compare(session: Session, store: Store, first: Pack, second: Pack) -> SideBySide:
    """The gate is that of the second pack's model."""
    rules = gates.rules(session, second.model)
    by_first, by_second = packs.trained_on(store, first), packs.trained_on(store, second)
    answered: list[tuple[str, Task, TaskResult]] = []
    anchors: list[AnchorsFinding] = []
    held_out: list[Pair] = []
    left_out, unanswered = 0, {first.id: 0, second.id: 0}

    for name in rules.own_suites:
        suite = suites.opened(store, suites.get(session, name))
        seen = holdout.Seen(by_candidate=suite.seen(by_second), by_production=suite.seen(by_first))
        asked = [(suite, task) for task in _asked_by_the_gate(rules, suite)]
        before = cache.results(session, first.digest, asked)
        after = cache.results(session, second.digest, asked)
        for id, results in {first.id: before, second.id: after}.items():
            unanswered[id] += results.count(None)

        train: list[Pair] = []
        for (_, task), old, new in zip(asked, before, after, strict=True):
            if not (old and new):
                continue
            pair = pairs.pair(task, [pairs.answer(old)], [pairs.answer(new)])
            if not seen.counts(pair):
                left_out += 1
                continue
            answered.append((name, task, pair.result))
            (held_out if task.split == "holdout" else train).append(pair)
        if train:
            anchors.append(Anchors(type="anchors", suite=name).judge(train, first=False))
    return SideBySide(answered, anchors, holdout.tally(held_out), left_out, unanswered)


def _asked_by_the_gate(rules: GateConfig, suite: Opened) -> list[Task]:
    """The tasks that gating a pack has it answer greedily, so that none is waited for in vain."""
    checks = [check for check in rules.suite_checks if check.suite == suite.name and check.when == "before"]
    greedy = [check for check in checks if check.sampling == Sampling()]
    read = {task.id for check in greedy for task in gates.tasks_for(check, suite)}
    return [task for task in suite.tasks if task.id in read or (checks and task.split == "holdout")]
