"""A whole inference service: from a demand and latency targets to GPUs, megawatts and dollars."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from mlinfra.breakdown import Breakdown
from mlinfra.errors import InputError
from mlinfra.napkin import cost
from mlinfra.planner.components import total
from mlinfra.planner.facility import Facility
from mlinfra.planner.plans import Plan
from mlinfra.planner.report import Facts, Figure, Launch, answer_table, summary_table, with_range
from mlinfra.planner.serving import bounds
from mlinfra.planner.serving.inputs import ServingInputs
from mlinfra.planner.serving.launch import launch_line
from mlinfra.planner.serving.local import LocalPlan
from mlinfra.planner.serving.refusals import too_few_gpus
from mlinfra.planner.serving.replay import Replay
from mlinfra.planner.serving.replica import Replica
from mlinfra.planner.serving.sizing import Deployment, ServiceSizer
from mlinfra.planner.serving.tail import SimulatedTail, replay_of_plan, tail_table
from mlinfra.tables import Table
from mlinfra.units import show

__all__ = ["CapacityPlan", "ServingPlan"]

# The search for the most requests starts from a trickle, and probes 0.1% beyond each rate that it
# reaches. It ends just below the last rate, so that a rounding error cannot add a replica.
TRICKLE = 1e-4  # requests per second
PROBE = 1.001
JUST_BELOW = 1 - 1e-6


def plan_service(inputs: ServingInputs) -> "ServingPlan":
    """Find the fewest GPUs that serve the demand within the latency targets."""
    if inputs.requests_per_second is None:
        raise InputError("To find what your `gpus` can serve, call capacity in place of serve.")
    return ServingPlan.of(ServiceSizer(inputs), inputs.requests_per_second)


def plan_capacity(inputs: ServingInputs) -> "CapacityPlan":
    """Find the most requests per second that the given GPUs serve within the latency targets."""
    if inputs.trace is not None:
        raise InputError("To replay a `trace` on your `gpus`, call serve in place of capacity.")
    if inputs.gpus is None or inputs.is_for_one_user:
        raise InputError("Give the `gpus` that you have, and a request's `prompt` and `output`.")
    sizer = ServiceSizer(inputs)
    demand = TRICKLE
    deployment = sizer.deploy(demand)
    if deployment.gpus > inputs.gpus:
        raise too_few_gpus(sizer.server, deployment.gpus, inputs.gpus)

    # Fill the GPUs with replicas like the last one. Then see whether another layout can do more.
    while deployment.gpus <= inputs.gpus:
        replicas = inputs.gpus // deployment.replica.tp
        most_demand = demand * replicas / deployment.load
        demand = PROBE * most_demand
        deployment = sizer.deploy(demand)
    return CapacityPlan.of(sizer, JUST_BELOW * most_demand)


@dataclass(frozen=True, repr=False)
class ServingPlan(Plan):
    """The fewest GPUs that serve a demand within its targets. An unknown figure is None.

    Each replica batches continuously, and does its own prefill.
    """

    answer_name = "GPUs needed"
    bound_key = "gpus"  # of the answer's physical bound, in JSON
    sensitive_to = (
        "requests_per_second",
        "prompt",
        "output",
        "per_token",
        "first_token",
        "max_batch",
    )

    inputs: ServingInputs
    site: Facility
    requests_per_second: float
    deployment: Deployment
    sizer: ServiceSizer = field(compare=False)

    @classmethod
    def of(cls, sizer: ServiceSizer, requests_per_second: float) -> Self:
        """Make the plan for one demand. A sizer can be used again for other demands."""
        inputs = sizer.inputs
        if inputs.gpus is None:
            inputs = replace(inputs, requests_per_second=requests_per_second)
        deployment = sizer.deploy(requests_per_second)
        site = Facility.of(sizer.hardware, deployment.gpus, inputs)
        return cls(inputs, site, requests_per_second, deployment, sizer)

    @property
    def replica(self) -> Replica:
        """One copy of the model, with its layout and its batch."""
        return self.deployment.replica

    @property
    def replicas(self) -> int:
        """The number of copies of the model."""
        return self.deployment.replicas

    @property
    def likely(self) -> tuple[int, int]:
        """The optimistic and the pessimistic estimate of `replicas`."""
        family = self.replica.server.family
        fewest, most = self.inputs.constants.likely_time(family, self.deployment.load)
        return math.ceil(fewest), math.ceil(most)

    @property
    def binds(self) -> str:
        """The bottleneck, which keeps a replica from serving more requests."""
        return self.deployment.bottleneck

    @property
    def first_token(self) -> float:
        """The mean time to first token (TTFT) at the demand, with queueing, in seconds."""
        return self.deployment.ttft

    @property
    def token_time(self) -> Breakdown:
        """The components of `per_token`: a decode step, and the delay from others' prefills."""
        delay = max(0.0, self.deployment.tpot - self.replica.per_token)
        components = {**self.replica.decode.terms, "other requests' prefills": delay}
        return Breakdown("Time per output token (TPOT)", "s", components)

    @property
    def per_token(self) -> float:
        """The mean time per output token (TPOT) at the demand with its headroom, in seconds."""
        return float(self.token_time.total)

    @property
    def output_tokens_per_s(self) -> float:
        """The output tokens that the whole service delivers in a second, at the demand."""
        return self.requests_per_second * self.replica.output

    @property
    def cost_per_million_tokens(self) -> float | None:
        """The whole rent for a million output tokens, with their prompts, in USD."""
        site = self.site
        if site.rent is None:
            return None
        return float(cost.per_million_tokens(site.gpus, site.rent, self.output_tokens_per_s))

    @property
    def prefill_fraction(self) -> float:
        """The fraction of a replica's time that the prompts add to its steps."""
        schedule = self.replica.schedule
        added = schedule.prefill_passes * (total(schedule.prefill) - total(schedule.decode))
        return float(added / total(schedule.components))

    @property
    def cost_per_million_input_tokens(self) -> float | None:
        """The rent for a million input tokens, in USD. They pay for the time of prefill."""
        if self.cost_per_million_tokens is None:
            return None
        outputs_per_input = self.replica.output / self.replica.prompt
        return self.prefill_fraction * self.cost_per_million_tokens * outputs_per_input

    @property
    def cost_per_million_output_tokens(self) -> float | None:
        """The rent for a million output tokens, in USD. They pay for the rest of the time."""
        if self.cost_per_million_tokens is None:
            return None
        return (1 - self.prefill_fraction) * self.cost_per_million_tokens

    @property
    def launch(self) -> Launch | None:
        one = self.replica
        context = sum(self.inputs.lengths)
        max_batch = one.server.batch_limit(one.layout, context)
        return launch_line(one.server, one.layout, self.inputs.model, context, max_batch)

    @cached_property
    def replay(self) -> Replay:
        """The simulation of this plan on the formulas' own assumptions."""
        return replay_of_plan(self.inputs, self.deployment, self.requests_per_second)

    @cached_property
    def simulated(self) -> SimulatedTail:
        """The simulated latencies at the demand, when requests arrive at random."""
        return SimulatedTail.of(self.replay, self.replicas, bursts=False)

    @cached_property
    def simulated_bursts(self) -> SimulatedTail:
        """The simulated latencies when the same requests arrive in bursts."""
        return SimulatedTail.of(self.replay, self.replicas, bursts=True)

    @property
    def owned_cost_per_million_tokens(self) -> float | None:
        """An owner's depreciation and electricity for a million output tokens, in USD."""
        return self.site.ownership(1e6 / self.output_tokens_per_s)

    @property
    def assumptions(self) -> dict[str, str]:
        """What was assumed, under the name of the input that changes it."""
        inputs = self.inputs
        server = self.replica.server
        return {
            **inputs.target_assumptions(),
            "requests_per_second": "requests arrive at random, and all have the same length",
            "cached_prefix": f"{show(inputs.cached_prefix, '%')} of each prompt needs no prefill, "
            "but every request has its own KV cache",
            "headroom": f"{show(inputs.headroom, '%')} of spare capacity beyond the demand",
            "engine": f"{server.engine}, with continuous batching but no speculative decoding",
            "max_batch": f"{server.max_batch:,} requests on each copy of attention",
            **server.assumptions(),
            **self.site.assumptions(),
        }

    @property
    def answer(self) -> float:
        """The fewest GPUs with any layout, counting one whole replica and fractions of others."""
        deployments = self.sizer.deployments(self.requests_per_second)
        return min(max(1, each.load) * each.replica.tp for each in deployments)

    def answer_for(self, inputs: ServingInputs) -> float:
        return plan_service(inputs).answer

    def resolved_inputs(self) -> ServingInputs:
        server = self.replica.server
        return replace(
            self.inputs,
            model=server.given_model,
            accelerator=self.site.hardware,
            unified_memory=None,
            chunk=server.chunk,
            max_batch=server.max_batch,
        )

    def _answer_figure(self) -> Figure:
        """Return the figure that the plan was made to find."""
        one = self.replica
        peak_demand = self.requests_per_second * (1 + self.inputs.headroom)
        bound = bounds.least_gpus(one.server, peak_demand, one.prompt, one.output, one.cached)
        least_gpus = min(self.site.gpus, bound)
        fewest, most = self.likely
        likely = (max(least_gpus, fewest * one.tp), most * one.tp)
        return Figure("GPUs", "", self.site.gpus, likely, least_gpus)

    def figures(self) -> list[Figure]:
        """Return the answer, the latencies and the prices, with their ranges and their bounds."""
        one = self.replica
        least_ttft = bounds.least_ttft(one.server, one.tp, one.prompt, one.cached)
        least_tpot = bounds.least_tpot(one.server, one.tp, one.prompt, one.output)
        figures = [
            self._answer_figure(),
            one.time_figure("mean time to first token (TTFT)", "s", self.first_token, least_ttft),
            one.time_figure("mean time per output token (TPOT)", "s", self.per_token, least_tpot),
        ]
        prices = {
            "rent per million input tokens": self.cost_per_million_input_tokens,
            "rent per million output tokens": self.cost_per_million_output_tokens,
        }
        for name, price in prices.items():
            if price is not None:
                figures.append(one.time_figure(name, "USD", price))
        return figures

    def _facts(self) -> Facts:
        one = self.replica
        requests = one.largest_batch
        facts = [
            ("replicas", f"{self.replicas:,}"),
            ("GPUs per replica", f"{one.tp}, as {one.layout}"),
            ("batch per replica", f"{one.batch:,}; memory can hold {requests:,}"),
            ("bottleneck", self.binds),
            ("output tokens/s per replica", with_range(one.output_tokens_per_s, one.likely, "")),
            *self.site.facts(),
        ]
        costs = {
            "rent": self.cost_per_million_tokens,
            "cost to own": self.owned_cost_per_million_tokens,
        }
        for name, amount in costs.items():
            if amount:
                text = f"{show(amount, 'USD')} per million output tokens, with their prompts"
                facts.append((f"whole {name}", text))
        return facts + self.closing_facts()

    def breakdowns(self) -> list[Breakdown]:
        return [self.token_time, self.replica.memory]

    def tables(self) -> list[Table]:
        one = self.replica
        model = one.server.model
        title = (
            f"Serving {model.name} on {self.site.gpus:,} × {one.server.chip.name}: "
            f"{show(self.requests_per_second)} requests per second, "
            f"with {show(one.prompt)} input and {show(one.output)} output tokens"
        )
        notes = [f"The plan leaves {show(self.inputs.headroom, '%')} of headroom.", *model.notes]
        return [
            answer_table(title, self.figures(), notes, one.caveats, calibrated=one.is_calibrated),
            tail_table(self.inputs, self.simulated, self.simulated_bursts),
            *self.launch_tables(),
            *self.calibration_tables(),
            summary_table("The service", self._facts()),
            *self.breakdown_tables(),
        ]

    def as_dict(self, *, with_sensitivities: bool = True) -> dict[str, Any]:
        """Return the plan as plain values in SI units.

        The sensitivities take ten more plans. Without them, the simulations are left out too.
        """
        one = self.replica
        server = one.server
        answer, ttft, tpot, *_ = self.figures()
        simulated = None
        if with_sensitivities:
            simulated = self.simulated.as_dict() | {"bursts": self.simulated_bursts.as_dict()}
        return {
            **server.as_dict(),
            "requests_per_second": self.requests_per_second,
            "prompt": one.prompt,
            "output": one.output,
            "replicas": self.replicas,
            "replicas_range": self.likely,
            "gpus_per_replica": one.tp,
            "ep": one.layout.ep,
            "attention_dp": one.layout.attention_dp,
            "batch": one.batch,
            "binds": self.binds,
            "first_token": self.first_token,
            "per_token": self.per_token,
            "first_token_range": ttft.likely,
            "per_token_range": tpot.likely,
            "simulated": simulated,
            "bounds": {
                self.bound_key: answer.bound,
                "first_token": ttft.bound,
                "per_token": tpot.bound,
            },
            "output_tokens_per_s": one.output_tokens_per_s,
            "output_tokens_per_s_range": one.likely,
            "cost_per_million_tokens": self.cost_per_million_tokens,
            "cost_per_million_input_tokens": self.cost_per_million_input_tokens,
            "cost_per_million_output_tokens": self.cost_per_million_output_tokens,
            "owned_cost_per_million_tokens": self.owned_cost_per_million_tokens,
            **self.site.as_dict(),
            "prefill": dict(one.prefill.terms),
            "decode": dict(one.decode.terms),
            "memory": dict(one.memory.terms),
            "assumptions": self.assumptions,
            "not_validated": one.caveats,
            "notes": list(server.model.notes),
            **self.closing_dict(with_sensitivities),
        }


