"""What the API shows of each row."""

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
from packgate.schemas.responses.data import Dataset, Suite
from packgate.schemas.responses.jobs import Job, Worker
from packgate.schemas.responses.packs import Model, ModelSummary, Pack, Production, Release
from packgate.schemas.responses.reports import Report, ReportSummary
from packgate.schemas.responses.view import View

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
    "View",
    "Webhook",
    "Worker",
]
