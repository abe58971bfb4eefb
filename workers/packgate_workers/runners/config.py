"""The runners of PACKGATE_RUNNERS. A gate gives only a name, so no caller of the API supplies a command."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import Field, TypeAdapter, ValidationError, model_validator

from packgate.core.errors import Invalid, describe
from packgate.core.settings import Settings
from packgate.core.spec import Name, Spec
from packgate_workers.runners.presets import PLAIN, PRESETS, Form, Preset

HOST = "127.0.0.1"
LORA = "packgate-lora"
LORA_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)  # the values that vLLM's --max-lora-rank takes
_OFFLINE = ("HF_HUB_OFFLINE", "HF_HUB_DISABLE_UPDATE_CHECK", "HF_HUB_DISABLE_TELEMETRY", "DO_NOT_TRACK")


@dataclass(frozen=True)
class Files:
    """What a runner serves. Each is named after a digest, so its name alone shows which it is."""

    model: Path
    adapter: Path | None = None

    @property
    def form(self) -> Form:
        if self.adapter:
            return "LoRA adapter"
        return "folder" if self.model.is_dir() else "GGUF file"


class Runner(Spec):
    preset: str | None = None
    program: str | None = None
    """In place of the first word of the preset's commands."""
    command: list[str] = Field([])
    version: list[str] = Field([])
    args: list[str] = Field([])
    env: dict[str, str] = Field({})
    concurrency: int | None = Field(None, ge=1, le=1024)
    start_seconds: float = Field(1200, gt=0)
    answer_seconds: float = Field(600, gt=0)

    @model_validator(mode="after")
    def _can_start(self) -> Self:
        if self.preset is not None and self.preset not in PRESETS:
            raise ValueError(f"there is no preset {self.preset!r}, only {', '.join(PRESETS)}")
        if self.preset is None and not (self.command and self.version):
            raise ValueError("it needs a preset, or else a command and a command for its version")
        if self.command and not all(mark in " ".join(self.command) for mark in ("{model}", "{port}")):
            raise ValueError("its command must have {model} and {port}")
        return self

    @property
    def engine(self) -> Preset:
        return PRESETS[self.preset] if self.preset else PLAIN

    @property
    def engine_name(self) -> str:
        return self.preset or Path(self.command[0]).name

    @property
    def at_once(self) -> int:
        return self.concurrency or self.engine.concurrency

    @property
    def version_command(self) -> list[str]:
        return self.version or self._of_preset(self.engine.version)

    def serving_command(self, files: Files, port: int) -> list[str]:
        words = self.command or self._of_preset(self.engine.command)
        values = {"model": str(files.model), "host": HOST, "port": str(port)}
        if files.adapter:
            words = [*words, *self.engine.adapter_arguments.split()]
            values |= {"adapter": str(files.adapter), "lora": LORA, "rank": str(_rank(files.adapter))}
        # Other braces stay, as an argument may be JSON.
        mark = re.compile(rf"\{{({'|'.join(values)})\}}")
        return [mark.sub(lambda found: values[found[1]], word) for word in [*words, *self.args]]

    def environment(self) -> dict[str, str]:
        """The worker's, without the settings that hold its secrets."""
        own = {
            name: value for name, value in os.environ.items() if not name.startswith(("PACKGATE_", "AWS_"))
        }
        return own | dict.fromkeys(_OFFLINE, "1") | self.env

    def _of_preset(self, command: str) -> list[str]:
        program, *arguments = command.split()
        return [self.program or program, *arguments]


def configured(settings: Settings) -> dict[str, Runner]:
    try:
        return TypeAdapter(dict[Name, Runner]).validate_python(settings.runners)
    except ValidationError as error:
        raise Invalid(f"PACKGATE_RUNNERS is wrong: {describe(error.errors())}") from None


def named(settings: Settings, name: str) -> Runner:
    runners = configured(settings)
    if name not in runners:
        known = ", ".join(runners) or "none"
        raise Invalid(f"The gate names the runner {name!r}, and this worker's PACKGATE_RUNNERS has {known}.")
    return runners[name]


def _rank(adapter: Path) -> int:
    config = json.loads((adapter / "adapter_config.json").read_text())
    needed: int = max([config["r"], *(config.get("rank_pattern") or {}).values()])
    return next((rank for rank in LORA_RANKS if rank >= needed), needed)
