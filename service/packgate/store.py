"""Files by their SHA-256, so that equal files are stored once and none ever changes."""

import hashlib
import io
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from typing_extensions import TypedDict


class File(TypedDict):
    path: str
    size: int
    sha256: str


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root
        root.mkdir(exist_ok=True)

    def path(self, sha256: str) -> Path:
        return self.root / sha256

    def put(self, source: BinaryIO | bytes) -> str:
        """The file appears whole, and is on disk before a row can name it."""
        stream = io.BytesIO(source) if isinstance(source, bytes) else source
        digest = hashlib.sha256()
        with tempfile.TemporaryDirectory(dir=self.root, prefix=".") as incoming:
            with (partial := Path(incoming, "file")).open("wb") as out:
                while chunk := stream.read(2**20):
                    digest.update(chunk)
                    out.write(chunk)
                out.flush()
                os.fsync(out.fileno())
            partial.chmod(0o444)
            partial.replace(self.path(digest.hexdigest()))
        folder = os.open(self.root, os.O_RDONLY)
        os.fsync(folder)
        os.close(folder)
        return digest.hexdigest()

    def put_folder(self, folder: Path) -> list[File]:
        files = []
        for path in sorted(path for path in folder.rglob("*") if path.is_file()):
            with path.open("rb") as source:
                name = path.relative_to(folder).as_posix()
                files.append(File(path=name, size=path.stat().st_size, sha256=self.put(source)))
        return files

    def check_out(self, files: Iterable[File], folder: Path) -> None:
        """Link the files into a folder, once their bytes are shown to be the ones that were stored."""
        for file in files:
            with (stored := self.path(file["sha256"])).open("rb") as source:
                if hashlib.file_digest(source, "sha256").hexdigest() != file["sha256"]:
                    raise OSError(f"The stored copy of {file['path']} ({file['sha256']}) is damaged.")
            (folder / file["path"]).parent.mkdir(parents=True, exist_ok=True)
            (folder / file["path"]).symlink_to(stored)
