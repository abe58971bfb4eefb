"""Commands for a pack's variants."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from packgate.cli import common, outcome
from packgate.cli.common import AsJson, ModelName
from packgate.cli.outcome import Detach, Junit, Markdown
from packgate.core.errors import Invalid

if TYPE_CHECKING:
    from packgate.client import Client
    from packgate.schemas.responses import Job

variant = common.group("Make and list a pack's variants. push --variant sends one that you made.")

Name = Annotated[str | None, typer.Option(help="Send a GGUF file or a quantised folder, as this variant.")]
Of = Annotated[str | None, typer.Option(metavar="PACK", help="The variant's pack: an id, or production.")]


def push(
    client: "Client", source: str, name: str | None, of: str | None, *, promote: bool, upload: bool
) -> "Job":
    from packgate.cli import screen
    from packgate.packs import variant_sources

    def sending(path: Path) -> None:
        screen.tell(f"Sending {path.name}, {path.stat().st_size / 1e6:,.1f} MB")

    if not (name and of):
        raise Invalid("A variant needs a name and a pack. Give both: --variant NAME --of PACK")
    pack = client.pack(of)  # a misspelt one is refused before the upload
    sent: Any = source
    if upload:
        place = Path(source).absolute()
        sent = client.upload_files(str(place), variant_sources.local_files(str(place), [Path("/")]), sending)
    return client.add_variant(pack.id, name, sent, promote=promote)


@variant.command()
def make(
    pack: str,
    name: Annotated[str, typer.Argument(help="lora, or the name of one of the worker's converters.")],
    promote: Annotated[bool, typer.Option(help="Serve it if it passes, and its pack is production.")] = True,
    model: ModelName = "default",
    detach: Detach = False,
    markdown: Markdown = None,
    junit: Junit = None,
    as_json: AsJson = False,
) -> None:
    """Have a worker make a variant, and gate it."""
    client = common.client(model)
    started = client.add_variant(client.pack(pack).id, name, promote=promote)
    outcome.conclude(client, started, as_json, detach, markdown, junit)


@variant.command("list")
def list_variants(
    pack: str = typer.Argument("production"), model: ModelName = "default", as_json: AsJson = False
) -> None:
    """A pack's variants, rejected ones too."""
    client = common.client(model)
    found = client.variants(client.pack(pack).id)
    common.show_list(reversed(found), "id variant verdict served created_at", len(found), as_json)
