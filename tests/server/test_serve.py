"""What `packgate serve` shares with other processes on its home."""

import subprocess
import sys
from contextlib import ExitStack

from packgate.server.local import environment, local_server
from receiver import eventually

# Each process stops between looking for the queue and adding it, so that any race is certain.
SLOW_TO_ADD_THE_QUEUE = """
import time
from sqlalchemy.orm import Session
from packgate.core.settings import Settings
from packgate.jobs import broker

add = Session.add
Session.add = lambda *row: (time.sleep(0.3), add(*row))
print(flush=True)
input()
broker.connect(Settings()).send_task(broker.WAKE)
"""


def test_commands_go_to_a_server_that_is_alive_whichever_of_two_ends(tmp_path):
    def url():
        return (tmp_path / "server.url").read_text()

    with ExitStack() as stack:
        first, process = stack.enter_context(local_server(tmp_path, "--no-worker"))
        second, _ = stack.enter_context(local_server(tmp_path, "--no-worker"))
        assert url() == first.url
        process.kill()
        eventually(lambda: url() == second.url)


def test_processes_that_start_at_once_do_not_race_to_make_the_queue(tmp_path):
    command = [sys.executable, "-c", SLOW_TO_ADD_THE_QUEUE]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    both = [subprocess.Popen(command, env=environment(tmp_path), **pipes) for _ in range(2)]
    for process in both:
        process.stdout.readline()
    for process in both:
        print(file=process.stdin, flush=True)
    assert [process.communicate()[1] for process in both] == ["", ""]
