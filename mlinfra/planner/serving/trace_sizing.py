"""Choosing a replica's layout, and the number of replicas, to serve a recorded trace."""

import math
from dataclasses import replace

from mlinfra.errors import InputError
from mlinfra.planner.plans import ProgressBar, UnreachableError
from mlinfra.planner.serving.inputs import ServingInputs
from mlinfra.planner.serving.layouts import layouts_that_fit
from mlinfra.planner.serving.refusals import DoesNotFitError, out_of_reach, too_few_gpus
from mlinfra.planner.serving.replay import Replay, simulated_engine
from mlinfra.planner.serving.server import ReplicaLayout
from mlinfra.planner.serving.simulator import Request, Step, Traffic, read_traffic
from mlinfra.units import show

# An engine rejects a request that is longer than the model's context. If a trace has more than this
# fraction of such requests, the model does not suit it.
MOST_REJECTED = 0.001

MOST_PREFILL_STEPS = 2_000_000  # in one replay, which then takes about a minute
SMALLEST_CHUNK = 256  # that is worth suggesting


def _length(request: Request) -> int:
    return request.prompt + request.output


class TraceSizer:
    """A trace, and the layouts that can hold its longest request."""

    def __init__(self, inputs: ServingInputs, progress: ProgressBar = iter) -> None:
        self.inputs = inputs
        self.progress = progress
        self.server = inputs.server()
        self.notes: list[str] = []
        self.traffic = self._accepted(read_traffic(inputs.trace))
        self.speedup = self._speedup()

        self.longest = max(self.traffic.requests, key=_length)
        self.context = _length(self.longest)
        self.layouts = self._layouts_that_fit()
        self._replays: dict[ReplicaLayout, Replay] = {}

    def _describe(self, request: Request, traffic: Traffic) -> str:
        where = f"on line {request.line}" if request.line else f"at {show(request.arrival, 's')}"
        return f"the request {where} of {traffic.name}, with {_length(request):,} tokens"

    def _accepted(self, traffic: Traffic) -> Traffic:
        """Leave out the rare requests that are longer than the model's context, with a note."""
        model = self.server.model
        limit = model.max_context or math.inf
        too_long = [request for request in traffic.requests if _length(request) > limit]
        if too_long:
            problem = (
                f"The context of {model.name} is {limit:,} tokens, which is too short for "
                f"{len(too_long):,} of the {len(traffic):,} requests. The first is "
                f"{self._describe(too_long[0], traffic)}."
            )
            if len(too_long) > MOST_REJECTED * len(traffic):
                raise InputError(f"{problem} Give a `model` with a longer context.")
            self.notes.append(f"{problem} An engine rejects such requests, so they are left out.")

        accepted = [request for request in traffic.requests if _length(request) <= limit]
        traffic = Traffic(accepted, traffic.name).with_cached_prefix(self.inputs.cached_prefix)
        if traffic.prompts.sum() / self.server.chunk > MOST_PREFILL_STEPS:
            raise InputError(
                f"The prompts of {traffic.name} need over {MOST_PREFILL_STEPS:,} steps, which is "
                "too many to simulate. Give a shorter `trace`, or a larger `chunk`."
            )
        return traffic

    def _speedup(self) -> float:
        rate = self.inputs.requests_per_second
        if rate is None:
            return 1.0
        if not self.traffic.duration:
            raise InputError(
                f"The requests of {self.traffic.name} all arrive at once, so it cannot be scaled. "
                "Leave out `requests_per_second`."
            )
        return rate / self.traffic.rate

    def _layouts_that_fit(self) -> list[ReplicaLayout]:
        try:
            layouts = layouts_that_fit(self.inputs, self.server, self.context)
        except DoesNotFitError as error:
            error.args = (f"{error} That is {self._describe(self.longest, self.traffic)}.",)
            raise
        gpus = self.inputs.gpus
        if gpus and gpus < layouts[0].gpus:
            raise too_few_gpus(self.server, layouts[0].gpus, gpus)
        return [layout for layout in layouts if layout.gpus <= (gpus or math.inf)]

    def replay(self, layout: ReplicaLayout) -> Replay:
        """Return the replay of the trace at the demand, on one layout."""
        if layout not in self._replays:
            inputs = self.inputs
            server = self.server
            engine = simulated_engine(
                server, layout, self.traffic, inputs.constants, server.max_batch
            )
            self._replays[layout] = Replay(inputs, self.traffic, self.speedup, layout, engine)
        return self._replays[layout]

    def with_headroom(self, layout: ReplicaLayout) -> Replay:
        """Return the replay that a plan must pass, which is faster by the headroom."""
        return replace(self.replay(layout), speedup=self.speedup * (1 + self.inputs.headroom))

    def fewest_gpus(self) -> tuple[ReplicaLayout, int]:
        """Find the layout and the number of replicas that meet the targets with the fewest GPUs."""
        layout, too_few, enough = self._first_that_is_enough()
        replicas = self.with_headroom(layout).fewest_between(too_few, enough)

        # Another layout is better only if it meets the targets with fewer GPUs. Most do not, and
        # their simulations end at their first misses.
        for other in self.progress([each for each in self.layouts if each != layout]):
            fewer = (replicas * layout.gpus - 1) // other.gpus
            if fewer and self._is_enough(other, fewer):
                layout = other
                replicas = self.with_headroom(other).fewest_between(0, fewer)
        return layout, replicas

    def _is_enough(self, layout: ReplicaLayout, replicas: int) -> bool:
        return self.replay(layout).is_reachable and self.with_headroom(layout).is_enough(replicas)

    def _first_that_is_enough(self) -> tuple[ReplicaLayout, int, int]:
        """Double the GPUs until a layout passes. Return it, with too few and enough replicas."""
        # More GPUs cannot help once each request has the largest replica to itself.
        requests = len(self.traffic) * max(1, self.speedup * (1 + self.inputs.headroom))
        doublings = math.ceil(math.log2(requests * self.layouts[-1].gpus))
        for gpus in self.progress([2**power for power in range(doublings + 1)]):
            for layout in self.layouts:
                replicas = gpus // layout.gpus
                if replicas and self._is_enough(layout, replicas):
                    return layout, gpus // 2 // layout.gpus, replicas
        raise self._explain_failure()

    def best_use_of(self, gpus: int) -> tuple[ReplicaLayout, int]:
        """Choose the smallest replica that meets the targets, or else the one with most goodput."""
        for layout in self.progress(self.layouts):
            if len(self.layouts) == 1 or self._is_enough(layout, gpus // layout.gpus):
                return layout, gpus // layout.gpus

        def merit(layout: ReplicaLayout) -> tuple[int, float]:
            replay = self.replay(layout)
            result = replay.run(gpus // layout.gpus)
            targets = replay.targets_for(result.traffic)
            return sum(not targets.missed_by(job) for job in result.jobs), -result.ttft.mean

        layout = max(self.progress(self.layouts), key=merit)
        return layout, gpus // layout.gpus

    def with_smaller_chunks(self, layout: ReplicaLayout, replicas: int) -> tuple[int, int] | None:
        """Try the largest chunk whose step is within the TPOT target, unless `chunk` is given.

        If so many `replicas` then meet the targets, return the chunk and the fewest that do.
        """
        target = self.inputs.per_token
        if not (replicas and target) or self.inputs.chunk:
            return None
        replay = self.with_headroom(layout)
        context = float(self.traffic.prompts.mean())
        full_chunk = min(self.server.chunk, self.context * replay.engine.max_batch)
        chunk = full_chunk
        while chunk > SMALLEST_CHUNK:
            if replay.engine.step_time(Step(1, context, chunk, context)) <= target:
                break
            chunk //= 2
        if chunk == full_chunk:
            return None

        max_batch = min(replay.engine.max_batch, chunk)
        replay = replace(replay, engine=replace(replay.engine, chunk=chunk, max_batch=max_batch))
        return (chunk, replay.fewest_between(0, replicas)) if replay.is_enough(replicas) else None

    def _explain_failure(self) -> UnreachableError:
        """Give the lower bound of each target that no number of GPUs can meet."""
        if not self.inputs.targets:
            return UnreachableError(f"No number of GPUs keeps up with {self.traffic.name}.")
        when = f"if each request of {self.traffic.name} has a replica to itself"
        lowest = {}
        for name in self.inputs.targets:
            seconds = min(self.replay(layout).lower_bounds[name] for layout in self.layouts)
            lowest[name] = (seconds, when)
        return out_of_reach(self.inputs, self.server, lowest)
