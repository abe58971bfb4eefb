"""A report in words. The terminal, the pages, Markdown and JUnit all say it this way."""

from typing import Any

from packgate.schemas.responses import Report

Check = dict[str, Any]


def measured(check: Check) -> str:
    if check["type"] == "anchors":
        if check["verdict"] == "BASELINE":
            return f"passes {len(check['fixed'])} of {len(check['results'])} train tasks"
        failures = len(check["fixed"]) + len(check["failing"])
        return f"kept {len(check['kept'])} of {check['anchors']}, fixed {len(check['fixed'])} of {failures}"
    if "delta" in check:
        return "won {won}, lost {lost} of {tasks}: {delta:+.1%} ({low:+.1%} to {high:+.1%})".format(**check)
    against = "" if check["production"] is None else f", production {check['production']:.1%}"
    return "{metric} {candidate:.1%} on {tasks} tasks".format(**check) + against


def cause(check: Check) -> str:
    """Why a check is not SHIP."""
    if check["type"] == "anchors":
        lost = f"it lost {len(check['lost'])} of {check['anchors']} anchors in {check['suite']}"
        return f"{lost}, and may lose {check['anchors'] - check['required'] or 'none'}"
    if check["type"] == "floor":
        bounds = [check["min"] or 0]
        if check["max_drop"] is not None and check["production"] is not None:
            bounds.append(check["production"] - check["max_drop"])
        return "its {metric} on {suite} is {candidate:.1%}, ".format(**check) + f"below {max(bounds):.1%}"
    if check["verdict"] == "FAIL":
        return f"it is {-100 * check['delta']:.1f} points below production on the holdout of {check['suite']}"
    return (
        f"it is no lower than production on the holdout of {check['suite']}, but {check['tasks']} tasks "
        f"do not show that it clears the margin of {check['margin']:+.1%}"
    )


def sentence(report: Report) -> str:
    if report.verdict == "BASELINE":
        return "It is the model's first pack, and what it passes are now the anchors."
    if report.verdict == "SHIP":
        return "It passed every check."
    deciding = [check for check in report.checks if check["verdict"] == report.verdict]
    why = cause(deciding[0]) if deciding else "production passes no train task, so there was nothing to lose"
    opening = (
        "It passed narrowly" if report.passed else "It was rejected" if report.kind == "gate" else "It failed"
    )
    return f"{opening}: {why}."


def change(result: Check) -> str:
    was, now = bool(result["production"]) and result["production"]["passed"], result["candidate"]["passed"]
    return ("kept" if now else "lost") if was else ("fixed" if now else "failing")


def lost_anchors(report: Report) -> list[tuple[str, Check]]:
    """Each with its suite."""
    anchors = (check for check in report.checks if check["type"] == "anchors")
    return [(check["suite"], one) for check in anchors for one in check["results"] if change(one) == "lost"]


def why_it_fails(side: Check) -> str:
    return f"{side['reason']}: {side['detail']}" if side["detail"] else str(side["reason"])
