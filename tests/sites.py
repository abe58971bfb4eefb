"""A running packgate: `serve` alone, or two API processes and workers that share no folder."""

import itertools
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

import httpx
import psutil

from packgate.client.connection import Connection
from packgate.core.settings import Settings
from packgate.server.local import environment, local_server
from packgate.server.serve import kept_running
from packgate.storage.registry import Registry
from receiver import eventually

PACKGATE = [sys.executable, "-m", "packgate"]


@dataclass
class Site:
    client: Connection  # in a cluster, it asks the API processes in turn
    registry: Registry
    servers: list
    homes: list
    settings: dict
    token: str = field(repr=False)

    @property
    def url(self):
        return str(self.client.http.base_url).rstrip("/")

    def worker(self, job):
        """The process of the worker that runs the job, and of its child."""

        def find():
            for worker in self.client.get("/workers")["items"]:
                if job["id"] in worker["jobs"]:
                    process = psutil.Process(worker["pid"])
                    children = [child for child in process.children() if child.status() != "zombie"]
                    return children and (process, children[0])

        return eventually(find)

    def command(self, *arguments, **options):
        given = environment(self.homes[0], **self.settings, url=self.url, token=self.token)
        command = [*PACKGATE, *map(str, arguments)]
        return subprocess.run(
            command, env=given | {"COLUMNS": "200"}, capture_output=True, text=True, **options
        )

    def overwrite(self, sha256, content):
        """Behind packgate's back, and in every cache."""
        for path in (path for home in self.homes for path in home.glob(f"*/{sha256}")):
            path.unlink()
            path.write_bytes(content)
        if "store_url" in self.settings:
            self.registry.store._s3.put(sha256, content)


@contextmanager
def site(folder, settings, workers=1):
    is_cluster, homes = "database_url" in settings, [folder / "api0"]
    with ExitStack() as stack:
        options = ["--no-worker"] * (is_cluster or not workers)
        client, server = stack.enter_context(local_server(homes[0], *options, **settings))
        servers, token = [server], (homes[0] / "admin.token").read_text()
        if is_cluster:
            homes += [folder / "api1", *(folder / f"worker{number}" for number in range(workers))]
            other, server = stack.enter_context(local_server(homes[1], *options, token=token, **settings))
            servers.append(server)
            _alternate(client, other)
            for home in homes[2:]:
                command = [sys.executable, "-m", "packgate_workers"]
                stack.enter_context(kept_running(command, environment(home, **settings)))
        registry = Registry(Settings(home=homes[0], **settings))
        stack.callback(registry.engine.dispose)
        yield Site(client, registry, servers, homes, settings, token)


def _alternate(client, other):
    ports = itertools.cycle(one.http.base_url.port for one in (client, other))

    def route(request: httpx.Request):
        request.url = request.url.copy_with(port=next(ports))

    client.http.event_hooks["request"].append(route)
