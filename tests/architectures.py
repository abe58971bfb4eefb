"""A tiny random model of any type that transformers has, made by shrinking the type's default config."""

import re
from pathlib import Path

import torch
import transformers
from transformers import CONFIG_MAPPING, PreTrainedConfig
from transformers.models.auto import modeling_auto

import tiny

CAUSAL = modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
WRAPPERS = modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES
LAYERS = 4
WINDOW = 16  # longer than the probe's rows, as a real model's is
MOST_PARAMETERS = 20_000_000

# The first pattern that matches a setting's whole name gives its value.
SIZES = {
    r"(unpadded_|decoder_|shape_|pronunciation_)?vocab_size(_per_layer_input)?": 160,
    r"ngram_vocab_size_base|encoder_hash_byte_group_vocab": 160,
    r"hidden_size|d_model|n_embd|emb_dim|embed_dim|(input_|output_)?embedding_(size|dim)|lru_width": 32,
    r"projector_\w+_dim|vision_output_dim|nemo_conv_channels": 32,
    r"word_embed_proj_dim|ple_embed_dim|out_hidden_size|hidden_size_global|adapter_\w+_(dim|size)": 32,
    r"\w*intermediate_size\w*|\w*ffn_(dim|hidden_size)|d_inner|dff|dim_ff|feed_forward_size": 32,
    r"num_(hidden_|decoder_|encoder_)?layers|n_layers?|(de|en)coder_layers|num_blocks|depth": LAYERS,
    r"(swa_)?num_key_value_heads|num_kv_heads|linear_num_key_heads": 2,
    r"(swa_|index_|indexer_|linear_|mamba_)?(num|n)_(attention_|value_)?heads?|\w*attention_heads": 4,
    r"qk_(nope|rope)_head_dim|rotary_dim": 8,
    r"(swa_|index_|indexer_|global_|linear_|linear_key_|linear_value_|v_)?head_dim|kv_channels": 16,
    r"\w+_lora_rank|laurel_rank|adapter_rank|hc_lowrank|hidden_size_per_layer_input": 16,
    r"mamba_d_state|(ssm_)?state_size|(mamba_)?chunk_size|time_step_rank|mamba_dt_rank": 8,
    r"num_experts_per_tok(en)?|moe_k|moe_topk|top_k_experts|zero_expert_num": 2,
    r"(moe_)?num_(local_)?experts|n_routed_experts": 4,
    r"n_groups?|topk_group|num_expert_group|first_k_dense_replace": 1,
    r"(sliding|attention|keep)_window(_size)?|window_size|attention_chunk_size|local_attention": WINDOW,
    r"floor_scale|log_scaling_n_floor|index_topk|indexer_budget": WINDOW,
    r"max_position_embeddings|n_positions|n_ctx|max_seq_len": 128,
    r"pad_token_id|pad_index": 0,
    r"bos_token_id|decoder_start_token_id": 1,
    r"eos_token_id": 2,
}
LONG_ROPE = {
    "rope_type": "longrope",
    "rope_theta": 10000.0,
    "original_max_position_embeddings": WINDOW,
    "short_factor": [1.0] * 4,
    "long_factor": [4.0] * 4,
}
MULTIMODAL_ROPE = {"rope_type": "default", "rope_theta": 10000.0, "mrope_section": [1, 1, 2]}
INDEXER = {"indexer_n_heads": 2, "indexer_kv_heads": 1, "indexer_head_dim": 16}
INDEXER |= {"indexer_budget": WINDOW, "indexer_compress_ratio": 2}
# What the patterns do not settle, and the features that a type's default config leaves off.
PARTICULAR = {
    "bamba": {"attn_layer_indices": [1, 3]},
    "blt": {"num_hidden_layers": LAYERS},
    "cohere_compass_text": {"rope_parameters": {"full_attention": MULTIMODAL_ROPE}},
    "dbrx": {"attn_config": {"rope_theta": 10000.0, "clip_qkv": 8.0, "kv_n_heads": 2}},
    "deepseek_v2": {"num_experts_per_tok": 2, "n_group": 1, "topk_group": 1},
    "dory": {"n_input_layers": 1, "n_recurrent_layers": 2, "n_output_layers": 1},
    "dots1": {"n_routed_experts": 4, "n_shared_experts": 1, "num_experts_per_tok": 2},
    "dots3_note_text": {"swa_num_attention_heads": 2, "swa_num_key_value_heads": 2, "swa_q_lora_rank": 16}
    | {"swa_kv_lora_rank": 16},
    "emu3": {"vocabulary_map": {"<image>": 158, "<|extra_200|>": 159}},
    "gemma3n_text": {"num_kv_shared_layers": 2, "intermediate_size": 32},
    "gemma4_text": {"num_kv_shared_layers": 2},
    "gemma4_unified_text": {"num_kv_shared_layers": 2},
    "gpt_neo": {"attention_types": [[["global", "local"], 2]]},
    "granitemoehybrid": {"layer_types": ["linear_attention", "full_attention"] * 2},
    "helium": {"head_dim": 8},
    "hunyuan_v1_dense": {"head_dim": 8},
    "hunyuan_v1_moe": {"head_dim": 8, "num_experts": 4, "moe_topk": 2},
    "jamba": {"attn_layer_period": 2, "attn_layer_offset": 1},
    "kolibri1_1": {"index_num_heads": 2, "index_compression": 2, "index_num_local_tokens": 4},
    "lfm2": {"layer_types": ["conv", "full_attention"] * 2, "block_multiple_of": 8},
    "lfm2_moe": {"layer_types": ["conv", "full_attention"] * 2},
    "longcat_flash": {"head_dim": 8},
    "ministral": {"head_dim": 8},
    "nemotron": {"num_key_value_heads": 2},
    "phi3": {"rope_parameters": LONG_ROPE, "original_max_position_embeddings": WINDOW},
    "phimoe": {"rope_parameters": LONG_ROPE | {"short_mscale": 1.0, "long_mscale": 1.3}},
    "qwen2_5_vl_text": {"rope_parameters": MULTIMODAL_ROPE | {"mrope_section": [2, 1, 1]}},
    "qwen2_moe": {"use_sliding_window": True, "sliding_window": WINDOW, "max_window_layers": LAYERS},
    "qwen4_exp_text": INDEXER,
    "reformer": {"axial_pos_embds_dim": (16, 16), "axial_pos_shape": (8, 16), "attn_layers": ["local"] * 4},
    "xlstm": {"hidden_size": 128, "embedding_dim": 128, "num_heads": 2},
    "xmod": {"default_language": "en_XX"},
    "zaya": {"num_experts_per_tok": 1},
}


