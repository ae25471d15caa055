"""Recognizing accelerators, formats and software as the authors of benchmarks write them."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import TypeVar

from mlinfra import catalog
from mlinfra.catalog import ACCELERATORS, Accelerator
from mlinfra.catalog.entries import find_hardware
from mlinfra.errors import InputError, squash
from mlinfra.formats import BF16, FORMATS, FP8, FP16, FP32, INT4, INT8, MXFP4, NF4, NVFP4, Format
from mlinfra.planner.serving.engines import ENGINE_NAMES
from mlinfra.planner.training.job import ROUTINGS

_Meaning = TypeVar("_Meaning")

_LONGEST_NAME = 200  # characters
_SHORT_NAME = 3  # characters. So short a name may occur by chance at the end of another word.

# In each table, the first pattern that matches decides. An export model counts as its original.
_CHIP_VARIANTS = {
    r"gh ?200.*(14[14] ?g|hbm3e)": "h200",  # The later superchip has the H200's memory.
    r"gh ?200": "gh200",
    r"h[18]00.*(500 ?w|96 ?g)": "h100-96gb",
    r"h[18]00.*(nvl(?!ink)|94 ?g)": "h100-nvl",
    r"h200.*nvl(?!ink)|laptop|mobile": "",  # These are other chips under familiar names.
    r"mi ?250 ?x": "mi250",  # It is the same module, with 6% fewer FLOP/s.
    r"h[18]00.*pci|pci.*h[18]00": "h100-pcie",
    r"a[18]00(?!\d).*pci|pci.*a[18]00(?!\d)": "a100-pcie",
    r"a[18]00(?!\d).*\b40 ?(g|$)|\b40 ?gi?b? a[18]00": "a100-40gb",
    r"a800(?!\d)": "a100",
}
_FORMATS = {
    r"mxfp4": MXFP4,
    r"nf4": NF4,
    r"fp4": NVFP4,
    r"fp8|float8|e4m3|e5m2": FP8,
    r"int8|w8|^q8|8bit|smoothquant": INT8,
    r"int4|w4|^i?q\d|awq|gptq|4bit": INT4,
    r"bf16|bfloat16": BF16,
    r"f(p|loat)?16|half|16bit|^16$": FP16,
    r"f(p|loat)?32": FP32,
}
_RECOMPUTATIONS = {
    r"^(none|no|off|false|0)$": "none",
    r"half|partial|block|select.*layer": "half",
    r"select|attention": "selective",
    r"full|^(yes|on|true|1|all)$": "full",
}

_KERNELS = dict.fromkeys(["tuned", "Megatron", "MCore", "NeMo"], "tuned")
_KERNELS |= dict.fromkeys(["stock", "FSDP2", "HSDP", "DeepSpeed", "ZeRO-2", "ZeRO-3"], "stock")


def _first_match(patterns: Mapping[str, _Meaning], text: str) -> _Meaning | None:
    return next(
        (meaning for pattern, meaning in patterns.items() if re.search(pattern, text)), None
    )


def _first_known_word(text: str, meanings: Mapping[str, str]) -> str | None:
    """Return the meaning of the first known name among the whole words of a cell."""
    known = {squash(name): meaning for name, meaning in meanings.items()}
    words = [text, *re.split(r"[\s,;/()+]+", text), *re.split(r"[\W_]+", text)]
    return next((known[squash(word)] for word in words if squash(word) in known), None)


@lru_cache(maxsize=256)
def catalog_chip(name: str) -> Accelerator | None:
    """Find the chip that this name gives as a plan's `accelerator`, if it can be planned for."""
    try:
        chip = catalog.accelerator(find_hardware(name))
    except InputError:
        return None
    return chip if chip.knows("capacity") else None


@lru_cache(maxsize=256)
def chip_called(name: str) -> Accelerator | None:
    """Find the catalog's chip in a name that also has its vendor, form factor or memory.

    >>> chip_called("NVIDIA A100-SXM4-40GB"), chip_called("8x H100 80GB HBM3"), chip_called("A16")
    (A100 40GB, H100, None)
    """
    words = re.sub(r"[\W_]+", " ", name[:_LONGEST_NAME].lower()).strip()
    variant = _first_match(_CHIP_VARIANTS, words)
    if variant is not None:
        return ACCELERATORS.get(variant)

    for key in sorted(ACCELERATORS, key=len, reverse=True):
        # "8xL4" names a chip, but "Dell 4U" does not.
        before = r"(?<![a-w])" if len(key) <= _SHORT_NAME else ""
        letters = " ?".join(squash(key).removeprefix("rtx"))
        # What follows must not make it another chip, such as the 4080 Super, or the word NVLink.
        after = r"(?!\d|ink| ?(ti|super)\b)"
        if re.search(before + letters + after, words):
            return ACCELERATORS[key]
    return None


def format_called(name: str) -> Format | None:
    """Return the number format that the name of a recipe implies, if it implies one.

    >>> format_called("Q4_K_M"), format_called("amp_bf16"), format_called("MXFP8")
    (INT4, BF16, FP8)
    """
    return _first_match(_FORMATS, squash(name)) or FORMATS.get(squash(name))


def recompute_called(name: str) -> str | None:
    """Return the planner's word for a kind of recomputation, if the name says which it is.

    >>> recompute_called("None"), recompute_called("selective (per op)"), recompute_called("TRUE")
    ('none', 'selective', 'full')
    """
    return _first_match(_RECOMPUTATIONS, squash(name))


def engine_called(name: str) -> str | None:
    """Return the engine that is named among other words.

    >>> engine_called("Dynamo + TRT-LLM 1.0"), engine_called("vllm-rocm"), engine_called("minimal")
    ('TRT-LLM', 'vLLM', None)
    """
    return _first_known_word(name, ENGINE_NAMES)


def kernels_called(name: str) -> str | None:
    """Return "tuned" or "stock" for the training software that is named."""
    return _first_known_word(name, _KERNELS)


def routing_called(name: str) -> str | None:
    """Return how tokens were routed to experts, if the words say."""
    return _first_known_word(name, {routing: routing for routing in ROUTINGS})
