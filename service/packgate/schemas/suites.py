"""How a file of tasks is read, and what a suite remembers of that."""

from typing import Annotated, Literal

from pydantic import Field

from packgate.core.spec import Name, Spec

Format = Literal["JSON", "CSV", "spreadsheet", "Parquet"]
Option = Literal["columns", "template", "system", "judge", "rubric", "max_new_tokens", "stop"]
MaxNewTokens = Annotated[int, Field(ge=1, le=32768)]
Stops = Annotated[list[Annotated[str, Field(min_length=1, max_length=100)]], Field(max_length=16)]


class ReadOptions(Spec):
    columns: dict[str, str] = Field({})
    """For a field, the column that holds it, or "" to leave a column of the field's name unused."""
    template: str | None = None
    """The prompt, with `{{column}}` where a column's value goes."""
    system: str | None = None
    """For the rows that lack their own. So are `judge` and `rubric`."""
    judge: Name | None = None
    rubric: str | None = None


class SuiteOptions(ReadOptions):
    max_new_tokens: MaxNewTokens | None = None
    """For this suite's tasks, in place of the pack's own. So is `stop`."""
    stop: Stops | None = None


class _Edit(Spec):
    version: int | None = Field(None, ge=1, lt=2**31)
    """The version in which the ids were read. If the suite has a newer one, the request is refused."""
    dry_run: bool = False


class TaskRemoval(_Edit):
    ids: list[str] = Field(min_length=1, max_length=1000)


class Correction(_Edit):
    id: str
    reference: str = Field(min_length=1, max_length=1_000_000)
    accepted: list[str] = Field([], max_length=1000)
    """Further right answers. They take the place of those that the task had."""
