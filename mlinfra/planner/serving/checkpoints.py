"""Which form of a model's weights an engine loads, when a user names a format."""

from mlinfra.catalog import Model
from mlinfra.catalog.models.gguf_types import GGUF_TYPES, TENSOR_TYPES, gguf_format
from mlinfra.errors import InputError, squash
from mlinfra.formats import FP16, INT4, MXFP4, Format, number_format

# A 4-bit checkpoint from AWQ or GPTQ has a 16-bit scale and a 4-bit zero for each group of weights.
INT4_GROUP = 128
GROUPED_INT4 = INT4.scaled("INT4", group=INT4_GROUP, bits=20)

USUAL_GGUF_TYPE = "Q4_K_M"  # which llama.cpp and Ollama download by default
LOCAL_CACHE_TYPES = {8: "Q8_0", 4: "Q4_0"}  # by their bits


def read_format(typed: str | Format) -> str | Format:
    """Read a number format, or else the name of a GGUF type.

    >>> read_format("q4_k_m"), read_format("fp8")
    ('Q4_K_M', FP8)
    """
    for name in GGUF_TYPES:
        if squash(name) == squash(str(typed)):
            return name
    if squash(str(typed)).startswith(("q", "iq")):
        raise InputError(
            f"The size of {typed!r:.60} is not known. Choose from {', '.join(GGUF_TYPES)}, "
            "or give the GGUF file as the model."
        )
    return number_format(typed)


def is_gguf(model: Model) -> bool:
    """Return whether a model is stored in a GGUF file."""
    return model.storage.method == "gguf"


def usual_local_weights(model: Model) -> str | None:
    """Name the GGUF type that people run a model in, unless its type is settled already."""
    is_settled = is_gguf(model) or model.storage.weights == MXFP4
    return None if is_settled else USUAL_GGUF_TYPE


def as_gguf(model: Model, weights: str | Format | None) -> Model:
    """Store a model as llama.cpp would load it. A number format stands for the nearest GGUF type.

    >>> from mlinfra.catalog import LLAMA3_8B
    >>> as_gguf(LLAMA3_8B, INT4).storage.name
    'Q4_K_M'
    """
    if is_gguf(model) and (weights is None or str(weights) == model.storage.name):
        return model
    if isinstance(weights, str):
        return model.stored_as(weights)
    wanted = weights or model.storage.weights
    if wanted.bits >= FP16.bits:
        return model.stored_as(wanted)
    if wanted.bits == 8:
        return model.stored_as("Q8_0")
    has_mxfp4_experts = model.experts > 0 and MXFP4 in (wanted, model.storage.weights)
    return model.stored_as("MXFP4_MOE" if has_mxfp4_experts else USUAL_GGUF_TYPE)


def local_cache_format(cache: str | Format | None) -> Format:
    """Return the format of llama.cpp's KV cache, whose narrow types have scales."""
    if cache is None:
        return FP16
    if isinstance(cache, Format) and cache.bits >= FP16.bits:
        return cache
    name = cache if isinstance(cache, str) else LOCAL_CACHE_TYPES[cache.bits]
    if name not in LOCAL_CACHE_TYPES.values():
        raise InputError(f"`cache` must be fp16, Q8_0 or Q4_0 in llama.cpp, not {name}.")
    return gguf_format(name, TENSOR_TYPES[name].bytes)
