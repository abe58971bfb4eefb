"""Commands for suites and datasets, and those that grade and compare files with no server."""

import json
import sys
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import typer

from packgate.cli import common
from packgate.cli.common import (
    AsJson,
    Columns,
    Databases,
    DryRun,
    Grader,
    Limit,
    Replace,
    Script,
    System,
    Template,
)
from packgate.data.graders import GRADERS

app = common.group()
suite, dataset = common.group("Upload and read suites."), common.group("Upload and read datasets.")
Rows = Annotated[Path, common.file("JSON Lines, JSON, CSV, TSV, .xlsx or Parquet, gzipped or not.")]
Sought = Annotated[str | None, typer.Argument(help="In any value, in any letter case.")]
First = Annotated[int, typer.Option(min=1, help="Show this many.")]


def beside_tasks(columns: list[str] | None, databases: Path | None, script: Path | None) -> dict[str, Any]:
    files = [databases] if databases else []
    if databases and databases.is_dir():
        from packgate.data.graders.sql import SUFFIXES

        files = sorted(path for path in databases.rglob("*") if path.suffix.lower() in SUFFIXES)
    return {"columns": common.pairs(columns), "databases": files, "script": script}


@suite.command("upload")
def upload_suite(
    name: str,
    file: Rows,
    grader: Grader = None,
    append: Annotated[bool, typer.Option("--append", help="Keep the earlier tasks too.")] = False,
    replace: Replace = False,
    holdout: Annotated[
        float | None, typer.Option(help="The share held out: 0.3, or 0 with --append.")
    ] = None,
    tag: Annotated[str | None, typer.Option(help="For every task in the file.")] = None,
    columns: Columns = None,
    template: Template = None,
    system: System = None,
    databases: Databases = None,
    script: Script = None,
    judge: Annotated[str | None, typer.Option(help="An endpoint's name.")] = None,
    rubric: str | None = None,
    max_new_tokens: Annotated[
        int | None, typer.Option(help="For this suite, in place of the pack's.")
    ] = None,
    stop: Annotated[list[str] | None, typer.Option(help="Likewise. Repeat it.")] = None,
    forget: Annotated[
        list[str] | None, typer.Option(help="A remembered option not to inherit, such as system. Repeat it.")
    ] = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Make a suite, or its next version."""
    uploaded = common.client().upload_suite(
        name,
        file,
        grader,
        append=append,
        replace=replace,
        holdout=holdout,
        tag=tag,
        template=template,
        system=system,
        judge=judge,
        rubric=rubric,
        max_new_tokens=max_new_tokens,
        stop=stop or (),
        forget=forget or (),
        dry_run=dry_run,
        **beside_tasks(columns, databases, script),
    )
    common.show_upload(uploaded, as_json)


@suite.command("list")
def list_suites(limit: Limit = 100, as_json: AsJson = False) -> None:
    """Every version of every suite."""
    common.show_list(common.client().suites(), "name version grader tasks holdout created_at", limit, as_json)


@suite.command("show")
def show_suite(name: str, version: int | None = None, as_json: AsJson = False) -> None:
    """One suite."""
    common.show(common.client().suite(name, version), as_json)


@suite.command()
def tasks(name: str, version: int | None = None) -> None:
    """Print its tasks as JSON Lines, with their ids and splits."""
    sys.stdout.buffer.writelines(common.client().suite_tasks(name, version))


@suite.command("search")
def search_suite(
    name: str,
    text: Sought = None,
    split: Annotated[str | None, typer.Option(help="train or holdout.")] = None,
    tag: str | None = None,
    version: int | None = None,
    limit: First = 20,
    as_json: AsJson = False,
) -> None:
    """Show its tasks, or those that hold a text."""
    found = common.client().search_suite(name, text, split=split, tag=tag, version=version)
    _show_tasks(found, limit, as_json)


@suite.command()
def correct(
    name: str,
    id: str,
    reference: str,
    accept: Annotated[list[str] | None, typer.Option(help="A further right answer. Repeat it.")] = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Give one task another reference, in the suite's next version."""
    edited = common.client().correct_task(name, id, reference, accepted=accept or (), dry_run=dry_run)
    common.show_upload(edited, as_json)


@suite.command()
def remove(name: str, ids: list[str], dry_run: DryRun = False, as_json: AsJson = False) -> None:
    """Leave tasks out of the suite's next version. Earlier versions keep them: see erase."""
    common.show_upload(common.client().remove_tasks(name, ids, dry_run=dry_run), as_json)


@dataset.command("upload")
def upload_dataset(
    name: str,
    file: Rows,
    columns: Columns = None,
    template: Template = None,
    system: System = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Store rows to train on."""
    uploaded = common.client().upload_dataset(
        name, file, columns=common.pairs(columns), template=template, system=system, dry_run=dry_run
    )
    common.show_upload(uploaded, as_json)


@dataset.command("list")
def list_datasets(limit: Limit = 100, as_json: AsJson = False) -> None:
    """All datasets, and the curricula of surgeries."""
    common.show_list(common.client().datasets(), "name rows digest created_at", limit, as_json)


@dataset.command("show")
def show_dataset(name: str, as_json: AsJson = False) -> None:
    """One dataset, by name or digest."""
    common.show(common.client().dataset(name), as_json)


@dataset.command()
def rows(name: str) -> None:
    """Print its rows as JSON Lines."""
    sys.stdout.buffer.writelines(common.client().dataset_rows(name))


@dataset.command("search")
def search_dataset(name: str, text: Sought = None, limit: First = 20, as_json: AsJson = False) -> None:
    """Show its rows, or those that hold a text."""
    _show_tasks(common.client().search_dataset(name, text), limit, as_json)


def _show_tasks(found: Iterable[Any], limit: int, as_json: bool) -> None:
    from packgate.cli import records, uploads

    first = list(islice(found, limit))
    if as_json:
        print(json.dumps([task.model_dump() for task in first]))
    else:
        print(records.plain("\n".join(map(uploads.task_text, first))) or "None matches.")


@app.command()
def grade(
    suite: Annotated[Path, common.file("Tasks.")],
    outputs: Annotated[Path, common.file("Rows of id and output.")],
    grader: Annotated[str, typer.Option(help=", ".join(GRADERS))],
    columns: Columns = None,
    databases: Databases = None,
    script: Script = None,
    as_json: AsJson = False,
) -> None:
    """Grade ready outputs, with no server."""
    from packgate.gate import offline

    found = offline.grade(suite, outputs, grader, **beside_tasks(columns, databases, script))
    if as_json:
        return print(json.dumps(found))
    print(f"{found['passed']} of {found['total']} passed")
    for reason, count in Counter(row["reason"] for row in found["results"] if row["reason"]).most_common():
        print(f"  {reason}: {count}")
    if found["unanswered"]:
        print(f"Tasks without an output, which are not counted: {found['unanswered']}")


@app.command()
def compare(
    production: Annotated[Path, common.file("Rows of id and passed.")],
    candidate: Annotated[Path, common.file("The same for the candidate.")],
    margin: Annotated[float, typer.Option(min=-0.99, max=0.99)] = 0.01,
    as_json: AsJson = False,
) -> None:
    """Compare two sets of results as the gate does. The exit status is 0 only for SHIP."""
    from packgate.gate import offline

    found = offline.compare(production, candidate, margin)
    summary = (
        "{verdict}: {delta:+.1%} (95% interval {low:+.1%} to {high:+.1%}) on {tasks} tasks, "
        "{won} won and {lost} lost. Left out, as only one file has them: {left_out}."
    )
    print(json.dumps(found) if as_json else summary.format(**found))
    raise typer.Exit(0 if found["verdict"] == "SHIP" else 1)
