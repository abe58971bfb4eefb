import json
import shutil
from xml.etree import ElementTree

import pytest
from peft import AutoPeftModelForCausalLM, LoraConfig

from tiny import tasks, tokenizer

pytestmark = pytest.mark.embedded


@pytest.fixture(scope="module")
def trained_by_trl(knowing, tmp_path_factory):
    from datasets import Dataset
    from trl import SFTConfig, SFTTrainer

    out = tmp_path_factory.mktemp("trl")
    rows = [
        {
            "prompt": [{"role": "user", "content": row["prompt"]}],
            "completion": [{"role": "assistant", "content": row["reference"]}],
        }
        for row in tasks(range(22))
    ]
    steps = {"max_steps": 80, "per_device_train_batch_size": 22, "learning_rate": 1e-2, "save_steps": 40}
    plain = {
        "bf16": False,
        "use_cpu": True,
        "gradient_checkpointing": False,
        "report_to": [],
        "disable_tqdm": True,
    }
    trainer = SFTTrainer(
        str(knowing(range(19))),
        SFTConfig(str(out), **steps, **plain),
        train_dataset=Dataset.from_list(rows),
        peft_config=LoraConfig(r=16, target_modules="all-linear", task_type="CAUSAL_LM"),
    )
    trainer.train()
    trainer.save_model()
    return out


@pytest.mark.filterwarnings("ignore")
def test_an_adapter_from_trl_is_pushed_gated_and_promoted(line, served, knowing, trained_by_trl, tmp_path):
    line.upload(tasks(range(22)))
    line.gate()
    assert served.command("push", knowing(range(19)), "-m", line.name).returncode == 0
    base = line.production()

    pushed = served.command("push", trained_by_trl, "-m", line.name, "--json")
    job = json.loads(pushed.stdout)
    assert (pushed.returncode, job["promoted"], job["findings"]["checks"][0]["fixed"]) == (
        0,
        True,
        ["t19", "t20", "t21"],
    )
    assert set(job["request"]["source"]["files"]) == {
        "adapter_config.json",
        "adapter_model.safetensors",
        "tokenizer.json",
        "tokenizer_config.json",
        "chat_template.jinja",
    }
    assert line.client.get(f"/packs/{job['pack']}")["parent"] == base
    again = served.command("push", trained_by_trl, "-m", line.name)
    assert ("Sending" in pushed.stderr, "Sending" in again.stderr) == (True, False)

    config = shutil.copytree(trained_by_trl, tmp_path / "other") / "adapter_config.json"
    config.write_text(
        json.dumps(json.loads(config.read_text()) | {"base_model_name_or_path": "someone/else"})
    )
    refused = served.command("push", config.parent, "-m", line.name)
    assert refused.returncode == 2
    assert "'someone/else'" in refused.stderr and str(knowing(range(19))) in refused.stderr

    digest = line.client.get(f"/packs/{base}")["digest"]
    for name, revision in ((f"packgate/{line.name}", "1"), (f"/srv/packs/{digest}", None)):
        named = {"base_model_name_or_path": name, "revision": revision}
        config.write_text(json.dumps(json.loads(config.read_text()) | named))
        found = json.loads(served.command("push", config.parent, "-m", line.name, "--json").stdout)
        assert (found["request"]["base"], found["pack"]) == (base, job["pack"])


def test_the_exit_status_is_the_verdict_and_the_report_is_written_for_ci(line, served, knowing, tmp_path):
    line.in_production(knowing(range(19)), tasks(range(22)))
    files = ["--markdown", tmp_path / "out/report.md", "--junit", tmp_path / "out/report.xml"]
    pushed = served.command("push", knowing(range(17)), "-m", line.name, *files)
    assert (pushed.returncode, "it v18" in pushed.stdout, "packgate next pack_" in pushed.stdout) == (
        1,
        True,
        True,
    )
    assert "lost 2 of 19 anchors" in files[1].read_text()
    assert [case.get("name") for case in ElementTree.parse(files[3]).findall(".//failure/..")] == [
        "anchors",
        "t17",
        "t18",
    ]
    for folder, cause in ((tmp_path / "out", "has no model.safetensors"), (tmp_path / "none", "no folder")):
        failed = served.command("push", folder, "-m", line.name)
        assert (failed.returncode, cause in failed.stderr) == (2, True)


def test_after_three_surgeries_plain_peft_loads_one_adapter_and_gives_the_packs_answers(
    line, served, knowing, tmp_path
):
    line.in_production(knowing(range(19)), tasks(range(19)))
    for week in (19, 20, 21):
        line.upload(tasks([week]), append=True)
        assert line.surgery()["promoted"]
    made = json.loads(served.command("variant", "make", line.production(), "lora", "--json").stdout)
    assert made["verdict"] == "SHIP"
    assert served.command("pack", "download", made["pack"], tmp_path).returncode == 0

    network = AutoPeftModelForCausalLM.from_pretrained(tmp_path)
    words = tokenizer()
    chats = [[{"role": "user", "content": row["prompt"]}] for row in tasks(range(22))]
    prompts = words.apply_chat_template(chats, add_generation_prompt=True, return_tensors="pt")
    answers = network.generate(**prompts, max_new_tokens=2)[:, -2:]
    assert words.batch_decode(answers) == [row["reference"] for row in tasks(range(22))]
