"""The few numbers that describe most models' layers, such as `heads` and `ffn`.

`Shape.build` makes layers from these numbers, and `Shape.of` finds them again from any layers.
"""

from collections.abc import Sequence
from dataclasses import MISSING, dataclass, fields
from statistics import mode
from typing import Any

from mlinfra.amounts import whole
from mlinfra.catalog.models.layers import MLP, Attention, Experts, LatentAttention, Layer
from mlinfra.errors import InputError

MOST_LAYERS = 10_000


@dataclass(frozen=True, kw_only=True)
class Shape:
    """The layers of a model, in a few numbers. The defaults are those of Llama."""

    layers: int
    heads: int
    ffn: int  # The width of the MLP, or of one expert.
    kv_heads: int = 0  # If not set, there are as many as there are heads.
    head_dim: int = 0  # The size of a query or key. If not set, it is hidden / heads.
    value_dim: int = 0  # The size of a value, if that is not head_dim.
    gated: bool = True  # Whether the MLP has three matrices, as in SwiGLU, or two.

    # A mixture of experts.
    experts: int = 0
    experts_per_token: int = 0
    shared_experts: int = 0  # Every token uses these, in addition to its routed experts.
    dense_layers: int = 0  # The number of layers that have one MLP and no experts.
    dense_ffn: int = 0  # The width of that MLP, if it is not ffn.

    # Sliding-window attention.
    window: int = 0  # If set, a layer attends to and caches only this many tokens.
    full_layers: int = 0  # The number of layers that attend to all tokens despite the window.

    # Multi-head latent attention.
    kv_rank: int = 0  # If set, a layer caches one vector of this size for all its heads.
    rope_dim: int = 0  # The rotary part of a key, which is also cached. It is part of head_dim.
    query_rank: int = 0  # If set, queries are computed through a vector of this size.

    # The rest matter to an exact count, and very little to an estimate.
    layer_norms: int = 2  # The number of norms in each layer.
    norm_vectors: int = 1  # This is 1 for RMSNorm, and 2 for LayerNorm, which has a bias.
    qk_norm: bool = False
    sinks: bool = False
    cross_attention: bool = False
    qkv_bias: bool = False
    out_bias: bool = False
    mlp_bias: bool = False  # For dense MLPs and shared experts.
    expert_bias: bool = False  # For routed experts and their router.

    def __post_init__(self) -> None:
        check_counts(self)

    def build(self, hidden: int) -> tuple[Layer, ...]:
        """Make the layers. Dense layers come first, and full-attention layers are evenly spaced."""
        self.check(hidden)
        kinds = [(self._is_full(index), index < self.dense_layers) for index in range(self.layers)]
        built = {kind: self.layer(hidden, *kind) for kind in set(kinds)}
        return tuple(built[kind] for kind in kinds)

    def check(self, hidden: int) -> None:
        """Refuse numbers that contradict each other."""
        if not self.head_dim and hidden < self.heads:
            raise InputError(f"{self.heads} heads cannot share a hidden size of {hidden}.")
        fewest_per_token = 1 if self.experts else 0
        if not fewest_per_token <= self.experts_per_token <= self.experts:
            raise InputError(
                f"A token cannot use {self.experts_per_token} of {self.experts} experts: "
                "experts_per_token must be from 1 to the number of experts."
            )
        if max(self.dense_layers, self.full_layers) > self.layers:
            raise InputError(f"dense_layers and full_layers must be at most {self.layers}.")
        if self.layers > MOST_LAYERS:
            raise InputError(f"layers must be at most {MOST_LAYERS:,}, not {self.layers:,}.")

    def _is_full(self, index: int) -> bool:
        full_before = index * self.full_layers // self.layers
        full_after = (index + 1) * self.full_layers // self.layers
        return full_after > full_before

    def layer(self, hidden: int, is_full: bool, is_dense: bool) -> Layer:
        """Make one layer. A full layer has no sliding window, and a dense one has no experts."""
        experts = None
        mlp_width = self.dense_ffn or self.ffn
        if self.experts and not is_dense:
            one_expert = MLP(self.ffn, self.gated, self.expert_bias)
            experts = Experts(one_expert, self.experts, self.experts_per_token)
            mlp_width = self.shared_experts * self.ffn
        has_mlp = mlp_width or self.mlp_bias
        return Layer(
            attention=self._attention(hidden, is_full),
            mlp=MLP(mlp_width, self.gated, self.mlp_bias) if has_mlp else None,
            experts=experts,
            cross_attention=self.cross_attention,
            norms=self.layer_norms,
            norm_vectors=self.norm_vectors,
        )

    def _attention(self, hidden: int, is_full: bool) -> Attention:
        head_dim = self.head_dim or hidden // self.heads
        attention: dict[str, Any] = {
            "heads": self.heads,
            "kv_heads": self.kv_heads or self.heads,
            "head_dim": head_dim,
            "value_dim": self.value_dim or head_dim,
            "window": 0 if is_full else self.window,
            "query_rank": self.query_rank,
            "qk_norm": "head" if self.qk_norm else "",
            "qkv_bias": self.qkv_bias,
            "out_bias": self.out_bias,
            "sinks": self.sinks,
        }
        if self.kv_rank:
            return LatentAttention(**attention, rank=self.kv_rank, rope_dim=self.rope_dim)
        return Attention(**attention)

    @staticmethod
    def of(stack: Sequence[Layer], hidden: int) -> "Shape":
        """Describe some layers. Where they differ, each number is that of the commonest block."""
        return Shape(
            layers=len(stack),
            layer_norms=mode(layer.norms for layer in stack),
            norm_vectors=stack[0].norm_vectors,
            cross_attention=stack[0].cross_attention,
            **_describe_attention(stack, hidden),
            **_describe_mlps(stack, hidden),
        )


