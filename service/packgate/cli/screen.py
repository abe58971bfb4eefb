"""How things look in a terminal. Results go to standard output, and progress to standard error."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from packgate.reports import summaries
from packgate.schemas.responses import Report

console = Console(markup=False, highlight=False, emoji=False)
aside = Console(markup=False, highlight=False, emoji=False, stderr=True)
say = console.print

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def plain(value: Any) -> str:
    """A model's output, or a user's text, cannot move the cursor or set a colour."""
    text = "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return _CONTROL.sub("\ufffd", text)


def tell(text: str) -> None:
    aside.print(plain(text), style="dim", soft_wrap=True)


def record(fields: Mapping[str, Any]) -> None:
    width = max(map(len, fields))
    for name, value in fields.items():
        shown = [file["path"] for file in value] if name in ("files", "adapter") else value
        if shown not in (None, [], {}):
            say(f"{name:{width}}  {plain(shown)}", soft_wrap=True)


def listing(rows: Sequence[Mapping[str, Any]], columns: Sequence[str]) -> None:
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        cut = {name: str(row[name] or "")[:19].replace("T", " ") for name in row if name.endswith("_at")}
        table.add_row(*(plain(cut.get(name, row[name])) for name in columns))
    # One line to a row however narrow the window, so that an id can be copied or piped.
    Console(markup=False, highlight=False, emoji=False, width=10_000).print(table if rows else "None yet.")


def follow(events: Iterable[dict[str, Any]]) -> None:
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = [TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()]
    stage, what = None, None
    with Progress(*columns, console=aside, transient=True, disable=not aside.is_terminal) as bar:
        line = bar.add_task("waiting for a worker", total=None)
        for event in events:
            if event["stage"] != stage:
                tell(f"  {(stage := event['stage'])}")
                bar.reset(line, description=stage)
            if "message" in event:
                tell(f"  {event['message']}")
            if "done" in event:
                if what != (what := (event["what"], event["total"])) or not event["done"]:
                    bar.reset(line, completed=event["done"])
                loss = f", loss {event['loss']:.3f}" if "loss" in event else ""
                bar.update(line, description=what[0] + loss, completed=event["done"], total=what[1])


def report(found: Report, lost_shown: int = 5) -> None:
    table = Table("Suite", "Check", "Measured", "Verdict", box=box.SIMPLE_HEAD)
    for check in found.checks:
        table.add_row(check["suite"], check["type"], summaries.measured(check), check["verdict"])
    say(table)
    if lost := summaries.lost_anchors(found):
        table = Table("Lost anchor", "Production", "Candidate", "Why it fails", show_lines=True)
        for column in table.columns:
            column.overflow = "fold"
        for suite, one in lost[:lost_shown]:
            outputs = (one[side]["output"].strip() for side in ("production", "candidate"))
            table.add_row(
                *map(plain, (f"{suite} {one['id']}", *outputs, summaries.why_it_fails(one["candidate"])))
            )
        say(table)
        if len(lost) > lost_shown:
            say(f"{len(lost) - lost_shown} more: packgate report {found.pack} --lost {len(lost)}")
    for note in found.notes:
        say(note, style="dim")
    say(f"{found.verdict}. {summaries.sentence(found)}", style="bold green" if found.passed else "bold red")
