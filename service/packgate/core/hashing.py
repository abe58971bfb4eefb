"""One spelling of JSON, so that equal values have equal digests."""

import hashlib
import json
from typing import Any


def canonical(value: Any) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":")).encode()


def digest(value: Any) -> str:
    return hashlib.sha256(canonical(value)).hexdigest()


def in_share(value: Any, share: float) -> bool:
    """True for about that share of all values, and always for the same ones."""
    return int(digest(value)[:8], 16) < share * 16**8
