"""In real Chromium."""

import os
import re
import shutil

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from packgate.server.pages import jobs, lists, models, packs, reports
from receiver import eventually, receiver
from tiny import task, tasks

MARKUP = "<img src=x onerror=alert(1)></pre></option>\"'&amp;"


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("There is no chromium on the PATH.")
    expect.set_options(timeout=90_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser, served):
    complaints = []
    with browser.new_context(base_url=served.url) as context:
        page = context.new_page()
        page.on("console", lambda said: "Content Security" not in said.text or complaints.append(said.text))
        page.on("pageerror", lambda error: complaints.append(error))
        page.on("response", lambda reply: reply.status < 500 or complaints.append(reply.url))
        yield page
    assert complaints == []


def sign_in(page, served, *scopes, name="someone", to="/"):
    page.goto(to)
    page.get_by_label("Token").fill(
        served.client.call("POST", "/tokens", {"name": name, "scopes": scopes})["token"]
    )
    page.keyboard.press("Enter")
    page.wait_for_url(f"**{to}")


def test_a_person_watches_a_surgery_opens_a_lost_anchor_and_rolls_back(page, served, line, knowing):
    first = line.in_production(knowing(range(19)), tasks(range(22), [50, 51]))
    sign_in(page, served, "admin", name="on-call", to=f"/ui/models/{line.name}")
    assert page.evaluate("document.cookie") == ""

    page.get_by_role("link", name="Start a surgery").click()
    page.get_by_label("Recipe").fill('{"min_steps": "many"}')
    page.get_by_role("button", name="Start the surgery").click()
    expect(page.get_by_role("alert")).to_contain_text("recipe.min_steps")
    page.get_by_label("Recipe").fill('{"min_steps": 600}')
    page.get_by_role("button", name="Start the surgery").click()
    expect(page.get_by_role("img", name="The loss at each step")).to_be_visible()
    expect(page.get_by_text("Its pack was promoted")).to_be_visible()
    page.get_by_role("link", name="Open the report").click()
    expect(page.get_by_role("img", name="The 95% interval")).to_be_visible()
    second = line.production()

    page.goto(f"/ui/reports/{line.imported(knowing(range(19)), decoding={'max_new_tokens': 5})['report']}")
    expect(page.get_by_text("It was rejected: it lost 3 of 22 anchors")).to_be_visible()
    page.get_by_label("Change").select_option("lost")
    page.get_by_role("button", name="Filter").click()
    expect(page.locator(".grid a")).to_have_count(3)
    page.get_by_role("link", name="t20, train: lost").press("Enter")
    expect(page.get_by_text("ask k20")).to_be_visible()
    assert [page.locator(part).inner_text() for part in ("#production del", "#candidate ins")] == [
        "v20",
        "dunno",
    ]
    expect(page.locator("#candidate")).to_contain_text("Wrong answer")

    page.goto(f"/ui/models/{line.name}/packs")
    expect(page.locator(".matrix .lost")).to_have_count(3)
    page.goto(f"/ui/compare?first={first}&second={second}")
    expect(page.locator(".grid a.fixed[title*=train]")).to_have_count(3)

    page.goto(f"/ui/models/{line.name}")
    expect(page.locator("#production .lead")).to_contain_text(second)
    page.get_by_label("Reason").fill("too slow")
    page.get_by_role("button", name="Roll back").click()
    expect(page.locator("#production .lead")).to_contain_text(first)
    release = line.client.get("/releases", model=line.name)["items"][0]
    assert (release["pack"], release["actor"], release["reason"]) == (first, "on-call", "too slow")


def test_the_buttons_promote_send_the_next_job_cancel_and_redeliver(page, served, line, knowing):
    line.in_production(knowing(range(17)), tasks(range(22), [50, 51]))
    waiting = line.imported(knowing(range(19)), promote=False)
    with receiver() as (url, received):
        hook = line.client.call("POST", "/webhooks", {"url": url, "events": ["pack.promoted"]})["id"]
        sign_in(page, served, "admin", to=f"/ui/reports/{waiting['report']}")
        page.get_by_role("button", name="Promote this pack").click()
        expect(page.locator("#production .lead")).to_contain_text(waiting["pack"])
        eventually(lambda: line.client.get(f"/webhooks/{hook}/deliveries")["items"][0]["delivered_at"])
        page.goto(f"/ui/webhooks?webhook={hook}")
        page.get_by_role("button", name="Redeliver").click()
        eventually(lambda: len(received) == 2)
        line.client.call("DELETE", f"/webhooks/{hook}")

    endless = line.start("/surgeries", recipe={"min_steps": 100_000})
    page.goto(f"/ui/reports/{waiting['report']}")
    page.get_by_role("button", name="Send the next job").click()
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#state")).to_contain_text("cancelled")
    page.goto(f"/ui/jobs/{endless['id']}")
    expect(page.locator("#state")).to_contain_text(re.compile(r"train: \d+ of 100000, about .* left"))
    page.get_by_role("button", name="Cancel").click()
    assert [job["status"] for job in line.client.get("/jobs", model=line.name)["items"][:2]] == [
        "cancelled"
    ] * 2


