import pytest

import chats

pytestmark = pytest.mark.embedded

THINKING = {"max_new_tokens": 30, "stop": ["\n"]}


def test_a_thinking_model_has_anchors_and_loses_them_when_it_may_not_think(line, client, import_root):
    folder = chats.thinker(import_root)
    line.upload([{"id": key, "prompt": key, "reference": key.upper(), "split": "train"} for key in "abcu"])
    line.gate({"type": "anchors"})
    assert line.imported(folder, decoding=THINKING)["promoted"]

    job = line.imported(folder, decoding=THINKING | {"template": {"enable_thinking": False}})
    anchors = line.report(job)["checks"][0]
    assert (job["verdict"], anchors["lost"]) == ("FAIL", ["a", "b", "c"])
    assert client.get(f"/packs/{job['pack']}")["decoding"]["template"] == {"enable_thinking": False}


def test_sft_trains_on_a_call_and_on_the_thoughtful_answer_after_it(line, client, import_root):
    line.upload([{"id": "a", "prompt": "a", "reference": "A", "split": "train"}])
    line.gate({"type": "anchors"})
    line.imported(chats.thinker(import_root), decoding=THINKING)
    call = {"id": "1", "type": "function", "function": {"name": "f", "arguments": "{}"}}
    chat = [
        {"role": "user", "content": "t"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "7"},
        {"role": "assistant", "reasoning_content": "X", "content": "7"},
    ]
    line.dataset([{"messages": chat}])
    job = line.trained("sft", recipe={"max_steps": 1})
    assert client.get(f"/packs/{job['pack']}/training")["rows"] == 2
