"""What a gate's checks read: the pairs of answers that count, with near ties settled."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

from packgate.checks import Finding, OnSuite
from packgate.checks.base import Sampling, Split, SuiteCheck, Verdict
from packgate.checks.pairs import Pair, is_loss
from packgate.data.suites import Opened
from packgate.data.tasks import Task
from packgate.gate import gates, labels, verdicts
from packgate.gate.holdout import Seen
from packgate.packs import packs
from packgate.schemas.responses.reports import Labels, Miss, Waived, Waiver
from packgate.schemas.roles import Loop
from packgate.storage.tables import Pack
from packgate_workers.attempt import Attempt
from packgate_workers.evaluation import pairing
from packgate_workers.evaluation.pairing import Sheet

GREEDY = Sampling()
MISSES_SHOWN = 2


@dataclass(frozen=True)
class Measured:
    sheets: dict[tuple[str, Sampling], Sheet]  # by suite, and by how its tasks were asked
    seen: dict[str, Seen]  # by suite
    waivers: Sequence[Waiver]
    is_first: bool  # there is no production

    def finding(self, check: OnSuite, pairs: Sequence[Pair] | None = None) -> Finding:
        """On the pairs that it reads, unless it is given others."""
        pairs = self.read_by(check) if pairs is None else pairs
        return verdicts.judge(check, pairs, self.waivers_of(check.suite).keys(), first=self.is_first)

    def waivers_of(self, suite: str) -> dict[str, Waiver]:
        return {id: waiver for waiver in self.waivers if waiver["suite"] == suite for id in waiver["tasks"]}

    def read_by(self, check: SuiteCheck) -> list[Pair]:
        sheet = self.sheets[check.suite, check.sampling]
        return self.counted(sheet, gates.tasks_for(check, sheet.suite))

    def counted(self, sheet: Sheet, tasks: Sequence[Task]) -> list[Pair]:
        answered = [sheet.pairs[task.id] for task in tasks if task.id in sheet.pairs]
        return [pair for pair in answered if self.seen[sheet.suite.name].counts(pair)]

    @property
    def main_sheets(self) -> list[Sheet]:
        """One for each suite: the packs' own greedy answers, or else their work in a loop."""
        first = {name: sheet for (name, _), sheet in reversed(self.sheets.items())}
        return [self.sheets.get((name, GREEDY), first[name]) for name in self.seen]

    @property
    def holdout(self) -> list[Pair]:
        return [
            pair for sheet in self.main_sheets for pair in self.counted(sheet, sheet.suite.split("holdout"))
        ]

    @property
    def left_out(self) -> int:
        """How many holdout tasks do not count, because of what a pack trained on."""
        asked = sum(task.split == "holdout" for sheet in self.main_sheets for task in sheet.tasks.values())
        return asked - len(self.holdout)

    @property
    def path(self) -> dict[str, str]:
        return next((sheet.path for sheet in self.sheets.values() if sheet.path), {})

    @property
    def labels(self) -> list[Labels]:
        """On each suite's holdout, or on its train tasks where none of that counts."""
        found = []
        for sheet in self.main_sheets:
            if sheet.sampling == GREEDY:
                split: Split = "holdout" if self.counted(sheet, sheet.suite.split("holdout")) else "train"
                found.append(
                    labels.summary(sheet.suite, split, self.counted(sheet, sheet.suite.split(split)))
                )
        return [summary for summary in found if summary]

    @property
    def misses(self) -> list[Miss]:
        """Tasks with a reference come first: beside it, a wrong prompt or grader is plain to see."""
        misses = [
            Miss(
                suite=sheet.suite.name,
                id=id,
                output=pair.candidate[0]["output"],
                reference=next(iter(sheet.tasks[id].references), None),
                reason=pair.candidate[0]["reason"],
            )
            for sheet in self.sheets.values()
            for id, pair in sheet.pairs.items()
            if not pair.candidate[0]["passed"]
        ]
        return sorted(misses, key=lambda miss: miss["reference"] is None)[:MISSES_SHOWN]


def waived(comparisons: Iterable[Measured], checks: Sequence[SuiteCheck]) -> list[Waived]:
    """The losses that these checks would have counted, but for a waiver."""
    found: dict[tuple[str, str], Waived] = {}
    for measured, check in product(comparisons, checks):
        waivers = measured.waivers_of(check.suite)
        for pair in measured.read_by(check):
            if pair.id in waivers and is_loss(pair.result):
                reason, actor = waivers[pair.id]["reason"], waivers[pair.id]["actor"]
                split, _ = check.reads
                one = Waived(suite=check.suite, split=split, result=pair.result, reason=reason, actor=actor)
                found.setdefault((check.suite, pair.id), one)
    return list(found.values())


def measure(
    attempt: Attempt,
    production: Pack | None,
    candidate: Pack,
    checks: Sequence[SuiteCheck],
    named: Mapping[str, Opened],
    own_suites: Collection[str],
    loops: Mapping[str, Loop],
    waivers: Sequence[Waiver],
) -> Measured:
    """Whatever the checks are, the packs answer the holdout of each suite that is their own."""
    by_candidate = packs.trained_on(attempt.store, candidate)
    by_production = packs.trained_on(attempt.store, production)
    used = {check.suite: named[check.suite] for check in checks}
    seen = {name: Seen(suite.seen(by_candidate), suite.seen(by_production)) for name, suite in used.items()}
    sheets: dict[tuple[str, Sampling], Sheet] = {}

    def ask(name: str, sampling: Sampling, tasks: list[Task]) -> None:
        sheet = sheets.setdefault((name, sampling), Sheet(used[name], sampling))
        sheet.tasks.update({task.id: task for task in tasks})

    for check in checks:
        ask(check.suite, check.sampling, gates.tasks_for(check, used[check.suite]))
    for name, suite in used.items():
        if name in own_suites:
            ask(name, GREEDY, suite.split("holdout"))

    pairing.answer(attempt, production, candidate, [one for one in sheets.values() if not one.sampling.loop])
    for sheet in sheets.values():
        if sheet.sampling.loop:
            pairing.answer_in_loop(attempt, production, candidate, loops[sheet.sampling.loop], sheet)
    return Measured(sheets, seen, waivers, is_first=production is None)


def settle_near_ties(
    attempt: Attempt,
    production: Pack,
    candidate: Pack,
    measured: Measured,
    checks: Sequence[OnSuite],
    accept: Verdict,
) -> None:
    """Each lost anchor is confirmed. Answering alone is slow, so other tasks are only if they decide."""
    for check in checks:
        if check.sampling != GREEDY:
            continue
        found = measured.read_by(check)
        if check.type == "anchors":
            unsure = [pair for pair in found if pair.change == "lost"]
        else:
            passes = verdicts.passes(measured.finding(check, found)["verdict"], accept)
            if passes or not verdicts.passes(measured.finding(check, _at_best(found))["verdict"], accept):
                continue
            # Wins too, or noise could only ever help the candidate.
            unsure = [pair for pair in found if pair.change in ("lost", "fixed")]
        pairing.settle(attempt, production, candidate, measured.sheets[check.suite, GREEDY], unsure)


def _at_best(found: Sequence[Pair]) -> list[Pair]:
    """As if each loss with a near tie were none."""

    def may_be_noise(pair: Pair) -> bool:
        return pair.change == "lost" and any(
            one.get("near_tie") for one in (*pair.production, *pair.candidate)
        )

    return [replace(pair, candidate=pair.production) if may_be_noise(pair) else pair for pair in found]
