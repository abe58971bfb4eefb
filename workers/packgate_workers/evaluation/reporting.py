"""Measure a stored pack against production, and write down what was found."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from sqlmodel import Session, select

from packgate.checks import Finding
from packgate.checks.base import SuiteCheck, Verdict
from packgate.checks.drift import Distance, Distances, Drift
from packgate.core.hashing import canonical, digest
from packgate.critics import loops
from packgate.data import datasets, suites
from packgate.data.suites import Opened
from packgate.gate import holdout, verdicts
from packgate.jobs import jobs
from packgate.packs import packs
from packgate.reports import advice
from packgate.schemas.checks import GateConfig
from packgate.schemas.responses.reports import Findings, Miss, NextRequest
from packgate.schemas.roles import Loop
from packgate.storage.tables import Gate, Pack, Report
from packgate_workers.attempt import Attempt
from packgate_workers.evaluation import answering, drift, measuring, recheck
from packgate_workers.evaluation.measuring import Measured

MISSES_SHOWN = 2


@dataclass(frozen=True)
class Trial:
    """What a report is about."""

    kind: str
    candidate: Pack
    production: Pack | None
    gate: Gate
    release: int

    @property
    def rules(self) -> GateConfig:
        return GateConfig.model_validate(self.gate.rules)

    @property
    def accept(self) -> Verdict:
        """The worst verdict that passes."""
        return self.rules.accept if self.kind == "gate" else "WEAK_PASS"

    def stored_report(self, session: Session) -> Report | None:
        if self.kind == "recheck":  # its point is to measure again
            return None
        return packs.report_for(session, self.candidate.id, self.kind, self.gate.version, self.release)


def report(attempt: Attempt, trial: Trial) -> Report:
    """The trial's report, which is not yet in the database unless it was asked for before."""
    with attempt.read() as session:
        if known := trial.stored_report(session):
            return known
        named = suites.open_versions(session, attempt.store, trial.gate.suites)

    if trial.rules.runner:
        for pack in filter(None, (trial.production, trial.candidate)):
            attempt.runners.setdefault(pack.digest, trial.rules.runner)

    holdouts: list[str] = []
    if trial.kind == "recheck":
        found = _rechecked(attempt, trial, named)
    else:
        found, holdouts = _compared(attempt, trial, named)
    if trial.kind == "gate":
        verdict = verdicts.of_gate(found.checks, found.holdout, first=not trial.production)
    else:
        verdict = verdicts.worst(found.checks)
    if verdict in ("WEAK_PASS", "FAIL") and trial.kind != "recheck":
        found.next = _next_request(attempt, trial.candidate, found.checks)

    return Report(
        kind=trial.kind,
        model=trial.candidate.model,
        pack=trial.candidate.id,
        gate_version=trial.gate.version,
        release=trial.release,
        verdict=verdict,
        passed=verdicts.passes(verdict, trial.accept),
        holdouts=holdouts,
        file=attempt.store.put(canonical(found.model_dump())),
    )


def _findings(trial: Trial, **found: Any) -> Findings:
    pack = trial.candidate
    about = {
        "digest": pack.digest,
        "production": trial.production.id if trial.production else None,
        "runtime": answering.runtime(pack) | {"stored_dtype": pack.dtype},
        "next": None,
    }
    return Findings.model_validate(about | found)


def _rechecked(attempt: Attempt, trial: Trial, named: dict[str, Opened]) -> Findings:
    own = [named[name] for name in trial.rules.own_suites]
    checks, notes = recheck.findings(attempt, trial.candidate, own)
    no_holdout = holdout.summary([], left_out=0, candidates_tried=0)
    return _findings(trial, checks=checks, notes=notes, holdout=no_holdout, loops={})


