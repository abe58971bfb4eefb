"""Moved to packgate.checks.stats."""

from packgate.checks.stats import compare

__all__ = ["compare"]
