"""Every layout tried, as arrays, through the same code as a single estimate."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlinfra.amounts import efficient
from mlinfra.errors import InputError
from mlinfra.planner.constants import TRAINING, TrainingConstants
from mlinfra.planner.displays import Report
from mlinfra.planner.estimates import Step, estimate
from mlinfra.planner.footprints import USABLE, footprint
from mlinfra.planner.layouts import Job, Layout, counts
from mlinfra.planner.listings import listing
from mlinfra.planner.steps import step_time
from mlinfra.tables import Table
from mlinfra.units import show

__all__ = ["Search", "search"]


class NoLayoutError(InputError):
    """Nothing fits. Finding what would takes further searches, so that waits until it is read."""

    def __str__(self) -> str:
        return str(self.args[0].advice)


@dataclass(frozen=True, repr=False)
class Search(Report):
    """The fastest layouts that fit, fastest first, and how many were rejected for each reason."""

    job: Job
    gpus: int
    steps: Sequence[Step]
    tried: int
    rejected: Mapping[str, int]
    leanest: Step | None  # the possible layout that needs least memory, if none fits
    usable: float

    @property
    def best(self) -> Step:
        """The fastest layout. If nothing fits, the error says what would."""
        if not self.steps:
            raise NoLayoutError(self)
        return self.steps[0]

    @property
    def advice(self) -> str:
        """Why nothing fits, and what would. Empty if something does."""
        if self.steps:
            return ""
        failed = f"No layout of {self.job.model.name} works on {self.gpus:,} × {self.job.chip.name}"
        if self.leanest:
            need = self.leanest.memory.total
            failed += (
                f": the leanest needs {show(need, 'B')} per GPU, and "
                f"{show(self.usable * self.job.chip.capacity, 'B')} is usable"
            )
        else:
            failed += (
                f": {'; '.join(self.rejected) or 'the degrees given do not divide that many GPUs'}"
            )
        # Too little memory calls for more GPUs, and a number that divides badly for fewer.
        powers = sorted((2**n for n in range(18)), key=lambda n: abs(n - self.gpus))
        for gpus in [
            self.gpus,
            *sorted(powers, key=lambda n: (n < self.gpus) == bool(self.leanest)),
        ]:
            if found := search(self.job, gpus, keep=1, usable=self.usable).steps:
                return f"{failed}. It would fit on {gpus:,} GPUs, as {found[0].layout}."
        return f"{failed}. Shorten the sequence, or choose a chip with more memory."

    def tables(self) -> list[Table]:
        """The best layouts, with the reasons for rejecting others beneath."""
        rows = [
            (s.layout, show(s.time.total, "s"), show(s.mfu, "%"), show(s.memory.total, "B"))
            for s in self.steps
        ]
        title = f"The best of {self.tried:,} layouts on {self.gpus:,} GPUs"
        notes = [f"{count:,} rejected: {reason}." for reason, count in self.rejected.items()]
        header = ["Layout", "Step", "MFU", "Memory"]
        return [Table(title, header, rows, notes if rows else [*notes, self.advice])]


def search(
    job: Job,
    gpus: int,
    *,
    keep: int = 5,
    usable: float = USABLE,
    constants: TrainingConstants = TRAINING,
    **fixed: Any,
) -> Search:
    """Try every layout on so many GPUs, and keep the fastest of each of the best few splits.

    Hold any field of `Layout` fixed by naming it, or give it a list of values to try.

    >>> search(Job("llama-3-70b", "h100"), 512, tp=8).best.layout.tp
    8
    """
    counts(gpus=gpus, keep=keep)
    efficient(usable=usable)
    blocks, tried, unstartable = listing(job, int(gpus), fixed)
    rejected = Counter(unstartable)
    finalists: list[tuple[float, Layout]] = []
    leanest: list[tuple[float, Layout]] = []
    for block in blocks:
        savings = np.size(block.zero * block.recompute)
        memory = np.reshape(footprint(job, block).total, (savings, -1))
        fits = memory <= usable * job.chip.capacity
        rejected[f"needs over {show(usable, '%')} of the memory"] += int(np.count_nonzero(~fits))
        if not (some := fits.any(axis=0)).any():
            leanest.append((memory.min(), block.flat().pick(memory.argmin())))
            continue
        block = block.pick(some)
        times = np.reshape(step_time(job, block, constants).total, (savings, -1))
        times[~fits[:, some]] = np.inf
        seconds = times.min(axis=0)
        for _ in range(keep):
            if seconds[i := seconds.argmin()] < math.inf:
                finalists.append(
                    (seconds[i], best := block.pick(i).flat().pick(times[:, i].argmin()))
                )
                same = (block.tp == best.tp) & (block.pp == best.pp) & (block.cp == best.cp)
                seconds[same] = np.inf
    chosen = [layout for _, layout in sorted(finalists, key=lambda pair: pair[0])]
    splits = {(each.tp, each.pp, each.cp): each for each in reversed(chosen)}
    steps = [estimate(job, each, constants) for each in chosen if each in splits.values()][:keep]
    least = None
    if leanest and not steps:
        least = estimate(job, min(leanest, key=lambda pair: pair[0])[1], constants)
    return Search(job, int(gpus), steps, tried, dict((+rejected).most_common()), least, usable)


def fewer(found: Search, **fixed: Any) -> Step | None:
    """The fastest step on a rounder and smaller number of GPUs, if it beats the one found."""
    job, best = found.job, found.best
    ideal = job.tokens * job.flops_per_token / job.rate
    for gpus in (2**n for n in range(24, -1, -1)):
        if gpus < found.gpus and ideal / gpus < best.time.total:  # else even the ideal is slower
            steps = search(job, gpus, keep=1, usable=found.usable, **fixed).steps
            if not steps or steps[0].time.total >= best.time.total:
                break
            best = steps[0]
    return None if best is found.best else best
