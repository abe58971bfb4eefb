"""Time every command and route, on a usual suite and on one ten times its size.

    python -m benchmarks.tour [TASKS ...]

A real worker runs the jobs, on the tests' tiny model, so that what is timed is packgate's own work.
A command is timed from its start to its exit, and a route by the server, until its answer begins.
"""

import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from prometheus_client.parser import text_string_to_metric_families
from tests import receiver, tiny
from typer.main import get_command

from packgate import cli
from packgate.client.connection import Connection
from packgate.server import app
from packgate.server.local import environment, local_server

FEW_STEPS = "--set max_steps=60"
UNTIMED = {"packgate demo", "packgate worker"}  # the demo needs the real model, and `serve` starts a worker
GROUPS = ("suite", "dataset", "model", "pack", "job", "token", "webhook", "endpoint", "loop")


class Tour:
    def __init__(self, folder: Path, api: Connection) -> None:
        self.folder, self.api = folder, api
        self.ms: dict[str, float] = {}  # the longest that each took

    def run(self, command: str, home: str = "home") -> Any:
        words, started = command.split(), time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-m", "packgate", *words],
            env=environment(self.folder / home),
            cwd=self.folder,
            capture_output=True,
            text=True,
        )
        if done.returncode > 1:
            raise SystemExit(f"{command}: {done.stderr}")
        name = " ".join(["packgate", *words[: 1 + (words[0] in GROUPS)]])
        self.ms[name] = max(self.ms.get(name, 0), 1000 * (time.perf_counter() - started))
        return json.loads(done.stdout) if "--json" in words else done.stdout.strip()

    def commands(self, url: str) -> dict[str, str]:
        """The ids of what they made."""
        run, hook = self.run, self.run(f"webhook create {url} --json")["id"]
        pack = (job := run(f"fix ../good s.jsonl --max-new-tokens 4 {FEW_STEPS} --json"))["pack"]
        run("dataset upload s s.jsonl")
        run(f"train s --no-promote {FEW_STEPS}")
        rejected = run("push ../worse --max-new-tokens 4 --json")["pack"]
        run(f"surgery --base {rejected} --no-promote {FEW_STEPS}")
        run(f"job cancel {run(f'next {rejected} --detach')}")
        better = run("push ../better --max-new-tokens 4 --no-promote --json")
        run(f"promote {better['pack']}")
        run("rollback")
        run(f"gate {better['pack']}")
        run("recheck")
        roles = {"planner": {"pack": pack}, "critics": {"c": {"model": "default"}}, "fixer": {"pack": pack}}
        (self.folder / "loop.json").write_text(json.dumps(roles))
        run("loop set s loop.json")
        run(f"job cancel {run('rollouts s s --detach')}")
        event = run(f"webhook deliveries {hook} --json")[0]["event"]
        run(f"token revoke {run('token create ci --scope read --json')['id']}")
        plain = f"""--help, production, releases, workers, changes, sign-in, report {job["report"]},
            pull pulled, suite upload s s.jsonl --append, suite show s, suite tasks s, dataset show s,
            dataset rows s, model set default --suite s, model show, loop show s, endpoint set s {url} big,
            job show {job["id"]}, job follow {job["id"]}, pack show {pack}, pack training {pack},
            pack pin {pack}, pack unpin {pack}, pack download {pack} whole, webhook rotate {hook},
            webhook redeliver {hook} {event}, grade s.jsonl outputs.jsonl --grader exact,
            compare outputs.jsonl outputs.jsonl, verify, backup backup"""
        for command in [*plain.split(","), *(f"{group} list" for group in GROUPS)]:
            run(command)
        run("restore backup", home="restored")
        run("admin-token", home="restored")
        found = {"packs": pack, "jobs": job["id"], "reports": job["report"], "webhooks": hook}
        return found | {"event": event, "better": better["pack"], "rejected": rejected}

    def reads(self, ids: dict[str, str]) -> None:
        self.api.http.get(self.api.call("POST", "/sign-in-links")["path"])
        known = {"model": "default", "owner": "packgate", "revision": "main", "path": "config.json"}
        known |= {"first": ids["packs"], "second": ids["better"], "suite": "s", "task": "t0"}
        for route in (route for route in _routes() if route.methods & {"GET", "HEAD"}):
            kind = route.path.removeprefix("/ui").partition("/")[2].partition("/")[0]
            values = known | {
                "id": ids.get(kind),
                "name": {"models": "default", "static": "live.js"}.get(kind, "s"),
            }
            values |= {"path": "adapter_config.json"} if "/adapter/" in route.path else {}
            reply = self.api.http.request(
                min(route.methods), route.path_format.format(**values), params=known
            )
            if reply.is_error and "/tree/" not in route.path:  # a pack has no folder to list
                raise SystemExit(f"{route.path}: {reply.text}")

    def forms(self, ids: dict[str, str]) -> None:
        def post(path: str, **fields: str) -> str:
            reply = self.api.http.post(path, data={"proof": proof, **fields})
            if reply.is_error:
                raise SystemExit(f"{path}: {reply.text}")
            return reply.headers["location"]

        proof = re.findall(r'name="proof" value="(\w+)"', self.api.http.get("/").text)[0]
        before, better = self.api.get("/packs/production")["id"], ids["better"]
        post(post("/ui/models/default/surgery", suites="s") + "/cancel")
        post(
            post(f"/ui/reports/{self.api.get('/packs/' + ids['rejected'] + '/report')['id']}/next")
            + "/cancel"
        )
        self.api.wait(post(f"/ui/packs/{better}/gate").rpartition("/")[2])
        post(f"/ui/packs/{better}/promote")
        post("/ui/models/default/rollback", leave=better, to=before, reason="slow")
        post(f"/ui/webhooks/{ids['webhooks']}/deliveries/{ids['event']}/redeliver")
        post("/ui/sign-out")
        post("/sign-in", token=self.api.http.headers["authorization"].split()[1])

    def routes(self) -> dict[str, float]:
        families = text_string_to_metric_families(self.api.send("GET", "/metrics").text)
        samples = next(family.samples for family in families if family.name == "packgate_request_seconds")

        def total(part: str, name: str) -> float:
            return sum(
                one.value for one in samples if one.name.endswith(part) and one.labels["route"] == name
            )

        return {
            f"{min(route.methods)} {route.path_format}": 1000 * total("_sum", route.name) / count
            for route in _routes()
            if (count := total("_count", route.name))
        }


