"""General replay: prompts on any subject and their answers, which an imported model writes once."""

from itertools import takewhile

from typing_extensions import TypedDict

from packgate.data.tasks import Task
from packgate.storage.tables import CachedResult, Pack
from packgate_workers.attempt import Attempt
from packgate_workers.engine import EngineError
from packgate_workers.engine.generate import Decoder, Request, generate
from packgate_workers.engine.model import Model
from packgate_workers.engine.tokens import Prompt
from packgate_workers.evaluation import drift, turns
from packgate_workers.surgery.lessons import Lesson

SUITE = "(general)"  # no suite can have this name
TRIES = 128
TEMPERATURE = 0.9
PROMPT_TOKENS = 40
ANSWER_TOKENS = 32


class Exchange(TypedDict):
    prompt: str
    answer: list[int]


def lessons(attempt: Attempt, base: Pack) -> list[Lesson]:
    """None of them is a prompt that drift is measured on."""
    exchanges = _of_imported_model(attempt, base)
    tokenizer = attempt.model(base).tokenizer
    measured = {task.fingerprint for task in drift.prompts()}
    found = []
    for exchange in exchanges:
        task, answer = Task(prompt=exchange["prompt"]), exchange["answer"]
        if task.fingerprint not in measured:
            prompt = turns.prompt_for(tokenizer, task)
            text = tokenizer.text(prompt, answer)
            found.append(Lesson("general", SUITE, task, text, prompt.tokens, answer))
    return found


def _of_imported_model(attempt: Attempt, base: Pack) -> list[Exchange]:
    """A fine-tuned model writes few prompts, so it writes them only if the imported weights are gone."""
    imported = drift.imported_model(attempt, base)
    key = (f"general replay {imported.digest}", "", "")
    with attempt.read() as session:
        if known := session.get(CachedResult, key):
            return list(known.result["exchanges"])
    attempt.progress("write general prompts", 0, 1)
    try:
        exchanges = written(attempt.model(base if imported.collected_at else imported))
    except EngineError:  # a chat template that refuses a lone question, or a context too short for it
        exchanges = []
    with attempt.write() as (session, _):
        known = session.get(CachedResult, key) or CachedResult(
            digest=key[0], question=key[1], runtime=key[2], result={"exchanges": exchanges}
        )
        session.add(known)
    return list(known.result["exchanges"])


def written(model: Model) -> list[Exchange]:
    """The model continues an empty user turn, and then answers what it wrote."""
    opening = _empty_user_turn(model)
    if not opening.tokens:
        return []
    tries = [Request(opening, seed=seed) for seed in range(TRIES)]
    outputs = generate(model, tries, Decoder(PROMPT_TOKENS, temperature=TEMPERATURE))
    texts = sorted({out.text.strip() for out in outputs if out.finish == "end"} - {""})
    requests = [Request(turns.prompt_for(model.tokenizer, Task(prompt=text))) for text in texts]
    answers = {out.index: out.tokens for out in generate(model, requests, Decoder(ANSWER_TOKENS))}
    return [Exchange(prompt=text, answer=answers[index]) for index, text in enumerate(texts)]


def _empty_user_turn(model: Model) -> Prompt:
    """What two prompts have in common before their words differ."""
    one, other = (turns.prompt_for(model.tokenizer, Task(prompt=word)).tokens for word in ("ask", "?"))
    same = takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))
    tokens = [token for token, _ in same]
    return Prompt(model.tokenizer.decode(tokens, special=True), tokens, started=True)
