"""What needs a person, what a button does, lists with their filters, and no dead end."""

import json
import re
from pathlib import Path

from playwright.sync_api import expect

import fakes
from packgate.jobs import jobs
from scripted import Scripted, task, tasks


def test_an_audit_that_fails_or_errs_comes_first_on_the_home_and_model_pages(page, model, api, registry):
    model.start(tasks(range(3)), [0], {"type": "anchors"}, {"type": "anchors", "when": "after"})
    Scripted(api, registry, "other").upload([task(0)])
    api.put("/models/other", json={"suites": ["other"]})
    with registry.write() as session:
        (audit,) = jobs.all_unfinished(session)
        jobs.finish(session, audit, "failed", "The judge is down.")
    page.goto("/")
    expect(page.locator("main section").first).to_contain_text("The audit of sums ended in an error")
    page.get_by_role("link", name="See the error").click()
    expect(page.locator("#state")).to_contain_text("The judge is down.")

    fakes.gated(registry, "first", "FAIL", "audit", "sums")
    page.goto("/ui/models/sums")
    expect(page.locator("main section").first).to_contain_text("failed its audit, and is still served")


def test_a_pack_that_waited_asks_to_be_gated_again_when_its_suite_changes(visitor, model):
    model.start(tasks(range(3)), [0])
    model.gate(model.pack("second", [0, 1]))
    variant = model.gate(model.pack("small", [0, 1], parent="second", variant="q4"))
    assert visitor.get("/").text.count("waits to be promoted") == 1
    assert "/promote" not in visitor.get(f"/ui/reports/{variant}").text
    model.upload([task(9)], append=True)
    assert "second of sums passed, but the gate or its tasks have changed" in visitor.get("/").text


def test_a_report_opens_after_its_suite_is_deleted_and_no_list_names_that(visitor, model):
    report = model.start(tasks(range(3)), [0])
    model.upload([task(5)], name="other")
    model.call("PUT", "/models/sums", json={"suites": ["other"]})
    model.call("DELETE", "/suites/sums")
    assert "Passes 1 of 3 train tasks" in visitor.get(f"/ui/reports/{report}").text
    assert "sums" not in visitor.get("/ui/suites").text
    assert visitor.get("/").status_code == 200


def test_the_next_job_says_what_it_sends_and_cancel_asks_and_is_recorded(page, model):
    model.start(tasks(range(3)), [0, 1])
    body = {"model": "sums", "base": model.pack("second", [0, 2])}
    advice = {"why": "Win it back.", "method": "POST", "path": "/surgeries", "body": body}
    page.goto(f"/ui/reports/{model.gate('second', next=advice)}")
    page.get_by_text("Next to try: Win it back.").click()
    expect(page.locator("#next")).to_contain_text(re.compile(r"it replaces production.*base\s*second", re.S))
    page.get_by_role("button", name="Send the next job").click()

    page.get_by_text("Cancel it").click()
    assert [job["status"] for job in model.call("GET", "/jobs")["items"]] == ["queued"]
    page.get_by_role("button", name="Yes, cancel the job").click()
    expect(page.locator("#state")).to_contain_text("admin cancelled it")

    model.call("POST", "/packs/second/gate")
    page.get_by_role("link", name="Jobs").click()
    page.get_by_label("Status").select_option("cancelled")
    page.get_by_role("button", name="Filter").click()
    expect(page.locator("#jobs tbody tr")).to_contain_text(["surgery"])
    expect(page.locator("#jobs tbody tr")).to_have_count(1)


def test_a_filter_survives_going_to_a_task_and_back(page, model):
    model.start([task(n, tags=["odd" if n % 2 else "even"]) for n in range(6)], range(6))
    page.goto(f"/ui/reports/{model.gate(model.pack('second', [0, 1]))}")
    page.get_by_label("Suite").select_option("sums")
    page.get_by_label("Tag").select_option("odd")
    page.get_by_role("button", name="Filter").click()
    expect(page.locator(".grid a")).to_have_count(3)
    page.get_by_role("link", name="t3, train: lost").press("Enter")
    page.get_by_role("link", name="Next").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("sums t5")
    page.get_by_role("link", name="Back to the report").click()
    expect(page.get_by_label("Suite")).to_have_value("sums")
    expect(page.locator(".grid a")).to_have_count(3)


