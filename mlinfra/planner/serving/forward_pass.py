"""The time of one forward pass through a replica, as a sum of named components.

A pass reads the weights once, however many tokens it carries. Reading them takes m seconds, and
multiplying by them takes a seconds. The roofline says that the two together take max(m, a) (the
chapter, section 2.3.2). Real kernels do not overlap the two perfectly, so the planner rounds that
corner to √(m² + a²). The component "weights" is m, and "matmuls" is what the arithmetic adds to it.

Attention, the small operations, kernel launches, collectives and the host's scheduling come on top.
"""

from dataclasses import replace
from typing import NamedTuple

from mlinfra.amounts import Amount, larger, smaller, where
from mlinfra.catalog import H100, Accelerator
from mlinfra.formats import FP32
from mlinfra.napkin import experts, kernels, traffic
from mlinfra.napkin.activations import boundary_bytes, layer_bytes
from mlinfra.napkin.kernels import arithmetic_time, beyond, memory_time
from mlinfra.planner.components import Components, combined, repeated, total
from mlinfra.planner.hardware import matmul_rate, small_kernel_slowdown
from mlinfra.planner.serving.constants import ServingConstants
from mlinfra.planner.serving.server import ReplicaLayout, Server

# With an 8-bit KV cache, attention's matmuls run twice as fast, but its softmax does not. If each
# took half of the time before, the two now take 3/4 of it.
NARROW_ATTENTION_SPEEDUP = 4 / 3

# One process on each node of 8 GPUs returns the tokens of all that node's copies of attention.
COPIES_PER_HOST = 8

# This is the widest expert parallelism in the measured runs. Wider deployments are assumed to
# replicate their most popular experts, and so to be no less balanced.
WIDEST_MEASURED_EP = 8


class ForwardBatch(NamedTuple):
    """The work in one pass: some requests in decode, and some tokens of prefill.

    A prompt may start with tokens whose KV cache exists already, from prefix caching or from its
    earlier chunks. One chunk from position a to position b is therefore
    `ForwardBatch(0, 1, prefill_tokens=b - a, prompt=b, cached_prefix=a)`.
    """

    decode_requests: Amount
    context: float  # the tokens in the KV cache of a request in decode
    prefill_tokens: Amount = 0.0
    prompt: float = 1  # the length of the prompts that the prefill tokens belong to
    cached_prefix: float = 0  # the tokens at the start of each such prompt that need no prefill

    @property
    def tokens(self) -> Amount:
        """The number of tokens that go through the layers."""
        return self.decode_requests + self.prefill_tokens

    @property
    def prompts(self) -> Amount:
        """The number of whole prompts that the prefill tokens add up to."""
        return self.prefill_tokens / (self.prompt - self.cached_prefix)

    @property
    def requests(self) -> Amount:
        """The number of requests that get a token from the output head, and then from the host.

        Of a prompt, only the last token goes through the output head.
        """
        return self.decode_requests + self.prompts

    def per_attention_copy(self, copies: int) -> "ForwardBatch":
        """Return the work of the busiest copy of attention. A single request cannot be split."""
        decode_requests = larger(self.decode_requests / copies, smaller(self.decode_requests, 1))
        return self._replace(
            decode_requests=decode_requests, prefill_tokens=self.prefill_tokens / copies
        )


def static_pass_time(
    server: Server, layout: ReplicaLayout, batch: ForwardBatch, constants: ServingConstants
) -> Components:
    """Estimate the seconds of one pass under static batching, where the host and GPU take turns."""
    on_gpu = gpu_time(server, layout, batch, constants)
    if not server.engine.cuda_graphs:
        on_gpu = _waiting_for_launches(server, on_gpu, constants.eager_launch_time)
    scheduling = scheduling_time(server, layout, batch, constants)
    return repeated(constants.slowdown, on_gpu | {"scheduling": scheduling})


