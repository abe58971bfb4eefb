"""`packgate pull`: keep a folder, and a server that reads it, on production or the candidate."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Literal

from packgate.client import ApiError, Client, keeper
from packgate.client.mirror import Mirror
from packgate.core.errors import NotFound, PackgateError
from packgate.schemas.responses import Production, Release

RETRY_SECONDS = 2
BEHIND_SECONDS = 0.5


class Behind(NotFound):
    """A promotion brought a pack that lacks the variant, so the one that is here stays."""

    def __init__(self, lacking: str, kept: Production) -> None:
        super().__init__(f"{lacking} {kept.id}, of release {kept.release}, stays.")
        self.kept = kept


@dataclass
class Follower:
    client: Client
    mirror: Mirror
    run: str | None
    restart: str | None
    switched: Callable[[Production], object]
    warn: Callable[[str], object]
    revision: Literal["production", "candidate"] = "production"
    variant: str | None = None
    # The release's number alone would not do: a restored registry gives its numbers out again.
    _followed: tuple[int, str] | None = None
    _serving: str | None = None
    _keeper: subprocess.Popen[bytes] | None = None

    def watch(self) -> None:
        for _ in self.client.connection.follow(self.revision, self.client.name, self.variant):
            self._catch_up_at_last()
            if self.revision == "production":
                threading.Thread(target=self._fetch_previous, daemon=True).start()

    def _catch_up_at_last(self) -> None:
        """A switch that fails is tried again, since the pack that is being served may be a bad one."""
        while True:
            try:
                self._catch_up_or_keep()
                return
            except NotFound as error:
                self.warn(f"{error} Waiting for one.")
                return
            except (PackgateError, OSError) as error:
                if isinstance(error, ApiError) and error.status == 401:
                    raise
                self.warn(f"{error} It will be tried again.")
                time.sleep(RETRY_SECONDS)

    def _catch_up_or_keep(self) -> None:
        """While it is behind it polls: no watch wakes at a rollback between two packs without the variant."""
        for turn in count():
            try:
                return self.catch_up()
            except Behind as behind:
                if turn == 0:
                    self.warn(f"{behind} Waiting for a newer one.")
                    self.mirror.fetch(behind.kept)
                    self._serve(behind.kept)
            time.sleep(BEHIND_SECONDS)

    def catch_up(self) -> None:
        """A pack that was rolled back during its download is never switched to."""
        pack = self._latest()
        while True:
            self.mirror.fetch(pack)
            fetched, pack = pack, self._latest()
            if pack.id == fetched.id:
                return self._serve(pack)

    def _serve(self, pack: Production) -> None:
        if (pack.release, pack.id) == self._followed:
            return
        self.mirror.switch(pack)
        self.switched(pack)
        environment = os.environ | _variables(pack, self.mirror.current.resolve())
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

    def _latest(self) -> Production:
        asked = {"model": self.client.name, "variant": self.variant}
        try:
            return Production.model_validate(self.client.connection.get(f"/packs/{self.revision}", **asked))
        except ApiError as error:
            if error.status != 404:
                raise
            lacking = str(error)
        held = self.mirror.held()
        if self.revision == "candidate":  # its report no longer holds, so it may not be served
            self._withdraw()
        elif self.variant and held and (held.model, held.variant) == (self.client.name, self.variant):
            if only_promotions_since(held, self.client.releases()):
                raise Behind(lacking, held)
            self._withdraw()
            lacking += f" {held.id} is no longer served, because of a rollback."
        raise NotFound(lacking)

    def _withdraw(self) -> None:
        self.mirror.withdraw()
        self.stop_server()
        self._followed = None

    def stop_server(self) -> None:
        if self._keeper and self._keeper.stdin:
            self._keeper.stdin.close()
            self._keeper.wait()
        self._keeper = self._serving = None

    def _fetch_previous(self) -> None:
        """So that even a watcher that started after the promotion can roll back with no download."""
        with suppress(PackgateError, OSError, StopIteration):
            release = next(self.client.releases())
            if release.kind != "promote" or not release.previous:
                return
            if self.variant:
                variants = self.client.variants(release.previous)
                self.mirror.fetch(next(one for one in variants if one.served and one.variant == self.variant))
            else:
                self.mirror.fetch(self.client.pack(release.previous))


def only_promotions_since(variant: Production, newest_first: Iterable[Release]) -> bool:
    """Whether nothing has been rolled back since the variant was served as production's."""
    for release in newest_first:
        if release.number <= variant.release:
            return (release.number, release.pack) == (variant.release, variant.parent)
        if release.kind == "rollback":
            return False
    return False


def _variables(pack: Production, folder: Path) -> dict[str, str]:
    gguf = sorted(file["path"] for file in pack.files if file["path"].endswith(".gguf"))
    return {
        "PACKGATE_PACK": pack.id,
        "PACKGATE_RELEASE": str(pack.release),
        "PACKGATE_PATH": str(folder),
        "PACKGATE_GGUF": str(folder / gguf[0]) if gguf else "",
    }
