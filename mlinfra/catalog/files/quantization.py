"""Reading how a checkpoint is quantized, from the settings of the tool that quantized it.

Each tool's settings become a list of rules, and each rule gives some modules a number format. The
rules are applied to every matrix of the model. Where several apply, the last one wins.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from mlinfra.catalog.files.values import is_set, read_table
from mlinfra.catalog.models.layers import (
    ATTENTION,
    DENSE_MLP,
    EMBEDDING,
    OUTPUT_HEAD,
    RECURRENT,
    ROUTED_EXPERTS,
    SHARED_EXPERTS,
)
from mlinfra.catalog.models.model import Model
from mlinfra.catalog.models.storage import Storage
from mlinfra.errors import InputError, blaming, look_up
from mlinfra.formats import BF16, FP4, FP8, INT4, INT8, MXFP4, MXFP8, NF4, NVFP4, Format
from mlinfra.inputs.counts import read_count, read_flag

Settings = dict[str, Any]

_ALL_LAYERS = "layers"  # Every matrix but the embedding and the head has this in its path.
_KEYS_OF_EXCLUSIONS = (
    "modules_to_not_convert",
    "llm_int8_skip_modules",
    "ignore",
    "ignored_layers",
    "exclude_modules",
    "exclude",
)
_LLAMA_MODULES = {
    ATTENTION: "self_attn",
    RECURRENT: "linear_attn",
    DENSE_MLP: "mlp",
    SHARED_EXPERTS: "mlp.shared_experts",
    ROUTED_EXPERTS: "mlp.experts.0",  # The first expert stands for all of them.
}

# These substitutions turn other families' names for modules into the names above.
_RENAMINGS = {
    r"^((model|backbone)\.)+|language_model\\?\.(model\\?\.)?": "",
    r"feed_forward|block_sparse_moe": "mlp",
    r"shared_expert\b": "shared_experts",
    r"mamba": "linear_attn",
    r"in_proj_qkvz?\b": "in_proj",
    r"(experts|switch_mlp)\.(gate_up|gate|up|down)_proj$": "experts",
    r"\bw1$": "gate_proj",
    r"\bw2$": "down_proj",
    r"\bw3$": "up_proj",
}

# These limits keep a config from taking minutes to read.
_MOST_RULES_TIMES_LAYERS = 50_000
_MOST_PATTERNS = 1000
_SLOW_PATTERN = re.compile(r"\)[*+{]|([*+{].*){5}|.{200}")  # Nested repeats, many, or very long.


class Scheme(NamedTuple):
    """The format of a matrix's weights, and of the activations that it multiplies."""

    weights: Format
    activations: Format | None = None
    scale_block: tuple[int, int] = (1, 1)  # The outputs and inputs that share one scale.


class Rule(NamedTuple):
    """A scheme, and the names, wildcards or `re:` patterns of the modules that it applies to."""

    scheme: Scheme
    modules: tuple[str, ...] = (_ALL_LAYERS,)


_UNQUANTIZED = Scheme(BF16)
_MX_BLOCK = (1, 32)
_NVFP4_BLOCK = (1, 16)


def read_storage(settings: object, model: Model, modules: Mapping[str, str]) -> Storage:
    """Work out how a model is stored. `modules` names any parts that are not named as in Llama."""
    given = read_table(settings)
    if "quantization" in given:
        given = read_table(given["quantization"])
    rules = _read_rules(given)
    if len(rules) * model.layers > _MOST_RULES_TIMES_LAYERS:
        raise InputError(f"its rules times the layers exceed {_MOST_RULES_TIMES_LAYERS:,}.")
    matchers = [(rule.scheme, _matcher(rule.modules)) for rule in reversed(rules)]

    part_weights = Counter[str]()
    part_bytes = defaultdict[str, float](float)
    quantized_weights = Counter[Scheme]()
    for part, size, path in _matrices(model, {**_LLAMA_MODULES, **modules}):
        scheme = next((scheme for scheme, matches in matchers if matches(path)), _UNQUANTIZED)
        part_weights[part] += size
        part_bytes[part] += size * scheme.weights.bytes
        if scheme.weights.bits < BF16.bits:
            quantized_weights[scheme] += size

    means = {part: part_bytes[part] / size for part, size in part_weights.items() if size}
    parts = tuple((part, mean) for part, mean in means.items() if mean < BF16.bytes)
    if not parts:
        raise InputError("it names none of the model's matrices.")
    main, _ = quantized_weights.most_common(1)[0]
    return Storage(
        weights=main.weights,
        arithmetic=main.activations,
        cache=_cache_format(given),
        parts=parts,
        rest=model.storage.rest,
        method=_method(given).strip().lower(),
        scale_block=main.scale_block,
    )


