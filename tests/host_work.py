"""Count what the host does in a decode step and a training step of 8 rows, on 24 layers of width 8.

    python tests/host_work.py [--graphs]

`--graphs` takes a GPU's path, with a tape in place of each graph. A replay counts as one operation.
"""

import random
import sys
import tempfile
from pathlib import Path

import transformers

import tiny
from packgate_workers.engine import loop
from packgate_workers.engine.generate import Decoder, Request, generate
from packgate_workers.engine.model import Model
from packgate_workers.engine.tokens import Prompt
from packgate_workers.engine.train import Example, Trainer
from tape import HostWork, TapeRecorder


def counted(work):
    with HostWork() as host:
        work()
    return host.counts.copy()


def main(folder, **options):
    config = tiny.config(hidden_size=8, intermediate_size=8, head_dim=2, num_hidden_layers=24)
    config.eos_token_id = None
    transformers.LlamaForCausalLM(config).save_pretrained(folder)
    tiny.tokenizer().save_pretrained(folder)
    model, rng = Model(folder, **options), random.Random(0)
    rows = [Example(rng.choices(range(5, 130), k=20), rng.choices(range(5, 130), k=8)) for _ in range(8)]

    requests = [Request(Prompt("", row.prompt, False)) for row in rows]
    shorter = counted(lambda: list(generate(model, requests, Decoder(5))))
    longer = counted(lambda: list(generate(model, requests, Decoder(6))))
    print("decode step", {name: longer[name] - shorter[name] for name in ("operations", "waits")})

    trainer = Trainer(model, rank=4, alpha=8, layers="all", seed=0)
    steps = loop.run(trainer, [rows] * 6, trainer.backward, loop.Schedule(1e-4))
    for _ in range(3):
        next(steps)
    print("training step", dict(counted(lambda: next(steps))), getattr(trainer, "path", ""))


if __name__ == "__main__":
    options = {}
    if "--graphs" in sys.argv:
        from packgate_workers.engine import graphs

        graphs.RECORDERS["cpu"], options = TapeRecorder, {"fixed_shapes": True}
    with tempfile.TemporaryDirectory() as name:
        main(Path(name), **options)
