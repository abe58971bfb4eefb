import json

import pytest

from packgate.core.errors import PackgateError
from receiver import chat_endpoint
from tiny import task, tasks

pytestmark = pytest.mark.embedded

NINETEEN = range(19)
ENOUGH = {"epochs": 50, "learning_rate": 3e-3}


def test_sft_goes_through_the_gate_and_never_trains_on_the_holdout(line, client, knowing):
    first = line.in_production(knowing(NINETEEN), tasks(range(22), [30]))
    chat = [{"role": "user", "content": "ask k21"}, {"role": "assistant", "content": "it v21"}]
    line.dataset(
        [*tasks(range(20)), {"prompt": "ask k20", "completion": "it v20"}, {"messages": chat}, task(30)]
    )
    job = line.trained("sft", recipe=ENOUGH)

    assert (job["promoted"], line.report(job)["checks"][0]["fixed"]) == (True, ["t19", "t20", "t21"])
    record = client.get(f"/packs/{job['pack']}/training")
    assert (record["rows"], record["like_holdout"], len(record["losses"])) == (22, 1, 300)
    assert client.get(f"/packs/{job['pack']}")["parent"] == first


def test_after_a_weak_pass_the_next_request_trains_for_longer(line, client, knowing):
    line.in_production(knowing(NINETEEN), tasks(range(3), [10, 11]))
    line.dataset(tasks(range(3)))
    advice = line.report(line.trained("sft", recipe={"epochs": 1}))["next"]
    assert (advice["path"], advice["body"]["recipe"]["epochs"]) == ("/training-jobs", 2)
    client.call("POST", f"/jobs/{client.call('POST', advice['path'], advice['body'])['id']}/cancel")


def test_orpo_learns_the_chosen_answers(line, knowing):
    line.in_production(knowing(NINETEEN), tasks([0, 20, 21]))
    line.dataset(
        [
            {"prompt": f"ask k{n}", "chosen": f"it v{n}", "rejected": ["it dunno", "it v5"]}
            for n in (0, 20, 21)
        ]
    )
    assert line.report(line.trained("orpo", recipe=ENOUGH | {"epochs": 100}))["checks"][0]["fixed"] == [
        "t20",
        "t21",
    ]


def test_at_its_time_limit_a_job_gates_what_it_has_and_says_how_far_it_got(line, knowing):
    line.in_production(knowing(NINETEEN), tasks(range(22)))
    line.dataset(tasks(range(22)))
    job = line.trained("sft", recipe={"epochs": 1000, "max_steps": 2000, "time_limit_hours": 1e-4})
    assert any("of 2,000 steps" in note for note in line.report(job)["notes"])


def test_a_dataset_that_does_not_fit_its_method_or_model_names_the_row(line, knowing):
    line.in_production(knowing(NINETEEN), tasks(range(22)))
    line.dataset([task(1), {"prompt": "ask k2"}])
    for method, cause in (("sft", "row 2 needs a `completion`"), ("orpo", "row 1 needs `chosen`")):
        with pytest.raises(PackgateError, match=cause):
            line.trained(method)
    line.dataset([task(1) | {"reference": "it " * 200}])
    assert "The row t1 has 207 tokens" in line.trained("sft")["error"]


def test_a_judge_grades_both_sides_and_is_asked_once_per_answer(line, client, knowing):
    def judge(material):
        return f"Hm. Conclude: {'fail' if 'dunno' in json.loads(material)['answer'] else 'pass'}."

    with chat_endpoint(judge) as (url, received):
        shown = client.call(
            "PUT", f"/endpoints/{line.name}", {"url": url, "model": "big", "key": "sk-secret"}
        )
        line.upload(
            [task(n) | {"reference": None} for n in NINETEEN],
            grader="judge",
            judge=line.name,
            rubric="It knows.",
        )
        line.gate()
        line.imported(knowing(NINETEEN))
        (check,) = line.report(line.imported(knowing(range(17))))["checks"]
    assert (check["lost"], len(received)) == (["t17", "t18"], 19 + 2)
    assert "It knows." in received[0][0]["messages"][0]["content"]
    assert "sk-secret" not in str(shown) + client.http.get("/endpoints").text


def test_a_verdict_suite_gets_a_floor_on_its_lower_recall(line, client, knowing):
    line.upload(
        [task(n, "holdout", label="correct" if n < 4 else "incorrect") for n in range(20)], grader="verdict"
    )
    line.gate({"type": "compare", "metric": "accuracy"}, accept="WEAK_PASS")
    line.imported(knowing(range(12), critic=True))
    compare, floor = line.report(line.imported(knowing([], critic=True)))["checks"]
    assert (compare["production"], compare["candidate"], compare["verdict"]) == (0.6, 0.8, "WEAK_PASS")
    assert (floor["production"], floor["candidate"], floor["verdict"]) == (0.5, 0, "FAIL")
