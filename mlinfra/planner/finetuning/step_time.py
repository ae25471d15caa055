"""The time of a fine-tuning step: a training step, and what everyday software adds to it."""

from dataclasses import replace

from mlinfra.amounts import Amount
from mlinfra.breakdown import Breakdown
from mlinfra.catalog import PCIE
from mlinfra.napkin import kernels
from mlinfra.napkin.activations import boundary_bytes
from mlinfra.napkin.collectives import transfer_time
from mlinfra.planner.components import repeated, total
from mlinfra.planner.finetuning.constants import FINETUNING, FinetuningConstants
from mlinfra.planner.finetuning.job import FinetuningJob
from mlinfra.planner.finetuning.memory import host_memory
from mlinfra.planner.training.constants import TRAINING, TrainingConstants
from mlinfra.planner.training.job import FORWARD_AND_BACKWARD
from mlinfra.planner.training.layer_time import layer_passes
from mlinfra.planner.training.layout import Layout
from mlinfra.planner.training.memory import running_layer_bytes
from mlinfra.planner.training.step_time import step_time

# Most GPUs sit in a PCIe 4 slot. That has half the bandwidth of the catalog's PCIe 5, and a copy is
# assumed to reach 80% of it.
HOST_BANDWIDTH = PCIE.one_way * 0.4


def finetuning_time(
    job: FinetuningJob, layout: Layout, constants: FinetuningConstants = FINETUNING
) -> Breakdown:
    """Estimate the seconds of one optimizer step."""
    training = step_time(job, layout, _training_constants(job, constants))
    step = dict(training.terms)
    step["dequantization"] = dequantization_time(job, layout, constants)
    if not job.fused_kernels:
        step["unfused operations"] = unfused_operations_time(job, layout, constants)
        # The host launches kernels while the GPU runs them, so the GPU waits only if it is faster.
        launches = unfused_launch_time(job, layout, constants)
        step["waiting for the host"] = kernels.beyond(total(step), launches)

    # Offloaded weights and optimizer state go to the GPU and back in each step. Offloaded
    # activations are copied while the GPU computes, and are taken to cost no time.
    on_host = host_memory(job, layout)
    offloaded = sum(size for name, size in on_host.items() if name != "activations")
    if offloaded:
        step["offloading"] = 2 * transfer_time(offloaded, HOST_BANDWIDTH)
    return Breakdown(training.title, "s", repeated(constants.slowdown, step))


def _training_constants(job: FinetuningJob, constants: FinetuningConstants) -> TrainingConstants:
    """Return the constants of the training step. Stock software has its own memory traffic."""
    if job.stock_kernels:
        return replace(TRAINING, activation_trips=constants.fused_trips)
    return TRAINING


def _layers_per_step(job: FinetuningJob, layout: Layout) -> Amount:
    """Count the times that one GPU runs some layer on some microbatch, in one step."""
    return layout.microbatches(job.global_batch) * job.model.layers / layout.pp


def dequantization_time(
    job: FinetuningJob, layout: Layout, constants: FinetuningConstants
) -> Amount:
    """Estimate the seconds for QLoRA to write out each layer's weights in 16 bits, in each pass."""
    if not job.quantized:
        return 0.0
    layer_weights = job.quantized_parameters / job.model.layers * job.half.bytes
    dequantized = _layers_per_step(job, layout) * layer_passes(layout) * layer_weights
    return kernels.memory_time(dequantized, constants.dequantization_trips, job.chip.bandwidth)


def unfused_operations_time(
    job: FinetuningJob, layout: Layout, constants: FinetuningConstants
) -> Amount:
    """Estimate the seconds of further memory traffic, when each small operation is a kernel."""
    # The constant is for a forward and a backward pass. Recomputation adds one more forward pass.
    repeats = (FORWARD_AND_BACKWARD + layout.recomputed_fraction) / FORWARD_AND_BACKWARD
    activations = _layers_per_step(job, layout) * running_layer_bytes(job, layout) * repeats
    tokens = layout.microbatches(job.global_batch) * layout.microbatch_tokens(job.sequence)
    logits = boundary_bytes(tokens, job.model.vocab, job.half)
    return kernels.memory_time(activations + logits, constants.unfused_trips, job.chip.bandwidth)


def unfused_launch_time(
    job: FinetuningJob, layout: Layout, constants: FinetuningConstants
) -> Amount:
    """Estimate the seconds for the host to launch all those kernels."""
    seconds = _layers_per_step(job, layout) * layer_passes(layout) * constants.unfused_launch_time
    # Dequantization is taken to double the number of kernels.
    return 2 * seconds if job.quantized else seconds
