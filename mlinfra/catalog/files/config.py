"""Reading a Hugging Face config.json as a Model. No code that a config names is ever run."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from mlinfra.catalog.entries import MODELS, preset_for
from mlinfra.catalog.files.adapters import Adapter, read_adapter
from mlinfra.catalog.files.config_keys import read_values, suspect_keys
from mlinfra.catalog.files.families import EAGLE3, FAMILIES, SAME_AS
from mlinfra.catalog.files.family import STANDARD_ARGUMENTS, Family
from mlinfra.catalog.files.layer_rules import Config, is_full, is_sparse
from mlinfra.catalog.files.model_folder import (
    LARGEST_CONFIG,
    find_config,
    model_name,
    quantization_files,
)
from mlinfra.catalog.files.paths import NameOrPath, is_pasted
from mlinfra.catalog.files.quantization import read_storage
from mlinfra.catalog.files.values import is_null, is_set, read_table
from mlinfra.catalog.models.layers import Layer
from mlinfra.catalog.models.model import Model
from mlinfra.catalog.models.shape import SHAPE_ARGUMENTS, Shape
from mlinfra.catalog.models.storage import Storage
from mlinfra.errors import InputError, blaming, squash
from mlinfra.formats import BF16, FP16, FP32
from mlinfra.inputs.counts import read_count, read_token_length
from mlinfra.inputs.quantities import read_quantity
from mlinfra.inputs.textfiles import parse_json, read_json

BY_HAND = (
    "You can describe the model by hand, with mlinfra.catalog.Model(name, layers=..., hidden=..., "
    "heads=..., kv_heads=..., ffn=..., vocab=...) and any experts=... or kv_rank=..."
)
_TIED = "tie_word_embeddings"
_TEXT_MODEL_KEYS = ("text_config", "llm_config", "language_config", "thinker_config")
_QUANTIZATION_KEYS = ("quantization_config", "compression_config", "quantization")
_MULTI_TOKEN_KEYS = ("num_nextn_predict_layers", "num_mtp_modules", "mtp_num_hidden_layers")
_DTYPES = {"float32": FP32, "float16": FP16}

_TEXT_ONLY = "Only the text model is counted, without the parts that read images or sound."
_NULL_IS_FALSE = "{} is null, which transformers reads as false. Remove it for the default, true."


def read_config(which: NameOrPath | Mapping[str, Any]) -> Model | Adapter:
    """Read a config, given as a name on the hub, a file, a folder, its text or a dict."""
    config, file = _load(which)
    with blaming(file or "config"):
        if not is_set(config.get("peft_type")):
            return _read_model(config, file)
        with blaming("base_model_name_or_path"):
            base = _base_model(str(config.get("base_model_name_or_path") or ""))
        return read_adapter(config, model_name(file) if file else "adapter", base)


def _load(which: NameOrPath | Mapping[str, Any]) -> tuple[dict[str, Any], Path | None]:
    """Return a config's keys and values, and its file if it has one."""
    file = None
    if isinstance(which, Mapping):
        contents: object = which
    elif is_pasted(which):
        contents = parse_json(str(which).lstrip("\ufeff"), "config")
    else:
        file = find_config(which)
        contents = read_json(file, limit=LARGEST_CONFIG)
    with blaming(file or "config"):
        if not isinstance(contents, Mapping):
            raise InputError('not a model\'s config, which is an object like {"model_type": ...}.')
        return read_table(contents), file


def _base_model(name: str) -> Model:
    """Find an adapter's base model. A preset is preferred, because it needs no network."""
    if not name.strip():
        raise InputError("is missing.")
    preset = preset_for(name)
    return MODELS[preset] if preset else _read_model(*_load(name))


