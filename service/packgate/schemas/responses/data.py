"""Suites and datasets."""

from typing import Any

from packgate.schemas.responses.view import View


class Suite(View):
    name: str
    version: int
    grader: str
    digest: str
    tasks: int
    holdout: int
    databases: dict[str, str]


class Dataset(View):
    name: str
    digest: str
    rows: int
    stats: dict[str, Any]
