"""A task: a prompt, and what its grader needs."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from packgate.core.hashing import digest
from packgate.data import leaks

FENCE = "```"
# Tasks that were stored before these were fields may have columns of the same names, with any meaning.
# So a row that uses one as a field says so, under the key FORMAT.
MARKED_FIELDS = ("accepted", "choices", "assert", "tool_calls", "reasoning")
FORMAT = "packgate_format"


class Written(float):
    """A JSON number that remembers its spelling: as a label or an answer, 1.10 is not 1.1."""

    text: str

    @classmethod
    def parse(cls, text: str) -> float:
        plain = float(text)
        if repr(plain) == text:
            return plain
        number = cls(text)
        number.text = text
        return number


def unpacked(value: Any) -> Any:
    """A table's cell holds a list or an object as JSON."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(value, parse_float=Written.parse)
    return value


def as_text(value: Any) -> Any:
    if isinstance(value, Written):
        return value.text
    return value if isinstance(value, str | None) else json.dumps(value, ensure_ascii=False)


def texts_in(value: Any) -> Iterator[str]:
    """Each text and number among the values of a row, however deep, but for the roles of its messages."""
    if isinstance(value, dict):
        for name, inner in value.items():
            if name not in ("role", FORMAT):
                yield from texts_in(inner)
    elif isinstance(value, list):
        for inner in value:
            yield from texts_in(inner)
    elif value is not None:
        yield as_text(value)


def _lines(value: Any) -> Any:
    value = unpacked(value)
    return "\n".join(map(as_text, value)) if isinstance(value, list) else value


def _tags(value: Any) -> Any:
    value = unpacked(value)
    return re.findall(r"[^,;\s][^,;]*(?<!\s)", value) if isinstance(value, str) else value


