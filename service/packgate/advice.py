"""What a report tells its reader: what its figures do not show, and the next thing to try."""

from collections.abc import Sequence
from typing import Any

from packgate.specs import Recipe
from packgate.tables import Pack
from packgate.verdicts import Finding


def notes(pack: Pack, findings: Sequence[Finding], holdout: dict[str, int]) -> list[str]:
    found = []
    if all(finding["type"] == "anchors" for finding in findings):
        found.append(
            "This gate has nothing but anchors. They are trained on, so the verdict says nothing "
            "about tasks that the pack has not seen. Add holdout tasks and a `compare` check."
        )
    if pack.source:
        found.append("The pack was imported, and its training data is unknown: it may include the holdout.")
    if holdout["left_out"]:
        found.append(
            f"Holdout tasks left out, as one of the packs was trained on them: {holdout['left_out']}."
        )
    for finding in findings:
        if finding["type"] == "compare" and finding["verdict"] in ("WEAK_PASS", "FAIL"):
            needed = finding["tasks_needed"]
            found.append(
                f"At these rates, about {needed} holdout tasks would let {finding['suite']!r} ship."
                if needed
                else f"More tasks would not ship {finding['suite']!r}: it is not above the margin."
            )
    return found


def next_request(pack: Pack, made_by: dict[str, Any], findings: Sequence[Finding]) -> dict[str, Any]:
    """A request that can be sent as it is. `made_by` is the one that made the pack."""
    failed = [finding for finding in findings if finding["verdict"] == "FAIL"]
    if pack.recipe is None:
        why = "Train this pack on production's anchors and on the failures."
        return _surgery(why, {"model": pack.model, "base": pack.id})

    recipe = Recipe.model_validate(pack.recipe)
    change: dict[str, Any]
    if any(finding["type"] == "anchors" for finding in failed):
        if recipe.anchor_repeats == 0 or not (recipe.stratified and recipe.repair_steps):
            why, recipe, change = "Use the default recipe, which protects anchors.", Recipe(), {}
        else:
            why = "Give the anchors more of each step, and a longer repair."
            change = {
                "anchors_per_step": min(2 * recipe.anchors_per_step, 1024),
                "repair_steps": min(2 * recipe.repair_steps, 100_000),
            }
    elif any(
        finding.get("production") and finding["candidate"] < finding["production"] for finding in failed
    ):
        why = "Change the model less. A dataset of prompts like the holdout's, named as `spare`, helps more."
        change = {"learning_rate": pack.recipe["learning_rate"] / 2}
    else:
        why = "Train for longer. More train and holdout tasks would help more."
        change = {
            "epochs": min(2 * recipe.epochs, 1000),
            "min_steps": min(2 * pack.recipe["min_steps"], 100_000),
        }
    same = {name: made_by[name] for name in ("suites", "spare") if made_by.get(name)}
    changed = recipe.model_dump(exclude_defaults=True) | change
    return _surgery(why, {"model": pack.model, "base": pack.parent, **same, "recipe": changed})


def _surgery(why: str, body: dict[str, Any]) -> dict[str, Any]:
    return {"why": why, "method": "POST", "path": "/surgeries", "body": body}
