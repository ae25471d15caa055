"""How to read the config.json of one `model_type`. The entries are in families.py."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from mlinfra.catalog.files.layer_rules import FULL, Config, LayerRule, LayerTest
from mlinfra.catalog.models.layers import Recurrent

REQUIRED = object()
"""The default of a key that a config must give."""

STANDARD_ARGUMENTS = {
    "layers": "num_hidden_layers",
    "hidden": "hidden_size",
    "heads": "num_attention_heads",
    "ffn": "intermediate_size",
    "vocab": "vocab_size",
    "max_context": "max_position_embeddings",
    "kv_heads": "num_key_value_heads",
    "head_dim": "head_dim",
    "tied": "tie_word_embeddings",
    "qkv_bias": "attention_bias",
    "out_bias": "attention_bias",
    "mlp_bias": "mlp_bias",
    "window": "sliding_window",
    "experts": "num_experts",
    "experts_per_token": "num_experts_per_tok",
}
"""The key that gives each argument of `Model`, in any family that reads that key."""


@dataclass(frozen=True, kw_only=True)
class Family:
    """The keys that one `model_type` reads, and the model that it builds from them."""

    # Every key that it reads, with the value to use if the key is absent.
    defaults: Mapping[str, Any] = field(default_factory=dict)

    # The arguments of `Model` that differ from STANDARD_ARGUMENTS. Each is a constant, the name of
    # a key, or a function of the config.
    arguments: Mapping[str, Any] = field(default_factory=dict)

    # The names under which a config may give a key. The first that it has is used.
    spellings: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    # The layers that have full attention, unless `layer_types` lists them. The others have the
    # recurrent block if there is one, or else attention with any sliding window.
    full_layers: LayerTest = lambda config, index: False
    recurrent: Callable[[Config], Recurrent] | None = None

    # The layers that have the model's experts, unless `mlp_layer_types` lists them.
    expert_layers: LayerTest = lambda config, index: True

    # Changes to each layer that the arguments cannot describe.
    rules: tuple[LayerRule, ...] = ()

    # The kinds of layer that `layer_types` may list.
    layer_types: tuple[str, ...] = (FULL, "sliding_attention", "chunked_attention")

    # The keys for which null means "none". For any other key, it means the default.
    nullable: tuple[str, ...] = ()

    # Keys, or settings such as "key=1", that sound like sizes and do not change any.
    ignores: tuple[str, ...] = ()

    # The names of the model's parts in its checkpoints, if they are not Llama's.
    modules: Mapping[str, str] = field(default_factory=dict)

    heads_must_divide_hidden: bool = True
    note: str = ""

    def variant(
        self,
        *,
        required: Iterable[str] = (),
        defaults: Mapping[str, Any] | None = None,
        arguments: Mapping[str, Any] | None = None,
        spellings: Mapping[str, tuple[str, ...]] | None = None,
        **replaced: Any,
    ) -> "Family":
        """Return a family that adds to these keys, arguments and spellings, and replaces others."""
        return replace(
            self,
            defaults={**self.defaults, **dict.fromkeys(required, REQUIRED), **(defaults or {})},
            arguments={**self.arguments, **(arguments or {})},
            spellings={**self.spellings, **(spellings or {})},
            **replaced,
        )

    def spellings_of(self, key: str) -> tuple[str, ...]:
        """Return the names under which a config may give a key."""
        return self.spellings.get(key, (key,))

    @property
    def names_read(self) -> set[str]:
        """Every spelling of every key that this family reads."""
        return {name for key in self.defaults for name in self.spellings_of(key)}

    @property
    def has_all_defaults(self) -> bool:
        """Whether we have all of its defaults from transformers, and so know all that it reads."""
        return REQUIRED not in self.defaults.values()
