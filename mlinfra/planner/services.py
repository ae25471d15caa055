"""A whole service: from demand and a latency target to replicas, megawatts and dollars."""

import inspect
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mlinfra.amounts import efficient, not_negative, positive
from mlinfra.breakdown import Breakdown
from mlinfra.catalog import Model
from mlinfra.catalog.equipment import Hardware
from mlinfra.catalog.lookup import Named
from mlinfra.errors import InputError
from mlinfra.formats import Format
from mlinfra.napkin import cost
from mlinfra.planner.capacities import MOST_GPUS, Capacity, spreads
from mlinfra.planner.constants import likely
from mlinfra.planner.displays import between
from mlinfra.planner.footprints import USABLE
from mlinfra.planner.inputs import in_si
from mlinfra.planner.layouts import counts
from mlinfra.planner.plans import Plan
from mlinfra.planner.replicas import Replica, replica
from mlinfra.planner.servers import CHUNK, Server, Spread
from mlinfra.planner.sites import SITE, Site
from mlinfra.tables import Table
from mlinfra.units import show

__all__ = ["ServingPlan", "UnreachableError", "serve"]

WORDS = {"per_token": "time per token", "first_token": "time to the first token"}


class UnreachableError(InputError):
    """No replica meets the target. `floor` has the least seconds for each, if the model fits."""

    def __init__(self, message: str, floor: Mapping[str, float] | None = None) -> None:
        super().__init__(message)
        self.floor = dict(floor or {})


