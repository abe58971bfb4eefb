"""How each serving engine is started, and its words for what the OpenAI protocol leaves out.

A new engine is one entry in `PRESETS`. Each turns its prompt cache off, as with one an answer can
depend on the requests before it.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from packgate.core.errors import Invalid

Form = Literal["folder", "GGUF file", "LoRA adapter"]


@dataclass(frozen=True)
class Preset:
    command: str
    version: str  # the command that prints it
    forms: tuple[Form, ...]
    # From the temperature and the repetition penalty. They also lift the engine's own limits on sampling.
    options: Callable[[float, float], dict[str, Any]]
    concurrency: int = 1
    adapter_arguments: str = ""
    adapter_name: str = "{lora}"  # the `model` of a request for the adapter


def _openai(temperature: float, penalty: float) -> dict[str, Any]:
    if penalty != 1:
        raise Invalid("The pack has a repetition penalty, which a runner with no preset cannot be given.")
    return {}


def _llama_server(temperature: float, penalty: float) -> dict[str, Any]:
    return {"top_k": 0, "min_p": 0, "repeat_penalty": penalty, "repeat_last_n": -1}


def _vllm_or_sglang(temperature: float, penalty: float) -> dict[str, Any]:
    return {"top_k": -1, "min_p": 0, "repetition_penalty": penalty}


def _transformers(temperature: float, penalty: float) -> dict[str, Any]:
    config = {"do_sample": temperature > 0, "top_k": 0, "repetition_penalty": float(penalty)}
    return {"generation_config": json.dumps(config)}


PLAIN = Preset(command="", version="", forms=("folder", "GGUF file"), options=_openai)

PRESETS = {
    "llama-server": Preset(
        command="llama-server -m {model} --host {host} --port {port} --jinja --no-cache-prompt --offline",
        version="llama-server --version",
        forms=("GGUF file",),
        options=_llama_server,
        concurrency=4,
    ),
    "vllm": Preset(
        command="vllm serve {model} --host {host} --port {port} --no-enable-prefix-caching",
        version="vllm --version",
        forms=("folder", "LoRA adapter"),
        options=_vllm_or_sglang,
        concurrency=64,
        adapter_arguments="--enable-lora --max-lora-rank {rank} --lora-modules {lora}={adapter}",
    ),
    "sglang": Preset(
        command="sglang serve --model-path {model} --host {host} --port {port} --disable-radix-cache",
        version="sglang version",
        forms=("folder", "LoRA adapter"),
        options=_vllm_or_sglang,
        concurrency=64,
        adapter_arguments="--enable-lora --lora-paths {lora}={adapter}",
        adapter_name="{base}:{lora}",
    ),
    "transformers": Preset(
        command="transformers serve {model} --host {host} --port {port}",
        version="transformers version",
        forms=("folder",),
        options=_transformers,
    ),
}
