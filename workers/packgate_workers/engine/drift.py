"""How many of another model's tokens this one would change, found in one teacher-forced pass."""

from collections.abc import Sequence

import torch
from torch import Tensor

from packgate_workers.engine.generate import Decoder, penalise, token_margins
from packgate_workers.engine.model import Model
from packgate_workers.engine.train import Example


@torch.no_grad()
def changed_tokens(model: Model, answers: Sequence[Example], decoder: Decoder) -> list[int]:
    """For each answer, at how many places the model, given the answer so far, prefers another token."""

    def count() -> list[int]:
        logits = model.teacher_forced(answers)
        return [_changed(answer, own, decoder) for answer, own in zip(answers, logits, strict=True)]

    return model.within_memory(count)


def _changed(answer: Example, logits_NV: Tensor, decoder: Decoder) -> int:
    if decoder.repetition_penalty != 1:
        seen = [answer.prompt + answer.completion[:length] for length in range(len(answer.completion))]
        logits_NV = penalise(logits_NV, seen, decoder)
    tokens_N = torch.tensor(answer.completion, device=logits_NV.device)
    return int((token_margins(logits_NV, tokens_N) < 0).sum())
