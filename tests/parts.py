"""PostgreSQL, Redis and SeaweedFS on loopback, each in a temporary folder."""

import itertools
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import obstore.exceptions
import psutil
import psycopg
import redis
from obstore.store import S3Store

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
                return connection.execute(f"CREATE SCHEMA {name}")

        name = f"test{next(_numbers)}"
        self.wait_until(create, psycopg.OperationalError)
        return f"{self.url}/postgres?options=-csearch_path%3D{name}"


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
        ports = {
            f"{part}.port{kind}": free_port()
            for part in ("master", "volume", "filer", "s3")
            for kind in ("", ".grpc")
        }
        keys = {"AWS_ACCESS_KEY_ID": "packgate", "AWS_SECRET_ACCESS_KEY": secrets.token_hex(16)}
        self.environment = keys | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}"}
        self._filer = f"http://127.0.0.1:{ports['filer.port']}"
        options = ports | {"dir": ".", "ip": "127.0.0.1", "ip.bind": "127.0.0.1", "master.telemetry": "false"}
        options |= {"master.volumeSizeLimitMB": 1024, "volume.max": 64, "s3.port.iceberg": 0}
        command = ["weed", "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
        super().__init__(command, folder, env={"PATH": os.environ["PATH"], **keys})
        os.environ.update(self.environment)
        self.wait_until(self._has_bucket, httpx.TransportError, obstore.exceptions.BaseError)

    def _has_bucket(self):
        httpx.post(f"{self._filer}/buckets/packgate/", trust_env=False, verify=False)
        return S3Store("packgate", client_options={"allow_http": True}).put("probe", b"x")

    def fresh(self):
        return f"s3://packgate/test{next(_numbers)}"


@contextmanager
def running():
    """Yields the three, by the names of their settings."""
    with ExitStack() as stack:
        found = {}
        for setting, kind in (("store_url", S3), ("broker_url", Redis), ("database_url", Postgres)):
            found[setting] = kind(Path(stack.enter_context(tempfile.TemporaryDirectory())))
            stack.callback(found[setting].kill)
        yield found
