"""What is to be served: a model, its formats and its engine, and how a replica uses its GPUs."""

from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from mlinfra import catalog
from mlinfra.amounts import positive
from mlinfra.breakdown import Breakdown
from mlinfra.catalog import ATTENTION, ROUTED_EXPERTS, Hardware, Model, NameOrPath, WeightBytes
from mlinfra.catalog.models.layers import Layer
from mlinfra.errors import InputError
from mlinfra.formats import FP8, FP32, INT4, MXFP4, Format, number_format
from mlinfra.planner import kinds
from mlinfra.planner.hardware import USABLE_MEMORY, hardware_caveats, links_of, node_of
from mlinfra.planner.serving import checkpoints, memory
from mlinfra.planner.serving.engines import Engine
from mlinfra.units import show

# The chips in data/serving.csv.
# fmt: off
MEASURED_CHIPS = (
    "a100", "a100-40gb", "a100-pcie", "a40", "b200", "gb200", "gh200", "h100", "h100-pcie", "h200",
    "l40s", "mi300x", "rtx-3080", "rtx-3090", "rtx-4000-ada", "rtx-4070-ti", "rtx-4080", "rtx-4090",
    "rtx-5000-ada", "rtx-6000-ada", "rtx-a6000", "a10", "t4", "dgx-spark", "m2-ultra",
)
# fmt: on


@dataclass(frozen=True)
class ReplicaLayout:
    """How one replica uses its GPUs.

    Attention runs as `attention_dp` copies, and each copy has its own requests. The experts are
    divided into `ep` groups. Tensor parallelism splits each copy, and each group, over its GPUs.
    """

    gpus: int = 1
    ep: int = 1
    attention_dp: int = 1

    def __post_init__(self) -> None:
        kinds.check_counts(tp=self.gpus, ep=self.ep, attention_dp=self.attention_dp)
        if self.gpus % self.ep or self.gpus % self.attention_dp:
            raise InputError(f"`ep` and `attention_dp` must divide the replica's {self.gpus} GPUs.")

    @property
    def tp(self) -> int:
        """The number of GPUs that share one copy of attention."""
        return self.gpus // self.attention_dp

    def __str__(self) -> str:
        text = f"TP {self.tp}"
        if self.attention_dp > 1:
            text += f" × attention DP {self.attention_dp}"
        if self.ep > 1:
            text += f", EP {self.ep}"
        return text


