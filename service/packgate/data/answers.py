"""A model's output, split into its reasoning, its content and its tool calls."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from packgate.data.graders import toolcalls
from packgate.data.tasks import FENCE, Task, ToolCall

# What opens and what closes a thought.
THOUGHTS = {
    "<think>": "</think>",
    "[THINK]": "[/THINK]",
    "<|channel>thought": "<channel|>",
    "<seed:think>": "</seed:think>",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "◁think▷": "◁/think▷",
}
_OPENER = re.compile(rf"^[ \t]*({'|'.join(map(re.escape, THOUGHTS))})", re.M)
# In quotes, a tag is only mentioned.
_CLOSER = re.compile(rf"(?:{'|'.join(map(re.escape, THOUGHTS.values()))})(?!(?<=[>\]▷])[\"'`][\s.,:;)])")
_END_OF_TURN = re.compile(
    r"""<\|(?:im_end|endoftext|end_of_text|eot_id|eom_id|end|observation|user|END_OF_TURN_TOKEN)\|>
        |<end_of_turn>|<turn\|>|<\|tool_response>|<\uff5cend▁of▁sentence\uff5c>
        |(?:</s>|<eos>)\s*\Z""",
    re.X,
)
# gpt-oss writes messages, each with a header that names its channel and perhaps a tool.
_HARMONY_START = re.compile(r"\s*(?:<\|start\|>)?(?:assistant)?(?: ?to=[\w.-]+ ?)?<\|channel\|>")
_HARMONY_END = re.compile(r"<\|(?:end|call|return)\|>")
_HARMONY_WITHOUT_SPECIAL_TOKENS = re.compile(r"analysis(.*?)assistantfinal(.*)", re.S)


@dataclass(frozen=True)
class Answer:
    content: str = ""  # a call that cannot be read stays here
    reasoning: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    unfinished: bool = False  # a thought never ended
    written: str | None = None  # the content and the calls as the model wrote them, where that is known

    @property
    def text(self) -> str:
        """All but the reasoning. A grader of text reads this, so that it misses no unwanted call."""
        if self.written is not None:
            return self.written
        calls = [json.dumps(call.model_dump(), ensure_ascii=False) for call in self.tool_calls]
        return self.content + "".join(f"\n<tool_call>\n{call}\n</tool_call>" for call in calls)


def split(text: str, *, thinking: bool = False, tools: Sequence[dict[str, Any]] = ()) -> Answer:
    """`text` should keep its special tokens, which many families use as tags.

    `thinking` says that the prompt opened a thought. Without it, a tag that closes one shows the same.
    `tools` gives the types of arguments, which some forms of call leave out.
    """
    if _HARMONY_START.match(text):
        return _from_harmony(text)
    if stripped := _HARMONY_WITHOUT_SPECIAL_TOKENS.match(text):
        return Answer(stripped[2], stripped[1].strip())
    said = _END_OF_TURN.split(text, maxsplit=1)[0]
    thoughts, said, unfinished = _without_thoughts(said, thinking)
    content, calls = toolcalls.extract(said, tools)
    reasoning = "\n\n".join(thought.strip() for thought in thoughts).strip()
    return Answer(content, reasoning, tuple(calls), unfinished, said if calls else None)


def references(task: Task) -> list[Answer]:
    """A reference may hold a thought or calls, as an output does."""
    return [split(reference, tools=task.tools) for reference in task.references]


def opens_thought(prompt: str) -> bool:
    """Whether the end of a rendered prompt, or the start of an answer, leaves a thought open."""
    return prompt.rstrip().endswith(tuple(THOUGHTS)) or _without_thoughts(prompt, False)[2]


def closes_unopened_thought(text: str) -> bool:
    closer = _CLOSER.search(text)
    if closer is None or any(opener in text[: closer.start()] for opener in THOUGHTS):
        return False
    return not text[: closer.start()].endswith(("'", '"', "`")) or text.startswith("\n", closer.end())


def _without_thoughts(text: str, thinking: bool) -> tuple[list[str], str, bool]:
    """The thoughts, the rest, and whether the last thought never ended."""
    thoughts = []
    opens_its_own = text.lstrip().startswith(tuple(THOUGHTS))
    if not opens_its_own and (thinking or closes_unopened_thought(text)):
        closer = _CLOSER.search(text)
        if closer is None:
            return [text], "", True
        thoughts.append(text[: closer.start()])
        text = _after_thought(text[closer.end() :])
    said = ""
    while opener := _OPENER.search(text):
        said += text[: opener.start()]
        if said.count(FENCE) % 2:  # in code, a tag is text
            said += opener[0]
            text = text[opener.end() :]
            continue
        said = said.lstrip()
        closer = _CLOSER.search(text, opener.end())
        if closer is None:
            return [*thoughts, text[opener.end() :]], said, True
        thoughts.append(text[opener.end() : closer.start()])
        text = _after_thought(text[closer.end() :])
    return thoughts, said + text, False


def _after_thought(text: str) -> str:
    """Blank lines go. The indentation of code stays."""
    return re.sub(r"\A(?:\s*\n| (?=\S))", "", text)


def _from_harmony(text: str) -> Answer:
    thoughts, said, calls = [], [], []
    thinking = True
    for message in _HARMONY_END.split(text):
        header, found, body = message.partition("<|message|>")
        if not found:
            continue
        recipient = re.search(r"\bto=(?:functions\.)?([\w.-]+)", header)
        thinking = recipient is None and "<|channel|>analysis" in header
        if thinking:
            thoughts.append(body.strip())
        elif recipient is None:
            said.append(body)
        else:
            unread, read = toolcalls.extract(f"[TOOL_CALLS]{recipient[1]}[ARGS]{body}")
            said.append(unread)
            calls += read
    content = "\n".join(part for part in said if part)
    return Answer(content, "\n\n".join(thoughts), tuple(calls), unfinished=thinking)
