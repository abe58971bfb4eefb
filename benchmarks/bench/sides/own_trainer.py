import json
import sys
from functools import partial
from pathlib import Path

from measure import report

from packgate_workers.engine import loop, orpo
from packgate_workers.engine.model import Model
from packgate_workers.engine.train import Example, Trainer

work = json.load(sys.stdin)
model = Model(Path(work["folder"]))
trainer = Trainer(model, rank=work["rank"], alpha=work["alpha"], layers="all", seed=0)
if work["method"] == "sft":
    rows, backward = [Example(*row) for row in work["rows"]], trainer.backward
    steps = [rows[at : at + work["step"]] for at in range(0, len(rows), work["step"])]
else:
    prompt = model.tokenizer.plain(work["prompt"])
    sides = (
        [tuple(model.tokenizer.completion(prompt, text, end=True)) for text in work[side]]
        for side in ("chosen", "rejected")
    )
    steps, backward = [[orpo.Group(prompt.tokens, *sides)]], partial(orpo.backward, trainer, beta=0.1)
schedule = loop.Schedule(work["rate"], warmup_steps=0)
report(lambda: list(loop.run(trainer, steps, backward, schedule)), model.network, work)
