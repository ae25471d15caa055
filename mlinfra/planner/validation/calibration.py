"""Adjusting the constants to a user's own runs.

Nobody can predict unknown software, but a few measurements reveal most of it. Each constant that
differs between installations is multiplied by exp(x), and the moves x minimize

    Σ over runs (log(predicted / measured) / NOISE)²  +  Σ over constants (x / spread)²

This is ridge regression. The second sum keeps a constant where it was, unless the runs decide it.
An error beyond NOISE counts in proportion and not as a square (Huber's loss), so that one odd run
cannot outvote the others.
"""

import csv
import io
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from mlinfra import catalog
from mlinfra.catalog import Accelerator, Model, NameOrPath
from mlinfra.errors import InputError, blaming
from mlinfra.planner.constants import FITTED, Calibration, Constants
from mlinfra.planner.hardware import as_software_sees
from mlinfra.planner.validation.rows import COLUMNS, MeasurementRow, read_rows
from mlinfra.planner.validation.scores import WORKLOADS, ScoredRun, score

NOISE = 0.05  # the error that remains on a run when every constant is right, as a logarithm
ITERATIONS = 20
NUDGE = 1e-4  # for the finite differences
MAX_STEP = 1.0
SMALLEST_CHANGE = 0.02  # A constant that would move by less is left alone.

SAME_SIZE_WITHIN = 0.02  # Two models count as the same if their parameter counts are this close.
MAX_SPEEDUP = 3  # A run that beats its estimate by more is probably in the wrong unit.
MAX_RUNS_DESCRIBED = 3

# The three cases whose ranges `tools.fit_planner` measures.
ONE_RUN = "one run"
THREE_RUNS = "three runs"
OTHER_SETUP = "another model or chip"

Array = NDArray[np.float64]
_Constants = TypeVar("_Constants", bound=Constants)


class UserRuns:
    """A user's table of measured runs, which can calibrate the constants of its workload."""

    def __init__(self, path: NameOrPath, workload: str) -> None:
        self.workload = workload
        found_workload, rows = read_rows(path)
        rows = [row for row in rows if not row.text("flag")]
        with blaming(path):
            if found_workload != workload:
                raise InputError(
                    f"these are {found_workload} runs, but {workload} runs are needed."
                )
            if not rows:
                raise InputError("every run has a flag. Clear it on the runs that you trust.")
            self.runs = [self._read_run(row) for row in rows]
        self.enclosure = _enclosure(rows)

    def _read_run(self, row: MeasurementRow) -> ScoredRun:
        run = score(self.workload, row)
        column = WORKLOADS[self.workload].throughput_column
        with blaming(f"line {row.line}"):
            if run.reason:
                raise InputError(run.reason)
            if not run.measured_seconds:
                raise InputError(f"{column} is not given, so there is nothing to calibrate to.")
            if run.measured and run.predicted and run.measured > MAX_SPEEDUP * run.predicted:
                raise InputError(
                    f"{run.measured:,.0f} is {run.measured / run.predicted:.1f} times the "
                    f"estimate. Check that it is in {column}, and that the other cells are right."
                )
        return run

    def calibrate(
        self, constants: _Constants, model: Model | None, chip: Accelerator | None, variant: str
    ) -> _Constants:
        """Adjust the constants for a plan. Runs of its own model and chip are used if any exist."""
        start: Any = constants.calibration.start if constants.calibration else constants
        on_chip = [run for run in self.runs if run.case and is_same_chip(run.case.chip, chip)]
        alike = [run for run in on_chip if run.case and is_same_model(run.case.model, model)]
        alike = [run for run in alike if run.case and run.case.variant == variant]
        runs = alike or on_chip or self.runs

        (moves,) = find_moves(start, runs, np.ones((1, len(runs))))
        changes = {
            name: float(getattr(start, name) * np.exp(move))
            for name, move in zip(start.spreads(), moves, strict=True)
            if abs(move) >= SMALLEST_CHANGE
        }
        calibrated: _Constants = replace(start, **changes)
        before = np.array([run.ratio(start) for run in runs])
        after = np.array([run.ratio(calibrated) for run in runs])

        if not alike:
            case = OTHER_SETUP
        elif len(runs) < 3:
            case = ONE_RUN
        else:
            case = THREE_RUNS
        families = frozenset(run.case.family for run in runs if run.case)
        low, high = FITTED[self.workload]["calibrated"][case]["range"]
        if alike:  # That range is for all families together, and some need less to begin with.
            lows, highs = zip(*map(start.likely_throughput, families), strict=True)
            low = max(low, min(lows))
            high = min(high, max(highs))
        # Runs that disagree with each other widen the range, so that it holds 80% of them too.
        slowest, fastest = np.quantile(1 / after, [0.1, 0.9])
        calibration = Calibration(
            start=start,
            changes=changes,
            range=(min(low, float(slowest)), max(high, float(fastest))),
            families=families,
            runs=len(runs),
            error_before=float(np.mean(abs(before - 1))),
            error_after=float(np.mean(abs(after - 1))),
            notes=self._notes(runs, case, variant),
            enclosure=self.enclosure,
        )
        return replace(calibrated, calibration=calibration)

    def _notes(self, runs: Sequence[ScoredRun], case: str, variant: str) -> list[str]:
        notes = []
        variants = sorted({run.case.variant for run in runs if run.case})
        if variant not in variants:
            notes.append(
                f"The runs have {' or '.join(variants)}, but the plan has {variant}, so its range "
                "stays wide. If they are really the same, correct the file or the plan."
            )
        elif case == OTHER_SETUP:
            notes.append("None of the runs has this model on this chip, so the range stays wide.")
        if unused := len(self.runs) - len(runs):
            notes.append(f"Runs that are less like the plan were not used: {unused:,}.")
        for run in runs[:MAX_RUNS_DESCRIBED]:
            if run.case and run.case.assumed:
                notes.append(f"For line {run.line}, we assumed {', '.join(run.case.assumed)}.")
        return notes


