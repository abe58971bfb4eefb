"""How many of another model's tokens this one would change, found in one teacher-forced pass."""

from collections.abc import Sequence

import torch
from torch import Tensor

from packgate_workers.engine.generate import Decoder, penalise, token_margins
from packgate_workers.engine.model import Model
from packgate_workers.engine.train import Example


def changed_tokens(model: Model, answers: Sequence[Example], decoder: Decoder) -> list[int]:
    """For each answer, at how many places the model, given the answer so far, prefers another token."""
    return [sum(margin < 0 for margin in margins) for margins in margins_along(model, answers, decoder)]


@torch.no_grad()
def margins_along(model: Model, answers: Sequence[Example], decoder: Decoder) -> list[list[float]]:
    """For each answer, how far each of its tokens is ahead of its best rival."""

    def measure() -> list[list[float]]:
        logits = model.teacher_forced(answers)
        return [_margins(answer, own, decoder) for answer, own in zip(answers, logits, strict=True)]

    return model.within_memory(measure)


def _margins(answer: Example, logits_NV: Tensor, decoder: Decoder) -> list[float]:
    if decoder.repetition_penalty != 1:
        seen = [answer.prompt + answer.completion[:length] for length in range(len(answer.completion))]
        logits_NV = penalise(logits_NV, seen, decoder)
    tokens_N = torch.tensor(answer.completion, device=logits_NV.device)
    return token_margins(logits_NV, tokens_N).tolist()
