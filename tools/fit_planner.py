"""Fit the constants in mlinfra/planner/data/constants: `python -m tools.fit_planner [WORKLOAD]`.

The fit minimizes the absolute error, with every source counting equally. A weak pull towards each
constant's starting value decides any constant that the data do not. The fit is repeated with each
source left out. That gives the held-out errors, and from those come the 80% ranges. Each left-out
source is then calibrated to a few of its own runs, to find the error and the range after that.
"""

import json
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mlinfra.planner.constants import DATA, Constants
from mlinfra.planner.validation import validate
from mlinfra.planner.validation.calibration import (
    ONE_RUN,
    OTHER_SETUP,
    THREE_RUNS,
    Array,
    Regression,
    find_moves,
    gauss_newton_step,
)
from mlinfra.planner.validation.cases import Case
from mlinfra.planner.validation.finetuning_cases import FinetuningCase
from mlinfra.planner.validation.scores import (
    WORKLOADS,
    ScoredRun,
    fraction_within_range,
    mean_by_source,
    mean_error,
    median_by_source,
    median_error,
)
from mlinfra.planner.validation.serving_cases import ServingCase
from mlinfra.planner.validation.training_cases import TrainingCase
from mlinfra.units import show

# How much each run counts.
TTFT_WEIGHT = 0.25  # of the rows that give only a TTFT, beside those that give a throughput
OUTLIER_ERROR = 0.2  # A dense run this far off counts half: something unstated has slowed it.
MAX_ASYMMETRY = 0.3  # in the logarithm of the extra weight on an optimistic error

# The optimizer. It works on the logarithms of the constants, and of predicted over measured.
PULL = 0.002  # the error that is worth moving a constant by a factor of e
ITERATIONS = 20
SMOOTHING = 0.03  # Below this error, the absolute value is rounded off to a parabola.
MAX_STEP = 0.3

# The ranges. A source that is new tends to be further off than those that the formulas were written
# beside, and most shipped sources are tuned runs. So an 80% range is set to hold 90% of them.
COVERAGE = 0.9
CALIBRATED_COVERAGE = 0.85  # A calibration removes most of what makes a source new.
MAX_WIDTH = 3.0  # of a range, as its upper end over its lower end
MIN_SOURCES = 10  # Fewer say too little about the next source, so their range is at least this:
FEW_SOURCES_RANGE = (0.71, 1.41)  # a factor of 2
MIN_MARGIN = 1.05  # on either side of the estimate

CALIBRATION_TRIALS = 4  # random choices of runs, for each model on each chip in each source

# The description of the runs that decide a constant.
MIN_INFLUENCE = 0.01  # A constant matters to a run if it decides over 1% of its time.
MAX_SOURCES_NAMED = 6


def fit(workload: str) -> dict[str, Any]:
    """Return the contents of the file for "training", "serving" or "finetuning"."""
    all_rows = validate(workload).rows
    runs = [run for run in all_rows if run.case and run.measured_seconds and not run.flag]
    sources = list(dict.fromkeys(run.source for run in runs))
    start = type(WORKLOADS[workload].constants)()
    regression = Regression(start, [field.name for field in start.fitted_fields()], runs)

    # One fit leaves out each source, and the last leaves out none. They advance side by side.
    weights = np.array([_weights(runs, left_out) for left_out in [*sources, None]])
    moves, slopes = _solve(regression, weights)
    *without_a_source, with_all = map(regression.constants, moves)

    ratios = regression.ratios(moves)
    held_out = [
        replace(run, predicted=run.measured * float(ratios[sources.index(run.source), index]))
        for index, run in enumerate(runs)
        if run.measured
    ]
    held_out = _with_held_out_ranges(held_out, _family_range)

    entry: dict[str, Any] = {"constants": {}, "fitted_on": {}}
    for name, influence in zip(regression.names, slopes[-1], strict=True):
        entry["constants"][name] = float(f"{getattr(with_all, name):.3g}")
        influenced = np.flatnonzero(abs(influence) > MIN_INFLUENCE)
        entry["fitted_on"][name] = _describe_runs([runs[index] for index in influenced])
    entry |= _held_out_scores(held_out)
    without_source = dict(zip(sources, without_a_source, strict=True))
    entry["calibrated"] = _calibrated_scores(runs, without_source)
    if workload == "finetuning":
        entry["memory_range"] = _memory_range(all_rows)
    return entry


def _weights(runs: Sequence[ScoredRun], left_out: str | None) -> Array:
    """Weigh the runs so that each source counts equally, and one source not at all."""
    groups = [(run.source, run.measured is None) for run in runs]
    group_sizes = Counter(groups)
    weights = []
    for source, gives_only_ttft in groups:
        group_weight = TTFT_WEIGHT if gives_only_ttft else 1
        run_weight = group_weight / group_sizes[source, gives_only_ttft]
        weights.append(0 if source == left_out else run_weight)
    return np.array(weights, dtype=np.float64) / sum(weights)


