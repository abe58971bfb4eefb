"""How a pack's training went."""

from typing import NotRequired

from typing_extensions import TypedDict


class TrainingRecord(TypedDict):
    steps: int
    planned_steps: int
    losses: list[float]
    seconds: float
    not_finite_at: list[int]
    rows: NotRequired[int]
    like_holdout: NotRequired[int]
    test_pair_accuracy: NotRequired[float]
    repair_steps: NotRequired[int]
