"""The `packgate` command. Each command imports what it needs, so that the others start quickly."""

import json
import os
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from packgate.errors import run_command

if TYPE_CHECKING:
    from packgate.registry import Registry

app = typer.Typer(help="A gated model registry.", no_args_is_help=True, pretty_exceptions_enable=False)

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def _file(help: str) -> Any:
    return typer.Argument(exists=True, dir_okay=False, help=help)


def _registry() -> "Registry":
    from packgate.registry import Registry

    return Registry.opened()


@app.command()
def serve(
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    host: str = "127.0.0.1",
    worker: Annotated[bool, typer.Option(help="Run one worker beside the API.")] = True,
) -> None:
    """Migrate the database, then run the API and one worker."""
    from packgate import server

    server.serve(host, port, with_worker=worker)


@app.command()
def worker() -> None:
    """Run one more worker."""
    from packgate import server

    command = server.worker_command()
    os.execv(command[0], command)


@app.command()
def demo(seed: Annotated[int, typer.Option(min=0, help="The seed of both surgeries.")] = 0) -> None:
    """Import a small real model, reject one surgery, ship another and roll it back."""
    from packgate.demo import story

    story.tell(seed)


@app.command()
def admin_token() -> None:
    """Write a new admin token to PACKGATE_HOME. Earlier tokens work until they are revoked."""
    from packgate import tokens

    registry = _registry()
    tokens.write_admin_file(registry, only_if_none=False)
    print(registry.settings.home / tokens.ADMIN_FILE)


@app.command()
def verify(as_json: AsJson = False) -> None:
    """Check the promises against the database, and every stored file against its hash."""
    from packgate import verifying

    found = verifying.problems(_registry())
    print(json.dumps({"problems": found}) if as_json else "\n".join(found) or "All is well.")
    raise typer.Exit(1 if found else 0)


@app.command()
def gc(
    keep: Annotated[int, typer.Option(min=1, help="Keep the weights of this many releases per model.")] = 5,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be removed.")] = False,
    as_json: AsJson = False,
) -> None:
    """Remove the weights of old packs, and files that nothing names."""
    from packgate import collecting

    found = collecting.collect(_registry(), keep, dry_run=dry_run)
    if as_json:
        return print(json.dumps(vars(found)))
    print(f"{'Would remove' if dry_run else 'Removed'} {found.files} files, {found.bytes / 1e6:,.1f} MB.")
    print(f"Packs that lose their weights: {', '.join(found.packs) or 'none'}.")


@app.command()
def backup(folder: Annotated[Path, typer.Argument(file_okay=False)]) -> None:
    """Copy the database and the files to a folder, while it serves."""
    from packgate import backups

    backups.back_up(_registry(), folder)


@app.command()
def restore(folder: Annotated[Path, typer.Argument(exists=True, file_okay=False)]) -> None:
    """Fill a new installation from a backup."""
    from packgate import backups

    backups.restore(_registry(), folder)


@app.command()
def grade(
    suite: Annotated[Path, _file("Tasks.")],
    outputs: Annotated[Path, _file("Rows of id and output.")],
    grader: Annotated[str, typer.Option(help="exact, number, python, stdio, sql, json, script or verdict.")],
    databases: Annotated[Path | None, typer.Option(exists=True, help="A folder of SQLite files.")] = None,
    script: Annotated[Path | None, typer.Option(exists=True, dir_okay=False, help="Defines check().")] = None,
    as_json: AsJson = False,
) -> None:
    """Grade ready outputs, with no server."""
    from packgate import offline

    found = offline.grade(suite, outputs, grader, databases, script)
    if as_json:
        return print(json.dumps(found))
    print(f"{found['passed']} of {found['total']} passed")
    for reason, count in Counter(row["reason"] for row in found["results"] if row["reason"]).most_common():
        print(f"  {reason}: {count}")
    if found["unanswered"]:
        print(f"Tasks without an output, which are not counted: {found['unanswered']}")


@app.command()
def compare(
    production: Annotated[Path, _file("Rows of id and passed.")],
    candidate: Annotated[Path, _file("The same for the candidate.")],
    margin: Annotated[float, typer.Option(min=-0.99, max=0.99)] = 0.01,
    as_json: AsJson = False,
) -> None:
    """Compare two sets of results as the gate does. The exit status is 0 only for SHIP."""
    from packgate import offline

    found = offline.compare(production, candidate, margin)
    summary = (
        "{verdict}: {delta:+.1%} (95% interval {low:+.1%} to {high:+.1%}) on {tasks} tasks, "
        "{won} won and {lost} lost. Left out, as only one file has them: {left_out}."
    )
    print(json.dumps(found) if as_json else summary.format(**found))
    raise typer.Exit(0 if found["verdict"] == "SHIP" else 1)


def main() -> None:
    run_command(app)