def _read_model(whole: dict[str, Any], file: Path | None) -> Model:
    given, notes = _text_model(whole)
    model_type = _model_type(given.get("model_type"))
    architecture = _architecture(whole)
    is_draft = model_type == "llama" and (
        "eagle3" in architecture.lower() or "draft_vocab_size" in given
    )
    family = EAGLE3 if is_draft else FAMILIES[model_type]
    config, defaulted = read_values(family, given)
    arguments = _arguments(family, config)
    _check_arguments(family, arguments, config, defaulted)
    arguments["max_context"] = max(arguments["max_context"], _extended_context(given))

    # transformers ignores a key that it does not read, but a model's own code may not.
    has_own_code = is_set(whole.get("auto_map"))
    has_usual_class = not architecture or squash(architecture).startswith(squash(model_type))
    is_standard = family.has_all_defaults and has_usual_class and not (has_own_code or is_draft)
    for key in suspect_keys(family, given, has_qk_norm=bool(arguments.get("qk_norm"))):
        if not is_standard or key == "per_layer_config":
            raise InputError(f"{key} may change the model's size, and is not supported. {BY_HAND}")
        notes.append(f"{key} is ignored, as transformers ignores it in a {model_type} model.")

    # A multimodal model with its own code may call its class anything. Its text model has a head.
    is_custom_multimodal = has_own_code and given is not whole
    if architecture and not is_draft and not is_custom_multimodal:
        head, head_notes = _output_head(architecture, whole)
        arguments |= head
        notes += head_notes

    shape = Shape(**{key: arguments.pop(key) for key in SHAPE_ARGUMENTS if key in arguments})
    layers = list(_layers(family, config, shape))
    notes += _omissions(family, given, config)
    notes += _defaults_used(model_type, layers, config, defaulted)

    dtype = str(given.get("dtype") or given.get("torch_dtype")).strip().lower()
    name = model_name(file) if file else ""
    model = Model(
        name or str(whole.get("_name_or_path") or model_type)[:100],
        listed=layers,
        **arguments,
        storage=Storage(rest=_DTYPES.get(dtype, BF16)),
        source=str(file or "a config given by the user"),
        notes=tuple(notes),
    )

    settings = {key: given[key] for key in _QUANTIZATION_KEYS if is_set(given.get(key))}
    if file:
        settings |= quantization_files(file)
    return _quantized(model, family, settings)


def _model_type(typed: object) -> str:
    if is_null(typed) or not isinstance(typed, str):
        raise InputError(
            "model_type is missing, or is not text. Give the config.json that came with the model."
        )
    names = {squash(name): SAME_AS.get(name, name) for name in [*FAMILIES, *SAME_AS]}
    found = names.get(squash(typed).removesuffix("text"))
    if not found:
        # The nearest name is not offered, because another family would give another size.
        raise InputError(f"model_type {typed[:60]!r} is not supported. {BY_HAND}")
    return found


def _architecture(config: dict[str, Any]) -> str:
    """Return the name of the model's class, such as "LlamaForCausalLM", if the config gives it."""
    classes = config.get("architectures")
    return str(classes[0]).strip()[:80] if isinstance(classes, list) and classes else ""


