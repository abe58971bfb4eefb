"""A file of tasks: how it would be read, and then what it did to its suite."""

import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, File, Form, Request, Response, UploadFile

from packgate.core.errors import Conflict, Invalid, PackgateError
from packgate.data import graders, suites
from packgate.data.columns import names_in
from packgate.gate import gates
from packgate.schemas.responses.data import UploadedSuite
from packgate.server.api import suites as suite_routes
from packgate.server.api.access import CurrentRegistry, Post
from packgate.server.pages import frame

MAPPED = ("prompt", "reference", "id", "split", "tags", "group")

router = frame.router()
Field = Annotated[str, Form()]
Files = Annotated[list[UploadFile] | None, File()]


@router.get("/ui/upload")
def upload_page(request: Request, registry: CurrentRegistry, suite: str = "") -> Response:
    with registry.read() as session:
        known = suites.get(session, suite) if suite else None
        return frame.page(request, "upload", suite=known, graders=graders.GRADERS, mapped=MAPPED)


@dataclass
class _Options:
    """Of the API's upload, as a form sends them."""

    name: Field
    append: Annotated[bool, Form()] = False
    replace: Annotated[bool, Form()] = False
    dry_run: Annotated[bool, Form()] = False
    grader: Field = ""
    holdout: Field = ""
    tag: Field = ""
    max_new_tokens: Field = ""
    system: frame.Text = ""
    template: frame.Text = ""


async def _columns(request: Request) -> list[str]:
    form = await request.form()
    return [f"{field}={column}" for field in MAPPED if (column := form.get(f"column.{field}"))]


@router.post("/ui/upload")
def upload_form(
    request: Request,
    post: frame.AddTasks,
    options: Annotated[_Options, Depends()],
    columns: Annotated[list[str], Depends(_columns)],
    file: UploadFile,
    databases: Files = None,
    script: Files = None,
) -> Response:
    files = {"file": file, "databases": _chosen(databases), "script": next(iter(_chosen(script)), None)}
    form = frame.body(suite_routes.SuiteForm, **vars(options), **files, columns=columns)
    with post.registry.read() as session:
        if not form.append and suites.latest(session, form.name):  # the route would replace all its tasks
            raise Conflict(f"There is a suite {form.name!r} already. Add tasks to it from its page.")
    try:
        uploaded = suite_routes.upload_suite(form, post, Response())
    except Invalid as error:
        problem = frame.problem_of(error)
        return frame.page(request, "error", problem.status, problem=problem, columns=_column_names(file))
    return account(request, post, uploaded, columns=_column_names(file) if form.dry_run else [])


def account(request: Request, post: Post, uploaded: UploadedSuite, **facts: Any) -> Response:
    with post.registry.read() as session:
        models = [gate.model for gate in gates.naming(session, suite=uploaded.name)]
    return frame.page(request, "uploaded", suite=uploaded, models=models, **facts)


def _chosen(files: list[UploadFile] | None) -> list[UploadFile]:
    """A browser sends a field in which no file was chosen as a file with no name."""
    return [file for file in files or [] if file.filename]


def _column_names(file: UploadFile) -> list[str]:
    """None, of a file that cannot be read at all. The upload's own error says why."""
    with suite_routes.one_upload_at_a_time, tempfile.NamedTemporaryFile() as copy, suppress(PackgateError):
        file.file.seek(0)
        shutil.copyfileobj(file.file, copy)
        copy.flush()
        return names_in(Path(copy.name))
    return []
