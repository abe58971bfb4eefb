"""A gate as its owner writes it."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from packgate.core.spec import Name, Spec

Verdict = Literal["SHIP", "WEAK_PASS", "FAIL", "BASELINE"]


class SuiteCheck(Spec):
    suite: Name
    when: Literal["before", "after"] = "before"
    """`after` makes it an audit, which runs after promotion and can roll it back."""


class Anchors(SuiteCheck):
    type: Literal["anchors"]
    min_rate: float = Field(1.0, gt=0, le=1)


class MetricCheck(SuiteCheck):
    metric: str = Field("pass@1", pattern=r"^(pass@[1-9]\d{0,2}|accuracy|lowest_recall|recall:[\w-]+)$")
    loop: Name | None = None
    """Measure the pack as this loop's critic: pass@k is then that of the fixer's answers."""
    samples: int = Field(1, ge=1, le=256)
    temperature: float = Field(0, ge=0, le=2)

    @property
    def k(self) -> int | None:
        """None for a metric of labelled verdicts."""
        return int(self.metric.removeprefix("pass@")) if self.metric.startswith("pass@") else None

    @model_validator(mode="after")
    def _can_be_estimated(self) -> Self:
        if self.samples < (self.k or 1):
            raise ValueError(f"{self.metric} needs `samples` of at least {self.k}")
        if self.samples > 1 and self.temperature == 0:
            raise ValueError("more than one sample needs a `temperature` above 0")
        return self


class Compare(MetricCheck):
    type: Literal["compare"]
    margin: float = Field(0.01, gt=-1, lt=1)

    @model_validator(mode="after")
    def _is_a_mean_over_tasks(self) -> Self:
        if self.metric == "lowest_recall":
            raise ValueError("only a floor can read lowest_recall")
        return self


class Floor(MetricCheck):
    type: Literal["floor"]
    min: float | None = Field(None, ge=0, le=1)
    max_drop: float | None = Field(None, ge=0, le=1)
    split: Literal["train", "holdout"] = "holdout"
    tag: str | None = None

    @model_validator(mode="after")
    def _has_a_bound(self) -> Self:
        if self.min is None and self.max_drop is None:
            raise ValueError("a floor needs `min` or `max_drop`")
        return self


Check = Annotated[Anchors | Compare | Floor, Field(discriminator="type")]


class GateConfig(Spec):
    """A gate."""

    accept: Literal["SHIP", "WEAK_PASS"] = "SHIP"
    """The worst verdict that passes."""
    approve: bool = False
    """Leave every passing pack for a person to promote."""
    checks: list[Check] = Field(max_length=200)

    @model_validator(mode="after")
    def _guards_promotion(self) -> Self:
        if not any(check.when == "before" for check in self.checks):
            raise ValueError("a gate needs a check that runs before promotion")
        return self

    @property
    def own_suites(self) -> list[str]:
        """Those that the pack answers itself, and not as a loop's critic."""
        return list(dict.fromkeys(check.suite for check in self.checks if not loop_of(check)))


def loop_of(check: Check) -> str | None:
    return None if isinstance(check, Anchors) else check.loop
