"""The ladder of surgery recipes, on a real model, through the real API and worker.

    python benchmarks/ladder.py DATA [ROW ...]

DATA holds `mbpp/mbpp.jsonl` and `humaneval/HumanEval.jsonl.gz`. Each finished row is written to
`benchmarks/results/ladder/`, and is not run again until its file is deleted. It ends by printing the table.
"""

import argparse
import gzip
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import psutil

from packgate.cli.demo.story import DECODING, MODEL
from packgate.client.connection import Connection
from packgate.server.local import local_server

RESULTS = Path(__file__).parent / "results" / "ladder"

PLAIN = {"lead": 0, "steering": 0, "repair_steps": 0, "min_steps": 0, "even_rows": False, "own_prompts": 0}
ORIGINAL = PLAIN | {
    "stratified": False,
    "rank": 8,
    "alpha": 16,
    "layers": "attention",
    "learning_rate": 1e-4,
    "epochs": 1,
}
STRATIFIED = PLAIN | {
    "rank": 16,
    "alpha": 32,
    "layers": "all",
    "learning_rate": 1e-3,
    "epochs": 5,
    "anchors_per_step": 2,
    "anchor_weight": 0.5,
}
# Each row is a model and a surgery on it.
ROWS: dict[str, tuple[str, dict[str, Any]]] = {
    "failures-only": ("ladder", {"recipe": ORIGINAL | {"anchor_repeats": 0}}),
    "5-repeats": ("ladder", {"recipe": ORIGINAL | {"anchor_repeats": 5}}),
    "15-repeats": ("ladder", {"recipe": ORIGINAL | {"anchor_repeats": 15}}),
    "stratified": ("ladder", {"recipe": STRATIFIED}),
    "stratified-kl": ("ladder", {"recipe": STRATIFIED | {"kl": 1}}),
    "default": ("ladder", {}),
    "default-spare": ("ladder", {"spare": "spare"}),
    "default-untuned": ("untuned", {}),
}


def mbpp(data: Path, first: int, last: int, split: str) -> list[dict[str, Any]]:
    rows = map(json.loads, (data / "mbpp" / "mbpp.jsonl").read_bytes().splitlines())
    return [row | {"split": split} for row in rows if first <= row["task_id"] <= last]


def set_up(client: Connection, data: Path, model: str) -> None:
    if client.http.get("/packs/production", params={"model": model}).is_success:
        return
    humaneval = gzip.decompress((data / "humaneval" / "HumanEval.jsonl.gz").read_bytes()).splitlines()
    suites = {
        "ladder": {
            "mbpp": mbpp(data, 11, 110, "train") + mbpp(data, 111, 510, "holdout"),
            "humaneval": [json.loads(line) | {"split": "train"} for line in humaneval],
        },
        "untuned": {"mbpp-untuned": mbpp(data, 901, 974, "train")},
    }[model]
    for name, rows in suites.items():
        client.call(
            "POST", "/suites", data={"name": name, "grader": "python"}, files={"file": json.dumps(rows)}
        )
    spare = json.dumps(mbpp(data, 601, 900, "train"))
    client.call("POST", "/datasets", data={"name": "spare"}, files={"file": spare})
    client.call("PUT", f"/models/{model}", {"suites": list(suites)})
    decoding = DECODING | {"max_new_tokens": 160}
    succeeded(client, client.call("POST", "/packs", {"model": model, "source": MODEL, "decoding": decoding}))


def succeeded(client: Connection, job: Any) -> Any:
    if (job := client.wait(job["id"]))["status"] != "succeeded":
        raise SystemExit(f"The job {job['status']}: {job['error']}")
    return job


