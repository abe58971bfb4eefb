"""Four steps on a real model, through the HTTP API and a worker. Every figure shown is read from them."""

import queue
import sqlite3
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

from standardwebhooks import Webhook

from packgate.cli.demo import screen
from packgate.cli.screen import follow, report, say
from packgate.client.connection import Connection
from packgate.core.errors import PackgateError
from packgate.core.settings import Settings
from packgate.schemas.responses import Report
from packgate.server.local import local_server

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
DECODING = {"max_new_tokens": 80, "stop": ["\n#", "\nprint", "\nassert", "\nif __name__"]}
PLAIN_FINE_TUNING = {
    "anchor_repeats": 0,
    "layers": "all",
    "lead": 0,
    "steering": 0,
    "repair_steps": 0,
    "min_steps": 0,
    "own_prompts": 0,
    "general_kl": 0,
    "samples": 0,
}
LOST_SHOWN = 2
HERE = Path(__file__).parent


def tell(seed: int) -> None:
    started = time.monotonic()
    (demos := Settings().home / "demos").mkdir(mode=0o700, parents=True, exist_ok=True)
    home = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-"), dir=demos))
    with local_server(home, webhook_allow="127.0.0.1") as (client, _), _inbox() as (url, inbox):
        say(
            f"To watch in a browser: {client.url}{client.call('POST', '/sign-in-links')['path']}",
            soft_wrap=True,
        )
        _set_up(client)

        screen.step(1, f"Import {MODEL}")
        _run(client, "/packs", {"source": MODEL, "decoding": DECODING}, "BASELINE")

        screen.step(2, "Fine-tune on the SQL failures alone")
        _run(client, "/surgeries", {"suites": ["sql"], "recipe": PLAIN_FINE_TUNING | {"seed": seed}}, "FAIL")

        screen.step(3, "Run the default surgery")
        hook = client.call("POST", "/webhooks", {"url": url, "events": ["pack.promoted", "pack.rolled_back"]})
        shipped = _run(client, "/surgeries", {"recipe": {"seed": seed}} if seed else {}, "SHIP")
        _show_webhook(inbox, hook["secret"])

        screen.step(4, "Roll it back")
        before = time.monotonic()
        client.call("POST", "/packs/production/rollback", {"from": shipped["pack"], "reason": "the demo"})
        say(f"One call, {1000 * (time.monotonic() - before):.0f} ms.")
        _show_production(client)
        _show_webhook(inbox, hook["secret"])
        (recheck,) = client.get("/jobs", limit=1)["items"]
        say("A job now runs the restored pack's anchors again.")
        report(Report(**client.get(f"/reports/{_finished(client, recheck)['report']}")), LOST_SHOWN)

        say(f"\nDone in {(time.monotonic() - started) / 60:.1f} minutes.")
        if sys.stdin.isatty():
            say(f"Look around: {client.url}{client.call('POST', '/sign-in-links')['path']}", soft_wrap=True)
            with suppress(EOFError, KeyboardInterrupt):
                input("Press Enter to stop the server. ")
        client.http.delete(f"/webhooks/{hook['id']}")

    screen.how_to_look_around(home)


def depot() -> bytes:
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript((HERE / "depot.sql").read_text())
        return database.serialize()


def _set_up(client: Connection) -> None:
    databases = {"databases": ("depot.sqlite", depot())}
    for name, files in (("sql", databases), ("python", {})):
        file = {"file": (HERE / f"{name}.jsonl").read_bytes()}
        suite = client.call("POST", "/suites", data={"name": name, "grader": name}, files=file | files)
        say(f"Suite {name}: {suite['tasks']} tasks, {suite['holdout']} of them holdout.")
    say("The SQL train and holdout tasks come from the same four templates, with other values.")
    say("So a holdout win shows that a template was learnt, and not SQL in general.")
    client.call("PUT", "/models/default", {"suites": ["sql", "python"]})


def _run(client: Connection, path: str, body: dict[str, Any], expected: str) -> Any:
    screen.request(path, body)
    job = _finished(client, client.call("POST", path, body))
    report(Report(**client.get(f"/reports/{job['report']}")), LOST_SHOWN)
    _show_production(client)
    if job["verdict"] != expected:
        raise PackgateError(f"This step usually ends in {expected}. Here it did not, so the demo stops.")
    return job


def _finished(client: Connection, job: Any) -> Any:
    follow(client.events(job["id"]))
    job = client.get(f"/jobs/{job['id']}")
    if job["status"] != "succeeded":
        raise PackgateError(f"The job {job['status']}: {job['error']}")
    return job


def _show_production(client: Connection) -> None:
    pack = client.get("/packs/production")
    say(f"Production is {pack['id']}, release {pack['release']}.")


Inbox = queue.Queue[tuple[bytes, dict[str, str]]]


def _show_webhook(inbox: Inbox, secret: str) -> None:
    event = Webhook(secret).verify(*inbox.get(timeout=60))
    say(f"A webhook arrived, and its signature holds: {event['type']}, release {event['data']['release']}.")


@contextmanager
def _inbox() -> Iterator[tuple[str, Inbox]]:
    inbox = Inbox()

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            inbox.put((self.rfile.read(int(self.headers["content-length"])), dict(self.headers)))
            self.send_response_only(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", inbox
        server.shutdown()
