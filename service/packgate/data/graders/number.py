"""The number that the output states as its answer, or else its last one, equals the reference's."""

import re

from packgate.core.errors import Invalid
from packgate.data import sandbox
from packgate.data.answers import Answer, references
from packgate.data.graders import numerals, statements
from packgate.data.graders.grade import Grade, right_if
from packgate.data.graders.numerals import NUMBER, Number
from packgate.data.tasks import Assets, Task

# A plain number, or a formula in LaTeX.
Value = Number | str

_BOX = re.compile(r"\\(?:boxed|fbox)\s*\{")
_BETWEEN_BOXES = re.compile(r"(?:[\s$,]|\\[()]|\bor\b|\band\b)*")
_FINAL = re.compile(
    r"final answer(?: is)?[*_]*(?::|(?<=is)|(?=\n))|<answer>|^####(?= *[^\sA-Za-z]+ *$)", re.I | re.M
)
_STATED = re.compile(r"\banswer(?: is\b:?|[*_\"]*:)(?!\s*\n\s*1[.)] )", re.I)
_CLAUSE_END = re.compile(
    r"(?<=[\w)*$%])[.;!]\s|[,;:]? (?:because|since|which|as|not|but|so)\b|\n|</| \((?=\w)"
)
_BEFORE_NUMBER = re.compile(r"(?:[\s*_:$£€¥₹≈]|\\[(\[]|about|approximately|exactly|[a-z] ?=)*")
# What makes a number one of several, a bound, a part of a sum, a heading or a name, and so no answer.
_HEDGE_AFTER = re.compile(
    r"(?:[^\d\n]{0,15}\bor(?: maybe| perhaps)? | ?[-+*\u00d7÷] ?| to |, (?=[\d., ]+\Z))[*$£€]*-?\d"
)
_HEDGE_BEFORE = re.compile(
    r"""(?:\d[^\d\n.]{0,15}\bor(?:\ maybe|\ perhaps)?\ |\bbetween\ \S+\ and\ |\d(?:\ ?[-+\u00d7÷]\ ?|\ \*\ |:)
        |\b(?:than|step|question)\ |(?:(?<![<\w/])[a-z]|\ )[<>]=?\ ?|[≤≥≠±]\ ?|\w/
        |(?-i:[A-Z]{2})-|\d\.)[*$£€]*\Z""",
    re.X | re.I,
)
_DENIED = re.compile(r"(?:\bnot|n't)(?: be)? [*$£€]*-?\d[\d,]*(?:\.\d+)?")
_GOES_ON = re.compile(r"=|\b(?:is|are|has|have|(?:equal|make|give|leave|hold|cost|earn)s?)\b.*\d")
_TUPLE = re.compile(r"[(\[]-?[\d.]+(?:, -?[\d.]+)+[)\]]")
_MATH = re.compile(
    r"\$\$(.{1,500}?)\$\$|\\\[(.{1,500}?)\\\]|\\\((.{1,500}?)\\\)|\$([^$\n]{1,300})\$(?!\d)", re.S
)
# A formula with no delimiters has no words, and spaces only around its operators.
_BARE_MATH = re.compile(
    r"(?:\\[a-zA-Z]+|sqrt|[\d{}()^√π]|[.,](?=\d)| ?[-+*/] ?| (?=\\|π|√)|(?<![a-zA-Z])[a-z](?![a-zA-Z]))+"
)
_FORMULA_SIGN = re.compile(r"\\[a-zA-Z]|sqrt|[\^√π]")
_WORD = re.compile(r"(?<![\\a-zA-Z{])(?!sqrt|sin|cos|tan|log)[^\W\d_]{3}")
_NAME_OR_SUM = re.compile(r"(?:[^\d=,<>^+-]*|(?:[^a-zA-Z,<>]|\\[a-z]+|[a-zA-Z]{2,})*+)(?:=|≈|\\approx)")


def check(task: Task, assets: Assets) -> None:
    if not task.references:
        raise Invalid("the number grader needs a `reference` with a number in it.")
    for reference in references(task):
        value = _expected(reference.text)
        if value is None or "#DIV/0!" in reference.text:
            raise Invalid("the number grader needs a `reference` with a number in it.")
        _refuse_ambiguous(reference.text.strip())
        if isinstance(value, str) and not sandbox.run("latex.readable", latex=value).value:
            raise Invalid(f"the reference's formula {value[:100]!r} cannot be read.")


