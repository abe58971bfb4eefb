"""What a surgery trains on: production's failures and anchors, and prompts to answer as before."""

import random
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean, median
from typing import Any

from packgate.core.errors import Invalid
from packgate.core.hashing import canonical
from packgate.data import datasets, suites
from packgate.data.suites import Opened
from packgate.data.tasks import Assets, Task
from packgate.gate import gates
from packgate.gate.cache import Result
from packgate.packs import packs
from packgate.schemas.recipes import CODE_GRADERS, Recipe
from packgate.schemas.requests import SurgeryRequest
from packgate.storage.tables import Dataset, Pack
from packgate_workers.attempt import Attempt
from packgate_workers.engine.drift import changed_tokens
from packgate_workers.engine.train import Example
from packgate_workers.evaluation import answering
from packgate_workers.evaluation.answering import Question
from packgate_workers.surgery import choice, general, lessons, own_prompts
from packgate_workers.surgery.choice import Measured
from packgate_workers.surgery.lessons import Kind, LeftOut, Lesson

# An answer's first tokens decide most of it, so the rest is not worth its time.
SPARE_TOKENS = 48
MOST_SPARE_PROMPTS = 2000
TRIES_PER_FAILURE = 4
# Where production passes less of a suite, its answers to prompts like the suite's are not worth keeping.
LEAST_PASS_RATE = 0.02
FAILURES_MEASURED = 64


@dataclass(frozen=True)
class Captured:
    base: Pack
    production: Pack
    answers: list[tuple[Question, Result]]  # production's, to the train tasks
    fixing: set[str]  # the suites whose failures are learnt. The others give only their anchors.
    spare: Dataset | None = None
    is_like_holdout: Callable[[Task], bool] = lambda _: False
    like_holdout: int = 0  # train tasks that were taken out

    @property
    def base_is_production(self) -> bool:
        return self.base.digest == self.production.digest


@dataclass(frozen=True)
class Curriculum:
    lessons: list[Lesson]
    left_out: list[LeftOut]
    measured: Measured
    dataset: Dataset

    def of(self, kind: Kind) -> list[Lesson]:
        return [lesson for lesson in self.lessons if lesson.kind == kind]

    @property
    def fingerprints(self) -> set[str]:
        return {fingerprint for lesson in self.lessons for fingerprint in lesson.task.fingerprints}


def capture(attempt: Attempt, request: SurgeryRequest) -> Captured:
    with attempt.read() as session:
        gate = gates.current(session, request.model)
        production, _ = packs.production(session, request.model)
        base = packs.base_for(session, request.model, request.base)
        guarded = gates.rules(session, request.model).own_suites
        chosen = request.suites or guarded
        named = {
            name: suites.opened(attempt.store, suites.get(session, name)) for name in [*chosen, *gate.suites]
        }
        spare = datasets.get(session, request.spare) if request.spare else None

    is_like_holdout = suites.like_holdout(named.values())
    taught = [named[name] for name in dict.fromkeys([*chosen, *guarded])]
    listed = [Question(suite, task) for suite in taught for task in suite.split("train")]
    train = [asked for asked in listed if not is_like_holdout(asked.task)]
    production = production or base
    answers = list(zip(train, answering.answers(attempt, production, train), strict=True))
    return Captured(base, production, answers, set(chosen), spare, is_like_holdout, len(listed) - len(train))


def build(attempt: Attempt, captured: Captured, request: SurgeryRequest) -> Curriculum:
    base, keeping = captured.base, request.recipe.anchor_repeats != 0
    wanted = [
        (asked, result)
        for asked, result in captured.answers
        if (keeping if result.passed else asked.suite.name in captured.fixing)
    ]
    found = lessons.for_tasks(attempt, base, wanted, request.recipe.samples, own=captured.base_is_production)
    taught = [one for one in found if isinstance(one, Lesson)]
    left_out = [one for one in found if isinstance(one, LeftOut)]
    counts = Counter(like_holdout=captured.like_holdout, no_reference=0, failing_reference=0, too_long=0)
    counts.update(one.cause for one in left_out)
    if not any(lesson.kind == "failure" or not captured.base_is_production for lesson in taught):
        raise _nothing_to_fix(captured, counts)

    measured = _measure(attempt, captured, taught)
    recipe = choice.choose(request.recipe, measured).recipe
    spare = _spare_prompts(attempt, captured, taught, recipe)
    counts["like_holdout"] += sum(captured.is_like_holdout(asked.task) for asked in spare)
    every = taught + _replay(attempt, captured, spare, recipe)

    rows = b"".join(canonical(_row(lesson)) + b"\n" for lesson in every)
    stats = _stats(every, taught) | {"left_out": dict(counts)}
    dataset = Dataset(name=attempt.job.id, digest=attempt.store.put(rows), rows=len(every), stats=stats)
    return Curriculum(every, left_out, measured, dataset)


