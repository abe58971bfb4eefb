"""What people write about a model or a pack. It changes no digest and no verdict."""

from typing import Annotated

from pydantic import Field

from packgate.core.spec import Name, Spec

MAX_LABELS = 50
LabelValue = Annotated[str, Field(max_length=200, pattern=r"^[^\x00]*$")]


class NotesChange(Spec):
    """What is left out stays as it is."""

    description: str | None = Field(None, max_length=5000, pattern=r"^[^\x00]*$")
    labels: dict[Name, LabelValue | None] = Field({}, max_length=MAX_LABELS)
    """Null removes a label."""
