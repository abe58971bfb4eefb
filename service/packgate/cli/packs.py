"""Commands for models, packs, reports and the alias."""

import json
import signal
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from packgate.cli import common, outcome
from packgate.cli.common import AsJson, Limit, ModelName, Reason
from packgate.cli.outcome import Junit, Markdown
from packgate.core.errors import Conflict, Invalid, NotFound

app, pack = common.group(), common.group("List, describe, download and pin packs.")
model = common.group("Set and show gates, and describe models.")

Description = Annotated[str | None, typer.Option(help="It replaces the one before.")]
NewLabels = Annotated[list[str] | None, typer.Option("--label", metavar="KEY=VALUE", help="Repeat it.")]
OldLabels = Annotated[list[str] | None, typer.Option(metavar="KEY", help="Remove this label. Repeat it.")]
WithLabels = Annotated[
    list[str] | None, typer.Option("--label", metavar="KEY[=VALUE]", help="Only those with it. Repeat it.")
]


@app.command()
def production(model: ModelName = "default", as_json: AsJson = False) -> None:
    """The pack that the alias names."""
    common.show(common.client(model).production(), as_json)


@app.command()
def report(
    id: Annotated[
        str | None, typer.Argument(help="Of a pack or a report. By default the newest report.")
    ] = None,
    kind: Annotated[str, typer.Option(help="Of a pack's reports: gate, audit or recheck.")] = "gate",
    lost: Annotated[int, typer.Option(min=0, help="Show this many lost tasks.")] = 5,
    model: ModelName = "default",
    markdown: Markdown = None,
    junit: Junit = None,
    as_json: AsJson = False,
) -> None:
    """Show a report, with its lost tasks side by side."""
    from packgate.cli import screen

    client = common.client(model)
    id = id or next((one.id for one in client.reports() if one.kind == kind), None)
    if not id:
        raise NotFound(f"The model {model!r} has no report yet.")
    found = client.report(id) if id.startswith("report_") else client.newest_report(id, kind)
    outcome.export(found, markdown, junit)
    print(found.model_dump_json()) if as_json else screen.report(found, lost)


@app.command()
def promote(pack: str, reason: Reason = None, as_json: AsJson = False) -> None:
    """Make a passing pack production."""
    common.show(common.client().promote(pack, reason), as_json)


@app.command()
def rollback(
    leave: Annotated[str | None, typer.Option("--from", help="Refuse unless this is production.")] = None,
    to: Annotated[str | None, typer.Option(help="By default the last good pack.")] = None,
    reason: Reason = None,
    model: ModelName = "default",
    as_json: AsJson = False,
) -> None:
    """Go back to an earlier production pack."""
    client = common.client(model)
    common.show(client.rollback(leave or client.production().id, to=to, reason=reason), as_json)


@app.command()
def releases(model: ModelName = "default", limit: Limit = 20, as_json: AsJson = False) -> None:
    """Every move of the alias."""
    common.show_list(
        common.client(model).releases(), "number kind pack actor reason created_at", limit, as_json
    )


