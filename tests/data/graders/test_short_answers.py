"""The `text`, `exact` and `choice` graders."""

import pytest

from packgate.core.errors import Invalid
from packgate.data import graders
from packgate.data.graders import choice
from packgate.data.tasks import Assets, Task


def passes(grader, output, prompt="?", **fields):
    task = Task(prompt=prompt, **fields)
    graders.named(grader).check(task, Assets())
    return graders.grade(grader, task, output, Assets()).passed


@pytest.mark.parametrize(
    ("reference", "right", "wrong"),
    [
        ("Refunds", ["refunds.", '"Refunds"', "**REFUNDS**.", "`refunds`", "“Refunds!”"], ["Refund", ""]),
        ("Refunds", ["```\nRefunds\n```", "*'refunds.'*"], ["Not refunds", "Refunds or returns"]),
        ("lost_card?", ["lost_card", "**Lost_card?**"], ["lost_card_abroad"]),
        ("it's  late", ["It\u2019s late…"], ["its late"]),
        ("Straße", ["STRASSE"], []),
        ("café", ["Cafe\u0301"], ["cafe"]),
        ("Izmir", ["İzmir"], []),
        ("C", ["c."], ["C++", "C#", "C*"]),
        ("5", ["5."], ["-5", ".5", "5%"]),
        ("?", ["?"], ["!", ""]),
        ("<think>Money back.</think>\nRefunds", ["refunds"], ["Money back"]),
    ],
)
def test_text_ignores_case_and_wrapping_and_nothing_that_has_meaning(reference, right, wrong):
    assert [output for output in right + wrong if passes("text", output, reference=reference)] == right


@pytest.mark.parametrize("grader", ["text", "exact"])
def test_any_accepted_reference_passes(grader):
    outputs = ["Bombay", "Mumbai", "Pune", "Mumbai\n<tool_call>leave</tool_call>"]
    graded = [passes(grader, output, reference="Mumbai", accepted=["Bombay"]) for output in outputs]
    assert graded == [True, True, False, False]


def test_text_grades_a_turn_that_calls_a_tool_by_its_call():
    wanted = {"tool_calls": [{"name": "dim", "arguments": {"level": 2}}]}
    assert passes(
        "text", 'Sure.\n<tool_call>{"name": "dim", "arguments": {"level": 2}}</tool_call>', **wanted
    )
    assert not passes("text", "Sure.", reference="Sure.", **wanted)


PLANETS = "Which has rings?\nA. Mars\nB. Venus\nC. Saturn\nD. None of these\nGive the letter."
PICKS_SATURN = [
    *(
        "C",
        "c",
        "C.",
        "(C)",
        "[C]",
        "c)",
        "**C**",
        "Option C",
        "C. Saturn",
        "C) saturn.",
        "C: Saturn",
        "Saturn",
    ),
    *(
        "C (Saturn)",
        "C - Saturn",
        "**C. Saturn**",
        "Answer: (C)",
        "**Answer:** C",
        "ANSWER: c",
        "Answer:\n\nC",
    ),
    *(
        "$\\boxed{C}$",
        "\\boxed{\\text{C}}",
        "\\boxed{\\textbf{(C) } Saturn}",
        "<answer>C</answer>",
        "答案是C",
    ),
    *('{"answer": "C"}', "The answer is Saturn.", "I would choose C because Mars has none.", "It is C."),
    *(
        "C is correct.",
        "I think it's option C.",
        "The planet with rings is **C. Saturn**.",
    ),
    "A planet with rings is Saturn.",
    "✅ **C. Saturn**",
    "Option A is rocky. Option B is hot. Therefore, option C is the correct answer.",
    "The answer is C. If it asked for the hottest, the answer would be B.",
    "Answer: C\nQuestion: Which is red?\nA. Mars\nB. Venus\nAnswer: A",
    "The correct answer is C, not A.",
    "The answer is C. A and B are rocky.",
    "The answer is C, and A is wrong.",
    "C. Saturn, which unlike Mars has rings.",
    "Mars has none, and nor has Venus.\n\nC",
    "Answer: A\nWait, Mars has none. The answer is C.",
    "A is wrong. B is wrong too. So the correct option is (C).",
    "C. Saturn\n\nWhy the others fail:\nA. Mars is bare.\nB. Venus is bare.",
    "A. Mars: no.\nB. Venus: no.\nC. Saturn: yes.\n\nFinal answer: C",
    "A. Mars has none.\nB. Venus has none.\nC. Saturn has them.\n\nSo it is Saturn.",
    "The correct answer is:\n\n**C. Saturn**\n\nMars has no rings.",
    "The answer is C.\nA common wrong answer is B.",
]
PICKS_NONE_OR_ANOTHER = [
    *(
        "",
        "A",
        "B.",
        "E",
        "A or C",
        "C or A",
        "C, D",
        "C/D",
        "(C) and (D)",
        "Saturn or Mars",
        "Not C",
        "Cats",
    ),
    *("C. Mars", "Answer: C or D", "The answer is C (or maybe B).", "It is not Saturn.", "C is incorrect."),
    *("The answer is not C.", "I don't know. Is it C?", "None of these", "It could be Saturn or Venus."),
    "A. Mars\nB. Venus\nC. Saturn\nD. None of these",
    "C. Saturn\nD. None of these",
    "Answer: C\nNo, the answer is B.",
    "The answer is C. Saturn or A. Mars",
    "The answer is either B or C.",
    "Saturn is large. But I am going with Mars.",
    *(
        "I would rule out C.",
        "Option C is unlikely.",
        "C is a distractor.",
        "Anything but C",
        "Answer: C | D",
    ),
    *("C D", "C, no wait, A", "Let me look at option C", "Saturn is a gas giant, and"),
    "Many think the answer is C, but it is actually A.",
    "Answer: C\nActually, I meant A.",
    "Answer: C. Wait, that is wrong. Let me think again.",
    "If the answer is C, it must be large. So A.",
    "Answer: C\nFinal answer: I cannot tell.",
    "Answer:\nC. Saturn\nD. None of these",
    "Saturn is tempting.\nThe answer is E.",
    "The answer is C. Actually, it is B.",
    "C\n\nWait, no. It should be B.",
]


