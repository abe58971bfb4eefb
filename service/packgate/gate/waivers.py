"""Waivers: an admin lets one digest lose named tasks against one release.

A waiver is part of a gate version, so the pack is gated again under it like any other.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import cast

from sqlmodel import Session

from packgate.core.errors import Conflict, Invalid, NotFound
from packgate.gate import gates, verdicts
from packgate.packs import packs
from packgate.schemas import responses
from packgate.schemas.responses.reports import Waiver
from packgate.storage import changes
from packgate.storage.tables import Gate, Pack, Release

IDS_IN_A_RELEASE = 10


def grant(
    session: Session,
    report: responses.Report,
    tasks: Sequence[str],
    suite: str | None,
    reason: str,
    actor: str,
) -> Gate:
    """Of the tasks that the report counts as lost. `suite` is needed only where two suites share an id."""
    _require_rejection(session, report)
    pack, gate = packs.get(session, report.pack), gates.current(session, report.model)
    granted = [
        Waiver(digest=pack.digest, release=report.release, suite=name, tasks=ids, reason=reason, actor=actor)
        for name, ids in _by_suite(report, tasks, suite).items()
    ]
    new = [waiver for waiver in granted if waiver not in _stored(gate)]
    if not new:
        return gate
    gate = gates.with_waivers(session, gate, [*_stored(gate), *new], actor)
    for waiver in new:
        detail = {"suite": waiver["suite"], "tasks": waiver["tasks"], "reason": reason}
        changes.record(
            session, actor, "gate.waived", pack.model, version=gate.version, pack=pack.id, **detail
        )
    return gate


def withdraw(session: Session, pack: Pack, actor: str) -> Gate:
    """The report that relied on them goes stale. A release that was made stays."""
    gate, release = gates.current(session, pack.model), gates.get_model(session, pack.model).release
    own = _granted(gate, pack.digest, release)
    if not own:
        raise NotFound(f"The pack {pack.id} has no waiver against the current release.")
    gate = gates.with_waivers(session, gate, [one for one in _stored(gate) if one not in own], actor)
    changes.record(session, actor, "gate.waivers_withdrawn", pack.model, version=gate.version, pack=pack.id)
    return gate


def in_force(session: Session, gate: Gate, pack: Pack, release: int) -> list[Waiver]:
    """Once the pack is promoted, its audit still compares it with the release that they were for."""
    own = _granted(gate, pack.digest, release)
    if Release.find(session, model=pack.model, number=release, pack=pack.id, kind="promote"):
        own += _granted(gate, pack.digest, release - 1)
    return own


def reason_for_release(session: Session, promoted: Sequence[Pack], reason: str | None) -> str | None:
    """The reason that was given, and what was waived for a pack and its variants, which move now."""
    model = gates.get_model(session, promoted[0].model)
    gate = gates.current(session, model.name)
    waived = [_in_words(one) for pack in promoted for one in _granted(gate, pack.digest, model.release)]
    return "; ".join(filter(None, [reason, *waived])) or reason


def _in_words(waiver: Waiver) -> str:
    ids = ", ".join(waiver["tasks"][:IDS_IN_A_RELEASE])
    if len(waiver["tasks"]) > IDS_IN_A_RELEASE:
        ids += f" and {len(waiver['tasks']) - IDS_IN_A_RELEASE} more"
    return f"{waiver['actor']} waived {ids} of {waiver['suite']}: {waiver['reason']}"


def _stored(gate: Gate) -> list[Waiver]:
    return cast(list[Waiver], gate.waivers)


def _granted(gate: Gate, digest: str, release: int) -> list[Waiver]:
    return [one for one in _stored(gate) if (one["digest"], one["release"]) == (digest, release)]


def _require_rejection(session: Session, report: responses.Report) -> None:
    """Only other waivers may have changed the gate since, so that an id still means the same task."""
    model, gate = gates.get_model(session, report.model), gates.current(session, report.model)
    then = gates.version(session, report.model, report.gate_version)
    is_current = report.release == model.release and gates.ask_the_same(then, gate)
    if is_current and not report.passed:
        return
    if is_current and then.version == gate.version:
        raise Conflict(f"The pack {report.pack} passed the gate, and needs no waiver.")
    raise Conflict(
        "The pack's report is stale: production or the gate has changed since. "
        f"Gate it with POST /packs/{report.pack}/gate, and waive what that report counts as lost."
    )


def _by_suite(report: responses.Report, tasks: Sequence[str], suite: str | None) -> dict[str, list[str]]:
    lost_in = defaultdict(list)
    for name, id in verdicts.losses(report.all_checks):
        if suite in (None, name):
            lost_in[id].append(name)

    by_suite = defaultdict(list)
    for id in dict.fromkeys(tasks):
        if not lost_in[id]:
            where = f" in {suite!r}" if suite else ""
            raise Invalid(f"tasks: the report {report.id} counts no lost task {id!r}{where}.")
        if len(lost_in[id]) > 1:
            raise Invalid(f"suite: {' and '.join(lost_in[id])} each have a lost task {id!r}. Name one.")
        by_suite[lost_in[id][0]].append(id)
    return by_suite
