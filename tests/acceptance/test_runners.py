"""A gate that names a runner, on a real server and worker."""

import json
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

import fake_runners
from loopback import no_other_hosts
from packgate.core.errors import PackgateError
from receiver import eventually
from sites import site
from tiny import tasks

pytestmark = pytest.mark.embedded

RUNNERS = {
    "served": {"preset": "transformers", "program": str(Path(sys.executable).with_name("transformers"))},
    "crashing": fake_runners.settings("crashes"),
    "hanging": fake_runners.settings("hangs"),
}


@pytest.fixture(scope="module")
def served(tmp_path_factory, import_root, fresh):
    with no_other_hosts(), pytest.MonkeyPatch.context() as patch:
        patch.setenv("PACKGATE_RUNNERS", json.dumps(RUNNERS))
        with site(tmp_path_factory.mktemp("site"), {"import_roots": str(import_root)} | fresh()) as served:
            yield served


def running(served):
    return [process for home in served.homes for process in fake_runners.serving_from(home)]


@pytest.fixture
def folder(line, knowing):
    started = [{"role": "user", "content": "ask k2"}, {"role": "assistant", "content": "it"}]
    line.upload([*tasks([1, 30]), {"id": "t2", "messages": started, "reference": "v2", "split": "train"}])
    return knowing(range(19))


def test_a_pack_is_gated_on_transformers_serve_and_the_report_says_so(line, folder):
    line.gate({"type": "anchors"}, runner="served")
    report = line.report(line.imported(folder, decoding={"max_new_tokens": 4, "repetition_penalty": 1.01}))
    answers = {result["id"]: result["candidate"] for result in report["checks"][0]["results"]}
    assert {id: (one["output"].strip(), one["passed"]) for id, one in answers.items()} == {
        "t1": ("it v1", True),
        "t2": ("v2", True),
        "t30": ("it dunno", False),
    }
    runtime = report["runtime"]
    assert (runtime["engine"], runtime["engine_version"]) == ("transformers", version("transformers"))


@pytest.fixture
def slow(request):
    if not request.config.getoption("real"):
        pytest.skip("Each fault starts the worker's child again. Run it with --real.")


def test_a_runner_that_crashes_gives_no_verdict(slow, line, served, folder):
    line.gate({"type": "anchors"}, runner="crashing")
    job = line.imported(folder)
    assert (job["status"], job["verdict"], job["report"]) == ("failed", None, None)
    assert job["attempt"] > 1
    assert "CUDA error" in job["error"]
    assert not running(served)


def test_cancelling_a_job_stops_its_runner(slow, line, served, client, folder):
    line.gate({"type": "anchors"}, runner="hanging")
    job = line.start("/packs", source=str(folder))
    eventually(lambda: running(served))
    client.call("POST", f"/jobs/{job['id']}/cancel")
    assert eventually(lambda: not running(served))


@pytest.mark.parametrize("runner", ["sh -c id", {"command": ["id"]}])
def test_a_caller_cannot_supply_a_command(line, folder, runner):
    with pytest.raises(PackgateError, match="runner"):
        line.gate({"type": "anchors"}, runner=runner)
