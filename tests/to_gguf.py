"""SmolLM2 as a GGUF file in Q8_0, since llama.cpp's packages come without its converter.

python to_gguf.py FOLDER FILE
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
from safetensors.torch import load_file

Q8_0 = gguf.GGMLQuantizationType.Q8_0


def convert(folder, out, damaged=False):
    """A damaged file still loads, but has the rows of each MLP's last matrix in reverse."""
    config = json.loads((folder / "config.json").read_text())
    writer = gguf.GGUFWriter(out, "llama")
    _describe(writer, config)
    _add_vocabulary(writer, folder)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for shard in sorted(folder.glob("*.safetensors")):
        for name, tensor in load_file(shard).items():
            values = tensor.float().numpy()
            if ".q_proj." in name or ".k_proj." in name:
                values = _interleaved(values, config["hidden_size"] // config["num_attention_heads"])
            if damaged and ".down_proj." in name:
                values = np.ascontiguousarray(values[::-1])
            own_name = names.get_name(name, try_suffixes=[".weight"])
            if values.ndim == 2:
                writer.add_tensor(own_name, gguf.quantize(values, Q8_0), raw_dtype=Q8_0)
            else:
                writer.add_tensor(own_name, values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _describe(writer, config):
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config.get("rope_parameters", config)["rope_theta"])


def _add_vocabulary(writer, folder):
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    ids = tokenizer["model"]["vocab"]
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if one in special else gguf.TokenType.NORMAL for one in tokens]
    )
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)


def _interleaved(weight, head_size):
    """transformers rotates a head's two halves against each other, and llama.cpp its neighbouring rows."""
    order = np.arange(len(weight)).reshape(-1, 2, head_size // 2).transpose(0, 2, 1)
    return weight[order.ravel()]


if __name__ == "__main__":
    convert(*map(Path, sys.argv[1:]))
