"""The answer to learn or keep for each train task."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from packgate.data import graders
from packgate.data.graders import fences
from packgate.data.tasks import FENCE, Task
from packgate.gate.cache import Result
from packgate.schemas.recipes import CODE_GRADERS
from packgate.schemas.responses.training import Cause
from packgate.storage.tables import Pack
from packgate_workers.attempt import Attempt
from packgate_workers.engine import EngineError
from packgate_workers.engine.model import Model
from packgate_workers.engine.templates import Message
from packgate_workers.evaluation import answering, grading, turns
from packgate_workers.evaluation.answering import Question

SAMPLING_TEMPERATURE = 0.7
WRONG_TOKENS = 48

Kind = Literal["failure", "anchor", "spare", "general"]


@dataclass(frozen=True, eq=False)
class Lesson:
    kind: Kind
    suite: str
    task: Task
    text: str
    prompt: list[int]
    completion: list[int]
    wrong: Sequence[int] = ()  # for a failure, how the base's answer starts now
    sampled: bool = False  # the completion is one of the base's own samples


@dataclass(frozen=True)
class LeftOut:
    suite: str
    task: Task
    cause: Cause


def as_generated(kind: Kind, model: Model, asked: Question, result: Result) -> Lesson:
    """With the very ids that were generated: the text, tokenised again, can give others."""
    prompt = turns.prompt_for(model.tokenizer, asked.task)
    return Lesson(kind, asked.suite.name, asked.task, result.output, prompt.tokens, result.tokens)


def for_tasks(
    attempt: Attempt, base: Pack, answers: Sequence[tuple[Question, Result]], samples: int, *, own: bool
) -> list[Lesson | LeftOut]:
    """`answers` are production's, and `own` says that the base is production."""
    failures = [asked for asked, result in answers if not result.passed]
    passing = _passing_samples(attempt, base, failures, samples)
    model = attempt.model(base)
    found: list[Lesson | LeftOut] = []
    ungraded = {}
    for place, (asked, result) in enumerate(answers):
        lesson: Lesson | LeftOut
        if result.passed and own:
            lesson = as_generated("anchor", model, asked, result)
        elif result.passed:
            lesson = _written("anchor", model, base, asked, turns.reply_of(result))
        elif id(asked) in passing:
            lesson = replace(as_generated("failure", model, asked, passing[id(asked)]), sampled=True)
        elif asked.task.references or asked.task.calls:
            lesson = _written("failure", model, base, asked, _reference(asked.task))
            if isinstance(lesson, Lesson):
                # As generation would read it, so a stop string inside it ends it.
                answer = turns.Reading(model.tokenizer, asked.task, asked.stops(base)).answer(
                    lesson.completion
                )
                ungraded[place] = graders.pool.submit(grading.grade, attempt, asked.suite, asked.task, answer)
        else:
            lesson = LeftOut(asked.suite.name, asked.task, "no_reference")
        if own and isinstance(lesson, Lesson) and not result.passed:
            lesson = replace(lesson, wrong=result.tokens[:WRONG_TOKENS])
        found.append(lesson)

    for place, grade in ungraded.items():
        if not grade.result().passed:
            found[place] = LeftOut(found[place].suite, found[place].task, "failing_reference")
    return found


def _passing_samples(
    attempt: Attempt, base: Pack, failures: Sequence[Question], samples: int
) -> dict[int, Result]:
    """By the `id` of its question. Such an answer is in the model's own style, and so changes it less."""
    # In one batch, a task's samples share their prompt's pass.
    tries = [
        (asked, number)
        for asked in failures
        if asked.suite.grader in CODE_GRADERS
        for number in range(samples)
    ]
    drawn = [replace(asked, temperature=SAMPLING_TEMPERATURE, sample=number) for asked, number in tries]
    passing: dict[int, Result] = {}
    for (asked, _), result in zip(tries, answering.answers(attempt, base, drawn), strict=True):
        if result.passed:
            passing.setdefault(id(asked), result)
    return passing


def _written(kind: Kind, model: Model, base: Pack, asked: Question, reply: Message) -> Lesson | LeftOut:
    task, suite = asked.task, asked.suite.name
    if task.open_code is not None:
        reply = reply | {"content": f"{reply['content'].rstrip()}\n{FENCE}"}
    try:
        prompt, completion = turns.target(model.tokenizer, task, reply)
    except EngineError:  # the chat template cannot write it
        return LeftOut(suite, task, "failing_reference")
    room = min(asked.decoder(base).max_new_tokens, model.context - len(prompt.tokens))
    # An answer that fills the room needs no end token.
    if sum(token not in model.tokenizer.ends for token in completion) > room:
        return LeftOut(suite, task, "too_long")
    text = reply["content"] or model.tokenizer.text(prompt, completion)
    return Lesson(kind, suite, task, text, prompt.tokens, completion[:room])


def _reference(task: Task) -> Message:
    """The right reply, from where the task's own start of the answer ends."""
    reply = turns.right_reply(task)
    text = task.references[0] if task.references else ""
    if task.open_code is None:
        return reply | {"content": text.removeprefix(task.start)}
    if text.lstrip().startswith(FENCE):
        text = "".join(fences.blocks(text, None))
    return reply | {"content": text.replace("\r\n", "\n").removeprefix(task.open_code)}
