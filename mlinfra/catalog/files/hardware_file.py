"""Reading a user's accelerator, node or cluster from a TOML file.

A file's keys are the fields of those three classes. docs/own-models-and-hardware.md describes them.
"""

import unicodedata
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from mlinfra.catalog.entries import find_hardware
from mlinfra.catalog.equipment.kinds import Accelerator, Cluster, Hardware, Node
from mlinfra.catalog.files.hardware_values import read_peaks, read_spec
from mlinfra.catalog.files.paths import entry_or_path
from mlinfra.catalog.files.values import is_null, read_table
from mlinfra.errors import InputError, blaming, suggest
from mlinfra.formats import Format
from mlinfra.inputs.counts import read_count, read_flag
from mlinfra.inputs.textfiles import read_text, read_toml
from mlinfra.units import TB, kB, s

VERSION = 1
LARGEST_HARDWARE_FILE = 100 * kB
LONGEST_CHAIN = 8  # The most files that may name one another in a row.
LONGEST_TEXT = 300  # characters
FASTEST_PERSONAL_MEMORY = 1 * TB / s  # No laptop reaches this, and an A100 exceeds it.

# The tables of a file, from the inside out: a node holds accelerators, and a cluster holds nodes.
KINDS: dict[str, type[Hardware]] = {"accelerator": Accelerator, "node": Node, "cluster": Cluster}
_CONTENTS = {"node": "accelerator", "cluster": "node"}
_REQUIRED_KEYS = {  # Each has an example of its value. A table that has a base needs none of them.
    "accelerator": {},
    "node": {"accelerator": '"h100"', "gpus": "8"},
    "cluster": {"node": '"dgx-h100"', "nodes": "8"},
}
_FILE_KEYS = ("version", "unusual")
_COUNTS = ("gpus", "nodes", "year", "pod", "devices")
_FIELDS_NOT_IN_FILES = ("sources", "weak", "sold_in")

# What to advise for keys that people often guess.
_LINK = "link_one_way, or link_two_way for both directions added, as NVIDIA quotes NVLink"
_PEAKS = "dense_peaks, or sparse_peaks for figures marked 'with sparsity', with a key per format"
_GUESSED_KEYS = {
    **dict.fromkeys(["link", "nvlink", "interconnect", "link_bandwidth"], _LINK),
    **dict.fromkeys(["peak", "peaks", "flops", "tflops", "peak_flops", "bf16", "fp16"], _PEAKS),
    **dict.fromkeys(["memory", "vram", "hbm", "memory_size", "memory_capacity"], "capacity"),
    "ram": "unified_memory if the GPU shares it, as on a Mac, or else host_memory in [node]",
    **dict.fromkeys(["from", "extends", "like", "inherits", "based_on"], "base"),
    "network": "network_one_way in [node], for the network card of one GPU",
    "power": "tdp for an accelerator, host_power for a node or site_power for a cluster",
    "cost": "price, or rent for a price by the hour",
}


def _keys_of(kind: type[Hardware]) -> list[str]:
    keys = ["base"]
    for each in fields(kind):
        if each.name not in _FIELDS_NOT_IN_FILES:
            keys.append(each.name)
        if each.name.endswith("one_way"):
            keys.append(each.name.replace("one_way", "two_way"))
        if each.name == "dense_peaks":
            keys.append("sparse_peaks")
    return keys


_KEYS = {name: _keys_of(kind) for name, kind in KINDS.items()}


def read_hardware(path: Path, depth: int = 0) -> Hardware:
    """Return the outermost thing that a file describes: its cluster, node or accelerator."""
    if depth > LONGEST_CHAIN:
        raise InputError(f"files name each other in a circle, or more than {LONGEST_CHAIN} deep.")
    document = read_toml(path, limit=LARGEST_HARDWARE_FILE)
    with blaming(path):
        top = _without_blanks(document)
        with blaming("version"):
            version = read_count(top.pop("version", VERSION), least=1)
            if version > VERSION:
                raise InputError(f"{version} is newer than {VERSION}. Upgrade mlinfra to read it.")
        with blaming("unusual"):
            unusual = read_flag(top.pop("unusual", False))
        return _Reader(path, depth, unusual).read(top)


