"""Packs and variants that answer through a runner."""

import json
import shutil
from dataclasses import replace

import psutil
import pytest
import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM

import chats
import tiny
from fake_runners import settings as fake
from loopback import no_other_hosts
from packgate.core.errors import Invalid
from packgate.data.suites import Opened
from packgate.data.tasks import Assets, Task
from packgate.gate import cache
from packgate_workers.evaluation import answering, loading
from packgate_workers.evaluation.answering import Question
from packgate_workers.runners import RunnerFault

pytestmark = pytest.mark.embedded

EXACT = Opened("letters", "exact", (), Assets())
A = Task(id="a", prompt="a", reference="A\nok")


def through(attempt, pack, runner, name="fast"):
    attempt.registry.settings.runners[name] = runner
    attempt.runners[pack.digest] = name
    return pack


def stored(attempt, pack):
    with attempt.write() as (session, _):
        session.add(pack)
    return pack


def answer(attempt, pack, task=A, **sampling):
    return answering.answers(attempt, pack, [Question(EXACT, task, **sampling)])[0]


def sent(attempt, pack, task):
    answer(attempt, pack, task)
    key = Question(EXACT, task).key
    with attempt.read() as session:
        return json.loads(cache.generations(session, pack.digest, [key])[key].reply["message"]["content"])


def started(prompt, start, **fields):
    return Task(
        messages=[{"role": "user", "content": prompt}, {"role": "assistant", "content": start}], **fields
    )


@pytest.mark.skipif(not shutil.which("llama-server"), reason="needs llama-server on the PATH")
def test_a_gguf_variant_in_llama_server_answers_as_its_pack_does(
    attempt, thinker, packed, import_root, tmp_path
):
    (tmp_path / "gguf").mkdir()
    chats.as_gguf(chats.thinker(import_root), tmp_path / "gguf" / "model.gguf")
    pack = stored(attempt, thinker())
    variant = packed(tmp_path / "gguf", pack.id, "f32")
    questions = [
        Question(EXACT, A),
        Question(replace(EXACT, stop=("\n",)), Task(prompt="b", reference="B")),
        Question(replace(EXACT, max_new_tokens=3), Task(prompt="c", reference="X")),
        Question(replace(EXACT, stop=("k",)), started("a", "<think>\nX\n```\n</think>\n\nA", reference="o")),
    ]
    with no_other_hosts():
        through(attempt, variant, {"preset": "llama-server", "args": ["--threads", "1"]})
        served = answering.answers(attempt, variant, questions)
    own = answering.answers(attempt, pack, questions)
    assert [(one.output, one.reasoning, one.reason) for one in served] == [
        (one.output, one.reasoning, one.reason) for one in own
    ]
    assert [one.reason for one in served[:3]] == [None, None, "cut off"]


@pytest.mark.parametrize("form", ["GGUF", "AWQ"])
def test_a_quantised_variant_needs_a_runner(attempt, thinker, packed, import_root, tmp_path, form):
    folder = tmp_path / "quantised"
    if form == "GGUF":
        folder.mkdir()
        (folder / "model.gguf").write_bytes(b"GGUF")
    else:
        config = shutil.copytree(chats.thinker(import_root), folder) / "config.json"
        quantised = {"quantization_config": {"quant_method": "awq"}}
        config.write_text(json.dumps(json.loads(config.read_text()) | quantised))
    variant = packed(folder, stored(attempt, thinker()).id, "q4")
    with pytest.raises(Invalid, match="'q4' is gated through the engine that serves it"):
        answer(attempt, variant)
    assert variant.digest in sent(attempt, through(attempt, variant, fake()), A)["model"]


