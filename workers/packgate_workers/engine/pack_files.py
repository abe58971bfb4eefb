"""The files of a pack beside its weights: the tokenizer, the processor's settings and the configs."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from transformers import AutoTokenizer, GenerationConfig

from packgate_workers.engine import EngineError
from packgate_workers.engine.generate import Decoder

VOCABULARIES = ("tokenizer.json", "tokenizer.model", "vocab.json")
PROCESSOR = ("processor_config.json", "preprocessor_config.json", "video_preprocessor_config.json")
PROCESSOR_TEMPLATE = "chat_template.json"


def of_model(source: Path, network: Any, out: Path, decoder: Decoder) -> None:
    tokenizer = _tokenizer(source)
    tokenizer.chat_template = tokenizer.chat_template or _template(source)
    _save_tokenizer(tokenizer, out)
    _copy([*PROCESSOR, PROCESSOR_TEMPLATE], source, out)
    _save_configs(network, out, decoder, tokenizer.eos_token_id)


def of_child(base: Path, adapter: Path, network: Any, out: Path, decoder: Decoder) -> None:
    """An adapter's own tokenizer, processor and chat template are the ones that it was trained with."""
    has_vocabulary = any((adapter / name).exists() for name in VOCABULARIES)
    template = _template(adapter)
    if not has_vocabulary and not template:
        shutil.copytree(base, out, ignore=shutil.ignore_patterns("model*"), copy_function=shutil.copyfile)
        _copy(PROCESSOR, adapter, out)
        _save_configs(network, out, decoder)
        return
    inherited = _tokenizer(base)
    tokenizer = _tokenizer(adapter, config=network.config) if has_vocabulary else inherited
    rows = network.config.get_text_config().vocab_size
    if len(tokenizer) > max(rows, len(inherited)):
        raise EngineError(
            f"The adapter's tokenizer has {len(tokenizer)} tokens, and its embeddings only {rows}. "
            "Save the adapter with save_embedding_layers=True."
        )
    if tokenizer is inherited or not tokenizer.chat_template:
        tokenizer.chat_template = template or inherited.chat_template
    _save_tokenizer(tokenizer, out)
    _copy(PROCESSOR if template else [*PROCESSOR, PROCESSOR_TEMPLATE], base, out)
    _copy([*PROCESSOR, PROCESSOR_TEMPLATE], adapter, out)
    _save_configs(network, out, decoder, tokenizer.eos_token_id)


def _tokenizer(folder: Path, **options: Any) -> Any:
    tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False, **options)
    if not tokenizer.encode("a 1", add_special_tokens=False):
        raise EngineError("The model has no tokenizer files.")
    return tokenizer


def _template(folder: Path) -> Any:
    """From any of the places where a version of transformers has saved it."""
    if (folder / "chat_template.jinja").exists():
        return (folder / "chat_template.jinja").read_text(encoding="utf-8")
    for path in (folder / "tokenizer_config.json", folder / PROCESSOR_TEMPLATE):
        template = json.loads(path.read_bytes()).get("chat_template") if path.exists() else None
        if isinstance(template, list):
            return {named["name"]: named["template"] for named in template}
        if template:
            return template
    return None


def _save_tokenizer(tokenizer: Any, out: Path) -> None:
    for where_from in ("name_or_path", "is_local", "local_files_only"):
        tokenizer.init_kwargs.pop(where_from, None)
    tokenizer.save_pretrained(out)


def _copy(names: Sequence[str], source: Path, out: Path) -> None:
    for name in names:
        if (source / name).exists():
            shutil.copyfile(source / name, out / name)


def _save_configs(network: Any, out: Path, decoder: Decoder, tokenizer_end: int | None = None) -> None:
    own = network.generation_config
    ends = own.eos_token_id if isinstance(own.eos_token_id, list) else [own.eos_token_id]
    ends = [token for token in dict.fromkeys([*ends, tokenizer_end]) if token is not None]
    # Only the special tokens carry over: a model's own settings may turn on sampling or a penalty.
    network.generation_config = GenerationConfig(
        bos_token_id=own.bos_token_id,
        eos_token_id=ends or None,
        pad_token_id=next((token for token in (own.pad_token_id, *ends) if token is not None), None),
        do_sample=False,
        max_new_tokens=decoder.max_new_tokens,
        repetition_penalty=decoder.repetition_penalty,
    )
    network.generation_config.save_pretrained(out)
    vars(network.config).pop("auto_map", None)
    network.config.architectures = [type(network).__name__]
    network.config.save_pretrained(out)
