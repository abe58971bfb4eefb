import importlib.util
from pathlib import Path

import pytest
from transformers.utils.chat_template_utils import render_jinja_template

from packgate.data import graders
from packgate.data.answers import Answer, opens_thought, split
from packgate.data.tasks import Assets, Task, ToolCall

TEMPLATES = Path(importlib.util.find_spec("trl").origin).parent / "chat_templates"
ARGUMENTS = {
    "code": "0042",
    "floor": "12",
    "note": "two, please: {quiet}",
    "nights": 3,
    "pets": False,
    "beds": ["twin", {"cot": True}],
}
CALLS = (ToolCall(name="book_room", arguments=ARGUMENTS), ToolCall(name="send_receipt"))
TYPES = {"code": "string", "floor": "string", "note": "string", "nights": "integer", "pets": "boolean"}
PROPERTIES = {name: {"type": kind, "description": name} for name, kind in TYPES.items()}
PARAMETERS = {"type": "object", "properties": PROPERTIES}
TOOLS = [{"type": "function", "function": {"name": "book_room", "description": "", "parameters": PARAMETERS}}]


def as_generated(family, message):
    """What a model of that family writes after the prompt, and whether the prompt opened a thought."""

    def render(messages, **options):
        template = (TEMPLATES / f"{family}.jinja").read_text()
        tokens = {"bos_token": "", "eos_token": "</s>"}
        return render_jinja_template([messages], TOOLS, chat_template=template, **tokens, **options)[0][0]

    question = [{"role": "user", "content": "A room, please."}]
    prompt = render(question, add_generation_prompt=True).rpartition("A room, please.")[2]
    whole = render([*question, {"role": "assistant", "content": ""} | message])
    turn = whole.rpartition("A room, please.")[2]
    assert turn.startswith(prompt)
    return turn.removeprefix(prompt), opens_thought(prompt)


@pytest.mark.parametrize(
    "family",
    [
        *("qwen2_5", "qwen3", "qwen3_5_think", "qwen3_6", "qwen3_coder", "qwen3_coder_v2", "llama3_1"),
        *("mistral_nemo", "mistral_7b_v0_3", "mistral_medium_3_5", "gemma4", "gemma4_v5", "glm4moe"),
        *("glm4_7", "gptoss", "lfm2_v2", "olmo3_instruct", "nemotron_3_nano"),
    ],
)
def test_calls_are_read_as_each_familys_template_writes_them(family):
    calls = CALLS[:1] if family in ("llama3_1", "gptoss") else CALLS
    sent = [{"id": "abcdefghi", "type": "function", "function": call.model_dump()} for call in calls]
    text, thinking = as_generated(family, {"tool_calls": sent, "reasoning_content": "Hm.", "thinking": "Hm."})
    answer = split(text, thinking=thinking, tools=TOOLS)
    assert (answer.tool_calls, answer.content, answer.unfinished) == (calls, "", False)


@pytest.mark.parametrize(
    "family", ["qwen3", "qwen3_5_think", "mistral_medium_3_5", "gemma4_v5", "glm4_7", "glm4moe", "gptoss"]
)
def test_a_thought_is_read_as_each_familys_template_writes_it(family):
    thought = "They want a room."
    text, thinking = as_generated(
        family, {"content": "Yes.", "reasoning_content": thought, "thinking": thought}
    )
    assert split(text, thinking=thinking) == split(text) == Answer("Yes.", thought)
    assert split(text.partition("a room")[0], thinking=thinking).unfinished


@pytest.mark.parametrize(
    "text",
    [
        "    return 1\n",
        'def strip(text):\n    return text.split("</think>")[-1]',
        "def strip(text):\n    return re.sub('<think>.*</think>', '', text)",
        "Models end a thought with `</think>` and call with `<tool_call>`.",
        "```xml\n<think>\nan example\n</think>\n```",
        '{"name": "Ada", "parameters": {"height": 2}}',
        '<tool_call>{"name": "book_room", "arguments": {"nights": </tool_call>',
    ],
)
def test_text_that_only_looks_like_a_thought_or_a_call_is_content(text):
    assert split(text, tools=TOOLS) == Answer(text)


def test_a_thought_that_never_ends_is_cut_off_though_it_holds_the_answer():
    task = Task(prompt="Nine and four?", reference="13")
    assert graders.grade("number", task, "<think>That makes 13", Assets()).reason == "cut off"
    started = [{"role": "user", "content": "Nine and four?"}, {"role": "assistant", "content": "<think>So"}]
    task = Task(messages=started, reference="13")
    assert graders.grade("number", task, " it is 13", Assets()).reason == "cut off"
    assert graders.grade("number", task, " not 12</think>13", Assets()).passed
