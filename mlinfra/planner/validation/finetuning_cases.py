"""The fine-tuning run that a row describes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from mlinfra.amounts import Amount
from mlinfra.catalog import Model
from mlinfra.errors import InputError, squash
from mlinfra.formats import FP8, FP32, NF4
from mlinfra.planner.components import Components
from mlinfra.planner.finetuning.adapters import adapted_matrices
from mlinfra.planner.finetuning.estimate import finetuning_caveats
from mlinfra.planner.finetuning.inputs import FinetuningInputs, finetuning_variant
from mlinfra.planner.finetuning.job import FinetuningJob
from mlinfra.planner.finetuning.memory import finetuning_memory, outside_pytorch, peak_tensors
from mlinfra.planner.finetuning.step_time import finetuning_time
from mlinfra.planner.kinds import check_counts, split_names
from mlinfra.planner.training.layout import Layout
from mlinfra.planner.validation.cases import format_in, model_in, node_in
from mlinfra.planner.validation.rows import MeasurementRow
from mlinfra.planner.validation.training_cases import TrainingCase

LAYERS_PER_VIRTUAL_STAGE = 2  # assumed in a pipeline, because no column states it


@dataclass(frozen=True)
class FinetuningCase(TrainingCase):
    """A fine-tuning run. Its throughput is in tokens per second per GPU."""

    lower_bound_name = "FLOPs at peak"

    job: FinetuningJob
    memory_kind: str

    @property
    def variant(self) -> str:
        return finetuning_variant(self.job.method, int(self.layout.gpus))

    @property
    def memory(self) -> float:
        """The bytes of the kind that the row measured: allocated, reserved or the whole device."""
        if re.search("alloc|active", self.memory_kind):
            return sum(peak_tensors(self.job, self.layout).values())
        whole_device = float(finetuning_memory(self.job, self.layout).total)
        if re.search("smi|device|total|process", self.memory_kind):
            return whole_device
        return whole_device - outside_pytorch(self.layout)

    def components(self, constants: Any) -> Components:
        return dict(finetuning_time(self.job, self.layout, constants).terms)

    def lower_bound(self) -> Amount:
        return self.tokens * self.job.flops_per_token / self.job.peak

    def caveats(self) -> list[str]:
        return finetuning_caveats(self.job, self.layout)


def finetuning_case(row: MeasurementRow) -> FinetuningCase:
    """Read the run in a row. A saving that it leaves blank is assumed only if the run needs it."""
    model = model_in(row)
    node = node_in(row)
    stated_precision = format_in(row, "precision")
    is_narrow = stated_precision is not None and stated_precision.bits < 16
    precision = FP8 if is_narrow and node.accelerator.supports(FP8) else None
    # Only software like Megatron-LM has TP, PP or FP8.
    is_tuned = bool(row.count("tp") or row.count("pp") or precision)

    stated = _inputs_in(row, model, is_tuned)
    base_layout = _layout_in(row, model, stated, is_tuned)
    base_weights = format_in(row, "base_weights")
    if not base_weights or base_weights.bits != (8 if stated.method == "qlora" else 32):
        base_weights = NF4

    for inputs in _with_more_savings(row, stated):
        layout = replace(base_layout, recompute="full" if inputs.checkpointing else "none")
        job = FinetuningJob(inputs, node, layout, precision=precision, base_weights=base_weights)
        if finetuning_memory(job, layout).total <= job.chip.capacity:
            break

    used: dict[str, Any] = {}
    if inputs.method != "full":
        used |= {"rank": inputs.rank, "targets": "all"}
    used["optimizer"] = inputs.optimizer
    used["checkpointing"] = inputs.checkpointing
    used["chunked_loss"] = inputs.chunked_loss
    assumed = [f"{column} {value}" for column, value in used.items() if not row.text(column)]
    return FinetuningCase(job, layout, assumed, squash(row.text("memory_kind")))


def _inputs_in(row: MeasurementRow, model: Model, is_tuned: bool) -> FinetuningInputs:
    """Read the inputs that a row states, or that its software implies."""
    method = _method_in(row)
    kernels = "stock"
    if squash(row.text("kernels")) in ("stock", "fused", "tuned"):
        kernels = squash(row.text("kernels"))
    elif is_tuned:
        kernels = "tuned"
    elif row.flag("compiled") or row.flag("chunked_loss"):  # Liger brings both.
        kernels = "fused"
    also_trained = squash(row.text("also_trained"))
    tables = {"embedding": "embe" in also_trained, "head": "head" in also_trained}
    # Software that compiles its kernels uses the second version of FSDP, whatever it calls it.
    is_first_fsdp = squash(row.text("sharding")) in ("fsdp", "fsdp1") and not row.flag("compiled")
    arguments = {
        "model": model,
        "method": method,
        "sequence": row.required_count("seq_len"),
        "batch": row.count("micro_batch") or 1,
        "accumulation": row.count("accumulation") or 1,
        "rank": row.count("rank") or None,
        "targets": _targets_in(row, model),
        "also_train": [table for table in tables if tables[table]],
        "optimizer": _optimizer_in(row, method, is_tuned),
        "kernels": kernels,
        "offload": _offload_in(row),
        "quantize_experts": True,  # Otherwise QLoRA saves almost nothing on a mixture of experts.
        "sharding": "fsdp" if is_first_fsdp else "fsdp2",
    }
    return FinetuningInputs.from_arguments(arguments)


def _method_in(row: MeasurementRow) -> str:
    method = squash(row.text("method"))
    if method.startswith("full"):
        return "full"
    method = method.replace("dora", "lora")  # DoRA adds only one vector to each adapter.
    base_weights = format_in(row, "base_weights")
    is_quantized = base_weights is not None and base_weights.bits < 16
    return "qlora" if method == "lora" and is_quantized else method


def _targets_in(row: MeasurementRow, model: Model) -> tuple[str, ...]:
    """Read the matrices that have adapters. If any is unknown, all of them are assumed."""
    targets = split_names(re.sub(r"(?i)\bproj\b", "o", row.text("targets")))
    try:
        adapted_matrices(model, targets)
    except InputError:
        return ("all",)
    return targets


def _named_zero_stage(row: MeasurementRow) -> int | None:
    """Read a stage such as the 2 of "DeepSpeed ZeRO-2". The 2 of "FSDP2" is only a version."""
    sharding = squash(row.text("sharding"))
    stage = re.search("[123]", sharding)
    return int(stage[0]) if stage and "fsdp" not in sharding else None


def _zero_stage_in(row: MeasurementRow) -> int:
    is_fully_sharded = re.search("[fh]sdp|deepspeed", squash(row.text("sharding")))
    return _named_zero_stage(row) or (3 if is_fully_sharded else 0)


def _optimizer_in(row: MeasurementRow, method: str, is_tuned: bool) -> str:
    """Choose the variant of AdamW that has as much state as the row's optimizer."""
    optimizer = squash(row.text("optimizer"))
    if re.search("8|sgd|lion|adafactor", optimizer):  # None keeps over two bytes for a weight.
        return "adamw-8bit"
    # PyTorch keeps AdamW's state in the format of the weights. DeepSpeed and Megatron-LM keep it in
    # FP32, and so does peft, whose adapters are in FP32.
    uses_deepspeed = _named_zero_stage(row) is not None
    uses_peft = method != "full" and not row.flag("compiled")
    has_fp32_weights = FP32 in (format_in(row, "precision"), format_in(row, "base_weights"))
    if uses_deepspeed or is_tuned or uses_peft or has_fp32_weights or "32" in optimizer:
        return "adamw"
    return "adamw-16bit"


