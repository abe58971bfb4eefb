"""What users write: gates, recipes, decoder settings and requests for jobs."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$", max_length=96)]


class Spec(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


class Decoding(Spec):
    max_new_tokens: int = Field(512, ge=1, le=32768)
    stop: list[Annotated[str, Field(min_length=1, max_length=100)]] = Field([], max_length=16)
    repetition_penalty: float = Field(1.0, ge=0.5, le=2)


class SuiteCheck(Spec):
    suite: Name
    when: Literal["before", "after"] = "before"
    """`after` makes it an audit, which runs after promotion and can roll it back."""


class Anchors(SuiteCheck):
    type: Literal["anchors"]
    min_rate: float = Field(1.0, gt=0, le=1)


class MetricCheck(SuiteCheck):
    metric: str = Field("pass@1", pattern=r"^pass@[1-9]\d{0,2}$")
    samples: int = Field(1, ge=1, le=256)
    temperature: float = Field(0, ge=0, le=2)

    @property
    def k(self) -> int:
        return int(self.metric.removeprefix("pass@"))

    @model_validator(mode="after")
    def _can_be_estimated(self) -> Self:
        if self.samples < self.k:
            raise ValueError(f"{self.metric} needs `samples` of at least {self.k}")
        if self.samples > 1 and self.temperature == 0:
            raise ValueError("more than one sample needs a `temperature` above 0")
        return self


class Compare(MetricCheck):
    type: Literal["compare"]
    margin: float = Field(0.01, gt=-1, lt=1)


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


class Rules(Spec):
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


class Recipe(Spec):
    rank: int = Field(32, ge=1, le=512)
    alpha: float = Field(64, gt=0, le=4096)
    layers: Literal["upper", "all", "attention"] = "upper"
    """The linear layers of the upper half of the blocks, of all blocks, or of their attention."""
    learning_rate: float | None = Field(None, gt=0, le=0.1)
    """Left out, it is 0.072 over the square root of the model's width, and at most 0.003."""
    epochs: int = Field(5, ge=1, le=1000)
    min_steps: int | None = Field(None, ge=0, le=100_000)
    """A small curriculum gets more epochs, to reach this many steps: 30, or up to 300 for a toy model."""
    batch_size: int = Field(4, ge=1, le=1024)
    """Failures per step; or rows per step, where batches are not stratified."""
    anchor_repeats: int | None = Field(None, ge=0, le=1000)
    """How often each anchor comes in an epoch, at least. 0 trains on failures alone."""
    stratified: bool = True
    """Put anchors in every step, with the suites taking turns."""
    anchors_per_step: int = Field(1, ge=1, le=1024)
    anchor_weight: float = Field(1, ge=0, le=100)
    kl: float = Field(0, ge=0, le=100)
    """Weight of a KL term against frozen production, on the anchors."""
    spare_kl: float = Field(3, ge=0, le=100)
    """The same on production's answers to spare prompts."""
    spare_per_step: int = Field(3, ge=1, le=1024)
    own_prompts: int = Field(512, ge=0, le=10_000)
    """With no `spare` dataset, the model tries to write up to this many spare prompts."""
    even_rows: bool = True
    """Weigh each failure alike, and not by the length of its reference."""
    lead: float = Field(3, ge=0, le=50)
    """Nudge production's distribution until each wanted token leads by this much. 0 is cross-entropy."""
    steering: int = Field(128, ge=0, le=1024)
    """How many directions, shared by all inputs, the adapter is steered away from."""
    repair_steps: int = Field(60, ge=0, le=100_000)
    """The budget for training further on anchors that were lost or are barely held."""
    seed: int = Field(0, ge=0, lt=2**32)


class JobRequest(Spec):
    model: Name = "default"
    base: str | None = Field(None, max_length=200)
    """The id of a stored pack."""
    promote: bool = True


class ImportRequest(JobRequest):
    source: str = Field(min_length=1, max_length=1000, pattern=r"^[^\x00]*$")
    """A Hugging Face id, or the absolute path of a folder under PACKGATE_IMPORT_ROOTS."""
    decoding: Decoding = Decoding()


class SurgeryRequest(JobRequest):
    suites: list[Name] | None = Field(None, min_length=1, max_length=200)
    recipe: Recipe = Recipe()
    spare: Name | None = None
    """A dataset of prompts, by name or digest, on which the pack should answer as before."""
