"""The memory that training needs on the fullest GPU, at its peak.

    memory = model state + saved activations + logits + workspace

The model state is 16 bytes for each parameter before ZeRO shards it (the chapter, section 2.5.3).
Activations follow Korthikanti et al. (arXiv:2205.05198). No constant in this file is fitted.
"""

from typing import NamedTuple

from mlinfra.amounts import Amount, larger, round_up, smaller, where
from mlinfra.breakdown import Breakdown
from mlinfra.catalog import Model
from mlinfra.formats import FP32
from mlinfra.napkin.activations import boundary_bytes, in_flight, layer_bytes, score_bytes
from mlinfra.napkin.memory import training_state
from mlinfra.planner.components import Components, combined, total
from mlinfra.planner.hardware import USABLE_MEMORY
from mlinfra.planner.training.job import Job
from mlinfra.planner.training.layout import Layout, Recompute

# PyTorch's cross-entropy holds the logits in FP32, their log-softmax, and a gradient.
FP32_LOGIT_COPIES = 3


class StageParameters(NamedTuple):
    """The number of parameters on one GPU of the largest pipeline stage."""

    dense: Amount  # all but the routed experts
    experts: Amount

    @property
    def total(self) -> Amount:
        """Both kinds together."""
        return self.dense + self.experts


def training_memory(job: Job, layout: Layout) -> Breakdown:
    """Estimate the bytes that the fullest GPU holds at its peak."""
    parameters = stage_parameters(job.model, layout)
    memory = model_state(job, layout, parameters) | activation_memory(job, layout, parameters)
    if job.fp32_gradients:
        memory["gradients"] = memory["gradients"] * (FP32.bytes / job.half.bytes)
    if job.stock_kernels:
        # A user who runs out of memory can turn these copies off, so they fill only the spare
        # memory. One byte is left free, so that a rounding error cannot make the layout too large.
        spare = larger(USABLE_MEMORY * job.chip.capacity - total(memory) - 1, 0.0)
        memory["FP32 copies"] = smaller(fp32_copies(job, layout), spare)
    return Breakdown("Memory per GPU", "B", memory)


def layer_parameters(model: Model, tp: Amount) -> Amount:
    """Count the parameters of an average layer on one of `tp` GPUs, without the routed experts."""
    embedding_tables = 1 if model.tied else 2
    norms_and_positions = (model.outer_norms * model.norm_vectors + model.positions) * model.hidden
    outside_layers = embedding_tables * model.embedding_parameters + norms_and_positions
    per_layer = (model.parameters - outside_layers - model.expert_parameters) / model.layers

    # Tensor parallelism splits the matrices, but every GPU has the whole of each norm.
    norms = model.layer_norms * model.norm_vectors * model.hidden
    return (per_layer - norms) / tp + norms


def stage_parameters(model: Model, layout: Layout) -> StageParameters:
    """Count the parameters on one GPU of the largest pipeline stage."""
    layers = round_up(model.layers / layout.pp)
    # In a pipeline, the first stage has the embedding table and the last has the output head.
    tables_without_pipeline = 1 if model.tied else 2
    tables = where(layout.pp == 1, tables_without_pipeline, 1)
    in_tables = tables / layout.tp * model.embedding_parameters
    in_layers = layers * layer_parameters(model, layout.tp)

    in_experts = layers * (model.expert_parameters / model.layers)
    return StageParameters(
        dense=in_layers + in_tables,
        experts=in_experts / (layout.gpus_per_expert * layout.ep),
    )


def model_state(job: Job, layout: Layout, parameters: StageParameters) -> Components:
    """Count the bytes of the trained weights, their gradients and optimizer state on one GPU."""

    def sharded_state(count: Amount, replicas: Amount) -> Components:
        state = training_state(
            job.trained_fraction * count,
            job.half,
            replicas=replicas,
            zero_stage=layout.zero,
            moments=job.moments,
        )
        return dict(state.terms)

    dense = sharded_state(parameters.dense, layout.replicas)
    if not job.model.experts:
        return dense
    # The experts have fewer replicas than the other weights, so ZeRO shards them less.
    return combined(dense, sharded_state(parameters.experts, layout.expert_replicas))


