"""What is to be trained, how it is spread over GPUs, and the rules that a spread must obey."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple, cast

import numpy as np

from mlinfra import catalog
from mlinfra.amounts import Amount, larger, round_up, smaller, where, whole
from mlinfra.catalog.equipment import Hardware
from mlinfra.catalog.lookup import Named
from mlinfra.errors import InputError, look_up
from mlinfra.formats import BF16, FP8, FP16, FP32, Format, number_format
from mlinfra.planner.machines import links_of, matmul_rate, node_of

__all__ = ["Job", "Layout"]

BATCH_TOKENS = 2**22  # the default global batch: about 4 million tokens
ROUTINGS = {"dropless": False, "balanced": True, "drop": True}
LARGEST = 2**24  # of a count of GPUs, sequences or tokens in a sequence


def counts(**values: Any) -> None:
    """Refuse anything but whole numbers from 1 to `LARGEST`."""
    whole(**values)
    for name, value in values.items():
        if isinstance(value, np.ndarray) or value > LARGEST:
            raise InputError(f"{name} must be one number, at most {LARGEST:,}.")


def kv_heads(model: catalog.Model) -> list[int]:
    """Each count of KV heads that some layer has."""
    return sorted({layer.attention.kv_heads for layer in model.stack if layer.attention})


def usual_batch(sequence: int, gpus: int = 1) -> int:
    """Sequences that make about 4 million tokens, and that so many GPUs can share evenly."""
    wanted = max(1, BATCH_TOKENS / sequence)
    while gpus > 1.5 * wanted and gpus % 2 == 0:
        gpus //= 2
    return round(wanted) if gpus > 1.5 * wanted else gpus * round(wanted / gpus)


class Job:
    """A model to train on some hardware. Both may be names, files or catalog objects.

    `global_batch` is in sequences. `precision` is that of the matmuls, by default the chip's
    16-bit format. `kernels` is the software's quality: "tuned" (as in Megatron-LM with Transformer
    Engine) or "stock" (as in PyTorch with FSDP or DeepSpeed). `routing` is "dropless", or else
    "balanced" by force or by a "drop" of tokens, so that every expert has the same work.
    """

    # A fine-tuning job changes these.
    trained = 1.0  # weights that are trained, as a share of the model's
    frozen = 0.0  # bytes of frozen weights, for each of the model's
    moments = FP32  # the format of Adam's state
    more_saved = 0.0  # bytes a token that a layer saves beyond `layer_bytes`

    def __init__(
        self,
        model: Named | catalog.Model,
        hardware: Named | Hardware,
        *,
        sequence: int = 4096,
        global_batch: int | None = None,
        precision: str | Format | None = None,
        kernels: str = "tuned",
        fused_attention: bool = True,
        routing: str = "dropless",
    ) -> None:
        counts(sequence=sequence, global_batch=1 if global_batch is None else global_batch)
        self.model, self.node = catalog.model(model), node_of(hardware)
        self.chip, self.links = self.node.accelerator, links_of(self.node)
        self.sequence = int(sequence)
        self.global_batch = int(global_batch or usual_batch(sequence))
        self.precision = number_format(precision or self.chip.half)
        self.stock = look_up("kind of kernels", kernels, {"tuned": False, "stock": True})
        self.fused_attention = fused_attention
        self.balanced = look_up("routing", routing, ROUTINGS)
        if self.precision.element not in (BF16, FP16, FP8):
            raise InputError(f"precision must be BF16, FP16 or FP8, not {self.precision}.")
        self.peak, self.half = self.chip.peak(self.precision), self.chip.half
        self.rate, self.half_rate = (matmul_rate(self.chip, f) for f in (self.precision, self.half))

    @property
    def tokens(self) -> int:
        """Tokens in one step."""
        return self.global_batch * self.sequence

    @property
    def family(self) -> str:
        """The kind of work, of those that have their own errors and ranges."""
        return "experts" if self.model.experts else "dense, stock" if self.stock else "dense"

    @property
    def per_operator(self) -> bool:
        """Whether selective recomputation redoes every other matmul, as PyTorch's does."""
        return self.stock and self.fused_attention

    @property
    def flops_per_token(self) -> Amount:
        """Useful FLOPs, forward and backward, with causal attention and no recomputation."""
        attention = self.model.causal_attention_flops(self.sequence) / self.sequence
        return 3 * (self.model.matmul_flops() + attention)

    def __repr__(self) -> str:
        return (
            f"{self.model.name} on {self.chip.name} in {self.precision}, "
            f"{self.global_batch:,} sequences of {self.sequence:,} tokens per step"
        )


