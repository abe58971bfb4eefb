import hashlib
import json

import pytest
from standardwebhooks import Webhook
from transformers import AutoModelForCausalLM, AutoTokenizer

from packgate.core.errors import PackgateError
from packgate.data.tasks import Task
from packgate_workers.evaluation import drift
from receiver import eventually, receiver
from tiny import jsonl, task, tasks

pytestmark = pytest.mark.embedded

NINETEEN = range(19)
FAILURES_ALONE = {"anchor_repeats": 0, "steering": 0, "lead": 0, "learning_rate": 0.02, "min_steps": 60}


def curriculum(client, job):
    digest = client.get(f"/packs/{job['pack']}")["dataset"]
    rows = [json.loads(row) for row in client.http.get(f"/datasets/{digest}/rows").text.splitlines()]
    return rows, client.get(f"/datasets/{digest}")["stats"]


def generated(client, job, pack):
    events = client.events(job["id"])
    return sum(event["total"] for event in events if event.get("pack") == pack and event.get("done") == 0)


def test_the_weekly_loop(line, client, knowing):
    # No other test has these weights, and so none has filled the cache for them.
    first = line.in_production(knowing([*NINETEEN, 63]), tasks(NINETEEN, range(50, 56)))
    with receiver() as (url, received):
        hook = client.call("POST", "/webhooks", {"url": url, "events": ["pack.promoted"]})
        for week in ([20, 21, 22], [23, 24, 25]):
            before = line.production()
            line.upload([{"prompt": f"ask k{n}", "reference": f"it v{n}"} for n in week], append=True)
            job = line.surgery()

            anchors = line.report(job)["checks"][0]
            assert (job["promoted"], anchors["lost"], len(anchors["fixed"])) == (True, [], 3)
            assert generated(client, job, before) == 3 + drift.PROMPTS_ON_A_CPU
        eventually(lambda: len(received) == 2)
        client.http.delete(f"/webhooks/{hook['id']}")

    event = Webhook(hook["secret"]).verify(*received[0])
    assert (event["type"], event["data"]["previous"], event["data"]["release"]) == ("pack.promoted", first, 2)
    stages = [event["stage"] for event in client.events(job["id"]) if event["stage"] not in (None, "repair")]
    assert list(dict.fromkeys(stages)) == ["capture", "curriculum", "train", "merge", "gate"]
    with pytest.raises(PackgateError, match="nothing to fix"):
        line.surgery()


def test_the_merged_pack_gives_its_reports_outputs_in_plain_transformers(line, client, knowing, tmp_path):
    rows = tasks(range(22), range(22, 30))
    line.in_production(knowing(NINETEEN), rows)
    job = line.surgery()
    for file in client.get(f"/packs/{job['pack']}")["files"]:
        content = client.http.get(f"/packs/{job['pack']}/files/{file['path']}").content
        assert hashlib.sha256(content).hexdigest() == file["sha256"]
        (tmp_path / file["path"]).write_bytes(content)
    assert not (tmp_path / "adapter_config.json").exists()

    model, words = AutoModelForCausalLM.from_pretrained(tmp_path), AutoTokenizer.from_pretrained(tmp_path)
    shown = {result["id"]: result for check in line.report(job)["checks"] for result in check["results"]}
    for row in rows:
        chat = [{"role": "user", "content": row["prompt"]}]
        inputs = words.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
        new = model.generate(**inputs)[0, inputs["input_ids"].shape[1] :]
        assert words.decode(new, skip_special_tokens=True) == shown[row["id"]]["candidate"]["output"]


def test_a_rejected_pack_keeps_everything_and_its_advice_works(line, client, knowing):
    first = line.in_production(knowing(NINETEEN), tasks(range(25)))
    job = line.surgery(recipe=FAILURES_ALONE)
    assert (job["status"], job["verdict"], line.production()) == ("succeeded", "FAIL", first)

    pack = client.get(f"/packs/{job['pack']}")
    assert (pack["parent"], pack["decoding"]["max_new_tokens"]) == (first, 4)
    assert client.http.get(f"/packs/{pack['id']}/adapter/adapter_config.json").json()["peft_type"] == "LORA"
    part = client.http.get(f"/packs/{pack['id']}/files/model.safetensors", headers={"Range": "bytes=0-7"})
    assert (part.status_code, len(part.content)) == (206, 8)
    assert {row["kind"] for row in curriculum(client, job)[0]} == {"failure"}

    advice = line.report(job)["next"]
    assert client.wait(client.call(advice["method"], advice["path"], advice["body"])["id"])["promoted"]


def test_repair_wins_back_the_anchors_that_training_lost(line, knowing):
    line.in_production(knowing(NINETEEN), tasks(range(25)))
    careless = {"anchor_weight": 0, "min_steps": 60}
    assert line.surgery(recipe=careless | {"repair_steps": 0})["verdict"] == "FAIL"
    assert line.surgery(recipe=careless | {"repair_steps": 300})["verdict"] == "SHIP"


