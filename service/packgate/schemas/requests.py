"""Requests for jobs, as users send them and as jobs keep them."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from packgate.core.spec import Name, Spec
from packgate.schemas.decoding import Decoding
from packgate.schemas.recipes import Recipe, TrainingRecipe
from packgate.schemas.roles import Loop

Place = Annotated[str, Field(min_length=1, max_length=1000, pattern=r"^[^\x00]*$")]
Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class Request(Spec):
    """What a job of one kind is asked to do."""

    kind: ClassVar[str]

    def stored(self) -> dict[str, Any]:
        return self.model_dump()

    def packs(self) -> list[str]:
        """The packs that it names, whose weights the job needs."""
        return []

    def files(self) -> list[str]:
        """The hashes of stored files that it alone may name."""
        return []


class PackRequest(Request):
    """For a job that makes a pack."""

    model: Name = "default"
    base: str | None = Field(None, max_length=200)
    """The id of a stored pack."""
    promote: bool = True

    def packs(self) -> list[str]:
        return [self.base] if self.base else []


class Upload(Spec):
    name: Place
    """Where it came from, by which an adapter can later name it as its base."""
    files: dict[Place, Sha256] = Field(max_length=1000)
    """By their paths in the folder. Each was sent to PUT /files/{sha256}."""


class ImportRequest(PackRequest):
    kind = "import"

    source: Place | Upload
    """A Hugging Face id, the absolute path of a folder under PACKGATE_IMPORT_ROOTS, or an upload."""
    decoding: Decoding = Decoding()

    @property
    def name(self) -> str:
        return self.source.name if isinstance(self.source, Upload) else self.source

    def stored(self) -> dict[str, Any]:
        """What is left out of `decoding` is inherited, so it must stay left out."""
        return self.model_dump() | {"decoding": self.decoding.model_dump(exclude_unset=True)}

    def files(self) -> list[str]:
        return list(self.source.files.values()) if isinstance(self.source, Upload) else []


class SurgeryRequest(PackRequest):
    kind = "surgery"

    suites: list[Name] | None = Field(None, min_length=1, max_length=200)
    recipe: Recipe = Recipe()
    spare: Name | None = None
    """A dataset of prompts, by name or digest, on which the pack should answer as before."""

    def stored(self) -> dict[str, Any]:
        """What is left out of `recipe` is chosen from the data, so it must stay left out."""
        return self.model_dump() | {"recipe": self.recipe.model_dump(exclude_unset=True)}


class TrainingRequest(PackRequest):
    kind = "training"

    dataset: Name
    """A name or a digest."""
    method: Literal["sft", "orpo"]
    recipe: TrainingRecipe = TrainingRecipe()
    min_gap: float | None = Field(None, ge=-1, le=1)
    """Refuse a preference dataset whose `gap` is below this."""

    def stored(self) -> dict[str, Any]:
        """A `batch_size` that is left out depends on the worker's device, so it must stay left out."""
        return self.model_dump(exclude={"recipe": {"batch_size"} - self.recipe.model_fields_set})


class NewVariant(Spec):
    name: Name
    source: Place | Upload | None = None
    """An upload, or an absolute path under PACKGATE_IMPORT_ROOTS: a GGUF file, or a quantised model's folder.

    Left out, a worker makes the variant: `lora` by itself, and any other with its converter of that name.
    """
    promote: bool = True


class VariantRequest(NewVariant, Request):
    kind = "variant"

    of: str
    """The id of its pack."""

    def packs(self) -> list[str]:
        return [self.of]

    def files(self) -> list[str]:
        return list(self.source.files.values()) if isinstance(self.source, Upload) else []


class Question(Spec):
    prompt: str = Field(min_length=1, max_length=100_000, pattern=r"^[^\x00]*$")
    suite: Name | None = None
    """Ask as this suite does, with its system prompt and limits. Left out, the gate's first suite."""


class TryRequest(Question, Request):
    """The job's `pack` answers, and so does production."""

    kind = "try"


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


class Pinned(Spec):
    """What all the chunks of a rollouts job see, whatever changes while they run."""

    suite_version: int
    pack: str
    critic: str
    loop: Loop


class PinnedRollouts(Request):
    kind = "rollouts"

    asked: RolloutRequest
    pinned: Pinned

    def packs(self) -> list[str]:
        return [self.pinned.pack, *packs_in(self.pinned.loop)]


class ChunkRequest(Request):
    kind = "chunk"

    start: int
    """The place of its first task, among the suite's train tasks."""


class GateRequest(Request):
    """The job's `pack` is all that it needs."""

    kind = "gate"


class ReleaseRequest(Request):
    """For a job that measures a release again."""

    release: int
    gate_version: int


class AuditRequest(ReleaseRequest):
    kind = "audit"


class RecheckRequest(ReleaseRequest):
    kind = "recheck"


KINDS: dict[str, type[Request]] = {
    request.kind: request
    for request in (
        ImportRequest,
        SurgeryRequest,
        TrainingRequest,
        VariantRequest,
        TryRequest,
        GateRequest,
        AuditRequest,
        RecheckRequest,
        PinnedRollouts,
        ChunkRequest,
    )
}


def packs_in(loop: Loop) -> list[str]:
    return [role.pack for role in (loop.planner, loop.fixer, *loop.critics.values()) if role.pack]
