"""The store in an S3-compatible bucket, with a local cache of the files used last."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from obstore.store import S3Store

from packgate.storage.store import CHUNK_BYTES, OWNER, Damaged, Stat, Store

PART_BYTES = 16 * 2**20
TRIM_EVERY_BYTES = 64 * 2**20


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

    def path(self, sha256: str) -> Path:
        try:
            os.utime(self.root / sha256)
        except FileNotFoundError:
            self._cached(self._chunks(sha256), sha256)
        return self.root / sha256

    def checked_path(self, sha256: str) -> Path:
        if not (self.root / sha256).exists():
            return self.path(sha256)  # a download is checked as it arrives
        try:
            return super().checked_path(sha256)
        except Damaged:
            super().remove(sha256)
            return self.path(sha256)

    def put_chunks(self, chunks: Iterable[bytes], expected: str | None = None) -> str:
        sha256 = self._cached(chunks, expected)
        self._upload(sha256, self.root / sha256)
        return sha256

    def read(self, sha256: str, start: int, end: int) -> Iterator[bytes]:
        if start < end:
            yield from map(bytes, self._s3.get(sha256, options={"range": (start, end)}).stream(CHUNK_BYTES))

    def stat(self, sha256: str) -> Stat | None:
        with suppress(FileNotFoundError):
            return _stat(self._s3.head(sha256))
        return None

    def listing(self) -> dict[str, Stat]:
        return {
            found["path"]: _stat(found)
            for page in self._s3.list(chunk_size=1000)
            for found in page
            if re.fullmatch("[0-9a-f]{64}", found["path"])
        }

    def remove(self, sha256: str) -> None:
        self._s3.delete(sha256)
        super().remove(sha256)

    def owner(self) -> str | None:
        with suppress(FileNotFoundError):
            return b"".join(self._chunks(OWNER)).decode()
        return None

    def set_owner(self, installation: str) -> None:
        self._s3.put(OWNER, installation.encode())

    def share_checkpoint(self, job: str, file: Path) -> None:
        self._upload(f"checkpoints/{job}.{file.name}", file)

    def fetch_checkpoint(self, job: str, file: Path) -> None:
        with suppress(FileNotFoundError):
            chunks = self._chunks(f"checkpoints/{job}.{file.name}")
            with (unfinished := file.with_suffix(f".{os.getpid()}")).open("wb") as out:
                out.writelines(chunks)
            unfinished.replace(file)

    def drop_checkpoints(self, jobs: Collection[str]) -> None:
        for name, job in self._checkpoints().items() if jobs else ():
            if job in jobs:
                self._s3.delete(name)

    def jobs_with_checkpoints(self) -> set[str]:
        return set(self._checkpoints().values())

    def _checkpoints(self) -> dict[str, str]:
        return {found["path"]: Path(found["path"]).stem for found in self._s3.list("checkpoints").collect()}

    def _chunks(self, name: str) -> Iterator[bytes]:
        return map(bytes, self._s3.get(name).stream(CHUNK_BYTES))

    def _upload(self, name: str, file: Path) -> None:
        self._s3.put(name, file, chunk_size=PART_BYTES, max_concurrency=3)

    def _cached(self, chunks: Iterable[bytes], expected: str | None) -> str:
        if self._added_bytes > min(TRIM_EVERY_BYTES, self._cache_bytes):
            self._trim()
        sha256 = super().put_chunks(chunks, expected)
        self._added_bytes += (self.root / sha256).stat().st_size
        return sha256

    def _trim(self) -> None:
        """What was used in the last hour stays, as a job may be about to open it."""
        self._added_bytes, room = 0, self._cache_bytes
        recently = datetime.now(UTC) - timedelta(hours=1)
        self.remove_unfinished(recently)
        for sha256, stat in sorted(super().listing().items(), key=lambda item: item[1][1], reverse=True):
            room -= stat.size
            if room < 0 and stat.written_at < recently:
                super().remove(sha256)


def _stat(found: Any) -> Stat:
    # A listing may give parts of a second, and HEAD never does.
    return Stat(found["size"], found["last_modified"].replace(microsecond=0))
