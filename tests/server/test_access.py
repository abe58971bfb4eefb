import re

import pytest


def routes(api):
    for path, methods in api.get("/openapi.json").json()["paths"].items():
        for method in methods:
            yield method.upper(), re.sub(r"\{\w+\}", "x", path)


def token_with(api, *scopes):
    made = api.post("/tokens", json={"name": "ci", "scopes": scopes}).json()
    return made, {"Authorization": f"Bearer {made['token']}"}


def test_every_route_but_health_needs_a_token(api):
    for header in ("", "Bearer wrong"):
        answered = {
            path
            for method, path in routes(api)
            if api.request(method, path, headers={"Authorization": header}).status_code != 401
        }
        assert answered == {"/healthz", "/readyz"}


SUBMIT = """POST /suites, POST /datasets, POST /packs, POST /surgeries, POST /packs/x/gate,
POST /training-jobs, POST /rollouts, PUT /loops/x, POST /packs/production/recheck, POST /jobs/x/cancel,
GET /jobs/x, GET /jobs/x/events, POST /files/missing, PUT /files/x, PATCH /models/x, PATCH /packs/x,
POST /packs/x/variants, POST /packs/x/try, POST /suites/x/corrections, POST /suites/x/removals"""
SERVE = """GET /packs/production, GET /packs/candidate, GET /releases, GET /packs/x, GET /packs/x/files/x,
GET /packs/x/adapter/x, GET /packs/x/variants"""
RELEASE = "POST /packs/x/promote, POST /packs/production/rollback, PUT /packs/x/pin, DELETE /packs/x/pin"


@pytest.mark.parametrize("scope", ["serve", "read", "submit", "release", "admin"])
def test_a_scope_allows_only_its_own_routes(api, scope):
    _, headers = token_with(api, scope)
    every = {f"{method} {path}" for method, path in routes(api)} - {"GET /healthz", "GET /readyz"}
    reads = {route for route in every if re.match("(GET|HEAD) /(?!tokens|webhooks|changes)", route)}
    hub = {route for route in every if " /hub/" in route}
    own = {
        "serve": {*hub, *re.split(r",\s", SERVE)},
        "read": {*hub, *reads, "POST /sign-in-links"},
        "submit": re.split(r",\s", SUBMIT),
        "release": RELEASE.split(", "),
        "admin": every,
    }
    allowed = {route for route in every if api.request(*route.split(), headers=headers).status_code != 403}
    assert allowed == set(own[scope])


def test_the_scope_serve_reads_only_releases_and_the_candidate_and_no_page(api, gated, released):
    released("before", "now")
    gated("outdated")
    gated("waiting")
    gated("rejected", "FAIL")
    made, headers = token_with(api, "serve")
    for route in ("/packs/{}", "/packs/{}/files/model.safetensors"):
        replies = [
            api.get(route.format(id), headers=headers)
            for id in ("before", "now", "waiting", "outdated", "rejected")
        ]
        assert [reply.status_code for reply in replies] == [200, 200, 200, 403, 403]
    home = api.post("/sign-in", data={"token": made["token"]}, headers={"Origin": str(api.base_url)})
    assert (home.url.path, home.status_code) == ("/sign-in", 403)


def test_a_revoked_token_stops_working_and_no_secret_is_stored(api, registry):
    made = api.post(
        "/tokens", json={"name": "ci", "scopes": ["read"]}, headers={"Idempotency-Key": "k"}
    ).json()
    headers = {"Authorization": f"Bearer {made['token']}"}
    assert api.get("/models", headers=headers).status_code == 200
    api.delete(f"/tokens/{made['id']}")
    assert api.get("/models", headers=headers).status_code == 401
    assert not any(
        made["token"].encode() in path.read_bytes()
        for path in registry.settings.home.glob("packgate.sqlite*")
    )


def test_only_an_admin_changes_a_suite_that_a_gate_names(api, upload, gated):
    _, headers = token_with(api, "submit")
    assert upload(headers=headers).status_code == 403
    assert upload(headers=headers, name="other").status_code == 201


def test_a_repeated_idempotency_key_acts_once(api, upload, released):
    released("a", "b", "c")
    key = {"Idempotency-Key": "one"}
    replies = [
        api.post("/packs/production/rollback", json={"from": "c"}, headers=key).json() for _ in range(2)
    ]
    assert replies[0] == replies[1]
    assert api.post("/packs/production/rollback", json={"from": "b"}, headers=key).status_code == 422
    assert [upload(headers={"Idempotency-Key": "two"}).json()["version"] for _ in range(2)] == [2, 2]
    assert (
        len(
            {api.post("/surgeries", json={}, headers={"Idempotency-Key": "3"}).json()["id"] for _ in range(2)}
        )
        == 1
    )


def test_a_large_body_is_refused_with_or_without_a_length(api):
    body, kind = b" " * (2**20 + 1), {"Content-Type": "application/json"}
    assert api.post("/surgeries", content=body, headers=kind).status_code == 413
    assert api.post("/surgeries", content=iter([body]), headers=kind).status_code == 413
