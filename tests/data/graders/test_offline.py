"""`packgate grade` and `packgate compare`, through their functions."""

import json

import pytest

from packgate.core.errors import Invalid
from packgate.gate import offline


def graded(folder, tasks, outputs, grader="text", databases=()):
    (folder / "tasks").write_text(tasks)
    (folder / "outputs").write_text(outputs)
    return offline.grade(folder / "tasks", folder / "outputs", grader, {}, list(databases), None)


def test_an_id_that_comes_twice_in_the_outputs_is_an_error(tmp_path):
    with pytest.raises(Invalid, match="Row 2: the id '0' belongs to more than one row"):
        graded(tmp_path, "prompt,reference\na,x", "id,output\n0,x\n0,y")


def test_an_output_may_give_its_calls_as_a_field(tmp_path):
    task = {"prompt": "?", "tool_call": {"name": "dim", "arguments": {"level": 2}}}
    call = {"id": "c", "type": "function", "function": {"name": "dim", "arguments": '{"level": 2}'}}
    output = {"id": 0, "output": None, "tool_calls": [call]}
    assert graded(tmp_path, json.dumps(task), json.dumps(output), "json")["passed"] == 1


def test_compare_reads_what_grade_writes(tmp_path):
    tasks = "prompt,reference,group\na,x,pair\nb,x,pair\nc,x,"
    for name, outputs in (("before", "0,y\n1,y\n2,x"), ("after", "0,x\n1,x\n2,y")):
        found = graded(tmp_path, tasks, f"id,output\n{outputs}")
        (tmp_path / name).write_text(json.dumps(found))
    assert [row.get("group") for row in found["results"]] == ["pair", "pair", None]
    compared = offline.compare(tmp_path / "before", tmp_path / "after", 0.01)
    assert (compared["tasks"], compared["won"], compared["lost"]) == (3, 2, 1)


def test_every_known_hard_answer_is_judged_rightly(public_data, tmp_path):
    cases = public_data.parent / "cases"
    rows = [json.loads(line) for line in (cases / "answers.jsonl").read_text().splitlines()]
    misjudged = []
    for row in rows:
        output = json.dumps({"id": row["task"].get("task_id", 0), "output": row["output"]})
        found = graded(tmp_path, json.dumps(row["task"]), output, row["grader"], [cases / "shop.sqlite"])
        if found["passed"] != row["should_pass"]:
            misjudged.append(row)
    assert rows
    assert misjudged == []
