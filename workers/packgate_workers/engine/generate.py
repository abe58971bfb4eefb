"""Generation. On the packed path a finished row's slot goes to the next prompt.

On the other paths the model's own `generate` runs each batch. Tokens are chosen here on all of them.
"""

import math
import random
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, groupby
from typing import Literal

import torch
from torch import Tensor

from packgate_workers.engine import EngineError
from packgate_workers.engine.attention import Cache, Packed, Step
from packgate_workers.engine.model import Model
from packgate_workers.engine.tokens import Prompt

# A batch of the model's own reads all its prompts at once, and may have this many passes' tokens.
PASSES_IN_A_PREFILL = 8


@dataclass(frozen=True)
class Decoder:
    max_new_tokens: int = 512
    repetition_penalty: float = 1.0
    temperature: float = 0.0


@dataclass(frozen=True)
class Request:
    prompt: Prompt
    stop: Sequence[str] = ()
    seed: int = 0
    # A guess at the output. One pass checks it, and decoding goes on from where it is wrong.
    draft: Sequence[int] = ()
    # Whether a stop string in these tokens ends the output. One inside a thought does not.
    stop_counts: Callable[[list[int]], bool] = lambda _: True


@dataclass
class Completion:
    index: int
    tokens: list[int] = field(default_factory=list)
    text: str = ""  # up to the stop string
    finish: Literal["end", "stop", "length"] | None = None
    margin: float = math.inf  # the smallest margin of a token over the runner-up, in logits


class _Row:
    def __init__(self, index: int, request: Request, model: Model, decoder: Decoder) -> None:
        self.request, self.out = request, Completion(index)
        self.prompt = request.prompt.tokens
        self.limit = min(decoder.max_new_tokens, model.context - len(self.prompt))
        if self.limit < 1:
            raise EngineError(
                f"A prompt has {len(self.prompt)} tokens and the model's context is {model.context}. "
                f"It ends with {request.prompt.text[-80:]!r}."
            )
        self.longest = len(self.prompt) + self.limit
        usable = decoder.temperature == 0 and all(token < model.vocabulary for token in request.draft)
        self.draft = list(request.draft[: self.limit - 1]) if usable else []
        self.random = random.Random(request.seed)
        self._tokenizer = model.tokenizer
        self._tail = max((len(stop.encode()) for stop in request.stop), default=0) + 1

    def push(self, token: int, margin: float) -> None:
        out, stops = self.out, self.request.stop
        out.tokens.append(token)
        out.margin = min(out.margin, margin)
        ended = token in self._tokenizer.ends
        tail = self._tokenizer.decode((self.prompt[-1:] + out.tokens)[-self._tail :]) if stops else ""
        if not (ended or len(out.tokens) >= self.limit or any(stop in tail for stop in stops)):
            return
        text = self._tokenizer.text(self.request.prompt, out.tokens[:-1] if ended else out.tokens)
        cuts = [text.index(stop) for stop in stops if stop in text]
        if cuts and self.request.stop_counts(out.tokens):
            out.text, out.finish = text[: min(cuts)], "stop"
        elif ended or len(out.tokens) >= self.limit:
            out.text, out.finish = text, "end" if ended else "length"


@torch.inference_mode()
def generate(
    model: Model, requests: Sequence[Request], decoder: Decoder, batch_size: int | None = None
) -> Iterator[Completion]:
    """Yield each completion as it finishes. `index` says which request it answers."""
    left = dict(enumerate(requests))
    while left:
        rows = [_Row(index, request, model, decoder) for index, request in left.items()]
        rows.sort(key=lambda row: (-len(row.prompt), row.prompt))
        packed = [row for row in rows if model.runner.packs(row.longest)]
        others = [row for row in rows if not model.runner.packs(row.longest)]
        try:
            for out in chain(
                _continuously(model, packed, decoder, batch_size),
                _batch_by_batch(model, others, decoder, batch_size),
            ):
                del left[out.index]
                yield out
        except (RuntimeError, MemoryError) as error:
            model.shrink(error)


def _batch_by_batch(
    model: Model, rows: list[_Row], decoder: Decoder, batch_size: int | None
) -> Iterator[Completion]:
    def advance(batch: list[_Row], logits_BV: Tensor) -> list[int] | None:
        going = [place for place, row in enumerate(batch) if not row.out.finish]
        _push_next(logits_BV[going], [batch[place] for place in going], decoder)
        return None if all(row.out.finish for row in batch) else [row.out.tokens[-1] for row in batch]

    # A finished row runs on with its batch. Under one limit, it stays inside the context.
    for limit, same_limit in groupby(rows, lambda row: row.limit):
        for waiting in model.runner.compatible(list(same_limit), lambda row: len(row.prompt), limit):
            while waiting:
                prompts_that_fit = PASSES_IN_A_PREFILL * model.tokens_in_a_pass() // len(waiting[0].prompt)
                size = max(1, min(_slots(model, waiting[0].longest, batch_size), prompts_that_fit))
                batch, waiting = waiting[:size], waiting[size:]
                model.runner.decode([row.prompt for row in batch], limit, partial(advance, batch))
                yield from (row.out for row in batch)


