import itertools
from collections import Counter

import numpy as np
import pytest
from scipy.stats import multinomial

from packgate.checks import metrics, stats


def compare(won, lost, tasks, margin):
    return stats.compare([[1]] * won + [[-1]] * lost + [[0]] * (tasks - won - lost), margin)


@pytest.mark.parametrize(
    ("won", "lost", "tasks", "margin", "verdict"),
    [
        (5, 0, 5, 0.01, "WEAK_PASS"),
        (6, 0, 6, 0.01, "SHIP"),
        (0, 0, 50, -0.02, "WEAK_PASS"),
        (0, 0, 400, -0.02, "SHIP"),
        (0, 1, 50, -0.02, "FAIL"),
        (0, 1, 1000, -0.02, "SHIP"),
    ],
)
def test_too_little_evidence_is_never_ship(won, lost, tasks, margin, verdict):
    assert compare(won, lost, tasks, margin).verdict == verdict


@pytest.mark.parametrize("margin", [0.01, 0, -0.02, -0.1])
@pytest.mark.parametrize("tasks", [5, 12, 40, 200, 400, 1500])
def test_a_pack_that_is_no_better_ships_at_most_once_in_forty(tasks, margin):
    """The chance is summed exactly, over the outcomes that the small-sample test lets through."""
    for win_rate in (0, 0.01, 0.05, 0.2, 0.45):
        loss_rate = win_rate - min(0, margin)
        ships = []
        for won in range(tasks + 1):
            # More losses never help, so the most that still ship can be found by bisection.
            low, high = -1, tasks - won
            while low < high:
                lost = (low + high + 1) // 2
                sums = np.repeat([1, -1, 0], [won, lost, tasks - won - lost])
                low, high = (
                    (lost, high) if stats._enough_evidence(sums, np.ones(tasks), margin) else (low, lost - 1)
                )
            ships += [(won, lost, tasks - won - lost) for lost in range(low + 1)]
            if won > win_rate * tasks + 6 * (win_rate * tasks) ** 0.5 + 6:
                break
        rates = [win_rate, loss_rate, max(0, 1 - win_rate - loss_rate)]
        assert not ships or multinomial.pmf(ships, tasks, rates).sum() <= 0.025


@pytest.mark.parametrize("tasks", [5, 10, 20, 52, 200, 1500])
def test_in_a_simulation_equal_packs_ship_at_most_once_in_forty(tasks):
    production, candidate = np.random.default_rng(tasks).random((2, 1000, tasks)) < 0.5
    outcomes = Counter(zip((candidate > production).sum(1), (candidate < production).sum(1), strict=True))
    shipped = [
        n
        for (won, lost), n in outcomes.items()
        if won > lost and compare(won, lost, tasks, 0.01).verdict == "SHIP"
    ]
    assert sum(shipped) <= 25


def test_tasks_of_one_group_are_one_piece_of_evidence():
    assert stats.compare([[1]] * 20 + [[0]] * 20, 0.01).verdict == "SHIP"
    assert stats.compare([[1] * 20, [0] * 20], 0.01).verdict == "WEAK_PASS"


def test_the_number_of_tasks_needed_would_ship():
    scale = -(-compare(5, 3, 52, 0.01).tasks_needed // 52) + 1
    assert compare(5 * scale, 3 * scale, 52 * scale, 0.01).verdict == "SHIP"
    assert compare(5 * scale // 2, 3 * scale // 2, 26 * scale, 0.01).verdict == "WEAK_PASS"
    assert compare(3, 5, 52, 0.01).tasks_needed is None


def test_pass_at_k_is_the_mean_over_all_subsets():
    subsets = list(itertools.combinations([True, True, False, False, False, False], 3))
    assert metrics.pass_at_k(6, 2, 3) == pytest.approx(sum(map(any, subsets)) / len(subsets))
