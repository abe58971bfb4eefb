"""The only code that moves the alias. The move, its release row and its event share one transaction."""

from collections.abc import Iterator

from sqlmodel import Session, col, delete, select

from packgate.core.errors import Conflict
from packgate.gate import gates, waivers
from packgate.jobs import audits, jobs
from packgate.packs import packs, variants
from packgate.schemas import events
from packgate.schemas.requests import RecheckRequest
from packgate.storage import changes, outbox
from packgate.storage.tables import Job, Model, Pack, Release, Report, ServedVariant


def promote(session: Session, pack: Pack, actor: str, reason: str | None = None) -> Release:
    """Its passing variants come with it. A variant can also follow its pack, within the same release."""
    model = gates.get_model(session, pack.model)
    production, _ = packs.production(session, model.name)
    if pack.variant:
        return _promote_variant(session, model, production, pack, actor)
    if production and production.id == pack.id:
        raise Conflict(f"The pack {pack.id} is already production.")
    report = _passing_report(session, pack, model)
    if lacking := lacking_variants(session, pack):
        raise Conflict(
            f"The gate requires the variant {', '.join(lacking)}, and {pack.id} has none that passes now. "
            f"Add it with POST /packs/{pack.id}/variants, or gate the pack again if it has one."
        )
    passing = variants.passing(session, pack.id)
    reason = waivers.reason_for_release(session, [pack, *(one for one, _ in passing.values())], reason)
    release = _move(session, model, production, report.pack, report.id, "promote", actor, reason)
    session.exec(delete(ServedVariant).filter_by(pack=pack.id))  # those of an earlier time in production
    for variant, own_report in passing.values():
        _serve(session, model, variant, own_report, actor)
    audits.queue(session, model, pack.id, actor)
    return release


def lacking_variants(session: Session, pack: Pack) -> list[str]:
    """Those that the gate requires, and that the pack has no passing one of."""
    required = [name for name, rule in gates.rules(session, pack.model).variants.items() if rule.required]
    passing = variants.passing(session, pack.id) if required else {}
    return [name for name in required if name not in passing]


def _promote_variant(
    session: Session, model: Model, production: Pack | None, variant: Pack, actor: str
) -> Release:
    if not production or production.id != variant.parent:
        raise Conflict(
            f"{variant.id} is a variant of {variant.parent}, which is not production. Promote that."
        )
    if variant.id in {one.id for one in variants.released(session, production.id).values()}:
        raise Conflict(f"The variant {variant.id} is already served.")
    _serve(session, model, packs.with_weights(variant), _passing_report(session, variant, model), actor)
    return next(_newest_first(session, model.name))


def _serve(session: Session, model: Model, variant: Pack, report: Report, actor: str) -> None:
    names = {"pack": variant.parent, "name": variant.variant, "variant": variant.id}
    ServedVariant.append(session, **names, report=report.id, actor=actor)
    announce_variant(session, model, variant, report)
    changes.record(session, actor, "variant.promoted", model.name, **names)


def announce_variant(session: Session, model: Model, variant: Pack, report: Report) -> None:
    assert variant.parent and variant.variant
    judged = events.Judged(
        model=model.name,
        release=model.release,
        pack=variant.parent,
        name=variant.variant,
        variant=variant.id,
        digest=variant.digest,
        verdict=report.verdict,
    )
    outcome: events.VariantOutcome = "variant.promoted" if report.passed else "variant.rejected"
    outbox.emit(session, events.VariantEvent(type=outcome, data=judged))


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
    if pack.variant and pack in variants.released(session, pack.parent or "").values():
        return "served"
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
