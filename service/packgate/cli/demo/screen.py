"""What only the demo prints."""

import json
import shlex
import sys
from pathlib import Path
from typing import Any

from rich.text import Text

from packgate.cli.screen import console, say


def step(number: int, title: str) -> None:
    say()
    console.rule(Text(f"{number}. {title}", "bold"), align="left")


def request(path: str, body: dict[str, Any]) -> None:
    say(f"POST {path} {json.dumps(body)}", style="dim")


def how_to_look_around(home: Path) -> None:
    folder, command = shlex.quote(str(home)), shlex.quote(str(Path(sys.executable).with_name("packgate")))
    say("This serves its pages again, and prints a link to them:")
    say(f"  PACKGATE_HOME={folder} {command} serve", soft_wrap=True)
    say("That folder holds three copies of the model. Delete it when you are done.")
