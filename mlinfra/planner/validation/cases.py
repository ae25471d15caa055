"""A case is the run that a row of measurements describes, with its blanks filled in.

This file has what the three workloads share. A case never depends on a row's source or on its
results, and it uses the name of the model only if the row gives no shape.
"""

import re
from dataclasses import replace
from typing import Any, ClassVar

from mlinfra import catalog
from mlinfra.amounts import Amount
from mlinfra.catalog import A100_40GB, A100_PCIE, GH200, Accelerator, Model, Node
from mlinfra.errors import InputError, look_up, squash
from mlinfra.formats import Format
from mlinfra.planner.components import Components
from mlinfra.planner.hardware import as_software_sees, node_of
from mlinfra.planner.kinds import check_counts
from mlinfra.planner.validation.rows import OPTIONAL_SHAPE_COLUMNS, SHAPE_COLUMNS, MeasurementRow
from mlinfra.planner.validation.spellings import catalog_chip, chip_called, format_called
from mlinfra.units import GB, GiB

UNGATED_MLP_RATIO = 4  # An MLP that is exactly four times as wide as the model usually has no gate.
SAME_MEMORY_WITHIN = (
    0.1  # A row whose memory differs from the catalog's by more is another variant.
)
_NO_FORMAT = ("", "auto", "none", "default", "mixed", "amp")


class Case:
    """A measured run, in the form that the planner can estimate."""

    lower_bound_name: ClassVar[str]

    assumed: list[str]  # what was filled in for the row's blanks

    @property
    def model(self) -> Model:
        """The model that was run."""
        raise NotImplementedError

    @property
    def chip(self) -> Accelerator:
        """The chip that it ran on."""
        raise NotImplementedError

    @property
    def family(self) -> str:
        """The kind of work, which decides the likely range."""
        raise NotImplementedError

    @property
    def variant(self) -> str:
        """What a plan must share with this run, besides its model and its chip, to be like it."""
        return ""

    @property
    def tokens(self) -> Amount:
        """The tokens that `components` is the time for. Their ratio is the throughput."""
        raise NotImplementedError

    def components(self, constants: Any) -> Components:
        """Estimate the seconds for those tokens."""
        raise NotImplementedError

    def lower_bound(self) -> Amount:
        """Return the seconds for those tokens by the chapter's formula, at the chip's peak."""
        raise NotImplementedError

    def caveats(self) -> list[str]:
        """List the ways in which the run lies outside the shipped runs."""
        raise NotImplementedError

    def other_results(self, row: MeasurementRow, constants: Any) -> dict[str, Any]:
        """Return the measurements and predictions besides throughput, as fields of `ScoredRun`."""
        raise NotImplementedError


def model_in(row: MeasurementRow) -> Model:
    """Build a row's model from its shape, or else find it by its name."""
    name = row.text("model")
    if name and not row.text("layers") and not row.text("hidden"):
        return _named_model(row)

    shape: dict[str, Any] = {column: row.required_count(column) for column in SHAPE_COLUMNS}
    shape |= {column: row.count(column) or 0 for column in OPTIONAL_SHAPE_COLUMNS}
    check_counts(**{column: value for column, value in shape.items() if value})
    if shape["experts"] > 1:
        shape["experts_per_token"] = row.required_count("experts_per_token")
    else:
        shape |= {"experts": 0, "experts_per_token": 0}
    gated = row.flag("gated")
    if gated is None:
        gated = shape["ffn"] != UNGATED_MLP_RATIO * shape["hidden"]
    untied = Model(name or "the model", gated=gated, **shape)

    # No column says whether the embedding and the head are tied, but the parameter count shows it.
    stated = row.number("params") or untied.parameters
    return min(untied, replace(untied, tied=True), key=lambda each: abs(each.parameters - stated))


def _named_model(row: MeasurementRow) -> Model:
    """Find a preset or a local file. A table never causes a download from the hub."""
    name = row.text("model")
    if squash(name) not in map(squash, catalog.MODELS) and (path := row.file("model")):
        return catalog.model(path)
    if name.lower().endswith(".json"):
        raise InputError(f"{name[:200]}: no such file.")
    return look_up("model", name, catalog.MODELS)


def node_in(row: MeasurementRow) -> Node:
    """Find a row's node, with the memory and the network that the row states."""
    if row.text("accelerator").lower().endswith(".toml"):
        return node_of(row.folder / row.text("accelerator"))
    node = node_of(_chip_in(row))
    network = row.number("network_gbps_per_gpu", "Gb/s")
    return node.but(network_one_way=network) if network else node


def _chip_in(row: MeasurementRow) -> Accelerator:
    name = row.text("accelerator")
    memory = row.number("memory_gb", "GB")
    full_name = f"{name} {memory / GB:.0f}GB" if memory else name
    chip = chip_called(full_name)

    # A name means what it means in a plan, and `memory_gb` chooses among the sizes of a Mac. For a
    # GPU that `chip_called` knows, `memory_gb` changes its capacity, which is done below.
    if entry := catalog_chip(full_name):
        is_mac = entry.knows("unified_memory")
        is_resized_gpu = bool(memory) and chip is not None and not is_mac
        if not is_resized_gpu:
            return entry
    if chip is None:
        problem = f"{name[:60]!r} is not in the catalog" if name else "is not given"
        raise InputError(f"accelerator {problem}. Name an entry, or a hardware file (NAME.toml).")
    if chip == GH200:  # The size in its name is that of its CPU's memory.
        return chip

    if not memory and (in_name := re.search(r"(?i)\b(\d{2,3}) ?Gi?B\b", name)):
        memory = int(in_name[1]) * GB
    if not memory or not chip.knows("capacity"):
        return chip
    if abs(memory / chip.nameplate - 1) <= SAME_MEMORY_WITHIN:
        return chip
    if chip.devices > 1 and abs(memory * chip.devices / chip.nameplate - 1) <= SAME_MEMORY_WITHIN:
        return catalog.accelerator(as_software_sees(chip))  # The row counts dies, and not modules.
    if chip == A100_PCIE:  # Its 40 GB variant also has slower memory.
        chip = chip.but(bandwidth=A100_40GB.bandwidth)
    return chip.but(capacity=memory / GB * GiB)  # A GPU's "GB" are really GiB.


def format_in(row: MeasurementRow, column: str) -> Format | None:
    """Read a cell as a number format. Return None if it leaves the format open."""
    text = row.text(column)
    if squash(text) in _NO_FORMAT:
        return None
    if fmt := format_called(text):
        return fmt
    raise InputError(f"{column} {text[:40]!r} is not a known format. Write it like bf16 or fp8.")
