import pytest
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import event

import fakes
from packgate.core.errors import Invalid
from packgate.core.settings import Settings
from packgate.jobs import jobs
from packgate.server.app import app_for
from packgate.storage.registry import Registry
from parts import free_port


def test_the_record_says_who_changed_a_gate_a_token_or_the_alias(api, released):
    released("a", "b")
    made = api.post("/tokens", json={"name": "on-call", "scopes": ["release"]}).json()
    api.post(
        "/packs/production/rollback", json={"from": "b"}, headers={"Authorization": f"Bearer {made['token']}"}
    )
    api.delete(f"/tokens/{made['id']}")
    assert [(one["actor"], one["action"]) for one in api.get("/changes").json()["items"]] == [
        ("admin", "token.revoked"),
        ("on-call", "pack.rolled_back"),
        ("admin", "token.created"),
        ("admin", "pack.promoted"),
        ("admin", "pack.promoted"),
        ("admin", "gate.changed"),
        ("command line", "token.created"),
    ]


def test_metrics_count_jobs_releases_and_requests(api, released):
    released("a", "b")
    api.post("/packs/a/gate")
    families = text_string_to_metric_families(api.get("/metrics").text)
    found = {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}
    assert (found["packgate_jobs", "gate", "queued"], found["packgate_release", "default"]) == (1, 2)
    assert found["packgate_request_seconds_count", "promote", "200"] >= 2


def test_a_full_queue_refuses_jobs_and_never_a_rollback(api, released, monkeypatch):
    monkeypatch.setattr(jobs, "MAX_QUEUED", 2)
    released("a", "b")
    assert [api.post("/packs/a/gate").status_code for _ in range(3)] == [202, 202, 429]
    assert api.post("/surgeries").status_code == 429
    assert api.post("/packs/production/rollback", json={"from": "b"}).status_code == 200


def test_without_its_database_it_is_alive_and_not_ready_and_shows_no_password(tmp_path, caplog):
    registry = Registry(
        Settings(home=tmp_path, database_url=f"postgresql://u:hush@127.0.0.1:{free_port()}/d")
    )
    api = TestClient(app_for(registry), headers={"Authorization": "Bearer x"})
    replies = [api.get(path) for path in ("/healthz", "/readyz", "/packs/production")]
    assert [reply.status_code for reply in replies] == [200, 503, 503]
    with pytest.raises(Invalid, match="database_url: it must begin with postgresql://") as wrong:
        Settings(database_url="mysql://u:hush@host/d")
    assert "hush" not in f"{wrong.value} {registry.settings} {caplog.text} {replies[2].text}"


def test_reads_and_moves_take_no_more_steps_with_more_rows(api, registry, released, fresh):
    if fresh():
        pytest.skip("It counts the steps of SQLite's virtual machine.")
    steps = []
    registry.engine.dispose()
    event.listen(
        registry.engine, "connect", lambda own, _: own.set_progress_handler(lambda: steps.append(1), 1)
    )
    paths = ["/packs/production", "/models/default", "/packs/p1", "/packs/p1/report", "/workers"]
    lists = [
        "/releases?",
        "/packs?",
        "/packs?model=default&",
        "/packs?model=other&",
        "/reports?model=default&",
    ]
    lists += ["/reports?pack=p1&", "/jobs?model=other&", "/jobs?status=failed&", "/changes?subject=default&"]

    def cost(first, last):
        for number in range(first, last):
            api.post(f"/packs/{fakes.gated(registry, f'p{number}')}/promote")
            api.post(f"/packs/p{number}/gate")
        steps.clear()
        assert all(api.get(path).is_success for path in paths + [f"{path}limit=5" for path in lists])
        assert api.post("/packs/production/rollback", json={"from": f"p{last - 1}"}).is_success
        return len(steps) - 3 * last  # the limit on the queue counts to 1,000 at most

    small = cost(0, 12)
    assert cost(12, 120) < 1.1 * small
