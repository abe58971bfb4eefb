"""Routes that delete a dataset, a suite, a pack or a model."""

from typing import Annotated

from fastapi import APIRouter, Query

from packgate.maintenance import removal
from packgate.schemas.responses.removal import Deleted
from packgate.server.api.access import CurrentRegistry, needs
from packgate.server.auth.tokens import Caller

router = APIRouter(tags=["removal"])
Admin = Annotated[Caller, needs("admin")]
DryRun = Annotated[bool, Query(description="Say what would go, and delete nothing.")]


@router.delete("/datasets/{name}")
def delete_dataset(registry: CurrentRegistry, name: str, caller: Admin, dry_run: DryRun = False) -> Deleted:
    """Every upload with this name or digest, unless a job or a loop uses it."""
    with registry.write() as session:
        return removal.delete_dataset(session, name, caller.name, dry_run=dry_run)


@router.delete("/suites/{name}")
def delete_suite(registry: CurrentRegistry, name: str, caller: Admin, dry_run: DryRun = False) -> Deleted:
    """Every version, unless a gate or a job uses it."""
    with registry.write() as session:
        return removal.delete_suite(session, registry.store, name, caller.name, dry_run=dry_run)


@router.delete("/packs/{id}")
def delete_pack(registry: CurrentRegistry, id: str, caller: Admin, dry_run: DryRun = False) -> Deleted:
    """A pack that was never released, with its variants and reports."""
    with registry.write() as session:
        return removal.delete_pack(session, id, caller.name, dry_run=dry_run)


@router.delete("/models/{name}")
def delete_model(
    registry: CurrentRegistry,
    name: str,
    caller: Admin,
    production: Annotated[str | None, Query(description="The id of its production pack, if any.")] = None,
    dry_run: DryRun = False,
) -> Deleted:
    """With its packs, gates, reports, releases, jobs and events. Suites and datasets stay."""
    with registry.write() as session:
        return removal.delete_model(session, name, production, caller.name, dry_run=dry_run)
