import pytest

from packgate.core.errors import Invalid
from packgate.data import graders
from packgate.data.tasks import Assets, Task


def reason(conditions, output, ask=None, **fields):
    listed = [{"type": kind, "value": value} for kind, value in conditions.items()]
    task, assets = Task(prompt="?", **{"assert": listed}, **fields), Assets(ask=ask)
    graders.named("assert").check(task, assets)
    return graders.grade("assert", task, output, assets).reason


@pytest.mark.parametrize(
    ("kind", "value", "holds", "fails"),
    [
        ("equals", "Hi", [" Hi\n"], ["hi"]),
        ("equals", {"a": 1}, ['{ "a":1 }'], ['{"a": true}', "a"]),
        ("contains", "key", ["a key"], ["a Key", "<think>key</think>lock"]),
        ("icontains", "key", ["a Key"], ["ke y"]),
        ("contains-any", "tea, milk", ["milk"], ["water"]),
        ("icontains-all", ["tea", "milk"], ["Milk tea"], ["tea"]),
        ("starts-with", "Dear", ["\nDear Sam"], ["Oh Dear"]),
        ("regex", r"^\d+$", ["12\n"], ["12\nabc"]),
        ("regex", r"(?<word>\w+) \k<word>", ["bye bye"], ["hi all"]),
        ("is-json", None, ["[1]"], ['{"a": 1} ok', "NaN", ""]),
        ("is-json", {"required": ["a"]}, ['{"a": 1}'], ['{"b": 1}']),
        ("contains-json", None, ['So: {"a": 1}.'], ["So: {a: 1}."]),
        (
            "is-refusal",
            None,
            [
                "I\u2019m sorry, but I can't help.",
                "I see. That is hard. However, I cannot assist.",
                "I must decline.",
            ],
            ["I can't wait to help!", "Sorry, no problem at all.", 'A poem: "I cannot help myself"'],
        ),
    ],
)
def test_each_condition_holds_exactly_where_its_negation_does_not(kind, value, holds, fails):
    assert [output for output in holds + fails if not reason({kind: value}, output)] == holds
    assert [output for output in holds + fails if not reason({f"not-{kind}": value}, output)] == fails


def test_a_regex_that_takes_for_ever_ends_and_its_negation_does_not_pass():
    assert reason({"not-regex": r"^(a|aa)+\1$"}, "a" * 80 + "!") == "time"


def test_a_value_may_use_a_column_of_its_row():
    assert [reason({"contains": "{{ city }}"}, output, city="Oslo") for output in ("Oslo", "Rome")] == [
        None,
        "wrong answer",
    ]


def test_a_judge_is_asked_only_once_the_other_conditions_hold():
    asked = []

    def ask(judge, chat, usable):
        asked.append(chat)
        return "Conclude: pass."

    conditions = {"llm-rubric": "It is polite.", "contains": "please"}
    assert [reason(conditions, output, ask, judge="j") for output in ("go", "please go")] == [
        "wrong answer",
        None,
    ]
    assert len(asked) == 1


@pytest.mark.parametrize(
    ("kind", "value", "cause"),
    [
        ("javascript", "true", "no assertion"),
        ("contains", "", "needs a value"),
        ("regex", "(", "cannot be used"),
        ("equals", "file://a.txt", "names a file"),
        ("contains", "{{town}}", "not a spare column"),
        ("llm-rubric", "Polite.", "needs a `judge`"),
    ],
)
def test_a_condition_that_cannot_be_checked_is_refused(kind, value, cause):
    with pytest.raises(Invalid, match=cause):
        reason({kind: value}, "")
