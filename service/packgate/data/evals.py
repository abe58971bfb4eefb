"""Rows as evaluation tools have them (questions, multiple choice, OpenAI evals, promptfoo), as task rows."""

import ast
import re
import warnings
from contextlib import suppress
from string import ascii_uppercase
from typing import Any

from packgate.core.errors import Invalid
from packgate.data.readers import Row
from packgate.data.tasks import as_text, unpacked

COLUMNS = ("question", "answer", "answers", "answerkey", "options", "ideal", "__expected")
INSTRUCTION = "Answer with the letter of the right choice."

# promptfoo reads any other cell as the text that the output must equal. The grader refuses by name
# the types that it lacks, which must therefore be told from such text.
_ASSERTION = re.compile(
    r"""(?P<type>(?:not-)?(?:
        equals|i?contains(?:-[a-z]+)?|regex|starts-with|is-[a-z-]+|llm-rubric|grade|javascript|fn|eval
        |python|ruby|file|webhook|similar|levenshtein|rouge-n|bleu|gleu|meteor|cost|latency|factuality
        |perplexity(?:-score)?|moderation|classifier|g-eval|answer-relevance|context-[a-z]+|guardrails
        |model-graded-[a-z]+|select-best|finish-reason|word-count|tool-call-f1
    ))(?:\([\d.]+\))?(?::(?P<value>.*))?""",
    re.X | re.S,
)


def as_task_row(given: Row) -> tuple[Row, str | None]:
    """And the name of its shape, if it has one of these."""
    row = dict(given)
    if "ideal" in row and "reference" not in row:
        _from_openai_evals(row)
        return row, "OpenAI evals"
    shape = None
    if not row.keys() & {"messages", "conversations", "instruction"}:
        if _from_multiple_choice(row):
            shape = "multiple choice"
        elif "question" in row and _from_question(row):
            shape = "question and answer"
    if any(name.lower().startswith("__expected") for name in row):
        _from_promptfoo(row)
        shape = "promptfoo"
    return row, shape


def listed_texts(cell: Any) -> list[str] | None:
    """A list of texts as JSON, or as pandas writes it."""
    value = unpacked(cell)
    if isinstance(value, str) and re.fullmatch(r"\[['\"].*['\"]\]", value.strip(), re.S):
        # NumPy puts no commas between texts, and Python would join them.
        with warnings.catch_warnings(action="ignore"), suppress(SyntaxError, ValueError, RecursionError):
            value = ast.literal_eval(re.sub(r"(?<=['\"])\s+(?=['\"])", ", ", value.strip()))
    if isinstance(value, list) and value and all(isinstance(one, str) for one in value):
        return value
    return None


def _set_answers(row: Row, answer: Any) -> None:
    # SQuAD has {"text": [...]}, and TriviaQA {"value": ..., "aliases": [...]}.
    if isinstance(answer, dict) and {"text", "answer_start"} <= answer.keys():
        answer = answer["text"]
    elif isinstance(answer, dict) and {"value", "aliases"} <= answer.keys():
        answer = [answer["value"], *answer["aliases"]]
    row["reference"] = answer


def _from_openai_evals(row: Row) -> None:
    if "input" in row and not row.keys() & {"prompt", "messages"}:
        row["prompt"] = row.pop("input")
    row["reference"] = row.pop("ideal")


def _from_question(row: Row) -> bool:
    before = set(row)
    if "prompt" not in row:
        row["prompt"] = row.pop("question")
    for name in ("answer", "answers"):
        if name in row and not row.keys() & {"reference", "completion"}:
            _set_answers(row, row.pop(name))
    return row.keys() != before


