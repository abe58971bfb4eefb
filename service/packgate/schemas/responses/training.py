"""How a pack's training went."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

Cause = Literal["no_reference", "failing_reference", "too_long", "set_aside", "not_learnt"]


class Unfixed(TypedDict):
    """A train task that a surgery left out, or whose answer it did not learn token for token."""

    suite: str
    id: str
    cause: Cause


class TrainingRecord(TypedDict):
    steps: int
    planned_steps: int
    losses: list[float]
    seconds: float
    not_finite_at: list[int]
    rows: NotRequired[int]
    like_holdout: NotRequired[int]
    test_pair_accuracy: NotRequired[float]
    reasoning_left_out: NotRequired[int]
    """Rows whose reasoning has no place in the chat template, so that only their answer was learnt."""
    repair_steps: NotRequired[int]
    chosen: NotRequired[list[str]]
    """What a surgery chose from the data, and why. The report's notes repeat it."""
    unfixed: NotRequired[list[Unfixed]]
    path: NotRequired[dict[str, str]]
    """How the engine computed the steps, and which layers it trained."""
