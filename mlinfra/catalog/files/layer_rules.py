"""How the layers of each family differ from Llama's.

A layer test says whether the layer at an index is of some kind. A layer rule takes the config, a
layer's index and the layer so far, and returns the changed layer. The functions that return a
`Recurrent` describe the block that a hybrid model has in place of attention.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, TypeAlias

from mlinfra.catalog.files.values import read_table
from mlinfra.catalog.models.layers import (
    ATTENTION,
    DENSE_MLP,
    EMBEDDING,
    MLP,
    NORMS,
    PER_LAYER_PROJECTIONS,
    ROUTERS,
    SHARED_EXPERTS,
    Indexer,
    Layer,
    Recurrent,
    WeightTensor,
)
from mlinfra.errors import InputError, blaming
from mlinfra.inputs.counts import read_count, read_flag
from mlinfra.inputs.quantities import read_quantity

Config: TypeAlias = SimpleNamespace  # The value of each key that the family reads.
LayerTest: TypeAlias = Callable[[Config, int], bool]
LayerRule: TypeAlias = Callable[[Config, int, Layer], Layer]

FULL = "full_attention"
LINEAR = "linear_attention"


# Which layers have full attention, and which have experts


def is_full(config: Config, index: int, usual: LayerTest) -> bool:
    """Return whether a layer has full attention: as `layer_types` lists, or else as is usual."""
    listed = getattr(config, "layer_types", None)
    return bool(listed[index] == FULL) if listed else usual(config, index)


def is_sparse(config: Config, index: int, usual: LayerTest) -> bool:
    """Return whether a layer has experts: as `mlp_layer_types` lists, or else as is usual."""
    listed = getattr(config, "mlp_layer_types", None)
    return bool(listed[index] == "sparse") if listed else usual(config, index)


def one_in(period: int | str) -> LayerTest:
    """Pick the last layer of every period, which is a number or the name of a key."""

    def is_last_of_period(config: Config, index: int) -> bool:
        length: int = getattr(config, period) if isinstance(period, str) else period
        return (index + 1) % length == 0

    return is_last_of_period


def llama4_full_layers(config: Config, index: int) -> bool:
    """Llama 4 has full attention in the layers that have no rotary embedding, marked with a 0."""
    if config.no_rope_layers:
        return index < len(config.no_rope_layers) and config.no_rope_layers[index] == 0
    return one_in("no_rope_layer_interval")(config, index)


def mimo_full_layers(config: Config, index: int) -> bool:
    """MiMo has full attention in its first layer, and in every sixth."""
    return index == 0 or one_in(6)(config, index)


def kimi_full_layers(config: Config, index: int) -> bool:
    """Kimi lists its layers with full attention, and counts them from 1."""
    if config.full_attn_layers is None:
        raise InputError("layer_types, or full_attn_layers in linear_attn_config, must be given.")
    return index + 1 in config.full_attn_layers


def jamba_full_layers(config: Config, index: int) -> bool:
    """Jamba has attention in one layer of each period."""
    return bool(index % config.attn_layer_period == config.attn_layer_offset)


def deepseek_expert_layers(config: Config, index: int) -> bool:
    """DeepSeek has experts in all but its first few layers."""
    return bool(index >= config.first_k_dense_replace)


def qwen_expert_layers(config: Config, index: int) -> bool:
    """Qwen has experts in every n-th layer, except in those that `mlp_only_layers` lists."""
    is_excluded = index in (config.mlp_only_layers or ())
    return one_in("decoder_sparse_step")(config, index) and not is_excluded


def llama4_expert_layers(config: Config, index: int) -> bool:
    """Llama 4 has experts in the layers that it lists, or else in every n-th layer."""
    if config.moe_layers is None:
        return one_in("interleave_moe_layer_step")(config, index)
    return index in config.moe_layers


def jamba_expert_layers(config: Config, index: int) -> bool:
    """Jamba has experts in one layer of each period. One expert alone is an ordinary MLP."""
    if config.num_experts == 1:
        return False
    return bool(index % config.expert_layer_period == config.expert_layer_offset)


# Falcon


def falcon_kv_heads(config: Config) -> int:
    """Falcon's newer models give their KV heads. The older ones have one, or one for each head."""
    if config.new_decoder_architecture:
        return int(config.num_kv_heads or config.num_attention_heads)
    return 1 if config.multi_query else int(config.num_attention_heads)


def falcon_norms(config: Config) -> int:
    """When Falcon runs attention and the MLP in parallel, they may share one norm."""
    usual = 2 if config.new_decoder_architecture else 1
    shares_a_norm = config.parallel_attn and (config.num_ln_in_parallel_attn or usual) != 2
    return 1 if shares_a_norm else 2


