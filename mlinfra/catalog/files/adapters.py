"""Counting the parameters of a LoRA adapter, from its adapter_config.json and its base model."""

from dataclasses import dataclass
from typing import Any

from mlinfra.catalog.files.values import is_set
from mlinfra.catalog.models.layers import ATTENTION, DENSE_MLP, RECURRENT
from mlinfra.catalog.models.model import Model
from mlinfra.errors import InputError, blaming
from mlinfra.inputs.counts import read_count

# These settings of PEFT change an adapter's size in ways that are not counted here.
_UNSUPPORTED = (
    "bias",
    "exclude_modules",
    "layer_replication",
    "layers_to_transform",
    "lora_bias",
    "modules_to_save",
    "rank_pattern",
    "target_parameters",
    "trainable_token_indices",
)
_MLP_MATRICES = {"gate_proj", "up_proj", "down_proj"}


@dataclass(frozen=True)
class Adapter:
    """Pairs of low-rank matrices that are added to some of a base model's. It cannot run alone."""

    name: str
    base: Model
    rank: int
    parameters: int


def read_adapter(config: dict[str, Any], name: str, base: Model) -> Adapter:
    """Count an adapter. Each matrix that it targets gains rank × (inputs + outputs) parameters."""
    if str(config["peft_type"]).strip().lower() != "lora":
        raise InputError(f"peft_type: only LORA is supported, not {config['peft_type']!r:.40}.")
    for key in _UNSUPPORTED:
        if is_set(config.get(key)):
            raise InputError(f"{key} changes the adapter's size, and is not supported.")
    with blaming("r"):
        rank = read_count(config.get("r"), least=1)

    matrices = [
        (count, tensor)
        for count, tensor in base.tensors()
        if tensor.name and tensor.part in (ATTENTION, RECURRENT, DENSE_MLP)
    ]
    known = {tensor.name for _, tensor in matrices}
    if base.experts:  # Whether these names cover the experts depends on the version of PEFT.
        known -= _MLP_MATRICES
    targets = _read_targets(config.get("target_modules"), known)

    parameters = 0
    for count, tensor in matrices:
        if tensor.name in targets:
            parameters += count * rank * (tensor.inputs + tensor.outputs)
            if is_set(config.get("use_dora")):  # DoRA also learns a magnitude for each output.
                parameters += count * tensor.outputs
    return Adapter(name, base, rank, parameters)


def _read_targets(listed: object, known: set[str]) -> set[str]:
    targets = {str(each).strip().lower() for each in listed} if isinstance(listed, list) else set()
    if not targets or not targets <= known:
        raise InputError(f"target_modules: must be a list from {', '.join(sorted(known))}.")
    return targets
