import pytest

import tiny
from packgate.core.errors import Invalid
from packgate.data.suites import Opened
from packgate.data.tasks import Assets, Task
from packgate.schemas.requests import SurgeryRequest
from packgate_workers import packing
from packgate_workers.engine.model import Model
from packgate_workers.evaluation import answering, drift
from packgate_workers.evaluation.answering import Question
from packgate_workers.surgery import curriculum, general, lessons, own_prompts, set_aside, surgery
from packgate_workers.surgery.curriculum import Captured

pytestmark = pytest.mark.embedded


@pytest.fixture
def pack(imported, knowing):
    return imported(knowing(range(19)))


def suite(name, rows, grader="exact", **assets):
    return Opened(name, grader, tuple(map(Task.model_validate, rows)), Assets(**assets))


def built(attempt, pack, *suites, **recipe):
    questions = [Question(one, task) for one in suites for task in one.tasks]
    answers = list(zip(questions, answering.answers(attempt, pack, questions), strict=True))
    captured = Captured(pack, pack, answers, {one.name for one in suites})
    return curriculum.build(attempt, captured, SurgeryRequest(recipe=recipe))


def test_prompts_are_written_only_inside_a_suite_that_production_knows(new_attempt, pack, monkeypatch):
    monkeypatch.setattr(own_prompts, "written", lambda _, tasks, *__: [Task(prompt=f"it {tasks[0].prompt}")])
    known, cold = suite("known", tiny.tasks(range(17, 21))), suite("cold", tiny.tasks(range(30, 33)))
    assert [lesson.suite for lesson in built(new_attempt(), pack, known, cold).of("spare")] == ["known"]


def test_a_passing_sample_replaces_the_reference_and_fixes_a_failure_that_has_none(
    new_attempt, pack, monkeypatch
):
    # At this temperature the tiny model soon says something other than its usual answer.
    monkeypatch.setattr(lessons, "SAMPLING_TEMPERATURE", 5)
    monkeypatch.setattr(lessons, "CODE_GRADERS", ["script"])
    script = "def check(task, output):\n    return output.strip() not in ('it dunno', 'it v30')"
    rows = [tiny.task(30), {"id": "bare", "prompt": "ask k31"}]
    loose, attempt = suite("loose", rows, "script", script=script), new_attempt()

    failures = built(attempt, pack, loose).of("failure")
    assert [(lesson.task.id, lesson.sampled) for lesson in failures] == [("t30", True), ("bare", True)]
    assert not {lesson.text for lesson in failures} & {"it dunno", "it v30"}
    with pytest.raises(Invalid, match="1 no_reference, 1 failing_reference"):
        built(attempt, pack, loose, samples=0)


def test_general_prompts_continue_an_empty_user_turn(knowing):
    model = Model(knowing(range(19)))
    assert model.tokenizer.decode(general._empty_user_turn(model).tokens, special=True) == "<s> <user>"
    exchanges = general.written(model)
    assert len({exchange["prompt"] for exchange in exchanges}) == len(exchanges) > 0
    assert all(exchange["answer"] for exchange in exchanges)


def test_general_replay_is_written_once_for_a_lineage_and_holds_no_train_or_drift_prompt(
    new_attempt, pack, monkeypatch
):
    answer = [tiny.WORDS.index(word) for word in ("it", "v3", "</s>")]
    prompts = ["ask v3", "ask k20", drift.prompts()[0].prompt]
    monkeypatch.setattr(general, "written", lambda _: [{"prompt": one, "answer": answer} for one in prompts])
    keys, attempt = suite("keys", tiny.tasks([3, 20, 21])), new_attempt()
    recipe = {"general_kl": 1, "min_steps": 0, "epochs": 1, "repair_steps": 0, "own_prompts": 0}
    first = built(attempt, pack, keys, **recipe)
    trained = surgery.train(attempt, pack, first, SurgeryRequest(recipe=recipe).recipe)
    child = packing.from_training(attempt, trained)

    monkeypatch.delattr(general, "written")
    for found in (first, built(new_attempt(), child, keys, **recipe)):
        assert [(lesson.task.prompt, lesson.text) for lesson in found.of("general")] == [("ask v3", "it v3")]
    assert trained.record["unfixed"] == [
        {"suite": "keys", "id": id, "cause": "not_learnt"} for id in ("t20", "t21")
    ]


@pytest.mark.parametrize("room", [True, False])
def test_the_hardest_failures_are_learnt_only_if_there_is_room_and_else_are_listed(
    new_attempt, pack, monkeypatch, room
):
    monkeypatch.setattr(set_aside, "MOST_CHANGED", 1 if room else -1)
    monkeypatch.setattr(set_aside, "LEAST_SPREAD", 2)
    hard = [tiny.task(n, reference="v1 v2 v3") for n in (22, 23)]
    keys, attempt = suite("keys", hard + tiny.tasks([3, 4, 20, 21])), new_attempt()
    recipe = {"set_aside": 0.5, "min_steps": 120, "own_prompts": 0}
    trained = surgery.train(
        attempt, pack, built(attempt, pack, keys, **recipe), SurgeryRequest(recipe=recipe).recipe
    )

    questions = [Question(keys, task) for task in keys.tasks]
    results = answering.answers(attempt, packing.from_training(attempt, trained), questions)
    assert [result.passed for result in results] == [room, room, True, True, True, True]
    left = {one["id"]: one["cause"] for one in trained.record["unfixed"]}
    assert left == ({} if room else {"t22": "set_aside", "t23": "set_aside"})
    assert trained.record["steps"] == trained.record["planned_steps"] == (240 if room else 120)
    assert "The 2 hardest failures were set aside." in " ".join(trained.record["chosen"])


@pytest.mark.parametrize(
    ("changed", "spread", "learn"), [(0.01, 0, True), (0.03, 0.1, False), (0.3, 0.8, True)]
)
def test_answers_that_change_because_a_fix_spreads_do_not_stop_a_surgery(changed, spread, learn):
    assert set_aside.Finding(20, changed, spread).learn_them == learn


@pytest.mark.parametrize(("most", "set_aside_at_the_end"), [(3, True), (7, False)])
def test_max_steps_bounds_both_runs_together(new_attempt, pack, monkeypatch, most, set_aside_at_the_end):
    monkeypatch.setattr(set_aside, "MOST_CHANGED", 1)
    keys, attempt = suite("keys", tiny.tasks([3, 20, 21])), new_attempt()
    recipe = {"set_aside": 0.5, "min_steps": 0, "max_steps": most, "own_prompts": 0, "repair_steps": 0}
    lessons = built(attempt, pack, keys, **recipe)
    record = surgery.train(attempt, pack, lessons, SurgeryRequest(recipe=recipe).recipe).record
    assert record["steps"] == most
    assert ("set_aside" in [one["cause"] for one in record["unfixed"]]) == set_aside_at_the_end
