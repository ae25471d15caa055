"""The plan for a recorded trace: the fewest GPUs that serve it, or what given GPUs deliver."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mlinfra.napkin import cost
from mlinfra.planner.facility import Facility
from mlinfra.planner.plans import Plan, ProgressBar
from mlinfra.planner.report import Facts, Figure, Launch, answer_table, summary_table
from mlinfra.planner.serving import bounds
from mlinfra.planner.serving.inputs import ServingInputs
from mlinfra.planner.serving.launch import launch_line
from mlinfra.planner.serving.replay import Replay
from mlinfra.planner.serving.simulator import Latency, Simulation
from mlinfra.planner.serving.simulator.traffic import percentile
from mlinfra.planner.serving.trace_sizing import TraceSizer
from mlinfra.tables import Table
from mlinfra.units import show

__all__ = ["TracePlan"]


def plan_for_trace(inputs: ServingInputs, progress: ProgressBar = iter) -> "TracePlan":
    """Replay a trace on the `gpus` that are given, or else on the fewest that meet the targets."""
    sizer = TraceSizer(inputs, progress)
    layout, replicas = sizer.best_use_of(inputs.gpus) if inputs.gpus else sizer.fewest_gpus()
    site = Facility.of(inputs.hardware(), replicas * layout.gpus, inputs)
    replay = sizer.replay(layout)
    return TracePlan(inputs, site, sizer, replay, replicas, replay.run(replicas))


@dataclass(frozen=True, repr=False)
class TracePlan(Plan):
    """Some equal replicas, and the `simulated` result of replaying a trace on them."""

    inputs: ServingInputs
    site: Facility
    sizer: TraceSizer
    replay: Replay
    replicas: int
    simulated: Simulation

    @property
    def answer(self) -> float:
        return self.site.gpus

    @property
    def requests_per_second(self) -> float | None:
        """The mean arrival rate, or None if all the requests arrive at once."""
        rate = self.sizer.traffic.rate * self.sizer.speedup
        return rate if rate < math.inf else None

    @property
    def output_tokens_per_s(self) -> float:
        """The throughput of the whole service."""
        return self.simulated.throughput / self.replay.simulated_share(self.replicas)

    @property
    def goodput(self) -> float:
        """The requests per second that meet the targets, in the whole service."""
        targets = self.replay.targets_for(self.simulated.traffic)
        goodput = self.simulated.goodput(targets.ttft, targets.tpot)
        return goodput / self.replay.simulated_share(self.replicas)

    @property
    def cost_per_million_tokens(self) -> float | None:
        """The whole rent for a million output tokens, with their prompts, in USD."""
        site = self.site
        if site.rent is None:
            return None
        return float(cost.per_million_tokens(site.gpus, site.rent, self.output_tokens_per_s))

    def _tail(self, result: Simulation) -> dict[str, float]:
        """Return each latency at the percentile, by the name of its target."""
        percent = self.inputs.percentile
        return {
            "first_token": result.ttft.percentile(percent),
            "per_token": result.tpot.percentile(percent),
        }

    @cached_property
    def missed(self) -> list[str]:
        """A phrase for each target that the replay misses."""
        tail = self._tail(self.simulated)
        missed = [
            f"the {self.inputs.latency_name(name)} is above its target of {show(target, 's')}"
            for name, target in self.inputs.targets.items()
            if tail[name] > target
        ]
        waited = Latency([job.queue_time for job in self.simulated.jobs])
        longest_wait = self.replay.targets_for(self.simulated.traffic).queue_time
        if waited.percentile(self.inputs.percentile) > longest_wait:
            wait = f"{self.inputs.percentile_name} wait in the queue"
            missed.append(f"the {wait} is over {show(longest_wait, 's')}")
        return missed

    @cached_property
    def _step_time_factors(self) -> tuple[float, float]:
        """The optimistic and the pessimistic factor on the time of every step."""
        return self.inputs.constants.likely_time(self.sizer.server.family, 1.0)

    @cached_property
    def likely(self) -> tuple[int, int] | None:
        """The optimistic and the pessimistic estimate of `replicas`, if they were searched for.

        It is None if, with the pessimistic step times, no number of these replicas would do.
        """
        if self.inputs.gpus:
            return None
        replay = self.sizer.with_headroom(self.replay.layout)
        faster, slower = map(replay.with_step_times, self._step_time_factors)
        most = slower.fewest_from(self.replicas)
        return None if most is None else (faster.fewest_between(0, self.replicas), most)

    @cached_property
    def _likely_tails(self) -> list[dict[str, float]]:
        """The tail on the given GPUs, with the optimistic and with the pessimistic step times."""
        if not self.inputs.gpus:
            return []
        factors = self.sizer.progress(list(self._step_time_factors))
        return [self._tail(self.replay.with_step_times(f).run(self.replicas)) for f in factors]

    @cached_property
    def _physical_bounds(self) -> dict[str, float]:
        """The fewest GPUs, and the lowest tail of this replica, with an unlimited prefix cache."""
        server = self.sizer.server
        traffic = self.sizer.traffic.with_unlimited_prefix_cache()
        cached = np.array([request.cached for request in traffic.requests], dtype=float)
        new_tokens = np.maximum(traffic.prompts - cached, 1)
        rate = self.requests_per_second or 0
        gpus = bounds.least_gpus(server, rate, new_tokens.mean(), traffic.outputs.mean())

        per_replica = self.replay.layout.gpus
        percent = self.inputs.percentile
        return {
            "gpus": min(self.site.gpus, gpus),
            "first_token": bounds.least_ttft(server, per_replica, percentile(new_tokens, percent)),
            "per_token": bounds.least_tpot(server, per_replica, traffic.prompts.min(), output=1),
        }

    def figures(self) -> list[Figure]:
        """Return the GPUs and the tail latencies. The range is that of what was asked for."""
        least = self._physical_bounds
        likely_gpus = self.likely and [self.replay.layout.gpus * end for end in self.likely]
        figures = [Figure("GPUs", "", self.site.gpus, likely_gpus, least["gpus"])]
        for name, seconds in self._tail(self.simulated).items():
            label = self.inputs.latency_name(name)
            likely = [each[name] for each in self._likely_tails]
            figures.append(Figure(label, "s", seconds, likely, min(seconds, least[name])))
        return figures

    @cached_property
    def smaller_chunk(self) -> tuple[int, int] | None:
        """A smaller chunk and the GPUs that it needs, if it would do better than this plan."""
        layout = self.replay.layout
        most_replicas = self.replicas if self.missed else self.replicas - 1
        found = self.sizer.with_smaller_chunks(layout, most_replicas)
        return found and (found[0], found[1] * layout.gpus)

    @property
    def caveats(self) -> list[str]:
        """The ways in which the plan lies outside the runs that validate the planner."""
        layout = self.replay.layout
        caveats = self.sizer.server.caveats(layout.gpus, self.sizer.context)
        if layout.attention_dp > 1:
            caveats.append("unequal loads on the copies of attention, which wait for each other")
        return caveats

    @property
    def launch(self) -> Launch | None:
        replay = self.replay
        server = self.sizer.server
        batch = replay.engine.max_batch
        return launch_line(server, replay.layout, self.inputs.model, self.sizer.context, batch)

    @property
    def assumptions(self) -> dict[str, str]:
        inputs = self.inputs
        server = self.sizer.server
        engine = self.replay.engine
        assumed = {
            **inputs.target_assumptions(),
            "trace": f"{self.sizer.traffic.name}, at {show(self.sizer.speedup, 'x')} its own speed",
            "router": f"{self.replay.router} routing",
            "cached_prefix": f"at least {show(inputs.cached_prefix, '%')} of each prompt is cached",
            "headroom": f"{show(inputs.headroom, '%')} of spare capacity beyond the trace",
            "engine": f"{server.engine}, with prefix caching but no speculative decoding",
            "max_batch": f"{engine.max_batch:,} requests on each copy of attention",
            **server.assumptions(),
        }
        assumed["cache"] += f", which holds {engine.kv_capacity:,} tokens"
        return assumed | self.site.assumptions()

    def _notes(self) -> list[str]:
        if self.missed:
            notes = [f"These GPUs are not enough: {', and '.join(self.missed)}."]
        elif self.inputs.targets:
            notes = [f"These GPUs meet the targets at {self.inputs.percentile_name}."]
        else:
            notes = ["These GPUs keep up with the trace. No target for the latency was given."]
        if self.smaller_chunk:
            chunk, gpus = self.smaller_chunk
            notes.append(
                f"With a chunk of {chunk:,} tokens in place of {self.sizer.server.chunk:,}, "
                f"{gpus:,} × {self.sizer.server.chip.name} would meet the targets."
            )
        if not self.inputs.gpus and not self.likely:
            notes.append(
                "The GPUs have no range. If the steps take as long as the pessimistic estimate, "
                "no number of these replicas meets the targets."
            )
        share = self.replay.simulated_share(self.replicas)
        if share < 1:
            notes.append(f"The simulation is of {show(share, '%')} of the GPUs and of the rate.")
        if (speedup := share * self.sizer.speedup) > 1:
            notes.append(
                f"The trace is played {show(speedup, 'x')} as fast, so its bursts are shorter."
            )
        notes.append(
            "The simulated tail has not been checked against a real server. In benchmarks, the "
            "measured mean TTFT is usually higher than the simulated one."
        )
        return [*notes, *self.sizer.notes, *self.sizer.server.model.notes]

    def _facts(self) -> Facts:
        result = self.simulated
        layout = self.replay.layout
        facts = [
            ("replicas", f"{self.replicas:,}, with {self.replay.router} routing"),
            ("GPUs per replica", f"{layout.gpus}, as {layout}"),
            ("time to first token (TTFT)", repr(result.ttft)),
            ("time per output token (TPOT)", repr(result.tpot)),
            ("throughput", f"{show(self.output_tokens_per_s)} output tokens/s"),
        ]
        if self.inputs.gpus:
            facts.insert(0, ("GPUs used", f"{self.site.gpus:,} of {self.inputs.gpus:,}"))
        if self.inputs.targets:
            facts.append(("goodput", f"{show(self.goodput)} requests/s are within the targets"))
        hit_rate = str(show(result.prefix_hit_rate, "%"))
        if not (self.sizer.traffic.has_hashes or self.inputs.cached_prefix):
            hit_rate = "0%, because the trace does not say which prompts share a prefix"
        facts += [
            ("prefix hit rate", hit_rate),
            ("largest batch", f"{result.largest_batch:,}"),
            ("preemptions", f"{result.preemptions:,}"),
            *self.site.facts(),
        ]
        if rent := self.cost_per_million_tokens:
            text = f"{show(rent, 'USD')} per million output tokens, with their prompts"
            facts.append(("whole rent", text))
        return [*facts, ("rent or own", self.site.owning.advice())]

    def tables(self) -> list[Table]:
        server = self.sizer.server
        traffic = self.sizer.traffic
        rate = self.requests_per_second
        arrivals = f"at {show(rate)} per second" if rate else "all at once"
        title = (
            f"Serving {server.model.name} on {self.site.gpus:,} × {server.chip.name}: "
            f"the {len(traffic):,} requests of {traffic.name}, {arrivals}"
        )
        is_calibrated = self.calibration is not None
        return [
            answer_table(
                title, self.figures(), self._notes(), self.caveats, calibrated=is_calibrated
            ),
            *self.launch_tables(),
            *self.calibration_tables(),
            summary_table("The service", self._facts()),
        ]

    def as_dict(self) -> dict[str, Any]:
        traffic = self.sizer.traffic
        layout = self.replay.layout
        _, ttft, tpot = self.figures()
        rates = {"output_tokens_per_s": self.output_tokens_per_s, "goodput": self.goodput}
        return {
            **self.sizer.server.as_dict(),
            "trace": traffic.name,
            "requests_per_second": self.requests_per_second,
            "prompt": float(traffic.prompts.mean()),
            "output": float(traffic.outputs.mean()),
            "replicas": self.replicas,
            "replicas_range": self.likely,
            "gpus_per_replica": layout.gpus,
            "ep": layout.ep,
            "attention_dp": layout.attention_dp,
            "router": self.replay.router,
            "meets_targets": not self.missed,
            "percentile": self.inputs.percentile,
            "first_token": ttft.estimate,
            "per_token": tpot.estimate,
            "first_token_range": ttft.likely or None,
            "per_token_range": tpot.likely or None,
            "bounds": self._physical_bounds,
            "simulated": self.simulated.as_dict() | rates,
            "cost_per_million_tokens": self.cost_per_million_tokens,
            **self.site.as_dict(),
            "assumptions": self.assumptions,
            "not_validated": self.caveats,
            "notes": self._notes(),
            **self.closing_dict(with_sensitivities=False),
        }
