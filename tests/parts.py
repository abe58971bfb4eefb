"""PostgreSQL, Redis and SeaweedFS on loopback, each in a temporary folder."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import psycopg
import redis

from receiver import eventually

_numbers = itertools.count(1)


def free_port():
    """Below the range from which the kernel hands out ports, so that it stays free over a restart."""
    for step in _numbers:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port := 10_000 + (os.getpid() * 211 + step) % 20_000))
            return port


class Process:
    """A command that can be killed and started again."""

    def __init__(self, command, folder, **options):
        self.command, self.folder, self._options = [str(part) for part in command], folder, options
        self.start()

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.popen = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.folder,
                **self._options,
            )

    def family(self):
        with suppress(psutil.NoSuchProcess):
            return [own := psutil.Process(self.popen.pid), *own.children(recursive=True)]
        return []

    def kill(self):
        """With all its children, as when its machine dies."""
        for process in self.family() if self.popen.poll() is None else ():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.popen.wait()

    def keep_up(self):
        if self.popen.poll() is not None:
            self.start()

    def wait_until(self, ready, *errors):
        def answers():
            self.keep_up()
            with suppress(*errors):
                return ready()

        eventually(answers, 120)


class Postgres(Process):
    def __init__(self, folder):
        user = {}
        if os.geteuid() == 0:  # it refuses to run as root
            shutil.chown(folder, "nobody")
            user = {"user": "nobody"}
        make = ["initdb", "--no-sync", "-A", "trust", "-U", "packgate", "-E", "UTF8", folder / "data"]
        subprocess.run(make, check=True, stdout=subprocess.DEVNULL, cwd=folder, **user)
        self.url = f"postgresql://packgate@127.0.0.1:{(port := free_port())}"
        super().__init__(["postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", ""], folder, **user)

    def fresh(self):
        def create():
            with psycopg.connect(f"{self.url}/postgres", autocommit=True) as connection:
                return connection.execute(f"CREATE DATABASE {name}")

        name = f"test{next(_numbers)}"
        self.wait_until(create, psycopg.OperationalError)
        return f"{self.url}/{name}"


class Redis(Process):
    def __init__(self, folder):
        self.url = f"redis://127.0.0.1:{(port := free_port())}"
        command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", "--databases", 10_000]
        super().__init__(command, folder)

    def fresh(self):
        with redis.Redis.from_url(self.url) as client:
            self.wait_until(client.ping, redis.ConnectionError)
        return f"{self.url}/{next(_numbers)}"


class S3(Process):
    def __init__(self, folder):
        self.url = f"http://127.0.0.1:{(port := free_port())}"
        ports = [f"-s3.port={port}", f"-s3.port.grpc={free_port()}", "-s3.port.iceberg=0"]
        for part in ("master", "volume", "filer"):
            ports += [f"-{part}.port={free_port()}", f"-{part}.port.grpc={free_port()}"]
        where = ["-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-volume.max=64", "-master.telemetry=false"]
        sockets = [f"-filer.localSocket={folder}/filer.sock", f"-s3.localSocket={folder}/s3.sock"]
        command = ["weed", "server", "-s3", "-master.volumeSizeLimitMB=1024", *where, *ports, *sockets]
        super().__init__(command, folder, env={"PATH": os.environ["PATH"]})

    def fresh(self):
        def stores():
            httpx.put(f"{self.url}/packgate", trust_env=False)
            return httpx.put(
                f"{self.url}/packgate/probe", content=b"x", trust_env=False, timeout=30
            ).is_success

        self.wait_until(stores, httpx.TransportError)
        return f"s3://packgate/test{next(_numbers)}"

    @property
    def environment(self):
        return {"AWS_ENDPOINT_URL": self.url, "AWS_SKIP_SIGNATURE": "true", "AWS_REGION": "us-east-1"}


@contextmanager
def running():
    """Yields the three, by the names of their settings."""
    with ExitStack() as stack:
        found = {}
        for setting, kind in (("store_url", S3), ("broker_url", Redis), ("database_url", Postgres)):
            found[setting] = kind(Path(stack.enter_context(tempfile.TemporaryDirectory())))
            stack.callback(found[setting].kill)
        yield found
