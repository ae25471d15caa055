"""The tail latency of a plan that the formulas made, found by simulating it.

The formulas know only mean latencies, for equal requests that arrive independently. We simulate
those requests twice: as the formulas assume, and in bursts.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

from mlinfra.planner.serving.inputs import ServingInputs
from mlinfra.planner.serving.replay import Replay, simulated_engine
from mlinfra.planner.serving.simulator import Simulation, Traffic
from mlinfra.planner.serving.sizing import Deployment
from mlinfra.tables import Table
from mlinfra.units import minute, show

# In bursts, the requests of each minute arrive in a quarter of it. For comparison, the busiest 10
# seconds of Azure's chat trace have about 2 times its mean rate, and those of its coding trace 13.
BURST_PERIOD = 1 * minute
BURST_FACTOR = 4

# The simulation must be long enough to fill the batch many times, and short enough to be quick.
FEWEST_REQUESTS = 1000
REQUESTS_PER_PLACE = 8
MOST_REQUESTS = 6000
MOST_PREFILL_STEPS = 30_000
SEARCH_TOLERANCE = 0.1


def in_bursts(traffic: Traffic) -> Traffic:
    """Move each request toward the start of its minute."""
    into_period = traffic.arrivals % BURST_PERIOD
    return traffic.arriving_at(traffic.arrivals - into_period + into_period / BURST_FACTOR)


def replay_of_plan(
    inputs: ServingInputs, deployment: Deployment, requests_per_second: float
) -> Replay:
    """Make the replay of equal requests with Poisson arrivals, which the formulas assume."""
    server = deployment.replica.server
    layout = deployment.replica.layout
    prompt, output = inputs.lengths
    copies = deployment.replicas * layout.attention_dp
    places = deployment.replica.batch // layout.attention_dp
    count = max(FEWEST_REQUESTS, REQUESTS_PER_PLACE * places)
    count = min(count, MOST_REQUESTS, MOST_PREFILL_STEPS // math.ceil(prompt / server.chunk))
    traffic = Traffic.poisson(requests_per_second / copies, prompt, output, max(2, count))
    traffic = traffic.with_cached_prefix(inputs.cached_prefix)

    max_batch = server.batch_limit(layout, prompt + output)  # as in the plan's launch line
    engine = simulated_engine(server, layout, traffic, inputs.constants, max_batch)
    return Replay(inputs, traffic, copies, layout, engine)


@dataclass(frozen=True)
class SimulatedTail:
    """A plan's latencies under some traffic, and the GPUs that would meet its targets in the tail.

    `gpus_needed` is at least the plan's GPUs. It is None if the plan has no targets, or if no
    number of its replicas meets them.
    """

    result: Simulation
    gpus_needed: int | None

    @classmethod
    def of(cls, replay: Replay, replicas: int, *, bursts: bool) -> Self:
        """Simulate a plan's replicas, and search for the number that the tail needs."""
        if bursts:
            replay = replace(replay, reshape=in_bursts)
        needed = replay.fewest_from(replicas, SEARCH_TOLERANCE) if replay.inputs.targets else None
        return cls(replay.run(replicas), needed and needed * replay.layout.gpus)

    def as_dict(self) -> dict[str, Any]:
        """Return the figures, for JSON."""
        return self.result.as_dict() | {"gpus_needed": self.gpus_needed}


def tail_table(inputs: ServingInputs, steady: SimulatedTail, bursty: SimulatedTail) -> Table:
    """Put the simulated mean and tail side by side, for both kinds of arrival."""
    name = inputs.percentile_name
    header = ["Arrivals", "Mean TTFT", f"{name} TTFT", "Mean TPOT", f"{name} TPOT"]
    if inputs.targets:
        header.append(f"GPUs for the targets at {name}")

    rows = []
    for arrivals, tail in (("at random", steady), ("in bursts", bursty)):
        row = [arrivals]
        for latency in (tail.result.ttft, tail.result.tpot):
            row += [show(latency.mean, "s"), show(latency.percentile(inputs.percentile), "s")]
        if inputs.targets:
            row.append(f"{tail.gpus_needed:,}" if tail.gpus_needed else "out of reach")
        rows.append(row)
    burst_length = show(BURST_PERIOD / BURST_FACTOR, "s")
    note = (
        f"In bursts, all the requests of each minute arrive within {burst_length}. "
        "Real traffic can be worse, so replay a trace of yours before you rely on this plan."
    )
    return Table("The same plan, simulated at the demand", header, rows, [note])
