"""Suites and datasets, and the account of an upload."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, JsonValue
from typing_extensions import TypedDict

from packgate.core import descriptions
from packgate.schemas.requests import PinnedRollouts
from packgate.schemas.responses.view import View
from packgate.schemas.stored import WrittenFrom
from packgate.schemas.suites import Format, SuiteOptions


class _Part(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=descriptions.wanted, defer_build=True)


class Call(_Part):
    name: str
    arguments: dict[str, JsonValue]


class Message(_Part):
    role: str
    content: str
    tool_calls: list[Call] = []


class Preview(_Part):
    """A task as the model will see it, and what it should answer."""

    id: str
    messages: list[Message]
    tools: list[str]
    """Their names."""
    references: list[str]
    tool_calls: list[Call]
    conditions: list[str]
    """Each as promptfoo writes it, such as `icontains:thanks`."""


class StoredTask(Preview):
    """A suite's task, or a dataset's row. A planner's ready answer has only an id and a reference."""

    split: Literal["train", "holdout"] | None = None
    tags: list[str] = []
    group: str | None = None
    chosen: list[str] = []
    rejected: list[str] = []
    suite: str | None = None
    """In a curriculum, the suite or dataset that the row is from."""
    kind: str | None = None
    """In a curriculum: `anchor`, `failure` or `spare`."""


class Reading(_Part):
    """How a file was read."""

    format: Format
    shapes: dict[str, int]
    """How many rows had each shape, such as `Alpaca` or `multiple choice`."""
    unused_columns: list[str]
    """They reach neither the model nor the grader."""
    notes: list[str] = []
    first: Preview | None = None
    """A dataset of ready answers has no task to show."""


class Changes(_Part):
    """What an upload did to the tasks of the version before."""

    added: int = 0
    removed: int = 0
    """Without `append`, all earlier tasks."""
    unchanged: int = 0
    """Rows that the suite already had."""
    replaced: list[str] = []
    """The ids of the tasks that a row has changed."""
    new_ids: dict[str, str] = {}
    """For a row whose id belongs to a task with another prompt, the id that it got."""


class Suite(View):
    name: str
    version: int
    grader: str
    digest: str
    tasks: int
    holdout: int
    databases: dict[str, str]
    options: SuiteOptions
    """What it remembers, and its later uploads inherit."""


class UploadedSuite(Suite):
    dry_run: bool
    reading: Reading
    changes: Changes


class EditedSuite(Suite):
    dry_run: bool
    edited: list[StoredTask]
    """The removed tasks as they were, or the corrected one as it is."""


class ExampleStats(TypedDict):
    """Of prompts, with or without completions."""

    completions: int
    mean_characters: float


class Pairs(TypedDict):
    train: int
    test: int


class Sides(TypedDict):
    chosen: float
    rejected: float


class PreferenceStats(TypedDict):
    pairs: Pairs
    says_correct: Sides
    gap: float


class RolloutStats(PreferenceStats):
    """Of the preferences that a rollouts job made."""

    tasks: int
    rollouts: PinnedRollouts


class AnswerStats(TypedDict):
    """Of a planner's ready answers."""

    shape: Literal["answers"]


class CurriculumStats(TypedDict):
    """Of what a surgery trained on. `rows` counts by suite and kind, and `left_out` by cause."""

    rows: dict[str, dict[str, int]]
    anchor_share: float
    mean_prompt_tokens: float
    mean_completion_tokens: float
    left_out: dict[str, int]


Stats = ExampleStats | PreferenceStats | RolloutStats | AnswerStats | CurriculumStats


class Dataset(View):
    name: str
    digest: str
    rows: int
    stats: Annotated[dict[str, Any], WrittenFrom(Stats)]


class UploadedDataset(Dataset):
    dry_run: bool
    reading: Reading
