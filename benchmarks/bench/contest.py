"""One row of the table: packgate and a peer do the same work in turn."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from packgate_workers.engine import ENVIRONMENT

Facts = dict[str, Any]
SLOW_SECONDS = 20  # a peer that takes longer runs each of its settings only once


@dataclass(frozen=True)
class Bench:
    data: Path
    home: Path
    peers: Path  # the `bin` of their environment

    def side(self, script: str, work: Facts, *, peer: bool) -> Facts:
        """In a process of its own, so that its memory is its own."""
        command = [
            self.peers / "python" if peer else sys.executable,
            Path(__file__).parent / "sides" / script,
        ]
        given = ({} if peer else ENVIRONMENT) | os.environ | {"HF_HUB_OFFLINE": "1", "TQDM_DISABLE": "1"}
        done = subprocess.run(command, input=json.dumps(work), capture_output=True, text=True, env=given)
        if done.returncode:
            raise SystemExit(done.stderr[-3000:])
        return json.loads(done.stdout.splitlines()[-1])


@dataclass(frozen=True)
class Contest:
    """Each side gives facts, among them the `seconds` that it took."""

    ours: Callable[[], Facts]
    peer: Callable[[Facts], Facts]
    settings: list[Facts]

    def run(self, rounds: int) -> Facts:
        """The first round tries each of the peer's settings, and the others use its best."""
        tried = [_shown("peer", self.peer(one) | {"settings": one}) for one in self.settings]
        best = min(tried, key=lambda facts: facts["seconds"])
        peer, ours = [best], [_shown("packgate", self.ours())]
        for _ in range(rounds - 1):
            if best["seconds"] < SLOW_SECONDS:
                peer.append(_shown("peer", self.peer(best["settings"])))
            ours.append(_shown("packgate", self.ours()))
        ratio = median(facts["seconds"] for facts in peer) / median(facts["seconds"] for facts in ours)
        return {"ratio": round(ratio, 2), "packgate": ours, "peer": peer, "tried": tried}


def _shown(side: str, facts: Facts) -> Facts:
    rounded = {name: float(f"{one:.4g}") if isinstance(one, float) else one for name, one in facts.items()}
    print(f"  {side}: {json.dumps(rounded)}", flush=True)
    return rounded