def _solve(regression: Regression, weights: Array) -> tuple[Array, Array]:
    """Fit once for each row of weights. Return the moves, and each run's slope in each move.

    This is Gauss-Newton, reweighted in each iteration so that it minimizes absolute errors.
    """
    is_dense = np.array([_family(run) != "experts" for run in regression.runs])
    pull = np.full(len(regression.names), 2 * PULL)
    moves = np.zeros((len(weights), len(regression.names)))
    for _ in range(ITERATIONS):
        errors, slopes = regression.linearize(moves)
        outlier_weight = OUTLIER_ERROR / (OUTLIER_ERROR + abs(errors))
        # The score charges more for being too high by some factor than for being too low.
        optimism_weight = np.exp(errors.clip(-MAX_ASYMMETRY, MAX_ASYMMETRY))
        counted = weights * np.where(is_dense, outlier_weight, optimism_weight)
        step = gauss_newton_step(moves, errors, slopes, counted / np.hypot(errors, SMOOTHING), pull)
        moves -= np.clip(step, -MAX_STEP, MAX_STEP)
    return moves, slopes


def _family(run: ScoredRun) -> str:
    assert run.case
    return run.case.family


def _sizes(case: Case) -> dict[str, Any]:
    """Say how large a run is, by unit."""
    sizes: dict[str, Any] = {"billion parameters": case.model.parameters / 1e9}
    if isinstance(case, FinetuningCase):
        sizes |= {"tokens": case.job.sequence}
    elif isinstance(case, TrainingCase):
        sizes |= {"GPUs": case.layout.gpus, "tokens": case.job.sequence}
    elif isinstance(case, ServingCase):
        sizes |= {"GPUs": case.layout.gpus, "requests": case.batch}
        sizes |= {"tokens": case.prompt + case.output}
    return sizes


def _describe_runs(runs: Sequence[ScoredRun]) -> str:
    """Say how many runs there are, where they come from, and what sizes they span."""
    sources = list(dict.fromkeys(run.source for run in runs))
    if 0 < len(sources) <= MAX_SOURCES_NAMED:
        parts = [f"{len(runs)} runs of {', '.join(sources)}"]
    else:
        parts = [f"{len(runs)} runs of {len(sources)} sources"]
    sizes = [_sizes(run.case) for run in runs if run.case]
    for unit in sizes[0] if sizes else ():
        values = [each[unit] for each in sizes]
        parts.append(f"{show(min(values))} to {show(max(values))} {unit}")
    return "; ".join(parts)


def _range_of(runs: Sequence[ScoredRun], coverage: float = COVERAGE) -> list[float]:
    """Find the narrowest range of measured over predicted that holds most runs, source by source.

    Real runs are more often far slower than far faster, so the range may be lopsided. If it would
    be wider than `MAX_WIDTH`, it is the range of that width that holds the most.
    """
    runs_of = Counter(run.source for run in runs)
    ratios = np.array([1 / (1 + (run.error or 0)) for run in runs])
    order = np.argsort(ratios)
    weights = np.array([1 / runs_of[run.source] / len(runs_of) for run in runs])[order]
    ratios = ratios[order]
    up_to = np.cumsum(weights)
    below = up_to - weights

    # Each run is tried as the lower end.
    last_needed = np.searchsorted(up_to, below + coverage)
    last_allowed = np.searchsorted(ratios, MAX_WIDTH * ratios, side="right") - 1
    last = np.minimum(last_needed, last_allowed)
    held = np.minimum(up_to[last] - below, coverage)
    best = np.lexsort((ratios[last] / ratios, -held))[0]  # The last key sorts first.
    return _rounded_range(ratios[best], ratios[last[best]])


def _rounded_range(low: float, high: float) -> list[float]:
    high = round(max(float(high), MIN_MARGIN), 2)
    low = max(min(float(low), 1 / MIN_MARGIN), high / MAX_WIDTH + 0.005)
    return [round(low, 2), high]


def _family_range(runs: Sequence[ScoredRun], family: str) -> list[float]:
    """Find the range of one family among the runs of a workload."""
    members = [run for run in runs if _family(run) == family]
    if len({run.source for run in members}) >= MIN_SOURCES:
        return _range_of(members)
    ends = [*FEW_SOURCES_RANGE, *_range_of(members or runs)]
    return _rounded_range(min(ends), max(ends))


def _memory_range(rows: Sequence[ScoredRun]) -> list[float]:
    """Find the range of the peak memory. No constant is fitted to it."""
    peaks = [
        replace(row, measured=row.measured_memory, predicted=row.predicted_memory) for row in rows
    ]
    return _range_of([peak for peak in peaks if peak.error is not None and not peak.flag], 0.8)


