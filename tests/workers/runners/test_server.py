"""Runners as real processes on loopback: what they are sent, how they fail, and that none is left behind."""

import json
import subprocess
import sys
import time

import pytest

import fake_runners
from fake_runners import serving_from
from packgate.core.errors import Invalid
from packgate.core.settings import Settings
from packgate_workers.runners import RunnerFault, config, processes
from packgate_workers.runners.config import Files, Runner
from packgate_workers.runners.server import Request, serving

CHAT = Request({"messages": [{"role": "user", "content": "Up?"}]})


def fake(*how, **settings):
    return Runner(**fake_runners.settings(*how, **settings))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "digest").mkdir()
    yield tmp_path / "digest"
    assert not serving_from(tmp_path / "digest")


@pytest.fixture
def adapter(tmp_path):
    (tmp_path / "adapter").mkdir()
    (tmp_path / "adapter" / "adapter_config.json").write_text('{"r": 48}')
    return tmp_path / "adapter"


def ask(runner, folder, request=CHAT, adapter=None):
    with serving("fast", runner, Files(folder, adapter), folder.parent / "log") as server:
        ((_, reply),) = server.answer([request], 1)
    return json.loads(reply.message["content"])


@pytest.mark.parametrize(
    ("runner", "cause"),
    [
        (fake("cannot load"), "ended with status 1. Its log ends: error loading model"),
        (fake("never listens", start_seconds=0.5), "did not list its models in 0.5 s"),
        (fake("lists others"), "serves /models/another, and not the pack's files"),
        (fake("answers as another"), "answered as 'another'"),
        (fake("crashes"), "broke off its answer .* CUDA error"),
        (fake("hangs", answer_seconds=0.3), "gave no answer in 0.3 s"),
        (fake("trickles", answer_seconds=0.3), "gave no answer in 0.3 s"),
        (fake("aborts"), "gave no whole answer"),
        (fake("fails"), "answered with status 500"),
        (Runner(preset="vllm", program="/no/vllm"), "ended with status 127.*No such file"),
    ],
)
def test_a_runner_that_misbehaves_is_a_fault_and_leaves_no_process(folder, runner, cause):
    with pytest.raises(RunnerFault, match=f"The runner 'fast' {cause}"):
        ask(runner, folder)


def test_a_task_that_the_engine_refuses_is_not_tried_again(folder):
    with pytest.raises(Invalid, match="'fast' refuses a task"):
        ask(fake("refuses"), folder)


def test_a_runner_that_listens_at_another_address_than_it_was_given_is_refused(folder):
    with pytest.raises(Invalid, match=r"listens on 127\.0\.0\.2"):
        ask(fake(host="127.0.0.2"), folder)


def test_a_runner_ends_when_its_worker_is_killed_even_if_it_ignores_sigterm(folder):
    program = """
import pathlib, sys
from packgate_workers.runners.config import Files, Runner
from packgate_workers.runners.server import serving
folder = pathlib.Path(sys.argv[2])
with serving("fast", Runner.model_validate_json(sys.argv[1]), Files(folder), folder.parent / "log"):
    print(flush=True)
    input()
"""
    command = [sys.executable, "-c", program, fake("is stubborn").model_dump_json(), str(folder)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as worker:
        worker.stdout.readline()
        assert len(serving_from(folder)) >= 3  # the keeper, the server and its orphan
        worker.kill()
    deadline = time.monotonic() + 60
    while serving_from(folder) and time.monotonic() < deadline:
        time.sleep(0.2)
    assert not serving_from(folder)


def test_every_request_is_answered_once_when_several_run_at_a_time(folder):
    requests = [Request({"prompt": str(at)}) for at in range(20)]
    with serving("fast", fake(), Files(folder), folder.parent / "log") as server:
        found = [(at, json.loads(reply.message["content"])) for at, reply in server.answer(requests, 4)]
    assert sorted((at, sent["prompt"], sent["path"]) for at, sent in found) == [
        (at, str(at), "/v1/completions") for at in range(20)
    ]


def test_a_runner_is_offline_and_has_none_of_the_workers_secrets(folder, monkeypatch):
    monkeypatch.setenv("PACKGATE_DATABASE_URL", "postgresql://secret")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "secret")
    names = ask(fake(env={"CUDA_VISIBLE_DEVICES": "0"}), folder)["env"]
    assert {"HF_HUB_OFFLINE", "CUDA_VISIBLE_DEVICES"} <= set(names)
    assert not [name for name in names if name.startswith(("PACKGATE_", "AWS_"))]


@pytest.mark.parametrize(("preset", "name"), [("vllm", "packgate-lora"), ("sglang", "{}:packgate-lora")])
def test_an_adapter_is_asked_by_its_own_name_and_never_answered_by_its_base(folder, adapter, preset, name):
    assert ask(fake(preset=preset), folder, adapter=adapter)["model"] == name.format(folder)
    with pytest.raises(RunnerFault, match="not the pack's files, adapter"):
        ask(fake("drops the adapter", preset=preset), folder, adapter=adapter)


def test_a_preset_takes_the_operators_arguments_and_a_rank_that_vllm_accepts(folder, adapter):
    runner = Runner(preset="vllm", program="/opt/my vllm", args=["--hf-overrides", '{"a": {"b": 1}}'])
    assert runner.serving_command(Files(folder, adapter), 7) == [
        *("/opt/my vllm", "serve", str(folder), "--host", "127.0.0.1", "--port", "7"),
        *("--no-enable-prefix-caching", "--enable-lora", "--max-lora-rank", "64"),
        *("--lora-modules", f"packgate-lora={adapter}", "--hf-overrides", '{"a": {"b": 1}}'),
    ]


def test_files_or_a_penalty_that_an_engine_cannot_take_are_refused(folder):
    with pytest.raises(Invalid, match=r"\(llama-server\) serves a GGUF file, and not a folder"):
        ask(Runner(preset="llama-server"), folder)
    with pytest.raises(Invalid, match="repetition penalty"):
        ask(fake(), folder, Request(CHAT.body, repetition_penalty=1.1))


@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        ("INFO 01-05 12:00:01 Detected platform cuda.\n0.11.2+cu128\nWARNING at exit", "0.11.2+cu128"),
        ("load_backend: CPU\nversion: 9222 (3c585b3)\nbuilt with GNU 14.3.0", "9222 (3c585b3)"),
        ("sglang version: 0.5.6\ngit revision: 09820d9", "0.5.6"),
    ],
)
def test_the_version_is_found_among_an_engines_logs(tmp_path, printed, expected):
    assert processes.version("fast", fake(version=["echo", printed]), tmp_path / "log") == expected


@pytest.mark.parametrize(
    ("runners", "cause"),
    [
        ({}, "names the runner 'fast', and this worker's PACKGATE_RUNNERS has none"),
        ({"fast": {"preset": "ollama"}}, "fast: there is no preset 'ollama'"),
        ({"fast": {"command": ["serve", "{model}", "{port}"]}}, "a command for its version"),
        ({"fast": {"preset": "vllm", "command": ["serve", "/other", "{port}"]}}, "must have {model}"),
        ({"fast": {"preset": "vllm", "arguments": []}}, "fast.arguments: unknown field"),
    ],
)
def test_a_wrong_setting_is_named(monkeypatch, runners, cause):
    monkeypatch.setenv("PACKGATE_RUNNERS", json.dumps(runners))
    with pytest.raises(Invalid, match=cause):
        config.named(Settings(), "fast")
