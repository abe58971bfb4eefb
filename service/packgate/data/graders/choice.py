"""The output picks the reference among the choices, by its letter or by its text, and picks no other."""

import re
from dataclasses import dataclass
from string import ascii_uppercase

from packgate.core.errors import Invalid
from packgate.data.answers import Answer, references
from packgate.data.graders import statements
from packgate.data.graders.grade import Grade, right_if
from packgate.data.graders.text import normalised
from packgate.data.tasks import Assets, Task

_LISTED = re.compile(r"(?:^|(?<=\s))\(?([A-Za-z])[.):][ \t]+")
_MARKUP = re.compile(
    r"""\\(?:text\w*|math\w+)\{([^{}]*)\}|\\[()\[\]]|\$(?=\\|[A-Z]\$)|(?<=[A-Z}])\$  # LaTeX
        |\*\*|[`"“”]|[✅✔✓]\ufe0f?\ ?|^\#+\ |^[-•]\ (?=\D)  # Markdown""",
    re.X | re.M,
)
_STATED = re.compile(
    r"""\\boxed\{|<answer>|答案[是为]?[:\uff1a]?
        |(?<!wrong\ )(?<!incorrect\ )
         \b(?:answer|(?:correct|right|best|final|my)\ (?:choice|option|one|letter))
         (?:\ to\ [^.:\n]{1,60}?)?(?:\ (?:is|would\ be|must\ be|should\ be)\b\ ?:?|\ ?[:=]|\ -(?=\ ))
        |(?:^\ *|\{)(?:choice|option|label|category|class|intent|sentiment)\ ?:
        |\bI(?:'d|'ll|\ would|\ will)?\ (?:choose|pick|select|go\ with|say)\b:?""",
    re.X | re.I | re.M,
)
# A letter may be a word, as in "A metal" and "I think", so those two need a sign that they are not.
_LETTER = re.compile(
    r"""(?i:(?:option|choice|letter)\ )?[(\[*_']?
        (?P<letter>[A-Za-z](?=[)\]}*_<]|[.:,!。](?![A-Za-z]\.)|'(?!\w)|\ ?\Z|\ [-\u2013\u2014(])
                  |[B-HJ-Z](?=[\s/])
                  |[AI](?=/|\ (?:is|because|since|as|or|and|seems)\b))
        [)\]}*_']?""",
    re.X,
)
_PHRASE_END = (
    r"(?=[.,](?!\d)|[;:!)}<]|/(?!\d)|\Z| [-\u2013\u2014(]"
    r"| (?:or|and|because|since)\b| is (?:the )?(?:correct|right))"
)
_JOINED = re.compile(
    r"[.,]?\s*\(?(?:[,/&|]|(?:or|and)\b(?: (?:maybe|perhaps|possibly|else)\b)?)\s*| (?=[A-Z]\W*\Z)", re.I
)
_IS_RIGHT = r"(?:is|seems|would be) (?:the |my )?(?:correct|right|best|answer|most)\b"
# In "B is a distractor", the choice is only the subject of a sentence.
_SPOKEN_OF = re.compile(rf" (?!{_IS_RIGHT}|(?:or|and|because|since|as)\b)[a-z]")
# A sentence that settles on a choice, for which \0 stands.
_SETTLES = re.compile(
    rf"""(?:\b(?:is|are|was|it's|be|(?<!such\ )as|so|therefore|thus|hence|going\ with|est?|ist)[,:]?
            (?:\ (?:actually|clearly|definitely|the|option|choice))*\ \W*\0\W*(?:\Z|because\b|since\b)
        |\b(?:is|as)\ an?\ \W*\0\W*\w*\W*\Z
        |\0\W*\ (?-x:{_IS_RIGHT}))""",
    re.X | re.I,
)
_DENIED = re.compile(
    r" (?:is|are|would be|seems) (?:not|wrong|incorrect|false)\b| isn't| cannot| can't", re.I
)
_DOUBT = re.compile(
    r"\b(?:not|no|never|neither|none|cannot|wrong|incorrect|except|unsure|than|if|might|could)\b|n't|\?", re.I
)


@dataclass(frozen=True)
class Choice:
    letter: str | None  # None where the prompt shows none
    text: str

    def __str__(self) -> str:
        return self.letter or repr(self.text)


