"""The Python client. A method takes the fields of its route, and a refusal raises `ApiError`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import quote

from packgate.client.admin import AdminCalls
from packgate.client.calls import Json, at, given
from packgate.client.connection import ApiError
from packgate.client.data import DataCalls
from packgate.schemas import responses

if TYPE_CHECKING:
    from packgate.schemas.responses.jobs import Tried

__all__ = ["ApiError", "Client"]

Labels = dict[str, str | None]


class Client(DataCalls, AdminCalls):
    """All that concerns one model is about `model`."""

    # Models, and the alias

    def set_gate(self, *, suites: Sequence[str] | None = None, gate: Json | None = None) -> responses.Model:
        return self._ask(responses.Model, "PUT", at("models", self.name), given(suites=suites, gate=gate))

    def model(self) -> responses.Model:
        return self._ask(responses.Model, "GET", at("models", self.name))

    def models(self, labels: Sequence[str] = ()) -> Iterator[responses.ModelSummary]:
        return self._list(responses.ModelSummary, "/models", label=list(labels))

    def describe_model(
        self, *, description: str | None = None, labels: Labels | None = None
    ) -> responses.Model:
        """A label whose value is None is removed."""
        self.connection.call("PATCH", at("models", self.name), given(description=description, labels=labels))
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
        return self._ask(responses.Release, "POST", at("packs", pack, "promote"), {"reason": reason})

    def rollback(self, leave: str, *, to: str | None = None, reason: str | None = None) -> responses.Release:
        body = {"model": self.name, "from": leave, "to": to, "reason": reason}
        return self._ask(responses.Release, "POST", "/packs/production/rollback", body)

    def releases(self) -> Iterator[responses.Release]:
        return self._list(responses.Release, "/releases", model=self.name)

    # Jobs

    def _start(self, path: str, **fields: Any) -> responses.Job:
        return self._ask(responses.Job, "POST", path, given(**{"model": self.name} | fields))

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
        body = given(name=name, source=source, promote=promote)
        return self._ask(responses.Job, "POST", at("packs", pack, "variants"), body)

    def variants(self, pack: str) -> list[responses.Variant]:
        """Oldest first."""
        listed = self.connection.get(at("packs", pack, "variants"))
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
        return self._ask(responses.Job, "POST", at("packs", pack, "gate"))

    def try_pack(self, pack: str, prompt: str, suite: str | None = None) -> responses.Job:
        return self._ask(responses.Job, "POST", at("packs", pack, "try"), given(prompt=prompt, suite=suite))

    def answers(self, job: str) -> Tried:
        from packgate.schemas.responses.jobs import Tried

        return self._ask(Tried, "GET", at("jobs", job, "answers"))

    def waive(
        self, pack: str, tasks: Sequence[str], reason: str, *, suite: str | None = None
    ) -> responses.Job:
        body = given(tasks=tasks, reason=reason, suite=suite)
        return self._ask(responses.Job, "POST", at("packs", pack, "waivers"), body)

    def withdraw_waivers(self, pack: str) -> None:
        self.connection.send("DELETE", at("packs", pack, "waivers"))

    def recheck(self) -> responses.Job:
        return self._start("/packs/production/recheck")

    def job(self, id: str) -> responses.Job:
        return self._ask(responses.Job, "GET", at("jobs", id))

    def jobs(self, status: str | None = None) -> Iterator[responses.Job]:
        return self._list(responses.Job, "/jobs", model=self.name, status=status)

    def events(self, job: str) -> Iterator[Json]:
        return self.connection.events(quote(job, safe=""))

    def wait(self, job: str) -> responses.Job:
        return responses.Job.model_validate(self.connection.wait(quote(job, safe="")))

    def cancel(self, job: str) -> responses.Job:
        return self._ask(responses.Job, "POST", at("jobs", job, "cancel"))

    # Packs and reports

    def pack(self, id: str) -> responses.Pack:
        return self.production() if id == "production" else self._ask(responses.Pack, "GET", at("packs", id))

    def packs(self, labels: Sequence[str] = ()) -> Iterator[responses.Pack]:
        return self._list(responses.Pack, "/packs", model=self.name, label=list(labels))

    def describe_pack(
        self, id: str, *, description: str | None = None, labels: Labels | None = None
    ) -> responses.Pack:
        self.connection.call("PATCH", at("packs", id), given(description=description, labels=labels))
        return self.pack(id)

    def pin(self, pack: str, pinned: bool = True) -> responses.Pack:
        return self._ask(responses.Pack, "PUT" if pinned else "DELETE", at("packs", pack, "pin"))

    def file(self, pack: str, path: str, part: Literal["files", "adapter"] = "files") -> Iterator[bytes]:
        return self.connection.download(at("packs", pack, part, *path.split("/")))

    def training(self, pack: str) -> Any:
        return self.connection.get(at("packs", pack, "training"))

    def report(self, id: str) -> responses.Report:
        return self._ask(responses.Report, "GET", at("reports", id))

    def newest_report(self, pack: str, kind: str = "gate") -> responses.Report:
        pack = self.production().id if pack == "production" else pack
        return self._ask(responses.Report, "GET", at("packs", pack, "report"), params={"kind": kind})

    def reports(self) -> Iterator[responses.ReportSummary]:
        return self._list(responses.ReportSummary, "/reports", model=self.name)
