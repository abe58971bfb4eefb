"""The command that waives lost tasks."""

from typing import Annotated

import typer

from packgate.cli import common, outcome
from packgate.cli.common import AsJson
from packgate.cli.outcome import Detach, Junit, Markdown
from packgate.core.errors import Invalid

app = common.group()


@app.command()
def waive(
    pack: str,
    tasks: Annotated[list[str] | None, typer.Argument(help="Ids that its report counts as lost.")] = None,
    reason: Annotated[str | None, typer.Option(help="Shown in the report, release and model card.")] = None,
    suite: Annotated[str | None, typer.Option(help="Where two suites have lost the same id.")] = None,
    withdraw: Annotated[bool, typer.Option("--withdraw", help="Take all its waivers back.")] = False,
    detach: Detach = False,
    markdown: Markdown = None,
    junit: Junit = None,
    as_json: AsJson = False,
) -> None:
    """Let one pack lose these tasks against today's production, and gate it again."""
    client = common.client()
    if withdraw:
        if tasks:
            raise Invalid("--withdraw takes back all of the pack's waivers. Name no task.")
        return client.withdraw_waivers(pack)
    if not tasks or not reason:
        raise Invalid("Name the lost tasks, and give a --reason.")
    outcome.conclude(client, client.waive(pack, tasks, reason, suite=suite), as_json, detach, markdown, junit)
