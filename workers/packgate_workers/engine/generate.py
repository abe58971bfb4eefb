"""Generation. On the packed path a finished row's slot goes to the next prompt.

On the other paths the model's own `generate` runs each batch. Tokens are chosen here on all of them.
"""

import math
import random
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, chain, groupby, islice
from typing import Literal

import torch
from torch import Tensor

from packgate_workers.engine import EngineError, few_rows, lean
from packgate_workers.engine.cache import PAGE, Cache, pages_for
from packgate_workers.engine.graphs import Replayed
from packgate_workers.engine.model import Model
from packgate_workers.engine.stepper import Stepper
from packgate_workers.engine.tokens import Prompt
from packgate_workers.engine.transfers import Fetched, send

# A batch of the model's own reads all its prompts at once, and may have this many passes' tokens.
PASSES_IN_A_PREFILL = 8
MOST_ROWS = {"cpu": 128, "gpu": 512}  # generated at once
STEPS_BEFORE_REORDERING = 8  # see `few_rows`. It does not pay where drafts leave only a few steps.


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
        # Each row has its own random numbers, so its samples do not depend on its neighbours.
        self.random = random.Random(request.seed)
        self._tokenizer = model.tokenizer
        self._tail = max((len(stop.encode()) for stop in request.stop), default=0) + 1

    def push(self, token: int, margin: float) -> None:
        if math.isnan(margin):
            raise EngineError("The model's weights give logits that are not finite.")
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
    """Yield each completion as it finishes. `index` says which request it answers.

    At batch size 1 the output is that of plain transformers, on any path.
    """
    left = dict(enumerate(requests))
    while left:
        rows = [_Row(index, request, model, decoder) for index, request in left.items()]
        rows.sort(key=lambda row: (-len(row.prompt), row.prompt))
        packed: list[_Row] = []
        others: list[_Row] = []
        for row in rows:
            (packed if batch_size != 1 and model.runner.packs(row.longest) else others).append(row)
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
        chosen = _choose_after(logits_BV[going], [(batch[at], batch[at].out.tokens) for at in going], decoder)
        for place, token, margin in zip(going, *chosen.read(), strict=True):
            batch[place].push(token, margin)
        return None if all(row.out.finish for row in batch) else [row.out.tokens[-1] for row in batch]

    # A finished row runs on with its batch. Under one limit, it stays inside the context.
    for limit, same_limit in groupby(rows, lambda row: row.limit):
        for waiting in model.runner.compatible(list(same_limit), lambda row: len(row.prompt), limit):
            while waiting:
                prompts_that_fit = PASSES_IN_A_PREFILL * model.tokens_in_a_pass() // len(waiting[0].prompt)
                rows_that_fit = batch_size or _cached_tokens(model) // waiting[0].longest
                size = max(1, min(_most_rows(model, batch_size), rows_that_fit, prompts_that_fit))
                batch, waiting = waiting[:size], waiting[size:]
                model.runner.decode([row.prompt for row in batch], limit, partial(advance, batch))
                yield from (row.out for row in batch)


def _continuously(
    model: Model, rows: list[_Row], decoder: Decoder, batch_size: int | None
) -> Iterator[Completion]:
    if not rows:
        return
    scheduler = _Scheduler(model, rows, decoder, min(len(rows), _most_rows(model, batch_size)))
    # A GPU starts on the next step while the host looks for stops in the last, whose tokens it has.
    steps_ahead = 1 if model.fixed_shapes else 0
    unread: deque[tuple[list[_Row], Fetched]] = deque()
    with ExitStack() as in_force:
        if model.runner.lean_layers:
            in_force.enter_context(lean.installed(model.network))
        while scheduler.waiting or scheduler.running:
            if admitted := scheduler.admit():
                yield from scheduler.prefill(admitted)
                continue
            if stepped := scheduler.step():
                unread.append(stepped)
                if scheduler.steps == STEPS_BEFORE_REORDERING and not model.fixed_shapes:
                    in_force.enter_context(few_rows.reordered(model.network, model.runtime))
            if len(unread) > steps_ahead or not stepped:
                batch, chosen = unread.popleft()
                for row, token, margin in zip(batch, *chosen.read(), strict=False):
                    if not row.out.finish:
                        row.push(token, margin)
                yield from scheduler.finished()


@dataclass
class _Seat:
    slot: int
    position: int = 0  # of the token that the next step is fed


