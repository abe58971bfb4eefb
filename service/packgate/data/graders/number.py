"""The last number in the output equals the last number in the reference."""

import re
from fractions import Fraction

from packgate.core.errors import Invalid
from packgate.data.answers import Answer
from packgate.data.graders.grade import Grade, right_if
from packgate.data.tasks import Assets, Task

_NUMBER = re.compile(
    r"""(?P<minus>(?<![\w)])[-\u2212]\$?)?  # not the dash of 3-4
        (?P<digits>(?:\d{1,3}(?:,\d{3}){1,30}(?!\d)|\d{1,100})(?:\.\d{1,100})?|(?<![\w.])\.\d{1,100})
        (?P<exponent>[eE][-+]?\d{1,3}(?!\d))?
        (?:/(?P<denominator>[1-9]\d{0,100})(?!\.?\d))?""",
    re.X | re.A,
)


def last_number(text: str) -> Fraction | None:
    if not (found := _NUMBER.findall(text)):
        return None
    minus, digits, exponent, denominator = found[-1]
    return (-1 if minus else 1) * Fraction(digits.replace(",", "") + exponent) / int(denominator or 1)


def check(task: Task, assets: Assets) -> None:
    if last_number((task.reference or "").replace("#DIV/0!", "")) is None:
        raise Invalid("the number grader needs a `reference` with a number in it.")
    if re.fullmatch(r"\s*-?[\d.]+,(\d{1,2}|\d{4,})\s*", task.reference or ""):
        raise Invalid(f"the reference {task.reference!r} is ambiguous. Write decimals with a point.")


def grade(task: Task, answer: Answer, assets: Assets) -> Grade:
    found = last_number(answer.text)
    detail = "It has no number." if found is None else f"Its last number is {found}."
    return right_if(found == last_number(task.reference or ""), detail)