def test_a_correction_keeps_its_line_breaks_and_other_answers_and_a_stale_one_is_refused(page, model):
    model.upload([task(0, accepted=["zero", "nil"]), task(1)])
    page.goto("/ui/suites/sums/task?task=t0")
    page.get_by_label("Reference").fill("one\ntwo")
    page.get_by_label("Also right").last.fill("")
    page.get_by_role("button", name="Save the correction").click()
    page.get_by_role("link", name="t1").click()
    stored = model.call("GET", "/suites/sums/search")["items"]
    assert stored[0]["references"] == ["one\ntwo", "zero"]

    expect(page.get_by_label("Reference")).to_have_value("1")
    model.upload([task(2)], append=True)
    page.get_by_role("button", name="Save the correction").click()
    expect(page.get_by_role("alert")).to_contain_text("the suite has changed")


def test_a_form_for_a_new_suite_or_model_replaces_none(page, model):
    model.start(tasks(range(3)), [0], {"type": "anchors", "min_rate": 0.5})
    page.goto("/ui/upload")
    page.get_by_label("Name").fill("sums")
    page.get_by_label("Task file").set_input_files(
        {"name": "a", "mimeType": "text/csv", "buffer": fakes.SUITE}
    )
    page.get_by_role("button", name="Store the suite").click()
    expect(page.get_by_role("alert")).to_contain_text("There is a suite 'sums' already")
    page.goto("/ui/new-model")
    page.get_by_label("Name").fill("sums")
    page.get_by_role("button", name="Make the model").click()
    expect(page.get_by_role("alert")).to_contain_text("There is a model 'sums' already")
    assert model.call("GET", "/models/sums")["gate_version"] == 1


def test_a_tried_prompt_can_be_added_to_its_suite(page, model, registry):
    model.start(tasks(range(3)), [0])
    id = model.call("POST", "/packs/first/try", json={"prompt": "Say 7."})["id"]
    said = {"pack": "first", "output": "dunno", "reasoning": ""}
    asked = {"prompt": "Say 7.", "suite": "sums", "messages": [{"role": "user", "content": "Say 7."}]}
    with registry.write() as session:
        job = jobs.get(session, id)
        job.output = registry.store.put(json.dumps(asked | {"candidate": said, "production": said}).encode())
        jobs.finish(session, job, "succeeded")
    page.goto(f"/ui/jobs/{id}")
    page.get_by_text("Add the prompt to sums").click()
    page.get_by_label("Reference").fill("7")
    page.get_by_role("button", name="Add it as a train task").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Version 2 of sums is stored")
    (added,) = model.call("GET", "/suites/sums/search?q=Say 7")["items"]
    assert (added["references"], added["split"]) == (["7"], "train")


def test_a_dataset_opens_under_its_own_name_as_chats_with_every_row_and_a_download(page, model):
    rows = [{"prompt": f'Quote "{n}"\nplease', "completion": f"é{n}"} for n in range(61)]
    for name, own in (("mine", rows), ("yours", rows), ("mine", rows[:1])):
        model.dataset(name, own)
    page.goto("/ui/datasets")
    page.get_by_role("link", name="mine").last.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Dataset mine")
    assert page.locator(".chat").first.locator("pre").all_inner_texts() == ['Quote "0"\nplease', "é0"]
    for first in (20, 40, 60):
        page.get_by_role("link", name="Next page").click()
        expect(page.locator(".chat h2").first).to_have_text(f"Row {first}")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert download.value.suggested_filename == "mine.jsonl"
    assert len(Path(download.value.path()).read_text().splitlines()) == 61


def test_every_address_gives_a_page(page, model):
    model.start(tasks(range(3)), [0])
    headings = {
        "/ui": "sums",
        "/ui/": "sums",
        "/ui/jobs/": "Jobs",
        "/packs/first": "first",
        "/ui/nowhere": "Not Found",
        "/nowhere": "Not Found",
        "/ui/packs/first/promote": "Not Found",
        "/ui/models/nobody/surgery": "Not Found",
    }
    for address, heading in headings.items():
        page.goto(address)
        assert page.get_by_role("heading", level=1).inner_text() == heading, address