def measure(
    client: Connection, server: psutil.Process, model: str, request: dict[str, Any]
) -> dict[str, Any]:
    job = client.call("POST", "/surgeries", {"model": model, "promote": False, **request})
    # CPU time, which other work on the machine does not change.
    began: dict[str, float] = {}
    for event in client.events(job["id"]):
        stage = event["stage"] if event["status"] in ("queued", "running") else "end"
        if stage not in began:
            worker = [
                one
                for one in server.children(recursive=True)
                if "packgate_workers.process.child" in command(one)
            ]
            began[stage] = sum(sum(one.cpu_times()[:2]) for one in worker)
    job = succeeded(client, job)
    report, pack = client.get(f"/reports/{job['report']}"), client.get(f"/packs/{job['pack']}")
    return {
        **anchors(report),
        "holdout": report["holdout"],
        "verdict": report["verdict"],
        "cpu_seconds": {
            "train": round(began["merge"] - began["train"]),
            "job": round(began["end"] - began["capture"]),
        },
        "curriculum": client.get(f"/datasets/{pack['dataset']}")["stats"],
        "recipe": pack["recipe"],
        "runtime": report["runtime"] | {"threads": int(os.environ.get("OMP_NUM_THREADS", os.cpu_count()))},
    }


def command(process: psutil.Process) -> list[str]:
    try:
        return process.cmdline()
    except psutil.NoSuchProcess:
        return []


def anchors(report: dict[str, Any]) -> dict[str, int]:
    checks = [check for check in report["checks"] if check["type"] == "anchors"]
    return {
        change: sum(len(check[change]) for check in checks) for change in ("kept", "lost", "fixed", "failing")
    }


def noise(home: Path) -> dict[str, Any]:
    """Production against its own cached answers, generated again at other batch sizes."""
    found = {}
    for size in ("1", "7", "32"):
        with local_server(home, batch_size=size) as (client, _):
            job = succeeded(client, client.call("POST", "/packs/production/recheck", {"model": "ladder"}))
            found[f"batch size {size}"] = anchors(client.get(f"/reports/{job['report']}"))
    return found


def table(names: Iterable[str]) -> str:
    lines = [
        "| Recipe | Anchors kept | Failures fixed | Unseen lost | Unseen gained | Verdict | Train | Job |",
        "|---|---|---|---|---|---|---|---|",
    ]
    for name in names:
        if (path := RESULTS / f"{name}.json").exists():
            row = json.loads(path.read_text())
            unseen, failures = row["holdout"], row["fixed"] + row["failing"]
            wins = unseen["passed"] - unseen["won"] + unseen["lost"]
            cells = [
                name,
                f"{row['kept']} of {row['kept'] + row['lost']}",
                f"{row['fixed']} of {failures} ({row['fixed'] / failures:.0%})",
                *((f"{unseen['lost']} of {wins}", str(unseen["won"])) if unseen["tasks"] else ("", "")),
                row["verdict"],
                f"{row['cpu_seconds']['train'] / 60:.0f}",
                f"{row['cpu_seconds']['job'] / 60:.0f}",
            ]
            lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("rows", nargs="*", help=", ".join([*ROWS, "noise"]))
    parser.add_argument("--home", type=Path, default=Path(".packgate-ladder"))
    options = parser.parse_args()
    RESULTS.mkdir(parents=True, exist_ok=True)
    for name in options.rows or [*ROWS, "noise"]:
        if not (path := RESULTS / f"{name}.json").exists():
            with local_server(options.home.resolve()) as (client, server):
                # An interrupted run leaves its job in the queue.
                for job in (
                    client.get("/jobs", status="queued")["items"]
                    + client.get("/jobs", status="running")["items"]
                ):
                    client.call("POST", f"/jobs/{job['id']}/cancel")
                set_up(client, options.data, "ladder" if name == "noise" else ROWS[name][0])
                found = None if name == "noise" else measure(client, psutil.Process(server.pid), *ROWS[name])
            path.write_text(json.dumps(found or noise(options.home.resolve()), indent=1) + "\n")
    print(table(ROWS))


if __name__ == "__main__":
    main()