def continuous_pass_time(
    server: Server, layout: ReplicaLayout, batch: ForwardBatch, constants: ServingConstants
) -> Components:
    """Estimate the seconds of one pass in a server that batches continuously.

    A current server replays CUDA graphs, which shortens the fixed times. It also schedules the next
    pass while the GPU runs this one, which hides part of the scheduling.
    """
    engine = server.engine
    if engine.is_local:  # Its host and its GPU take turns, whatever the batching.
        return static_pass_time(server, layout, batch, constants)

    scheduling = scheduling_time(server, layout, batch, constants)
    if engine.is_early:
        # One Python process launches the kernels, and then sends each request its token.
        on_gpu = _early_gpu_time(server, layout, batch, constants)
        requests = batch.per_attention_copy(layout.attention_dp).requests
        exposed = scheduling + requests * constants.early_request_time
    else:
        with_graphs = replace(
            constants,
            launch_time=constants.cuda_graph_factor * constants.launch_time,
            collective_latency=constants.cuda_graph_factor * constants.collective_latency,
        )
        on_gpu = gpu_time(server, layout, batch, with_graphs)

        # A pass with prefill has a new shape each time, so no graph fits it.
        has_no_graph = batch.prefill_tokens > 0 if engine.cuda_graphs else True
        per_layer = where(has_no_graph, constants.eager_launch_time, 0.0)
        on_gpu = _waiting_for_launches(server, on_gpu, per_layer)
        exposed = traffic.felt(scheduling, constants.scheduling_overlap * total(on_gpu))
    return repeated(constants.slowdown, on_gpu | {"scheduling": exposed})


def _early_gpu_time(
    server: Server, layout: ReplicaLayout, batch: ForwardBatch, constants: ServingConstants
) -> Components:
    """Estimate an early server's step. It has no chunked prefill, so prompts get their own pass."""
    decode = batch._replace(prefill_tokens=0.0, decode_requests=larger(batch.decode_requests, 1))
    prefill = batch._replace(decode_requests=0.0, prefill_tokens=larger(batch.prefill_tokens, 1))
    on_gpu: Components = {}
    for work, is_run in ((decode, batch.decode_requests > 0), (prefill, batch.prefill_tokens > 0)):
        one_pass = gpu_time(server, layout, work, constants)
        one_pass = _waiting_for_launches(server, one_pass, constants.early_launch_time)
        on_gpu = combined(on_gpu, repeated(where(is_run, 1.0, 0.0), one_pass))
    return on_gpu


def _waiting_for_launches(server: Server, on_gpu: Components, per_layer: Amount) -> Components:
    """Add the time for which a GPU waits, if it finishes kernels faster than the host starts them.

    More GPUs do not shorten the host's time, so this is a lower limit on the time of a pass.
    """
    waiting = larger(server.model.layers * per_layer - total(on_gpu), 0)
    return combined(on_gpu, {"kernel launches": waiting})


def local_matmul_peak(chip: Accelerator) -> float:
    """Return the peak of llama.cpp's matmuls, which accumulate in 16 bits or in integers.

    Since Ampere, that peak is at least 4 times the FP32 peak. A GeForce card reaches only half of
    it when it accumulates in FP32, which is what the catalog's 16-bit peak assumes.
    """
    peak = chip.peak(chip.half)
    is_since_ampere = chip.knows("compute_capability") and chip.compute_capability >= 8
    if is_since_ampere and chip.supports(FP32):
        return max(peak, 4 * chip.peak(FP32))
    return peak


def _local_constants(server: Server, constants: ServingConstants) -> ServingConstants:
    """Put the constants of llama.cpp's kernels in the place of those of a server's kernels."""
    chip = server.chip
    bandwidth_efficiency = constants.local_bandwidth_efficiency
    if chip.memory_type.startswith("HBM"):  # Its kernels cannot keep such memory busy.
        bandwidth_efficiency = constants.local_hbm_efficiency

    per_layer = constants.local_launch_time
    kv_reread_exponent = constants.kv_reread_exponent
    if server.engine.is_early:  # It had neither CUDA graphs nor FlashAttention.
        per_layer = constants.early_local_launch_time
        kv_reread_exponent = constants.early_local_kv_reread_exponent

    launch_factor: Amount = 1.0
    expert_half_width = constants.expert_half_width
    if chip.vendor == "Apple":
        launch_factor = constants.apple_launch_factor
        expert_half_width = 0.0  # Even narrow experts keep its small matmul units busy.
        per_layer = constants.local_launch_time  # CUDA graphs made no difference to it.

    matmul_throughput = constants.local_matmul_efficiency * local_matmul_peak(chip)
    return replace(
        constants,
        bandwidth_efficiency=bandwidth_efficiency,
        matmul_efficiency=matmul_throughput / matmul_rate(chip, chip.half),
        activation_trips=constants.local_activation_trips,
        kv_reread_exponent=kv_reread_exponent,
        launch_time=launch_factor * per_layer,
        extra_launch_time=launch_factor * constants.local_expert_launch_time,
        expert_half_width=expert_half_width,
    )


