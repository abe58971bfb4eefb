import json
import sqlite3
from contextlib import closing


def rows(numbers, **fields):
    return "\n".join(json.dumps({"prompt": f"say {n}", "reference": n, **fields}) for n in numbers).encode()


def stored(api, version=None):
    text = api.get("/suites/sums/tasks", params={"version": version} if version else {}).text
    return [json.loads(line) for line in text.splitlines()]


def test_a_suite_grows_by_versions_and_tasks_keep_their_splits(api, upload):
    first = upload(rows(range(200))).json()
    assert (first["version"], first["tasks"]) == (1, 200)
    assert 40 < first["holdout"] < 80
    before = stored(api)

    second = upload(rows([200, 201]), append=True).json()
    assert (second["version"], second["tasks"], second["holdout"]) == (2, 202, first["holdout"])
    assert stored(api)[:200] == before == stored(api, 1)
    assert [task["id"] for task in stored(api)[200:]] == ["200", "201"]

    upload(rows(reversed(range(200))), holdout=1)
    assert [task["split"] for task in reversed(stored(api))] == [task["split"] for task in before]


def test_a_group_is_never_divided(api, upload):
    upload(b"\n".join(rows(range(10 * n, 10 * n + 10), group=n) for n in range(20)))
    upload(b"\n".join(rows([1000 + n], group=n) for n in range(20)), append=True)
    splits = {(task["group"], task["split"]) for task in stored(api)}
    assert (len(splits), len({split for _, split in splits})) == (20, 2)


def test_the_default_gate_follows_its_suite(api, upload):
    upload(rows(range(3)), holdout=0)
    model = api.put("/models/m", json={"suites": ["sums"]}).json()
    assert (model["gate"]["accept"], [check["type"] for check in model["gate"]["checks"]]) == (
        "WEAK_PASS",
        ["anchors"],
    )
    assert api.put("/models/m", json={"suites": ["sums"]}).json()["gate_version"] == 1

    upload(rows([7], split="holdout"), append=True)
    model = api.get("/models/m").json()
    assert (model["gate_version"], model["suites"], model["gate"]["checks"][1]["margin"]) == (
        2,
        {"sums": 2},
        -0.02,
    )


def test_a_version_that_would_break_a_gate_is_refused(api, upload):
    upload()
    api.put("/models/m", json={"gate": {"checks": [{"type": "compare", "suite": "sums"}]}})
    assert "no holdout task" in upload(rows([1], split="train")).json()["detail"]
    assert api.get("/suites/sums").json()["version"] == 1


def test_an_sql_suite_keeps_its_databases_and_checks_its_references(api, upload, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.sqlite")) as database:
        database.execute("CREATE TABLE item (name)")
    files = [("databases", ("Shop.sqlite", (tmp_path / "shop.sqlite").read_bytes()))]
    spider = {"db_id": "shop", "question": "Names?", "query": "SELECT name FROM item", "sql": {"select": []}}
    assert upload(json.dumps([spider]).encode(), files=files, grader="sql").status_code == 201
    assert "CREATE TABLE item (name);" in stored(api)[0]["messages"][0]["content"]

    bad = upload(b'{"prompt": "Prices?", "reference": "SELECT price FROM item"}', grader="sql", append=True)
    assert "no such column: price" in bad.json()["detail"]
    assert (
        "not an SQLite file"
        in upload(files=[("databases", ("a.db", b"text"))], grader="sql").json()["detail"]
    )