class CapacityPlan(ServingPlan):
    """The plan for the most `requests_per_second` that some GPUs can serve."""

    answer_name = "requests per second"
    bound_key = "requests_per_second"
    sensitive_to = ("gpus", "prompt", "output", "per_token", "first_token", "max_batch")

    @property
    def answer(self) -> float:
        return self.requests_per_second

    def answer_for(self, inputs: ServingInputs) -> float:
        return plan_capacity(inputs).answer

    @property
    def one_user(self) -> LocalPlan | None:
        """With a local engine, the plan for one user who has a replica to themselves."""
        one = self.replica
        if not one.server.engine.is_local:
            return None
        return LocalPlan(self.inputs, one.server, one.layout)

    def _answer_figure(self) -> Figure:
        one = self.replica
        gpu_seconds = bounds.least_gpu_seconds(one.server, one.prompt, one.output, one.cached)
        most_requests = self.site.gpus / gpu_seconds / (1 + self.inputs.headroom)
        name = "most requests per second"
        return one.throughput_figure(name, self.requests_per_second, most_requests)

    def _facts(self) -> Facts:
        return [("GPUs used", f"{self.site.gpus:,} of {self.inputs.gpus:,}"), *super()._facts()]

    def tables(self) -> list[Table]:
        for_one_user = [self.one_user.answer_table()] if self.one_user else []
        return for_one_user + super().tables()

    def as_dict(self, *, with_sensitivities: bool = True) -> dict[str, Any]:
        for_one_user = self.one_user.summary() if self.one_user else {}
        return for_one_user | super().as_dict(with_sensitivities=with_sensitivities)
