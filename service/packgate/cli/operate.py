"""Commands that run and look after an installation."""

import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from packgate.cli import common
from packgate.cli.common import AsJson, Limit
from packgate.core.errors import NotFound

if TYPE_CHECKING:
    from packgate.storage.registry import Registry

app = common.group()


def _registry(*, served: bool = True) -> "Registry":
    """A mistyped setting opens a new, empty installation, in which all would be well."""
    from packgate.maintenance import upgrades
    from packgate.server.auth import tokens

    registry = upgrades.opened()
    with registry.read() as session:
        if served and not tokens.any_made(session):
            place = "PACKGATE_DATABASE_URL" if registry.settings.database_url else registry.settings.home
            raise NotFound(f"No server has run on {place}. Give this command the server's settings.")
    return registry


@app.command()
def serve(
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    host: str = "127.0.0.1",
    worker: Annotated[bool, typer.Option(help="Run one worker beside the API.")] = True,
) -> None:
    """Migrate the database, then run the API and one worker."""
    from packgate.server import serve

    serve.serve(host, port, with_worker=worker)


@app.command()
def worker(gpus: Annotated[int | None, typer.Option(min=1, help="How many GPUs it uses.")] = None) -> None:
    """Run one more worker."""
    from packgate.server import serve

    if gpus:
        os.environ["PACKGATE_GPUS"] = str(gpus)
    command = serve.worker_command()
    os.execv(command[0], command)


@app.command()
def demo(seed: Annotated[int, typer.Option(min=0, help="The seed of both surgeries.")] = 0) -> None:
    """Reject, ship and roll back a small real model."""
    from packgate.cli.demo import story

    story.tell(seed)


@app.command()
def admin_token() -> None:
    """Write a new admin token to PACKGATE_HOME. Earlier tokens work until they are revoked."""
    from packgate.client.connection import ADMIN_FILE
    from packgate.server.auth import tokens

    registry = _registry(served=False)
    tokens.write_admin_file(registry, only_if_none=False)
    print(registry.settings.home / ADMIN_FILE)


@app.command()
def verify(as_json: AsJson = False) -> None:
    """Check the database, and the hash of every stored file."""
    from packgate.maintenance import verify

    found = verify.problems(_registry())
    print(json.dumps({"problems": found}) if as_json else "\n".join(found) or "All is well.")
    raise typer.Exit(1 if found else 0)


@app.command()
def gc(
    keep: Annotated[int, typer.Option(min=1, help="Keep the weights of this many releases per model.")] = 5,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be removed.")] = False,
    as_json: AsJson = False,
) -> None:
    """Remove old weights, and files that nothing names."""
    from packgate.maintenance import gc

    found = gc.collect(_registry(), keep, dry_run=dry_run)
    if as_json:
        return print(json.dumps(vars(found)))
    print(f"{'Would remove' if dry_run else 'Removed'} {found.files} files, {found.bytes / 1e6:,.1f} MB.")
    print(f"Packs that lose their weights: {', '.join(found.packs) or 'none'}.")


@app.command()
def backup(folder: Annotated[Path, typer.Argument(file_okay=False)]) -> None:
    """Copy the database and the files to a folder, while it serves."""
    from packgate.maintenance import backups

    _exit_if_lacking(backups.back_up(_registry(), folder), "The database was saved")


@app.command()
def restore(folder: Annotated[Path, typer.Argument(exists=True, file_okay=False)]) -> None:
    """Fill a new installation from a backup."""
    from packgate.maintenance import backups

    _exit_if_lacking(backups.restore(_registry(served=False), folder), "The database was restored")


def _exit_if_lacking(problems: list[str], done: str) -> None:
    if problems:
        print(*problems, f"{done}, but not every file that it names.", sep="\n", file=sys.stderr)
        raise typer.Exit(1)


@app.command()
def workers(as_json: AsJson = False) -> None:
    """The workers that are alive, with their devices."""
    common.show_list(common.client().workers(), "id host pid device jobs", 10_000, as_json)


@app.command()
def changes(subject: str | None = None, limit: Limit = 20, as_json: AsJson = False) -> None:
    """Who changed a gate, a token or the alias."""
    common.show_list(
        common.client().changes(subject), "created_at actor action subject detail", limit, as_json
    )


@app.command()
def sign_in() -> None:
    """Print a link to the web pages, which works once."""
    print(common.client().sign_in_link())
