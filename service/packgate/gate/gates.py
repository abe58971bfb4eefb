"""Models and the versions of their gates."""

from collections.abc import Sequence

from sqlmodel import Session, col, select

from packgate.checks import Check
from packgate.checks.anchors import Anchors
from packgate.checks.base import SuiteCheck
from packgate.checks.compare import Compare
from packgate.checks.floor import Floor
from packgate.checks.metrics import MetricCheck
from packgate.checks.regressions import Regressions
from packgate.core.errors import Conflict, Invalid, NotFound, missing_is_invalid
from packgate.critics import loops
from packgate.data import suites
from packgate.data.suites import Opened
from packgate.data.tasks import Task
from packgate.schemas.checks import GateConfig
from packgate.schemas.responses.reports import Waiver
from packgate.schemas.roles import Loop
from packgate.storage import changes
from packgate.storage.store import Store
from packgate.storage.tables import Gate, Model, Suite


def get_model(session: Session, name: str) -> Model:
    model = Model.find(session, name=name)
    if not model:
        raise NotFound(f"There is no model {name!r}.")
    return model


def current(session: Session, name: str) -> Gate:
    gate = Gate.find(session, model=name)
    if not gate:
        raise Conflict(
            f'The model {name!r} has no gate. Give it one: PUT /models/{name} {{"suites": [...]}}.'
        )
    return gate


def version(session: Session, name: str, number: int) -> Gate:
    return session.exec(select(Gate).filter_by(model=name, version=number)).one()


def rules(session: Session, name: str) -> GateConfig:
    return GateConfig.model_validate(current(session, name).rules)


def _all_current(session: Session) -> Sequence[Gate]:
    is_current = (col(Model.name) == Gate.model) & (col(Model.gate_version) == Gate.version)
    return session.exec(select(Gate).join(Model, is_current)).all()


def naming(session: Session, *, suite: str | None = None, loop: str | None = None) -> list[Gate]:
    """The current gates that name the suite or the loop."""
    return [gate for gate in _all_current(session) if suite in gate.suites or loop in gate.loops]


def default_rules(named: Sequence[Suite]) -> GateConfig:
    checks: list[Check] = []
    for suite in named:
        checks.append(Anchors(type="anchors", suite=suite.name))
        if suite.holdout:
            checks.append(Compare(type="compare", suite=suite.name, margin=-0.02))
    checks += [Regressions(type="regressions", suite=suite.name) for suite in named if suite.holdout]
    return GateConfig(accept="WEAK_PASS", checks=checks)


def with_recall_floors(given: GateConfig, named: dict[str, Suite]) -> GateConfig:
    """A critic that always objects can score best. So its verdicts get a floor, if they have none."""
    floored = {
        (check.suite, check.loop) for check in given.checks if isinstance(check, Floor) and not check.k
    }
    added = {
        (check.suite, check.loop): Floor(
            type="floor",
            metric="lowest_recall",
            max_drop=0.1,
            **check.model_dump(include={"suite", "loop", "samples", "temperature", "when"}),
        )
        for check in given.checks
        if isinstance(check, Compare) and (check.loop or named[check.suite].grader == "verdict")
        if (check.suite, check.loop) not in floored
    }
    return given.model_copy(update={"checks": [*given.checks, *added.values()]})


def tasks_for(check: SuiteCheck, suite: Opened) -> list[Task]:
    split, tag = check.reads
    return [task for task in suite.split(split) if tag is None or tag in task.tags]


def _why_unmeasurable(check: SuiteCheck, suite: Opened) -> str | None:
    tasks = tasks_for(check, suite)
    if not tasks:
        split, tag = check.reads
        return f"the suite {suite.name!r} has no {split} task" + (f" with the tag {tag!r}" if tag else "")
    if not isinstance(check, MetricCheck):
        return None
    if not check.k and not check.loop and suite.grader != "verdict":
        return f"{check.metric} needs a `loop`, or a suite with the verdict grader"
    labels = {"correct", "incorrect"} if check.loop else {task.label for task in tasks}
    if check.label and check.label not in labels:
        return f"no task has the label of {check.metric}"
    return None


def _require_measurable(store: Store, name: str, written: GateConfig, named: dict[str, Suite]) -> None:
    for number, check in enumerate(written.checks):
        # Anchors may come later, with the suite's first train tasks.
        if not isinstance(check, SuiteCheck) or isinstance(check, Anchors):
            continue
        if why := _why_unmeasurable(check, suites.outline(store, named[check.suite])):
            raise Invalid(f"checks.{number} of the gate of {name!r} would have nothing to measure: {why}.")


def put(session: Session, store: Store, name: str, wanted: GateConfig | list[str], actor: str) -> Gate:
    """Set a model's gate: the given rules, or the default ones for the given suites."""
    checks = wanted.suite_checks if isinstance(wanted, GateConfig) else []
    names = [check.suite for check in checks] if isinstance(wanted, GateConfig) else wanted
    with missing_is_invalid():
        named = {suite: suites.get(session, suite) for suite in names}
        looped = [loops.get(session, check.sampling.loop) for check in checks if check.sampling.loop]
    for stored in looped:
        Loop.model_validate(stored.roles).critic_of(name)
    if isinstance(wanted, GateConfig):
        written = with_recall_floors(wanted, named)
        _require_measurable(store, name, written, named)
    else:
        written = with_recall_floors(default_rules(list(named.values())), named)

    model = Model.find(session, name=name) or Model(name=name)
    gate = Gate(
        model=name,
        version=model.gate_version + 1,
        rules=written.model_dump(),
        suites={suite.name: suite.version for suite in named.values()},
        loops={stored.name: stored.version for stored in looped},
        is_default=not isinstance(wanted, GateConfig),
        actor=actor,
    )
    if model.gate_version:
        old = current(session, name)
        if ask_the_same(old, gate) and old.is_default == gate.is_default:
            return old
    _make_current(session, model, gate)
    changes.record(session, actor, "gate.changed", name, version=gate.version, suites=gate.suites)
    return gate


def ask_the_same(one: Gate, other: Gate) -> bool:
    """Whatever their waivers. Stored rules lack the fields that came later, so those are filled in."""
    has_same_rules = GateConfig.model_validate(one.rules) == GateConfig.model_validate(other.rules)
    return has_same_rules and (one.suites, one.loops) == (other.suites, other.loops)


def with_waivers(session: Session, gate: Gate, waivers: list[Waiver], actor: str) -> Gate:
    """The version after the current `gate`, with these waivers. Any other change leaves them all behind."""
    unchanged = gate.model_dump(include={"model", "rules", "suites", "loops", "is_default"})
    following = Gate(
        **unchanged, version=gate.version + 1, waivers=[dict(one) for one in waivers], actor=actor
    )
    _make_current(session, get_model(session, gate.model), following)
    return following


def _make_current(session: Session, model: Model, gate: Gate) -> None:
    model.gate_version = gate.version
    session.add(model)
    session.flush()
    session.add(gate)


def renew(session: Session, store: Store, stale: list[Gate], actor: str) -> None:
    """After a change to what they name. A default gate gains or loses its holdout checks."""
    for gate in stale:
        wanted = list(gate.suites) if gate.is_default else GateConfig.model_validate(gate.rules)
        put(session, store, gate.model, wanted, actor)


def renew_defaults(session: Session, store: Store) -> None:
    """Give each default gate today's default checks. One that has them keeps its version."""
    renew(session, store, [gate for gate in _all_current(session) if gate.is_default], "upgrade")
