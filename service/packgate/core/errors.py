"""Errors that a user can act on. Each carries its HTTP status, and ends a job without a retry."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any


class PackgateError(Exception):
    status = 500


class Unauthenticated(PackgateError):
    status = 401


class Forbidden(PackgateError):
    status = 403


class NotFound(PackgateError):
    status = 404


class Conflict(PackgateError):
    status = 409


class TooLarge(PackgateError):
    status = 413


class Invalid(PackgateError):
    status = 422


class Busy(PackgateError):
    status = 429


class NoSandbox(PackgateError):
    status = 503


@contextmanager
def missing_is_invalid() -> Iterator[None]:
    """What a body names and does not exist is the body's fault. 404 is for the path."""
    try:
        yield
    except NotFound as error:
        raise Invalid(str(error)) from error


def describe(problems: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's findings as one line that names each field."""
    lines = []
    for problem in list(problems)[:10]:
        field = ".".join(str(part) for part in problem["loc"] if part != "body")
        message = "unknown field" if problem["type"] == "extra_forbidden" else problem["msg"]
        message = message.removeprefix("Value error, ")
        lines.append(f"{field}: {message}" if field else message)
    return "; ".join(lines)


_AS_COMMANDS = {
    r"POST /packs/(\w+)/(gate|promote)": r"packgate \2 \1",
    r"POST /packs\b": "packgate push",
    r'PUT /models/(\S+) \{"suites": \[\.\.\.\]\}': r"packgate model set \1 --suite NAME",
}


def in_commands(advice: str) -> str:
    """The API's advice, for a user of the command line."""
    for route, command in _AS_COMMANDS.items():
        advice = re.sub(route, command, advice)
    return advice


def run_command(command: Callable[[], None]) -> None:
    """An error that a user can act on is one line, and the exit status 2."""
    try:
        command()
    except (PackgateError, OSError, UnicodeError) as error:
        said = "".join(one if one.isprintable() or one == "\n" else "\ufffd" for one in str(error))
        print(f"packgate: {in_commands(said)}", file=sys.stderr)
        sys.exit(2)
