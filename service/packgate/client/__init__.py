"""The Python client. A method takes the fields of its route, and a refusal raises `ApiError`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar
from urllib.parse import quote

from packgate.client.connection import ApiError, Connection
from packgate.schemas import responses

if TYPE_CHECKING:
    from pydantic import BaseModel

    from packgate.schemas.responses.data import EditedSuite, StoredTask
    from packgate.schemas.responses.jobs import Tried
    from packgate.schemas.responses.removal import Deleted

__all__ = ["ApiError", "Client"]

View = TypeVar("View", bound="BaseModel")
Json = dict[str, Any]
Labels = dict[str, str | None]


def _at(*parts: str) -> str:
    return "".join(f"/{quote(part, safe='')}" for part in parts)


def _given(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


class Client:
    """All that concerns one model is about `model`."""

    def __init__(self, url: str | None = None, token: str | None = None, *, model: str = "default") -> None:
        self.connection, self.name = Connection(url, token), model

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.http.close()

    def _ask(self, view: type[View], method: str, path: str, body: Any = None, **options: Any) -> View:
        return view.model_validate_json(self.connection.send(method, path, json=body, **options).content)

    def _list(self, view: type[View], path: str, **filters: Any) -> Iterator[View]:
        """Fetched a page at a time."""
        page = self.connection.get(path, **filters)
        yield from map(view.model_validate, page["items"])
        while page["next"]:
            page = self.connection.get(path, **filters, cursor=page["next"], limit=1000)
            yield from map(view.model_validate, page["items"])

    def _start(self, path: str, **fields: Any) -> responses.Job:
        return self._ask(responses.Job, "POST", path, _given(**{"model": self.name} | fields))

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
            return self._ask(view, "POST", path, data=_given(**form), files=opened)

    # Suites and datasets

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
        return self._ask(responses.Suite, "GET", _at("suites", name), params=_given(version=version))

    def suites(self) -> Iterator[responses.Suite]:
        return self._list(responses.Suite, "/suites")

    def suite_tasks(self, name: str, version: int | None = None) -> Iterator[bytes]:
        query = f"?version={version}" if version else ""
        return self.connection.download(_at("suites", name, "tasks") + query)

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
        return self._search(_at("suites", name, "search"), **filters)

    def correct_task(
        self, suite: str, id: str, reference: str, *, accepted: Sequence[str] = (), dry_run: bool = False
    ) -> EditedSuite:
        body = {"id": id, "reference": reference, "accepted": accepted, "dry_run": dry_run}
        return self._edit(_at("suites", suite, "corrections"), body)

    def remove_tasks(self, suite: str, ids: Sequence[str], *, dry_run: bool = False) -> EditedSuite:
        body = {"ids": ids, "dry_run": dry_run}
        return self._edit(_at("suites", suite, "removals"), body)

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
        return self._ask(responses.Dataset, "GET", _at("datasets", name))

    def datasets(self) -> Iterator[responses.Dataset]:
        return self._list(responses.Dataset, "/datasets")

    def dataset_rows(self, name: str) -> Iterator[bytes]:
        return self.connection.download(_at("datasets", name, "rows"))

    def search_dataset(self, name: str, text: str | None = None) -> Iterator[StoredTask]:
        return self._search(_at("datasets", name, "search"), q=text)

    def _search(self, path: str, **filters: Any) -> Iterator[StoredTask]:
        from packgate.schemas.responses.data import StoredTask

        return self._list(StoredTask, path, **filters)

    def _edit(self, path: str, body: Json) -> EditedSuite:
        from packgate.schemas.responses.data import EditedSuite

        return self._ask(EditedSuite, "POST", path, body)

    # Deleting

    def delete_dataset(self, name: str, *, dry_run: bool = False) -> Deleted:
        return self._delete(_at("datasets", name), dry_run=dry_run)

    def delete_suite(self, name: str, *, dry_run: bool = False) -> Deleted:
        return self._delete(_at("suites", name), dry_run=dry_run)

    def delete_pack(self, id: str, *, dry_run: bool = False) -> Deleted:
        return self._delete(_at("packs", id), dry_run=dry_run)

    def delete_model(self, *, production: str | None = None, dry_run: bool = False) -> Deleted:
        return self._delete(_at("models", self.name), production=production, dry_run=dry_run)

    def _delete(self, path: str, **query: Any) -> Deleted:
        from packgate.schemas.responses.removal import Deleted

        return self._ask(Deleted, "DELETE", path, params=_given(**query))

    # Models, and the alias

    def set_gate(self, *, suites: Sequence[str] | None = None, gate: Json | None = None) -> responses.Model:
        return self._ask(responses.Model, "PUT", _at("models", self.name), _given(suites=suites, gate=gate))

    def model(self) -> responses.Model:
        return self._ask(responses.Model, "GET", _at("models", self.name))

    def models(self, labels: Sequence[str] = ()) -> Iterator[responses.ModelSummary]:
        return self._list(responses.ModelSummary, "/models", label=list(labels))

    def describe_model(
        self, *, description: str | None = None, labels: Labels | None = None
    ) -> responses.Model:
        """A label whose value is None is removed."""
        self.connection.call(
            "PATCH", _at("models", self.name), _given(description=description, labels=labels)
        )
        return self.model()

    def production(self) -> responses.Production:
        return self._ask(responses.Production, "GET", "/packs/production", params={"model": self.name})

    def candidate(self) -> responses.Production:
        return self._ask(responses.Production, "GET", "/packs/candidate", params={"model": self.name})

    def watch(self) -> Iterator[responses.Production]:
        """Production now, and after each move. It waits for a first release, and sits out any outage."""
        for pack in self.connection.follow("production", self.name):
            if pack:
                yield responses.Production.model_validate(pack)

    def promote(self, pack: str, reason: str | None = None) -> responses.Release:
        return self._ask(responses.Release, "POST", _at("packs", pack, "promote"), {"reason": reason})

    def rollback(self, leave: str, *, to: str | None = None, reason: str | None = None) -> responses.Release:
        body = {"model": self.name, "from": leave, "to": to, "reason": reason}
        return self._ask(responses.Release, "POST", "/packs/production/rollback", body)

    def releases(self) -> Iterator[responses.Release]:
        return self._list(responses.Release, "/releases", model=self.name)

    # Jobs

    def import_pack(
        self,
        source: str | Json,
        *,
        base: str | None = None,
        decoding: Json | None = None,
        promote: bool = True,
    ) -> responses.Job:
        return self._start("/packs", source=source, base=base, decoding=decoding, promote=promote)

    def upload_folder(self, folder: Path, sending: Callable[[Path], object] = lambda _: None) -> Json:
        """A `source` for `import_pack`. It sends only a model's own files, of those the store lacks."""
        from packgate.packs import sources

        folder = Path(folder).resolve()
        return self.upload_files(str(sources.weights_folder(folder)), sources.files_in(folder), sending)

    def upload_files(
        self, source: str, paths: Mapping[str, Path], sending: Callable[[Path], object] = lambda _: None
    ) -> Json:
        """The same for any files, by name. `source` says where they came from."""
        from packgate.storage.store import sha256_of

        hashes = {name: sha256_of(path) for name, path in paths.items()}
        for sha256, name in {sha256: name for name, sha256 in hashes.items()}.items():
            # The server reads a file to see that it is whole, so one at a time keeps each request short.
            if self.connection.call("POST", "/files/missing", {"sha256": [sha256]})["missing"]:
                sending(paths[name])
                with paths[name].open("rb") as content:
                    self.connection.send("PUT", f"/files/{sha256}", content=content)
        return {"name": source, "files": hashes}

    def add_variant(
        self, pack: str, name: str, source: str | Json | None = None, *, promote: bool = True
    ) -> responses.Job:
        body = _given(name=name, source=source, promote=promote)
        return self._ask(responses.Job, "POST", _at("packs", pack, "variants"), body)

    def variants(self, pack: str) -> list[responses.Variant]:
        """Oldest first."""
        listed = self.connection.get(_at("packs", pack, "variants"))
        return [responses.Variant.model_validate(one) for one in listed]

    def surgery(
        self,
        *,
        suites: Sequence[str] | None = None,
        base: str | None = None,
        spare: str | None = None,
        recipe: Json | None = None,
        promote: bool = True,
    ) -> responses.Job:
        return self._start(
            "/surgeries", suites=suites, base=base, spare=spare, recipe=recipe, promote=promote
        )

    def train(
        self,
        dataset: str,
        method: str = "sft",
        *,
        base: str | None = None,
        recipe: Json | None = None,
        min_gap: float | None = None,
        promote: bool = True,
    ) -> responses.Job:
        fields = {"base": base, "recipe": recipe, "min_gap": min_gap, "promote": promote}
        return self._start("/training-jobs", dataset=dataset, method=method, **fields)

    def rollouts(self, loop: str, suite: str, **fields: Any) -> responses.Job:
        return self._start("/rollouts", loop=loop, suite=suite, **fields)

    def try_next(self, report: responses.Report) -> responses.Job:
        if not report.next:
            raise ApiError(409, f"A report with the verdict {report.verdict} suggests no job.")
        return self._start(report.next["path"], **report.next["body"])

    def gate(self, pack: str) -> responses.Job:
        return self._ask(responses.Job, "POST", _at("packs", pack, "gate"))

    def try_pack(self, pack: str, prompt: str, suite: str | None = None) -> responses.Job:
        return self._ask(responses.Job, "POST", _at("packs", pack, "try"), _given(prompt=prompt, suite=suite))

    def answers(self, job: str) -> Tried:
        from packgate.schemas.responses.jobs import Tried

        return self._ask(Tried, "GET", _at("jobs", job, "answers"))

    def waive(
        self, pack: str, tasks: Sequence[str], reason: str, *, suite: str | None = None
    ) -> responses.Job:
        body = _given(tasks=tasks, reason=reason, suite=suite)
        return self._ask(responses.Job, "POST", _at("packs", pack, "waivers"), body)

    def withdraw_waivers(self, pack: str) -> None:
        self.connection.send("DELETE", _at("packs", pack, "waivers"))

    def recheck(self) -> responses.Job:
        return self._start("/packs/production/recheck")

    def job(self, id: str) -> responses.Job:
        return self._ask(responses.Job, "GET", _at("jobs", id))

    def jobs(self, status: str | None = None) -> Iterator[responses.Job]:
        return self._list(responses.Job, "/jobs", model=self.name, status=status)

    def events(self, job: str) -> Iterator[Json]:
        return self.connection.events(quote(job, safe=""))

    def wait(self, job: str) -> responses.Job:
        return responses.Job.model_validate(self.connection.wait(quote(job, safe="")))

    def cancel(self, job: str) -> responses.Job:
        return self._ask(responses.Job, "POST", _at("jobs", job, "cancel"))

    # Packs and reports

    def pack(self, id: str) -> responses.Pack:
        return self.production() if id == "production" else self._ask(responses.Pack, "GET", _at("packs", id))

    def packs(self, labels: Sequence[str] = ()) -> Iterator[responses.Pack]:
        return self._list(responses.Pack, "/packs", model=self.name, label=list(labels))

    def describe_pack(
        self, id: str, *, description: str | None = None, labels: Labels | None = None
    ) -> responses.Pack:
        self.connection.call("PATCH", _at("packs", id), _given(description=description, labels=labels))
        return self.pack(id)

    def pin(self, pack: str, pinned: bool = True) -> responses.Pack:
        return self._ask(responses.Pack, "PUT" if pinned else "DELETE", _at("packs", pack, "pin"))

    def file(self, pack: str, path: str, part: Literal["files", "adapter"] = "files") -> Iterator[bytes]:
        return self.connection.download(_at("packs", pack, part, *path.split("/")))

    def training(self, pack: str) -> Any:
        return self.connection.get(_at("packs", pack, "training"))

    def report(self, id: str) -> responses.Report:
        return self._ask(responses.Report, "GET", _at("reports", id))

    def newest_report(self, pack: str, kind: str = "gate") -> responses.Report:
        pack = self.production().id if pack == "production" else pack
        return self._ask(responses.Report, "GET", _at("packs", pack, "report"), params={"kind": kind})

    def reports(self) -> Iterator[responses.ReportSummary]:
        return self._list(responses.ReportSummary, "/reports", model=self.name)

    # Endpoints and loops

    def put_endpoint(self, name: str, url: str, model: str, **fields: Any) -> responses.Endpoint:
        return self._ask(
            responses.Endpoint, "PUT", _at("endpoints", name), _given(url=url, model=model, **fields)
        )

    def endpoints(self) -> Iterator[responses.Endpoint]:
        return self._list(responses.Endpoint, "/endpoints")

    def put_loop(self, name: str, roles: Json) -> responses.Loop:
        return self._ask(responses.Loop, "PUT", _at("loops", name), roles)

    def loop(self, name: str) -> responses.Loop:
        return self._ask(responses.Loop, "GET", _at("loops", name))

    def loops(self) -> Iterator[responses.Loop]:
        return self._list(responses.Loop, "/loops")

    # Running it

    def create_token(self, name: str, scopes: Sequence[str]) -> responses.NewToken:
        return self._ask(responses.NewToken, "POST", "/tokens", {"name": name, "scopes": scopes})

    def tokens(self) -> Iterator[responses.Token]:
        return self._list(responses.Token, "/tokens")

    def revoke_token(self, id: str) -> None:
        self.connection.send("DELETE", _at("tokens", id))

    def create_webhook(
        self, url: str, events: Sequence[str] | None = None, *, format: str | None = None
    ) -> responses.NewWebhook:
        return self._ask(
            responses.NewWebhook, "POST", "/webhooks", _given(url=url, events=events, format=format)
        )

    def webhooks(self) -> Iterator[responses.Webhook]:
        return self._list(responses.Webhook, "/webhooks")

    def rotate_webhook(self, id: str, overlap_hours: float | None = None) -> responses.NewWebhook:
        return self._ask(
            responses.NewWebhook, "POST", _at("webhooks", id, "rotate"), _given(overlap_hours=overlap_hours)
        )

    def delete_webhook(self, id: str) -> None:
        self.connection.send("DELETE", _at("webhooks", id))

    def deliveries(self, webhook: str) -> Iterator[responses.Delivery]:
        return self._list(responses.Delivery, _at("webhooks", webhook, "deliveries"))

    def redeliver(self, webhook: str, event: str) -> responses.Delivery:
        return self._ask(
            responses.Delivery, "POST", _at("webhooks", webhook, "deliveries", event, "redeliver")
        )

    def sign_in_link(self) -> str:
        return f"{self.connection.url}{self._ask(responses.SignInLink, 'POST', '/sign-in-links').path}"

    def workers(self) -> Iterator[responses.Worker]:
        return self._list(responses.Worker, "/workers")

    def changes(self, subject: str | None = None) -> Iterator[responses.Change]:
        return self._list(responses.Change, "/changes", subject=subject)
