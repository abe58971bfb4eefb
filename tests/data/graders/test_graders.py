import json
import sqlite3
from contextlib import closing

import pytest

from packgate.core.errors import Invalid
from packgate.data import graders
from packgate.data.tasks import Assets, Task

ADD = "def add(a, b):\n    return a + b"
TESTS = "assert add(1, 2) == 3\nassert [add(0, 0)] == [0]"


def reason(grader, output, assets=None, start=None, cut_off=False, **fields):
    chat = [{"role": "user", "content": "?"}] + ([{"role": "assistant", "content": start}] if start else [])
    task, assets = Task(id="t", messages=chat, **fields), assets or Assets()
    graders.named(grader).check(task, assets)
    return graders.grade(grader, task, output, assets, cut_off=cut_off).reason


@pytest.mark.parametrize("start", [None, "```python\n"])
@pytest.mark.parametrize(
    "output",
    [
        ADD,
        ADD.replace("\n", "\r\n"),
        f"{ADD}<|im_end|>\n<|im_start|>user",
        f"```python\n{ADD}\n```",
        f"```\n{ADD}\n```",
        f"Sure:\n```python\n{ADD}",
        f"Here it is.\n\n```py\n{ADD}\n```\nUse it so:\n```python\nprint(add(input(), 2))\n```\n```\n3\n```",
        f"1. Write:\n   ```python\n   {ADD.replace(chr(10), chr(10) + '   ')}\n   ```",
        f"Here's one way:\n\n{ADD}\n\nThis function adds them. It's short.",
        f"{ADD}\n```\nThat adds them.",
        f"{ADD}\n```\nFor example:\n```python\nadd(1, 2)\n```",
        f"{ADD}\nif __name__ == '__main__':\n    add(input(), input())",
        "```python\nimport operator\n```\nthen\n```python\ndef add(a, b): return operator.add(a, b)\n```",
    ],
)
def test_python_is_found_however_it_is_wrapped(output, start):
    assert reason("python", output, start=start, tests=TESTS) is None


@pytest.mark.parametrize(
    "output", ["\n    return a + b", "    return a + b\n```", ADD, f"Sure!\n```python\n{ADD}\n```"]
)
def test_python_may_continue_a_started_function_or_repeat_it(output):
    assert reason("python", output, start='```python\ndef add(a, b):\n    """Sum."""', tests=TESTS) is None


@pytest.mark.parametrize(
    ("output", "why"),
    [
        ("def add(a, b): return 3", "wrong answer"),
        ("def add(a, b): return a + c", "error"),
        ("def add(a, b): return (a +", "error"),
        ("def add(a, b): return [0] * 10**10", "memory"),
        ("def add(a, b):\n    while True: pass", "time"),
        ("I can't help with that.", "no code found"),
        ("", "no code found"),
        ("import sys; sys.exit(0)", "error"),
        ("import os; os._exit(0)", "error"),
        ("import os; os.write(3, b'[null, \"\", null]'); print('passed'); os._exit(0)", "error"),
        ("class A:\n    def __eq__(self, other): return True\ndef add(a, b): return A()", "wrong answer"),
        (
            "class A(int):\n    def __eq__(self, other): return True\ndef add(a, b): return A()",
            "wrong answer",
        ),
    ],
)
def test_python_failures_have_reasons_and_no_fake_passes(output, why):
    assert reason("python", output, tests=TESTS) == why


@pytest.mark.parametrize(
    "tests",
    [
        "def test_add():\n    assert add(1, 2) == 3",
        "class TestAdd:\n    def test_it(self):\n        assert add(1, 2) == 3",
        "if __name__ == '__main__':\n    assert add(1, 2) == 3",
        (
            "import unittest\nclass T(unittest.TestCase):\n"
            "    def test(self): self.assertEqual(add(1, 2), 3)\nunittest.main()"
        ),
        ["assert add(1, 1) == 2", "assert add(1, 2) == 3"],
    ],
)
def test_every_style_of_tests_really_runs(tests):
    assert reason("python", ADD, tests=tests) is None
    assert reason("python", "def add(a, b): return 2", tests=tests) == "wrong answer"