def test_holdout_tasks_are_never_trained_on(line, client, knowing):
    twin = {"id": "twin", "prompt": " ASK\n k30 ", "reference": "it v30", "split": "train"}
    line.in_production(
        knowing(NINETEEN), [*tasks(range(21), [30, 31]), twin, task(22) | {"reference": "it " * 9}]
    )
    spare = [{"prompt": "ask  k31"}, {"prompt": "ask k20"}, {"prompt": "ask v3"}]
    spare.append({"prompt": "ask v31", "origin": Task(prompt="ask k31").fingerprint})
    client.call("POST", "/datasets", data={"name": line.name}, files={"file": jsonl(spare)})

    rows, stats = curriculum(client, line.surgery(spare=line.name))
    assert {row["messages"][0]["content"] for row in rows} == {f"ask k{n}" for n in range(21)} | {"ask v3"}
    assert stats["rows"] == {line.name: {"anchor": 19, "failure": 2, "spare": 1}}
    assert (stats["left_out"]["like_holdout"], stats["left_out"]["too_long"]) == (3, 1)
    assert (stats["anchor_share"], stats["mean_completion_tokens"]) == (19 / 21, 3)


def test_a_task_that_an_ancestor_trained_on_is_never_a_holdout_pass(line, knowing):
    line.in_production(knowing(NINETEEN), tasks(range(21), [30]))
    assert line.surgery()["promoted"]
    line.upload([task(20, "holdout"), task(21)], append=True)
    line.gate({"type": "anchors"})  # so that the next pack ships even if it forgets t20
    assert line.surgery()["promoted"]
    line.gate()
    line.upload([task(22)], append=True)

    report = line.report(line.surgery())
    passed = {result["id"]: result["candidate"]["passed"] for result in report["checks"][1]["results"]}
    # Nothing holds t20 any more. If it was forgotten it counts as a loss, but never as a pass.
    assert (passed, report["holdout"]["left_out"]) in [({"t30": False}, 1), ({"t20": False, "t30": False}, 0)]


def test_failures_without_a_sound_reference_are_counted_and_left_out(line, client, knowing):
    rows = [*tasks(range(20)), task(20) | {"reference": "it v0"}, {"prompt": "ask k21", "split": "train"}]
    script = b"def check(task, output):\n    return output.split()[-1][1:] == task['prompt'].split()[-1][1:]"
    files = {"file": jsonl(rows), "script": script}
    client.call("POST", "/suites", data={"name": line.name, "grader": "script"}, files=files)
    line.gate()
    line.imported(knowing(NINETEEN))
    job = line.surgery()
    left_out = curriculum(client, job)[1]["left_out"]
    assert (left_out["no_reference"], left_out["failing_reference"]) == (1, 1)
    unfixed = client.get(f"/packs/{job['pack']}/training")["unfixed"]
    assert [one["cause"] for one in unfixed] == ["failing_reference", "no_reference"]
    notes = " ".join(line.report(job)["notes"])
    assert "Left unfixed: 1 failing_reference, 1 no_reference." in notes
    assert "learning_rate 0.003" in notes


def test_a_surgery_on_one_suite_keeps_the_anchors_of_the_gates_others(line, client, knowing):
    other = f"{line.name}-other"
    line.upload(tasks([0, 1, 20]))
    line.upload(tasks([*range(2, 19), 21]), name=other)
    client.call("PUT", f"/models/{line.name}", {"suites": [line.name, other]})
    line.imported(knowing(NINETEEN))
    job = line.surgery(suites=[line.name], recipe={"own_prompts": 0, "min_steps": 100})
    assert curriculum(client, job)[1]["rows"] == {
        line.name: {"anchor": 2, "failure": 1},
        other: {"anchor": 17},
    }
    assert job["promoted"]


def test_a_surgery_that_fixed_nothing_is_not_promoted(line, knowing):
    first = line.in_production(knowing(NINETEEN), tasks(range(20)))
    job = line.surgery(recipe={"learning_rate": 1e-6, "min_steps": 0, "repair_steps": 0})
    assert (job["verdict"], line.production()) == ("SHIP", first)
    assert "fixed no failure" in job["note"]


def test_nothing_to_fix_that_shows_only_at_capture_fails_the_job_cleanly(line, client, knowing):
    line.in_production(knowing(NINETEEN), tasks(range(5)))
    line.upload([task(6, tags=["new"]) | {"reference": "it v6 "}], append=True)
    job = line.surgery()
    assert (job["status"], job["attempt"], job["pack"]) == ("failed", 1, None)
    assert "nothing to fix" in job["error"]


def test_another_base_learns_productions_anchors(line, client, knowing):
    line.in_production(knowing(NINETEEN), tasks(NINETEEN))
    newer = line.imported(knowing([*range(7), 20]))["pack"]
    job = line.surgery(base=newer)
    assert (job["verdict"], client.get(f"/packs/{job['pack']}")["parent"]) == ("SHIP", newer)
