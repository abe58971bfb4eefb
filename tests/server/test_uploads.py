"""What an upload does to a suite's tasks, what the suite remembers, and what the answer says."""

import gzip
import json

import pytest

from packgate.core.hashing import canonical
from packgate.data import apart, stored, suites
from packgate.storage.tables import Dataset, Suite

TICKETS = "Text,Team,Opened\n" + "".join(f"ticket {n} is late,team {n % 3},monday\n" for n in range(40))
MAPPED = {"columns": ["prompt=text", "reference=team"], "system": "Name the team."}


def jsonl(*rows):
    return "\n".join(map(json.dumps, rows)).encode()


@pytest.fixture
def send(api):
    def send(content, status=201, headers=None, **form):
        content = content.encode() if isinstance(content, str) else content
        reply = api.post("/suites", data={"name": "s"} | form, files={"file": content}, headers=headers)
        assert reply.status_code == status, reply.text
        return reply.json()

    return send


@pytest.fixture
def tasks(api):
    return lambda: [json.loads(line) for line in api.get("/suites/s/tasks").text.splitlines()]


def test_ticket_ids_replace_no_unrelated_task_and_inherit_no_split(send, tasks):
    send(jsonl(*({"prompt": f"sum {n}", "reference": n, "split": "holdout"} for n in range(5))))
    before = tasks()
    said = send("id,prompt,reference\n1,a bug,x\n2,another,y\n40,a third,z", append=True)["changes"]
    assert (said["added"], said["replaced"], said["new_ids"]) == (3, [], {"1": "41", "2": "42"})
    assert tasks()[:5] == before
    assert [(task["id"], task["split"]) for task in tasks()[5:]] == [
        (id, "train") for id in ("41", "42", "40")
    ]
    again = send("id,prompt,reference\n1,a bug,x", append=True)["changes"]
    assert (again["added"], again["unchanged"]) == (0, 1)


def test_an_id_replaces_a_task_only_when_asked(send, tasks):
    send("id,prompt,reference,split\na,old,1,holdout\nb,other,2,train")
    assert send("id,prompt,reference\na,new,3", append=True, replace=True)["changes"]["replaced"] == ["a"]
    assert [(task["prompt"], task["split"]) for task in tasks()] == [("new", "holdout"), ("other", "train")]


@pytest.mark.parametrize("other", ["Sum: 12 3", "SUM: 1 23"])
def test_a_prompt_that_differs_in_spacing_or_case_is_another_task(send, tasks, other):
    send(jsonl({"prompt": "Sum: 1 23", "reference": "24"}))
    assert send(jsonl({"prompt": other, "reference": "15"}), append=True)["changes"]["replaced"] == []
    assert [task["reference"] for task in tasks()] == ["24", "15"]


def test_a_correction_keeps_its_tasks_id_split_tags_and_group(send, tasks):
    send("id,prompt,reference,split,tags,group\na,q,1,holdout,safety,g")
    assert send("id,prompt,reference\n77,q ,2", append=True, tag="week-2")["changes"]["replaced"] == ["a"]
    (task,) = tasks()
    assert [task[name] for name in ("id", "reference", "split", "group")] == ["a", "2", "holdout", "g"]
    assert task["tags"] == ["safety", "week-2"]


@pytest.mark.parametrize("template", [None, "Ticket: {{Text}}\nTeam?"])
@pytest.mark.parametrize("whole", [False, True])
def test_a_weekly_file_is_read_as_the_first_was_and_changes_one_task(send, tasks, template, whole):
    twins = TICKETS + "ticket 1 is late,team 2,monday\n"
    first = send(twins, **MAPPED, **({"template": template} if template else {}))
    before = tasks()
    corrected = twins.replace("7 is late,team 1", "7 is late,team 9", 1)
    weekly = corrected if whole else "TEXT;team;opened\nticket 7 is late;team 9;monday"
    second = send(weekly, append=True)
    assert (second["changes"]["replaced"], second["changes"]["added"]) == (["7"], 0)
    assert [new["reference"] for old, new in zip(before, tasks(), strict=True) if old != new] == ["team 9"]
    assert second["options"] == first["options"]


