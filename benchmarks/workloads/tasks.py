"""The workloads' suites, made from public data. The `tuning` and `final` slices share no task."""

import ast
import csv
import gzip
import json
import random
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal

from packgate.data.benchmarks import as_task_row
from packgate.data.suites import Opened
from packgate.data.tasks import Assets, Task

Slice = Literal["tuning", "final"]
Row = dict[str, Any]

INTENT = "Name the intent of this bank customer's message.\n"
CALL = 'Write this test as JSON with the keys "function", "arguments" and "expected".\n'
# Of Banking77's intents in sorted order, every eighth from this one.
FIRST_INTENT = {"tuning": 0, "final": 2}
MBPP_TRAIN = {"tuning": range(11, 61), "final": range(601, 651)}
MBPP_HOLDOUT = {"tuning": range(111, 361), "final": range(651, 901)}
HUMANEVAL = {"tuning": slice(0, 12), "final": slice(12, 24)}
CALLS = {"tuning": range(11, 511), "final": range(511, 975)}
LONGEST_TEST = 80  # characters


def banking(data: Path, part: Slice, per_intent: int) -> Opened:
    """Ten intents. A larger `per_intent` adds train tasks to those of a smaller one."""
    train, test = (_csv(data / "banking77" / f"{name}.csv") for name in ("train", "test"))
    intents = sorted({row["category"] for row in train})[FIRST_INTENT[part] :: 8]
    random.Random(0).shuffle(train)
    chosen = [
        row for intent in intents for row in [row for row in train if row["category"] == intent][:per_intent]
    ]
    unseen = [row for row in test if row["category"] in intents]

    def labelled(rows: list[Row]) -> list[Row]:
        return [{"prompt": INTENT + row["text"].strip(), "reference": row["category"]} for row in rows]

    return _suite("banking", "exact", labelled(chosen), labelled(unseen))


def code(data: Path, part: Slice) -> Opened:
    """Some of MBPP and of HumanEval to train on, and more of MBPP as the holdout."""
    lines = gzip.decompress((data / "humaneval" / "HumanEval.jsonl.gz").read_bytes()).splitlines()
    train = _mbpp(data, MBPP_TRAIN[part]) + [json.loads(line) for line in lines[HUMANEVAL[part]]]
    unseen = _mbpp(data, MBPP_HOLDOUT[part])
    return _suite("code", "python", _as_tasks(train), _as_tasks(unseen))


def calls(data: Path, part: Slice, train: int) -> Opened:
    """An MBPP test, to be written as JSON. The last 120 are the holdout."""
    rows = list(_as_json(_mbpp(data, CALLS[part])))
    random.Random(0).shuffle(rows)
    return _suite("calls", "json", rows[:-120][:train], rows[-120:])


def _as_tasks(problems: list[Row]) -> list[Row]:
    converted = [as_task_row(problem, Assets()) for problem in problems]
    return [row for row, _ in converted]


def _as_json(problems: Iterable[Row]) -> Iterator[Row]:
    for problem in problems:
        test = problem["test_list"][0].strip()
        match ast.parse(test).body[0]:
            case ast.Assert(ast.Compare(ast.Call(ast.Name(name), given, []), [ast.Eq()], [expected])):
                try:
                    *arguments, result = map(ast.literal_eval, [*given, expected])
                    answer = json.dumps({"function": name, "arguments": arguments, "expected": result})
                except (ValueError, TypeError):  # a value that is no literal, or that JSON cannot hold
                    continue
                if len(test) <= LONGEST_TEST:
                    yield {"prompt": CALL + test, "reference": answer}


def _mbpp(data: Path, ids: range) -> list[Row]:
    rows = map(json.loads, (data / "mbpp" / "mbpp.jsonl").read_bytes().splitlines())
    return [row for row in rows if row["task_id"] in ids]


def _csv(path: Path) -> list[Row]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def _suite(name: str, grader: str, train: list[Row], holdout: list[Row]) -> Opened:
    tasks = [
        Task.model_validate({"id": f"{split}-{number}", **row, "split": split})
        for split, rows in (("train", train), ("holdout", holdout))
        for number, row in enumerate(rows)
    ]
    return Opened(name, grader, tuple(tasks), Assets())
