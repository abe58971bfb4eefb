"""How time and memory grow with the input. docs/speed.md has its figures.

    python -m benchmarks.scale [rows] [file] [uploads] [report] [watch] [start]

It uses PostgreSQL and S3 if PACKGATE_DATABASE_URL and PACKGATE_STORE_URL name empty ones; then run one part.
"""

import hashlib
import json
import os
import resource
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from queue import Queue
from statistics import median

import psutil
from playwright.sync_api import sync_playwright

from packgate.checks.pairs import Answer
from packgate.client import Client
from packgate.client.connection import Connection
from packgate.core.hashing import canonical
from packgate.core.settings import Settings
from packgate.data.tasks import Task
from packgate.gate import gates, pairs
from packgate.packs import packs
from packgate.schemas.checks import GateConfig
from packgate.server.local import environment, local_server
from packgate.storage.registry import Registry
from packgate.storage.tables import Report

from .bench import rows


@dataclass
class Site:
    api: Connection
    registry: Registry
    pid: int
    settings: dict[str, str]

    def ms(self, method: str, path: str, times: int = 21, **options: object) -> float:
        return median(_ms(lambda: self.api.send(method, path, **options)) for _ in range(times))

    def whole_mb(self) -> float:
        """What the API process and those that read its uploads hold now."""
        server, held = psutil.Process(self.pid), 0
        for process in [server, *server.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                held += process.memory_info().rss
        return held / 1e6

    @property
    def peak_mb(self) -> float:
        """Of the API process."""
        return int(Path(f"/proc/{self.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1000


def _ms(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - started)


@contextmanager
def _site() -> Iterator[Site]:
    names = ("database_url", "store_url")
    settings = {name: url for name in names if (url := os.environ.get(f"PACKGATE_{name.upper()}"))}
    with (
        tempfile.TemporaryDirectory() as home,
        local_server(Path(home), "--no-worker", **settings) as (api, server),
    ):
        api.http.get(api.call("POST", "/sign-in-links")["path"])
        yield Site(api, Registry(Settings(home=Path(home))), server.pid, settings)


def _table(heads: list[str], columns: list[dict[str, float]]) -> None:
    print(f"\n| ms | {' | '.join(heads)} |\n|---|{'---|' * len(heads)}")
    for name in columns[0]:
        print(f"| {name} | {' | '.join(f'{column[name]:,.1f}' for column in columns)} |", flush=True)


def many_rows() -> None:
    paths = """/packs/production /packs/p50 /packs/p50/report /packs/p50/variants
        /models/default /hub/api/models/packgate/default /hub/api/models/packgate/default/refs /releases
        /packs?model=default /packs?model=default&label=rare /packs?cursor=90 /reports?model=default
        /jobs?model=default /jobs?status=failed /metrics / /ui/models/default /ui/models/default/packs
        /ui/jobs"""
    columns = []
    with _site() as site:
        for first, last in ((1, 100), (101, 100_000)):
            rows.release(site.registry, first, last)
            if site.settings:
                with site.registry.write() as session:
                    session.connection().exec_driver_sql("ANALYZE")
            columns.append({f"`GET {path}`": site.ms("GET", path, 11) for path in paths.split()})
            lacking = median(_ms(lambda: site.api.http.get("/packs/candidate")) for _ in range(11))
            columns[-1]["`GET /packs/candidate`, with none"] = lacking
            columns[-1]["A rollback"] = _rollbacks(site, last)
    _table(["100 packs and releases", "100,000"], columns)


def _rollbacks(site: Site, last: int) -> float:
    """They are undone, so that the next rows can be numbered on."""
    path = "/packs/production/rollback"
    found = median(site.ms("POST", path, 1, json={"from": f"p{last - back}"}) for back in range(21))
    with site.registry.write() as session:
        session.connection().exec_driver_sql(f"DELETE FROM release WHERE number > {last}")
    return found


def large_file() -> None:
    block, count, expected = os.urandom(2**20), 2048, hashlib.sha256()
    for _ in range(count):
        expected.update(block)
    with _site() as site:
        sha256, found = expected.hexdigest(), hashlib.sha256()
        sent = site.ms("PUT", f"/files/{sha256}", 1, content=(block for _ in range(count)))
        rows.release(site.registry, 1, 1)
        with site.registry.write() as session:
            packs.get(session, "p1").files = [{"path": "big", "size": count * 2**20, "sha256": sha256}]
        got = _ms(lambda: [found.update(chunk) for chunk in site.api.download("/packs/p1/files/big")])
        peak = site.peak_mb
    assert found.hexdigest() == sha256
    print(f"\n2 GiB: in {sent / 1000:.1f} s, out {got / 1000:.1f} s. The API's peak was {peak:.0f} MB.")


def uploads() -> None:
    """Rollbacks while 200 uploads stall, and while the largest allowed suite is read."""
    with _site() as site, ExitStack() as stack:
        rows.release(site.registry, 1, 10_000)
        leaving = iter(range(10_000, 1, -1))

        def roll_back() -> float:
            time.sleep(0.2)
            return site.ms("POST", "/packs/production/rollback", 1, json={"from": f"p{next(leaving)}"})

        def upload(content: object, **form: object) -> None:
            site.api.call(
                "POST", "/suites", data={"name": "large", **form}, files={"file": ("t.csv", content)}
            )

        head = f"Host: own\r\nAuthorization: {site.api.http.headers['authorization']}\r\nContent-Length: 99"
        with ExitStack() as stalled:
            for _ in range(200):
                client = socket.create_connection(("127.0.0.1", site.api.http.base_url.port))
                stalled.enter_context(client).sendall(
                    f"PUT /files/{'0' * 64} HTTP/1.1\r\n{head}\r\n\r\n.".encode()
                )
            slowest = max(roll_back() for _ in range(20))
        print(f"\nWith 200 stalled uploads, the slowest of 20 rollbacks took {slowest:.0f} ms.")

        file = stack.enter_context(tempfile.TemporaryFile())
        file.write(b"prompt,reference\n")
        file.writelines(f"Ticket {n}: {'some words ' * 117},team {n % 9}\n".encode() for n in range(199_990))
        file.flush()
        sends = {f"A CSV of {file.tell() / 2**20:.0f} MiB": lambda: upload(file, grader="exact")}
        for n in range(1, 10):
            more = f"prompt,reference\nOne more {n},team 1\n".encode()
            sends[f"Append {n} of one task"] = partial(upload, more, append=True)
        print(
            "\n| During | Seconds | Slowest rollback, ms | Peak MB, with child processes |\n|---|---|---|---|"
        )
        for name, send in sends.items():
            reading = stack.enter_context(ThreadPoolExecutor()).submit(_ms, send)
            seen = [(roll_back(), site.whole_mb())]
            while not reading.done():
                seen.append((roll_back(), site.whole_mb()))
            slowest, peak = map(max, zip(*seen, strict=True))
            print(f"| {name} | {reading.result() / 1000:.1f} | {slowest:.0f} | {peak:.0f} |", flush=True)


def _report(site: Site, tasks: list[Task]) -> None:
    """One task in 50 is lost, and every output has 400 characters."""

    def answer(number: int, passes: bool) -> list[Answer]:
        output = f"answer {number} ".ljust(400, "x")
        return [Answer(output=output, passed=passes, reason=None if passes else "wrong answer", detail="")]

    by_split = {"train": [], "holdout": []}
    for n, task in enumerate(tasks):
        by_split[task.split].append(pairs.pair(task, answer(n, n % 3 > 0), answer(n, n % 50 > 0)))
    with site.registry.write() as session:
        gate = gates.current(session, "default")
        checks = [
            check.judge(by_split[check.reads[0]], first=False)
            for check in GateConfig.model_validate(gate.rules).checks
        ]
        file = site.registry.store.put(canonical(rows.FINDINGS | {"checks": checks, "production": "p1"}))
        facts = {
            "kind": "gate",
            "model": "default",
            "pack": "p2",
            "verdict": "FAIL",
            "passed": False,
            "holdouts": [],
        }
        session.add(Report(id="report_1", gate_version=gate.version, release=2, file=file, **facts))


def _in_browser(site: Site, path: str) -> float:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(site.api.url + site.api.call("POST", "/sign-in-links")["path"] + "&next=/ui/workers")
        painted = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
        return _ms(lambda: (page.goto(site.api.url + path), page.evaluate(painted)))


def large_report() -> None:
    ask = "What is {0} and one, in words? " * 6
    tasks = [
        Task(
            id=f"t{n}",
            prompt=ask.format(n),
            reference=str(n),
            tags=[f"tag{n % 9}"],
            split="train" if n % 10 > 2 else "holdout",
        )
        for n in range(10_000)
    ]
    with _site() as site:
        rows.release(site.registry, 1, 2)
        file = json.dumps([task.row() for task in tasks])
        site.api.call("POST", "/suites", data={"name": "suite", "grader": "exact"}, files={"file": file})
        site.api.call("PUT", "/models/default", {"suites": ["suite"]})
        _report(site, tasks)
        shown = _in_browser(site, "/ui/reports/report_1")
    print(f"\nChromium shows a report of 10,000 tasks in {shown:.0f} ms.")


def watcher() -> None:
    with _site() as site:
        rows.release(site.registry, 1, 41)
        heard: Queue[float] = Queue()
        watch = Client(site.api.url, site.api.http.headers["authorization"].split()[1]).watch()
        threading.Thread(
            target=lambda: [heard.put(time.perf_counter()) for _ in zip(range(41), watch, strict=False)]
        ).start()
        heard.get()
        delays = []
        for number in range(41, 1, -1):
            time.sleep(0.1 + number / 2000)
            asked = time.perf_counter()
            site.api.call("POST", "/packs/production/rollback", {"from": f"p{number}"})
            delays.append(1000 * (heard.get() - asked))
    print(f"\nA watcher learns of a rollback in {median(delays):.0f} ms, and at most {max(delays):.0f}.")


def start_up() -> None:
    """The CPU time of a command, from its start to its exit. The first run compiles its modules."""

    def cpu_ms(command: str) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run(
            [sys.executable, "-m", "packgate", *command.split()], env=given, capture_output=True, check=True
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)

    commands = ["--help", "token list", "production", "releases", "job list", "rollback", "report p1"]
    with _site() as site, tempfile.TemporaryDirectory() as compiled:
        rows.release(site.registry, 1, 30)
        given = environment(site.registry.settings.home)
        given |= {"PYTHONPYCACHEPREFIX": compiled, "PYTHONDONTWRITEBYTECODE": ""}
        times = {f"`packgate {one}`": median([cpu_ms(one) for _ in range(10)][1:]) for one in commands}
    _table(["CPU, the median of 9"], [times])


if __name__ == "__main__":
    parts = {
        "rows": many_rows,
        "file": large_file,
        "uploads": uploads,
        "report": large_report,
        "watch": watcher,
        "start": start_up,
    }
    for part in sys.argv[1:] or parts:
        parts[part]()
