"""The runs in a folder as a table, with each figure a mean over the seeds."""

import json
from pathlib import Path
from statistics import fmean
from typing import Any

Figures = dict[str, Any]
COLUMNS = [
    *("Workload", "Recipe", "Seeds", "Anchors lost", "Failures fixed", "Unseen wins lost", "Unseen right"),
    *("Drift", "From import", "Seconds"),
]


def markdown(results: Path) -> str:
    """Plain SFT stands at the rate that gets the most unseen tasks right."""
    runs: dict[tuple[str, str], list[Figures]] = {}
    for path in sorted(results.glob("*.*.*.json")):
        workload, _, rest = path.stem.partition(".")
        runs.setdefault((workload, rest.rpartition(".")[0]), []).append(json.loads(path.read_text()))

    rows = [COLUMNS, ["---"] * len(COLUMNS)]
    for (workload, recipe), seeds in runs.items():
        plain = [key for key in runs if key[0] == workload and key[1].startswith("sft-")]
        best = max(plain, key=lambda key: _mean(runs[key], "holdout", "kept", "fixed"), default=None)
        if (workload, recipe) == best or (workload, recipe) not in plain:
            rows.append([workload, recipe, *_cells(seeds)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _cells(seeds: list[Figures]) -> list[str]:
    def share(split: str, these: list[str], others: list[str]) -> str:
        return f"{_mean(seeds, split, *these):g} of {_mean(seeds, split, *these, *others):g}"

    return [
        str(len(seeds)),
        share("train", ["lost"], ["kept"]),
        share("train", ["fixed"], ["failing"]),
        share("holdout", ["lost"], ["kept"]),
        share("holdout", ["kept", "fixed"], ["lost", "failing"]),
        f"{fmean(run['drift'] for run in seeds):.1%}",
        f"{fmean(run['drift_from_import'] for run in seeds):.1%}",
        f"{_mean(seeds, 'cpu_seconds', 'curriculum', 'train'):.0f}",
    ]


def _mean(seeds: list[Figures], group: str, *names: str) -> float:
    return round(fmean(sum(run[group][name] for name in names) for run in seeds), 1)
