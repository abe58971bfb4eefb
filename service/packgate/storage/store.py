"""Files by their SHA-256, so that equal files are stored once and none ever changes."""

import hashlib
import io
import shutil
import threading
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple

from packgate.schemas.files import File
from packgate.storage import checksums
from packgate.storage.checksums import BLOCK_BYTES, Hasher
from packgate.storage.incoming import Incoming, receiving

OWNER = "owner"
TABLE_SUFFIX = ".xxh3"
FILES_AT_ONCE = 4


class Stat(NamedTuple):
    size: int
    written_at: datetime


class Damaged(OSError):
    """The bytes are not the ones that their hash names."""


class Refused(OSError):
    """The store answers, and does not accept our keys. Trying again will not help."""


class Unavailable(OSError):
    """The store does not answer."""


def damaged(sha256: str) -> Damaged:
    return Damaged(f"The stored file {sha256} is damaged. Push or upload the same file again to mend it.")


def require_hash(hasher: Hasher, expected: str | None) -> None:
    if expected not in (None, hasher.sha256):
        raise Damaged(f"The file {expected} is damaged: its SHA-256 is {hasher.sha256}.")


def chunks_of(stream: BinaryIO) -> Iterator[bytes]:
    return iter(partial(stream.read, BLOCK_BYTES), b"")


def sha256_of(path: Path) -> str:
    with path.open("rb") as source:
        return hashlib.file_digest(source, "sha256").hexdigest()


