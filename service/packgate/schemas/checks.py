"""A gate as its owner writes it. The checks themselves are in `packgate.checks`."""

from typing import Literal, Self

from pydantic import Field, model_validator

from packgate.checks import Check, OnSuite
from packgate.core.spec import Name, Spec


class VariantRule(Spec):
    runner: Name | None = None
    """The runner that answers for the variant, and for production's variant of that name."""
    required: bool = False
    """A pack is promoted only together with a passing variant of this name."""


class GateConfig(Spec):
    """A gate."""

    accept: Literal["SHIP", "WEAK_PASS"] = "SHIP"
    """The worst verdict that passes."""
    approve: bool = False
    """Leave every passing pack for a person to promote."""
    checks: list[Check] = Field(max_length=400)
    fail_fast: bool = False
    """Stop as soon as the pack has lost more anchors than it may. Its report is then partial."""
    runner: Name | None = None
    """A runner that the workers' operator has configured. Both packs answer through it."""
    variants: dict[Name, VariantRule] = Field({}, max_length=20)
    """By a variant's name, such as `q4`."""

    @model_validator(mode="after")
    def _guards_promotion(self) -> Self:
        if not any(check.when == "before" for check in self.suite_checks):
            raise ValueError("a gate needs a check that runs before promotion, on a suite")
        return self

    def runner_for(self, variant: str | None) -> str | None:
        """For a pack, or for a variant of this name. None is packgate's own engine."""
        return self.variants.get(variant, VariantRule()).runner if variant else self.runner

    @property
    def suite_checks(self) -> list[OnSuite]:
        return [check for check in self.checks if isinstance(check, OnSuite)]

    @property
    def own_suites(self) -> list[str]:
        """Those that the pack answers itself, and not as a loop's critic."""
        return list(dict.fromkeys(check.suite for check in self.suite_checks if not check.sampling.loop))