def _text_model(outer: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """Return the config of the text model, which a multimodal config holds, and notes about it."""
    inner_key = next((key for key in _TEXT_MODEL_KEYS if not is_null(outer.get(key))), None)
    is_gemma3 = squash(str(outer.get("model_type"))) == "gemma3"  # Its text_config is optional.
    if not inner_key and not is_gemma3:
        _refuse_unknown_nesting(outer)
        reads_images = any(re.match("vis(ion|ual)_config|mm_vision", key) for key in outer)
        return outer, [_TEXT_ONLY] if reads_images else []
    if not inner_key and "hidden_size" in outer:
        raise InputError('text_config is missing. For a text model, write "gemma3_text".')

    with blaming(inner_key):
        text, _ = _text_model(read_table(outer[inner_key]) if inner_key else {})
    for key in ("model_type", "dtype", "torch_dtype", *_QUANTIZATION_KEYS):
        if key in outer and is_null(text.get(key)):
            text[key] = outer[key]
    text[_TIED], notes = _gemma3_tying(outer) if is_gemma3 else _tying(outer, text)
    return text, [_TEXT_ONLY, *notes]


def _refuse_unknown_nesting(config: dict[str, Any]) -> None:
    """Refuse a config whose sizes are all inside some object, since they would take defaults."""
    if config.keys() & {"hidden_size", "n_embd", "n_embed"}:
        return
    for key, value in config.items():
        if isinstance(value, Mapping) and "hidden_size" in value:
            raise InputError(f"{key[:60]} holds the model's sizes, and is not supported. {BY_HAND}")


def _gemma3_tying(outer: dict[str, Any]) -> tuple[object, list[str]]:
    """In Gemma 3, only the outer config decides whether the output head is tied."""
    tied = outer.get(_TIED, True)
    if is_null(tied):
        return False, [_NULL_IS_FALSE.format(_TIED)]
    return tied, []


def _tying(outer: dict[str, Any], text: dict[str, Any]) -> tuple[object, list[str]]:
    """Decide whether the output head is tied, when both a config and its text model may say."""
    if is_null(text.get(_TIED)):
        return outer.get(_TIED), []
    if is_null(outer.get(_TIED)) or is_set(outer[_TIED]) == is_set(text[_TIED]):
        return text[_TIED], []
    # Either one may tie the head. But these text configs carry a default that nothing reads.
    inner_is_ignored = re.search("vl_moe|omni", str(text.get("model_type")))
    tied = is_set(outer[_TIED]) or not inner_is_ignored
    return tied, [f"The config has two values of {_TIED}. It is taken as {str(tied).lower()}."]


def _arguments(family: Family, config: Config) -> dict[str, Any]:
    """Work out the arguments of `Model`. A null becomes 0, which `Model` reads as not set."""
    standard = {name: key for name, key in STANDARD_ARGUMENTS.items() if key in family.defaults}
    arguments = {}
    for name, given_by in {**standard, **family.arguments}.items():
        if callable(given_by):
            value = given_by(config)
        elif isinstance(given_by, str):
            value = getattr(config, given_by)
        else:
            value = given_by
        arguments[name] = 0 if value is None else value
    layers_are_sparse = (
        is_sparse(config, index, family.expert_layers) for index in range(arguments["layers"])
    )
    if not arguments.get("experts") or not any(layers_are_sparse):
        arguments["ffn"] = arguments.pop("dense_ffn", arguments["ffn"])
        arguments.update(experts=0, experts_per_token=0)
    return arguments


def _check_arguments(
    family: Family, arguments: dict[str, Any], config: Config, defaulted: dict[str, str]
) -> None:
    """Refuse a model that could not run, naming the key of the config that is at fault."""
    hidden = arguments["hidden"]
    heads = arguments["heads"]
    if family.heads_must_divide_hidden and hidden % heads and not arguments.get("head_dim"):
        raise InputError(f"hidden_size: {hidden} must be a multiple of the {heads} heads.")

    kv_heads = arguments.get("kv_heads") or heads
    if heads % kv_heads and "num_key_value_heads" not in defaulted:
        key = "num_kv_heads" if "num_kv_heads" in family.defaults else "num_key_value_heads"
        raise InputError(f"{key}: must divide the {heads} heads, and {kv_heads} does not.")

    may_be_dense = family.defaults.keys() & {"decoder_sparse_step", "shared_intermediate_size"}
    if getattr(config, "num_experts", None) == 0 and not may_be_dense:
        raise InputError("the number of experts must be 1 or more, not 0.")
    if not arguments["ffn"]:
        raise InputError("intermediate_size, or moe_intermediate_size for experts, must be given.")
    experts = arguments["experts"]
    if experts and not 1 <= arguments["experts_per_token"] <= experts:
        raise InputError(f"num_experts_per_tok: must be given, from 1 to the {experts} experts.")


def _layers(family: Family, config: Config, shape: Shape) -> Iterator[Layer]:
    """Build each layer in its place: first as Llama would have it, then as its family does."""
    shape.check(config.hidden_size)
    for index in range(shape.layers):
        has_full_attention = is_full(config, index, family.full_layers)
        is_dense = not is_sparse(config, index, family.expert_layers)
        layer = shape.layer(config.hidden_size, has_full_attention, is_dense)
        for rule in family.rules:
            layer = rule(config, index, layer)
        if family.recurrent and not has_full_attention:
            layer = replace(layer, attention=None, recurrent=family.recurrent(config))
        yield layer


def _extended_context(given: dict[str, Any]) -> int:
    """Return the context to which YaRN extends a model, or 0 if the config does not use YaRN."""
    rope = given.get("rope_scaling") or given.get("rope_parameters")
    if not isinstance(rope, Mapping):
        return 0
    with blaming("rope_scaling"):
        rope = read_table(rope)
        original = rope.get("original_max_position_embeddings")
        if str(rope.get("rope_type") or rope.get("type")).lower() != "yarn" or not is_set(original):
            return 0
        factor = read_quantity(str(rope.get("factor") or 1), like="", bare="")
        return int(factor * read_token_length(original))


def _output_head(architecture: str, config: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """Return the arguments of `Model` that describe the head of a class, and notes about it."""
    name = architecture.lower()
    generates = name.endswith(("causallm", "lmhead", "lmheadmodel", "generation"))
    if generates and "eagle" not in name:
        return {}, []

    # A bare "LlamaModel" has no head. But "LlamaForRewardModel" has one that we do not know.
    is_of_the_family = squash(name)[:3] == squash(str(config.get("model_type")))[:3]
    names_a_task = re.search("reward|draft|for[a-z]{5}", name.removesuffix("model"))
    if is_of_the_family and name.endswith("model") and not names_a_task:
        return {"outputs": 0}, [f"{architecture} has no output head."]

    if name.endswith("forsequenceclassification"):
        if isinstance(config.get("id2label"), Mapping):
            labels = len(config["id2label"])
        else:
            with blaming("num_labels"):
                labels = read_count(config.get("num_labels", 2))
        head = {"outputs": labels, "tied": False, "head_bias": False}
        return head, [f"The head of {architecture} has one output per label, {labels} in all."]
    raise InputError(f"architectures: the head of {architecture} is not supported. {BY_HAND}")


def _omissions(family: Family, given: dict[str, Any], config: Config) -> Iterator[str]:
    """Describe what a config holds that the counts do not reflect."""
    if any(is_set(given.get(key)) for key in _MULTI_TOKEN_KEYS):
        yield "The multi-token-prediction layer is not counted."
    if is_set(given.get("add_cross_attention")):
        yield "Cross-attention is counted in the parameters, but not in the KV cache or the FLOPs."
    bidirectional = given.get("use_bidirectional_attention")
    if is_set(bidirectional) and bidirectional != "vision":
        yield "The KV cache and the FLOPs are counted as if attention were causal."
    for key in ("multi_query", "parallel_attn"):
        if getattr(config, key, True) is None:
            yield _NULL_IS_FALSE.format(key)
    if family.note:
        yield family.note


def _defaults_used(
    model_type: str, layers: list[Layer], config: Config, defaulted: dict[str, str]
) -> Iterator[str]:
    """Name the sizes that took their defaults, leaving out those that had no effect."""
    no_effect = []
    if not any(layer.attention and layer.attention.window for layer in layers):
        no_effect += ["window"]
    if getattr(config, "per_layer_config", None):
        no_effect += ["global_head_dim"]
    if getattr(config, "layer_types", None):
        no_effect += ["pattern", "interval", "max_window_layers"]
    used = [text for key, text in defaulted.items() if not any(word in key for word in no_effect)]
    if used:
        yield f"These keys are absent, and took the defaults of {model_type}: {', '.join(used)}."


def _quantized(model: Model, family: Family, settings: dict[str, Any]) -> Model:
    """Apply the first quantization settings that are understood.

    If none are, the model is still returned, because only its size in bytes depends on them.
    """
    problem = ""
    for place, each in settings.items():
        try:
            return model.but(storage=read_storage(each, model, family.modules))
        except InputError as error:
            problem = f"{place} is not understood: {error}"
    if not problem:
        return model
    return model.but(storage=Storage(unread=problem), notes=(*model.notes, problem))