def _routes() -> list[Any]:
    return [route for router in app.routers() for route in router.routes]


def _commands(group: Any, name: str) -> Iterator[str]:
    for word, command in group.commands.items():
        yield from _commands(command, f"{name} {word}") if word in GROUPS else [f"{name} {word}"]


def tour(folder: Path, size: int) -> dict[str, float]:
    """The tiny model knows few prompts, so tasks differ in a field that it does not read."""
    rows = [
        tiny.task(n % 32, "train" if n % 32 < 22 else "holdout") | {"id": f"t{n}", "about": f"{n:<400}."}
        for n in range(size)
    ]
    rows[-1] = tiny.task(40, id="last", reference="unknown words")  # so that there is always something to fix
    folder.mkdir()
    (folder / "s.jsonl").write_bytes(tiny.jsonl(rows))
    outputs = [{"id": row["id"], "output": "it v7", "passed": n % 2} for n, row in enumerate(rows)]
    (folder / "outputs.jsonl").write_bytes(tiny.jsonl(outputs))
    started = time.perf_counter()
    with (
        receiver.receiver() as (url, _),
        local_server(folder / "home", webhook_allow="127.0.0.1") as (api, _),
    ):
        api.get("/readyz")
        (own := Tour(folder, api)).ms["packgate serve"] = 1000 * (time.perf_counter() - started)
        ids = own.commands(url)
        own.reads(ids)
        own.forms(ids)
        own.run(f"webhook delete {ids['webhooks']}")
        own.run("gc")
        return own.routes() | own.ms


def main() -> None:
    sizes = [int(size) for size in sys.argv[1:]] or [1000, 10_000]
    with tempfile.TemporaryDirectory() as name:
        for model, knows in (("worse", 17), ("good", 19), ("better", 32)):
            tiny.build(Path(name, model), range(knows))
        columns = [tour(Path(name, str(size)), size) for size in sizes]
    print(f"| ms | {' | '.join(f'{size:,} tasks' for size in sizes)} |\n|---|{'---|' * len(sizes)}")
    for name in sorted(columns[-1], key=columns[-1].__getitem__, reverse=True):
        print(f"| `{name}` | {' | '.join(f'{column[name]:,.0f}' for column in columns)} |")
    every = {f"{min(route.methods)} {route.path_format}" for route in _routes()}
    if missed := (every | set(_commands(get_command(cli.app), "packgate"))) - columns[-1].keys() - UNTIMED:
        raise SystemExit(f"Not timed: {', '.join(sorted(missed))}")


if __name__ == "__main__":
    main()
