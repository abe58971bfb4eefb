import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from packgate.schemas.recipes import Recipe
from packgate.schemas.requests import TrainingRequest
from packgate_workers.training.batches import filling_a_card, plan

sizes = st.lists(st.integers(1, 40), min_size=1, max_size=3)


def rows(kind, counts):
    return {f"s{suite}": [(kind, suite, n) for n in range(count)] for suite, count in enumerate(counts)}


@given(sizes, sizes, st.integers(1, 8), st.none() | st.integers(1, 3))
def test_stratified_steps_all_have_an_anchor_and_the_suites_take_turns(
    failures, anchors, batch_size, repeats
):
    recipe = Recipe(batch_size=batch_size, anchor_repeats=repeats, min_steps=30)
    steps = plan(rows("failure", failures), rows("anchor", anchors), recipe, random.Random(0))
    seen = Counter(row for step in steps for row in step)
    turns = Counter(suite for kind, suite, _ in seen.elements() if kind == "anchor").values()

    assert all({kind for kind, *_ in step} == {"failure", "anchor"} for step in steps)
    assert len(seen) == sum(failures) + sum(anchors)
    assert max(turns) - min(turns) <= 1
    assert min(count for row, count in seen.items() if row[0] == "anchor") >= (
        repeats * recipe.epochs if repeats else 1
    )
    assert len(steps) >= recipe.min_steps


def test_unstratified_repeats_each_anchor_exactly_so_often():
    recipe = Recipe(stratified=False, anchor_repeats=5, epochs=2, min_steps=0)
    steps = plan(rows("failure", [7]), rows("anchor", [3]), recipe, random.Random(0))
    assert {(row[0], count) for row, count in Counter(row for step in steps for row in step).items()} == {
        ("failure", 2),
        ("anchor", 10),
    }


@pytest.mark.parametrize(
    ("asked", "rows", "tokens", "size"),
    [
        ({}, 100_000, 128, 32),
        ({}, 2_000, 128, 12),
        ({}, 300, 128, 4),
        ({}, 100_000, 8_000, 4),
        ({"batch_size": 4}, 100_000, 128, 4),
        ({"accumulation": 8}, 100_000, 128, 4),
        ({"max_steps": 900}, 100_000, 128, 4),
    ],
)
def test_a_step_fills_a_card_only_if_enough_are_left_and_none_was_asked_for(asked, rows, tokens, size):
    stored = TrainingRequest(dataset="chats", method="sft", recipe=asked).stored()
    assert filling_a_card(TrainingRequest(**stored).recipe, [tokens] * rows) == size
