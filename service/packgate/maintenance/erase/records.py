"""What else keeps a row's text or answers to it: reports, packs' records, the cache and the database."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from sqlalchemy import tuple_
from sqlmodel import Session, SQLModel, col, delete, select

from packgate.core.errors import Invalid, describe
from packgate.core.hashing import canonical
from packgate.data import leaks, suites
from packgate.data.suites import Opened
from packgate.gate import cache, gates
from packgate.maintenance.erase.rows import Cut
from packgate.maintenance.erase.sought import ERASED, Sought
from packgate.packs import packs
from packgate.schemas.responses.reports import Findings
from packgate.storage import tables
from packgate.storage.store import Store
from packgate.storage.tables import CachedGrade, CachedResult, Pack, Report, Suite

# Of an erased task, a report keeps what its counts and its verdict rest on.
_KEPT_OF_A_TASK = {"id", "suite", "reason"}
# The columns that can hold what a person or a model wrote, or a dataset's digest.
_COLUMNS: dict[type[SQLModel], tuple[str, ...]] = {
    tables.Change: ("detail",),
    tables.Dataset: ("stats",),
    tables.Event: ("data",),
    tables.Gate: ("rules",),
    tables.Job: ("request", "dataset", "note", "error"),
    tables.LoopVersion: ("roles",),
    tables.Model: ("description", "labels"),
    tables.Pack: ("description", "labels", "dataset"),
    tables.Progress: ("data",),
    tables.Release: ("reason",),
    tables.Reply: ("body",),
    tables.Suite: ("options",),
}


def reports_without(
    session: Session, store: Store, sought: Sought, cuts: dict[str, Cut], folder: Path
) -> dict[str, Path]:
    """The new file of each report that changes."""
    erased = {
        (name, version): {row["id"] for row in cuts[file].rows}
        for name, version, file in session.exec(select(Suite.name, Suite.version, Suite.file))
        if file in cuts
    }
    files = {}
    for report in session.exec(select(Report)).all():
        versions = gates.version(session, report.model, report.gate_version).suites
        ids = {name: erased[name, version] for name, version in versions.items() if (name, version) in erased}
        old = packs.findings(store, report)
        new = sought.blanked(_without_answers(old, ids, set()))
        if new == old:
            continue
        try:
            Findings.model_validate(new)
        except ValidationError as error:
            raise Invalid(f"Reports themselves have that text: {describe(error.errors())}.") from error
        files[report.id] = folder / report.id
        files[report.id].write_bytes(canonical(new))
    return files


def _without_answers(value: Any, by_suite: dict[str, set[str]], ids: set[str]) -> Any:
    """`ids` are the erased tasks of the suite that this part of a report is about."""
    if isinstance(value, list):
        return [_without_answers(inner, by_suite, ids) for inner in value]
    if not isinstance(value, dict):
        return value
    if isinstance(value.get("suite"), str):
        ids = by_suite.get(value["suite"], set())
    if isinstance(value.get("id"), str) and value["id"] in ids:
        return _emptied(value)
    if ids and "not_labels" in value:  # it does not say which tasks had these answers
        value = value | {"not_labels": []}
    return {name: _without_answers(inner, by_suite, ids) for name, inner in value.items()}


def _emptied(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: inner if name in _KEPT_OF_A_TASK else _emptied(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return []
    return ERASED if value and isinstance(value, str) else value


def trained_on_without(
    session: Session, store: Store, sought: Sought, folder: Path
) -> tuple[dict[str, Path], list[str]]:
    """The new file of each `trained_on` that changes, and the packs that were trained on the rows.

    Traces are text, and go. Fingerprints are hashes, and stay.
    """
    files, knows = {}, set()
    named = list(_newest_suites(session, store))
    for sha256 in session.exec(select(Pack.trained_on).distinct()):
        entries = set(json.loads(store.path(sha256).read_bytes()))
        traces = {one for one in entries if one.startswith(leaks.TRACE) and sought.is_in(one)}
        if traces or entries & sought.fingerprints:
            knows.add(sha256)
        if not traces:
            continue
        # A holdout task that the pack has seen in one of these must go on counting as seen.
        for suite in named:
            seen = suite.seen(traces)
            entries |= {task.fingerprint for task in suite.tasks if task.id in seen}
        files[sha256] = folder / sha256
        files[sha256].write_bytes(canonical(sorted(entries - traces)))
    trained = select(Pack.id).where(col(Pack.trained_on).in_(knows)).order_by(col(Pack.seq))
    return files, list(session.exec(trained))


@dataclass(frozen=True)
class KeptAnswers:
    generations: set[tuple[str, str]]  # a pack's digest, and a key
    grades: set[str]
    dropped: int


def kept_answers(session: Session, store: Store, sought: Sought, cuts: dict[str, Cut]) -> KeptAnswers:
    """A key does not say which task it is for. So only greedy answers to the remaining tasks are kept."""
    asked: dict[str, list[Any]] = {}
    for suite in _newest_suites(session, store):
        cut = cuts.get(suites.get(session, suite.name).file)
        erased = {row["id"] for row in cut.rows} if cut else set()
        for task in suite.tasks:
            if task.id not in erased:
                asked.setdefault(cache.generation_key(suite, task), []).append((suite, task))

    kept: set[tuple[str, str]] = set()
    spoilt: set[tuple[str, str]] = set()
    cached = select(CachedResult.digest, CachedResult.question, CachedResult.result)
    for digest, key, result in session.exec(cached.execution_options(yield_per=2000)):
        is_clean = key in asked and not sought.is_anywhere_in(result["answer"])
        (kept if is_clean else spoilt).add((digest, key))
    kept -= spoilt  # one runtime's answer may hold the text, and another's not

    grade_keys = set()
    for digest in {digest for digest, _ in kept}:
        for key, generation in cache.generations(session, digest, asked).items():
            for suite, task in asked[key] if (digest, key) in kept else ():
                grade_keys.add(cache.grade_key(suite, task, generation.answer, generation.cut_off))
    grades = cache.grades(session, grade_keys)
    clean = {key for key, grade in grades.items() if not sought.is_anywhere_in(asdict(grade))}
    return KeptAnswers(kept, clean, len(spoilt))


def drop_answers(session: Session, kept: KeptAnswers) -> None:
    key = tuple_(col(CachedResult.digest), col(CachedResult.question))
    stored = set(map(tuple, session.exec(select(CachedResult.digest, CachedResult.question))))
    for some in _batches(stored - kept.generations):
        session.exec(delete(CachedResult).where(key.in_(some)))
    for some in _batches(set(session.exec(select(CachedGrade.key))) - kept.grades):
        session.exec(delete(CachedGrade).where(col(CachedGrade.key).in_(some)))


def blank_columns(session: Session, sought: Sought) -> None:
    for table, columns in _COLUMNS.items():
        for row in session.exec(select(table)).all():
            for column in columns:
                old = getattr(row, column)
                new = sought.blanked(old, column)
                if new != old:
                    setattr(row, column, new)


def _newest_suites(session: Session, store: Store) -> Iterator[Opened]:
    for name in session.exec(select(Suite.name).distinct()).all():
        if suite := suites.latest(session, name):
            yield suites.opened(store, suite)


def _batches(keys: set[Any]) -> Iterator[list[Any]]:
    remaining = iter(keys)
    while batch := list(islice(remaining, 500)):
        yield batch