def _continuously(
    model: Model, rows: list[_Row], decoder: Decoder, batch_size: int | None
) -> Iterator[Completion]:
    tiers: dict[int, list[_Row]] = {}
    for row in rows:
        # Slots are as long as the longest row, so very long rows get a cache of their own.
        tiers.setdefault((row.longest // 1024).bit_length(), []).append(row)
    for tier in tiers.values():
        length = max(row.longest for row in tier)
        slots = min(len(tier), _slots(model, length, batch_size))
        yield from _run(model, deque(tier), Cache(slots, length), decoder)


def _run(model: Model, waiting: deque[_Row], cache: Cache, decoder: Decoder) -> Iterator[Completion]:
    active: list[_Row] = []
    while waiting or active:
        free = cache.slots - len(active)
        if waiting and free >= min(len(waiting), max(1, cache.slots // 8)):
            admitted = [waiting.popleft() for _ in range(min(free, len(waiting)))]
            admitted.sort(key=lambda row: row.prompt)
            for group in model.passes(admitted, lambda row: len(row.prompt) + len(row.draft)):
                _prefill(model, group, cache, len(active), decoder)
                active += group
        else:
            last = [row.out.tokens[-1] for row in active]
            positions = [len(row.prompt) + len(row.out.tokens) - 1 for row in active]
            _push_next(model.runner.step(Step(cache, last, positions, model.runtime.device)), active, decoder)
        for slot in reversed(range(len(active))):
            if active[slot].out.finish:
                yield active[slot].out
                moved = active.pop()
                if slot < len(active):
                    active[slot] = moved
                    cache.move(len(active), slot, len(moved.prompt) + len(moved.out.tokens))


def _prefill(model: Model, rows: list[_Row], cache: Cache, first_slot: int, decoder: Decoder) -> None:
    layout = Packed([row.prompt + row.draft for row in rows], model.runtime.device)
    layout.fill(cache, range(first_slot, first_slot + len(rows)))
    places = [path[len(row.prompt) - 1 :] for row, path in zip(rows, layout.paths, strict=True)]
    states_ND, head = model.runner.states_at(layout, [place for own in places for place in own])
    logits = head(states_ND)
    for row, own in zip(rows, logits.split([len(own) for own in places]), strict=True):
        chosen = _choose(own, [(row, row.draft[:count]) for count in range(len(own))], decoder)
        for (token, margin), guess in zip(chosen, [*row.draft, None], strict=True):
            row.push(token, margin)
            if row.out.finish or token != guess:
                break


def _push_next(logits_NV: Tensor, rows: list[_Row], decoder: Decoder) -> None:
    chosen = _choose(logits_NV, [(row, row.out.tokens) for row in rows], decoder)
    for row, (token, margin) in zip(rows, chosen, strict=True):
        row.push(token, margin)


def _choose(
    logits_NV: Tensor, contexts: list[tuple[_Row, list[int]]], decoder: Decoder
) -> list[tuple[int, float]]:
    """The next token after each context, and its margin."""
    if decoder.repetition_penalty != 1:
        logits_NV = penalise(logits_NV, [row.prompt + so_far for row, so_far in contexts], decoder)
    best, tokens = logits_NV.max(-1, keepdim=True)
    if not best.isfinite().all():
        raise EngineError("The model's weights give logits that are not finite.")
    if decoder.temperature > 0:
        # Each row has its own random numbers, so its samples do not depend on its neighbours.
        cumulative = (logits_NV / decoder.temperature).softmax(-1).cumsum(-1)
        draws = cumulative.new_tensor([[row.random.random()] for row, _ in contexts]) * cumulative[:, -1:]
        tokens = torch.searchsorted(cumulative, draws).clamp(max=logits_NV.shape[1] - 1)
    return list(
        zip(tokens.flatten().tolist(), token_margins(logits_NV, tokens.flatten()).tolist(), strict=True)
    )


def token_margins(logits_NV: Tensor, tokens_N: Tensor) -> Tensor:
    """How far each token is ahead of its best rival."""
    rivals = logits_NV.scatter(1, tokens_N[:, None], -torch.inf).amax(-1)
    return logits_NV.gather(1, tokens_N[:, None]).flatten() - rivals


def penalise(logits_NV: Tensor, contexts: list[list[int]], decoder: Decoder) -> Tensor:
    """The repetition penalty as transformers defines it: on every token seen, the prompt's too."""
    distinct = [list(set(context)) for context in contexts]
    width = max(map(len, distinct))
    seen = torch.tensor([row + row[:1] * (width - len(row)) for row in distinct], device=logits_NV.device)
    scores, penalty = logits_NV.gather(1, seen), decoder.repetition_penalty
    return logits_NV.scatter(1, seen, torch.where(scores < 0, scores * penalty, scores / penalty))


def _slots(model: Model, length: int, batch_size: int | None) -> int:
    """How many rows of this length are generated at once."""
    if batch_size is None:
        most = 64 if model.runtime.device == "cpu" else 512
        batch_size = max(1, min(most, model.runtime.free_bytes() // (3 * length * model.cached_bytes)))
    return math.ceil(batch_size * model.memory_share)
