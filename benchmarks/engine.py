"""The engine beside `Trainer` with PEFT and plain `generate`, on a random model of Qwen2.5-0.5B's shape.

    PYTHONPATH=workers python benchmarks/engine.py [--rows N] [--new-tokens N]

It needs only torch, transformers and peft, and no network.
"""

import argparse
import json
import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch
import transformers
from peft import LoraConfig, get_peft_model
from tokenizers import Tokenizer, models

from packgate_workers.engine import loop
from packgate_workers.engine.generate import Decoder, Request, generate
from packgate_workers.engine.model import Model, load_network, runtime_for
from packgate_workers.engine.tokens import Prompt
from packgate_workers.engine.train import Example, Trainer

WORDS, STEP, SHARED = 151_936, 8, 24  # SHARED tokens stand for a chat template's opening
SHAPE = {"hidden_size": 896, "intermediate_size": 4864, "num_hidden_layers": 24, "vocab_size": WORDS}
HEADS = {"num_attention_heads": 14, "num_key_value_heads": 2, "tie_word_embeddings": True}


def build(folder: Path) -> None:
    config = transformers.Qwen2Config(**SHAPE, **HEADS)
    transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
    words = Tokenizer(models.BPE({"a": 0}, []))
    transformers.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="a").save_pretrained(folder)


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return round(time.perf_counter() - started, 2)


def plain(folder: Path, rows: list[Example], new_tokens: int) -> dict[str, float]:
    runtime, words = runtime_for(folder), transformers.AutoTokenizer.from_pretrained(folder)
    network = load_network(folder, runtime.torch_dtype).to(runtime.device)

    def answer(some: list[Example]) -> None:
        for at in range(0, len(some), 64):
            prompts = {"input_ids": [row.prompt for row in some[at : at + 64]]}
            batch = words.pad(prompts, padding_side="left", return_tensors="pt").to(runtime.device)
            network.generate(**batch, max_new_tokens=new_tokens, do_sample=False, pad_token_id=0)

    answer(rows[:1])
    found = {"generate": seconds(lambda: answer(rows))}
    trainer = transformers.Trainer(
        get_peft_model(
            network, LoraConfig(r=16, lora_alpha=32, target_modules="all-linear", task_type="CAUSAL_LM")
        ),
        transformers.TrainingArguments(
            str(folder / "run"), STEP, num_train_epochs=1, save_strategy="no", disable_tqdm=True, report_to=[]
        ),
        transformers.DataCollatorForSeq2Seq(words),
        [
            {"input_ids": row.prompt + row.completion, "labels": [-100] * len(row.prompt) + row.completion}
            for row in rows
        ],
    )
    return found | {"train": seconds(trainer.train)}


def engine(folder: Path, rows: list[Example], new_tokens: int) -> dict[str, float]:
    model, requests = Model(folder), [Request(Prompt("", row.prompt, False)) for row in rows]
    list(generate(model, requests[:1], Decoder(new_tokens)))
    found = {"generate": seconds(lambda: list(generate(model, requests, Decoder(new_tokens))))}
    trainer = Trainer(model, rank=16, alpha=32, layers="all", seed=0)
    steps = [rows[at : at + STEP] for at in range(0, len(rows), STEP)]
    return found | {
        "train": seconds(lambda: list(loop.run(trainer, steps, trainer.backward, loop.Schedule(5e-5))))
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=512 if torch.cuda.is_available() else 8)
    parser.add_argument("--new-tokens", type=int, default=128 if torch.cuda.is_available() else 16)
    options, rng = parser.parse_args(), random.Random(0)

    def tokens(least: int, most: int) -> list[int]:
        return rng.choices(range(1, WORDS), k=rng.randint(least, most))

    rows = [Example([*range(1, SHARED + 1), *tokens(30, 130)], tokens(20, 150)) for _ in range(options.rows)]
    with tempfile.TemporaryDirectory() as name:
        build(folder := Path(name))
        theirs, ours = (side(folder, rows, options.new_tokens) for side in (plain, engine))
        ratios = {work: round(theirs[work] / ours[work], 2) for work in ours}
        print(
            json.dumps(
                {"runtime": runtime_for(folder).describe(), "plain": theirs, "engine": ours, "ratios": ratios}
            )
        )


if __name__ == "__main__":
    main()
