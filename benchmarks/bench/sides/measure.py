"""What both sides report, computed the same way."""

import json
import re
import resource
import time
from pathlib import Path

import torch


def peak_gb():
    """Of this process alone: getrusage would count the memory of the parent that it was forked from."""
    status = Path("/proc/self/status")
    if not status.exists():
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e9
    return int(re.search(r"VmHWM:\s*(\d+)", status.read_text())[1]) / 1e6


def report(train, network, work):
    started = time.perf_counter()
    train()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    seconds = time.perf_counter() - started
    facts = {"seconds": seconds, "peak_gb": peak_gb()}
    if rows := work.get("unseen"):
        facts["loss_after"] = _loss(network, rows)
    print(json.dumps(facts))


@torch.no_grad()
def _loss(network, rows):
    network.set_attn_implementation("sdpa")
    total = 0
    for prompt, completion in rows:
        ids = torch.tensor([prompt + completion], device=network.device)
        logits = network(ids[:, :-1], logits_to_keep=len(completion)).logits[0].float()
        total += torch.nn.functional.cross_entropy(logits, ids[0, len(prompt) :], reduction="sum").item()
    return total / sum(len(completion) for _, completion in rows)
