"""The answer cache, and a thinking model's answers, on real tiny models in this process."""

import time
from dataclasses import replace

import pytest

import chats
from packgate.data import graders
from packgate.data.graders import exact
from packgate.data.graders.grade import Grade
from packgate.data.suites import Opened
from packgate.data.tasks import Assets, Task
from packgate.gate import cache
from packgate.schemas.roles import Loop
from packgate_workers.attempt import Attempt
from packgate_workers.evaluation import answering, critics
from packgate_workers.evaluation.answering import Question

pytestmark = pytest.mark.embedded

EXACT = Opened("letters", "exact", (), Assets())
A = Task(id="a", prompt="a", reference="A\nok")


@pytest.fixture
def generated(monkeypatch):
    """Every prompt that reaches the engine."""
    prompts, generate = [], answering.spread_generation

    def counting(model, requests, *settings):
        prompts.extend(request.prompt.text for request in requests)
        return generate(model, requests, *settings)

    monkeypatch.setattr(answering, "spread_generation", counting)
    return prompts


def answer(attempt, pack, task, suite=EXACT):
    return answering.answers(attempt, pack, [Question(suite, task)])[0]


def test_the_grader_sees_the_answer_and_the_result_keeps_the_thought_apart(attempt, thinker):
    result = answer(attempt, thinker(), A)
    assert (result.passed, result.output, result.reasoning) == (True, "A\nok", "X\n```")


def test_a_call_whose_tags_are_special_tokens_is_read(attempt, thinker):
    result = answer(
        attempt, thinker(), Task(prompt="t", tool_call={"name": "f"}), replace(EXACT, grader="json")
    )
    assert (result.passed, result.tool_calls) == (True, [{"name": "f", "arguments": {}}])


@pytest.mark.parametrize(("prompt", "limit", "thought"), [("u", 60, "U"), ("a", 3, "X")])
def test_a_thought_that_never_ends_is_cut_off_whatever_it_says(attempt, thinker, prompt, limit, thought):
    result = answer(attempt, thinker(max_new_tokens=limit), Task(prompt=prompt, reference=thought))
    assert (result.reason, result.output, result.reasoning) == ("cut off", "", thought)


def test_a_stop_string_ends_the_answer_and_not_the_thought(attempt, thinker):
    whole = answer(attempt, thinker(), A)
    stopped = answer(attempt, thinker(stop=["\n", "```"]), A)
    assert (stopped.output, stopped.reasoning) == ("A", "X\n```")
    assert stopped.tokens == whole.tokens[:-3]


def test_a_suites_limit_and_stops_replace_the_packs(attempt, thinker):
    classifier = thinker(max_new_tokens=2, stop=["k"])
    assert answer(attempt, classifier, A).reason == "cut off"
    assert answer(attempt, classifier, A, replace(EXACT, max_new_tokens=60)).output == "A\no"
    assert answer(attempt, classifier, A, replace(EXACT, max_new_tokens=60, stop=())).passed


def test_a_changed_reference_or_grader_costs_no_generation(attempt, thinker, generated):
    pack = thinker()
    assert answer(attempt, pack, A).passed
    assert answer(attempt, pack, Task(prompt="a", reference="B")).reason == "wrong answer"
    assert not answer(attempt, pack, Task(prompt="a", reference="7"), replace(EXACT, grader="number")).passed
    assert len(generated) == 1


def test_a_mended_grader_leaves_no_false_pass_behind(attempt, thinker, generated, monkeypatch):
    pack, wrong = thinker(), Task(prompt="a", reference="B")
    with monkeypatch.context() as faulty:
        faulty.setattr(exact, "grade", lambda *_: Grade())
        faulty.setattr(graders, "version", lambda name: "before the mend")
        assert answer(attempt, pack, wrong).passed
    with attempt.read() as session:
        assert cache.results(session, pack.digest, [(EXACT, wrong)]) == [None]
    assert not answer(attempt, pack, wrong).passed
    assert len(generated) == 1


def test_a_graders_fault_is_not_cached_and_loses_no_generation(attempt, thinker, generated, monkeypatch):
    def killed(*_):
        raise OSError("The sandbox was killed.")

    pack = thinker()
    with monkeypatch.context() as faulty, pytest.raises(OSError, match="killed"):
        faulty.setattr(exact, "grade", killed)
        answer(attempt, pack, A)
    assert answer(attempt, pack, A).passed
    assert len(generated) == 1


def test_cached_answers_need_neither_the_weights_nor_the_grader(attempt, thinker, monkeypatch):
    pack = thinker()
    first = answer(attempt, pack, A)
    monkeypatch.delattr(exact, "grade")
    monkeypatch.delattr(Attempt, "model")
    assert answer(attempt, pack, A) == first
    assert first.path["path"]
    with attempt.read() as session:
        asked = [(EXACT, Task(prompt="b", reference="B")), (EXACT, A)]
        assert cache.results(session, pack.digest, asked) == [None, first]


def test_an_answer_is_generated_again_when_its_template_prints_another_date(
    attempt, packed, generated, tmp_path, monkeypatch
):
    pack = packed(chats.model(tmp_path / "llama", "llama3_2"), max_new_tokens=2)
    try:
        for zone in ("WEST+12", "WEST+12", "EAST-14"):  # 26 hours apart
            monkeypatch.setenv("TZ", zone)
            time.tzset()
            answer(attempt, pack, A)
    finally:
        monkeypatch.undo()
        time.tzset()
    assert len(generated) == len(set(generated)) == 2


def test_critics_and_fixers_see_no_thought_and_a_preference_keeps_the_critics_own(
    attempt, thinker, generated
):
    pack = thinker()
    with attempt.write() as (session, _):
        session.add(pack)
    roles = {
        "planner": {"pack": pack.id},
        "critics": {"only": {"model": "default", "template": "$task"}},
        "fixer": {"pack": pack.id, "template": "[$answer|$critiques]"},
    }
    sampling = critics.Sampling("only", pack, samples=1, temperature=0)
    ((rollout,),) = critics.roll_out(attempt, Loop.model_validate(roles), EXACT, [A], sampling)
    assert "user\n[A\nok|A\nok]<|im_end|>" in generated[-1]
    assert (rollout.label, rollout.completion) == ("correct", "<think>\nX\n```\n</think>\n\nA\nok")