def check(task: Task, assets: Assets) -> None:
    if not task.references:
        raise Invalid("the choice grader needs a `reference`: a letter, or one of `choices`.")
    _right(task, _choices(task))


def grade(task: Task, answer: Answer, assets: Assets) -> Grade:
    choices = _choices(task)
    given = _picked(task.start + answer.text, choices)
    if given is None or answer.tool_calls:
        return right_if(False, "It does not pick exactly one choice.")
    # A question may list the same text twice.
    same = (given == right or (given.text and given.text == right.text) for right in _right(task, choices))
    return right_if(any(same), f"It picks {given}.")


def picked(task: Task, output: str) -> list[str]:
    """The letter and the text of the choice that the output picks, as far as it has them."""
    choice = _picked(task.start + output, _choices(task))
    return [name for name in (choice.letter, choice.text) if name] if choice else []


def _choices(task: Task) -> list[Choice]:
    question = [message["content"] for message in task.chat if message["role"] != "assistant"]
    shown = next(filter(None, map(_shown, reversed(question))), [])
    reference = normalised(task.references[0])
    if not task.choices:
        texts, lettered = shown or [""] * 10, True
    elif sorted(map(normalised, shown)) == sorted(map(normalised, task.choices)):
        texts, lettered = shown, True
    else:
        texts = task.choices
        lettered = len(shown) == len(texts) or reference not in map(normalised, texts)
    letters = dict(enumerate(ascii_uppercase)) if lettered else {}
    return [Choice(letters.get(index), _plain(text).strip()) for index, text in enumerate(texts)]


def _shown(prompt: str) -> list[str]:
    """The texts of the last list that runs A, B, C. Earlier lists are examples."""
    last: list[re.Match[str]] = []
    run: list[re.Match[str]] = []
    marks = list(_LISTED.finditer(prompt))
    on_own_lines = [mark for mark in marks if not prompt[: mark.start()].rpartition("\n")[2].strip()]
    for mark in on_own_lines if len(on_own_lines) > 1 else marks:
        position = ascii_uppercase.index(mark[1].upper())
        if position == 0:
            run = [mark]
        elif position == len(run):
            run.append(mark)
            last = run
    ends = [*(mark.start() for mark in last[1:]), len(prompt)]
    return [
        prompt[mark.end() : end].partition("\n")[0].strip() for mark, end in zip(last, ends, strict=False)
    ]


def _right(task: Task, choices: list[Choice]) -> list[Choice]:
    right = []
    for reference in references(task):
        choice = _picked(reference.text, choices, among_prose=False)
        if choice is None:
            known = ", ".join(map(str, choices[:10]))
            raise Invalid(f"the reference {reference.text[:100]!r} is not one of the choices ({known}).")
        right.append(choice)
    return right


def _plain(text: str) -> str:
    return _MARKUP.sub(lambda markup: markup[1] or "", text.replace("\u2019", "'"))


def _picked(output: str, choices: list[Choice], among_prose: bool = True) -> Choice | None:
    """From the surest sign to the least sure."""
    text = _plain(output).strip()
    if whole := _alone(text, choices):
        return whole
    text = statements.standing(text).lstrip(" \n,.!")
    # "A:" is what a model writes after "Q:".
    if text.startswith("A: ") and not _leading_text(text[3:], choices[:1])[0]:
        text = text[3:]
    for stated in statements.latest_first(_STATED, text):
        line, _, below = text[stated.end() :].lstrip().partition("\n")
        named = _opening(line, choices)
        if text[stated.end() :].lstrip(" ").startswith("\n") and _opening(below, choices):
            continue  # it heads a list of the choices
        if named or text[: stated.start()].lower().endswith("final "):
            return named.pop() if len(named) == 1 else None
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if not lines:
        return None
    openings = [set() if _is_spoken_of(line, choices) else _opening(line, choices) for line in lines]
    # Lines that go through the choices pick none, unless the answer stands apart from them.
    goes_through = len(set().union(*openings)) > 1
    for end, neighbour in ((-1, -2), (0, 1)):
        alone = _alone(lines[end], choices)
        if alone and not (goes_through and (len(lines) == 1 or _alone(lines[neighbour], choices))):
            return alone
    if openings[0] and not goes_through:
        return openings[0].pop()
    if not among_prose or (goes_through and openings[-1]):
        return None
    return _concluded(lines[-1] if goes_through else text, choices)


