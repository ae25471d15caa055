"""The line that starts one replica. The flags are those of vLLM 0.36 and of `llama-server`."""

import math
from typing import Any

from mlinfra import catalog
from mlinfra.catalog.names import model_path
from mlinfra.formats import FP4, FP8, FP16, FP32, INT4, INT8
from mlinfra.planner.report import Launch
from mlinfra.planner.serving.checkpoints import is_gguf
from mlinfra.planner.serving.memory import LOCAL_CONTEXT_STEP, rounded_up
from mlinfra.planner.serving.server import ReplicaLayout, Server
from mlinfra.units import GiB

VLLM_CACHE_TYPES = {
    FP8: "fp8",
    INT8: "int8_per_token_head",
    INT4: "int4_per_token_head",
    FP4: "nvfp4",
}
MEMORY_MARGIN = 1 * GiB  # for our error in vLLM's workspace
ALL_LAYERS = 999  # Every version of llama.cpp takes a large number to mean all of them.


def launch_line(
    server: Server, layout: ReplicaLayout, typed_model: Any, context: int, max_batch: int
) -> Launch | None:
    """Return the line for a replica whose requests have up to `context` tokens.

    It takes up to `max_batch` of them on each copy of attention.
    """
    if server.engine.is_local:
        return llama_server_line(server, typed_model, context, max_batch)
    if server.engine.is_current_vllm:
        return _vllm_line(server, layout, typed_model, context, max_batch)
    return None


def llama_server_line(server: Server, typed_model: Any, context: int, slots: int = 1) -> Launch:
    """Return the line for llama.cpp, with room for so many requests of `context` tokens each."""
    notes = []
    path = model_path(typed_model)
    if path and path.is_file() and server.model is server.given_model and is_gguf(server.model):
        file = str(path)
    else:
        file = "MODEL.gguf"
        notes.append(
            f"MODEL.gguf stands for a GGUF file of {server.model.name} in {server.weights}."
        )

    words = ["llama-server", "--model", file, "--n-gpu-layers", str(ALL_LAYERS)]
    words += ["--ctx-size", str(slots * rounded_up(context, LOCAL_CONTEXT_STEP))]
    words += ["--parallel", str(slots), "--flash-attn", "on"]
    if server.chunk != server.engine.default_limits(server.chip).tokens:
        words += ["--batch-size", str(server.chunk), "--ubatch-size", str(server.chunk)]
    if server.cache != FP16:
        cache_type = "f32" if server.cache == FP32 else server.cache.name.lower()
        words += ["--cache-type-k", cache_type, "--cache-type-v", cache_type]
    if slots > 1:
        notes.append(f"The context is divided evenly among {slots} requests.")
    return Launch(words, "llama.cpp", notes)


def _vllm_line(
    server: Server, layout: ReplicaLayout, typed_model: Any, context: int, max_batch: int
) -> Launch:
    checkpoint, notes = _vllm_checkpoint(server, typed_model)
    words = ["vllm", "serve", *checkpoint]
    if server.weights == FP32:
        words += ["--dtype", "float32"]
    elif FP16 in (server.chip.half, server.weights):
        words += ["--dtype", "float16"]
    if server.cache.bits < FP16.bits:
        words += ["--kv-cache-dtype", VLLM_CACHE_TYPES.get(server.cache.element, "fp8")]

    tp = layout.tp * server.chip.devices
    if tp > 1:
        words += ["--tensor-parallel-size", str(tp)]
    if layout.attention_dp > 1:
        words += ["--data-parallel-size", str(layout.attention_dp)]
    if layout.ep > 1:
        words += ["--enable-expert-parallel"]

    # vLLM starts only if the KV cache can hold one request of the greatest length that it accepts.
    longest = max(context, server.longest_context(layout, max_batch, spare=MEMORY_MARGIN))
    if context < longest != server.model.max_context:
        longest = max(context, 2 ** int(math.log2(longest)))  # a round number
    words += ["--max-model-len", str(longest), "--max-num-seqs", str(max_batch)]
    words += ["--max-num-batched-tokens", str(server.chunk)]
    words += ["--gpu-memory-utilization", f"{server.usable:g}"]
    if not server.engine.cuda_graphs:
        words += ["--enforce-eager"]

    default_batch = server.engine.default_limits(server.chip).requests
    whole_context = server.kv_cache(layout, server.model.max_context or context)
    if whole_context > server.kv_capacity(layout, default_batch):
        notes.append(
            "Keep --max-model-len and --max-num-seqs. With its defaults, vLLM would have too "
            "little memory for the KV cache, and would not start."
        )
    if layout.gpus > server.node.gpus:
        nodes = math.ceil(layout.gpus / server.node.gpus)
        words += ["--nnodes", str(nodes), "--node-rank", "RANK", "--master-addr", "ADDRESS"]
        notes.append(
            f"Run it on each of a replica's {nodes} nodes, with a RANK from 0 and the ADDRESS of "
            "the first node. Add --headless on all but the first."
        )
    return Launch(words, "vLLM 0.36", notes)


def _vllm_checkpoint(server: Server, typed_model: Any) -> tuple[list[str], list[str]]:
    """Return the words that name the checkpoint, and a note if the user must supply its name."""
    model = server.model
    is_converted = not server.as_stored and server.weights.bits < FP16.bits
    # vLLM can quantize a 16-bit checkpoint to FP8 as it loads. Other formats need a checkpoint.
    quantizes_on_load = is_converted and server.weights == FP8 and not model.storage.is_quantized
    flags = ["--quantization", "fp8_per_tensor"] if quantizes_on_load else []

    needs_another = not server.as_stored and not flags
    needs_another = needs_another and (is_converted or model.storage.is_quantized)
    path = model_path(typed_model)
    if not needs_another and (catalog.is_hub_name(typed_model) or (path and path.is_dir())):
        return [str(typed_model), *flags], []

    wanted = f"a checkpoint of {model.name} in {server.weights}" if needs_another else model.name
    if needs_another and server.weights == INT4:
        wanted += ", from AWQ or GPTQ"
    return ["MODEL", *flags], [f"MODEL stands for the hub name or the folder of {wanted}."]
