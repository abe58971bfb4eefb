"""Which reports the pages about many of them read: each release's scores, and the fragile anchors."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from pydantic_core import from_json
from sqlmodel import Session, col, func, select

from packgate.gate import gates
from packgate.packs import packs
from packgate.reports import history, summaries
from packgate.reports.history import Outline
from packgate.schemas import responses
from packgate.storage.store import Store
from packgate.storage.tables import Pack, Release, Report

ATTEMPTS_SHOWN = 12


@dataclass(frozen=True)
class Brief:
    """What is kept in memory of a report, which may be large."""

    headline: str | None
    sentence: str
    outline: Outline


@dataclass(frozen=True)
class Score:
    release: int
    value: float
    report: Report


def brief(store: Store, report: Report) -> Brief:
    return _brief(store, report.model_dump_json())


@lru_cache(maxsize=128)
def _brief(store: Store, row: str) -> Brief:
    """The row names the report's file, so an erasure makes another key."""
    report = packs.whole(store, Report.model_validate(from_json(row)))
    return Brief(summaries.headline(report), summaries.sentence(report), history.outline(report))


def across(
    session: Session, store: Store, model: str, oldest_first: Sequence[responses.Release]
) -> dict[str, list[Score]]:
    """For each score that today's gate measures."""
    scores: dict[str, list[Score]] = {name: [] for name in history.score_names(gates.rules(session, model))}
    for release in oldest_first:
        report, measured = _last_measured(session, store, release)
        for name in scores.keys() & measured.keys():
            scores[name].append(Score(release.number, measured[name], report))
    return {name: own for name, own in scores.items() if own}


def _last_measured(
    session: Session, store: Store, release: responses.Release
) -> tuple[Report, dict[str, float]]:
    """Up to the release's end. Each pack that is gated measures production again, on that day's suites."""
    in_production = select(Release.number).filter_by(pack=release.pack)
    # With an OR of these two, SQLite would read all of the model's reports.
    own = select(Report.seq).filter_by(pack=release.pack)
    rivals = select(Report.seq).filter_by(model=release.model).where(col(Report.release).in_(in_production))
    reports = (
        select(Report)
        .join(Pack, col(Pack.id) == Report.pack)
        .where(col(Report.seq).in_(own.union(rivals)), Report.release <= release.number)
        .where(Report.kind == "gate", col(Pack.variant).is_(None))
        .order_by(col(Report.seq).desc())
    )
    for report in session.exec(reports).all():
        outline = brief(store, report).outline
        if measured := outline.scores if report.pack == release.pack else outline.production_scores:
            return report, measured
    return packs.get_report(session, release.report), {}


def attempts(session: Session, store: Store, model: str) -> list[tuple[Report, Outline]]:
    """The last packs that were tried against another in production, oldest first, each by its last report."""
    against = (col(Release.model) == Report.model) & (col(Release.number) == Report.release)
    newest = (
        select(func.max(Report.seq))
        .join(Release, against)
        .join(Pack, col(Pack.id) == Report.pack)
        .where(Report.model == model, Report.kind == "gate", col(Pack.variant).is_(None))
        .where(Report.pack != Release.pack)
        .group_by(col(Report.pack))
    )
    last = select(Report).where(col(Report.seq).in_(newest)).order_by(col(Report.seq).desc())
    reports = session.exec(last.limit(ATTEMPTS_SHOWN)).all()
    return [(report, brief(store, report).outline) for report in reversed(reports)]
