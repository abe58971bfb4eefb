"""The only code that moves the alias. The move, its release row and its event share one transaction."""

from collections.abc import Collection, Sequence

from sqlmodel import Session, col, select

from packgate import gates, jobs, packs, webhooks
from packgate.errors import Conflict
from packgate.tables import Job, Model, Pack, Release, Report


def promote(session: Session, pack: Pack, actor: str, reason: str | None = None) -> Release:
    model = gates.get_model(session, pack.model)
    production, _ = packs.production(session, model.name)
    if production and production.id == pack.id:
        raise Conflict(f"The pack {pack.id} is already production.")
    report = _passing_report(session, pack, model)
    release = _move(session, model, report.pack, report.id, "promote", actor, reason)
    if any(check.when == "after" for check in gates.rules(session, model.name).checks):
        _follow_up(session, "audit", model, pack.id, actor)
    return release


def _passing_report(session: Session, pack: Pack, model: Model) -> Report:
    again = f"Gate it with POST /packs/{pack.id}/gate."
    report = packs.report_for(session, pack.id, "gate", model.gate_version, model.release)
    if report and report.passed:
        return report
    if report:
        raise Conflict(f"The pack {pack.id} failed the gate: its verdict is {report.verdict}.")
    if not (old := packs.newest_report(session, pack.id, "gate")):
        raise Conflict(f"The pack {pack.id} has no report. {again}")
    raise Conflict(
        f"The pack's report ({old.verdict}) is stale: it is for gate version {old.gate_version} and release "
        f"{old.release}, and the model is at {model.gate_version} and {model.release}. {again}"
    )


def roll_back(
    session: Session, name: str, leave: str, to: str | None, actor: str, reason: str | None
) -> Release:
    model = gates.find_model(session, name)
    query = select(Release).where(Release.model == name).order_by(col(Release.number).desc())
    if not model or not (history := session.exec(query).all()):
        raise Conflict(f"The model {name!r} has no release to roll back.")
    if history[0].pack != leave:
        raise Conflict(f"from: {leave} is not production. Production is {history[0].pack}.")
    if to is None:
        failed_audits = select(Report.pack).filter_by(model=name, kind="audit", passed=False)
        if not (target := last_good(history, set(session.exec(failed_audits)))):
            raise Conflict("There is nothing to go back to: no earlier pack, or only rolled back ones.")
    elif to == leave or not (target := next((release for release in history if release.pack == to), None)):
        raise Conflict(f"to: {to} is not an earlier production pack of {name!r}.")
    release = _move(session, model, target.pack, target.report, "rollback", actor, reason)
    if gates.rules(session, name).own_suites:
        recheck(session, name, actor)
    return release


def last_good(newest_first: Sequence[Release], failed_audit: Collection[str]) -> Release | None:
    """The latest other release whose pack was not rolled back since, and failed no audit."""
    passed_over = {newest_first[0].pack, *failed_audit}
    for release in newest_first:
        if release.pack not in passed_over:
            return release
        if release.kind == "rollback" and release.previous:
            passed_over.add(release.previous)
    return None


def _move(
    session: Session, model: Model, pack: str, report: str, kind: str, actor: str, reason: str | None
) -> Release:
    previous, _ = packs.production(session, model.name)
    model.release += 1
    release = Release(
        model=model.name,
        number=model.release,
        pack=pack,
        previous=previous.id if previous else None,
        report=report,
        kind=kind,
        actor=actor,
        reason=reason,
    )
    session.add(release)
    data = release.model_dump(include={"model", "pack", "previous", "actor", "reason"})
    data |= {"release": release.number, "digest": packs.get(session, pack).digest}
    webhooks.emit(session, "pack.promoted" if kind == "promote" else "pack.rolled_back", data)
    return release


def recheck(session: Session, name: str, actor: str) -> Job:
    """Queue a job that generates production's anchors again, with no cache."""
    production = packs.base_for(session, name, None)
    if not gates.rules(session, name).own_suites:
        raise Conflict("The model has no anchors: its gate measures it only as a loop's critic.")
    return _follow_up(session, "recheck", gates.get_model(session, name), production.id, actor)


def _follow_up(session: Session, kind: jobs.Kind, model: Model, pack: str, actor: str) -> Job:
    request = {"release": model.release, "gate_version": model.gate_version}
    return jobs.submit(session, kind, model.name, request, actor, pack=pack)
