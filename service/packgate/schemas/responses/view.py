"""The base of every answer that shows a row."""

from datetime import datetime

from pydantic import BaseModel, ConfigDict

from packgate.core import descriptions


class View(BaseModel):
    model_config = ConfigDict(
        from_attributes=True, use_attribute_docstrings=descriptions.wanted, defer_build=True
    )

    created_at: datetime
