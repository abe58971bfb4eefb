from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from packgate.schemas.recipes import Recipe
from packgate_workers.surgery.choice import Measured, choose

WEEKLY = Measured(
    failures=42,
    anchors=358,
    distance=1,
    code=False,
    base_is_production=True,
    width=576,
    parameters=135_000_000,
)
COLD = replace(WEEKLY, failures=200, anchors=0, distance=4)


def mix(recipe):
    return recipe.batch_size, recipe.epochs, recipe.learning_rate


def test_a_classifier_is_trained_more_gently_the_more_it_has_to_keep():
    cold, weekly = choose(Recipe(), COLD).recipe, choose(Recipe(), WEEKLY).recipe
    assert mix(cold) == (8, 8, 0.001)
    assert (*mix(weekly), weekly.stratified) == (8, 4, 0.00046, False)
    assert (weekly.layers, weekly.own_prompts) == ("all", 0)
    assert [(one.general_kl, one.general_per_step) for one in (cold, weekly)] == [(1, 2), (0.37, 1)]


@pytest.mark.parametrize("other", [{"code": True}, {"distance": 20}, {"base_is_production": False}])
def test_code_far_answers_and_another_base_are_learnt_one_by_one(other):
    chosen = choose(Recipe(), replace(WEEKLY, failures=20, **other))
    assert chosen.recipe == Recipe(learning_rate=0.003, min_steps=30)


@pytest.mark.parametrize(
    ("asked", "anchors", "share"),
    [({}, 5, 0.5), ({}, 0, 0), ({"lead": 0}, 5, 0), ({"steering": 128}, 5, 0), ({"set_aside": 0}, 5, 0)],
)
def test_of_many_code_failures_some_are_set_aside_if_there_is_something_to_keep(asked, anchors, share):
    assert choose(Recipe(**asked), replace(WEEKLY, code=True, anchors=anchors)).recipe.set_aside == share


def test_a_classifier_that_asks_for_anchors_in_every_step_gets_them():
    recipe = choose(Recipe(stratified=True), WEEKLY).recipe
    assert (recipe.stratified, recipe.batch_size, recipe.anchors_per_step) == (True, 1, 7)
    assert choose(Recipe(anchors_per_step=3), WEEKLY).recipe.stratified


def test_a_field_that_is_set_stays_even_at_its_default_and_is_not_reported_as_chosen():
    chosen = choose(Recipe(layers="upper", epochs=5, rank=8, learning_rate=None), WEEKLY)
    recipe, reasons = chosen.recipe, " ".join(chosen.reasons)
    assert (recipe.layers, recipe.epochs, recipe.rank, recipe.alpha) == ("upper", 5, 8, 64)
    assert "42 of the 400" in reasons
    assert "learning_rate 0.00046" in reasons
    assert not any(name in reasons for name in ("layers", "epochs", "rank", "alpha"))


@given(st.integers(1, 10**6), st.integers(0, 10**6), st.integers(8, 20_000), st.booleans())
def test_the_chosen_recipe_is_valid_and_gives_itself_when_sent_again(failures, anchors, width, stratified):
    measured = replace(WEEKLY, failures=failures, anchors=anchors, width=width)
    recipe = choose(Recipe(stratified=stratified), measured).recipe
    sent = recipe.model_dump()
    assert choose(Recipe.model_validate(sent), measured).recipe.model_dump() == sent
