import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

import fakes
from packgate.maintenance import gc, verify
from packgate.packs import packs


def has_weights(api, id):
    return api.get(f"/packs/{id}/files/model.safetensors").is_success


def roll_back(api, leave, **more):
    reply = api.post("/packs/production/rollback", json={"from": leave, **more})
    for recheck in api.get("/jobs?status=queued").json()["items"]:
        api.post(f"/jobs/{recheck['id']}/cancel")
    return reply


def test_gc_takes_only_old_weights_and_a_rollback_to_them_is_refused(api, registry, gated, released):
    released("old", "pinned", "used", "before", "now")
    api.put("/packs/pinned/pin")
    api.post("/packs/used/gate")
    gated("waiting")
    gated("rejected", "FAIL")
    stored = registry.store.listing()
    planned = gc.collect(registry, 1, dry_run=True)
    assert (planned.packs, planned.files, registry.store.listing()) == (["old", "rejected"], 2, stored)

    assert gc.collect(registry, 1, dry_run=False) == planned
    assert len(registry.store.listing()) == len(stored) - 2
    assert [has_weights(api, id) for id in ("old", "pinned", "used", "waiting")] == [False, True, True, True]
    assert api.get("/packs/old/report").is_success
    assert api.get("/packs/old/files/config.json").is_success
    refused = roll_back(api, "now", to="old")
    assert (refused.status_code, "removed by gc" in refused.text) == (409, True)
    assert verify.problems(registry) == []


def test_gc_keeps_the_way_back_however_many_releases_were_rolled_back(api, registry, released):
    released("a", "b")
    for id in "cde":
        released(id)
        roll_back(api, id)
    assert gc.collect(registry, 5, dry_run=False).packs == ["c", "d", "e"]
    assert roll_back(api, "b").json()["pack"] == "a"


def test_gc_keeps_the_import_that_production_descends_from(registry, released):
    released("a", "b", "c", "d")
    with registry.write() as session:
        for parent, child in ("ab", "bc", "cd"):
            packs.get(session, child).parent = parent
    assert gc.collect(registry, 1, dry_run=False).packs == ["b"]


def test_while_gc_waits_for_the_store_a_rollback_works_and_no_pack_can_name_a_doomed_file(
    api, registry, gated, released, monkeypatch
):
    released("a", "b")
    gated("rejected", "FAIL")
    removing, may_go_on, remove = threading.Event(), threading.Event(), registry.store.remove

    def slowly(sha256):
        removing.set()
        assert may_go_on.wait(30)
        remove(sha256)

    monkeypatch.setattr(registry.store, "remove", slowly)
    with ThreadPoolExecutor() as pool:
        collecting = pool.submit(gc.collect, registry, 5, dry_run=False)
        assert removing.wait(30)
        assert roll_back(api, "b").is_success
        with pytest.raises(FileNotFoundError), registry.write() as session:
            packs.require_stored(session, registry.store, packs.get(session, "rejected").files)
        may_go_on.set()
    assert collecting.result().files == 1
    again = fakes.pack(registry.store, "rejected")
    with registry.write() as session:
        packs.require_stored(session, registry.store, again.files)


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
