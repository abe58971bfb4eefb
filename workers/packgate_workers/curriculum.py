"""What a surgery trains on: production's failures and anchors, and spare prompts."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Literal

from packgate import datasets, gates, graders, packs, suites
from packgate.errors import Invalid
from packgate.graders import fences
from packgate.hashing import canonical
from packgate.results import Result
from packgate.specs import SurgeryRequest
from packgate.suites import Opened
from packgate.tables import Dataset, Pack
from packgate.tasks import FENCE, Assets, Task
from packgate_workers import evaluate
from packgate_workers.attempt import Attempt
from packgate_workers.engine.model import Model
from packgate_workers.evaluate import Question

# An answer's first tokens decide most of it, so the rest is not worth its time.
SPARE_TOKENS = 64
MOST_SPARE_PROMPTS = 2000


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
        return {lesson.task.fingerprint for lesson in self.lessons}


def capture(attempt: Attempt, request: SurgeryRequest) -> Captured:
    with attempt.read() as session:
        gate = gates.current(session, request.model)
        production, _ = packs.production(session, request.model)
        if not (base := packs.get(session, request.base) if request.base else production):
            raise Invalid(f"The model {request.model!r} has no production.")
        chosen = request.suites or list(gate.suites)
        named = {
            name: suites.opened(attempt.store, suites.get(session, name)) for name in [*chosen, *gate.suites]
        }
        spare = datasets.get(session, request.spare) if request.spare else None

    holdout = {task.fingerprint for suite in named.values() for task in suite.split("holdout")}
    train = [
        Question(named[name], task) for name in dict.fromkeys(chosen) for task in named[name].split("train")
    ]
    prompts = []
    if spare:
        unanswered = Opened(spare.name, None, suites.tasks_in(attempt.store.path(spare.digest)), Assets())
        # To answer a train task as before would be to keep its failure.
        taught = {asked.task.fingerprint for asked in train} - holdout
        prompts = [
            Question(unanswered, task, limit=SPARE_TOKENS)
            for task in unanswered.tasks
            if task.fingerprint not in taught
        ]
    like_holdout = sum(asked.task.fingerprint in holdout for asked in train + prompts)
    train, prompts = (
        [asked for asked in some if asked.task.fingerprint not in holdout] for some in (train, prompts)
    )
    prompts = prompts[:MOST_SPARE_PROMPTS]

    production = production or base
    answers = list(zip(train, evaluate.answers(attempt, production, train), strict=True))
    spare_answers = list(zip(prompts, evaluate.answers(attempt, base, prompts), strict=True))
    return Captured(base, production, answers, spare_answers, like_holdout)


def build(attempt: Attempt, captured: Captured, request: SurgeryRequest) -> Curriculum:
    left_out = Counter(like_holdout=captured.like_holdout, no_reference=0, failing_reference=0, too_long=0)
    lessons = list(_lessons(attempt.model(captured.base), captured, left_out))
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


def _lessons(model: Model, captured: Captured, left_out: Counter[str]) -> Iterator[Lesson]:
    base, tokenizer = captured.base, model.tokenizer
    same = base.digest == captured.production.digest
    failures = [asked for asked, result in captured.answers if not result.passed and asked.task.reference]
    sound = dict(
        zip(
            map(id, failures),
            graders.pool.map(lambda asked: _reference_passes(base, asked), failures),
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


def _reference_passes(base: Pack, asked: Question) -> bool:
    """As far as generation would get: a stop string inside it ends it."""
    text = _reference(asked.task)
    for stop in evaluate.stops(base, asked.task):
        text = text.partition(stop)[0]
    return evaluate.grade(asked, text).passed


def _row(lesson: Lesson) -> dict[str, Any]:
    task = lesson.task
    tools = {"tools": task.tools} if task.tools else {}
    return {
        "suite": lesson.suite,
        "kind": lesson.kind,
        "id": task.id or None,
        "messages": task.chat,
        "reference": lesson.text,
        **tools,
    }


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
