"""The `packgate` command."""

from packgate.cli import admin, common, data, jobs, operate, packs
from packgate.core.errors import run_command

app = common.group(
    "A gated model registry. Run serve, and then fix. A command that follows a job exits with 0 if its pack "
    "passed the gate, 1 if it was rejected, and 2 on an error.",
    pretty_exceptions_enable=False,
)
for commands in (jobs, packs, data, operate):
    app.add_typer(commands.app)
for name, group in {
    "suite": data.suite,
    "dataset": data.dataset,
    "model": packs.model,
    "pack": packs.pack,
    "job": jobs.job,
    "token": admin.token,
    "webhook": admin.webhook,
    "endpoint": admin.endpoint,
    "loop": admin.loop,
}.items():
    app.add_typer(group, name=name)


def main() -> None:
    run_command(app)
