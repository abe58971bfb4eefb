import json
import socket
import subprocess
import sys
import time
from contextlib import suppress
from datetime import timedelta
from email.utils import format_datetime
from pathlib import Path

import httpx
import pytest
from sqlmodel import select

from packgate.core.errors import Invalid
from packgate.core.settings import Settings
from packgate.critics import endpoints, keys
from packgate.jobs import jobs
from packgate.maintenance import backups
from packgate.storage.registry import Registry
from packgate.storage.tables import CachedResult, Endpoint, now
from packgate_workers.attempt import Attempt
from receiver import chat_endpoint, eventually, serving


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(endpoints, "FIRST_PAUSE_SECONDS", 0.001)


def complete(url, text="hello", model="m", timeout=60):
    endpoint = Endpoint(
        name="big", url=url, model=model, key="sk-secret", max_tokens=8, timeout_seconds=timeout
    )
    return endpoints.complete(endpoint, [{"role": "user", "content": text}], lambda _: True)


def test_rate_limits_server_errors_and_time_outs_are_retried():
    replies = iter([lambda: 429, lambda: 503, lambda: time.sleep(1.5) or "late", lambda: "fine"])
    with chat_endpoint(lambda _: next(replies)()) as (url, received):
        assert complete(url, timeout=1) == "fine"
    assert (len(received), received[0][1]["Authorization"]) == (4, "Bearer sk-secret")


@pytest.mark.parametrize(
    ("reply", "error", "tries"),
    [
        (500, ConnectionError, 6),
        (401, Invalid, 1),
        (400, Invalid, 1),
        (None, ConnectionError, 6),
        ("<think>Hm.</think>\n", ConnectionError, 6),
    ],
)
def test_a_failure_is_an_error_that_does_not_show_the_key(reply, error, tries):
    with chat_endpoint(lambda _: reply) as (url, received), pytest.raises(error, match="'big'") as raised:
        complete(url)
    assert (len(received), "sk-secret" in str(raised.value)) == (tries, False)


@pytest.mark.parametrize(
    "content",
    [
        "<think>Or no?</think>\n\nyes",
        [{"type": "thinking", "thinking": []}, {"type": "text", "text": "y"}, {"type": "text", "text": "es"}],
    ],
)
def test_the_answer_is_read_from_parts_and_without_its_reasoning(content):
    with chat_endpoint(lambda _: content) as (url, _):
        assert complete(url) == "yes"


def test_a_reasoning_model_is_asked_without_the_options_that_it_refuses():
    asked = []

    def respond(body, _):
        asked.append(sent := json.loads(body))
        if "max_tokens" in sent:
            return 400, {}, b"'max_tokens' is not supported. Use 'max_completion_tokens'."
        if "temperature" in sent:
            return 400, {}, b"'temperature' does not support 0."
        return 200, {}, json.dumps({"choices": [{"message": {"content": "yes"}}]}).encode()

    with serving(respond) as url:
        assert [complete(url), complete(url)] == ["yes", "yes"]
    assert (len(asked), asked[-1]["max_completion_tokens"]) == (4, 8)


def test_retry_after_may_be_a_date(monkeypatch):
    pauses, date = [], format_datetime(now() + timedelta(seconds=50), usegmt=True)
    monkeypatch.setattr(time, "sleep", pauses.append)
    with serving(lambda *_: (429, {"retry-after": date}, b"")) as url, pytest.raises(ConnectionError):
        complete(url)
    assert 20 < pauses[0] <= 50


@pytest.fixture
def attempt(api, registry, released):
    released("a")
    api.post("/packs/a/gate")
    with registry.write() as session:
        job = jobs.claim(session, jobs.next_to_run(session), "worker", 30)
    return Attempt(registry, job.id, 1)


@pytest.mark.parametrize(
    ("reply", "error"),
    [
        ({"message": {"content": "Conclude: corr"}, "finish_reason": "length"}, "cut off"),
        ({"message": {"content": None, "reasoning": "Hm"}, "finish_reason": "length"}, "cut off"),
        ("<think>Let me see", "cut off"),
        (" ", "an empty answer"),
    ],
)
def test_an_empty_or_cut_off_reply_is_an_error_and_is_not_cached(api, registry, attempt, reply, error):
    replies, chat = [reply], [{"role": "user", "content": "hello"}]
    with chat_endpoint(lambda _: replies[-1]) as (url, _):
        api.put("/endpoints/big", json={"url": url, "model": "m"})
        with pytest.raises((Invalid, ConnectionError), match=error):
            attempt.ask("big", chat)
        with registry.read() as session:
            assert session.exec(select(CachedResult)).all() == []
        replies.append("whole")
        assert api.put("/endpoints/big", json={"url": url, "model": "m", "max_tokens": 9000}).is_success
        assert attempt.ask("big", chat) == "whole"


def test_a_key_reaches_its_endpoint_and_is_in_no_row_or_backup(api, registry, attempt, tmp_path):
    with chat_endpoint(lambda _: "yes") as (url, received):
        api.put("/endpoints/big", json={"url": url, "model": "m", "key": "sk-secret"})
        attempt.ask("big", [{"role": "user", "content": "hello"}])
    assert received[0][1]["Authorization"] == "Bearer sk-secret"

    backups.back_up(registry, tmp_path / "backup")
    saved = b"".join(path.read_bytes() for path in (tmp_path / "backup").rglob("*") if path.is_file())
    secret = registry.store.note(keys.SECRET)
    assert (url.encode() in saved, b"sk-secret" in saved, secret.encode() in saved) == (True, False, False)

    restored = Registry(Settings(home=tmp_path / "restored"))
    restored.migrate()
    backups.restore(restored, tmp_path / "backup")
    with pytest.raises(Invalid, match="Give it its key again"):
        keys.with_key(restored, "big")
    restored.settings = Settings(home=tmp_path / "restored", secret_key=secret)
    assert keys.with_key(restored, "big").key == "sk-secret"
    restored.engine.dispose()


@pytest.mark.slow
@pytest.mark.embedded
def test_it_works_against_transformers_serve(knowing):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    folder, url = str(knowing(range(19))), f"http://127.0.0.1:{port}"

    def is_up():
        assert server.poll() is None
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/health").is_success

    command = [
        Path(sys.executable).with_name("transformers"),
        "serve",
        folder,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    with subprocess.Popen(command) as server:
        try:
            eventually(is_up, 120)
            assert complete(f"{url}/v1", "ask k7", folder).strip() == "it v7"
        finally:
            server.kill()
