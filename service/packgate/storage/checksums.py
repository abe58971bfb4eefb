"""A checksum for each block of a file, so that any range can be checked before it is sent.

A SHA-256 speaks only for a whole file, and only after its last byte. The table of checksums is the
file's size and then each block's XXH3, in 8 bytes each, big-endian. It guards against decay, not forgery.
"""

import hashlib
from collections.abc import Iterable, Iterator

import xxhash

BLOCK_BYTES = 2**20
_ENTRY_BYTES = 8


class Hasher:
    """Takes a file's bytes in chunks of any size, and gives its SHA-256 and its table."""

    def __init__(self) -> None:
        self.size = 0
        self._whole = hashlib.sha256()
        self._block = xxhash.xxh3_64()
        self._full_blocks = bytearray()

    def update(self, chunk: bytes | memoryview) -> None:
        self._whole.update(chunk)
        rest = memoryview(chunk).cast("B")
        while rest:
            piece = rest[: BLOCK_BYTES - self.size % BLOCK_BYTES]
            rest = rest[len(piece) :]
            self._block.update(piece)
            self.size += len(piece)
            if self.size % BLOCK_BYTES == 0:
                self._full_blocks += self._block.digest()
                self._block.reset()

    @property
    def sha256(self) -> str:
        return self._whole.hexdigest()

    @property
    def table(self) -> bytes:
        last = self._block.digest() if self.size % BLOCK_BYTES else b""
        return self.size.to_bytes(_ENTRY_BYTES) + self._full_blocks + last


def size_in(table: bytes) -> int:
    return int.from_bytes(table[:_ENTRY_BYTES])


def matches(table: bytes, number: int, block: bytes) -> bool:
    start = (number + 1) * _ENTRY_BYTES
    return xxhash.xxh3_64_digest(block) == table[start : start + _ENTRY_BYTES]


def blocks(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The same bytes, cut into blocks."""
    pending = b""
    for chunk in chunks:
        pending += chunk
        while len(pending) >= BLOCK_BYTES:
            yield pending[:BLOCK_BYTES]
            pending = pending[BLOCK_BYTES:]
    if pending:
        yield pending
