import random
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from packgate.schemas.recipes import Recipe
from packgate_workers.training.batches import plan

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
