"""Which of the things that an output says are its answer: not what it takes back, or only supposes."""

import re
from collections.abc import Iterator

_RETRACTION = re.compile(
    r"""\b(?:wait|actually|oops|sorry|hmm)[,.!]*\s+
            (?:no[,.!]|that(?:'s|\ is|\ was)\ (?:wrong|incorrect|not\ right)|I\ (?:meant|was\ wrong))
        |\bno[,.]?\ wait\b|\bI\ made\ (?:a\ mistake|an\ error)|\bon\ second\ thoughts?\b
        |\b(?:actually,|but)\ (?=(?:it|the\ answer)(?:'s|\ is)\ actually\b)
        |\bactually,\ (?=(?:it|the\ answer)(?:'s|\ is|\ should\ be)\ )""",
    re.X | re.I,
)
_SUPPOSING = re.compile(r"\b(?:if|unless|suppose|(?:many|some|people|might|may) (?:think|say))\b", re.I)
# A base model answers, and then makes up the next question.
_NEXT_QUESTION = re.compile(r"^(?:Question|Q|Problem) ?\d*:", re.M)
_ANSWERED = re.compile(
    r"answer(?: is|:) *[^\s:]|\\boxed|#### ?\d|\A\W{0,5}(?:[A-Z]|\d[\d.,]{0,30})\W{0,3}\n", re.I
)


def standing(output: str) -> str:
    """What follows its last retraction, up to any question that it goes on to ask itself."""
    answered = _ANSWERED.search(output)
    if answered and (question := _NEXT_QUESTION.search(output, answered.end())):
        output = output[: question.start()]
    return _RETRACTION.split(output.replace("\u2019", "'"))[-1]


def latest_first(marker: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """The words that announce an answer, but not those in "If it were night, the answer would be A"."""
    for found in reversed(list(marker.finditer(text))):
        sentence = re.split(r"[.!?]\s|\n", text[max(0, found.start() - 200) : found.start()])[-1]
        # "If each costs 3, the answer is 12" does give an answer.
        clause = sentence if "would" in found[0] else re.split(r"[,;]| then | so ", sentence)[-1]
        if not _SUPPOSING.search(clause):
            yield found