def is_same_model(model: Model, other: Model | None) -> bool:
    """Whether two models are of one size. A table may give a shape where a plan gives a name."""
    return other is not None and abs(model.parameters / other.parameters - 1) < SAME_SIZE_WITHIN


def is_same_chip(chip: Accelerator, other: Accelerator | None) -> bool:
    """Whether two chips are of one kind. Their amounts of memory may differ."""
    return other is not None and _device_name(chip) == _device_name(other)


def _device_name(chip: Accelerator) -> str:
    return catalog.accelerator(as_software_sees(chip)).name


class Regression(NamedTuple):
    """Some runs, and the constants to move so that they predict them. The fit uses this too.

    The last axis of `moves` selects the constant. Any other axes hold regressions side by side.
    """

    start: Constants
    names: Sequence[str]
    runs: Sequence[ScoredRun]

    def constants(self, moves: Array) -> Constants:
        """Multiply each named constant by exp(move)."""
        factors = zip(self.names, np.moveaxis(np.exp(moves), -1, 0), strict=True)
        values = {name: getattr(self.start, name) * factor for name, factor in factors}
        return replace(self.start, **values)

    def ratios(self, moves: Array) -> Array:
        """Return predicted over measured throughput for each run."""
        constants = self.constants(moves)
        # A run that depends on none of the constants gives one number, and not an array.
        ratios = [np.broadcast_to(run.ratio(constants), moves.shape[:-1]) for run in self.runs]
        return np.stack(ratios, axis=-1)

    def linearize(self, moves: Array) -> tuple[Array, Array]:
        """Return each run's error, log(predicted / measured), and its slope in each move."""
        count = len(self.names)
        nudges = NUDGE * np.eye(count + 1, count)  # one for each constant, and then none
        trials = np.log(self.ratios(moves[:, np.newaxis] + nudges))
        errors = trials[:, -1]
        return errors, (trials[:, :-1] - errors[:, np.newaxis]) / NUDGE


def gauss_newton_step(
    moves: Array, errors: Array, slopes: Array, weights: Array, pull: Array
) -> Array:
    """Find what to subtract from the moves to minimize Σ weight × error² + Σ pull × move²."""
    weighted = slopes * weights[:, np.newaxis]
    curvature = weighted @ slopes.transpose(0, 2, 1) + np.diag(pull)
    gradient = weighted @ errors[..., np.newaxis] + (pull * moves)[..., np.newaxis]
    return np.asarray(np.linalg.solve(curvature, gradient)[..., 0])


def find_moves(start: Constants, runs: Sequence[ScoredRun], is_used: Array) -> Array:
    """Solve the regression by Gauss-Newton, once for each row of `is_used`, which selects runs."""
    spreads = start.spreads()
    regression = Regression(start, list(spreads), runs)
    pull = (NOISE / np.array(list(spreads.values()))) ** 2
    moves = np.zeros((len(is_used), len(spreads)))
    for _ in range(ITERATIONS):
        errors, slopes = regression.linearize(moves)
        weights = is_used / np.maximum(1, abs(errors) / NOISE)
        step = gauss_newton_step(moves, errors, slopes, weights, pull)
        # A long step is shortened, and keeps its direction.
        moves -= step / np.maximum(1, abs(step).max(axis=1, keepdims=True) / MAX_STEP)
    return moves


def _enclosure(rows: Sequence[MeasurementRow]) -> dict[str, Any]:
    """Write the rows as one table again, with a folder beside it for each file that they name."""
    texts: dict[str, str] = {}
    new_paths: dict[Path, str] = {}
    table = []
    for row in rows:
        cells = {column: row.cells[column] for column in COLUMNS if column in row.cells}
        bundlers = {"model": catalog.bundle_model, "accelerator": catalog.bundle_hardware}
        for column, bundler in bundlers.items():
            path = row.file(column)
            if path and path not in new_paths and (bundle := bundler(path)):
                folder = f"{column}-{len(new_paths) + 1}"
                new_paths[path] = f"{folder}/{bundle.file}"
                texts |= {f"{folder}/{name}": text for name, text in bundle.texts.items()}
            if path in new_paths:
                cells[column] = new_paths[path]
        table.append(cells)

    text = io.StringIO()
    delimiter = ";" if rows[0].decimal_comma else ","
    writer = csv.DictWriter(text, list(table[0]), delimiter=delimiter, lineterminator="\n")
    writer.writeheader()
    writer.writerows(table)
    return {"file": "runs.csv", "texts": {"runs.csv": text.getvalue(), **texts}}
