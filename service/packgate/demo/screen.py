"""How the demo looks."""

import json
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

LOST_SHOWN = 2

console = Console(markup=False, highlight=False, emoji=False)
say = console.print


def step(number: int, title: str) -> None:
    say()
    console.rule(Text(f"{number}. {title}", "bold"), align="left")


def request(path: str, body: dict[str, Any]) -> None:
    say(f"POST {path} {json.dumps(body)}", style="dim")


def follow(events: Iterable[dict[str, Any]]) -> None:
    columns = [TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()]
    stage = None
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        line = bar.add_task("starting", total=None)
        for event in events:
            if event["stage"] != stage:
                stage = event["stage"]
                say(f"  {stage}", style="dim")
                bar.reset(line, description=stage)
            if "done" in event:
                loss = f", loss {event['loss']:.3f}" if "loss" in event else ""
                bar.update(
                    line, description=event["what"] + loss, completed=event["done"], total=event["total"]
                )


def report(found: dict[str, Any]) -> None:
    table = Table("Suite", "Check", "Measured", "Verdict")
    for check in found["checks"]:
        table.add_row(check["suite"], check["type"], _measured(check), check["verdict"])
    say(table)
    anchors = [check for check in found["checks"] if check["type"] == "anchors"]
    lost = [result for check in anchors for result in check["results"] if result["id"] in check["lost"]]
    if lost:
        table = Table("Lost anchor", "Production", "Candidate", show_lines=True)
        for result in lost[:LOST_SHOWN]:
            table.add_row(
                result["id"], *(result[side]["output"].strip() for side in ("production", "candidate"))
            )
        say(table)
        say(f"Lost: {', '.join(result['id'] for result in lost)}.")
    say(f"Verdict: {found['verdict']}", style="bold green" if found["passed"] else "bold red")


def _measured(check: dict[str, Any]) -> str:
    if check["verdict"] == "BASELINE" and check["type"] == "anchors":
        return f"passes {len(check['fixed'])} of {len(check['results'])} train tasks"
    if check["verdict"] == "BASELINE":
        return f"passes {check['candidate']:.0%} of {check['tasks']} holdout tasks"
    if check["type"] == "anchors":
        failures = len(check["fixed"]) + len(check["failing"])
        return f"kept {len(check['kept'])} of {check['anchors']}, fixed {len(check['fixed'])} of {failures}"
    return "won {won}, lost {lost} of {tasks}: {delta:+.0%} ({low:+.0%} to {high:+.0%})".format(**check)


def how_to_look_around(home: Path) -> None:
    folder, command = shlex.quote(str(home)), shlex.quote(str(Path(sys.executable).with_name("packgate")))
    say(f"  PACKGATE_HOME={folder} {command} serve", soft_wrap=True)
    say(
        f'  curl -H "Authorization: Bearer $(cat {folder}/admin.token)" localhost:8000/reports',
        soft_wrap=True,
    )
    say("That folder holds three copies of the model. Delete it when you are done.")