def _nothing_to_fix(captured: Captured, left_out: Counter[str]) -> Invalid:
    passes = [result.passed for asked, result in captured.answers if asked.suite.name in captured.fixing]
    causes = ", ".join(f"{count} {cause}" for cause, count in left_out.items() if count)
    return Invalid(
        f"There is nothing to fix: production passes {sum(passes)} of {len(passes)} train tasks."
        + (f" Left out: {causes}." if causes else "")
    )


def _measure(attempt: Attempt, captured: Captured, taught: list[Lesson]) -> Measured:
    model = attempt.model(captured.base)
    failures = [lesson for lesson in taught if lesson.kind == "failure"]
    some = random.Random(0).sample(failures, min(len(failures), FAILURES_MEASURED))
    targets = [Example(lesson.prompt, lesson.completion) for lesson in some]
    code = {asked.suite.name for asked, _ in captured.answers if asked.suite.grader in CODE_GRADERS}
    return Measured(
        failures=len(failures),
        anchors=len(taught) - len(failures),
        distance=median(changed_tokens(model, targets, answering.decoder(captured.base)) or [0]),
        code=any(lesson.suite in code for lesson in failures),
        base_is_production=captured.base_is_production,
        width=model.config.hidden_size,
        parameters=model.network.num_parameters(),
    )


def _spare_prompts(
    attempt: Attempt, captured: Captured, taught: list[Lesson], recipe: Recipe
) -> list[Question]:
    if not recipe.spare_kl:
        return []
    if captured.spare:
        offered = {captured.spare.name: list(datasets.prompts(attempt.store, captured.spare))}
    else:
        failures = [lesson.task for lesson in taught if lesson.kind == "failure"]
        offered = _own_prompts(attempt, captured, failures, recipe)
    return [
        Question(Opened(name, None, (), Assets()), task, limit=SPARE_TOKENS)
        for name, tasks in offered.items()
        for task in tasks
    ]


def _own_prompts(
    attempt: Attempt, captured: Captured, failures: list[Task], recipe: Recipe
) -> dict[str, list[Task]]:
    by_suite: dict[str, list[Task]] = {}
    passed: Counter[str] = Counter()
    for asked, result in captured.answers:
        by_suite.setdefault(asked.suite.name, []).append(asked.task)
        passed[asked.suite.name] += result.passed
    known = {name: tasks for name, tasks in by_suite.items() if passed[name] >= LEAST_PASS_RATE * len(tasks)}
    tries = min(recipe.own_prompts, TRIES_PER_FAILURE * len(failures))
    if not tries:
        return {}
    model, rng = attempt.model(captured.base), random.Random(recipe.seed)
    found: dict[str, list[Task]] = {}
    for name, tasks in known.items():
        attempt.progress("write spare prompts", len(found), len(known))
        found[name] = list(own_prompts.written(model, tasks, failures, tries // len(known), rng))
    return found


def _replay(attempt: Attempt, captured: Captured, spare: list[Question], recipe: Recipe) -> list[Lesson]:
    train = {asked.task.fingerprint for asked, _ in captured.answers}

    def may_be_held(task: Task) -> bool:
        # To answer a train task as before would be to keep its failure.
        return task.fingerprint not in train and not captured.is_like_holdout(task)

    distinct = {asked.task.fingerprint: asked for asked in spare if may_be_held(asked.task)}
    prompts = list(distinct.values())[:MOST_SPARE_PROMPTS]
    answers = answering.answers(attempt, captured.base, prompts)
    held = [
        lessons.as_generated("spare", attempt.model(captured.base), asked, result)
        for asked, result in zip(prompts, answers, strict=True)
    ]
    if recipe.general_kl:
        held += [lesson for lesson in general.lessons(attempt, captured.base) if may_be_held(lesson.task)]
    return held


def _row(lesson: Lesson) -> dict[str, Any]:
    asked = lesson.task.model_dump(include={"id", "tools"}, exclude_defaults=True)
    answer = {"suite": lesson.suite, "kind": lesson.kind, "reference": lesson.text}
    return asked | {"messages": lesson.task.chat} | answer


def _stats(every: list[Lesson], taught: list[Lesson]) -> dict[str, Any]:
    counts: dict[str, Counter[str]] = {}
    for lesson in every:
        counts.setdefault(lesson.suite, Counter())[lesson.kind] += 1
    return {
        "rows": counts,
        "anchor_share": fmean(lesson.kind == "anchor" for lesson in taught),
        "mean_prompt_tokens": fmean(len(lesson.prompt) for lesson in every),
        "mean_completion_tokens": fmean(len(lesson.completion) for lesson in every),
    }
