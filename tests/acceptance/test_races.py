"""With no worker, and a broker that is down."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

import fakes
from parts import free_port
from receiver import eventually
from sites import site

RACERS = 50


@pytest.fixture(scope="module")
def alone(fresh, tmp_path_factory):
    settings = fresh() | {"broker_url": f"redis://127.0.0.1:{free_port()}"}
    with site(tmp_path_factory.mktemp("alone"), settings, workers=0) as alone:
        alone.client.call(
            "POST", "/suites", data={"name": "s", "grader": "number"}, files={"file": fakes.SUITE}
        )
        yield alone


def released(alone, model, count):
    alone.client.call("PUT", f"/models/{model}", {"suites": ["s"]})
    for number in range(count):
        alone.client.call(
            "POST", f"/packs/{fakes.gated(alone.registry, f'{model}{number}', model=model)}/promote"
        )


def race(alone, requests):
    start = threading.Barrier(len(requests))

    def post(request):
        start.wait()
        return alone.client.http.post(request[0], json=request[1]).status_code

    with ThreadPoolExecutor(len(requests)) as pool:
        return Counter(pool.map(post, requests))


@pytest.mark.parametrize("rollbacks", [0, RACERS // 2, RACERS])
def test_of_fifty_racing_moves_from_one_release_exactly_one_wins(alone, rollbacks):
    released(alone, model := f"race{rollbacks}-", 3)
    ids = [fakes.gated(alone.registry, f"{model}new{n}", model=model) for n in range(RACERS - rollbacks)]
    back = ("/packs/production/rollback", {"model": model, "from": f"{model}2"})
    assert race(alone, [(f"/packs/{id}/promote", {}) for id in ids] + [back] * rollbacks) == {200: 1, 409: 49}
    assert alone.client.get("/packs/production", model=model)["release"] == 4


def test_once_a_rollback_has_answered_no_process_serves_the_old_pack(alone):
    released(alone, "back", 20)
    for number in range(19, 0, -1):
        alone.client.call("POST", "/packs/production/rollback", {"model": "back", "from": f"back{number}"})
        assert {alone.client.get("/packs/production", model="back")["id"] for _ in range(4)} == {
            f"back{number - 1}"
        }
    assert alone.command("verify").returncode == 0


def test_it_is_ready_without_its_broker_and_says_so(alone):
    expected = {"status": "ok", "store": "ok", "broker": "down"}
    eventually(lambda: httpx.get(f"{alone.url}/readyz", trust_env=False).json() == expected)
    assert 'packgate_up{part="broker"} 0.0' in alone.client.http.get("/metrics").text
