"""Random models of real shapes, and random rows for them."""

import random
from dataclasses import dataclass
from pathlib import Path

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

from packgate_workers.engine.runtime import Runtime
from packgate_workers.engine.train import Example

END = 0
OPENING = list(range(1, 25))  # stands for a chat template's
TEMPLATE = (
    "{% for message in messages %}w1 {{ message.content }} </s> {% endfor %}"
    "{% if add_generation_prompt %}w1 {% endif %}"
)
NAMES = (
    "hidden_size",
    "intermediate_size",
    "num_hidden_layers",
    "num_attention_heads",
    "num_key_value_heads",
)
# Those of Qwen2.5-0.5B and Llama-3.1-8B.
SHAPES = {
    "tiny": ((64, 128, 2, 4, 2), {"vocab_size": 256, "initializer_range": 0.1}),
    "0.5B": ((896, 4864, 24, 14, 2), {"vocab_size": 151_936, "tie_word_embeddings": True}),
    "8B": ((4096, 14336, 32, 32, 8), {"vocab_size": 128_256}),
}


@dataclass(frozen=True)
class Size:
    tasks: int
    new_tokens: int
    rows_in_a_step: int
    steps: int


SIZES = {"tiny": Size(8, 4, 2, 3), "0.5B": Size(512, 64, 32, 150), "8B": Size(512, 64, 8, 100)}


def build(shape: str, folder: Path) -> None:
    sizes, others = SHAPES[shape]
    tokens = {"bos_token_id": None, "eos_token_id": END, "pad_token_id": END}
    config = transformers.LlamaConfig(**dict(zip(NAMES, sizes, strict=True)), **others, **tokens)
    torch.manual_seed(0)
    with torch.device(Runtime.for_weights("bfloat16").device):
        transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
    vocabulary = {"</s>": END} | {f"w{number}": number for number in range(1, config.vocab_size)}
    words = Tokenizer(models.WordLevel(vocabulary, "w1"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=words, eos_token="</s>", pad_token="</s>", chat_template=TEMPLATE
    ).save_pretrained(folder)


def examples(count: int) -> list[Example]:
    """Prompts of 54 to 154 tokens, with completions of 20 to 150."""
    rng = random.Random(0)

    def tokens(least: int, most: int) -> list[int]:
        return rng.choices(range(1, 256), k=rng.randint(least, most))

    return [Example(OPENING + tokens(30, 130), tokens(20, 150)) for _ in range(count)]
