"""A report's tables, as text. Each form of a report draws them in its own way."""

from dataclasses import dataclass, replace

from packgate import checks
from packgate.checks import drift
from packgate.reports import summaries
from packgate.schemas.responses import Report
from packgate.schemas.responses.reports import Labels


@dataclass(frozen=True)
class Table:
    """A cell may hold any text of a user's or a model's. The rows that matter most come first."""

    title: str
    columns: list[str]
    rows: list[list[str]]
    own_words: tuple[str, ...] = ()  # the columns that hold no such text

    def head(self, rows: int) -> "Table":
        if len(self.rows) <= rows:
            return self
        return replace(
            self, title=f"{self.title} (the first {rows} of {len(self.rows)})", rows=self.rows[:rows]
        )


def by_tag(report: Report) -> Table | None:
    tags = report.holdout.get("tags")
    if not tags:
        return None
    most_lost_first = sorted(tags.items(), key=lambda item: (-item[1]["lost"], -item[1]["won"], item[0]))
    rows = [
        [tag, *map(str, (counts["won"], counts["lost"], counts["passed"], counts["tasks"]))]
        for tag, counts in most_lost_first
    ]
    return Table("Holdout by tag", ["Tag", "Won", "Lost", "Passes", "Tasks"], rows)


def of_checks(report: Report) -> list[Table]:
    """One table, or two for a variant that production has too."""
    tables = []
    for against, findings in summaries.comparisons(report):
        rows = [[one["suite"] or "", one["type"], checks.measured(one), one["verdict"]] for one in findings]
        title = f"Checks against {against}" if against else "Checks"
        tables.append(Table(title, ["Suite", "Check", "Measured", "Verdict"], rows, ("Check", "Measured")))
    return tables


def waived(report: Report) -> Table | None:
    rows = [[one["suite"], one["result"]["id"], one["actor"], one["reason"]] for one in report.waived]
    return Table("Lost, and waived", ["Suite", "Task", "By", "Reason"], rows) if rows else None


def details(report: Report) -> list[Table]:
    """They quote outputs and references."""
    tables = [_misses(report)]
    for labels in report.labels:
        tables += [_recall(labels), _confusions(labels), _not_labels(labels)]
    tables += _most_changed(report)
    return [table for table in tables if table.rows]


def _misses(report: Report) -> Table:
    rows = [
        [f"{miss['suite']} {miss['id']}", miss["output"], miss["reference"] or "", miss["reason"] or ""]
        for miss in report.misses
    ]
    return Table(
        "It passes no task. Some of its outputs", ["Task", "Output", "Reference", "Why it fails"], rows
    )


def _recall(labels: Labels) -> Table:
    def fall(label: str) -> tuple[float, float]:
        recall = labels["recall"][label]
        before = recall["candidate"] if recall["production"] is None else recall["production"]
        return recall["candidate"] - before, recall["candidate"]

    rows = []
    for label in sorted(labels["recall"], key=fall):
        recall = labels["recall"][label]
        before = "" if recall["production"] is None else f"{recall['production']:.0%}"
        rows.append([label, str(recall["tasks"]), before, f"{recall['candidate']:.0%}"])
    title = f"Recall by label, on the {labels['split']} tasks of {labels['suite']}"
    return Table(title, ["Label", "Tasks", "Production", "Candidate"], rows)


def _confusions(labels: Labels) -> Table:
    rows = []
    for confusion in labels["confusions"]:
        before = "" if confusion["production"] is None else str(confusion["production"])
        rows.append([confusion["reference"], confusion["answer"], before, str(confusion["candidate"])])
    title = f"Commonest confusions in {labels['suite']}"
    return Table(title, ["Reference", "Answer", "Production", "Candidate"], rows)


def _not_labels(labels: Labels) -> Table:
    rows = [[other["answer"], str(other["count"])] for other in labels["not_labels"]]
    return Table(
        f"Answers that are no label, in {labels['suite']}: {labels['no_label']}", ["Answer", "Times"], rows
    )


def _most_changed(report: Report) -> list[Table]:
    """While production is the imported model, there is one."""
    tables = []
    for against, name in drift.NAMES.items():
        distance = report.drift[against]
        if distance and (against == "production" or distance != report.drift["production"]):
            rows = [[one["prompt"], one["before"], one["after"]] for one in distance["most_changed"]]
            title = f"The general answers that differ most from {name}'s"
            tables.append(Table(title, ["Prompt", "Before", "Candidate"], rows))
    return tables
