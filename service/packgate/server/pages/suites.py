"""Suites: looking through their tasks, and correcting or removing one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import Depends, Form, Query, Request, Response
from sqlmodel import Session, col, func, select

from packgate.core.errors import NotFound
from packgate.data import suites
from packgate.gate import gates
from packgate.schemas.suites import Correction, TaskRemoval
from packgate.server.api import suites as suite_routes
from packgate.server.api import tasks as task_routes
from packgate.server.api.access import CurrentRegistry
from packgate.server.pages import frame
from packgate.storage.tables import Suite

TASKS_SHOWN = 50

router = frame.router()
Words = Annotated[str, Query(max_length=1000)]
Version = Annotated[int, Form()]


@dataclass
class _Filter:
    q: Words = ""
    split: Literal["", "train", "holdout"] = ""
    tag: Words = ""
    cursor: Annotated[int, Query(ge=0, lt=2**31)] = 0

    @property
    def query(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value}


Filter = Annotated[_Filter, Depends()]


def newest(session: Session) -> Sequence[Suite]:
    """The last version of each suite. That of a deleted one has no task."""
    last = select(Suite).where(col(Suite.seq).in_(select(func.max(Suite.seq)).group_by(Suite.name)))
    return session.exec(last.where(Suite.tasks > 0).order_by(Suite.name)).all()


@router.get("/ui/suites")
def suites_page(request: Request, registry: CurrentRegistry) -> Response:
    with registry.read() as session:
        return frame.page(request, "suites", suites=newest(session))


@router.get("/ui/suites/{name}")
def suite_page(request: Request, registry: CurrentRegistry, name: str, asked: Filter) -> Response:
    with registry.read() as session:
        suite = suites.get(session, name)
        models = [gate.model for gate in gates.naming(session, suite=name)]
    search = task_routes.Search(**asked.query, limit=TASKS_SHOWN)
    found = task_routes.search_suite(registry, name, search, suite.version)
    return frame.page(request, "suite", suite=suite, models=models, found=found, asked=asked.query)


@router.get("/ui/suites/{name}/tasks.jsonl")
def download_suite(registry: CurrentRegistry, name: str) -> Response:
    with registry.read() as session:
        return frame.download(suites.get(session, name).file, f"{name}.jsonl")


@router.get("/ui/suites/{name}/task")
def suite_task_page(
    request: Request, registry: CurrentRegistry, name: str, task: Words, asked: Filter
) -> Response:
    with registry.read() as session:
        suite = suites.get(session, name)
        models = [gate.model for gate in gates.naming(session, suite=name)]
        scope = suite_routes.scope_to_change(session, name)
    found = task_routes.search_suite(registry, name, task_routes.Search(id=task), suite.version).items
    if not found:
        raise NotFound(f"Version {suite.version} of the suite {name!r} has no task {task!r}.")
    facts = {"suite": suite, "task": found[0], "models": models, "scope": scope, "asked": asked.query}
    return frame.page(request, "suite_task", **facts)


@router.post("/ui/suites/{name}/corrections")
def correction_form(
    name: str,
    post: frame.Submit,
    asked: Filter,
    version: Version,
    task: frame.Text,
    reference: frame.Text,
    accepted: Annotated[list[frame.Lines] | None, Form()] = None,
) -> Response:
    others = [answer for answer in accepted or [] if answer.strip()]
    correction = frame.body(Correction, version=version, id=task, reference=reference, accepted=others)
    task_routes.correct_task(name, correction, post)
    return frame.see(frame.url("suites", name, **asked.query))


@router.post("/ui/suites/{name}/removals")
def removal_form(
    name: str, post: frame.Submit, asked: Filter, version: Version, task: frame.Text
) -> Response:
    task_routes.remove_tasks(name, frame.body(TaskRemoval, version=version, ids=[task]), post)
    return frame.see(frame.url("suites", name, **asked.query))
