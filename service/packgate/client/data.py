"""The client's methods for suites and datasets, and for deleting."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from packgate.client.calls import Calls, Json, View, at, given
from packgate.schemas import responses

if TYPE_CHECKING:
    from packgate.schemas.responses.data import EditedSuite, StoredTask
    from packgate.schemas.responses.removal import Deleted


class DataCalls(Calls):
    def upload_suite(
        self,
        name: str,
        file: Path,
        grader: str | None = None,
        *,
        append: bool = False,
        replace: bool = False,
        holdout: float | None = None,
        tag: str | None = None,
        columns: Mapping[str, str] | None = None,
        template: str | None = None,
        system: str | None = None,
        databases: Sequence[Path] = (),
        script: Path | None = None,
        judge: str | None = None,
        rubric: str | None = None,
        max_new_tokens: int | None = None,
        stop: Sequence[str] = (),
        forget: Sequence[str] = (),
        dry_run: bool = False,
    ) -> responses.UploadedSuite:
        files = [("file", file), *(("databases", one) for one in databases)]
        if script:
            files.append(("script", script))
        return self._upload(
            responses.UploadedSuite,
            "/suites",
            files,
            columns,
            name=name,
            grader=grader,
            append=append,
            replace=replace,
            holdout=holdout,
            tag=tag,
            template=template,
            system=system,
            judge=judge,
            rubric=rubric,
            max_new_tokens=max_new_tokens,
            stop=list(stop),
            forget=list(forget),
            dry_run=dry_run,
        )

    def suite(self, name: str, version: int | None = None) -> responses.Suite:
        return self._ask(responses.Suite, "GET", at("suites", name), params=given(version=version))

    def suites(self) -> Iterator[responses.Suite]:
        return self._list(responses.Suite, "/suites")

    def suite_tasks(self, name: str, version: int | None = None) -> Iterator[bytes]:
        query = f"?version={version}" if version else ""
        return self.connection.download(at("suites", name, "tasks") + query)

    def search_suite(
        self,
        name: str,
        text: str | None = None,
        *,
        split: str | None = None,
        tag: str | None = None,
        version: int | None = None,
    ) -> Iterator[StoredTask]:
        filters = {"q": text, "split": split, "tag": tag, "version": version}
        return self._search(at("suites", name, "search"), **filters)

    def correct_task(
        self, suite: str, id: str, reference: str, *, accepted: Sequence[str] = (), dry_run: bool = False
    ) -> EditedSuite:
        body = {"id": id, "reference": reference, "accepted": accepted, "dry_run": dry_run}
        return self._edit(at("suites", suite, "corrections"), body)

    def remove_tasks(self, suite: str, ids: Sequence[str], *, dry_run: bool = False) -> EditedSuite:
        body = {"ids": ids, "dry_run": dry_run}
        return self._edit(at("suites", suite, "removals"), body)

    def upload_dataset(
        self,
        name: str,
        file: Path,
        *,
        columns: Mapping[str, str] | None = None,
        template: str | None = None,
        system: str | None = None,
        dry_run: bool = False,
    ) -> responses.UploadedDataset:
        form = {"name": name, "template": template, "system": system, "dry_run": dry_run}
        return self._upload(responses.UploadedDataset, "/datasets", [("file", file)], columns, **form)

    def dataset(self, name: str) -> responses.Dataset:
        return self._ask(responses.Dataset, "GET", at("datasets", name))

    def datasets(self) -> Iterator[responses.Dataset]:
        return self._list(responses.Dataset, "/datasets")

    def dataset_rows(self, name: str) -> Iterator[bytes]:
        return self.connection.download(at("datasets", name, "rows"))

    def search_dataset(self, name: str, text: str | None = None) -> Iterator[StoredTask]:
        return self._search(at("datasets", name, "search"), q=text)

    def _upload(
        self,
        view: type[View],
        path: str,
        files: list[tuple[str, Path]],
        columns: Mapping[str, str] | None,
        **form: Any,
    ) -> View:
        form["columns"] = [f"{field}={column}" for field, column in (columns or {}).items()]
        with ExitStack() as stack:
            opened = [
                (name, (Path(one).name, stack.enter_context(Path(one).open("rb")))) for name, one in files
            ]
            return self._ask(view, "POST", path, data=given(**form), files=opened)

    def _search(self, path: str, **filters: Any) -> Iterator[StoredTask]:
        from packgate.schemas.responses.data import StoredTask

        return self._list(StoredTask, path, **filters)

    def _edit(self, path: str, body: Json) -> EditedSuite:
        from packgate.schemas.responses.data import EditedSuite

        return self._ask(EditedSuite, "POST", path, body)

    # Deleting

    def delete_dataset(self, name: str, *, dry_run: bool = False) -> Deleted:
        return self._delete(at("datasets", name), dry_run=dry_run)

    def delete_suite(self, name: str, *, dry_run: bool = False) -> Deleted:
        return self._delete(at("suites", name), dry_run=dry_run)

    def delete_pack(self, id: str, *, dry_run: bool = False) -> Deleted:
        return self._delete(at("packs", id), dry_run=dry_run)

    def delete_model(self, *, production: str | None = None, dry_run: bool = False) -> Deleted:
        return self._delete(at("models", self.name), production=production, dry_run=dry_run)

    def _delete(self, path: str, **query: Any) -> Deleted:
        from packgate.schemas.responses.removal import Deleted

        return self._ask(Deleted, "DELETE", path, params=given(**query))
