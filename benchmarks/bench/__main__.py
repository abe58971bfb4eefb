"""packgate beside TRL, lm-evaluation-harness and MLflow. Run it with `make bench`."""

import argparse
import json
import os
import subprocess
from pathlib import Path

from packgate_workers.engine.runtime import Runtime

from . import gating, merging, serving, training
from .contest import Bench

ROWS = {
    "sft": training.sft,
    "orpo": training.orpo,
    "anchor_gate": gating.anchor_gate,
    "evaluate": gating.evaluate,
    "production_read": serving.production_read,
    "rollback": serving.rollback,
    "merge": merging.merge,
    "store_share": merging.store_share,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=", ".join(ROWS))
    for name in ("ratios", "data", "home", "peers"):
        parser.add_argument(f"--{name}", type=Path, required=True)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--prepare", action="store_true", help="Only make what the rows keep in HOME.")
    options = parser.parse_args()
    bench = Bench(options.data, options.home.resolve(), options.peers.absolute())
    bench.home.mkdir(parents=True, exist_ok=True)

    if options.prepare:
        merging.prepared(bench)
        gating.surgery(bench)
        return

    ratios = {}
    record = {
        "runtime": Runtime.for_weights("bfloat16").describe() | {"cores": os.cpu_count(), **_peers(bench)}
    }
    for name in options.rows or ROWS:
        print(name, flush=True)
        with ROWS[name](bench) as contest:
            record[name] = contest.run(options.rounds)
        ratios[name] = record[name]["ratio"]
        options.ratios.write_text(json.dumps(ratios, indent=1) + "\n")
        (bench.home / "record.json").write_text(json.dumps(record, indent=1) + "\n")
    print(json.dumps(ratios))


def _peers(bench: Bench) -> dict[str, str]:
    listing = [bench.peers / "pip", "list", "--format", "json"]
    installed = json.loads(subprocess.check_output(listing, stderr=subprocess.DEVNULL))
    return {one["name"]: one["version"] for one in installed if one["name"] in ("trl", "lm_eval", "mlflow")}


if __name__ == "__main__":
    main()
