"""Datasets, and the curricula of surgeries, read as chats."""

from typing import Annotated

from fastapi import Query, Request, Response
from sqlmodel import Session, col, select

from packgate.core.errors import NotFound
from packgate.data import datasets
from packgate.schemas import responses
from packgate.server.api import tasks as task_routes
from packgate.server.api.access import CurrentRegistry
from packgate.server.api.paging import Paging
from packgate.server.pages import frame
from packgate.storage.tables import Dataset, Job, Pack

ROWS_SHOWN = 20

router = frame.router()
Words = Annotated[str, Query(max_length=1000)]


def of_job(session: Session, job: Job) -> Dataset | None:
    """What it made or trained on. A job keeps only the digest, which equal datasets share."""
    pack = Pack.find(session, id=job.pack, job=job.id) if job.pack else None
    digest = job.dataset or job.request.get("dataset") or (pack.dataset if pack else None)
    if not digest:
        return None
    own_name = job.request.get("asked", {}).get("name") or job.id
    earlier = select(Dataset).where(Dataset.digest == digest, Dataset.created_at <= job.created_at)
    return (
        Dataset.find(session, name=own_name, digest=digest)
        or session.exec(earlier.order_by(col(Dataset.seq).desc())).first()
    )


def _named(session: Session, name: str, digest: str) -> Dataset:
    """Datasets may share a name, or their rows. Both together mean one."""
    if not digest:
        return datasets.get(session, name)
    if not (dataset := Dataset.find(session, name=name, digest=digest)):
        raise NotFound(f"There is no dataset {name!r} with these rows.")
    return dataset


@router.get("/ui/datasets")
def datasets_page(request: Request, paging: Paging) -> Response:
    return frame.page(request, "datasets", found=paging.of(Dataset, responses.Dataset))


@router.get("/ui/datasets/{name}")
def dataset_page(
    request: Request,
    registry: CurrentRegistry,
    name: str,
    digest: str = "",
    q: Words = "",
    kind: Words = "",
    cursor: Annotated[int, Query(ge=0, lt=2**31)] = 0,
) -> Response:
    with registry.read() as session:
        dataset = _named(session, name, digest)
        made_by = Job.find(session, id=dataset.name)
        trained = select(Pack).filter_by(dataset=dataset.digest, variant=None).order_by(col(Pack.seq).desc())
        packs = session.exec(trained.limit(20)).all()
    search = task_routes.Search(q=q or None, kind=kind or None, cursor=cursor, limit=ROWS_SHOWN)
    return frame.page(
        request,
        "dataset",
        dataset=dataset,
        made_by=made_by,
        packs=packs,
        kinds=sorted({kind for counts in dataset.stats.get("rows", {}).values() for kind in counts}),
        found=task_routes.search_dataset(registry, dataset.digest, search),
        asked={"digest": dataset.digest, "q": q, "kind": kind},
        cursor=cursor,
    )


@router.get("/ui/datasets/{name}/rows.jsonl")
def download_dataset(registry: CurrentRegistry, name: str, digest: str = "") -> Response:
    with registry.read() as session:
        dataset = _named(session, name, digest)
        return frame.download(dataset.digest, f"{dataset.name}.jsonl")