def grade(task: Task, answer: Answer, assets: Assets) -> Grade:
    found = _given(statements.standing(answer.text), task.start)
    if found is None:
        return right_if(False, "It states no one number.")
    for reference in references(task):
        expected = _expected(reference.text)
        if isinstance(found, Number) and isinstance(expected, Number):
            if found.equals(expected, " ".join(message["content"] for message in task.chat)):
                return Grade()
        elif expected is not None:
            outcome = sandbox.run("latex.equal", reference=str(expected), answer=str(found))
            if outcome.reason or outcome.value:
                return Grade(outcome.reason, outcome.detail)
    return right_if(False, f"Its answer is {found}.")


def _refuse_ambiguous(reference: str) -> None:
    text = numerals.tidied(_boxed(reference)[0] or reference.rpartition("####")[2]).strip()
    numbers = list(NUMBER.finditer(text))
    if len(numbers) == 1 and re.fullmatch(r"\d+,\d+", numbers[0]["european"] or "") and "(" not in text:
        raise Invalid(f"the reference {text[:100]!r} is ambiguous. Write decimals with a point.")
    is_range_or_date = re.fullmatch(r"\d[\d.]*(?: ?[-:] ?\d[\d.]*)+|\d+([/.])\d+\1\d+", text)
    is_phrase = _WORD.search(text) or " or " in text or " to " in text
    is_one_clause = len(text.split()) < 8 and not re.search(r"[=\n]", text)
    if len(numbers) > 1 and (
        is_range_or_date or (is_phrase and is_one_clause and not _BOX.search(reference))
    ):
        raise Invalid(
            f"the reference {text[:100]!r} has more than one number. Put the answer in \\boxed{{}}, "
            "or list several that are accepted."
        )


def _expected(reference: str) -> Value | None:
    """A reference is a formula by itself, or a worked answer."""
    text = reference.strip()
    if (
        _BOX.search(text)
        or "\n" in text
        or "####" in text
        or _WORD.search(re.sub(r"\\text\w*\{.*?\}", "", text))
    ):
        return _given(text)
    if not re.search(r"[\d\\π¼-¾]", text):
        return None
    delimited = _MATH.fullmatch(text)
    return _value(delimited[delimited.lastindex or 0] if delimited else text)


def _given(output: str, start: str = "") -> Value | None:
    """`start` may hold the words that announce the answer, but its own numbers are not the model's."""
    if not re.search(r"\d", start):
        output = start + output
    box, box_end = _boxed(output)
    after_box = numerals.tidied(output[box_end:])
    for marker in statements.latest_first(_FINAL, after_box):
        clause = _clause(after_box[marker.end() :])
        if NUMBER.search(clause) or _FORMULA_SIGN.search(clause):
            return _first(clause) if _opens_with_answer(clause) else _last(clause)
    if box:
        return _value(box)
    for marker in statements.latest_first(_STATED, after_box):
        clause = _clause(after_box[marker.end() :])
        if _opens_with_answer(clause):
            return _first(clause)
    return _last(after_box)


def _boxed(text: str) -> tuple[str, int]:
    """What the last box holds, with those that are listed beside it, and where it ends."""
    contents: list[str] = []
    end = 0
    while box := _BOX.search(text, end):
        depth = 1
        for brace in re.compile(r"\\.|[{}]").finditer(text, box.end()):
            depth += {"{": 1, "}": -1}.get(brace[0], 0)
            if depth == 0:
                break
        if depth:
            break
        if "\n" in text[end : box.start()] or not _BETWEEN_BOXES.fullmatch(text, end, box.start()):
            contents = []
        contents.append(text[box.end() : brace.start()].strip())
        end = brace.end()
    content = ", ".join(dict.fromkeys(filter(None, contents)))
    return (content, end) if content else ("", 0)


