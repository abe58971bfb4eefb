"""A task: a prompt, and what its grader needs."""

import json
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from packgate.core.hashing import digest

FENCE = "```"


def unpacked(value: Any) -> Any:
    """A table's cell holds a list or an object as JSON."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _text(value: Any) -> Any:
    return value if isinstance(value, str | None) else json.dumps(value, ensure_ascii=False)


def _lines(value: Any) -> Any:
    value = unpacked(value)
    return "\n".join(map(_text, value)) if isinstance(value, list) else value


def _tags(value: Any) -> Any:
    value = unpacked(value)
    return re.findall(r"[^,;\s][^,;]*(?<!\s)", value) if isinstance(value, str) else value


def _lowered(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Cell = BeforeValidator(unpacked)
Text = Annotated[str, BeforeValidator(_text)]
Label = Annotated[str, BeforeValidator(lambda value: _text(value).strip()), Field(min_length=1)]
Answers = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
Split = Annotated[Literal["train", "holdout"], BeforeValidator(_lowered)]


class Message(BaseModel, extra="allow"):
    role: Annotated[Literal["system", "user", "assistant", "tool"], BeforeValidator(_lowered)]
    content: Annotated[str, BeforeValidator(lambda value: "" if value is None else value)] = ""


class Case(BaseModel):
    input: str
    output: Text
    # LiveCodeBench's "functional" cases call a function, and as standard input would all fail.
    testtype: Literal["stdin"] = "stdin"


class ToolCall(BaseModel, extra="forbid"):
    name: str
    arguments: Annotated[dict[str, Any], Cell] = {}


class Task(BaseModel):
    """Other fields are kept, for a `script` grader to read."""

    model_config = ConfigDict(extra="allow", serialize_by_alias=True)

    id: Label = ""
    prompt: str | None = None
    messages: Annotated[list[Message], Cell] = []
    tools: Annotated[list[dict[str, Any]], Cell] = []
    reference: Text | None = None
    split: Split | None = None
    tags: Annotated[list[Label], BeforeValidator(_tags)] = []
    group: Label | None = None
    # python
    tests: Annotated[str, BeforeValidator(_lines)] = ""
    # stdio
    cases: Annotated[list[Case], Cell] = []
    # sql
    database: Label | None = None
    match: Annotated[Literal["multiset", "set"], BeforeValidator(_lowered)] = "multiset"
    # json
    json_schema: Annotated[dict[str, Any] | None, Cell, Field(alias="schema")] = None
    fields: Annotated[dict[str, Any] | None, Cell] = None
    tool_call: Annotated[ToolCall | None, Cell] = None

    # verdict
    label: Annotated[Label, AfterValidator(str.lower)] | None = None
    # judge
    judge: Label | None = None
    rubric: str | None = None
    # A dataset's preferences: each chosen answer over each rejected one.
    chosen: Answers = []
    rejected: Answers = []
    origin: str | None = None  # the fingerprint of the task that a dataset's row was made from

    @model_validator(mode="after")
    def _has_one_prompt(self) -> Self:
        if bool(self.prompt and self.prompt.strip()) == bool(self.messages):
            raise ValueError("a task needs either `prompt` or `messages`")
        if self.messages and all(message.role == "assistant" for message in self.messages):
            raise ValueError("`messages` has no user message")
        return self

    def row(self) -> dict[str, Any]:
        return self.model_dump(exclude_defaults=True)

    @property
    def chat(self) -> list[dict[str, Any]]:
        messages = self.messages or [Message(role="user", content=self.prompt or "")]
        return [message.model_dump() for message in messages]

    @property
    def start(self) -> str:
        """The start of the answer, which an output continues."""
        return self.messages[-1].content if self.messages and self.messages[-1].role == "assistant" else ""

    def answered(self, turn: int = -1) -> "Task":
        """With an assistant message as its reference, and what comes before as its prompt."""
        reference = self.messages[turn].content
        return Task.model_validate(self.row() | {"messages": self.chat[:turn], "reference": reference})

    @property
    def open_code(self) -> str | None:
        """What the start has written inside a fence that it leaves open."""
        if self.start.count(FENCE) % 2 == 0:
            return None
        return self.start.rpartition(FENCE)[2].partition("\n")[2]

    @cached_property
    def fingerprint(self) -> str:
        """The same for the same question under any id, spacing, letter case or opening fence."""
        text = re.sub(FENCE + r"\w*", "", "\n".join(message["content"] for message in self.chat))
        return digest("".join(unicodedata.normalize("NFKC", text).casefold().split()))[:32]

    @property
    def fingerprints(self) -> set[str]:
        return {self.fingerprint, self.origin or self.fingerprint}


@dataclass(frozen=True)
class Assets:
    """What a suite holds beside its tasks."""

    databases: dict[str, Path] = field(default_factory=dict)
    script: str | None = None
    # An endpoint's reply to a chat, given its name and a test of whether a reply can be used.
    ask: Callable[[str, list[dict[str, Any]], Callable[[str], bool]], str] | None = None
