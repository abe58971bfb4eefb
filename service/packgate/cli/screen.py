"""How things look in a terminal. Results go to standard output, and progress to standard error."""

from collections.abc import Iterable
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from packgate.cli.records import plain
from packgate.reports import summaries, tables
from packgate.schemas.responses import Report

console = Console(markup=False, highlight=False, emoji=False)
aside = Console(markup=False, highlight=False, emoji=False, stderr=True)
say = console.print

ROWS_SHOWN = 15
REASONING_SHOWN = 600


def tell(text: str) -> None:
    aside.print(plain(text), style="dim", soft_wrap=True)


def follow(events: Iterable[dict[str, Any]]) -> None:
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = [TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()]
    stage, counting = None, None
    with Progress(*columns, console=aside, transient=True, disable=not aside.is_terminal) as bar:
        line = bar.add_task("waiting for a worker", total=None)
        for event in events:
            if event["stage"] != stage:
                stage = event["stage"]
                tell(f"  {stage}")
                bar.reset(line, description=stage)
            if "message" in event:
                tell(f"  {event['message']}")
            if "done" in event:
                what, done, total = event["what"], event["done"], event["total"]
                if counting != (what, total) or not done:
                    counting = (what, total)
                    bar.reset(line, completed=done)
                loss = f", loss {event['loss']:.3f}" if "loss" in event else ""
                bar.update(line, description=what + loss, completed=done, total=total)


def report(found: Report, lost_shown: int = 5) -> None:
    if headline := summaries.headline(found):
        say(headline, style="bold")
    if variant := summaries.variant(found):
        say(variant)
    if by_tag := tables.by_tag(found):
        _table(by_tag.head(ROWS_SHOWN))
    for table in filter(None, [*tables.of_checks(found), tables.waived(found)]):
        _table(table)
    for table in tables.details(found):
        _table(table.head(ROWS_SHOWN))
    _lost_tasks(found, lost_shown)
    if drift := summaries.drift(found):
        say(drift)
    say(plain(summaries.runtime(found)), style="dim")
    for note in found.notes:
        say(plain(note), style="dim")
    verdict = plain(f"{found.verdict}. {summaries.sentence(found)}")
    say(verdict, style="bold green" if found.passed else "bold red")


def _lost_tasks(found: Report, shown: int) -> None:
    lost = summaries.lost_tasks(found)
    rows = []
    for suite, result in lost[:shown]:
        both = [result["production"], result["candidate"]]
        why = summaries.why_it_fails(result["candidate"])
        rows.append([f"{suite} {result['id']}", *map(summaries.output, both), why])
        thoughts = [summaries.reasoning(answer)[:REASONING_SHOWN] for answer in both]
        if any(thoughts):
            rows.append(["  its reasoning", *thoughts, ""])
    if rows:
        _table(tables.Table("", ["Lost task", "Production", "Candidate", "Why it fails"], rows), ruled=True)
    if len(lost) > shown:
        say(f"{len(lost) - shown} more: packgate report {found.pack} --lost {len(lost)}")


def _table(table: tables.Table, *, ruled: bool = False) -> None:
    drawn = Table(*table.columns, box=box.HEAVY_HEAD if ruled else box.SIMPLE_HEAD, show_lines=ruled)
    for column in drawn.columns:
        column.overflow = "fold"
    for row in table.rows:
        drawn.add_row(*map(plain, row))
    if table.title:
        say(table.title)
    say(drawn)
