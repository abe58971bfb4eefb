"""`packgate erase`: take rows out of everything that is stored, which is otherwise never changed.

A plan finds the rows, and writes each file that holds them again. Carrying it out is one transaction.
"""

import json
import mmap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlmodel import Session, col, func, select

from packgate.core.errors import Conflict
from packgate.data import dataset_file, stored, suites
from packgate.gate import gates
from packgate.jobs import jobs
from packgate.maintenance import contents
from packgate.maintenance.erase import records, rows
from packgate.maintenance.erase.rows import Cut, Named
from packgate.maintenance.erase.sought import Sought
from packgate.schemas.responses.removal import Erased
from packgate.storage import changes
from packgate.storage.registry import Registry
from packgate.storage.store import Store
from packgate.storage.tables import Change, Dataset, Job, Pack, Report, Suite

ACTION = "rows.erased"


@dataclass(frozen=True)
class Plan:
    found: Erased
    sought: Sought
    cuts: dict[str, Cut]  # by the hash of the file as it is
    reports: dict[str, Path]  # a report's id, and its new file
    trained_on: dict[str, Path]  # the hash of a pack's record, and the new file
    outputs: list[str]  # the jobs whose output goes
    answers: records.KeptAnswers
    state: list[Any]


def plan(registry: Registry, named: Named | None, texts: Sequence[str], folder: Path) -> Plan:
    """It changes nothing, and writes only in `folder`."""
    store = registry.store
    with registry.read() as session:
        sought, cuts = rows.find(session, store, named, texts, folder)
        for suite in _newest_suites(session):
            if suite.file in cuts and len(cuts[suite.file].rows) == suite.tasks:
                raise Conflict(f"That is every task of the suite {suite.name!r}. Delete the suite first.")
        reports = records.reports_without(session, store, sought, cuts, folder)
        trained_on, trained = records.trained_on_without(session, store, sought, folder)
        with_output = session.exec(select(Job).where(col(Job.output).is_not(None)))
        outputs = [job.id for job in with_output if _output_holds(store, job, sought)]
        answers = records.kept_answers(session, store, sought, cuts)
        found = Erased(
            rows=rows.distinct(cuts),
            files=_files(session, cuts),
            reports=len(reports),
            cached_answers=answers.dropped,
            trained_packs=trained,
            left=sorted(set(_beyond_reach(session, store, sought, texts))),
        )
        return Plan(found, sought, cuts, reports, trained_on, outputs, answers, _state(session))


def carry_out(registry: Registry, plan: Plan, actor: str, reason: str | None = None) -> None:
    store = registry.store
    with registry.read() as session:
        _require_unchanged(session, plan)
        named = contents.named_files(session)
    # Deleted rows, and the work of jobs that failed, lie in the store until gc takes them.
    unnamed = [one for one in store.listing() if one not in named and _may_hold(store, one, plan.sought)]
    for cut in plan.cuts.values():
        _put(store, cut.file)
    reports = {id: _put(store, file) for id, file in plan.reports.items()}
    trained_on = {old: _put(store, file) for old, file in plan.trained_on.items()}

    with registry.write() as session:
        _require_unchanged(session, plan)
        _cut_datasets(session, plan.cuts)
        _cut_suites(session, store, plan.cuts, actor)
        for report in session.exec(select(Report)):
            report.file = reports.get(report.id, report.file)
        for pack in session.exec(select(Pack)):
            pack.trained_on = trained_on.get(pack.trained_on, pack.trained_on)
        for id in plan.outputs:
            jobs.get(session, id).output = None
        records.drop_answers(session, plan.answers)
        records.blank_columns(session, plan.sought)
        session.flush()
        old_files = sorted({*named, *unnamed} - contents.named_files(session).keys())
        detail = {"rows": len(plan.found.rows), "trained_packs": plan.found.trained_packs, "files": old_files}
        changes.record(session, actor, ACTION, "store", reason=plan.sought.blanked(reason), **detail)
    finish(registry)


def finish(registry: Registry) -> None:
    """Remove the files and the database pages that erasures have replaced. It can be run again."""
    with registry.read() as session:
        details = session.exec(select(Change.detail).filter_by(subject="store", action=ACTION))
        replaced = {sha256 for detail in details for sha256 in detail["files"]}
        replaced -= contents.named_files(session).keys()
    for sha256 in replaced:
        registry.store.remove(sha256)
    registry.database.compact()


