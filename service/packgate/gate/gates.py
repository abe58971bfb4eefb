"""Models and the versions of their gates."""

from collections.abc import Sequence

from sqlmodel import Session, col, select

from packgate.core.errors import Conflict, Invalid, NotFound, missing_is_invalid
from packgate.critics import loops
from packgate.data import suites
from packgate.data.suites import Opened
from packgate.data.tasks import Task
from packgate.schemas.checks import Anchors, Check, Compare, Floor, GateConfig, loop_of
from packgate.schemas.roles import Loop
from packgate.storage import changes
from packgate.storage.store import Store
from packgate.storage.tables import Gate, Model, Suite


def get_model(session: Session, name: str) -> Model:
    if not (model := Model.find(session, name=name)):
        raise NotFound(f"There is no model {name!r}.")
    return model


def current(session: Session, name: str) -> Gate:
    if not (gate := Gate.find(session, model=name)):
        raise Conflict(
            f'The model {name!r} has no gate. Give it one: PUT /models/{name} {{"suites": [...]}}.'
        )
    return gate


def version(session: Session, name: str, number: int) -> Gate:
    return session.exec(select(Gate).filter_by(model=name, version=number)).one()


def rules(session: Session, name: str) -> GateConfig:
    return GateConfig.model_validate(current(session, name).rules)


def naming(session: Session, *, suite: str | None = None, loop: str | None = None) -> list[Gate]:
    """The current gates that name the suite or the loop."""
    is_current = (col(Model.name) == Gate.model) & (col(Model.gate_version) == Gate.version)
    found = session.exec(select(Gate).join(Model, is_current))
    return [gate for gate in found if suite in gate.suites or loop in gate.loops]


def default_rules(named: Sequence[Suite]) -> GateConfig:
    checks: list[Check] = []
    for suite in named:
        checks.append(Anchors(type="anchors", suite=suite.name))
        if suite.holdout:
            checks.append(Compare(type="compare", suite=suite.name, margin=-0.02))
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


def tasks_for(check: Check, suite: Opened) -> list[Task]:
    if isinstance(check, Floor):
        return [task for task in suite.split(check.split) if check.tag is None or check.tag in task.tags]
    return suite.split("train" if isinstance(check, Anchors) else "holdout")


def _why_unmeasurable(check: Compare | Floor, suite: Opened) -> str | None:
    if not (tasks := tasks_for(check, suite)):
        split, tag = (check.split, check.tag) if isinstance(check, Floor) else ("holdout", None)
        return f"the suite {suite.name!r} has no {split} task" + (f" with the tag {tag!r}" if tag else "")
    if not check.k and not check.loop and suite.grader != "verdict":
        return f"{check.metric} needs a `loop`, or a suite with the verdict grader"
    labels = {"correct", "incorrect"} if check.loop else {task.label for task in tasks}
    if check.metric.startswith("recall:") and check.metric.removeprefix("recall:") not in labels:
        return f"no task has the label of {check.metric}"
    return None


def put(session: Session, store: Store, name: str, wanted: GateConfig | list[str], actor: str) -> Gate:
    """Set a model's gate: the given rules, or the default ones for the given suites."""
    checks = wanted.checks if isinstance(wanted, GateConfig) else []
    names = [check.suite for check in checks] if isinstance(wanted, GateConfig) else wanted
    with missing_is_invalid():
        named = {suite: suites.get(session, suite) for suite in names}
        looped = [loops.get(session, loop) for check in checks if (loop := loop_of(check))]
    for stored in looped:
        Loop.model_validate(stored.roles).critic_of(name)
    written = with_recall_floors(
        wanted if isinstance(wanted, GateConfig) else default_rules(list(named.values())), named
    )
    for number, check in enumerate(written.checks):
        if not isinstance(check, Anchors) and (
            why := _why_unmeasurable(check, suites.opened(store, named[check.suite]))
        ):
            raise Invalid(f"checks.{number} of the gate of {name!r} would have nothing to measure: {why}.")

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
        if all(
            getattr(old, part) == getattr(gate, part) for part in ("rules", "suites", "loops", "is_default")
        ):
            return old
    model.gate_version = gate.version
    session.add(model)
    session.flush()
    session.add(gate)
    changes.record(session, actor, "gate.changed", name, version=gate.version, suites=gate.suites)
    return gate


def renew(session: Session, store: Store, stale: list[Gate], actor: str) -> None:
    """After a change to a suite or loop that they name. A default gate gains or loses its `compare`."""
    for gate in stale:
        wanted = list(gate.suites) if gate.is_default else GateConfig.model_validate(gate.rules)
        put(session, store, gate.model, wanted, actor)
