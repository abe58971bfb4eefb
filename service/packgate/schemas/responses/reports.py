"""Reports. A field with a default, or one that is not required, is absent from some stored reports."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import BaseModel
from typing_extensions import TypedDict

from packgate.checks import Finding
from packgate.checks.base import Split, Verdict
from packgate.checks.drift import Distances
from packgate.checks.pairs import TaskResult
from packgate.schemas.requests import RolloutRequest, SurgeryRequest, TrainingRequest
from packgate.schemas.responses.view import View
from packgate.schemas.roles import Loop as Roles
from packgate.schemas.stored import WrittenFrom

NextPath = Literal["/surgeries", "/training-jobs", "/rollouts"]


class Tally(TypedDict):
    won: int
    """The candidate passes them, and production does not."""
    lost: int
    tasks: int
    passed: int
    """By the candidate."""


class Holdout(Tally):
    """Over the holdouts of all the suites that were measured, whatever the checks are."""

    tags: NotRequired[dict[str, Tally]]
    left_out: int
    """Tasks that do not count, as a pack or its ancestors trained on them."""
    candidates_tried: int
    """The packs that have met this holdout. The more, the likelier a lucky one."""


class Recall(TypedDict):
    tasks: int
    production: float | None
    candidate: float


class Confusion(TypedDict):
    reference: str
    answer: str
    production: int | None
    """How often production gave this answer."""
    candidate: int


class NotALabel(TypedDict):
    answer: str
    count: int


class Labels(TypedDict):
    """For a suite whose references are a small set of labels."""

    suite: str
    split: Split
    recall: dict[str, Recall]
    confusions: list[Confusion]
    """The candidate's commonest."""
    no_label: int
    """How many of the candidate's answers are no label at all."""
    not_labels: list[NotALabel]
    """The commonest of those."""


class Miss(TypedDict):
    suite: str
    id: str
    output: str
    reference: str | None
    reason: str | None


class Runtime(TypedDict):
    """What computed the answers. The fields about packgate's own engine may be absent with a `runner`."""

    device: NotRequired[str]
    dtype: NotRequired[str]
    """The pack's own, or float32 on a device that lacks it."""
    stored_dtype: str
    torch: NotRequired[str]
    transformers: NotRequired[str]
    tokenizers: NotRequired[str]
    peft: NotRequired[str]
    path: NotRequired[str]
    """How the engine batched the candidate's tasks: packed, padded, same length or one row."""
    path_reason: NotRequired[str]
    """Why they were not packed."""
    runner: NotRequired[str]
    """The runner that answered for the candidate, in place of packgate's own engine."""
    engine: NotRequired[str]
    """The runner's engine, such as llama-server."""
    engine_version: NotRequired[str]


class Waiver(TypedDict):
    """An admin's leave for one digest to lose these tasks, against one release."""

    digest: str
    release: int
    suite: str
    tasks: list[str]
    reason: str
    actor: str


class Waived(TypedDict):
    """A lost task that no check counted."""

    suite: str
    split: Split
    result: TaskResult
    reason: str
    actor: str


class AsVariant(TypedDict):
    """In a variant's report, `production` is the pack that it is of. This is its second comparison."""

    name: str
    of: str
    served: str | None
    """Production's variant of this name, if there is one."""
    checks: list[Finding]
    """The same checks, against `served`."""
    holdout: Tally | None


class NextRequest(TypedDict):
    why: str
    method: Literal["POST"]
    path: NextPath
    # It stays as it was written, with no defaults filled in. Its route validates it.
    body: Annotated[dict[str, Any], WrittenFrom(SurgeryRequest | TrainingRequest | RolloutRequest)]


class Findings(BaseModel, use_attribute_docstrings=True, defer_build=True):
    """The part of a report that lies in the store."""

    holdout: Holdout
    partial: bool = False
    """The gate stopped at lost anchors. The report has that check alone, no holdout, and never passes."""
    digest: str
    production: str | None
    checks: list[Finding]
    waived: list[Waived] = []
    variant: AsVariant | None = None
    labels: list[Labels] = []
    drift: Distances = Distances(production=None, imported=None)
    misses: list[Miss] = []
    """Where the pack passes no task at all, two of its outputs."""
    runtime: Runtime
    loops: dict[str, Roles]
    """Each loop as it ran, with its other roles pinned."""
    notes: list[str]
    next: NextRequest | None
    """After WEAK_PASS or FAIL, a request to try."""

    @property
    def all_checks(self) -> list[Finding]:
        """With a variant's second comparison."""
        return [*self.checks, *self.variant["checks"]] if self.variant else self.checks


class ReportSummary(View):
    id: str
    kind: Literal["gate", "audit", "recheck"]
    model: str
    pack: str
    gate_version: int
    release: int
    verdict: Verdict
    passed: bool


class Report(Findings, ReportSummary):
    """What a worker measured on one pack, under one gate version, against one release."""
