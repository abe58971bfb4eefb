"""Rows of public benchmarks, as published, turned into task rows. `docs/suites.md` shows the prompts."""

import ast
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from packgate.data import evalplus
from packgate.data.graders import sql
from packgate.data.readers import Row
from packgate.data.tasks import FENCE, Assets, unpacked


def _code_chat(question: str, language: str, written: str = "") -> list[Row]:
    return [
        {"role": "user", "content": question},
        {"role": "assistant", "content": f"{FENCE}{language}\n{written}"},
    ]


def _humaneval(row: Row, _: Assets) -> Row:
    # Whitespace at the end of a prompt would split the token that the answer begins with.
    written = row["prompt"].strip()
    solution = row["prompt"] + row["canonical_solution"]
    tests = [f"{row['test']}\ncheck({row['entry_point']})"]
    if "plus_input" in row:
        tests.append(evalplus.tests(row, solution))
    return {
        "id": row["task_id"],
        "messages": _code_chat("Complete this Python function.", "python", written),
        "reference": solution.strip().removeprefix(written),
        "tests": tests,
    }


def _mbpp(row: Row, _: Assets) -> Row:
    text = row.get("text") or row["prompt"]
    imports, examples = unpacked(row.get("test_imports", [])), unpacked(row["test_list"])
    tests = [*imports, row.get("test_setup_code", ""), *examples]
    if "test" in row:  # MBPP+, as Hugging Face has it
        tests.append(row["test"])
    return {
        "id": row["task_id"],
        "messages": _code_chat(f"{text}\nYour code should pass this test:\n{examples[0]}", "python"),
        "reference": _reprinted(row["code"]),
        "tests": tests,
    }


def _mbpp_plus(row: Row, _: Assets) -> Row:
    solution = row["canonical_solution"]
    return {
        "id": row["task_id"],
        "messages": _code_chat(
            row["prompt"].strip().removeprefix('"""').removesuffix('"""').strip(), "python"
        ),
        "reference": _reprinted(solution),
        "tests": ["import math", row.get("assertion", ""), evalplus.tests(row, solution)],
    }


def _reprinted(code: str) -> str:
    """The references mix tabs, line ends and spacing, which a model would learn in place of the fix."""
    with warnings.catch_warnings(action="ignore"), suppress(SyntaxError):
        return ast.unparse(ast.parse(code))
    return code


def _spider(row: Row, assets: Assets) -> Row:
    schema = sql.schema(sql.database(row["db_id"], assets))
    hint = f"\nHint: {row['evidence']}" if row.get("evidence") else ""
    question = f"{schema}\n\nWrite one SQLite query that answers the question.\n{row['question']}{hint}"
    return {
        "messages": _code_chat(question, "sql"),
        "reference": row.get("sql") or row["query"],
        "database": row["db_id"],
    }


def _bird(row: Row, assets: Assets) -> Row:
    tags = [row["difficulty"]] if "difficulty" in row else []
    return _spider(row, assets) | {"id": row.get("question_id"), "match": "set", "tags": tags}


def _spider_without_parse_tree(row: Row, assets: Assets) -> Row:
    return _spider(row | {"sql": None}, assets) | {"match": "spider"}


class Benchmark(NamedTuple):
    name: str
    needs: set[str]
    also_reads: set[str]
    convert: Callable[[Row, Assets], Row]


_PLUS = {"base_input", "plus_input", "atol", "assertion"}
_SOLVED = {"task_id", "prompt", "entry_point", "canonical_solution"}
_MBPP = {"text", "prompt", "test", "test_imports", "test_setup_code"}
# The first whose fields a row has is the row's.
BENCHMARKS = [
    Benchmark("HumanEval", _SOLVED | {"test"}, _PLUS, _humaneval),
    Benchmark("MBPP+", _SOLVED | {"plus_input"}, _PLUS, _mbpp_plus),
    Benchmark("MBPP", {"task_id", "code", "test_list"}, _MBPP, _mbpp),
    Benchmark("Spider", {"db_id", "question", "query"}, {"sql", "evidence"}, _spider_without_parse_tree),
    Benchmark("BIRD", {"db_id", "question", "sql"}, {"evidence", "question_id", "difficulty"}, _bird),
]
COLUMNS = {name for one in BENCHMARKS for name in one.needs | one.also_reads}


def as_task_row(row: Row, assets: Assets) -> tuple[Row, str | None]:
    """And the name of its benchmark, if it is one's."""
    for name, needs, also_reads, convert in BENCHMARKS:
        if needs <= row.keys() and "messages" not in row and "reference" not in row:
            converted = {field: value for field, value in convert(row, assets).items() if value is not None}
            read = needs | also_reads | {"prompt"}
            return converted | {field: value for field, value in row.items() if field not in read}, name
    return row, None