def test_markup_shows_as_text_on_every_page_and_nothing_overflows_a_phone(page, served, line, knowing):
    odd = task(18, id=MARKUP, tags=[MARKUP], group=MARKUP)
    line.in_production(
        knowing(range(19)), [*tasks(range(18)), odd, task(40, prompt=MARKUP, reference=MARKUP)]
    )
    rejected = line.imported(knowing(range(17)))
    waiting = line.imported(
        knowing(range(19)), decoding={"max_new_tokens": 5, "stop": [MARKUP]}, promote=False
    )
    line.client.call("POST", f"/packs/{waiting['pack']}/promote", {"reason": MARKUP})
    dataset = line.dataset([{"prompt": MARKUP, "completion": MARKUP}])["digest"]
    sign_in(page, served, "admin", name=MARKUP)
    page.set_viewport_size({"width": 360, "height": 700})

    model, report = f"/ui/models/{line.name}", f"/ui/reports/{rejected['report']}"
    with_markup = [
        model,
        report,
        f"{report}/task?suite={line.name}&task=t40",
        f"/ui/datasets/{dataset}",
        f"{model}/packs",
    ]
    others = [
        "/",
        "/ui/jobs",
        "/ui/datasets",
        "/ui/workers",
        "/ui/webhooks",
        f"{model}/surgery",
        f"/ui/jobs/{waiting['id']}",
    ]
    others += [f"/ui/packs/{waiting['pack']}", f"/ui/compare/{rejected['pack']}/{waiting['pack']}"]
    for path in with_markup + others:
        reply = page.goto(path)
        assert (reply.status, reply.headers["content-security-policy"][:18]) == (200, "default-src 'none'"), (
            path
        )
        assert page.locator("img").count() == 1, path
        assert path in others or "<img src=x" in page.locator("main").inner_text(), path
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
    page.goto(report)
    page.get_by_label("Tag").select_option(MARKUP)
    page.get_by_role("button", name="Filter").click()
    expect(page.locator(".grid a")).to_have_count(1)
    page.locator(".grid a").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text(MARKUP)


def test_a_read_token_can_do_none_of_the_writes_and_no_other_site_can_either(page, served, line, knowing):
    first = line.in_production(knowing(range(17)), tasks(range(22)))
    second = line.imported(knowing(range(19)))["pack"]
    every = [route for module in (jobs, lists, models, packs, reports) for route in module.router.routes]
    writes = [re.sub(r"{\w+}", line.name, route.path) for route in every if "POST" in route.methods]
    form = {"leave": second, "to": first, "reason": "x"}
    assert len(writes) == 7

    sign_in(page, served, "read", to=f"/ui/models/{line.name}")
    expect(page.get_by_role("button", name="Roll back")).to_be_disabled()
    proof = {"proof": page.locator("[name=proof]").first.input_value()}
    replies = [page.request.post(path, form=form | proof) for path in writes]
    assert {(reply.status, "needs the scope" in reply.text()) for reply in replies} == {(403, True)}
    assert (page.request.get("/ui/webhooks").status, page.request.get("/packs").status) == (403, 401)

    page.get_by_role("button", name="Sign out").click()
    sign_in(page, served, "admin")
    own = {"proof": page.locator("[name=proof]").first.input_value()}
    for sent, site in (({}, "same-origin"), (proof, "same-origin"), (own, "same-site")):
        replies = [
            page.request.post(path, form=form | sent, headers={"Sec-Fetch-Site": site}) for path in writes
        ]
        assert {reply.status for reply in replies} == {403}
    assert line.production() == second
    with httpx.Client(base_url=served.url, trust_env=False) as stranger:
        for route in every:
            reply = stranger.request(*route.methods, re.sub(r"{\w+}", "x", route.path))
            assert (reply.status_code, reply.headers["location"][:8]) == (303, "/sign-in")


def test_a_link_works_once_and_a_visit_ends_with_its_token(page, served):
    made = served.client.call("POST", "/tokens", {"name": "guest", "scopes": ["read"]})
    link = served.client.call("POST", "/sign-in-links", headers={"Authorization": f"Bearer {made['token']}"})[
        "path"
    ]
    page.goto(f"{link}&next=//elsewhere.invalid")
    assert page.url == f"{served.url}/"
    expect(page.get_by_role("navigation")).to_contain_text("guest")
    assert page.goto(link).status == 401
    served.client.call("DELETE", f"/tokens/{made['id']}")
    page.goto("/")
    assert page.url == f"{served.url}/sign-in"