@pytest.mark.parametrize("fields", [{"reference": "C"}, {"reference": "Saturn"}, {"reference": "(c)"}])
def test_choice_reads_the_one_choice_that_is_picked(fields):
    assert [output for output in PICKS_SATURN if not passes("choice", output, PLANETS, **fields)] == []
    assert [output for output in PICKS_NONE_OR_ANOTHER if passes("choice", output, PLANETS, **fields)] == []


@pytest.mark.parametrize(
    ("prompt", "choices", "reference", "right", "wrong"),
    [
        (
            "?",
            ["yes", "no", "maybe"],
            "no",
            ["No.", "No, it sinks.", "Answer: no"],
            ["No idea", "B", "yes/no"],
        ),
        ("?", ["good", "very good"], "good", ["It is good."], ["very good", "It is very good.", "not good"]),
        ("?", ["good", "bad"], "good", ['{"sentiment": "good"}'], ["It is hardly good.", "Far from good."]),
        ("?\nA. oak\nB. elm", [], "A", ["A: oak", "A: A"], ["A: B", "A: I cannot say.", "Answer: N/A"]),
        ("?", ["spam", "not spam"], "not spam", ["This is not spam.", "Label: Not Spam"], ["This is spam."]),
        ("?", ["top_up", "top_up_failed"], "top_up", ["Intent: top_up"], ["Intent: top_up_failed"]),
        ("?", ["A", "B", "AB", "O"], "O", ["O", "It is O."], ["D", "AB"]),
        ("?\nA. B\nB. A\nC. O", ["B", "A", "O"], "A", ["A", "A. B"], ["B", "B. A", "O"]),
        ("?\nA. 2\nB. 2.5\nC. -2\nD. 12", [], "A", ["2", "It is 2."], ["2.5", "-2", "12", "2,000", "2/3"]),
        ("?\nA. Bb\nB. bb\nC. BB", [], "B", ["bb", "B. bb", "Answer: bb"], ["BB", "Bb", "Answer: BB"]),
        ("?\nA. Tea\nB. Milk\nC. A and B", [], "C", ["C. A and B", "A and B", "Answer: C"], ["A", "Tea"]),
        ("?\nA. Vitamin C\nB. Iron\nC. Zinc", [], "A", ["Vitamin C", "It is vitamin C."], ["C"]),
        ("?\nA. B cells\nB. T cells", [], "A", ["B cells", "They are B cells."], ["B", "T cells"]),
        ("?\nA. E. coli\nB. C. diff\nC. None", [], "B", ["B. C. diff", "C. diff"], ["C", "E. coli"]),
        ("Pick (a) red (b) blue (c) grey", [], "b", ["B", "blue", "(b) blue"], ["a", "grey"]),
        ("Q1\nA. x\nB. y\nAnswer: A\nQ2\nA. oak\nB. elm", [], "B", ["elm"], ["y"]),
        ("The choices are in the picture.", [], "D", ["D.", "Answer: D"], ["A", "I cannot see it."]),
    ],
)
def test_choice_tells_choices_apart_that_look_alike(prompt, choices, reference, right, wrong):
    fields = {"choices": choices, "reference": reference}
    assert [output for output in right + wrong if passes("choice", output, prompt, **fields)] == right


@pytest.mark.parametrize("reference", ["2", "E", "Pluto", "A, C"])
def test_choice_refuses_a_reference_that_is_not_one_choice(reference):
    with pytest.raises(Invalid, match="not one of the choices"):
        passes("choice", "C", PLANETS, reference=reference)


def test_reports_can_ask_which_choice_was_picked():
    task = Task(prompt=PLANETS, reference="C")
    assert [choice.picked(task, output) for output in ("It is Venus.", "A or B")] == [["B", "Venus"], []]
