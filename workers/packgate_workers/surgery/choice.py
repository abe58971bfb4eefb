"""The recipe's fields that a request leaves out, chosen from what capture has measured. Pure."""

import math
from dataclasses import dataclass
from typing import Any

from packgate.schemas.recipes import Recipe

# A smaller model has no language to build on or to keep.
TOY_PARAMETERS = 10_000_000
# Answers that are at most this many tokens away are learnt as one task, and not one by one.
NEAR_TOKENS = 8
# To learn more than this many answers one by one would change many others.
MANY_FAILURES = 32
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
    distance = f"A failure's answer typically needs {measured.distance:g} of its tokens changed"
    if measured.code or measured.distance > NEAR_TOKENS:
        code = "The failures include code, which is learnt task by task."
        far = _Proposal(code if measured.code else f"{distance}, so each is learnt by itself.", one_by_one)
        # A request that sets either of these has its own view of how local a fix should be.
        is_open = not {"lead", "steering"} & asked.model_fields_set
        if is_open and measured.anchors and measured.failures > MANY_FAILURES:
            return [_Proposal(far.why, steps), _sparing(asked, measured)]
        return [far]
    near = _Proposal(f"{distance}, so the task is learnt as a whole.", _AS_A_WHOLE | steps)
    return [near, _mix(asked, measured)]


_AS_A_WHOLE = {"layers": "all", "lead": 0, "steering": 0, "even_rows": False, "own_prompts": 0}


def _mix(asked: Recipe, measured: Measured) -> _Proposal:
    """Rows come as in plain fine-tuning. The more there is to keep, the gentler the rest."""
    rows = measured.failures + measured.anchors
    share = measured.failures / rows
    stratified = asked.stratified and bool({"stratified", "anchors_per_step"} & asked.model_fields_set)
    fields: dict[str, Any] = {
        "stratified": stratified,
        "learning_rate": _rate(0.024 * (0.4 + 0.6 * share), measured),
        "epochs": round(3 + 5 * share),
        # Where most rows are known already their gradient is small, and full replay would drown it.
        "general_kl": round(0.3 + 0.7 * share, 2),
        "general_per_step": round(1 + share),
        "batch_size": max(1, round(ROWS_PER_STEP * share)) if stratified else ROWS_PER_STEP,
    }
    if stratified and measured.anchors:
        fields["anchors_per_step"] = max(1, ROWS_PER_STEP - fields["batch_size"])
    why = f"Failures are {measured.failures:,} of the {rows:,} tasks to train on."
    return _Proposal(why, fields | _adapter(asked, rank=16))


def _sparing(asked: Recipe, measured: Measured) -> _Proposal:
    fields = {"set_aside": 0.5, "lead": 1, "steering": 1024, "spare_kl": 6, "epochs": 8}
    fields["learning_rate"] = _rate(0.04, measured)
    why = f"There are {measured.failures:,} of them, so each fix is made as small as it can be."
    return _Proposal(why, fields | _adapter(asked, rank=64))


def _adapter(asked: Recipe, rank: int) -> dict[str, Any]:
    """Only their ratio sets the size of an update, so one is never chosen without the other."""
    return {} if {"rank", "alpha"} & asked.model_fields_set else {"rank": rank, "alpha": 2 * rank}


def _rate(at_unit_width: float, measured: Measured) -> float:
    return round(min(MOST_RATE, at_unit_width / math.sqrt(measured.width)), 5)
