"""Starting from limits: the cluster for a deadline or a budget, and the service for a cluster."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from mlinfra import catalog
from mlinfra.amounts import positive
from mlinfra.catalog import Cluster, Model
from mlinfra.catalog.equipment import Hardware
from mlinfra.catalog.lookup import Named
from mlinfra.errors import InputError
from mlinfra.formats import number_format
from mlinfra.napkin import memory, training
from mlinfra.planner.constants import likely
from mlinfra.planner.displays import Report, between, known
from mlinfra.planner.estimates import MEASURED_ON
from mlinfra.planner.inputs import in_si
from mlinfra.planner.layouts import counts
from mlinfra.planner.plans import filed
from mlinfra.planner.runs import TrainingPlan, train
from mlinfra.planner.searches import NoLayoutError
from mlinfra.planner.services import ServingPlan, Sizing, UnreachableError
from mlinfra.planner.sites import Site
from mlinfra.tables import Table
from mlinfra.units import show

__all__ = ["Choice", "capacity", "choose"]

MOST_GPUS, SHOWN = 2**17, 6
UNITS = {"deadline": "s", "budget": "USD", "power": "W"}


def _needs(plan: TrainingPlan) -> dict[str, float]:
    """What each limit is held against, and the "bill": dollars, or GPU-seconds if none are paid."""
    needs = {"deadline": plan.seconds, "budget": plan.cost or 0}
    bill = plan.cost or plan.site.gpus * plan.seconds
    return needs | {"power": plan.site.wired_power or 0, "bill": bill}


def _broken(needs: Mapping[str, float], limits: Mapping[str, float]) -> set[str]:
    return {name for name, most in limits.items() if needs[name] > most}


@dataclass(frozen=True, repr=False)
class Choice(Report):
    """The `best` plan within some limits, and the few `plans` that trade time against cost."""

    best: TrainingPlan
    plans: Sequence[TrainingPlan]  # the slowest and cheapest first
    limits: Mapping[str, float]
    inputs: Mapping[str, Any]

    def verdict(self, plan: TrainingPlan) -> str:
        """Whether a plan keeps its limits even at the slow end of its range."""
        slow, needs = plan.likely[1] / plan.seconds, _needs(plan)
        risks = [n for n, most in self.limits.items() if n != "power" and slow * needs[n] > most]
        return f"may pass the {' and '.join(risks)}" if risks else "safe"

    def tables(self) -> list[Table]:
        """The trade, and then the best plan in full."""
        rows = [
            (
                "best" * (plan is self.best),
                f"{plan.site.gpus:,} × {plan.step.job.chip.name}" + "*" * bool(plan.step.caveats),
                between(plan.seconds, plan.likely, "s"),
                known(plan.cost, "USD"),
                known(plan.site.wired_power, "W"),
                self.verdict(plan),
            )
            for plan in self.plans
        ]
        limits = ", ".join(f"{n} {show(most, UNITS[n])}" for n, most in self.limits.items())
        title = f"The {'cheapest' if 'deadline' in self.limits else 'fastest'} plan within"
        notes = ["* Outside what was validated."] * any(plan.step.caveats for plan in self.plans)
        if self.inputs["accelerator"] is None:
            notes.append("Only chips with a rent and measured runs were tried. Name any other.")
        header = ["", "Cluster", "Duration", "Rent", "Rated power", "At the slow end"]
        return [Table(f"{title}: {limits}", header, rows, notes), *self.best.tables()]

    def as_dict(self) -> dict[str, Any]:
        """The best plan's keys, with the `limits` and the other `plans`."""
        plans = [
            {"accelerator": plan.step.job.chip.name, **plan.site.as_dict()}
            | {"seconds": plan.seconds, "seconds_range": plan.likely, "cost": plan.cost}
            | {"layout": plan.step.layout.as_dict(), "verdict": self.verdict(plan)}
            for plan in self.plans
        ]
        own = {"limits": dict(self.limits), "plans": plans, "inputs": filed("choose", self.inputs)}
        return self.best.as_dict() | own


