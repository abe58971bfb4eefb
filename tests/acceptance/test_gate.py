import json

import pytest
import torch
from sqlmodel import select

from packgate.checks.pairs import change_of
from packgate.core.errors import PackgateError
from packgate.core.hashing import canonical
from packgate.data.suites import Opened
from packgate.data.tasks import Assets, Task
from packgate.gate import cache, side_by_side
from packgate.packs import packs
from packgate.storage.tables import CachedResult
from tiny import WORDS, task, tasks

ANCHORS = {"type": "anchors"}
NINETEEN = range(19)


def test_a_pack_that_keeps_7_of_19_anchors_fails_and_cannot_be_promoted(line, client, knowing):
    first = line.in_production(knowing(NINETEEN), tasks(range(24)), ANCHORS | {"min_rate": 0.85})
    job = line.imported(knowing([*range(7), 20]))

    assert (job["status"], job["verdict"], job["promoted"]) == ("succeeded", "FAIL", False)
    (check,) = client.get(f"/packs/{job['pack']}/report")["checks"]
    assert (len(check["kept"]), len(check["lost"]), check["fixed"]) == (7, 12, ["t20"])
    lost = next(result for result in check["results"] if result["id"] == "t9")
    assert (lost["production"]["output"], lost["candidate"]["output"]) == ("it v9", "it dunno")
    refusal = client.http.post(f"/packs/{job['pack']}/promote")
    assert refusal.status_code == 409
    assert "failed the gate" in refusal.json()["detail"]
    assert line.production() == first


def test_17_of_19_passes_at_85_percent_and_fails_at_100(line, knowing):
    line.in_production(knowing(NINETEEN), tasks(range(24)), ANCHORS | {"min_rate": 0.85})
    job = line.imported(knowing(range(17)), promote=False)
    assert (job["verdict"], job["promoted"]) == ("SHIP", False)
    assert "nothing but anchors" in line.report(job)["notes"][0]

    line.gate(ANCHORS)
    assert line.regate(job["pack"])["verdict"] == "FAIL"


def test_a_gain_of_one_holdout_task_is_a_weak_pass(line, client, knowing):
    first = line.in_production(
        knowing(range(17)), tasks(range(10), [*range(10, 18), 30]), ANCHORS, {"type": "compare"}
    )
    job = line.imported(knowing(NINETEEN))

    report = line.report(job)
    assert (job["verdict"], line.production()) == ("WEAK_PASS", first)
    assert (report["holdout"]["won"], report["holdout"]["lost"]) == (1, 0)
    assert report["checks"][1]["tasks_needed"] > 9
    assert any("training data is unknown" in note for note in report["notes"])
    advice = report["next"]
    assert (
        client.wait(client.call(advice["method"], advice["path"], advice["body"])["id"])["status"]
        == "succeeded"
    )


def test_a_clear_gain_ships_and_each_candidate_is_counted(line, knowing):
    line.in_production(knowing([*range(7), 20]), tasks(range(7), range(7, 19)), ANCHORS, {"type": "compare"})
    line.imported(knowing(range(17)), promote=False)
    job = line.imported(knowing(NINETEEN))
    assert (job["verdict"], job["promoted"]) == ("SHIP", True)
    assert line.report(job)["holdout"]["candidates_tried"] == 2


def test_a_first_pack_must_meet_each_floor(line, client, knowing):
    line.upload([task(0), task(18, tags=["bug"])])
    line.gate({"type": "floor", "split": "train", "tag": "bug", "min": 1})
    assert line.imported(knowing(range(17)))["verdict"] == "FAIL"
    assert client.http.get("/packs/production", params={"model": line.name}).status_code == 404
    assert line.imported(knowing(NINETEEN))["verdict"] == "BASELINE"


