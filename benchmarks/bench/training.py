"""The rows `sft` and `orpo`. Both sides get the same rows, adapter, steps and schedule."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

from packgate.data.tasks import FENCE, Assets
from packgate_workers.engine.model import runtime_for
from packgate_workers.engine.tokens import Tokenizer

from . import model
from .contest import Bench, Contest, Facts

CRITIQUE_TOKENS = 64


def _contest(bench: Bench, work: Facts, settings: list[Facts]) -> Contest:
    runtime = runtime_for(folder := model.folder(bench))
    work |= {"folder": str(folder), "dtype": runtime.dtype, "rank": 16, "alpha": 32, "rate": 4e-4}
    return Contest(
        lambda: bench.side("own_trainer.py", work, peer=False),
        lambda one: bench.side("trl_trainer.py", work | {"settings": one}, peer=True),
        settings,
    )


@contextmanager
def sft(bench: Bench) -> Iterator[Contest]:
    words, rows = Tokenizer(model.folder(bench)), []
    for task in model.mbpp(bench, 601, 660):
        prompt = words.prompt(task.chat)
        rows.append([prompt.tokens, words.completion(prompt, f"{task.reference}\n{FENCE}", end=True)])
    grouped = {"train_sampling_strategy": "group_by_length"}
    settings = [{"per_device_train_batch_size": size} | grouped for size in (1, 2, 4)]
    settings.append({"per_device_train_batch_size": 4, "padding_free": True, "max_length": None})
    yield _contest(bench, {"method": "sft", "rows": rows[:48], "unseen": rows[48:], "step": 8}, settings)


@contextmanager
def orpo(bench: Bench) -> Iterator[Contest]:
    """One prompt's 16 pairs. With more, packgate would also compute their common schema once."""
    words, bird = Tokenizer(model.folder(bench)), bench.data / "bird"
    assets = Assets({"superhero": next(bird.rglob("*.sqlite"))})
    task = model.tasks(
        next(path for path in sorted(bird.glob("*.json*")) if "outputs" not in path.name), assets
    )[0]
    asked = words.decode(words.plain(task.chat[0]["content"]).tokens[-480:])
    # Eight texts that begin differently, as a common start would be computed once too.
    answers = [json.loads(line)["output"] for line in (bird / "gpt-4.outputs.jsonl").read_text().splitlines()]
    texts = [
        words.decode(
            words.plain(f"{opening} {' '.join(answers[5 * at : 5 * at + 5])}").tokens[:CRITIQUE_TOKENS]
        )
        for at, opening in enumerate(["The", "This", "It", "Here", "A", "No", "Yes", "We"])
    ]
    prompt = words.prompt([{"role": "user", "content": asked}]).text
    work = {"method": "orpo", "prompt": prompt, "chosen": texts[:4], "rejected": texts[4:], "step": 16}
    yield _contest(bench, work, [{"per_device_train_batch_size": size} for size in (1, 2)])
