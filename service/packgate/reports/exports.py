"""A report as Markdown, as a model card, and as JUnit XML. A model's output stays text in each."""

import json
import re
from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, tostring

from packgate import checks
from packgate.checks.base import quoted
from packgate.checks.pairs import TaskResult, change_of
from packgate.core.text import printable
from packgate.reports import summaries, tables
from packgate.reports.tables import Table
from packgate.schemas.responses import Pack, Report

COMMENT_SIZE = 65_000  # a comment on a pull request holds 65,536 characters
LOST_SHOWN = 15
OUTPUT_SHOWN = 800
ROWS_SHOWN = 25
CELL_SHOWN = 500
_FIGURE = re.compile(r"[\d%]*")


def markdown(report: Report) -> str:
    parts = [*_figures(report), *report.notes]
    if report.next:
        request = f"POST {report.next['path']} {json.dumps(report.next['body'])}"
        parts += ["### Next", report.next["why"], _fenced(request)]
    lost = summaries.lost_tasks(report)
    if lost:
        parts.append(
            f"### Lost tasks (the first {LOST_SHOWN})" if len(lost) > LOST_SHOWN else "### Lost tasks"
        )
    for suite, result in lost[:LOST_SHOWN]:
        parts.append(_fenced(f"{suite} {result['id'][:CELL_SHOWN]}\n\n{_both(result, OUTPUT_SHOWN)}"))
    for table in tables.details(report):
        parts += _table(table.head(ROWS_SHOWN))
    return _within_a_comment(parts)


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
    """They quote no task."""
    parts = [f"## `{report.verdict}`: `{report.pack}` of `{report.model}`", *_opening(report)]
    if by_tag := tables.by_tag(report):
        parts += _table(by_tag.head(ROWS_SHOWN))
    for table in filter(None, [*tables.of_checks(report), tables.waived(report)]):
        parts += _table(table)
    return [*parts, summaries.drift(report), summaries.runtime(report)]


def _opening(report: Report) -> list[str | None]:
    return [summaries.headline(report), summaries.sentence(report), summaries.variant(report)]


def _table(table: Table) -> list[str]:
    lines = [table.columns, ["---" for _ in table.columns]]
    for row in table.rows:
        cells = zip(table.columns, row, strict=True)
        lines.append([text if column in table.own_words else _cell(text) for column, text in cells])
    return [f"### {table.title}", "\n".join(f"| {' | '.join(line)} |" for line in lines)]


def _cell(text: str) -> str:
    text = text.strip()[:CELL_SHOWN]
    return text if _FIGURE.fullmatch(text) else quoted(text).replace("|", "\\|")


def _fenced(text: str) -> str:
    longest = max((len(run) for run in re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"{fence}text\n{text}\n{fence}"


def _within_a_comment(parts: Iterable[str | None]) -> str:
    """Whole parts are left off the end, so that no fence stays open."""
    kept, size = [], 0
    for part in filter(None, parts):
        size += len(part) + 2
        if size > COMMENT_SIZE:
            kept.append("The rest is too long for a comment. `packgate report` shows it.")
            break
        kept.append(part)
    return _document(kept)


def _document(parts: Iterable[str | None]) -> str:
    return printable("\n\n".join(part for part in parts if part)) + "\n"


def junit(report: Report) -> str:
    """A case for the summary, each check and each anchor. It has a failure only if the pack did not pass."""
    root = Element("testsuites", name=f"{report.model} {report.pack}")
    summary = SubElement(SubElement(root, "testsuite", name="summary"), "testcase")
    summary.attrib |= {"classname": report.model, "name": "verdict"}
    for against, findings in summaries.comparisons(report):
        for finding in findings:
            _add_check(root, report, finding, against)
    _add_waived(root, report)
    if not report.passed and root.find(".//failure") is None:
        SubElement(summary, "failure", message=summaries.sentence(report))
    SubElement(summary, "system-out").text = _summary(report)

    for parent in (root, *root):
        for count, tag in (("tests", "testcase"), ("failures", "failure")):
            parent.set(count, str(len(parent.findall(f".//{tag}"))))
    return printable(tostring(root, "unicode")) + "\n"


def _summary(report: Report) -> str:
    lines = [*_opening(report), summaries.drift(report), summaries.runtime(report), *report.notes]
    for table in filter(None, [tables.by_tag(report), *tables.details(report)]):
        lines += [f"\n{table.title}", *("\t".join(row) for row in (table.columns, *table.rows))]
    return "\n".join(line for line in lines if line)


def _add_waived(root: Element, report: Report) -> None:
    if not report.waived:
        return
    suite = SubElement(root, "testsuite", name="waived")
    for one in report.waived:
        case = SubElement(suite, "testcase", classname=one["suite"], name=one["result"]["id"])
        message = f"Lost, and waived by {one['actor']}: {one['reason']}"
        SubElement(case, "skipped", message=message).text = _both(one["result"])


def _add_check(root: Element, report: Report, check: checks.Finding, against: str | None) -> None:
    classname = check["suite"] or report.model
    if against:
        classname += f" against {against}"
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
    why = summaries.why_it_fails(result["candidate"])[:most]
    parts = []
    for side, heading, answer in (
        ("Production", "Production", result["production"]),
        ("Candidate", f"Candidate ({why})", result["candidate"]),
    ):
        if reasoning := summaries.reasoning(answer):
            parts.append(f"{side}'s reasoning:\n{reasoning[:most]}")
        parts.append(f"{heading}:\n{summaries.output(answer)[:most]}")
    return "\n\n".join(parts)
