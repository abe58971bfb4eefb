"""Looking through tasks, and correcting or removing some."""

import pytest

TASKS = """id,prompt,reference,split,tags
a/1,Wo ist meine KARTE?,1,train,cards
b,"Ünd ""meine"" Karte?",2,holdout,cards
c,user,3,train,
"""


@pytest.fixture
def found(api, upload):
    upload(TASKS.encode(), system="Answer.")

    def found(**params):
        return [task["id"] for task in api.get("/suites/sums/search", params=params).json()["items"]]

    return found


def test_tasks_are_found_by_text_id_split_and_tag(found):
    assert found(q="karte") == found(tag="cards") == ["a/1", "b"]
    assert found(q='üND "') == found(q='"meine"') == found(tag="cards", split="holdout") == ["b"]
    assert (found(id="a/1"), found(q="user"), found(q="reference")) == (["a/1"], ["c"], [])


def test_a_dataset_comes_a_page_at_a_time(api):
    rows = "prompt,chosen,rejected\n" + "".join(f"q{n % 2},yes {n},no\n" for n in range(6))
    api.post("/datasets", data={"name": "d"}, files={"file": rows.encode()})
    first = api.get("/datasets/d/search", params={"q": "Q1", "limit": 2}).json()
    second = api.get("/datasets/d/search", params={"q": "Q1", "cursor": first["next"]}).json()
    assert [row["chosen"] for row in first["items"] + second["items"]] == [["yes 1"], ["yes 3"], ["yes 5"]]
    assert second["next"] is None

    api.post("/datasets", data={"name": "plans"}, files={"file": b"id,output\n7,SELECT 1"})
    assert api.get("/datasets/plans/search").json()["items"][0]["references"] == ["SELECT 1"]


def test_a_correction_changes_one_reference_and_the_gate_follows(api, found):
    api.put("/models/m", json={"suites": ["sums"]})
    before = api.get("/suites/sums/tasks").text
    for body, status in [({"reference": "no number"}, 422), ({"id": "z"}, 404), ({"version": 9}, 409)]:
        assert (
            api.post("/suites/sums/corrections", json={"id": "b", "reference": "5"} | body).status_code
            == status
        )
    said = api.post("/suites/sums/corrections", json={"id": "b", "reference": "5", "version": 1}).json()
    assert (said["edited"][0]["references"], said["options"]["system"]) == (["5"], "Answer.")
    assert api.get("/suites/sums/tasks").text == before.replace('"reference":"2"', '"reference":"5"')
    assert api.get("/models/m").json()["suites"] == {"sums": 2}


def test_removed_tasks_leave_the_next_version_and_not_the_earlier_one(api, found):
    dry = api.post("/suites/sums/removals", json={"ids": ["b", "c"], "dry_run": True}).json()
    assert (dry["tasks"], dry["holdout"], len(found())) == (1, 0, 3)
    assert api.post("/suites/sums/removals", json={"ids": ["a/1", "b", "c"]}).status_code == 422
    assert api.post("/suites/sums/removals", json={"ids": ["b", "c"]}).json()["digest"] == dry["digest"]
    assert (found(), len(found(version=1))) == (["a/1"], 3)
    assert api.get("/changes").json()["items"][0]["detail"] == {"version": 2, "ids": ["b", "c"]}


def test_a_gated_suite_is_edited_only_by_an_admin_and_never_past_what_its_gate_needs(api, found):
    api.put("/models/m", json={"gate": {"checks": [{"type": "compare", "suite": "sums"}]}})
    token = api.post("/tokens", json={"name": "team", "scopes": ["submit", "curate"]}).json()["token"]
    for route, body in [("removals", {"ids": ["c"]}), ("corrections", {"id": "c", "reference": "1"})]:
        reply = api.post(f"/suites/sums/{route}", json=body, headers={"Authorization": f"Bearer {token}"})
        assert reply.status_code == 403
    assert "no holdout task" in api.post("/suites/sums/removals", json={"ids": ["b"]}).json()["detail"]
    assert len(found()) == 3
