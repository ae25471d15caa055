"""Every supported `model_type` of a Hugging Face config.json, as one table.

The keys, their defaults and their meanings are those of transformers 5.27.1. Each family is written
as its differences from another one. `Family` explains the keywords.
"""

from mlinfra.catalog.files import layer_rules as rules
from mlinfra.catalog.files.family import STANDARD_ARGUMENTS, Family
from mlinfra.catalog.files.layer_rules import FULL, LINEAR, one_in
from mlinfra.catalog.models.layers import (
    ATTENTION,
    DENSE_MLP,
    RECURRENT,
    ROUTED_EXPERTS,
    SHARED_EXPERTS,
)


def _sizes(**sizes: int | None) -> dict[str, int | None]:
    """Turn sizes that are named as `Model` names them into the keys of a config."""
    return {STANDARD_ARGUMENTS[name]: size for name, size in sizes.items()}


def _biases(value: str | bool) -> dict[str, str | bool]:
    """Give attention and the MLP biases, either always or if a key is true."""
    return {"qkv_bias": value, "out_bias": value, "mlp_bias": value}


GPT_SPELLINGS = {
    "num_hidden_layers": ("num_hidden_layers", "n_layer"),
    "hidden_size": ("hidden_size", "n_embd"),
    "num_attention_heads": ("num_attention_heads", "n_head"),
    "max_position_embeddings": ("max_position_embeddings", "n_positions"),
    "intermediate_size": ("n_inner",),
}
_MAMBA_SPELLINGS = {
    "mamba_n_heads": ("num_heads", "mamba_num_heads"),
    "mamba_n_groups": ("mamba_n_groups", "mamba_num_groups", "n_groups"),
    "mamba_d_state": ("state_size", "mamba_state_dim", "ssm_state_size"),
    "mamba_d_conv": ("mamba_d_conv", "conv_kernel"),
    "mamba_expand": ("mamba_expand", "expand"),
    "mamba_conv_bias": ("mamba_conv_bias", "use_conv_bias"),
}
_EXPERT_SPELLINGS = {"num_experts": ("num_local_experts", "n_routed_experts", "num_experts")}

_SIZE_KEYS = [STANDARD_ARGUMENTS[name] for name in ("layers", "hidden", "heads", "ffn", "vocab")]
_HEAD_KEYS = ["num_key_value_heads", "head_dim"]
_EXPERT_KEYS = ["num_experts", "num_experts_per_tok"]
_DEEPSEEK_EXPERT_KEYS = [
    *_EXPERT_KEYS,
    "moe_intermediate_size",
    "n_shared_experts",
    "first_k_dense_replace",
]
_QWEN_EXPERT_KEYS = [*_EXPERT_KEYS, "moe_intermediate_size", "shared_expert_intermediate_size"]
_DELTA_NET_KEYS = [
    "linear_num_key_heads",
    "linear_num_value_heads",
    "linear_key_head_dim",
    "linear_value_head_dim",
    "linear_conv_kernel_dim",
]
_MAMBA1_KEYS = ["mamba_d_state", "mamba_d_conv", "mamba_expand"]
_MAMBA2_KEYS = [*_MAMBA1_KEYS, "mamba_n_heads", "mamba_n_groups"]

# In these families, an expert and a dense MLP have different widths.
_NARROW_EXPERTS = {"ffn": "moe_intermediate_size", "dense_ffn": "intermediate_size"}
_DEEPSEEK_EXPERTS = {**_NARROW_EXPERTS, "shared_experts": "n_shared_experts"}
_QWEN_WINDOW = {"window": lambda config: config.sliding_window if config.use_sliding_window else 0}
_HYBRID = (LINEAR, FULL)
_INDEXER_NOTE = "The indexer's keys count in a sequence's KV cache, but not in the cache per token."

# The families that others start from.

