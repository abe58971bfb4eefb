"""The base of everything that users write. A field that packgate does not know is an error."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from packgate.core import descriptions

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$", max_length=96)]


class Spec(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=descriptions.wanted,
        defer_build=not descriptions.wanted,  # FastAPI needs the bodies built
    )
