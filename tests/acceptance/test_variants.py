import json

import tiny


def test_a_pack_can_be_tried_and_its_one_adapter_is_gated_as_a_variant(line, client, served, knowing):
    first = line.in_production(knowing(range(17)), tiny.tasks(range(19), [30, 31]))
    assert line.surgery()["promoted"]
    line.upload(tiny.tasks([19]), append=True)
    line.gate({"type": "anchors"}, variants={"lora": {"required": True}})
    second = line.surgery(promote=False)["pack"]

    adapter = line.follow_up("variant")
    report = line.report(adapter)
    assert (report["verdict"], report["production"], report["variant"]["name"]) == ("SHIP", second, "lora")
    waiting = client.get("/packs/candidate", model=line.name, variant="lora")
    assert waiting["id"] == adapter["pack"]
    config = json.loads(b"".join(client.download(f"/packs/{waiting['id']}/files/adapter_config.json")))
    assert config["base_model_name_or_path"] == str(knowing(range(17)))

    tried = served.command("try", "candidate", "ask k19", "--model", line.name, "--json")
    answers = json.loads(tried.stdout)
    assert answers["candidate"] == {"pack": second, "output": "it v19", "reasoning": ""}
    assert answers["production"]["pack"] == line.production()
    assert answers["production"]["output"] != "it v19"

    client.call("POST", f"/packs/{second}/promote")
    assert client.get("/packs/production", model=line.name, variant="lora")["id"] == adapter["pack"]

    added = served.command("try", first, "ask k40", "--model", line.name, "--add", "it v40")
    assert f"Candidate, {first}:\nit dunno" in added.stdout
    last = json.loads(b"".join(client.download(f"/suites/{line.name}/tasks")).splitlines()[-1])
    assert (last["reference"], last["split"]) == ("it v40", "train")
