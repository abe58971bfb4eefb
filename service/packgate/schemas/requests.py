"""Requests for jobs."""

from typing import Annotated, Literal

from pydantic import Field

from packgate.core.spec import Name, Spec
from packgate.schemas.decoding import Decoding
from packgate.schemas.recipes import Recipe, TrainingRecipe

Place = Annotated[str, Field(min_length=1, max_length=1000, pattern=r"^[^\x00]*$")]
Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class JobRequest(Spec):
    model: Name = "default"
    base: str | None = Field(None, max_length=200)
    """The id of a stored pack."""
    promote: bool = True


class Upload(Spec):
    name: Place
    """Where it came from, by which an adapter can later name it as its base."""
    files: dict[Place, Sha256] = Field(max_length=1000)
    """By their paths in the folder. Each was sent to PUT /files/{sha256}."""


class ImportRequest(JobRequest):
    source: Place | Upload
    """A Hugging Face id, the absolute path of a folder under PACKGATE_IMPORT_ROOTS, or an upload."""
    decoding: Decoding = Decoding()

    @property
    def name(self) -> str:
        return self.source.name if isinstance(self.source, Upload) else self.source


class SurgeryRequest(JobRequest):
    suites: list[Name] | None = Field(None, min_length=1, max_length=200)
    recipe: Recipe = Recipe()
    spare: Name | None = None
    """A dataset of prompts, by name or digest, on which the pack should answer as before."""


class TrainingRequest(JobRequest):
    dataset: Name
    """A name or a digest."""
    method: Literal["sft", "orpo"]
    recipe: TrainingRecipe = TrainingRecipe()
    min_gap: float | None = Field(None, ge=-1, le=1)
    """Refuse a preference dataset whose `gap` is below this."""


class RolloutRequest(Spec):
    model: Name = "default"
    """The critic that is sampled."""
    base: str | None = Field(None, max_length=200)
    """Its pack, if not production."""
    loop: Name
    suite: Name
    name: Name | None = None
    """Of the dataset. Left out, it is the job's id."""
    samples: int = Field(8, ge=2, le=256)
    temperature: float = Field(1, gt=0, le=2)
    labels: Literal["two_stage", "verdict", "fix", "mixed"] = "two_stage"
    verdict_weight: float = Field(0.6, ge=0, le=1)
    """For `mixed`. The fix has the rest."""
    test_share: float = Field(0.1, ge=0, lt=1)
    chunk_size: int = Field(32, ge=8, le=10_000)
