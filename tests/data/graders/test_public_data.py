"""`packgate grade` and `packgate compare` against public answers whose grades are known."""

import json
import subprocess
import sys

import pytest

from packgate.data import taskfile
from packgate.data.tasks import Assets

SUITES = {
    "humaneval": ("HumanEval.jsonl.gz", "python"),
    "gsm8k": ("test.jsonl", "number"),
    "bird": ("mini_dev_superhero.json", "sql"),
}


def packgate(*arguments):
    command = [sys.executable, "-m", "packgate", *map(str, arguments), "--json"]
    ended = subprocess.run(command, capture_output=True, text=True)
    return ended.returncode, json.loads(ended.stdout) if ended.stdout else ended.stderr


@pytest.mark.parametrize("name", SUITES)
def test_grade_agrees_with_every_known_answer(public_data, name):
    folder, (suite, grader) = public_data / name, SUITES[name]
    files = sorted(folder.glob("*.outputs.jsonl"))
    assert files
    for outputs in files:
        _, found = packgate("grade", folder / suite, outputs, "--grader", grader, "--databases", folder)
        known = [json.loads(line) for line in outputs.read_text().splitlines()]
        assert [(row["id"], row["passed"]) for row in found["results"]] == [
            (row["id"], row["passed"]) for row in known
        ]


@pytest.mark.parametrize("tidied", [False, True])
def test_all_mbpp_references_pass(public_data, tmp_path, tidied):
    suite = public_data / "mbpp" / "mbpp.jsonl"
    with suite.open("rb") as file:
        answers = {task.id: task.reference for task in taskfile.read_tasks(file, None, Assets())}
    if not tidied:
        answers = {row["task_id"]: row["code"] for row in map(json.loads, suite.read_bytes().splitlines())}
    (outputs := tmp_path / "outputs.json").write_text(
        json.dumps([{"id": id, "output": answers[id]} for id in answers])
    )
    _, found = packgate("grade", suite, outputs, "--grader", "python")
    assert (found["passed"], found["total"]) == (974, 974)


@pytest.mark.parametrize(
    ("folder", "production", "candidate", "verdict", "interval"),
    [
        ("bird", "llama-3-8b", "gpt-4", "SHIP", (0.135, 0.423)),
        ("bird", "gpt-4-32k", "gpt-4", "WEAK_PASS", (-0.058, 0.154)),
        ("bird", "gpt-4", "gpt-4-32k", "FAIL", (-0.154, 0.058)),
        ("gsm8k", "175b_finetuning", "6b_verification", "SHIP", (0.014, 0.071)),
    ],
)
def test_compare_gives_the_reference_verdicts(public_data, folder, production, candidate, verdict, interval):
    status, found = packgate(
        "compare", *(public_data / folder / f"{name}.outputs.jsonl" for name in (production, candidate))
    )
    assert (found["verdict"], status == 0) == (verdict, verdict == "SHIP")
    assert (found["low"], found["high"]) == pytest.approx(interval, abs=1.1 / found["tasks"] + 0.001)


def test_compare_pairs_by_id_and_counts_what_it_left_out(tmp_path):
    (tmp_path / "a").write_text(
        "".join(json.dumps({"id": n, "passed": n % 2 == 0}) + "\n" for n in range(1534))
    )
    (tmp_path / "b").write_text("ID;Passed\n" + "".join(f"{n};{n % 2 == 0}\n" for n in reversed(range(953))))
    _, found = packgate("compare", tmp_path / "a", tmp_path / "b")
    assert (found["tasks"], found["left_out"], found["won"], found["lost"]) == (953, 581, 0, 0)


def test_grade_names_an_id_that_the_suite_lacks(tmp_path):
    (tmp_path / "suite").write_text("prompt,reference\na,1")
    (tmp_path / "outputs").write_text('{"id": 7, "output": "1"}')
    status, error = packgate("grade", tmp_path / "suite", tmp_path / "outputs", "--grader", "exact")
    assert (status, "no task with the id '7'" in error) == (2, True)
