"""Routes that describe and label models and packs, and the filter by those labels."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field
from sqlmodel import col

from packgate.core.errors import TooLarge
from packgate.gate import gates
from packgate.packs import packs
from packgate.schemas.notes import MAX_LABELS, NotesChange
from packgate.server.api.access import CurrentRegistry, needs
from packgate.server.auth.tokens import Caller
from packgate.storage import changes
from packgate.storage.tables import Noted

router = APIRouter(tags=["notes"])
Author = Annotated[Caller, needs("submit")]
LabelFilter = Annotated[
    list[Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*(=[^\x00]*)?$", max_length=300)]] | None,
    Query(max_length=MAX_LABELS, description="`KEY=VALUE`, or `KEY` for any value. Each must hold."),
]


class Notes(BaseModel):
    description: str
    labels: dict[str, str]


@router.patch("/models/{name}")
def describe_model(registry: CurrentRegistry, name: str, change: NotesChange, caller: Author) -> Notes:
    with registry.write() as session:
        changes.record(session, caller.name, "model.described", name)
        return _changed(gates.get_model(session, name), change)


@router.patch("/packs/{id}")
def describe_pack(registry: CurrentRegistry, id: str, change: NotesChange, caller: Author) -> Notes:
    with registry.write() as session:
        changes.record(session, caller.name, "pack.described", id)
        return _changed(packs.get(session, id), change)


def with_labels(table: type[Noted], wanted: list[str] | None) -> list[Any]:
    """The conditions of a query."""
    conditions = []
    for label in wanted or ():
        key, has_value, value = label.partition("=")
        stored = col(table.labels)[key].as_string()
        conditions.append(stored == value if has_value else stored.is_not(None))
    return conditions


def _changed(row: Noted, change: NotesChange) -> Notes:
    labels = {key: value for key, value in (row.labels | change.labels).items() if value is not None}
    if len(labels) > MAX_LABELS:
        raise TooLarge(f"labels: it would have {len(labels)}, and the limit is {MAX_LABELS}.")
    row.labels = labels
    if change.description is not None:
        row.description = change.description
    return Notes(description=row.description, labels=row.labels)
