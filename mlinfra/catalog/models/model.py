"""The class Model: a transformer that is described by its shape, and can display itself."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

from mlinfra.amounts import whole
from mlinfra.catalog.models.gguf_types import GGUF_TYPES, gguf_storage
from mlinfra.catalog.models.layers import MLP, Layer
from mlinfra.catalog.models.shape import SHAPE_ARGUMENTS, Shape
from mlinfra.catalog.models.storage import Storage
from mlinfra.catalog.models.transformer import Transformer
from mlinfra.errors import InputError, squash, suggest
from mlinfra.formats import BF16, FORMATS, FP16, FP32, Format
from mlinfra.tables import Table, printable
from mlinfra.units import show

_OTHER_ARGUMENTS = [each.name for each in fields(Transformer)]

_WEIGHTS: dict[str, str | Format] = {
    **FORMATS,
    **{name: name for name in GGUF_TYPES},
    # llama.cpp also uses these names.
    **{"Q3_K": "Q3_K_M", "Q4_K": "Q4_K_M", "Q5_K": "Q5_K_M", "F16": FP16, "F32": FP32},
}


def _from_layers(name: str) -> "cached_property[int]":
    """Make an attribute that reads one number of the shape of a model's layers."""
    attribute = cached_property(lambda model: getattr(model.shape, name))
    attribute.__doc__ = f"The `{name}` of this model's `shape`."
    return attribute


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Model(Transformer):
    """A decoder-only transformer, built like Llama by default. A notebook displays it as a table.

    A model is its list of layers, `stack`. Arguments such as `heads` and `ffn` (the fields of
    `Shape`) build that list, and the attributes of the same names are read back from it. For layers
    that those arguments cannot describe, pass your own as `listed`. The other arguments are the
    fields of `Transformer`.

    >>> tiny = Model("Tiny", layers=2, hidden=64, heads=4, ffn=128, vocab=1000)
    >>> tiny.parameters, tiny.kv_bytes_per_token()
    (210240, 512.0)
    >>> tiny.but(kv_heads=1).kv_bytes_per_token()
    128.0
    """

    def __init__(
        self, name: str, *, hidden: int, vocab: int, listed: Iterable[Layer] = (), **arguments: Any
    ) -> None:
        whole(hidden=hidden)
        hidden = int(hidden)
        shape = {key: arguments.pop(key) for key in SHAPE_ARGUMENTS if key in arguments}
        for key in arguments:
            if key not in _OTHER_ARGUMENTS:
                advice = suggest(key, [*SHAPE_ARGUMENTS, *_OTHER_ARGUMENTS])
                raise InputError(f"A model has no {key!r}. {advice}")

        stack = arguments.pop("stack", None)  # `but` passes the layers of the original.
        if listed := tuple(listed):
            _check_agreement(listed, hidden, shape)
            stack = listed
        elif stack is None:
            stack = Shape(**shape).build(hidden)
        elif shape:
            stack = _reshaped(name, stack, hidden, shape)
        super().__init__(name, stack=stack, hidden=hidden, vocab=vocab, **arguments)

    def but(self, **changes: Any) -> "Model":
        """Return a copy with some arguments changed, such as `kv_heads=8`."""
        return replace(self, **changes)

    def stored_as(self, weights: str | Format) -> "Model":
        """Return a copy whose weights are stored in a GGUF type such as "Q4_K_M", or in a format.

        >>> from mlinfra.catalog import LLAMA3_8B
        >>> show(LLAMA3_8B.stored_as("Q4_K_M").stored_bytes, "B")
        4.91 GB
        """
        found = weights if isinstance(weights, Format) else _find_weights(weights)
        if isinstance(found, str):
            return self.but(storage=gguf_storage(self, found))
        if found.bits >= BF16.bits:
            return self.but(storage=Storage(rest=found))
        if found == self.storage.weights:
            return self
        return self.but(storage=Storage(found))

    @cached_property
    def shape(self) -> Shape:
        """The numbers that describe the layers. If the layers differ, they are the usual ones."""
        return Shape.of(self.stack, self.hidden)

    layers = _from_layers("layers")
    heads = _from_layers("heads")
    kv_heads = _from_layers("kv_heads")
    head_dim = _from_layers("head_dim")
    value_dim = _from_layers("value_dim")
    ffn = _from_layers("ffn")
    gated = _from_layers("gated")
    experts = _from_layers("experts")
    experts_per_token = _from_layers("experts_per_token")
    shared_experts = _from_layers("shared_experts")
    dense_layers = _from_layers("dense_layers")
    dense_ffn = _from_layers("dense_ffn")
    expert_bias = _from_layers("expert_bias")
    window = _from_layers("window")
    full_layers = _from_layers("full_layers")
    kv_rank = _from_layers("kv_rank")
    rope_dim = _from_layers("rope_dim")
    query_rank = _from_layers("query_rank")
    layer_norms = _from_layers("layer_norms")
    norm_vectors = _from_layers("norm_vectors")

    @cached_property
    def mlp_parameters(self) -> int:
        """The weights in the matrices of one MLP, or of one expert."""
        if self.experts:
            weights_used = int(self.routed_flops) // 2
            return weights_used // (self.expert_layers * self.experts_per_token)
        return sum(tensor.size for tensor in MLP(self.ffn, self.shape.gated).tensors(self.hidden))

    def sheet(self) -> Table:
        """Return a table of the parameters of each part, with the model's shape and source."""
        counts = {**self.breakdown().terms, "total": self.parameters}
        if self.experts:
            counts["active per token"] = self.active_parameters
        rows = [
            (part, f"{count:,.0f}", show(count / self.parameters, "%"))
            for part, count in counts.items()
        ]
        notes = [*self._describe_shape(), *self.notes, f"Source: {self.source}"]
        return Table(self.name, ["Part", "Parameters", "Share"], rows, notes)

    def _describe_shape(self) -> Iterator[str]:
        yield f"Layers: {self.layers}. Hidden size: {self.hidden:,}. Vocabulary: {self.vocab:,}."
        if self.tied:
            yield "The output head is tied to the embedding."

        if self.attention_layers:
            cached = f"{self.kv_heads} KV heads"
            if self.kv_rank:
                cached = f"a cached latent of size {self.kv_rank}"
            yield f"Attention: {self.heads} heads of size {self.head_dim}, with {cached}."
        if self.window_layers:
            yield f"Sliding window: {self.window:,} tokens, in {self.window_layers} layers."
        if self.attention_layers < self.layers:
            recurrent = sum(1 for layer in self.stack if layer.recurrent)
            yield f"Layers with attention: {self.attention_layers}. With a state: {recurrent}."

        if self.experts:
            used = f"{self.experts_per_token} of {self.experts} per token"
            yield f"Experts: {used}, each of width {self.ffn:,}."
        elif any(layer.mlp for layer in self.stack):
            yield f"MLP: {'gated' if self.gated else 'not gated'}, of width {self.ffn:,}."

    def __repr__(self) -> str:
        return printable(self.name)

    def _repr_html_(self) -> str:
        return self.sheet()._repr_html_()


