"""Time every command and route, on a usual suite and on one ten times its size.

    python -m benchmarks.tour [TASKS ...]

A real worker runs the jobs, on the tests' tiny model, so that what is timed is packgate's own work.
A command is timed from its start to its exit, and a route by the server, until its answer begins.
CPU time is that of the command, the API and the worker together. It means more on a busy machine.
A route that only commands reach has none of its own.
"""

import json
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families
from tests import receiver, tiny
from typer.main import get_command

from packgate import cli
from packgate.client.connection import Connection
from packgate.server import app
from packgate.server.local import environment, local_server

FEW_STEPS = "--set max_steps=60"
UNTIMED = {"packgate demo", "packgate worker"}  # the demo needs the real model, and `serve` starts a worker
COMMANDS = get_command(cli.app).commands
GROUPS = [name for name, command in COMMANDS.items() if hasattr(command, "commands")]
ROUTES = {f"{min(route.methods)} {route.path_format}": route for one in app.ROUTERS for route in one.routes}
del ROUTES["GET /ui/{address}"]  # the page for every unknown address


class Tour:
    def __init__(self, folder: Path, api: Connection, server: int) -> None:
        self.folder, self.api, self._server = folder, api, psutil.Process(server)
        # The longest that each took.
        self.ms: dict[str, float] = {}
        self.cpu_ms: dict[str, float] = {}
        self.failures: list[str] = []
        self.ids: dict[str, str] = {}  # of what it has made

    def _cpu_seconds(self) -> float:
        own = psutil.Process().cpu_times()
        total = own.children_user + own.children_system
        for process in [self._server, *self._server.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                total += sum(process.cpu_times()[:4])
        return total

    @contextmanager
    def _timed(self, name: str) -> Iterator[None]:
        cpu, started = self._cpu_seconds(), time.perf_counter()
        yield
        self.ms[name] = max(self.ms.get(name, 0), 1000 * (time.perf_counter() - started))
        self.cpu_ms[name] = max(self.cpu_ms.get(name, 0), 1000 * (self._cpu_seconds() - cpu))
        print(f"{name}: {self.cpu_ms[name]:,.0f} ms of CPU", file=sys.stderr)

    def settle(self) -> None:
        """Waits for the jobs that follow a move, so that their time is not another step's."""
        for job in self.api.get("/jobs", limit=10)["items"]:
            self.api.wait(job["id"])

    def run(self, command: str, home: str = "home") -> Any:
        words = shlex.split(command)
        with self._timed(" ".join(["packgate", *words[: 1 + (words[0] in GROUPS)]])):
            done = subprocess.run(
                [sys.executable, "-m", "packgate", *words],
                env=environment(self.folder / home),
                cwd=self.folder,
                capture_output=True,
                text=True,
            )
        if done.returncode > 1 or "Traceback" in done.stderr:
            self.failures.append(f"{command}: {done.stderr[-400:]}")
            print(self.failures[-1], file=sys.stderr)
        return json.loads(done.stdout) if "--json" in words else done.stdout.strip()

    def run_each(self, commands: str) -> None:
        for command in commands.split(","):
            self.run(command)

    def ask(self, route: str, values: dict[str, Any], **options: Any) -> httpx.Response:
        method, path = route.split()
        with self._timed(route):
            reply = self.api.http.request(method, path.format(**values), **options)
        if reply.is_error and not route.endswith("/tree/{revision}/{path}"):  # a pack has no folder to list
            self.failures.append(f"{route}: {reply.status_code} {reply.text[-400:]}")
        return reply

    def jobs(self, url: str) -> None:
        run, ids = self.run, self.ids
        ids["webhooks"] = run(f"webhook create {url} --json")["id"]
        fixed = run(f"fix ../good s.jsonl --grader exact --max-new-tokens 4 {FEW_STEPS} --json")
        ids |= {"packs": fixed["pack"], "jobs": fixed["id"], "reports": fixed["report"]}
        run("dataset upload s s.jsonl")
        run(f"train s --no-promote {FEW_STEPS}")
        run(f"variant make {ids['packs']} lora")
        rejected = run("push ../worse --max-new-tokens 4 --json")
        ids |= {"rejected": rejected["pack"], "lost": rejected["findings"]["checks"][0]["lost"][0]}
        run(f"job cancel {run('next ' + ids['rejected'] + ' --detach')}")
        run(f"waive {ids['rejected']} {ids['lost']} --reason known")
        run(f"waive {ids['rejected']} --withdraw")
        ids["spare"] = run(f"surgery --base {ids['rejected']} --no-promote {FEW_STEPS} --json")["pack"]
        ids["better"] = run("push ../better --max-new-tokens 4 --no-promote --json")["pack"]
        run(f"promote {ids['better']}")
        run("rollback")
        self.settle()
        run(f"gate {ids['better']}")
        run("recheck")
        run("try candidate 'ask k7'")
        ids["try"] = self.api.get("/jobs", limit=1)["items"][0]["id"]
        pack = {"pack": ids["packs"]}
        roles = {"planner": pack, "critics": {"c": {"model": "default"}}, "fixer": pack}
        (self.folder / "loop.json").write_text(json.dumps(roles))
        run("loop set s loop.json")
        run(f"job cancel {run('rollouts s s --detach')}")
        self.settle()

    def commands(self, url: str) -> None:
        """Those that start no job."""
        pack, job, hook = self.ids["packs"], self.ids["jobs"], self.ids["webhooks"]
        self.ids["event"] = self.run(f"webhook deliveries {hook} --json")[0]["event"]
        self.run(f"token revoke {self.run('token create ci --scope read --json')['id']}")
        self.run_each(
            f"""--help, production, releases, workers, changes, sign-in, report {self.ids["reports"]},
            pull pulled, pull adapter --variant lora, suite upload spare s.jsonl --grader exact,
            suite upload spare s.jsonl --append, suite show s, suite tasks s, suite search s k40,
            suite correct spare t1 other, suite remove spare t2, dataset show s, dataset rows s,
            dataset search s k40, model set default --suite s, model show, model describe --label a=b,
            loop show s, endpoint set s {url} big, job show {job}, job follow {job}, pack show {pack},
            pack describe {pack} --label a=b, pack training {pack}, pack pin {pack}, pack unpin {pack},
            pack download {pack} whole, webhook rotate {hook}, webhook redeliver {hook} {self.ids["event"]},
            grade s.jsonl outputs.jsonl --grader exact, compare outputs.jsonl outputs.jsonl, verify,
            backup backup, {",".join(f"{group} list" for group in GROUPS)}"""
        )
        self.run("restore backup", home="restored")
        self.run("admin-token", home="restored")

    def reads(self) -> None:
        self.api.http.get(self.api.call("POST", "/sign-in-links")["path"])
        known = {"model": "default", "owner": "packgate", "revision": "main", "path": "config.json"}
        known |= {"first": self.ids["packs"], "second": self.ids["better"], "suite": "s", "task": "t0"}
        for route in (route for route in ROUTES if route.startswith(("GET ", "HEAD "))):
            kind = route.split()[1].removeprefix("/ui").split("/")[1]
            values = known | {
                "id": self.ids.get("try" if route.endswith("/answers") else kind),
                "name": {"models": "default", "static": "live.js"}.get(kind, "s"),
            }
            if "/adapter/" in route:
                values["path"] = "adapter_config.json"
            self.ask(route, values, params=known)
        self.ask("POST /hub/api/models/{owner}/{model}/paths-info/{revision}", known, data={"paths": "x"})

    def forms(self) -> None:
        def post(path: str, place: str = "", /, files: Any = None, **fields: Any) -> str:
            """The id at the end of the address that it leads to."""
            values = {"id": place, "name": place, "event": ids["event"]}
            reply = self.ask(f"POST {path}", values, data={"proof": proof, **fields}, files=files)
            return reply.headers.get("location", "").partition("?")[0].rpartition("/")[2]

        def version() -> int:
            return self.api.get("/suites/spare")["version"]

        ids, proof = self.ids, re.findall(r'name="proof" value="(\w+)"', self.api.http.get("/").text)[0]
        before, better, rejected = self.api.get("/packs/production")["id"], ids["better"], ids["rejected"]
        post("/ui/jobs/{id}/cancel", post("/ui/models/{name}/surgery", "default", suites="s"))
        report = self.api.wait(post("/ui/packs/{id}/gate", rejected))["report"]
        post("/ui/jobs/{id}/cancel", post("/ui/reports/{id}/next", report))
        self.api.wait(post("/ui/packs/{id}/waivers", rejected, suite="s", reason="known", tasks=ids["lost"]))
        tried = self.api.wait(post("/ui/packs/{id}/try", better, prompt="ask k41"))["id"]
        self.api.wait(post("/ui/packs/{id}/gate", better))
        post("/ui/packs/{id}/promote", better)
        post("/ui/models/{name}/rollback", "default", leave=better, to=before, reason="slow")
        self.settle()
        post("/ui/jobs/{id}/task", tried, reference="it v41")
        post("/ui/upload", files={"file": (self.folder / "s.jsonl").read_bytes()}, name="other")
        post("/ui/new-model", name="other", suites="other")
        source = str(self.folder.parent / "good")
        post("/ui/jobs/{id}/cancel", post("/ui/models/{name}/import", "other", source=source))
        post("/ui/suites/{name}/corrections", "spare", version=version(), task="t3", reference="other")
        post("/ui/suites/{name}/removals", "spare", version=version(), task="t4")
        post("/ui/webhooks/{id}/deliveries/{event}/redeliver", ids["webhooks"])
        post("/ui/sign-out")
        post("/sign-in", token=self.api.http.headers["authorization"].split()[1])

    def removals(self) -> None:
        self.settle()
        self.run_each(
            f"""webhook delete {self.ids["webhooks"]}, erase --suite s t5 --yes, suite delete spare,
            dataset upload spare s.jsonl, dataset delete spare, pack delete {self.ids["spare"]},
            model delete other, gc"""
        )

    def routes(self) -> dict[str, float]:
        """The mean of each, in ms."""
        families = text_string_to_metric_families(self.api.send("GET", "/metrics").text)
        samples = next(family.samples for family in families if family.name == "packgate_request_seconds")

        def total(part: str, name: str) -> float:
            return sum(
                one.value for one in samples if one.name.endswith(part) and one.labels["route"] == name
            )

        return {
            name: 1000 * total("_sum", route.name) / count
            for name, route in ROUTES.items()
            if (count := total("_count", route.name))
        }


def _commands() -> Iterator[str]:
    for word, command in COMMANDS.items():
        for rest in command.commands if word in GROUPS else [""]:
            yield f"packgate {word} {rest}".strip()


def tour(folder: Path, size: int) -> Tour:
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
    settings = {"webhook_allow": "127.0.0.1", "import_roots": folder.parent}
    started = time.perf_counter()
    with receiver.receiver() as (url, _), local_server(folder / "home", **settings) as (api, server):
        api.get("/readyz")
        own = Tour(folder, api, server.pid)
        own.ms["packgate serve"] = 1000 * (time.perf_counter() - started)
        own.jobs(url)
        own.commands(url)
        own.reads()
        own.forms()
        own.removals()
        own.ms |= own.routes()
    return own


def main() -> None:
    sizes = [int(size) for size in sys.argv[1:]] or [1000, 10_000]
    with tempfile.TemporaryDirectory() as name:
        for model, knows in (("worse", 17), ("good", 19), ("better", 32)):
            tiny.build(Path(name, model), range(knows))
        tours = [tour(Path(name, str(size)), size) for size in sizes]

    heads = [f"{size:,} tasks{kind}" for kind in ("", ", CPU") for size in sizes]
    columns = [one.ms for one in tours] + [one.cpu_ms for one in tours]
    print(f"| ms | {' | '.join(heads)} |\n|---|{'---|' * len(heads)}")
    timed = tours[-1].ms
    for name in sorted(timed, key=timed.__getitem__, reverse=True):
        cells = (f"{column[name]:,.0f}" if name in column else "" for column in columns)
        print(f"| `{name}` | {' | '.join(cells)} |")

    problems = [failure for one in tours for failure in one.failures]
    problems += [f"Not timed: {name}" for name in sorted({*ROUTES, *_commands()} - timed.keys() - UNTIMED)]
    if problems:
        raise SystemExit("\n".join(problems))


if __name__ == "__main__":
    main()
