"""How often the default gate passes packs of known quality. It prints the table in docs/gate.md."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from packgate.checks.pairs import Answer, Pair
from packgate.gate import gates, verdicts
from packgate.storage.tables import Suite

RUNS = 1000
PRODUCTION = 0.6  # the chance that production passes a task
# The chances that the pack loses a task that production passes, and that it wins one that production fails.
PACKS = {
    "5 points worse": (0.08 / 0.6, 0.03 / 0.4),
    "Swaps half its wins": (0.5, 0.75),
    "5 points better, 5% of wins lost": (0.05, 0.08 / 0.4),
}
SIZES = [(tasks, tags) for tasks in (30, 100, 1000) for tags in (1, 20)]

GATE = gates.default_rules([Suite(name="suite", holdout=1)])
_, COMPARE, REGRESSIONS = GATE.checks
ANSWERS = {passed: [Answer(output="", passed=passed, reason=None, detail="")] for passed in (False, True)}


@cache
def _pair(number: int, tags: int, was: bool, now: bool) -> Pair:
    return Pair(str(number), ANSWERS[was], ANSWERS[now], [f"tag {number % tags}"])


def holdouts(pack: str, tasks: int, tags: int, runs: int) -> Iterator[list[Pair]]:
    """The seed leaves out the tags, so that their two columns judge the same answers."""
    loses, wins = PACKS[pack]
    random = np.random.default_rng([list(PACKS).index(pack), tasks])
    for _ in range(runs):
        before = random.random(tasks) < PRODUCTION
        after = random.random(tasks) < np.where(before, 1 - loses, wins)
        outcomes = zip(before.tolist(), after.tolist(), strict=True)
        yield [_pair(number, tags, was, now) for number, (was, now) in enumerate(outcomes)]


def passes(check, pairs: list[Pair]) -> bool:
    return verdicts.passes(check.judge(pairs, first=False)["verdict"], GATE.accept)


def cell(pack: str, tasks: int, tags: int) -> str:
    passed = caught = 0
    for pairs in holdouts(pack, tasks, tags, RUNS):
        if passes(REGRESSIONS, pairs):
            passed += passes(COMPARE, pairs)
        else:
            caught += 1
    return f"{passed / RUNS:.1%} ({caught / RUNS:.1%})"


if __name__ == "__main__":
    print(f"| Holdout tasks | Tags | {' | '.join(PACKS)} |\n|---|---|---|---|---|")
    for tasks, tags in SIZES:
        print(f"| {tasks:,} | {tags} | {' | '.join(cell(pack, tasks, tags) for pack in PACKS)} |", flush=True)