# Attention and experts


def _change_attention(layer: Layer, **changes: Any) -> Layer:
    assert layer.attention is not None
    return replace(layer, attention=replace(layer.attention, **changes))


def _add(layer: Layer, *tensors: WeightTensor) -> Layer:
    return replace(layer, extras=(*layer.extras, *tensors))


def gated_attention(config: Config, index: int, layer: Layer) -> Layer:
    """A second set of queries gates the output of attention."""
    return _change_attention(layer, gated=True)


def norm_across_heads(config: Config, index: int, layer: Layer) -> Layer:
    """One norm covers the queries of all heads, and another covers their keys."""
    if getattr(config, "use_qk_norm", True):
        return _change_attention(layer, qk_norm="all heads")
    return layer


def mimo_attention(config: Config, index: int, layer: Layer) -> Layer:
    """MiMo's sliding-window layers have attention sinks, and by default twice the KV heads."""
    if is_full(config, index, mimo_full_layers):
        return layer
    return _change_attention(
        layer,
        heads=config.swa_num_attention_heads or config.num_attention_heads,
        kv_heads=config.swa_num_key_value_heads or 2 * config.num_key_value_heads,
        head_dim=config.swa_head_dim or config.head_dim,
        value_dim=config.swa_v_head_dim or config.v_head_dim,
        sinks=True,
    )


def qwen_shared_expert(config: Config, index: int, layer: Layer) -> Layer:
    """Qwen's shared expert has a width of its own, and a gate that scales its output."""
    if not layer.experts:
        return layer
    layer = replace(layer, mlp=MLP(config.shared_expert_intermediate_size))
    return _add(layer, WeightTensor(SHARED_EXPERTS, 1, config.hidden_size))


def granite_shared_expert(config: Config, index: int, layer: Layer) -> Layer:
    """Granite's shared expert has a width of its own. With no routed experts, it is the MLP."""
    return replace(layer, mlp=MLP(config.shared_intermediate_size))


def deepseek_sparse_attention(config: Config, index: int, layer: Layer) -> Layer:
    """An indexer picks the tokens to attend to. Some layers reuse an earlier layer's picks."""
    layer = _change_attention(layer, top_k=config.index_topk)
    if config.indexer_types:
        has_indexer = config.indexer_types[index] == "full"
    else:
        offset = 2 if config.index_skip_topk_offset is None else config.index_skip_topk_offset
        has_indexer = max(index - offset + 1, 0) % (config.index_topk_freq or 1) == 0
    if not has_indexer:
        return layer
    return replace(layer, indexer=_indexer(config, query_rank=config.q_lora_rank))


def minimax_sparse_attention(config: Config, index: int, layer: Layer) -> Layer:
    """MiniMax's indexer picks whole blocks of tokens. Its shared expert has a width of its own."""
    if layer.experts:
        layer = replace(layer, mlp=MLP(config.shared_intermediate_size))
    if config.layer_types[index] == FULL:
        return layer
    layer = _change_attention(layer, top_k=config.index_block_size * config.index_topk_blocks)
    return replace(layer, indexer=_indexer(config, query_rank=0))


def _indexer(config: Config, query_rank: int) -> Indexer:
    return Indexer(
        heads=config.index_n_heads,
        kv_heads=1,
        head_dim=config.index_head_dim,
        value_dim=0,
        query_rank=query_rank,
    )


# Linear attention and state spaces


def gated_delta_net(config: Config) -> Recurrent:
    """Qwen and OLMo use a gated DeltaNet as their linear attention."""
    heads = config.linear_num_value_heads
    keys = config.linear_num_key_heads * config.linear_key_head_dim
    values = heads * config.linear_value_head_dim
    return Recurrent(
        projected=2 * (keys + values + heads),  # Queries, keys, values, a gate, and two rates.
        width=values,
        state=values * config.linear_key_head_dim,
        channels=2 * keys + values,
        kernel=config.linear_conv_kernel_dim,
        heads=heads,
        vectors=2 * heads + config.linear_value_head_dim,
    )


def kimi_delta_net(config: Config) -> Recurrent:
    """Kimi's DeltaNet has a decay and a gate for each channel, each from a low-rank projection."""
    heads = config.linear_num_heads
    head_dim = config.linear_head_dim
    width = heads * head_dim
    return Recurrent(
        projected=3 * width + 2 * head_dim + heads,
        width=width,
        state=width * head_dim,
        channels=3 * width,
        kernel=config.linear_conv_kernel_dim,
        heads=heads,
        vectors=width + heads + head_dim,
        inner=((width, head_dim), (width, head_dim)),
    )


