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
from packgate.data import datasets, readers, suite_file, suites, uploads
from packgate.gate import gates
from packgate.schemas import responses
from packgate.schemas.responses.data import UploadedDataset, UploadedSuite
from packgate.schemas.suites import MaxNewTokens, Option, ReadOptions, Stops, SuiteOptions
from packgate.server.api.access import CurrentRegistry, Post, needs, posting
from packgate.server.api.downloads import StoredFile, documented
from packgate.server.api.paging import Page, Paging
from packgate.server.auth.tokens import Caller
from packgate.storage.tables import Dataset, Suite

MAX_SCRIPT_BYTES = 2**20
JSON_LINES = documented("application/jsonl")
DRY_RUN: dict[str, Any] = {"description": "A dry run"}

router = APIRouter(tags=["suites and datasets"])
Version = Annotated[int | None, Query(ge=1, lt=2**31)]

# Two uploads to one suite would both build on the same version. Two large ones would double the memory.
one_upload_at_a_time = threading.Lock()


class DatasetForm(Spec):
    name: Name
    file: UploadFile
    columns: list[Annotated[str, Field(pattern="^[^=]+=.*$", max_length=300)]] = Field([], max_length=50)
    """Such as `prompt=question`: the field, and the file's column that holds it."""
    template: str | None = Field(None, max_length=100_000)
    """The prompt, with `{{column}}` where a column's value goes."""
    system: str | None = Field(None, max_length=100_000)
    """The system prompt of the rows that have none."""
    dry_run: bool = False
    """Say how the file would be read, and store nothing."""

    @property
    def mapping(self) -> dict[str, str]:
        return dict(column.split("=", 1) for column in self.columns)


class SuiteForm(DatasetForm):
    grader: str | None = None
    """A suite that exists keeps its own. A new one gets `text`, or what its rows' fields call for."""
    holdout: float | None = Field(None, ge=0, le=1)
    """The share of the tasks that name no split: 0.3, or 0 with `append`."""
    databases: list[UploadFile] = Field([])
    script: UploadFile | None = None
    append: bool = False
    """Keep the earlier tasks too. A row with a task's prompt replaces that task."""
    replace: bool = False
    """With `append`: so does a row with a task's id."""
    tag: str | None = Field(None, pattern=r"^\S(.*\S)?$", max_length=100)
    """Added to every task in the file."""
    judge: Name | None = None
    """For the rows that name none. So is `rubric`."""
    rubric: str | None = None
    max_new_tokens: MaxNewTokens | None = None
    """For this suite's tasks, in place of the pack's own. So is `stop`."""
    stop: Stops = Field([])
    forget: list[Option] = Field([])
    """Options that the suite remembers, and that this version is not to inherit."""

    @property
    def options(self) -> SuiteOptions:
        given = self.model_dump(include=set(SuiteOptions.model_fields))
        return SuiteOptions.model_validate(given | {"columns": self.mapping, "stop": self.stop or None})


@router.post("/suites", status_code=201, responses={200: {"model": UploadedSuite} | DRY_RUN})
def upload_suite(
    form: Annotated[SuiteForm, Form(media_type="multipart/form-data")],
    post: Annotated[Post, posting("submit", "curate")],
    response: Response,
) -> UploadedSuite:
    """Make a suite, or its next version. If a gate names it, that needs `admin`, or `curate` to append
    new train tasks."""
    store = post.registry.store
    request = [
        form.model_dump(exclude={"file", "script", "databases"}),
        *map(_identity, [form.file, form.script, *form.databases]),
    ]

    def add(session: Session) -> UploadedSuite:
        if _is_curated(session, post.caller, form.name) and not curated:
            raise Conflict("A gate has named the suite meanwhile. Send the upload again.")
        if previous and not suites.latest(session, form.name):
            raise Conflict("The suite was deleted meanwhile.")
        add_version(session, post, suite)
        return shown

    with one_upload_at_a_time, tempfile.TemporaryDirectory() as folder:
        with post.registry.read() as session:
            if earlier := post.replay(session, request, UploadedSuite):
                return earlier
            curated = _is_curated(session, post.caller, form.name)
            previous, version = suites.latest(session, form.name), suites.next_number(session, form.name)
        draft = uploads.draft(store, _upload(form, Path(folder), curated), previous, version, Path(folder))
        suite = draft.suite
        with post.registry.read() as session, missing_is_invalid():
            for judge in draft.judges if suite.grader in ("judge", "assert") else ():
                endpoints.get(session, judge)
            is_gated = bool(gates.naming(session, suite=suite.name))
        account = {"dry_run": form.dry_run, "reading": draft.reading, "changes": draft.changes}
        shown = UploadedSuite.model_validate(suite.model_dump() | account)
        if form.dry_run:
            response.status_code = 200
            return shown
        draft.put(store)
        if is_gated:
            suites.outline(store, suite)  # it is kept, so that no writer waits while the file is read
        return post.once(request, UploadedSuite, add)


