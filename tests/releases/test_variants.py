import sys

import pytest

from packgate.maintenance import gc, verify
from packgate.storage.tables import Event

ANCHORS = [{"type": "anchors", "suite": "sums"}]


@pytest.fixture
def gate_with(api, gated):
    def gate_with(required=False, **rules):
        gate = {"checks": ANCHORS, "variants": {"q4": {"runner": "llama", "required": required}}, **rules}
        assert api.put("/models/default", json={"gate": gate}).is_success

    return gate_with


@pytest.fixture
def served(api):
    def served(alias="production"):
        return api.get(f"/packs/{alias}?variant=q4").json().get("id")

    return served


def queued(api):
    return api.get("/jobs?status=queued").json()["items"]


def test_a_variant_is_served_only_once_it_has_passed(api, registry, gate_with, push, attach, served):
    gate_with()
    push("a")
    bad = attach("a", b"GGUF bad", verdict="FAIL")
    assert (bad["promoted"], served()) == (False, None)
    assert api.post(f"/packs/{bad['pack']}/promote").status_code == 409

    good = attach("a", b"GGUF good")
    assert (good["promoted"], served()) == (True, good["pack"])
    assert api.get(f"/packs/{served()}/files/model.gguf").content == b"GGUF good"
    attach("a", b"GGUF worse", verdict="FAIL")
    assert served() == good["pack"]

    listed = api.get("/packs/a/variants").json()
    assert [(one["verdict"], one["served"]) for one in listed] == [
        ("FAIL", False),
        ("SHIP", True),
        ("FAIL", False),
    ]
    assert [pack["id"] for pack in api.get("/packs").json()["items"]] == ["a"]
    assert api.get("/packs/candidate").status_code == 404
    with registry.read() as session:
        assert Event.find(session, type="variant.promoted").data["variant"] == good["pack"]
        assert Event.find(session, type="variant.rejected").data["pack"] == "a"
    assert verify.problems(registry) == []


def test_a_pack_waits_for_a_required_variant_and_both_move_together(api, gate_with, push, attach, served):
    gate_with(required=True)
    push("a")
    first = attach("a", b"GGUF a")["pack"]
    assert "when its variant q4 has passed" in push("b")["note"]
    assert "requires the variant q4" in api.post("/packs/b/promote").json()["detail"]
    attach("b", b"GGUF damaged", verdict="FAIL")
    assert (api.get("/packs/production").json()["id"], served()) == ("a", first)

    second = attach("b", b"GGUF b")["pack"]
    assert (api.get("/packs/production").json()["id"], served()) == ("b", second)
    api.post("/packs/production/rollback", json={"from": "b"})
    assert (api.get("/packs/production").json()["id"], served()) == ("a", first)


def test_a_variant_never_promotes_a_pack_that_waits_for_a_person(api, gate_with, push, attach, served):
    gate_with(required=True, approve=True)
    push("a")
    variant = attach("a", b"GGUF a")
    assert (variant["promoted"], served(), served("candidate")) == (False, None, variant["pack"])
    assert api.post(f"/packs/{variant['pack']}/promote").status_code == 409
    api.post("/packs/a/promote")
    assert (served(), served("candidate")) == (variant["pack"], None)

    later = attach("a", b"GGUF later")["pack"]
    assert served() == variant["pack"]
    assert api.post(f"/packs/{later}/promote").json()["pack"] == "a"
    assert served() == later


def test_a_variants_report_lapses_with_its_packs(api, gate_with, push, attach, served, claim, finish):
    gate_with(approve=True)
    push("a")
    variant = attach("a", b"GGUF a")["pack"]
    gate_with(approve=True, accept="WEAK_PASS")
    finish(claim(api.post("/packs/a/gate").json()["id"]))
    assert served("candidate") is None

    (again,) = queued(api)
    assert finish(claim(again["id"]), "FAIL")["pack"] == variant
    assert api.post("/packs/a/promote").is_success
    assert served() is None


def test_a_converter_makes_the_variant_that_the_gate_names(
    api, registry, gate_with, push, claim, finish, served
):
    script = "import sys; open(sys.argv[2], 'wb').write(b'GGUF of ' + open(sys.argv[1], 'rb').read())"
    registry.settings.converters["q4"] = [
        sys.executable,
        "-c",
        script,
        "{pack}/model.safetensors",
        "{out}/m.gguf",
    ]
    gate_with(required=True)
    assert not push("a")["promoted"]
    assert finish(claim(queued(api)[0]["id"]))["promoted"]
    assert api.get(f"/packs/{served()}/files/m.gguf").content == b"GGUF of a"

    registry.settings.converters["q4"] = [sys.executable, "-c", "exit('Unknown architecture')"]
    push("b")
    with pytest.raises(OSError, match="status 1: Unknown architecture"):
        finish(claim(queued(api)[0]["id"]))
    assert api.get("/packs/production").json()["id"] == "a"


def test_gc_keeps_the_variants_that_a_rollback_would_serve(api, registry, gate_with, push, attach):
    gate_with()
    made = {}
    for pack in "abc":
        push(pack)
        made[pack] = attach(pack, f"GGUF {pack}".encode())["pack"]
    rejected = attach("c", b"GGUF bad", verdict="FAIL")["pack"]
    assert set(gc.collect(registry, 1, dry_run=False).packs) == {"a", made["a"], rejected}
    assert verify.problems(registry) == []


@pytest.mark.parametrize(
    ("name", "files", "message"),
    [
        ("q8", ["m.gguf"], "which runner serves the variant 'q8'"),
        ("q4", ["a.gguf", "b.gguf"], "one GGUF file, or all the parts of one"),
        ("q4", ["m-00001-of-00003.gguf", "m-00003-of-00003.gguf"], "all the parts"),
        ("q4", ["-rf .gguf"], "only letters"),
        ("q4", ["adapter_config.json", "adapter_model.safetensors"], "it is an adapter"),
        ("lora", ["m.gguf"], "takes none"),
    ],
)
def test_what_cannot_be_a_variant_is_refused(api, registry, gate_with, push, name, files, message):
    gate_with()
    push("a")
    source = {"name": "x", "files": dict.fromkeys(files, registry.store.put(b"GGUF"))}
    reply = api.post("/packs/a/variants", json={"name": name, "source": source})
    assert (reply.status_code, message in reply.json()["detail"]) == (422, True), reply.text


def test_a_variant_is_no_base_and_comes_only_from_the_roots(api, gate_with, push, attach, tmp_path):
    gate_with()
    push("a")
    assert "is not a GGUF file" in attach("a", b"<html>")["error"]
    variant = attach("a", b"GGUF a")["pack"]
    assert api.post("/surgeries", json={"base": variant}).status_code == 409
    assert api.post(f"/packs/{variant}/variants", json={"name": "lora"}).status_code == 409

    (tmp_path / "outside.gguf").write_bytes(b"GGUF")
    (tmp_path / "roots" / "link.gguf").symlink_to(tmp_path / "outside.gguf")
    (tmp_path / "roots" / "Model.GGUF").write_bytes(b"GGUF")
    for path, status in [("outside.gguf", 422), ("roots/link.gguf", 422), ("roots/Model.GGUF", 202)]:
        body = {"name": "q4", "source": str(tmp_path / path)}
        assert api.post("/packs/a/variants", json=body).status_code == status
