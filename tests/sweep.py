"""Take a tiny random model of every causal-LM type through import, generation, training and merge.

    python tests/sweep.py RESULTS.json [TYPE ...]

It skips the types that RESULTS.json has as right or refused, unless they are named. It fails if a
type is wrong or fails after its import, or if under nine in ten are right.
"""

import json
import random
import sys
import tempfile
import traceback
import warnings
from collections import defaultdict
from pathlib import Path
from unittest.mock import patch

import torch
import transformers
from peft import PeftModel
from torch.nn.functional import cross_entropy

import architectures
from architectures import WINDOW
from packgate_workers.engine import EngineError, loop, targets
from packgate_workers.engine.generate import Decoder, Request, generate
from packgate_workers.engine.merge import merge, normalise
from packgate_workers.engine.model import Model, load_network
from packgate_workers.engine.probe import check_runs
from packgate_workers.engine.runtime import Runtime
from packgate_workers.engine.tokens import Prompt
from packgate_workers.engine.train import Example, Trainer

# Wrappers that transformers does not list as causal language models.
WRAPPERS = ["mistral3", "llava", "qwen2_5_vl", "qwen3_vl"]
NEW_TOKENS = 5
# Rows that stay inside the window, that cross it as they grow, and that start beyond it.
LENGTHS = (3, 8, WINDOW - 2, WINDOW - 2, 2 * WINDOW - 3, 2 * WINDOW + 2)
CPU = Runtime("cpu", "float32")

rng = random.Random(0)
PROMPTS = [[1, 3, *rng.choices(range(5, 130), k=length - 2)] for length in LENGTHS]
ROWS = [Example(prompt, rng.choices(range(5, 130), k=NEW_TOKENS)) for prompt in PROMPTS]


def examine(source: Path, work: Path) -> dict[str, str]:
    """Compare each stage with plain transformers and PEFT on each row alone. Say how it was computed."""
    pack = work / "pack"
    try:
        normalise(source, pack, Decoder())
        check_runs(load_network(pack))
    except EngineError as error:
        return {"result": "refused", "reason": str(error)}
    model = Model(pack, CPU)
    check_generation(model, pack)

    with patch.object(targets, "FEWEST_BLOCKS", 1):
        upper = Trainer(model, rank=2, alpha=4, layers="upper", seed=0)
    upper.prepare(ROWS)
    check_gradients(upper, pack, work / "upper")

    trainer = Trainer(Model(pack, CPU), rank=2, alpha=4, layers="all", seed=0)
    trainer.steer(ROWS, 2)
    *_, history = loop.run(trainer, [ROWS] * 3, trainer.backward, loop.Schedule(1e-3))
    assert history.losses[-1] < history.losses[0], "It does not learn."
    check_gradients(trainer, pack, work / "adapter")
    merge(pack, work / "adapter", work / "merged", Decoder())
    merged = load_network(work / "merged")
    with torch.no_grad():
        trained = torch.cat(list(trainer.model.teacher_forced(ROWS)))
        assert close(trained, torch.cat([plain_logits(merged, row) for row in ROWS])), "The merge differs."
    return {"result": "right", **upper.path, "trained": trainer.path["trained"]}


def check_generation(model, pack):
    plain, expected = load_network(pack), []
    for prompt in PROMPTS:
        ids = torch.tensor([prompt])
        whole = plain.generate(input_ids=ids, attention_mask=torch.ones_like(ids), max_new_tokens=NEW_TOKENS)
        expected.append(whole[0, len(prompt) :].tolist())
    drafts = [[*tokens[: index % 3], 9] for index, tokens in enumerate(expected)]
    requests = [
        Request(Prompt("", row, False), draft=draft) for row, draft in zip(PROMPTS, drafts, strict=True)
    ]
    found = {out.index: out.tokens for out in generate(model, requests, Decoder(NEW_TOKENS), 4)}
    assert found == dict(enumerate(expected)), "The tokens differ."


def check_gradients(trainer, pack, adapter):
    trainer.save(adapter)
    plain = PeftModel.from_pretrained(load_network(pack), adapter, is_trainable=True).eval()
    logits = torch.cat([plain_logits(plain, row) for row in ROWS])
    loss = cross_entropy(logits, torch.tensor([token for row in ROWS for token in row.completion]))
    loss.backward()
    assert abs(trainer.backward(ROWS).item() - loss.item()) < 1e-4 * loss.item(), "The loss differs."
    assert close(gradient(trainer.adapted), gradient(plain)), "The gradients differ."


def plain_logits(network, row):
    ids = torch.tensor([row.prompt + row.completion[:-1]])
    return network(input_ids=ids, use_cache=False).logits[0, len(row.prompt) - 1 :]


def gradient(adapted):
    weights = [weight for _, weight in sorted(adapted.named_parameters()) if weight.requires_grad]
    return torch.cat([(0 * weight if weight.grad is None else weight.grad).flatten() for weight in weights])


def close(found, expected):
    return found.shape == expected.shape and (found - expected).norm() < 1e-3 * expected.norm()


def outcome(model_type):
    with tempfile.TemporaryDirectory() as name:
        try:
            source = architectures.build(model_type, Path(name) / "source")
        except Exception as error:
            return {"result": "not built", "reason": " ".join(f"{error!r}".split())[:300]}
        try:
            return examine(source, Path(name))
        except Exception as error:
            result = "wrong" if isinstance(error, AssertionError) else "failed"
            return {"result": result, "reason": repr(error)[:300], "trace": traceback.format_exc(-8)}


def main(file, *named):
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    results = json.loads(Path(file).read_text()) if Path(file).exists() else {}
    settled = {name for name, found in results.items() if found["result"] in ("right", "refused")}
    for name in named or [name for name in [*architectures.CAUSAL, *WRAPPERS] if name not in settled]:
        found = results[name] = outcome(name)
        print(name, found["result"], found.get("path", ""), found.get("reason", ""), flush=True)
        Path(file).write_text(json.dumps(results, indent=1))

    groups = defaultdict(list)
    for name, found in sorted(results.items()):
        groups[found.get("path", found["result"])].append(name)
    for group, names in groups.items():
        print(f"\n{group} ({len(names)}): {', '.join(names)}")
    right = sum(found["result"] == "right" for found in results.values())
    built = len(results) - len(groups["not built"])
    print(f"\n{right} of the {built} types that were built are right.")
    return bool(groups["wrong"] or groups["failed"] or right < 0.9 * built)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