def gpu_time(
    server: Server, layout: ReplicaLayout, batch: ForwardBatch, constants: ServingConstants
) -> Components:
    """Estimate the seconds that the GPUs spend on one pass."""
    model = server.model
    chip = server.chip
    if server.engine.is_local:
        # Such an engine gives each GPU some of the layers, so its GPUs take turns and act as one.
        layout = ReplicaLayout()
        constants = _local_constants(server, constants)
    bandwidth = constants.bandwidth_efficiency * chip.bandwidth
    tp = layout.tp
    own_batch = batch.per_attention_copy(layout.attention_dp)

    weights = memory_time(server.weight_bytes.dense / tp, 1, bandwidth)
    arithmetic = dense_matmul_time(server, own_batch, constants) / tp
    activations = layer_bytes(model, own_batch.tokens, chip.half, tp=tp, sequence_parallel=False)
    small_operations = memory_time(activations, constants.activation_trips, bandwidth)
    components = {
        "weights": weights,
        "matmuls": beyond(weights, arithmetic),
        "attention": attention_time(server, tp, own_batch, bandwidth, constants),
        "activations": model.layers * small_operations,
        "kernel launches": launch_time(server, constants),
        "TP communication": tp_communication_time(server, tp, own_batch.tokens, constants),
    }
    if model.experts:
        in_experts = expert_time(server, layout, batch.tokens, bandwidth, constants)
        components = combined(components, in_experts)
    return components


def dense_matmul_time(server: Server, batch: ForwardBatch, constants: ServingConstants) -> Amount:
    """Estimate the seconds for one GPU to multiply by all the weights but the routed experts'."""
    model = server.model
    head_flops = 2 * model.head_weights  # a multiplication and an addition for each weight
    layer_flops = model.matmul_flops() - model.routed_flops - head_flops
    flops = batch.tokens * layer_flops + batch.requests * head_flops
    if server.quantizes_only_experts:
        rate = matmul_rate(server.chip, server.chip.half)
        return arithmetic_time(flops, rate, constants.matmul_efficiency)
    return matmul_time(server, flops, constants.matmul_efficiency, constants.dequantization_rate)


def matmul_time(
    server: Server, flops: Amount, efficiency: Amount, dequantization_rate: Amount
) -> Amount:
    """Estimate the seconds of matmuls whose weights may have to be dequantized first."""
    seconds = arithmetic_time(flops, matmul_rate(server.chip, server.arithmetic), efficiency)
    # A local engine's fitted efficiency already includes its dequantization.
    if not server.dequantizes or server.engine.is_local:
        return seconds

    # Dequantization overlaps with the matmul. It does not use the Tensor Cores, so it is no faster
    # on a chip with a higher peak, and its rate is stated against one fixed chip.
    reference_rate = matmul_rate(H100, H100.half) * H100.half.bits / server.arithmetic.bits
    dequantization = arithmetic_time(flops, reference_rate, efficiency * dequantization_rate)
    return seconds + beyond(seconds, dequantization)


def attention_time(
    server: Server, tp: int, batch: ForwardBatch, bandwidth: Amount, constants: ServingConstants
) -> Amount:
    """Estimate the seconds of attention, for the requests in decode and for the prompts."""
    model = server.model
    rate = tp * matmul_rate(server.chip, server.chip.half)
    if server.cache.bits == 8 and server.arithmetic.bits <= 8:
        rate *= NARROW_ATTENTION_SPEEDUP

    # Decode reads a request's whole KV cache. That is usually the bottleneck, but a latent KV cache
    # is so small that the arithmetic on it can take longer.
    kv_cache = model.kv_bytes_read(batch.context, server.cache, tp)
    reads = kernels.cache_reads(model.heads / model.kv_heads, constants.kv_reread_exponent)
    decode_efficiency = constants.matmul_efficiency * constants.decode_attention_efficiency
    decode_flops = model.decode_attention_flops(batch.context)
    per_decode = larger(
        memory_time(kv_cache, reads, bandwidth),
        arithmetic_time(decode_flops, rate, decode_efficiency),
    )

    # Prefill compares each new token with all those before it. It is compute-bound, unless only a
    # few tokens follow a long cached prefix, which must still be read.
    saved_flops = model.causal_attention_flops(batch.cached_prefix)
    prefill_flops = model.causal_attention_flops(batch.prompt) - saved_flops
    prefill_efficiency = constants.matmul_efficiency * constants.prefill_attention_efficiency
    per_prompt = larger(
        memory_time(model.kv_bytes_read(batch.cached_prefix, server.cache, tp), 1, bandwidth),
        arithmetic_time(prefill_flops, rate, prefill_efficiency),
    )
    return batch.decode_requests * per_decode + batch.prompts * per_prompt


