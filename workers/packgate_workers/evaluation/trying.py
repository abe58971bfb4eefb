"""One new question, put to a pack and to production."""

from dataclasses import replace

from packgate.data import suites
from packgate.data.tasks import Message, Task
from packgate.gate import gates
from packgate.jobs import jobs
from packgate.packs import packs
from packgate.schemas.checks import GateConfig
from packgate.schemas.requests import TryRequest
from packgate.schemas.responses.jobs import Said, Tried
from packgate.storage.store import Store
from packgate.storage.tables import Pack, Suite
from packgate_workers.attempt import Attempt
from packgate_workers.evaluation import answering
from packgate_workers.evaluation.answering import Question


def run(attempt: Attempt, request: TryRequest, pack: Pack) -> None:
    assert request.suite
    with attempt.read() as session:
        production, _ = packs.production(session, pack.model)
        rules = gates.rules(session, pack.model)
        suite = suites.get(session, request.suite)
    ungraded = replace(suites.outline(attempt.store, suite), grader=None)
    question = Question(ungraded, _as_task_of(attempt.store, suite, request.prompt))

    attempt.stage("try")
    tried = Tried(
        prompt=request.prompt,
        suite=suite.name,
        messages=question.task.chat,
        candidate=_said(attempt, rules, pack, question),
        production=_said(attempt, rules, production, question) if production else None,
    )
    output = attempt.store.put(tried.model_dump_json().encode())
    with attempt.write() as (session, job):
        job.output = output
        jobs.finish(session, job, "succeeded")


def _as_task_of(store: Store, suite: Suite, prompt: str) -> Task:
    """With the suite's system prompt, and with the tools of its first task."""
    first = next(suites.each_task(store, suite))
    system = [message for message in first.messages if message.role == "system"]
    if given := suite.options.get("system"):
        system = [Message(role="system", content=given)]
    return Task(messages=[*system, Message(role="user", content=prompt)], tools=first.tools)


def _said(attempt: Attempt, rules: GateConfig, pack: Pack, question: Question) -> Said:
    if runner := rules.runner_for(pack.variant):
        attempt.runners[pack.digest] = runner
    (answer,) = answering.replies(attempt, pack, [question])
    return Said(pack=pack.id, output=answer.text, reasoning=answer.reasoning)
