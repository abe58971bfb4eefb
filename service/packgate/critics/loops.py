"""Critic loops: who plans, criticises and fixes, and what each is asked."""

from string import Template

from sqlmodel import Session

from packgate.core.errors import Invalid, NotFound
from packgate.critics import endpoints
from packgate.data import datasets
from packgate.data.tasks import Task
from packgate.packs import packs
from packgate.schemas.roles import Loop, Role
from packgate.storage.tables import LoopVersion

_CONCLUDE = 'Be brief, and end with "Conclude: correct." or "Conclude: incorrect.".'
CRITIC_TEMPLATES = {
    "select": f"$task\n\nQuery:\n$answer\n\nDoes it select what the question asks for? {_CONCLUDE}",
    "conditions": f"$task\n\nQuery:\n$answer\n\nDo its joins and conditions keep the right rows? {_CONCLUDE}",
}
ANY_CRITIC_TEMPLATE = f"$task\n\nAnswer:\n$answer\n\nIs this answer right? {_CONCLUDE}"
FIXER_TEMPLATE = (
    "$task\n\nA first answer:\n$answer\n\nCritiques of it:\n$critiques\n\n"
    "Write the answer again, corrected where the critiques are right."
)


def latest(session: Session, name: str) -> LoopVersion | None:
    return LoopVersion.find(session, name=name)


def get(session: Session, name: str, version: int | None = None) -> LoopVersion:
    stored = LoopVersion.find(session, name=name, version=version) if version else latest(session, name)
    if not stored:
        raise NotFound(f"There is no loop {name!r}.")
    return stored


def put(session: Session, name: str, loop: Loop) -> LoopVersion:
    for role in (loop.planner, loop.fixer, *loop.critics.values()):
        if role.pack:
            packs.get(session, role.pack)
        if role.endpoint:
            endpoints.get(session, role.endpoint)
        if role.answers:
            dataset = datasets.get(session, role.answers)
            if dataset.stats.get("shape") != "answers":
                raise Invalid(f"planner.answers: the rows of {dataset.name!r} are not `id` and `output`.")
            role.answers = dataset.digest
    old, roles = latest(session, name), loop.model_dump(exclude_none=True)
    if old and old.roles == roles:
        return old
    new = LoopVersion(name=name, version=old.version + 1 if old else 1, roles=roles)
    session.add(new)
    return new


def pinned(session: Session, stored: LoopVersion, critic_model: str) -> Loop:
    """With each other model's production named as a pack, so that it cannot change under a job."""
    loop = Loop.model_validate(stored.roles)
    trained = loop.critics[loop.critic_of(critic_model)]
    for role in (loop.planner, loop.fixer, *loop.critics.values()):
        if role.model and role is not trained:
            role.pack, role.model = packs.base_for(session, role.model, None).id, None
    return loop


def planner_task(role: Role, task: Task) -> Task:
    return _asking(role.template, task, task.start) if role.template else task


def critic_task(name: str, role: Role, task: Task, plan: str) -> Task:
    return _asking(
        role.template or CRITIC_TEMPLATES.get(name, ANY_CRITIC_TEMPLATE), task, "", answer=_whole(task, plan)
    )


def fixer_task(role: Role, task: Task, plan: str, critiques: list[str]) -> Task:
    said = "\n\n".join(critique.strip() for critique in critiques)
    return _asking(
        role.template or FIXER_TEMPLATE, task, task.start, answer=_whole(task, plan), critiques=said
    )


def _whole(task: Task, output: str) -> str:
    written = task.start if task.open_code is None else task.open_code
    return (output if written.strip() in output else written + output).strip()


def _asking(template: str, task: Task, start: str, **values: str) -> Task:
    """Values are put in once, so a $ in a task or an answer stays text."""
    question = "\n\n".join(message["content"] for message in (task.chat[:-1] if task.start else task.chat))
    chat = [{"role": "user", "content": Template(template).safe_substitute(task=question, **values)}]
    if start:
        chat.append({"role": "assistant", "content": start})
    return Task.model_validate({"messages": chat})
