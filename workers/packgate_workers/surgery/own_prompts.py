"""Spare prompts that the model writes itself, by continuing a list of a suite's train prompts."""

import math
import os
import random
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from statistics import mode

from packgate.data.tasks import Task
from packgate_workers.engine.generate import Decoder, Request, generate
from packgate_workers.engine.model import Model

SEPARATOR = "\n\n---\n"
EXAMPLES_PER_LIST = 3
PROMPTS_PER_LIST = 8
TEMPERATURE = 0.9
# Of longer prompts it writes fewer, and of much longer ones none.
USUAL_TOKENS = 64
MOST_TOKENS = 256
# The fix should spread to a prompt that shares this much of a failure's wording.
TOO_SIMILAR = 0.75


def written(
    model: Model, tasks: Sequence[Task], failures: Sequence[Task], tries: int, rng: random.Random
) -> Iterator[Task]:
    """Each is one of `tasks` with new text where the tasks differ."""
    place = max((-1, -2), key=lambda place: len({_text(task, place) for task in tasks}))
    common = os.path.commonprefix([_text(task, place) for task in tasks]).rpartition("\n")  # noqa: RUF071
    shared = common[0] + common[1]
    texts = sorted({_text(task, place).removeprefix(shared) for task in tasks})
    lengths = {text: len(model.tokenizer.plain(text).tokens) for text in texts}
    most = min(MOST_TOKENS, model.context // (EXAMPLES_PER_LIST + 2))
    examples = [text for text in texts if 0 < lengths[text] <= most]
    if len(examples) < EXAMPLES_PER_LIST:
        return
    usual = sorted(lengths[text] for text in examples)[len(examples) // 2]

    requests = []
    for _ in range(math.ceil(tries * min(1, USUAL_TOKENS / usual) ** 2 / PROMPTS_PER_LIST)):
        listed = model.tokenizer.plain(
            "\n".join(text + SEPARATOR for text in rng.sample(examples, EXAMPLES_PER_LIST))
        )
        requests += [
            Request(listed, [SEPARATOR.strip()], rng.getrandbits(32)) for _ in range(PROMPTS_PER_LIST)
        ]
    outputs = generate(model, requests, Decoder(min(most, 2 * usual), temperature=TEMPERATURE))
    failing = [_text(task, place).removeprefix(shared).lower().split() for task in failures]
    frames = _frames(tasks, place)
    for out in sorted(outputs, key=lambda out: out.index):
        text = out.text.strip()
        if out.finish == "stop" and text and not _resembles(text, failing):
            like = rng.choice(frames)
            chat = like.chat
            chat[place]["content"] = shared + text
            yield Task.model_validate({"messages": chat, "tools": like.tools})


def _frames(tasks: Sequence[Task], place: int) -> list[Task]:
    """Those that a new text can go into. The start of an answer that only one task has fits no other text."""
    long_enough = [task for task in tasks if len(task.chat) >= -place]
    if place == -1:
        return long_enough
    usual = mode(_text(task, -1) for task in long_enough)
    return [task for task in long_enough if _text(task, -1) == usual]


def _text(task: Task, place: int) -> str:
    chat = task.chat
    return chat[place]["content"] if len(chat) >= -place else ""


def _resembles(text: str, others: list[list[str]]) -> bool:
    matcher = SequenceMatcher(b=text.lower().split(), autojunk=False)
    for words in others:
        matcher.set_seq1(words)
        if matcher.quick_ratio() > TOO_SIMILAR and matcher.ratio() > TOO_SIMILAR:
            return True
    return False
