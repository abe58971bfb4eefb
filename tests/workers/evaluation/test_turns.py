"""Training targets, and outputs read back, under the real chat templates."""

import json
from functools import cache

import pytest

import chats
from packgate.data import datasets
from packgate.data.answers import Answer
from packgate.data.tasks import Task
from packgate_workers.engine import EngineError
from packgate_workers.engine.tokens import Tokenizer
from packgate_workers.evaluation import turns
from packgate_workers.evaluation.turns import Reading

pytestmark = pytest.mark.embedded

PARAMETERS = {"type": "object", "properties": {"floor": {"type": "integer", "description": "Which."}}}
TOOLS = [{"type": "function", "function": {"name": "lift", "description": "Go.", "parameters": PARAMETERS}}]
CALL = {"id": "call_7", "type": "function", "function": {"name": "lift", "arguments": '{"floor": 5}'}}
USER = {"role": "user", "content": "Up?"}
USED_A_TOOL = [
    {"role": "system", "content": "Be brief."},
    USER,
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "call_7", "content": "done"},
]

PLAIN = Task(id="plain", prompt="Up?", reference="Yes")
THOUGHT = Task(id="thought", prompt="Up?", reference="Yes", reasoning="Hm")
CALLS = Task(id="calls", prompt="Up?", tools=TOOLS, tool_calls=[CALL])
AFTER_A_CALL = Task(id="after", messages=USED_A_TOOL, tools=TOOLS, reference="Yes", reasoning="Hm")
STARTED = Task(id="started", messages=[USER, {"role": "assistant", "content": "I say:"}], reference=" yes")

WITH_TOOLS = [
    *("qwen2_5", "qwen3", "qwen3_5_think", "qwen3_5_nothink", "qwen3_coder", "llama3_1", "llama3_2"),
    *("glm4moe", "glm4_7", "glm5_3", "gptoss", "gemma4", "gemma4_v5", "gemma4_v10", "lfm2_2_5"),
    *("mistral_7b_v0_3", "mistral_nemo", "mistral_large_4", "nemotron_3_nano", "olmo3_instruct"),
]


@pytest.fixture(scope="module")
def words(tmp_path_factory):
    @cache
    def words(name):
        folder = tmp_path_factory.mktemp(name)
        chats.saved(folder, name)
        return Tokenizer(folder)

    return words


def written(tokenizer, task, reply=None):
    return tokenizer.decode(turns.target(tokenizer, task, reply)[1], special=True)


def assert_reads_back(tokenizer, task):
    prompt, tokens = turns.target(tokenizer, task)
    reading = Reading(tokenizer, task)
    answer = reading.answer(tokens)
    assert prompt == reading.prompt
    assert "Up?" in prompt.text
    assert [token in tokenizer.ends for token in tokens] == [False] * (len(tokens) - 1) + [True]
    assert answer.content.strip() == (task.reference or "").strip()
    assert answer.reasoning == ("" if turns.drops_reasoning(tokenizer, task) else task.reasoning or "")
    assert [(call.name, call.arguments) for call in answer.tool_calls] == [
        (call.name, call.arguments) for call in task.tool_calls
    ]
    assert not answer.unfinished


@pytest.mark.parametrize("name", chats.NAMES)
def test_under_every_template_a_target_reads_back_as_its_answer(words, name):
    for task in (PLAIN, THOUGHT, STARTED):
        assert_reads_back(words(name), task)


@pytest.mark.parametrize("name", WITH_TOOLS)
def test_a_call_and_the_turn_after_it_read_back_too(words, name):
    for task in (CALLS, AFTER_A_CALL):
        assert_reads_back(words(name), task)


