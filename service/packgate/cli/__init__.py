"""The `packgate` command."""

import gc
import os
import sys

import typer

from packgate.cli import admin, common, data, jobs, operate, packs, removal, trying, variants, waivers
from packgate.core import descriptions
from packgate.core.errors import run_command

LOOSE = [module.app for module in (jobs, packs, trying, waivers, data, operate, removal)]
GROUPS = {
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
}


def _app(loose: list[typer.Typer], groups: dict[str, typer.Typer]) -> typer.Typer:
    app = common.group(
        "A gated model registry. Run serve, and then fix. A command that follows a job exits with 0 if its "
        "pack passed the gate, 1 if it was rejected, and 2 on an error.",
        pretty_exceptions_enable=False,
    )
    for commands in loose:
        app.add_typer(commands)
    for name, group in groups.items():
        app.add_typer(group, name=name)
    return app


app = _app(LOOSE, GROUPS)

# They run for long, and start other programs, which inherit their environment.
LONG_RUNNING = {"serve", "worker", "demo", "pull"}


def main() -> None:
    if LONG_RUNNING.isdisjoint(sys.argv[1:2]):
        _skip_slow_set_up()
    try:
        run_command(_part_for(sys.argv[1:2]))
    finally:
        gc.freeze()  # or Python searches all its modules for cycles as it ends


def _part_for(first_word: list[str]) -> typer.Typer:
    """Typer prepares all of an app's commands before it runs one."""

    def names(commands: typer.Typer) -> set[str]:
        return {own.name or own.callback.__name__ for own in commands.registered_commands if own.callback}

    loose = [commands for commands in LOOSE if names(commands).intersection(first_word)]
    groups = {name: group for name, group in GROUPS.items() if name in first_word}
    return _app(loose, groups) if loose or groups else app


def _skip_slow_set_up() -> None:
    """Nearly all the time of an ordinary command goes to imports."""
    descriptions.wanted = False
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "1"  # it would read every installed package's entry points
    sys.modules["httpx._main"] = None  # type: ignore[assignment]  # its own command, with Rich and Pygments
    gc.set_threshold(100_000)  # imports make many objects and little garbage