def add_version(session: Session, post: Post, suite: Suite) -> None:
    """The gates that name the suite follow it."""
    if suites.next_number(session, suite.name) != suite.version:
        raise Conflict("Another request changed the suite meanwhile. Send this one again.")
    session.add(suite)
    gates.renew(session, post.registry.store, gates.naming(session, suite=suite.name), post.actor)


def scope_to_change(session: Session, suite: str) -> str:
    return "admin" if gates.naming(session, suite=suite) else "submit"


def _is_curated(session: Session, caller: Caller, suite: str) -> bool:
    """Whether the caller may do no more than add train tasks."""
    needed = scope_to_change(session, suite)
    caller.require(needed, "curate")
    return not caller.may(needed)


def _upload(form: SuiteForm, folder: Path, curated: bool) -> suite_file.Upload:
    databases = {}
    for number, database in enumerate(form.databases):
        if database.file.read(16) != b"SQLite format 3\0":
            raise Invalid(f"databases: {database.filename!r} is not an SQLite file.")
        databases[database.filename or ""] = _saved(database, folder / str(number))
    if form.script and (form.script.size or 0) > MAX_SCRIPT_BYTES:
        raise TooLarge("script: it is larger than 1 MiB.")
    try:
        script = form.script.file.read().decode("utf-8-sig") if form.script else None
    except UnicodeDecodeError as error:
        raise Invalid("script: it is not UTF-8 text.") from error
    default_holdout = 0 if form.append else 0.3
    return suite_file.Upload(
        name=form.name,
        file=_saved_rows(form, folder),
        grader=form.grader,
        options=form.options,
        forget=form.forget,
        databases=databases,
        script=script,
        holdout=default_holdout if form.holdout is None else form.holdout,
        append=form.append,
        replace=form.replace,
        tag=form.tag,
        curated=curated,
    )


def _saved_rows(form: DatasetForm, folder: Path) -> Path:
    readers.require_size(form.file.size or 0)
    return _saved(form.file, folder / "upload")


def _saved(upload: UploadFile, path: Path) -> Path:
    upload.file.seek(0)
    with path.open("wb") as copy:
        shutil.copyfileobj(upload.file, copy)
    return path


def _identity(upload: UploadFile | None) -> Any:
    if upload is None:
        return None
    sha256 = hashlib.file_digest(upload.file, "sha256").hexdigest()  # type: ignore[call-overload]
    upload.file.seek(0)
    return [upload.filename, sha256]


@router.get("/suites", dependencies=[needs("read")])
def list_suites(paging: Paging, name: str | None = None) -> Page[responses.Suite]:
    """Every version of every suite."""
    return paging.of(Suite, responses.Suite, Suite.tasks > 0, name=name)


@router.get("/suites/{name}", dependencies=[needs("read")])
def get_suite(registry: CurrentRegistry, name: str, version: Version = None) -> responses.Suite:
    with registry.read() as session:
        return responses.Suite.model_validate(suites.get(session, name, version))


@router.get("/suites/{name}/tasks", dependencies=[needs("read")], **JSON_LINES)
def download_suite(registry: CurrentRegistry, name: str, version: Version = None) -> Response:
    """The tasks as JSON Lines, with their ids and splits."""
    with registry.read() as session:
        file = suites.get(session, name, version).file
    return StoredFile(file, "application/jsonl")


@router.post("/datasets", status_code=201, responses={200: {"model": UploadedDataset} | DRY_RUN})
def upload_dataset(
    form: Annotated[DatasetForm, Form(media_type="multipart/form-data")],
    post: Annotated[Post, posting("submit")],
    response: Response,
) -> UploadedDataset:
    with one_upload_at_a_time, tempfile.TemporaryDirectory() as folder:
        options = ReadOptions(columns=form.mapping, template=form.template, system=form.system)
        draft = datasets.draft(form.name, _saved_rows(form, Path(folder)), options, Path(folder))
        dataset = draft.dataset
        shown = UploadedDataset(**dataset.model_dump(), dry_run=form.dry_run, reading=draft.reading)
        if form.dry_run:
            response.status_code = 200
            return shown
        draft.put(post.registry.store)

    def add(session: Session) -> UploadedDataset:
        session.add(dataset)
        return shown

    return post.once([dataset.name, dataset.digest], UploadedDataset, add)


@router.get("/datasets", dependencies=[needs("read")])
def list_datasets(paging: Paging) -> Page[responses.Dataset]:
    return paging.of(Dataset, responses.Dataset)


@router.get("/datasets/{name}", dependencies=[needs("read")])
def get_dataset(registry: CurrentRegistry, name: str) -> responses.Dataset:
    """By name or digest."""
    with registry.read() as session:
        return responses.Dataset.model_validate(datasets.get(session, name))


@router.get("/datasets/{name}/rows", dependencies=[needs("read")], **JSON_LINES)
def download_dataset(registry: CurrentRegistry, name: str) -> Response:
    """The rows as JSON Lines."""
    with registry.read() as session:
        file = datasets.get(session, name).digest
    return StoredFile(file, "application/jsonl")