def hardware_texts(path: Path) -> dict[str, str]:
    """Return the text of a valid hardware file and of all that it names, for a plan to carry.

    Each file that it names gets a folder of its own, because two of them may have the same name.
    """
    document = read_toml(path, limit=LARGEST_HARDWARE_FILE)
    tables = [document, *(each for each in document.values() if isinstance(each, dict))]
    others: dict[str, str] = {}
    for table in tables:
        for key, value in table.items():
            if key.lower() not in ("base", *KINDS) or isinstance(value, dict) or is_null(value):
                continue
            other = _locate(value, path)
            if isinstance(other, Path):
                folder = f"{key}-{len(others) + 1}"
                table[key] = f"{folder}/{other.name}"
                others |= {f"{folder}/{name}": text for name, text in hardware_texts(other).items()}
    if not others:
        return {path.name: read_text(path, limit=LARGEST_HARDWARE_FILE)}
    import tomli_w  # The site does not have it, and a file that is pasted there names no other.

    return {path.name: tomli_w.dumps(document), **others}


def _locate(value: object, file: Path) -> Hardware | Path:
    """Return the catalog entry, or the path of the other file, that a value in a file names."""
    return entry_or_path("hardware", _read_text(value), find_hardware, file.parent)


class _Reader:
    """The reader of one hardware file."""

    def __init__(self, path: Path, depth: int, unusual: bool) -> None:
        self.path = path
        self.depth = depth
        self.unusual = unusual

    def read(self, top: dict[str, Any]) -> Hardware:
        tables = self._split_into_tables(top)
        kinds = [kind for kind in KINDS if kind in tables]
        built = None
        for kind in kinds:
            name = self.path.stem if kind == kinds[-1] else f"{self.path.stem} {kind}"
            built = self._build(kind, tables[kind], name, inner=built)
        if built is None:
            raise InputError('describes nothing. Start with [accelerator] and base = "h100".')
        return built

    def _split_into_tables(self, top: dict[str, Any]) -> dict[str, dict[str, Any]]:
        """Return the table of each kind. Keys above the first heading join the table they fit."""
        tables = {}
        for kind in KINDS:
            if isinstance(top.get(kind), list):
                raise InputError(f"a file holds one {kind}. Write [{kind}], in single brackets.")
            if isinstance(top.get(kind), dict):
                tables[kind] = _without_blanks(top.pop(kind))
        if not top:
            return tables

        if "base" in top:
            kind = _kind_of(self._find("base", top["base"]))
        elif tables and top.keys() <= {"name", "source"}:
            kind = list(tables)[-1]
        else:
            kind = max(KINDS, key=lambda each: len(top.keys() & _KEYS[each]))
        under_heading = tables.get(kind, {})
        for key in top:
            if key in under_heading:
                raise InputError(f"{key} is given twice: above [{kind}] and under it. Keep one.")
        return {**tables, kind: {**top, **under_heading}}

    def _find(self, key: str, value: object) -> Hardware:
        """Return the catalog entry or the other file that a value names."""
        with blaming(key):
            if isinstance(value, dict) and key in KINDS:
                raise InputError(f"give it a heading of its own, [{key}].")
            found = _locate(value, self.path)
            if isinstance(found, Path):
                return read_hardware(found, self.depth + 1)
            return found

    def _find_kind(self, key: str, value: object, kind: str) -> Any:
        """As `_find`, but for one kind. For example, a node's name also gives its accelerator."""
        found = self._find(key, value)
        if _kind_of(found) == kind:
            return found
        if kind != "cluster":
            return getattr(found, kind)
        advice = f"Name a cluster's file, or write {_kind_of(found)} = {value!r}."
        raise InputError(f"{key}: {found.name!r} is not a cluster. {advice}")

    def _build(
        self, kind: str, table: dict[str, Any], name: str, inner: Hardware | None
    ) -> Hardware:
        for key in table:
            if key not in _KEYS[kind]:
                raise _unknown_key(key, kind)
        base = self._find_kind("base", table.pop("base"), kind) if "base" in table else None
        values = {"name": name, **self._read_fields(kind, table)}
        source = values.pop("source", self.path.name)

        if inner is not None:
            held = _CONTENTS[kind]
            if _kind_of(inner) != held:
                raise InputError('a [node] must join the two. Add one, with base = "dgx-h100".')
            if held in values:
                raise InputError(f"both [{held}] and the key {held} give the {held}. Keep one.")
            values[held] = inner
        for key, example in _REQUIRED_KEYS[kind].items():
            if base is None and key not in values:
                raise InputError(f"the {kind} lacks {key}. Add a line like {key} = {example}.")

        if kind == "accelerator" and base is None:
            values.setdefault("personal", _looks_personal(values))
        elif values.get("personal"):
            values["sold_in"] = None  # It is in a computer of its own, and not in its base's node.

        with blaming(f"[{kind}]"):
            if base is None:
                return KINDS[kind](source=source, **values)
            if "dense_peaks" in values:
                base = base.with_peaks(values.pop("dense_peaks"), source)
            changed: Hardware = base.but(source=source, **values)
            return changed

    def _read_fields(self, kind: str, table: dict[str, Any]) -> dict[str, Any]:
        """Read a table's values as the fields of its class, in SI units."""
        values: dict[str, Any] = {}
        for key, value in table.items():
            field = key.replace("two_way", "one_way")
            if key in KINDS:
                values[key] = self._find_kind(key, value, key)
            elif key.endswith("_peaks"):
                values["dense_peaks"] = self._add_peaks(values.get("dense_peaks", {}), key, value)
            elif field in values:
                raise InputError(f"{key}: the link is given one way and two ways. Keep one.")
            else:
                with blaming(key):
                    values[field] = self._read_field(kind, field, value)
                if key != field and values[field] is not None:
                    values[field] /= 2  # A transfer uses one of the two directions.
        return values

    def _read_field(self, kind: str, field: str, value: object) -> object:
        specs = KINDS[kind].specs()
        if field in specs:
            return read_spec(specs[field], value, unusual=self.unusual)
        if field in _COUNTS:
            return read_count(value)
        if field == "personal":
            return read_flag(value)
        if field == "topology":
            return _read_text(value).lower()
        return _read_text(value)

    def _add_peaks(
        self, so_far: dict[Format, float], key: str, table: object
    ) -> dict[Format, float]:
        with blaming(key):
            peaks = read_peaks(table, sparse=key == "sparse_peaks", unusual=self.unusual)
            for fmt in peaks:
                if fmt in so_far:
                    raise InputError(f"{fmt} has both a dense and a sparse peak. Keep one.")
        return so_far | peaks


