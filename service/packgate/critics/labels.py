"""Which sampled critiques are chosen, and which rejected."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from packgate.core.hashing import in_share
from packgate.data.tasks import Task
from packgate.schemas.requests import RolloutRequest


@dataclass(frozen=True)
class Rollout:
    chat: list[dict[str, Any]]  # what the critic was asked
    label: str  # whether the planner was correct or incorrect
    critique: str
    concluded: str | None
    final: str
    reason: str | None  # why the final answer fails
    detail: str
    reasoning: str = ""  # the critic's

    @property
    def completion(self) -> str:
        """With its thought, or training on it would teach the critic not to think."""
        if not self.reasoning:
            return self.critique
        return f"<think>\n{self.reasoning}\n</think>\n\n{self.critique}"


def chosen(rollouts: Sequence[Rollout], labels: str, verdict_weight: float) -> list[bool]:
    stages = [(rollout.concluded == rollout.label, rollout.reason is None) for rollout in rollouts]
    if labels == "two_stage":
        return [verdict and fix for verdict, fix in stages]
    weight = {"verdict": 1, "fix": 0, "mixed": verdict_weight}[labels]
    scores = [weight * verdict + (1 - weight) * fix for verdict, fix in stages]
    return [score > fmean(scores) + 1e-9 for score in scores]


def preference_rows(
    tasks: Sequence[Task], found: Sequence[Sequence[Rollout]], request: RolloutRequest
) -> list[Task]:
    """A row stands for all pairs of its chosen and its rejected. A task with no pair gives no row."""
    rows = []
    for task, rollouts in zip(tasks, found, strict=True):
        sides: dict[bool, list[str]] = {True: [], False: []}
        choices = chosen(rollouts, request.labels, request.verdict_weight)
        for rollout, good in zip(rollouts, choices, strict=True):
            sides[good].append(rollout.completion)
        # Salted, since the suite's own split went by the same text.
        is_test = in_share(["pairs", task.group or task.fingerprint], request.test_share)
        if sides[True] and sides[False]:
            row = {
                "id": task.id,
                "messages": rollouts[0].chat,
                "label": rollouts[0].label,
                "origin": task.fingerprint,
                "chosen": sides[True],
                "rejected": sides[False],
                "split": "holdout" if is_test else "train",
            }
            rows.append(Task.model_validate(row))
    return rows
