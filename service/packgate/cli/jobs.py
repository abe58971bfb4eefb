"""Commands that start, follow and cancel jobs."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from packgate.cli import common, data, outcome, variants
from packgate.cli.common import (
    AsJson,
    Columns,
    Databases,
    Grader,
    Limit,
    ModelName,
    Replace,
    Script,
    System,
    Template,
)
from packgate.cli.outcome import Detach, Junit, Markdown, conclude
from packgate.core.errors import Conflict, Invalid, PackgateError

if TYPE_CHECKING:
    from packgate.client import Client
    from packgate.schemas.responses import Job, Model, Pack

app, job = common.group(), common.group("List, follow and cancel jobs.")

Promote = Annotated[bool, typer.Option(help="Let a passing pack become production.")]
Base = Annotated[str | None, typer.Option(help="A stored pack's id.")]
Recipe = Annotated[
    list[str] | None, typer.Option("--set", metavar="FIELD=VALUE", help="Of the recipe. Repeat it.")
]
Tokens = Annotated[int | None, typer.Option("--max-new-tokens", help="512, or the base's.")]
Decoding = Annotated[
    list[str] | None,
    typer.Option(metavar="FIELD=VALUE", help="stop, repetition_penalty or template. Repeat it."),
]


@app.command()
def fix(
    source: Annotated[str, typer.Argument(help="A Hugging Face id, or a folder.")],
    tasks: Annotated[Path | None, common.file("Prompts, with what the grader needs.")] = None,
    new_base: Annotated[
        bool, typer.Option("--new-base", help="Teach SOURCE what production knows. It needs no tasks.")
    ] = False,
    grader: Grader = None,
    columns: Columns = None,
    template: Template = None,
    system: System = None,
    databases: Databases = None,
    script: Script = None,
    max_new_tokens: Tokens = None,
    decoding: Decoding = None,
    recipe: Recipe = None,
    model: ModelName = "default",
    markdown: Markdown = None,
    junit: Junit = None,
    as_json: AsJson = False,
) -> None:
    """Import a model, and run a surgery on a task file."""
    from packgate.cli import screen

    client, chosen = common.client(model), common.fields(recipe)
    known = _model(client) if any(one.name == model for one in client.models()) else None
    production = client.production() if known and known.production else None
    if new_base and not production:
        raise Conflict(f"--new-base is for a model with a production, and {model!r} has none.")
    if production and not new_base:
        _require_origin(client, production, source)
    if tasks:
        name = _suite_name(client, known, tasks)
        more = data.beside_tasks(columns, databases, script)
        more.update(template=template, system=system)
        # Run again, it keeps the tasks that were added since.
        common.tell_upload(client.upload_suite(name, tasks, grader, append=bool(known), holdout=0.3, **more))
        if not known:
            client.set_gate(suites=[name])
    elif not new_base or grader or columns or template or system or databases or script:
        raise Invalid("Name a file of tasks, as in packgate fix SOURCE tasks.jsonl.")

    base = None
    if not production:
        first = outcome.finished(client, _import(client, source, max_new_tokens, decoding))
        if not first.promoted:
            conclude(client, first, as_json, False, markdown, junit)
        if not as_json:
            screen.report(client.report(first.report or ""))
    elif new_base:
        limit = max_new_tokens or production.decoding.max_new_tokens
        # Untrained, it is likely to lose anchors. A rejected pack is stored, and can be a base.
        imported = outcome.finished(client, _import(client, source, limit, decoding, promote=False))
        if imported.status != "succeeded":
            conclude(client, imported, as_json, False, markdown, junit)
        base = imported.pack
        screen.tell(f"The new base is {base}. A surgery now teaches it production's anchors.")
    conclude(client, client.surgery(base=base, recipe=chosen), as_json, False, markdown, junit)


@app.command()
def push(
    source: Annotated[
        str,
        typer.Argument(help="An adapter's or a model's folder, a Hugging Face id, or a models:/ URI."),
    ],
    base: Annotated[
        str | None, typer.Option(help="An adapter's pack, if its config does not name it.")
    ] = None,
    variant: variants.Name = None,
    of: variants.Of = None,
    on_server: Annotated[bool, typer.Option("--on-server", help="The folder is the server's.")] = False,
    max_new_tokens: Tokens = None,
    decoding: Decoding = None,
    promote: Promote = True,
    model: ModelName = "default",
    detach: Detach = False,
    markdown: Markdown = None,
    junit: Junit = None,
    as_json: AsJson = False,
) -> None:
    """Send an adapter, a model or a variant through the gate."""
    client = common.client(model)
    if variant or of or source.lower().endswith(".gguf"):
        if base or max_new_tokens or decoding:
            raise Invalid(
                "A variant decodes as its pack does. Leave out --base, --max-new-tokens and --decoding."
            )
        started = variants.push(client, source, variant, of, promote=promote, upload=not on_server)
    else:
        _model(client)
        started = _import(client, source, max_new_tokens, decoding, base, promote, upload=not on_server)
    conclude(client, started, as_json, detach, markdown, junit)


@app.command()
def surgery(
    suite: Annotated[list[str] | None, typer.Option(help="By default those of the gate. Repeat it.")] = None,
    add: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="Failures to append to the suite first.")
    ] = None,
    tag: Annotated[str | None, typer.Option(help="For the added tasks.")] = None,
    replace: Replace = False,
    columns: Columns = None,
    spare: Annotated[str | None, typer.Option(help="A dataset of prompts to answer as before.")] = None,
    base: Base = None,
    recipe: Recipe = None,
    promote: Promote = True,
    model: ModelName = "default",
    detach: Detach = False,
    markdown: Markdown = None,
    junit: Junit = None,
    as_json: AsJson = False,
) -> None:
    """Train production on its failures, while it keeps its anchors."""
    client, chosen = common.client(model), common.fields(recipe)
    if add:
        names = suite or list(_model(client).suites)
        if len(names) != 1:
            raise Invalid(f"--add needs one --suite. The choice is {', '.join(names)}.")
        name = client.suite(names[0]).name  # a misspelt one must not become a new suite
        common.tell_upload(
            client.upload_suite(
                name, add, append=True, replace=replace, tag=tag, columns=common.pairs(columns)
            )
        )
    elif tag or columns or replace:
        raise Invalid("--tag, --map and --replace are for the file that --add names.")
    started = client.surgery(suites=suite or None, base=base, spare=spare, recipe=chosen, promote=promote)
    conclude(client, started, as_json, detach, markdown, junit)


@app.command()
def train(
    dataset: Annotated[str, typer.Argument(help="A stored dataset, or a file to upload.")],
    method: Annotated[str, typer.Option(help="sft or orpo.")] = "sft",
    columns: Columns = None,
    template: Template = None,
    system: System = None,
    base: Base = None,
    recipe: Recipe = None,
    min_gap: Annotated[float | None, typer.Option(help="Refuse preferences with a lower gap.")] = None,
    promote: Promote = True,
    model: ModelName = "default",
    detach: Detach = False,
    markdown: Markdown = None,
    junit: Junit = None,
    as_json: AsJson = False,
) -> None:
    """Train on a dataset, and gate the result."""
    client = common.client(model)
    file = Path(dataset)
    if file.is_file():
        uploaded = client.upload_dataset(
            _name_of(file), file, columns=common.pairs(columns), template=template, system=system
        )
        common.tell_upload(uploaded)
        dataset = uploaded.digest
    elif columns or template or system:
        raise Invalid(f"--map, --template and --system are for a file, and there is no file {dataset}.")
    started = client.train(
        dataset, method, base=base, recipe=common.fields(recipe), min_gap=min_gap, promote=promote
    )
    conclude(client, started, as_json, detach, markdown, junit)


@app.command("next")
def try_next(pack: str, detach: Detach = False, as_json: AsJson = False) -> None:
    """Send the job that a pack's report suggests."""
    client = common.client()
    conclude(client, client.try_next(client.newest_report(pack)), as_json, detach)