@dataclass(frozen=True, repr=False)
class ServingPlan(Plan):
    """The fewest GPUs that meet a demand within its targets. Unknown figures are None."""

    command = "serve"
    doubles = ("requests_per_second", "prompt", "output", "per_token", "first_token", "max_batch")
    answer_is = "GPUs needed"

    replica: Replica
    load: float  # the demand and its headroom, in replicas at their fullest
    site: Site
    requests_per_second: float
    first_token: float  # mean seconds, with the queue, at the demand
    binds: str  # what stops the batch from growing
    assumptions: Mapping[str, str]
    inputs: Mapping[str, Any] = field(default_factory=dict)
    interruptions: float = 0.0  # seconds that others' prompts add to a token, headroom included

    @property
    def answer(self) -> float:
        """GPUs, before they are rounded up to whole replicas."""
        return self.load * self.replica.tp

    def settled(self) -> dict[str, Any]:
        found = {"model": self.replica.server.model, "accelerator": self.site.hardware}
        return {**self.inputs, **found, **{name: in_si(name, self.inputs[name]) for name in WORDS}}

    @property
    def replicas(self) -> int:
        """Copies of the model."""
        return self.site.gpus // self.replica.tp

    @property
    def token_time(self) -> Breakdown:
        """`per_token`, term by term: a decode step, and what the steps with prompts add."""
        one = self.replica
        terms = {**one.decode.terms, "prefills": self.interruptions}
        return Breakdown("Time between a user's tokens", "s", terms)

    @property
    def per_token(self) -> float:
        """Seconds between a user's tokens: a decode step, and its share of others' prefills."""
        return float(self.token_time.total)

    @property
    def likely(self) -> tuple[int, int]:
        """The range of `replicas` that the range of throughput implies."""
        slow, fast = likely("serving", self.replica.server.family)
        return math.ceil(self.load / fast), math.ceil(self.load / slow)

    @property
    def cost_per_million_tokens(self) -> float | None:
        """Dollars of rent for a million output tokens at this demand, headroom included."""
        rate, rent = self.requests_per_second * self.replica.output, self.site.rent
        return None if rent is None else float(cost.per_million_tokens(self.site.gpus, rent, rate))

    @property
    def owned_cost_per_million_tokens(self) -> float | None:
        """The same for an owner, who pays for wear and electricity."""
        return self.site.ownership(1e6 / (self.requests_per_second * self.replica.output))

    def tables(self) -> list[Table]:
        """The summary, one replica's breakdowns and the assumptions."""
        one, price = self.replica, self.cost_per_million_tokens
        cost_text = "unknown" if price is None else one.slowed(price, "USD")
        facts = [
            ("GPUs per replica", f"{one.tp}, as {one.spread}"),
            ("batch", f"{one.batch:,}"),
            ("what binds", self.binds),
            ("time per token", f"{one.slowed(self.per_token, 's')}, with others' prefills"),
            ("first token", f"{one.slowed(self.first_token, 's')}, on average, with the queue"),
            ("output tokens/s per replica", between(one.output_tokens_per_s, one.likely, "")),
            ("replicas", between(self.replicas, self.likely, "")),
            *self.site.facts(),
            ("cost per million output tokens", cost_text),
            *[
                ("the same if you own the GPUs", one.slowed(owned, "USD"))
                for owned in [self.owned_cost_per_million_tokens]
                if owned
            ],
            *self.common_facts(),
        ]
        title = (
            f"{one.server.model.name} on {one.server.chip.name}: {show(self.requests_per_second)} "
            f"requests per second, {show(one.prompt)} tokens in and {show(one.output)} out"
        )
        parts = map(self.terms, (self.token_time, one.memory))
        summary = self.summary(title, facts, one.caveats, one.server.model.notes)
        return [summary, *parts, self.assumed(self.assumptions)]

    def as_dict(self, *, levers: bool = True) -> dict[str, Any]:
        """The plan as plain values in SI units, for JSON. Its `levers` take ten more plans."""
        one = self.replica
        figures = "replicas binds per_token first_token cost_per_million_tokens assumptions"
        figures += " requests_per_second owned_cost_per_million_tokens"
        return {
            "model": one.server.model.name,
            "accelerator": one.server.chip.name,
            "gpus_per_replica": one.tp,
            **{
                name: getattr(one, name)
                for name in ("ep", "attention_dp", "batch", "prompt", "output")
            },
            **{name: str(getattr(one.server, name)) for name in ("weights", "arithmetic", "cache")},
            "weights_bytes": one.server.size,
            **{name: getattr(self, name) for name in figures.split()},
            "replicas_range": self.likely,
            "output_tokens_per_s": one.output_tokens_per_s,
            "output_tokens_per_s_range": one.likely,
            **self.site.as_dict(),
            **{name: dict(getattr(one, name).terms) for name in ("prefill", "decode", "memory")},
            "not_validated": one.caveats,
            "notes": list(one.server.model.notes),
            **self.common_dict(levers),
        }


def serve(
    model: Named | Model,
    accelerator: Named | Hardware,
    *,
    requests_per_second: float,
    prompt: int,
    output: int,
    per_token: float | str | None = None,
    first_token: float | str | None = None,
    weights: str | Format | None = None,
    cache: str | Format | None = None,
    arithmetic: str | Format | None = None,
    engine: str = "vLLM",
    tp: int | None = None,
    ep: int | None = None,
    attention_dp: int | None = None,
    max_batch: int = 1024,
    chunk: int = CHUNK,
    headroom: float = 0.2,
    usable: float = USABLE,
    pue: float | None = None,
    rent: float | str | None = None,
    rack_power: float | str | None = None,
    electricity: float | str | None = None,
    price: float | str | None = None,
    lifetime: float | str | None = None,
    utilization: float = 1.0,
) -> ServingPlan:
    """Size a service whose replicas batch continuously, each doing its own prefill.

    `per_token` and `first_token` are targets for the mean, in seconds. They hold up to the demand
    and its `headroom`, a share of it. A target that nothing meets raises `UnreachableError`. `tp`
    is a replica's GPUs. See `Spread` for `ep` and `attention_dp`, and `Server` for the formats.

    >>> demand = dict(requests_per_second=1000, prompt=2048, output=256)
    >>> serve("llama-3-70b", "h100", **demand, per_token=0.05).binds
    'time per token'
    """
    return Sizing(dict(locals())).plan(requests_per_second)


