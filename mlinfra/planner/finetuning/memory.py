"""The memory that fine-tuning needs on one GPU, at its peak.

The counts are those of `training.memory`. This file adds what matters on a single small GPU: which
tensors are alive at the same time, which are offloaded, and what the runtime itself takes.
"""

from mlinfra.breakdown import Breakdown
from mlinfra.napkin.activations import mlp_width
from mlinfra.planner.finetuning.job import FinetuningJob
from mlinfra.planner.training.layout import Layout, Recompute
from mlinfra.planner.training.memory import (
    activation_memory,
    fp32_copies,
    logits_per_gpu,
    model_state,
    running_layer_bytes,
    stage_parameters,
)
from mlinfra.units import GiB

# These are round figures, and are not fitted.
CUDA_CONTEXT = 0.75 * GiB  # what the driver and its libraries take
FRAGMENTATION = 0.1  # what PyTorch's allocator reserves beyond the tensors, as a fraction of them
NCCL_BUFFERS = 1 * GiB  # what communication takes, if there are several GPUs
LOSS_CHUNKS = 16  # the fewest pieces into which a chunked loss cuts the tokens
LARGEST_CHUNK = 2048  # tokens

RESIDENT_LAYERS = 2  # of an offloaded tensor: the layer that is running, and the one arriving


# The tensors that each choice of `offload` keeps on the host. Gradients and optimizer state follow
# their weights.
OFFLOADED_TENSORS = {
    "weights": ("frozen weights", "trained weights", "adapters", "gradients", "optimizer"),
    "optimizer": ("optimizer",),
    "activations": ("activations",),
}

Tensors = dict[str, float]  # bytes, by the name that a `Breakdown` displays


def finetuning_memory(job: FinetuningJob, layout: Layout) -> Breakdown:
    """Estimate the bytes that a GPU must have: its tensors, and what the runtime takes."""
    tensors = peak_tensors(job, layout)
    runtime = outside_pytorch(layout) + FRAGMENTATION * sum(tensors.values())
    return Breakdown("Memory per GPU", "B", tensors | {"runtime": runtime})


def outside_pytorch(layout: Layout) -> float:
    """Count the bytes that PyTorch's allocator does not see."""
    return CUDA_CONTEXT + (NCCL_BUFFERS if layout.gpus > 1 else 0)


def peak_tensors(job: FinetuningJob, layout: Layout) -> Tensors:
    """Count the tensors that are on the GPU at the peak, which is when the loss is computed.

    Their sum is what PyTorch calls "allocated".
    """
    tensors = _all_tensors(job, layout)
    resident_fraction = min(1, RESIDENT_LAYERS / job.model.layers)
    for name in _offloaded(job, tensors):
        tensors[name] *= resident_fraction

    # A layer is recomputed only after the loss has been freed, so it can use the loss's memory.
    loss = tensors["logits"] + tensors["FP32 logits"]
    shared_with_loss = min(_backward_layer_bytes(job, layout), loss)
    tensors["workspace"] = max(tensors["workspace"] - shared_with_loss, 0)

    # With no accumulation, the gradients appear as the activations are freed, and use their memory.
    accumulates = layout.microbatches(job.global_batch) > 1
    if job.method == "full" and not accumulates and not job.step_in_backward:
        freed = tensors["activations"] + loss
        tensors["gradients"] = max(tensors["gradients"] - freed, 0)
    return tensors


def host_memory(job: FinetuningJob, layout: Layout) -> Tensors:
    """Count the tensors that one GPU keeps in its host's memory."""
    return _offloaded(job, _all_tensors(job, layout))


def _offloaded(job: FinetuningJob, tensors: Tensors) -> Tensors:
    names = {name for choice in job.offload for name in OFFLOADED_TENSORS[choice]}
    return {name: size for name, size in tensors.items() if name in names}


def _all_tensors(job: FinetuningJob, layout: Layout) -> Tensors:
    """Count every tensor in full, wherever it is kept."""
    parameters = stage_parameters(job.model, layout)
    training = model_state(job, layout, parameters) | activation_memory(job, layout, parameters)

    frozen_weights = job.frozen_bytes * float(parameters.total)
    if layout.zero == 3:
        frozen_weights /= float(layout.replicas)

    gradients = float(training["gradients"])
    if job.step_in_backward:  # Only the running layer's gradients exist.
        gradients /= job.model.layers

    saved = float(training["activations"])
    if layout.recompute == Recompute.FULL:
        saved *= job.saved_input_bytes / job.half.bytes

    logits = 0.0
    fp32_logits = 0.0
    if layout.pp == 1:  # In a pipeline the fullest stage is the first, and it computes no loss.
        # The 16-bit gradient of the logits reuses the memory of one of their FP32 copies.
        logits = float(logits_per_gpu(job, layout)) * job.half.bytes
        fp32_logits = float(fp32_copies(job, layout))
    if job.chunked_loss:  # The head and the loss run together, so only one chunk has logits.
        chunks = max(LOSS_CHUNKS, float(layout.microbatch_tokens(job.sequence)) / LARGEST_CHUNK)
        logits /= chunks
        fp32_logits /= chunks

    return {
        "frozen weights": frozen_weights,
        "trained weights" if job.method == "full" else "adapters": float(training["weights"]),
        "gradients": gradients,
        "optimizer": float(training["master weights"] + training["Adam moments"]),
        "activations": saved,
        "workspace": float(training["workspace"]) + _gradient_bytes(job, layout),
        "logits": logits,
        "FP32 logits": fp32_logits,
    }


def _gradient_bytes(job: FinetuningJob, layout: Layout) -> float:
    """Count the gradients in the running layer: of its input, its output and the MLP's middle."""
    values = 2 * job.model.hidden + mlp_width(job.model)
    return float(layout.microbatch_tokens(job.sequence) / layout.tp * values * job.half.bytes)


def _backward_layer_bytes(job: FinetuningJob, layout: Layout) -> float:
    """Count the activations of the running layer with their gradients."""
    return float(running_layer_bytes(job, layout)) + _gradient_bytes(job, layout)
