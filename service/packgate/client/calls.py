"""What all the client's methods share: paths, typed answers and paging."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self, TypeVar
from urllib.parse import quote

from packgate.client.connection import Connection

if TYPE_CHECKING:
    from pydantic import BaseModel


View = TypeVar("View", bound="BaseModel")
Json = dict[str, Any]


def at(*parts: str) -> str:
    return "".join(f"/{quote(part, safe='')}" for part in parts)


def given(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


class Calls:
    def __init__(self, url: str | None = None, token: str | None = None, *, model: str = "default") -> None:
        self.connection, self.name = Connection(url, token), model

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.http.close()

    def _ask(self, view: type[View], method: str, path: str, body: Any = None, **options: Any) -> View:
        return view.model_validate_json(self.connection.send(method, path, json=body, **options).content)

    def _list(self, view: type[View], path: str, **filters: Any) -> Iterator[View]:
        """Fetched a page at a time."""
        page = self.connection.get(path, **filters)
        yield from map(view.model_validate, page["items"])
        while page["next"]:
            page = self.connection.get(path, **filters, cursor=page["next"], limit=1000)
            yield from map(view.model_validate, page["items"])