def activation_memory(job: Job, layout: Layout, parameters: StageParameters) -> Components:
    """Count the bytes of activations, logits and workspace on the fullest GPU."""
    tokens = layout.microbatch_tokens(job.sequence)
    layers = job.model.layers / layout.pp
    while_running = running_layer_bytes(job, layout)
    saved_per_layer = _saved_layer_bytes(job, layout, while_running)

    # The first stage saves activations for all the microbatches that are in the pipeline.
    microbatches = layout.microbatches(job.global_batch)
    in_pipeline = in_flight(layout.pp, microbatches, layout.virtual_stages)
    saved = in_pipeline * layers * saved_per_layer

    # The last stage saves them for only one, but it also has the logits and their gradient. So the
    # logits count only as far as they make the last stage fuller than the first.
    # Megatron-LM's loss turns one FP32 copy of them into that gradient.
    gradient_bytes = job.half.bytes if job.stock_kernels else FP32.bytes
    logits_and_gradient = logits_per_gpu(job, layout) * (job.half.bytes + gradient_bytes)
    only_on_first_stage = (in_pipeline - 1) * layers * saved_per_layer
    logits_and_gradient = larger(logits_and_gradient - only_on_first_stage, 0.0)

    # Under TP, the running layer gathers its whole input and the gradient of that input.
    layer_input = boundary_bytes(tokens, job.model.hidden, job.half)
    gathered_input = where(layout.tp > 1, 2 * layer_input, 0.0)
    gathered_state = _unsharded_bytes_per_parameter(job, layout) * parameters.total / layers
    return {
        "activations": saved,  # for the backward pass
        "logits": logits_and_gradient,
        "workspace": while_running + gathered_input + gathered_state,  # for the running layer
    }


def running_layer_bytes(job: Job, layout: Layout) -> Amount:
    """Count the bytes of all the activations of one layer, for one microbatch on one GPU."""
    tokens = layout.microbatch_tokens(job.sequence)
    activations = layer_bytes(
        job.model,
        tokens,
        job.half,
        tp=layout.tp,
        sequence_parallel=layout.sequence_parallel,
        # Tuned kernels save only the FP8 copy of a matmul's input.
        matmul_inputs=None if job.stock_kernels else job.precision,
    )
    return activations + tokens * job.extra_saved_bytes / layout.tp + _score_bytes(job, layout)


def _score_bytes(job: Job, layout: Layout) -> Amount:
    """Count the attention scores before and after the softmax. A fused kernel stores neither."""
    if job.fused_attention:
        return 0.0
    tokens = layout.microbatch_tokens(job.sequence)
    return 2 * score_bytes(job.model, tokens, job.sequence, job.half, tp=layout.tp)


def _saved_layer_bytes(job: Job, layout: Layout, while_running: Amount) -> Amount:
    """Count the bytes that an average layer keeps from its forward pass to its backward pass."""
    # A layer that will be recomputed keeps only its input.
    tokens = layout.microbatch_tokens(job.sequence)
    layer_input = boundary_bytes(tokens, job.model.hidden, job.half)
    layer_input = layer_input / where(layout.sequence_parallel, layout.tp, 1)
    recomputed = layout.recomputed_fraction
    saved = recomputed * layer_input + (1 - recomputed) * while_running

    if job.recomputes_by_operator:
        saved_if_selective = while_running / 2
    else:
        saved_if_selective = while_running - _score_bytes(job, layout)
    return where(layout.recompute == Recompute.SELECTIVE, saved_if_selective, saved)


def _unsharded_bytes_per_parameter(job: Job, layout: Layout) -> Amount:
    """Count what ZeRO holds whole while a layer runs, in bytes for each of its parameters."""
    # From ZeRO 2, the layer's whole gradient exists until it is reduce-scattered.
    trained_bytes = job.trained_fraction * job.half.bytes
    gradient = where(layout.zero >= 2, trained_bytes, 0.0)
    # ZeRO 3 also gathers the weights of two layers: the one that is running, and the next.
    weights = where(layout.zero == 3, 2 * (trained_bytes + job.frozen_bytes), 0.0)
    return gradient + weights


def logits_per_gpu(job: Job, layout: Layout) -> Amount:
    """Count the logits of one microbatch on one GPU: its tokens × its part of the vocabulary."""
    return layout.microbatch_tokens(job.sequence) * job.model.vocab / layout.tp


def fp32_copies(job: Job, layout: Layout) -> Amount:
    """Count the bytes of PyTorch's FP32 copies: of the logits, and in a pipeline of gradients."""
    gradients = where(layout.pp > 1, stage_parameters(job.model, layout).total, 0)
    return FP32.bytes * (FP32_LOGIT_COPIES * logits_per_gpu(job, layout) + gradients)
