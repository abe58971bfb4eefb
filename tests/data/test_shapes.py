"""Rows as evaluation tools and benchmarks have them keep their meaning, or are refused by name."""

import io
import json
import zipfile

import pytest

from packgate.core.errors import Invalid
from packgate.data import columns, datasets, graders, taskfile
from packgate.data.tasks import Assets
from packgate.schemas.suites import ReadOptions
from packgate.storage.store import Store

CALL = {"id": "c1", "type": "function", "function": {"name": "tide", "arguments": '{"port": "Brest"}'}}
ASKS = {"role": "user", "content": "When is high tide?"}
CALLS = {"role": "assistant", "content": None, "tool_calls": [CALL]}
METALS = "Which is a metal?\nA. Neon\nB. Zinc\nAnswer with the letter of the right choice."


def read(content, grader=None, **options):
    """The grader that the file calls for, its tasks, and the account of them."""
    content = json.dumps(content) if isinstance(content, dict | list) else content
    file = io.BytesIO(content.encode() if isinstance(content, str) else content)
    source = taskfile.TaskFile(file, Assets(), ReadOptions(**options))
    grader = grader or source.likely_grader()
    tasks = list(source.tasks(grader))
    return grader, tasks, source.reading(tasks[0])


def passing(content, *outputs, **options):
    grader, (task,), _ = read(content, **options)
    return [output for output in outputs if graders.grade(grader, task, output, Assets()).passed]


@pytest.mark.parametrize(
    "content",
    [
        {"question": "Which is a metal?", "subject": "chemistry", "choices": ["Neon", "Zinc"], "answer": 1},
        {"question": "Which is a metal?", "options": ["Neon", "Zinc"], "answer": "B", "answer_index": 1},
        {
            "question": "Which is a metal?",
            "choices": {"text": ["Neon", "Zinc"], "label": ["1", "2"]},
            "answerKey": "2",
        },
        {
            "question": {
                "stem": "Which is a metal?",
                "choices": [{"text": "Neon", "label": "A"}, {"text": "Zinc", "label": "B"}],
            },
            "answerKey": "B",
        },
        "Question,A,B,Answer\nWhich is a metal?,Neon,Zinc,B",
        "question,choices,answer\nWhich is a metal?,['Neon' 'Zinc'],1",
    ],
)
def test_multiple_choice_shows_its_choices_and_has_a_letter_as_its_reference(content):
    grader, (task,), _ = read(content)
    assert (grader, task.prompt, task.reference) == ("choice", METALS, "B")


def test_a_question_keeps_its_other_fields_and_only_gsm8k_is_graded_as_a_number():
    row = {"question": "Who?", "answer": "Ada", "split": "holdout", "qid": 7, "idx": 1, "batch": 2}
    grader, (task,), reading = read(row)
    assert (grader, task.split, reading.unused_columns) == ("text", "holdout", ["qid", "idx", "batch"])
    assert read({"question": "2 + 2?", "answer": "Add them.\n#### 4"})[0] == "number"


@pytest.mark.parametrize(
    "content",
    [
        {"prompt": "Colour?", "reference": ["grey", "gray"]},
        {"input": [{"role": "user", "content": "Colour?"}], "ideal": ["grey", "gray"]},
        {"question": "Colour?", "answers": {"text": ["grey", "gray"], "answer_start": [0, 5]}},
        "prompt,reference\nColour?,\"['grey', 'gray']\"",
        "prompt,__expected\nColour?,regex:^[Gg]r[ae]y",
    ],
)
def test_each_of_several_right_answers_passes(content):
    assert passing(content, "Grey.", "gray", "green", '["grey", "gray"]') == ["Grey.", "gray"]


def test_all_of_promptfoos_columns_must_hold():
    table = "body,__expected1,__expected2\nGreet me,icontains: hello,not-contains:!"
    assert passing(table, "HELLO you", "Hello!", "Hi", columns={"prompt": "body"}) == ["HELLO you"]
    assert passing("prompt,__expected\nWhich language?,python", "python", "ruby") == ["python"]


SOLVED = {"task_id": "T/1", "entry_point": "size", "base_input": [[1]], "plus_input": [[-2]], "atol": 0}


@pytest.mark.parametrize(
    "row",
    [
        SOLVED
        | {
            "prompt": "def size(n):\n",
            "canonical_solution": "    return abs(n)\n",
            "test": "def check(f):\n    assert f(1) == 1",
        },
        SOLVED
        | {
            "prompt": '"""Its size."""',
            "canonical_solution": "def size(n):\n    return abs(n)",
            "assertion": "assert size(1) == 1",
        },
        {
            "task_id": 1,
            "prompt": "Its size.",
            "code": "def size(n): return abs(n)",
            "test_list": ["assert size(1) == 1"],
            "test": "assert size(-2) == 2",
        },
    ],
)
def test_evalplus_rows_run_their_extra_tests(row):
    right, wrong = (f"```python\ndef size(n):\n    return {value}\n```" for value in ("abs(n)", "n"))
    assert passing(row, right, wrong) == [right]


