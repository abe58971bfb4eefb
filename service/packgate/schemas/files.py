"""A file of a pack, as its manifest lists it."""

from typing_extensions import TypedDict


class File(TypedDict):
    path: str
    size: int
    sha256: str
