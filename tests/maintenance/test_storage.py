import hashlib
import os
from datetime import timedelta

import pytest
from sqlalchemy import text
from sqlmodel import select

from packgate.core.errors import Conflict
from packgate.core.settings import Settings
from packgate.maintenance import backups, gc, verify
from packgate.storage.registry import Registry


def weights(api, id):
    return api.get(f"/packs/{id}/files/model.safetensors")


def test_gc_takes_only_old_weights_and_a_rollback_to_them_is_refused(api, registry, gated, released):
    released("old", "pinned", "used", "before", "now")
    api.put("/packs/pinned/pin")
    api.post("/packs/used/gate")
    gated("waiting")
    gated("rejected", "FAIL")
    stored = registry.store.listing()
    planned = gc.collect(registry, 2, dry_run=True)
    assert (planned.packs, planned.files, registry.store.listing()) == (["old", "rejected"], 2, stored)

    assert gc.collect(registry, 2, dry_run=False) == planned
    assert len(registry.store.listing()) == len(stored) - 2
    assert [weights(api, id).status_code for id in ("old", "pinned", "used", "waiting")] == [
        409,
        200,
        200,
        200,
    ]
    assert api.get("/packs/old/report").is_success
    assert api.get("/packs/old/files/config.json").is_success
    refused = api.post("/packs/production/rollback", json={"from": "now", "to": "old"})
    assert (refused.status_code, "removed by gc" in refused.text) == (409, True)
    assert verify.problems(registry) == []


def test_a_file_with_no_row_stays_for_a_day_and_for_the_job_that_names_it(
    api, registry, released, monkeypatch
):
    released("a")
    spare, config, named = (registry.store.put(content) for content in (b"spare", b"{ }", b"named"))
    files = {"config.json": config, "model.safetensors": named}
    assert gc.collect(registry, 1, dry_run=False).files == 0
    job = api.post("/packs", json={"source": {"name": "mine", "files": files}}).json()
    monkeypatch.setattr(gc, "GRACE", timedelta(0))
    gc.collect(registry, 1, dry_run=False)
    assert api.post("/files/missing", json={"sha256": [spare, named]}).json() == {"missing": [spare]}
    api.post(f"/jobs/{job['id']}/cancel")
    assert gc.collect(registry, 1, dry_run=False).files == 2


@pytest.mark.parametrize(
    ("statement", "problem"),
    [
        ("UPDATE model SET release = 1", "not numbered"),
        ("UPDATE report SET release = 7", "stale report"),
        ("UPDATE release SET previous = NULL", "does not follow"),
        ("UPDATE pack SET digest = id", "digest of a"),
        ("UPDATE pack SET collected_at = created_at", "has no weights"),
        ("UPDATE event SET type = 'other'", "has 0 events"),
        ("UPDATE job SET status = 'failed', finished_at = created_at", "its events say []"),
        ("DELETE FROM delivery", "was not delivered"),
        (f"UPDATE suite SET file = '{'0' * 64}'", "of the suite sums is missing"),
    ],
)
def test_verify_finds_a_broken_promise(api, registry, released, statement, problem):
    registry.settings.webhook_allow = ["127.0.0.1"]
    api.post("/webhooks", json={"url": "http://127.0.0.1"})
    released("a", "b")
    api.post("/packs/a/gate")
    assert verify.problems(registry) == []
    with registry.write() as session:
        session.execute(text(statement))
    assert problem in "\n".join(verify.problems(registry))


def test_a_backup_restores_every_row_and_file_and_the_copy_goes_on(api, registry, released, fresh, tmp_path):
    def rows(registry):
        with registry.read() as session:
            return [
                session.execute(select(table).order_by(*table.primary_key)).all() for table in backups.TABLES
            ]

    released("a")
    backups.back_up(registry, tmp_path / "backup")
    released("b")
    api.post("/packs/production/rollback", json={"from": "b"}, headers={"Idempotency-Key": "k"})
    backups.back_up(registry, tmp_path / "backup")
    with pytest.raises(Conflict, match="not empty"):
        backups.restore(registry, tmp_path / "backup")

    api.app.state.registry = copy = Registry(Settings(home=tmp_path / "copy", **fresh()))
    copy.migrate()
    backups.restore(copy, tmp_path / "backup")
    assert (rows(copy), verify.problems(copy)) == (rows(registry), [])
    assert api.post("/packs/production/rollback", json={"from": "a", "to": "b"}).json()["number"] == 4
    assert weights(api, "b").content == b"weights of b"
    copy.store = registry.store  # as with one setting forgotten
    with pytest.raises(Conflict, match="not marked as this database's"):
        gc.collect(copy, 1, dry_run=False)
    copy.engine.dispose()


def test_a_file_is_stored_only_under_its_own_hash_and_only_once(api, registry):
    sha256 = hashlib.sha256(content := os.urandom(3 * 2**20)).hexdigest()
    assert api.put(f"/files/{sha256}", content=content[:-1]).status_code == 422
    assert registry.store.listing() == {}
    assert [api.put(f"/files/{sha256}", content=content).status_code for _ in range(2)] == [204, 204]
    assert list(registry.store.listing()) == [sha256]
    assert b"".join(registry.store.read(sha256, 1, len(content))) == content[1:]
    assert api.put(f"/files/{sha256}", headers={"Content-Length": str(2**40)}).status_code == 413


@pytest.mark.parametrize(
    ("asked", "status", "content"),
    [("2-4", 206, b"igh"), ("8-", 206, b"of a"), ("-1", 206, b"a"), ("0-1,3-4", 200, b"weights of a")],
)
def test_a_file_is_served_in_ranges(api, gated, asked, status, content):
    path = f"/packs/{gated('a')}/files/model.safetensors"
    reply = api.get(path, headers={"Range": f"bytes={asked}"})
    assert (reply.status_code, reply.content) == (status, content)
    assert api.get(path, headers={"Range": f"bytes={asked}", "If-Range": '"other"'}).status_code == 200
    assert api.get(path, headers={"Range": "bytes=12-"}).status_code == 416
