"""Commands that delete, and the one that erases."""

import getpass
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from packgate.cli import common, data, operate, packs
from packgate.cli.common import AsJson, DryRun
from packgate.core.errors import Invalid

if TYPE_CHECKING:
    from packgate.schemas.responses.removal import Deleted, Erased

ROWS_SHOWN = 20

app = common.group()


@data.dataset.command("delete")
def delete_dataset(name: str, dry_run: DryRun = False, as_json: AsJson = False) -> None:
    """Delete every upload with this name or digest."""
    _show(common.client().delete_dataset(name, dry_run=dry_run), as_json)


@data.suite.command("delete")
def delete_suite(name: str, dry_run: DryRun = False, as_json: AsJson = False) -> None:
    """Delete every version of a suite that no gate names."""
    _show(common.client().delete_suite(name, dry_run=dry_run), as_json)


@packs.pack.command("delete")
def delete_pack(id: str, dry_run: DryRun = False, as_json: AsJson = False) -> None:
    """Delete a pack that was never released, with its variants and reports."""
    _show(common.client().delete_pack(id, dry_run=dry_run), as_json)


@packs.model.command("delete")
def delete_model(
    name: str,
    production: Annotated[str | None, typer.Option(help="The id of its production pack, if any.")] = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Delete a model, with its packs and all of its history."""
    _show(common.client(name).delete_model(production=production, dry_run=dry_run), as_json)


@app.command()
def erase(
    ids: Annotated[list[str] | None, typer.Argument(help="Of rows in --suite or --dataset.")] = None,
    suite: str | None = None,
    version: Annotated[int | None, typer.Option(help="Of the suite, if not its newest.")] = None,
    dataset: str | None = None,
    text: Annotated[list[str] | None, typer.Option(help="Erase each row that holds it. Repeat it.")] = None,
    reason: Annotated[str | None, typer.Option(help="Kept in the record of changes.")] = None,
    finish: Annotated[bool, typer.Option("--finish", help="Complete an erasure that broke off.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Take rows out of every stored version, curriculum, report and cached answer. It cannot be undone."""
    from packgate.cli import records, screen
    from packgate.maintenance import erase as erasing
    from packgate.maintenance.erase.rows import Named

    if bool(ids) != bool(suite or dataset) or (suite and dataset) or (version and not suite):
        raise Invalid("Name rows as in --suite NAME ID..., or as in --dataset NAME ID...")
    if finish == bool(ids or text) or (finish and dry_run):
        raise Invalid("Name rows, or give --text. --finish stands alone.")
    registry = operate._registry()
    if finish:
        return erasing.finish(registry)

    named = Named("suite" if suite else "dataset", suite or dataset or "", ids, version) if ids else None
    with tempfile.TemporaryDirectory(dir=registry.settings.home, prefix=".erase") as folder:
        plan = erasing.plan(registry, named, text or (), Path(folder))
        print(plan.found.model_dump_json() if as_json else records.plain("\n".join(_account(plan.found))))
        if dry_run:
            return screen.tell("That was a dry run. Nothing is erased.")
        if not yes and not typer.confirm("Erase them for good?", err=True):
            raise Invalid("Nothing is erased.")
        erasing.carry_out(registry, plan, f"{getpass.getuser()} (erase)", reason)
    screen.tell("Erased. Earlier backups still hold the rows.")


def _account(found: "Erased") -> Iterator[str]:
    from packgate.cli import uploads

    yield f"Rows to erase: {len(found.rows)}."
    yield from map(uploads.task_text, found.rows[:ROWS_SHOWN])
    if len(found.rows) > ROWS_SHOWN:
        yield "--json lists the others."
    yield from (f"From {place}: {count}." for place, count in found.files.items())
    yield f"Reports to change: {found.reports}. Cached answers to drop: {found.cached_answers}."
    yield f"Packs that were trained on them: {', '.join(found.trained_packs) or 'none'}."
    yield from (f"The text stays in {place}. Delete that suite to be rid of it." for place in found.left)


def _show(deleted: "Deleted", as_json: bool) -> None:
    if as_json:
        return print(deleted.model_dump_json())
    counts = deleted.model_dump(include={"versions", "reports", "releases", "jobs"})
    counts["packs and variants"] = len(deleted.packs)
    parts = ", ".join(f"{name}: {count}" for name, count in counts.items() if count)
    done = "Would delete" if deleted.dry_run else "Deleted"
    print(f"{done} the {deleted.kind} {deleted.name}" + (f" ({parts})." if parts else "."))
    if deleted.trained_packs:
        print(f"These packs were trained on it, and stay: {', '.join(deleted.trained_packs)}.")
