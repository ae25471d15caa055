"""The inputs of `mlinfra serve`."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

from mlinfra import catalog
from mlinfra.amounts import fraction, positive
from mlinfra.catalog import Accelerator, Hardware, Model
from mlinfra.errors import InputError, blaming
from mlinfra.formats import Format
from mlinfra.planner import kinds
from mlinfra.planner.inputs import FACILITY, JOB, PYTHON_ONLY, Inputs, option
from mlinfra.planner.kinds import InputKind
from mlinfra.planner.serving.checkpoints import is_gguf, read_format, usual_local_weights
from mlinfra.planner.serving.constants import SERVING, ServingConstants
from mlinfra.planner.serving.engines import Engine
from mlinfra.planner.serving.server import Server
from mlinfra.planner.serving.simulator.routers import ROUTERS
from mlinfra.planner.serving.simulator.trace_files import SHIPPED_TRACES
from mlinfra.units import GB, GiB, show

SOFTWARE = "the formats and the engine"
REPLICA = "one replica (the planner searches for what you leave out)"

TARGET_NAMES = {"per_token": "TPOT", "first_token": "TTFT"}  # by the name of the input
_SERVER_SETTINGS = ("weights", "cache", "arithmetic", "chunk", "max_batch", "usable")

# llama-bench measures these lengths by default, so its results compare with a plan for one user.
USUAL_PROMPT = 512
USUAL_OUTPUT = 128

USUAL_HEADROOM = 0.2  # A trace needs none by default, because it contains its own bursts.


def _read_accelerators(name: str, value: Any) -> tuple[Any, ...]:
    if isinstance(value, str) or not isinstance(value, Iterable):
        raise InputError(f"{name} must be a list, such as [{value!r:.60}].")
    return tuple(value)


def _read_format_or_gguf_type(name: str, value: Any) -> str | Format:
    with blaming(name):
        return read_format(value)


def _read_trace(name: str, value: Any) -> Any:
    """Keep a path as text, so that a filed plan can name it."""
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _read_percentile(name: str, value: Any) -> float:
    """Read 99, "p99" or "99%". A fraction such as 0.99 means the same."""
    if isinstance(value, str):
        value = value.strip().lower().removeprefix("p").removesuffix("%")
    percent = float(kinds.number(positive).read(name, value))
    if percent < 1:
        percent = round(100 * percent, 9)
    if not 50 <= percent <= 100:
        raise InputError(f"{name} must be from 50 to 100, such as 99 for the p99.")
    return percent


def _read_memory_size(name: str, value: Any) -> float:
    """Read a size of memory. Apple's "48 GB" are 48 GiB, like those of every maker of memory."""
    size = float(kinds.quantity("GiB", (4, 2048)).read(name, value))
    return size / GB * GiB if size % GB == 0 and size % GiB else size


FORMAT_OR_GGUF_TYPE = InputKind("FORMAT", _read_format_or_gguf_type)