@app.command()
def rollouts(
    loop: str,
    suite: str,
    more: Annotated[list[str] | None, typer.Option("--set", metavar="FIELD=VALUE", help="Repeat it.")] = None,
    model: ModelName = "default",
    detach: Detach = False,
    as_json: AsJson = False,
) -> None:
    """Sample a critic in its loop, and make a preference dataset."""
    client = common.client(model)
    conclude(client, client.rollouts(loop, suite, **common.fields(more)), as_json, detach)


@app.command()
def gate(
    pack: str, detach: Detach = False, markdown: Markdown = None, junit: Junit = None, as_json: AsJson = False
) -> None:
    """Gate a stored pack again. This never promotes."""
    client = common.client()
    conclude(client, client.gate(pack), as_json, detach, markdown, junit)


@app.command()
def recheck(model: ModelName = "default", detach: Detach = False, as_json: AsJson = False) -> None:
    """Generate production's anchors again, with no cache."""
    client = common.client(model)
    conclude(client, client.recheck(), as_json, detach)


@job.command("list")
def list_jobs(
    status: str | None = None, model: ModelName = "default", limit: Limit = 20, as_json: AsJson = False
) -> None:
    """A model's jobs."""
    columns = "id kind status stage verdict created_at"
    common.show_list(common.client(model).jobs(status), columns, limit, as_json)