class Sizing:
    """The replicas that `serve`'s arguments allow, worked out once for any number of demands."""

    def __init__(self, inputs: Mapping[str, Any]) -> None:
        self.inputs = inputs
        self.targets = {name: most for name in WORDS if (most := in_si(name, inputs[name]))}
        prompt, output, max_batch = inputs["prompt"], inputs["output"], inputs["max_batch"]
        counts(prompt=prompt, output=output, max_batch=max_batch)
        not_negative(headroom=inputs["headroom"])
        efficient(usable=(usable := inputs["usable"]))
        self.site = Site.of(inputs["accelerator"], 1, **{name: inputs[name] for name in SITE})
        software = {k: inputs[k] for k in ("weights", "cache", "arithmetic", "engine", "chunk")}
        self.server = server = Server(inputs["model"], self.site.node, **software)

        self.kinds: list[_Kind] = []
        fixed = {"gpus": inputs["tp"], "ep": inputs["ep"], "attention_dp": inputs["attention_dp"]}
        for spread in _startable(server, **fixed):
            copies = spread.attention_dp
            if room := server.largest_batch(spread.gpus, prompt + output, usable, copies) // copies:
                found = Capacity.of(server, spread, min(room, max_batch, 2**16), prompt, output)
                full = "memory" if room <= max_batch else "max_batch"
                self.kinds.append(_Kind(spread, found, self.targets, full))

    @classmethod
    def of(cls, model: Named | Model, accelerator: Named | Hardware, **service: Any) -> "Sizing":
        """From `serve`'s arguments, all but the demand."""
        given = inspect.signature(serve).bind(model, accelerator, requests_per_second=0, **service)
        given.apply_defaults()
        return cls(given.arguments)

    def plan(self, requests_per_second: float) -> ServingPlan:
        """The fewest GPUs that take this demand and its headroom."""
        inputs = {**self.inputs, "requests_per_second": requests_per_second}
        positive(requests_per_second=requests_per_second)
        demand = requests_per_second * (1 + inputs["headroom"])
        if np.ndim(demand) or demand * inputs["output"] > 1e15:
            raise InputError("The demand must be one number, and at most 1e15 tokens per second.")
        options: list[_Option] = []
        for kind in self.kinds:
            least = kind.spread.gpus * demand / kind.capacity.rates.max()  # were there no target
            if all(least <= each.gpus for each in options):
                options += kind.sized(demand)
        if not options:
            raise _unreachable(self.server, self.targets, self.kinds, inputs["tp"])

        best = min(options, key=lambda each: (each.gpus, each.kind.spread.gpus, each.load))
        spread, found = best.kind.spread, best.kind.capacity
        site = replace(self.site, gpus=best.gpus)
        work = {name: inputs[name] for name in ("prompt", "output")}
        work |= {"tp": spread.gpus, "ep": spread.ep, "attention_dp": spread.attention_dp}
        one = replica(
            self.server, batch=int(found.batches[best.row]), batching="continuous", **work
        )
        wait = float(found.first_token(requests_per_second / best.replicas)[best.row])
        added = max(0.0, float(found.per_token(demand / best.replicas)[best.row]) - one.per_token)
        assumptions = self.assumptions() | site.assumptions()
        return ServingPlan(
            one, best.load, site, requests_per_second, wait, best.binds, assumptions, inputs, added
        )

    def assumptions(self) -> dict[str, str]:
        """What was assumed, under the name of the argument that changes it."""
        server, given = self.server, self.inputs
        widening = ", which widen the weights" * server.unpacks
        batching = "batching continuously, with no shared prefixes or speculation"
        return {
            **{
                name: f"at most {show(most, 's')} on average" for name, most in self.targets.items()
            },
            "requests_per_second": "arriving at random, each of the same length",
            "weights": f"{server.weights}, {show(server.size, 'B')} in all",
            "arithmetic": f"{server.arithmetic} matmuls{widening}",
            "cache": str(server.cache),
            "engine": f"{server.engine}, {batching}",
            "max_batch": f"{given['max_batch']:,} requests on each copy of attention",
            "chunk": f"{server.chunk:,} tokens of prompt in a step",
            "headroom": f"{show(given['headroom'], '%')} beyond the demand",
            "usable": f"{show(given['usable'], '%')} of a GPU's memory",
        }


