"""Routes that look through a suite's tasks or a dataset's rows, and that correct or remove tasks."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query
from sqlmodel import Session

from packgate.data import browse, datasets, edits, suites
from packgate.gate import gates
from packgate.schemas.responses.data import EditedSuite, StoredTask
from packgate.schemas.suites import Correction, TaskRemoval
from packgate.server.api.access import CurrentRegistry, Post, needs, posting
from packgate.server.api.paging import Page
from packgate.server.api.suites import Version, add_version, one_upload_at_a_time, scope_to_change
from packgate.storage import changes

router = APIRouter(tags=["suites and datasets"])


@dataclass
class Search:
    q: Annotated[str | None, Query(max_length=1000, description="In any value, in any letter case.")] = None
    id: Annotated[str | None, Query(max_length=1000)] = None
    split: Literal["train", "holdout"] | None = None
    tag: Annotated[str | None, Query(max_length=1000)] = None
    kind: Annotated[str | None, Query(max_length=1000, description="Of a curriculum's row.")] = None
    cursor: Annotated[int, Query(ge=0, lt=2**31)] = 0
    limit: Annotated[int, Query(ge=1, le=1000)] = 100

    def page(self, path: Path) -> Page[StoredTask]:
        wanted = browse.Wanted(self.q, self.id, self.split, self.tag, self.kind)
        items, following = browse.page(path, wanted, self.cursor, self.limit)
        return Page(items=items, next=None if following is None else str(following))


@router.get("/suites/{name}/search", dependencies=[needs("read")])
def search_suite(
    registry: CurrentRegistry, name: str, search: Annotated[Search, Depends()], version: Version = None
) -> Page[StoredTask]:
    """Its tasks in their order, or those that match."""
    with registry.read() as session:
        file = suites.get(session, name, version).file
    return search.page(registry.store.path(file))


@router.get("/datasets/{name}/search", dependencies=[needs("read")])
def search_dataset(
    registry: CurrentRegistry, name: str, search: Annotated[Search, Depends()]
) -> Page[StoredTask]:
    """Its rows in their order, or those that match."""
    with registry.read() as session:
        file = datasets.get(session, name).digest
    return search.page(registry.store.path(file))


@router.post("/suites/{name}/corrections")
def correct_task(name: str, correction: Correction, post: Annotated[Post, posting("submit")]) -> EditedSuite:
    """Make the next version, with another reference for one task. A gated suite needs `admin`."""
    return _edit(name, correction, post, "task.corrected")


@router.post("/suites/{name}/removals")
def remove_tasks(name: str, removal: TaskRemoval, post: Annotated[Post, posting("submit")]) -> EditedSuite:
    """Make the next version, without these tasks. A gated suite needs `admin`."""
    return _edit(name, removal, post, "tasks.removed")


def _edit(name: str, edit: Correction | TaskRemoval, post: Post, action: str) -> EditedSuite:
    store, request = post.registry.store, edit.model_dump()

    def add(session: Session) -> EditedSuite:
        post.caller.require(scope_to_change(session, name))
        suites.get(session, name)  # it may have been deleted meanwhile
        add_version(session, post, draft.suite)
        ids = [task.id for task in draft.edited]
        changes.record(session, post.actor, action, name, version=draft.suite.version, ids=ids)
        return shown

    with one_upload_at_a_time, tempfile.TemporaryDirectory() as folder:
        with post.registry.read() as session:
            if earlier := post.replay(session, request, EditedSuite):
                return earlier
            post.caller.require(scope_to_change(session, name))
            previous = suites.get(session, name)
            is_gated = bool(gates.naming(session, suite=name))
        draft = edits.draft(store, previous, edit, Path(folder))
        shown = EditedSuite(**draft.suite.model_dump(), dry_run=edit.dry_run, edited=draft.edited)
        if edit.dry_run:
            return shown
        with draft.file.open("rb") as file:
            store.put(file)
        if is_gated:
            suites.outline(store, draft.suite)  # it is kept, so that no writer waits while the file is read
        return post.once(request, EditedSuite, add)