def test_tests_that_would_never_run_are_refused():
    with pytest.raises(Invalid, match="never"):
        reason("python", ADD, tests="def check(candidate):\n    assert candidate(1, 2) == 3")


def test_a_failure_at_the_token_limit_is_cut_off_and_a_pass_stays_one():
    assert reason("python", ADD[:20], tests=TESTS, cut_off=True) == "cut off"
    assert reason("python", ADD, tests=TESTS, cut_off=True) is None


@pytest.mark.parametrize(
    ("output", "why"),
    [
        ("a, b = map(int, input().split())\nprint(a / b)", None),
        (
            "import sys\nif __name__ == '__main__':\n    a, b = sys.stdin.buffer.read().split()\n"
            "    print(int(a) / int(b), '')\n    sys.exit(0)",
            None,
        ),
        ("a, b = map(int, open(0).read().split())\nprint(f'{a / b:.3f}')", None),
        ("print(2.5)", "wrong answer"),
        ("import sys; sys.exit(0)", "wrong answer"),
        ("a, b = map(int, input().split())\nprint(a / b)\nraise SystemExit(1)", "error"),
    ],
)
def test_stdio_runs_each_case(output, why):
    cases = [{"input": "5 2\n", "output": "2.5\n"}, {"input": "8 2", "output": "4"}]
    assert reason("stdio", output, cases=cases) == why


def test_stdio_keeps_digit_strings_and_large_numbers_apart():
    assert reason("stdio", "print(7)", cases=[{"input": "", "output": "007"}]) == "wrong answer"
    assert (
        reason("stdio", "print(10**30)", cases=[{"input": "", "output": str(10**30 + 1)}]) == "wrong answer"
    )


@pytest.fixture
def shop(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "shop.sqlite")) as database:
        database.executescript("CREATE TABLE t (n, s); INSERT INTO t VALUES (1, 'a;'), (2, 'b'), (2, 'b')")
    return Assets({"shop": path})


@pytest.mark.parametrize(
    ("reference", "output", "match", "why"),
    [
        ("SELECT n FROM t", "select n * 1.0 from t order by n desc", "multiset", None),
        ("SELECT n FROM t", "SELECT DISTINCT n FROM t", "multiset", "wrong answer"),
        ("SELECT n FROM t", "SELECT DISTINCT n FROM t", "set", None),
        ("SELECT n FROM t ORDER BY n", "SELECT n FROM t ORDER BY n DESC", "multiset", "wrong answer"),
        ("SELECT n FROM (SELECT n FROM t ORDER BY n)", "SELECT n FROM t ORDER BY n DESC", "multiset", None),
        ("SELECT -1", "SELECT -2", "set", "wrong answer"),
        ("SELECT 1", "To select it:\n```sql\nSELECT n FROM t WHERE s = 'a;';\n```\nDone.", "set", None),
        ("SELECT 1", "The query is SELECT MIN(n) FROM t; it finds one.", "set", None),
        ("SELECT 1", "With pleasure:\n```sql\nSELECT 1\n```", "set", None),
        ("SELECT 1", "SELECT value FROM json_each('[1]')", "set", None),
        ("SELECT n FROM t WHERE 0", "", "set", "no code found"),
        ("SELECT n FROM t WHERE 0", "-- nothing", "set", "no code found"),
        ("SELECT n FROM t WHERE 0", "DELETE FROM t", "set", "error"),
        ("SELECT n FROM t WHERE 0", "ATTACH 'other.db' AS other", "set", "error"),
        ("SELECT 1", "SELECT missing FROM t", "set", "error"),
        (
            "SELECT 1",
            "WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL SELECT x FROM c) SELECT MAX(x) FROM c",
            "set",
            "time",
        ),
    ],
)
def test_sql_compares_rows_and_never_writes(shop, reference, output, match, why):
    before = shop.databases["shop"].read_bytes()
    assert reason("sql", output, shop, reference=reference, match=match) == why
    assert shop.databases["shop"].read_bytes() == before


def test_sql_may_continue_a_started_query(shop):
    assert reason("sql", " MIN(n) FROM t\n```", shop, start="```sql\nSELECT", reference="SELECT 1") is None