@pytest.mark.parametrize(
    ("name", "task", "expected"),
    [
        ("qwen3", PLAIN, "<think>\n\n</think>\n\nYes<|im_end|>"),
        ("qwen3", THOUGHT, "<think>\nHm\n</think>\n\nYes<|im_end|>"),
        ("qwen3_5_think", PLAIN, "\n</think>\n\nYes<|im_end|>"),
        ("qwen3_5_think", THOUGHT, "Hm\n</think>\n\nYes<|im_end|>"),
        ("qwen3_5_nothink", THOUGHT, "Yes<|im_end|>"),
        ("llama3_1", CALLS, '{"name": "lift", "parameters": {"floor": 5}}<|eot_id|>'),
        ("glm4_7", PLAIN, "</think>Yes<|user|>"),
        ("glm4moe", THOUGHT, "\n<think>Hm</think>\nYes<|user|>"),
        (
            "glm4_7",
            CALLS,
            "</think><tool_call>lift<arg_key>floor</arg_key><arg_value>5</arg_value></tool_call><|observation|>",
        ),
        ("gptoss", PLAIN, "<|channel|>final<|message|>Yes<|return|>"),
        ("gptoss", CALLS, ' to=functions.lift<|channel|>commentary json<|message|>{"floor": 5}<|call|>'),
        ("gemma3", PLAIN, "Yes<end_of_turn>"),
        ("gemma4", CALLS, "<|tool_call>call:lift{floor:5}<tool_call|><|tool_response>"),
        ("gemma4_v5", THOUGHT, "<|channel>thought\nHm\n<channel|>Yes<turn|>"),
        ("olmo3_think", THOUGHT, "Hm\n</think>Yes<|endoftext|>"),
        ("mistral_large_4", THOUGHT, "[THINK]Hm[/THINK]Yes</s>"),
        ("phi3", PLAIN, "Yes<|end|>"),
    ],
)
def test_a_target_is_what_the_template_writes_and_ends_with_its_own_token(words, name, task, expected):
    assert written(words(name), task) == expected


def test_a_base_model_learns_the_end_token_that_stops_it(tmp_path):
    chats.saved(tmp_path, "qwen2_5_base", end_tokens=["<|endoftext|>"])
    assert written(Tokenizer(tmp_path), PLAIN) == "Yes<|endoftext|>"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("qwen3_5_think", "Hm\n</think>\n\nYes<|im_end|>"),
        ("qwen3_5_nothink", "Yes<|im_end|>"),
        ("mistral_large_4", "[THINK]Hm[/THINK]Yes</s>"),
        ("smollm3", "<think>Hm</think>\nYes<|im_end|>"),
    ],
)
def test_a_thought_inside_a_completion_is_written_once_in_the_templates_way(words, name, expected):
    assert written(words(name), Task(prompt="Up?", reference="<think>Hm</think>\nYes")) == expected


def test_a_call_that_the_template_would_leave_out_is_refused(words):
    with pytest.raises(EngineError, match="does not write the tool calls of task calls"):
        turns.target(words("smollm2"), CALLS)


def test_a_tool_needs_no_description_even_where_the_template_prints_one(words):
    tools = [{"type": "function", "function": {"name": "lift", "parameters": PARAMETERS}}]
    assert_reads_back(words("gptoss"), Task(prompt="Up?", tools=tools, tool_calls=[CALL]))


def test_arguments_are_encoded_once_for_a_template_that_wants_them_as_text(words):
    assert '\n{"floor": 5}\n' in written(words("deepseekv3"), CALLS)


@pytest.mark.parametrize(
    ("name", "start", "ending"),
    [
        ("qwen3_5_think", "```sql\n", "assistant\n<think>\n\n</think>\n\n```sql\n"),
        ("gptoss", "```sql\n", "assistant<|channel|>final<|message|>```sql\n"),
        ("smollm2", "```sql\n", "assistant\n```sql\n"),
        ("qwen3_5_think", "<think>\nFirst,", "assistant\n<think>\nFirst,"),
    ],
)
def test_the_start_of_an_answer_is_not_put_inside_a_thought(words, name, start, ending):
    task = Task(messages=[USER, {"role": "assistant", "content": start}])
    assert turns.prompt_for(words(name), task).text.endswith(ending)


def read(tokenizer, task, output):
    reading = Reading(tokenizer, task)
    return reading.answer(tokenizer.completion(reading.prompt, output, end=False))


def test_a_thought_that_the_prompt_opened_is_unfinished_until_it_is_closed(words):
    assert read(words("qwen3_5_think"), PLAIN, "Yes<|im_end|>").unfinished
    assert read(words("qwen3_5_think"), PLAIN, "No\n</think>\n\nYes<|im_end|>").content == "Yes"


def test_a_tag_in_the_users_message_opens_no_thought(words):
    assert read(words("qwen2_5"), Task(prompt="Explain:\n<think>"), "A tag.").content == "A tag."