def test_a_runner_gets_the_packs_decoding_and_calls_in_the_protocols_form(attempt, thinker):
    pack = thinker(repetition_penalty=1.1, template={"enable_thinking": False})
    through(attempt, pack, fake(preset="vllm"))
    call = {"function": {"name": "f", "arguments": {"x": 1}}}
    chat = [*A.chat, {"role": "assistant", "tool_calls": [call]}, {"role": "tool", "content": "7"}]
    body = sent(attempt, pack, Task(messages=chat, reference="A"))
    assert (body["max_tokens"], body["temperature"], body["repetition_penalty"]) == (60, 0, 1.1)
    assert body["chat_template_kwargs"] == {"enable_thinking": False}
    _, called, result = body["messages"]
    assert called["tool_calls"] == [
        {"id": result["tool_call_id"], "type": "function", "function": {"name": "f", "arguments": '{"x": 1}'}}
    ]

    body = sent(attempt, pack, started("a", "```sql\n", reference="A"))
    assert (body["path"], body["stop"]) == ("/v1/completions", ["```"])
    assert body["prompt"].endswith("</think>\n\n```sql\n")


def test_answers_are_cached_for_one_engine_its_version_and_its_arguments(attempt, thinker):
    pack = thinker()

    def made_at():
        answer(attempt, pack)
        with attempt.read() as session:
            (newest,) = cache.generations(session, pack.digest, [Question(EXACT, A).key]).values()
        return newest.made_at

    own = made_at()
    through(attempt, pack, fake())
    first, again = made_at(), made_at()
    (attempt.scratch / "runner-fast.version").write_text("1.1")
    upgraded = made_at()
    through(attempt, pack, fake(args=["--kv-cache-dtype", "fp8"]))
    assert own < first == again < upgraded < made_at()


def test_an_answer_given_beside_others_may_be_a_near_tie_until_it_is_asked_alone(attempt, thinker):
    pack = through(attempt, thinker(), fake(concurrency=4))
    assert not answer(attempt, pack).steady
    answering.answer_again(attempt, pack, [Question(EXACT, A)], batch_size=1)
    assert answer(attempt, pack).steady


def test_a_runners_fault_is_not_cached(attempt, thinker):
    pack = through(attempt, thinker(), fake("aborts"))
    with pytest.raises(RunnerFault):
        answer(attempt, pack)
    with attempt.read() as session:
        assert not cache.generations(session, pack.digest, [Question(EXACT, A).key])


def test_a_runner_is_stopped_before_another_model_is_loaded(attempt, thinker):
    pack = through(attempt, thinker(), fake())
    answer(attempt, pack)
    keeper = psutil.Process(loading.server(attempt, pack).process.keeper.pid)
    running = [keeper, *keeper.children(recursive=True)]
    answer(attempt, thinker(max_new_tokens=1))
    assert {one.is_running() for one in running} == {False}


def test_an_adapter_answers_over_the_imported_model_and_not_over_its_pack(attempt, packed, knowing, tmp_path):
    torch.manual_seed(0)
    network = AutoModelForCausalLM.from_pretrained(knowing(range(19)))
    adapted = get_peft_model(
        network, LoraConfig(target_modules="all-linear", lora_alpha=32, init_lora_weights=False)
    )
    adapted.save_pretrained(tmp_path / "adapter")
    merged = shutil.copytree(knowing(range(19)), tmp_path / "merged")
    adapted.merge_and_unload().save_pretrained(merged)
    imported = stored(attempt, packed(knowing(range(19)), max_new_tokens=4))
    pack = stored(attempt, packed(merged, imported.id, max_new_tokens=4))
    variant = packed(tmp_path / "adapter", pack.id, "lora", max_new_tokens=4)

    def outputs(one):
        questions = [Question(EXACT, Task(**tiny.task(n))) for n in range(8)]
        return [result.output for result in answering.answers(attempt, one, questions)]

    assert outputs(variant) == outputs(pack) != outputs(imported)

    body = sent(attempt, through(attempt, variant, fake(preset="sglang")), A)
    assert body["model"] == f"{attempt.scratch / imported.digest}:packgate-lora"
    assert body["arguments"][-1] == f"packgate-lora={attempt.scratch / variant.digest}"