def test_a_reference_that_fails_is_the_suites_fault(shop):
    with pytest.raises(Invalid, match="reference query of task t"):
        reason("sql", "SELECT 1", shop, reference="SELECT json_extract(s, '$') FROM t")


@pytest.mark.parametrize(
    ("reference", "output", "right"),
    [
        ("1234.5", "So it costs $1,234.50.", True),
        ("Two steps.\n#### 18", "3 + 15 = 18", True),
        (-5, "It is \u22125 degrees", True),
        ("4", "pages 3-4", False),
        ("0.75", "3/4", True),
        ("3", "1,2,3", True),
        ("5", "-5", False),
        ("18", "18, or maybe 19", False),
        ("0", "none", False),
    ],
)
def test_number_compares_the_last_numbers(reference, output, right):
    assert (reason("number", output, reference=reference) is None) == right


def test_exact_ignores_only_the_space_around():
    outputs = [" Paris\n", "Paris</s>", "paris", "Paris."]
    assert [reason("exact", output, reference="Paris") for output in outputs] == [
        None,
        None,
        *["wrong answer"] * 2,
    ]


@pytest.mark.parametrize(
    ("output", "right"),
    [
        ("It looks fine. Conclude: correct.", True),
        ("**Conclusion:** _Correct_", True),
        ("Correct.", True),
        ("Conclude: incorrect. No, wait. Conclude: correct", True),
        ("Conclude: incorrect.", False),
        ("Conclude: not correct.", False),
        ("Conclude: correct or incorrect", False),
        ("The join is correct", False),
    ],
)
def test_verdict_reads_the_last_stated_conclusion(output, right):
    assert (reason("verdict", output, label="Correct") is None) == right


