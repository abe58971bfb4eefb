"""What a report tells its reader: what its figures do not show, and the next thing to try."""

from collections.abc import Sequence
from typing import Any

from packgate.checks import Finding
from packgate.schemas.recipes import Optimising, Recipe, TrainingRecipe
from packgate.schemas.responses.reports import Holdout, NextPath, NextRequest
from packgate.storage.tables import Dataset, Job, Pack

Request = dict[str, Any]


def notes(
    pack: Pack, training: dict[str, Any] | None, findings: Sequence[Finding], holdout: Holdout
) -> list[str]:
    found = []
    if all(finding["type"] == "anchors" for finding in findings):
        found.append(
            "This gate has nothing but anchors. They are trained on, so the verdict says nothing "
            "about tasks that the pack has not seen. Add holdout tasks and a `compare` check."
        )
    if pack.source:
        found.append("The pack was imported, and its training data is unknown: it may include the holdout.")
    if training:
        found += _on_training(training)
    if holdout["left_out"]:
        found.append(
            f"Holdout tasks left out, as one of the packs was trained on them: {holdout['left_out']}. "
            "One that this pack was trained on counts only where it is lost."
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


def _on_training(record: dict[str, Any]) -> list[str]:
    found = list(record.get("chosen", []))
    if record["steps"] < record["planned_steps"]:
        steps = "{steps:,} of {planned_steps:,} steps".format_map(record)
        found.append(f"Training stopped at its time limit, after {steps}.")
    if record["not_finite_at"]:
        steps = ", ".join(map(str, record["not_finite_at"]))
        found.append(
            f"The loss was not finite at step {steps}. Training went back to a checkpoint, at half the rate."
        )
    return found


def next_request(
    pack: Pack, made_by: Job, dataset: Dataset | None, findings: Sequence[Finding]
) -> NextRequest:
    """A request that can be sent as it is."""
    failed = [finding for finding in findings if finding["verdict"] == "FAIL"]
    if made_by.kind == "training" and dataset:
        return _after_training(pack, made_by.request, dataset, failed)
    if made_by.kind == "surgery":
        return _after_surgery(pack, made_by.request, failed)
    for finding in findings:
        if loop := finding.get("loop"):
            body = {"model": pack.model, "base": pack.id, "loop": loop, "suite": finding["suite"]}
            return _post("Sample this critic, and train it by ORPO on the result.", "/rollouts", body)
    why = "Train this pack on production's anchors and on the failures."
    return _post(why, "/surgeries", {"model": pack.model, "base": pack.id})


def _after_training(pack: Pack, request: Request, dataset: Dataset, failed: list[Finding]) -> NextRequest:
    sampled = dataset.stats.get("rollouts")
    if failed and sampled and sampled["asked"]["labels"] != "mixed":
        why = "Label the same critiques by a mix of both stages, then train on that dataset."
        again = {"labels": "mixed", "name": None, "base": sampled["pinned"]["pack"]}
        return _post(why, "/rollouts", sampled["asked"] | again)
    if any(finding["type"] == "anchors" for finding in failed):
        why = "Win the lost anchors back, by a surgery on this pack."
        return _post(why, "/surgeries", {"model": pack.model, "base": pack.id})
    why, recipe = _adjusted(TrainingRecipe.model_validate(pack.recipe), failed)
    return _post(why, "/training-jobs", request | {"base": pack.parent, "recipe": recipe})


def _after_surgery(pack: Pack, request: Request, failed: list[Finding]) -> NextRequest:
    recipe = Recipe.model_validate(pack.recipe)
    again = request | {"base": pack.parent}
    if not any(finding["type"] == "anchors" for finding in failed):
        why, changed = _adjusted(recipe, failed)
    elif recipe.anchor_repeats == 0 or not (recipe.stratified and recipe.repair_steps):
        return _post("Use the default recipe, which protects anchors.", "/surgeries", again | {"recipe": {}})
    else:
        why = "Give the anchors more of each step, and a longer repair."
        changed = recipe.model_dump(exclude_defaults=True) | {
            "anchors_per_step": min(2 * recipe.anchors_per_step, 1024),
            "repair_steps": min(2 * recipe.repair_steps, 100_000),
        }
    # A field that was set to its default must stay set, or the surgery would choose it from the data.
    return _post(why, "/surgeries", again | {"recipe": request["recipe"] | changed})


def _adjusted(recipe: Optimising, failed: list[Finding]) -> tuple[str, dict[str, Any]]:
    used = recipe.model_dump(exclude_defaults=True)
    if any(_changed_too_much(finding) for finding in failed):
        return "Change the model less.", used | {"learning_rate": used["learning_rate"] / 2}
    limits = {"epochs": 1000, "min_steps": 100_000, "max_steps": 10_000_000}
    longer = {
        name: min(2 * getattr(recipe, name), most) for name, most in limits.items() if getattr(recipe, name)
    }
    return "Train for more epochs. More train and holdout tasks would help more.", used | longer


def _changed_too_much(failed: Finding) -> bool:
    if failed["type"] == "compare" or failed["type"] == "floor":
        return (failed["candidate"] or 0) < (failed["production"] or 0)
    return True


def _post(why: str, path: NextPath, body: Request) -> NextRequest:
    return NextRequest(why=why, method="POST", path=path, body=body)
