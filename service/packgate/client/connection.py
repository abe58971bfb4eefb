"""HTTP to a server: where it is, its errors, and what is done when it does not answer."""

import io
import json
import os
import time
import uuid
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import httpx

from packgate.core.errors import PackgateError

ADMIN_FILE, URL_FILE = "admin.token", "server.url"
LOOPBACK = ("localhost", "127.0.0.1", "::1")
PAUSES_SECONDS = (0.1, 0.3, 1)
# A stream that breaks is taken up again for this long, which outlasts a restart.
PATIENCE_SECONDS = 120


class ApiError(PackgateError):
    """The server's `status` and its cause. 503 also stands for a server that did not answer."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status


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
        if not (
            token := token or os.environ.get("PACKGATE_TOKEN") or (is_own and _read(home / ADMIN_FILE)) or ""
        ):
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
        for pause in (*PAUSES_SECONDS, None):
            if isinstance(content := options.get("content"), io.IOBase):
                content.seek(0)
            try:
                request = self.http.build_request(method, path, headers=headers, **options)
                if (reply := self.http.send(request, stream=stream)).is_success or reply.status_code == 304:
                    return reply
                error = _refusal(reply)
            except httpx.TransportError as cause:
                error = ApiError(503, f"{self.url} does not answer ({cause}). Is packgate serve running?")
            if pause is None or error.status not in (502, 503, 504):
                break
            time.sleep(pause)
        raise error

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
                reply = self.send(
                    "GET", path, stream=True, headers={"Range": f"bytes={done}-"} if done else {}
                )
                for chunk in _closing(reply, reply.iter_bytes()):
                    done += len(chunk)
                    patience.renew()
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
                patience.renew()
                for line in _closing(reply, reply.iter_lines()):
                    name, _, value = line.partition(": ")
                    patience.renew()
                    if name == "id":
                        coming = value
                    elif name == "data":
                        seen = coming
                        yield (event := json.loads(value))
                        if event["status"] not in ("queued", "running"):
                            return
                raise ApiError(503, "The server ended the job's events before the job did.")
            except (httpx.TransportError, ApiError) as error:
                patience.wait_or_raise(error)

    def wait(self, job: str) -> Any:
        for _ in self.events(job):
            pass
        return self.get(f"/jobs/{job}")


class _Patience:
    """Only a server that has answered before is waited for."""

    _until = 0.0

    def renew(self) -> None:
        self._until = time.monotonic() + PATIENCE_SECONDS

    def wait_or_raise(self, error: Exception) -> None:
        failure = error if isinstance(error, ApiError) else ApiError(503, f"The connection broke: {error}")
        if failure.status < 500 or time.monotonic() > self._until:
            raise failure
        time.sleep(0.5)


def _closing(reply: httpx.Response, parts: Iterator[Any]) -> Iterator[Any]:
    try:
        yield from parts
    finally:
        reply.close()


def _refusal(reply: httpx.Response) -> ApiError:
    reply.read()
    if reply.headers.get("content-type") == "application/problem+json":
        return ApiError(reply.status_code, reply.json()["detail"])
    return ApiError(reply.status_code, f"{reply.url} answered {reply.status_code}. Is PACKGATE_URL right?")


def _read(path: Path) -> str:
    return path.read_text().strip() if path.exists() else ""
