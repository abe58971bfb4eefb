"""Settings, read from PACKGATE_* environment variables."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, SecretStr, ValidationError, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from packgate.core.errors import Invalid, describe

_SCHEMES = {
    "database_url": ("postgresql://", "postgres://", "postgresql+psycopg://"),
    "broker_url": ("redis://", "rediss://"),
    "store_url": ("s3://",),
}


def _split_at(separators: str) -> BeforeValidator:
    def split(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        return [part.strip() for part in re.split(separators, value) if part.strip()]

    return BeforeValidator(split)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="PACKGATE_", env_ignore_empty=True, hide_input_in_errors=True
    )

    home: Path = Path("~/.packgate")
    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None
    store_url: str | None = None
    # Encrypts endpoints' keys. Left out, it is a random one that the store holds.
    secret_key: SecretStr | None = Field(None, min_length=32)
    cache_gb: float = Field(50, ge=0)
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    import_roots: Annotated[list[Path], NoDecode, _split_at("[,:]")] = []
    webhook_allow: Annotated[list[str], NoDecode, _split_at(",")] = []
    # By name, the serving engines that this worker may start.
    runners: dict[str, dict[str, Any]] = Field({}, repr=False)
    # By a variant's name, the command that makes it from the folder {pack}, in the folder {out}.
    converters: dict[str, Annotated[list[str], Field(min_length=1)]] = {}
    # A job whose worker has been silent for this long is taken up again.
    lease_seconds: float = Field(30, ge=1, le=45)
    job_hours: float = Field(24, gt=0)
    # How many of the machine's GPUs a worker uses. With no GPU, so many processes share the CPU.
    gpus: int = Field(1, ge=1, le=64)
    # How many answers are generated at once. Left out, as many as fit the device.
    batch_size: int | None = Field(None, ge=1)

    def __init__(self, **given: Any) -> None:
        try:
            super().__init__(**given)
        except ValidationError as error:
            raise Invalid(f"A PACKGATE_ setting is wrong: {describe(error.errors())}") from None

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().resolve()

    @field_validator("log_level", mode="before")
    @classmethod
    def _lowered(cls, level: str) -> str:
        return level.lower()

    @field_validator(*_SCHEMES, mode="before")
    @classmethod
    def _has_its_scheme(cls, url: Any, field: ValidationInfo) -> Any:
        schemes = _SCHEMES[field.field_name or ""]
        if isinstance(url, str) and not url.startswith(schemes):
            raise ValueError(f"it must begin with {schemes[0]}")
        return url

    @property
    def scratch(self) -> Path:
        return self.home / "scratch"
