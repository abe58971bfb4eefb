"""Models and the versions of their gates."""

from collections.abc import Sequence

from sqlmodel import Session, col, select

from packgate import suites
from packgate.errors import Conflict, Invalid, NotFound
from packgate.specs import Anchors, Check, Compare, Floor, Rules
from packgate.store import Store
from packgate.suites import Opened
from packgate.tables import Gate, Model, Suite
from packgate.tasks import Task


def find_model(session: Session, name: str) -> Model | None:
    return session.exec(select(Model).where(Model.name == name)).first()


def get_model(session: Session, name: str) -> Model:
    if not (model := find_model(session, name)):
        raise NotFound(f"There is no model {name!r}.")
    return model


def current(session: Session, name: str) -> Gate:
    gate = session.exec(select(Gate).where(Gate.model == name).order_by(col(Gate.version).desc())).first()
    if not gate:
        raise Conflict(
            f'The model {name!r} has no gate. Give it one: PUT /models/{name} {{"suites": [...]}}.'
        )
    return gate


def version(session: Session, name: str, number: int) -> Gate:
    return session.exec(select(Gate).filter_by(model=name, version=number)).one()


def naming(session: Session, suite: str) -> list[Gate]:
    """The current gates that name a suite."""
    is_current = (col(Model.name) == Gate.model) & (col(Model.gate_version) == Gate.version)
    return [gate for gate in session.exec(select(Gate).join(Model, is_current)) if suite in gate.suites]


def default_rules(named: Sequence[Suite]) -> Rules:
    checks: list[Check] = []
    for suite in named:
        checks.append(Anchors(type="anchors", suite=suite.name))
        if suite.holdout:
            checks.append(Compare(type="compare", suite=suite.name, margin=-0.02))
    return Rules(accept="WEAK_PASS", checks=checks)


def tasks_for(check: Check, suite: Opened) -> list[Task]:
    if isinstance(check, Floor):
        return [task for task in suite.split(check.split) if check.tag is None or check.tag in task.tags]
    return suite.split("train" if isinstance(check, Anchors) else "holdout")


def put(session: Session, store: Store, name: str, wanted: Rules | list[str], actor: str) -> Gate:
    """Set a model's gate: the given rules, or the default ones for the given suites."""
    names = [check.suite for check in wanted.checks] if isinstance(wanted, Rules) else wanted
    try:
        named = {suite: suites.get(session, suite) for suite in names}
    except NotFound as error:
        raise Invalid(f"{error} Upload it first, with POST /suites.") from error
    rules = wanted if isinstance(wanted, Rules) else default_rules(list(named.values()))
    for number, check in enumerate(rules.checks):
        if not isinstance(check, Anchors) and not tasks_for(check, suites.opened(store, named[check.suite])):
            split, tag = (check.split, check.tag) if isinstance(check, Floor) else ("holdout", None)
            raise Invalid(
                f"checks.{number} of the gate of {name!r} would have nothing to measure: "
                f"the suite {check.suite!r} has no {split} task" + (f" with the tag {tag!r}." if tag else ".")
            )

    model = find_model(session, name) or Model(name=name)
    gate = Gate(
        model=name,
        version=model.gate_version + 1,
        rules=rules.model_dump(),
        suites={suite.name: suite.version for suite in named.values()},
        is_default=not isinstance(wanted, Rules),
        actor=actor,
    )
    if model.gate_version:
        old = current(session, name)
        if (old.rules, old.suites, old.is_default) == (gate.rules, gate.suites, gate.is_default):
            return old
    model.gate_version = gate.version
    session.add(model)
    session.flush()
    session.add(gate)
    return gate


def follow_suite(session: Session, store: Store, suite: str, actor: str) -> None:
    """Give each gate that names the suite its next version. A default gate gains or loses its `compare`."""
    for gate in naming(session, suite):
        wanted = list(gate.suites) if gate.is_default else Rules.model_validate(gate.rules)
        put(session, store, gate.model, wanted, actor)
