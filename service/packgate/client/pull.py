"""`packgate pull`: keep a folder, and a server that reads it, on production or the candidate."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from packgate.client import ApiError, Client, keeper
from packgate.client.mirror import Mirror
from packgate.core.errors import NotFound, PackgateError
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
    revision: Literal["production", "candidate"] = "production"
    # The release's number alone would not do: a restored registry gives its numbers out again.
    _followed: tuple[int, str] | None = None
    _serving: str | None = None
    _keeper: subprocess.Popen[bytes] | None = None

    def watch(self) -> None:
        for _ in self.client.connection.follow(self.revision, self.client.name):
            self._catch_up_at_last()
            if self.revision == "production":
                threading.Thread(target=self._fetch_previous, daemon=True).start()

    def _catch_up_at_last(self) -> None:
        """A switch that fails is tried again, since the pack that is being served may be a bad one."""
        while True:
            try:
                self.catch_up()
                return
            except NotFound as error:
                self.warn(f"{error} Waiting for one.")
                return
            except (PackgateError, OSError) as error:
                if isinstance(error, ApiError) and error.status == 401:
                    raise
                self.warn(f"{error} It will be tried again.")
                time.sleep(RETRY_SECONDS)

    def catch_up(self) -> None:
        pack = self._fetch_latest()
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

    def _fetch_latest(self) -> Production:
        """A pack that was rolled back during its download is never switched to."""
        pack = self._latest()
        while True:
            self.mirror.fetch(pack)
            fetched, pack = pack, self._latest()
            if pack.id == fetched.id:
                return pack

    def _latest(self) -> Production:
        try:
            found = self.client.connection.get(f"/packs/{self.revision}", model=self.client.name)
        except ApiError as error:
            if error.status != 404:
                raise
            if self.revision == "candidate":  # its report no longer holds, so it may not be served
                self.mirror.current.unlink(missing_ok=True)
                self.stop_server()
                self._followed = None
            raise NotFound(str(error)) from error
        return Production.model_validate(found)

    def stop_server(self) -> None:
        if self._keeper and self._keeper.stdin:
            self._keeper.stdin.close()
            self._keeper.wait()
        self._keeper = self._serving = None

    def _fetch_previous(self) -> None:
        """So that even a watcher that started after the promotion can roll back with no download."""
        with suppress(PackgateError, OSError, StopIteration):
            release = next(self.client.releases())
            if release.kind == "promote" and release.previous:
                self.mirror.fetch(self.client.pack(release.previous))