def test_a_suites_own_tasks_can_be_sent_back(api, send):
    first = send(TICKETS, **MAPPED, template="Ticket: {{prompt}}")
    assert send(api.get("/suites/s/tasks").content)["digest"] == first["digest"]


def test_a_file_with_the_fields_own_names_needs_none_of_the_remembered_columns(send, tasks):
    send(TICKETS, **MAPPED)
    send("prompt,reference\nhello,team 0", append=True)
    assert [message["content"] for message in tasks()[-1]["messages"]] == ["Name the team.", "hello"]


def test_a_file_that_lacks_the_remembered_templates_column_is_refused(send):
    send(TICKETS, columns="reference=team", template="Ticket: {{text}}")
    assert "needs the column 'text'" in send("prompt,team\na,b", 422, append=True)["detail"]
    assert send("body,team\nticket 0 is late,b", append=True, columns="text=body")["changes"]["replaced"] == [
        "0"
    ]


@pytest.mark.parametrize("append", [False, True])
def test_another_system_prompt_reaches_every_task_and_moves_none(send, tasks, append):
    send(TICKETS, columns=MAPPED["columns"])
    splits = [task["split"] for task in tasks()]
    for system in ("Be brief.", "Be kind."):
        send(TICKETS, system=system, append=append, holdout=1)
        assert [(task["messages"][0]["content"], task["split"]) for task in tasks()] == [
            (system, split) for split in splits
        ]
    assert send(TICKETS, forget="system", append=append)["options"]["system"] is None
    assert [(len(task.get("messages", [0])), task["split"]) for task in tasks()] == [
        (1, one) for one in splits
    ]


def test_one_question_gets_one_split_under_any_system_prompt_but_documents_do_not(send, tasks):
    send(jsonl(*({"system": one, "prompt": f"q{n}", "reference": 1} for n in range(30) for one in "ab")))
    assert [task["split"] for task in tasks()[::2]] == [task["split"] for task in tasks()[1::2]]
    send(jsonl(*({"system": f"page {n}", "prompt": "Sum it up.", "reference": 1} for n in range(30))))
    assert {task["split"] for task in tasks()} == {"train", "holdout"}


def test_a_suite_keeps_its_own_limit_and_stop(send, registry):
    plain = send(TICKETS, **MAPPED)
    assert send(TICKETS, max_new_tokens=8, stop=["\n"])["digest"] != plain["digest"]
    send(TICKETS)
    with registry.read() as session:
        opened = suites.opened(registry.store, suites.get(session, "s"))
    assert (opened.max_new_tokens, opened.stop) == (8, ("\n",))


def test_a_dry_run_says_what_the_upload_will_and_stores_nothing(api, registry, send):
    dry = send(TICKETS, 200, dry_run=True, **MAPPED)
    assert (api.get("/suites").json()["items"], registry.store.listing()) == ([], {})
    assert (dry["grader"], dry["reading"]["unused_columns"]) == ("text", ["Opened"])
    assert [(one["role"], one["content"]) for one in dry["reading"]["first"]["messages"]] == [
        ("system", "Name the team."),
        ("user", "ticket 0 is late"),
    ]
    real = send(TICKETS, **MAPPED)
    assert [name for name in real if real[name] != dry[name]] == ["created_at", "dry_run"]

    rows = {"file": jsonl({"instruction": "a", "output": "b", "source": "web"})}
    reading = api.post("/datasets", data={"name": "d", "dry_run": True}, files=rows).json()["reading"]
    assert (reading["shapes"], reading["unused_columns"]) == ({"Alpaca": 1}, ["source"])
    assert api.get("/datasets").json()["items"] == []