def _read_rules(given: Settings) -> list[Rule]:
    rules = list(look_up("quant_method", _method(given), _READERS)(given))

    # A config may have thousands of rules that each name one module. So those after the first,
    # which is the general one, are merged into one rule for each scheme.
    modules = defaultdict[Scheme, list[str]](list)
    for rule in rules[1:]:
        modules[rule.scheme] += rule.modules
    merged = [Rule(scheme, tuple(names)) for scheme, names in modules.items()]

    excluded = [name for key in _KEYS_OF_EXCLUSIONS for name in _module_names(given, key)]
    return [*rules[:1], *merged, Rule(_UNQUANTIZED, tuple(excluded))]


def _method(given: Settings) -> str:
    if "quant_algo" in given:
        return "modelopt"
    if given.get("quant_method"):
        return str(given["quant_method"])
    # MLX and older tools do not name themselves, but each has a key that gives it away.
    clues = {"load_in_4bit": "bitsandbytes", "w_bit": "awq", "desc_act": "gptq", "bits": "mlx"}
    return next((method for key, method in clues.items() if key in given), "")


def _cache_format(given: Settings) -> Format | None:
    described = str(given.get("kv_cache_quant_algo") or given.get("kv_cache_scheme")).lower()
    if "fp4" in described:
        return NVFP4
    if "fp8" in described or "bits': 8" in described:
        return FP8
    return None


def _matrices(model: Model, modules: Mapping[str, str]) -> Iterator[tuple[str, int, str]]:
    """List the part, the size and the path in the checkpoint of each matrix."""
    yield EMBEDDING, model.embedding_parameters, "model.embed_tokens"
    yield OUTPUT_HEAD, model.embedding_parameters, "lm_head"
    for index, layer in enumerate(model.stack):
        for tensor in layer.tensors(model.hidden):
            if tensor.name:
                path = f"model.layers.{index}.{modules[tensor.part]}.{tensor.name}"
                yield tensor.part, tensor.size, path


def _matcher(modules: tuple[str, ...]) -> Callable[[str], bool]:
    """Make a function that says whether a path lies in one of these modules."""
    names = set()
    patterns = set()
    for module in modules:
        name = module.removeprefix("re:").lower()
        for theirs, ours in _RENAMINGS.items():
            name = re.sub(theirs, ours, name)
        if module.startswith("re:"):
            patterns.add(name)
        elif "*" in name:
            patterns.add(re.escape(name).replace(r"\*", ".*") + r"(\.|$)")
        else:
            names.add(name.removesuffix(".weight"))
    if len(patterns) > _MOST_PATTERNS or any(map(_SLOW_PATTERN.search, patterns)):
        raise InputError("its patterns of modules are too many or too complex.")
    try:
        any_pattern = re.compile("|".join(f"(?:{pattern})" for pattern in patterns))
    except re.error as error:
        raise InputError(f"a pattern of modules is not a regular expression: {error}.") from None

    def matches(path: str) -> bool:
        if patterns and any_pattern.search(path):
            return True
        return bool(names) and not names.isdisjoint(_subpaths(path))

    return matches


def _subpaths(path: str) -> Iterator[str]:
    """List every run of a dotted path's components. Those of "a.b" are "a", "a.b" and "b"."""
    components = path.split(".")
    for start in range(len(components)):
        for end in range(start + 1, len(components) + 1):
            yield ".".join(components[start:end])


