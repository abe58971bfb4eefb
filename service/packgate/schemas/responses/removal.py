"""What a deletion or an erasure takes."""

from typing import Literal

from pydantic import BaseModel

from packgate.schemas.responses.data import StoredTask


class Deleted(BaseModel, use_attribute_docstrings=True, defer_build=True):
    """What went or, in a dry run, what would."""

    kind: Literal["dataset", "suite", "pack", "model"]
    name: str
    dry_run: bool
    versions: int = 0
    """Of the suite, or uploads of the dataset."""
    packs: list[str] = []
    """Their variants too."""
    reports: int = 0
    releases: int = 0
    jobs: int = 0
    trained_packs: list[str] = []
    """They were trained on the dataset, and they stay."""


class Erased(BaseModel, use_attribute_docstrings=True, defer_build=True):
    """What `packgate erase` takes."""

    rows: list[StoredTask]
    """One for each prompt."""
    files: dict[str, int]
    """How many rows each version of a suite, and each dataset, loses."""
    reports: int
    cached_answers: int
    trained_packs: list[str]
    """Their weights may still give the text."""
    left: list[str]
    """The places that hold the text, and that erase does not change."""
