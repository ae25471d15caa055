"""Replaying traffic on a planned service, and finding the fewest replicas that meet the targets."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from mlinfra.planner.serving.constants import ServingConstants
from mlinfra.planner.serving.inputs import ServingInputs
from mlinfra.planner.serving.server import ReplicaLayout, Server
from mlinfra.planner.serving.simulator import (
    Request,
    SimulatedEngine,
    Simulation,
    Step,
    Traffic,
    simulate,
)
from mlinfra.planner.serving.simulator.simulation import Targets, meets_targets
from mlinfra.planner.serving.simulator.traffic import allowed_above
from mlinfra.planner.serving.step_times import StepTimes
from mlinfra.units import minute, s

# To reach a high rate, a trace is played faster. But a replay of a few seconds would end before an
# overload could show. So a large service is represented by some of its replicas, with their share
# of the rate. This is a little pessimistic, because more replicas can balance a burst better.
SHORTEST_REPLAY = 5 * minute
MOST_SIMULATED = 64

# With no target for the TTFT, a service must still keep up. A request may then wait in the queue
# for this fraction of the replay, or for this time if that is longer.
QUEUE_FRACTION = 0.05
SHORTEST_QUEUE_TARGET = 1 * s

TOLERANCE = 0.02  # A search stops within one replica of the answer, or within this fraction of it.
LARGEST_GROWTH = 64  # A search gives up at this multiple of the replicas that it started from.

# A curve of latency against throughput has these multiples of a plan's demand.
LOADS = (0.25, 0.5, 0.75, 1.0, 1.25, 1.5, 2.0)


def simulated_engine(
    server: Server,
    layout: ReplicaLayout,
    traffic: Traffic,
    constants: ServingConstants,
    max_batch: int,
) -> SimulatedEngine:
    """Describe one copy of attention of a replica, which can hold the longest request."""
    lengths = traffic.prompts + traffic.outputs
    longest = int(lengths.max())
    typical = float(lengths.mean())

    # The workspace grows with `max_batch`. It must leave most of the memory for the KV cache.
    max_batch = min(max_batch, server.chunk)
    if server.engine.is_local:  # llama.cpp has no paging. It reserves the longest context for each.
        max_batch = min(max_batch, server.largest_batch(layout, longest))
    wanted = max(server.kv_cache(layout, longest), server.kv_capacity(layout, 1) / 2)
    while max_batch > 1 and server.kv_capacity(layout, max_batch) < wanted:
        max_batch //= 2

    # Sliding windows and recurrent layers make short requests take more bytes for each token. The
    # simulator counts tokens, so we give each the bytes that it has in a typical request.
    reserved = server.kv_cache(layout, typical, requests=0)
    bytes_per_token = (server.kv_cache(layout, typical) - reserved) / typical
    tokens = int((server.kv_capacity(layout, max_batch) - reserved) / bytes_per_token)

    largest_step = Step(max_batch, longest, min(server.chunk, max_batch * longest), longest)
    return SimulatedEngine(
        StepTimes(server, layout, largest_step, constants),
        kv_capacity=max(tokens, longest + SimulatedEngine.block_size),
        chunk=server.chunk,
        max_batch=max_batch,
    )


class LoadPoint(NamedTuple):
    """The result of one replay, for a curve of latency against throughput."""

    output_tokens_per_s: float  # that the whole service delivers
    result: Simulation


@dataclass(frozen=True)
class Replay:
    """Some traffic, played `speedup` times as fast, on any number of replicas of one layout.

    The `inputs` give the targets, their percentile and the router. `reshape` may change the arrival
    times, once they have their final rate.
    """

    inputs: ServingInputs
    traffic: Traffic
    speedup: float
    layout: ReplicaLayout
    engine: SimulatedEngine
    reshape: Callable[[Traffic], Traffic] = lambda traffic: traffic

    @cached_property
    def router(self) -> str:
        """The router that is asked for, or else the one that suits the traffic."""
        return self.inputs.router or ("prefix" if self.traffic.has_hashes else "least-loaded")

    def simulated_copies(self, replicas: int) -> int:
        """Return how many copies of attention are simulated. Each has its own scheduler."""
        copies = replicas * self.layout.attention_dp
        highest_speedup = max(1, self.traffic.duration / SHORTEST_REPLAY)
        copies_at_that_speed = math.floor(copies * highest_speedup / self.speedup)
        return max(1, min(copies, copies_at_that_speed, MOST_SIMULATED))

    def simulated_share(self, replicas: int) -> float:
        """Return the fraction of the service that is simulated."""
        return self.simulated_copies(replicas) / (replicas * self.layout.attention_dp)

    def _simulated_traffic(self, replicas: int) -> Traffic:
        speedup = self.speedup * self.simulated_share(replicas)
        return self.reshape(self.traffic.arriving_at(self.traffic.arrivals / speedup))

    def run(self, replicas: int) -> Simulation:
        """Simulate so many replicas."""
        copies = self.simulated_copies(replicas)
        return simulate(self._simulated_traffic(replicas), self.engine, copies, self.router)

    def targets_for(self, traffic: Traffic) -> Targets:
        """Return the targets, with a limit on the time in the queue if the TTFT has none."""
        tpot = self.inputs.per_token or math.inf
        if self.inputs.first_token:
            return Targets(self.inputs.first_token, tpot)
        longest_wait = max(QUEUE_FRACTION * traffic.duration, SHORTEST_QUEUE_TARGET)
        return Targets(tpot=tpot, queue_time=longest_wait)

    def is_enough(self, replicas: int) -> bool:
        """Say whether so many replicas meet the targets."""
        traffic = self._simulated_traffic(replicas)
        copies = self.simulated_copies(replicas)
        targets = self.targets_for(traffic)
        percent = self.inputs.percentile
        return meets_targets(traffic, self.engine, copies, self.router, targets, percent)

    def fewest_between(self, too_few: int, enough: int, tolerance: float = TOLERANCE) -> int:
        """Find by bisection the fewest replicas that meet the targets."""
        while enough - too_few > max(1, tolerance * too_few):
            middle = (too_few + enough) // 2
            if self.is_enough(middle):
                enough = middle
            else:
                too_few = middle
        return enough

    def fewest_from(self, replicas: int, tolerance: float = TOLERANCE) -> int | None:
        """Add to some replicas until they meet the targets. Return None if many more do not."""
        if not self.is_reachable:
            return None
        if self.is_enough(replicas):
            return replicas
        too_few = replicas
        while too_few < LARGEST_GROWTH * replicas:
            if self.is_enough(2 * too_few):
                return self.fewest_between(too_few, 2 * too_few, tolerance)
            too_few *= 2
        return None

    @cached_property
    def lower_bounds(self) -> dict[str, float]:
        """The latencies at the percentile, if each request had a replica to itself.

        We time only one request for each: the one at that percentile of the tokens to prefill, and
        the one at that percentile of the context.
        """
        requests = self.traffic.with_unlimited_prefix_cache().requests
        decoding = [request for request in requests if request.output > 1] or requests
        by_prefill = sorted(requests, key=lambda request: request.prompt - request.cached)
        by_context = sorted(decoding, key=lambda request: request.prompt + request.output / 2)

        def alone(ordered: list[Request]) -> Simulation:
            request = ordered[-1 - allowed_above(len(ordered), self.inputs.percentile)]
            return simulate(Traffic([request]), self.engine)

        return {
            "first_token": alone(by_prefill).ttft.mean,
            "per_token": alone(by_context).tpot.mean,
        }

    @property
    def is_reachable(self) -> bool:
        """Whether the targets are above their lower bounds."""
        targets = self.inputs.targets
        return all(self.lower_bounds[name] <= targets[name] for name in targets)

    def with_step_times(self, factor: float) -> "Replay":
        """Return the same replay with every step `factor` times as long."""
        step_time = self.engine.step_time
        engine = replace(self.engine, step_time=lambda step: factor * step_time(step))
        return replace(self, engine=engine)

    def at_load(self, replicas: int, load: float) -> LoadPoint:
        """Simulate so many replicas at a multiple of the demand."""
        replay = replace(self, speedup=load * self.speedup)
        result = replay.run(replicas)
        return LoadPoint(result.throughput / replay.simulated_share(replicas), result)