def _module_names(given: Settings, key: str) -> list[str]:
    names = given[key] if is_set(given.get(key)) else []
    if not isinstance(names, list):
        raise InputError(f"{key}: must be a list of the names of modules.")
    return [str(name).strip().lower() for name in names]


def _module_settings(given: Settings, key: str) -> list[tuple[str, Settings]]:
    """Read an object that gives some modules settings of their own."""
    entries = given[key] if is_set(given.get(key)) else {}
    with blaming(key):
        if not isinstance(entries, Mapping):
            raise InputError("must be an object in curly brackets.")
        return [(str(name), read_table(own)) for name, own in entries.items()]


def _integer_format(
    bits: object, group_size: object, *, scale_bits: int = 16, zero_point: bool = False
) -> Format:
    """Describe integers with a scale for each group. A scale for a whole row is not counted."""
    with blaming("bits"):
        width = read_count(bits)
        if not 1 <= width <= 16:
            raise InputError(f"must be from 1 to 16, not {width}.")
    with blaming("group_size"):
        group = read_count(group_size or 0)
    integers = Format(f"INT{width}", width)
    if group <= 0:
        return integers
    bits_per_group = scale_bits + width if zero_point else scale_bits
    return integers.scaled(f"{integers} in groups of {group}", group, bits_per_group)


def _scale_block(group_size: object = None, block: object = None) -> tuple[int, int]:
    """Read which weights share a scale: a group within one row, or a block of several rows."""
    if isinstance(block, list | tuple) and len(block) == 2:
        return read_count(block[0], least=1), read_count(block[1], least=1)
    return 1, max(1, read_count(group_size or 0))


# One reader for each tool


def _read_fp8(given: Settings) -> Iterator[Rule]:
    yield Rule(Scheme(FP8, FP8, _scale_block(block=given.get("weight_block_size"))))


def _read_mxfp4(given: Settings) -> Iterator[Rule]:
    yield Rule(Scheme(MXFP4, FP4, _MX_BLOCK), ("experts",))


def _read_awq_or_gptq(given: Settings) -> Iterator[Rule]:
    """These store a 16-bit scale and a zero point for each group of weights."""

    def scheme(settings: Settings) -> Scheme:
        bits = settings.get("bits", settings.get("w_bit"))
        group_size = settings.get("group_size", settings.get("q_group_size"))
        integers = _integer_format(bits, group_size, zero_point=True)
        return Scheme(integers, scale_block=_scale_block(group_size))

    modules = (_ALL_LAYERS, "lm_head") if is_set(given.get("lm_head")) else (_ALL_LAYERS,)
    yield Rule(scheme(given), modules)
    for name, own in _module_settings(given, "extra_config"):
        yield Rule(scheme(given | own), (name,))

    # GPTQModel applies the first pattern that matches. One that starts with "-:" excludes modules.
    for pattern, own in reversed(_module_settings(given, "dynamic")):
        module = re.sub(r"^([+-]:)?", "re:", pattern)
        yield Rule(_UNQUANTIZED if pattern.startswith("-:") else scheme(given | own), (module,))


def _read_mlx(given: Settings) -> Iterator[Rule]:
    """MLX stores a 16-bit scale and offset for each group. It quantizes the embedding and head."""

    def scheme(settings: Mapping[str, Any]) -> Scheme:
        floats = {"mxfp4": MXFP4, "nvfp4": NVFP4, "mxfp8": MXFP8}
        mode = str(settings.get("mode"))
        if mode in floats:
            return Scheme(floats[mode])
        bits = settings.get("bits")
        return Scheme(_integer_format(bits, settings.get("group_size"), scale_bits=32))

    yield Rule(scheme(given), ("*",))
    for name, own in given.items():
        if isinstance(own, Mapping):
            yield Rule(scheme(own), (name,))
        elif "." in name and not own:
            yield Rule(_UNQUANTIZED, (name,))


