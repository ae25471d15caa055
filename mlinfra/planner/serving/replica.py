"""The estimate for one copy of a model that serves a batch: its latency, throughput and memory."""

import math
from dataclasses import dataclass
from functools import cached_property

from mlinfra.amounts import Amount, not_negative
from mlinfra.breakdown import Breakdown
from mlinfra.errors import InputError
from mlinfra.planner import kinds
from mlinfra.planner.components import total
from mlinfra.planner.report import Figure, TableReport, summary_table, with_range
from mlinfra.planner.serving.batching import BATCHING, BatchSchedule
from mlinfra.planner.serving.constants import SERVING, ServingConstants
from mlinfra.planner.serving.rules import chip_faults, layout_faults
from mlinfra.planner.serving.server import ReplicaLayout, Server
from mlinfra.tables import Table

__all__ = ["Replica"]


def replica(
    server: Server,
    *,
    tp: int = 1,
    batch: int = 1,
    prompt: float | str,
    output: int | str,
    constants: ServingConstants = SERVING,
    ep: int = 1,
    attention_dp: int = 1,
    batching: str = "static",
) -> "Replica":
    """Estimate the times and the memory of a batch of equal requests on `tp` GPUs.

    `ep` and `attention_dp` are the degrees of expert parallelism and of data-parallel attention.
    `batching` is "static" or "continuous". `fits` says whether the batch has enough memory.

    >>> replica(Server("llama-3-8b", "h100"), prompt="1k", output=256).decode.largest
    'weights'
    """
    layout = ReplicaLayout(kinds.COUNT.read("tp", tp), ep, attention_dp)
    batch = kinds.COUNT.read("batch", batch)
    output_tokens = kinds.TOKEN_LENGTH.read("output", output)
    prompt_tokens = kinds.TOKEN_LENGTH.read("prompt", prompt) if isinstance(prompt, str) else prompt
    not_negative(prompt=prompt_tokens)
    batching = kinds.one_of(*BATCHING).read("batching", batching)

    model = server.model
    splits_a_head = model.heads % layout.tp and not server.engine.is_local
    if splits_a_head or layout.ep > (model.experts or 1):
        raise InputError(f"{next(layout_faults(server, layout))} of {model.name}.")
    return Replica(server, layout, batch, prompt_tokens, output_tokens, batching, constants)


@dataclass(frozen=True, repr=False)
class Replica(TableReport):
    """A batch of equal requests on one replica."""

    server: Server
    layout: ReplicaLayout
    batch: int
    prompt: float
    output: int
    batching: str
    constants: ServingConstants
    cached: int = 0  # the tokens of each prompt that need no prefill

    @property
    def tp(self) -> int:
        """The number of GPUs in the replica."""
        return self.layout.gpus

    @property
    def prefill_tokens(self) -> float:
        """The tokens of each prompt that are not in the prefix cache."""
        return self.prompt - self.cached

    def schedule_of(self, batch: Amount) -> BatchSchedule:
        """Return the passes that answer a batch of any size, which may be an array."""
        batching = BATCHING[self.batching]
        return batching(
            self.server, self.layout, batch, self.prompt, self.output, self.constants, self.cached
        )

    @cached_property
    def schedule(self) -> BatchSchedule:
        """The passes that answer this batch."""
        return self.schedule_of(self.batch)

    @property
    def prefill(self) -> Breakdown:
        """The seconds of a pass that carries prompts."""
        title = "Prefill of the batch" if self.batching == "static" else "A step with prefill"
        return Breakdown(title, "s", self.schedule.prefill)

    @property
    def decode(self) -> Breakdown:
        """The seconds of a pass that only decodes."""
        return Breakdown("A decode step", "s", self.schedule.decode)

    @property
    def first_token(self) -> float:
        """The time to first token (TTFT) in seconds, without any queueing."""
        if self.batching == "static":
            return float(self.prefill.total)
        chunks = math.ceil(max(1, self.prefill_tokens) / self.server.chunk)
        return float(chunks * self.prefill.total)

    @property
    def per_token(self) -> float:
        """The time per output token (TPOT) in seconds, in a pass that carries no prompt."""
        return float(self.decode.total)

    @property
    def output_tokens_per_s(self) -> float:
        """The throughput of the replica, counting the time of prefill."""
        return float(self.batch * self.output / total(self.schedule.components))

    @property
    def likely(self) -> tuple[float, float]:
        """The range of `output_tokens_per_s` that should hold about 80% of such runs."""
        return self.constants.likely_throughput(self.server.family, self.output_tokens_per_s)

    @property
    def largest_batch(self) -> int:
        """The most requests of this length that memory can hold."""
        return self.server.largest_batch(self.layout, self.prompt + self.output)

    @property
    def fits(self) -> bool:
        """Whether memory can hold this batch."""
        return self.batch <= self.largest_batch

    @property
    def memory(self) -> Breakdown:
        """The bytes on each GPU when every request has reached its last token."""
        requests_per_copy = math.ceil(self.batch / self.layout.attention_dp)
        return self.server.memory(self.layout, self.prompt + self.output, requests_per_copy)

    @property
    def caveats(self) -> list[str]:
        """The ways in which this replica lies outside the runs that validate the planner."""
        caveats = self.server.caveats(self.layout.gpus, self.prompt + self.output)
        if self.batch > 1 and self.server.chip.vendor == "Apple":
            caveats.append("a batch on a Mac, whose TPOT can be twice the estimate")
        return caveats

    @property
    def is_calibrated(self) -> bool:
        """Whether the constants were adjusted to a user's own runs."""
        return self.constants.calibration is not None

    def throughput_figure(self, name: str, estimate: float, bound: float | None = None) -> Figure:
        """Give a throughput its 80% range, which never passes the physical bound."""
        low, high = self.constants.likely_throughput(self.server.family, estimate)
        return Figure(name, "", estimate, (low, min(high, bound or high)), bound)

    def time_figure(
        self, name: str, unit: str, estimate: float, bound: float | None = None
    ) -> Figure:
        """Give a time or a cost the 80% range that the range of throughput implies."""
        low, high = self.constants.likely_time(self.server.family, estimate)
        return Figure(name, unit, estimate, (max(low, bound or low), high), bound)

    def _with_likely_range(self, seconds: float) -> str:
        return with_range(seconds, self.constants.likely_time(self.server.family, seconds), "s")

    def breakdowns(self) -> list[Breakdown]:
        return [self.prefill, self.decode, self.memory]

    def tables(self) -> list[Table]:
        verdict = "fits" if self.fits else "does not fit"
        faults = [*chip_faults(self.server), *layout_faults(self.server, self.layout)]
        facts = [
            ("batch", f"{self.batch:,} on {self.layout}: {verdict}"),
            ("largest batch", f"{self.largest_batch:,}"),
            ("time to first token (TTFT)", self._with_likely_range(self.first_token)),
            ("time per output token (TPOT)", self._with_likely_range(self.per_token)),
            ("output tokens/s", with_range(self.output_tokens_per_s, self.likely, "")),
            *(("would not start", fault) for fault in faults),
        ]
        summary = summary_table(repr(self.server), facts, self.caveats, self.server.model.notes)
        return [summary, *self.breakdown_tables()]
