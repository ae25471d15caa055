"""Reading the values of a config.json, and noticing the keys that a family does not read."""

import difflib
import re
from collections.abc import Iterator, Mapping
from typing import Any

from mlinfra.catalog.files.families import FAMILIES, GPT_SPELLINGS
from mlinfra.catalog.files.family import REQUIRED, STANDARD_ARGUMENTS, Family
from mlinfra.catalog.files.layer_rules import FULL, LINEAR, Config
from mlinfra.catalog.files.values import is_null, is_set, read_table
from mlinfra.catalog.models.shape import MOST_LAYERS
from mlinfra.errors import InputError, blaming
from mlinfra.inputs.counts import read_count, read_flag, read_token_length

_TOKEN_LENGTHS = ("max_position_embeddings", "sliding_window", "attention_chunk_size")
_MAY_BE_ZERO = re.compile(
    r""" first_k_dense_replace | max_window_layers | .*shared.* | num_experts(_per_tok)?
       | .*_offset | qk_nope_head_dim | sliding_window | hidden_size_per_layer_input """,
    re.VERBOSE,
)
_LISTS_OF_NUMBERS = (
    "attn_layer_indices",
    "full_attn_layers",
    "mlp_only_layers",
    "moe_layers",
    "no_rope_layers",
)
_LISTS_OF_LAYERS = ("layer_types", "mlp_layer_types", "indexer_types", "block_configs")
_KINDS_OF_LAYER = {"mlp_layer_types": ("dense", "sparse"), "indexer_types": ("full", "shared")}
_OLDER_KINDS = {"mamba": LINEAR, "attention": FULL}

_READ_BY_SOME_FAMILY = {name for family in FAMILIES.values() for name in family.names_read}
_READ_BY_SOME_FAMILY.add("_sliding_window_pattern")  # transformers saves Gemma 3's under this name.
_MOST_KEYS_SEARCHED = 1000  # For a typo. Real configs have about 50.


def read_values(family: Family, given: dict[str, Any]) -> tuple[Config, dict[str, str]]:
    """Read every key of a family.

    Return the values, and a remark such as "hidden_size 4096" for each size that took its default.
    """
    given = given | _nested_keys(family, given)
    values = dict(family.defaults)
    defaulted = {}
    for key, default in family.defaults.items():
        spellings = family.spellings_of(key)
        present = [name for name in spellings if not is_null(given.get(name))]
        if present:
            with blaming(present[0]):
                values[key] = _read_value(family, key, present[0], given[present[0]])
        elif key in family.nullable and key in given:
            values[key] = None
        elif spellings:
            _refuse_typo(spellings[-1], given)
            if default is REQUIRED:
                raise InputError(f"{' or '.join(spellings)} is missing, and has no default.")
            if default and not isinstance(default, bool):
                defaulted[key] = f"{spellings[-1]} {default}"

    layers = values["num_hidden_layers"]
    for key in _LISTS_OF_LAYERS:
        if layers and values.get(key) is not None and len(values[key]) != layers:
            raise InputError(
                f"{key} has a length of {len(values[key])}, but num_hidden_layers is {layers}. "
                "Make them agree."
            )
    return Config(**values), defaulted


def _nested_keys(family: Family, given: dict[str, Any]) -> dict[str, Any]:
    """Return the values inside the objects that a family reads, under names like "outer.inner"."""
    nested = {}
    for outer in {name.partition(".")[0] for name in family.names_read if "." in name}:
        with blaming(outer):
            for inner, value in read_table(given.get(outer) or {}).items():
                nested[f"{outer}.{inner}"] = value
    return nested


def _read_value(family: Family, key: str, spelling: str, value: object) -> object:
    if isinstance(family.defaults[key], bool):
        return read_flag(value)
    if key in _LISTS_OF_NUMBERS:
        return [read_count(each) for each in _read_list(value)]
    if key == "block_configs":
        return _read_list(value)
    if key in _LISTS_OF_LAYERS:
        kinds = _KINDS_OF_LAYER.get(key, family.layer_types)
        # Only the older spellings of these keys give each layer as a 0 or a 1.
        return [_read_kind(each, kinds, numbered=spelling != key) for each in _read_list(value)]
    if key == "per_layer_config":
        return {read_count(index): _read_heads(own) for index, own in read_table(value).items()}
    if key == "hybrid_override_pattern":
        return str(value).strip().upper()
    if key == "mamba_dt_rank" and str(value).lower() == "auto":
        return None

    read = read_token_length if key in _TOKEN_LENGTHS else read_count
    number = read(value, least=0 if _MAY_BE_ZERO.fullmatch(key) else 1)
    if key == "num_hidden_layers" and number > MOST_LAYERS:
        raise InputError(f"is over the limit of {MOST_LAYERS:,} layers.")
    return number


def _read_list(value: object) -> list[Any]:
    if not isinstance(value, list | tuple) or len(value) > MOST_LAYERS:
        raise InputError(f"must be a list in square brackets, of up to {MOST_LAYERS:,} layers.")
    return list(value)


