import hashlib
import os
import subprocess

import pytest
from sqlalchemy import text
from sqlmodel import select

from fake_variants import variant
from packgate.core.errors import Conflict, Invalid
from packgate.core.settings import Settings
from packgate.maintenance import backups, gc, verify
from packgate.server.local import environment
from packgate.storage.registry import Registry
from packgate.storage.tables import Endpoint
from sites import PACKGATE


def weights(api, id):
    return api.get(f"/packs/{id}/files/model.safetensors")


@pytest.mark.parametrize(
    ("statement", "problem"),
    [
        ("UPDATE model SET release = 1", "not numbered"),
        ("UPDATE report SET release = 7", "stale report"),
        ("UPDATE release SET previous = NULL", "does not follow"),
        ("UPDATE pack SET digest = id", "digest of a"),
        ("UPDATE pack SET collected_at = created_at", "has no weights"),
        ("UPDATE pack SET parent = 'a' WHERE variant = 'q4'", "q4 of b, which it is not"),
        ("UPDATE pack SET collected_at = created_at WHERE variant = 'q4'", "variant q4 of the production"),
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
    variant(api, "b")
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


def cut_short(path):
    content = path.read_bytes()
    path.unlink()
    path.write_bytes(content[: len(content) // 2])


def test_a_backup_replaces_a_copy_that_was_cut_short(registry, released, tmp_path):
    released("a")
    copy = tmp_path / "backup" / "store" / hashlib.sha256(b"weights of a").hexdigest()
    backups.back_up(registry, tmp_path / "backup")
    cut_short(copy)
    assert backups.back_up(registry, tmp_path / "backup") == []
    assert copy.read_bytes() == b"weights of a"


def test_a_damaged_file_costs_a_backup_and_a_restore_nothing_else(api, released, fresh, tmp_path):
    def packgate(home, *arguments):
        return subprocess.run([*PACKGATE, *arguments], env=environment(home), capture_output=True, text=True)

    if fresh():
        pytest.skip("It damages a file in a folder.")
    released("a", "b")
    sha256 = hashlib.sha256(b"weights of a").hexdigest()
    cut_short(tmp_path / "home" / "store" / sha256)
    saved = packgate(tmp_path / "home", "backup", tmp_path / "backup")
    assert (saved.returncode, f"The file {sha256} of a is damaged" in saved.stderr) == (1, True)

    api.app.state.registry = copy = Registry(Settings(home=tmp_path / "copy"))
    copy.migrate()
    assert backups.restore(copy, tmp_path / "backup") == [
        f"The file {sha256} of a is missing, and was not copied."
    ]
    assert weights(api, "b").content == b"weights of b"
    copy.engine.dispose()


def test_a_backup_whose_database_was_cut_short_is_refused(registry, tmp_path):
    backups.back_up(registry, tmp_path / "backup")
    cut_short(tmp_path / "backup" / backups.BACKUP_FILE)
    copy = Registry(Settings(home=tmp_path / "copy"))
    copy.migrate()
    with pytest.raises(Invalid, match=r"backup\.sqlite is damaged"):
        backups.restore(copy, tmp_path / "backup")
    copy.engine.dispose()


def test_a_file_is_stored_only_under_its_own_hash_and_only_once(api, registry):
    sha256 = hashlib.sha256(content := os.urandom(3 * 2**20)).hexdigest()
    assert api.put(f"/files/{sha256}", content=content[:-1]).status_code == 422
    assert registry.store.listing() == {}
    assert [api.put(f"/files/{sha256}", content=content).status_code for _ in range(2)] == [204, 204]
    assert list(registry.store.listing()) == [sha256]
    assert b"".join(registry.store.read(sha256, 1, len(content))) == content[1:]
    assert api.put(f"/files/{sha256}", headers={"Content-Length": str(2**40)}).status_code == 413


@pytest.mark.embedded
def test_a_backup_of_an_older_home_holds_no_endpoint_key_in_clear(registry, tmp_path):
    with registry.write() as session:
        fields = {"url": "http://127.0.0.1/v1", "model": "m", "max_tokens": 1, "timeout_seconds": 1}
        session.add(Endpoint(name="judge", key="sk-in-clear", **fields))
    subprocess.run([*PACKGATE, "backup", tmp_path / "backup"], env=environment(tmp_path / "home"), check=True)
    saved = b"".join(path.read_bytes() for path in (tmp_path / "backup").rglob("*") if path.is_file())
    assert b"judge" in saved
    assert b"sk-in-clear" not in saved
    assert registry.store.note("secret").encode() not in saved
