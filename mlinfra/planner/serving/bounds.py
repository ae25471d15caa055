"""Physical bounds on inference: the work that a request needs, at the chip's peaks.

They assume that every byte moves at the peak bandwidth, that every FLOP runs at the peak, that the
two overlap perfectly, and that nothing else takes any time. No software can beat them.
"""

import math

from mlinfra.planner.serving.batching import mean_context
from mlinfra.planner.serving.forward_pass import local_matmul_peak
from mlinfra.planner.serving.server import Server


def _peak(server: Server) -> float:
    if server.engine.is_local:
        return local_matmul_peak(server.chip)
    return server.chip.peak(server.arithmetic)


def _prefill_flops(server: Server, prompt: float, cached: int) -> float:
    """Count the FLOPs of a prompt, of which only the last token goes through the output head."""
    model = server.model
    head_flops = 2 * model.head_weights
    matmuls = (prompt - cached) * (model.matmul_flops() - head_flops) + head_flops
    attention = model.causal_attention_flops(prompt) - model.causal_attention_flops(cached)
    return float(matmuls + attention)


def _weights_of_one_token(server: Server) -> float:
    """Count the bytes of the weights that a pass reads, however few tokens it carries."""
    model = server.model
    picked = model.experts_per_token / model.experts if model.experts else 0
    return server.weight_bytes.dense + picked * server.weight_bytes.routed


def _gpus_at_once(server: Server, gpus: int) -> int:
    return 1 if server.engine.is_local else gpus  # llama.cpp's GPUs take turns.


def least_ttft(server: Server, gpus: int, prompt: float, cached: int = 0) -> float:
    """Return the lower bound of the time to first token on a replica of so many GPUs."""
    arithmetic = _prefill_flops(server, prompt, cached) / _peak(server)
    reading = _weights_of_one_token(server) / server.chip.bandwidth
    return max(arithmetic / gpus, reading / _gpus_at_once(server, gpus))


def least_tpot(server: Server, gpus: int, prompt: float, output: float) -> float:
    """Return the lower bound of the time per output token, which is that of a lone request."""
    kv_cache = float(server.model.kv_bytes_read(mean_context(prompt, output), server.cache))
    bandwidth = _gpus_at_once(server, gpus) * server.chip.bandwidth
    return (_weights_of_one_token(server) + kv_cache) / bandwidth


def least_gpu_seconds(server: Server, prompt: float, output: float, cached: int = 0) -> float:
    """Return the lower bound of the GPU time of one request, at any batch size.

    A large batch shares the reading of the weights, but not its FLOPs or its KV cache.
    """
    model = server.model
    context = mean_context(prompt, output)
    decode_flops = (output - 1) * float(model.matmul_flops() + model.attention_flops(context))
    kv_reads = (output - 1) * float(model.kv_bytes_read(context, server.cache))
    arithmetic = (_prefill_flops(server, prompt, cached) + decode_flops) / _peak(server)
    return max(arithmetic, kv_reads / server.chip.bandwidth)


def least_gpus(server: Server, rate: float, prompt: float, output: float, cached: int = 0) -> int:
    """Return the lower bound of the GPUs that serve `rate` requests per second."""
    for_the_work = rate * least_gpu_seconds(server, prompt, output, cached)
    for_the_weights = server.size / server.chip.capacity
    return math.ceil(max(for_the_work, for_the_weights))
