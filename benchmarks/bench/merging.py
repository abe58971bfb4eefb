"""The rows `merge` and `store_share`: an adapter for the upper half of a random model of 3.1 GB."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, Qwen2Config

from packgate.cli.demo.story import MODEL
from packgate.schemas.recipes import Recipe
from packgate.storage.store import Store
from packgate_workers.engine.generate import Decoder
from packgate_workers.engine.merge import normalise
from packgate_workers.engine.model import Model
from packgate_workers.packing.draft import Draft
from packgate_workers.training.long_run import trainer_for

from .contest import Bench, Contest, Facts

QWEN_2_5_1_5B = {
    "hidden_size": 1536,
    "intermediate_size": 8960,
    "num_hidden_layers": 28,
    "num_attention_heads": 12,
    "num_key_value_heads": 2,
    "vocab_size": 151936,
    "tie_word_embeddings": True,
}


@dataclass(frozen=True)
class StoreShare:
    bench: Bench

    def run(self, _: int) -> Facts:
        facts = _side(self.bench, "own_merge.py", peer=False)
        return facts | {"ratio": round(facts["added_bytes"] / facts["model_bytes"], 3)}


@contextmanager
def merge(bench: Bench) -> Iterator[Contest]:
    yield Contest(
        lambda: _side(bench, "own_merge.py", peer=False),
        lambda _: _side(bench, "peft_merge.py", peer=True),
        [{}],
    )


@contextmanager
def store_share(bench: Bench) -> Iterator[StoreShare]:
    yield StoreShare(bench)


def _side(bench: Bench, script: str, *, peer: bool) -> Facts:
    with tempfile.TemporaryDirectory(dir=bench.home) as out:
        return bench.side(script, {"folder": str(prepared(bench)), "out": out}, peer=peer)


def prepared(bench: Bench) -> Path:
    """A folder that is kept: a store with the model, the model checked out as `base`, and an adapter."""
    folder = bench.home / "merging"
    if (folder / "files.json").exists():
        return folder
    shutil.rmtree(folder, ignore_errors=True)
    torch.manual_seed(0)
    source = folder / "source"
    AutoModelForCausalLM.from_config(Qwen2Config(**QWEN_2_5_1_5B), dtype="bfloat16").save_pretrained(source)
    AutoTokenizer.from_pretrained(MODEL).save_pretrained(source)
    base = Draft(Store(folder / "store"), folder / "base")
    normalise(source, base.folder, Decoder(), base.put)
    shutil.rmtree(source)

    trainer = trainer_for(Model(base.folder), Recipe(layers="upper"))
    for name, weight in trainer.adapted.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(weight, std=1e-3)
    trainer.save(folder / "adapter")
    (folder / "files.json").write_text(json.dumps(base.finish()))
    return folder
