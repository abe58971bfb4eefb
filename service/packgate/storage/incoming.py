"""A file on its way into a folder. It appears there whole, or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from packgate.storage.checksums import Hasher


class Incoming:
    def __init__(self, out: BinaryIO) -> None:
        self._out = out
        self.hasher = Hasher()

    def write(self, chunk: bytes | memoryview) -> None:
        self.hasher.update(chunk)
        self._out.write(chunk)

    def move_to(self, path: Path, mode: int = 0o444) -> None:
        """It is on the disk when this returns, so a row may name it."""
        self._out.flush()
        os.fchmod(self._out.fileno(), mode)
        os.fsync(self._out.fileno())
        Path(self._out.name).replace(path)
        folder = os.open(path.parent, os.O_RDONLY)
        os.fsync(folder)
        os.close(folder)


@contextmanager
def receiving(folder: Path) -> Iterator[Incoming]:
    with tempfile.TemporaryDirectory(dir=folder, prefix=".") as own, Path(own, "file").open("wb") as out:
        yield Incoming(out)
