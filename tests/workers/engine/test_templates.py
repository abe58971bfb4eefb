"""`decoding.template`: the options of a pack's chat template."""

import inspect

import pytest
from pydantic import ValidationError
from transformers import AutoTokenizer, PreTrainedTokenizerBase

import chats
from packgate.schemas.decoding import Decoding
from packgate_workers.engine import EngineError, templates

CHAT = [{"role": "user", "content": "Up?"}]


def served(folder, **options):
    """As plain transformers renders it."""
    words = AutoTokenizer.from_pretrained(folder)
    return words.apply_chat_template(CHAT, add_generation_prompt=True, tokenize=False, **options)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("qwen3", {"enable_thinking": False}),
        ("qwen3_5_nothink", {"enable_thinking": True}),
        ("smollm3", {"enable_thinking": False}),
        ("glm4moe", {"enable_thinking": False}),
        ("gemma4", {"enable_thinking": True}),
        ("gptoss", {"reasoning_effort": "low", "model_identity": 'A "%}" {{ 1 }}\n\\ é😀'}),
        ("llama3_2", {"date_string": "1 Jan 2020"}),
    ],
)
def test_whatever_serves_a_pack_uses_its_options(tmp_path, name, options):
    chats.saved(tmp_path, name)
    usual, expected = served(tmp_path), served(tmp_path, **options)
    templates.set_defaults(tmp_path, options)
    assert served(tmp_path) == expected != usual


def test_a_caller_can_still_choose_and_a_child_with_no_options_has_the_first_template(tmp_path):
    chats.saved(tmp_path, "qwen3")
    file = tmp_path / "chat_template.jinja"
    stored = file.rename(tmp_path / "stored")
    file.symlink_to(stored)
    usual, first = served(tmp_path), stored.read_bytes()
    templates.set_defaults(tmp_path, {"enable_thinking": False})
    assert (served(tmp_path, enable_thinking=True), stored.read_bytes()) == (usual, first)
    templates.set_defaults(tmp_path, {})
    assert file.read_bytes() == first


def test_an_option_that_the_template_never_reads_is_refused(tmp_path):
    chats.saved(tmp_path, "qwen3")
    with pytest.raises(EngineError, match="no chat template that reads 'enable_thinkng'"):
        templates.set_defaults(tmp_path, {"enable_thinkng": False})


def test_no_option_is_an_argument_of_apply_chat_template():
    arguments = inspect.signature(PreTrainedTokenizerBase.apply_chat_template).parameters
    for name in [*arguments.keys() - {"kwargs"}, "messages", "eos_token"]:
        with pytest.raises(ValidationError, match=f"{name} is set by transformers"):
            Decoding(template={name: 1})


def test_false_in_quotes_is_refused_since_a_template_would_take_it_as_true():
    with pytest.raises(ValidationError, match="write false without quotes"):
        Decoding(template={"enable_thinking": "False"})


def test_a_pack_with_no_options_keeps_its_manifest():
    assert Decoding().model_dump() == {"max_new_tokens": 512, "stop": [], "repetition_penalty": 1.0}
