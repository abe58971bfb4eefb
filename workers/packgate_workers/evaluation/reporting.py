"""Measure a stored pack against production, and write down what was found."""

import json
from dataclasses import dataclass

from sqlmodel import Session, select

from packgate.core.hashing import canonical, digest
from packgate.critics import loops
from packgate.data import datasets, suites
from packgate.data.suites import Opened
from packgate.data.tasks import Task
from packgate.gate import gates, verdicts
from packgate.gate.verdicts import Finding, Pair
from packgate.jobs import jobs
from packgate.packs import packs
from packgate.reports import advice
from packgate.schemas.checks import Anchors, Check, GateConfig, loop_of
from packgate.schemas.roles import Loop
from packgate.storage.tables import Gate, Pack, Report
from packgate_workers.attempt import Attempt
from packgate_workers.evaluation import answering, pairing
from packgate_workers.evaluation.pairing import Ask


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
        pack, checks = trial.candidate, _checks(trial)
        made_by = jobs.get(session, pack.job)
        dataset = datasets.get(session, pack.dataset) if pack.dataset else None
        used = {loop for check in checks if (loop := loop_of(check))}
        pinned = {
            name: loops.pinned(session, loops.get(session, name, trial.gate.loops[name]), pack.model)
            for name in used
        }
    training = json.loads(attempt.store.path(pack.training).read_bytes()) if pack.training else None
    # Whatever the checks are, the report counts the holdout tasks won and lost.
    held_out = {
        check.suite: named[check.suite].split("holdout") for check in checks if trial.kind != "recheck"
    }
    findings, holdout = _measure(attempt, trial, checks, named, pinned, held_out)

    digests = [digest(sorted(task.fingerprint for task in tasks)) for tasks in held_out.values() if tasks]
    with attempt.read() as session:
        holdout["candidates_tried"] = _candidates_tried(session, trial, digests)
    is_gate = trial.kind == "gate"
    verdict = verdicts.overall(findings, first=not trial.production) if is_gate else verdicts.worst(findings)
    body = {
        "digest": pack.digest,
        "production": trial.production.id if trial.production else None,
        "runtime": answering.runtime(pack) | {"stored_dtype": pack.dtype},
        "checks": findings,
        "loops": {name: loop.model_dump() for name, loop in pinned.items()},
        "holdout": holdout,
        "notes": advice.notes(pack, training, findings, holdout) if is_gate else [],
        "next": advice.next_request(pack, made_by, dataset, findings)
        if verdict in ("WEAK_PASS", "FAIL")
        else None,
    }
    return Report(
        kind=trial.kind,
        model=pack.model,
        pack=pack.id,
        gate_version=trial.gate.version,
        release=trial.release,
        verdict=verdict,
        passed=verdicts.passes(verdict, trial.rules.accept if is_gate else "WEAK_PASS"),
        holdouts=digests,
        file=attempt.store.put(canonical(body)),
    )


def _checks(trial: Trial) -> list[Check]:
    if trial.kind == "recheck":
        return [Anchors(type="anchors", suite=name) for name in trial.rules.own_suites]
    when = "after" if trial.kind == "audit" else "before"
    return [check for check in trial.rules.checks if check.when == when]


def _measure(
    attempt: Attempt,
    trial: Trial,
    checks: list[Check],
    named: dict[str, Opened],
    pinned: dict[str, Loop],
    held_out: dict[str, list[Task]],
) -> tuple[list[Finding], dict[str, int]]:
    """Each check's finding, and the holdout's counts."""
    production, candidate = trial.production, trial.candidate
    trained = packs.trained_on(attempt.store, candidate) | packs.trained_on(attempt.store, production)

    def unseen(tasks: list[Task]) -> list[Task]:
        return [task for task in tasks if task.split == "train" or task.fingerprint not in trained]

    asks = []
    for check in checks:
        sampling = () if isinstance(check, Anchors) else (check.temperature, check.samples)
        asks.append(Ask(named[check.suite], unseen(gates.tasks_for(check, named[check.suite])), *sampling))
    direct = [ask for check, ask in zip(checks, asks, strict=True) if not loop_of(check)]
    greedy = [
        Ask(named[name], unseen(tasks)) for name, tasks in held_out.items() if name in trial.rules.own_suites
    ]
    answered = iter(
        pairing.pairs(attempt, production, candidate, direct + greedy, recheck=trial.kind == "recheck")
    )

    findings = []
    looped: dict[tuple[str, str], Pair] = {}
    for check, ask in zip(checks, asks, strict=True):
        if loop := loop_of(check):
            own = pairing.loop_pairs(attempt, production, candidate, pinned[loop], ask)
            if check.suite not in trial.rules.own_suites:
                looped |= {(check.suite, pair.task.id): pair for pair in own if pair.task.split == "holdout"}
        else:
            own = next(answered)
        if production and isinstance(check, Anchors):
            own = pairing.confirmed(attempt, production, candidate, ask.suite, own)
        findings.append(verdicts.judge(check, own, first=not production))
    holdout = [*(pair for own in answered for pair in own), *looped.values()]
    return findings, {
        "tasks": len(holdout),
        "passed": sum(pair.candidate[0].passed for pair in holdout),
        "won": len(verdicts.ids(holdout, "fixed")) if production else 0,
        "lost": len(verdicts.ids(holdout, "lost")),
        "left_out": sum(len(tasks) - len(unseen(tasks)) for tasks in held_out.values()),
    }


def _candidates_tried(session: Session, trial: Trial, holdouts: list[str]) -> int:
    query = select(Report.pack, Report.holdouts).where(
        Report.model == trial.gate.model, Report.kind == "gate", Report.release > 0
    )
    earlier = {pack for pack, met in session.exec(query) if set(met) & set(holdouts)}
    return len(earlier | {trial.candidate.id}) if holdouts and trial.production else 0
