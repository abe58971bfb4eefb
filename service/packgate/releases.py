"""The only code that moves the alias. The move, its release row and its event share one transaction."""

from collections.abc import Iterator

from sqlmodel import Session, col, select

from packgate.core.errors import Conflict
from packgate.gate import gates
from packgate.jobs import audits, jobs
from packgate.packs import packs
from packgate.schemas import events
from packgate.schemas.requests import RecheckRequest
from packgate.storage import changes, outbox
from packgate.storage.tables import Job, Model, Pack, Release, Report


def promote(session: Session, pack: Pack, actor: str, reason: str | None = None) -> Release:
    model = gates.get_model(session, pack.model)
    production, _ = packs.production(session, model.name)
    if production and production.id == pack.id:
        raise Conflict(f"The pack {pack.id} is already production.")
    report = _passing_report(session, pack, model)
    release = _move(session, model, production, report.pack, report.id, "promote", actor, reason)
    audits.queue(session, model, pack.id, actor)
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
    production, _ = packs.production(session, name)
    if not production:
        raise Conflict(f"The model {name!r} has no release to roll back.")
    if production.id != leave:
        raise Conflict(f"from: {leave} is not production. Production is {production.id}.")
    target = _target(session, name, leave, to)
    model, rules = gates.get_model(session, name), gates.rules(session, name)
    release = _move(session, model, production, target.pack, target.report, "rollback", actor, reason)
    if rules.own_suites:
        _queue_recheck(session, model, release.pack, actor)
    return release


def _target(session: Session, model: str, leave: str, to: str | None) -> Release:
    if to is None:
        target = last_good(session, model)
        if not target:
            raise Conflict(
                "There is nothing to go back to: no earlier pack, or only ones that were rolled back or "
                "did not pass their audit. Name a pack as `to`."
            )
        return target
    target = packs.first_release(session, to)
    if to == leave or not target or target.model != model:
        raise Conflict(f"to: {to} is not an earlier production pack of {model!r}.")
    return target


def last_good(session: Session, model: str) -> Release | None:
    return next(way_back(session, model), None)


def way_back(session: Session, model: str) -> Iterator[Release]:
    """Where one rollback after another would go: past packs that were rolled back, or an audit distrusts."""
    passed_over: set[str | None] = set()
    for release in _newest_first(session, model):
        is_earlier = passed_over and release.pack not in passed_over
        if is_earlier and not audits.distrusts(session, release.pack):
            yield release
        passed_over.add(release.pack)
        if release.kind == "rollback":
            passed_over.add(release.previous)


def standing(session: Session, pack: Pack) -> str:
    model = gates.get_model(session, pack.model)
    production, _ = packs.production(session, model.name)
    if production and production.id == pack.id:
        return "production"
    report = packs.report_for(session, pack.id, "gate", model.gate_version, model.release)
    if report and report.passed:
        return "waiting"
    if last := Release.find(session, pack=pack.id):
        undone = Release.find(session, model=model.name, number=last.number + 1, kind="rollback")
        return "rolled back" if undone else "replaced"
    if not (report := packs.newest_report(session, pack.id, "gate")):
        return "not gated"
    return "passed earlier" if report.passed else "rejected"


def _newest_first(session: Session, model: str) -> Iterator[Release]:
    page = select(Release).filter_by(model=model).order_by(col(Release.number).desc()).limit(8)
    found = session.exec(page).all()
    while found:
        yield from found
        found = session.exec(page.where(Release.number < found[-1].number).limit(200)).all()


def _move(
    session: Session,
    model: Model,
    previous: Pack | None,
    pack: str,
    report: str,
    kind: str,
    actor: str,
    reason: str | None,
) -> Release:
    digest = packs.with_weights(packs.get(session, pack)).digest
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
    moved = events.Moved(
        model=model.name,
        release=release.number,
        pack=pack,
        digest=digest,
        previous=release.previous,
        actor=actor,
        reason=reason,
    )
    event: events.Move = "pack.promoted" if kind == "promote" else "pack.rolled_back"
    outbox.emit(session, events.ReleaseEvent(type=event, data=moved))
    changes.record(session, actor, event, model.name, pack=pack, release=release.number, reason=reason)
    return release


def recheck(session: Session, name: str, actor: str) -> Job:
    """Queue a job that generates production's anchors again, with no cache."""
    production = packs.base_for(session, name, None)
    if not gates.rules(session, name).own_suites:
        raise Conflict("The model has no anchors: its gate measures it only as a loop's critic.")
    return _queue_recheck(session, gates.get_model(session, name), production.id, actor)


def _queue_recheck(session: Session, model: Model, pack: str, actor: str) -> Job:
    request = RecheckRequest(release=model.release, gate_version=model.gate_version)
    return jobs.submit(session, model.name, request, actor, pack=pack)
