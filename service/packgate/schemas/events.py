"""What webhooks announce."""

from typing import Annotated, Literal, get_args

from pydantic import Discriminator
from typing_extensions import TypedDict

Move = Literal["pack.promoted", "pack.rolled_back"]
JobEnding = Literal["job.succeeded", "job.failed", "job.cancelled"]
VariantOutcome = Literal["variant.promoted", "variant.rejected"]
EventType = Literal[Move, "pack.rejected", "pack.unaudited", VariantOutcome, JobEnding]
EVENT_TYPES: list[EventType] = list(get_args(EventType))


class Moved(TypedDict):
    model: str
    release: int
    pack: str
    digest: str
    previous: str | None
    actor: str
    reason: str | None


class Rejected(TypedDict):
    model: str
    release: int
    pack: str
    digest: str
    verdict: str
    job: str


class Unaudited(TypedDict):
    model: str
    release: int
    pack: str
    job: str
    error: str


class Judged(TypedDict):
    model: str
    release: int
    pack: str
    name: str
    variant: str
    """Its own id."""
    digest: str
    verdict: str


class Outcome(TypedDict):
    kind: str
    model: str
    pack: str | None
    dataset: str | None
    verdict: str | None
    promoted: bool
    note: str | None
    error: str | None


class Ended(Outcome):
    job: str
    release: int


class ReleaseEvent(TypedDict):
    """The alias moved. `pack` is production now."""

    type: Move
    data: Moved


class RejectionEvent(TypedDict):
    """A job's pack did not pass the gate."""

    type: Literal["pack.rejected"]
    data: Rejected


class AuditEvent(TypedDict):
    """An audit ended in an error, with no verdict. It is tried again while its pack is production."""

    type: Literal["pack.unaudited"]
    data: Unaudited


class VariantEvent(TypedDict):
    """A variant is now served with production, or did not pass the gate."""

    type: VariantOutcome
    data: Judged


class JobEvent(TypedDict):
    """A job ended."""

    type: JobEnding
    data: Ended


Event = Annotated[ReleaseEvent | RejectionEvent | AuditEvent | VariantEvent | JobEvent, Discriminator("type")]
