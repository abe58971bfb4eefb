"""A report as Markdown, as a model card, and as JUnit XML. A model's output stays text in each."""

import json
import re
from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, tostring

from packgate import checks
from packgate.checks.base import quoted
from packgate.checks.pairs import TaskResult, change_of
from packgate.reports import summaries, tables
from packgate.reports.tables import Table
from packgate.schemas.responses import Pack, Report

# A comment on a pull request holds 65,536 characters.
LOST_SHOWN = 15
OUTPUT_SHOWN = 800
ROWS_SHOWN = 25
CELL_SHOWN = 200
_FIGURE = re.compile(r"[\d%]*")


def markdown(report: Report) -> str:
    parts = [*_figures(report), *report.notes]
    for table in tables.details(report):
        parts += _table(table)
    lost = summaries.lost_tasks(report)
    if lost:
        parts.append(
            f"### Lost tasks (the first {LOST_SHOWN})" if len(lost) > LOST_SHOWN else "### Lost tasks"
        )
    for suite, result in lost[:LOST_SHOWN]:
        parts.append(_fenced(f"{suite} {result['id'][:CELL_SHOWN]}\n\n{_both(result, OUTPUT_SHOWN)}"))
    if report.next:
        request = f"POST {report.next['path']} {json.dumps(report.next['body'])}"
        parts += ["### Next", report.next["why"], _fenced(request)]
    return _document(parts)


def model_card(pack: Pack, report: Report) -> str:
    """Whoever may serve a pack may read its card. So it quotes no task, output or reference."""
    facts = pack.model_dump(include={"digest", "parent", "source", "dtype", "decoding", "recipe", "versions"})
    parts = [
        "---\nlibrary_name: transformers\npipeline_tag: text-generation\ntags:\n- packgate\n---",
        f"# `{pack.model}`",
        f"This is the report that let it in as release {report.release + 1}.",
        *_figures(report),
        "## How it was made",
        _fenced(json.dumps(facts, indent=2)),
    ]
    return _document(parts)


def _figures(report: Report) -> list[str | None]:
    rows = [
        [
            f"`{check['suite']}`" if check["suite"] else "",
            check["type"],
            checks.measured(check),
            f"`{check['verdict']}`",
        ]
        for check in report.checks
    ]
    by_tag = tables.by_tag(report)
    return [
        f"## `{report.verdict}`: `{report.pack}` of `{report.model}`",
        summaries.headline(report),
        summaries.sentence(report),
        _grid(["Suite", "Check", "Measured", "Verdict"], rows),
        summaries.drift(report),
        *(_table(by_tag) if by_tag else []),
    ]


def _table(table: Table) -> list[str]:
    table = table.head(ROWS_SHOWN)
    return [f"### {table.title}", _grid(table.columns, [map(_cell, row) for row in table.rows])]


def _cell(text: str) -> str:
    text = text.strip()[:CELL_SHOWN]
    return text if _FIGURE.fullmatch(text) else quoted(text).replace("|", "\\|")


def _grid(columns: list[str], rows: Iterable[Iterable[str]]) -> str:
    rule = ["---" for _ in columns]
    return "\n".join(f"| {' | '.join(row)} |" for row in (columns, rule, *rows))


def _fenced(text: str) -> str:
    longest = max((len(run) for run in re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"{fence}text\n{text}\n{fence}"


def _document(parts: Iterable[str | None]) -> str:
    return summaries.printable("\n\n".join(part for part in parts if part)) + "\n"


def junit(report: Report) -> str:
    """A case for the summary, each check and each anchor. It has a failure only if the pack did not pass."""
    root = Element("testsuites", name=f"{report.model} {report.pack}")
    summary = SubElement(SubElement(root, "testsuite", name="summary"), "testcase")
    summary.attrib |= {"classname": report.model, "name": "verdict"}
    for check in report.checks:
        _add_check(root, report, check)
    if not report.passed and root.find(".//failure") is None:
        SubElement(summary, "failure", message=summaries.sentence(report))
    SubElement(summary, "system-out").text = _summary(report)

    for parent in (root, *root):
        for count, tag in (("tests", "testcase"), ("failures", "failure")):
            parent.set(count, str(len(parent.findall(f".//{tag}"))))
    return summaries.printable(tostring(root, "unicode")) + "\n"


def _summary(report: Report) -> str:
    lines = [summaries.headline(report), summaries.sentence(report), summaries.drift(report)]
    for table in (tables.by_tag(report), *tables.details(report)):
        if table:
            lines += [f"\n{table.title}", *("\t".join(row) for row in (table.columns, *table.rows))]
    return "\n".join(line for line in lines if line)


def _add_check(root: Element, report: Report, check: checks.Finding) -> None:
    classname = check["suite"] or report.model
    suite = SubElement(root, "testsuite", name=f"{classname} {check['type']}")
    fails = not report.passed and check["verdict"] in ("FAIL", report.verdict)
    case = SubElement(suite, "testcase", classname=classname, name=check["type"])
    if fails:
        SubElement(case, "failure", message=checks.cause(check))
    elif check["verdict"] == "UNMEASURED":
        SubElement(case, "skipped", message="It had nothing to measure.")
    SubElement(case, "system-out").text = f"{check['verdict']}: {checks.measured(check)}"
    if check["type"] != "anchors":
        return
    for result in check["results"]:
        change = change_of(result)
        if change in ("kept", "lost"):
            case = SubElement(suite, "testcase", classname=classname, name=result["id"])
        if change == "lost":
            SubElement(case, "failure" if fails else "skipped", message="A lost anchor").text = _both(result)


def _both(result: TaskResult, most: int | None = None) -> str:
    production = summaries.output(result["production"])[:most]
    candidate = summaries.output(result["candidate"])[:most]
    why = summaries.why_it_fails(result["candidate"])[:most]
    return f"Production:\n{production}\n\nCandidate ({why}):\n{candidate}"
