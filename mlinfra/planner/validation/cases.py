"""From a row of measurements to the run that it describes, with its blanks filled in.

Nothing here reads a row's source. Its model's name is used only if it gives no shape.
"""

import math
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from mlinfra import catalog
from mlinfra.amounts import Amount
from mlinfra.catalog import A100, A100_40GB, A100_PCIE, Accelerator, Model, Node
from mlinfra.catalog.equipment import Hardware
from mlinfra.errors import InputError, look_up, squash
from mlinfra.formats import FP8, INT8, Format
from mlinfra.napkin.training import flops
from mlinfra.planner.constants import TrainingConstants
from mlinfra.planner.estimates import training_caveats
from mlinfra.planner.footprints import footprint
from mlinfra.planner.layouts import LARGEST, Job, Layout, counts, faults
from mlinfra.planner.listings import candidates
from mlinfra.planner.machines import node_of
from mlinfra.planner.schedules import BATCHING, Schedule
from mlinfra.planner.servers import Server, Spread
from mlinfra.planner.steps import step_time
from mlinfra.planner.validation.records import MORE_SHAPE, Record
from mlinfra.planner.validation.spellings import (
    chip_called,
    engine_called,
    format_called,
    kernels_called,
    recompute_called,
    routing_called,
)
from mlinfra.units import GiB

SQUEEZE = 1.15  # a batch this far past our count of the room still ran: benchmarks fill memory


@dataclass(frozen=True)
class TrainingCase:
    """A training run. Its rate is in tokens per second per GPU."""

    napkin_is: ClassVar[str] = "6PD at peak"

    job: Job
    layout: Layout
    assumed: list[str]

    @property
    def model(self) -> Model:
        """What was trained."""
        return self.job.model

    @property
    def chip(self) -> Accelerator:
        """What it ran on."""
        return self.job.chip

    @property
    def family(self) -> str:
        """The kind of work."""
        return self.job.family

    @property
    def tokens(self) -> Amount:
        """The tokens that `terms` is the time for."""
        return self.job.tokens / self.layout.gpus

    @property
    def memory(self) -> float:
        """Bytes on the fullest GPU at its peak."""
        return float(footprint(self.job, self.layout).total)

    def terms(self, constants: Any) -> dict[str, Amount]:
        """Seconds, term by term."""
        return dict(step_time(self.job, self.layout, constants).terms)

    def sizes(self) -> dict[str, Any]:
        """How large the run is, by unit."""
        billions = self.model.parameters / 1e9
        return {
            "billion parameters": billions,
            "GPUs": self.layout.gpus,
            "tokens": self.job.sequence,
        }

    def caveats(self) -> list[str]:
        """What lies outside the shipped runs."""
        return training_caveats(self.job, self.layout)

    def napkin(self) -> Amount:
        """Seconds by the chapter's bound: 6PD at peak."""
        return flops(self.job.model.active_parameters, self.tokens) / self.job.peak


@dataclass(frozen=True)
class ServingCase:
    """A batch served. Its rate is in output tokens per second, over all its GPUs."""

    napkin_is: ClassVar[str] = "weights at peak bandwidth"

    server: Server
    tp: int
    batch: int
    prompt: int
    output: int
    assumed: list[str]
    ep: int = 1
    attention_dp: int = 1
    batching: str = "static"

    @property
    def model(self) -> Model:
        """What was served."""
        return self.server.model

    @property
    def chip(self) -> Accelerator:
        """What it ran on."""
        return self.server.chip

    @property
    def family(self) -> str:
        """The kind of work."""
        return self.server.family

    def schedule(self, constants: Any) -> Schedule:
        """The passes that answer the batch."""
        spread, work = Spread(self.tp, self.ep, self.attention_dp), (self.prompt, self.output)
        return BATCHING[self.batching](self.server, spread, self.batch, *work, constants)

    @property
    def tokens(self) -> Amount:
        """The tokens that `terms` is the time for."""
        return self.batch * self.output

    def terms(self, constants: Any) -> dict[str, Amount]:
        """Seconds, term by term, for the prefill and every decode step."""
        return self.schedule(constants).terms

    def sizes(self) -> dict[str, Any]:
        """How large the run is, by unit."""
        billions, tokens = self.model.parameters / 1e9, self.prompt + self.output
        return {
            "billion parameters": billions,
            "GPUs": self.tp,
            "requests": self.batch,
            "tokens": tokens,
        }

    def caveats(self) -> list[str]:
        """What lies outside the shipped runs."""
        return self.server.caveats(self.tp, self.prompt + self.output)

    def napkin(self) -> Amount:
        """Seconds by the chapter's bound: the weights at peak bandwidth, for each token."""
        return self.output * self.server.size / self.tp / self.server.chip.bandwidth


