"""What the commands share. They import what they need as they run, so that all of them start quickly."""

import json
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from packgate.cli import records
from packgate.core.errors import Invalid
from packgate.data.graders import GRADERS

if TYPE_CHECKING:
    from packgate.client import Client

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
ModelName = Annotated[str, typer.Option("--model", "-m", envvar="PACKGATE_MODEL", help="The model's name.")]
Limit = Annotated[int, typer.Option(min=1, help="List this many, newest first.")]
Reason = Annotated[str | None, typer.Option(help="Kept with the release.")]
Columns = Annotated[
    list[str] | None,
    typer.Option("--map", metavar="FIELD=COLUMN", help="Such as prompt=question. Repeat it."),
]
Databases = Annotated[Path | None, typer.Option(exists=True, help="An SQLite file, or a folder of them.")]
Script = Annotated[
    Path | None, typer.Option(exists=True, dir_okay=False, help="Defines check(task, output).")
]
System = Annotated[str | None, typer.Option(help="The system prompt, for rows that have none.")]
Template = Annotated[
    str | None, typer.Option(help="The prompt, with {{column}} where a column's value goes.")
]
Grader = Annotated[
    str | None,
    typer.Option(help=f"{', '.join(GRADERS)}. A new suite gets text, or what its fields call for."),
]
Replace = Annotated[bool, typer.Option("--replace", help="A row with a known id replaces that task.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only say what would happen.")]


def group(help: str | None = None, **options: Any) -> typer.Typer:
    # Without Rich, --help takes half the time.
    return typer.Typer(help=help, no_args_is_help=True, rich_markup_mode=None, **options)


def file(help: str) -> Any:
    return typer.Argument(exists=True, dir_okay=False, help=help)


def client(model: str = "default") -> "Client":
    from packgate.client import Client

    return Client(model=model)


def pairs(given: list[str] | None) -> dict[str, str]:
    if odd := [one for one in given or () if "=" not in one]:
        raise Invalid(f"{odd[0]!r} has no =. Write it as NAME=VALUE.")
    return dict(one.split("=", 1) for one in given or ())


def fields(given: list[str] | None) -> dict[str, Any]:
    """A value is JSON where it can be, and else text."""

    def value(text: str) -> Any:
        try:
            return json.loads(text)
        except ValueError:
            return text

    return {name: value(text) for name, text in pairs(given).items()}


def json_object(path: Path) -> dict[str, Any]:
    from packgate.packs.sources import read_json

    return read_json(path, str(path))


def show(item: Any, as_json: bool) -> None:
    if as_json:
        print(item.model_dump_json())
    else:
        records.record(item.model_dump(mode="json"))


def show_upload(uploaded: Any, as_json: bool) -> None:
    from packgate.cli import records, uploads

    print(uploaded.model_dump_json() if as_json else records.plain(uploads.account(uploaded)))


def tell_upload(uploaded: Any) -> None:
    """For a command whose result is a job's."""
    from packgate.cli import screen, uploads

    screen.tell(uploads.account(uploaded))


def show_list(items: Iterable[Any], columns: str, limit: int, as_json: bool) -> None:
    rows = [item.model_dump(mode="json") for item in islice(items, limit)]
    if as_json:
        print(json.dumps(rows))
    else:
        records.listing(rows, columns.split())
