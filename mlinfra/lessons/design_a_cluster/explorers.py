"""The capstone's explorer: a brief, and the design that the planner finds for it."""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial

from mlinfra import catalog, planner
from mlinfra.catalog import NON_GPU_POWER, Cluster, Hardware, Model, NameOrPath, Node
from mlinfra.errors import InputError
from mlinfra.formats import BF16, FP8, INT8
from mlinfra.lessons.design_a_cluster.figures import Need, levels, margins
from mlinfra.lessons.selection.rents import ASSUMED
from mlinfra.napkin import cost
from mlinfra.planner import ServingInputs, UnreachableError
from mlinfra.planner.hardware import node_of
from mlinfra.planner.serving.layouts import MAX_REPLICA_GPUS
from mlinfra.planner.serving.service import ServingPlan
from mlinfra.planner.serving.sizing import ServiceSizer
from mlinfra.units import MW, Gb, kW, ms, show, year
from mlinfra.viz.controls import choice, steps, toggle
from mlinfra.viz.explorer import Explorer, View

__all__ = ["design_explorer"]

# Most moves change only a limit, or go back to a setting, and need no new search.
_train = lru_cache(maxsize=32)(planner.train)


@lru_cache(maxsize=8)
def _sizer(model: Model, node: Node) -> ServiceSizer:
    weights = FP8 if node.accelerator.supports(FP8) else INT8
    service = ServingInputs(
        model=model,
        accelerator=node,
        requests_per_second=1,  # Each plan gives its own demand.
        prompt=2048,
        output=256,
        per_token=50 * ms,
        weights=weights,
        cache=FP8 if weights == FP8 else BF16,
    )
    return ServiceSizer(service)


@lru_cache(maxsize=32)
def _serve(model: Model, node: Node, requests: float) -> ServingPlan:
    return ServingPlan.of(_sizer(model, node), requests)


def design_explorer(
    node: NameOrPath | Hardware = catalog.DGX_H100, model: NameOrPath | Model = catalog.LLAMA3_70B
) -> Explorer:
    """Train a model and then serve it for a year, within a deadline, a budget and a data center.

    Opens on lesson 15's design. `node` may also be an accelerator, or a cluster, whose size and
    site then replace the lesson's. A star marks a chip whose rent is our assumption.
    """
    own = catalog.hardware(node)
    site = {"pue": 1.25, "site_power": 3 * MW, "rack_power": 35 * kW, "gpus": 1536}
    if isinstance(own, Cluster):
        site |= {name: getattr(own, name) for name in site if name == "gpus" or own.knows(name)}
    first = node_of(own)
    nodes = {"A100": catalog.A100.node, "H100": catalog.DGX_H100}
    nodes |= {f"{chip.name}*": chip.node for chip in ASSUMED}
    if first not in nodes.values():
        nodes[f"{first.accelerator.name} (yours)"] = first
    models = [catalog.LLAMA3_8B, catalog.LLAMA3_70B, catalog.LLAMA31_405B]
    sizes = [64, 128, 256, *range(512, 2048, 256), *range(2048, 4097, 512), 6144, 8192, 16_384]
    network = first.between_one_way / Gb
    capacity = site["site_power"] / MW
    rack = site["rack_power"] / kW
    return Explorer(
        partial(_view, pue=site["pue"]),
        node=choice("Chip", nodes, first),
        fp8=toggle("Chip: train in FP8"),
        node_gpus=steps("Node: GPUs", [1, 2, 4, 8, 16, 32, 64], first.gpus),
        network=steps("Node: link per GPU", [25, 50, 100, 200, 400, 800], network, unit="Gb/s"),
        rack_power=steps("Rack: limit", [12, 20, 35, 50, 80, 130], rack, unit="kW"),
        racks=steps("Rack: number available", [16, 24, 48, 96, 192, 384, 768], 96),
        gpus=steps("Pod: GPUs", sizes, site["gpus"]),
        site_power=steps("Pod: power capacity", [0.5, 1, 2, 3, 5, 10, 20, 30], capacity, unit="MW"),
        model=choice("Model", models, catalog.model(model)),
        tokens=steps("Tokens (trillion)", [0.3, 1, 2, 3, 5, 6, 7, 10, 15], 6),
        deadline=steps("Deadline", [10, 20, 30, 40, 50, 60, 90, 120], 60, unit="days"),
        budget=steps("Budget", [1, 2, 4, 8, 12, 16, 24, 48, 96], 20, unit="million USD"),
        requests=steps("Requests per second", [10, 20, 50, 100, 200, 400, 1000], 200),
    )