_ANY = Family(defaults={"tie_word_embeddings": False, "max_position_embeddings": None})
_BASE = _ANY.variant(
    required=_SIZE_KEYS,
    defaults={"num_key_value_heads": None, "head_dim": None},
    spellings=_EXPERT_SPELLINGS,
    nullable=("sliding_window",),
    heads_must_divide_hidden=False,
)
_WITH_ATTENTION_BIAS = _BASE.variant(defaults={"attention_bias": False})
_WITH_BOTH_BIASES = _WITH_ATTENTION_BIAS.variant(defaults={"mlp_bias": False})

_GPT = _ANY.variant(
    arguments={
        "ffn": lambda config: config.intermediate_size or 4 * config.hidden_size,
        "gated": False,
        "norm_vectors": 2,
        "mlp_bias": True,
    }
)
_GPT2 = _GPT.variant(
    defaults=_sizes(layers=12, hidden=768, heads=12, ffn=None, vocab=50257, max_context=1024)
    | {"tie_word_embeddings": True, "add_cross_attention": False},
    arguments={
        **_biases(True),
        "positions": "max_position_embeddings",
        "cross_attention": "add_cross_attention",
        "layer_norms": lambda config: 3 if config.add_cross_attention else 2,
    },
    spellings=GPT_SPELLINGS,
)
_LLAMA = _ANY.variant(
    defaults=_sizes(layers=32, hidden=4096, heads=32, ffn=11008, vocab=32000, max_context=2048)
    | {"num_key_value_heads": None, "head_dim": None, "attention_bias": False, "mlp_bias": False}
)
_MISTRAL = _ANY.variant(
    defaults=_sizes(layers=32, hidden=4096, heads=32, ffn=14336, vocab=32000, max_context=131072)
    | {"num_key_value_heads": 8, "head_dim": None, "sliding_window": 4096},
    nullable=("sliding_window",),
    heads_must_divide_hidden=False,
)
_QWEN = _MISTRAL.variant(
    defaults=_sizes(ffn=22016, vocab=151936, max_context=32768, kv_heads=32)
    | {"use_sliding_window": False, "max_window_layers": 28, "layer_types": None},
    arguments=_QWEN_WINDOW,
    full_layers=lambda config, index: index < config.max_window_layers,
    nullable=("num_key_value_heads", "sliding_window"),
)
_GEMMA2 = _ANY.variant(
    defaults=_sizes(layers=26, hidden=2304, heads=8, ffn=9216, vocab=256000, max_context=8192)
    | _sizes(kv_heads=4, head_dim=256, window=4096)
    | {"tie_word_embeddings": True, "attention_bias": False, "layer_types": None},
    arguments={"layer_norms": 4},
    full_layers=one_in(2),
    nullable=("sliding_window",),
)
_GEMMA4 = _WITH_ATTENTION_BIAS.variant(
    required=[*_HEAD_KEYS, "sliding_window"],
    defaults={
        "tie_word_embeddings": True,
        "layer_types": None,
        "per_layer_config": None,
        "global_head_dim": 512,
        "num_global_key_value_heads": None,
        "attention_k_eq_v": False,
        "num_kv_shared_layers": 0,
        "use_double_wide_mlp": False,
        "hidden_size_per_layer_input": 256,
        "vocab_size_per_layer_input": 262144,
        "enable_moe_block": False,
        "num_experts": None,
        "num_experts_per_tok": None,
        "moe_intermediate_size": None,
    },
    arguments={
        **_NARROW_EXPERTS,
        "experts": lambda config: config.num_experts if config.enable_moe_block else 0,
        "qk_norm": True,
        "layer_norms": 4,
    },
    spellings={
        "num_experts_per_tok": ("top_k_experts",),
        "moe_intermediate_size": ("expert_intermediate_size", "moe_intermediate_size"),
    },
    rules=(rules.gemma4,),
    modules={SHARED_EXPERTS: "mlp", ROUTED_EXPERTS: "moe.experts.0"},
    nullable=(),
)
_GLM = _BASE.variant(
    defaults={"num_key_value_heads": 2, "head_dim": 128, "attention_bias": True},
    arguments={"out_bias": False},
)
_COHERE = _WITH_ATTENTION_BIAS.variant(
    defaults={"tie_word_embeddings": True, "vocab_size": 256000},
    arguments={"layer_norms": 1},
    ignores=("layer_switch",),
)
_OLMO2 = _WITH_ATTENTION_BIAS.variant(rules=(rules.norm_across_heads,))
_GRANITE_SHARED = _WITH_ATTENTION_BIAS.variant(
    required=[*_EXPERT_KEYS, "shared_intermediate_size"], rules=(rules.granite_shared_expert,)
)
_LATENT_DEFAULTS = {
    "kv_lora_rank": 512,
    "q_lora_rank": 1536,
    "qk_nope_head_dim": 128,
    "qk_rope_head_dim": 64,
    "v_head_dim": 128,
}
_DEEPSEEK_V3 = _ANY.variant(
    defaults=_sizes(layers=61, hidden=7168, heads=128, ffn=18432, vocab=129280, max_context=4096)
    | _LATENT_DEFAULTS
    | {"attention_bias": False, "num_experts": 256, "num_experts_per_tok": 8}
    | {"n_shared_experts": 1, "moe_intermediate_size": 2048, "first_k_dense_replace": 3},
    arguments={
        **_DEEPSEEK_EXPERTS,
        "head_dim": lambda config: config.qk_nope_head_dim + config.qk_rope_head_dim,
        "value_dim": "v_head_dim",
        "kv_rank": "kv_lora_rank",
        "query_rank": "q_lora_rank",
        "rope_dim": "qk_rope_head_dim",
    },
    spellings={"num_experts": ("num_local_experts", "n_routed_experts")},
    expert_layers=rules.deepseek_expert_layers,
    nullable=("q_lora_rank",),
)
_LATENT = _DEEPSEEK_V3.variant(
    required=[*_SIZE_KEYS, *_DEEPSEEK_EXPERT_KEYS, *_LATENT_DEFAULTS],
    defaults={"max_position_embeddings": None, "mlp_layer_types": None},
    spellings=_EXPERT_SPELLINGS,
)
_SPARSE_LATENT = _LATENT.variant(
    required=["index_n_heads", "index_head_dim", "index_topk"],
    defaults={"indexer_types": None, "index_topk_freq": None, "index_skip_topk_offset": None},
    rules=(rules.deepseek_sparse_attention,),
    nullable=(),
    note=_INDEXER_NOTE,
)
_QWEN_LINEAR = _WITH_ATTENTION_BIAS.variant(
    required=[*_HEAD_KEYS, *_DELTA_NET_KEYS],
    defaults={"layer_types": None, "full_attention_interval": 4},
    arguments={"qk_norm": True},
    layer_types=_HYBRID,
    full_layers=one_in("full_attention_interval"),
    recurrent=rules.gated_delta_net,
    rules=(rules.gated_attention,),
    ignores=("attn_output_gate=true",),
)
_QWEN_NEXT = _QWEN_LINEAR.variant(
    required=_QWEN_EXPERT_KEYS,
    defaults={"decoder_sparse_step": 1, "mlp_only_layers": None},
    arguments=_NARROW_EXPERTS,
    expert_layers=rules.qwen_expert_layers,
    rules=(rules.gated_attention, rules.qwen_shared_expert),
)

