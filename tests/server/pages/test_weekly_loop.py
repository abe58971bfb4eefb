"""From an empty installation, with a real worker and no terminal."""

import re

import pytest
from playwright.sync_api import expect

from sites import site

pytestmark = pytest.mark.embedded


def spreadsheet(name, header, rows):
    text = "\r\n".join([header, *rows])
    return {"name": name, "mimeType": "text/csv", "buffer": text.encode("utf-8-sig")}


def click(page, role, name):
    page.get_by_role(role, name=name).click()


def open_the_report(page):
    page.get_by_role("link", name="Open the report").click(timeout=180_000)


def test_a_person_does_the_weekly_loop_in_the_browser(visiting, tmp_path, import_root, fresh, knowing):
    with site(tmp_path, {"import_roots": str(import_root)} | fresh()) as served, visiting(served.url) as page:
        source = str(knowing(range(19)))
        page.goto("/")
        page.get_by_label("Token").fill(served.token)
        page.keyboard.press("Enter")

        first_suite(page)
        first_model(page, source)
        weekly_tasks(page)
        surgery_that_loses_an_anchor(page)
        try_the_candidate(page)
        waive_and_promote(page)

        second, first = served.client.get("/releases", model="support")["items"]
        assert second["reason"].startswith("Fixes week 2; admin waived ")
        page.get_by_label("Reason to go back").fill("too slow")
        click(page, "button", "Roll back")
        expect(page.locator("#production .lead")).to_contain_text(first["pack"])
        expect(page.locator("#production")).to_contain_text("by admin: too slow")


def first_suite(page):
    rows = [f"ask k{n},it v{n},train,web" for n in range(21)] + ["ask k50,it v50,holdout,web"]
    click(page, "link", "Upload tasks")
    page.get_by_label("Name").fill("tickets")
    page.get_by_label("Task file").set_input_files(spreadsheet("a.csv", "text,category,split,channel", rows))
    click(page, "button", "Preview")
    expect(page.get_by_role("alert")).to_contain_text("as in prompt=")
    expect(page.get_by_text("The file's columns: text, category, split, channel.")).to_be_visible()
    page.get_by_label("Column for prompt").fill("text")
    page.get_by_label("Column for reference").fill("category")
    click(page, "button", "Preview")
    expect(page.locator("[data-outcome] pre")).to_have_text(["ask k0", "it v0"])
    expect(page.locator("[data-outcome]")).to_contain_text(re.compile(r"unused columns\s*channel"))
    assert page.request.get("/ui/suites/tickets").status == 404
    click(page, "button", "Store the suite")
    expect(page.locator("main")).to_contain_text("21 train, 1 holdout")


def first_model(page, source):
    click(page, "link", "Gate a new model on it")
    page.get_by_label("Name").fill("support")
    click(page, "button", "Make the model")
    page.get_by_label("Source").fill(source)
    page.get_by_label("Most tokens").fill("4")
    click(page, "button", "Import it")
    open_the_report(page)
    expect(page.get_by_text("Passes 19 of 21 train tasks")).to_be_visible()


def weekly_tasks(page):
    """The file inherits the mapping. Its last row asks for another answer to an anchor's tokens."""
    rows = ["ask k21,it v2l", "ask k22,a test", "ask  k3,it v40"]
    click(page, "link", "Models")
    click(page, "link", "Add tasks")
    page.get_by_label("Task file").set_input_files(spreadsheet("b.csv", "text,category", rows))
    page.get_by_label("Tag for these tasks").fill("week-2")
    click(page, "button", "Add the tasks")
    click(page, "link", "Browse the suite")

    page.get_by_label("Search").fill("K21")
    click(page, "button", "Filter")
    expect(page.locator("#tasks tbody tr")).to_have_count(1)
    page.locator("#tasks tbody a").click()
    page.get_by_label("Reference").fill("it v21")
    click(page, "button", "Save the correction")
    expect(page.locator("#tasks tbody tr")).to_have_text([re.compile(r"week-2\s+ask k21\s+it v21")])

    page.get_by_label("Search").fill("a test")
    click(page, "button", "Filter")
    page.wait_for_url("**q=a+test*")
    page.locator("#tasks tbody a").click()
    page.get_by_text("Remove it").click()
    click(page, "button", "Yes, remove the task")
    expect(page.locator("main")).to_contain_text("has 23 train and 1 holdout tasks")


def surgery_that_loses_an_anchor(page):
    click(page, "link", "Start a surgery on support")
    page.get_by_text("Recipe. The default").click()
    for protection in ("anchor_repeats", "repair_steps", "own_prompts", "general_kl"):
        page.get_by_label(protection).fill("0")
    page.get_by_label("min_steps").fill("many")
    click(page, "button", "Start the surgery")
    expect(page.get_by_role("alert")).to_contain_text("recipe.min_steps")
    page.get_by_label("min_steps").fill("200")
    click(page, "button", "Start the surgery")
    page.get_by_role("link", name="Open the report").wait_for(timeout=180_000)
    expect(page.get_by_role("img", name="The loss at each step")).to_be_visible()

    click(page, "link", "Its curriculum")
    page.get_by_label("Kind").select_option("failure")
    click(page, "button", "Filter")
    expect(page.locator(".chat").filter(has_text="ask k21")).to_contain_text(
        re.compile("failure.*it v21", re.S)
    )
    click(page, "link", "its surgery job")
    open_the_report(page)
    expect(page.get_by_text("It was rejected: it lost")).to_be_visible()


def try_the_candidate(page):
    report = page.url
    page.get_by_text("Try it on a new prompt").click()
    page.get_by_label("New prompt").fill("ask\nk20")
    click(page, "button", "Try it")
    expect(page.locator("#candidate pre")).to_have_text("it v20", timeout=180_000)
    expect(page.locator("#production pre")).to_have_text("it dunno")
    page.goto(report)


def waive_and_promote(page):
    page.get_by_text("Waive a loss in tickets").click()
    for box in page.get_by_role("checkbox").all():
        box.check()
    page.get_by_label("Reason to waive").fill("The label has changed")
    click(page, "button", "Waive and gate again")
    page.get_by_role("link", name="Open the report").wait_for(timeout=180_000)

    click(page, "link", "Models")
    click(page, "link", "Review it")
    page.get_by_label("Reason to promote").fill("Fixes week 2")
    click(page, "button", "Promote this pack")
    expect(page.locator("#production")).to_contain_text(re.compile("release 2.*The label has changed", re.S))