def _lowered(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _listed(value: Any) -> Any:
    value = unpacked(value)
    return [value] if isinstance(value, dict) else value


def _with_object_arguments(call: Any) -> Any:
    """OpenAI gives `arguments` as JSON text, which a chat template would encode a second time."""
    if not isinstance(call, dict):
        return call
    if "function" in call:
        return call | {"function": _with_object_arguments(call["function"])}
    if "arguments" in call:
        return call | {"arguments": unpacked(call["arguments"] or {})}
    return call


Cell = BeforeValidator(unpacked)
Text = Annotated[str, BeforeValidator(as_text)]
Label = Annotated[str, BeforeValidator(lambda value: as_text(value).strip()), Field(min_length=1)]
Answers = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
Split = Annotated[Literal["train", "holdout"], BeforeValidator(_lowered)]


class Message(BaseModel, extra="allow"):
    role: Annotated[Literal["system", "user", "assistant", "tool"], BeforeValidator(_lowered)]
    content: Annotated[str, BeforeValidator(lambda value: "" if value is None else value)] = ""

    @model_validator(mode="after")
    def _decode_arguments(self) -> Self:
        extra = self.model_extra or {}
        if isinstance(extra.get("tool_calls"), list):
            extra["tool_calls"] = [_with_object_arguments(call) for call in extra["tool_calls"]]
        return self


class Case(BaseModel):
    input: str
    output: Text
    # LiveCodeBench's "functional" cases call a function, and as standard input would all fail.
    testtype: Literal["stdin"] = "stdin"


class ToolCall(BaseModel, extra="forbid"):
    name: str
    arguments: Annotated[dict[str, Any], Cell] = {}
    id: str | None = Field(None, exclude_if=lambda id: id is None)  # some chat templates print it

    @model_validator(mode="before")
    @classmethod
    def _from_openai(cls, call: Any) -> Any:
        call = _with_object_arguments(call)
        if isinstance(call, dict) and isinstance(call.get("function"), dict):
            return call["function"] | {"id": call.get("id")}
        return call

    def in_message(self) -> dict[str, Any]:
        """As chat templates take it."""
        call = {"type": "function", "function": {"name": self.name, "arguments": self.arguments}}
        return call | {"id": self.id} if self.id else call


class Assertion(BaseModel, extra="forbid"):
    """A condition on an output, in promptfoo's words. A value that is not text is kept as JSON."""

    type: Annotated[str, BeforeValidator(_lowered)]
    value: Text | None = None


class Task(BaseModel):
    """Other fields are kept, for a `script` grader to read."""

    model_config = ConfigDict(extra="allow", serialize_by_alias=True)

    id: Label = ""
    prompt: str | None = None
    messages: Annotated[list[Message], Cell] = []
    tools: Annotated[list[dict[str, Any]], Cell] = []
    reference: Text | None = None
    accepted: Annotated[list[Text], Cell] = []  # further right answers
    reasoning: str | None = None  # the thought that leads to the reference
    split: Split | None = None
    tags: Annotated[list[Label], BeforeValidator(_tags)] = []
    group: Label | None = None
    # choice
    choices: Annotated[list[Text], Cell] = []
    # assert
    assertions: Annotated[list[Assertion], BeforeValidator(_listed), Field(alias="assert")] = []
    # python
    tests: Annotated[str, BeforeValidator(_lines)] = ""
    # stdio
    cases: Annotated[list[Case], Cell] = []
    # sql
    database: Label | None = None
    match: Annotated[Literal["multiset", "set", "spider"], BeforeValidator(_lowered)] = "multiset"
    # json
    json_schema: Annotated[dict[str, Any] | None, Cell, Field(alias="schema")] = None
    fields: Annotated[dict[str, Any] | None, Cell] = None
    tool_call: Annotated[ToolCall | None, Cell] = None
    tool_calls: Annotated[list[ToolCall], BeforeValidator(_listed)] = []
    # verdict
    label: Annotated[Label, AfterValidator(str.lower)] | None = None
    # judge
    judge: Label | None = None
    rubric: str | None = None
    # A dataset's preferences: each chosen answer over each rejected one.
    chosen: Answers = []
    rejected: Answers = []
    origin: str | None = None  # the fingerprint of the task that a dataset's row was made from

    @model_validator(mode="before")
    @classmethod
    def _take_several_calls(cls, row: Any) -> Any:
        if isinstance(row, dict) and isinstance(unpacked(row.get("tool_call")), list):
            return row | {"tool_call": None, "tool_calls": row["tool_call"]}
        return row

    @model_validator(mode="after")
    def _has_one_prompt(self) -> Self:
        if bool(self.prompt and self.prompt.strip()) == bool(self.messages):
            raise ValueError("a task needs either `prompt` or `messages`")
        if self.messages and all(message.role == "assistant" for message in self.messages):
            raise ValueError("`messages` has no user message")
        return self

    @classmethod
    def from_row(cls, row: dict[str, Any]) -> Self:
        """The task whose `row()` this is."""
        fields = dict(row)
        if fields.pop(FORMAT, None):
            return cls.model_validate(fields)
        columns = {name: fields.pop(name) for name in MARKED_FIELDS if name in fields}
        task = cls.model_validate(fields)
        task.columns.update(columns)
        return task

    def row(self) -> dict[str, Any]:
        row = self.model_dump(exclude_defaults=True)
        if self.accepted or self.choices or self.assertions or self.tool_calls or self.reasoning is not None:
            row[FORMAT] = 2
        return row

    @property
    def columns(self) -> dict[str, Any]:
        """What its row had beside the fields."""
        return {} if self.model_extra is None else self.model_extra

    @property
    def references(self) -> list[str]:
        """Every right answer. The first is the one to train on."""
        return self.accepted if self.reference is None else [self.reference, *self.accepted]

    @property
    def calls(self) -> list[ToolCall]:
        """The calls that the answer should make, from `tool_calls` or `tool_call`."""
        return [self.tool_call] if self.tool_call and not self.tool_calls else self.tool_calls

    @property
    def reply(self) -> dict[str, Any]:
        """The right answer, as an assistant message for a chat template."""
        reply: dict[str, Any] = {"role": "assistant", "content": self.reference or ""}
        if self.reasoning:
            reply["reasoning_content"] = self.reasoning
        if self.tool_calls:
            reply["tool_calls"] = [call.in_message() for call in self.tool_calls]
        return reply

    @property
    def chat(self) -> list[dict[str, Any]]:
        if not self.messages:
            return [{"role": "user", "content": self.prompt}]
        return [message.model_dump() for message in self.messages]

    @property
    def start(self) -> str:
        """The start of the answer, which an output continues."""
        return self.messages[-1].content if self.messages and self.messages[-1].role == "assistant" else ""

    def answered(self, turn: int = -1) -> "Task":
        """With an assistant message as its reference, and what comes before as its prompt."""
        chat = self.chat
        old_columns = self.columns.keys() & MARKED_FIELDS
        row = {name: value for name, value in self.row().items() if name not in {FORMAT, *old_columns}}
        return Task.model_validate(row | {"messages": chat[:turn]} | answer_fields(chat[turn]))

    @property
    def open_code(self) -> str | None:
        """What the start has written inside a fence that it leaves open."""
        if self.start.count(FENCE) % 2 == 0:
            return None
        return self.start.rpartition(FENCE)[2].partition("\n")[2]

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.chat)

    @property
    def fingerprints(self) -> set[str]:
        """What training on it adds to a pack's `trained_on`."""
        return {self.fingerprint, self.origin or self.fingerprint, leaks.trace(self.chat)}


def answer_fields(reply: dict[str, Any]) -> dict[str, Any]:
    """An assistant message, as the fields of a task."""
    fields = {
        "reference": reply.get("content"),
        "reasoning": reply.get("reasoning_content") or reply.get("reasoning") or reply.get("thinking"),
        "tool_calls": reply.get("tool_calls") or reply.get("function_call"),
    }
    return {name: value for name, value in fields.items() if value}


def fingerprint(chat: list[dict[str, Any]]) -> str:
    """The same for the same chat under any spacing, letter case or opening fence. Packs store it."""
    text = re.sub(FENCE + r"\w*", "", "\n".join(message["content"] for message in chat))
    return digest("".join(unicodedata.normalize("NFKC", text).casefold().split()))[:32]


@dataclass(frozen=True)
class Assets:
    """What a suite holds beside its tasks."""

    databases: dict[str, Path] = field(default_factory=dict)
    script: str | None = None
    # An endpoint's reply to a chat, given its name and a test of whether a reply can be used.
    ask: Callable[[str, list[dict[str, Any]], Callable[[str], bool]], str] | None = None
