"""Suites and their immutable versions."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from pathlib import Path

from sqlmodel import Session

from packgate.core.errors import NotFound
from packgate.core.hashing import digest
from packgate.data import apart, leaks, stored
from packgate.data.tasks import Assets, Task
from packgate.schemas.suites import SuiteOptions
from packgate.storage.store import Store
from packgate.storage.tables import Suite


@dataclass(frozen=True)
class Opened:
    """A suite's version with its tasks read."""

    name: str
    grader: str | None  # None for prompts that have no answers
    tasks: tuple[Task, ...]
    assets: Assets
    # In place of the pack's own, where the suite sets them.
    max_new_tokens: int | None = None
    stop: tuple[str, ...] | None = None

    def split(self, split: str) -> list[Task]:
        return [task for task in self.tasks if task.split == split]

    def seen(self, trained_on: Set[str]) -> set[str]:
        """The ids of the holdout tasks that a pack's `trained_on` covers."""
        if not trained_on:
            return set()
        same = {task.id for task in self.split("holdout") if task.fingerprint in trained_on}
        return same.union(self.questions.within(trained_on))

    @cached_property
    def questions(self) -> leaks.Holdout:
        holdout = {task.id: task.chat for task in self.split("holdout")}
        return leaks.Holdout((task.chat for task in self.split("train")), holdout)


def latest(session: Session, name: str) -> Suite | None:
    """A deleted suite's versions stay, with no tasks."""
    suite = Suite.find(session, name=name)
    return suite if suite and suite.tasks else None


def next_number(session: Session, name: str) -> int:
    """Numbers go on after a deletion, so that none ever names two versions."""
    suite = Suite.find(session, name=name)
    return suite.version + 1 if suite else 1


def following(suite: Suite) -> Suite:
    """A copy, as its next version."""
    return Suite(**suite.model_dump(exclude={"seq", "created_at", "version"}), version=suite.version + 1)


def digest_of(suite: Suite) -> str:
    """Of all that decides its results."""
    content: list[object] = [suite.grader, suite.file, suite.databases, suite.script]
    decoding = {name: suite.options[name] for name in ("max_new_tokens", "stop") if name in suite.options}
    return digest([*content, decoding] if decoding else content)


def assets_of(store: Store, suite: Suite) -> Assets:
    return Assets({name: store.path(sha256) for name, sha256 in suite.databases.items()}, suite.script)


def get(session: Session, name: str, version: int | None = None) -> Suite:
    suite = Suite.find(session, name=name, version=version) if version else latest(session, name)
    if not suite:
        raise NotFound(f"There is no suite {name!r}" + (f" with version {version}." if version else "."))
    return suite


def opened(store: Store, suite: Suite) -> Opened:
    """With all of its tasks in memory. For the API there are `outline` and `each_task`."""
    return _with_tasks(store, suite, stored.all_tasks(store.path(suite.file), suite.tasks))


def outline(store: Store, suite: Suite) -> Opened:
    """With a blank task for each kind of task that it has: each split, with each tag and `label`."""
    kinds = _kinds(store.path(suite.file))
    tasks = [Task(prompt="?", split=split, tags=tags, label=label) for split, tags, label in kinds]
    return _with_tasks(store, suite, tuple(tasks))


def each_task(store: Store, suite: Suite) -> Iterator[Task]:
    return stored.each_task(store.path(suite.file))


def open_versions(session: Session, store: Store, versions: Mapping[str, int]) -> dict[str, Opened]:
    return {name: opened(store, get(session, name, version)) for name, version in versions.items()}


def like_holdout(named: Iterable[Opened]) -> Callable[[Task], bool]:
    """Whether a row holds the question of a holdout task of these suites, or was made from such a task."""
    guarded = list(named)
    held_out = {task.fingerprint for suite in guarded for task in suite.split("holdout")}

    def is_like(row: Task) -> bool:
        left = row.fingerprints
        return not held_out.isdisjoint(left) or any(list(suite.questions.within(left)) for suite in guarded)

    return is_like


def put_tasks(store: Store, tasks: Iterable[Task]) -> str:
    return store.put_chunks(map(stored.line_of, tasks))


def _with_tasks(store: Store, suite: Suite, tasks: tuple[Task, ...]) -> Opened:
    assets = assets_of(store, suite)
    options = SuiteOptions.model_validate(suite.options)
    stop = None if options.stop is None else tuple(options.stop)
    return Opened(suite.name, suite.grader, tasks, assets, options.max_new_tokens, stop)


@lru_cache(maxsize=8)
def _kinds(path: Path) -> set[stored.Kind]:
    return apart.run(partial(stored.kinds_in, path), [path])