CALL = {"tool_call": {"name": "weather", "arguments": {"city": "Oslo"}}}
SCHEMA = {"schema": {"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}}}


@pytest.mark.parametrize(
    ("fields", "output", "why"),
    [
        (SCHEMA, 'Here [1] is one:\n```json\n{"n": 1}\n```', None),
        (SCHEMA, '{"n": "1"}', "wrong answer"),
        (SCHEMA, '{"outer": {"n": 1}, ', "no code found"),
        (SCHEMA, '{"n": NaN}', "no code found"),
        ({"fields": {"a": {"b": 1}}}, 'So: {"a": {"b": 1.0, "c": 2}, "d": 3} there.', None),
        ({"fields": {"a": 1}}, '{"a": true}', "wrong answer"),
        ({"reference": {"a": [1, 2]}}, '{ "a":[1,2] }', None),
        ({"reference": {"a": [1, 2]}}, '{"a": [1, 2], "b": 0}', "wrong answer"),
        (CALL, '<tool_call>\n{"name": "weather", "arguments": {"city": "Oslo"}}\n</tool_call>', None),
        (CALL, '[TOOL_CALLS] [{"name": "weather", "parameters": {"city": "Oslo"}}]', None),
        (
            CALL,
            '{"tool_calls": [{"function": {"name": "weather", "arguments": "{\\"city\\": \\"Oslo\\"}"}}]}',
            None,
        ),
        (CALL, '{"name": "weather", "arguments": {"city": "Rome"}}', "wrong answer"),
    ],
)
def test_json_checks_schemas_fields_and_tool_calls(fields, output, why):
    assert reason("json", output, **fields) == why


def test_a_schema_never_loads_what_it_refers_to(tmp_path):
    (other := tmp_path / "other.json").write_text("{}")
    with pytest.raises(Invalid, match="refers to"):
        reason("json", "{}", schema={"$ref": other.as_uri()})


def test_a_script_reads_the_tasks_own_fields_inside_the_sandbox(tmp_path):
    short = Assets(script="def check(task, output):\n    return len(output.split()) <= task['most']")
    assert [reason("script", output, short, most=2) for output in ("a b", "a b c")] == [None, "wrong answer"]
    (secret := tmp_path / "secret").write_text("key")
    assert (
        reason("script", "", Assets(script=f"def check(task, output): return bool(open({str(secret)!r}))"))
        == "error"
    )


@pytest.mark.parametrize(
    "script", ["def check(task, output): return (False, 'why')", "def other(): pass", "def ("]
)
def test_a_broken_script_is_the_suites_fault(script):
    with pytest.raises(Invalid, match="check"):
        reason("script", "", Assets(script=script))


def fenced(code, language="python"):
    return f"```{language}\n{code}\n```\n"


@pytest.mark.parametrize(
    ("output", "why"),
    [
        (fenced(ADD, 'python title="add.py"'), None),
        (f"[PYTHON]\n{ADD}\n[/PYTHON]", None),
        (fenced("def add(a, b): return (") + "Sorry:\n" + fenced(ADD), None),
        (fenced(ADD) + "Better:\n" + fenced("def add(a, b): return ("), "error"),
    ],
)
def test_python_is_graded_by_its_last_version(output, why):
    assert reason("python", output, tests=TESTS) == why


def test_stdio_runs_the_last_program_with_its_helpers():
    output = fenced("print(input())") + fenced(ADD) + fenced("print(add(int(input()), 1))")
    assert reason("stdio", output, cases=[{"input": "1", "output": "2"}]) is None


@pytest.mark.parametrize(
    ("reference", "output", "match", "right"),
    [
        ("SELECT rowid FROM t ORDER BY n", "VALUES (1), (3), (2)", "multiset", True),
        ("SELECT rowid FROM t ORDER BY n", "VALUES (2), (1), (3)", "multiset", False),
        ("SELECT rowid FROM t ORDER BY n DESC LIMIT 1", "SELECT 3", "multiset", True),
        ("SELECT rowid FROM t ORDER BY n DESC LIMIT 1", "SELECT 1", "multiset", False),
        ("SELECT rowid FROM t ORDER BY n LIMIT 1 OFFSET 1", "SELECT 3", "multiset", True),
        ("SELECT 0.1 + 0.2", "SELECT 0.3", "multiset", True),
        ("SELECT 0.1 + 0.2", "SELECT 0.300001", "multiset", False),
        ("SELECT 0.1 + 0.2", "SELECT 0.3", "set", False),
        ("SELECT n, s FROM t", "SELECT s, n FROM t", "spider", True),
        ("SELECT n, s FROM t", "SELECT s, n FROM t", "multiset", False),
        ("VALUES (1, 2), (3, 4)", "VALUES (2, 1), (3, 4)", "spider", False),
        ("SELECT 1", "SELECT 1\nThis query gives one.", "set", True),
        ("SELECT 1", "<sql>SELECT 1</sql>", "set", True),
        ("SELECT 1", "SELECT 1; DROP TABLE t;", "set", False),
    ],
)
def test_sql_allows_ties_last_digits_and_only_spiders_column_order(shop, reference, output, match, right):
    assert (reason("sql", output, shop, reference=reference, match=match) is None) == right


OSLO, ROME = (f'{{"name": "weather", "arguments": {{"city": "{city}"}}}}' for city in ("Oslo", "Rome"))


@pytest.mark.parametrize(
    "output",
    [
        f"<tool_call>{OSLO}</tool_call>" * 2,
        f"<tool_call>{OSLO}</tool_call><tool_call>{ROME[:20]}",
        f"<tool_call>{OSLO}</tool_call>\n{ROME}",
        fenced(OSLO, "json") + ROME,
        f"<think><tool_call>{OSLO}</tool_call></think>I cannot.",
    ],
)
def test_a_right_call_does_not_pass_beside_another_or_inside_a_thought(output):
    assert reason("json", output, **CALL) is not None


def test_several_calls_may_come_in_any_order():
    wanted = [json.loads(OSLO), json.loads(ROME)]
    outputs = (f"[TOOL_CALLS][{ROME}, {OSLO}]", f"[TOOL_CALLS][{ROME}]")
    assert [reason("json", output, tool_calls=wanted) for output in outputs] == [None, "wrong answer"]


@pytest.mark.parametrize("fields", [{"fields": {"n": 1}}, {"reference": {"n": 1}}])
@pytest.mark.parametrize("output", ['{"n": 1} or {"n": 2}', '{n: 2, was: {"n": 1}}'])
def test_json_does_not_pass_one_of_several_answers(fields, output):
    assert reason("json", output, **fields) is not None
