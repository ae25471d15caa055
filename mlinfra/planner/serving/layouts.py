"""The layouts of a replica that a plan can choose from. Every kind of plan starts with them."""

import math
from collections.abc import Iterator

from mlinfra.planner.serving.inputs import ServingInputs
from mlinfra.planner.serving.refusals import WouldNotStartError, check_startable, does_not_fit
from mlinfra.planner.serving.rules import layout_faults
from mlinfra.planner.serving.server import ReplicaLayout, Server

MAX_REPLICA_GPUS = 64  # The search stops here, but a user may ask for more.
ATTENTION_TP_DEGREES = (1, 2, 4, 8)  # that are tried together with expert parallelism


def layouts_that_fit(inputs: ServingInputs, server: Server, context: int) -> list[ReplicaLayout]:
    """List the layouts that would start and can hold a request, with the fewest GPUs first.

    If none fits on the `gpus` that are given, the refusal says what would make one fit.
    """
    check_startable(server, context)
    layouts = startable_layouts(inputs, server)
    fitting = [layout for layout in layouts if server.fits(layout, context)]

    most_gpus = inputs.gpus or math.inf
    at_hand = [layout for layout in layouts if layout.gpus <= most_gpus]
    if not at_hand:  # If one of these fits, the caller says how many more GPUs it needs.
        at_hand = layouts
    if not any(layout in fitting for layout in at_hand):
        raise does_not_fit(inputs, server, at_hand, context)
    return fitting


def startable_layouts(inputs: ServingInputs, server: Server) -> list[ReplicaLayout]:
    """List the layouts that agree with the degrees that are given, and that vLLM would start."""
    layouts = [
        layout
        for layout in _usual_layouts(server, inputs.replica_gpus)
        if inputs.ep in (None, layout.ep) and inputs.attention_dp in (None, layout.attention_dp)
    ]
    if not layouts:  # The user has asked for an unusual one.
        ep = inputs.ep or 1
        attention_dp = inputs.attention_dp or 1
        gpus = inputs.replica_gpus or math.lcm(ep, attention_dp)
        layouts = [ReplicaLayout(gpus, ep, attention_dp)]

    startable = [layout for layout in layouts if not any(layout_faults(server, layout))]
    if not startable:
        raise WouldNotStartError(server, next(layout_faults(server, layouts[0])))
    return startable


def _usual_layouts(server: Server, replica_gpus: int | None) -> Iterator[ReplicaLayout]:
    """Generate the layouts worth trying. Each expert is either split by TP or kept whole."""
    experts = server.model.experts
    for gpus in [replica_gpus] if replica_gpus else range(1, MAX_REPLICA_GPUS + 1):
        yield ReplicaLayout(gpus)
        if gpus > 1 and experts and experts % gpus == 0 and not server.engine.is_local:
            for attention_tp in sorted({*ATTENTION_TP_DEGREES, gpus}):
                if gpus % attention_tp == 0:
                    yield ReplicaLayout(gpus, ep=gpus, attention_dp=gpus // attention_tp)
