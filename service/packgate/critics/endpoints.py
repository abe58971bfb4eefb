"""OpenAI-compatible servers that an admin has registered. A failure is an error, and never an answer."""

import time
from collections.abc import Callable
from functools import cache
from typing import Any

import httpx
from sqlmodel import Session

from packgate.core.errors import Conflict, Invalid, NotFound
from packgate.storage.tables import Endpoint

TRIES = 6
FIRST_PAUSE_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 60


def get(session: Session, name: str) -> Endpoint:
    if not (endpoint := Endpoint.find(session, name=name)):
        raise NotFound(f"There is no endpoint {name!r}.")
    return endpoint


def put(session: Session, new: Endpoint) -> Endpoint:
    """A name always means the same model, as cached answers and old reports rely on it."""
    if not (known := Endpoint.find(session, name=new.name)):
        session.add(new)
        return new
    if (known.url, known.model, known.max_tokens) != (new.url, new.model, new.max_tokens):
        raise Conflict(
            "Only an endpoint's key and time-out can change. Register the other one under a new name."
        )
    known.key, known.timeout_seconds = new.key, new.timeout_seconds
    return known


@cache
def _client() -> httpx.Client:
    return httpx.Client(headers={"Connection": "close"})


def complete(endpoint: Endpoint, chat: list[dict[str, Any]], usable: Callable[[str], bool]) -> str:
    """The greedy answer. Raises ConnectionError where a later attempt may succeed."""
    body = {"model": endpoint.model, "messages": chat, "temperature": 0, "max_tokens": endpoint.max_tokens}
    headers = {"Authorization": f"Bearer {endpoint.key}"} if endpoint.key else {}
    url, pause = f"{endpoint.url.rstrip('/')}/chat/completions", 0.0
    for attempt in range(TRIES):
        time.sleep(min(pause, LONGEST_PAUSE_SECONDS))
        pause = FIRST_PAUSE_SECONDS * 2**attempt
        try:
            reply = _client().post(url, json=body, headers=headers, timeout=endpoint.timeout_seconds)
        except httpx.TransportError as error:
            cause = type(error).__name__
            continue
        if reply.status_code not in (408, 429) and not reply.is_server_error:
            return _text(endpoint, reply, usable)
        cause = f"status {reply.status_code}"
        if (asked := reply.headers.get("retry-after", "")).isdecimal():
            pause = float(asked)
    raise ConnectionError(f"The endpoint {endpoint.name!r} failed {TRIES} times, last with {cause}.")


def _text(endpoint: Endpoint, reply: httpx.Response, usable: Callable[[str], bool]) -> str:
    try:
        text = reply.raise_for_status().json()["choices"][0]["message"]["content"]
    except (httpx.HTTPStatusError, ValueError, LookupError, TypeError):
        text = None
    if isinstance(text, str) and usable(text):
        return text
    # A refusal often quotes the key, or a part of it.
    said = "" if reply.status_code in (401, 403) else reply.text.replace(endpoint.key or "\0", "")[-300:]
    raise Invalid(
        f"The endpoint {endpoint.name!r} gave no usable answer (status {reply.status_code}). {said}"
    )