def _fixed_time_slowdown(server: Server) -> float:
    """The kernels of dense models are well tuned on every chip, but those of experts are not."""
    return small_kernel_slowdown(server.chip) if server.model.experts else 1.0


def launch_time(server: Server, constants: ServingConstants) -> Amount:
    """Estimate the seconds that kernels take to start and finish, whatever their size."""
    model = server.model
    latent_layers = model.attention_layers if model.kv_rank else 0
    usual = model.layers * constants.launch_time
    extra = (model.expert_layers + latent_layers) * constants.extra_launch_time
    return _fixed_time_slowdown(server) * (usual + extra)


def tp_communication_time(
    server: Server, tp: int, tokens: Amount, constants: ServingConstants
) -> Amount:
    """Estimate the seconds of the two all-reduces in every layer. Nothing overlaps with them."""
    if tp == 1:
        return 0.0
    activations = boundary_bytes(tokens, server.model.hidden, server.chip.half)
    latency = 2 * _fixed_time_slowdown(server) * constants.collective_latency
    return server.model.layers * (latency + traffic.tensor_traffic(server.links, activations, tp))


def expert_time(
    server: Server,
    layout: ReplicaLayout,
    tokens: Amount,
    bandwidth: Amount,
    constants: ServingConstants,
) -> Components:
    """Estimate the seconds in the routed experts, which get the tokens of the whole replica."""
    model = server.model
    picks = model.experts_per_token
    gpus_per_expert = layout.gpus // layout.ep

    # A GPU reads only the experts that some token has picked.
    read_all = memory_time(server.weight_bytes.routed / layout.gpus, 1, bandwidth)
    picked_fraction = experts.touched_share(tokens, picks, model.experts, constants.expert_skew)
    weights = picked_fraction * read_all

    # Narrow matrices lower the matmuls' efficiency. The cost of having few tokens for an expert is
    # counted already, in the time to read its weights.
    width_per_gpu = model.ffn / gpus_per_expert
    slowdown = experts.grouped_slowdown(1, width_per_gpu, 0, constants.expert_half_width)
    efficiency = constants.matmul_efficiency / (1 + slowdown)
    flops = tokens * model.routed_flops / layout.gpus
    arithmetic = matmul_time(server, flops, efficiency, constants.expert_dequantization_rate)
    matmuls = beyond(weights, arithmetic)

    # Every GPU waits for the one whose experts got the most tokens.
    skew = constants.expert_skew * min(1, WIDEST_MEASURED_EP / layout.ep)
    busiest_load = experts.busiest_load(tokens * picks, model.experts, layout.ep, skew)
    busiest_weights = smaller(weights * busiest_load, read_all)
    busiest_gpu = busiest_weights + beyond(busiest_weights, arithmetic * busiest_load)

    # Each token is copied once for each expert that it picks, and the copies are sorted by expert.
    activations = boundary_bytes(tokens, model.hidden, server.chip.half)
    routing = memory_time(activations * picks / layout.ep, constants.routing_trips, bandwidth)

    # With one copy of attention, every GPU has every token already. With several, one all-to-all
    # sends the tokens to their experts and another brings them back.
    all_to_alls = 2 * model.expert_layers if layout.attention_dp > 1 else 0
    transfer = traffic.expert_traffic(
        server.links, activations / layout.gpus, picks, layout.ep, gpus_per_expert
    )
    return {
        "weights": weights,
        "matmuls": matmuls,
        "routing": model.expert_layers * routing,
        "imbalance": busiest_gpu - (weights + matmuls),
        "EP communication": all_to_alls * (constants.collective_latency + transfer),
    }


def scheduling_time(
    server: Server, layout: ReplicaLayout, batch: ForwardBatch, constants: ServingConstants
) -> Amount:
    """Estimate the seconds for the host to return a pass's tokens and to choose the next batch."""
    copies = 1 if server.engine.is_local else layout.attention_dp
    requests = batch.per_attention_copy(copies).requests
    seconds = min(copies, COPIES_PER_HOST) * requests * constants.request_time
    if server.engine.kind == "python":
        seconds = seconds + (constants.python_step_time + requests * constants.python_request_time)
    return seconds
