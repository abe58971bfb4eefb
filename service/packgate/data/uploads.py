"""An uploaded file, made into a suite's next version."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from packgate.core.errors import Invalid
from packgate.data import apart, suites
from packgate.data.columns import lowered
from packgate.data.graders.sql import database_name
from packgate.data.suite_file import Upload, Writer, not_for_curators
from packgate.data.tasks import Assets
from packgate.schemas.responses.data import Changes, Reading
from packgate.schemas.suites import SuiteOptions
from packgate.storage.store import Store, sha256_of
from packgate.storage.tables import Suite


@dataclass(frozen=True)
class Draft:
    """A version that is known to be good, and not yet stored."""

    suite: Suite
    reading: Reading
    changes: Changes
    judges: set[str]  # the endpoints that its new tasks name
    files: list[Path]

    def put(self, store: Store) -> None:
        for path in self.files:
            with path.open("rb") as file:
                store.put(file)


def draft(store: Store, upload: Upload, previous: Suite | None, version: int, folder: Path) -> Draft:
    """The version that follows `previous`, with its files in `folder`."""
    earlier = SuiteOptions.model_validate(previous.options if previous else {})
    remembered = SuiteOptions.model_validate(earlier.model_dump(exclude=set(upload.forget)))
    options = remembered.model_copy(update=upload.options.model_dump(exclude_none=True))
    options.columns = remembered.columns | lowered(upload.options.columns)
    if upload.curated:
        _require_only_tasks(upload, previous, options)
        options = earlier  # nor is this file's mapping remembered
    if upload.replace and not upload.append:
        raise Invalid("replace: it is for `append`. Without that, the file replaces all tasks.")
    if upload.append and previous:
        if upload.grader not in (None, previous.grader):
            raise Invalid(f"grader: the suite's is {previous.grader!r}, and `append` cannot change it.")
        if remembered.template not in (None, options.template):
            raise Invalid("template: `append` cannot change the suite's. Upload all of its tasks again.")

    uploaded = {database_name(name): path for name, path in upload.databases.items()}
    kept = previous.databases if previous and (upload.append or not uploaded) else {}
    script = upload.script or (previous.script if previous else None)
    assets = Assets({name: store.path(sha256) for name, sha256 in kept.items()} | uploaded, script)
    old = store.path(previous.file) if previous else None
    grader = upload.grader or (previous.grader if previous else None)
    writer = Writer(upload, assets, remembered, old, (earlier.system, options.system))
    tasks = folder / "tasks.jsonl"
    written = apart.run(partial(writer.write, grader, tasks), [upload.file, old] if old else [upload.file])

    suite = Suite(
        name=upload.name,
        version=version,
        grader=written.grader,
        digest="",
        file=sha256_of(tasks),
        databases=kept | {name: sha256_of(path) for name, path in uploaded.items()},
        script=script,
        tasks=written.tasks,
        holdout=written.holdout,
        options=options.model_dump(exclude_defaults=True),
    )
    suite.digest = suites.digest_of(suite)
    return Draft(suite, written.reading, written.changes, written.judges, [tasks, *uploaded.values()])


def _require_only_tasks(upload: Upload, previous: Suite | None, options: SuiteOptions) -> None:
    if not (previous and upload.append):
        raise not_for_curators("this is no `append` to a suite that exists")
    before = SuiteOptions.model_validate(previous.options).model_dump(exclude={"columns"})
    changed = [name for name, value in before.items() if getattr(options, name) != value]
    changed += [name for name in ("script", "databases") if getattr(upload, name)]
    if changed:
        raise not_for_curators(f"this changes the suite's `{changed[0]}`")
