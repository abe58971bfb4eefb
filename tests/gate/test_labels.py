import pytest

import fakes
from packgate.checks.pairs import Pair
from packgate.data import graders
from packgate.data.suites import Opened
from packgate.data.tasks import Assets, Task
from packgate.gate import labels


def summary(grader, rows, **fields):
    """A row is the accepted answers, production's output and the candidate's. The real grader grades."""
    tasks = [
        Task(id=f"t{n}", prompt=f"q{n}", reference=right[0], accepted=right[1:], split="holdout", **fields)
        for n, (right, _, _) in enumerate(rows)
    ]

    def graded(task, output):
        return [fakes.answer(graders.grade(grader, task, output, Assets()).passed, output)] if output else []

    pairs = [
        Pair(task.id, graded(task, before), graded(task, after))
        for task, (_, before, after) in zip(tasks, rows, strict=True)
    ]
    return labels.summary(Opened("s", grader, tuple(tasks), Assets()), "holdout", pairs)


ROWS = [
    (["Billing"], "Billing", "Billing."),
    (["Billing"], "Billing", "refund"),
    (["billing"], "Refund", "money back"),
    (["Billing"], "Billing", "Sorry to hear that"),
    (["Refund", "money back"], "Billing", "Refund"),
    (["Refund"], "Refund", "Refund"),
]


def test_it_gives_each_labels_recall_the_confusions_and_the_answers_that_are_no_label():
    found = summary("text", ROWS)
    assert found["recall"] == {
        "Billing": {"tasks": 4, "production": 0.75, "candidate": 0.25},
        "Refund": {"tasks": 2, "production": 0.5, "candidate": 1},
    }
    assert found["confusions"] == [
        {"reference": "Billing", "answer": "Refund", "production": 1, "candidate": 2}
    ]
    assert (found["no_label"], found["not_labels"]) == (1, [{"answer": "Sorry to hear that", "count": 1}])


def test_the_right_label_in_a_form_that_the_grader_refuses_is_no_label():
    assert {"answer": "Billing.", "count": 1} in summary("exact", ROWS)["not_labels"]


def test_a_first_pack_has_nothing_before_it():
    found = summary("text", [(right, None, after) for right, _, after in ROWS])
    assert (found["recall"]["Refund"]["production"], found["confusions"][0]["production"]) == (None, None)


def test_a_choice_is_read_as_its_grader_reads_it():
    rows = [([right], right, "Answer: (B)") for right in "AABB"] + [(["A"], "A", "A or B")]
    found = summary("choice", rows, choices=["red", "blue"])
    assert found["confusions"] == [{"reference": "A", "answer": "B", "production": 0, "candidate": 2}]
    assert found["no_label"] == 1


@pytest.mark.parametrize(
    ("grader", "references"), [("text", "abcdef"), ("text", "aaaaaa"), ("number", "121212")]
)
def test_other_suites_have_no_labels(grader, references):
    assert summary(grader, [([one], one, one) for one in references]) is None
