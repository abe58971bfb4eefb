"""OpenAI-compatible servers that an admin has registered. A failure is an error, and never an answer."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any

import httpx
import stamina
from sqlmodel import Session

from packgate.core.errors import Conflict, Invalid, NotFound
from packgate.data import answers
from packgate.storage.tables import Endpoint, now

TRIES = 6
FIRST_PAUSE_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 60

# By URL and model: the options that a reasoning model has refused, so that this process asks only once.
_refused: dict[tuple[str, str], frozenset[str]] = {}


class _Passing(Exception):
    """A failure that another try may not meet."""

    def __init__(self, cause: str, pause: float | None = None) -> None:
        super().__init__(cause)
        self.pause = pause


def get(session: Session, name: str) -> Endpoint:
    if not (endpoint := Endpoint.find(session, name=name)):
        raise NotFound(f"There is no endpoint {name!r}.")
    return endpoint


def put(session: Session, new: Endpoint) -> Endpoint:
    """A name always means the same model, as cached answers and old reports rely on it."""
    if not (known := Endpoint.find(session, name=new.name)):
        session.add(new)
        return new
    if (known.url, known.model) != (new.url, new.model):
        raise Conflict("An endpoint's URL and model cannot change. Register the other one under a new name.")
    known.key, known.max_tokens, known.timeout_seconds = new.key, new.max_tokens, new.timeout_seconds
    return known


def complete(endpoint: Endpoint, chat: list[dict[str, Any]], usable: Callable[[str], bool]) -> str:
    """A whole answer, without its reasoning. Raises ConnectionError where a later attempt may succeed."""

    @stamina.retry(
        on=_pause_after,
        attempts=TRIES,
        timeout=None,
        wait_initial=FIRST_PAUSE_SECONDS,
        wait_jitter=FIRST_PAUSE_SECONDS,
        wait_max=LONGEST_PAUSE_SECONDS,
    )
    def ask() -> str:
        return _answer(endpoint, _post(endpoint, chat), usable)

    try:
        return ask()
    except _Passing as error:
        raise ConnectionError(
            f"The endpoint {endpoint.name!r} failed {TRIES} times, last with {error}."
        ) from None


def _pause_after(error: BaseException) -> bool | float:
    if not isinstance(error, _Passing):
        return False
    return True if error.pause is None else min(error.pause, LONGEST_PAUSE_SECONDS)


@cache
def _client() -> httpx.Client:
    return httpx.Client(headers={"Connection": "close"})


def _post(endpoint: Endpoint, chat: list[dict[str, Any]]) -> httpx.Response:
    """Greedy, and with the limit that all servers read, unless the model refuses those options."""
    refused = _refused.get((endpoint.url, endpoint.model), frozenset())
    limit = "max_completion_tokens" if "max_tokens" in refused else "max_tokens"
    body = {"model": endpoint.model, "messages": chat, limit: endpoint.max_tokens}
    if "temperature" not in refused:
        body["temperature"] = 0
    headers = {"Authorization": f"Bearer {endpoint.key}"} if endpoint.key else {}
    url = f"{endpoint.url.rstrip('/')}/chat/completions"
    try:
        reply = _client().post(url, json=body, headers=headers, timeout=endpoint.timeout_seconds)
    except httpx.TransportError as error:
        raise _Passing(type(error).__name__) from None
    if reply.status_code in (408, 429) or reply.is_server_error:
        raise _Passing(f"status {reply.status_code}", _retry_after(reply))
    if more := _refused_options(reply) - refused:
        _refused[endpoint.url, endpoint.model] = refused | more
        return _post(endpoint, chat)
    return reply


def _refused_options(reply: httpx.Response) -> set[str]:
    if reply.status_code not in (400, 422):
        return set()
    signs = {"max_tokens": "max_completion_tokens", "temperature": "temperature"}
    return {option for option, sign in signs.items() if sign in reply.text}


def _retry_after(reply: httpx.Response) -> float | None:
    """The header holds seconds, or a date."""
    asked = reply.headers.get("retry-after", "")
    if asked.isdecimal():
        return float(asked)
    with suppress(ValueError):
        date = parsedate_to_datetime(asked)
        return max(0.0, (date.replace(tzinfo=date.tzinfo or UTC) - now()).total_seconds())
    return None


def _answer(endpoint: Endpoint, reply: httpx.Response, usable: Callable[[str], bool]) -> str:
    try:
        choice = reply.raise_for_status().json()["choices"][0]
        answer = answers.split(_text(choice["message"].get("content")))
    except (httpx.HTTPStatusError, ValueError, LookupError, TypeError, AttributeError):
        raise _unusable(endpoint, reply) from None
    if choice.get("finish_reason") == "length" or answer.unfinished:
        raise Invalid(
            f"The endpoint {endpoint.name!r} was cut off at its `max_tokens`, {endpoint.max_tokens}, which "
            "a model's reasoning counts against too. Register it again with a higher one."
        )
    if choice.get("finish_reason") == "content_filter":
        raise _unusable(endpoint, reply)
    if not answer.text.strip():
        raise _Passing("an empty answer")
    if not usable(answer.text):
        raise _unusable(endpoint, reply)
    return answer.text


def _text(content: Any) -> str:
    """Content is text, or parts, of which some may be reasoning."""
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content or () if part["type"] in ("text", "output_text"))


def _unusable(endpoint: Endpoint, reply: httpx.Response) -> Invalid:
    # A refusal often quotes the key, or a part of it.
    said = "" if reply.status_code in (401, 403) else reply.text.replace(endpoint.key or "\0", "")[-300:]
    return Invalid(
        f"The endpoint {endpoint.name!r} gave no usable answer (status {reply.status_code}). {said}"
    )
