"""Find the code in an answer: fenced, unfenced, with an unclosed fence, or among prose."""

import re
import textwrap

from packgate.data.tasks import FENCE, Task

_BLOCK = re.compile(r"""```[ \t]*([\w+-]*)(?:[ \t]+\w+=[^\n`]*|:[\w./-]+)?[ \t]*\n(.*?)(?:```|\Z)""", re.S)
# What some models write in place of a fence.
_OTHER_FENCE = re.compile(
    r"^(?:~~~(?:python|sql)?\n(.*?)^~~~|<(?:code|sql)>(.*?)</(?:code|sql)>|\[PYTHON\](.*?)\[/PYTHON\])",
    re.S | re.M,
)
_DEFINITION = re.compile(r"^(?:async def|def|class) (\w+)", re.M)
_READS_INPUT = re.compile(r"\binput\(|\bstdin\b|\bopen\(0")


def blocks(output: str, languages: set[str] | None) -> list[str]:
    """Those in one of the languages or in none. With None, all."""
    output = output.replace("\r\n", "\n")
    found = _BLOCK.findall(output) or [("", "".join(groups)) for groups in _OTHER_FENCE.findall(output)]
    return [
        textwrap.dedent(code)
        for language, code in found
        if languages is None or language.lower() in {"", *languages}
    ]


def prose(output: str) -> str:
    """All that is in no block."""
    return _BLOCK.sub("\n", output.replace("\r\n", "\n"))


def unfenced(output: str) -> str | None:
    """The text before any fence, unless that fence plainly opens the answer's code."""
    head, _, rest = output.partition(FENCE)
    return None if re.match(r"[ \t]*[\w+-]+[ \t]*\r?\n", rest) else head


def python_candidates(task: Task, output: str, *, reads_input: bool = False) -> list[str]:
    """Readings of the output, likeliest first. The sandbox runs the first that is Python."""
    head = unfenced(output)
    fenced = blocks(output, {"python", "python3", "py"})
    # Blocks that only show how to call the answer are left out.
    defining = [
        code
        for code in fenced
        if _DEFINITION.search(code)
        or all(line.startswith(("import ", "from ")) for line in code.split("\n") if line)
    ]
    readings = ["\n".join(defining), *_not_rewritten(fenced)]
    if reads_input and (programs := list(filter(_READS_INPUT.search, fenced))):
        helpers = [code for code in defining if code not in programs]
        readings = ["\n".join([*helpers, programs[-1]]), programs[-1]]
    if head is not None:
        after_prose = re.search(
            r"^(async def |def |class |import |from \S+ import |@\w).*", head, re.M | re.S
        )
        own = [head, after_prose[0] if after_prose else ""]
        readings = own + readings if task.open_code is not None else readings + own
    written = task.open_code if task.open_code is not None else ""
    if not written and task.open_code is None and re.match(r"(def|class|import|from) ", task.start):
        written = task.start
    if not written:
        return [text for text in readings if text.strip()]
    indented = [textwrap.indent(code, "    ") for code in fenced]
    candidates = []
    for text in filter(str.strip, readings + indented):
        candidates += [written + text, f"{written}\n{text}"]
        if text.lstrip().startswith(written.strip()):
            candidates.append(text)
    return candidates


def _not_rewritten(fenced: list[str]) -> list[str]:
    """A draft does not stand in for a broken later version."""
    names = [set(_DEFINITION.findall(code)) for code in fenced]
    return [code for index, code in enumerate(fenced) if not names[index] & set().union(*names[index + 1 :])]
