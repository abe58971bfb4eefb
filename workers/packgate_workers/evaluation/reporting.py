"""Measure a stored pack against production, and write down what was found."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, cast

from sqlmodel import Session, select

from packgate.checks import AnyCheck, Finding, OnSuite
from packgate.checks.anchors import Anchors
from packgate.checks.base import Verdict
from packgate.checks.drift import Distance, Distances, Drift
from packgate.core.hashing import canonical, digest
from packgate.critics import loops
from packgate.data import datasets, suites
from packgate.data.suites import Opened
from packgate.gate import holdout, verdicts, waivers
from packgate.jobs import jobs
from packgate.packs import packs
from packgate.reports import advice
from packgate.schemas.checks import GateConfig
from packgate.schemas.responses.reports import AsVariant, Findings, NextRequest, Waiver
from packgate.schemas.roles import Loop
from packgate.storage.tables import Gate, Pack, Report
from packgate_workers.attempt import Attempt
from packgate_workers.evaluation import answering, drift, early_stop, measuring, recheck
from packgate_workers.evaluation.measuring import Measured

NO_HOLDOUT = holdout.summary([], left_out=0, candidates_tried=0)


@dataclass(frozen=True)
class Trial:
    """What a report is about."""

    kind: str
    candidate: Pack
    production: Pack | None  # for a variant, the pack that it is of
    gate: Gate
    release: int
    served: Pack | None = None  # for a variant, production's variant of the same name

    @cached_property
    def rules(self) -> GateConfig:
        return GateConfig.model_validate(self.gate.rules)

    @property
    def checks(self) -> list[AnyCheck]:
        when = "after" if self.kind == "audit" else "before"
        return [check for check in self.rules.checks if check.when == when]

    @property
    def suite_checks(self) -> list[OnSuite]:
        return [check for check in self.checks if isinstance(check, OnSuite)]

    @property
    def is_for_release(self) -> bool:
        """Whether the candidate seeks to replace production."""
        return self.kind == "gate" and not self.candidate.variant

    @property
    def accept(self) -> Verdict:
        """The worst verdict that passes. An audit or a variant need only be no worse."""
        return self.rules.accept if self.is_for_release else "WEAK_PASS"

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
    for pack in filter(None, (trial.production, trial.served, trial.candidate)):
        if runner := trial.rules.runner_for(pack.variant):
            attempt.runners.setdefault(pack.digest, runner)

    if trial.kind == "recheck":
        found = _rechecked(attempt, trial, named)
    else:
        found = _stopped_early(attempt, trial, named) or _compared(attempt, trial, named)
    if trial.kind == "gate":
        verdict = verdicts.of_gate(found.all_checks, found.holdout, first=not trial.production)
    else:
        verdict = verdicts.worst(found.checks)
    if verdict in ("WEAK_PASS", "FAIL") and trial.kind != "recheck" and not trial.candidate.variant:
        found.next = _next_request(attempt, trial.candidate, found.checks)

    return Report(
        kind=trial.kind,
        model=trial.candidate.model,
        pack=trial.candidate.id,
        gate_version=trial.gate.version,
        release=trial.release,
        verdict=verdict,
        passed=verdicts.passes(verdict, trial.accept),
        holdouts=[] if found.partial else _holdouts(trial, named),
        file=attempt.store.put(canonical(found.model_dump())),
    )


def _findings(
    attempt: Attempt, trial: Trial, checks: Sequence[Finding], path: dict[str, str], **found: Any
) -> Findings:
    """With nothing in the fields that are not given."""
    pack = trial.candidate
    about = {
        "digest": pack.digest,
        "production": trial.production.id if trial.production else None,
        "runtime": answering.engine(attempt, pack) | path | {"stored_dtype": pack.dtype},
        "checks": checks,
    }
    nothing: dict[str, Any] = {"holdout": NO_HOLDOUT, "loops": {}, "notes": [], "next": None}
    findings = Findings.model_validate(about | nothing | found)
    if pack.variant and pack.parent:
        findings.variant = AsVariant(name=pack.variant, of=pack.parent, served=None, checks=[], holdout=None)
    return findings


def _rechecked(attempt: Attempt, trial: Trial, named: dict[str, Opened]) -> Findings:
    own = [named[name] for name in trial.rules.own_suites]
    found = recheck.run(attempt, trial.candidate, own, trial.rules.runner)
    return _findings(attempt, trial, found.checks, found.path, notes=found.notes)


def _stopped_early(attempt: Attempt, trial: Trial, named: dict[str, Opened]) -> Findings | None:
    """Whoever waives a task wants to see all that is lost, so a pack with a waiver is measured whole."""
    if not (trial.rules.fail_fast and trial.kind == "gate" and trial.production):
        return None
    if _waivers(attempt, trial, trial.candidate):
        return None
    checks = [check for check in trial.checks if isinstance(check, Anchors)]
    failed = early_stop.failure(attempt, trial.production, trial.candidate, checks, named)
    if not failed:
        return None
    finding, path = failed
    return _findings(attempt, trial, [finding], path, partial=True)


def _compared(attempt: Attempt, trial: Trial, named: dict[str, Opened]) -> Findings:
    """The whole findings of a gate or an audit."""
    candidate, pinned = trial.candidate, _pinned_loops(attempt, trial)

    def against(other: Pack | None, waived_for: list[Pack]) -> Measured:
        checks, own = trial.suite_checks, trial.rules.own_suites
        granted = _waivers(attempt, trial, *waived_for)
        measured = measuring.measure(attempt, other, candidate, checks, named, own, pinned, granted)
        if other:
            measuring.settle_near_ties(attempt, other, candidate, measured, checks, trial.accept)
        return measured

    measured = against(trial.production, [candidate])
    # What its pack may lose against production, a variant may lose against production's variant.
    second = (
        against(trial.served, [candidate, trial.production]) if trial.served and trial.production else None
    )
    attempt.progress("drift", 0, 1)
    distances = _distances(attempt, trial)
    attempt.progress("drift", 1, 1)
    checks = [
        check.judge(distances, first=not trial.production)
        if isinstance(check, Drift)
        else measured.finding(check)
        for check in trial.checks
    ]
    tried = _candidates_tried(attempt, trial, _holdouts(trial, named))
    summary = holdout.summary(measured.holdout, left_out=measured.left_out, candidates_tried=tried)
    found = _findings(attempt, trial, checks, measured.path, holdout=summary, drift=distances, loops=pinned)
    found.labels = measured.labels
    found.waived = measuring.waived(filter(None, (measured, second)), trial.suite_checks)
    if found.variant and trial.served and second:
        found.variant["served"] = trial.served.id
        found.variant["checks"] = [second.finding(check) for check in trial.suite_checks]
        found.variant["holdout"] = holdout.tally(second.holdout)
    if trial.is_for_release:
        found.notes = advice.notes(candidate, _training(attempt, candidate), checks, summary)
    if trial.kind == "gate" and verdicts.passes_nothing(checks, summary):
        found.misses = measured.misses
    return found


def _waivers(attempt: Attempt, trial: Trial, *of: Pack) -> list[Waiver]:
    with attempt.read() as session:
        return [
            waiver for pack in of for waiver in waivers.in_force(session, trial.gate, pack, trial.release)
        ]


def _pinned_loops(attempt: Attempt, trial: Trial) -> dict[str, Loop]:
    names = {check.sampling.loop for check in trial.suite_checks if check.sampling.loop}
    with attempt.read() as session:
        stored = [loops.get(session, name, trial.gate.loops[name]) for name in names]
        return {loop.name: loops.pinned(session, loop, trial.candidate.model) for loop in stored}


def _distances(attempt: Attempt, trial: Trial) -> Distances:
    """Drift needs logits, and so packgate's own engine. A model that has a runner may not fit in that."""
    candidate, production = trial.candidate, trial.production
    is_checked = any(isinstance(check, Drift) for check in trial.checks)
    if candidate.variant or (candidate.digest in attempt.runners and not is_checked):
        return Distances(production=None, imported=None)

    def distance(other: Pack | None) -> Distance | None:
        if other is None or other.id == candidate.id:
            return None
        found = drift.measure(attempt, candidate, other)
        return cast(Distance, asdict(found)) if found else None

    imported = drift.imported_model(attempt, candidate)
    runners, attempt.runners = attempt.runners, {}
    from_production = distance(production)
    from_imported = from_production if production and production.id == imported.id else distance(imported)
    attempt.runners = runners
    return Distances(production=from_production, imported=from_imported)


