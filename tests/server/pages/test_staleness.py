"""A page stays true: after Back, while things change, and when the server is away."""

import pytest
from playwright.sync_api import expect

from packgate.jobs import jobs
from packgate.server import webhooks
from receiver import receiver
from scripted import task, tasks

pytestmark = pytest.mark.embedded


def go_back(page, to):
    """Playwright's own waits for a load, which the back/forward cache does not give."""
    page.evaluate("setTimeout(() => history.back(), 50)")
    expect(page.locator(to)).to_be_visible()


def cancel_all(model):
    listed = model.call("GET", "/jobs")["items"]
    for job in listed:
        model.call("POST", f"/jobs/{job['id']}/cancel")
    return listed


def test_after_back_a_form_sends_a_new_request(page, model):
    model.start(tasks(range(3)), [0])
    page.goto("/ui/models/sums/surgery")
    for promote in (True, True, False):
        page.get_by_label("Make it production").set_checked(promote)
        page.get_by_role("button", name="Start the surgery").click()
        expect(page.locator("#state")).to_be_visible()
        go_back(page, to="form.stack")
    assert [job["request"]["promote"] for job in cancel_all(model)] == [False, True, True]

    page.goto(f"/ui/packs/{model.pack('second', [0, 1])}")
    for _ in range(2):
        page.get_by_role("button", name="Gate it").click()
        expect(page.locator("#state")).to_be_visible()
        go_back(page, to="text=Where it comes from")
    assert len(cancel_all(model)) == 5


def test_after_back_a_promoted_packs_report_offers_no_promotion(page, model):
    model.start(tasks(range(3)), [0])
    page.goto(f"/ui/reports/{model.gate(model.pack('second', [0, 1]))}")
    page.get_by_label("Reason to promote").fill("better")
    page.get_by_role("button", name="Promote this pack").click()
    expect(page.locator("#production")).to_contain_text("by admin: better")
    go_back(page, to="#tasks")
    expect(page.get_by_role("button", name="Promote this pack")).to_have_count(0)


def test_after_signing_out_back_shows_no_private_page(page, model):
    model.start(tasks(range(3)), [0])
    page.goto("/ui/suites/sums")
    page.get_by_role("link", name="Jobs").click()
    page.wait_for_url("/ui/jobs")
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()
    for address in ("jobs", "suites%2Fsums"):
        page.wait_for_load_state()  # a page that is still loading can undo a step back
        page.evaluate("setTimeout(() => history.back(), 50)")
        expect(page).to_have_url(f"/sign-in?next=%2Fui%2F{address}")


def test_the_empty_home_page_notices_the_first_model_and_a_pack_that_waits(page, model):
    page.goto("/")
    expect(page.get_by_text("There is no model yet")).to_be_visible()
    model.upload([task(0)])
    model.set_gate()
    expect(page.get_by_text("It has no production yet")).to_be_visible()
    page.get_by_label("Source").fill("half typed")
    model.gate(model.pack("first", [0]))
    expect(page.locator("#attention")).to_contain_text("first of sums passed the gate, and waits")
    model.call("POST", "/packs/first/promote")
    expect(page.get_by_role("status")).to_contain_text("This page is out of date")
    expect(page.get_by_label("Source")).to_have_value("half typed")


def test_a_job_moves_on_under_a_focused_link_and_says_when_the_server_is_away(page, model, server, registry):
    model.start(tasks(range(3)), [0])
    id = model.call("POST", f"/packs/{model.pack('second', [0])}/gate")["id"]
    page.goto(f"/ui/jobs/{id}")
    page.locator("#state").get_by_role("link", name="second").focus()
    with registry.write() as session:
        job = jobs.claim(session, jobs.get(session, id), "worker", 600)
        for done in (10, 20):
            jobs.record(session, job, what="answer", done=done, total=100)
    expect(page.locator("#state")).to_contain_text("answer: 20 of 100, about")
    expect(page.locator("#state").get_by_role("link", name="second")).to_be_focused()

    server.stop()
    expect(page.get_by_role("status")).to_contain_text("The server does not answer")
    server.start()
    model.finish(id)
    expect(page.locator("#state")).to_contain_text("succeeded")
    expect(page.get_by_role("status")).to_be_empty()


@pytest.fixture
def hook(model, registry):
    """A webhook whose receiver fails once."""
    registry.settings.webhook_allow = ["127.0.0.1"]
    with receiver(500) as (url, _):
        yield model.call("POST", "/webhooks", json={"url": url, "events": ["pack.promoted"]})["id"]


def test_a_failing_webhook_comes_first_and_a_redelivery_shows_how_it_ended(page, model, registry, hook):
    model.start(tasks(range(3)), [0])
    model.release("second", [0, 1])
    webhooks.deliver_due(registry, hook)
    page.goto("/")
    page.locator("#attention").get_by_role("link", name="See the deliveries").click()
    expect(page.locator("#deliveries tbody tr")).to_contain_text(["answered 500"])

    page.get_by_role("button", name="Redeliver").click()
    expect(page.locator("#deliveries .badge")).to_have_text(["delivered", "due"])
    expect(page.locator("#deliveries")).not_to_contain_text("answered 500")
    webhooks.deliver_due(registry, hook)
    expect(page.locator("#deliveries .badge")).to_have_text(["delivered", "delivered"])
