"""Why there is no plan: the model would not start, does not fit, or cannot meet a target."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from mlinfra.breakdown import Breakdown
from mlinfra.catalog import Accelerator
from mlinfra.errors import InputError
from mlinfra.formats import FP8, INT4
from mlinfra.planner.plans import Changes, UnreachableError
from mlinfra.planner.serving.inputs import ServingInputs
from mlinfra.planner.serving.rules import chip_faults, layout_faults
from mlinfra.planner.serving.server import ReplicaLayout, Server
from mlinfra.units import GiB, MiB, show

# The narrower formats to try, from the most accurate to the least.
SERVER_WEIGHTS = (FP8, INT4)
LOCAL_WEIGHTS = ("Q8_0", "Q6_K", "Q5_K_M", "Q4_K_M", "IQ4_XS", "Q3_K_M", "Q2_K")

MOST_GPUS_SUGGESTED = 64
SHORTEST_USEFUL_CONTEXT = 256
MACOS_RESERVE = 4 * GiB  # We do not suggest leaving macOS less memory than this.


class WouldNotStartError(InputError):
    """The engine would refuse the chip or the layout, for the `reason` given."""

    def __init__(self, server: Server, reason: str, advice: str = "") -> None:
        super().__init__(f"{server.model.name} would not start: {reason}. {advice}".strip())
        self.reason = reason


class Remedy(NamedTuple):
    """One change that makes a model fit."""

    text: str
    changes: Changes  # the new values of inputs, or nothing if no single input makes the change


class DoesNotFitError(UnreachableError):
    """A model and one request need more `memory` than a `chip` has."""

    def __init__(
        self, message: str, memory: Breakdown, chip: Accelerator, remedies: list[Remedy]
    ) -> None:
        super().__init__(message)
        self.memory = memory
        self.chip = chip
        self.remedies = remedies


def check_startable(server: Server, context: int) -> None:
    """Refuse a chip that the engine does not run on, and a request that the model cannot take."""
    for fault in chip_faults(server):
        raise WouldNotStartError(server, fault, "Give llama.cpp as the `engine`.")
    model = server.model
    if 0 < model.max_context < context:
        raise InputError(
            f"A request has {context:,} tokens, but the context of {model.name} is only "
            f"{model.max_context:,}. Shorten `prompt` or `output`, or give a `model` with a longer "
            "context, such as a config.json whose rope_scaling extends it."
        )


def too_few_gpus(server: Server, needed: int, given: int) -> UnreachableError:
    """Explain that the smallest replica that would do has more GPUs than are given."""
    return UnreachableError(
        f"{server.model.name} needs at least {needed:,} × {server.chip.name} for this layout and "
        f"these targets, and you have {given:,}."
    )


def out_of_reach(
    inputs: ServingInputs, server: Server, lowest: Mapping[str, tuple[float, str]]
) -> UnreachableError:
    """Explain the targets that no number of GPUs can meet.

    `lowest` has the lower bound of each target, and a phrase that says when it is reached.
    """
    targets = inputs.targets
    lower_bounds = {name: lowest[name][0] for name in targets}
    missed = [name for name in targets if lower_bounds[name] > targets[name]]
    sentences = []
    for name in missed or targets:
        seconds, when = lowest[name]
        sentences.append(
            f"{server.model.name} on {server.chip.name} cannot reach a {inputs.latency_name(name)} "
            f"of {show(targets[name], 's')}. The lower bound is {show(seconds, 's')}, {when}."
        )
    return UnreachableError(" ".join(sentences), lower_bounds)


def does_not_fit(
    inputs: ServingInputs, server: Server, layouts: Sequence[ReplicaLayout], context: int
) -> DoesNotFitError:
    """Explain why none of some layouts can hold one request, from the one that comes closest."""
    layout = min(layouts, key=lambda each: float(server.memory(each, context).total))
    memory = server.memory(layout, context)
    capacity = show(server.usable * server.chip.capacity, "B")
    message = (
        f"{server.model.name} in {server.weights} and one request of {context:,} tokens do not fit "
        f"on {layout.gpus} × {server.chip.name}. They need {show(memory.total, 'B')} on each GPU, "
        f"and {server.engine.name} can use {capacity}."
    )
    remedies = list(_remedies(inputs, server, layout, context))
    error = DoesNotFitError(message, memory, server.chip, remedies)
    error.add_note(repr(memory))
    lines = []
    if remedies:
        lines += ["It fits with any one of these:", *(f"  {each.text}" for each in remedies)]
    else:
        lines.append("No single change makes it fit. Choose a smaller model, or more memory.")
    if server.engine.is_local and not server.chip.knows("unified_memory"):
        lines.append(
            "llama.cpp can also keep some layers, or the experts, in the CPU's memory. "
            "That is several times slower, and the planner does not estimate it."
        )
    error.add_note("\n".join(lines))
    return error


def _remedies(
    inputs: ServingInputs, server: Server, layout: ReplicaLayout, context: int
) -> Iterator[Remedy]:
    is_local = server.engine.is_local
    for weights in LOCAL_WEIGHTS if is_local else SERVER_WEIGHTS:
        narrower = inputs.server(server.given_model, weights=weights, arithmetic=None)
        is_narrower = narrower.weights.bytes < server.weights.bytes
        if is_narrower and _starts(narrower, layout, context):
            text = f"`weights` {weights} ({show(narrower.size, 'B')}), which is less accurate"
            yield Remedy(text, {"weights": str(weights)})
            break

    if server.cache.bits > 8:
        cache = "Q8_0" if is_local else FP8
        narrower = inputs.server(server.given_model, cache=cache)
        if _starts(narrower, layout, context):
            text = f"`cache` {cache}, which stores the KV cache in 8 bits"
            yield Remedy(text, {"cache": str(cache)})

    longest = server.longest_context(layout)
    if longest >= SHORTEST_USEFUL_CONTEXT:
        yield Remedy(f"at most {longest:,} tokens in `prompt` and `output` together", {})

    most_gpus = server.node.gpus if server.chip.personal else MOST_GPUS_SUGGESTED
    for gpus in range(layout.gpus + 1, most_gpus + 1):
        wider = [ReplicaLayout(gpus), ReplicaLayout(gpus, ep=gpus)]
        if any(_starts(server, each, context) for each in wider):
            yield Remedy(f"{gpus} × {server.chip.name}", {"gpus": gpus})
            break

    needed = float(server.memory(layout, context).total)
    if server.chip.vendor == "Apple":
        if server.usable == 1 and needed <= server.chip.unified_memory - MACOS_RESERVE:
            mebibytes = GiB // MiB * math.ceil(needed / GiB)
            command = f"sudo sysctl iogpu.wired_limit_mb={mebibytes:.0f}"
            yield Remedy(f"a higher limit for the GPU: {command}", {})
    elif needed <= 0.95 * server.chip.capacity and server.usable < 0.95:
        yield Remedy("`usable` 0.95, if nothing else runs on the GPU", {"usable": 0.95})


def _starts(server: Server, layout: ReplicaLayout, context: int) -> bool:
    return server.fits(layout, context) and not any(layout_faults(server, layout))