def _offload_in(row: MeasurementRow) -> list[str]:
    offload = squash(row.text("offload"))
    if not offload and "offload" in squash(row.text("sharding")):
        offload = "cpu"
    offloaded = []
    if "activation" in offload:
        offloaded.append("activations")
    if re.search("optim|cpu|^(1|yes|true)$", offload) or "paged" in squash(row.text("optimizer")):
        offloaded.append("optimizer")
    if re.search("param|weight", offload) or ("cpu" in offload and _zero_stage_in(row) == 3):
        offloaded.append("weights")
    return offloaded


def _layout_in(
    row: MeasurementRow, model: Model, inputs: FinetuningInputs, is_tuned: bool
) -> Layout:
    gpus = row.count("gpus") or 1
    tp = row.count("tp") or 1
    pp = row.count("pp") or 1
    check_counts(gpus=gpus, tp=tp, pp=pp)
    if gpus % (tp * pp) or pp > model.layers:
        raise InputError(f"tp × pp must divide the {gpus:,} gpus, and pp be at most the layers.")

    zero = _zero_stage_in(row)
    if is_tuned:  # Megatron-LM's distributed optimizer is ZeRO 1.
        zero = max(zero, 1)
    virtual_stages = max(1, model.layers // pp // LAYERS_PER_VIRTUAL_STAGE) if pp > 1 else 1
    return Layout(
        tp=tp,
        pp=pp,
        dp=gpus // (tp * pp),
        zero=zero,
        virtual_stages=virtual_stages,
        micro_batch=inputs.batch,
    )


def _with_more_savings(row: MeasurementRow, inputs: FinetuningInputs) -> Iterator[FinetuningInputs]:
    """Generate each way to fill in a row's blank savings, starting with none of them."""

    def possible_values(column: str) -> list[bool]:
        stated = row.flag(column)
        return [False, True] if stated is None else [stated]

    optimizers = [inputs.optimizer]
    if not squash(row.text("optimizer")):
        optimizers.append("adamw-8bit")
    chunked_losses = possible_values("chunked_loss")
    if row.flag("compiled"):  # Software that compiles its kernels also chunks its loss by default.
        chunked_losses = chunked_losses[-1:]

    # The last of these varies fastest, because it is the saving that people try first.
    for step_in_backward, optimizer, chunked_loss, checkpointing in product(
        possible_values("optimizer_in_backward"),
        optimizers,
        chunked_losses,
        possible_values("checkpointing"),
    ):
        yield replace(
            inputs,
            step_in_backward=step_in_backward,
            optimizer=optimizer,
            chunked_loss=chunked_loss,
            checkpointing=checkpointing,
        )
