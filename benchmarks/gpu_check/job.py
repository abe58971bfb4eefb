"""An import, a surgery and a rollback through the real server, with each stage's time."""

import json
import time
from collections import Counter
from pathlib import Path
from typing import Any

from packgate.client.connection import Connection
from packgate.server.local import local_server

from .shapes import Size

TASKS = 32
# A random model has no prompts of its own to write, and can learn little but to give one answer to all.
RECIPE = {"own_prompts": 0, "general_kl": 0, "min_steps": 40, "learning_rate": 2e-3}


def whole(folder: Path, _: Size) -> dict[str, Any]:
    tasks = [
        {"prompt": f"w{10 + number} w2", "reference": "w3", "split": "holdout" if number % 2 else "train"}
        for number in range(TASKS)
    ]
    with local_server(folder.parent / f"home-{folder.name}", import_roots=folder) as (api, _server):
        api.call(
            "POST", "/suites", data={"name": "same", "grader": "exact"}, files={"file": json.dumps(tasks)}
        )
        api.call("PUT", "/models/default", {"suites": ["same"]})
        first, imported = _promoted(api, "/packs", {"source": str(folder), "decoding": {"max_new_tokens": 4}})
        pack, surgery = _promoted(api, "/surgeries", {"recipe": RECIPE})
        started = time.monotonic()
        api.call("POST", "/packs/production/rollback", {"from": pack, "reason": "the check"})
        rollback = round(time.monotonic() - started, 3)
        if api.get("/packs/production")["id"] != first:
            raise RuntimeError("The rollback did not restore the imported pack.")
    return {"import": imported, "surgery": surgery, "rollback": rollback}


def _promoted(api: Connection, path: str, body: dict[str, Any]) -> tuple[str, dict[str, float]]:
    """The job's pack, and the seconds of each stage."""
    id = api.call("POST", path, body)["id"]
    seconds: Counter[str] = Counter()
    stage, since = "queued", time.monotonic()
    for event in api.events(id):
        now = time.monotonic()
        seconds.update({stage: now - since})
        stage, since = event["stage"] or stage, now
    job = api.get(f"/jobs/{id}")
    if not job["promoted"]:
        raise RuntimeError(f"{path} ended as {job['verdict']}: {job['error'] or job['note']}")
    return job["pack"], {stage: round(spent, 1) for stage, spent in seconds.items()}
