"""A report in words. The terminal, the pages, Markdown and JUnit all say it this way."""

from packgate import checks
from packgate.checks import Finding
from packgate.checks.base import quoted
from packgate.checks.drift import share_in_words
from packgate.checks.pairs import Answer, TaskResult
from packgate.gate import verdicts
from packgate.schemas.responses import Report
from packgate.schemas.responses.reports import Tally


def headline(report: Report) -> str | None:
    """What every form of a report starts with. A recheck has no holdout."""
    if report.kind == "recheck":
        return None
    if report.partial:
        return "This report is partial: the gate stopped at lost anchors, and did not measure the holdout."
    if not report.holdout["tasks"]:
        return "Holdout: no task was measured."
    if report.production is None:
        return "Holdout: passes {passed} of {tasks} tasks.".format_map(report.holdout)
    return f"Holdout: {tally_in_words(report.holdout)}."


def tally_in_words(counts: Tally) -> str:
    return "won {won} and lost {lost} of {tasks} tasks, and passes {passed}".format_map(counts)


def sentence(report: Report) -> str:
    """The verdict in words, with what was waived to reach it."""
    said = _why(report)
    if not report.waived:
        return f"{said}."
    tasks = "1 lost task" if len(report.waived) == 1 else f"{len(report.waived)} lost tasks"
    actors = " and ".join(dict.fromkeys(quoted(one["actor"]) for one in report.waived))
    return f"{said}, apart from {tasks} that {actors} waived."


def _why(report: Report) -> str:
    passes_nothing = report.kind == "gate" and verdicts.passes_nothing(report.checks, report.holdout)
    if report.verdict == "BASELINE" and passes_nothing:
        return "It is the model's first pack, and it passes no task"
    if report.verdict == "BASELINE":
        return "It is the model's first pack, and what it passes are now the anchors"
    if report.verdict == "SHIP" and any(check["verdict"] == "UNMEASURED" for check in report.checks):
        return "It passed every check that had something to measure"
    if report.verdict == "SHIP":
        return "It passed every check"
    if report.passed:
        return f"It passed narrowly: {_cause(report)}"
    return f"It was rejected: {_cause(report)}" if report.kind == "gate" else f"It failed: {_cause(report)}"


def _cause(report: Report) -> str:
    for against, findings in comparisons(report):
        for finding in findings:
            if finding["verdict"] == report.verdict:
                return f"against {against}, {checks.cause(finding)}" if against else checks.cause(finding)
    return "it passes no task" if report.verdict == "FAIL" else "no check had anything to measure"


def comparisons(report: Report) -> list[tuple[str | None, list[Finding]]]:
    """The report's checks. A variant's are given with what they were judged against."""
    if not report.variant:
        return [(None, report.checks)]
    found: list[tuple[str | None, list[Finding]]] = [("its pack", report.checks)]
    if report.variant["served"]:
        found.append((f"production's {report.variant['name']}", report.variant["checks"]))
    return found


def variant(report: Report) -> str | None:
    if not report.variant:
        return None
    name, served, counts = report.variant["name"], report.variant["served"], report.variant["holdout"]
    said = f"It is the variant {name} of {report.variant['of']}, which stands for production in its figures."
    if served and counts:
        said += f" Against production's {name}, {served}, on the holdout it {tally_in_words(counts)}."
    return said


def runtime(report: Report) -> str:
    """What computed the candidate's answers."""
    used = report.runtime
    if "runner" in used:
        engine = f"{used.get('engine', '')} {used.get('engine_version', '')}".strip()
        return f"Answers came from {quoted(engine)}, through the runner {quoted(used['runner'])}."
    said = f"Answers came from packgate's engine, in {used['dtype']} on {used['device']}"
    if "path" not in used:
        return f"{said}."
    return f"{said}, on the path {quoted(used['path'])}. {used.get('path_reason', '')}".strip()


def drift(report: Report) -> str | None:
    production, imported = report.drift["production"], report.drift["imported"]
    shares = []
    if production:
        shares.append(share_in_words(production["share"], "production"))
    if imported:
        shares.append(share_in_words(imported["share"], "imported"))
    if shares:
        return f"Drift: on general prompts it {', and '.join(shares)}."
    is_skipped = (
        "runner" in report.runtime and report.kind == "gate" and not (report.variant or report.partial)
    )
    return "Drift was not measured. With a runner, that takes a `drift` check." if is_skipped else None


def lost_tasks(report: Report) -> list[tuple[str, TaskResult]]:
    """Each with its suite: the lost anchors, and then the other tasks that a check counted as lost."""
    return [(suite, result) for (suite, _), result in verdicts.losses(report.all_checks).items()]


def output(answer: Answer | None) -> str:
    return answer["output"].strip() if answer else ""


def reasoning(answer: Answer | None) -> str:
    return answer.get("reasoning", "").strip() if answer else ""


def why_it_fails(answer: Answer) -> str:
    if answer["passed"]:  # this is the first of several samples
        return "fewer of its samples pass"
    return f"{answer['reason']}: {answer['detail']}" if answer["detail"] else str(answer["reason"])
