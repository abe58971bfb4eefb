"""A pack's graded answers to tasks: from the cache, or generated and graded now."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import cached_property

from packgate.core.hashing import digest
from packgate.data import graders
from packgate.data.graders.grade import Grade
from packgate.data.suites import Opened
from packgate.data.tasks import FENCE, Task
from packgate.gate import cache
from packgate.gate.cache import Result
from packgate.storage.tables import Pack
from packgate_workers.attempt import Attempt
from packgate_workers.engine.generate import Completion, Decoder, Request, generate
from packgate_workers.engine.runtime import Runtime

SAVED_AT_ONCE = 32


@dataclass(frozen=True)
class Question:
    suite: Opened
    task: Task
    temperature: float = 0
    sample: int = 0
    limit: int | None = None  # of tokens, where it is below the pack's
    draft: Sequence[int] = ()  # changes the time that it takes, and not the answer

    @cached_property
    def key(self) -> str:
        return cache.question(self.suite, self.task, self.temperature, self.sample, self.limit)


def decoder(pack: Pack, temperature: float = 0, limit: int | None = None) -> Decoder:
    most = pack.decoding["max_new_tokens"]
    return Decoder(min(most, limit or most), pack.decoding["repetition_penalty"], temperature)


def stops(pack: Pack, task: Task) -> list[str]:
    return [*pack.decoding["stop"], *([] if task.open_code is None else [FENCE])]


def runtime(pack: Pack) -> dict[str, str]:
    return Runtime.for_weights(pack.dtype).describe()


def grade(attempt: Attempt, question: Question, output: str, *, cut_off: bool = False) -> Grade:
    if (grader := question.suite.grader) is None:
        return Grade()
    assets = replace(question.suite.assets, ask=attempt.ask)
    return graders.grade(grader, question.task, output, assets, cut_off=cut_off)


def answers(attempt: Attempt, pack: Pack, questions: Sequence[Question]) -> list[Result]:
    keys, here = [question.key for question in questions], digest(runtime(pack))
    with attempt.read() as session:
        known = {
            key: found for key, where, found in cache.cached(session, pack.digest, keys) if where == here
        }
    missing = {key: question for key, question in zip(keys, questions, strict=True) if key not in known}
    known |= zip(missing, answer_again(attempt, pack, list(missing.values())), strict=True)
    return [known[key] for key in keys]


def answer_again(
    attempt: Attempt,
    pack: Pack,
    questions: Sequence[Question],
    *,
    batch_size: int | None = None,
    save: bool = True,
) -> list[Result]:
    """Generate, whatever the cache holds. At batch size 1, the output is that of plain transformers."""
    found: dict[int, Result] = {}
    unsaved: dict[str, Result] = {}
    for index, result in _graded(attempt, pack, questions, batch_size):
        found[index] = unsaved[questions[index].key] = result
        if save and (len(unsaved) == SAVED_AT_ONCE or len(found) == len(questions)):
            with attempt.write() as (session, _):
                cache.remember(session, pack.digest, digest(runtime(pack)), unsaved)
            unsaved.clear()
        attempt.progress("generate", len(found), len(questions), pack=pack.id)
    return [found[index] for index in range(len(questions))]


def _graded(
    attempt: Attempt, pack: Pack, questions: Sequence[Question], batch_size: int | None
) -> Iterator[tuple[int, Result]]:
    """Grades in the background while it generates."""
    if not questions:
        return
    attempt.progress("generate", 0, len(questions), pack=pack.id)
    model = attempt.model(pack)

    def result(index: int, out: Completion) -> tuple[int, Result]:
        graded = grade(attempt, questions[index], out.text, cut_off=out.finish == "length")
        steady = batch_size == 1 or out.margin >= model.runtime.noise
        return index, Result(out.text, out.tokens, graded.reason, graded.detail, steady)

    grading: deque[Future[tuple[int, Result]]] = deque()
    decoders = [decoder(pack, asked.temperature, asked.limit) for asked in questions]
    for settings in dict.fromkeys(decoders):
        chosen = [(index, asked) for index, asked in enumerate(questions) if decoders[index] == settings]
        requests = [
            Request(
                model.tokenizer.prompt(asked.task.chat, asked.task.tools or None),
                stops(pack, asked.task),
                seed=int(asked.key[:16], 16),
                draft=() if batch_size == 1 else asked.draft,
            )
            for _, asked in chosen
        ]
        for out in generate(model, requests, settings, batch_size or attempt.registry.settings.batch_size):
            grading.append(graders.pool.submit(result, chosen[out.index][0], out))
            while grading and grading[0].done():
                yield grading.popleft().result()
    yield from (future.result() for future in grading)