class Store:
    """In a folder. `Bucket` keeps them in S3, with such a folder as its cache."""

    def __init__(self, root: Path) -> None:
        self.root = root
        root.mkdir(exist_ok=True)
        self._sound: dict[str, Stat] = {}  # each large file, as it was when it was last checked
        self._making_table: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    # Writing. A file that is stored again replaces the copy that was there, and so mends it.

    def put(self, source: BinaryIO | bytes) -> str:
        return self.put_chunks(chunks_of(io.BytesIO(source) if isinstance(source, bytes) else source))

    def put_chunks(self, chunks: Iterable[bytes | memoryview], expected: str | None = None) -> str:
        with receiving(self.root) as incoming:
            for chunk in chunks:
                incoming.write(chunk)
            return self.keep(incoming, expected)

    def keep(self, incoming: Incoming, expected: str | None = None) -> str:
        self._keep_in_folder(incoming, expected)
        self._keep_table(incoming.hasher)
        return incoming.hasher.sha256

    def _keep_in_folder(self, incoming: Incoming, expected: str | None) -> None:
        require_hash(incoming.hasher, expected)
        incoming.move_to(self.root / incoming.hasher.sha256)
        self._mark_sound(incoming.hasher.sha256)

    def put_folder(self, folder: Path) -> list[File]:
        files = []
        for path in sorted(path for path in folder.rglob("*") if path.is_file()):
            with path.open("rb") as source:
                name = path.relative_to(folder).as_posix()
                files.append(File(path=name, size=path.stat().st_size, sha256=self.put(source)))
        return files

    # Reading by path

    def path(self, sha256: str) -> Path:
        """A checked file. A large one is hashed again only if its size or its time has changed."""
        if self._is_marked_sound(sha256):
            return self.root / sha256
        return self.checked_path(sha256)

    def checked_path(self, sha256: str) -> Path:
        """A file that has just been hashed."""
        if sha256_of(self.root / sha256) != sha256:
            self._sound.pop(sha256, None)
            raise damaged(sha256)
        self._mark_sound(sha256)
        return self.root / sha256

    def _mark_sound(self, sha256: str) -> None:
        stat = Store.stat(self, sha256)
        if stat and stat.size > BLOCK_BYTES:
            self._sound[sha256] = stat

    def _is_marked_sound(self, sha256: str) -> bool:
        return sha256 in self._sound and self._sound[sha256] == Store.stat(self, sha256)

    def check_out(self, files: Iterable[File], folder: Path) -> None:
        """Link the files into a folder, once their bytes are shown to be the ones that were stored."""
        hashes = {folder / file["path"]: file["sha256"] for file in files}
        with ThreadPoolExecutor(FILES_AT_ONCE) as pool:
            for link, stored in zip(hashes, pool.map(self.checked_path, hashes.values()), strict=True):
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(stored)

    # Reading in ranges

    def read(self, sha256: str, start: int, end: int) -> Iterator[bytes]:
        """The bytes as they are, unchecked."""
        with (self.root / sha256).open("rb") as source:
            source.seek(start)
            for at in range(start, end, BLOCK_BYTES):
                yield source.read(min(BLOCK_BYTES, end - at))

    def read_checked(self, sha256: str, table: bytes, start: int, end: int) -> Iterator[bytes]:
        """Each block is checked before any byte of it is given out."""
        offsets = range(start - start % BLOCK_BYTES, end, BLOCK_BYTES)
        stop = min(offsets.start + len(offsets) * BLOCK_BYTES, checksums.size_in(table))
        blocks = checksums.blocks(self.read(sha256, offsets.start, stop))
        for offset in offsets:
            block = next(blocks, b"")
            if not checksums.matches(table, offset // BLOCK_BYTES, block):
                raise damaged(sha256)
            yield block[max(0, start - offset) : end - offset]

    def table(self, sha256: str) -> bytes:
        """Its checksums. A file that has none stored, being small or old, is hashed for them."""
        size = self.size(sha256)
        if size <= BLOCK_BYTES:
            return self._hashed(sha256, size)
        with self._making_table[sha256]:  # many hosts may ask at once
            table = self._load(sha256 + TABLE_SUFFIX)
            if table and checksums.size_in(table) == size:
                return table
            return self._hashed(sha256, size)

    def fault(self, sha256: str) -> Literal["missing", "damaged"] | None:
        """Reads the whole file, and never a cached copy."""
        try:
            self._hashed(sha256, self.size(sha256))
        except FileNotFoundError:
            return "missing"
        except Damaged:
            return "damaged"
        return None

    def _hashed(self, sha256: str, size: int) -> bytes:
        hasher = Hasher()
        for chunk in self.read(sha256, 0, size):
            hasher.update(chunk)
        if hasher.sha256 != sha256:
            raise damaged(sha256)
        with suppress(OSError):  # a store that is full or read-only can still be read
            self._keep_table(hasher)
        return hasher.table

    def _keep_table(self, hasher: Hasher) -> None:
        if hasher.size > BLOCK_BYTES:
            self._save(hasher.sha256 + TABLE_SUFFIX, hasher.table)

    def size(self, sha256: str) -> int:
        if not (stat := self.stat(sha256)):
            raise FileNotFoundError(f"The store lacks {sha256}. Run packgate verify.")
        return stat.size

    # What it holds

    def stat(self, sha256: str) -> Stat | None:
        with suppress(FileNotFoundError):
            found = (self.root / sha256).stat()
            return Stat(found.st_size, datetime.fromtimestamp(found.st_mtime, UTC))
        return None

    def listing(self) -> dict[str, Stat]:
        names = (path.name for path in self.root.glob("[0-9a-f]" * 64))
        return {name: stat for name in names if (stat := Store.stat(self, name))}

    def remove(self, sha256: str) -> None:
        (self.root / (sha256 + TABLE_SUFFIX)).unlink(missing_ok=True)
        (self.root / sha256).unlink(missing_ok=True)

    def remove_unfinished(self, before: datetime) -> None:
        """What processes were writing when they were killed."""
        for unfinished in self.root.glob(".*/file"):
            with suppress(FileNotFoundError):
                if unfinished.stat().st_mtime < before.timestamp():
                    shutil.rmtree(unfinished.parent)

    # Small files that are named, and not hashed. No backup holds them.

    def note(self, name: str) -> str | None:
        return self._load(name).decode() or None

    def set_note(self, name: str, text: str) -> None:
        self._save(name, text.encode())

    def _load(self, name: str) -> bytes:
        with suppress(FileNotFoundError):
            return (self.root / name).read_bytes()
        return b""

    def _save(self, name: str, content: bytes) -> None:
        with receiving(self.root) as incoming:
            incoming.write(content)
            incoming.move_to(self.root / name, 0o600)

    # Workers that share this folder share their scratch folders too, where checkpoints lie.

    def share_checkpoint(self, job: str, file: Path) -> None:
        pass

    def fetch_checkpoint(self, job: str, file: Path) -> None:
        pass

    def drop_checkpoints(self, jobs: Collection[str]) -> None:
        pass

    def jobs_with_checkpoints(self) -> set[str]:
        return set()