class Server:
    """A model to serve on some hardware. Each may be a name, a file or a catalog object.

    `weights` is a number format or a GGUF type, and by default the one that the model is stored in.
    `weights_size` is the size of a quantized file with its scales. `arithmetic` is the format of
    the matmuls, and `cache` is that of the KV cache.

    `engine` is "compiled", "python" or "local", or the name of an engine of one of those kinds,
    which may end in its version. A step holds at most `chunk` prompt tokens and `max_batch`
    requests, and the engine may fill the fraction `usable` of a GPU's memory. These three are by
    default what the engine would choose.
    """

    def __init__(
        self,
        model: NameOrPath | Model,
        hardware: NameOrPath | Hardware,
        *,
        weights: str | Format | None = None,
        cache: str | Format | None = None,
        engine: str | Engine = "vLLM",
        weights_size: float | None = None,
        arithmetic: str | Format | None = None,
        chunk: int | str | None = None,
        max_batch: int | None = None,
        usable: float | None = None,
    ) -> None:
        self.given_model = catalog.model(model)
        self.node = node_of(hardware)
        self.chip = self.node.accelerator
        self.links = links_of(self.node)
        self.engine = engine if isinstance(engine, Engine) else Engine.named(engine)

        limits = self.engine.default_limits(self.chip)
        self.chunk: int = kinds.TOKEN_LENGTH.read(
            "chunk", limits.tokens if chunk is None else chunk
        )
        self.max_batch: int = kinds.COUNT.read("max_batch", max_batch or limits.requests)
        self.usable = usable or (1.0 if self.engine.is_local else USABLE_MEMORY)

        weights = checkpoints.read_format(weights) if weights else None
        cache = checkpoints.read_format(cache) if cache else None
        if (unread := self.given_model.storage.unread) and not weights:
            raise InputError(f"{unread} Give `weights`, to say which format to assume.")
        if self.engine.is_local:
            self._load_as_gguf(weights, cache)
        else:
            self._load_for_a_server(weights, cache)
        self.weight_bytes = self._count_weight_bytes(weights_size)
        self.arithmetic = number_format(arithmetic or self._default_arithmetic())
        self.chip.peak(self.arithmetic)  # This refuses a format that the chip lacks.

    def _load_as_gguf(self, weights: str | Format | None, cache: str | Format | None) -> None:
        self.model = checkpoints.as_gguf(self.given_model, weights)
        storage = self.model.storage
        self.as_stored = storage.is_quantized
        self.weights = storage.weights if storage.is_quantized else storage.rest
        self.cache = checkpoints.local_cache_format(cache)

    def _load_for_a_server(self, weights: str | Format | None, cache: str | Format | None) -> None:
        self.model = self.given_model
        keeps_gguf_file = checkpoints.is_gguf(self.model) and weights is None
        if isinstance(weights, str) or isinstance(cache, str) or keeps_gguf_file:
            raise InputError(
                f"GGUF is llama.cpp's format, and not {self.engine.name}'s. "
                "Give llama.cpp as the `engine`, or a format such as int4 as the `weights`."
            )
        self.as_stored = self._uses_checkpoint_format(weights)
        self.weights = self.model.storage.weights if self.as_stored else weights or self.chip.half
        self.cache = cache or self._default_cache(weights)

    def _uses_checkpoint_format(self, requested: Format | None) -> bool:
        """Decide whether the checkpoint is quantized, and is served as it is."""
        storage = self.model.storage
        is_quantized = storage.is_quantized and not checkpoints.is_gguf(self.model)
        return is_quantized and requested in (None, storage.weights, storage.weights.element)

    def _count_weight_bytes(self, file_size: float | None) -> WeightBytes:
        fmt = checkpoints.GROUPED_INT4 if self.weights == INT4 else self.weights
        counted = self.model.weight_bytes(None if self.as_stored else fmt)
        if file_size is None:
            return counted
        positive(weights_size=file_size)
        return WeightBytes(*(part * file_size / sum(counted) for part in counted))

    def _default_arithmetic(self) -> Format:
        """Multiply in the weights' format if it is a float that the chip has, or else 16 bits."""
        wanted = None
        if self.as_stored:
            wanted = self.model.storage.arithmetic
        elif self.weights == FP32 or (self.weights.exponent_bits and self.weights.bits < 16):
            wanted = self.weights
        return wanted if wanted and self.chip.supports(wanted) else self.chip.half

    def _default_cache(self, requested: Format | None) -> Format:
        """Use the checkpoint's format, or else 16 bits.

        TensorRT-LLM's recipes for FP8 and FP4 weights are the exception: they include an FP8 cache.
        """
        if self.as_stored and self.model.storage.cache:
            return self.model.storage.cache
        is_float = requested is not None and self.weights.exponent_bits > 0
        is_narrow = is_float and (self.weights.bits == 8 or self._default_arithmetic().bits == 4)
        return FP8 if is_narrow and self.engine.kind == "compiled" else self.chip.half

    @property
    def family(self) -> str:
        """The kind of inference. Each kind has its own measured error and 80% range."""
        return self.engine.kind

    @property
    def size(self) -> float:
        """The bytes of all the weights."""
        return sum(self.weight_bytes)

    @property
    def dequantizes(self) -> bool:
        """Whether the matmul kernels must convert the weights to a wider format as they run."""
        return self.weights.bits < self.arithmetic.bits

    @property
    def quantizes_only_experts(self) -> bool:
        """Whether the checkpoint leaves all but its experts in 16 bits, as gpt-oss does."""
        storage = self.model.storage
        return (
            self.as_stored
            and storage.quantizes(ROUTED_EXPERTS)
            and not storage.quantizes(ATTENTION)
        )

    # Memory. Each figure is for one GPU of a replica.

    def weights_per_gpu(self, layout: ReplicaLayout) -> float:
        """Count the bytes of weights. Each copy of attention has all but the experts."""
        experts = self.weight_bytes.routed
        others = self.size - experts
        if self.engine.is_local and not self.chip.knows("unified_memory"):
            others -= self.weight_bytes.embedding  # llama.cpp leaves it in the CPU's memory.
        if self.engine.kind == "python" and self.weights == MXFP4 and self.model.experts:
            experts *= memory.mxfp4_padding(self.model, layout.gpus // layout.ep)
        return others / layout.tp + experts / layout.gpus

    def workspace(self, layout: ReplicaLayout, requests: int) -> float:
        """Count the bytes set aside for steps of up to so many requests on a copy of attention."""
        if self.engine.is_local:
            return memory.local_workspace(self.model, self.chunk, self.chip.knows("unified_memory"))
        devices = self.chip.devices
        for_the_driver = memory.DRIVER_FRACTION * self.chip.capacity
        return for_the_driver + devices * memory.server_workspace(
            self.model, devices * layout.tp, devices * layout.gpus, self.chunk, requests
        )

    def kv_capacity(self, layout: ReplicaLayout, requests: int | None = None) -> float:
        """Count the bytes left for the KV cache, if a step may hold so many `requests`.

        By default that is `max_batch`. The result is negative if the engine would not start.
        """
        workspace = self.workspace(layout, requests or self.max_batch)
        return self.usable * self.chip.capacity - self.weights_per_gpu(layout) - workspace

    def kv_cache(self, layout: ReplicaLayout, context: float, requests: int = 1) -> float:
        """Count the bytes of KV cache for some requests of `context` tokens each."""
        tp = layout.tp
        stages = 1
        if self.engine.is_local:  # Each GPU has some of the layers, with all their heads.
            tp, stages = 1, layout.gpus
            context = memory.rounded_up(context, memory.LOCAL_CONTEXT_STEP)

        # While a chunk is prefilled, a layer with a sliding window holds the window and the chunk.
        beyond_windows = 0.0
        for layer, count in self.distinct_layers.items():
            block = layer.attention
            if block and block.window and not block.shares_cache:
                tokens = min(max(context - block.window, 0), self.chunk)
                beyond_windows += count * tokens * block.cached(tp) * self.cache.bytes
        kept = requests * float(self.model.kv_bytes(context, self.cache, tp))
        return (kept + beyond_windows) / stages

    @cached_property
    def distinct_layers(self) -> Counter[Layer]:
        """Each kind of layer in the model, and how many there are of it."""
        return Counter(self.model.stack)

    def memory(self, layout: ReplicaLayout, context: float, requests: int = 1) -> Breakdown:
        """Count the bytes in use when a copy of attention has so many requests of one length."""
        for_a_chunk = self.kv_cache(layout, context, requests=0)
        components = {
            "weights": self.weights_per_gpu(layout),
            "KV cache": self.kv_cache(layout, context, requests) - for_a_chunk,
            "workspace": self.workspace(layout, requests) + for_a_chunk,
        }
        return Breakdown("Memory per GPU", "B", components)

    def fits(self, layout: ReplicaLayout, context: float, requests: int = 1) -> bool:
        """Return whether a copy of attention can hold so many requests of `context` tokens."""
        return self.kv_cache(layout, context, requests) <= self.kv_capacity(layout, requests)

    def largest_batch(self, layout: ReplicaLayout, context: float) -> int:
        """Count the requests of `context` tokens that the memory of a whole replica can hold."""
        reserved = self.kv_cache(layout, context, requests=0)
        per_request = self.kv_cache(layout, context) - reserved
        most = int((self.kv_capacity(layout, 1) - reserved) // per_request)

        # The workspace grows with the batch too, so somewhat fewer may fit.
        def overflows(requests: int) -> bool:
            return reserved + requests * per_request > self.kv_capacity(layout, requests)

        return layout.attention_dp * bisect_right(range(1, most + 1), False, key=overflows)

    def batch_limit(self, layout: ReplicaLayout, context: float) -> int:
        """Count the requests that memory and the engine allow on one copy of attention.

        Each request needs a token of the step, so the chunk is a limit too.
        """
        in_memory = self.largest_batch(layout, context) // layout.attention_dp
        return min(in_memory, self.max_batch, self.chunk)

    def longest_context(self, layout: ReplicaLayout, max_batch: int = 1, spare: float = 0) -> int:
        """Count the tokens of the longest request that fits, with so many bytes to `spare`."""
        capacity = self.kv_capacity(layout, max_batch) - spare
        lengths = range(1, (self.model.max_context or kinds.MAX_COUNT) + 1)
        return bisect_right(lengths, capacity, key=lambda tokens: self.kv_cache(layout, tokens))

    def caveats(self, gpus: int, context: float) -> list[str]:
        """List the ways in which a replica lies outside the runs in data/serving.csv."""
        model = self.model
        longest = model.max_context
        applies = {
            "a replica that spans nodes, so that every layer waits for the network": (
                gpus > self.node.domain
            ),
            "more than 8 GPUs in a replica": 8 < gpus <= self.node.domain,
            f"requests longer than the model's context of {longest:,} tokens": (
                0 < longest < context
            ),
            "contexts longer than 65,536 tokens": context > 65_536,
            "recurrent layers": model.state_bytes() > 0,
            "an engine without CUDA graphs": not self.engine.cuda_graphs,
        }
        caveats = hardware_caveats(self.node, MEASURED_CHIPS, gpus)
        return caveats + [caveat for caveat in applies if applies[caveat]]

    def assumptions(self) -> dict[str, str]:
        """Return what every plan assumes about it, under the name of the input that changes it."""
        arithmetic = f"{self.arithmetic} matmuls"
        if self.dequantizes:
            arithmetic += ", which dequantize the weights"
        return {
            "weights": f"{self.weights}, {show(self.size, 'B')} in all",
            "arithmetic": arithmetic,
            "cache": f"{self.cache} KV cache",
            "chunk": f"{self.chunk:,} prompt tokens in one step",
            "usable": f"{show(self.usable, '%')} of the {show(self.chip.capacity, 'B')} of a GPU",
        }

    def as_dict(self) -> dict[str, Any]:
        """Return the names and the formats, for a plan's JSON."""
        return {
            "model": self.model.name,
            "accelerator": self.chip.name,
            "weights": str(self.weights),
            "arithmetic": str(self.arithmetic),
            "cache": str(self.cache),
            "weights_bytes": self.size,
        }

    def __repr__(self) -> str:
        formats = f"{self.weights} weights, {self.cache} KV cache"
        return f"{self.model.name} on {self.chip.name}, {formats}"
