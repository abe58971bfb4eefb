"""A command's time is that of its imports, so the slow ones must stay out of the ordinary commands."""

import subprocess
import sys

import pytest

from loopback import listening, token_for
from packgate.server.local import environment

pytestmark = pytest.mark.embedded

SLOW = """alembic celery cryptography fastapi jinja2 jsonschema numpy pyarrow pydantic_settings pygments rich
scipy sqlalchemy stamina structlog torch packgate.packs packgate.reports packgate.storage"""
LISTS_ITS_IMPORTS = """
import atexit, sys
atexit.register(lambda: print(*(name for name, module in sys.modules.items() if module), file=sys.stderr))
from packgate.cli import main
main()
"""


@pytest.mark.parametrize(
    ("command", "also_unneeded"),
    [
        ("--help", "httpx pydantic"),
        ("token list", "packgate.checks"),
        ("job list --json", "packgate.schemas.responses.reports"),
        ("rollback", "packgate.schemas.requests packgate.schemas.responses.reports"),
    ],
)
def test_an_ordinary_command_imports_nothing_slow(api, released, tmp_path, command, also_unneeded):
    released("a", "b")
    with listening(api) as url:
        done = subprocess.run(
            [sys.executable, "-c", LISTS_ITS_IMPORTS, *command.split()],
            env=environment(tmp_path, url=url, token=token_for(api, "admin")),
            capture_output=True,
            text=True,
            check=True,
        )
    imported = set(done.stderr.split())
    assert "typer" in imported
    assert imported & {*SLOW.split(), *also_unneeded.split()} == set()
