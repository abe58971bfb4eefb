"""Training and generation over several ranks, with the results of one.

Rank 0 has the optimiser, the checkpoints and the job. For each step it sends the adapter's weights and
a share of the rows to each other rank, and adds up their gradients.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor, distributed
from torch.nn.utils import parameters_to_vector

from packgate_workers.engine import orpo, peers, placement
from packgate_workers.engine.generate import Completion, Decoder, Request, generate
from packgate_workers.engine.model import Model
from packgate_workers.engine.peers import Peers
from packgate_workers.engine.placement import Placement
from packgate_workers.engine.runner import Row
from packgate_workers.engine.train import Example, Trainer

# Starting a rank and loading its model takes longer than answering fewer requests than this.
FEWEST_REQUESTS = 256
LONGEST_WAIT = timedelta(minutes=20)

Item = TypeVar("Item")


@dataclass(frozen=True)
class Loss(Generic[Item]):
    """A loss that is a mean over a batch."""

    backward: Callable[[Trainer, Sequence[Item]], Tensor]
    count: Callable[[Item], int]  # of the terms that an item adds to the mean
    rows: Callable[[Item], int]  # that go through the model for it


def backward(trainer: Trainer, loss: Loss[Item], batch: Sequence[Item]) -> Tensor:
    return trainer.spread(loss, batch) if isinstance(trainer, Leader) else loss.backward(trainer, batch)


@contextmanager
def training(
    folder: Path, placed: Placement, ranks: int, memory_share: float, **adapter: Any
) -> Iterator[Trainer]:
    """`adapter` has the arguments of `Trainer`."""
    with peers.started(ranks) as others, TemporaryDirectory() as meeting:
        others.send_all(os.getpid)
        others.results()  # so that one that cannot start is not waited for
        others.send_all(_join, meeting, ranks)
        _join(meeting, ranks)
        try:
            others.results()
            others.send_all(_start, folder, placed, memory_share, adapter)
            leader = Leader(
                placement.load(folder, placed, memory_share), others, placed == "sharded", **adapter
            )
            others.results()
            yield leader
        finally:
            distributed.destroy_process_group()


def spread_generation(
    model: Model, requests: Sequence[Request], decoder: Decoder, batch_size: int | None, ranks: int
) -> Iterator[Completion]:
    """As `generate`. Each rank loads the model's folder, and takes its share of the requests."""
    ranks = max(1, min(ranks, len(requests) // FEWEST_REQUESTS))
    with peers.started(ranks) as others:
        for rank in range(1, ranks):
            others.send(rank, _generated, model.folder, requests[rank::ranks], decoder, batch_size)
        for out in generate(model, requests[::ranks], decoder, batch_size):
            yield replace(out, index=out.index * ranks)
        for rank, outs in enumerate(others.results(), 1):
            yield from (replace(out, index=out.index * ranks + rank) for out in outs)


class Leader(Trainer):
    """Rank 0's trainer."""

    def __init__(self, model: Model, others: Peers, sharded: bool, **adapter: Any) -> None:
        super().__init__(model, **adapter)
        self._others, self._sharded = others, sharded
        self._prepared: set[Example] = set()
        self._together = False
        if sharded:
            model.network.register_forward_pre_hook(self._have_shards_lent)
            model.network.register_forward_hook(self._await_lenders)

    @property
    def path(self) -> dict[str, str]:
        how = "FSDP2" if self._sharded else "data parallelism"
        return super().path | {"ranks": f"{self._others.ranks}, by {how}"}

    def steer(self, usual: Sequence[Example], directions: int) -> None:
        with self._on_all_ranks():
            self._others.send_all(_steer, usual, directions)
            super().steer(usual, directions)

    def prepare(self, examples: Sequence[Example]) -> None:
        with self._on_all_ranks():
            self._others.send_all(_prepare, examples)
            super().prepare(examples)
        self._prepared.update(examples)

    def gradient(self, backward: Callable[[], Any]) -> Any:
        """Each rank fits its own share to its memory."""
        return backward()

    def backward(self, batch: Sequence[Example]) -> Tensor:
        # On a sharded model, a rank cannot make a pass for a row's goal by itself.
        unprepared = [row for row in batch if row.divergence and row not in self._prepared]
        if self._sharded and unprepared:
            self.prepare(unprepared)
        return self.spread(COMPLETIONS, batch)

    def spread(self, loss: Loss[Item], batch: Sequence[Item]) -> Tensor:
        """Set the gradient of the batch's mean loss."""
        ranks, total = self._others.ranks, sum(map(loss.count, batch))
        shares = _in_lockstep(loss, batch, ranks) if self._sharded else _dealt(loss, batch, ranks)
        scale = self.scaler.get_scale()
        with self._on_all_ranks():
            for rank in range(1, ranks):
                self._others.send(rank, _add_share, loss, shares[rank], total, scale)
            summed = _summed_gradient(self, loss, shares[0], total)
        gradients = summed[:-1].split([weight.numel() for weight in self.weights])
        for weight, gradient in zip(self.weights, gradients, strict=True):
            # In place, as a CUDA graph knows where it lies.
            weight.grad = torch.empty_like(weight) if weight.grad is None else weight.grad
            weight.grad.copy_(gradient.view_as(weight))
        return summed[-1].clone()

    @contextmanager
    def _on_all_ranks(self) -> Iterator[None]:
        self._together = True
        yield
        self._others.results()
        self._together = False

    def _have_shards_lent(self, *_: Any) -> None:
        """A pass of rank 0's own, such as for margins, needs each block's other shards too."""
        if not self._together:
            self._others.send_all(_lend_shards)

    def _await_lenders(self, *_: Any) -> None:
        if not self._together:
            self._others.results()


@dataclass(frozen=True)
class _Part(Generic[Item]):
    """What a rank computes in one call of the loss."""

    items: Sequence[Item]
    counts: bool = True  # else it only keeps the rank in step with the others


def _dealt(loss: Loss[Item], batch: Sequence[Item], ranks: int) -> list[list[_Part[Item]]]:
    """For each rank, about as much work."""
    ordered = sorted(batch, key=loss.count)
    return [[_Part(ordered[rank::ranks])] if rank < len(batch) else [] for rank in range(ranks)]


def _in_lockstep(loss: Loss[Item], batch: Sequence[Item], ranks: int) -> list[list[_Part[Item]]]:
    """A sharded model computes a row at a time, and all ranks must make the same passes."""
    shares: list[list[_Part[Item]]] = [[] for _ in range(ranks)]
    for _, group in groupby(sorted(filter(loss.rows, batch), key=loss.rows), loss.rows):
        alike = sorted(group, key=loss.count)
        parts = [_Part([item]) for item in alike]
        parts += [_Part(alike[:1], counts=False)] * (-len(alike) % ranks)
        for rank, share in enumerate(shares):
            share += parts[rank::ranks]
    return shares


def _summed_gradient(trainer: Trainer, loss: Loss[Item], share: list[_Part[Item]], total: int) -> Tensor:
    """Every rank calls it. Rank 0 gets the whole batch's gradient in a row, and then its loss."""
    with torch.no_grad():
        flat = parameters_to_vector(trainer.weights)
        distributed.broadcast(flat, 0)
        for weight, sent in zip(
            trainer.weights, flat.split([w.numel() for w in trainer.weights]), strict=True
        ):
            weight.copy_(sent.view_as(weight))
    summed = flat.new_zeros(len(flat) + 1)
    for part in share:
        mean = Trainer.gradient(trainer, partial(loss.backward, trainer, part.items))
        own = [torch.zeros_like(weight) if weight.grad is None else weight.grad for weight in trainer.weights]
        if part.counts:
            summed.add_(parameters_to_vector([*own, mean]), alpha=sum(map(loss.count, part.items)) / total)
    distributed.reduce(summed, 0)
    return summed


def _completion_tokens(example: Example) -> int:
    return len(example.completion)


def _trained_rows(example: Example) -> int:
    return 1 if example.weight or example.kl else 0


def _distinct_rows(group: orpo.Group) -> int:
    return len(group.distinct)


COMPLETIONS = Loss(Trainer.backward, _completion_tokens, _trained_rows)


def odds_ratio(beta: float) -> Loss[orpo.Group]:
    return Loss(partial(orpo.backward, beta=beta), attrgetter("pairs"), _distinct_rows)


def _join(meeting: str, ranks: int) -> None:
    # The ranks share one machine, so nothing listens beyond it.
    os.environ["GLOO_SOCKET_IFNAME"] = os.environ["NCCL_SOCKET_IFNAME"] = "lo"
    distributed.init_process_group(
        "nccl" if torch.cuda.is_available() else "gloo",
        init_method=f"file://{meeting}/ranks",
        rank=int(os.environ.get("LOCAL_RANK", 0)),
        world_size=ranks,
        timeout=LONGEST_WAIT,
    )


# What follows runs on the other ranks.

_trainer: Trainer
_examples: dict[tuple[Any, ...], Example] = {}


def _known(item: Any) -> Any:
    """A trainer remembers a row's goal by the row's identity, which sending does not keep."""
    if not isinstance(item, Example):
        return item
    return _examples.setdefault(
        (tuple(item.prompt), tuple(item.completion), item.weight, item.kl, item.margin), item
    )


def _start(folder: Path, placed: Placement, memory_share: float, adapter: dict[str, Any]) -> None:
    global _trainer
    _trainer = Trainer(placement.load(folder, placed, memory_share), **adapter)


def _steer(usual: Sequence[Example], directions: int) -> None:
    """It has drawn the same random numbers as rank 0, and so finds the same directions."""
    _trainer.steer(usual, directions)


def _prepare(examples: Sequence[Example]) -> None:
    twins = {example: _known(example) for example in examples}
    _trainer.prepare(list(twins.values()))


def _add_share(loss: Loss[Item], share: list[_Part[Item]], total: int, scale: float) -> None:
    if _trainer.scaler.is_enabled():
        _trainer.scaler.load_state_dict(_trainer.scaler.state_dict() | {"scale": scale})
    known = [replace(part, items=[_known(item) for item in part.items]) for part in share]
    _summed_gradient(_trainer, loss, known, total)


@torch.no_grad()
def _lend_shards() -> None:
    _trainer.model.runner.states([Row([0], [0])])


def _generated(
    folder: Path, requests: Sequence[Request], decoder: Decoder, batch_size: int | None
) -> list[Completion]:
    return list(generate(Model(folder), requests, decoder, batch_size))
