"""The flags that make Megatron-LM run a layout.

They were checked against Megatron-LM's `training/arguments.py` and Megatron Core 0.16's
`TransformerConfig`. They have not been run on a GPU.
"""

import math
from itertools import groupby

from mlinfra.errors import squash
from mlinfra.formats import BF16
from mlinfra.planner.report import Launch
from mlinfra.planner.training.estimate import StepEstimate
from mlinfra.planner.training.job import Job
from mlinfra.planner.training.layout import Layout, Recompute
from mlinfra.units import show

MEGATRON_VENDORS = ("nvidia", "amd", "")  # A chip with no vendor may be from either.

_SHARDING_STRATEGIES = {2: "optim_grads", 3: "optim_grads_params"}  # by ZeRO stage
_ROUTING_FLAGS = {
    "dropless": "",
    "drop": "--moe-expert-capacity-factor 1.0 --moe-pad-expert-input-to-capacity",
    "balanced": "--moe-router-force-load-balancing",
}


def megatron_launch(step: StepEstimate) -> Launch | None:
    """Return the flags for a step, or None if Megatron-LM would not run it."""
    job = step.job
    layout = step.layout
    if job.stock_kernels or step.faults or squash(job.chip.vendor) not in MEGATRON_VENDORS:
        return None
    flags = [
        f"--seq-length {job.sequence}",
        f"--global-batch-size {job.global_batch}",
        f"--micro-batch-size {layout.micro_batch}",
        *_parallelism_flags(job, layout),
        *_expert_flags(job, layout),
        *_sharding_flags(job, layout),
        *_memory_flags(job, layout),
    ]

    notes = [f"Add these to the model's and the data's flags, and start {layout.gpus:,} processes."]
    if layout.zero < 2 and layout.tp * layout.cp > 1:
        notes.append("On GPUs older than Blackwell, set CUDA_DEVICE_MAX_CONNECTIONS=1.")
    if job.half == BF16 and not job.fp32_gradients:
        # In FP32, the gradients take twice the memory.
        needed = show(step.memory.total + step.memory["gradients"], "B")
        notes.append(
            f"Without --grad-reduce-in-bf16, gradients are in FP32 and each GPU needs {needed}."
        )
    if job.model.experts and job.routing == "balanced":
        notes.append("Forced balance ignores the router. Use it only to measure throughput.")
    return Launch(" ".join(flags).split(), "Megatron-LM", notes)


def _parallelism_flags(job: Job, layout: Layout) -> list[str]:
    flags = [
        f"--tensor-model-parallel-size {layout.tp}",
        f"--pipeline-model-parallel-size {layout.pp}",
    ]
    if layout.cp > 1:
        flags.append(f"--context-parallel-size {layout.cp}")
    if job.model.layers % (layout.pp * layout.virtual_stages):
        flags.append(f"--pipeline-model-parallel-layout {pipeline_layout(job, layout)}")
    elif layout.virtual_stages > 1:
        flags.append(f"--num-virtual-stages-per-pipeline-rank {layout.virtual_stages}")
    if layout.tp > 1 and layout.sequence_parallel:
        flags.append("--sequence-parallel")
        if job.overlap:
            flags.append("--tp-comm-overlap")
    return flags


def pipeline_layout(job: Job, layout: Layout) -> str:
    """Describe uneven chunks in Megatron-LM's notation: E, t and L are embedding, layer and loss.

    The chunks go to the stages in turn. The first ones get the spare layers, so that the last
    stage, which also computes the loss, has the fewest.

    >>> pipeline_layout(Job("llama-3-8b", "h100"), Layout(pp=3, virtual_stages=2))
    'E(t*6|)*2(t*5|)*3t*5L'
    """
    chunks = int(layout.pp * layout.virtual_stages)
    layers, spare = divmod(job.model.layers, chunks)
    all_but_last = [layers + 1] * spare + [layers] * (chunks - spare - 1)
    runs = [f"(t*{size}|)*{len(list(run))}" for size, run in groupby(all_but_last)]
    return f"E{''.join(runs)}t*{layers}L"


def _expert_flags(job: Job, layout: Layout) -> list[str]:
    if not job.model.experts:
        return []
    flags = [
        f"--expert-model-parallel-size {layout.ep}",
        f"--expert-tensor-parallel-size {layout.gpus_per_expert}",
        "--moe-token-dispatcher-type alltoall",
        _ROUTING_FLAGS[job.routing],
    ]
    if job.half == BF16:
        flags.append("--moe-grouped-gemm")
    return flags


def _sharding_flags(job: Job, layout: Layout) -> list[str]:
    flags = []
    is_fp8 = job.precision.bits < job.half.bits
    # FP8 parameters need the distributed optimizer. It can only save memory.
    is_sharded = layout.zero >= 1 or is_fp8
    if is_sharded:
        flags.append("--use-distributed-optimizer")
    if layout.zero >= 2:
        flags.append("--use-megatron-fsdp --ckpt-format fsdp_dtensor --init-model-with-meta-device")
        flags.append(f"--data-parallel-sharding-strategy {_SHARDING_STRATEGIES[int(layout.zero)]}")
    if job.overlap and layout.replicas > 1:
        flags.append("--overlap-grad-reduce")
        if is_sharded:
            flags.append("--overlap-param-gather")
    if is_fp8:
        flags.append("--fp8-format hybrid --fp8-param-gather")
    return flags


def _memory_flags(job: Job, layout: Layout) -> list[str]:
    if job.half == BF16:
        flags = ["--bf16" if job.fp32_gradients else "--bf16 --grad-reduce-in-bf16"]
    else:
        flags = ["--fp16 --accumulate-allreduce-grads-in-fp32" if job.fp32_gradients else "--fp16"]

    flags.append("--cross-entropy-loss-fusion")
    if not job.fused_attention:
        flags.append("--attention-backend unfused")

    if layout.recompute == Recompute.SELECTIVE:
        flags.append("--recompute-granularity selective")
    elif layout.recompute == Recompute.FULL:
        flags.append("--recompute-granularity full --recompute-method uniform")
        flags.append("--recompute-num-layers 1")
    elif layout.recompute == Recompute.HALF:
        chunk_layers = math.ceil(job.model.layers / layout.pp / layout.virtual_stages)
        flags.append("--recompute-granularity full --recompute-method block")
        flags.append(f"--recompute-num-layers {math.ceil(chunk_layers / 2)}")
    return flags
