"""Settings for a runner that `fake_runner.py` plays, and its processes."""

import sys
from pathlib import Path

import psutil

SERVER = str(Path(__file__).with_name("fake_runner.py"))


def settings(how="works", host="{host}", **more):
    command = [sys.executable, "-IS", SERVER, how, "{model}", host, "{port}"]
    return {"command": command, "version": ["echo", "1.0"]} | more


def serving_from(folder):
    """With their keepers."""
    commands = {one: " ".join(one.info["cmdline"] or ()) for one in psutil.process_iter(["cmdline"])}
    return [one for one, command in commands.items() if SERVER in command and str(folder) in command]
