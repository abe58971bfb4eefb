from pathlib import Path

import pytest

import tiny
from packgate.data.suites import Opened
from packgate.data.tasks import Assets, Task

pytestmark = pytest.mark.embedded


def test_the_benchmark_measures_a_surgery_once_and_tabulates_it(
    registry, imported, knowing, tmp_path, monkeypatch
):
    monkeypatch.syspath_prepend(Path(__file__).parents[3])
    from benchmarks.workloads import runs, table

    production = imported(knowing(range(19)))
    rows = tiny.tasks([0, 1, 2, 20], [30, 31])
    suite = Opened("keys", "exact", tuple(map(Task.model_validate, rows)), Assets())
    (results := tmp_path / "results").mkdir()
    made = runs.Runs(registry, results)
    figures = made.figures("keys.default.0", production, suite, {"min_steps": 60})

    monkeypatch.delattr(runs, "surgery")
    assert made.figures("keys.default.0", production, suite, {"min_steps": 60}) == figures
    assert made.pack(figures).parent == production.id
    assert "| keys | default | 1 | 0 of 3 | 1 of 1 | 0 of 0 | 0 of 2 |" in table.markdown(results)