def _find_weights(typed: str) -> str | Format:
    """Find a GGUF type or a number format. A similar name is another size, so none is suggested."""
    for name, found in _WEIGHTS.items():
        if squash(name) == squash(str(typed)):
            return found
    choices = ", ".join([*FORMATS, *GGUF_TYPES])
    raise InputError(
        f"Unknown format of weights {typed!r:.60}. Choose from: {choices}. "
        "For any other GGUF type, give the GGUF file as the model."
    )


def _check_agreement(listed: tuple[Layer, ...], hidden: int, arguments: dict[str, Any]) -> None:
    """Refuse listed layers that contradict the main shape arguments, if any were also given."""
    found = Shape.of(listed, hidden)
    for key in ("layers", "heads", "experts", "experts_per_token"):
        actual = getattr(found, key)
        if arguments.get(key, actual) != actual:
            raise InputError(f"{key} is {arguments[key]}, but {actual} in the layers listed.")


def _reshaped(
    name: str, stack: tuple[Layer, ...], hidden: int, changes: dict[str, Any]
) -> tuple[Layer, ...]:
    """Build some layers again, with changes to their shape."""
    shape = Shape.of(stack, hidden)
    described = [
        shape.layer(hidden, is_full, is_dense)
        for is_full in (True, False)
        for is_dense in (True, False)
    ]
    if any(layer not in described for layer in stack):
        raise InputError(
            f"Cannot change {', '.join(changes)}, because the layers of {name} differ in ways that "
            "these arguments do not describe. Change its config, or pass new layers as `listed`."
        )
    return replace(shape, **changes).build(hidden)
