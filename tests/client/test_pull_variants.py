"""`packgate pull --variant`, with a `serve` token."""

import subprocess

import pytest

from fake_variants import variant
from loopback import listening, token_for
from packgate.client import Client
from packgate.client.mirror import Mirror
from packgate.client.pull import Follower
from packgate.core.errors import NotFound
from packgate.server.local import environment
from receiver import eventually
from sites import PACKGATE


@pytest.fixture
def pull(api, tmp_path):
    """One run, which gives what `current` then holds."""

    def pull(name="q4"):
        with Mirror.opened(client, tmp_path / "served", 3) as mirror:
            Follower(client, mirror, None, None, print, print, variant=name).catch_up()
        return (mirror.current / "model.gguf").read_text()

    with listening(api) as url, Client(url, token_for(api, "serve")) as client:
        yield pull


def test_a_rejected_variant_never_replaces_the_one_that_passed(api, released, pull):
    released("a")
    variant(api, "a")
    variant(api, "a", verdict="FAIL", id="damaged")
    assert pull() == "a-q4"


def test_a_rollback_while_no_pull_ran_still_withdraws_the_variant(api, released, pull, tmp_path):
    released("a", "b")
    variant(api, "b")
    assert pull() == "b-q4"
    api.post("/packs/production/rollback", json={"from": "b"})
    released("c")
    with pytest.raises(NotFound, match="no longer served"):
        pull()
    assert not (tmp_path / "served" / "current").is_symlink()


def test_a_misspelt_name_takes_nothing_away(api, released, pull, tmp_path):
    released("a", "b")
    variant(api, "b")
    pull()
    api.post("/packs/production/rollback", json={"from": "b"})
    with pytest.raises(NotFound, match="no variant 'q5'"):
        pull("q5")
    assert (tmp_path / "served" / "current").exists()


def test_a_watcher_keeps_its_variant_after_a_promotion_and_drops_it_after_a_rollback(api, released, tmp_path):
    def served():
        return log.read_text().split()

    released("bare", "a")
    variant(api, "a")
    released("b")
    variant(api, "b")
    log, folder = tmp_path / "log", tmp_path / "served"
    log.touch()
    server = f'trap "echo stopped >> {log}" TERM; echo $(cat "$PACKGATE_GGUF") >> {log}; sleep 300 & wait'
    command = [*PACKGATE, "pull", folder, "--watch", "--variant", "q4", "--restart", server]
    with listening(api) as url:
        given = environment(tmp_path, url=url, token=token_for(api, "serve"))
        with subprocess.Popen(command, env=given, stderr=subprocess.PIPE, text=True) as pull:
            try:
                eventually(lambda: served() == ["b-q4"])
                eventually(lambda: len(list(folder.glob("packs/*/model.gguf"))) == 2)  # and the way back
                api.post("/packs/production/rollback", json={"from": "b"})
                eventually(lambda: served() == ["b-q4", "stopped", "a-q4"])

                released("c")
                assert "a-q4, of release 4, stays" in pull.stderr.readline()
                assert served() == ["b-q4", "stopped", "a-q4"]

                api.post("/packs/production/rollback", json={"from": "c", "to": "bare"})
                assert "no longer served" in pull.stderr.readline()
                assert (served()[3:], (folder / "current").is_symlink()) == (["stopped"], False)

                variant(api, "bare")
                eventually(lambda: served()[4:] == ["bare-q4"])
            finally:
                pull.terminate()
    assert pull.returncode == 0
