"""A verified local copy of one pack, under `current`, with the last few packs kept for a rollback."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import ValidationError

from packgate.client import Client
from packgate.core.errors import Conflict, Invalid
from packgate.core.hashing import digest
from packgate.schemas.files import File
from packgate.schemas.responses import Pack, Production
from packgate.storage.store import Damaged, Store

LOCK = ".packgate"


def place(folder: Path, file: File) -> Path:
    """The server's word for where a file goes is not taken on trust."""
    path = (folder / file["path"]).resolve()
    if not path.is_relative_to(folder.resolve()):
        raise Invalid(f"The pack has a file outside its folder: {file['path']!r}.")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


class Mirror:
    def __init__(self, client: Client, folder: Path, keep: int) -> None:
        self._client, self._packs, self._keep = client, folder / "packs", keep
        self._packs.mkdir(exist_ok=True)
        self._store, self.current = Store(folder / "files"), folder / "current"
        self._record = folder / ".current.json"

    @classmethod
    @contextmanager
    def opened(cls, client: Client, folder: Path, keep: int) -> Iterator["Mirror"]:
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / LOCK).exists() and any(
            (folder / own).exists() for own in ("packs", "files", "current")
        ):
            raise Conflict(
                f"{folder} has a packs, files or current that pull did not make. Name another folder."
            )
        with (folder / LOCK).open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise Conflict(f"Another packgate pull is using {folder}.") from None
            yield cls(client, folder.resolve(), keep)

    def fetch(self, pack: Pack) -> None:
        """Only the files that are not here, or have changed."""
        if digest(pack.files) != pack.digest:
            raise Damaged(f"The files that the server lists for {pack.id} do not give its digest.")
        for file in pack.files:
            stored, path = self._fetched(pack, file), place(self._packs / pack.digest, file)
            if not (path.exists() and path.samefile(stored)):
                with tempfile.TemporaryDirectory(dir=self._store.root, prefix=".") as folder:
                    link = Path(folder, "link")
                    os.link(stored, link)
                    link.replace(path)

    def switch(self, pack: Production) -> None:
        """One rename, so a reader finds the old pack or the new."""
        self._record.write_text(pack.model_dump_json(), "utf-8")
        link = self.current.with_name(".next")
        link.unlink(missing_ok=True)
        link.symlink_to(Path("packs", pack.digest))
        link.replace(self.current)
        os.utime(self._packs / pack.digest)

    def held(self) -> Production | None:
        """What was last switched to, by this process or an earlier one."""
        with suppress(FileNotFoundError, ValidationError):
            return Production.model_validate_json(self._record.read_bytes())
        return None

    def withdraw(self) -> None:
        self.current.unlink(missing_ok=True)
        self._record.unlink(missing_ok=True)

    def prune(self) -> None:
        others = set(self._packs.iterdir()) - {self.current.resolve()}
        for folder in sorted(others, key=lambda one: one.stat().st_mtime, reverse=True)[self._keep - 1 :]:
            shutil.rmtree(folder)
        for sha256 in self._store.listing():
            if (self._store.root / sha256).stat().st_nlink == 1:
                self._store.remove(sha256)

    def _fetched(self, pack: Pack, file: File) -> Path:
        with suppress(FileNotFoundError, Damaged):
            return self._store.path(file["sha256"])
        self._store.put_chunks(self._client.file(pack.id, file["path"]), file["sha256"])
        return self._store.path(file["sha256"])
