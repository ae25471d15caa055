"""The layouts that a search tries, as arrays. They depend on the work, and on no hardware."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from mlinfra.planner.estimates import check
from mlinfra.planner.layouts import Batch, Job, Layout, Recompute, faults

BLOCK = 80_000  # layouts costed at once, so that the arrays stay in the processor's cache


class Listing(NamedTuple):
    """The layouts that would start, in blocks, and how many would not for each reason."""

    blocks: Sequence[Layout]
    tried: int
    rejected: Mapping[str, int]


def listing(job: Job, gpus: int, fixed: Mapping[str, Any]) -> Listing:
    """A search's layouts. The last few lists are kept, for a what-if on other hardware."""
    batch = Batch(job.model, job.sequence, job.global_batch)
    return _listing(batch, gpus, **_given(fixed))


def forget() -> None:
    """Drop the lists that are kept, so that a benchmark can time a search from nothing."""
    _listing.cache_clear()


@lru_cache(maxsize=4)
def _listing(batch: Batch, gpus: int, **given: tuple[int, ...]) -> Listing:
    blocks, tried, rejected = [], 0, Counter[str]()
    for block in grids(batch, gpus, given):
        possible = np.ones(np.size(block.tp), dtype=bool)
        savings = np.size(block.zero * block.recompute)
        tried += savings * possible.size
        for reason, broken in faults(batch, block):
            rejected[reason] += savings * int(np.count_nonzero(possible & broken))
            possible &= ~broken
        if possible.any():
            blocks.append(block.pick(possible))
    return Listing(blocks, tried, rejected)


def _given(fixed: Mapping[str, Any]) -> dict[str, tuple[int, ...]]:
    """The values to try for the fields of `Layout` that are held, once they are checked."""
    given: dict[str, tuple[int, ...]] = {}
    for name, value in fixed.items():
        values = list(value) if isinstance(value, list | tuple | range | np.ndarray) else [value]
        for each in values:
            if each is not None:
                check({name: each})
        if values != [None]:
            read = Recompute.called if name == "recompute" else int
            given[name] = tuple(map(read, values))
    return given


def _interleavings(layers: int, pp: int) -> list[int]:
    """Counts of chunks that divide the layers of the longest stages, or of the shortest."""
    return sorted({*_divisors(-(-layers // pp)), *_divisors(layers // pp)}) if pp > 1 else [1]


@lru_cache(maxsize=1024)
def _divisors(n: int, most: float = math.inf) -> list[int]:
    small = [d for d in range(1, math.isqrt(n) + 1) if n % d == 0]
    return sorted(d for d in {*small, *(n // d for d in small)} if d <= most)


def candidates(job: Job, gpus: int, fixed: Mapping[str, Any]) -> Iterator[Layout]:
    """Every layout worth trying that uses all the GPUs, in blocks."""
    return (block.flat() for block in grids(job, gpus, _given(fixed)))


def grids(job: Job | Batch, gpus: int, given: Mapping[str, Sequence[int]]) -> Iterator[Layout]:
    """The same, with ZeRO and recomputation on their own axes, so that the rest is done once."""
    model = job.model
    tps = given.get("tp", _divisors(gpus, model.heads))
    cps = given.get("cp", _divisors(gpus, max(1, job.sequence / 2048)))
    pps = given.get("pp", _divisors(gpus, model.layers))
    chunks = {pp: given.get("virtual_stages", _interleavings(model.layers, pp)) for pp in pps}
    parallels = given.get("sequence_parallel", [1])  # it never costs time or memory here
    splits = [
        (tp, cp, pp, dp, ep, virtual, parallel, split)
        for tp, cp, pp in itertools.product(tps, cps, pps)
        if (dp := gpus // (tp * cp * pp)) * tp * cp * pp == gpus and dp in given.get("dp", [dp])
        for split in given.get("expert_tp", sorted({1, tp}) if model.experts else [tp])
        for ep in given.get("ep", _divisors(math.gcd(gpus // pp // split, model.experts or 1)))
        for virtual in chunks[pp]
        for parallel in parallels
    ]
    sizes = [2**n for n in range(7) if 2**n <= job.global_batch]
    zero, recompute, micro = (
        np.array(given.get(name, usual), dtype=np.int64)
        for name, usual in (("zero", range(4)), ("recompute", range(4)), ("micro_batch", sizes))
    )
    names = ["tp", "cp", "pp", "dp", "ep", "virtual_stages", "sequence_parallel", "expert_tp"]
    each = zero.size * recompute.size * micro.size
    at_once = max(1, BLOCK // max(1, each))
    for start in range(0, len(splits) if each else 0, at_once):
        part = np.array(splits[start : start + at_once], dtype=np.int64).T
        chosen = dict(zip(names, part.repeat(micro.size, axis=1), strict=True))
        chosen |= {"zero": zero[:, None, None], "recompute": recompute[:, None]}
        chosen["micro_batch"] = np.tile(micro, part.shape[1])
        yield Layout(**chosen if model.experts else chosen | {"expert_tp": None})
