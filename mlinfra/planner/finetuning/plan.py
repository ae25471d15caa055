"""The plan for a fine-tuning run: its estimate, and what would make it fit if it does not."""

from dataclasses import replace
from functools import cached_property
from typing import Any

from mlinfra.breakdown import Breakdown
from mlinfra.errors import InputError
from mlinfra.planner.finetuning.estimate import FinetuningEstimate
from mlinfra.planner.finetuning.inputs import METHOD_NAMES, FinetuningInputs
from mlinfra.planner.finetuning.memory import host_memory
from mlinfra.planner.finetuning.remedies import Remedy, find_remedies
from mlinfra.planner.inputs import describe_value
from mlinfra.planner.plans import Changes, Plan
from mlinfra.planner.report import Facts, Figure, answer_table, or_unknown, summary_table
from mlinfra.tables import Table
from mlinfra.units import show

__all__ = ["FinetuningPlan"]

SUPERLINEAR = 0.495  # A factor below this is displayed as a saving of more than 50%.

VERDICTS = {
    "fits": "It fits",
    "tight": "It is tight, and may not fit",
    "does not fit": "It does not fit",
}


class FinetuningPlan(FinetuningEstimate, Plan):
    """A fine-tuning run on the GPUs that were named. An unknown figure is None."""

    answer_name = "duration"
    sensitive_to = ("tokens", "sequence", "batch", "accumulation", "rank", "gpus")

    @cached_property
    def remedies(self) -> list[Remedy]:
        """The changes that would make the run fit, with the cheapest first. None if it fits."""
        return [] if self.fits else find_remedies(self)

    @property
    def notes(self) -> list[str]:
        """What the estimate of memory relies on."""
        job = self.job
        storage = job.model.storage
        notes = []
        if offloaded := self.site.gpus * sum(host_memory(job, self.layout).values()):
            notes.append(f"The host needs {show(offloaded, 'GB')} of memory for what is offloaded.")
        if storage.weights.bits < 16 and not job.quantized:
            notes.append(
                f"The checkpoint's {storage.name} weights are counted in 16 bits. "
                "QLoRA would keep them in 4 bits."
            )
        if storage.unread:
            notes.append(
                "The checkpoint's own format is unknown, and is not used. Its weights are counted "
                f"in {4 if job.quantized else 16} bits, which is how this method holds them."
            )
        if job.quantized and job.model.experts and not job.quantize_experts:
            notes.append(
                "The experts stay in 16 bits, because transformers 5 cannot quantize them."
            )
        return [*notes, *job.model.notes]

    @property
    def assumptions(self) -> dict[str, str]:
        """What was assumed, under the name of the input that changes it."""
        shown = []
        if self.inputs.method != "full":
            shown += ["rank", "targets", "also_train"]
        if self.job.quantized and self.job.model.experts:
            shown.append("quantize_experts")
        shown += ["sequence", "batch", "accumulation", "optimizer", "checkpointing", "kernels"]
        shown += ["chunked_loss", "offload", "step_in_backward"]
        if self.inputs.gpus > 1:
            shown.append("sharding")
        assumed = {name: describe_value(getattr(self.inputs, name)) for name in shown}
        assumed |= self.site.assumptions()
        assumed.pop("rack_power", None)
        return assumed

    @property
    def answer(self) -> float:
        return self.seconds

    def answer_for(self, inputs: FinetuningInputs) -> float:
        trial = FinetuningEstimate(inputs)
        if trial.verdict == "does not fit":
            raise InputError("The run does not fit.")
        return trial.seconds

    def resolved_inputs(self) -> FinetuningInputs:
        return replace(self.inputs, model=self.job.model, accelerator=self.site.hardware)

    def also_changed_with(self, name: str) -> Changes:
        if name in ("gpus", "batch"):  # Keep the global batch, and so the number of steps.
            return {"accumulation": max(1, self.inputs.accumulation // 2)}
        return {}

    def title(self, hardware: str) -> str:
        """Describe the run, as done on some hardware."""
        method = METHOD_NAMES[self.inputs.method]
        tokens = show(self.inputs.tokens, "million")
        return f"{method} fine-tuning of {self.job.model.name} on {hardware}, {tokens} tokens"

    def _answer_table(self) -> Table:
        title = self.title(f"{self.site.gpus} × {self.job.chip.name}")
        capacity = self.job.chip.capacity
        verdict = f"{VERDICTS[self.verdict]} in {show(capacity, 'GB')} ({show(capacity, 'GiB')})."
        figures = [Figure("memory per GPU", "GB", float(self.memory.total), self.likely_memory)]
        if self.verdict != "does not fit":
            throughputs = (self.tokens_per_s, self.likely_tokens_per_s, self.bound_tokens_per_s)
            costs = (self.cost, self.likely_cost, self.site.rental(self.bound))
            figures += [
                Figure("duration", "s", self.seconds, self.likely, self.bound),
                Figure("tokens/s", "", *throughputs),
                Figure("cost to rent", "USD", *costs),
            ]
        notes = [verdict, *self.notes]
        return answer_table(title, figures, notes, self.caveats, calibrated=bool(self.calibration))

    def _facts(self) -> Facts:
        trained = ("trained parameters", str(show(self.job.trained_parameters, "million")))
        return [trained] if self.verdict == "does not fit" else [trained, *self.closing_facts()]

    def _remedies_table(self) -> Table:
        rows = []
        for remedy in self.remedies:
            change = f"{remedy.options} *" if remedy.changes_the_result else remedy.options
            run = remedy.estimate
            memory = show(run.memory.total, "GB")
            rows.append((change, memory, show(run.seconds, "s"), or_unknown(run.cost, "USD")))
        notes = []
        if not self.remedies:
            notes.append("The planner knows no such change. Choose a smaller model.")
        if any(remedy.changes_the_result for remedy in self.remedies):
            notes.append("* This changes what the model learns.")
        title = "Changes that would make it fit, with the cheapest first"
        return Table(title, ["Change", "Memory", "Duration", "Rent"], rows, notes)

    def breakdowns(self) -> list[Breakdown]:
        return [self.memory, self.time]

    def tables(self) -> list[Table]:
        tables = [self._answer_table()]
        if not self.fits:
            tables.append(self._remedies_table())
        tables += self.calibration_tables()
        notes = []
        if self.verdict != "does not fit" and self.sensitivities.get("gpus", 1) < SUPERLINEAR:
            notes.append(
                "Twice the GPUs more than halve the duration, because sharding saves work."
            )
        tables.append(summary_table("What the run takes", self._facts(), notes=notes))
        return tables + self.breakdown_tables()

    def as_dict(self) -> dict[str, Any]:
        return {
            **self.figures(),
            "method": self.inputs.method,
            "tokens": self.inputs.tokens,
            "trained_parameters": self.job.trained_parameters,
            "memory_terms": dict(self.memory.terms),
            "step_terms": dict(self.time.terms),
            "remedies": [remedy.as_dict() for remedy in self.remedies],
            "notes": self.notes,
            "assumptions": self.assumptions,
            **self.closing_dict(),
        }
