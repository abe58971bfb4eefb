"""What can be known to be wrong with a job before it is queued."""

from sqlmodel import Session

from packgate.core.errors import Invalid, missing_is_invalid
from packgate.critics import loops
from packgate.data import datasets, suites
from packgate.data.suites import Opened
from packgate.gate import cache, gates
from packgate.jobs import jobs
from packgate.packs import bases, packs, sources, variant_sources, variants
from packgate.schemas.recipes import CODE_GRADERS
from packgate.schemas.requests import (
    ChunkRequest,
    ImportRequest,
    NewVariant,
    Pinned,
    PinnedRollouts,
    Question,
    RolloutRequest,
    SurgeryRequest,
    TrainingRequest,
    TryRequest,
    Upload,
    VariantRequest,
)
from packgate.storage.registry import Registry
from packgate.storage.tables import Job, Pack

MAX_CHUNKS = 1000
MAX_TASKS_READ = 10_000  # of larger suites, only a worker finds that there is nothing to fix


def checked_import(registry: Registry, session: Session, request: ImportRequest) -> ImportRequest:
    """An adapter's base is fixed now, so that it cannot become a later production while the job waits."""
    gates.current(session, request.model)
    if isinstance(request.source, Upload):
        sha256 = sources.uploaded_files(request.source, registry.store).get(sources.ADAPTER[0])
        config = registry.store.path(sha256) if sha256 else None
    elif sources.is_hub_id(request.source):
        # Only a worker reads the Hub, and so the adapter's config.
        base = bases.named(session, request.model, request.base).id if request.base else None
        return request.model_copy(update={"base": base})
    else:
        config = sources.local_files(request.source, registry.settings.import_roots).get(sources.ADAPTER[0])
    if config:
        settings = sources.read_json(config, sources.ADAPTER[0])
        base = bases.of_adapter(session, request.model, settings, request.base).id
        return request.model_copy(update={"base": base})
    if request.base:
        raise Invalid("base: only an adapter has one, and the source is a whole model.")
    return request


def checked_surgery(registry: Registry, session: Session, request: SurgeryRequest) -> SurgeryRequest:
    rules = gates.rules(session, request.model)
    names = request.suites or rules.own_suites
    production, _ = packs.production(session, request.model)
    with missing_is_invalid():
        base = packs.base_for(session, request.model, request.base)
        named = [suites.get(session, name) for name in names]
        spare = datasets.get(session, request.spare) if request.spare else None
    if spare:
        datasets.require_prompts(spare)
    # A job ahead of this one may change production, and another base has anchors to learn.
    ahead = any(
        job.model == request.model and job.kind in jobs.MAKING_A_PACK for job in jobs.all_unfinished(session)
    )
    train_tasks = sum(suite.tasks - suite.holdout for suite in named)
    if not train_tasks:
        raise Invalid("There is nothing to fix: the suites have no train task.")
    is_small = sum(suite.tasks for suite in named) <= MAX_TASKS_READ
    if (production is None or base.id == production.id) and not ahead and is_small:
        _require_something_to_fix(session, base, [suites.opened(registry.store, suite) for suite in named])
    return request.model_copy(update={"spare": spare.digest if spare else None})


def checked_training(registry: Registry, session: Session, request: TrainingRequest) -> TrainingRequest:
    gates.current(session, request.model)
    with missing_is_invalid():
        packs.base_for(session, request.model, request.base)
        dataset = datasets.get(session, request.dataset)
    datasets.require_rows_for(registry.store, dataset, request.method)
    gap = dataset.stats.get("gap", 0)
    if request.min_gap is not None and gap < request.min_gap:
        raise Invalid(f"min_gap: the dataset's gap is {gap:.3f}, which is below {request.min_gap}.")
    return request.model_copy(update={"dataset": dataset.digest})


def checked_variant(registry: Registry, session: Session, pack: Pack, new: NewVariant) -> VariantRequest:
    packs.with_weights(packs.no_variant(pack))
    if new.name == variants.LORA and new.source:
        raise Invalid("source: the variant `lora` takes none. It is made from the pack's own adapters.")
    if new.name == variants.LORA and not pack.parent:
        raise Invalid(f"{pack.id} was imported whole, so it has no adapter.")
    rule = gates.rules(session, pack.model).variants.get(new.name)
    if new.name != variants.LORA and not (rule and rule.runner):
        raise Invalid(
            f"name: the gate of {pack.model!r} does not say which runner serves the variant {new.name!r}. "
            f'Add "variants": {{"{new.name}": {{"runner": "llama-server"}}}} to it, or another runner.'
        )
    if isinstance(new.source, Upload):
        variant_sources.uploaded_files(new.source, registry.store)
    elif new.source:
        variant_sources.local_files(new.source, registry.settings.import_roots)
    return VariantRequest(**dict(new), of=pack.id)


def checked_try(session: Session, pack: Pack, question: Question) -> TryRequest:
    name = question.suite or next(iter(gates.current(session, pack.model).suites))
    with missing_is_invalid():
        return TryRequest(prompt=question.prompt, suite=suites.get(session, name).name)


def submit_rollouts(session: Session, request: RolloutRequest, actor: str) -> Job:
    """A job for each chunk, and one that merges them. All of them see the same suite, loop and packs."""
    gates.current(session, request.model)
    with missing_is_invalid():
        suite, pack = suites.get(session, request.suite), packs.base_for(session, request.model, request.base)
        loop = loops.pinned(session, loops.get(session, request.loop), request.model)
    if not (starts := range(0, suite.tasks - suite.holdout, request.chunk_size)):
        raise Invalid(f"suite: {suite.name!r} has no train task.")
    if len(starts) > MAX_CHUNKS:
        raise Invalid(f"chunk_size: it would make {len(starts)} chunks, and the limit is {MAX_CHUNKS}.")
    pinned = Pinned(
        suite_version=suite.version, pack=pack.id, critic=loop.critic_of(request.model), loop=loop
    )
    job = jobs.submit(session, request.model, PinnedRollouts(asked=request, pinned=pinned), actor)
    for start in starts:
        jobs.submit(session, request.model, ChunkRequest(start=start), actor, parent=job.id)
    return job


def _require_something_to_fix(session: Session, pack: Pack, named: list[Opened]) -> None:
    train = [(suite, task) for suite in named for task in suite.split("train")]
    known = cache.results(session, pack.digest, train)
    failures = [asked for asked, result in zip(train, known, strict=True) if not (result and result.passed)]
    if not failures:
        raise Invalid(f"There is nothing to fix: the pack passes all {len(train)} train tasks.")
    # Where a grader runs the answer, a sample of the model's own that passes will do for a reference.
    if not any(task.references or task.calls or suite.grader in CODE_GRADERS for suite, task in failures):
        raise Invalid(f"There is nothing to fix: none of the {len(failures)} failures has a `reference`.")
