"""Logs on standard error: for reading on a terminal, and else one JSON object to a line."""

import logging
import sys
from typing import Any

import structlog
from structlog.processors import JSONRenderer, TimeStamper, format_exc_info
from structlog.stdlib import ProcessorFormatter, add_log_level


def set_up(level: str) -> None:
    """A traceback shows no variables, which could hold a secret."""
    facts: list[Any] = [structlog.contextvars.merge_contextvars, add_log_level, TimeStamper(fmt="iso")]
    structlog.configure(
        [structlog.stdlib.filter_by_level, *facts, ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
    )
    plain = structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
    shown: list[Any] = [plain] if sys.stderr.isatty() else [format_exc_info, JSONRenderer()]
    handler = logging.StreamHandler()
    handler.setFormatter(
        ProcessorFormatter(
            foreign_pre_chain=facts, processors=[ProcessorFormatter.remove_processors_meta, *shown]
        )
    )
    # Libraries say more at lower levels: httpx logs a webhook's URL, which may be its secret.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    for own in ("packgate", "packgate_workers"):
        logging.getLogger(own).setLevel(level.upper())