def test_columns_stored_before_they_were_fields_keep_their_meaning(registry, send, tasks):
    columns = {"accepted": ["no"], "choices": "a|b", "assert": 1, "tool_calls": {}, "reasoning": "why"}
    row = {"id": "0", "prompt": "q", "reference": "yes", "split": "holdout", "system": "s"} | columns
    file = registry.store.put(canonical(row) + b"\n")
    with registry.write() as session:
        session.add(
            Suite(name="s", version=1, grader="exact", digest="", file=file, databases={}, tasks=1, holdout=1)
        )
    assert send("prompt,reference\nnew,1", append=True)["grader"] == "exact"
    with registry.read() as session:
        task = suites.opened(registry.store, suites.get(session, "s")).tasks[0]
    assert task.row() == row
    assert (task.references, task.choices, task.assertions, task.calls, task.reasoning) == (
        ["yes"],
        [],
        [],
        [],
        None,
    )
    assert send("system,prompt,reference\ns,q,yes", append=True)["changes"]["replaced"] == ["0"]


def test_a_curator_adds_train_tasks_to_a_gated_suite_and_does_nothing_else(api, send, tasks):
    send("prompt,reference,split\nWhere is my card?,a,holdout\nHello,b,train")
    api.put("/models/m", json={"suites": ["s"]})
    token = api.post("/tokens", json={"name": "team", "scopes": ["curate"]}).json()["token"]
    headers = {"Authorization": f"Bearer {token}"}
    for content, form, cause in [
        ("prompt,reference\nnew,1", {"append": False}, "no `append`"),
        ("prompt,reference\nnew,1", {"name": "other"}, "no `append`"),
        ("prompt,reference\nnew,1", {"system": "x"}, "`system`"),
        ("prompt,reference\nnew,1", {"holdout": 1}, "row 1 is a holdout task"),
        ("prompt,reference\nHello,c", {}, "changes the task 1"),
        ("prompt,reference\nQuestion: where is my card?,a", {}, "holds the question"),
    ]:
        assert cause in send(content, 403, headers, **{"append": True} | form)["detail"]
    added = send("q,reference\nnew,1", headers=headers, append=True, columns="prompt=q")
    assert (added["version"], added["options"]["columns"], tasks()[-1]["split"]) == (2, {}, "train")


def test_the_api_neither_parses_nor_keeps_a_large_suite(send, monkeypatch):
    def fail(*_):
        raise AssertionError("A task was read in the API's process.")

    monkeypatch.setattr(apart, "SMALL_BYTES", 500)
    monkeypatch.setattr(stored, "task_of", fail)
    assert send(TICKETS, **MAPPED)["tasks"] == 40
    assert send("text,team\nnew,1", append=True)["tasks"] == 41
    assert "Row 1" in send(gzip.compress(b"text,team\nnew,\nold,1"), 422, name="other", **MAPPED)["detail"]


def test_only_a_few_small_suites_stay_in_memory(tmp_path):
    def opened_twice(name, count):
        (tmp_path / name).write_text('{"prompt": "q"}\n')
        return [stored.all_tasks(tmp_path / name, count) for _ in range(2)]

    small, large = opened_twice("small", 1), opened_twice("large", stored.CACHED_TASKS + 1)
    assert (small[0] is small[1], large[0] is large[1]) == (True, False)


def test_every_kind_of_stored_dataset_shows_its_stats(api, registry):
    preferences = {"pairs": {"train": 2, "test": 0}, "says_correct": {"chosen": 1, "rejected": 0}, "gap": 1}
    loop = {"planner": {"pack": "a"}, "critics": {"c": {"pack": "a"}}, "fixer": {"pack": "a"}}
    pinned = {"suite_version": 1, "pack": "a", "critic": "c", "loop": loop}
    means = {"anchor_share": 0.5, "mean_prompt_tokens": 3.0, "mean_completion_tokens": 2.0}
    kinds = [
        {"completions": 1, "mean_characters": 2.5},
        {"shape": "answers"},
        preferences,
        means | {"rows": {"s": {"anchor": 1, "failure": 1}}, "left_out": {"too long": 1}},
        preferences | {"tasks": 1, "rollouts": {"asked": {"loop": "l", "suite": "s"}, "pinned": pinned}},
    ]
    with registry.write() as session:
        session.add_all(Dataset(name=f"d{n}", digest="", rows=1, stats=one) for n, one in enumerate(kinds))
    shown = [api.get(f"/datasets/d{n}").json()["stats"] for n in range(len(kinds))]
    assert shown == kinds
