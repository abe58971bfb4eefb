"""Models, their packs and their releases."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from packgate.checks.base import Verdict
from packgate.schemas.checks import GateConfig
from packgate.schemas.decoding import Decoding
from packgate.schemas.files import File
from packgate.schemas.recipes import Recipe, TrainingRecipe
from packgate.schemas.responses.view import View
from packgate.schemas.stored import WrittenFrom


class Noted(View):
    description: str = ""
    labels: dict[str, str] = Field(default_factory=dict)


class ModelSummary(Noted):
    name: str
    gate_version: int
    release: int


class Model(ModelSummary):
    gate: GateConfig
    suites: dict[str, int]
    """The version of each suite that the gate names."""
    loops: dict[str, int]
    production: str | None


class Pack(Noted):
    id: str
    model: str
    digest: str
    files: list[File]
    dtype: str
    decoding: Decoding
    parent: str | None
    source: str | None
    adapter: list[File]
    recipe: Annotated[dict[str, Any], WrittenFrom(Recipe | TrainingRecipe)] | None
    dataset: str | None
    """The digest of what it was trained on."""
    versions: dict[str, str]
    job: str
    pinned: bool
    collected_at: datetime | None
    """When `packgate gc` removed its weights."""
    variant: str | None = None
    """Its name, if this is a variant of the pack `parent`."""


class Variant(Pack):
    verdict: Verdict | None
    """Of its newest report."""
    served: bool


class Production(Pack):
    release: int


class Release(View):
    model: str
    number: int
    pack: str
    previous: str | None
    report: str
    kind: Literal["promote", "rollback"]
    actor: str
    reason: str | None
