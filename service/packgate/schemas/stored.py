"""JSON that is shown as it was stored, and described by the type that it was written from."""

from dataclasses import dataclass
from typing import Any

from pydantic import GetJsonSchemaHandler, TypeAdapter
from pydantic.json_schema import JsonSchemaValue


@dataclass(frozen=True)
class WrittenFrom:
    """Reading it as that type would fill in today's defaults, which are not what was asked for or used."""

    written: Any

    def __get_pydantic_json_schema__(self, _: Any, handler: GetJsonSchemaHandler) -> JsonSchemaValue:
        return handler(TypeAdapter(self.written).core_schema)
