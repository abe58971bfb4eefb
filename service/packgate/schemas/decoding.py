"""How a pack generates. It is part of the pack, and of its digest."""

from typing import Annotated

from pydantic import Field

from packgate.core.spec import Spec


class Decoding(Spec):
    max_new_tokens: int = Field(512, ge=1, le=32768)
    stop: list[Annotated[str, Field(min_length=1, max_length=100)]] = Field([], max_length=16)
    repetition_penalty: float = Field(1.0, ge=0.5, le=2)
