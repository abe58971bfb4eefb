"""How many of another model's tokens this one would change, found in one teacher-forced pass."""

from collections.abc import Sequence

import torch

from packgate_workers.engine.attention import Packed
from packgate_workers.engine.generate import Decoder, penalise, token_margins
from packgate_workers.engine.model import Model
from packgate_workers.engine.train import Example


@torch.no_grad()
def changed_tokens(model: Model, answers: Sequence[Example], decoder: Decoder) -> list[int]:
    """For each answer, at how many places the model, given the answer so far, prefers another token."""

    def count() -> list[int]:
        return [
            changed for group in model.passes(answers, len) for changed in _in_one_pass(model, group, decoder)
        ]

    return model.within_memory(count)


def _in_one_pass(model: Model, group: list[Example], decoder: Decoder) -> list[int]:
    layout = Packed([row.prompt + row.completion[:-1] for row in group], model.runtime.device)
    places = [at for row, path in zip(group, layout.paths, strict=True) for at in path[len(row.prompt) - 1 :]]
    states_ND, head = model.states(layout, places)
    counts = []
    for row, states in zip(group, states_ND.split([len(row.completion) for row in group]), strict=True):
        logits_NV = head(states)
        if decoder.repetition_penalty != 1:
            seen = [row.prompt + row.completion[:length] for length in range(len(row.completion))]
            logits_NV = penalise(logits_NV, seen, decoder)
        margins_N = token_margins(logits_NV, layout.tokens.new_tensor(row.completion))
        counts.append(int((margins_N < 0).sum()))
    return counts
