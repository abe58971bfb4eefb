"""Routes for suites and datasets."""

import hashlib
import shutil
import tempfile
import threading
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Form, Query, Response, UploadFile
from pydantic import Field
from sqlmodel import Session

from packgate.core.errors import Conflict, Invalid, TooLarge, missing_is_invalid
from packgate.core.spec import Name, Spec
from packgate.critics import endpoints
from packgate.data import datasets, suites
from packgate.gate import gates
from packgate.schemas import responses
from packgate.server.api.access import CurrentRegistry, Post, needs, posting
from packgate.server.api.downloads import Download, documented
from packgate.server.api.paging import Page, Paging
from packgate.storage.tables import Dataset, Suite

MAX_SCRIPT_BYTES = 2**20
JSON_LINES = documented("application/jsonl")

router = APIRouter(tags=["suites and datasets"])
Version = Annotated[int | None, Query(ge=1, lt=2**31)]

# Two uploads to one suite would both build on the same version, and one would be refused.
_one_upload_at_a_time = threading.Lock()


class DatasetForm(Spec):
    name: Name
    file: UploadFile
    columns: list[Annotated[str, Field(pattern="^[^=]+=.+$", max_length=300)]] = Field([], max_length=50)
    """Such as `prompt=question`: the field, and the file's column that holds it."""

    @property
    def mapping(self) -> dict[str, str]:
        return dict(column.split("=", 1) for column in self.columns)


class SuiteForm(DatasetForm):
    grader: str | None = None
    """May be left out for a suite that exists."""
    holdout: float | None = Field(None, ge=0, le=1)
    """The share of the tasks that name no split: 0.3, or 0 with `append`."""
    databases: list[UploadFile] = Field([])
    script: UploadFile | None = None
    append: bool = False
    tag: str | None = Field(None, pattern=r"^\S(.*\S)?$", max_length=100)
    """Added to every task in the file."""
    judge: Name | None = None
    """For the rows that name none. So is `rubric`."""
    rubric: str | None = None


@router.post("/suites", status_code=201)
def upload_suite(
    form: Annotated[SuiteForm, Form(media_type="multipart/form-data")],
    post: Annotated[Post, posting("submit")],
) -> responses.Suite:
    """Make a suite, or its next version. A suite that a gate names needs `admin`."""
    store = post.registry.store
    request = [
        form.model_dump(exclude={"file", "script", "databases"}),
        *map(_identity, [form.file, form.script, *form.databases]),
    ]

    def previous_version(session: Session) -> Suite | None:
        if gates.naming(session, suite=form.name):
            post.caller.require("admin")
        return suites.latest(session, form.name)

    def add(session: Session) -> Suite:
        latest = previous_version(session)
        if (latest.version if latest else 0) != suite.version - 1:
            raise Conflict("Another upload changed the suite meanwhile. Send this one again.")
        session.add(suite)
        if suite.grader == "judge":
            with missing_is_invalid():
                for judge in {task.judge for task in suites.opened(store, suite).tasks}:
                    endpoints.get(session, judge or "")
        gates.renew(session, store, gates.naming(session, suite=suite.name), post.actor)
        return suite

    with _one_upload_at_a_time, tempfile.TemporaryDirectory() as folder:
        with post.registry.read() as session:
            if earlier := post.replay(session, request, responses.Suite):
                return earlier
            previous = previous_version(session)
        suite = suites.prepare(store, _upload(form, previous, Path(folder)), previous)
        suites.opened(store, suite)  # it is kept, so the transaction need not read the file
        return post.once(request, responses.Suite, add)


def _upload(form: SuiteForm, previous: Suite | None, folder: Path) -> suites.Upload:
    if not (grader := form.grader or (previous.grader if previous else None)):
        raise Invalid("grader: a new suite needs one.")
    databases = {}
    for number, database in enumerate(form.databases):
        if database.file.read(16) != b"SQLite format 3\0":
            raise Invalid(f"databases: {database.filename!r} is not an SQLite file.")
        database.file.seek(0)
        databases[database.filename or ""] = path = folder / str(number)
        with path.open("wb") as copy:
            shutil.copyfileobj(database.file, copy)
    if form.script and (form.script.size or 0) > MAX_SCRIPT_BYTES:
        raise TooLarge("script: it is larger than 1 MiB.")
    try:
        script = form.script.file.read().decode("utf-8-sig") if form.script else None
    except UnicodeDecodeError as error:
        raise Invalid("script: it is not UTF-8 text.") from error
    holdout = form.holdout if form.holdout is not None else 0 if form.append else 0.3
    defaults = form.model_dump(include={"judge", "rubric"}, exclude_none=True)
    return suites.Upload(
        form.name,
        grader,
        form.file.file,
        databases,
        script,
        holdout,
        form.append,
        defaults,
        form.mapping,
        form.tag,
    )


def _identity(upload: UploadFile | None) -> Any:
    if upload is None:
        return None
    sha256 = hashlib.file_digest(upload.file, "sha256").hexdigest()  # type: ignore[call-overload]
    upload.file.seek(0)
    return [upload.filename, sha256]


@router.get("/suites", dependencies=[needs("read")])
def list_suites(paging: Paging, name: str | None = None) -> Page[responses.Suite]:
    """Every version of every suite."""
    return paging.of(Suite, responses.Suite, name=name)


@router.get("/suites/{name}", dependencies=[needs("read")])
def get_suite(registry: CurrentRegistry, name: str, version: Version = None) -> responses.Suite:
    with registry.read() as session:
        return responses.Suite.model_validate(suites.get(session, name, version))


@router.get("/suites/{name}/tasks", dependencies=[needs("read")], **JSON_LINES)
def download_suite(
    registry: CurrentRegistry, download: Download, name: str, version: Version = None
) -> Response:
    """The tasks as JSON Lines, with their ids and splits."""
    with registry.read() as session:
        file = suites.get(session, name, version).file
    return download.of(file, "application/jsonl")


@router.post("/datasets", status_code=201)
def upload_dataset(
    form: Annotated[DatasetForm, Form(media_type="multipart/form-data")],
    post: Annotated[Post, posting("submit")],
) -> responses.Dataset:
    dataset = datasets.stored(post.registry.store, form.name, form.file.file, form.mapping)
    return post.once(
        [dataset.name, dataset.digest], responses.Dataset, lambda session: session.merge(dataset)
    )


@router.get("/datasets", dependencies=[needs("read")])
def list_datasets(paging: Paging) -> Page[responses.Dataset]:
    return paging.of(Dataset, responses.Dataset)


@router.get("/datasets/{name}", dependencies=[needs("read")])
def get_dataset(registry: CurrentRegistry, name: str) -> responses.Dataset:
    """By name or digest."""
    with registry.read() as session:
        return responses.Dataset.model_validate(datasets.get(session, name))


@router.get("/datasets/{name}/rows", dependencies=[needs("read")], **JSON_LINES)
def download_dataset(registry: CurrentRegistry, download: Download, name: str) -> Response:
    """The rows as JSON Lines."""
    with registry.read() as session:
        file = datasets.get(session, name).digest
    return download.of(file, "application/jsonl")