class Batch(NamedTuple):
    """The part of a job that decides which layouts would start."""

    model: catalog.Model
    sequence: int
    global_batch: int


class Recompute(IntEnum):
    """How much of the forward pass is done again, to save keeping its activations."""

    NONE = 0
    SELECTIVE = 1  # attention, or with stock fused kernels every other matmul
    HALF = 2  # every other layer
    FULL = 3

    @classmethod
    def called(cls, name: str | int) -> "Recompute":
        """The member with this name or number."""
        return look_up("recomputation", str(getattr(name, "name", name)), _RECOMPUTE)


_RECOMPUTE = {each.name.lower(): each for each in Recompute} | {str(+r): r for r in Recompute}


@dataclass(frozen=True, repr=False, kw_only=True)
class Layout:
    """How a job is spread over tp × cp × dp × pp GPUs, whose ranks are numbered in that order.

    Any field may be an array, which makes this many layouts at once.

    >>> Layout(tp=8, pp=4, dp=16, zero=1, recompute="full")
    TP 8 × PP 4 × DP 16, ZeRO 1, micro-batch 1, full recomputation
    """

    tp: Amount = 1  # tensor: each matrix is split
    pp: Amount = 1  # pipeline: the layers are split
    dp: Amount = 1  # data: the batch is split
    cp: Amount = 1  # context: each sequence is split
    ep: Amount = 1  # expert: the experts are dealt out, among this many of a stage's GPUs
    virtual_stages: Amount = 1  # chunks of layers that each pipeline stage interleaves
    zero: Amount = 0
    micro_batch: Amount = 1  # sequences
    recompute: Any = "none"  # or "selective", "half" or "full"
    sequence_parallel: Amount = True
    expert_tp: Amount | None = None  # each expert is split; None: as far as tp, if ep leaves room

    def __post_init__(self) -> None:
        if not isinstance(self.recompute, np.ndarray):
            object.__setattr__(self, "recompute", Recompute.called(self.recompute))

    @property
    def gpus(self) -> Amount:
        """GPUs in all."""
        return self.tp * self.cp * self.dp * self.pp

    @property
    def expert_split(self) -> Amount:
        """GPUs that share one expert. Expert layers fold over a stage's GPUs in their own way."""
        if self.expert_tp is not None:
            return self.expert_tp
        return smaller(self.tp, larger(self.tp * self.cp * self.dp // self.ep, 1))

    @property
    def expert_replicas(self) -> Amount:
        """Copies of each expert."""
        return larger(self.tp * self.cp * self.dp // (self.ep * self.expert_split), 1)

    @property
    def recomputed_layers(self) -> Amount:
        """The share of layers that keep only their input, and run forward twice."""
        return cast(
            Amount, (self.recompute == Recompute.FULL) + (self.recompute == Recompute.HALF) / 2
        )

    def microbatches(self, job: Job) -> Amount:
        """Microbatches that the busiest replica runs in a step."""
        return round_up(job.global_batch / (self.dp * self.micro_batch))

    def pick(self, which: Any) -> "Layout":
        """One of many layouts by its index, or several by a mask or an array of indices."""
        picked = {k: v[which] if np.ndim(v) == 1 else v for k, v in vars(self).items()}
        return Layout(
            **{k: v.item() if isinstance(v, np.generic) else v for k, v in picked.items()}
        )

    def flat(self) -> "Layout":
        """Layouts whose fields lie along several axes, as one row of them."""
        arrays = {k: v for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        rows = (each.ravel() for each in np.broadcast_arrays(*arrays.values()))
        return Layout(**vars(self) | dict(zip(arrays, rows, strict=True)))

    def as_dict(self) -> dict[str, Any]:
        """One layout as plain values, which `Layout` and `search` accept as keywords."""
        words = {"recompute": self.recompute.name.lower()}
        return vars(self) | words | {"sequence_parallel": bool(self.sequence_parallel)}

    def __repr__(self) -> str:
        if shape := np.broadcast(*vars(self).values()).shape:
            return f"{np.prod(shape):,} layouts"
        degrees = {"TP": self.tp, "CP": self.cp, "PP": self.pp}
        split = [f"{name} {degree}" for name, degree in degrees.items() if degree > 1]
        parts = {
            " × ".join([*split, f"DP {self.dp}"]): True,
            f"EP {self.ep}": self.ep > 1,
            f"expert TP {self.expert_split}": self.expert_split != self.tp,
            f"{self.virtual_stages} virtual stages": self.virtual_stages > 1,
            f"ZeRO {self.zero}": self.zero > 0,
            f"micro-batch {self.micro_batch}": True,
            f"{self.recompute.name.lower()} recomputation": self.recompute > 0,
            "no sequence parallelism": self.tp > 1 and not self.sequence_parallel,
        }
        return ", ".join(part for part, applies in parts.items() if applies)


def impossible(job: Job | Batch, layout: Layout) -> Iterator[tuple[str, Any]]:
    """Each way in which a layout can leave a GPU with no work, and whether it does."""
    model, stage = job.model, layout.tp * layout.cp * layout.dp
    yield f"TP does not divide the {model.heads} heads", model.heads % layout.tp != 0
    yield f"PP exceeds the {model.layers} layers", layout.pp > model.layers
    yield (
        f"DP × micro-batch exceeds the global batch of {job.global_batch:,}",
        layout.dp * layout.micro_batch > job.global_batch,
    )
    yield (
        f"EP exceeds the {model.experts} experts, or with expert TP a stage's GPUs",
        (layout.ep > (model.experts or 1)) | (layout.ep * layout.expert_split > stage),
    )


def faults(job: Job | Batch, layout: Layout) -> Iterator[tuple[str, Any]]:
    """Each reason for which Megatron-LM or FSDP would not start, and whether it applies.

    The rules are those of Megatron's `validate_args`, `TransformerConfig` and `parallel_state`.
    Stages may be uneven. Memory is judged elsewhere.
    """
    model, tp, cp, virtual = job.model, layout.tp, layout.cp, layout.virtual_stages
    yield from impossible(job, layout)
    batch, at_once = job.global_batch, layout.dp * layout.micro_batch
    yield f"DP × micro-batch does not divide the global batch of {batch:,}", batch % at_once != 0
    for heads in kv_heads(model):
        yield f"TP does not divide the {heads} KV heads", heads % tp != 0
    if model.expert_layers < model.layers:
        yield "TP does not divide the MLP's width", (model.dense_ffn or model.ffn) % tp != 0
    pieces = where(cp > 1, 2 * cp, 1) * where(layout.sequence_parallel, tp, 1)
    yield f"TP and CP do not divide the {job.sequence:,} tokens", job.sequence % pieces != 0
    chunks, rounds = layout.pp * virtual, batch % (at_once * layout.pp)
    yield (
        "interleaving needs a pipeline, a layer for each chunk, and whole rounds of microbatches",
        (virtual > 1) & ((layout.pp == 1) | (chunks > model.layers) | (rounds != 0)),
    )
    if model.experts:
        split = layout.expert_split
        yield f"EP does not divide the {model.experts} experts", model.experts % layout.ep != 0
        yield (
            "EP × expert TP does not divide a stage's GPUs, or expert TP an expert's width",
            (tp * cp * layout.dp % (layout.ep * split) != 0) | (model.ffn % split != 0),
        )
        unsplit = (tp > 1) & (layout.sequence_parallel == 0)
        yield "experts need sequence parallelism with TP", unsplit
