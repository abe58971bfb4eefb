"""The `packgate` command."""

import gc
import os
import sys

from packgate.cli import admin, common, data, jobs, operate, packs, removal, trying, variants, waivers
from packgate.core import descriptions
from packgate.core.errors import run_command

app = common.group(
    "A gated model registry. Run serve, and then fix. A command that follows a job exits with 0 if its pack "
    "passed the gate, 1 if it was rejected, and 2 on an error.",
    pretty_exceptions_enable=False,
)
for commands in (jobs, packs, trying, waivers, data, operate, removal):
    app.add_typer(commands.app)
for name, group in {
    "suite": data.suite,
    "dataset": data.dataset,
    "model": packs.model,
    "pack": packs.pack,
    "variant": variants.variant,
    "job": jobs.job,
    "token": admin.token,
    "webhook": admin.webhook,
    "endpoint": admin.endpoint,
    "loop": admin.loop,
}.items():
    app.add_typer(group, name=name)


# They run for long, and start other programs, which inherit their environment.
LONG_RUNNING = {"serve", "worker", "demo", "pull"}


def main() -> None:
    if LONG_RUNNING.isdisjoint(sys.argv[1:2]):
        _skip_slow_set_up()
    try:
        run_command(app)
    finally:
        gc.freeze()  # or Python searches all its modules for cycles as it ends


def _skip_slow_set_up() -> None:
    """Nearly all the time of an ordinary command goes to imports."""
    descriptions.wanted = False
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "1"  # it would read every installed package's entry points
    sys.modules["httpx._main"] = None  # type: ignore[assignment]  # its own command, with Rich and Pygments
    gc.set_threshold(100_000)  # imports make many objects and little garbage
