"""The `packgate` command. Each command imports what it needs, so that the others start quickly."""

import json
import os
import sys
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import ValidationError

from packgate.errors import PackgateError, describe

app = typer.Typer(help="A gated model registry.", no_args_is_help=True, pretty_exceptions_enable=False)

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def _file(help: str) -> Any:
    return typer.Argument(exists=True, dir_okay=False, help=help)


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
    """Run one more worker on the same PACKGATE_HOME."""
    from packgate import server

    command = server.worker_command()
    server.prepared().engine.dispose()
    os.execv(command[0], command)


@app.command()
def demo(seed: Annotated[int, typer.Option(min=0, help="The seed of both surgeries.")] = 0) -> None:
    """Import a small real model, reject one surgery, ship another and roll it back."""
    from packgate.demo import story

    story.tell(seed)


@app.command()
def admin_token() -> None:
    """Write a new admin token to PACKGATE_HOME. Earlier tokens work until they are revoked."""
    from packgate import server, tokens

    registry = server.prepared()
    tokens.write_admin_file(registry, only_if_none=False)
    print(registry.settings.home / tokens.ADMIN_FILE)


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
    try:
        app()
    except (PackgateError, OSError, UnicodeError, ValidationError) as error:
        # Only the settings are validated this far out.
        cause = (
            f"A PACKGATE_ setting is wrong: {describe(error.errors())}"
            if isinstance(error, ValidationError)
            else error
        )
        print(f"packgate: {cause}", file=sys.stderr)
        sys.exit(2)
