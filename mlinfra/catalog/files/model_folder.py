"""Finding a model's config.json and the files beside it, or its GGUF file."""

import json
import re
from pathlib import Path
from typing import Any

from mlinfra.catalog.entries import preset_for
from mlinfra.catalog.files import hub
from mlinfra.catalog.files.paths import NameOrPath, existing_path, is_hub_name
from mlinfra.errors import InputError
from mlinfra.inputs.textfiles import read_json, read_text
from mlinfra.units import MB

LARGEST_CONFIG = 10 * MB
CONFIG_FILES = ("config.json", "adapter_config.json")
QUANTIZATION_FILES = ("hf_quant_config.json", "quantize_config.json", "quant_config.json")
_SECONDARY_GGUF = re.compile(r"mmproj|-(?!00001)\d{5}-of-\d{5}")


def find_config(which: NameOrPath) -> Path:
    """Return the config file that a path or a name on the hub stands for."""
    if is_hub_name(which):
        return _download_config(str(which))
    path = existing_path(which)
    return _config_in(path) if path.is_dir() else path


def find_gguf(path: Path) -> Path | None:
    """Return a path if it is a GGUF file, or the GGUF file in a folder that has no config."""
    if not path.is_dir():
        return path if _is_gguf(path) else None
    if any((path / name).exists() for name in CONFIG_FILES):
        return None
    # A model may be split into several files, and have a separate projector for images.
    files = [*path.glob("*.gguf"), *path.glob("snapshots/*/*.gguf")]
    models = [each for each in sorted(files) if not _SECONDARY_GGUF.search(each.name)]
    if len(models) > 1:
        raise InputError(f"{path}: this folder has several GGUF files. Give one: {models[0]}")
    return models[0] if models else None


def _is_gguf(file: Path) -> bool:
    if file.suffix.lower() == ".gguf":
        return True
    if file.suffix.lower() == ".json" or not file.is_file():
        return False
    with file.open("rb") as stream:  # Ollama stores GGUF files under names with no suffix.
        return stream.read(4) == b"GGUF"


def _download_config(name: str) -> Path:
    try:
        folder = hub.download(name, CONFIG_FILES + QUANTIZATION_FILES)
    except InputError as error:
        preset = preset_for(name)
        if not preset:
            raise
        raise InputError(f"{error} Or use the preset {preset!r}, which is built in.") from error
    for file in CONFIG_FILES:
        if (folder / file).is_file():
            return folder / file
    raise InputError(
        f"{name}: this repository on the Hugging Face hub has no config.json. Name the model that "
        "it was made from or, if it has GGUF files, download one and give its path."
    )


def _config_in(folder: Path) -> Path:
    """Find the config in a model's folder, or in its entry in the Hugging Face cache."""
    for name in CONFIG_FILES:
        found = (
            list(folder.glob(name))
            or [file for file in folder.glob("*") if file.name.lower() == name]
            or list(folder.glob(f"snapshots/*/{name}"))
        )
        if len(found) > 1:
            raise InputError(f"{folder}: this folder has several configs. Give the file itself.")
        if found:
            return found[0]
    raise InputError(f"{folder}: this folder has no config.json. Give the file itself.")


def quantization_files(config: Path) -> dict[str, Any]:
    """Read the quantization files beside a config, and return their contents by name.

    Beside `my-config.json`, they have the same prefix, as in `my-hf_quant_config.json`.
    """
    prefix = re.sub(r"(?i)config\.json$", "", config.name)
    files = [config.with_name(prefix + name) for name in QUANTIZATION_FILES]
    return {file.name: read_json(file, limit=LARGEST_CONFIG) for file in files if file.is_file()}


def model_texts(path: Path) -> dict[str, str]:
    """Return the text of a config and then of the files beside it, in a folder with its name."""
    config = find_config(path)
    folder = model_name(config)
    texts = {f"{folder}/{config.name}": read_text(config, limit=LARGEST_CONFIG)}
    for name, contents in quantization_files(config).items():
        texts[f"{folder}/{name}"] = json.dumps(contents)
    return texts


def model_name(config: Path) -> str:
    """Name a model after its file, or after its folder if the file has the usual name."""
    if config.name.lower() not in CONFIG_FILES:
        return config.stem
    folder = config.parent.resolve()
    if folder.parent.name == "snapshots":  # The cache has models--OWNER--NAME/snapshots/COMMIT.
        return folder.parent.parent.name.rpartition("--")[2]
    return folder.name
