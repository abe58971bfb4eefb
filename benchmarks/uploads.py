"""The API's memory, and the slowest rollback, during the largest allowed upload and nine appends to it.

Run it as `python benchmarks/uploads.py`. It needs no model.
"""

import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil

from packgate.client import Client
from packgate.core.settings import Settings
from packgate.data.readers import MAX_BYTES, MAX_ROWS
from packgate.server.local import local_server
from packgate.storage.registry import Registry

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import fakes

APPENDS = 9


def write_largest(path: Path) -> None:
    filler = "word " * ((MAX_BYTES // MAX_ROWS - 30) // 5)
    with path.open("w") as file:
        file.write("prompt,reference\n")
        file.writelines(f"Ticket {number}: {filler},team {number % 7}\n" for number in range(MAX_ROWS))


def watch(client: Client, api: psutil.Process, file: Path, *, append: bool) -> None:
    """Upload the file, and roll back between two packs until that is done."""
    own = together = slowest = 0.0
    with ThreadPoolExecutor(1) as pool:
        upload = pool.submit(client.upload_suite, "large", file, append=append)
        while not upload.done():
            leave = client.production().id
            start = time.monotonic()
            client.rollback(leave, to="b" if leave == "a" else "a")
            slowest = max(slowest, time.monotonic() - start)
            for job in client.jobs("queued"):  # its recheck, which no worker takes
                client.cancel(job.id)
            with suppress(psutil.NoSuchProcess):
                sizes = [process.memory_info().rss / 1e6 for process in [api, *api.children()]]
                own, together = max(own, sizes[0]), max(together, sum(sizes))
            time.sleep(0.25)
    print(
        f"version {upload.result().version}: API {own:.0f} MB, with its reader {together:.0f} MB, "
        f"slowest rollback {slowest:.2f} s",
        flush=True,
    )


def main(appends: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        home, file = Path(name) / "home", Path(name) / "tasks.csv"
        with local_server(home, "--no-worker") as (connection, server):
            client = Client(connection.url, (home / "admin.token").read_text())
            file.write_bytes(fakes.SUITE)
            client.set_gate(suites=[client.upload_suite("small", file).name])
            for id in "ab":
                client.promote(
                    fakes.gated(Registry(Settings(home=home, database_url=None, store_url=None)), id)
                )

            write_largest(file)
            print(f"{file.stat().st_size / 2**20:.0f} MiB of CSV, in {MAX_ROWS:,} rows")
            watch(client, psutil.Process(server.pid), file, append=False)
            Client(connection.url, (home / "admin.token").read_text(), model="other").set_gate(
                suites=["large"]
            )
            for number in range(appends):
                file.write_text(f"prompt,reference\nBug {number},team 1\n")
                watch(client, psutil.Process(server.pid), file, append=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else APPENDS)
