"""The estimate of a fine-tuning run: whether it fits, and its duration and cost."""

from functools import cached_property
from typing import Any

from mlinfra.breakdown import Breakdown
from mlinfra.errors import InputError
from mlinfra.planner.constants import FITTED
from mlinfra.planner.facility import Facility
from mlinfra.planner.finetuning.inputs import MAX_GPUS, ZERO_STAGE_OF, FinetuningInputs
from mlinfra.planner.finetuning.job import FinetuningJob
from mlinfra.planner.finetuning.memory import finetuning_memory, outside_pytorch, peak_tensors
from mlinfra.planner.finetuning.step_time import finetuning_time
from mlinfra.planner.hardware import as_software_sees, hardware_caveats
from mlinfra.planner.training.layout import Layout
from mlinfra.units import hour

# fmt: off
MEASURED_CHIPS = (
    "a100", "a10g", "b200", "b300", "gb200", "gb300", "h100", "h200", "rtx-4090", "rtx-a6000",
)
# fmt: on


def finetuning_caveats(job: FinetuningJob, layout: Layout) -> list[str]:
    """List the ways in which a run lies outside those in data/finetuning.csv."""
    applies = {
        "more than 8 experts": job.model.experts > 8,
        "recurrent layers": job.model.state_bytes() > 0,
        "sequences longer than 8,192 tokens": job.sequence > 8192,
        "sharding over PCIe": layout.zero == 3 and layout.gpus > 1 and job.node.topology == "pcie",
    }
    caveats = hardware_caveats(job.node, MEASURED_CHIPS, int(layout.tp))
    return caveats + [caveat for caveat in applies if applies[caveat]]


class FinetuningEstimate:
    """The memory, the duration and the cost of a fine-tuning run. An unknown figure is None."""

    def __init__(self, inputs: FinetuningInputs) -> None:
        if inputs.gpus > MAX_GPUS:
            raise InputError(f"`gpus` must be at most {MAX_GPUS}. Plan a larger run with train.")
        if inputs.step_in_backward and inputs.accumulation > 1:
            raise InputError(
                "`step_in_backward` keeps no gradients to accumulate. Set `accumulation` to 1."
            )
        self.inputs = inputs
        self.site = Facility.of(as_software_sees(inputs.accelerator), inputs.gpus, inputs)
        self.layout = Layout(
            dp=inputs.gpus,
            zero=ZERO_STAGE_OF[inputs.sharding] if inputs.gpus > 1 else 0,
            micro_batch=inputs.batch,
            recompute="full" if inputs.checkpointing else "none",
        )
        self.job = FinetuningJob(inputs, self.site.node, self.layout)

    @cached_property
    def memory(self) -> Breakdown:
        """The bytes on each GPU at the peak."""
        return finetuning_memory(self.job, self.layout)

    @cached_property
    def time(self) -> Breakdown:
        """The seconds of one optimizer step."""
        return finetuning_time(self.job, self.layout, self.inputs.constants)

    @property
    def likely_memory(self) -> tuple[float, float]:
        """The range of the memory. Such ranges hold 80% of the measured peaks."""
        low, high = FITTED["finetuning"]["memory_range"]
        return float(low * self.memory.total), float(high * self.memory.total)

    @property
    def verdict(self) -> str:
        """One of "fits", "does not fit", and "tight" if only a trial can decide."""
        capacity = self.job.chip.capacity
        _, high = self.likely_memory
        if high <= capacity:
            return "fits"
        return "tight" if self.least_memory <= capacity else "does not fit"

    @property
    def least_memory(self) -> float:
        """The bytes that the run would need with no fragmentation at all."""
        return sum(peak_tensors(self.job, self.layout).values()) + outside_pytorch(self.layout)

    @property
    def fits(self) -> bool:
        """Whether the run fits even at the pessimistic estimate of its memory."""
        return self.verdict == "fits"

    @property
    def tokens_per_s(self) -> float:
        """The throughput of all the GPUs together."""
        return float(self.job.tokens / self.time.total)

    @property
    def likely_tokens_per_s(self) -> tuple[float, float]:
        """The range of `tokens_per_s` that should hold about 80% of such runs."""
        low, high = self.inputs.constants.likely_throughput(self.job.family, self.tokens_per_s)
        return min(low, self.bound_tokens_per_s), min(high, self.bound_tokens_per_s)

    @property
    def bound_tokens_per_s(self) -> float:
        """The physical bound on `tokens_per_s`: the necessary FLOPs at the chips' peak."""
        return float(self.site.gpus * self.job.peak / self.job.flops_per_token)

    @property
    def bound(self) -> float:
        """The physical bound on `seconds`."""
        return self.inputs.tokens / self.bound_tokens_per_s

    @property
    def seconds(self) -> float:
        """The duration of the run, with no failures or checkpoints."""
        return self.inputs.tokens / self.tokens_per_s

    @property
    def likely(self) -> tuple[float, float]:
        """The optimistic and the pessimistic estimate of `seconds`."""
        slowest, fastest = self.likely_tokens_per_s
        return self.inputs.tokens / fastest, self.inputs.tokens / slowest

    @property
    def cost(self) -> float | None:
        """The rent of the GPUs for the run, in USD."""
        return self.site.rental(self.seconds)

    @property
    def likely_cost(self) -> list[float] | None:
        """The optimistic and the pessimistic estimate of `cost`."""
        return self.site.rental_range(self.likely)

    @property
    def caveats(self) -> list[str]:
        """The ways in which this run lies outside those that the planner was validated on."""
        return finetuning_caveats(self.job, self.layout)

    def figures(self) -> dict[str, Any]:
        """Return the main figures as plain values in SI units."""
        return {
            "model": self.job.model.name,
            "accelerator": self.job.chip.name,
            "gpus": self.site.gpus,
            "verdict": self.verdict,
            "fits": self.fits,
            "memory_bytes": self.memory.total,
            "memory_bytes_range": self.likely_memory,
            "capacity_bytes": self.job.chip.capacity,
            "tokens_per_s": self.tokens_per_s,
            "tokens_per_s_range": self.likely_tokens_per_s,
            "tokens_per_s_bound": self.bound_tokens_per_s,
            "tokens_per_s_per_gpu": self.tokens_per_s / self.site.gpus,
            "seconds": self.seconds,
            "seconds_range": self.likely,
            "seconds_bound": self.bound,
            "hours": self.seconds / hour,
            "cost": self.cost,
            "cost_range": self.likely_cost,
            "not_validated": self.caveats,
        }