def _resized(node: Node, gpus: int, network: float) -> Node:
    """A node with more or fewer GPUs, each keeping its share of the power and of the failures."""
    scale = gpus / node.gpus
    shared = {
        name: getattr(node, name) * scale
        for name in (*NON_GPU_POWER, "rated_power")
        if node.knows(name)
    }
    if node.knows("mtbf"):
        shared["mtbf"] = node.mtbf / scale
    sources = {name: node.source_of(name) for name in shared}
    return node.but(gpus=gpus, network_one_way=network, sources=sources, **shared)


def _service(model: Model, usual: Node, node: Node, requests: float) -> ServingPlan:
    """The service on a resized node, whose size and network matter only if a replica spills out."""
    roomy = _resized(usual, MAX_REPLICA_GPUS, usual.between_one_way)
    with suppress(UnreachableError):
        if (found := _serve(model, roomy, requests)).replica.tp <= node.domain:
            return found
    return _serve(model, node, requests)


def _listed(names: list[str]) -> str:
    *most, last = (f"the {name}" for name in names)
    return f"{', '.join(most)} and {last}" if most else last


def _view(
    *,
    node: Node,
    fp8: bool,
    node_gpus: int,
    network: float,
    rack_power: float,
    racks: int,
    gpus: int,
    site_power: float,
    model: Model,
    tokens: float,
    deadline: float,
    budget: float,
    requests: float,
    pue: float,
) -> View:
    chip = node.accelerator
    usual = node
    node = _resized(usual, node_gpus, network)
    rent = ASSUMED.get(chip) or (chip.rent if chip.knows("rent") else None)
    run = _train(
        model,
        node,
        gpus=gpus,
        tokens=tokens * 1e12,
        precision=FP8 if fp8 else None,
        pue=pue,
        rack_power=rack_power,
        keep=1,
    )
    if (load := run.site.node_rating or 0) > rack_power:
        raise InputError(
            f"One node may draw {show(load, 'kW')}, and a rack allows {show(rack_power, 'kW')}. "
            "Raise the rack's limit, or put fewer GPUs in a node."
        )
    service = _service(model, usual, node, requests)
    longest = max(run.likely)
    fleet = max(service.likely) * service.replica.tp
    bill = rent and float(cost.rental(gpus, longest, rent) + cost.rental(fleet, year, rent))
    site = replace(run.site, gpus=max(gpus, fleet))  # The two jobs do not run at the same time.
    needs = {
        "deadline": Need(longest, deadline, "days"),
        "budget": Need(bill, budget, "million USD"),
        "power capacity": Need(site.wired_power, site_power, "MW"),
        "racks": Need(site.racks, racks, "racks"),
    }
    tightest = max(needs, key=lambda name: needs[name].share)
    broken = [name for name, need in needs.items() if need.share > 1]
    unknown = [name for name, need in needs.items() if need.amount is None]
    verdict = f"The design exceeds {_listed(broken)}" if broken else "The design meets the brief"
    verdict += f" ({_listed(unknown)} cannot be checked)" if unknown else ""
    sentence = (
        f"{verdict}. The tightest limit is the {tightest}, of which it needs "
        f"{show(needs[tightest].share, '%')}. Training takes {show(run.seconds, 'days')}, or "
        f"{show(longest, 'days')} pessimistically. Inference needs up to {fleet:,} GPUs."
    )
    if caveats := dict.fromkeys([*run.step.caveats, *service.replica.caveats]):
        sentence += f" Not validated for {'; '.join(caveats)}."
    numbers = {
        "exceeded": broken,
        "unknown": unknown,
        "tightest": tightest,
        "share": needs[tightest].share,
        "duration": run.seconds,
        "tp": run.step.layout.tp,
        "mtbf": run.mtbf,
        "racks": site.racks,
        "inference_gpus": fleet,
    }
    return View(sentence, [levels(run), margins(needs)], numbers=numbers)
