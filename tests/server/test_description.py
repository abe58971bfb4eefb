import gc
import re
from pathlib import Path

import hypothesis
import pytest
import schemathesis
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from packgate.server import webhooks

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]


@pytest.fixture
def garbage_collected():
    """What Schemathesis leaves open is collected under this test's filter, and not in some later test."""
    yield
    gc.collect()


@pytest.mark.usefixtures("garbage_collected")
@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.timeout(0)
def test_no_request_gets_a_server_error_or_an_answer_outside_openapi_yaml(
    api, released, monkeypatch, request
):
    def nowhere(*_):
        raise OSError("A generated host is never looked up.")

    monkeypatch.setattr(webhooks, "addresses", nowhere)
    hook = api.post("/webhooks", json={"url": "https://example.com"}).json()["id"]
    released("a", "b", "c")
    api.post("/datasets", data={"name": "sums"}, files={"file": b"prompt,completion\n1,2"})
    api.post(f"/jobs/{(job := api.post('/packs/a/gate').json()['id'])}/cancel")
    ids = {
        "packs": "a",
        "jobs": job,
        "webhooks": hook,
        "reports": api.get("/reports").json()["items"][0]["id"],
    }
    real = {
        "name": "sums",
        "path": "config.json",
        "model": "default",
        "revision": "main",
        "owner": "packgate",
    }

    schema = schemathesis.openapi.from_path(Path(__file__).parents[2] / "openapi.yaml")
    schema.app, schema.location = api.app, "/openapi.json"
    monkeypatch.setattr("packgate.core.duties.Duty.repeat", lambda *_: None)
    answered = set()
    for found in schema.get_all_operations():
        operation = found.ok()
        cases = st.one_of(
            [operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]
        )

        @hypothesis.given(case=cases, exists=st.booleans())
        @hypothesis.settings(
            max_examples=request.config.getoption("requests"),
            suppress_health_check=list(hypothesis.HealthCheck),
            phases=["generate"],
        )
        def check(case, exists):
            if exists:
                known = real | {"id": ids.get(case.path.split("/")[1], "x")}
                case.path_parameters = {
                    name: known.get(name, "x") for name in re.findall(r"{(\w+)}", case.path)
                }
            if case.query and "wait" in case.query:
                case.query["wait"] = 0
            reply = case.call_and_validate(
                headers={"Authorization": api.headers["authorization"]}, checks=CHECKS
            )
            answered.add((case.method, case.path, reply.status_code < 400))

        check()
    assert sum(ok for *_, ok in answered) >= 30


def test_no_route_answers_with_an_untyped_object(api):
    described = api.app.openapi()
    schemas, seen, untyped = described["components"]["schemas"], set(), []

    def visit(schema, place):
        if "$ref" in schema:
            name = schema["$ref"].rpartition("/")[2]
            if name not in seen:
                seen.add(name)
                visit(schemas[name], name)
            return
        values = schema.get("additionalProperties")
        has_no_fields = schema.get("type") == "object" and "properties" not in schema
        if has_no_fields and not isinstance(values, dict) and "patternProperties" not in schema:
            untyped.append(place)
        for name, field in schema.get("properties", {}).items():
            visit(field, f"{place}.{name}")
        for inner in (*schema.get("anyOf", ()), *schema.get("oneOf", ()), schema.get("items"), values):
            if isinstance(inner, dict):
                visit(inner, place)

    for path, operations in described["paths"].items():
        for operation in operations.values():
            for answer in operation["responses"].values():
                body = answer.get("content", {}).get("application/json")
                if body is not None:
                    visit(body.get("schema") or {"type": "object"}, path)
    assert untyped == []
