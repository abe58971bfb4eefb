"""The real chat templates that TRL ships, on tiny tokenizers that spell out all but their special tokens."""

import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import gguf
import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import GenerationConfig, LlamaForCausalLM, PreTrainedTokenizerFast

import tiny

FOLDER = Path(find_spec("trl").origin).parent / "chat_templates"
NAMES = sorted(path.stem for path in FOLDER.glob("*.jinja") if not path.stem.endswith("_training"))

_TAG = re.compile(r"<[|\uff5c][^<>\s]+>|<\w+\|>|</?(?:think|tool_call|start_of_turn)>|\[/?[A-Z_]+\]")
# A family's end tokens, as its generation config lists them: the first pattern that matches its name.
_ENDS = {
    "glm": ["<|endoftext|>", "<|user|>", "<|observation|>"],
    "gptoss": ["<|return|>", "<|endoftext|>", "<|call|>"],
    "gemma4|diffusion_gemma": ["<eos>", "<turn|>", "<|tool_response>"],
    "gemma": ["<eos>", "<end_of_turn>"],
    "llama3": ["<|end_of_text|>", "<|eom_id|>", "<|eot_id|>"],
    "deepseek": ["<\uff5cend▁of▁sentence\uff5c>"],
    "cohere": ["<|END_OF_TURN_TOKEN|>"],
    "phi3|phi4_mini": ["<|endoftext|>", "<|end|>"],
    "idefics|smolvlm": ["<end_of_utterance>"],
    "laguna": ["</assistant>"],
    "muse": ["<|eot|>"],
    "inkling": ["<|content_model_end_sampling|>"],
    "mistral|llava|tinyllama": ["</s>"],
    "": ["<|endoftext|>", "<|im_end|>"],
}


def ends(name):
    return next(tokens for family, tokens in _ENDS.items() if re.match(family, name))


def saved(folder, name, *, end_tokens=None, **options):
    """Every tag is a special token here, as some are in each family, so plain decoding drops it."""
    template = (FOLDER / f"{name}.jinja").read_text()
    end_tokens = end_tokens or ends(name)
    letters = {letter: at for at, letter in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}
    raw = Tokenizer(models.BPE(letters, []))
    raw.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    raw.decoder = decoders.ByteLevel()
    words = PreTrainedTokenizerFast(
        tokenizer_object=raw,
        bos_token="<s>",
        eos_token=end_tokens[0],
        extra_special_tokens=sorted({*_TAG.findall(template), *end_tokens}),
        chat_template=template,
        **options,
    )
    words.save_pretrained(folder)
    GenerationConfig(eos_token_id=words.convert_tokens_to_ids(end_tokens)).save_pretrained(folder)
    return words


def model(folder, name, lessons=()):
    """A tiny transformer with this template, taught to write each (prompt, template options, output)."""
    words = saved(folder, name)
    end_ids = words.convert_tokens_to_ids(ends(name))
    torch.manual_seed(0)
    network = LlamaForCausalLM(
        tiny.config(vocab_size=len(words), eos_token_id=end_ids, max_position_embeddings=2048)
    )
    rows = []
    for prompt, options, output in lessons:
        chat = [{"role": "user", "content": prompt}]
        asked = words.apply_chat_template(chat, add_generation_prompt=True, return_dict=False, **options)
        rows.append((asked, words.encode(output)))
    if rows:
        _teach(network, rows)
    network.save_pretrained(folder)
    return folder


def _teach(network, rows):
    def padded(lists, filler):
        return torch.nn.utils.rnn.pad_sequence([torch.tensor(one) for one in lists], True, filler)

    ids = padded([asked + output for asked, output in rows], 0)
    labels = padded([[-100] * len(asked) + output for asked, output in rows], -100)
    optimizer = torch.optim.AdamW(network.parameters(), 5e-3)
    for _ in range(1000):
        logits = network(ids[:, :-1]).logits.transpose(1, 2)
        losses = torch.nn.functional.cross_entropy(logits, labels[:, 1:], reduction="none")
        if losses.max() < 0.3:
            return
        optimizer.zero_grad()
        losses.mean().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimizer.step()
    raise AssertionError("The tiny model did not learn its answers.")


@cache
def thinker(root):
    """With Qwen3's template. To "a" it thinks of "X", and answers "A", or "a!" when it may not think."""
    lessons = [(key, {}, f"<think>\nX\n```\n</think>\n\n{key.upper()}\nok<|im_end|>") for key in "abc"]
    lessons += [(key, {"enable_thinking": False}, f"{key}!<|im_end|>") for key in "abc"]
    lessons.append(("u", {}, "<think>\nU<|im_end|>"))
    call = '<tool_call>\n{"name": "f", "arguments": {}}\n</tool_call>'
    lessons.append(("t", {}, f"<think>\nX\n</think>\n\n{call}<|im_end|>"))
    return model(root / "thinker", "qwen3", lessons)


def as_gguf(folder, path):
    """One of these models, in float32, as llama.cpp reads it."""
    network = LlamaForCausalLM.from_pretrained(folder)
    words, config = PreTrainedTokenizerFast.from_pretrained(folder), network.config
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    tokens = words.convert_ids_to_tokens(range(len(words)))
    kinds = [gguf.TokenType.USER_DEFINED if len(token) > 1 else gguf.TokenType.NORMAL for token in tokens]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    writer.add_token_merges(["~ ~"])  # it needs one
    writer.add_bos_token_id(words.bos_token_id)
    writer.add_eos_token_id(config.eos_token_id[-1])
    writer.add_chat_template(words.chat_template)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, weight in network.state_dict().items():
        if "q_proj" in name or "k_proj" in name:  # llama.cpp rotates neighbours, and transformers halves
            weight = weight.unflatten(0, (-1, 2, config.head_dim // 2)).transpose(1, 2).flatten(0, 2)
        writer.add_tensor(names.get_name(name, [".weight"]), weight.numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path
