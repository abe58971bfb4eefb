"""A pack's graded answers to tasks: from the cache, or generated and graded now."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property

from packgate.core.hashing import digest
from packgate.data.answers import Answer
from packgate.data.graders.grade import Grade
from packgate.data.suites import Opened
from packgate.data.tasks import FENCE, Task
from packgate.gate import cache
from packgate.gate.cache import Generation, Result
from packgate.storage.tables import Pack
from packgate_workers.attempt import Attempt
from packgate_workers.engine.generate import Decoder, Request
from packgate_workers.engine.parallel import spread_generation
from packgate_workers.engine.runtime import Runtime
from packgate_workers.evaluation import loading, served
from packgate_workers.evaluation.grading import Answered, Grading
from packgate_workers.evaluation.turns import Reading

SAVED_AT_ONCE = 32


@dataclass(frozen=True)
class Question:
    suite: Opened
    task: Task
    temperature: float = 0
    sample: int = 0
    limit: int | None = None  # of tokens, where it is below the suite's or the pack's
    draft: Sequence[int] = ()  # changes the time that it takes, and not the answer

    @cached_property
    def key(self) -> str:
        return cache.generation_key(self.suite, self.task, self.temperature, self.sample, self.limit)

    @property
    def seed(self) -> int:
        return int(self.key[:16], 16)

    def decoder(self, pack: Pack) -> Decoder:
        """A suite's own limit replaces the pack's."""
        most = self.suite.max_new_tokens or pack.decoding["max_new_tokens"]
        return Decoder(min(most, self.limit or most), pack.decoding["repetition_penalty"], self.temperature)

    def stops(self, pack: Pack) -> list[str]:
        """A suite's own replace the pack's. An answer that starts in a fence also ends with the fence."""
        own = pack.decoding["stop"] if self.suite.stop is None else self.suite.stop
        return [*own] if self.task.open_code is None else [*own, FENCE]


def decoder(pack: Pack) -> Decoder:
    return Decoder(pack.decoding["max_new_tokens"], pack.decoding["repetition_penalty"])


def runtime(pack: Pack) -> dict[str, str]:
    return Runtime.for_weights(pack.dtype).describe()


def engine(attempt: Attempt, pack: Pack) -> dict[str, str]:
    """For a report: the pack's runner and its version, or else this worker's device and libraries."""
    return loading.runner(attempt, pack) or runtime(loading.base_of(attempt, pack) or pack)


def answers(attempt: Attempt, pack: Pack, questions: Sequence[Question]) -> list[Result]:
    graded = _graded(attempt, pack, questions, _still_good(attempt, pack, questions))
    return [generation.result(grade) for generation, grade in graded]


def replies(attempt: Attempt, pack: Pack, questions: Sequence[Question]) -> list[Answer]:
    """With no grade."""
    ungraded = [replace(asked, suite=replace(asked.suite, grader=None)) for asked in questions]
    graded = _graded(attempt, pack, ungraded, _still_good(attempt, pack, ungraded))
    return [generation.answer for generation, _ in graded]


def answer_again(
    attempt: Attempt,
    pack: Pack,
    questions: Sequence[Question],
    *,
    batch_size: int | None = None,
    save: bool = True,
) -> list[Result]:
    """Generate, whatever the cache holds. At batch size 1, no other task can change an output.

    Without `save`, the cache is neither read nor written, for grades too.
    """
    graded = _graded(attempt, pack, questions, {}, batch_size=batch_size, save=save)
    return [generation.result(grade) for generation, grade in graded]


def _graded(
    attempt: Attempt,
    pack: Pack,
    questions: Sequence[Question],
    found: dict[str, Generation],
    *,
    batch_size: int | None = None,
    save: bool = True,
) -> list[tuple[Generation, Grade]]:
    """Generates what is not `found` yet. Tasks with the same prompt share one generation."""
    grader = Grading(attempt, cached=save)
    answered: dict[int, Answered] = {}
    waiting: dict[str, list[int]] = {}
    for at, asked in enumerate(questions):
        if asked.key in found:
            answered[at] = _answered(asked, found[asked.key])
        else:
            waiting.setdefault(asked.key, []).append(at)
    grader.start(list(answered.values()))

    missing = [questions[places[0]] for places in waiting.values()]
    unsaved: dict[str, Generation] = {}
    for done, (key, generation) in enumerate(_generated(attempt, pack, missing, batch_size), 1):
        found[key] = unsaved[key] = generation
        if save and (len(unsaved) == SAVED_AT_ONCE or done == len(missing)):
            _save(attempt, pack, unsaved)
            unsaved = {}
        answered |= {at: _answered(questions[at], generation) for at in waiting[key]}
        grader.start([answered[at] for at in waiting[key]])
        attempt.progress("generate", done, len(missing), pack=pack.id)

    grades = grader.finish([answered[at] for at in range(len(questions))])
    return [(found[asked.key], grade) for asked, grade in zip(questions, grades, strict=True)]


def _answered(asked: Question, generation: Generation) -> Answered:
    return Answered(asked.suite, asked.task, generation.answer, generation.cut_off)


def _still_good(attempt: Attempt, pack: Pack, questions: Sequence[Question]) -> dict[str, Generation]:
    """The cached generations whose prompt renders now as it did then."""
    by_key = {asked.key: asked for asked in questions}
    engine_key = _engine_key(attempt, pack)
    with attempt.read() as session:
        stored = cache.generations(session, pack.digest, by_key, engine_key)
    if not stored:
        return {}
    tokenizer = loading.tokenizer(attempt, pack)
    good = {}
    for key, generation in stored.items():
        reading = Reading(tokenizer, by_key[key].task, by_key[key].stops(pack))
        if digest(reading.prompt.text) == generation.prompt:
            good[key] = _read_again(reading, generation)
    _save(attempt, pack, {key: one for key, one in good.items() if one != stored[key]})
    return good


def _read_again(reading: Reading, generation: Generation) -> Generation:
    """So that a mended parser leaves nothing wrong behind."""
    if generation.reply is None:
        return replace(generation, answer=reading.answer(generation.tokens))
    answer, cut_off = reading.served(**generation.reply)
    return replace(generation, answer=answer, cut_off=cut_off)


def _generated(
    attempt: Attempt, pack: Pack, questions: Sequence[Question], batch_size: int | None
) -> Iterator[tuple[str, Generation]]:
    if questions:
        attempt.progress("generate", 0, len(questions), pack=pack.id)
        source = _from_runner if loading.has_runner(attempt, pack) else _from_own_engine
        yield from source(attempt, pack, questions, batch_size)


def _from_own_engine(
    attempt: Attempt, pack: Pack, questions: Sequence[Question], batch_size: int | None
) -> Iterator[tuple[str, Generation]]:
    model, own = loading.model(attempt, pack), attempt.registry.settings
    ranks = 1 if pack.variant else own.gpus  # another rank would load a variant's base without its adapter
    by_decoder: dict[Decoder, list[Question]] = {}
    for asked in questions:
        by_decoder.setdefault(asked.decoder(pack), []).append(asked)

    for settings, chosen in by_decoder.items():
        readings = [Reading(model.tokenizer, asked.task, asked.stops(pack)) for asked in chosen]
        requests = [
            Request(
                reading.prompt,
                reading.stops,
                seed=asked.seed,
                draft=() if batch_size == 1 else asked.draft,
                stop_counts=reading.has_stopped,
            )
            for asked, reading in zip(chosen, readings, strict=True)
        ]
        for out in spread_generation(model, requests, settings, batch_size or own.batch_size, ranks):
            reading = readings[out.index]
            generation = Generation(
                prompt=digest(reading.prompt.text),
                tokens=out.tokens,
                cut_off=out.finish == "length",
                steady=batch_size == 1 or out.margin >= model.runtime.noise,
                path=model.path,
                made_at=time.time(),
                answer=reading.answer(out.tokens),
            )
            yield chosen[out.index].key, generation


def _from_runner(
    attempt: Attempt, pack: Pack, questions: Sequence[Question], batch_size: int | None
) -> Iterator[tuple[str, Generation]]:
    """A runner gives no margins, so an answer may have had a near tie unless it was asked alone."""
    server, tokenizer = loading.server(attempt, pack), loading.tokenizer(attempt, pack)
    at_once = batch_size or server.runner.at_once
    readings = [Reading(tokenizer, asked.task, asked.stops(pack)) for asked in questions]
    requests = [
        served.request(reading, asked.decoder(pack), asked.seed, pack.decoding.get("template"))
        for asked, reading in zip(questions, readings, strict=True)
    ]
    for at, reply in server.answer(requests, at_once):
        answer, cut_off = readings[at].served(reply.message, cut_off=reply.cut_off)
        generation = Generation(
            prompt=digest(readings[at].prompt.text),
            tokens=[],
            cut_off=cut_off,
            steady=at_once == 1,
            path={},
            made_at=time.time(),
            answer=answer,
            reply=asdict(reply),
        )
        yield questions[at].key, generation


def _save(attempt: Attempt, pack: Pack, generations: dict[str, Generation]) -> None:
    if generations:
        engine_key = _engine_key(attempt, pack)
        with attempt.write() as (session, _):
            cache.save_generations(session, pack.digest, engine_key, generations)


def _engine_key(attempt: Attempt, pack: Pack) -> str:
    """All that can change an output, beside the pack's own files and the question."""
    base = loading.base_of(attempt, pack)
    over = base.digest if base else None
    if runner := loading.runner(attempt, pack):
        return digest([runner, loading.runner_settings(attempt, pack), runtime(pack)["device"], over])
    return digest([runtime(base or pack), over])
