"""What can be known to be wrong with a job before it is queued."""

from typing import Any

from sqlmodel import Session, col, select

from packgate import datasets, gates, packs, results, sources, suites
from packgate.errors import Conflict, Invalid, NotFound
from packgate.registry import Registry
from packgate.specs import ImportRequest, SurgeryRequest
from packgate.suites import Opened
from packgate.tables import UNFINISHED, Job, Pack


def checked_import(registry: Registry, session: Session, request: ImportRequest) -> dict[str, Any]:
    gates.current(session, request.model)
    if not sources.is_hub_id(request.source):
        files = sources.local_files(request.source, registry.settings.import_roots)
        if config := files.get(sources.ADAPTER[0]):
            sources.base_of_adapter(session, request.model, sources.read_json(config), request.base)
        elif request.base:
            raise Invalid("base: only an adapter has one, and the source is a whole model.")
    # What is left out of `decoding` is inherited, so it must stay left out.
    return request.model_dump() | {"decoding": request.decoding.model_dump(exclude_unset=True)}


def checked_surgery(registry: Registry, session: Session, request: SurgeryRequest) -> dict[str, Any]:
    gate = gates.current(session, request.model)
    production, _ = packs.production(session, request.model)
    try:
        base = packs.get(session, request.base) if request.base else production
        named = [
            suites.opened(registry.store, suites.get(session, name)) for name in request.suites or gate.suites
        ]
        spare = datasets.get(session, request.spare).digest if request.spare else None
    except NotFound as error:
        raise Invalid(str(error)) from error
    if base is None:
        raise Conflict(f"The model {request.model!r} has no production yet. Import one with POST /packs.")
    # A job ahead of this one may change production, and another base has anchors to learn.
    ahead = session.exec(
        select(Job.id)
        .filter_by(model=request.model)
        .where(col(Job.status).in_(UNFINISHED), col(Job.kind).in_(["import", "surgery"]))
    ).first()
    if (production is None or base.id == production.id) and not ahead:
        _require_something_to_fix(session, base, named)
    return request.model_dump() | {"spare": spare}


def _require_something_to_fix(session: Session, pack: Pack, named: list[Opened]) -> None:
    train = {results.question(suite, task): task for suite in named for task in suite.split("train")}
    known = list(results.cached(session, pack.digest, train))
    passed = {key for key, _, result in known if result.passed} - {
        key for key, _, result in known if not result.passed
    }
    open_tasks = [task for key, task in train.items() if key not in passed]
    if not train:
        raise Invalid("There is nothing to fix: the suites have no train task.")
    if not open_tasks:
        raise Invalid(f"There is nothing to fix: the pack passes all {len(train)} train tasks.")
    if not any(task.reference for task in open_tasks):
        raise Invalid(f"There is nothing to fix: none of the {len(open_tasks)} failures has a `reference`.")