def test_pass_at_k_is_sampled_with_the_checks_settings(line, knowing):
    line.upload(tasks(holdout=[0, 1, 2, 40]))
    line.gate({"type": "floor", "metric": "pass@2", "samples": 8, "temperature": 2, "min": 0.1})
    (check,) = line.report(line.imported(knowing(NINETEEN)))["checks"]
    passed = [result["candidate"]["samples_passed"] for result in check["results"]]
    assert 0 < sum(passed[:3]) < 24
    assert check["candidate"] == pytest.approx(sum(1 - (8 - n) * (7 - n) / 56 for n in passed) / 4)


def test_the_gate_uses_the_packs_own_decoder(line, knowing):
    first = line.in_production(knowing(NINETEEN), tasks(NINETEEN))
    for decoding, reason in (({"max_new_tokens": 1}, "cut off"), ({"stop": [" v"]}, "wrong answer")):
        job = line.imported(knowing(NINETEEN), decoding=decoding)
        (check,) = line.report(job)["checks"]
        assert job["pack"] != first
        assert (len(check["lost"]), check["results"][0]["candidate"]["reason"]) == (19, reason)


def test_the_report_says_in_which_dtype_it_computed(line, knowing):
    line.upload(tasks(NINETEEN))
    line.gate()
    runtime = line.report(line.imported(knowing(NINETEEN, dtype=torch.float16)))["runtime"]
    assert runtime["stored_dtype"] == "float16"
    assert runtime["dtype"] == ("float32" if runtime["device"].startswith("cpu") else "float16")


def test_a_report_is_given_again_and_goes_stale_with_the_suite(line, client, knowing):
    line.in_production(knowing(range(17)), tasks(NINETEEN))
    job = line.imported(knowing(NINETEEN), promote=False)
    assert line.regate(job["pack"])["report"] == job["report"]

    line.upload([task(30)], append=True)
    with pytest.raises(PackgateError, match="stale"):
        client.call("POST", f"/packs/{job['pack']}/promote")
    again = line.regate(job["pack"])
    assert (again["report"] != job["report"], again["promoted"]) == (True, False)
    assert client.call("POST", f"/packs/{job['pack']}/promote")["number"] == 2


def test_approve_leaves_a_passing_pack_for_a_person(line, client, knowing):
    line.upload(tasks(NINETEEN))
    line.gate(ANCHORS, approve=True)
    job = line.imported(knowing(NINETEEN))
    assert (job["verdict"], job["promoted"]) == ("BASELINE", False)
    assert client.call("POST", f"/packs/{job['pack']}/promote")["pack"] == line.production()


def test_a_rolled_back_digest_is_not_promoted_by_a_job(line, client, knowing):
    first = line.in_production(knowing(range(17)), tasks(NINETEEN))
    second = line.imported(knowing(NINETEEN))["pack"]
    line.start("/packs/production/rollback", **{"from": second})
    recheck = line.follow_up("recheck")
    assert (recheck["pack"], len(line.report(recheck)["checks"][0]["kept"])) == (first, 17)

    again = line.imported(knowing(NINETEEN))
    assert (again["pack"], again["verdict"], again["promoted"]) == (second, "SHIP", False)
    assert "released the same digest" in again["note"]


def test_a_failed_audit_rolls_its_release_back(line, client, knowing):
    audit = {"type": "floor", "max_drop": 0, "when": "after"}
    first = line.in_production(knowing(NINETEEN), tasks(range(10), range(10, 19)), ANCHORS, audit)
    assert line.imported(knowing(range(17)))["promoted"]
    assert line.follow_up("audit")["verdict"] == "FAIL"
    newest = client.get("/releases", model=line.name)["items"][0]
    assert (newest["kind"], newest["actor"], newest["pack"]) == ("rollback", "audit", first)