def _training(attempt: Attempt, pack: Pack) -> dict[str, Any] | None:
    return json.loads(attempt.store.path(pack.training).read_bytes()) if pack.training else None


def _next_request(attempt: Attempt, pack: Pack, findings: list[Finding]) -> NextRequest:
    with attempt.read() as session:
        dataset = datasets.get(session, pack.dataset) if pack.dataset else None
        return advice.next_request(pack, jobs.get(session, pack.job), dataset, findings)


def _holdouts(trial: Trial, named: dict[str, Opened]) -> list[str]:
    """The digests of the holdouts that the pack meets. A variant is no further try at them."""
    if trial.kind == "recheck" or trial.candidate.variant:
        return []
    used = dict.fromkeys(check.suite for check in trial.suite_checks)
    held_out = [named[name].split("holdout") for name in used]
    return [digest(sorted(task.fingerprint for task in tasks)) for tasks in held_out if tasks]


def _candidates_tried(attempt: Attempt, trial: Trial, holdouts: list[str]) -> int:
    if not holdouts or not trial.production:
        return 0
    query = select(Report.pack, Report.holdouts).where(
        Report.model == trial.gate.model, Report.kind == "gate", Report.release > 0
    )
    with attempt.read() as session:
        earlier = {pack for pack, met in session.exec(query) if set(met) & set(holdouts)}
    return len(earlier | {trial.candidate.id})