def _clause(text: str) -> str:
    text = text[:1000].lstrip(" \n*_:")
    formula = _MATH.match(text)
    end = _CLAUSE_END.search(text, formula.end() if formula else 0)
    return text[: end.start()] if end else text


def _number_at_start(clause: str) -> re.Match[str] | None:
    before = _BEFORE_NUMBER.match(clause)
    return NUMBER.match(clause, before.end() if before else 0)


def _opens_with_answer(clause: str) -> bool:
    """As "240 dollars for 3 days" does, and "3 times 80 is 240" does not."""
    number = _number_at_start(clause)
    if number is None:
        return bool(_MATH.match(clause) or _FORMULA_SIGN.match(clause)) and "=" not in clause
    return not _GOES_ON.search(clause, number.end())


def _first(clause: str) -> Value | None:
    formula = next(iter(_formulas(clause)), None)
    number = NUMBER.search(clause)
    if formula and (number is None or formula[0] < number.end()):
        return _value(formula[2])
    if number is None or _HEDGE_AFTER.match(clause, number.end()):
        return None
    return numerals.read(number)


def _last(text: str) -> Value | None:
    text = _DENIED.sub("", text)
    numbers = list(NUMBER.finditer(text))
    if numbers:
        # In "She earns **$240** over 3 days", the emphasis states the answer.
        line = text[text.rfind("\n", 0, numbers[-1].start()) + 1 :].partition("\n")[0]
        bold = [part for part in re.findall(r"\*\*([^*]+)\*\*", line) if NUMBER.search(part)]
        is_heading = line.lstrip("-# ").startswith("**")
        if len(bold) == 1 and not is_heading and not _GOES_ON.search(line.rpartition("**")[2]):
            return _last(bold[0])
    formulas = _formulas(text)
    if formulas and (not numbers or formulas[-1][1] > numbers[-1].start()):
        return _value(re.split(r"=|≈|\\approx", formulas[-1][2])[-1])
    if not numbers or _HEDGE_BEFORE.search(text[: numbers[-1].start()][-60:]):
        return None
    return numerals.read(numbers[-1])


def _formulas(text: str) -> list[tuple[int, int, str]]:
    """The start, end and LaTeX of each one that has a value."""
    found = []
    for math in _MATH.finditer(text):
        latex = math[math.lastindex or 0]
        # Between two prices there are words, or an operator that lacks its second number.
        between_prices = math[4] and (_WORD.search(latex) and "\\" not in latex and latex[0].isdigit())
        if re.search(r"\d|\\pi|\\infty", latex) and not between_prices:
            found.append((math.start(), math.end(), latex))
    for bare in _BARE_MATH.finditer(text):
        is_delimited = any(start <= bare.start() < end for start, end, _ in found[-50:])
        if _FORMULA_SIGN.search(bare[0]) and re.search(r"\d|\\pi|π", bare[0]) and not is_delimited:
            is_one_number = NUMBER.search(text, max(0, bare.start() - 30), bare.end())
            if not (is_one_number and is_one_number["power"]):
                found.append((bare.start(), bare.end(), bare[0].strip(" *")))
    for listed in _TUPLE.finditer(text):
        if not any(start <= listed.start() < end for start, end, _ in found[-50:]):
            found.append((listed.start(), listed.end(), listed[0]))
    return sorted(found)


def _value(latex: str) -> Value:
    """Most formulas are one number and perhaps a unit, and need no algebra."""
    text = numerals.tidied(latex).strip()
    if name := _NAME_OR_SUM.match(text):
        text = text[name.end() :]
    number = NUMBER.search(text)
    if number:
        before, unit = text[: number.start()], text[number.end() :]
        has_variable = re.match(r"(?![mgsl])[a-z]\b| [xyz]\b", unit) or re.search(r"[a-z]/?\Z", before)
        has_operator = re.search(r"[\d\\^√π±+<>≤≥!(\[-]|sqrt|\bpi\b", before + unit.replace("-", ""))
        if not (has_variable or has_operator):
            return numerals.read(number)
    latex = re.sub(r"(?:√|(?<!\\)sqrt) ?(?:\(([^()]*)\)|(\d+))", r"\\sqrt{\1\2}", latex)
    return latex.replace("π", r"\pi ")
