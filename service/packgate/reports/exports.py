"""A report as Markdown, as a model card, and as JUnit XML. A model's output stays text in each."""

import json
import re
from xml.etree import ElementTree

from packgate.reports import summaries
from packgate.schemas.responses import Pack, Report

# A comment on a pull request holds 65,536 characters.
LOST_SHOWN = 15
OUTPUT_SHOWN = 1200
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def markdown(report: Report) -> str:
    rows = [
        f"| `{check['suite']}` | {check['type']} | {summaries.measured(check)} | `{check['verdict']}` |"
        for check in report.checks
    ]
    parts = [
        f"## `{report.verdict}`: `{report.pack}` of `{report.model}`",
        summaries.sentence(report),
        "\n".join(["| Suite | Check | Measured | Verdict |", "|---|---|---|---|", *rows]),
        *report.notes,
    ]
    if lost := summaries.lost_anchors(report):
        parts.append("### Lost anchors" + f" (the first {LOST_SHOWN})" * (len(lost) > LOST_SHOWN))
    parts += [
        _fenced(f"{suite} {one['id'][:200]}\n\n{_both(one, OUTPUT_SHOWN)}")
        for suite, one in lost[:LOST_SHOWN]
    ]
    if report.next:
        request = f"POST {report.next['path']} {json.dumps(report.next['body'])}"
        parts += ["### Next", report.next["why"], _fenced(request)]
    return "\n\n".join(parts) + "\n"


def model_card(pack: Pack, report: Report) -> str:
    facts = pack.model_dump(include={"digest", "parent", "source", "dtype", "decoding", "recipe", "versions"})
    parts = [
        "---\nlibrary_name: transformers\npipeline_tag: text-generation\ntags:\n- packgate\n---",
        f"# `{pack.model}`",
        f"This is the report that let it in as release {report.release + 1}.",
        markdown(report.model_copy(update={"next": None})).rstrip(),
        "## How it was made",
        _fenced(json.dumps(facts, indent=2)),
    ]
    return "\n\n".join(parts) + "\n"


def junit(report: Report) -> str:
    """A case for each check and each anchor. It has a failure only if the pack did not pass."""
    root = ElementTree.Element("testsuites", name=f"{report.model} {report.pack}")
    for check in report.checks:
        suite = ElementTree.SubElement(root, "testsuite", name=f"{check['suite']} {check['type']}")
        fails = not report.passed and check["verdict"] in ("FAIL", report.verdict)
        case = ElementTree.SubElement(suite, "testcase", classname=check["suite"], name=check["type"])
        if fails:
            ElementTree.SubElement(case, "failure", message=summaries.cause(check))
        ElementTree.SubElement(case, "system-out").text = f"{check['verdict']}: {summaries.measured(check)}"
        for one in check["results"] if check["type"] == "anchors" else ():
            if (change := summaries.change(one)) in ("kept", "lost"):
                case = ElementTree.SubElement(suite, "testcase", classname=check["suite"], name=one["id"])
            if change == "lost":
                said = ElementTree.SubElement(
                    case, "failure" if fails else "skipped", message="A lost anchor"
                )
                said.text = _both(one)
    if not report.passed and root.find(".//failure") is None:
        case = ElementTree.SubElement(root[0], "testcase", classname=report.model, name="verdict")
        ElementTree.SubElement(case, "failure", message=summaries.sentence(report))
    for parent in (root, *root):
        for count, tag in (("tests", "testcase"), ("failures", "failure")):
            parent.set(count, str(len(parent.findall(f".//{tag}"))))
    return _NOT_XML.sub("\ufffd", ElementTree.tostring(root, "unicode")) + "\n"


def _both(result: summaries.Check, most: int | None = None) -> str:
    production, candidate = (result[side]["output"].strip()[:most] for side in ("production", "candidate"))
    why = summaries.why_it_fails(result["candidate"])[:most]
    return f"Production:\n{production}\n\nCandidate ({why}):\n{candidate}"


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"