def choose(
    model: Named | Model,
    accelerator: Named | Hardware | None = None,
    *,
    tokens: float,
    deadline: float | str | None = None,
    budget: float | str | None = None,
    power: float | str | None = None,
    progress: Callable[[list[Any]], Iterable[Any]] = iter,
    **run: Any,
) -> Choice:
    """The cheapest cluster that meets a `deadline`, or else the fastest within a `budget` of rent.

    `power` is the most that it may be wired for, by default a cluster's own limit. Other
    arguments are `train`'s. If no plan keeps the limits, `UnreachableError` says by how much.

    >>> choose("llama-3-8b", "h100", tokens=1e12, deadline=30 * 86400).best.seconds < 30 * 86400
    True
    """
    inputs = {k: v for k, v in locals().items() if k not in ("progress", "run")} | run
    chips = _candidates(accelerator, run)
    limits = {name: most for name in UNITS if (most := in_si(name, inputs[name]))}
    if isinstance(chips[0], Cluster) and chips[0].knows("site_power"):
        limits.setdefault("power", chips[0].site_power)
    positive(tokens=tokens)
    if deadline is None and budget is None:
        raise InputError("Give a deadline or a budget.")
    site = Site.of(chips[0], 1, rent=run.get("rent"))
    if ("budget" in limits and site.rent is None) or ("power" in limits and not site.wired_power):
        lacking = "power rating" if site.rent is not None or "budget" not in limits else "rent"
        raise InputError(f"{chips[0].name} has no known {lacking} to hold to a limit. Give one.")

    sizes = _Sizes(catalog.model(model), chips, {"tokens": tokens, **run}, progress)
    if not (best := sizes.least("bill" if deadline else "deadline", limits)):
        raise sizes.out_of_reach(limits)
    front: list[TrainingPlan] = []  # each is dearer than the last, and at least 5% faster
    for plan in sorted(sizes.within(limits), key=lambda plan: _needs(plan)["bill"]):
        if not front or plan.seconds < 0.95 * front[-1].seconds:
            front.append(plan)
    front[0 if deadline else -1] = best
    last = len(front) - 1
    shown = [front[i] for i in sorted({round(n * last / (SHOWN - 1)) for n in range(SHOWN)})]
    return Choice(best, shown, limits, inputs)


def _candidates(accelerator: Named | Hardware | None, run: Mapping[str, Any]) -> list[Hardware]:
    if accelerator is not None:
        return [catalog.hardware(accelerator)]
    for name in ("rent", "price"):
        if run.get(name) is not None:
            raise InputError(f"A {name} is one chip's. Name the accelerator too.")
    chips, fmt = map(catalog.accelerator, MEASURED_ON.split()), run.get("precision")
    able = [c for c in chips if c.knows("rent") and c.supports(number_format(fmt or c.half))]
    return [*able] or [catalog.H100]  # whose plan says what is wrong with the format


