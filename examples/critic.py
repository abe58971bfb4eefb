"""Train an SQL critic on a small real model: SFT, rollouts, statistics, ORPO, and the gate after each.

    python examples/critic.py

The critic is real, and so is its sampling. The other two roles are not models:

- The planner is a file of answers. Half are the references, and half have one planted mistake.
- The fixer is a script that knows the references. It writes the reference when a critique objects
  and names the column at fault, and otherwise leaves the planner's query as it is.

The tasks, the mistakes and the critiques for SFT all come from the few templates below, on the
demo's made-up database. So the figures show that the loop works, and not how good a critic can be.
"""

import json
import random
import re
import sqlite3
import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from packgate.cli.demo.story import MODEL, depot
from packgate.client.connection import Connection
from packgate.critics import loops
from packgate.data.graders.verdict import conclusion
from packgate.data.tasks import Task
from packgate.server.local import local_server

# A question, its conditions, conditions with a mistake, and the column at fault.
TEMPLATES = [
    ("Which parcels were delivered to {port}?", "dest = '{port}' AND st = 'D'", "dest = '{port}'", "st"),
    ("Which parcels for {port} were lost?", "dest = '{port}' AND st = 'L'", "st = 'L'", "dest"),
    (
        "Which parcels for {port} weigh over {kg} kg?",
        "dest = '{port}' AND g > {kg}000",
        "dest = '{port}' AND g < {kg}000",
        "g",
    ),
    ("Which lost parcels weigh over {kg} kg?", "st = 'L' AND g > {kg}000", "st = 'T' AND g > {kg}000", "st"),
]
SFT_TASKS, ROLLOUT_TASKS, HOLDOUT_TASKS = 40, 48, 40


def made_up_tasks() -> list[dict[str, Any]]:
    rng, found = random.Random(0), {}
    with closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(depot())
        ports = [port for (port,) in database.execute("SELECT DISTINCT dest FROM parcel ORDER BY dest")]
        while len(found) < SFT_TASKS + ROLLOUT_TASKS + HOLDOUT_TASKS:
            values = {"port": rng.choice(ports), "kg": rng.randint(2, 28)}
            question, right, wrong, column = (part.format(**values) for part in rng.choice(TEMPLATES))
            right, wrong = (f"SELECT id FROM parcel WHERE {where}" for where in (right, wrong))
            if database.execute(right).fetchall() != database.execute(wrong).fetchall():
                plan = rng.choice([right, wrong])
                found[question] = {"prompt": question, "reference": right, "plan": plan, "column": column}
    return [
        task | {"id": str(number)} for number, task in enumerate(rng.sample(list(found.values()), len(found)))
    ]


def written_critique(task: dict[str, Any]) -> dict[str, Any]:
    asked = loops.critic_task(
        "conditions", loops.Role(model="default"), Task(prompt=task["prompt"]), task["plan"]
    )
    objection = f"The condition on {task['column']} is wrong. Conclude: incorrect."
    critique = "The conditions match. Conclude: correct." if task["plan"] == task["reference"] else objection
    return {"messages": asked.chat, "completion": critique}


@contextmanager
def scripted_fixer(tasks: list[dict[str, Any]]) -> Iterator[str]:
    by_question = {task["prompt"]: task for task in tasks}

    class Fixer(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            question, _, critique = request["messages"][0]["content"].partition("\n")
            task = by_question[question]
            helps = conclusion(critique) == "incorrect" and re.search(rf"\b{task['column']}\b", critique)
            self.send_response_only(200)
            self.end_headers()
            answer = {"content": task["reference" if helps else "plan"]}
            self.wfile.write(json.dumps({"choices": [{"message": answer}]}).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Fixer) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def set_up(client: Connection, tasks: list[dict[str, Any]], fixer_url: str) -> None:
    def upload(path: str, rows: list[dict[str, Any]], files: dict[str, Any], **form: str) -> None:
        client.call("POST", path, data=form, files={"file": json.dumps(rows), **files})

    in_suite = tasks[SFT_TASKS:]
    rows = [
        {name: task[name] for name in ("id", "prompt", "reference")}
        | {"split": "train" if number < ROLLOUT_TASKS else "holdout"}
        for number, task in enumerate(in_suite)
    ]
    upload("/suites", rows, {"databases": ("depot.sqlite", depot())}, name="sql", grader="sql")
    upload("/datasets", [{"id": task["id"], "output": task["plan"]} for task in in_suite], {}, name="plans")
    upload("/datasets", [written_critique(task) for task in tasks[:SFT_TASKS]], {}, name="critiques")
    client.call("PUT", "/endpoints/script", {"url": fixer_url, "model": "script"})
    roles = {
        "planner": {"answers": "plans"},
        "critics": {"conditions": {"model": "default"}},
        "fixer": {"endpoint": "script", "template": "$task\n$critiques"},
    }
    client.call("PUT", "/loops/sql", roles)
    check = {
        "type": "compare",
        "suite": "sql",
        "loop": "sql",
        "metric": "pass@8",
        "samples": 8,
        "temperature": 1,
    }
    client.call("PUT", "/models/default", {"gate": {"accept": "WEAK_PASS", "checks": [check]}})


def run(client: Connection, title: str, path: str, body: dict[str, Any]) -> Any:
    job = client.wait(client.call("POST", path, body)["id"])
    if job["status"] != "succeeded":
        raise SystemExit(f"{title}: the job {job['status']}. {job['error']}")
    if job["report"]:
        compare = client.get(f"/reports/{job['report']}")["checks"][0]
        correct, incorrect = (
            compare["verdicts"]["candidate"][f"recall:{label}"] for label in ("correct", "incorrect")
        )
        mean = (correct + incorrect) / 2
        recalls = f"{correct:.1%} on correct, {incorrect:.1%} on incorrect, mean {mean:.1%}"
        print(f"{title}: {job['verdict']}. pass@8 {compare['candidate']:.1%}. Recall {recalls}.", flush=True)
    return job


def main() -> None:
    tasks = made_up_tasks()
    print(__doc__.split("\n\n", 2)[2], flush=True)
    with (
        tempfile.TemporaryDirectory() as home,
        local_server(Path(home)) as (client, _),
        scripted_fixer(tasks) as fixer_url,
    ):
        set_up(client, tasks, fixer_url)
        run(client, "Base", "/packs", {"source": MODEL, "decoding": {"max_new_tokens": 20}})
        sft = run(client, "SFT", "/training-jobs", {"dataset": "critiques", "method": "sft"})["pack"]

        run(client, "Rollouts", "/rollouts", {"loop": "sql", "suite": "sql", "base": sft, "name": "pairs"})
        stats = client.get("/datasets/pairs")["stats"]
        print(
            "Rollouts: {pairs[train]} train and {pairs[test]} test pairs. {says_correct[chosen]:.1%} of "
            "chosen and {says_correct[rejected]:.1%} of rejected critiques say correct.".format(**stats),
            f"The gap is {stats['gap']:+.1%}.",
            flush=True,
        )
        run(client, "ORPO", "/training-jobs", {"dataset": "pairs", "method": "orpo", "base": sft})


if __name__ == "__main__":
    main()
