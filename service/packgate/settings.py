"""Settings, read from PACKGATE_* environment variables."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict


def _split_at(separators: str) -> BeforeValidator:
    def split(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        return [part.strip() for part in re.split(separators, value) if part.strip()]

    return BeforeValidator(split)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="PACKGATE_", env_ignore_empty=True)

    home: Path = Path("~/.packgate")
    import_roots: Annotated[list[Path], NoDecode, _split_at("[,:]")] = []
    webhook_allow: Annotated[list[str], NoDecode, _split_at(",")] = []
    # A job whose worker has been silent for this long is taken up again.
    lease_seconds: float = Field(30, ge=1, le=45)
    job_hours: float = Field(24, gt=0)
    # How many answers are generated at once. Left out, as many as fit the device.
    batch_size: int | None = Field(None, ge=1)

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().resolve()

    @property
    def scratch(self) -> Path:
        return self.home / "scratch"
