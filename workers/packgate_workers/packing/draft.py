"""A pack's folder as it is written. Its weights go straight into the store, and are hashed once."""

from collections.abc import Iterable
from pathlib import Path

from packgate.schemas.files import File
from packgate.storage.store import Store


class Draft:
    def __init__(self, store: Store, folder: Path) -> None:
        self._store, self.folder = store, folder
        self._hashes: dict[Path, str] = {}  # of the stored files that its links may lead to

    def may_link_to(self, folder: Path, files: Iterable[File]) -> None:
        """`folder` is where these files have been checked out."""
        self._hashes |= {(folder / file["path"]).resolve(): file["sha256"] for file in files}

    def put(self, chunks: Iterable[bytes | memoryview], path: Path) -> None:
        sha256 = self._store.put_chunks(chunks)
        stored = self._store.path(sha256).resolve()
        self._hashes[stored] = sha256
        path.unlink(missing_ok=True)
        path.symlink_to(stored)

    def finish(self) -> list[File]:
        """Store the small files too, and list them all. Each is then a link, and must not be written to."""
        files = []
        for path in sorted(path for path in self.folder.rglob("*") if not path.is_dir()):
            if not path.is_symlink():
                self.put([path.read_bytes()], path)
            name = path.relative_to(self.folder).as_posix()
            files.append(File(path=name, size=path.stat().st_size, sha256=self._hashes[path.resolve()]))
        return files
