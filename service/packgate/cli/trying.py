"""`packgate try`: a pack's answer to a new prompt, beside production's."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from packgate.cli import common, outcome
from packgate.core.errors import PackgateError

if TYPE_CHECKING:
    from packgate.client import Client
    from packgate.schemas.responses.jobs import Said, Tried

app = common.group()


@app.command("try")
def try_pack(
    pack: Annotated[str, typer.Argument(help="A pack's id, or candidate.")],
    prompt: str,
    model: common.ModelName = "default",
    suite: Annotated[str | None, typer.Option(help="Ask as this suite does. Else the gate's first.")] = None,
    add: Annotated[
        str | None, typer.Option(metavar="REFERENCE", help="Add it to the suite, as a train task.")
    ] = None,
    as_json: common.AsJson = False,
) -> None:
    """Show a pack's answer to a prompt beside production's."""
    from packgate.cli import screen

    client = common.client(model)
    id = client.candidate().id if pack == "candidate" else pack
    job = outcome.finished(client, client.try_pack(id, prompt, suite))
    if job.status != "succeeded":
        raise PackgateError(f"The job {job.id} has no answers: {job.error or 'it was cancelled.'}")
    tried = client.answers(job.id)
    if as_json:
        print(tried.model_dump_json())
    else:
        sides = {"Production": tried.production, "Candidate": tried.candidate}
        screen.say("\n\n".join(_shown(name, said) for name, said in sides.items() if said))
    if add is not None:
        _add(client, tried, add)


def _shown(name: str, said: "Said") -> str:
    thought = f"It thought: {said.reasoning}\n" if said.reasoning else ""
    return f"{name}, {said.pack}:\n{thought}{said.output}"


def _add(client: "Client", tried: "Tried", reference: str) -> None:
    messages = [message.model_dump() for message in tried.messages]
    with TemporaryDirectory() as folder:
        file = Path(folder) / "task.jsonl"
        file.write_text(json.dumps({"messages": messages, "reference": reference, "split": "train"}))
        common.tell_upload(client.upload_suite(tried.suite, file, append=True))