@dataclass(frozen=True, kw_only=True)
class ServingInputs(Inputs):
    """An inference service with its demand or its GPUs, or else one user's own machine."""

    command: ClassVar[str] = "serve"
    groups: ClassVar[tuple[str, ...]] = (JOB, SOFTWARE, REPLICA, FACILITY)

    model: Any = option(
        kinds.AS_GIVEN,
        "the model: a preset, a name on the Hugging Face hub, a config.json or a GGUF file "
        "(default: list the presets that one user can run)",
    )
    unified_memory: float | None = option(
        InputKind("GB", _read_memory_size, "GiB"),
        "the memory of a Mac, in GB (default: the least that its chip is sold with)",
    )
    requests_per_second: float | None = option(
        kinds.number(positive),
        "the demand, to find the fewest GPUs that can serve it. A trace is scaled to this rate",
    )
    gpus: int | None = option(
        kinds.COUNT,
        "or else the GPUs that you have, to find the most requests that they can serve, or their "
        "latency on a trace",
    )
    prompt: int | None = option(
        kinds.TOKEN_LENGTH, "the input tokens of a request; 2k is 2,048 (default for one user: 512)"
    )
    output: int | None = option(
        kinds.TOKEN_LENGTH, "the output tokens of a request (default for one user: 128)"
    )
    cached_prefix: float = option(
        kinds.number(fraction, "%"),
        "the fraction of each prompt that is found in the prefix cache, and needs no prefill",
        default=0.0,
    )
    trace: Any = option(
        InputKind("TRACE", _read_trace),
        "recorded requests to replay, in place of a prompt and an output: a CSV of arrival time, "
        f"prompt and output, a Mooncake file, or one of {', '.join(SHIPPED_TRACES)}",
    )
    per_token: float | None = option(
        kinds.duration("ms", (1e-2, 5e3)),
        "the target for the time per output token (TPOT), such as 50ms. It is for the mean, or "
        "with a trace for the percentile",
        alias="tpot",
    )
    first_token: float | None = option(
        kinds.duration("ms", (1e-2, 1e5)),
        "the target for the time to first token (TTFT), with queueing, such as 0.5s. It is for the "
        "mean, or with a trace for the percentile",
        alias="ttft",
    )
    percentile: float = option(
        InputKind("P", _read_percentile),
        "the percentile of the simulated latencies that is compared with the targets",
        default=99.0,
    )
    headroom: float = option(
        kinds.MARGIN, "the spare capacity beyond the demand (default: 20%, or none with a trace)"
    )
    by: str | None = option(
        kinds.one_of("cost", "power", "gpus"),
        "with no accelerator, rank the catalog by cost, power or gpus (default: cost)",
    )

    weights: Format | str | None = option(
        FORMAT_OR_GGUF_TYPE,
        "the format of the weights: bf16, fp8, int8, int4, mxfp4, nvfp4, or a GGUF type such as "
        "Q4_K_M (default: as stored, or Q4_K_M for one user)",
        SOFTWARE,
    )
    arithmetic: Format | None = option(
        kinds.FORMAT,
        "the format of the matmuls (default: that of floating-point weights, or else 16 bits)",
        SOFTWARE,
    )
    cache: Format | str | None = option(
        FORMAT_OR_GGUF_TYPE,
        "the format of the KV cache, such as fp8 or Q8_0 (default: 16 bits, as in vLLM)",
        SOFTWARE,
    )
    engine: str | None = option(
        kinds.AS_GIVEN,
        "the engine's name or its kind: python (vLLM, SGLang), compiled (TensorRT-LLM) or local "
        "(llama.cpp) (default: vLLM, or llama.cpp for a Mac, for GGUF, and for one user)",
        SOFTWARE,
    )
    engine_version: str | None = option(
        InputKind("VERSION", lambda name, value: str(value)),
        "the engine's version or month, such as 0.5.4 or 2024-05. Engines from before September "
        "2024 are much slower (default: current)",
        SOFTWARE,
    )
    cuda_graphs: bool = option(
        kinds.FLAG, "whether a server replays CUDA graphs in decode", SOFTWARE, default=True
    )
    chunk: int | None = option(
        kinds.TOKEN_LENGTH,
        "the most prompt tokens in one step, for chunked prefill (default: the engine's)",
        SOFTWARE,
    )
    max_batch: int | None = option(
        kinds.COUNT, "the most requests in a batch (default: the engine's)", SOFTWARE
    )
    router: str | None = option(
        kinds.one_of(*ROUTERS),
        "how a simulation chooses a replica for each request: round-robin, least-loaded or prefix "
        "(default: prefix if a trace says which prompts share one, or else least-loaded)",
        SOFTWARE,
    )
    usable: float | None = option(
        kinds.FRACTION,
        "the fraction of a GPU's memory that the engine may fill (default: 0.9, or all of it "
        "for llama.cpp)",
        SOFTWARE,
    )

    tp: int | None = option(kinds.COUNT, "the number of GPUs in one replica", REPLICA)
    ep: int | None = option(kinds.COUNT, "the degree of expert parallelism", REPLICA)
    attention_dp: int | None = option(
        kinds.COUNT, "the degree of data parallelism in attention", REPLICA
    )

    utilization: float = option(
        kinds.FRACTION,
        "the fraction of the time that you would keep your own GPUs in service",
        FACILITY,
        default=1.0,
    )

    accelerators: tuple[Any, ...] = option(
        InputKind("NAMES", _read_accelerators),
        "the accelerators to rank, in place of the whole catalog",
        PYTHON_ONLY,
        default=(),
    )
    constants: ServingConstants = option(
        kinds.AS_GIVEN, "constants to use in place of SERVING", PYTHON_ONLY, default=SERVING
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.headroom is None:
            object.__setattr__(self, "headroom", USUAL_HEADROOM if self.trace is None else 0.0)
        if self.trace is not None:
            self._check_inputs_for_a_trace()
            return

        if self.gpus is not None and self.requests_per_second is not None:
            raise InputError("Give either `requests_per_second`, or the `gpus` that you have.")
        if self.accelerator is None and self.requests_per_second is None:
            raise InputError(
                "Give `accelerator`, to say which GPUs you have. "
                "Or give `requests_per_second`, to compare the catalog."
            )
        if self.accelerator is None and self.unified_memory is not None:
            raise InputError("`unified_memory` belongs to one chip. Give `accelerator` too.")
        if self.accelerator is not None and self.by is not None:
            raise InputError("`by` ranks the catalog. Leave out either `accelerator` or `by`.")
        if self.is_for_one_user and self._has_a_local_engine():
            if self.targets:
                raise InputError(
                    "A latency target is for a service. Give `prompt` and `output`, with "
                    "`requests_per_second` or `gpus`."
                )
            return

        if self.gpus is None and self.requests_per_second is None:
            raise InputError(
                "Give either `requests_per_second`, or the `gpus` that you have, or a `trace`. "
                "For one user's speeds, give `engine` llama.cpp."
            )
        missing = [name for name in ("model", "prompt", "output") if getattr(self, name) is None]
        if missing:
            raise InputError(f"To plan a service, give `{'` and `'.join(missing)}`.")

    def _check_inputs_for_a_trace(self) -> None:
        missing = [name for name in ("model", "accelerator") if getattr(self, name) is None]
        if missing:
            raise InputError(f"To replay a `trace`, give `{'` and `'.join(missing)}`.")
        if self.prompt is not None or self.output is not None:
            raise InputError("A `trace` has its own lengths. Leave out `prompt` and `output`.")
        if self.by is not None:
            raise InputError("`by` ranks the catalog, which cannot be done for a `trace`.")

    def _has_a_local_engine(self) -> bool:
        model = None if self.model is None else catalog.model(self.model)
        return self._engine(catalog.accelerator(self.accelerator), model).is_local

    @property
    def is_for_one_user(self) -> bool:
        """Whether the question is what one user can run, and not what a service needs."""
        asks_for_capacity = None not in (self.gpus, self.model, self.prompt, self.output)
        return not asks_for_capacity and self.requests_per_second is None and self.trace is None

    @property
    def replica_gpus(self) -> int | None:
        """The GPUs in a replica, unless they are searched for. One user has just one replica."""
        if self.is_for_one_user:
            return self.tp or self.gpus or 1
        return self.tp

    @property
    def lengths(self) -> tuple[int, int]:
        """The tokens of a request's prompt and output. For one user, they have defaults."""
        return self.prompt or USUAL_PROMPT, self.output or USUAL_OUTPUT

    @property
    def cached_tokens(self) -> int:
        """The tokens of the prompt that need no prefill. Its last token is always computed."""
        prompt, _ = self.lengths
        return min(round(self.cached_prefix * prompt), prompt - 1)

    def hardware(self) -> Hardware:
        """Find the hardware, and give it the `unified_memory` that is asked for."""
        hardware = catalog.hardware(self.accelerator)
        if self.unified_memory is None:
            return hardware
        if not isinstance(hardware, Accelerator) or hardware.vendor != "Apple":
            raise InputError(f"`unified_memory` is for a Mac, and {hardware.name} is not one.")
        name = f"{hardware.silicon or hardware.name} {self.unified_memory / GiB:g}GB"
        # A Mac with more memory may also have more bandwidth, so the catalog's entry is preferred.
        sold = [each for each in catalog.HARDWARE.values() if each.name == name]
        return sold[0] if sold else hardware.but(name=name, unified_memory=self.unified_memory)

    def _engine(self, chip: Accelerator, model: Model | None) -> Engine:
        has_gguf = isinstance(self.weights, str) or (model is not None and is_gguf(model))
        is_own_machine = (chip.personal or model is None) and self.is_for_one_user
        usual = "llama.cpp" if has_gguf or is_own_machine or chip.vendor == "Apple" else "vLLM"
        return Engine.named(self.engine or usual, self.engine_version, self.cuda_graphs)

    def server(self, model: Model | None = None, **changes: Any) -> Server:
        """Return the model, the hardware and the engine that these inputs describe."""
        hardware = self.hardware()
        model = model or catalog.model(self.model)
        settings = {name: getattr(self, name) for name in _SERVER_SETTINGS}
        if self.is_for_one_user and not self.weights:
            settings["weights"] = usual_local_weights(model)
        engine = self._engine(catalog.accelerator(hardware), model)
        return Server(model, hardware, engine=engine, **settings | changes)

    @property
    def targets(self) -> dict[str, float]:
        """The latency targets that are given, in seconds, by the name of the input."""
        values = {name: getattr(self, name) for name in TARGET_NAMES}
        return {name: value for name, value in values.items() if value is not None}

    @property
    def percentile_name(self) -> str:
        """The usual name of the percentile, such as "p99"."""
        return f"p{self.percentile:g}"

    def latency_name(self, target: str) -> str:
        """Name the latency that a target limits, such as "mean TPOT" or "p99 TTFT"."""
        statistic = "mean" if self.trace is None else self.percentile_name
        return f"{statistic} {TARGET_NAMES[target]}"

    def target_assumptions(self) -> dict[str, str]:
        """Return the targets in words, for a plan's assumptions."""
        return {
            name: f"a {self.latency_name(name)} of at most {show(target, 's')}"
            for name, target in self.targets.items()
        }
