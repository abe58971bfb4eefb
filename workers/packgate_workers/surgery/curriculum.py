"""What a surgery trains on: production's failures and anchors, and spare prompts."""

import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Literal

from packgate.core.errors import Invalid
from packgate.core.hashing import canonical
from packgate.data import datasets, graders, suites
from packgate.data.graders import fences
from packgate.data.suites import Opened
from packgate.data.tasks import FENCE, Assets, Task
from packgate.gate import gates
from packgate.gate.cache import Result
from packgate.packs import packs
from packgate.schemas.recipes import Recipe
from packgate.schemas.requests import SurgeryRequest
from packgate.storage.tables import Dataset, Pack
from packgate_workers.attempt import Attempt
from packgate_workers.evaluation import answering
from packgate_workers.evaluation.answering import Question
from packgate_workers.surgery import own_prompts

# An answer's first tokens decide most of it, so the rest is not worth its time.
SPARE_TOKENS = 48
MOST_SPARE_PROMPTS = 2000
TRIES_PER_FAILURE = 4


@dataclass(frozen=True)
class Captured:
    base: Pack
    production: Pack
    answers: list[tuple[Question, Result]]
    spare: list[tuple[Question, Result]]
    like_holdout: int  # rows that were taken out


@dataclass(frozen=True, eq=False)
class Lesson:
    kind: Literal["failure", "anchor", "spare"]
    suite: str
    task: Task
    text: str
    prompt: list[int]
    completion: list[int]
    wrong: list[int]  # for a failure, what the base says now


@dataclass(frozen=True)
class Curriculum:
    lessons: list[Lesson]
    base_is_production: bool
    dataset: Dataset

    def of(self, kind: str) -> list[Lesson]:
        return [lesson for lesson in self.lessons if lesson.kind == kind]

    @property
    def fingerprints(self) -> set[str]:
        return {fingerprint for lesson in self.lessons for fingerprint in lesson.task.fingerprints}


def capture(attempt: Attempt, request: SurgeryRequest) -> Captured:
    with attempt.read() as session:
        gate = gates.current(session, request.model)
        production, _ = packs.production(session, request.model)
        base = packs.base_for(session, request.model, request.base)
        chosen = request.suites or gates.rules(session, request.model).own_suites
        named = {
            name: suites.opened(attempt.store, suites.get(session, name)) for name in [*chosen, *gate.suites]
        }
        spare = datasets.get(session, request.spare) if request.spare else None

    like_holdout = suites.like_holdout(named.values())
    listed = [
        Question(named[name], task) for name in dict.fromkeys(chosen) for task in named[name].split("train")
    ]
    train = [asked for asked in listed if not like_holdout(asked.task)]
    production = production or base
    answers = list(zip(train, answering.answers(attempt, production, train), strict=True))

    if not request.recipe.spare_kl:
        offered = {}
    elif spare:
        offered = {spare.name: list(datasets.prompts(attempt.store, spare))}
    else:
        offered = _own_prompts(attempt, base, answers, request.recipe)
    left_out = (
        len(listed) - len(train) + sum(like_holdout(task) for tasks in offered.values() for task in tasks)
    )
    # To answer a train task as before would be to keep its failure.
    taken = {asked.task.fingerprint for asked in train}
    fresh = {
        task.fingerprint: Question(Opened(name, None, (), Assets()), task, limit=SPARE_TOKENS)
        for name, tasks in offered.items()
        for task in tasks
        if task.fingerprint not in taken and not like_holdout(task)
    }
    prompts = list(fresh.values())[:MOST_SPARE_PROMPTS]
    spare_answers = list(zip(prompts, answering.answers(attempt, base, prompts), strict=True))
    return Captured(base, production, answers, spare_answers, left_out)