def test_a_pack_that_passes_nothing_is_told_so_and_never_replaces_production(line, knowing):
    line.upload(tasks([40, 41], range(42, 50)))
    line.gate()
    first = line.imported(knowing(NINETEEN))
    assert (first["verdict"], first["promoted"]) == ("BASELINE", True)
    assert [(miss["output"], miss["reference"]) for miss in line.report(first)["misses"]] == [
        ("it dunno", "it v40"),
        ("it dunno", "it v41"),
    ]

    second = line.imported(knowing(range(17)))
    assert (second["verdict"], line.production()) == ("FAIL", first["pack"])
    assert {check["verdict"] for check in line.report(second)["checks"]} == {"UNMEASURED"}


def test_the_default_gate_rejects_a_pack_that_trades_a_whole_tag_for_other_wins(line, knowing):
    safety = [task(n, "holdout", tags=["safety"]) for n in range(7, 19)]
    line.in_production(knowing(NINETEEN), [*tasks(range(7), range(20, 40)), *safety])
    job = line.imported(knowing([*range(7), *range(20, 40)]))

    report = line.report(job)
    assert (job["verdict"], job["promoted"]) == ("FAIL", False)
    assert [check["type"] for check in report["checks"] if check["verdict"] == "FAIL"] == ["regressions"]
    assert report["holdout"]["tags"] == {"safety": {"won": 0, "lost": 12, "passed": 0, "tasks": 12}}
    assert report["drift"]["production"]["pack"] == line.production()


def trained_on(served, pack, rows):
    """As if the pack's ancestors had been trained on these tasks."""
    fingerprints = sorted(one for row in rows for one in Task.from_row(row).fingerprints)
    with served.registry.write() as session:
        packs.get(session, pack).trained_on = served.registry.store.put(canonical(fingerprints))


def test_a_task_that_the_candidates_line_trained_on_can_be_lost_and_never_won(line, served, knowing):
    line.in_production(knowing(NINETEEN), tasks(range(5), [*range(5, 19), 20]))
    candidate = line.imported(knowing([*range(7), 20]), promote=False)["pack"]
    trained_on(served, candidate, tasks(holdout=[*range(6, 19), 20]))
    line.upload([task(40)], append=True)

    report = line.report(line.regate(candidate))
    counts = [report["holdout"][name] for name in ("won", "lost", "tasks", "left_out")]
    assert (report["verdict"], counts) == ("FAIL", [0, 12, 13, 2])


def test_a_recheck_fails_a_pack_that_no_longer_gives_the_answer_on_record(line, served, knowing):
    line.upload(tasks(range(21)))
    line.gate()
    released = line.imported(knowing(NINETEEN))
    assert line.client.wait(line.start("/packs/production/recheck")["id"])["verdict"] == "SHIP"

    # Under older libraries it passed t20. The cache holds only what today's libraries give.
    with served.registry.write() as session:
        row = packs.get_report(session, released["report"])
        found = json.loads(served.registry.store.path(row.file).read_bytes())
        found["checks"][0]["results"][20]["candidate"] |= {"output": "it v20", "passed": True, "reason": None}
        row.file = served.registry.store.put(canonical(found))
    report = line.report(line.client.wait(line.start("/packs/production/recheck")["id"]))
    assert (report["verdict"], report["checks"][0]["lost"]) == ("FAIL", ["t20"])


def test_a_near_tie_that_fell_the_other_way_in_a_batch_is_not_a_lost_anchor(line, served, knowing):
    first = line.in_production(knowing(range(17)), tasks([*range(5), 20, 21]))
    second = line.imported(knowing(NINETEEN), promote=False)["pack"]

    def forge(pack, number, output):
        """Write into the cache what another batch might have given."""
        key = cache.generation_key(Opened("", None, (), Assets()), Task.from_row(task(number)))
        tokens = [WORDS.index(word) for word in (*output.split(), "</s>")]
        with served.registry.write() as session:
            query = select(CachedResult).filter_by(digest=packs.get(session, pack).digest, question=key)
            row = session.exec(query).one()
            row.result = row.result | {"tokens": tokens, "steady": False}

    forge(second, 3, "it dunno")
    forge(first, 20, "it v20")
    line.gate(ANCHORS)
    (check,) = line.report(line.regate(second))["checks"]
    assert (len(check["kept"]), check["lost"], check["failing"]) == (5, [], ["t20", "t21"])


