"""Choosing a replica's layout and batch, and the number of replicas, to serve a demand."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mlinfra.errors import InputError
from mlinfra.napkin import cost
from mlinfra.planner.plans import UnreachableError
from mlinfra.planner.serving.inputs import ServingInputs
from mlinfra.planner.serving.latency import LatencyModel
from mlinfra.planner.serving.layouts import layouts_that_fit
from mlinfra.planner.serving.refusals import out_of_reach
from mlinfra.planner.serving.replica import Replica
from mlinfra.planner.serving.server import ReplicaLayout, Server

MAX_BATCH_SIZES = 2**16  # so that a huge `max_batch` cannot fill the memory with arrays
MAX_TOKENS_PER_SECOND = 1e15
ROUNDING_ERROR = 1e-12
NEARLY_ALL = 0.99


class Deployment(NamedTuple):
    """A number of equal replicas that serve a demand."""

    replica: Replica
    replicas: int
    load: float  # the demand with its headroom, in replicas that are used to their limit
    bottleneck: str  # what stops the batch from growing
    ttft: float  # at the demand
    tpot: float  # at the demand with its headroom

    @property
    def gpus(self) -> int:
        """The total number of GPUs."""
        return self.replicas * self.replica.tp


class ReplicaOption:
    """One layout of a replica that can hold the model, with the rates that it can serve."""

    def __init__(self, server: Server, layout: ReplicaLayout, inputs: ServingInputs) -> None:
        self.targets = inputs.targets
        prompt, output = inputs.lengths
        limit = server.batch_limit(layout, prompt + output)
        is_short_of_memory = limit < min(server.max_batch, server.chunk)
        self.batch_is_limited_by = "memory" if is_short_of_memory else "max_batch"
        batch = layout.attention_dp * min(limit, MAX_BATCH_SIZES)
        self.full = Replica(
            server,
            layout,
            batch,
            prompt,
            output,
            "continuous",
            inputs.constants,
            inputs.cached_tokens,
        )
        self.latency = LatencyModel(self.full)

    @cached_property
    def rate_limits(self) -> dict[str, np.ndarray]:
        """The highest rate that each possible bottleneck allows, at each batch size."""
        return self.latency.rate_limits(self.targets)

    def deploy(self, demand: float, peak_demand: float) -> Deployment | None:
        """Find the fewest of these replicas that serve the peak, at the smallest batch that can."""
        allowed_rates = np.minimum.reduce(list(self.rate_limits.values()))
        best_rate = float(allowed_rates.max())
        if best_rate <= 0:
            return None
        replicas = int(cost.replicas(peak_demand, best_rate))
        is_enough = allowed_rates * replicas >= peak_demand * (1 - ROUNDING_ERROR)
        chosen = int(np.argmax(is_enough))  # the first batch size that is enough

        is_underused = chosen < allowed_rates.argmax() or peak_demand < NEARLY_ALL * best_rate
        bottleneck = "demand" if replicas == 1 and is_underused else self._bottleneck(allowed_rates)
        return Deployment(
            replica=replace(self.full, batch=int(self.latency.batches[chosen])),
            replicas=replicas,
            load=peak_demand / best_rate,
            bottleneck=bottleneck,
            ttft=float(self.latency.ttft(demand / replicas)[chosen]),
            tpot=float(self.latency.tpot(peak_demand / replicas)[chosen]),
        )

    def _bottleneck(self, allowed_rates: np.ndarray) -> str:
        """Name what keeps the batch after the best one from serving more requests."""
        best = int(allowed_rates.argmax())
        largest = allowed_rates.size - 1
        if best == largest and allowed_rates[best] == self.latency.full_batch_rate[best]:
            return self.batch_is_limited_by
        following = min(best + 1, largest)
        return min(self.rate_limits, key=lambda name: self.rate_limits[name][following])


class ServiceSizer:
    """The replicas that a service's inputs allow. It can then be sized for any demand."""

    def __init__(self, inputs: ServingInputs) -> None:
        self.inputs = inputs
        self.hardware = inputs.hardware()
        self.server = inputs.server()
        layouts = layouts_that_fit(inputs, self.server, sum(inputs.lengths))
        self.options = [ReplicaOption(self.server, layout, inputs) for layout in layouts]

    def deploy(self, demand: float) -> Deployment:
        """Find the fewest GPUs that serve so many requests per second, with the headroom."""
        deployments = self.deployments(demand)
        return min(deployments, key=lambda each: (each.gpus, each.replica.tp, each.load))

    def deployments(self, demand: float) -> list[Deployment]:
        """Size each layout for a demand, leaving out those that cannot be the best."""
        peak_demand = demand * (1 + self.inputs.headroom)
        if peak_demand * self.inputs.lengths[1] > MAX_TOKENS_PER_SECOND:
            raise InputError(f"The demand must be at most {MAX_TOKENS_PER_SECOND:g} tokens/s.")

        deployments: list[Deployment] = []
        for option in self.options:
            # Finding the rate limits is slow. Skip an option that loses even with no targets.
            fewest_gpus = option.full.tp * peak_demand / option.latency.full_batch_rate.max()
            if any(found.gpus < fewest_gpus for found in deployments):
                continue
            if deployment := option.deploy(demand, peak_demand):
                deployments.append(deployment)
        if not deployments:
            raise self._explain_failure()
        return deployments

    def _explain_failure(self) -> UnreachableError:
        """Give the lower bound of each target. That is the latency of a batch of one."""
        alone: dict[str, list[tuple[float, int]]] = {"per_token": [], "first_token": []}
        for option in self.options:
            alone["per_token"].append((float(option.latency.decode_pass[0]), option.full.tp))
            alone["first_token"].append((float(option.latency.unqueued_ttft[0]), option.full.tp))

        lowest = {}
        for name in alone:
            seconds, gpus = min(alone[name])
            lowest[name] = (seconds, f"for a single request on {gpus} × {self.server.chip.name}")
        return out_of_reach(self.inputs, self.server, lowest)
