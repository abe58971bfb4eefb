import subprocess
import sys

import pytest

from packgate.core.errors import Invalid
from packgate.data import graders
from packgate.data.tasks import Assets, Task


def graded(reference, outputs, prompt="?"):
    task = Task(prompt=prompt, reference=reference)
    graders.named("number").check(task, Assets())
    return [graders.grade("number", task, output, Assets()) for output in outputs]


def misjudged(reference, right, wrong):
    grades = graded(reference, right + wrong)
    return [
        (output, grade.detail)
        for output, grade in zip(right + wrong, grades, strict=True)
        if grade.passed != (output in right)
    ]


def test_the_stated_answer_comes_before_the_last_number():
    right = [
        "Final answer: 96 eggs in 8 boxes.",
        "**Final Answer:** 96\n\nCheck: 96 / 8 = 12",
        "### Final Answer\n\nIn 8 boxes there are **96** eggs, 12 to a box.",
        "Final answer: 8 * 12 = 96",
        "Final answer: 8 boxes of 12 hold 96 eggs.",
        "Final Answer: The final answer is $96$. I hope that all 3 steps help.",
        "The answer is 96 (8 boxes of 12).",
        "The answer is 96 because 96 / 12 = 8.",
        "The answer is 96, not 84.",
        "The answer is 84. No, wait. The answer is 96.",
        "Answer: There are 8 boxes. Each has 12. That makes 96.",
        "Answer: 8 boxes hold 12 each.\nSo 8 * 12 = 96.",
        "Answer:\n1. Take 8 boxes.\n2. Multiply, for 96.",
        "#### 1. Boxes\nThere are 8.\n#### 2. Eggs\nThere are 96.",
        "8 * 12\n#### 96\nDone in 1 step.",
        "<answer>96</answer> Confidence: 0.9",
        '{"answer": 96, "confidence": 0.9}',
        "She has **96 eggs** in her 8 boxes.",
        "**Step 2:** 8 boxes make 96",
        "With **8** boxes, she has 96 eggs.",
        "\\boxed{84} was wrong.\nIt is \\boxed{96} for 8 boxes.",
        "\\boxed{x = 96}",
        "\\boxed{8 \\times 12 = 96}",
        "\\boxed{\\text{96 eggs}}",
        "\\boxed{\\textbf{96}}",
        "I put it in \\boxed{}: 96",
        "\\[ \\text{Total} = 8 \\times 12 = 96 \\text{ eggs} \\]",
        "\\begin{align*} t &= 8 \\cdot 12 \\\\ &= 96 \\end{align*}",
        "It is $80 + $16 = $96.",
        "One costs $12, and 8 cost $96, so she pays in $.",
        "It costs US$96.00.",
        "She has 96, not 84.",
        "It rises from 84 to 96.",
        "If each holds 12, the answer is 96. That took 2 steps.",
        "\\boxed{84}\n\nWait, that is wrong. It is 96.",
        "Answer: 96\n\nQuestion: Tom has 5 eggs.\nAnswer: 5",
        "Sure!\nQuestion: how many are in 8 boxes?\nAnswer: 96",
    ]
    wrong = [
        "Final answer: 84. Some say 96.",
        "The answer is 84, not 96.",
        "The answer is 96 or 84.",
        "The answer is 84 or 96.",
        "\\boxed{84} or \\boxed{96}",
        "\\boxed{96, 84}",
        "\\boxed{96x}",
        "\\boxed{x > 96}",
        "\\boxed{x \\neq 96}",
        "\\boxed{\\sqrt{96}}",
        "It is √96.",
        "It is 2^96.",
        "It is 96π.",
        "It is $\\frac{1}{96}$.",
        "\\boxed{\\text{none}} of the 96",
        *(
            "84 or 96",
            "It is not 96.",
            "Between 90 and 96",
            "It is less than 96.",
            "x < 96",
            "±96",
            "Step 96:",
        ),
        *("1 / 96", "x/96", "\\boxed{x/96}", "\\boxed{96 x}", "The answer is 96 + 2.", "Answer: 96-100"),
        *("Answer: 96, 97, 98", "The answer is 96 to 100.", "96k", "$96M", "\\boxed{96 \\text{ million}}"),
        "The answer is 96.\nWait, I made a mistake. It should be 84.",
        "",
    ]
    assert misjudged("96", right, wrong) == []


