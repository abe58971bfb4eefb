"""Following a job to its end, and making its verdict the exit status."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from packgate.core.errors import PackgateError, in_commands
from packgate.core.text import printable

if TYPE_CHECKING:
    from packgate.client import Client
    from packgate.schemas.responses import Job, Report

Detach = Annotated[bool, typer.Option("--detach", help="Print the job, and do not follow it.")]
Markdown = Annotated[
    Path | None, typer.Option(dir_okay=False, help="Write the report here, for a pull request.")
]
Junit = Annotated[Path | None, typer.Option(dir_okay=False, help="Write the report here as JUnit XML.")]


def finished(client: "Client", job: "Job") -> "Job":
    from packgate.cli import screen

    screen.tell(f"{job.kind} {job.id}")
    try:
        screen.follow(client.events(job.id))
    except KeyboardInterrupt:
        screen.tell(f"The job goes on. To end it: packgate job cancel {job.id}")
        raise
    return client.job(job.id)


def export(report: "Report", markdown: Path | None, junit: Path | None) -> None:
    from packgate.reports import exports

    for path, render in ((markdown, exports.markdown), (junit, exports.junit)):
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(render(report), "utf-8")


def conclude(
    client: "Client",
    job: "Job",
    as_json: bool,
    detach: bool = False,
    markdown: Path | None = None,
    junit: Path | None = None,
) -> NoReturn:
    """The status is 0 if the pack passed, 1 if it was rejected, and 2 if there is no verdict."""
    from packgate.cli import screen

    job = job if detach else finished(client, job)
    report = client.report(job.report) if job.report else None
    if as_json:
        findings = report.model_dump(mode="json") if report else None
        print(json.dumps(job.model_dump(mode="json") | {"findings": findings}))
    elif report:
        screen.report(report)
        _say_what_follows(job, report)
    elif detach:
        print(job.id)
    elif job.dataset:
        print(f"It made the dataset {job.dataset}.")
    if job.status == "failed":
        raise PackgateError(f"The job {job.id} failed: {job.error}")
    if job.status == "cancelled":
        raise PackgateError(f"The job {job.id} was cancelled.")
    if report:
        export(report, markdown, junit)
    raise typer.Exit(1 if report and not report.passed else 0)


def _say_what_follows(job: "Job", report: "Report") -> None:
    from packgate.cli import screen

    if job.promoted:
        screen.say(f"{job.pack} is production.")
        return
    if job.note:
        note = printable(in_commands(job.note))
        screen.say(note if job.kind == "audit" else f"{job.pack} was not promoted. {note}")
    elif job.kind == "gate" and report.waived and report.passed and not report.variant:
        screen.say(f"To release it: packgate promote {job.pack}")
    if report.next:
        screen.say(f"{report.next['why']} To do so: packgate next {job.pack}")
