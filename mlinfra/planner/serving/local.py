"""What one user can run on their own machine with llama.cpp, and how fast."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from mlinfra import catalog
from mlinfra.breakdown import Breakdown
from mlinfra.planner.filing import file_inputs
from mlinfra.planner.report import (
    Figure,
    Launch,
    TableReport,
    answer_table,
    assumptions_table,
)
from mlinfra.planner.serving import bounds
from mlinfra.planner.serving.inputs import ServingInputs
from mlinfra.planner.serving.launch import llama_server_line
from mlinfra.planner.serving.layouts import layouts_that_fit, startable_layouts
from mlinfra.planner.serving.replica import Replica
from mlinfra.planner.serving.server import ReplicaLayout, Server
from mlinfra.tables import Table
from mlinfra.units import show

__all__ = ["LocalPlan", "PresetsThatFit"]

USUAL_CONTEXT = 8192  # to start llama.cpp with, unless the request is longer or memory is short

_WITHOUT_WEIGHTS = ("gpt-3-175b", "book-70b", "book-175b")  # presets that nobody can download


def plan_for_one_user(inputs: ServingInputs) -> "LocalPlan":
    """Find whether a model fits, its longest context, and its speeds for one user."""
    server = inputs.server()
    (layout,) = layouts_that_fit(inputs, server, sum(inputs.lengths))
    return LocalPlan(inputs, server, layout)


def list_presets(inputs: ServingInputs) -> "PresetsThatFit":
    """Plan every preset for one user, and keep those that fit, with the largest first."""
    plans = []
    too_large = []
    context = sum(inputs.lengths)
    local = replace(inputs, engine=inputs.engine or "llama.cpp")
    for name, model in catalog.MODELS.items():
        if name in _WITHOUT_WEIGHTS or 0 < model.max_context < context:
            continue
        server = local.server(model)
        (layout,) = startable_layouts(local, server)
        if server.fits(layout, context):
            plans.append(LocalPlan(replace(local, model=name), server, layout))
        else:
            too_large.append((server.size, name))
    plans.sort(key=lambda plan: -plan.server.model.parameters)
    return PresetsThatFit(inputs, plans, [name for _, name in sorted(too_large)])


def _machine(chip: str, gpus: int) -> str:
    return chip if gpus == 1 else f"{gpus} × {chip}"


@dataclass(frozen=True, repr=False)
class LocalPlan(TableReport):
    """One model that answers one request at a time. Speeds are in tokens/s."""

    inputs: ServingInputs
    server: Server
    layout: ReplicaLayout

    @cached_property
    def replica(self) -> Replica:
        """The estimate for one request."""
        prompt, output = self.inputs.lengths
        constants = self.inputs.constants
        cached = self.inputs.cached_tokens
        return Replica(self.server, self.layout, 1, prompt, output, "static", constants, cached)

    @cached_property
    def longest_context(self) -> int:
        """The tokens of the longest request that fits."""
        return self.server.longest_context(self.layout)

    @property
    def prefill_tokens_per_s(self) -> float:
        """How fast the part of the prompt that is not cached is processed."""
        return self.replica.prefill_tokens / self.replica.first_token

    @property
    def decode_tokens_per_s(self) -> float:
        """How fast the answer is written."""
        return 1 / self.replica.per_token

    @property
    def decode_tokens_per_s_at_longest_context(self) -> float:
        """How fast the answer is written once the context is full."""
        full = replace(self.replica, prompt=self.longest_context - 1, output=1, cached=0)
        return 1 / full.per_token

    @property
    def context(self) -> int:
        """The context that the printed line starts llama.cpp with."""
        request = self.replica.prompt + self.replica.output
        with_room_to_grow = int(2 ** math.ceil(math.log2(request)))
        return min(self.longest_context, max(USUAL_CONTEXT, with_room_to_grow))

    @property
    def memory(self) -> Breakdown:
        """The bytes on each GPU with that context."""
        memory = self.server.memory(self.layout, self.context)
        capacity = show(self.server.usable * self.server.chip.capacity, "B")
        title = f"Memory with a context of {self.context:,} tokens, of the GPU's {capacity}"
        return replace(memory, title=title)

    @property
    def launch(self) -> Launch:
        """The line that starts llama.cpp."""
        return llama_server_line(self.server, self.inputs.model, self.context)

    @property
    def assumptions(self) -> dict[str, str]:
        """What was assumed, under the name of the input that changes it."""
        server = self.server
        chip = server.chip
        assumed = {
            "accelerator": f"{chip.name}, with {show(chip.bandwidth, 'B/s')} of memory bandwidth",
            "engine": f"{server.engine}, with every layer on the GPU",
            "prompt": f"{self.replica.prompt:,} tokens",
            "cached_prefix": f"{self.replica.cached:,} of those tokens need no prefill",
            "output": f"{self.replica.output:,} tokens",
            **server.assumptions(),
        }
        if chip.knows("unified_memory"):
            assumed["unified_memory"] = show(chip.unified_memory, "GiB")
        return assumed

    def figures(self) -> list[Figure]:
        """Return the speeds, each with its range and its physical bound."""
        one = self.replica
        least_tpot = bounds.least_tpot(self.server, one.tp, one.prompt, one.output)
        least_ttft = bounds.least_ttft(self.server, one.tp, one.prompt, one.cached)
        return [
            one.throughput_figure("decode, tokens/s", self.decode_tokens_per_s, 1 / least_tpot),
            one.throughput_figure(
                "prefill, tokens/s", self.prefill_tokens_per_s, one.prefill_tokens / least_ttft
            ),
            one.time_figure("time to first token (TTFT)", "s", one.first_token, least_ttft),
        ]

    def answer_table(self) -> Table:
        """Say in a few lines that the model fits, and how fast it is."""
        one = self.replica
        model = self.server.model
        limit = (
            "the model's limit" if self.longest_context == model.max_context else "all that fits"
        )
        notes = [
            f"The speeds are for one user, with {one.prompt:,} input and {one.output:,} output "
            "tokens.",
            f"The longest context is {self.longest_context:,} tokens, which is {limit}. "
            f"There, decode falls to {show(self.decode_tokens_per_s_at_longest_context)} tokens/s.",
            *model.notes,
        ]
        size = show(self.server.size, "B")
        machine = _machine(self.server.chip.name, one.tp)
        title = f"{model.name} in {self.server.weights} ({size}) fits on {machine}"
        return answer_table(title, self.figures(), notes, one.caveats, calibrated=one.is_calibrated)

    def breakdowns(self) -> list[Breakdown]:
        return [self.memory, self.replica.decode]

    def tables(self) -> list[Table]:
        calibration = self.inputs.constants.calibration
        return [
            self.answer_table(),
            self.launch.table(),
            *(calibration.tables() if calibration else []),
            *self.breakdown_tables(),
        ]

    def details(self) -> list[Table]:
        return [assumptions_table(self.assumptions)]

    def summary(self) -> dict[str, Any]:
        """Return the answer as plain values in SI units."""
        decode, prefill, _ = self.figures()
        return {
            "model": self.server.model.name,
            "fits": True,
            "weights": str(self.server.weights),
            "weights_bytes": self.server.size,
            "longest_context": self.longest_context,
            "decode_tokens_per_s": decode.estimate,
            "decode_tokens_per_s_range": decode.likely,
            "decode_tokens_per_s_bound": decode.bound,
            "prefill_tokens_per_s": prefill.estimate,
            "prefill_tokens_per_s_range": prefill.likely,
            "prefill_tokens_per_s_bound": prefill.bound,
        }

    def as_dict(self) -> dict[str, Any]:
        one = self.replica
        calibration = self.inputs.constants.calibration
        return {
            **self.summary(),
            **self.server.as_dict(),
            "gpus": one.tp,
            "prompt": one.prompt,
            "output": one.output,
            "first_token": one.first_token,
            "per_token": one.per_token,
            "context": self.context,
            "prefill": dict(one.prefill.terms),
            "decode": dict(one.decode.terms),
            "memory": dict(self.memory.terms),
            "launch": self.launch.as_dict(),
            "calibration": calibration.as_dict() if calibration else None,
            "assumptions": self.assumptions,
            "not_validated": one.caveats,
            "notes": list(self.server.model.notes),
            "inputs": file_inputs(self.inputs),
        }


@dataclass(frozen=True, repr=False)
class PresetsThatFit(TableReport):
    """The presets that one user can run on a machine, and the names of those that are too large."""

    inputs: ServingInputs
    plans: list[LocalPlan]
    too_large: list[str]  # with the smallest first

    def tables(self) -> list[Table]:
        header = ["Model", "Weights", "Size", "Longest context", "Prefill, tokens/s"]
        header.append("Decode, tokens/s")
        rows = [
            [
                plan.inputs.model,
                str(plan.server.weights),
                show(plan.server.size, "B"),
                plan.longest_context,
                show(plan.prefill_tokens_per_s),
                show(plan.decode_tokens_per_s),
            ]
            for plan in self.plans
        ]
        prompt, output = self.inputs.lengths
        notes = [
            f"The speeds are estimates for one user, with {prompt:,} input and {output:,} output "
            "tokens. Name a model to see its ranges, its memory and the line that starts it."
        ]
        if self.inputs.prompt or self.inputs.output:
            notes.append("Presets whose context is shorter than that request are left out.")
        if self.too_large:
            notes.append(f"These do not fit: {', '.join(self.too_large)}.")
        chip = catalog.accelerator(self.inputs.hardware())
        if chip.vendor == "Apple" and self.inputs.unified_memory is None:
            notes.append("For a Mac with another amount of memory, give --unified-memory.")
        machine = _machine(chip.name, self.inputs.replica_gpus or 1)
        title = f"Presets that fit on {machine}, with llama.cpp"
        return [Table(title, header, rows, notes)]

    def as_dict(self) -> dict[str, Any]:
        return {
            "accelerator": catalog.accelerator(self.inputs.hardware()).name,
            "plans": [{"preset": plan.inputs.model, **plan.summary()} for plan in self.plans],
            "too_large": self.too_large,
            "inputs": file_inputs(self.inputs),
        }
