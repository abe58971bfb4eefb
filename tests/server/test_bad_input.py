import json
from pathlib import Path

import pytest


def problem(reply, status):
    assert (reply.status_code, reply.headers["content-type"]) == (status, "application/problem+json"), (
        reply.text
    )
    return reply.json()["detail"]


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({"recipie": {}}, 422, "recipie: unknown field"),
        ({"recipe": {"rank": 0}}, 422, "recipe.rank"),
        ({"recipe": {"learning_rate": "NaN"}}, 422, "recipe.learning_rate"),
        ({"verdict": "SHIP"}, 422, "verdict: unknown field"),
        ({"model": "other"}, 409, "has no gate"),
        ({"model": "../x"}, 422, "model"),
        ({"suites": ["nope"]}, 422, "no suite 'nope'"),
        ({"base": "nope"}, 422, "no pack 'nope'"),
        ({"spare": "nope"}, 422, "no dataset 'nope'"),
    ],
)
def test_a_bad_surgery_is_refused_at_submission(api, released, body, status, cause):
    released("a")
    assert cause in problem(api.post("/surgeries", json=body), status)
    assert api.get("/jobs").json()["items"] == []


def test_a_surgery_needs_a_production(api, gated):
    assert "no production" in problem(api.post("/surgeries", json={}), 409)


def test_a_body_that_is_not_json_says_so(api):
    assert "Content-Type" in problem(
        api.post("/surgeries", content="{}", headers={"Content-Type": "text/plain"}), 415
    )
    kind = {"Content-Type": "application/json"}
    assert "JSON" in problem(api.post("/surgeries", content="{", headers=kind), 422)
    assert api.post("/surgeries", content="[" * 100_000, headers=kind).status_code in (400, 422)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"config.json": "{}", "pytorch_model.bin": ""}, "pickled"),
        ({"adapter_config.json": "{}", "adapter_model.bin": ""}, "pickled"),
        ({"model.safetensors": ""}, "lacks config.json"),
        ({}, "has no model.safetensors"),
        ({"model.safetensors.index.json": '{"weight_map": {"a": "../b.safetensors"}}'}, "beside it"),
        ({"model.safetensors.index.json": '{"weight_map": {"a": "b.bin"}}'}, "must name safetensors"),
        ({"adapter_config.json": '{"peft_type": "PREFIX_TUNING"}', "adapter_model.safetensors": ""}, "LORA"),
    ],
)
def test_a_bad_folder_is_refused_at_submission(api, gated, tmp_path, files, cause):
    for name, content in files.items():
        (tmp_path / "roots" / name).write_text(content)
    assert cause in problem(api.post("/packs", json={"source": str(tmp_path / "roots")}), 422)


def test_no_path_outside_the_roots_is_imported(api, gated, tmp_path):
    outside, inside = tmp_path / "roots-not", tmp_path / "roots" / "model"
    for folder in (outside, inside):
        folder.mkdir()
        (folder / "config.json").write_text("{}")
    (outside / "model.safetensors").touch()
    (inside / "model.safetensors").symlink_to(outside / "model.safetensors")
    (tmp_path / "roots" / "link").symlink_to(outside)
    for source in (outside, inside, tmp_path / "roots" / "link", f"{tmp_path}/roots/../roots-not"):
        assert "PACKGATE_IMPORT_ROOTS" in problem(api.post("/packs", json={"source": str(source)}), 422)
    assert "no folder" in problem(api.post("/packs", json={"source": f"{inside}/gone"}), 422)
    assert "absolute path" in problem(api.post("/packs", json={"source": "../model"}), 422)


