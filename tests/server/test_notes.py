import pytest


def listed(api, *labels):
    return [pack["id"] for pack in api.get("/packs", params={"label": labels}).json()["items"]]


def test_packs_are_listed_by_their_labels(api, gated):
    for id, labels in {
        "a": {"team": "billing", "data.week": "1"},
        "b": {"team": "x' OR 1=1"},
        "c": {},
    }.items():
        api.patch(f"/packs/{gated(id)}", json={"labels": labels})
    assert listed(api, "team=billing", "data.week=1") == ["a"]
    assert listed(api, "team") == ["b", "a"]
    assert listed(api, "team=x' OR 1=1") == ["b"]
    assert listed(api, "team=billing", "data.week=2") == []


def test_a_change_keeps_what_it_leaves_out_and_production_shows_it(api, released):
    released("a")
    assert api.get("/packs/production").json()["description"] == ""
    api.patch("/packs/a", json={"description": "First try", "labels": {"one": "1", "two": "2"}})
    api.patch("/packs/a", json={"labels": {"one": None}})
    found = api.get("/packs/production").json()
    assert (found["description"], found["labels"]) == ("First try", {"two": "2"})


def test_a_model_takes_notes_and_keeps_its_gate_version(api, gated):
    api.patch("/models/default", json={"description": "Routes tickets", "labels": {"team": "support"}})
    (found,) = api.get("/models?label=team=support").json()["items"]
    assert (found["description"], found["gate_version"]) == ("Routes tickets", 1)
    assert api.get("/models?label=team=sales").json()["items"] == []


@pytest.mark.parametrize(("labels", "status"), [({'a"b': "c"}, 422), ({"more": "x"}, 413)])
def test_a_bad_key_or_too_many_labels_are_refused(api, gated, labels, status):
    api.patch("/models/default", json={"labels": {f"k{number}": "" for number in range(50)}})
    assert api.patch("/models/default", json={"labels": labels}).status_code == status