def lightning_attention(config: Config) -> Recurrent:
    """MiniMax's linear attention has queries, keys, values and a gate, but no convolution."""
    heads = config.num_attention_heads
    head_dim = config.head_dim or config.hidden_size // heads
    width = heads * head_dim
    return Recurrent(
        projected=4 * width, width=width, state=width * head_dim, heads=heads, vectors=width
    )


def mamba2(config: Config, width: int | None = None, has_norm: bool = True) -> Recurrent:
    """Describe a state space of the second version of Mamba."""
    width = width or config.mamba_expand * config.hidden_size
    heads = config.mamba_n_heads
    channels = width + 2 * config.mamba_n_groups * config.mamba_d_state
    vectors = 3 * heads  # Each head has a decay, a skip weight and a bias for its time step.
    if has_norm:
        vectors += width
    if config.mamba_conv_bias:
        vectors += channels
    return Recurrent(
        projected=width + channels + heads,
        width=width,
        state=width * config.mamba_d_state,
        channels=channels,
        kernel=config.mamba_d_conv,
        heads=heads,
        vectors=vectors,
    )


def mamba2_alone(config: Config, index: int, layer: Layer) -> Layer:
    """The layer is only a state space, with no attention and no MLP."""
    return Layer(recurrent=mamba2(config), norms=1)


def mamba2_and_attention(config: Config, index: int, layer: Layer) -> Layer:
    """Falcon-H1 runs a state space and attention side by side."""
    return replace(layer, recurrent=mamba2(config, config.mamba_d_ssm, config.mamba_rms_norm))


def mamba1(config: Config) -> Recurrent:
    """Describe a state space of the first version of Mamba, which Jamba uses."""
    width = config.mamba_expand * config.hidden_size
    step_rank = config.mamba_dt_rank or math.ceil(config.hidden_size / 16)  # Mamba's "auto".
    state = width * config.mamba_d_state
    selected = step_rank + 2 * config.mamba_d_state  # The time step, B and C, which are all normed.
    vectors = state + 2 * width + selected
    if config.mamba_conv_bias:
        vectors += width
    return Recurrent(
        projected=2 * width,
        width=width,
        state=state,
        channels=width,
        kernel=config.mamba_d_conv,
        vectors=vectors,
        inner=((selected, width), (width, step_rank)),
    )


# Nemotron

_NEMOTRON_LETTERS = {"M": LINEAR, "*": FULL, "-": "mlp", "E": "moe"}
_NAS_WIDTH_STEP = 256  # Llama-Nemotron rounds the width of an MLP up to a multiple of this.
_NAS_WIDEST = 1000  # The largest ffn_mult that is accepted. Real ones are under 10.


def nemotron_h_layers(config: Config) -> int:
    """Count Nemotron-H's layers, from a list of them or from a pattern of one letter for each."""
    if config.layer_types:
        return len(config.layer_types)
    pattern = config.hybrid_override_pattern
    if not pattern or not set(pattern) <= set(_NEMOTRON_LETTERS):
        raise InputError("hybrid_override_pattern: must be given, in the letters M, *, - and E.")
    return len(pattern)


def nemotron_h(config: Config, index: int, layer: Layer) -> Layer:
    """Each layer is one block. The experts may work on a latent that is narrower than usual."""
    if config.layer_types:
        kind = config.layer_types[index]
    else:
        kind = _NEMOTRON_LETTERS[config.hybrid_override_pattern[index]]
    if kind == LINEAR:
        width = config.mamba_n_heads * config.mamba_head_dim
        return Layer(recurrent=mamba2(config, width), norms=1)
    if kind == FULL:
        return Layer(attention=layer.attention, norms=1)
    if kind == "mlp":
        return Layer(mlp=MLP(config.intermediate_size, gated=False), norms=1)
    if not (layer.experts and config.moe_shared_expert_intermediate_size):
        raise InputError("n_routed_experts and moe_shared_expert_intermediate_size must be given.")
    latent = config.moe_latent_size or 0
    return Layer(
        experts=replace(layer.experts, inputs=latent),
        mlp=MLP(config.moe_shared_expert_intermediate_size, gated=False),
        norms=1,
        extras=(WeightTensor(SHARED_EXPERTS, 2 * latent, config.hidden_size),),  # In and out.
    )