class _Scheduler:
    """A row is admitted when a slot is free, and the cache has room for the longest that it may become."""

    def __init__(self, model: Model, rows: list[_Row], decoder: Decoder, slots: int) -> None:
        self._model, self._decoder = model, decoder
        self.waiting = deque(rows)
        self.running: dict[_Row, _Seat] = {}
        self.steps = 0
        self._free_slots = list(range(slots))
        needs = sorted((pages_for(row.longest) for row in rows), reverse=True)
        self._free_pages = max(needs[0], min(sum(needs[:slots]), _cached_tokens(model) // PAGE))
        longest, device = max(row.longest for row in rows), model.runtime.device
        self._cache = Cache(slots, longest, self._free_pages, device, fused=model.runner.fused)
        self._stepper = Stepper(model, self._cache, longest, partial(_choose, decoder))
        self._compute = Replayed(model.graphs, self._stepper.compute)

    def admit(self) -> list[_Row]:
        """None until there is room for enough to be worth a pass of their own."""
        rows = islice(self.waiting, len(self._free_slots))
        totals = accumulate(pages_for(row.longest) for row in rows)
        fitting = sum(total <= self._free_pages for total in totals)
        if fitting < min(len(self.waiting), len(self.running) // 7):
            return []
        admitted = [self.waiting.popleft() for _ in range(fitting)]
        for row in admitted:
            self.running[row] = _Seat(self._free_slots.pop())
            self._free_pages -= pages_for(row.longest)
        return sorted(admitted, key=lambda row: row.prompt)

    def prefill(self, rows: list[_Row]) -> Iterator[Completion]:
        groups = self._model.passes(rows, lambda row: len(row.prompt) + len(row.draft))
        queued = [(group, self._read_prompts(group)) for group in groups]
        for group, parts in queued:
            chosen = chain.from_iterable(zip(*part.read(), strict=True) for part in parts)
            for row in group:
                own = list(islice(chosen, len(row.draft) + 1))
                for (token, margin), guess in zip(own, [*row.draft, None], strict=True):
                    row.push(token, margin)
                    if row.out.finish or token != guess:
                        break
                seat, tokens = self.running[row], row.prompt + row.out.tokens
                seat.position = len(tokens) - 1
                self._stepper.start(seat.slot, tokens)
        return self.finished()

    def step(self) -> tuple[list[_Row], Fetched] | None:
        """Queue the next token of each row that may have one."""
        seats = {row: seat for row, seat in self.running.items() if seat.position + 1 < row.longest}
        if not seats:
            return None
        slots, positions = [seat.slot for seat in seats.values()], [seat.position for seat in seats.values()]
        inputs = self._stepper.inputs(slots, positions, [row.random.random() for row in seats])
        for seat in seats.values():
            seat.position += 1
        self.steps += 1
        return list(seats), Fetched(*self._compute(*inputs))

    def finished(self) -> Iterator[Completion]:
        for row in [row for row in self.running if row.out.finish]:
            slot = self.running.pop(row).slot
            self._cache.release(slot)
            self._free_slots.append(slot)
            self._free_pages += pages_for(row.longest)
            yield row.out

    def _read_prompts(self, rows: list[_Row]) -> list[Fetched]:
        """Queue one pass. It chooses the token after each prompt, and after each token of its draft."""
        runner = self._model.runner
        layout = runner.pack([row.prompt + row.draft for row in rows])
        layout.fill(self._cache, [self.running[row].slot for row in rows])
        places = [
            at for row, path in zip(rows, layout.paths, strict=True) for at in path[len(row.prompt) - 1 :]
        ]
        states_ND = runner.states_at(layout, places)
        contexts = [(row, row.draft[:count]) for row in rows for count in range(len(row.draft) + 1)]
        most = _most_rows(self._model, None)
        return [
            _choose_after(runner.head(states_ND[at : at + most]), contexts[at : at + most], self._decoder)
            for at in range(0, len(contexts), most)
        ]


def _choose_after(logits_NV: Tensor, contexts: list[tuple[_Row, list[int]]], decoder: Decoder) -> Fetched:
    """The next token after each row's prompt and these tokens, and its margin."""

    def seen() -> Tensor:
        return _seen([row.prompt + so_far for row, so_far in contexts], logits_NV.device)

    draws_N = send([row.random.random() for row, _ in contexts], logits_NV.device)
    return Fetched(*_choose(decoder, logits_NV, seen, draws_N))


def _choose(
    decoder: Decoder, logits_NV: Tensor, seen: Callable[[], Tensor], draws_N: Tensor
) -> tuple[Tensor, Tensor]:
    """The tokens and their margins, which are NaN where the logits are not finite."""
    if decoder.repetition_penalty != 1:
        logits_NV = _penalised(logits_NV, seen(), decoder)
    best_N, tokens_N = logits_NV.max(-1)
    if decoder.temperature > 0:
        cumulative_NV = (logits_NV / decoder.temperature).softmax(-1).cumsum(-1)
        drawn_N1 = torch.searchsorted(cumulative_NV, draws_N[:, None] * cumulative_NV[:, -1:])
        tokens_N = drawn_N1.flatten().clamp(max=logits_NV.shape[1] - 1)
    return tokens_N, token_margins(logits_NV, tokens_N).masked_fill(~best_N.isfinite(), math.nan)


def token_margins(logits_NV: Tensor, tokens_N: Tensor) -> Tensor:
    """How far each token is ahead of its best rival."""
    rivals = logits_NV.scatter(1, tokens_N[:, None], -torch.inf).amax(-1)
    return logits_NV.gather(1, tokens_N[:, None]).flatten() - rivals


def penalise(logits_NV: Tensor, contexts: list[list[int]], decoder: Decoder) -> Tensor:
    """The repetition penalty as transformers defines it: on every token seen, the prompt's too."""
    return _penalised(logits_NV, _seen(contexts, logits_NV.device), decoder)


def _penalised(logits_NV: Tensor, seen_NL: Tensor, decoder: Decoder) -> Tensor:
    scores, penalty = logits_NV.gather(1, seen_NL), decoder.repetition_penalty
    return logits_NV.scatter(1, seen_NL, torch.where(scores < 0, scores * penalty, scores / penalty))


def _seen(contexts: list[list[int]], device: torch.device) -> Tensor:
    distinct = [list(set(context)) for context in contexts]
    width = max(map(len, distinct))
    return send([row + row[:1] * (width - len(row)) for row in distinct], device)


def _most_rows(model: Model, batch_size: int | None) -> int:
    most = batch_size or MOST_ROWS["cpu" if model.runtime.device == "cpu" else "gpu"]
    return math.ceil(most * model.memory_share)


def _cached_tokens(model: Model) -> int:
    """How many a third of the free memory holds."""
    return int(model.memory_share * model.runtime.free_bytes() / (3 * model.cached_bytes))
