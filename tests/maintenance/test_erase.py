"""After an erasure no file holds the text, and all else is as it was."""

import json

import pytest
from sqlmodel import select

import fakes
from packgate.checks.anchors import Anchors
from packgate.checks.pairs import Pair
from packgate.core.errors import Conflict, Invalid, NotFound
from packgate.core.hashing import canonical
from packgate.data import suites
from packgate.data.answers import Answer
from packgate.data.graders.grade import Grade
from packgate.data.tasks import Task
from packgate.gate import cache, gates
from packgate.maintenance import backups, erase, verify
from packgate.maintenance.erase.rows import Named
from packgate.packs import packs
from packgate.storage.tables import CachedResult, Dataset, Job, Suite

QUESTION = "I am Zelda Quixby and my card is lost."
SECRETS = [b"quixby", b"zq@example.org", b"dear zelda"]
TICKETS = f"""prompt,reference,split,email
Where is my parcel now?,Shipping team,train,
{QUESTION},Billing team,train,zq@example.org
Why was I charged twice?,Billing team,holdout,
Can I change my address?,Shipping team,holdout,
"""
BY_ID = Named("suite", "s", ["1"])


def chat(question, system="Name the team."):
    return [{"role": "system", "content": system}, {"role": "user", "content": question}]


def traces(*folders):
    files = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    return [(path.name, one) for path in files for one in SECRETS if one in path.read_bytes().lower()]


def is_held(registry, folder):
    """On a cluster, the backup and the store's listing stand for files that lie elsewhere."""
    assert backups.back_up(registry, folder) == []
    for sha256 in registry.store.listing():
        registry.store.path(sha256)
    return traces(registry.settings.home, folder)


@pytest.fixture
def run(registry, tmp_path):
    def run(named=None, *texts, dry_run=False):
        (folder := tmp_path / "plan").mkdir(exist_ok=True)
        plan = erase.plan(registry, named, texts, folder)
        if not dry_run:
            erase.carry_out(registry, plan, "admin", "Zelda Quixby asked" if texts else None)
        return plan.found

    return run


@pytest.fixture
def used(api, upload, registry):
    """A customer's ticket, in every place that it can get to."""
    store = registry.store
    form = {"name": "s", "grader": "text", "system": "Name the team."}
    upload(
        f"prompt,reference\n{QUESTION.upper()},Cards\nHello,Nobody".encode(), {"Idempotency-Key": "k"}, **form
    )
    upload(TICKETS.encode(), **form)
    api.put("/models/default", json={"suites": ["s"]})
    answered = {
        "messages": [*chat(QUESTION, "Be kind."), {"role": "assistant", "content": "Dear Zelda, no."}]
    }
    for name in ("chats", "deleted"):
        rows = [answered, {"prompt": name, "completion": "Billing team"}]
        api.post("/datasets", data={"name": name}, files={"file": json.dumps(rows).encode()})
    api.delete("/datasets/deleted")

    with registry.write() as session:
        suite = suites.opened(store, suites.get(session, "s"))
        outputs = {"0": "Shipping team", "1": "Dear Zelda"}
        pairs = [Pair(id, [], [fakes.answer(id == "0", output)]) for id, output in outputs.items()]
        finding = Anchors(type="anchors", suite="s").judge(pairs, first=True)
        lessons = [
            Task(id=task.id, messages=task.chat, reference=outputs[task.id]) for task in suite.split("train")
        ]
        curriculum = suites.put_tasks(store, lessons)
        session.add(Dataset(name="curriculum", digest=curriculum, rows=2, stats={"anchor_share": 0.5}))
        known = {
            "trained": {one for lesson in lessons for one in lesson.fingerprints},
            "old": {lessons[1].fingerprint},
            "clean": lessons[0].fingerprints,
        }
        for id, trained_on in known.items():
            pack = fakes.pack(store, id)
            pack.trained_on, pack.dataset = store.put(canonical(sorted(trained_on))), curriculum
            session.add(pack)
        session.flush()
        session.add(fakes.report(store, pack, "BASELINE", 1, 0, checks=[finding]))
        for task in suite.split("train"):
            answer = Answer(outputs[task.id])
            generation = cache.Generation("", [1], False, True, {}, 0, answer)
            cache.save_generations(session, pack.digest, "", {cache.generation_key(suite, task): generation})
            grade = Grade(None if task.id == "0" else "wrong answer", outputs[task.id])
            cache.save_grades(session, {cache.grade_key(suite, task, answer, False): grade})
    assert api.post("/packs/clean/promote", json={"reason": f"It fails {QUESTION}"}).is_success
    job = api.post("/packs/trained/try", json={"prompt": QUESTION}).json()["id"]
    api.post(f"/jobs/{job}/cancel")
    with registry.write() as session:
        session.exec(select(Job)).one().output = store.put(b'{"output": "Dear Zelda"}')