def _from_multiple_choice(row: Row) -> bool:
    """MMLU's and ARC's rows. A prompt whose reference is one of its `choices` is left as written."""
    question = unpacked(row.get("question"))
    if isinstance(question, dict) and "stem" in question:
        row |= {"question": question["stem"], "choices": question.get("choices")}
    key = next((name for name in ("reference", "answerkey", "answer") if name in row), None)
    if not (key and row.keys() & {"prompt", "question"}):
        return False
    columns, labels, texts = _choices(row, row[key])
    if not texts:
        return False
    if "prompt" in row and key == "reference" and not _is_position(row[key], texts):
        return False
    if len(texts) > len(ascii_uppercase):
        raise Invalid(f"it has {len(texts)} choices, and there are only {len(ascii_uppercase)} letters.")
    letter = ascii_uppercase[_position(row.pop(key), labels, texts)]
    prompt = as_text(row.pop("prompt" if "prompt" in row else "question"))
    is_shown = all(text in prompt for text in texts) and re.search(r"\bA[.):]", prompt)
    if not is_shown:
        lines = [f"{own}. {text}" for own, text in zip(ascii_uppercase, texts, strict=False)]
        prompt = "\n".join([prompt.strip(), *lines, INSTRUCTION])
    for name in columns:
        del row[name]
    row |= {"prompt": prompt, "choices": texts, "reference": letter}
    return True


def _choices(row: Row, answer: Any) -> tuple[list[str], list[str], list[str]]:
    """The columns that hold them, their own labels if they have any, and their texts."""
    if not row.keys() & {"choices", "options"}:
        lettered = sorted((name for name in row if re.fullmatch("[A-Ja-j]", name)), key=str.upper)
        labels = [name.upper() for name in lettered]
        if labels[:2] != ["A", "B"] or as_text(answer).strip().upper() not in labels:
            return [], [], []
        return lettered, labels, [as_text(row[name]) for name in lettered]
    name = "choices" if "choices" in row else "options"
    found: Any = listed_texts(row[name]) or unpacked(row[name])
    if isinstance(found, dict) and {"label", "text"} <= found.keys():
        labels, texts = found["label"], found["text"]
    elif isinstance(found, dict):
        labels, texts = list(found), list(found.values())
    elif isinstance(found, list) and all(isinstance(one, dict) for one in found):
        labels, texts = [one["label"] for one in found], [one["text"] for one in found]
    else:
        labels, texts = [], found if isinstance(found, list) else []
    return [name], [as_text(label).upper() for label in labels], [as_text(text) for text in texts]


def _is_position(reference: Any, texts: list[str]) -> bool:
    return as_text(reference).strip() not in texts and bool(re.fullmatch(r"\d+|[A-Z]", as_text(reference)))


def _position(answer: Any, labels: list[str], texts: list[str]) -> int:
    """Of the right choice, which `answer` names by its label, its number from 0 or its text."""
    written = as_text(answer).strip()
    labels = labels or list(ascii_uppercase[: len(texts)])
    if written.upper() in labels:
        return labels.index(written.upper())
    is_index = written in map(str, range(len(texts)))
    if isinstance(answer, str) and written in texts:
        if is_index and texts.index(written) != int(written):
            raise Invalid(f"its answer {written} is both a choice and a choice's number. Write the letter.")
        return texts.index(written)
    if not is_index:
        raise Invalid(
            f"its answer {written!r} is not the letter, the text or the number from 0 of one of its "
            f"{len(texts)} choices."
        )
    return int(written)


def _from_promptfoo(row: Row) -> None:
    for name in row:
        if name.startswith(("__threshold", "__config")):
            raise Invalid(f"{name} changes what passes, and here every condition must hold. Remove it.")
    cells = [as_text(row.pop(name)).strip() for name in list(row) if name.lower().startswith("__expected")]
    row["assert"] = [*unpacked(row.get("assert", [])), *map(_assertion, filter(None, cells))]
    if "prompt" in row and row.keys() & {"__prefix", "__suffix"}:
        row["prompt"] = "".join(as_text(row.pop(name, "")) for name in ("__prefix", "prompt", "__suffix"))


def _assertion(cell: str) -> Row:
    found = _ASSERTION.fullmatch(cell)
    # A bare word, such as "python" or "cost", is an answer.
    if not found or (found["value"] is None and "-" not in found["type"] and "(" not in cell):
        return {"type": "equals", "value": cell}
    kind = "llm-rubric" if found["type"] == "grade" else found["type"]
    return {"type": kind, "value": (found["value"] or "").strip() or None}