def _own_prompts(
    attempt: Attempt, base: Pack, answers: list[tuple[Question, Result]], recipe: Recipe
) -> dict[str, list[Task]]:
    failures = [asked.task for asked, result in answers if not result.passed and asked.task.reference]
    by_suite: dict[str, list[Task]] = {}
    for asked, _ in answers:
        by_suite.setdefault(asked.suite.name, []).append(asked.task)
    if not failures or not recipe.own_prompts:
        return {}
    tries, rng = min(recipe.own_prompts, TRIES_PER_FAILURE * len(failures)), random.Random(recipe.seed)
    found: dict[str, list[Task]] = {}
    for name, tasks in by_suite.items():
        attempt.progress("write spare prompts", len(found), len(by_suite))
        found[name] = list(
            own_prompts.written(attempt.model(base), tasks, failures, tries // len(by_suite), rng)
        )
    return found


def build(attempt: Attempt, captured: Captured, request: SurgeryRequest) -> Curriculum:
    left_out = Counter(like_holdout=captured.like_holdout, no_reference=0, failing_reference=0, too_long=0)
    lessons = list(_lessons(attempt, captured, left_out))
    if request.recipe.anchor_repeats == 0:
        lessons = [lesson for lesson in lessons if lesson.kind != "anchor"]
    same = captured.base.digest == captured.production.digest
    if not any(lesson.kind == "failure" or (lesson.kind == "anchor" and not same) for lesson in lessons):
        passed = sum(result.passed for _, result in captured.answers)
        causes = ", ".join(f"{count} {cause}" for cause, count in left_out.items() if count)
        raise Invalid(
            f"There is nothing to fix: production passes {passed} of {len(captured.answers)} train tasks."
            + (f" Left out: {causes}." if causes else "")
        )

    rows = b"".join(canonical(_row(lesson)) + b"\n" for lesson in lessons)
    stats = _stats(lessons) | {"left_out": dict(left_out)}
    dataset = Dataset(name=attempt.job.id, digest=attempt.store.put(rows), rows=len(lessons), stats=stats)
    return Curriculum(lessons, same, dataset)


def _lessons(attempt: Attempt, captured: Captured, left_out: Counter[str]) -> Iterator[Lesson]:
    base, model = captured.base, attempt.model(captured.base)
    tokenizer = model.tokenizer
    same = base.digest == captured.production.digest
    failures = [asked for asked, result in captured.answers if not result.passed and asked.task.reference]
    sound = dict(
        zip(
            map(id, failures),
            graders.pool.map(lambda asked: _reference_passes(attempt, base, asked), failures),
            strict=True,
        )
    )
    for asked, result in captured.answers + captured.spare:
        task, name = asked.task, asked.suite.name
        prompt = tokenizer.prompt(task.chat, task.tools or None)
        if asked.suite.grader is None or (result.passed and same):
            # The very ids that were generated: the text, tokenised again, can give others.
            kind: Literal["anchor", "spare"] = "anchor" if asked.suite.grader else "spare"
            yield Lesson(kind, name, task, result.output, prompt.tokens, result.tokens, [])
        elif not result.passed and not sound.get(id(asked)):
            left_out["failing_reference" if task.reference else "no_reference"] += 1
        else:
            text = _closed(task, result.output) if result.passed else _closed(task, _reference(task))
            room = min(base.decoding["max_new_tokens"], model.context - len(prompt.tokens))
            if len(tokenizer.completion(prompt, text, end=False)) > room:
                left_out["too_long"] += 1
                continue
            completion = tokenizer.completion(prompt, text, end=True)[:room]
            wrong = result.tokens[:SPARE_TOKENS] if same else []
            yield Lesson(
                "anchor" if result.passed else "failure", name, task, text, prompt.tokens, completion, wrong
            )


def _reference(task: Task) -> str:
    """The part of the reference that follows the start of the answer."""
    reference = task.reference or ""
    if task.open_code is None:
        return reference.removeprefix(task.start)
    if reference.lstrip().startswith(FENCE):
        reference = "".join(fences.blocks(reference, None))
    return reference.replace("\r\n", "\n").removeprefix(task.open_code)


def _closed(task: Task, text: str) -> str:
    return text if task.open_code is None else f"{text.rstrip()}\n{FENCE}"


def _reference_passes(attempt: Attempt, base: Pack, asked: Question) -> bool:
    """As far as generation would get: a stop string inside it ends it."""
    text = _reference(asked.task)
    for stop in answering.stops(base, asked.task):
        text = text.partition(stop)[0]
    return answering.grade(attempt, asked, text).passed


def _row(lesson: Lesson) -> dict[str, Any]:
    asked = lesson.task.model_dump(include={"id", "tools"}, exclude_defaults=True) | {
        "messages": lesson.task.chat
    }
    return asked | {"suite": lesson.suite, "kind": lesson.kind, "reference": lesson.text}


def _stats(lessons: list[Lesson]) -> dict[str, Any]:
    counts: dict[str, Counter[str]] = {}
    for lesson in lessons:
        counts.setdefault(lesson.suite, Counter())[lesson.kind] += 1
    taught = [lesson for lesson in lessons if lesson.kind != "spare"]
    return {
        "rows": counts,
        "anchor_share": fmean(lesson.kind == "anchor" for lesson in taught),
        "mean_prompt_tokens": fmean(len(lesson.prompt) for lesson in lessons),
        "mean_completion_tokens": fmean(len(lesson.completion) for lesson in lessons),
    }