def test_values_keep_their_spelling_and_json_with_a_role_stays_text():
    rows = '{"prompt": "{\\"role\\": \\"user\\"}", "completion": "{\\"role\\": \\"admin\\"}", "group": NaN}\n'
    rows += '{"prompt": "Version?", "reference": 1.10, "group": "NaN", "system": "Be brief."}'
    first, second = read(rows, "exact")[1]
    assert (first.prompt, first.reference) == ('{"role": "user"}', '{"role": "admin"}')
    assert (second.reference, first.group, second.group) == ("1.10", None, None)
    assert second.chat[0] == {"role": "system", "content": "Be brief."}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"prompt": "a", "reference": "b", "spilt": "holdout"}, "Did you mean 'split'"),
        ({"question": "a", "choices": ["2", "0", "1"], "answer": "1"}, "both a choice and a choice's number"),
        ({"question": "a", "choices": ["x", "y"], "answer": 2}, "one of its 2 choices"),
        ("prompt,__expected\na,javascript:true", "javascript"),
        ("prompt,__expected,__threshold\na,b,0.5", "__threshold"),
        ("prompt,reference\na,#N/A", "spreadsheet's error"),
        (
            {"system": "a", "messages": [{"role": "system", "content": "b"}, ASKS], "reference": "c"},
            "another text",
        ),
    ],
)
def test_what_could_be_misread_is_refused_by_name(content, cause):
    with pytest.raises(Invalid, match=cause):
        read(content)


def test_a_line_in_a_prompt_is_not_taken_for_the_header():
    table = 'text,label\n"Parse this:\nid, label, text\n1, a, b",csv\nhello,chat'
    tasks = read(table, columns={"prompt": "text", "reference": "label"})[1]
    assert [task.reference for task in tasks] == ["csv", "chat"]


def test_a_chat_that_ends_in_calls_is_a_task_for_those_calls():
    right, wrong = (json.dumps({"name": "tide", "arguments": {"port": port}}) for port in ("Brest", "Cork"))
    assert passing({"messages": [ASKS, CALLS]}, right, wrong) == [right]


def test_calls_and_reasoning_are_taught_with_arguments_as_objects(tmp_path):
    result = {"role": "tool", "tool_call_id": "c1", "content": "noon"}
    says = {"role": "assistant", "content": "At noon.", "reasoning_content": "The tool said so."}
    (tmp_path / "rows").write_text(json.dumps({"messages": [ASKS, CALLS, result, says]}))
    draft, store = datasets.draft("d", tmp_path / "rows", ReadOptions(), tmp_path), Store(tmp_path / "store")
    draft.put(store)
    first, second = datasets.rows_for(store, draft.dataset, "sft")
    decoded = [CALL | {"function": {"name": "tide", "arguments": {"port": "Brest"}}}]
    assert first.reply["tool_calls"] == second.chat[1]["tool_calls"] == decoded
    assert second.reply == says


def workbook(*sheets):
    """The least that is an .xlsx file. A sheet is its rows, and any merged range."""

    def cell(value):
        return (
            f'<c t="inlineStr"><is><t>{value}</t></is></c>'
            if isinstance(value, str)
            else f"<c><v>{value}</v></c>"
        )

    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    numbers = range(len(sheets))
    listed = "".join(f'<sheet name="S{n}" sheetId="{n + 1}" r:id="r{n}"/>' for n in numbers)
    links = "".join(
        f'<Relationship Id="r{n}" Type="{kind}/worksheet" Target="worksheets/{n}.xml"/>' for n in numbers
    )
    with zipfile.ZipFile(file := io.BytesIO(), "w") as parts:
        book = f'<Relationship Id="r" Type="{kind}/officeDocument" Target="xl/workbook.xml"/>'
        parts.writestr("_rels/.rels", f"<Relationships>{book}</Relationships>")
        parts.writestr("xl/workbook.xml", f'<workbook xmlns:r="{kind}"><sheets>{listed}</sheets></workbook>')
        parts.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        for n, (rows, merged) in enumerate(sheets):
            data = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
            merges = f'<mergeCells><mergeCell ref="{merged}"/></mergeCells>' if merged else ""
            parts.writestr(
                f"xl/worksheets/{n}.xml", f"<worksheet><sheetData>{data}</sheetData>{merges}</worksheet>"
            )
    return file.getvalue()


def test_a_spreadsheet_is_read_as_it_is_shown():
    rows = [["Week 2"], ["Prompt", "Reference"], ["a", 12], ["b", 0.1 + 0.2], ["c", "Billing"], ["d", ""]]
    tasks = read(workbook(([["Notes"]], None), (rows, "B5:B6")))[1]
    assert [task.reference for task in tasks] == ["12", "0.3", "Billing", "Billing"]
    with pytest.raises(Invalid, match="'S0', 'S1' all hold tasks"):
        read(workbook((rows, None), (rows, None)))


def test_a_files_columns_are_named_even_if_none_is_known(tmp_path):
    (tmp_path / "file").write_text("Week 2\nText;Team;Note\na;b;\nc;d;e")
    assert columns.names_in(tmp_path / "file") == ["Text", "Team", "Note"]