def _compared(attempt: Attempt, trial: Trial, named: dict[str, Opened]) -> tuple[Findings, list[str]]:
    """The findings of a gate or an audit, and the digests of the holdouts that the pack has met."""
    production, candidate, rules = trial.production, trial.candidate, trial.rules
    when = "after" if trial.kind == "audit" else "before"
    checks = [check for check in rules.checks if check.when == when]
    on_suites = [check for check in rules.suite_checks if check.when == when]
    pinned = _pinned_loops(attempt, trial, on_suites)

    measured = measuring.measure(attempt, production, candidate, on_suites, named, rules.own_suites, pinned)
    if production:
        measuring.settle_near_ties(attempt, production, candidate, measured, checks, trial.accept)
    distances = _distances(attempt, production, candidate)
    findings: list[Finding] = [
        check.judge(distances, first=not production)
        if isinstance(check, Drift)
        else check.judge(measured.read_by(check), first=not production)
        for check in checks
    ]

    held_out = [sheet.suite.split("holdout") for sheet in measured.main_sheets]
    holdouts = [digest(sorted(task.fingerprint for task in tasks)) for tasks in held_out if tasks]
    tried = _candidates_tried(attempt, trial, holdouts)
    summary = holdout.summary(measured.holdout, left_out=measured.left_out, candidates_tried=tried)
    found = _findings(trial, checks=findings, holdout=summary, drift=distances, loops=pinned, notes=[])
    if trial.kind == "gate":
        training = (
            json.loads(attempt.store.path(candidate.training).read_bytes()) if candidate.training else None
        )
        found.notes = advice.notes(candidate, training, findings, summary)
        if verdicts.passes_nothing(findings, summary):
            found.misses = _misses(measured)
    return found, holdouts


def _pinned_loops(attempt: Attempt, trial: Trial, checks: list[SuiteCheck]) -> dict[str, Loop]:
    names = {check.sampling.loop for check in checks if check.sampling.loop}
    with attempt.read() as session:
        stored = [loops.get(session, name, trial.gate.loops[name]) for name in names]
        return {loop.name: loops.pinned(session, loop, trial.candidate.model) for loop in stored}


def _distances(attempt: Attempt, production: Pack | None, candidate: Pack) -> Distances:
    def distance(other: Pack | None) -> Distance | None:
        if other is None or other.id == candidate.id:
            return None
        found = drift.measure(attempt, candidate, other)
        return Distance(**asdict(found)) if found else None  # type: ignore[typeddict-item]

    imported = drift.imported_model(attempt, candidate)
    from_production = distance(production)
    is_production = production is not None and production.id == imported.id
    return Distances(
        production=from_production, imported=from_production if is_production else distance(imported)
    )


def _misses(measured: Measured) -> list[Miss]:
    """Tasks with a reference come first: beside it, a wrong prompt or grader is plain to see."""
    misses = [
        Miss(
            suite=sheet.suite.name,
            id=id,
            output=pair.candidate[0]["output"],
            reference=sheet.tasks[id].reference,
            reason=pair.candidate[0]["reason"],
        )
        for sheet in measured.sheets.values()
        for id, pair in sheet.pairs.items()
        if not pair.candidate[0]["passed"]
    ]
    return sorted(misses, key=lambda miss: miss["reference"] is None)[:MISSES_SHOWN]


def _next_request(attempt: Attempt, pack: Pack, findings: list[Finding]) -> NextRequest:
    with attempt.read() as session:
        dataset = datasets.get(session, pack.dataset) if pack.dataset else None
        return advice.next_request(pack, jobs.get(session, pack.job), dataset, findings)


def _candidates_tried(attempt: Attempt, trial: Trial, holdouts: list[str]) -> int:
    if not holdouts or not trial.production:
        return 0
    query = select(Report.pack, Report.holdouts).where(
        Report.model == trial.gate.model, Report.kind == "gate", Report.release > 0
    )
    with attempt.read() as session:
        earlier = {pack for pack, met in session.exec(query) if set(met) & set(holdouts)}
    return len(earlier | {trial.candidate.id})
