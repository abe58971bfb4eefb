"""The default surgery beside plain fine-tuning, on four workloads and over ten weeks.

    python -m benchmarks.workloads DATA [WORKLOAD ...]

DATA holds `banking77/{train,test}.csv`, `mbpp/mbpp.jsonl` and `humaneval/HumanEval.jsonl.gz`. Each
finished run is written to `results` in the home, and is not made again. It ends by printing the table.
"""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.workloads import table, tasks
from benchmarks.workloads.runs import Runs

from packgate.core import logs
from packgate.core.errors import Invalid
from packgate.core.settings import Settings
from packgate.data.suites import Opened
from packgate.storage.registry import Registry

# Cross-entropy on all train rows and all layers, and nothing else.
PLAIN_SFT = {
    "stratified": False,
    "batch_size": 8,
    "layers": "all",
    "rank": 16,
    "alpha": 32,
    "even_rows": False,
    **dict.fromkeys(
        ("lead", "steering", "repair_steps", "min_steps", "spare_kl", "general_kl", "samples"), 0
    ),
}
FIRST_RELEASE = PLAIN_SFT | {"learning_rate": 1e-3, "epochs": 8}
FIXES = 10


@dataclass(frozen=True)
class Workload:
    suite: Opened
    epochs: int  # of plain SFT
    rates: tuple[float, float, float]  # of plain SFT, the likeliest to be best first
    # Production is the imported model, or plain SFT on this suite under the name of this run.
    first_release: tuple[str, Opened] | None = None


def workloads(data: Path, part: tasks.Slice) -> dict[str, Workload]:
    first_week = tasks.banking(data, part, 10)
    return {
        "cold": Workload(first_week, 8, (1e-3, 4e-4, 2e-3)),
        "weekly": Workload(
            tasks.banking(data, part, 20), 3, (4e-4, 2e-4, 1e-3), ("cold.sft-0.001.0", first_week)
        ),
        "code": Workload(tasks.code(data, part), 5, (1e-3, 4e-4, 2e-3)),
        "json": Workload(
            tasks.calls(data, part, 64), 3, (4e-4, 1e-3, 2e-4), ("json-first", tasks.calls(data, part, 8))
        ),
    }


def compare(runs: Runs, name: str, workload: Workload, recipe: dict[str, Any], seed: int, rates: int) -> None:
    production = runs.imported()
    if workload.first_release:
        run, suite = workload.first_release
        production = runs.pack(runs.figures(run, production, suite, FIRST_RELEASE))
    runs.figures(f"{name}.{_label(recipe)}.{seed}", production, workload.suite, recipe | {"seed": seed})
    for rate in workload.rates[:rates]:
        plain = PLAIN_SFT | {"learning_rate": rate, "epochs": workload.epochs, "seed": seed}
        runs.figures(f"{name}.sft-{rate}.{seed}", production, workload.suite, plain)


def ten_weeks(runs: Runs, data: Path, part: tasks.Slice, recipe: dict[str, Any], seed: int) -> None:
    """After the run from cold, each week brings three more messages an intent. Every pack is released."""
    label, recipe = _label(recipe), recipe | {"seed": seed}
    cold = runs.figures(f"cold.{label}.{seed}", runs.imported(), tasks.banking(data, part, 10), recipe)
    production, fixes = runs.pack(cold), 0
    for week in range(1, 2 * FIXES):
        suite = tasks.banking(data, part, 10 + 3 * week)
        try:
            production = runs.pack(runs.figures(f"week-{week:02}.{label}.{seed}", production, suite, recipe))
        except Invalid as refusal:  # production already passes the week's messages
            print(f"week-{week:02}", refusal, flush=True)
            continue
        fixes += 1
        if fixes == FIXES:
            return


def _label(recipe: dict[str, Any]) -> str:
    return ",".join(f"{name}={value}" for name, value in sorted(recipe.items())) or "default"


def main() -> None:
    names = ["cold", "weekly", "code", "json", "weeks"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("workloads", nargs="*", help=", ".join(names))
    parser.add_argument("--home", type=Path, default=Path(".packgate-workloads"))
    parser.add_argument("--slice", choices=["tuning", "final"], default="tuning", help="never tune on final")
    parser.add_argument("--recipe", type=json.loads, default={}, help="as JSON, in place of the default")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--rates", type=int, choices=range(4), default=3, help="how many plain SFT gets")
    options = parser.parse_intermixed_args()
    if unknown := set(options.workloads) - set(names):
        parser.error(f"There is no workload {unknown.pop()!r}.")

    logs.set_up("warning")
    registry = Registry(Settings(home=options.home))
    registry.migrate()
    runs = Runs(registry, options.home / "results" / options.slice)
    runs.results.mkdir(parents=True, exist_ok=True)
    known = workloads(options.data, options.slice)
    for seed in range(options.seeds):
        for name in options.workloads or names:
            if name == "weeks":
                ten_weeks(runs, options.data, options.slice, options.recipe, seed)
            else:
                compare(runs, name, known[name], options.recipe, seed, options.rates)
    print(table.markdown(runs.results))


if __name__ == "__main__":
    main()
