"""`anchors`: the pack keeps the train tasks that production passes."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Literal, NotRequired

from pydantic import Field

from packgate.checks.base import CheckVerdict, Split, SuiteCheck, SuiteFinding
from packgate.checks.pairs import Changes, Pair, by_tag, changes


class AnchorsFinding(SuiteFinding, Changes):
    type: Literal["anchors"]
    min_rate: float
    anchors: int
    """The train tasks that production passes."""
    required: int
    """How many of them must be kept."""
    tags: dict[str, Changes]
    unasked: NotRequired[int]
    """The anchors that the candidate was not asked. Only a partial report has any."""


class Anchors(SuiteCheck):
    type: Literal["anchors"]
    min_rate: float = Field(1.0, gt=0, le=1)

    @property
    def reads(self) -> tuple[Split, str | None]:
        return "train", None

    def judge(self, pairs: Sequence[Pair], *, first: bool, unasked: int = 0) -> AnchorsFinding:
        """`unasked` anchors are taken as kept, so FAIL holds whatever their answers would be."""
        ids = changes(pairs)
        anchors = len(ids["kept"]) + len(ids["lost"]) + unasked
        required = math.ceil(Fraction(str(self.min_rate)) * anchors)
        verdict: CheckVerdict
        if first and pairs:
            verdict = "BASELINE"
        elif not anchors:
            verdict = "UNMEASURED"
        else:
            verdict = "SHIP" if anchors - len(ids["lost"]) >= required else "FAIL"
        return {
            "type": self.type,
            "min_rate": self.min_rate,
            "anchors": anchors,
            "required": required,
            "unasked": unasked,
            **ids,
            "tags": {tag: changes(tagged) for tag, tagged in by_tag(pairs).items()},
            **self._finding(pairs, verdict),
        }

    @staticmethod
    def measured(finding: AnchorsFinding) -> str:
        fixed, failures = len(finding["fixed"]), len(finding["fixed"]) + len(finding["failing"])
        if finding["verdict"] == "BASELINE":
            return f"passes {fixed} of {failures} train tasks"
        if finding.get("unasked"):
            asked = finding["anchors"] - finding["unasked"]
            return f"lost {len(finding['lost'])} of the first {asked} of {finding['anchors']} anchors"
        kept = f"kept {len(finding['kept'])} of {finding['anchors']}" if finding["anchors"] else "no anchors"
        return f"{kept}, fixed {fixed} of {failures}" if failures else kept

    @staticmethod
    def cause(finding: AnchorsFinding) -> str:
        count = f"at least {len(finding['lost'])}" if finding.get("unasked") else len(finding["lost"])
        lost = f"it lost {count} of {finding['anchors']} anchors in {finding['suite']}"
        allowed = finding["anchors"] - finding["required"]
        return f"{lost}, and may lose {allowed or 'none'}"
