"""The pages say what the gate's own code counts."""

import re

from playwright.sync_api import expect

import fakes
from packgate.schemas.checks import GateConfig
from scripted import task, tasks

ANCHORS = {"type": "anchors"}
CHANGED = {"prompt": "What colour is the sky?", "before": "It is blue.", "after": "sky", "share": 1.0}


def test_holdout_losses_show_under_an_anchors_only_gate_and_trained_tasks_win_nothing(page, model):
    baseline = model.start(tasks(range(4), range(10, 17)), [0, 1, 2, 10, 11, 12], ANCHORS)
    page.goto(f"/ui/reports/{baseline}")
    expect(page.locator(".grid a.passes")).to_have_count(3)
    expect(page.locator("main")).not_to_contain_text("fixed")

    report = model.gate(model.pack("second", [0, 1, 2, 13, 14, 15, 16], trained_on=[13, 14, 15, 16]))
    page.goto(f"/ui/reports/{report}")
    expect(page.locator("#tasks")).to_contain_text("won 0 and lost 3 of 3 tasks")
    expect(page.locator("main")).not_to_contain_text("0 lost")
    page.get_by_role("link", name="Compare the two").click()
    expect(page.locator("#counts")).to_contain_text("won 0 and lost 3 of 3 tasks")
    expect(page.locator("#counts")).to_contain_text("trained on them: 4")
    expect(page.locator(".grid a")).to_have_class(["lost"] * 3)


def test_a_pack_counts_once_among_fragile_anchors_and_a_variant_never(page, model):
    model.start(tasks(range(4)), range(4))
    model.gate(model.pack("second", range(3)))
    model.upload([task(9)], append=True)
    model.gate("second")
    model.gate("first")
    model.gate(model.pack("small", range(2), parent="first", variant="q4"))

    page.goto("/ui/models/sums/packs")
    expect(page.locator(".matrix tbody tr")).to_have_text([re.compile(r"sums t3\s*1\s*✕")])
    expect(page.locator(".tree")).to_have_text([re.compile("first"), re.compile("second")])
    expect(page.get_by_role("row", name="first")).to_contain_text("BASELINE")
    page.get_by_role("link", name="first").click()
    expect(page.locator("#variants tbody tr")).to_have_text([re.compile(r"q4\s*rejected\s*FAIL")])


def test_production_is_headlined_as_it_was_last_measured_and_each_measure_has_its_own_chart(page, model):
    model.upload(tasks([50]), name="old")
    sampled = {"type": "floor", "max_drop": 1, "samples": 2, "temperature": 1}
    checks = [ANCHORS, {"type": "floor", "max_drop": 1}, sampled]
    model.start(tasks(range(21), [45]), range(21), *checks, ANCHORS | {"suite": "old"})
    model.upload(tasks(range(21, 42)), append=True)
    model.set_gate(*checks)
    model.release("second", range(42))
    model.roll_back()

    page.goto("/")
    expect(page.locator("figcaption")).to_have_text(
        [
            "sums train, passed: 50.0%",
            "sums holdout, pass@1: 0.0%",
            "sums holdout, pass@1, 2 sampled at temperature 1: 0.0%",
        ]
    )


def test_compare_gates_only_the_other_pack_and_then_has_nothing_missing(page, model):
    model.start(tasks(range(3), [10, 11]), [0, 10], {"type": "floor", "max_drop": 1})
    model.gate(model.pack("second", [0, 10, 11]))
    model.upload(tasks([5], [12]), append=True)

    page.goto("/ui/compare/first/second")
    expect(page.locator("#unanswered")).to_contain_text("first has no graded answer to 1 of")
    page.get_by_role("button", name="Gate it").click()
    (job,) = model.call("GET", "/jobs")["items"]
    assert job["pack"] == "second"
    model.finish(job["id"])
    page.goto("/ui/compare/first/second")
    expect(page.locator("#unanswered")).to_have_count(0)


def test_a_page_from_before_a_promotion_cannot_gate_production_against_itself(page, model):
    model.start(tasks(range(3)), [0])
    page.goto(f"/ui/packs/{model.pack('second', [0, 1])}")
    model.gate("second")
    model.call("POST", "/packs/second/promote")
    page.get_by_role("button", name="Gate it").click()
    expect(page.get_by_role("alert")).to_contain_text("second is production now")
    assert model.call("GET", "/jobs")["items"] == []


def test_a_job_no_longer_says_that_its_pack_waits_once_it_is_promoted(page, model):
    model.start(tasks(range(3)), [0])
    job = model.call("POST", "/surgeries", json={"model": "sums", "promote": False})["id"]
    note = "It passed, and waits for POST /packs/second/promote."
    model.finish(job, pack=model.pack("second", [0, 1]), note=note)
    page.goto(f"/ui/jobs/{job}")
    expect(page.locator("#state")).to_contain_text("waits for")
    model.call("POST", "/packs/second/promote")
    page.reload()
    expect(page.locator("#state")).not_to_contain_text("wait")
    expect(page.locator("#state .badge").last).to_have_text("production")


def test_a_report_shows_tags_labels_drift_reasoning_and_a_variants_two_comparisons(page, model):
    model.start([*tasks(range(2)), task(10, "holdout", tags=["safety"])], [0, 1, 10])
    confusion = {"reference": "billing", "answer": "refund", "production": 0, "candidate": 7}
    labels = {"suite": "sums", "split": "holdout", "recall": {}, "no_label": 0, "not_labels": []}
    distance = {"pack": "first", "share": 0.25, "prompts": 4, "tokens": 40, "most_changed": [CHANGED]}
    found = {
        "labels": [labels | {"confusions": [confusion]}],
        "drift": {"production": distance, "imported": None},
    }
    page.goto(f"/ui/reports/{model.gate(model.pack('second', [0, 1]), **found)}")
    expect(page.get_by_role("row", name="safety 0 1 0 1")).to_be_visible()
    expect(page.get_by_role("row", name="billing refund 0 7")).to_be_visible()
    expect(page.get_by_text("Drift: on general prompts")).to_contain_text("25")
    expect(page.get_by_role("row", name="What colour is the sky? It is blue. sky")).to_be_visible()
    page.get_by_role("link", name="t10, holdout: lost").click()
    page.locator("#candidate").get_by_text("Its reasoning").click()
    expect(page.get_by_text("second thinks of t10")).to_be_visible()
    assert [page.locator(part).inner_text() for part in ("#production del", "#candidate ins")] == [
        "10",
        "dunno",
    ]

    rules = GateConfig(checks=[ANCHORS | {"suite": "sums"}])
    second = fakes.judged(rules, fakes.pairs(kept=1, lost=1)).checks
    variant = {"name": "q4", "of": "first", "served": "older", "checks": second, "holdout": None}
    model.pack("small", [0, 1, 10], parent="first", variant="q4")
    page.goto(f"/ui/reports/{model.gate('small', variant=variant)}")
    expect(page.get_by_role("heading", name="Against")).to_have_text(
        ["Against its pack", "Against production's q4"]
    )
    page.get_by_role("link", name="t1, train: lost").click()
    expect(page.locator("#production h2")).to_have_text("Production's variant older")
