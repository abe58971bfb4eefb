"""How an adapter is trained. `docs/surgery.md` and `docs/training.md` explain each field."""

from typing import Literal

from pydantic import Field

from packgate.core.spec import Spec

Layers = Literal["upper", "all", "attention"]
# These run the answer, so a right one can look nothing like the reference.
CODE_GRADERS = ("python", "stdio", "sql")


class Optimising(Spec):
    rank: int = Field(16, ge=1, le=512)
    alpha: float = Field(32, gt=0, le=4096)
    layers: Layers = "all"
    """The linear layers of the upper half of the blocks, of all blocks, or of their attention."""
    learning_rate: float | None = Field(None, gt=0, le=0.1)
    """Left out, it is set by the model's width."""
    epochs: int = Field(3, ge=1, le=1000)
    min_steps: int | None = Field(None, ge=0, le=100_000)
    """A small set of rows gets more epochs, to reach this many steps."""
    max_steps: int | None = Field(None, ge=1, le=10_000_000)
    batch_size: int = Field(4, ge=1, le=1024)
    accumulation: int = Field(1, ge=1, le=1024)
    """A step has `batch_size` times this many rows, in as many passes as the memory needs."""
    warmup_steps: int | None = Field(None, ge=0, le=10_000_000)
    """Left out, a twentieth of the steps."""
    max_grad_norm: float = Field(1, gt=0, le=1000)
    checkpoint_steps: int = Field(50, ge=1, le=10_000_000)
    time_limit_hours: float | None = Field(None, gt=0, le=10_000)
    """Training then stops, and what it has reached is gated."""
    base_bits: Literal[4] | None = None
    """Train on a base that is quantised to so many bits (QLoRA). The pack is still merged unquantised."""
    seed: int = Field(0, ge=0, lt=2**32)


class TrainingRecipe(Optimising):
    beta: float = Field(0.1, ge=0, le=100)
    """The weight of ORPO's odds-ratio term."""


class Recipe(Optimising):
    """A surgery's. A field that is left out may be chosen from the data, in place of its default."""

    rank: int = Field(32, ge=1, le=512)
    alpha: float = Field(64, gt=0, le=4096)
    layers: Layers = "upper"
    epochs: int = Field(5, ge=1, le=1000)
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
    own_prompts: int = Field(768, ge=0, le=10_000)
    """With no `spare` dataset, the model tries to write up to this many spare prompts."""
    general_kl: float = Field(1, ge=0, le=100)
    """The weight of a KL term on general prompts, which the imported model writes. 0 turns it off."""
    general_per_step: int = Field(2, ge=1, le=1024)
    samples: int = Field(4, ge=0, le=64)
    """How many answers to a code or SQL failure are sampled. One that passes replaces the reference."""
    set_aside: float = Field(0, ge=0, lt=1)
    """This share of the failures, the hardest, is learnt only if the rest show that it would cost little."""
    even_rows: bool = True
    """Weigh each failure alike, and not by the length of its reference."""
    lead: float = Field(3, ge=0, le=50)
    """The margin, in logits, by which each wanted token should lead. 0 is cross-entropy."""
    steering: int = Field(128, ge=0, le=1024)
    """How many directions, shared by all inputs, the adapter is steered away from."""
    repair_steps: int = Field(60, ge=0, le=100_000)
    """The budget for training further on anchors that were lost or are barely held."""
