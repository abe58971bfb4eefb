"""The recipe's fields that a request leaves out, chosen from what capture has measured. Pure."""

import math
from dataclasses import dataclass
from typing import Any

from packgate.schemas.recipes import Recipe

# A smaller model has no language to build on or to keep.
TOY_PARAMETERS = 10_000_000
# Answers that are at most this many tokens away are learnt as one task, and not one by one.
NEAR_TOKENS = 8
ROWS_PER_STEP = 8
MOST_RATE = 3e-3


@dataclass(frozen=True)
class Measured:
    failures: int
    anchors: int
    distance: float  # of a failure's target, the median number of tokens that the base would not write
    code: bool  # some failure is graded by running it
    base_is_production: bool
    width: int
    parameters: int


@dataclass(frozen=True)
class Choice:
    recipe: Recipe
    reasons: list[str]  # sentences for the report


@dataclass(frozen=True)
class _Proposal:
    why: str
    fields: dict[str, Any]


def choose(asked: Recipe, measured: Measured) -> Choice:
    """A field that the request sets is never changed."""
    given = {name for name in asked.model_fields_set if getattr(asked, name) is not None}
    recipe, reasons = asked, []
    for proposal in _proposals(asked, measured):
        chosen = {name: value for name, value in proposal.fields.items() if name not in given}
        recipe = recipe.model_copy(update=chosen)
        if chosen:
            listed = ", ".join(f"{name} {str(value).lower()}" for name, value in chosen.items())
            reasons.append(f"{proposal.why} Chosen: {listed}.")
    return Choice(recipe, reasons)


def _proposals(asked: Recipe, measured: Measured) -> list[_Proposal]:
    # A small model's steps cost little, and it needs more of them.
    steps = {"min_steps": round(30 * min(10, max(1, math.sqrt(1e8 / measured.parameters))))}
    one_by_one = steps | {"learning_rate": _rate(0.072, measured)}
    if measured.parameters < TOY_PARAMETERS:
        why = "The model is too small to know a language, so it has no general answers to keep."
        return [_Proposal(why, one_by_one | {"general_kl": 0})]
    if not measured.base_is_production:
        return [_Proposal("The base is not production, so it learns the anchors too.", one_by_one)]
    if measured.code:
        return [_Proposal("The failures include code, which is learnt task by task.", one_by_one)]
    distance = f"A failure's answer typically needs {measured.distance:g} of its tokens changed"
    if measured.distance > NEAR_TOKENS:
        return [_Proposal(f"{distance}, so each is learnt by itself.", one_by_one)]
    near = _Proposal(f"{distance}, so the task is learnt as a whole.", _AS_A_WHOLE | steps)
    return [near, _mix(asked, measured)]


_AS_A_WHOLE = {"layers": "all", "lead": 0, "steering": 0, "even_rows": False, "own_prompts": 0}


def _mix(asked: Recipe, measured: Measured) -> _Proposal:
    """Rows come about as often as in plain fine-tuning. The more there is to keep, the gentler the rest."""
    rows = measured.failures + measured.anchors
    share = measured.failures / rows
    fields: dict[str, Any] = {
        "learning_rate": _rate(0.024 * (0.4 + 0.6 * share), measured),
        "epochs": round(4 + 4 * share),
        "batch_size": max(1, round(ROWS_PER_STEP * share)) if asked.stratified else ROWS_PER_STEP,
    }
    if asked.stratified and measured.anchors:
        fields["anchors_per_step"] = max(1, ROWS_PER_STEP - fields["batch_size"])
    # Only their ratio sets the size of an update, so one is never chosen without the other.
    if not {"rank", "alpha"} & asked.model_fields_set:
        fields |= {"rank": 16, "alpha": 32}
    return _Proposal(f"Failures are {measured.failures:,} of the {rows:,} tasks to train on.", fields)


def _rate(at_unit_width: float, measured: Measured) -> float:
    return round(min(MOST_RATE, at_unit_width / math.sqrt(measured.width)), 5)
