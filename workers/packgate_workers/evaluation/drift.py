"""Drift: how far a pack has moved from another, on general prompts that no suite covers."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from packgate.data.suites import Opened
from packgate.data.tasks import Assets, Task
from packgate.gate.cache import Result
from packgate.packs import lineage
from packgate.storage.tables import Pack
from packgate_workers.attempt import Attempt
from packgate_workers.engine import EngineError
from packgate_workers.engine.drift import changed_tokens
from packgate_workers.engine.model import Model
from packgate_workers.engine.train import Example
from packgate_workers.evaluation import answering
from packgate_workers.evaluation.answering import Question

ANSWER_TOKENS = 48
PROMPTS_ON_A_CPU = 40
ANSWERS_SHOWN = 3


@dataclass(frozen=True)
class ChangedAnswer:
    prompt: str
    before: str  # the start of the reference's answer
    after: str  # the start of the candidate's
    share: float


@dataclass(frozen=True)
class Drift:
    pack: str  # the reference's id
    share: float  # of the reference's tokens that the candidate would change
    prompts: int
    tokens: int
    most_changed: list[ChangedAnswer]


@cache
def prompts() -> tuple[Task, ...]:
    """Their kinds take turns, so that the first few are a fair sample."""
    lines = Path(__file__).with_name("drift_prompts.txt").read_text(encoding="utf-8").splitlines()
    return tuple(Task(prompt=line) for line in lines)


def imported_model(attempt: Attempt, pack: Pack) -> Pack:
    """The whole model that the pack descends from, which may be the pack itself."""
    with attempt.read() as session:
        return lineage.root(session, pack)


def measure(attempt: Attempt, candidate: Pack, reference: Pack) -> Drift | None:
    """None if the reference's weights are gone, or if one of the packs cannot read the prompts."""
    if reference.collected_at:
        return None
    on_a_cpu = answering.runtime(candidate)["device"].startswith("cpu")
    tasks = prompts()[:PROMPTS_ON_A_CPU] if on_a_cpu else prompts()
    suite = Opened("drift", None, tasks, Assets())
    questions = [Question(suite, task, limit=ANSWER_TOKENS) for task in tasks]
    try:
        before = answering.answers(attempt, reference, questions)
        model = attempt.model(candidate)
        rows = [_as_read_by(model, task, answer) for task, answer in zip(tasks, before, strict=True)]
    except EngineError:  # a chat template that refuses a lone question, or a context too short for it
        return None

    tokens = sum(len(row.completion) for row in rows)
    if candidate.digest == reference.digest:  # rounding alone would change a few near ties
        return Drift(reference.id, 0, len(rows), tokens, [])
    changed = changed_tokens(model, rows, answering.decoder(candidate))
    shares = {index: count / len(rows[index].completion) for index, count in enumerate(changed) if count}
    shown = sorted(shares, key=lambda index: -shares[index])[:ANSWERS_SHOWN]
    after = answering.answers(
        attempt, candidate, [replace(questions[index], draft=rows[index].completion) for index in shown]
    )
    most_changed = [
        ChangedAnswer(tasks[index].prompt or "", before[index].output, answer.output, shares[index])
        for index, answer in zip(shown, after, strict=True)
    ]
    return Drift(reference.id, sum(changed) / tokens, len(rows), tokens, most_changed)


def _as_read_by(model: Model, task: Task, answer: Result) -> Example:
    """The answer's own ids, unless they are another tokenizer's. Then its text, in this one's."""
    tokenizer = model.tokenizer
    prompt, completion = tokenizer.prompt(task.chat), answer.tokens
    in_vocabulary = max(completion) < model.config.vocab_size
    if not (in_vocabulary and tokenizer.text(prompt, completion).startswith(answer.output)):
        completion = tokenizer.completion(prompt, answer.output, end=not answer.output)
    room = model.context - len(prompt.tokens)
    if room < 1 or not completion:
        raise EngineError("The model has no room for an answer.")
    return Example(prompt.tokens, completion[:room])