def _looks_personal(values: dict[str, Any]) -> bool:
    """Guess whether an accelerator is in someone's own computer, if its file does not say."""
    if values.get("unified_memory"):
        return True
    is_connected = any(values.get(key) for key in ("link_one_way", "topology", "pod"))
    has_fast_memory = (values.get("bandwidth") or 0) > FASTEST_PERSONAL_MEMORY
    return not is_connected and not has_fast_memory


def _kind_of(hardware: Hardware) -> str:
    return type(hardware).__name__.lower()


def _without_blanks(table: Mapping[str, Any]) -> dict[str, Any]:
    """Drop the keys that are left blank. A mistyped key stays, so that it is refused later."""
    known = set(_FILE_KEYS).union(*_KEYS.values())
    entries = read_table(table).items()
    return {key: value for key, value in entries if not (key in known and is_null(value))}


def _read_text(value: object) -> str:
    if isinstance(value, dict | list):
        raise InputError("must be text in quotes.")
    if len(str(value)) > LONGEST_TEXT:
        raise InputError(f"is longer than the limit of {LONGEST_TEXT} characters.")
    return unicodedata.normalize("NFC", " ".join(str(value).split()))


def _unknown_key(key: str, kind: str) -> InputError:
    right_tables = [f"[{other}]" for other in KINDS if key in _KEYS[other]]
    if right_tables:
        advice = f"It belongs under {' or '.join(right_tables)}."
    elif key in _FILE_KEYS:
        advice = "It belongs at the top of the file."
    elif key in _GUESSED_KEYS:
        advice = f"Write {_GUESSED_KEYS[key]}."
    else:
        advice = suggest(key, [*_KEYS[kind], *KINDS, "version"])
    return InputError(f"unknown key {key[:60]!r} for the {kind}. {advice}")
