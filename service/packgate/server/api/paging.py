"""Lists, newest first, a page at a time."""

from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

from fastapi import Depends, Query
from pydantic import BaseModel
from sqlmodel import col, select

from packgate.server.api.access import CurrentRegistry, View
from packgate.storage.tables import Listed

Item = TypeVar("Item")


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None
    """Pass it as `cursor` for the next page."""


@dataclass
class _Paging:
    registry: CurrentRegistry
    cursor: Annotated[int | None, Query(ge=0, lt=2**31)] = None
    limit: Annotated[int, Query(ge=1, le=1000)] = 100

    def of(self, table: type[Listed], view: type[View], *conditions: Any, **equal: Any) -> Page[View]:
        given = {name: value for name, value in equal.items() if value is not None}
        query = select(table).filter_by(**given).where(*conditions)
        if self.cursor is not None:
            query = query.where(col(table.seq) < self.cursor)
        with self.registry.read() as session:
            rows = session.exec(query.order_by(col(table.seq).desc()).limit(self.limit + 1)).all()
        items = [view.model_validate(row, from_attributes=True) for row in rows[: self.limit]]
        return Page(items=items, next=str(rows[-2].seq) if len(rows) > self.limit else None)


Paging = Annotated[_Paging, Depends()]