def training_case(row: Record) -> TrainingCase:
    """The run in a row. What it leaves out of its layout is chosen as a careful user would."""
    job, assumed = _job(row)
    names = ("tp", "pp", "dp", "cp", "ep", "expert_tp", "virtual_stages", "micro_batch")
    given: dict[str, Any] = {name: row.count(name) or None for name in names}
    product = math.prod(given[name] or 1 for name in ("tp", "pp", "dp", "cp"))
    gpus = row.count("gpus") or (product if given["dp"] else row.needed("gpus"))
    counts(gpus=gpus)
    if not row.count("global_batch"):
        least = (given["dp"] or gpus) * (given["micro_batch"] or 1)
        job.global_batch = max(job.global_batch, least)
        assumed.append(f"global_batch {job.global_batch}")
    given["zero"] = row.count("zero_stage")
    given["sequence_parallel"] = row.yes("sequence_parallel")
    given["recompute"] = recompute_called(row.text("recompute"))
    if row.text("recompute") and not given["recompute"]:
        assumed.append(f"that recompute {row.text('recompute')[:40]!r} says nothing")

    # What an empty cell may have been. None leaves it to the search.
    recent = job.fused_attention  # it came in 2022, as did the finer choices below
    usual = {
        "cp": None if given["dp"] and given["tp"] and given["pp"] else 1,
        "ep": None if job.model.experts else 1,
        "virtual_stages": 1 if given["pp"] == 1 else range(1, 9 if recent else 4),
        "micro_batch": (1,) if job.sequence >= 4096 else (1, 2, 4),
        "zero": (2, 3) if _sharded(row) else None,
        "sequence_parallel": recent,
        "recompute": None if recent else ("none", "full"),
    }
    given |= {name: choices for name, choices in usual.items() if given[name] is None}
    layout = _fill(job, gpus, {name: value for name, value in given.items() if value is not None})
    if job.stock and layout.pp > 1 and not row.count("micro_batch"):
        # PyTorch's pipelines run one microbatch for each stage, unless told otherwise.
        fewest = replace(layout, micro_batch=max(1, job.global_batch // (layout.dp * layout.pp)))
        layout = fewest if footprint(job, fewest).total <= job.chip.capacity else layout
    chosen = [name for name, value in given.items() if not isinstance(value, int | str)]
    chosen = [name for name in chosen if job.model.experts or name != "expert_tp"]
    assumed += [f"{name} {layout.as_dict()[name]}" for name in chosen]
    return TrainingCase(job, layout, assumed)


def _job(row: Record) -> tuple[Job, list[str]]:
    """The work in a row, and what was assumed about it."""
    node, stated = node_in(row), format_in(row, "precision")
    chip = node.accelerator
    precision = FP8 if stated and stated.bits < 16 and chip.supports(FP8) else chip.half
    assumed = [] if stated and stated.bits == precision.bits else [f"precision {precision}"]
    routing = routing_called(row.text("routing"))
    job = Job(
        model_in(row),
        node,
        sequence=row.needed("seq_len"),
        global_batch=row.count("global_batch"),
        precision=precision,
        kernels=kernels_called(row.text("kernels")) or _usual_kernels(row),
        fused_attention=row.yes("fused_attention") is not False,
        routing=routing or "balanced",  # as benchmarks force it to be
    )
    if job.model.experts and not routing:
        assumed.append("balanced routing")
    if job.stock and not kernels_called(row.text("kernels")):
        assumed.append("stock kernels")
    return job, assumed


def _usual_kernels(row: Record) -> str:
    """Those of the software that `sharding` names, or else stock under ZeRO 2 or 3.

    A bare "FSDP" says no more, since Megatron-LM has one too. Only PyTorch's runs in a pipeline.
    """
    piped = _sharded(row) and (row.count("pp") or 1) > 1
    sharded = "stock" if piped or (row.count("zero_stage") or 0) >= 2 else "tuned"
    return kernels_called(row.text("sharding")) or sharded


def _sharded(row: Record) -> bool:
    named = re.search("[fh]sdp|deepspeed|zero(stage)?[23]", squash(row.text("sharding")))
    return bool(named) or (row.count("zero_stage") or 0) >= 2


def _fill(job: Job, gpus: int, given: dict[str, Any]) -> Layout:
    """The fastest layout that agrees with a row: one that is possible and fits, if there is one.

    It is judged with the constants' starting values, so that no fit can lean on the choice.
    """
    ranked = []
    for block in candidates(job, gpus, given):
        broken = np.sum([wrong for _, wrong in faults(job, block)], axis=0)
        excess = np.maximum(footprint(job, block).total / job.chip.capacity, 1)
        seconds = np.asarray(step_time(job, block, TrainingConstants()).total)
        i = np.lexsort((seconds, excess, broken))[0]
        ranked.append(((broken[i], excess[i], seconds[i]), block.pick(i)))
    if not ranked:
        raise InputError(f"tp × cp × pp × dp must equal the {gpus:,} gpus.")
    layout = min(ranked, key=lambda pair: pair[0])[1]
    if layout.pp > job.model.layers:
        raise InputError(f"pp {layout.pp} exceeds the {job.model.layers} layers.")
    return layout


def serving_case(row: Record) -> ServingCase:
    """The batch in a row. Requests that memory cannot hold at once are taken to have queued."""
    tp, batching = row.count("tp") or row.count("gpus") or 1, squash(row.text("batching"))
    continuous = re.search("continuous|flight|offline", batching)
    flooded = row.count("batch") is None and continuous
    batch = LARGEST if flooded else row.needed("batch")
    prompt, output = row.needed("input_len"), max(1, row.needed("output_len"))
    counts(tp=tp, batch=batch, output_len=output, input_len=prompt or 1)
    spread = Spread(tp, row.count("ep") or 1, row.count("attention_dp") or 1)
    copies, context = spread.attention_dp, prompt + output
    server, assumed = _server(row, node_in(row))
    if server.chip == A100 and not row.text("memory_gb") and "80" not in row.text("accelerator"):
        smaller = _server(row, A100_40GB)[0]  # sold in two sizes under one name
        if batch <= smaller.largest_batch(tp, context, 1, copies):
            server = smaller
            assumed.append("the 40 GB A100, the smaller that holds this batch")
    room = server.largest_batch(tp, context, attention_dp=copies)
    if flooded and not room:
        raise InputError("batch is not given, and by our count not even one request fits.")
    if 0 < room * SQUEEZE < batch:  # a static batch then runs in whole waves
        batch = math.ceil(batch / math.ceil(batch / room)) if batching == "static" else room
        assumed.append(f"{batch} requests at a time, since only {room} fit")
    batching = "continuous" if continuous else "static"
    ep = spread.ep if server.model.experts else 1
    return ServingCase(server, tp, batch, prompt, output, assumed, ep, copies, batching)


def _server(row: Record, hardware: Hardware) -> tuple[Server, list[str]]:
    """The server in a row, and what was assumed about it."""
    model, weights, assumed = model_in(row), format_in(row, "weight_precision"), []
    stored = model.storage.weights
    if weights and 16 > weights.bits >= stored.bits:  # nobody widens a checkpoint to 8 bits
        assumed += [f"weights in {stored}, as they were released"] * (weights.bits > stored.bits)
        weights = stored
    if not (engine := engine_called(row.text("engine"))):
        engine = "vLLM"
        assumed.append("an engine like vLLM")
    both = re.search("a8|smoothquant", squash(row.text("weight_precision")))  # 8-bit activations
    eight_bits = filter(catalog.accelerator(hardware).supports, (FP8, INT8))
    server = Server(
        model,
        hardware,
        weights=weights,
        cache=format_in(row, "kv_precision"),
        engine=engine,
        weights_size=row.number("weights_gib", "GiB") or None,
        arithmetic=next(eight_bits, None) if both else None,
    )
    return server, assumed


def model_in(row: Record) -> Model:
    name = row.text("model")
    if name and not row.text("layers") and not row.text("hidden"):
        for path in (row.folder / name, Path(name)):  # a table never sends us to the hub
            if squash(name) not in map(squash, catalog.MODELS) and os.path.exists(path):  # noqa: PTH110
                return catalog.model(path)
        if name.lower().endswith(".json"):
            raise InputError(f"{name[:200]}: no such file.")
        return look_up("model", name, catalog.MODELS)
    shape: dict[str, Any] = {
        name: row.needed(name) for name in ("layers", "hidden", "heads", "ffn", "vocab")
    }
    shape |= {name: row.count(name) or 0 for name in MORE_SHAPE}
    counts(**{name: value for name, value in shape.items() if value})
    if shape["experts"] > 1:
        row.needed("experts_per_token")
    else:
        shape["experts"] = shape["experts_per_token"] = 0
    gated = row.yes("gated")
    shape["gated"] = shape["ffn"] != 4 * shape["hidden"] if gated is None else gated
    model = Model(name or "the model", **shape)
    stated = row.number("params") or model.parameters
    return min(model, replace(model, tied=True), key=lambda each: abs(each.parameters - stated))


def node_in(row: Record) -> Node:
    name, memory = row.text("accelerator"), row.number("memory_gb", "GB")
    if name.lower().endswith(".toml"):
        return node_of(row.folder / name)
    if (chip := chip_called(f"{name} {memory / 1e9:.0f}GB" if memory else name)) is None:
        problem = f"{name[:60]!r} is not in the catalog" if name else "is not given"
        raise InputError(f"accelerator {problem}. Name an entry, or a hardware file (NAME.toml).")
    if not memory and (named := re.search(r"(?i)\b(\d{2,3}) ?Gi?B\b", name)):
        memory = int(named[1]) * 1e9
    if chip.name == "GH200":  # the size in its name is its CPU's memory
        memory = None
    if memory and chip.knows("capacity") and abs(memory / chip.nameplate - 1) > 0.1:
        slower = {"bandwidth": A100_40GB.bandwidth} if chip == A100_PCIE else {}
        chip = chip.but(capacity=memory / 1e9 * GiB, **slower)
    network = row.number("network_gbps_per_gpu", "Gb/s")
    return node_of(chip).but(network_one_way=network) if network else node_of(chip)


def format_in(row: Record, column: str) -> Format | None:
    text = row.text(column)
    if squash(text) in ("", "auto", "none", "default", "mixed", "amp"):
        return None
    if fmt := format_called(text):
        return fmt
    raise InputError(
        f"{column} {text[:40]!r} is no format that we know. Write it like bf16 or fp8."
    )
