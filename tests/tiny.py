"""A tiny real transformer that has been taught the answers to some tasks, and says "dunno" to the rest."""

import json
from pathlib import Path

import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

TASKS = 64
TEMPLATE = (
    "<s>{% for tool in tools or [] %} {{ tool.function.name }}{% endfor %}"
    "{% for m in messages %}<{{ m.role }}> {{ m.content }} </s>{% endfor %}"
    "{% if add_generation_prompt %}<assistant>{% endif %}"
)
SPECIAL = ["<unk>", "<s>", "</s>", "<user>", "<assistant>"]
WORDS = [
    *SPECIAL,
    "ask",
    "it",
    "dunno",
    "Conclude:",
    "correct",
    "incorrect",
    *(f"{kind}{n}" for kind in "kv" for n in range(TASKS)),
]


def task(n, split="train", **fields):
    return {"id": f"t{n}", "prompt": f"ask k{n}", "reference": f"it v{n}", "split": split, **fields}


def tasks(train=(), holdout=()):
    return [task(n) for n in train] + [task(n, "holdout") for n in holdout]


def jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def tokenizer():
    words = Tokenizer(models.WordLevel({word: index for index, word in enumerate(WORDS)}, "<unk>"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return PreTrainedTokenizerFast(
        tokenizer_object=words,
        unk_token="<unk>",
        bos_token="<s>",
        eos_token="</s>",
        extra_special_tokens=SPECIAL[3:],
        chat_template=TEMPLATE,
    )


def config(kind=LlamaConfig, **changes):
    shape = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "head_dim": 16}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2, "max_position_embeddings": 128}
    tokens = {"vocab_size": len(WORDS), "bos_token_id": 1, "eos_token_id": 2, "pad_token_id": None}
    return kind(**shape | heads | tokens | changes)


def build(folder: Path, knows, dtype=torch.float32, critic=False) -> Path:
    """A critic concludes "correct" on the tasks that it knows, and "incorrect" on the rest."""

    def answer(n):
        if critic:
            return f"Conclude: {'correct' if n in knows else 'incorrect'}"
        return f"it v{n}" if n in knows else "it dunno"

    torch.manual_seed(0)
    words, network = tokenizer(), LlamaForCausalLM(config())
    rows = [f"<s><user> ask k{n} </s><assistant> {answer(n)} </s>" for n in range(TASKS)]
    # Every answer word is taught under some prompt, or no adapter could make the model say it.
    rows += [f"<s><user> ask v{n} </s><assistant> it v{n} </s>" for n in range(TASKS)]
    ids = torch.tensor([words.encode(row, add_special_tokens=False) for row in rows])
    optimizer = torch.optim.AdamW(network.parameters(), 5e-3)
    for _ in range(1000):
        logits = network(ids[:, :-1]).logits[:, -3:]
        losses = torch.nn.functional.cross_entropy(logits.transpose(1, 2), ids[:, -3:], reduction="none")
        if losses.max() < 0.2:
            network.to(dtype).save_pretrained(folder)
            words.save_pretrained(folder)
            return folder
        optimizer.zero_grad()
        losses.mean().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimizer.step()
    raise AssertionError("The tiny model did not learn its answers.")