class NotSmall(Exception):
    pass


def config(model_type: str, **changes) -> PreTrainedConfig:
    kind = CONFIG_MAPPING[model_type]
    return kind(**_shrunk(kind()) | changes)


def build(model_type: str, folder: Path, dtype=torch.float32, **changes) -> Path:
    """Saved as a checkpoint of that type is: with its wrapper, if it has one."""
    small = config(model_type, **changes)
    kind = getattr(transformers, WRAPPERS.get(model_type) or CAUSAL[model_type])
    with torch.device("meta"):
        parameters = kind(small).num_parameters()
    if parameters > MOST_PARAMETERS:
        raise NotSmall(f"It still has {parameters:,} parameters.")
    torch.manual_seed(0)
    network = kind(small)
    for weight in network.parameters():  # many start as ones or zeros, which would hide their part
        weight.data += 0.1 * torch.randn_like(weight)
    network.to(dtype).save_pretrained(folder)
    words = tiny.tokenizer()
    words.add_tokens("a")  # some types' own tokenizer classes find no other in a text
    words.save_pretrained(folder)
    return folder


def _shrunk(default: PreTrainedConfig) -> dict:
    settings = {}
    for name, value in vars(default).items():
        if isinstance(value, PreTrainedConfig):
            settings[name] = _shrunk(value)
            if value.model_type:
                settings[name]["model_type"] = value.model_type
        elif name in ("layer_types", "mlp_layer_types", "layers_block_type") and value:
            kinds = list(dict.fromkeys(value))
            settings[name] = (kinds * LAYERS)[:LAYERS]
        elif name == "is_decoder":
            settings[name] = True
        elif type(value) is int:
            sizes = [size for pattern, size in SIZES.items() if re.fullmatch(pattern, name)]
            if sizes:
                settings[name] = sizes[0]
    if "qk_rope_head_dim" in settings and "kv_lora_rank" in settings:  # latent attention
        settings["num_key_value_heads"] = 4
        settings.pop("head_dim", None)
    return settings | PARTICULAR.get(default.model_type, {})
