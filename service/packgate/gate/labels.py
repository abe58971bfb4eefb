"""Where a suite's references are a small set of labels: each label's recall, and what is taken for what."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean

from packgate.checks.base import Split
from packgate.checks.pairs import Answer, Pair
from packgate.data.graders import choice
from packgate.data.graders.text import normalised
from packgate.data.suites import Opened
from packgate.data.tasks import Task
from packgate.schemas.responses.reports import Confusion, Labels, NotALabel, Recall

GRADERS = ("text", "exact", "choice")
MOST_LABELS = 200
LONGEST_LABEL = 100
LEAST_TASKS_PER_LABEL = 2  # on average
COMMONEST = 10


def summary(suite: Opened, split: Split, pairs: Sequence[Pair]) -> Labels | None:
    """None for a suite of another kind."""
    spelling = _labels(suite)
    if not spelling or not pairs:
        return None
    tasks = {task.id: task for task in suite.split(split)}

    before: Counter[tuple[str, str | None]] = Counter()
    after: Counter[tuple[str, str | None]] = Counter()
    not_labels: Counter[str] = Counter()
    by_label = defaultdict(list)
    for pair in pairs:
        task = tasks[pair.id]
        right = spelling[normalised(task.references[0])]
        by_label[right].append(pair)
        if pair.production:
            before[right, _taken_for(suite, task, pair.production[0], spelling)] += 1
        given = _taken_for(suite, task, pair.candidate[0], spelling)
        after[right, given] += 1
        if given is None:
            not_labels[pair.candidate[0]["output"].strip()] += 1

    confusions = []
    for (right, given), count in after.most_common():
        if given is not None and given != right:
            earlier = before[right, given] if before else None
            confusions.append(Confusion(reference=right, answer=given, production=earlier, candidate=count))
    return Labels(
        suite=suite.name,
        split=split,
        recall={label: _recall(own) for label, own in by_label.items()},
        confusions=confusions[:COMMONEST],
        no_label=not_labels.total(),
        not_labels=[NotALabel(answer=text, count=count) for text, count in not_labels.most_common(COMMONEST)],
    )


def _labels(suite: Opened) -> dict[str, str]:
    """From each accepted answer's normal form to its label. Empty if the references are no labels."""
    if suite.grader not in GRADERS or not all(task.references for task in suite.tasks):
        return {}
    spelling: dict[str, str] = {}
    for reference, _ in Counter(task.references[0] for task in suite.tasks).most_common():
        spelling.setdefault(normalised(reference), reference)
        if len(reference) > LONGEST_LABEL or len(spelling) > MOST_LABELS:
            return {}
    if not 2 <= len(spelling) <= len(suite.tasks) / LEAST_TASKS_PER_LABEL:
        return {}
    for task in suite.tasks:
        for other in task.references[1:]:
            spelling.setdefault(normalised(other), spelling[normalised(task.references[0])])
    return spelling


def _taken_for(suite: Opened, task: Task, answer: Answer, spelling: dict[str, str]) -> str | None:
    """The label that the answer gives. The grader decides what is right: `Billing.` is none to `exact`."""
    right = spelling[normalised(task.references[0])]
    if answer["passed"]:
        return right
    said = choice.picked(task, answer["output"]) if suite.grader == "choice" else [answer["output"]]
    labels = [spelling[text] for text in map(normalised, said) if text in spelling]
    return labels[0] if labels and labels[0] != right else None


def _recall(pairs: Sequence[Pair]) -> Recall:
    before = [pair.production[0]["passed"] for pair in pairs if pair.production]
    after = [pair.candidate[0]["passed"] for pair in pairs]
    return Recall(tasks=len(pairs), production=fmean(before) if before else None, candidate=fmean(after))
