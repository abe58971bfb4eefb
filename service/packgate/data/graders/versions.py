"""A digest of the code behind a grader, so that a cached grade does not outlive a change to it."""

import ast
import re
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from packgate.core.hashing import digest

_ROOT = Path(__file__).parents[3]
_SANDBOX = "packgate.data.sandbox"


@cache
def of(module: str) -> str:
    """Of its source, that of the modules of `packgate.data` it imports, and their libraries' versions."""
    from importlib import metadata

    found: dict[str, object] = {"python": sys.version_info[:2], "sqlite": sqlite3.sqlite_version}
    waiting, seen = [module, "packgate.data.graders"], set()
    while waiting:
        name = waiting.pop()
        if name in seen:
            continue
        seen.add(name)
        package = name.partition(".")[0]
        if name.startswith("packgate.data.") and (source := _source(name)):
            found[name] = source
            waiting += _imports(source)
        elif package not in {"packgate", *sys.stdlib_module_names, *found}:
            with suppress(metadata.PackageNotFoundError):
                found[package] = metadata.version(package)
    return digest(found)


def _source(module: str) -> str | None:
    path = _ROOT.joinpath(*module.split("."))
    for file in (path.with_suffix(".py"), path / "__init__.py"):
        if file.is_file():
            return file.read_text("utf-8")
    return None


def _imports(source: str) -> Iterator[str]:
    """Some of these name a function or a class, and have no source."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Constant) and re.fullmatch(r"[a-z]+\.[a-z_]+", str(node.value)):
            # A program, such as "sql.plan", is imported by the sandbox's server.
            yield from (f"{_SANDBOX}.server", f"{_SANDBOX}.{str(node.value).partition('.')[0]}")
