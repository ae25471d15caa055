"""Finding hardware and models by name. A user's own file works wherever a name does.

The readers of files are imported only when a file is given, so that lessons start quickly.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from mlinfra.catalog.entries import NODES, find_hardware, find_model
from mlinfra.catalog.equipment.kinds import Accelerator, Hardware, Node
from mlinfra.catalog.files.paths import NameOrPath, entry_or_path, is_hub_name, is_pasted
from mlinfra.catalog.models.model import Model
from mlinfra.errors import InputError

if TYPE_CHECKING:
    from mlinfra.catalog.files.adapters import Adapter


def hardware(which: NameOrPath | Hardware) -> Hardware:
    """Return the accelerator, node or cluster that has this name, or that a TOML file describes."""
    if isinstance(which, Hardware):
        return which
    found = entry_or_path("hardware", which, find_hardware)
    if not isinstance(found, Path):
        return found
    from mlinfra.catalog.files.hardware_file import read_hardware

    return read_hardware(found)


def accelerator(which: NameOrPath | Hardware) -> Accelerator:
    """Return the accelerator with this name or in this file, or the one in a node or cluster."""
    found = hardware(which)
    return found if isinstance(found, Accelerator) else found.accelerator


def node(which: NameOrPath | Hardware) -> Node:
    """Return the node with this name or in this file, or the one in a cluster."""
    found = hardware(which)
    if isinstance(found, Accelerator):
        raise InputError(
            f"{found.name!r} is an accelerator, not a node. "
            f"Choose from {', '.join(NODES)}, or give a hardware file with a [node] table."
        )
    return found if isinstance(found, Node) else found.node


def model(which: NameOrPath | Mapping[str, Any] | Model) -> Model:
    """Return a preset, or read a GGUF file or a config.json.

    A config may be given as a path, a name on the Hugging Face hub, its text or a dict.
    """
    found = model_or_adapter(which)
    if not isinstance(found, Model):
        raise InputError(
            f"{found.name} is a LoRA adapter (peft_type) of {found.parameters:,} parameters, "
            f"and cannot run alone. Give its base model, {found.base.name}."
        )
    return found


def model_or_adapter(which: NameOrPath | Mapping[str, Any] | Model) -> "Model | Adapter":
    """Do as `model` does, but also read an adapter_config.json."""
    if isinstance(which, Model):
        return which
    if not (isinstance(which, Mapping) or is_pasted(which) or is_hub_name(which)):
        found = entry_or_path("model", which, find_model)
        if isinstance(found, Model):
            return found
        from mlinfra.catalog.files.model_folder import find_gguf

        if gguf_file := find_gguf(found):
            from mlinfra.catalog.files.gguf_file import read_gguf

            return read_gguf(gguf_file)
    from mlinfra.catalog.files.config import read_config

    return read_config(which)


class Bundle(NamedTuple):
    """The files that describe one model or one piece of hardware, as text."""

    file: str  # The one to open.
    texts: dict[str, str]  # The text of each, by its path within one folder.


def model_path(which: object) -> Path | None:
    """Return the user's own file or folder that a model was read from, if there is one."""
    if not isinstance(which, str | os.PathLike) or is_pasted(which) or is_hub_name(which):
        return None
    found = entry_or_path("model", which, find_model)
    return found if isinstance(found, Path) else None


def bundle_model(which: object) -> Bundle | None:
    """Gather a config and the files beside it. Return None if `which` names no such file."""
    path = model_path(which)
    if path is None:
        return None
    from mlinfra.catalog.files.model_folder import find_gguf, model_texts

    if find_gguf(path):  # A GGUF file is too large to carry.
        return None
    texts = model_texts(path)
    return Bundle(next(iter(texts)), texts)


def bundle_hardware(which: object) -> Bundle | None:
    """Gather a hardware file and those that it names. Return None if `which` names no file."""
    if not isinstance(which, str | os.PathLike):
        return None
    path = entry_or_path("hardware", which, find_hardware)
    if not isinstance(path, Path):
        return None
    from mlinfra.catalog.files.hardware_file import hardware_texts

    return Bundle(path.name, hardware_texts(path))
