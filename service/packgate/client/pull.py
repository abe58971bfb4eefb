"""`packgate pull`: keep a folder, and a server that reads it, on production."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from packgate.client import ApiError, Client, keeper
from packgate.client.mirror import Mirror
from packgate.core.errors import PackgateError
from packgate.schemas.responses import Production

RETRY_SECONDS = 2


@dataclass
class Follower:
    client: Client
    mirror: Mirror
    run: str | None
    restart: str | None
    switched: Callable[[Production], object]
    warn: Callable[[str], object]
    # The release's number alone would not do: a restored registry gives its numbers out again.
    _followed: tuple[int, str] | None = None
    _serving: str | None = None
    _keeper: subprocess.Popen[bytes] | None = None

    def catch_up(self, pack: Production) -> None:
        pack = self._fetch_latest(pack)
        if (pack.release, pack.id) == self._followed:
            return
        self.mirror.switch(pack)
        self.switched(pack)
        environment = os.environ | {
            "PACKGATE_PACK": pack.id,
            "PACKGATE_RELEASE": str(pack.release),
            "PACKGATE_PATH": str(self.mirror.current.resolve()),
        }
        if self.restart and self._serving != pack.id:
            self.stop_server()
            command = [sys.executable, "-I", "-S", keeper.__file__, self.restart]
            self._keeper = subprocess.Popen(
                command, stdin=subprocess.PIPE, env=environment, start_new_session=True
            )
            self._serving = pack.id
        if self.run:
            status = subprocess.run(self.run, shell=True, env=environment).returncode
            if status:
                raise PackgateError(f"The command of --run ended with status {status}.")
        self._followed = pack.release, pack.id
        self.mirror.prune()

    def _fetch_latest(self, pack: Production) -> Production:
        """A pack that was rolled back during its download is never switched to."""
        while True:
            self.mirror.fetch(pack)
            latest = self.client.production()
            if latest.id == pack.id:
                return latest
            pack = latest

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
        if self._keeper and self._keeper.stdin:
            self._keeper.stdin.close()
            self._keeper.wait()

    def _fetch_previous(self) -> None:
        """So that even a watcher that started after the promotion can roll back with no download."""
        with suppress(PackgateError, OSError):
            release = next(self.client.releases())
            if release.kind == "promote" and release.previous:
                self.mirror.fetch(self.client.pack(release.previous))
