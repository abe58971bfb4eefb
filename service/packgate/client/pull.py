"""`packgate pull`: keep a folder, and a server that reads it, on production."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from packgate.client import ApiError, Client
from packgate.client.mirror import Mirror
from packgate.core.errors import PackgateError
from packgate.schemas.responses import Production

RETRY_SECONDS = 2
STOP_SECONDS = 10


@dataclass
class Follower:
    client: Client
    mirror: Mirror
    run: str | None
    restart: str | None
    switched: Callable[[Production], object]
    warn: Callable[[str], object]
    _release: int = 0
    _serving: str | None = None
    _server: subprocess.Popen[bytes] | None = None

    def catch_up(self, pack: Production) -> None:
        self.mirror.fetch(pack)
        # A pack that was rolled back during its download is never switched to.
        while (latest := self.client.production()).id != pack.id:
            self.mirror.fetch(pack := latest)
        if latest.release == self._release:
            return
        self.mirror.switch(latest)
        self.switched(latest)
        facts = {
            "PACK": latest.id,
            "RELEASE": str(latest.release),
            "PATH": str(self.mirror.current.resolve()),
        }
        environment = os.environ | {f"PACKGATE_{name}": value for name, value in facts.items()}
        if self.restart and self._serving != latest.id:
            self.stop_server()
            self._serving = latest.id
            self._server = subprocess.Popen(self.restart, shell=True, env=environment, start_new_session=True)
        if self.run and (status := subprocess.run(self.run, shell=True, env=environment).returncode):
            raise PackgateError(f"The command of --run ended with status {status}.")
        self._release = latest.release
        self.mirror.prune()

    def watch(self) -> None:
        """A switch that fails is tried again, since the pack that is being served may be a bad one."""
        for pack in self.client.watch():
            while True:
                try:
                    self.catch_up(pack)
                    break
                except (PackgateError, OSError) as error:
                    if isinstance(error, ApiError) and error.status in (401, 403):
                        raise
                    self.warn(f"{error} It will be tried again.")
                    time.sleep(RETRY_SECONDS)
                    with suppress(ApiError):
                        pack = self.client.production()
            threading.Thread(target=self._fetch_previous, daemon=True).start()

    def stop_server(self) -> None:
        """Its whole group, and to the end, as the next one needs the port and the GPU's memory."""
        if server := self._server:
            deadline = time.monotonic() + STOP_SECONDS
            server.terminate()  # alone at first, so that it can finish the requests in hand
            with suppress(subprocess.TimeoutExpired):
                server.wait(STOP_SECONDS)
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGTERM)
                while time.monotonic() < deadline:
                    os.killpg(server.pid, 0)
                    time.sleep(0.02)
                os.killpg(server.pid, signal.SIGKILL)
            server.wait()

    def _fetch_previous(self) -> None:
        """So that even a watcher that started after the promotion can roll back with no download."""
        with suppress(PackgateError, OSError):
            if (release := next(self.client.releases())).kind == "promote" and release.previous:
                self.mirror.fetch(self.client.pack(release.previous))
