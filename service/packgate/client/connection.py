"""HTTP to a server: where it is, its errors, and what is done when it does not answer."""

import io
import os
import time
import uuid
import weakref
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import httpx
from httpx_sse import EventSource

from packgate.core.errors import PackgateError

ADMIN_FILE, URL_FILE = "admin.token", "server.url"
LOOPBACK = ("localhost", "127.0.0.1", "::1")
NO_ANSWER = (502, 503, 504)
# A stream that breaks is taken up again for this long, which outlasts a restart.
PATIENCE_SECONDS = 120
LONG_POLL_SECONDS = 30
# A request that gets no answer is sent again after each of these.
PAUSES_SECONDS = (0.1, 0.3, 0.9)


class ApiError(PackgateError):
    """The server's `status` and its cause. 503 also stands for a server that did not answer."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status


def _got_no_answer(error: BaseException) -> bool:
    return isinstance(error, ApiError) and error.status in NO_ANSWER


class Connection:
    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        """By default PACKGATE_URL and PACKGATE_TOKEN, or else the server of PACKGATE_HOME."""
        home = Path(os.environ.get("PACKGATE_HOME") or "~/.packgate").expanduser()
        own = _read(home / URL_FILE)
        self.url = (url or os.environ.get("PACKGATE_URL") or own).rstrip("/")
        if not self.url:
            raise PackgateError(f"No server has run in {home}. Start packgate serve, or set PACKGATE_URL.")
        if not self.url.startswith(("http://", "https://")):
            raise PackgateError(f"PACKGATE_URL is {self.url!r}, and must begin with http:// or https://.")
        # The home's token goes to no other server.
        is_own = self.url.replace("//localhost:", "//127.0.0.1:") == own
        token = token or os.environ.get("PACKGATE_TOKEN")
        if not token and is_own:
            token = _read(home / ADMIN_FILE)
        if not token:
            raise PackgateError(f"Set PACKGATE_TOKEN to a token for {self.url}.")
        self.http = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {token.strip()}"},
            timeout=httpx.Timeout(600, connect=5),
            trust_env=httpx.URL(self.url).host not in LOOPBACK,
            verify=self.url.startswith("https"),  # loading the certificates takes longer than a request
        )
        weakref.finalize(self, self.http.close)

    def send(self, method: str, path: str, *, stream: bool = False, **options: Any) -> httpx.Response:
        """Tried again if no answer comes, with one Idempotency-Key, so that it acts once."""
        headers = {"Idempotency-Key": uuid.uuid4().hex} | options.pop("headers", {})
        for pause in PAUSES_SECONDS:
            try:
                return self._send(method, path, stream, headers=headers, **options)
            except ApiError as error:
                if not _got_no_answer(error):
                    raise
            time.sleep(pause)
        return self._send(method, path, stream, headers=headers, **options)

    def _send(self, method: str, path: str, stream: bool, **options: Any) -> httpx.Response:
        content = options.get("content")
        if isinstance(content, io.IOBase):
            content.seek(0)
        try:
            reply = self.http.send(self.http.build_request(method, path, **options), stream=stream)
            if reply.is_success or reply.status_code == 304:
                return reply
            raise _refusal(reply)
        except httpx.TransportError as cause:
            raise ApiError(
                503, f"{self.url} does not answer ({cause}). Is packgate serve running?"
            ) from cause

    def call(self, method: str, path: str, body: Any = None, **options: Any) -> Any:
        reply = self.send(method, path, json=body, **options)
        return reply.json() if reply.content else None

    def get(self, path: str, **params: Any) -> Any:
        return self.call("GET", path, params={name: one for name, one in params.items() if one is not None})

    def download(self, path: str) -> Iterator[bytes]:
        """It goes on from where a connection broke."""
        done, patience = 0, _Patience()
        while True:
            try:
                headers = {"Range": f"bytes={done}-"} if done else {}
                with closing(self.send("GET", path, stream=True, headers=headers)) as reply:
                    for chunk in reply.iter_bytes():
                        done += len(chunk)
                        patience.answered()
                        yield chunk
                return
            except (httpx.TransportError, ApiError) as error:
                patience.wait_or_raise(error)

    def events(self, job: str) -> Iterator[dict[str, Any]]:
        """A job's progress, from its start to its end."""
        seen, patience = "0", _Patience()
        while True:
            try:
                reply = self.send("GET", f"/jobs/{job}/events", stream=True, headers={"Last-Event-ID": seen})
                patience.answered()
                with closing(reply):
                    for event in EventSource(reply).iter_sse():
                        if not event.data:  # a keep-alive
                            continue
                        seen, progress = event.id, event.json()
                        yield progress
                        if progress["status"] not in ("queued", "running"):
                            return
                raise ApiError(503, "The server ended the job's events before the job did.")
            except (httpx.TransportError, ApiError) as error:
                patience.wait_or_raise(error)

    def follow(self, revision: str, model: str, variant: str | None = None) -> Iterator[Any]:
        """Production or the candidate, now and after each change, or None. It sits out any outage."""
        unknown, none = '"unknown"', '"none"'
        known = unknown
        asked: dict[str, Any] = {
            "params": {"model": model, "wait": LONG_POLL_SECONDS} | ({"variant": variant} if variant else {}),
            "timeout": LONG_POLL_SECONDS + 10,
        }
        while True:
            try:
                reply = self.send("GET", f"/packs/{revision}", headers={"If-None-Match": known}, **asked)
            except ApiError as error:
                if error.status != 404 and (error.status < 500 or known == unknown):
                    raise
                if error.status == 404 and known != none:
                    known = none
                    yield None
                time.sleep(0.2)
                continue
            if reply.status_code == 200:
                known = reply.headers["etag"]
                yield reply.json()

    def wait(self, job: str) -> Any:
        for _ in self.events(job):
            pass
        return self.get(f"/jobs/{job}")


class _Patience:
    """For a stream that breaks. An outage is sat out only if the server has answered before."""

    def __init__(self) -> None:
        self._has_answered = False
        self._failing_since: float | None = None

    def answered(self) -> None:
        self._has_answered, self._failing_since = True, None

    def wait_or_raise(self, error: Exception) -> None:
        failure = error if isinstance(error, ApiError) else ApiError(503, f"The connection broke: {error}")
        self._failing_since = self._failing_since or time.monotonic()
        will_pass = failure.status == 429 or (self._has_answered and _got_no_answer(failure))
        if not will_pass or time.monotonic() > self._failing_since + PATIENCE_SECONDS:
            raise failure
        time.sleep(0.5)


def _refusal(reply: httpx.Response) -> ApiError:
    reply.read()
    if reply.headers.get("content-type") == "application/problem+json":
        return ApiError(reply.status_code, reply.json()["detail"])
    return ApiError(reply.status_code, f"{reply.url} answered {reply.status_code}. Is PACKGATE_URL right?")


def _read(path: Path) -> str:
    return path.read_text().strip() if path.exists() else ""
