"""The mean TTFT and TPOT of a replica whose requests arrive at random, at every batch size.

Prompts wait in a queue for their prefill. They arrive as a Poisson process and all take the same
time, so this is an M/D/1 queue. With an arrival rate λ, a service time s and a utilization ρ = λ s,
the mean wait is s ρ / (2 (1 - ρ)), by the formula of Pollaczek and Khinchine.

A request also waits if the batch is full. With c places in the batch, that is an M/D/c queue. Its
mean wait is about s ρ^(√(2 (c + 1)) - 1) / (2 c (1 - ρ)), by Sakasegawa's approximation, where s is
now the time of a whole request. The longer of the two waits counts.

    TTFT = the wait in the queue + the rest of the pass in progress + the request's own prefill
    TPOT = a decode pass + the delay from the passes that also carry other requests' prompts

The formulas know only means. `tail` simulates a plan, and so do the tests of these formulas.
"""

import math
from collections.abc import Callable, Mapping

import numpy as np

from mlinfra.amounts import Amount, larger, round_up, smaller
from mlinfra.napkin.serving import interrupted_time, queue_wait
from mlinfra.planner.components import total
from mlinfra.planner.serving.batching import mean_context, shares_passes
from mlinfra.planner.serving.forward_pass import ForwardBatch, continuous_pass_time
from mlinfra.planner.serving.inputs import TARGET_NAMES
from mlinfra.planner.serving.replica import Replica

MAX_QUEUE_UTILIZATION = 0.95  # As ρ approaches 1, the wait grows without limit.
BISECTIONS = 20  # which find a request rate to one part in a million


class LatencyModel:
    """One replica under continuous batching. Each array has one element for each batch size.

    A `rate` is the number of requests that arrive at the replica in a second.
    """

    def __init__(self, full: Replica) -> None:
        """Estimate every batch size up to that of a `full` replica."""
        chunk = full.server.chunk
        new_tokens = full.prefill_tokens
        self.queues = full.layout.attention_dp  # Each copy of attention has its own.
        self.places = full.batch // self.queues  # in the batch of one copy of attention
        self.chunks_per_prompt = round_up(new_tokens / chunk)
        self.output = full.output
        self.batches = np.arange(1.0, self.places + 1) * self.queues

        schedule = full.schedule_of(self.batches)
        self.decode_pass = np.asarray(total(schedule.decode))
        self.prefill_pass = np.asarray(total(schedule.prefill))
        self.passes_per_prompt = self.chunks_per_prompt
        if shares_passes(new_tokens, chunk):
            self.passes_per_prompt = schedule.prefill_passes * self.queues / self.batches
        self.full_batch_rate = self.batches / total(schedule.components)

        # Prompts queue for a pass's budget of prefill tokens. A prompt that needs a tenth of the
        # budget holds up the queue for a tenth of a pass in which the whole budget is used.
        budget_per_prompt = new_tokens / chunk
        context = mean_context(full.prompt, full.output)
        full_budget = ForwardBatch(
            self.batches, context, self.queues * chunk, full.prompt, full.cached
        )
        full_pass = continuous_pass_time(full.server, full.layout, full_budget, full.constants)
        self.service_time = np.asarray(budget_per_prompt * total(full_pass))

        # On average, a request arrives halfway through a pass. If prompts are short, that pass may
        # carry some of them without there being a queue.
        spare_budget = max(1 - budget_per_prompt, 0)
        pass_in_progress = self.decode_pass + spare_budget * (schedule.tpot - self.decode_pass)
        self.unqueued_ttft = pass_in_progress / 2 + self.chunks_per_prompt * self.prefill_pass

    def _queue_wait(self, rate: Amount) -> Amount:
        rate_per_queue = smaller(rate / self.queues, MAX_QUEUE_UTILIZATION / self.service_time)
        return queue_wait(rate_per_queue, self.service_time)

    def _wait_for_a_place(self, rate: Amount) -> Amount:
        most_rate = self.full_batch_rate[-1]
        request_time = self.batches[-1] / most_rate
        utilization = smaller(rate / most_rate, MAX_QUEUE_UTILIZATION)
        crowding = utilization ** (math.sqrt(2 * (self.places + 1)) - 1) / (1 - utilization)
        wait: Amount = request_time * crowding / (2 * self.places)
        return wait

    def ttft(self, rate: Amount) -> np.ndarray:
        """Estimate the mean time to first token, in seconds."""
        wait = larger(self._queue_wait(rate), self._wait_for_a_place(rate))
        return np.asarray(self.unqueued_ttft + wait)

    def tpot(self, rate: Amount) -> np.ndarray:
        """Estimate the mean time per output token, in seconds."""
        prefill_passes_per_second = rate / self.queues * self.passes_per_prompt
        # The prompts that arrived while a request waited are still queued when it starts to decode.
        waited = self._queue_wait(rate) + self.service_time / 2
        backlog_per_token = prefill_passes_per_second * waited / max(1, self.output - 1)
        seconds = interrupted_time(
            self.decode_pass, self.prefill_pass, prefill_passes_per_second, backlog_per_token
        )
        # While a request decodes, each other place in the batch takes about one new prompt at most.
        most_interruptions = (self.places - 1) * self.chunks_per_prompt / max(1, self.output - 1)
        most_delay = most_interruptions * (self.prefill_pass - self.decode_pass)
        return np.asarray(smaller(seconds, self.decode_pass + most_delay))

    def rate_limits(self, targets: Mapping[str, float]) -> dict[str, np.ndarray]:
        """Return the highest rate that each possible bottleneck allows."""
        queue_limit = self.queues * MAX_QUEUE_UTILIZATION / self.service_time
        limits = {"throughput": self.full_batch_rate, "the prefill queue": queue_limit}
        latencies = {"per_token": self.tpot, "first_token": self.ttft}
        for name, target in targets.items():
            limits[TARGET_NAMES[name]] = _highest_rate(latencies[name], target, queue_limit)
        return limits


def _highest_rate(
    latency: Callable[[np.ndarray], np.ndarray], target: float, upper_bound: np.ndarray
) -> np.ndarray:
    """Find by bisection the highest rate at which a latency is within its target."""
    rate = np.zeros_like(upper_bound)
    increment = upper_bound
    for _ in range(BISECTIONS):
        increment = increment / 2
        trial = rate + increment
        rate = np.where(latency(trial) <= target, trial, rate)
    return rate
