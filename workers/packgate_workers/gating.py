"""Measure a stored pack against production, and write down what was found."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlmodel import Session, select

from packgate import advice, gates, jobs, packs, suites, verdicts
from packgate.hashing import canonical, digest
from packgate.specs import Anchors, Check, Rules
from packgate.suites import Opened
from packgate.tables import Gate, Pack, Report
from packgate.tasks import Task
from packgate.verdicts import Finding, Pair
from packgate_workers import evaluate
from packgate_workers.attempt import Attempt
from packgate_workers.evaluate import Question


@dataclass(frozen=True)
class Trial:
    """What a report is about."""

    kind: str
    candidate: Pack
    production: Pack | None
    gate: Gate
    release: int

    @property
    def rules(self) -> Rules:
        return Rules.model_validate(self.gate.rules)

    def stored_report(self, session: Session) -> Report | None:
        if self.kind == "recheck":  # its point is to measure again
            return None
        return packs.report_for(session, self.candidate.id, self.kind, self.gate.version, self.release)


@dataclass(frozen=True)
class _Ask:
    suite: Opened
    tasks: list[Task]
    temperature: float = 0
    samples: int = 1


def report(attempt: Attempt, trial: Trial) -> Report:
    """The trial's report, which is not yet in the database unless it was asked for before."""
    with attempt.read() as session:
        if known := trial.stored_report(session):
            return known
        named = suites.open_versions(session, attempt.store, trial.gate.suites)
    checks = _checks(trial)
    trained = packs.trained_on(attempt.store, trial.candidate) | packs.trained_on(
        attempt.store, trial.production
    )

    def unseen(tasks: Iterable[Task]) -> list[Task]:
        return [task for task in tasks if task.split == "train" or task.fingerprint not in trained]

    asks = []
    for check in checks:
        sampling = () if isinstance(check, Anchors) else (check.temperature, check.samples)
        asks.append(_Ask(named[check.suite], unseen(gates.tasks_for(check, named[check.suite])), *sampling))
    # Whatever the checks are, the report counts the holdout tasks won and lost.
    measured = [
        named[name] for name in dict.fromkeys(check.suite for check in checks) if trial.kind != "recheck"
    ]
    holdouts = [_Ask(suite, unseen(suite.split("holdout"))) for suite in measured]
    pairs = _measure(attempt, trial, asks + holdouts)

    first = trial.production is None
    findings = []
    for check, own in zip(checks, pairs, strict=False):
        if isinstance(check, Anchors):
            own = _confirmed(attempt, trial, named[check.suite], own)
        findings.append(verdicts.judge(check, own, first=first))
    holdout = [pair for own in pairs[len(checks) :] for pair in own]
    digests = [
        digest(sorted(task.fingerprint for task in suite.split("holdout")))
        for suite in measured
        if suite.split("holdout")
    ]
    with attempt.read() as session:
        counts = {
            "tasks": len(holdout),
            "passed": sum(pair.candidate[0].passed for pair in holdout),
            "won": 0 if first else len(verdicts.ids(holdout, "fixed")),
            "lost": len(verdicts.ids(holdout, "lost")),
            "left_out": sum(len(suite.split("holdout")) for suite in measured) - len(holdout),
            "candidates_tried": _candidates_tried(session, trial, digests),
        }
        return _written(attempt, session, trial, findings, counts, digests)


def _checks(trial: Trial) -> list[Check]:
    if trial.kind == "recheck":
        return [Anchors(type="anchors", suite=name) for name in trial.gate.suites]
    when = "after" if trial.kind == "audit" else "before"
    return [check for check in trial.rules.checks if check.when == when]


def _measure(attempt: Attempt, trial: Trial, asks: Sequence[_Ask]) -> list[list[Pair]]:
    """All of a pack's questions go in one call, so that it is loaded once and its batches are full."""
    questions = [
        Question(ask.suite, task, ask.temperature, sample)
        for ask in asks
        for task in ask.tasks
        for sample in range(ask.samples)
    ]
    before = evaluate.answers(attempt, trial.production, questions) if trial.production else []
    if trial.kind == "recheck":
        anchors = [asked for asked, old in zip(questions, before, strict=True) if old.passed]
        again = iter(evaluate.answer_again(attempt, trial.candidate, anchors, save=False))
        after = [next(again) if old.passed else old for old in before]
    else:
        for at, old in enumerate(before):
            if old.passed:
                questions[at] = replace(questions[at], draft=old.tokens)
        after = evaluate.answers(attempt, trial.candidate, questions)

    pairs: list[list[Pair]] = []
    start = 0
    for ask in asks:
        pairs.append([])
        for task in ask.tasks:
            pairs[-1].append(
                Pair(task, before[start : start + ask.samples], after[start : start + ask.samples])
            )
            start += ask.samples
    return pairs


def _confirmed(attempt: Attempt, trial: Trial, suite: Opened, pairs: list[Pair]) -> list[Pair]:
    """A near tie can fall either way with the batch. So a loss counts only as each pack answers alone."""
    pairs = list(pairs)
    for side, pack in (("candidate", trial.candidate), ("production", trial.production)):
        unsure = [
            at for at, pair in enumerate(pairs) if pair.change == "lost" and not getattr(pair, side)[0].steady
        ]
        if pack and unsure:
            questions = [Question(suite, pairs[at].task) for at in unsure]
            for at, alone in zip(
                unsure, evaluate.answer_again(attempt, pack, questions, batch_size=1), strict=True
            ):
                change: dict[str, Any] = {side: [alone]}
                pairs[at] = replace(pairs[at], **change)
    return pairs


def _candidates_tried(session: Session, trial: Trial, holdouts: list[str]) -> int:
    query = select(Report.pack, Report.holdouts).where(
        Report.model == trial.gate.model, Report.kind == "gate", Report.release > 0
    )
    earlier = {pack for pack, met in session.exec(query) if set(met) & set(holdouts)}
    return len(earlier | {trial.candidate.id}) if holdouts and trial.production else 0


def _written(
    attempt: Attempt,
    session: Session,
    trial: Trial,
    findings: list[Finding],
    holdout: dict[str, int],
    digests: list[str],
) -> Report:
    pack, first = trial.candidate, trial.production is None
    verdict = verdicts.overall(findings, first=first) if trial.kind == "gate" else verdicts.worst(findings)
    made_by = jobs.get(session, pack.job).request
    body = {
        "digest": pack.digest,
        "production": trial.production.id if trial.production else None,
        "runtime": evaluate.runtime(pack) | {"stored_dtype": pack.dtype},
        "checks": findings,
        "holdout": holdout,
        "notes": advice.notes(pack, findings, holdout) if trial.kind == "gate" else [],
        "next": advice.next_request(pack, made_by, findings) if verdict in ("WEAK_PASS", "FAIL") else None,
    }
    return Report(
        kind=trial.kind,
        model=pack.model,
        pack=pack.id,
        gate_version=trial.gate.version,
        release=trial.release,
        verdict=verdict,
        passed=verdicts.passes(verdict, trial.rules.accept if trial.kind == "gate" else "WEAK_PASS"),
        holdouts=digests,
        file=attempt.store.put(canonical(body)),
    )