@pytest.mark.parametrize(
    ("content", "form", "cause"),
    [
        (b"", {}, "no rows"),
        (b"prompt,reference\na,#DIV/0!", {}, "Row 1: its reference is the spreadsheet's error"),
        (b'{"prompt": "a", "reference": "1"}\n{"prompt": ', {}, "line 2"),
        (b'{"prompt": "a", "reference": "1"}\n{"prompt": "b"}', {}, "Row 2: the number grader"),
        (b'{"prompt": "a", "reference": "1", "spilt": "holdout"}', {}, "Did you mean 'split'"),
        (b'{"prompt": "a", "reference": "1", "split": "test"}', {}, "'train' or 'holdout'"),
        (b'{"input": "a", "reference": "1"}', {}, "needs either `prompt` or `messages`"),
        (b'{"id": 1, "prompt": "a", "reference": 1}\n' * 2, {}, "more than one row"),
        (b'{"prompt": "a", "tests": "f(1)"}', {"grader": "python"}, "assert something"),
        (b'{"prompt": "a", "reference": "SELECT 1", "database": "x"}', {"grader": "sql"}, "databases given"),
        (b'{"prompt": "a"}', {"grader": "vibes"}, "no grader 'vibes'"),
        (b'{"prompt": "a", "reference": "1"}', {"holdout": "2"}, "holdout"),
        (b'{"prompt": "a", "reference": "1"}', {"holdot": "0"}, "holdot: unknown field"),
        (b"\xff\xfe{\x00", {}, "UTF-8"),
    ],
)
def test_a_malformed_suite_is_refused_and_leaves_nothing(api, upload, registry, content, form, cause):
    assert cause in problem(upload(content, **form), 422)
    assert api.get("/suites").json()["items"] == []
    assert registry.store.listing() == {}


@pytest.mark.parametrize(
    ("checks", "cause"),
    [
        ([], "runs before promotion"),
        ([{"type": "anchors", "when": "after"}], "runs before promotion"),
        ([{"type": "anchors", "suite": "nope"}], "no suite 'nope'"),
        ([{"type": "floor", "metric": "accuracy", "min": 1}], "the verdict grader"),
        ([{"type": "compare", "loop": "nope"}], "no loop 'nope'"),
        ([{"type": "floor"}], "`min` or `max_drop`"),
        ([{"type": "floor", "min": 1, "tag": "bug"}], "no holdout task with the tag 'bug'"),
        ([{"type": "compare", "metric": "pass@4"}], "`samples` of at least 4"),
        ([{"type": "compare", "samples": 4}], "`temperature` above 0"),
    ],
)
def test_a_gate_that_cannot_work_is_refused(api, upload, checks, cause):
    upload()
    gate = {"checks": [{"suite": "sums"} | check for check in checks]}
    assert cause in problem(api.put("/models/m", json={"gate": gate}), 422)
    assert api.get("/models/m").status_code == 404


def test_the_original_orpo_recipe_is_a_valid_request(api, gated):
    original = json.loads((Path(__file__).parents[2] / "examples" / "orpo-original.json").read_text())
    assert "has no gate" in problem(api.post("/training-jobs", json=original), 409)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"fixer": {"endpoint": "nope"}}, "no endpoint 'nope'"),
        ({"fixer": {"answers": "plans"}}, "only the planner"),
        ({"fixer": {"model": "a", "pack": "b"}}, "needs one of"),
        ({"fixer": {"model": "a", "template": "$task"}}, "must show it the $critiques"),
        ({"planner": {"model": "a", "template": "$question"}}, "has $question"),
    ],
)
def test_a_loop_that_cannot_work_is_refused(api, change, cause):
    loop = {"planner": {"model": "a"}, "critics": {"select": {"model": "b"}}, "fixer": {"model": "a"}}
    assert cause in problem(api.put("/loops/sql", json=loop | change), 422)


def test_an_endpoints_name_always_means_the_same_model(api):
    endpoint = {"url": "http://127.0.0.1:1/v1", "model": "a"}
    assert [api.put("/endpoints/e", json=endpoint | {"key": key}).status_code for key in "12"] == [200, 200]
    assert "new name" in problem(api.put("/endpoints/e", json=endpoint | {"model": "b"}), 409)


def test_text_that_is_not_unicode_gets_an_error_and_not_a_crash(api, upload):
    kind = {"Content-Type": "application/json"}
    assert api.post("/packs", content=json.dumps({"source": "\ud800"}), headers=kind).status_code == 422
    assert upload(json.dumps({"prompt": "\ud800", "reference": "1"}).encode()).status_code == 422
