"""Rows of public benchmarks, as published, turned into task rows. `docs/suites.md` shows the prompts."""

import ast
import warnings
from collections.abc import Callable
from contextlib import suppress

from packgate.data.graders import sql
from packgate.data.readers import Row
from packgate.data.tasks import FENCE, Assets


def _code_chat(question: str, language: str, written: str = "") -> list[Row]:
    return [
        {"role": "user", "content": question},
        {"role": "assistant", "content": f"{FENCE}{language}\n{written}"},
    ]


def _humaneval(row: Row, _: Assets) -> Row:
    # Whitespace at the end of a prompt would split the token that the answer begins with.
    written = row["prompt"].strip()
    return {
        "id": row["task_id"],
        "messages": _code_chat("Complete this Python function.", "python", written),
        "reference": (row["prompt"] + row["canonical_solution"]).strip().removeprefix(written),
        "tests": f"{row['test']}\ncheck({row['entry_point']})",
    }


def _mbpp(row: Row, _: Assets) -> Row:
    text = row.get("text") or row["prompt"]
    question = f"{text}\nYour code should pass this test:\n{row['test_list'][0]}"
    # The references mix tabs, line ends and spacing, which a model would learn in place of the fix.
    reference = row["code"]
    with warnings.catch_warnings(action="ignore"), suppress(SyntaxError):
        reference = ast.unparse(ast.parse(reference))
    return {
        "id": row["task_id"],
        "messages": _code_chat(question, "python"),
        "reference": reference,
        "tests": [*row.get("test_imports", []), row.get("test_setup_code", ""), *row["test_list"]],
    }


def _gsm8k(row: Row, _: Assets) -> Row:
    return {"prompt": row["question"], "reference": row["answer"]}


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
    return _spider(row | {"sql": None}, assets)


# The first format whose fields a row has is the row's.
FORMATS: list[tuple[set[str], Callable[[Row, Assets], Row]]] = [
    ({"task_id", "prompt", "entry_point", "canonical_solution", "test"}, _humaneval),
    ({"task_id", "code", "test_list"}, _mbpp),
    ({"db_id", "question", "query"}, _spider_without_parse_tree),
    ({"db_id", "question", "sql"}, _bird),
    ({"question", "answer"}, _gsm8k),
]
COLUMNS = {"text", "evidence", "question_id", "difficulty"}.union(*(fields for fields, _ in FORMATS))


def as_task_row(row: Row, assets: Assets) -> Row:
    for fields, convert in FORMATS:
        if fields <= row.keys() and "messages" not in row and "reference" not in row:
            own = {
                name: row[name] for name in ("id", "split", "tags", "group", "judge", "rubric") if name in row
            }
            return {name: value for name, value in convert(row, assets).items() if value is not None} | own
    return row
