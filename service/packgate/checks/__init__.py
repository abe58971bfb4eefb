"""The checks that a gate can have. Answers in, findings out: nothing here reads or writes anything.

A check's module has what its owner writes, what it finds, how it decides, and how it says so.
A new one is named in the unions below.
"""

from typing import Annotated, get_args

from pydantic import Field

from packgate.checks.anchors import Anchors, AnchorsFinding
from packgate.checks.compare import Compare, CompareFinding
from packgate.checks.drift import Drift, DriftFinding
from packgate.checks.floor import Floor, FloorFinding
from packgate.checks.regressions import Regressions, RegressionsFinding

OnSuite = Anchors | Compare | Floor | Regressions
AnyCheck = OnSuite | Drift
AnyFinding = AnchorsFinding | CompareFinding | FloorFinding | RegressionsFinding | DriftFinding

Check = Annotated[AnyCheck, Field(discriminator="type")]
Finding = Annotated[AnyFinding, Field(discriminator="type")]

_BY_TYPE = {get_args(check.__annotations__["type"])[0]: check for check in get_args(AnyCheck)}


def measured(finding: Finding) -> str:
    """Its figures, in a few words."""
    words: str = _BY_TYPE[finding["type"]].measured(finding)
    return words


def cause(finding: Finding) -> str:
    """Why it is WEAK_PASS or FAIL."""
    words: str = _BY_TYPE[finding["type"]].cause(finding)
    return words