FAMILIES = {
    # Dense models that are built like GPT-2.
    "gpt2": _GPT2,
    "gpt_bigcode": _GPT2.variant(
        defaults={"multi_query": True},
        arguments={"kv_heads": lambda config: 1 if config.multi_query else None},
    ),
    "gptj": _GPT.variant(
        defaults=_sizes(layers=28, hidden=4096, heads=16, ffn=None, vocab=50400, max_context=2048),
        arguments={"layer_norms": 1, "head_bias": True},
        spellings=GPT_SPELLINGS,
    ),
    "gpt_neox": _GPT.variant(
        defaults=_sizes(layers=44, hidden=6144, heads=64, ffn=24576, vocab=50432, max_context=2048)
        | {"attention_bias": True}
    ),
    "opt": _GPT.variant(
        defaults=_sizes(layers=12, hidden=768, heads=12, ffn=3072, vocab=50272, max_context=2048)
        | {"tie_word_embeddings": True, "word_embed_proj_dim": None, "enable_bias": True}
        | {"do_layer_norm_before": True, "_remove_final_layer_norm": False}
        | {"layer_norm_elementwise_affine": True},
        arguments={
            **_biases("enable_bias"),
            "embedding_dim": "word_embed_proj_dim",
            "positions": lambda config: config.max_position_embeddings + 2,  # OPT skips two rows.
            "norm_vectors": lambda config: 2 if config.layer_norm_elementwise_affine else 0,
            "outer_norms": lambda config: int(
                config.do_layer_norm_before and not config._remove_final_layer_norm
            ),
        },
        spellings={"intermediate_size": ("ffn_dim",)},
    ),
    "bloom": _GPT.variant(
        defaults=_sizes(layers=2, hidden=64, heads=8, ffn=None, vocab=250880)
        | {"tie_word_embeddings": True},
        arguments={**_biases(True), "outer_norms": 2},
        spellings={
            **GPT_SPELLINGS,
            "hidden_size": ("n_embed", "hidden_size"),
            "intermediate_size": (),
            "max_position_embeddings": ("seq_length",),
        },
    ),
    "falcon": _GPT.variant(
        defaults=_sizes(layers=32, hidden=4544, heads=71, ffn=None, vocab=65024, max_context=2048)
        | {"tie_word_embeddings": True, "bias": False, "new_decoder_architecture": False}
        | {"multi_query": True, "num_kv_heads": None}
        | {"parallel_attn": True, "num_ln_in_parallel_attn": None},
        arguments={
            **_biases("bias"),
            "kv_heads": rules.falcon_kv_heads,
            "layer_norms": rules.falcon_norms,
        },
        spellings={
            "hidden_size": ("n_embed", "hidden_size"),
            "intermediate_size": ("ffn_hidden_size",),
        },
        nullable=("multi_query", "parallel_attn"),
    ),
    "nemotron": _WITH_BOTH_BIASES.variant(arguments={"norm_vectors": 2, "gated": False}),
    "phi": _BASE.variant(
        arguments=_biases(True)
        | {"head_bias": True, "gated": False, "layer_norms": 1, "norm_vectors": 2}
    ),
    "starcoder2": _BASE.variant(
        required=["num_key_value_heads"],
        defaults={"tie_word_embeddings": True, "sliding_window": None, "use_bias": True},
        arguments={**_biases("use_bias"), "gated": False, "norm_vectors": 2},
    ),
    # Dense models that are built like Llama.
    "llama": _LLAMA,
    "mistral": _MISTRAL.variant(defaults={"layer_types": None}),
    "ministral3": _BASE.variant(required=_HEAD_KEYS, defaults={"sliding_window": None}),
    "phi3": _MISTRAL.variant(
        defaults=_sizes(hidden=3072, ffn=8192, vocab=32064, max_context=4096)
        | {"num_key_value_heads": None, "sliding_window": None}
    ),
    "qwen2": _QWEN.variant(arguments={"qkv_bias": True}),
    "qwen3": _QWEN.variant(
        defaults={"head_dim": 128, "attention_bias": False},
        arguments={"qk_norm": True},
        heads_must_divide_hidden=True,
    ),
    "gemma": _WITH_ATTENTION_BIAS.variant(
        defaults={"num_key_value_heads": 16, "head_dim": 256, "tie_word_embeddings": True}
    ),
    "gemma2": _GEMMA2,
    "gemma3": _GEMMA2.variant(
        defaults=_sizes(vocab=262208, max_context=131072)
        | {"sliding_window_pattern": rules.GEMMA_PERIOD},
        arguments={"qk_norm": True},
        full_layers=one_in("sliding_window_pattern"),
    ),
    "gemma4_unified": _GEMMA4.variant(defaults={"hidden_size_per_layer_input": 0}),
    "granite": _WITH_BOTH_BIASES,
    "granite_swa": _WITH_BOTH_BIASES.variant(
        required=["num_key_value_heads", "sliding_window", "layer_types"],
        defaults={"tie_word_embeddings": True},
        arguments={"sinks": True},
    ),
    "smollm3": _WITH_BOTH_BIASES.variant(
        required=["num_key_value_heads"], defaults={"tie_word_embeddings": True}
    ),
    "seed_oss": _WITH_BOTH_BIASES.variant(
        required=_HEAD_KEYS,
        defaults={"attention_bias": True, "attention_out_bias": False},
        arguments={"out_bias": "attention_out_bias"},
    ),
    "internlm2": _BASE.variant(
        defaults={"bias": True}, arguments={"qkv_bias": "bias", "out_bias": "bias"}
    ),
    "ernie4_5": _BASE.variant(
        required=_HEAD_KEYS,
        defaults={"tie_word_embeddings": True, "use_bias": False},
        arguments=_biases("use_bias"),
    ),
    "glm": _GLM,
    "glm4": _GLM.variant(arguments={"layer_norms": 4}),
    "cohere": _COHERE.variant(defaults={"use_qk_norm": False}, rules=(rules.norm_across_heads,)),
    "cohere2": _COHERE.variant(
        defaults={"sliding_window": 4096, "layer_types": None, "sliding_window_pattern": 4},
        full_layers=one_in("sliding_window_pattern"),
    ),
    "olmo": _WITH_ATTENTION_BIAS.variant(arguments={"norm_vectors": 0}),
    "olmo2": _OLMO2,
    "olmo3": _OLMO2.variant(
        defaults={"sliding_window": 4096, "layer_types": None},
        full_layers=one_in(4),
    ),
    "exaone4": _BASE.variant(
        required=["num_key_value_heads"],
        defaults={"sliding_window": 4096, "layer_types": None},
        arguments={"qk_norm": True},
        full_layers=one_in(4),
    ),
    "nemotron-nas": _WITH_ATTENTION_BIAS.variant(
        required=["block_configs"],
        defaults={"intermediate_size": None},
        arguments={"ffn": "hidden_size"},  # The rule replaces this with each layer's own width.
        rules=(rules.nemotron_nas,),
    ),
    # Mixtures of experts.
    "mixtral": _MISTRAL.variant(
        defaults={"sliding_window": None, "num_experts": 8, "num_experts_per_tok": 2},
        spellings={"num_experts": ("num_experts", "num_local_experts")},
    ),
    "qwen2_moe": _BASE.variant(
        required=["num_key_value_heads", *_QWEN_EXPERT_KEYS],
        defaults={"qkv_bias": True, "decoder_sparse_step": 1, "mlp_only_layers": None},
        arguments={**_NARROW_EXPERTS, "qkv_bias": "qkv_bias"},
        expert_layers=rules.qwen_expert_layers,
        rules=(rules.qwen_shared_expert,),
    ),
    "qwen3_moe": _MISTRAL.variant(
        defaults=_sizes(layers=24, hidden=2048, ffn=6144, vocab=151936, max_context=32768)
        | {"num_key_value_heads": 4, "attention_bias": False, "use_sliding_window": False}
        | {"num_experts": 128, "num_experts_per_tok": 8, "moe_intermediate_size": 768}
        | {"decoder_sparse_step": 1, "mlp_only_layers": None},
        arguments={**_QWEN_WINDOW, **_NARROW_EXPERTS, "qk_norm": True},
        expert_layers=rules.qwen_expert_layers,
        spellings={"num_experts": ("num_local_experts", "num_experts")},
    ),
    "gpt_oss": _ANY.variant(
        defaults=_sizes(layers=36, hidden=2880, heads=64, ffn=2880, vocab=201088)
        | _sizes(max_context=131072, kv_heads=8, head_dim=64, window=128)
        | _sizes(experts=128, experts_per_token=4)
        | {"attention_bias": True, "layer_types": None},
        arguments={"sinks": True, "expert_bias": True},
        full_layers=one_in(2),
        spellings={"num_experts": ("num_experts", "num_local_experts")},
        nullable=("sliding_window",),
        ignores=("experts_per_token",),
    ),
    "olmoe": _OLMO2.variant(required=_EXPERT_KEYS, heads_must_divide_hidden=True),
    "flex_olmo": _OLMO2.variant(required=_EXPERT_KEYS),
    "granitemoe": _WITH_ATTENTION_BIAS.variant(required=_EXPERT_KEYS),
    "granitemoeshared": _GRANITE_SHARED,
    "phimoe": _WITH_ATTENTION_BIAS.variant(
        required=["num_key_value_heads", *_EXPERT_KEYS],
        defaults={"sliding_window": None, "lm_head_bias": False},
        arguments={"norm_vectors": 2, "head_bias": "lm_head_bias"},
    ),
    "glm4_moe": _WITH_ATTENTION_BIAS.variant(
        required=["num_key_value_heads", *_DEEPSEEK_EXPERT_KEYS],
        defaults={"use_qk_norm": False},
        arguments={**_DEEPSEEK_EXPERTS, "out_bias": False, "qk_norm": "use_qk_norm"},
        expert_layers=rules.deepseek_expert_layers,
    ),
    "llama4": _WITH_ATTENTION_BIAS.variant(
        required=[*_HEAD_KEYS, *_EXPERT_KEYS, "intermediate_size_mlp"],
        defaults={
            "attention_chunk_size": 8192,
            "interleave_moe_layer_step": 1,
            "moe_layers": None,
            "no_rope_layer_interval": 4,
            "no_rope_layers": None,
            "layer_types": None,
        },
        arguments={
            "shared_experts": 1,
            "dense_ffn": "intermediate_size_mlp",
            "window": "attention_chunk_size",
        },
        full_layers=rules.llama4_full_layers,
        expert_layers=rules.llama4_expert_layers,
        nullable=("attention_chunk_size",),
        ignores=("use_qk_norm",),  # That norm has no weights.
        note="Chunked attention is counted as a sliding window of the chunk's size.",
    ),
    "gemma4": _GEMMA4,
    "mimo_v2_flash": _WITH_ATTENTION_BIAS.variant(
        required=[
            *_HEAD_KEYS,
            *_EXPERT_KEYS,
            "v_head_dim",
            "moe_intermediate_size",
            "sliding_window",
        ],
        defaults={
            "layer_types": None,
            "mlp_layer_types": None,
            "swa_num_attention_heads": None,
            "swa_num_key_value_heads": None,
            "swa_head_dim": None,
            "swa_v_head_dim": None,
        },
        arguments={**_NARROW_EXPERTS, "value_dim": "v_head_dim", "out_bias": False},
        spellings={
            "layer_types": ("layer_types", "hybrid_layer_pattern"),
            "mlp_layer_types": ("mlp_layer_types", "moe_layer_freq"),
        },
        full_layers=rules.mimo_full_layers,
        expert_layers=lambda config, index: index > 0,
        rules=(rules.mimo_attention,),
        nullable=(),
    ),
    "minimax_m2": _BASE.variant(
        required=[*_HEAD_KEYS, *_EXPERT_KEYS],
        rules=(rules.norm_across_heads,),
        ignores=("use_qk_norm", "mlp_intermediate_size"),
    ),
    "minimax_m3_vl": _BASE.variant(
        required=[
            *_HEAD_KEYS,
            *_EXPERT_KEYS,
            *("layer_types", "mlp_layer_types"),
            *("dense_intermediate_size", "shared_intermediate_size"),
            *("index_n_heads", "index_head_dim", "index_block_size", "index_topk_blocks"),
        ],
        arguments={"qk_norm": True, "dense_ffn": "dense_intermediate_size"},
        spellings={
            "layer_types": ("layer_types", "sparse_attention_config.sparse_attention_freq"),
            "mlp_layer_types": ("mlp_layer_types", "moe_layer_freq"),
            "index_n_heads": ("sparse_attention_config.sparse_num_index_heads", "index_n_heads"),
            "index_head_dim": ("sparse_attention_config.sparse_index_dim", "index_head_dim"),
            "index_block_size": ("sparse_attention_config.sparse_block_size", "index_block_size"),
            "index_topk_blocks": (
                "sparse_attention_config.sparse_topk_blocks",
                "index_topk_blocks",
            ),
        },
        layer_types=(FULL, "indexed_attention"),
        rules=(rules.minimax_sparse_attention,),
        ignores=("n_shared_experts=1", "index_local_blocks"),
        note=_INDEXER_NOTE,
    ),
    # Latent attention.
    "deepseek_v2": _DEEPSEEK_V3.variant(
        defaults=_sizes(layers=32, hidden=4096, heads=32, ffn=11008, vocab=102400, max_context=2048)
        | {"mlp_bias": False, "num_experts": 64, "num_experts_per_tok": None}
        | {"n_shared_experts": 2, "moe_intermediate_size": 1407, "first_k_dense_replace": 0},
        spellings={"num_experts": ("num_experts", "n_routed_experts")},
    ),
    "deepseek_v3": _DEEPSEEK_V3,
    "deepseek_v32": _SPARSE_LATENT,
    "glm4_moe_lite": _LATENT.variant(defaults={"first_k_dense_replace": 1}),
    "glm_moe_dsa": _SPARSE_LATENT,
    "mistral4": _LATENT,
    # Linear attention.
    "qwen3_5": _QWEN_LINEAR,
    "qwen3_next": _QWEN_NEXT,
    "qwen3_5_moe": _QWEN_NEXT.variant(defaults={"intermediate_size": None}),
    "olmo_hybrid": _OLMO2.variant(
        required=[*_DELTA_NET_KEYS, "layer_types"],
        layer_types=_HYBRID,
        recurrent=rules.gated_delta_net,
    ),
    "kimi_linear": _LATENT.variant(
        required=["linear_num_heads", "linear_head_dim", "linear_conv_kernel_dim"],
        defaults={
            "q_lora_rank": None,
            "first_k_dense_replace": 1,
            "layer_types": None,
            "full_attn_layers": None,
        },
        arguments={"tied": False},
        spellings={
            "num_experts_per_tok": ("num_experts_per_tok", "num_experts_per_token"),
            "n_shared_experts": ("n_shared_experts", "num_shared_experts"),
            "max_position_embeddings": ("max_position_embeddings", "model_max_length"),
            "full_attn_layers": ("linear_attn_config.full_attn_layers",),
            "linear_num_heads": ("linear_attn_config.num_heads", "linear_num_heads"),
            "linear_head_dim": ("linear_attn_config.head_dim", "linear_head_dim"),
            "linear_conv_kernel_dim": (
                "linear_attn_config.short_conv_kernel_size",
                "linear_conv_kernel_dim",
            ),
        },
        layer_types=_HYBRID,
        full_layers=rules.kimi_full_layers,
        recurrent=rules.kimi_delta_net,
        ignores=("num_expert_group",),
    ),
    "minimax": _BASE.variant(
        required=["num_key_value_heads", *_EXPERT_KEYS, "layer_types"],
        spellings={"layer_types": ("layer_types", "attn_type_list")},
        layer_types=_HYBRID,
        recurrent=rules.lightning_attention,
    ),
    # State spaces.
    "mamba2": _ANY.variant(
        required=["num_hidden_layers", "hidden_size", "vocab_size", *_MAMBA2_KEYS],
        defaults={"mamba_conv_bias": True},
        arguments={"heads": "mamba_n_heads", "ffn": "hidden_size"},  # The rule drops both blocks.
        spellings=_MAMBA_SPELLINGS,
        rules=(rules.mamba2_alone,),
        heads_must_divide_hidden=False,
    ),
    "bamba": _WITH_BOTH_BIASES.variant(
        required=["num_key_value_heads", *_MAMBA2_KEYS],
        defaults={"mamba_conv_bias": True, "attn_layer_indices": None},
        full_layers=lambda config, index: index in (config.attn_layer_indices or ()),
        recurrent=rules.mamba2,
    ),
    "granitemoehybrid": _GRANITE_SHARED.variant(
        required=[*_MAMBA2_KEYS, "layer_types"],
        defaults={"mamba_conv_bias": True},
        layer_types=_HYBRID,
        recurrent=rules.mamba2,
    ),
    "falcon_h1": _WITH_BOTH_BIASES.variant(
        required=["num_key_value_heads", *_MAMBA2_KEYS, "mamba_d_ssm"],
        defaults={"mamba_conv_bias": True, "mamba_rms_norm": False},
        rules=(rules.mamba2_and_attention,),
        nullable=("mamba_d_ssm",),
    ),
    "jamba": _BASE.variant(
        required=[
            *("num_key_value_heads", *_EXPERT_KEYS, *_MAMBA1_KEYS),
            *("attn_layer_period", "attn_layer_offset"),
            *("expert_layer_period", "expert_layer_offset"),
        ],
        defaults={"mamba_conv_bias": True, "mamba_dt_rank": None},
        full_layers=rules.jamba_full_layers,
        recurrent=rules.mamba1,
        expert_layers=rules.jamba_expert_layers,
    ),
    "nemotron_h": _BASE.variant(
        required=[*_HEAD_KEYS, *_MAMBA2_KEYS, "mamba_head_dim"],
        defaults={
            "num_hidden_layers": None,
            "hybrid_override_pattern": None,
            "layer_types": None,
            "mamba_expand": None,
            "mamba_conv_bias": True,
            "num_experts": None,
            "num_experts_per_tok": None,
            "moe_intermediate_size": None,
            "moe_shared_expert_intermediate_size": None,
            "moe_latent_size": None,
        },
        arguments={
            **_NARROW_EXPERTS,
            "layers": rules.nemotron_h_layers,
            "gated": False,
            "tied": False,
        },
        spellings={
            **_MAMBA_SPELLINGS,
            "layer_types": ("layers_block_type",),
            "head_dim": ("attention_head_dim", "head_dim"),
        },
        layer_types=(*_HYBRID, "mlp", "moe"),
        rules=(rules.nemotron_h,),
        ignores=("n_shared_experts=1",),
        modules={
            ATTENTION: "mixer",
            RECURRENT: "mixer",
            DENSE_MLP: "mixer",
            SHARED_EXPERTS: "mixer.shared_experts",
            ROUTED_EXPERTS: "mixer.experts.0",
        },
    ),
}

# Its `model_type` is "llama", so it is recognized by its class or its keys.
EAGLE3 = _LLAMA.variant(
    defaults={"draft_vocab_size": None, "target_hidden_size": None},
    arguments={
        "outputs": lambda config: config.draft_vocab_size or config.vocab_size,
        "tied": False,
    },
    rules=(rules.eagle3,),
    note="This is an EAGLE-3 draft. Its embedding is counted, though it may share its target's.",
)

# Other names of those families. The text model of a multimodal one may also add "_text".
SAME_AS = {
    "glm4v": "glm4",
    "glm4v_moe": "glm4_moe",
    "kimi_k2": "deepseek_v3",
    "minimax_m1": "minimax",
    "minimax_text_01": "minimax",
    "ministral": "mistral",
    "qwen2_vl": "qwen2",
    "qwen2_5_vl": "qwen2",
    "qwen2_5_omni": "qwen2",
    "qwen3_vl": "qwen3",
    "qwen3_vl_moe": "qwen3_moe",
    "qwen3_omni_moe": "qwen3_moe",
}
