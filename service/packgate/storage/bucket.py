"""The store in an S3-compatible bucket, with a local cache of the files used last."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from obstore.exceptions import BaseError
from obstore.store import S3Store

from packgate.storage.checksums import BLOCK_BYTES
from packgate.storage.incoming import Incoming, receiving
from packgate.storage.store import TABLE_SUFFIX, Damaged, Refused, Stat, Store, Unavailable

PART_BYTES = 16 * 2**20
TRIM_EVERY_BYTES = 64 * 2**20


@contextmanager
def _asking() -> Iterator[None]:
    """Turns obstore's errors into the store's. Its classes do not tell a refused listing from an outage."""
    try:
        yield
    except BaseError as error:
        cause = str(error).partition("\n")[0]
        if status := re.search("401 Unauthorized|403 Forbidden", cause):
            raise Refused(
                f"The store refused access ({status[0]}). Check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, "
                "and that they may list, read, write and delete under PACKGATE_STORE_URL."
            ) from error
        raise Unavailable(f"The store is not available: {cause}") from error


class Bucket(Store):
    def __init__(self, url: str, cache: Path, cache_bytes: int) -> None:
        """The endpoint, region and keys come from the AWS_ environment variables."""
        super().__init__(cache)
        self._cache_bytes, self._added_bytes = cache_bytes, 0
        self._s3 = S3Store.from_url(
            url,
            # The default time-out is for a whole request, and would cut off a large download.
            client_options={"allow_http": True, "timeout": timedelta(hours=24), "read_timeout": "60s"},
            retry_config={"max_retries": 8, "retry_timeout": timedelta(seconds=20)},
        )

    def keep(self, incoming: Incoming, expected: str | None = None) -> str:
        sha256 = super().keep(incoming, expected)
        self._upload(sha256, self.root / sha256)
        return sha256

    def path(self, sha256: str) -> Path:
        path = super().path(sha256)
        self._mark_used(sha256)
        return path

    def checked_path(self, sha256: str) -> Path:
        try:
            super().checked_path(sha256)
            self._mark_used(sha256)
        except (FileNotFoundError, Damaged):
            with receiving(self.root) as incoming:
                for chunk in self._chunks(sha256):
                    incoming.write(chunk)
                self._keep_in_folder(incoming, sha256)
        return self.root / sha256

    def read(self, sha256: str, start: int, end: int) -> Iterator[bytes]:
        if start < end:
            yield from self._chunks(sha256, range=(start, end))

    def stat(self, sha256: str) -> Stat | None:
        with suppress(FileNotFoundError), _asking():
            return _stat(self._s3.head(sha256))
        return None

    def listing(self) -> dict[str, Stat]:
        with _asking():
            return {
                found["path"]: _stat(found)
                for page in self._s3.list(chunk_size=1000)
                for found in page
                if re.fullmatch("[0-9a-f]{64}", found["path"])
            }

    def remove(self, sha256: str) -> None:
        with _asking():
            self._s3.delete([sha256 + TABLE_SUFFIX, sha256])
        super().remove(sha256)

    def _load(self, name: str) -> bytes:
        with suppress(FileNotFoundError):
            return b"".join(self._chunks(name))
        return b""

    def _save(self, name: str, content: bytes) -> None:
        self._upload(name, content)

    def share_checkpoint(self, job: str, file: Path) -> None:
        self._upload(f"checkpoints/{job}.{file.name}", file)

    def fetch_checkpoint(self, job: str, file: Path) -> None:
        with suppress(FileNotFoundError), receiving(file.parent) as incoming:
            for chunk in self._chunks(f"checkpoints/{job}.{file.name}"):
                incoming.write(chunk)
            incoming.move_to(file, 0o644)

    def drop_checkpoints(self, jobs: Collection[str]) -> None:
        if not jobs:
            return
        for name, job in self._checkpoints().items():
            if job in jobs:
                with _asking():
                    self._s3.delete(name)

    def jobs_with_checkpoints(self) -> set[str]:
        return set(self._checkpoints().values())

    def _checkpoints(self) -> dict[str, str]:
        with _asking():
            listed = self._s3.list("checkpoints").collect()
        return {found["path"]: Path(found["path"]).stem for found in listed}

    def _chunks(self, name: str, **options: Any) -> Iterator[bytes]:
        with _asking():
            yield from map(bytes, self._s3.get(name, options=options).stream(BLOCK_BYTES))  # type: ignore[arg-type]

    def _upload(self, name: str, content: Path | bytes) -> None:
        with _asking():
            self._s3.put(name, content, chunk_size=PART_BYTES, max_concurrency=3)

    # The cache

    def _keep_in_folder(self, incoming: Incoming, expected: str | None) -> None:
        if self._added_bytes > min(TRIM_EVERY_BYTES, self._cache_bytes):
            self._trim()
        super()._keep_in_folder(incoming, expected)
        self._added_bytes += incoming.hasher.size

    def _mark_used(self, sha256: str) -> None:
        os.utime(self.root / sha256)
        self._mark_sound(sha256)

    def _trim(self) -> None:
        """What was used in the last hour stays, as a job may be about to open it."""
        self._added_bytes, room = 0, self._cache_bytes
        recently = datetime.now(UTC) - timedelta(hours=1)
        self.remove_unfinished(recently)
        newest_first = sorted(super().listing().items(), key=lambda item: item[1].written_at, reverse=True)
        for sha256, stat in newest_first:
            room -= stat.size
            if room < 0 and stat.written_at < recently:
                super().remove(sha256)


def _stat(found: Any) -> Stat:
    # A listing may give parts of a second, and HEAD never does.
    return Stat(found["size"], found["last_modified"].replace(microsecond=0))
