"""The real huggingface_hub client, with a `serve` token."""

import hashlib
import re
from pathlib import Path

import pytest
from huggingface_hub import HfApi, get_session
from huggingface_hub.errors import HfHubHTTPError, RepositoryNotFoundError, RevisionNotFoundError

from loopback import listening, no_other_hosts, token_for


@pytest.fixture
def hub(api, gated):
    with no_other_hosts(), listening(api) as url:
        yield HfApi(f"{url}/hub", token_for(api, "serve"))


def test_a_client_in_these_tests_reaches_no_host_but_127_0_0_1(api):
    with listening(api) as url, pytest.raises(AssertionError, match="another host"), no_other_hosts():
        assert get_session().get(f"{url}/healthz").status_code == 200
        assert get_session().get(f"{url.replace('127.0.0.1', 'localhost')}/healthz").status_code == 403


def test_refs_name_production_and_every_release(api, hub, released):
    assert hub.list_repo_refs("packgate/default").branches == []
    released("a", "b")
    api.post("/packs/production/rollback", json={"from": "b"})
    a, b = (api.get(f"/packs/{id}").json()["digest"][:40] for id in "ab")
    refs = hub.list_repo_refs("packgate/default", include_pull_requests=True)
    assert {one.ref: one.target_commit for one in refs.branches + refs.tags} == {
        "refs/heads/main": a,
        "refs/heads/production": a,
        "refs/tags/v1": a,
        "refs/tags/v2": b,
        "refs/tags/v3": a,
    }
    assert hub.model_info("packgate/default", revision="v2").sha == b


def test_paths_info_gives_the_files_that_exist_and_only_of_a_release(hub, gated, released):
    released("a")
    weights, card = hub.get_paths_info("packgate/default", ["model.safetensors", "none", "README.md"])
    assert (weights.size, weights.lfs.sha256) == (12, hashlib.sha256(b"weights of a").hexdigest())
    assert card.path == "README.md"
    with pytest.raises(RevisionNotFoundError):
        hub.get_paths_info("packgate/default", "config.json", revision=gated("rejected", "FAIL"))


def test_the_candidate_is_a_branch_until_its_report_lapses(api, hub, gated, released, tmp_path):
    def branches():
        return [one.name for one in hub.list_repo_refs("packgate/default").branches]

    released("a")
    gated("waiting")
    folder = hub.snapshot_download("packgate/default", revision="candidate", cache_dir=tmp_path / "cache")
    assert Path(folder, "model.safetensors").read_text() == "weights of waiting"
    assert branches() == ["main", "production", "candidate"]
    released("b")
    assert branches() == ["main", "production"]
    with pytest.raises(RevisionNotFoundError):
        hub.model_info("packgate/default", revision=Path(folder).name)


def test_a_client_can_ask_who_it_is_and_what_it_may_read(hub):
    assert hub.whoami()["auth"]["accessToken"] == {"displayName": "host", "role": "read"}
    hub.auth_check("packgate/default")
    with pytest.raises(RepositoryNotFoundError):
        hub.auth_check("packgate/other")
    with pytest.raises(HfHubHTTPError, match="Invalid user token"):
        hub.whoami("hf_wrong")


def test_a_serve_token_has_the_form_that_llama_cpp_sends(api):
    assert re.fullmatch("hf_[A-Za-z0-9]{34,253}", token_for(api, "serve"))
