"""Models that real MLflow has logged, in a SQLite store of the test's own."""

import json
import subprocess
import sys
from importlib.util import find_spec

import pytest

from tiny import tasks

pytestmark = pytest.mark.embedded

LOGGING = """
import sys

import mlflow, peft, torch, transformers

folder, artifacts = sys.argv[1:]
mlflow.set_experiment(experiment_id=mlflow.create_experiment("moving in", artifacts))
network = transformers.AutoModelForCausalLM.from_pretrained(folder)
tokenizer = transformers.AutoTokenizer.from_pretrained(folder)


def log(network, alias, **options):
    logged = mlflow.transformers.log_model(
        {"model": network, "tokenizer": tokenizer},
        name=alias,
        task="text-generation",
        registered_model_name="support",
        pip_requirements=[],
        **options,
    )
    mlflow.MlflowClient().set_registered_model_alias("support", alias, logged.registered_model_version)


log(network, "champion")
adapted = peft.get_peft_model(network, peft.LoraConfig(target_modules=["q_proj"], task_type="CAUSAL_LM"))
for name, weight in adapted.named_parameters():
    if "lora_B" in name:
        torch.nn.init.normal_(weight, std=1e-3)
log(adapted, "challenger", base_model_path=folder)
"""


@pytest.mark.skipif(not find_spec("mlflow"), reason="MLflow is not installed.")
def test_a_model_and_an_adapter_that_mlflow_logged_are_pushed_and_gated(
    line, served, knowing, tmp_path, monkeypatch
):
    for store in ("TRACKING", "REGISTRY"):
        monkeypatch.setenv(f"MLFLOW_{store}_URI", f"sqlite:///{tmp_path}/mlflow.db")
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")  # or MLflow asks the Hub for a model card
    command = [sys.executable, "-c", LOGGING, knowing(range(19)), tmp_path / "artifacts"]
    subprocess.run(command, cwd=tmp_path, check=True)
    line.upload(tasks(range(22)))
    line.gate()

    def push(source, *options):
        return served.command("push", source, "-m", line.name, "--json", *options, cwd=tmp_path)

    first = json.loads(push("models:/support@champion").stdout)
    assert (first["verdict"], first["promoted"]) == ("BASELINE", True)
    assert len(first["findings"]["checks"][0]["fixed"]) == 19
    assert line.client.get(f"/packs/{first['pack']}")["source"] == "models:/support/1"

    (weights,) = tmp_path.glob("artifacts/**/model/config.json")
    assert json.loads(push(weights.parents[1]).stdout)["pack"] == first["pack"]

    second = json.loads(push("models:/support@challenger", "--base", "models:/support/1").stdout)
    assert line.client.get(f"/packs/{second['pack']}")["parent"] == first["pack"]
    assert len(second["findings"]["checks"][0]["kept"]) == 19

    refused = push("models:/support@nobody")
    assert (refused.returncode, "alias nobody not found" in refused.stderr) == (2, True)


@pytest.mark.skipif(bool(find_spec("mlflow")), reason="MLflow is installed.")
def test_pushing_from_mlflow_says_what_to_install(line, served):
    line.upload(tasks(range(3)))
    line.gate()
    refused = served.command("push", "models:/support@champion", "-m", line.name)
    assert (refused.returncode, "pip install mlflow" in refused.stderr) == (2, True)
