"""`drift`: outside its suites, the pack answers much as before."""

from typing import Literal

from pydantic import Field
from typing_extensions import TypedDict

from packgate.checks.base import BaseCheck, BaseFinding, CheckVerdict

Against = Literal["production", "imported"]
NAMES: dict[Against, str] = {"production": "production", "imported": "the imported model"}


class ChangedAnswer(TypedDict):
    prompt: str
    before: str
    """The start of the other pack's answer."""
    after: str
    share: float


class Distance(TypedDict):
    """How far the candidate is from another pack, on general prompts that no suite covers."""

    pack: str
    share: float
    """Of that pack's tokens, those that the candidate would change."""
    prompts: int
    tokens: int
    most_changed: list[ChangedAnswer]


class Distances(TypedDict):
    """Each is null where there is no such other pack, or its weights are gone."""

    production: Distance | None
    imported: Distance | None
    """The imported model that the candidate descends from."""


class DriftFinding(BaseFinding):
    type: Literal["drift"]
    suite: None
    max: float
    against: Against
    share: float | None


class Drift(BaseCheck):
    type: Literal["drift"]
    max: float = Field(ge=0, lt=1)
    """The largest share of tokens that the pack may change."""
    against: Against = "production"

    def judge(self, distances: Distances, *, first: bool) -> DriftFinding:
        distance = distances[self.against]
        share = distance["share"] if distance else None
        verdict: CheckVerdict
        if share is None:
            verdict = "UNMEASURED"
        elif share > self.max:
            verdict = "FAIL"
        else:
            verdict = "BASELINE" if first else "SHIP"
        return DriftFinding(
            type=self.type,
            suite=None,
            when=self.when,
            max=self.max,
            against=self.against,
            share=share,
            verdict=verdict,
            results=[],
        )

    @staticmethod
    def measured(finding: DriftFinding) -> str:
        if finding["share"] is None:
            return f"not measured against {NAMES[finding['against']]}"
        return share_in_words(finding["share"], finding["against"])

    @staticmethod
    def cause(finding: DriftFinding) -> str:
        return f"on general prompts it {Drift.measured(finding)}, and may change {finding['max']:.1%}"


def share_in_words(share: float, against: Against) -> str:
    return f"changes {share:.1%} of {NAMES[against]}'s tokens"