@job.command()
def show(id: str, as_json: AsJson = False) -> None:
    """One job."""
    common.show(common.client().job(id), as_json)


@job.command()
def follow(id: str, markdown: Markdown = None, junit: Junit = None, as_json: AsJson = False) -> None:
    """Follow a job to its end, and show its report."""
    client = common.client()
    conclude(client, client.job(id), as_json, False, markdown, junit)


@job.command()
def cancel(id: str, as_json: AsJson = False) -> None:
    """End a job that is queued or running."""
    common.show(common.client().cancel(id), as_json)


def _name_of(file: Path) -> str:
    return re.sub(r"[^A-Za-z0-9_-]+", "-", file.name.partition(".")[0]).strip("-_")[:64] or "tasks"


def _model(client: "Client") -> "Model":
    try:
        return client.model()
    except PackgateError as error:
        if error.status != 404:
            raise
        raise Conflict(
            f"{error} Give it a gate first: packgate model set {client.name} --suite NAME"
        ) from error


def _suite_name(client: "Client", known: "Model | None", tasks: Path) -> str:
    name = _name_of(tasks)
    # Another model's gate may name a suite of the plain name.
    if name not in (known.suites if known else ()) and any(one.name == name for one in client.suites()):
        name = f"{client.name}-{name}"[:96]
    if known and name not in known.suites:
        raise Conflict(
            f"The gate of {client.name!r} names {', '.join(known.suites)}, and not {name}. Add the tasks "
            f"with packgate surgery --add {tasks}, or start another model with --model NAME."
        )
    return name


def _require_origin(client: "Client", pack: "Pack", source: str) -> None:
    from packgate.packs import sources

    if Path(source).is_dir():
        source = str(sources.weights_folder(Path(source).resolve()))
    while pack.parent:
        pack = client.pack(pack.parent)
    if pack.source != source:
        raise Conflict(
            f"The model {client.name!r} comes from {pack.source}. To move it to {source}, run "
            f"packgate fix {source} --new-base. For a model of its own, add --model NAME."
        )


def _say_sending(path: Path) -> None:
    from packgate.cli import screen

    screen.tell(f"Sending {path.name}, {path.stat().st_size / 1e6:,.1f} MB")


def _import(
    client: "Client",
    source: str,
    max_new_tokens: int | None,
    decoding: list[str] | None,
    base: str | None = None,
    promote: bool = True,
    upload: bool = True,
) -> "Job":
    from packgate.packs import sources

    chosen = common.fields(decoding) | ({} if max_new_tokens is None else {"max_new_tokens": max_new_tokens})
    sent: Any = source
    if upload and sources.is_mlflow_uri(source):
        with sources.from_mlflow(source) as (name, folder):
            sent = client.upload_folder(folder, _say_sending) | {"name": name}
    elif upload and (Path(source).exists() or not sources.is_hub_id(source)):
        sent = client.upload_folder(Path(source), _say_sending)
    return client.import_pack(sent, base=base, decoding=chosen, promote=promote)