def _with_held_out_ranges(
    runs: Sequence[ScoredRun], find_range: Callable[[Sequence[ScoredRun], str], list[float]]
) -> list[ScoredRun]:
    """Give each run the range that is found for its family from the other sources alone."""
    ranges = {}
    for family, source in {(_family(run), run.source) for run in runs}:
        others = [run for run in runs if run.source != source]
        ranges[family, source] = find_range(others, family)

    with_ranges = []
    for run in runs:
        low, high = ranges[_family(run), run.source]
        predicted = run.predicted or 0
        with_ranges.append(replace(run, low=low * predicted, high=high * predicted))
    return with_ranges


def _held_out_scores(runs: Sequence[ScoredRun]) -> dict[str, Any]:
    errors = mean_by_source((run.source, abs(run.error or 0)) for run in runs)
    within_range = mean_by_source((run.source, run.is_within_range) for run in runs)
    families = sorted({_family(run) for run in runs})
    return {
        "range": _range_of(runs),
        "held_out_error": {source: round(error, 3) for source, error in errors.items()},
        "held_out_median": {
            source: round(error, 3) for source, error in median_by_source(runs).items()
        },
        "held_out_within": {source: round(each, 2) for source, each in within_range.items()},
        "left_out": {
            family: _scores([run for run in runs if _family(run) == family])
            | {"range": _family_range(runs, family)}
            for family in families
        },
    }


def _scores(runs: Sequence[ScoredRun]) -> dict[str, Any]:
    worst = max(runs, key=lambda run: abs(run.error or 0))
    return {
        "runs": len({run.line for run in runs}),
        "sources": len({run.source for run in runs}),
        "error": round(mean_error(runs) or 0, 3),
        "median_error": round(median_error(runs) or 0, 3),
        "within_range": round(fraction_within_range(runs) or 0, 2),
        "worst": f"{worst.error:+.0%}: {worst.label} ({worst.source})",
    }


def _calibrated_scores(
    runs: Sequence[ScoredRun], without_source: dict[str, Constants]
) -> dict[str, Any]:
    """Calibrate to a few runs of each left-out source, and score its other runs."""
    predictions = defaultdict(list)
    for source, constants in without_source.items():
        own_runs = [run for run in runs if run.source == source and run.measured]
        for case, before, after in _calibration_trials(own_runs, constants):
            predictions[case].append((before, after))

    scores = {}
    for case in (ONE_RUN, THREE_RUNS, OTHER_SETUP):
        before_runs, after_runs = zip(*predictions[case], strict=True)
        # After a calibration, all families have the same range.
        with_ranges = _with_held_out_ranges(
            after_runs, lambda others, family: _range_of(others, CALIBRATED_COVERAGE)
        )
        scores[case] = _scores(with_ranges) | {
            "range": _range_of(after_runs, CALIBRATED_COVERAGE),
            "median_by_source": {
                source: round(error, 3)
                for source, error in sorted(median_by_source(after_runs).items())
            },
            "median_error_before": round(median_error(before_runs) or 0, 3),
        }
    return scores


def _calibration_trials(
    runs: Sequence[ScoredRun], constants: Constants
) -> Iterator[tuple[str, ScoredRun, ScoredRun]]:
    """Generate each case of calibration, and a run as it is predicted before and after it."""
    setups = [
        (run.label, run.case.model.parameters, run.case.family, run.case.variant)
        for run in runs
        if run.case
    ]
    random = np.random.default_rng(0)
    trials = []
    for setup in dict.fromkeys(setups):
        members = [place for place, each in enumerate(setups) if each == setup]
        for case, size in ((ONE_RUN, 1), (THREE_RUNS, 3)):
            for _ in range(CALIBRATION_TRIALS if len(members) >= size else 0):
                trials.append((case, setup, random.choice(members, size, replace=False)))
    if not trials:
        return

    is_used = np.array([np.isin(range(len(runs)), chosen) for *_, chosen in trials], dtype=float)
    moves = find_moves(constants, runs, is_used)
    ratios = Regression(constants, list(constants.spreads()), runs).ratios(moves)
    for place, run in enumerate(runs):
        measured = run.measured or 0
        before = replace(run, predicted=measured * float(run.ratio(constants)))
        for (case, setup, chosen), ratio in zip(trials, ratios[:, place], strict=True):
            after = replace(run, predicted=measured * float(ratio))
            if setups[place] == setup and place not in chosen:
                yield case, before, after
            elif setups[place] != setup and case == ONE_RUN:
                yield OTHER_SETUP, before, after


if __name__ == "__main__":
    for name in sys.argv[1:] or WORKLOADS:
        text = json.dumps(fit(name), indent=2)
        (DATA / "constants" / f"{name}.json").write_text(text + "\n", "utf-8", newline="\n")
