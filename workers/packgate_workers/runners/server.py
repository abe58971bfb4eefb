"""A runner that is serving: shown to have the right files, and asked over the OpenAI protocol."""

import socket
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import httpx
from pydantic import BaseModel, Field, ValidationError

from packgate.core.errors import Invalid
from packgate_workers.runners import processes
from packgate_workers.runners.config import HOST, Files, Runner
from packgate_workers.runners.processes import Process

POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Request:
    body: dict[str, Any]  # with `messages` for a chat, or a `prompt` to continue
    temperature: float = 0
    repetition_penalty: float = 1


class _Message(BaseModel):
    content: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None  # vLLM's name for it
    tool_calls: list[dict[str, Any]] | None = None


@dataclass(frozen=True)
class Reply:
    message: dict[str, Any]  # its `content`, `reasoning` and `tool_calls`
    cut_off: bool


class _Choice(BaseModel):
    # With any other, such as `abort`, the text is not the model's whole answer.
    finish_reason: Literal["stop", "length", "tool_calls"]
    message: _Message | None = None
    text: str | None = None


class _Completion(BaseModel):
    model: str
    choices: list[_Choice] = Field(min_length=1)


class _Card(BaseModel):
    id: str
    root: str | None = None

    def is_for(self, path: Path) -> bool:
        return Path(self.root or self.id).name == path.name


class _Cards(BaseModel):
    data: list[_Card]


@dataclass(frozen=True)
class Server:
    runner: Runner
    process: Process
    client: httpx.Client
    model: str  # its name for the files

    def answer(self, requests: Sequence[Request], at_once: int) -> Iterator[tuple[int, Reply]]:
        """The place of each request and its reply, as they finish."""
        waiting = enumerate(requests)
        running: dict[Future[Reply], int] = {}
        pool = ThreadPoolExecutor(at_once)
        try:
            while True:
                for at, request in islice(waiting, at_once - len(running)):
                    running[pool.submit(self._ask, request)] = at
                if not running:
                    return
                finished, _ = wait(running, return_when=FIRST_COMPLETED)
                for future in finished:
                    yield running.pop(future), future.result()
        finally:
            pool.shutdown(wait=False)  # requests that are left end with the server

    def _ask(self, request: Request) -> Reply:
        options = self.runner.engine.options(request.temperature, request.repetition_penalty)
        body = request.body | options | {"model": self.model, "temperature": request.temperature, "top_p": 1}
        said = self._post("/v1/chat/completions" if "messages" in body else "/v1/completions", body)
        try:
            completion = _Completion.model_validate_json(said)
        except ValidationError:
            raise self.process.fault(f"gave no whole answer: {said[:200]}") from None
        if self.model not in completion.model:
            raise self.process.fault(f"answered as {completion.model!r}, and not as {self.model!r}")
        choice = completion.choices[0]
        if choice.message is None and choice.text is None:
            raise self.process.fault(f"gave no whole answer: {said[:200]}")
        message = choice.message or _Message(content=choice.text)
        parts = {
            "content": message.content or "",
            "reasoning": message.reasoning_content or message.reasoning or "",
            # Without their ids, which differ each time.
            "tool_calls": [call.get("function") for call in message.tool_calls or ()],
        }
        return Reply(parts, cut_off=choice.finish_reason == "length")

    def _post(self, path: str, body: dict[str, Any]) -> str:
        """With a limit on the whole reply, as a server that hangs may still send a byte now and then."""
        deadline = time.monotonic() + self.runner.answer_seconds
        said = ""
        try:
            with self.client.stream("POST", path, json=body) as response:
                for part in response.iter_text():
                    said += part
                    if time.monotonic() > deadline:
                        raise httpx.ReadTimeout("")
        except httpx.TimeoutException:
            limit = f"{self.runner.answer_seconds:g} s (its answer_seconds)"
            raise self.process.fault(f"gave no answer in {limit}") from None
        except httpx.RequestError as error:
            raise self.process.fault(f"broke off its answer ({type(error).__name__})") from None
        if response.status_code in (400, 422):
            raise Invalid(f"The runner {self.process.name!r} refuses a task: {said[:400]}")
        if not response.is_success:
            raise self.process.fault(f"answered with status {response.status_code}: {said[:200]}")
        return said


@contextmanager
def serving(name: str, runner: Runner, files: Files, log: Path) -> Iterator[Server]:
    if files.form not in runner.engine.forms:
        can = " or a ".join(runner.engine.forms)
        raise Invalid(f"The runner {name!r} ({runner.engine_name}) serves a {can}, and not a {files.form}.")
    port = _free_port()
    client = httpx.Client(
        base_url=f"http://{HOST}:{port}",
        timeout=runner.answer_seconds,
        limits=httpx.Limits(max_connections=None, max_keepalive_connections=0),
        trust_env=False,  # no proxy
    )
    with client, processes.started(name, runner, runner.serving_command(files, port), log) as process:
        cards = _when_ready(process, client, port, runner.start_seconds)
        yield Server(runner, process, client, _name_for(files, cards, runner, process))


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        port: int = probe.getsockname()[1]
    return port


def _when_ready(process: Process, client: httpx.Client, port: int, seconds: float) -> list[_Card]:
    """Nothing is sent to the port until the runner's own process holds it."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        left = max(POLL_SECONDS, deadline - time.monotonic())
        process.require_running()
        addresses = process.addresses(port)
        if others := addresses - {HOST, "::1"}:
            raise Invalid(f"The runner {process.name!r} listens on {min(others)}. Give it {{host}} alone.")
        if addresses:
            with suppress(httpx.HTTPError, ValidationError):
                # SGLang lists its models while it is still warming up. Not every server has /health.
                if not client.get("/health", timeout=left).is_server_error:
                    listed = client.get("/v1/models", timeout=left).raise_for_status()
                    return _Cards.model_validate_json(listed.text).data
        time.sleep(POLL_SECONDS)
    raise process.fault(f"did not list its models in {seconds:g} s (its start_seconds)")


def _name_for(files: Files, cards: list[_Card], runner: Runner, process: Process) -> str:
    def listed(path: Path) -> str:
        for card in cards:
            if card.is_for(path):
                return card.id
        has = ", ".join(card.root or card.id for card in cards) or "nothing"
        raise process.fault(f"serves {has[:200]}, and not the pack's files, {path.name}")

    base = listed(files.model)
    if files.adapter is None:
        return base
    return runner.engine.adapter_name.format(base=base, lora=listed(files.adapter))
