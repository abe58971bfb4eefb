"""One process for each further GPU. The job's own process is rank 0, and tells these what to compute."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

import torch
from transformers.utils import logging


class Peers:
    """Ranks 1 and up. Each answers every call, in order, so each `send` needs its `results`."""

    def __init__(self, channels: Sequence[Connection]) -> None:
        self._channels = channels
        self.ranks = len(channels) + 1

    def send(self, rank: int, function: Callable[..., Any], *arguments: Any) -> None:
        with _watching(rank):
            self._channels[rank - 1].send((function, arguments))

    def send_all(self, function: Callable[..., Any], *arguments: Any) -> None:
        for rank in range(1, self.ranks):
            self.send(rank, function, *arguments)

    def results(self) -> list[Any]:
        """What a peer raised is raised here."""
        results = []
        for rank, channel in enumerate(self._channels, 1):
            with _watching(rank):
                results.append(channel.recv())
            if isinstance(results[-1], Exception):
                raise results[-1]
        return results


@contextmanager
def _watching(rank: int) -> Iterator[None]:
    try:
        yield
    except (EOFError, ConnectionError) as error:
        raise ChildProcessError(
            f"The process of rank {rank} ended. It may have run out of memory."
        ) from error


@contextmanager
def started(ranks: int) -> Iterator[Peers]:
    if torch.cuda.is_available() and ranks > torch.cuda.device_count():
        raise OSError(f"The worker was given {ranks} GPUs, and has {torch.cuda.device_count()}.")
    processes, channels = [], []
    try:
        for rank in range(1, ranks):
            ours, theirs = Pipe()
            channels.append(ours)
            with theirs:
                command = [sys.executable, "-P", "-m", __name__, str(theirs.fileno())]
                environment = os.environ | {"LOCAL_RANK": str(rank)}
                processes.append(
                    subprocess.Popen(
                        command, env=environment, stdin=subprocess.PIPE, pass_fds=[theirs.fileno()]
                    )
                )
        yield Peers(channels)
    finally:
        for process in processes:
            process.kill()
            process.communicate()
        for channel in channels:
            channel.close()


def _serve(channel: Connection) -> None:
    threading.Thread(target=end_with_parent, daemon=True).start()
    logging.disable_progress_bar()
    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    with suppress(EOFError, ConnectionError):
        while True:
            function, arguments = channel.recv()
            try:
                channel.send(function(*arguments))
            except Exception as error:
                channel.send(error)
                return  # or rank 0 might wait for it in a collective operation


def end_with_parent() -> None:
    """Standard input is a pipe from the parent, which closes however that ends."""
    os.read(0, 1)
    os._exit(0)


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