def _require_unchanged(session: Session, plan: Plan) -> None:
    # A worker holds tasks and answers in memory, and would write them back.
    for job in jobs.all_unfinished(session):
        raise Conflict(f"The job {job.id} is {job.status}. Wait until no job is, or cancel it.")
    if _state(session) != plan.state:
        raise Conflict("Something was stored or deleted meanwhile, so nothing was erased. Run erase again.")


def _state(session: Session) -> list[Any]:
    """It differs once anything that a plan has read may have changed."""
    newest = [session.exec(select(func.max(table.seq))).one() for table in (Suite, Dataset, Job, Change)]
    return [*newest, len(jobs.all_unfinished(session))]


def _newest_suites(session: Session) -> Sequence[Suite]:
    newest = select(func.max(Suite.seq)).group_by(Suite.name)
    return session.exec(select(Suite).where(col(Suite.seq).in_(newest))).all()


def _cut_suites(session: Session, store: Store, cuts: dict[str, Cut], actor: str) -> None:
    """What a gate measures has changed, so a suite also gets a new version, and earlier passes lapse."""
    changed = [suite for suite in _newest_suites(session) if suite.file in cuts]
    for suite in session.exec(select(Suite)).all():
        if cut := cuts.get(suite.file):
            suite.file = cut.sha256
            suite.tasks -= len(cut.rows)
            suite.holdout -= sum(row.get("split") == "holdout" for row in cut.rows)
            suite.digest = suites.digest_of(suite)
    session.add_all(suites.following(suite) for suite in changed)
    for suite in changed:
        gates.renew(session, store, gates.naming(session, suite=suite.name), actor)


def _cut_datasets(session: Session, cuts: dict[str, Cut]) -> None:
    for dataset in session.exec(select(Dataset)).all():
        if cut := cuts.get(dataset.digest):
            dataset.digest = cut.sha256
            dataset.rows -= len(cut.rows)
            # A curriculum's figures say what was trained on, and stay.
            if dataset.rows and dataset.stats.keys() & {"completions", "pairs"}:
                dataset.stats = dataset.stats | dataset_file.statistics(stored.each_task(cut.file))


def _files(session: Session, cuts: dict[str, Cut]) -> dict[str, int]:
    found = {}
    for name, version, file in session.exec(select(Suite.name, Suite.version, Suite.file)):
        if file in cuts:
            found[f"the suite {name}, version {version}"] = len(cuts[file].rows)
    for name, digest in session.exec(select(Dataset.name, Dataset.digest)):
        if digest in cuts:
            found[f"the dataset {name}, digest {digest[:12]}"] = len(cuts[digest].rows)
    return found


def _output_holds(store: Store, job: Job, sought: Sought) -> bool:
    assert job.output
    return sought.is_anywhere_in([job.request, json.loads(store.path(job.output).read_bytes())])


def _may_hold(store: Store, sha256: str, sought: Sought) -> bool:
    """Any file of a model's outputs may, since nothing says any more which tasks they answer."""
    if not b"".join(store.read(sha256, 0, min(1, store.size(sha256)))).startswith((b"{", b"[")):
        return False
    with store.path(sha256).open("rb") as lines:
        for line in lines:
            try:
                value = json.loads(line)
            except ValueError:
                return False  # a model's own file: ours have one value to a line
            if b'"output":' in line or sought.is_anywhere_in(value):
                return True
    return False


def _beyond_reach(session: Session, store: Store, sought: Sought, texts: Sequence[str]) -> Iterator[str]:
    """A suite's script and databases decide its grades, so only their owner can change them."""
    databases = {}
    for suite in session.exec(select(Suite)):
        if suite.script and sought.is_in(suite.script):
            yield f"the script of the suite {suite.name}"
        for name, sha256 in suite.databases.items():
            databases[sha256] = f"the database {name} of the suite {suite.name}"
    for sha256, place in databases.items() if texts else ():
        with store.path(sha256).open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
            if any(data.find(text.encode()) >= 0 for text in texts):
                yield place


def _put(store: Store, path: Path) -> str:
    with path.open("rb") as file:
        return store.put(file)
