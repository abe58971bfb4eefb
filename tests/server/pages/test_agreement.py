"""The report's page, Compare, the terminal and the JSON, against a count that is made here."""

import html
import itertools
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import scripted
from packgate.cli import screen
from packgate.schemas import responses

pytestmark = pytest.mark.embedded

GATES = [[], [{"type": "anchors"}], [{"type": "floor", "max_drop": 1}]]
NUMBERS = range(16)
FEW = st.frozensets(st.sampled_from(NUMBERS), max_size=4)
STEPS = st.one_of(
    st.tuples(st.just("new_pack"), FEW, FEW, st.booleans()),
    st.tuples(st.just("new_pack"), st.just(frozenset()), FEW, st.just(True)),
    st.tuples(st.just("gate_again"), st.integers(0, 9)),
    st.tuples(st.just("grow"), st.integers(1, 4)),
    st.tuples(st.just("roll_back")),
)
_names = itertools.count()


def is_held_out(n):
    return n % 2 == 1


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", "", markup)).split())


def cells(markup):
    return {
        (int(n), split, change)
        for n, split, change in re.findall(r'title="\S+ t(\d+), (\w+): (\w+)"', markup)
    }


class History:
    def __init__(self, api, registry, checks):
        self.api, self.model = api, scripted.Scripted(api, registry, f"m{next(_names)}")
        self.has_anchors = checks != GATES[2]
        self.size, self.knows, self.trained = 0, {}, {}
        self.lost_anchors = {}  # by pack, when it last met another
        self.train_score = {}  # by pack, when it was last measured
        self.grow(6)
        self.model.set_gate(*checks)
        self.new_pack(frozenset({2, 3, 7, 8}), frozenset(), promote=True)

    def grow(self, count):
        new = NUMBERS[self.size : self.size + count]
        rows = [scripted.task(n, "holdout" if is_held_out(n) else "train") for n in new]
        if rows:
            self.model.upload(rows, append=True)
        self.size += len(rows)

    def new_pack(self, fails, trained_on, promote):
        id = f"{self.model.name}-{len(self.knows)}"
        self.knows[id], self.trained[id] = set(NUMBERS) - fails, trained_on & set(range(self.size))
        self.model.pack(id, self.knows[id], self.trained[id])
        if self.gated(id).passed and promote:
            self.model.call("POST", f"/packs/{id}/promote")

    def gate_again(self, which):
        others = [id for id in self.knows if id != self.model.production()]
        if others:
            self.gated(others[which % len(others)])

    def roll_back(self):
        body = {"model": self.model.name, "from": self.model.production()}
        assert self.api.post("/packs/production/rollback", json=body).status_code in (200, 409)

    def changes(self, old, new):
        """A task that the candidate trained on can only be lost. One that production did is otherwise out."""
        names = {
            (True, True): "kept",
            (True, False): "lost",
            (False, True): "fixed",
            (False, False): "failing",
        }
        for n in range(self.size):
            change = names[n in self.knows[old], n in self.knows[new]]
            if not is_held_out(n):
                if self.has_anchors:
                    yield n, "train", change
            elif change == "lost" if n in self.trained[new] else n not in self.trained[old]:
                yield n, "holdout", change

    def gated(self, id):
        production = self.model.production()
        report = responses.Report(**self.model.call("GET", f"/reports/{self.model.gate(id)}"))
        train = [n for n in range(self.size) if not is_held_out(n)]
        for pack in filter(None, (id, production)):
            self.train_score[pack] = len(self.knows[pack].intersection(train)) / len(train)
        if production:
            expected = set(self.changes(production, id))
            self.lost_anchors[id] = {
                n for n, split, change in expected if (split, change) == ("train", "lost")
            }
            self.check_report(report, expected)
        return report

    def check_report(self, report, expected):
        def count(split, *changes):
            return sum(own == split and change in changes for _, own, change in expected)

        every = ("kept", "lost", "fixed", "failing")
        tally = [count("holdout", *changes) for changes in (["fixed"], ["lost"], every, ["kept", "fixed"])]
        assert [report.holdout[name] for name in ("won", "lost", "tasks", "passed")] == tally
        said = ["Holdout: won {} and lost {} of {} tasks, and passes {}.".format(*tally)] if tally[2] else []
        if count("train", "kept", "lost"):
            said.append(f"ept {count('train', 'kept')} of {count('train', 'kept', 'lost')}")

        page = self.api.get(f"/ui/reports/{report.id}").text
        compare = self.api.get(f"/ui/compare/{report.production}/{report.pack}").text
        with screen.console.capture() as terminal:
            screen.report(report)
        for shown in (words(page), words(compare), " ".join(terminal.get().split())):
            assert [part for part in said if part not in shown] == []
        assert cells(compare) == expected
        assert "no graded answer" not in compare
        assert cells(page) == expected or (cells(page) < expected and "only the tasks that a check" in page)

    def check_model(self):
        if not self.has_anchors:
            return
        page = words(self.api.get(f"/ui/models/{self.model.name}").text)
        assert f"train, passed: {self.train_score[self.model.production()]:.1%}" in page
        page = words(self.api.get(f"/ui/models/{self.model.name}/packs").text.replace("</td>", " "))
        losses = [n for lost in self.lost_anchors.values() for n in lost]
        shown = {int(n): int(count) for n, count in re.findall(r" t(\d+) (\d+) ", page)}
        assert shown == {n: losses.count(n) for n in losses}


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(checks=st.sampled_from(GATES), steps=st.lists(STEPS, min_size=6, max_size=10))
def test_every_form_of_a_report_gives_the_same_counts(visitor, registry, monkeypatch, checks, steps):
    monkeypatch.setattr(screen.console, "width", 200)
    history = History(visitor, registry, checks)
    for step, *arguments in steps:
        getattr(history, step)(*arguments)
        history.check_model()
