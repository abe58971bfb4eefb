"""`packgate verify`: check the promises against the database, and every stored file against its hash."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from sqlmodel import Session, col, func, select

from packgate.core.hashing import digest
from packgate.maintenance import contents
from packgate.packs import packs, variants
from packgate.storage.registry import Registry
from packgate.storage.store import FILES_AT_ONCE
from packgate.storage.tables import (
    UNFINISHED,
    Delivery,
    Event,
    Gate,
    Job,
    Model,
    Pack,
    Release,
    Report,
    ServedVariant,
    Webhook,
)


def problems(registry: Registry) -> list[str]:
    with registry.read() as session:
        checks = (_releases, _packs, _variants, _events, _deliveries)
        found = [problem for check in checks for problem in check(session)]
        named = contents.named_files(session)
    with ThreadPoolExecutor(FILES_AT_ONCE) as pool:
        states = dict(zip(named, pool.map(registry.store.fault, named), strict=True))
    if bad := {sha256: state for sha256, state in states.items() if state}:
        with registry.read() as session:  # a gc may have run meanwhile
            named = contents.named_files(session)
    return found + [
        f"The file {one} of {named[one]} is {state}." for one, state in bad.items() if one in named
    ]


def _releases(session: Session) -> Iterator[str]:
    for model in session.exec(select(Model)).all():
        query = select(Release, Report).outerjoin(Report, col(Report.id) == Release.report)
        history = session.exec(query.where(Release.model == model.name).order_by(col(Release.number))).all()
        if [release.number for release, _ in history] != list(range(1, model.release + 1)):
            yield f"The releases of {model.name} are not numbered 1 to {model.release}."
        newest_gate = session.exec(select(func.max(Gate.version)).filter_by(model=model.name)).one()
        if newest_gate != model.gate_version:
            yield f"The newest gate of {model.name} is not version {model.gate_version}."
        previous, earlier = None, set()
        for release, report in history:
            name = f"Release {release.number} of {model.name}"
            if not report or (report.kind, report.pack, report.passed) != ("gate", release.pack, True):
                yield f"{name} has no passing report."
            elif release.kind == "promote" and report.release != release.number - 1:
                yield f"{name} was promoted on a stale report."
            if release.kind == "rollback" and release.pack not in earlier:
                yield f"{name} went back to a pack that was never production."
            if release.previous != previous:
                yield f"{name} does not follow the release before it."
            previous = release.pack
            earlier.add(previous)
        if previous and session.exec(select(Pack.collected_at).filter_by(id=previous)).first():
            yield f"The production pack of {model.name} has no weights."


def _packs(session: Session) -> Iterator[str]:
    for id, files, stated in session.exec(select(Pack.id, Pack.files, Pack.digest)):
        if digest(files) != stated:
            yield f"The digest of {id} is not that of its files."


def _variants(session: Session) -> Iterator[str]:
    """That each has a passing report is a foreign key."""
    query = select(ServedVariant, Pack).join(Pack, col(Pack.id) == ServedVariant.variant)
    for served, variant in session.exec(query):
        if (served.pack, served.name) != (variant.parent, variant.variant):
            yield f"{variant.id} is served as the variant {served.name} of {served.pack}, which it is not."
    for model in session.exec(select(Model.name)).all():
        production, _ = packs.production(session, model)
        for name, variant in (variants.released(session, production.id) if production else {}).items():
            if variant.collected_at:
                yield f"The variant {name} of the production pack of {model} has no weights."


def _events(session: Session) -> Iterator[str]:
    moves: Counter[tuple[str, int, str]] = Counter()
    endings = defaultdict(list)
    for type, data in session.exec(select(Event.type, Event.data)):
        if type in ("pack.promoted", "pack.rolled_back"):
            moves[data["model"], data["release"], data["pack"]] += 1
        elif type.startswith("job."):
            endings[data["job"]].append(type.removeprefix("job."))
    for model, number, pack in session.exec(select(Release.model, Release.number, Release.pack)):
        count = moves.pop((model, number, pack), 0)
        if count != 1:
            yield f"Release {number} of {model} has {count} events."
    for model, number, _ in moves:
        yield f"An event announced release {number} of {model}, which there is not."
    for id, status in session.exec(select(Job.id, Job.status).filter_by(parent=None)):
        if endings[id] != ([] if status in UNFINISHED else [status]):
            yield f"The job {id} is {status}, and its events say {endings[id]}."


def _deliveries(session: Session) -> Iterator[str]:
    for webhook in session.exec(select(Webhook)).all():
        planned = select(Delivery.event).filter_by(webhook=webhook.id)
        owed = col(Delivery.due_at).is_not(None) | col(Delivery.delivered_at).is_not(None)
        since = (col(Event.seq) > webhook.after_event) & col(Event.type).in_(webhook.events)
        for id in session.exec(select(Event.id).where(since, col(Event.id).not_in(planned.where(owed)))):
            yield f"The event {id} was not delivered to {webhook.id}, and is not due."
