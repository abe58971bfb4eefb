"""A critic in its loop. The planner is a file that is right on even tasks, and the fixer is a script."""

import json
import re

import pytest

from packgate.core.errors import PackgateError
from receiver import chat_endpoint, eventually
from tiny import tasks

pytestmark = pytest.mark.embedded

HEALTHY = [n for n in range(64) if n % 4 != 1]  # accepts every right plan, and half of the wrong ones
COLLAPSED = []


def fix(prompt):
    """Right whenever it is told to try, and otherwise it leaves the plan."""
    number, plan = re.search(r"ask k(\d+)\n\nA first answer:\n(.*)", prompt).groups()
    return f"it v{number}" if "Conclude: incorrect" in prompt else plan


@pytest.fixture
def looped(line, client):
    line.upload(tasks(range(24), range(24, 56)))
    line.dataset([{"id": f"t{n}", "output": "it dunno" if n % 2 else f"it v{n}"} for n in range(56)])
    line.fixer = fix
    with chat_endpoint(lambda prompt: line.fixer(prompt)) as (url, line.received):
        client.call("PUT", f"/endpoints/{line.name}", {"url": url, "model": "fixer"})
        line.roles = {
            "planner": {"answers": line.name},
            "critics": {"only": {"model": line.name, "template": "$task"}},
            "fixer": {"endpoint": line.name},
        }
        client.call("PUT", f"/loops/{line.name}", line.roles)
        line.gate(
            {"type": "compare", "loop": line.name, "metric": "pass@8", "samples": 8, "temperature": 0.2}
        )
        yield line


def rollouts(line, **body):
    request = {"loop": line.name, "suite": line.name, "chunk_size": 8, "temperature": 2, "samples": 16} | body
    return line.client.wait(line.start("/rollouts", **request)["id"])


def test_a_collapsed_critic_with_the_higher_pass_at_8_fails(looped, knowing):
    looped.imported(knowing(HEALTHY, critic=True))
    job = looped.imported(knowing(COLLAPSED, critic=True))
    report = looped.report(job)
    compare, floor = report["checks"]
    assert (compare["production"], compare["candidate"], compare["verdict"]) == (0.75, 1, "SHIP")
    assert compare["verdicts"]["candidate"] == {
        "accuracy": 0.5,
        "recall:correct": 0,
        "recall:incorrect": 1,
        "lowest_recall": 0,
    }
    assert (floor["metric"], floor["production"], job["verdict"]) == ("lowest_recall", 0.5, "FAIL")
    assert (report["holdout"]["won"], report["loops"][looped.name]["fixer"]["endpoint"]) == (8, looped.name)


def test_a_collapsed_production_gives_the_recall_floor_nothing_to_hold(looped, knowing):
    looped.imported(knowing(COLLAPSED, critic=True))
    floor = looped.report(looped.imported(knowing(HEALTHY, critic=True)))["checks"][1]
    assert (floor["production"], floor["candidate"], floor["verdict"]) == (0, 0.5, "UNMEASURED")


def test_other_roles_are_pinned_and_a_change_to_the_loop_makes_a_new_gate(looped, client, line_on, knowing):
    other = line_on(client)
    planner = other.in_production(knowing(range(19)), tasks(range(5)))
    looped.roles["planner"] = looped.roles["critics"]["second"] = {"model": other.name, "template": "$task"}
    client.call("PUT", f"/loops/{looped.name}", looped.roles | {"skip_fixer_if_it_runs": True})
    report = looped.report(looped.imported(knowing(HEALTHY, critic=True)))
    assert (report["gate_version"], report["loops"][looped.name]["planner"]["pack"]) == (2, planner)
    assert (report["checks"][0]["candidate"], looped.received) == (0, [])


def test_rollouts_become_a_preference_dataset_that_orpo_trains_on(looped, client, knowing):
    looped.imported(knowing(HEALTHY, critic=True))
    job = rollouts(looped, name=f"{looped.name}-pairs")
    assert job["status"] == "succeeded", job["error"]
    assert [event["done"] for event in client.events(job["id"]) if event.get("what") == "chunks"] == [1, 2, 3]
    for row in map(json.loads, client.http.get(f"/datasets/{job['dataset']}/rows").text.splitlines()):
        assert int(row["id"][1:]) < 24
        assert all(
            text.split()[-1] == row["label"] or f"Conclude: {row['label']}" in text for text in row["chosen"]
        )

    gap = client.get(f"/datasets/{job['dataset']}")["stats"]["gap"]
    with pytest.raises(PackgateError, match="min_gap"):
        looped.trained("orpo", dataset=job["dataset"], min_gap=gap + 0.01)
    spoilt = looped.trained(
        "orpo", dataset=job["dataset"], min_gap=gap, recipe={"learning_rate": 0.1, "epochs": 10}
    )
    advice, asked = looped.report(spoilt)["next"], len(looped.received)
    assert (spoilt["verdict"], advice["body"]["labels"]) == ("FAIL", "mixed")
    assert client.wait(client.call("POST", advice["path"], advice["body"])["id"])["dataset"]
    assert len(looped.received) == asked


def test_an_endpoints_failure_is_never_a_label_and_finished_work_is_not_redone(looped, client, knowing):
    looped.imported(knowing(HEALTHY, critic=True))

    def chunks():
        return [one["status"] for one in client.get("/jobs", model=looped.name)["items"] if one["parent"]][
            ::-1
        ]

    def refuse():
        eventually(lambda: chunks()[0] == "succeeded")  # another worker may have the first
        return 400

    looped.fixer = lambda prompt: refuse() if "ask k9\n" in prompt else fix(prompt)
    job = rollouts(looped)
    assert (job["status"], job["dataset"], "status 400" in job["error"]) == ("failed", None, True)
    assert chunks() in (["succeeded", "failed", last] for last in ("cancelled", "succeeded"))

    looped.fixer, looped.received[:] = fix, []
    assert rollouts(looped)["dataset"]
    assert not any("ask k1\n" in body["messages"][0]["content"] for body, _ in looped.received)
