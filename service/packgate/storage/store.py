"""Files by their SHA-256, so that equal files are stored once and none ever changes."""

import hashlib
import io
import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

from packgate.schemas.files import File

CHUNK_BYTES = 2**20
OWNER = "owner"


class Stat(NamedTuple):
    size: int
    written_at: datetime


class Damaged(OSError):
    """The bytes are not the ones that their hash names."""


def chunks_of(stream: BinaryIO) -> Iterator[bytes]:
    return iter(partial(stream.read, CHUNK_BYTES), b"")


def sha256_of(path: Path) -> str:
    with path.open("rb") as source:
        return hashlib.file_digest(source, "sha256").hexdigest()


class Store:
    """In a folder. `Bucket` keeps them in S3, with such a folder as its cache."""

    def __init__(self, root: Path) -> None:
        self.root = root
        root.mkdir(exist_ok=True)

    def path(self, sha256: str) -> Path:
        return self.root / sha256

    def put(self, source: BinaryIO | bytes) -> str:
        return self.put_chunks(chunks_of(io.BytesIO(source) if isinstance(source, bytes) else source))

    def put_chunks(self, chunks: Iterable[bytes], expected: str | None = None) -> str:
        """The file appears whole, and is on disk before a row can name it."""
        digest = hashlib.sha256()
        with tempfile.TemporaryDirectory(dir=self.root, prefix=".") as incoming:
            with (unfinished := Path(incoming, "file")).open("wb") as out:
                for chunk in chunks:
                    digest.update(chunk)
                    out.write(chunk)
                out.flush()
                os.fsync(out.fileno())
            if expected not in (None, sha256 := digest.hexdigest()):
                raise Damaged(f"The file {expected} is damaged: its SHA-256 is {sha256}.")
            unfinished.chmod(0o444)
            unfinished.replace(self.root / sha256)
        folder = os.open(self.root, os.O_RDONLY)
        os.fsync(folder)
        os.close(folder)
        return sha256

    def put_folder(self, folder: Path) -> list[File]:
        files = []
        for path in sorted(path for path in folder.rglob("*") if path.is_file()):
            with path.open("rb") as source:
                name = path.relative_to(folder).as_posix()
                files.append(File(path=name, size=path.stat().st_size, sha256=self.put(source)))
        return files

    def checked_path(self, sha256: str) -> Path:
        if sha256_of(path := self.path(sha256)) != sha256:
            raise Damaged(f"The stored file {sha256} is damaged.")
        return path

    def check_out(self, files: Iterable[File], folder: Path) -> None:
        """Link the files into a folder, once their bytes are shown to be the ones that were stored."""
        for file in files:
            (folder / file["path"]).parent.mkdir(parents=True, exist_ok=True)
            (folder / file["path"]).symlink_to(self.checked_path(file["sha256"]))

    def read(self, sha256: str, start: int, end: int) -> Iterator[bytes]:
        with (self.root / sha256).open("rb") as source:
            source.seek(start)
            for at in range(start, end, CHUNK_BYTES):
                yield source.read(min(CHUNK_BYTES, end - at))

    def stat(self, sha256: str) -> Stat | None:
        with suppress(FileNotFoundError):
            found = (self.root / sha256).stat()
            return Stat(found.st_size, datetime.fromtimestamp(found.st_mtime, UTC))
        return None

    def listing(self) -> dict[str, Stat]:
        names = (path.name for path in self.root.glob("[0-9a-f]" * 64))
        return {name: stat for name in names if (stat := Store.stat(self, name))}

    def remove(self, sha256: str) -> None:
        (self.root / sha256).unlink(missing_ok=True)

    def remove_unfinished(self, before: datetime) -> None:
        """What processes were writing when they were killed."""
        for unfinished in self.root.glob(".*/file"):
            with suppress(FileNotFoundError):
                if unfinished.stat().st_mtime < before.timestamp():
                    shutil.rmtree(unfinished.parent)

    def owner(self) -> str | None:
        return path.read_text() if (path := self.root / OWNER).exists() else None

    def set_owner(self, installation: str) -> None:
        (self.root / OWNER).write_text(installation)

    # Workers that share this folder share their scratch folders too, where checkpoints lie.

    def share_checkpoint(self, job: str, file: Path) -> None:
        pass

    def fetch_checkpoint(self, job: str, file: Path) -> None:
        pass

    def drop_checkpoints(self, jobs: Collection[str]) -> None:
        pass

    def jobs_with_checkpoints(self) -> set[str]:
        return set()
