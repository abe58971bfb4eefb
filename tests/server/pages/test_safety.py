"""Who may see and do what, and that users' text stays text."""

import re

import pytest
from playwright.sync_api import expect

from packgate.server.pages import routes, sign_in
from scripted import Scripted, task, tasks

pytestmark = pytest.mark.embedded

MARKUP = "<img src=x onerror=alert(1)></pre></textarea></option>\"'&amp;" + "w" * 30
LONG = "n" * 96
GUARDED = [route for router in routes.ROUTERS if router is not sign_in.router for route in router.routes]


def token(api, *scopes, name="someone"):
    return api.post("/tokens", json={"name": name, "scopes": scopes}).json()


def sign_in_with(page, secret, to="/"):
    page.context.clear_cookies()
    page.goto(to)
    page.get_by_label("Token").fill(secret)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def test_markup_shows_as_text_on_every_page_and_nothing_overflows_a_phone(page, api, registry):
    model = Scripted(api, registry, LONG)
    odd = task(3, "holdout", id=MARKUP, prompt=MARKUP, reference=MARKUP, tags=[MARKUP], group=MARKUP)
    model.start([*tasks(range(3), [9]), odd], [0, 1, 9])
    model.knows["first"].add(MARKUP)
    model.gate(model.pack("second", [0, 1, 2, 9]))
    rejected = model.gate(model.pack("third", [0], description=MARKUP, labels={"team": MARKUP}))
    model.gate(model.pack("small", [0], parent="third", variant=LONG))
    job = model.call("POST", "/packs/third/try", json={"prompt": MARKUP})["id"]
    model.dataset(LONG, [{"prompt": MARKUP, "completion": MARKUP}])
    model.call("PATCH", f"/models/{LONG}", json={"description": MARKUP})
    sign_in_with(page, token(api, "admin", name=MARKUP)["token"])
    page.set_viewport_size({"width": 360, "height": 700})

    def check(has_markup):
        page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
        assert page.locator("img").count() == 1, page.url
        assert not has_markup or MARKUP in page.locator("main").inner_text(), page.url
        assert page.evaluate("document.documentElement.scrollWidth") == 360, page.url

    with_markup = [f"models/{LONG}", f"reports/{rejected}", "packs/third", f"jobs/{job}"]
    with_markup += [f"suites/{LONG}", f"datasets/{LONG}"]
    others = ["suites", "jobs", "datasets", "workers", "webhooks", "new-model", f"upload?suite={LONG}"]
    others += [f"models/{LONG}/surgery", f"models/{LONG}/packs", "compare/first/third", "packs/small"]
    for path in with_markup + others:
        reply = page.goto(f"/ui/{path}")
        assert reply.status == 200, path
        assert reply.headers["content-security-policy"].startswith("default-src 'none'")
        check(path in with_markup)

    page.goto(f"/ui/reports/{rejected}")
    page.get_by_label("Tag").select_option(MARKUP)
    page.get_by_role("button", name="Filter").click()
    expect(page.locator(".grid a")).to_have_count(1)
    page.locator(".grid a").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text(MARKUP)
    check(has_markup=True)
    page.get_by_role("link", name="Correct or remove").click()
    expect(page.get_by_label("Reference")).to_have_value(MARKUP)
    check(has_markup=True)


def test_a_read_token_can_do_none_of_the_writes_and_no_other_site_can_either(page, api, model):
    model.start(tasks(range(3)), [0])
    model.release("second", [0, 1])
    writes = [re.sub(r"{\w+}", "sums", route.path) for route in GUARDED if "POST" in route.methods]
    form = {"leave": "second", "to": "first", "reason": "x"}
    assert len(writes) == 15

    sign_in_with(page, token(api, "read")["token"], to="/ui/models/sums")
    assert page.evaluate("document.cookie") == ""
    expect(page.get_by_role("button", name="Roll back")).to_be_disabled()
    proof = {"proof": page.locator("[name=proof]").first.input_value()}
    replies = [page.request.post(path, form=form | proof) for path in writes]
    assert {(reply.status, "needs the scope" in reply.text()) for reply in replies} == {(403, True)}
    assert (page.request.get("/ui/webhooks").status, page.request.get("/packs").status) == (403, 401)

    sign_in_with(page, token(api, "admin")["token"])
    own = {"proof": page.locator("[name=proof]").first.input_value()}
    for sent, site in (({}, "same-origin"), (proof, "same-origin"), (own, "same-site")):
        headers = {"Sec-Fetch-Site": site}
        assert {page.request.post(path, form=form | sent, headers=headers).status for path in writes} == {403}
    assert model.production() == "second"
    for route in GUARDED:
        reply = api.request(*route.methods, re.sub(r"{[\w:]+}", "x", route.path), follow_redirects=False)
        assert (reply.status_code, reply.headers["location"][:8]) == (303, "/sign-in")


def test_a_token_without_read_is_told_so_and_stays_signed_out(page, api):
    secret = token(api, "submit")["token"]
    sign_in_with(page, secret)
    expect(page.get_by_role("alert")).to_have_text(
        "The pages need the scope 'read', and the token has submit."
    )
    assert page.context.cookies() == []


def test_a_link_works_once_and_a_visit_ends_with_its_token(page, api):
    made = token(api, "read", name="guest")
    link = api.post("/sign-in-links", headers={"Authorization": f"Bearer {made['token']}"}).json()["path"]
    page.goto(f"{link}&next=//elsewhere.invalid")
    expect(page).to_have_url("/")
    expect(page.get_by_role("navigation")).to_contain_text("guest")
    assert page.goto(link).status == 401
    api.delete(f"/tokens/{made['id']}")
    page.goto("/")
    expect(page).to_have_url("/sign-in")
