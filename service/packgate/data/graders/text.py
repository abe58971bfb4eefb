"""The output is one of the references, but for letter case and what surrounds a short answer."""

import re
import unicodedata

from packgate.data.answers import Answer
from packgate.data.graders import exact
from packgate.data.graders.grade import Grade
from packgate.data.tasks import Assets, Task

_PLAIN_QUOTES = str.maketrans("\u2018\u2019\u201a“”„«»「」『』", "'''" + '"' * 9)
_FINAL = ".!?,;:…。\uff01\uff1f\uff0c\uff0e।؟ "
# Only a pair is markup: A* is not A, and _id is not id.
_PAIRED = "\"'`*_"


def check(task: Task, assets: Assets) -> None:
    exact.require_references(task, "text")


def grade(task: Task, answer: Answer, assets: Assets) -> Grade:
    return exact.compare(task, answer, normalised)


def normalised(text: str) -> str:
    """In lower case and evenly spaced, without quotes or emphasis around it, or punctuation at its end."""
    text = re.sub(r"\A\s*```\w*\n(.*)```\s*\Z", r"\1", text, flags=re.S)
    text = re.sub(r"[\ufeff\u200b]|\A\s*#{1,6} (?=\S)", "", text)
    # Folding a Turkish İ leaves a second dot.
    text = unicodedata.normalize("NFC", text.casefold()).replace("i\u0307", "i")
    text = " ".join(text.translate(_PLAIN_QUOTES).split())
    while True:
        inner = text.rstrip(_FINAL).lstrip("¡¿")
        if len(inner) > 2 and inner[0] == inner[-1] and inner[0] in _PAIRED:
            inner = inner[1:-1].strip()
        # An answer that is all punctuation stays as it is.
        if inner in (text, ""):
            return text
        text = inner