@app.command()
def pull(
    folder: Annotated[Path, typer.Argument(file_okay=False)],
    watch: Annotated[
        bool, typer.Option("--watch", help="Go on, and follow every move of the alias.")
    ] = False,
    run: Annotated[str | None, typer.Option(help="A shell command to run after each switch.")] = None,
    restart: Annotated[
        str | None, typer.Option(help="A server to keep up, and restart at each switch.")
    ] = None,
    revision: Annotated[
        Literal["production", "candidate"], typer.Option(help="The candidate waits for a promotion.")
    ] = "production",
    variant: Annotated[str | None, typer.Option(help="Its variant of this name, such as q4.")] = None,
    keep: Annotated[int, typer.Option(min=2, help="Keep this many packs.")] = 3,
    model: ModelName = "default",
    as_json: AsJson = False,
) -> None:
    """Keep a verified copy of production, or of the candidate, in FOLDER/current."""
    from packgate.cli import screen
    from packgate.client.mirror import Mirror
    from packgate.client.pull import Follower
    from packgate.schemas.responses import Production

    def switched(pack: Production) -> None:
        standing = f"release {pack.release}" if revision == "production" else "the candidate"
        said = f"{folder / 'current'} is {pack.id}, {standing}."
        print(pack.model_dump_json() if as_json else said, flush=True)

    if restart and not watch:
        raise Invalid("--restart needs --watch.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    client = common.client(model)
    with Mirror.opened(client, folder, keep) as mirror:
        follower = Follower(client, mirror, run, restart, switched, screen.tell, revision, variant)
        if not watch:
            return follower.catch_up()
        try:
            with suppress(KeyboardInterrupt):
                follower.watch()
        finally:
            follower.stop_server()


@model.command("set")
def set_gate(
    name: str = typer.Argument("default"),
    suite: Annotated[
        list[str] | None, typer.Option(help="Ask for the default gate on it. Repeat it.")
    ] = None,
    gate: Annotated[Path | None, typer.Option(exists=True, dir_okay=False, help="A gate, as JSON.")] = None,
    as_json: AsJson = False,
) -> None:
    """Make a model, or change its gate."""
    if bool(suite) == bool(gate):
        raise Invalid("Give either --suite or --gate.")
    written = common.json_object(gate) if gate else {}
    config = written.get("gate", written)  # the file may be what `model show --json` printed
    common.show(common.client(name).set_gate(suites=suite or None, gate=config or None), as_json)


@model.command("show")
def show_model(name: str = typer.Argument("default"), as_json: AsJson = False) -> None:
    """A model, with its gate."""
    common.show(common.client(name).model(), as_json)


@model.command("list")
def list_models(label: WithLabels = None, limit: Limit = 100, as_json: AsJson = False) -> None:
    """All models."""
    columns = "name release gate_version created_at labels"
    common.show_list(common.client().models(label or ()), columns, limit, as_json)


@model.command("describe")
def describe_model(
    name: str = typer.Argument("default"),
    description: Description = None,
    label: NewLabels = None,
    unlabel: OldLabels = None,
    as_json: AsJson = False,
) -> None:
    """Change a model's description and labels."""
    common.show(common.client(name).describe_model(**_notes(description, label, unlabel)), as_json)


@pack.command("describe")
def describe_pack(
    id: str,
    description: Description = None,
    label: NewLabels = None,
    unlabel: OldLabels = None,
    model: ModelName = "default",
    as_json: AsJson = False,
) -> None:
    """Change a pack's description and labels."""
    notes, client = _notes(description, label, unlabel), common.client(model)
    common.show(client.describe_pack(client.pack(id).id, **notes), as_json)


def _notes(description: str | None, label: list[str] | None, unlabel: list[str] | None) -> dict[str, Any]:
    labels = dict.fromkeys(unlabel or ()) | common.pairs(label)
    if description is None and not labels:
        raise Invalid("Give --description, --label or --unlabel.")
    return {"description": description, "labels": labels}


@pack.command("list")
def list_packs(
    label: WithLabels = None, model: ModelName = "default", limit: Limit = 20, as_json: AsJson = False
) -> None:
    """A model's packs, rejected ones too."""
    columns = "id parent source pinned created_at labels"
    common.show_list(common.client(model).packs(label or ()), columns, limit, as_json)


@pack.command("show")
def show_pack(id: str, as_json: AsJson = False) -> None:
    """One pack."""
    common.show(common.client().pack(id), as_json)


@pack.command()
def download(
    id: str,
    folder: Annotated[Path, typer.Argument(file_okay=False)],
    adapter: Annotated[
        bool, typer.Option("--adapter", help="Its adapter, and not the merged model.")
    ] = False,
) -> None:
    """Write any pack's files to an empty folder."""
    from packgate.client import mirror
    from packgate.storage.incoming import receiving
    from packgate.storage.store import require_hash

    client = common.client()
    found = client.pack(id)
    files = found.adapter if adapter else found.files
    if not files:
        raise NotFound(f"The pack {id} was imported whole, and has no adapter.")
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise Conflict(f"{folder} is not empty. Name another folder.")
    for file in files:
        with receiving(folder) as incoming:
            for chunk in client.file(found.id, file["path"], "adapter" if adapter else "files"):
                incoming.write(chunk)
            require_hash(incoming.hasher, file["sha256"])
            incoming.move_to(mirror.place(folder, file), 0o644)


@pack.command()
def training(id: str) -> None:
    """The loss at each step, as JSON."""
    print(json.dumps(common.client().training(id)))


@pack.command()
def pin(id: str) -> None:
    """Have gc keep its weights."""
    common.client().pin(id)


@pack.command()
def unpin(id: str) -> None:
    """Let gc take its weights."""
    common.client().pin(id, False)