def nemotron_nas(config: Config, index: int, layer: Layer) -> Layer:
    """In Llama-Nemotron, an architecture search has shrunk or removed each attention and MLP."""
    built = Layer(norms=0)
    for kind, part in (("attention", ATTENTION), ("ffn", DENSE_MLP)):
        with blaming(f"block_configs[{index}].{kind}"):
            block = read_table(read_table(config.block_configs[index]).get(kind))
            for key in ("sparsify", "window_length", "moe", "mamba"):
                if block.get(key):
                    raise InputError(f"{key} is not supported.")
            if read_flag(block.get("no_op", False)):
                continue
            built = replace(built, norms=built.norms + 1)
            if read_flag(block.get("replace_with_linear", False)):
                hidden = config.hidden_size
                built = _add(built, WeightTensor(part, hidden, hidden, "linear"))
            elif kind == "attention":
                shrunk = _change_attention(layer, kv_heads=_nas_kv_heads(config, block))
                built = replace(built, attention=shrunk.attention)
            else:
                built = replace(built, mlp=MLP(_nas_mlp_width(config, block)))
    return built


def _nas_kv_heads(config: Config, block: dict[str, Any]) -> int:
    with blaming("n_heads_in_group"):
        group = read_count(block.get("n_heads_in_group"), least=1)
        if config.num_attention_heads % group:
            raise InputError(f"must divide the {config.num_attention_heads} heads.")
    return int(config.num_attention_heads // group)


def _nas_mlp_width(config: Config, block: dict[str, Any]) -> int:
    with blaming("ffn_mult"):
        multiple = read_quantity(str(block.get("ffn_mult")), like="", bare="")
        if not 0 < multiple < _NAS_WIDEST:
            raise InputError(f"must be between 0 and {_NAS_WIDEST:,}.")
    width = int(2 * multiple * config.hidden_size / 3)  # A gated MLP has 3 matrices, and not 2.
    return math.ceil(width / _NAS_WIDTH_STEP) * _NAS_WIDTH_STEP


# Gemma 4 and draft models

GEMMA_PERIOD = 6  # Gemma 3 and 4 have five sliding-window layers for each full one.


def gemma4(config: Config, index: int, layer: Layer) -> Layer:
    """Full layers have larger heads, late layers may share a KV cache, and all have an MLP."""
    if config.num_kv_shared_layers >= config.num_hidden_layers:
        raise InputError("num_kv_shared_layers: at least one layer must have its own KV cache.")
    is_last = index == config.num_hidden_layers - 1
    has_full_attention = is_last or is_full(config, index, one_in(GEMMA_PERIOD))
    shares_cache = index >= config.num_hidden_layers - config.num_kv_shared_layers
    kv_heads, head_dim = _gemma4_heads(config, index, has_full_attention)
    layer = _change_attention(
        layer,
        kv_heads=kv_heads,
        head_dim=head_dim,
        value_dim=head_dim,
        window=0 if has_full_attention else config.sliding_window,
        keys_are_values=has_full_attention and config.attention_k_eq_v,
        shares_cache=shares_cache,
    )

    width = config.intermediate_size
    if shares_cache and config.use_double_wide_mlp:
        width *= 2
    layer = replace(layer, mlp=MLP(width))

    hidden = config.hidden_size
    if layer.experts:
        router_scales = WeightTensor(ROUTERS, hidden + config.num_experts)
        layer = _add(layer, WeightTensor(NORMS, 3 * hidden), router_scales)

    embedding_size = config.hidden_size_per_layer_input  # Each layer may have its own embedding.
    if embedding_size:
        layer = _add(
            layer,
            WeightTensor(EMBEDDING, config.vocab_size_per_layer_input * embedding_size),
            WeightTensor(PER_LAYER_PROJECTIONS, 3 * embedding_size, hidden),
            WeightTensor(NORMS, hidden),
        )
        if is_last:  # One more norm serves all those embeddings.
            layer = _add(layer, WeightTensor(NORMS, embedding_size))
    return layer


def _gemma4_heads(config: Config, index: int, has_full_attention: bool) -> tuple[int, int]:
    """Return the number of a layer's KV heads, and their size."""
    kv_heads = config.num_key_value_heads
    if config.per_layer_config is not None:
        own = config.per_layer_config.get(index, {})
        return own.get("num_key_value_heads", kv_heads), own.get("head_dim", config.head_dim)
    if not has_full_attention:
        return kv_heads, config.head_dim
    if config.attention_k_eq_v:
        kv_heads = config.num_global_key_value_heads or kv_heads
    return kv_heads, config.global_head_dim


def eagle3(config: Config, index: int, layer: Layer) -> Layer:
    """An EAGLE-3 draft's first layer reads a token's embedding and three of its target's states."""
    if index > 0:
        return layer
    hidden = config.hidden_size
    layer = replace(_change_attention(layer, inputs=2 * hidden), norms=3)
    return _add(layer, WeightTensor(ATTENTION, hidden, 3 * (config.target_hidden_size or hidden)))
