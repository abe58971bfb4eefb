import pytest

from packgate.critics import labels
from packgate.critics.labels import Rollout
from packgate.data import dataset_file
from packgate.data.tasks import Task
from packgate.schemas.requests import RolloutRequest

CHAT = [{"role": "user", "content": "Is it right?"}]
# The planner was right. Both stages, the verdict alone, the fix alone, and neither.
FOUR = [
    Rollout(CHAT, "correct", f"{why}. Conclude: {said}.", said, "", reason, "")
    for why, said, reason in [
        ("a", "correct", None),
        ("b", "correct", "error"),
        ("c", "incorrect", None),
        ("d", "incorrect", "error"),
    ]
]


@pytest.mark.parametrize(
    ("kind", "weight", "expected"),
    [
        ("two_stage", 0.6, "a"),
        ("verdict", 0.6, "ab"),
        ("fix", 0.6, "ac"),
        ("mixed", 0.6, "ab"),
        ("mixed", 0.3, "ac"),
    ],
)
def test_each_kind_of_labels_chooses_its_critiques(kind, weight, expected):
    assert (
        "".join(
            one.critique[0] for one, good in zip(FOUR, labels.chosen(FOUR, kind, weight), strict=True) if good
        )
        == expected
    )


def test_mixed_labels_find_pairs_where_no_critique_passes_both_stages():
    assert not any(labels.chosen(FOUR[1:], "two_stage", 0.6))
    assert labels.chosen(FOUR[1:], "mixed", 0.6) == [True, True, False]


def test_pairs_are_all_chosen_times_all_rejected_and_split_by_task():
    tasks = [Task(id=str(n), prompt=f"task {n}") for n in range(41)]
    request = RolloutRequest(loop="l", suite="s", test_share=0.25)
    rows = labels.preference_rows(tasks, [FOUR * 2] * 40 + [FOUR[:1] * 8], request)
    found = dataset_file.statistics(rows)
    assert (len(rows), sum(found["pairs"].values()), found["pairs"]["test"] % 12) == (40, 40 * 2 * 6, 0)
    assert 0 < found["pairs"]["test"] < found["pairs"]["train"]
    assert (found["says_correct"]["chosen"], found["gap"]) == (1, pytest.approx(2 / 3))
