"""Routes for models and their gates."""

from typing import Annotated, Self

from fastapi import APIRouter
from pydantic import Field, model_validator
from sqlmodel import Session

from packgate.core.spec import Name, Spec
from packgate.gate import gates
from packgate.packs import packs
from packgate.schemas import responses
from packgate.schemas.checks import GateConfig
from packgate.server.api.access import CurrentRegistry, needs
from packgate.server.api.notes import LabelFilter, with_labels
from packgate.server.api.paging import Page, Paging
from packgate.server.auth.tokens import Caller
from packgate.storage.tables import Model

router = APIRouter(tags=["models"])


class ModelRequest(Spec):
    gate: GateConfig | None = None
    suites: list[Name] | None = Field(None, min_length=1, max_length=100)
    """Asks for the default gate on these suites."""

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        if (self.gate is None) == (self.suites is None):
            raise ValueError("give either `gate` or `suites`")
        return self


@router.put("/models/{name}")
def put_model(
    registry: CurrentRegistry, name: Name, request: ModelRequest, caller: Annotated[Caller, needs("admin")]
) -> responses.Model:
    with registry.write() as session:
        gates.put(session, registry.store, name, request.gate or request.suites or [], caller.name)
        return _shown(session, name)


@router.get("/models", dependencies=[needs("read")])
def list_models(paging: Paging, label: LabelFilter = None) -> Page[responses.ModelSummary]:
    return paging.of(Model, responses.ModelSummary, *with_labels(Model, label))


@router.get("/models/{name}", dependencies=[needs("read")])
def get_model(registry: CurrentRegistry, name: str) -> responses.Model:
    with registry.read() as session:
        return _shown(session, name)


def _shown(session: Session, name: str) -> responses.Model:
    model, gate = gates.get_model(session, name), gates.current(session, name)
    production, _ = packs.production(session, name)
    return responses.Model(
        **model.model_dump(),
        gate=GateConfig.model_validate(gate.rules),
        suites=gate.suites,
        loops=gate.loops,
        production=production.id if production else None,
    )
