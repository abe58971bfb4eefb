"""What the API shows of each row. A module is imported when it is first used, so commands start quickly."""

from collections.abc import Iterator
from types import ModuleType
from typing import TYPE_CHECKING

__all__ = [
    "Change",
    "Dataset",
    "Delivery",
    "Endpoint",
    "Job",
    "Loop",
    "Model",
    "ModelSummary",
    "NewToken",
    "NewWebhook",
    "Pack",
    "Production",
    "Release",
    "Report",
    "ReportSummary",
    "SignInLink",
    "Suite",
    "Token",
    "UploadedDataset",
    "UploadedSuite",
    "Variant",
    "View",
    "Webhook",
    "Worker",
]

if TYPE_CHECKING:
    from packgate.schemas.responses.admin import (
        Change,
        Delivery,
        Endpoint,
        Loop,
        NewToken,
        NewWebhook,
        SignInLink,
        Token,
        Webhook,
    )
    from packgate.schemas.responses.data import Dataset, Suite, UploadedDataset, UploadedSuite
    from packgate.schemas.responses.jobs import Job, Worker
    from packgate.schemas.responses.packs import Model, ModelSummary, Pack, Production, Release, Variant
    from packgate.schemas.responses.reports import Report, ReportSummary
    from packgate.schemas.responses.view import View
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(name)
        return next(getattr(module, name) for module in _quickest_first() if hasattr(module, name))


def _quickest_first() -> Iterator[ModuleType]:
    from packgate.schemas.responses import admin, view

    yield from (view, admin)
    from packgate.schemas.responses import packs

    yield packs
    from packgate.schemas.responses import jobs

    yield jobs
    from packgate.schemas.responses import data, reports

    yield from (data, reports)