def _is_spoken_of(line: str, choices: list[Choice]) -> bool:
    choice, rest = _leading(line, choices)
    is_labelled = _leading_text(rest.lstrip(), choices)[0] is not None  # as in "B zinc"
    return choice is not None and not is_labelled and _SPOKEN_OF.match(rest) is not None


def _alone(text: str, choices: list[Choice]) -> Choice | None:
    """The choice whose letter, text or both are all of this text."""
    plain = normalised(text)
    for choice in choices:
        if choice.letter:
            letter = rf"(?:option |choice )?[(\[]?{choice.letter.lower()}[)\]]?"
            found = re.fullmatch(rf"{letter}(?:[.:]? (?:- )?(.*))?", plain)
            if found and (found[1] is None or normalised(found[1]) == normalised(choice.text)):
                return choice
    # Choices may differ only in their letter case, as genotypes do.
    same = [choice for choice in choices if choice.text and normalised(choice.text) == plain]
    return next((choice for choice in same if choice.text in text), same[0] if same else None)


def _opening(line: str, choices: list[Choice]) -> set[Choice]:
    """The choices that a line begins with: one in "B. Zinc", two in "A or B", and none in "B is wrong"."""
    choice, rest = _leading(line, choices)
    if choice is None or _DENIED.match(rest):
        return set()
    if choice.letter:
        # Its text may follow. Another choice's text contradicts it.
        named, after = _leading_text(rest.lstrip(" .:-\u2013\u2014("), choices)
        if named and normalised(named.text) != normalised(choice.text):
            return {choice, named}
        rest = after.removeprefix(")") if named else rest
        if _DENIED.match(rest):
            return set()
    joined = _JOINED.match(rest)
    return {choice} | (_opening(rest[joined.end() :][:500], choices) if joined else set())


def _leading(text: str, choices: list[Choice]) -> tuple[Choice | None, str]:
    """The choice that the text begins with, and what follows it."""
    named, rest = _leading_text(text, choices)
    if named and len(named.text) > 1:
        return named, rest
    letter = _LETTER.match(text)
    for choice in choices:
        if letter and choice.letter == letter["letter"].upper():
            return choice, text[letter.end() :]
    return named, rest


def _leading_text(text: str, choices: list[Choice]) -> tuple[Choice | None, str]:
    """A choice's text counts where its phrase ends: "No, it sinks" picks no, and "No idea" does not."""
    found = {}
    for choice in _longest_first(choices):
        pattern = rf"['*_]?{re.escape(choice.text.rstrip('.'))}['*_]?{_PHRASE_END}"
        if match := re.match(pattern, text, re.I):
            found[choice] = match
    if not found:
        return None, text
    choice = max(found, key=lambda one: (found[one].end(), one.text in found[one][0]))
    return choice, text[found[choice].end() :]


def _concluded(text: str, choices: list[Choice]) -> Choice | None:
    """The one choice that its first or last sentence settles on, where the last names no other."""
    sentences = re.split(r"(?<=[a-z\d)][.!?])\s+|\n+", text)
    settled = set()
    for sentence in (sentences[0], sentences[-1]):
        named, rest = _named(sentence, choices)
        if _SETTLES.search(rest) and not _DOUBT.search(rest):
            settled |= named
    return settled.pop() if len(settled) == 1 and named <= settled else None


def _named(sentence: str, choices: list[Choice]) -> tuple[set[Choice], str]:
    r"""The choices that it names, and the sentence with \0 for each."""
    named = set()
    for choice in _longest_first(choices):
        # As a word of a sentence, "no" and "a" are seldom a choice.
        if not _DOUBT.fullmatch(choice.text) and choice.text.lower() not in ("a", "i"):
            words = rf"(?<![\w.-]){re.escape(choice.text.rstrip('.'))}(?![\w-]|[.,/]\d)"
            sentence, count = re.subn(words, "\0", sentence, flags=re.I)
            if count:
                named.add(choice)
    letter = r"(?<![\w°/-])(?:[B-HJ-Z](?![\w'+#-])|[AI](?=[).,:]|\Z| (?:is|or|and)\b))"
    named |= {choice for choice in choices if choice.letter in re.findall(letter, sentence)}
    return named, re.sub(letter, "\0", sentence)


def _longest_first(choices: list[Choice]) -> list[Choice]:
    """So that "very good" is not read as "good"."""
    return sorted((choice for choice in choices if choice.text), key=lambda choice: -len(choice.text))