@dataclass
class _Sizes:
    """A search of the sizes of cluster, which plans each size only once."""

    model: Model
    chips: list[Hardware]
    run: Mapping[str, Any]
    progress: Callable[[list[Any]], Iterable[Any]]
    plans: dict[tuple[Hardware, int], TrainingPlan | None] = field(default_factory=dict)

    def needs(self, chip: Hardware, gpus: int) -> dict[str, float] | None:
        """What so many GPUs take, if there are so many and a layout fits them."""
        if (chip, gpus) not in self.plans and gpus <= _most(chip):
            self.plans[chip, gpus] = None
            with suppress(NoLayoutError):
                self.plans[chip, gpus] = train(self.model, chip, gpus=gpus, **self.run)
        return _needs(plan) if (plan := self.plans.get((chip, gpus))) else None

    def within(self, limits: Mapping[str, float]) -> list[TrainingPlan]:
        """The plans so far that keep the limits."""
        return [plan for plan in self.plans.values() if plan and not _broken(_needs(plan), limits)]

    def least(self, goal: str, limits: Mapping[str, float]) -> TrainingPlan | None:
        """The plan that needs least of `goal`. A gap is halved while it could hide a better one."""
        chips = self.progress(self.chips)
        gaps = [(chip, *gap) for chip in chips for gap in pairwise(self.doublings(chip, limits))]
        while gaps:
            chip, low, high = gaps.pop(0)
            ends, middle = [self.needs(chip, low), self.needs(chip, high)], (low + high) // 2
            if not any(ends) or high - low <= max(1, low / 32) or (middle > 8 and middle % 8):
                continue
            hope = {name: min(end[name] for end in ends if end) for name in (*UNITS, "bill")}
            hope["power"] *= 1 if ends[0] else low / high
            hope["deadline"] *= 1 if ends[1] else low / high
            best = min((_needs(plan)[goal] for plan in self.within(limits)), default=math.inf)
            if not _broken(hope, limits) and hope[goal] < 0.99 * best:
                self.needs(chip, middle)
                gaps += [(chip, low, middle), (chip, middle, high)]
        return min(self.within(limits), key=lambda plan: _needs(plan)[goal], default=None)

    def doublings(self, hardware: Hardware, limits: Mapping[str, float]) -> Iterator[int]:
        """Sizes that double, from one that is too small until more GPUs cannot help."""
        model, run, chip = self.model, self.run, catalog.accelerator(hardware)
        least = memory.training_state(model.parameters, chip.half).total / chip.capacity
        peak = chip.peak(number_format(run.get("precision") or chip.half))
        work = training.flops(model.active_parameters, run["tokens"])
        alone = training.compute_time(work, 1, peak, 1)  # seconds on one GPU at its peak
        hurried = min(alone / limits.get("deadline", math.inf), _most(hardware), 2**13)
        degrees = (run.get(name) for name in ("tp", "cp", "pp", "dp"))
        unit = max(1, math.prod(each for each in degrees if isinstance(each, int)))
        gpus = unit * 2 ** int(math.log2(max(unit, least, hurried) / unit))
        last = {"bill": math.inf, "deadline": math.inf}
        if isinstance(hardware, Cluster):
            self.needs(hardware, hardware.gpus)  # the whole of it
        while gpus < 2 * _most(hardware):
            yield gpus
            if needs := self.needs(hardware, gpus):
                broken, dearer = _broken(needs, limits), needs["bill"] > last["bill"]
                enough = "budget" in broken or needs["deadline"] < limits.get("deadline", 0) / 2
                wasted = needs["deadline"] > 0.95 * last["deadline"]
                if wasted or "power" in broken or (dearer and enough):
                    return
                last = needs
            gpus *= 2

    def out_of_reach(self, limits: Mapping[str, float]) -> UnreachableError:
        """What each limit would have to be if the others stood, or failing that if they did not."""
        near = {n: self.least(n, {k: v for k, v in limits.items() if k != n}) for n in limits}
        if not (alone := any(near.values())):
            near = {name: self.least(name, {}) for name in limits}
        over = {n: plan for n, plan in near.items() if plan and _needs(plan)[n] > limits[n]}
        if not over:
            return UnreachableError(f"No layout of {self.model.name} fits on any size of cluster.")
        floor = {name: _needs(plan)[name] for name, plan in over.items()}
        said = ("; or " if alone else "; and ").join(
            f"the {name} would have to be {show(floor[name], UNITS[name])}, "
            f"{show(floor[name] / limits[name] - 1, '%')} more, "
            f"for {plan.site.gpus:,} × {plan.step.job.chip.name}"
            for name, plan in over.items()
        )
        return UnreachableError(f"No plan keeps the limits: {said}.", floor)


def _most(hardware: Hardware) -> int:
    return hardware.gpus if isinstance(hardware, Cluster) else MOST_GPUS


class CapacityPlan(ServingPlan):
    """The plan for the most `requests_per_second` that some GPUs can serve."""

    command = "capacity"
    doubles = ("gpus", "prompt", "output", "per_token", "first_token", "max_batch")
    answer_is = "requests a second"

    @property
    def answer(self) -> float:
        return self.requests_per_second

    def tables(self) -> list[Table]:
        """The answer, and then the plan."""
        ends = likely("serving", self.replica.server.family, self.answer)
        most = between(self.answer, ends, "") + ", with the headroom to spare"
        used = f"{self.site.gpus:,} of {self.inputs['gpus']:,}"
        facts = [("requests per second", most), ("GPUs used", used)]
        return [Table("The most that your GPUs can serve", ["", ""], facts), *super().tables()]


def capacity(
    model: Named | Model, accelerator: Named | Hardware, *, gpus: int, **service: Any
) -> CapacityPlan:
    """The plan for the most requests a second that so many GPUs can serve. See `serve`.

    >>> capacity("llama-3-8b", "h100", gpus=4, prompt=1000, output=200).site.gpus
    4
    """
    counts(gpus=gpus)
    hardware = catalog.hardware(accelerator)
    sizing = Sizing.of(model, hardware, **service)
    if (trial := sizing.plan(1e-4)).site.gpus > gpus:
        raise UnreachableError(
            f"{sizing.server.model.name} needs at least {trial.site.gpus:,} × {hardware.name} to "
            f"fit and to meet its targets, and you have {gpus:,}."
        )
    while trial.site.gpus <= gpus:  # fill the GPUs with such replicas; then is another size better?
        rate = trial.requests_per_second * (gpus // trial.replica.tp) / trial.load
        trial = sizing.plan(1.001 * rate)
    best = sizing.plan((1 - 1e-6) * rate)
    inputs = {name: value for name, value in best.inputs.items() if name != "requests_per_second"}
    given = {"model": model, "accelerator": accelerator, "gpus": gpus}
    fields: dict[str, Any] = vars(best) | {"inputs": inputs | given}
    return CapacityPlan(**fields)