def test_a_blank_line_before_a_thought_is_no_stop(words):
    reading = Reading(words("glm4moe"), PLAIN, ["\n"])
    tokens = words("glm4moe").completion(reading.prompt, "\n<think>a\nb</think>\nYes\nNo", end=False)
    stops_after = next(count for count in range(1, len(tokens)) if reading.has_stopped(tokens[:count]))
    assert (stops_after, reading.answer(tokens).content) == (len(tokens) - 2, "Yes")


@pytest.fixture
def parsing(tmp_path):
    """A tokenizer with a response parser, for tags that no known family has."""
    call = {"open": "((", "close": "))", "repeats": True, "content": "json"}
    fields = {
        "thinking": {"open": "[[", "close": "]]"},
        "tool_calls": call | {"transform": {"type": "function", "function": "{content}"}},
        "content": {"close": "<|im_end|>"},
    }
    parser = {"start_anchor": "<|im_start|>assistant\n", "fields": fields}
    chats.saved(tmp_path, "qwen2_5", response_template=parser)
    return Tokenizer(tmp_path)


def test_the_tokenizers_own_parser_reads_the_output(parsing):
    answer = read(parsing, CALLS, '[[Hm]]Yes(({"name": "lift", "arguments": {"floor": "5"}}))<|im_end|>')
    assert (answer.reasoning, answer.content, answer.tool_calls[0].arguments) == ("Hm", "Yes", {"floor": 5})
    assert read(parsing, PLAIN, "[[Yes").unfinished


def test_what_a_parser_cannot_read_or_passes_over_is_not_lost(parsing):
    assert read(parsing, CALLS, "(({broken))<|im_end|>").content == "(({broken))"
    unwanted = 'Yes<tool_call>{"name": "lift", "arguments": {}}</tool_call><|im_end|>'
    assert [call.name for call in read(parsing, CALLS, unwanted).tool_calls] == ["lift"]


def served(tokenizer, content="", reasoning="", calls=(), cut_off=False, stops=()):
    message = {"content": content, "reasoning": reasoning, "tool_calls": calls}
    return Reading(tokenizer, PLAIN, stops).served(message, cut_off=cut_off)


@pytest.mark.parametrize(
    ("given", "content", "reasoning"),
    [
        ({"content": "Hm\n</think>\n\nYes"}, "Yes", "Hm"),
        ({"content": "\n\nYes", "reasoning": "Hm\n"}, "Yes", "Hm"),
        ({"content": "Yes"}, "Yes", ""),
        ({"content": "a\nb</think>Yes\nNo", "stops": ["\n"], "cut_off": True}, "Yes", "a\nb"),
    ],
)
def test_a_runners_message_reads_the_same_whether_it_was_split_or_not(words, given, content, reasoning):
    assert served(words("qwen3_5_think"), **given) == (Answer(content, reasoning), False)


@pytest.mark.parametrize("part", ["content", "reasoning"])
def test_a_thought_that_a_runner_cut_off_is_no_answer(words, part):
    found = served(words("qwen3_5_think"), cut_off=True, **{part: "Yes"})
    assert found == (Answer("", "Yes", unfinished=True), True)


def test_no_call_of_a_runners_is_lost(words):
    answer, _ = served(words("qwen3"), "Yes", calls=[CALL["function"], {"name": "lift", "arguments": "{"}])
    assert [call.arguments for call in answer.tool_calls] == [{"floor": 5}]
    assert answer.content.startswith("Yes<tool_call>")


def targets(tokenizer, api, content):
    assert api.post("/datasets", data={"name": "chats"}, files={"file": content}).is_success
    registry = api.app.state.registry
    with registry.read() as session:
        rows = datasets.rows_for(registry.store, datasets.get(session, "chats"), "sft")
    return [written(tokenizer, row) for row in rows]


def test_every_assistant_turn_of_a_chat_is_a_target(words, api):
    chat = [*USED_A_TOOL, {"role": "assistant", "reasoning_content": "Hm", "content": "Yes"}]
    call = '{"name": "lift", "arguments": {"floor": 5}}'
    assert targets(words("qwen3"), api, json.dumps({"messages": chat, "tools": TOOLS}).encode()) == [
        f"<think>\n\n</think>\n\n<tool_call>\n{call}\n</tool_call><|im_end|>",
        "<think>\nHm\n</think>\n\nYes<|im_end|>",
    ]