def _read_kind(value: object, kinds: tuple[str, ...], numbered: bool) -> str:
    word = str(value).strip().lower()
    if numbered and word in ("0", "1"):
        return kinds[int(word)]
    word = _OLDER_KINDS.get(word, word)
    if word not in kinds:
        raise InputError(f"may hold {', '.join(kinds)}, but not {value!r:.60}.")
    return word


def _read_heads(own: object) -> dict[str, int]:
    """Read one layer's entry in `per_layer_config`."""
    sizes = {}
    for key, value in read_table(own).items():
        with blaming(key[:60]):
            if key not in ("num_key_value_heads", "head_dim"):
                raise InputError("is not supported for a single layer.")
            sizes[key] = read_count(value, least=1)
    return sizes


def _refuse_typo(absent: str, given: dict[str, Any]) -> None:
    """Refuse a key that is spelled almost like an absent one, which would take its default."""
    if absent in given:
        return
    candidates = [
        key
        for key in list(given)[:_MOST_KEYS_SEARCHED]
        if abs(len(key) - len(absent)) <= 2 and key not in _READ_BY_SOME_FAMILY
    ]
    typos = difflib.get_close_matches(absent, candidates, n=1, cutoff=0.9)
    if typos:
        raise InputError(f"unknown key {typos[0]!r}. Did you mean {absent!r}?")


# A config holds many keys that change no size. An unread key is suspect only if it holds a number
# or a list and sounds like a size, or if it is true and sounds like a switch that adds weights.
_SOUNDS_LIKE_A_SIZE = re.compile(
    r""" expert | moe | rank | mamba | ssm | linear | latent | layer | block_config | share
       | intermediate | ffn | head | hidden | vocab | _dim$ | width | index_ | recurr | loop
       | pattern """,
    re.VERBOSE,
)
_SOUNDS_LIKE_A_SWITCH = re.compile(
    r"qk_(layer_?)?norm | output_gate | (moe|mla|cla)$ | (proj.*|use|mlp)_bias | use_slid",
    re.VERBOSE,
)
_HARMLESS_KEY = re.compile(
    r""" mtp | nextn | vision | visual | image | video | audio | ^mm_   # Parts that we leave out.
       | token_i | rope | rotary | chunk | drop | eps | loss | multiplier | factor | scal
       | time_step | fp32 | dtype | _act | _alpha | _beta | implementation | interleaved_layers
       | ^_ | ^(un)?padded_vocab_size$ | ^max_window_layers$ | ^sliding_window_pattern$
       | ^qk_head_dim$ | ^mamba_d_head$                                 # Other keys imply these.
    """,
    re.VERBOSE,
)
_HARMLESS_SETTING = re.compile(  # Each of these says that all layers are of the usual kind.
    r"moe_layer_freq=(1|\[[1, ]*\])"
    r"|attn_type_list=\[[1, ]*\]"
    r"|layer_types=\[('(full|sliding|indexed|deepseek_sparse)_attention',? ?)*\]"
)
_LONGEST_KEY = 100
_LONGEST_VALUE = 30 * MOST_LAYERS  # Enough characters for a list of the kind of each layer.

_EXPERT_KEYS = {"num_experts", "num_local_experts", "n_routed_experts", "num_experts_per_tok"}

# Configs often repeat a size under one of these names, although their family reads another.
_REDUNDANT_KEYS = {name for names in GPT_SPELLINGS.values() for name in names}
_REDUNDANT_KEYS |= set(STANDARD_ARGUMENTS.values()) - _EXPERT_KEYS - {"mlp_bias"}


def suspect_keys(family: Family, given: dict[str, Any], has_qk_norm: bool) -> Iterator[str]:
    """List the keys that a family does not read, and that may change the model's size."""
    accounted_for = {name.partition(".")[0] for name in family.names_read} | _REDUNDANT_KEYS
    if "num_experts" in family.defaults:
        accounted_for |= _EXPERT_KEYS
    if has_qk_norm:
        accounted_for |= {"use_qk_norm", "qk_norm"}
    for key, value in given.items():
        if key not in accounted_for and _is_suspect(family, key[:_LONGEST_KEY], value):
            yield key[:60]


def _is_suspect(family: Family, key: str, value: object) -> bool:
    if not is_set(value) or _HARMLESS_KEY.search(key):
        return False
    text = str(value)[:_LONGEST_VALUE].strip().lower()
    setting = f"{key}={text}"
    if key in family.ignores or setting in family.ignores or _HARMLESS_SETTING.fullmatch(setting):
        return False
    if text == "true":
        return _SOUNDS_LIKE_A_SWITCH.search(key) is not None
    could_be_a_size = isinstance(value, list | Mapping) or text.isdigit() or key.endswith("pattern")
    return could_be_a_size and _SOUNDS_LIKE_A_SIZE.search(key) is not None