SHAPE_ARGUMENTS = [each.name for each in fields(Shape)]


def _describe_attention(stack: Sequence[Layer], hidden: int) -> dict[str, Any]:
    blocks = [layer.attention for layer in stack if layer.attention]
    if not blocks:  # Tensor parallelism splits a state-space model by the heads of its states.
        heads = max(layer.recurrent.heads if layer.recurrent else 1 for layer in stack)
        return {"heads": heads, "kv_heads": heads, "head_dim": hidden // heads}
    usual = mode(blocks)
    shape: dict[str, Any] = {
        "heads": usual.heads,
        "kv_heads": usual.kv_heads,
        "head_dim": usual.head_dim,
        "query_rank": usual.query_rank,
        "qk_norm": bool(usual.qk_norm),
        "qkv_bias": usual.qkv_bias,
        "out_bias": usual.out_bias,
        "sinks": usual.sinks,
    }
    if usual.value_dim != usual.head_dim:
        shape["value_dim"] = usual.value_dim
    if isinstance(usual, LatentAttention):
        shape.update(kv_rank=usual.rank, rope_dim=usual.rope_dim)
    windows = [block.window for block in blocks if block.window]
    if windows:
        shape.update(window=mode(windows), full_layers=len(blocks) - len(windows))
    return shape


def _describe_mlps(stack: Sequence[Layer], hidden: int) -> dict[str, Any]:
    routed = [layer.experts for layer in stack if layer.experts]
    dense = [layer.mlp for layer in stack if layer.mlp and not layer.experts]
    shared = [layer.mlp for layer in stack if layer.mlp and layer.experts]
    has_bias = any(mlp.bias for mlp in dense + shared)
    if not routed:
        # A model with no MLP still has activations of about the hidden size in that place.
        usual = mode(dense or [MLP(hidden)])
        return {"ffn": usual.width or hidden, "gated": usual.gated, "mlp_bias": has_bias}
    experts = mode(routed)
    return {
        "ffn": experts.each.width,
        "gated": experts.each.gated,
        "experts": experts.count,
        "experts_per_token": experts.per_token,
        "shared_experts": round(mode(shared).width / experts.each.width) if shared else 0,
        "dense_layers": len(dense),
        "dense_ffn": mode(dense).width if dense else 0,
        "mlp_bias": has_bias,
        "expert_bias": experts.each.bias,
    }


def check_counts(frozen: Any) -> None:
    """Check that each `int` field of a dataclass is a whole number, and store it as an int.

    A field that has a default may also be 0.
    """
    for each in fields(frozen):
        if each.type is int:
            value = getattr(frozen, each.name)
            if each.default is MISSING or value != 0:
                whole(**{each.name: value})
            object.__setattr__(frozen, each.name, int(value))
