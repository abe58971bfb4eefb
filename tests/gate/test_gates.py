import pytest

from packgate.gate import gates

ANCHORS = {"type": "anchors", "suite": "sums"}


def as_released(registry, model):
    """Make the gate's row as the first release wrote it."""
    with registry.write() as session:
        gate = gates.current(session, model)
        checks = [check for check in gate.rules["checks"] if check["type"] != "regressions"]
        gate.rules = {"accept": gate.rules["accept"], "approve": False, "checks": checks}


def test_an_upgrade_gives_default_gates_regressions_once_and_leaves_written_ones(api, upload, registry):
    upload()
    api.put("/models/plain", json={"suites": ["sums"]})
    api.put("/models/own", json={"gate": {"checks": [ANCHORS]}})
    as_released(registry, "plain")
    as_released(registry, "own")
    for _ in range(2):
        with registry.write() as session:
            gates.renew_defaults(session, registry.store)

    plain, own = api.get("/models/plain").json(), api.get("/models/own").json()
    assert [check["type"] for check in plain["gate"]["checks"]] == ["anchors", "compare", "regressions"]
    assert (plain["gate_version"], own["gate_version"]) == (2, 1)


def test_the_same_rules_keep_their_version_though_they_were_stored_with_fewer_fields(api, upload, registry):
    upload()
    gate = {"gate": {"checks": [ANCHORS]}}
    api.put("/models/own", json=gate)
    as_released(registry, "own")
    assert api.put("/models/own", json=gate).json()["gate_version"] == 1


@pytest.mark.parametrize("change", [{"runner": "vllm"}, {"variants": {"q4": {"required": True}}}])
def test_naming_a_runner_or_a_variant_makes_a_new_version(api, upload, change):
    upload()
    api.put("/models/own", json={"gate": {"checks": [ANCHORS]}})
    assert api.put("/models/own", json={"gate": {"checks": [ANCHORS]} | change}).json()["gate_version"] == 2


def test_models_are_listed_by_label(api, upload):
    upload()
    for name, labels in {"a": {"team": "red"}, "b": {"team": "blue"}, "c": {}}.items():
        api.put(f"/models/{name}", json={"suites": ["sums"]})
        api.patch(f"/models/{name}", json={"labels": labels})

    def listed(label):
        return [model["name"] for model in api.get("/models", params={"label": label}).json()["items"]]

    assert (listed("team=red"), listed("team")) == (["a"], ["b", "a"])