def _read_bitsandbytes(given: Settings) -> Iterator[Rule]:
    if not read_flag(given.get("load_in_4bit") or False):
        yield Rule(Scheme(INT8))
    elif read_flag(given.get("bnb_4bit_use_double_quant") or False):
        yield Rule(Scheme(NF4))
    else:
        yield Rule(Scheme(INT4.scaled("NF4 with 32-bit scales", group=64, bits=32)))


def _read_modelopt(given: Settings) -> Iterator[Rule]:
    """NVIDIA's Model Optimizer names one algorithm for all layers, or one for each module."""
    group_size = given.get("group_size") or 128
    awq = Scheme(_integer_format(4, group_size), scale_block=_scale_block(group_size))
    schemes = {
        "w4a16_nvfp4": Scheme(NVFP4, None, _NVFP4_BLOCK),
        "nvfp4": Scheme(NVFP4, FP4, _NVFP4_BLOCK),
        "mxfp4": Scheme(MXFP4, FP4, _MX_BLOCK),
        "mxfp8": Scheme(MXFP8, FP8, _MX_BLOCK),
        "fp8": Scheme(FP8, FP8),
        "w8a8": Scheme(INT8, INT8),
        "w8a16": Scheme(INT8),
        "w4a8_awq": awq._replace(activations=FP8),
        "w4a16_awq": awq,
        "int4_awq": awq,
    }
    for name, own in _module_settings(given, "quantized_layers") or [(_ALL_LAYERS, given)]:
        algorithm = str(own.get("quant_algo")).strip().lower()
        known = next((start for start in schemes if algorithm.startswith(start)), algorithm)
        yield Rule(look_up("quant_algo", known, schemes), (name,))


def _read_compressed_tensors(given: Settings) -> Iterator[Rule]:
    rules = []
    with blaming("config_groups"):
        for group in map(read_table, read_table(given.get("config_groups")).values()):
            scheme = _described_scheme(group.get("weights"), group.get("input_activations"))
            targets = _module_names(group, "targets")
            is_general = not targets or "linear" in targets
            rules.append(Rule(scheme) if is_general else Rule(scheme, tuple(targets)))
    # A group that names its modules wins over a general one, wherever it is listed.
    yield from sorted(rules, key=lambda rule: rule.modules != (_ALL_LAYERS,))


def _read_quark(given: Settings) -> Iterator[Rule]:
    general = read_table(given.get("global_quant_config"))
    for name, own in [(_ALL_LAYERS, general), *_module_settings(given, "layer_quant_config")]:
        yield Rule(_described_scheme(own.get("weight"), own.get("input_tensors")), (name,))


def _described_scheme(weights: object, activations: object) -> Scheme:
    """Read the descriptions of formats that compressed-tensors and Quark share."""
    stored = read_table(weights)
    multiplied = _described_format(read_table(activations)).element if is_set(activations) else None
    stored_format = _described_format(stored)
    scale_block = _scale_block(stored.get("group_size"), stored.get("block_structure"))
    return Scheme(stored_format, multiplied, scale_block)


def _described_format(description: Settings) -> Format:
    kind = str(description.get("type") or description.get("dtype")).lower()
    bits = description.get("num_bits") or re.sub(r"^[a-z]*|_.*", "", kind)  # "fp8_e4m3" has 8.
    group_size = description.get("group_size")
    if "int" in kind:
        return _integer_format(bits, group_size)
    is_microscaled = read_count(group_size or 0) == 32
    floats = {"8": MXFP8, "4": MXFP4} if is_microscaled else {"8": FP8, "4": NVFP4}
    return look_up("num_bits", str(bits), floats)


_READERS: dict[str, Callable[[Settings], Iterator[Rule]]] = {
    "fp8": _read_fp8,
    "fbgemm_fp8": _read_fp8,
    "awq": _read_awq_or_gptq,
    "gptq": _read_awq_or_gptq,
    "auto-round": _read_awq_or_gptq,
    "mxfp4": _read_mxfp4,
    "bitsandbytes": _read_bitsandbytes,
    "mlx": _read_mlx,
    "modelopt": _read_modelopt,
    "quark": _read_quark,
    "compressed-tensors": _read_compressed_tensors,
}