@pytest.mark.parametrize(
    ("reference", "right", "wrong"),
    [
        (
            "-15",
            ["-€15", "€-15", "\u2212US$15", "negative 15", "答案是-15", "**-15**", "x=-15"],
            ["15", "5-15"],
        ),
        (
            "15",
            ["- 15 apples", "20 minus 15", "15°", "15^\\circ", "15 cm2"],
            ["-¥15", "minus 15", "10\u201315"],
        ),
        ("15", ["15 m^2", "15 m/s²", "$15\\,\\mathrm{cm}^3$", "\\boxed{15\\text{ km/h}}"], ["15²", "1,15"]),
        ("1250000", ["1.250.000", "1 250 000", "1'250'000", "12,50,000", "1{,}250{,}000"], ["1,250"]),
        ("1250000", ["1.25 million", "1.25e6", "1.25 \u00d7 10⁶", "$1.25 \\times 10^{6}$"], ["1.25 billion"]),
        ("1234.5", ["1.234,50 €", "1 234,5", "$1,234.50", "1234,5"], ["1,234", "5"]),
        (
            "2.5",
            ["2,5", "2 1/2", "2½", "5/2", "\\boxed{2\\frac{1}{2}}", "\\boxed{2{,}5}"],
            ["5", "1/2", "25"],
        ),
        ("0.125", ["0,125", ".125", "12.5%", "\\frac18", "\\(\\dfrac{1}{8}\\)"], ["125", "0.13", "8"]),
        ("40%", ["40", "0.4", "40 percent", "\\boxed{40\\%}", "2/5"], ["0.4%", "4"]),
        (
            "\\frac{2}{3}",
            ["2/3", "0.666667", "\\boxed{\\tfrac{4}{6}}"],
            ["0.67", "3", "\\boxed{-\\frac{2}{3}}"],
        ),
        ("0.30000000000000004", ["0.3"], ["0.3000001"]),
        ("100000000000000001", ["100000000000000001"], ["100000000000000000", "1e17"]),
        (
            "2 \\times 10^{-9}",
            ["2e-9", "\\boxed{\\frac{2}{10^9}}"],
            ["3e-9", "0", "\\boxed{\\frac{3}{10^9}}"],
        ),
        (
            "3\\sqrt{5}",
            ["\\boxed{\\sqrt{45}}", "So $d = 3\\sqrt{5}$.", "3√5 cm", "3*sqrt(5)"],
            ["5", "3", "6.7"],
        ),
        ("\\frac{\\pi}{4}", ["π/4", "The answer is $\\frac{1}{4}\\pi$."], ["4", "\\boxed{\\frac{1}{4}}"]),
        ("(2, 7]", ["\\boxed{(2,7]}", "It is $(2, 7]$."], ["7", "\\boxed{[2, 7]}"]),
        (
            "(2,7)",
            ["\\boxed{(2, 7)}", "\\boxed{\\left(2,7\\right)}", "It is (2, 7)."],
            ["2.7", "\\boxed{(7,2)}"],
        ),
        ("1, -3", ["\\boxed{-3, 1}", "$\\boxed{1}$ and $\\boxed{-3}$"], ["\\boxed{-3}"]),
        ("x^2 + 1", ["\\boxed{1 + x^2}"], ["1", "\\boxed{x + 1}"]),
        ("y = 2x + 1", ["\\boxed{y = 1 + 2x}"], ["\\boxed{y = 3x + 1}", "1"]),
        ("x + y = 1", ["\\boxed{x + y = 1}"], ["\\boxed{x - y = 1}", "\\boxed{xy = 1}"]),
        ("Half of 30 is 15, so \\boxed{15} in 2 steps.", ["15"], ["2"]),
        ("He buys 4 pens at 3 each, and so he pays 12.", ["12"], ["4"]),
        ("12 kg", ["12"], ["1"]),
        ("$1,200", ["1200"], ["200"]),
    ],
)
def test_a_number_is_read_in_any_notation(reference, right, wrong):
    assert misjudged(reference, right, wrong) == []


def test_a_scale_is_dropped_only_where_the_question_asks_in_it():
    assert graded("4", ["4 million"], "How many millions live there?")[0].passed
    assert not graded("4", ["4 million"], "How many live there?")[0].passed


@pytest.mark.parametrize(
    "reference",
    ["7,5", "7,5 kg", "#### 7,5", "3-4", "10:30", "2031-04-05", "4/5/2031", "3 or 4", "2 hours 5 minutes"],
)
def test_a_reference_that_can_be_read_two_ways_is_refused(reference):
    with pytest.raises(Invalid, match=r"ambiguous|more than one number"):
        graded(reference, [])


@pytest.mark.parametrize("reference", ["many", "#DIV/0!", "\\frac{1}{"])
def test_a_reference_with_no_value_is_refused(reference):
    with pytest.raises(Invalid, match="reference"):
        graded(reference, [])


def test_a_formula_that_takes_for_ever_runs_out_of_time_in_any_thread():
    (grade,) = graders.pool.submit(graded, "\\sqrt{2}", ["\\boxed{9^{9^{9^{9}}} + 1}"]).result()
    assert grade.reason in ("time", "memory")


def test_plain_numbers_need_neither_sympy_nor_a_sandbox():
    program = """
import sys
from packgate.data import graders, tasks
sys.platform = "darwin"
task = tasks.Task(prompt="?", reference="0.5")
assert graders.grade("number", task, r"\\boxed{\\frac{1}{2}}", tasks.Assets()).passed
assert "sympy" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_end_of_a_name_or_a_version_is_no_answer():
    assert misjudged("18", ["It is 18."], ["It is COVID-18", "Use v1.2.18"]) == []