@pytest.mark.parametrize("arguments", [(BY_ID,), (None, "zelda quixby")])
def test_no_file_or_backup_holds_an_erased_row_and_the_rest_stands(
    api, registry, used, run, tmp_path, arguments
):
    before = is_held(registry, tmp_path / "before")
    assert {secret for _, secret in before} == set(SECRETS)
    planned = run(*arguments, dry_run=True)
    assert is_held(registry, tmp_path / "before") and len(registry.store.listing()) > 5

    found = run(*arguments)
    assert found == planned
    assert (len(found.files), found.reports, found.trained_packs) == (4, 1, ["trained", "old"])
    assert is_held(registry, tmp_path / "after") == []
    assert verify.problems(registry) == []

    assert [task["id"] for task in api.get("/suites/s/search").json()["items"]] == ["0", "2", "3"]
    assert [suite["tasks"] for suite in api.get("/suites").json()["items"]] == [3, 3, 1]
    assert api.get("/datasets/chats").json()["stats"]["completions"] == 1
    assert api.get(f"/datasets/{api.get('/packs/trained').json()['dataset']}").json()["rows"] == 1
    results = api.get("/packs/clean/report").json()["checks"][0]["results"]
    assert [(one["candidate"]["output"], one["candidate"]["passed"]) for one in results] == [
        ("Shipping team", True),
        ("[erased]", False),
    ]
    with registry.read() as session:
        assert gates.current(session, "default").suites == {"s": 3}
        suite = suites.opened(registry.store, suites.get(session, "s"))
        (result,) = cache.results(session, packs.get(session, "clean").digest, [(suite, suite.tasks[0])])
        assert (result.output, len(session.exec(select(CachedResult)).all())) == ("Shipping team", 1)
    assert "rows.erased" in [change["action"] for change in api.get("/changes").json()["items"]]


def test_a_holdout_task_that_a_pack_saw_in_an_erased_row_still_counts_as_seen(registry, used, run):
    row = Task(prompt="Zelda Quixby asks: Why was I charged twice?")
    with registry.write() as session:
        packs.get(session, "old").trained_on = registry.store.put(canonical(sorted(row.fingerprints)))
    run(None, "Quixby")
    with registry.read() as session:
        trained_on = packs.trained_on(registry.store, packs.get(session, "old"))
        assert suites.opened(registry.store, suites.get(session, "s")).seen(trained_on) == {"2"}
    assert "quixby" not in str(trained_on)


def test_a_planners_answer_goes_with_its_task(api, used, run):
    api.post("/datasets", data={"name": "plans"}, files={"file": b"id,output\n0,one\n1,two"})
    roles = {
        "planner": {"answers": "plans"},
        "critics": {"c": {"model": "default"}},
        "fixer": {"pack": "old"},
    }
    api.put("/loops/l", json=roles)
    api.put("/models/default", json={"gate": {"checks": [{"type": "compare", "suite": "s", "loop": "l"}]}})
    run(BY_ID)
    answers = api.get("/loops/l").json()["roles"]["planner"]["answers"]
    assert json.loads(api.get(f"/datasets/{answers}/rows").text) == {"id": "0", "output": "one"}


def test_an_erasure_that_cannot_be_whole_changes_nothing(api, registry, used, run, tmp_path):
    with pytest.raises(NotFound, match="name that version"):
        run(Named("suite", "s", ["1", "9"]))
    with pytest.raises(Invalid, match="too short"):
        run(None, "my")
    with pytest.raises(Conflict, match="every task"):
        run(None, "name the team")
    plan = erase.plan(registry, BY_ID, (), tmp_path)
    job = api.post("/packs/old/gate").json()["id"]
    with pytest.raises(Conflict, match=job):
        run(BY_ID)
    api.post(f"/jobs/{job}/cancel")
    with pytest.raises(Conflict, match="meanwhile"):
        erase.carry_out(registry, plan, "admin")
    api.put("/models/default", json={"gate": {"checks": [{"type": "compare", "suite": "s"}]}})
    with pytest.raises(Invalid, match="no holdout task"):
        run(Named("suite", "s", ["2", "3"]))
    assert (api.get("/suites/s").json()["tasks"], verify.problems(registry)) == (4, [])


def test_an_erasure_that_breaks_off_can_be_finished(registry, used, run, tmp_path, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(erase, "finish", lambda _: None)
        run(BY_ID)
    assert traces(registry.settings.home) and verify.problems(registry) == []
    erase.finish(registry)
    assert is_held(registry, tmp_path / "backup") == []


def test_a_text_is_whole_words_and_what_cannot_be_changed_is_named(api, upload, registry, run):
    upload("prompt,reference\nJoann Leeds,1\nAnn  LEE's card,2\n私は山田太郎です,3".encode())
    with registry.write() as session:
        session.exec(select(Suite)).one().databases = {"shop": registry.store.put(b"SQLite Ann Lee")}
    found = run(None, "Ann Lee", "山田")
    assert ([row.id for row in found.rows], found.left) == (
        ["1", "2"],
        ["the database shop of the suite sums"],
    )