def _startable(server: Server, **fixed: int | None) -> list[Spread]:
    """The spreads that agree with the degrees given, and that vLLM would start."""
    given = {name: degree for name, degree in fixed.items() if degree is not None}
    counts(**{name.replace("gpus", "tp"): degree for name, degree in given.items()})
    tried = [
        each for each in spreads(server, given.get("gpus")) if given.items() <= vars(each).items()
    ]
    if given and not tried:  # not one of the usual ones
        tried = [Spread(**{"gpus": math.lcm(*map(int, given.values())), **given})]
    if starting := [each for each in tried if not any(server.faults(each))]:
        return starting
    raise InputError(f"{server.model.name} would not start: {next(server.faults(tried[0]))}.")


class _Option(NamedTuple):
    kind: "_Kind"
    replicas: int
    load: float
    row: int  # of the batch, in its `Capacity`
    binds: str

    @property
    def gpus(self) -> int:
        return self.replicas * self.kind.spread.gpus


@dataclass(frozen=True)
class _Kind:
    """One kind of replica that holds the model, and the targets that it must meet."""

    spread: Spread
    capacity: Capacity
    targets: Mapping[str, float]
    full: str  # what sets its largest batch

    @cached_property
    def limits(self) -> dict[str, np.ndarray]:
        return self.capacity.limits(self.targets)

    def sized(self, demand: float) -> Iterator[_Option]:
        """The fewest of them that take the demand, if any can, at the least batch that will."""
        limits = self.limits
        allowed = np.minimum.reduce(list(limits.values()))
        if (most := float(allowed.max())) <= 0:
            return
        count, following = int(cost.replicas(demand, most)), int(allowed.argmax()) + 1
        i = int(np.argmax(allowed * count >= demand * (1 - 1e-12)))
        if count == 1 and (i == 0 or i + 1 < following):
            binds = "demand"
        elif following == allowed.size and most == self.capacity.rates[-1]:
            binds = self.full
        else:
            binds = min(limits, key=lambda name: limits[name][min(following, allowed.size - 1)])
        yield _Option(self, count, demand / most, i, WORDS.get(binds, binds))


def _unreachable(
    server: Server, targets: Mapping[str, float], kinds: Sequence[_Kind], tp: int | None
) -> UnreachableError:
    """The error for a service that cannot be built, with the best that can be done."""
    if not kinds:
        return UnreachableError(
            f"{server.model.name} and one request do not fit on {tp or f'up to {MOST_GPUS}'} × "
            f"{server.chip.name}. Use more GPUs per replica, narrower formats or shorter requests."
        )
    floors = {
        "per_token": min((float(each.capacity.plain[0]), each.spread.gpus) for each in kinds),
        "first_token": min((float(each.capacity.unqueued[0]), each.spread.gpus) for each in kinds),
    }
    missed = [name for name in targets if floors[name][0] > targets[name]] or list(targets)
    reasons = (
        f"a {WORDS[name]} of {show(targets[name], 's')}: the floor is "
        f"{show(floors[name][0], 's')}, with one request on {floors[name][1]} GPUs"
        for name in missed
    )
    message = f"{server.model.name} on {server.chip.name} cannot reach {'; with '.join(reasons)}."
    return UnreachableError(message, {name: floors[name][0] for name in targets})