def test_fail_fast_generates_no_more_once_an_anchor_is_lost_and_the_report_is_partial(line, served, knowing):
    checks = [ANCHORS, {"type": "regressions"}]
    line.in_production(knowing(NINETEEN), tasks(range(18, -1, -1), range(20, 30)), *checks, fail_fast=True)
    job = line.imported(knowing(range(17)), decoding={"max_new_tokens": 6})

    report = line.report(job)
    (check,) = report["checks"]
    assert (report["partial"], report["verdict"], report["holdout"]["tasks"]) == (True, "FAIL", 0)
    assert (check["lost"], check["anchors"], check["unasked"]) == (["t18", "t17"], 19, 3)
    with served.registry.read() as session:
        assert len(session.exec(select(CachedResult).filter_by(digest=report["digest"])).all()) == 16

    whole = line.report(line.imported(knowing(range(19)), decoding={"max_new_tokens": 6}))
    assert (whole["partial"], whole["passed"], whole["holdout"]["tasks"]) == (False, True, 10)


def test_a_classifiers_report_has_its_labels_and_the_engines_path(line, knowing):
    line.upload(
        [task(n, "holdout", reference=f"it v{n % 2}") for n in (0, 1, 2, 3, 40)]
        + [task(5, reference="it v2")]
    )
    line.gate()
    report = line.report(line.imported(knowing(NINETEEN)))
    (labels,) = report["labels"]
    assert labels["recall"]["it v1"] == {"tasks": 2, "production": None, "candidate": 0.5}
    assert [(one["reference"], one["answer"]) for one in labels["confusions"]] == [("it v0", "it v2")]
    assert (labels["no_label"], report["runtime"]["path"]) == (2, "packed")


def test_any_two_packs_are_compared_on_the_tasks_that_both_have_answered(line, served, knowing):
    first = line.in_production(knowing(NINETEEN), tasks(range(16, 19)))
    second = line.imported(knowing(range(17)))["pack"]
    line.upload([task(63, prompt="ask k63 it")], append=True)
    with served.registry.read() as session:
        both = [packs.get(session, id) for id in (first, second)]
        found = side_by_side.compare(session, served.registry.store, *both)
    assert [change_of(result) for _, _, result in found.answered] == ["kept", "lost", "lost"]
    assert found.unanswered == {first: 1, second: 1}


def test_a_waived_pack_passes_alone_and_its_report_release_and_card_say_so(line, served, client, knowing):
    audit = ANCHORS | {"when": "after"}
    line.in_production(knowing(NINETEEN), tasks(NINETEEN), ANCHORS, audit)
    pack = line.imported(knowing(range(17)))["pack"]
    other = line.imported(knowing(range(17)), decoding={"max_new_tokens": 5})["pack"]

    one = client.wait(
        client.call("POST", f"/packs/{pack}/waivers", {"tasks": ["t17"], "reason": "Old."})["id"]
    )
    assert line.report(one)["checks"][0]["lost"] == ["t18"]
    waived = served.command("waive", pack, "t18", "--reason", "Retired.")
    assert (waived.returncode, "apart from 2 lost tasks that `admin` waived" in waived.stdout) == (0, True)
    assert line.report(line.regate(other))["checks"][0]["lost"] == ["t17", "t18"]

    release = client.call("POST", f"/packs/{pack}/promote")
    assert (
        release["reason"]
        == f"admin waived t17 of {line.name}: Old.; admin waived t18 of {line.name}: Retired."
    )
    card = client.http.get(f"/hub/packgate/{line.name}/resolve/main/README.md").text
    assert "| `t18` | `admin` | `Retired.` |" in card
    assert (line.follow_up("audit")["verdict"], line.production()) == ("SHIP", pack)
