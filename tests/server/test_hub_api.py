"""The real huggingface_hub client, with a `serve` token."""

import hashlib
import re
from pathlib import Path

import pytest
from huggingface_hub import HfApi, get_session
from huggingface_hub.errors import HfHubHTTPError, RepositoryNotFoundError, RevisionNotFoundError

from fake_variants import variant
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


def test_refs_list_only_the_newest_releases_and_older_ones_still_resolve(hub, released, monkeypatch):
    monkeypatch.setattr("packgate.server.api.hub.TAGS_LISTED", 2)
    released("a", "b", "c")
    assert [tag.name for tag in hub.list_repo_refs("packgate/default").tags] == ["v2", "v3"]
    assert hub.model_info("packgate/default", revision="v1").sha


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


def llama_cpp_sees(api):
    """The GGUF files, and their contents, that it finds by the requests that it makes."""
    headers = {"User-Agent": "llama-cpp/b9222", "Authorization": f"Bearer {token_for(api, 'serve')}"}
    repo = "packgate/default"
    commit = api.get(f"/hub/api/models/{repo}/refs", headers=headers).json()["branches"][0]["targetCommit"]
    tree = api.get(f"/hub/api/models/{repo}/tree/{commit}?recursive=true", headers=headers).json()
    paths = [entry["path"] for entry in tree if entry["path"].endswith(".gguf")]
    return {path: api.get(f"/hub/{repo}/resolve/{commit}/{path}", headers=headers).text for path in paths}


def test_llama_cpp_finds_each_passing_gguf_variant_with_the_exact_name_first(api, released):
    released("a")
    variant(api, "a", "iq4")
    variant(api, "a", "q4", paths=["big-00001-of-00002.gguf", "big-00002-of-00002.gguf"])
    variant(api, "a", "q2", "FAIL")
    variant(api, "a", "waiting", promote=False)
    variant(api, "a", "awq", paths=["model.safetensors"])
    assert [(Path(path).name, content) for path, content in llama_cpp_sees(api).items()] == [
        ("q4-00001-of-00002.gguf", "a-q4"),
        ("q4-00002-of-00002.gguf", "a-q4"),
        ("iq4.gguf", "a-iq4"),
    ]


def test_a_variant_that_is_replaced_gets_a_path_that_llama_cpp_has_not_cached(api, released):
    released("a")
    variant(api, "a")
    (before,) = llama_cpp_sees(api)
    variant(api, "a", id="better")
    ((path, content),) = llama_cpp_sees(api).items()
    assert (path != before, content) == (True, "better")


def test_llama_cpp_is_offered_no_candidate_in_place_of_a_first_release(hub, gated):
    gated("waiting")
    assert hub.list_repo_refs("packgate/default").branches == []


def test_a_variant_is_a_revision_and_no_part_of_its_pack(api, hub, gated, released, tmp_path):
    def files(revision):
        folder = hub.snapshot_download("packgate/default", revision=revision, cache_dir=tmp_path / "cache")
        return {path.name: path.read_text() for path in Path(folder).iterdir()}

    released("a")
    variant(api, "a")
    variant(api, gated("b"))
    assert files("main+q4")["model.gguf"] == files("v1+q4")["model.gguf"] == "a-q4"
    assert files("candidate+q4")["model.gguf"] == "b-q4"
    assert sorted(files("main")) == ["README.md", "config.json", "model.safetensors"]


def test_no_name_reaches_a_variant_that_was_rejected_or_whose_pack_was(api, hub, gated, released):
    released("a")
    headers = {"Authorization": f"Bearer {hub.token}"}
    for of, verdict in (("a", "FAIL"), (gated("rejected", "FAIL"), "SHIP")):
        id = variant(api, of, verdict=verdict)
        assert api.get(f"/packs/{id}/files/model.gguf", headers=headers).status_code == 403
        for revision in (f"{of}+q4", id, api.get(f"/packs/{id}").json()["digest"][:40]):
            with pytest.raises(RevisionNotFoundError):
                hub.model_info("packgate/default", revision=revision)
