"""The scheduler of one replica, which decides what each step does. Its policy follows vLLM's:

1. Every request that is decoding gets one token in each step (continuous batching).
2. If the KV cache has no memory for those tokens, the newest request is preempted. It returns to
   the front of the queue, and its KV cache is computed again later.
3. The step also prefills up to `chunk` tokens of the waiting requests, in the order of their
   arrival (chunked prefill). A request is admitted when there is memory for its whole prompt.

Most steps only decode, and are followed by another one just like them. The scheduler treats such a
*run* of steps as one event, so its work depends on the number of requests and not of tokens.
"""

import heapq
import math
from collections import deque
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from itertools import count, islice
from typing import NamedTuple

from mlinfra.amounts import whole
from mlinfra.planner.serving.simulator.kv_cache import KVCache
from mlinfra.planner.serving.simulator.traffic import Request

# All the steps of a run take one time, so their contexts must be similar. A run has at most so many
# steps, and as many again for each `LONG_CONTEXT` tokens of context.
LONGEST_RUN = 128
LONG_CONTEXT = 4096


class Step(NamedTuple):
    """The work in one forward pass."""

    batch: int  # the requests that each decode one token
    context: float  # the mean number of tokens that those requests attend to
    prefill_tokens: int = 0
    prefill_context: float = 0  # the mean number of tokens that a prefill token attends to


@dataclass(frozen=True)
class SimulatedEngine:
    """The speed, the memory and the settings of one replica."""

    step_time: Callable[[Step], float]  # in seconds
    _: KW_ONLY
    kv_capacity: int  # the tokens that the KV cache can hold
    chunk: int = 8192  # the most prompt tokens in one step
    max_batch: int = 1024  # the most requests that are admitted at one time
    block_size: int = 16  # the tokens in one block of the KV cache
    prefix_caching: bool = True

    def __post_init__(self) -> None:
        for name in ("kv_capacity", "chunk", "max_batch", "block_size"):
            whole(**{name: getattr(self, name)})
            object.__setattr__(self, name, int(getattr(self, name)))


@dataclass(slots=True, eq=False)
class ServingJob:
    """A request inside a replica, and what has happened to it so far."""

    request: Request
    hashes: tuple[int, ...]  # of the pieces of its prompt that it may share
    tokens: int  # its prompt, and the output that it had when it last left the queue or the batch
    computed: int = 0  # of those tokens, the ones whose keys and values are in the KV cache
    prefix_hit: int = 0  # the prompt tokens that needed no prefill
    preemptions: int = 0
    admitted: float = math.nan
    first_token: float = math.nan
    finished: float = math.nan

    @property
    def tokens_left(self) -> int:
        """The output tokens that it has still to generate."""
        return self.request.prompt + self.request.output - self.tokens

    @property
    def queue_time(self) -> float:
        """The seconds from its arrival until its prefill began."""
        return self.admitted - self.request.arrival

    @property
    def ttft(self) -> float:
        """Its time to first token, in seconds."""
        return self.first_token - self.request.arrival

    @property
    def tpot(self) -> float:
        """Its mean time per output token after the first, or NaN if it has only one."""
        gaps = self.request.output - 1
        return (self.finished - self.first_token) / gaps if gaps else math.nan


class DecodeBatch:
    """The requests that are decoding. It keeps totals, so that a step need not visit each one.

    A token enters the KV cache in the step after the one that generated it.
    """

    def __init__(self, cache: KVCache) -> None:
        self.cache = cache
        self.steps = 0  # that have been taken so far
        # The step at which each one joined, with the newest last.
        self.joined: dict[ServingJob, int] = {}
        self.context = 0  # the sum of their tokens
        # A heap, by the step at which each one finishes.
        self.endings: list[tuple[int, int, ServingJob]] = []
        self.tie_breakers = count()
        # Element i counts the requests whose last block has i empty places.
        self.with_spare_slots = deque([0] * cache.block_size)

    def add(self, job: ServingJob) -> None:
        """Add a request whose prefill has just ended."""
        self.joined[job] = self.steps
        self.context += job.tokens
        self.with_spare_slots[self.cache.spare_slots(job.computed, job.hashes)] += 1
        heapq.heappush(self.endings, (self.steps + job.tokens_left, next(self.tie_breakers), job))

    def _remove(self, job: ServingJob) -> ServingJob:
        job.tokens += self.steps - self.joined.pop(job)
        job.computed = job.tokens - 1
        self.context -= job.tokens
        self.with_spare_slots[self.cache.spare_slots(job.computed, job.hashes)] -= 1
        self.cache.release(job.computed, job.hashes, job.computed)
        return job

    def remove_newest(self) -> ServingJob:
        """Remove the request that joined last, and free its memory."""
        newest = next(reversed(self.joined))
        self.endings = [ending for ending in self.endings if ending[-1] is not newest]
        heapq.heapify(self.endings)
        return self._remove(newest)

    def steps_until_one_finishes(self) -> int:
        """Return the output tokens that the request nearest to its end has still to generate."""
        return self.endings[0][0] - self.steps

    def growth(self, steps: int) -> int:
        """Return the memory of the new blocks that the next `steps` steps need."""
        whole_blocks, more_tokens = divmod(steps, self.cache.block_size)
        overflowing = sum(islice(self.with_spare_slots, more_tokens))
        return (whole_blocks * len(self.joined) + overflowing) * self.cache.block_size

    def advance(self, steps: int) -> list[ServingJob]:
        """Give each request `steps` more tokens. Remove and return the ones that are finished."""
        self.cache.take(self.growth(steps))
        self.steps += steps
        self.context += steps * len(self.joined)
        self.with_spare_slots.rotate(-steps)
        finished = []
        while self.endings and self.endings[0][0] == self.steps:
            finished.append(self._remove(heapq.heappop(self.endings)[-1]))
        return finished


class StepRun(NamedTuple):
    """Some equal steps in a row. A step with prefill is always a run by itself."""

    start: float
    step: Step
    step_time: float
    steps: int

    @property
    def end(self) -> float:
        """The time at which its last step ends."""
        return self.start + self.steps * self.step_time


class Scheduler:
    """One replica. Call `submit` when a request arrives, and `finish_run` at `busy_until`."""

    def __init__(self, engine: SimulatedEngine) -> None:
        self.engine = engine
        self.cache = KVCache(engine.kv_capacity, engine.block_size)
        self.waiting: deque[ServingJob] = deque()
        self.prefilling: deque[ServingJob] = deque()
        self.decoding = DecodeBatch(self.cache)
        self.runs: list[StepRun] = []  # The last one is in progress, unless the replica is idle.
        self.busy_until = math.inf  # the end of that run, or infinity if the replica is idle
        self.load = 0  # the requests that it has received and not finished
        self.backlog = 0  # the prompt tokens of those that have no first token yet

    def submit(self, request: Request) -> ServingJob:
        """Put a request in the queue. It can be admitted when the step in progress ends."""
        job = ServingJob(
            request, request.hashes if self.engine.prefix_caching else (), request.prompt
        )
        self.waiting.append(job)
        self.load += 1
        self.backlog += request.prompt

        now = request.arrival
        if self.busy_until == math.inf:
            self._start_run(now)
        else:  # Cut the run short, so that the request does not wait for all of its steps.
            start, step, step_time, steps = self.runs.pop()
            steps_begun = math.floor((now - start) / step_time) + 1
            self._record(StepRun(start, step, step_time, min(steps, steps_begun)))
        return job

    def finish_run(self) -> list[ServingJob]:
        """End the run in progress and start the next one. Return the requests that finished."""
        now = self.busy_until
        finished = self.decoding.advance(self.runs[-1].steps)

        # The last step of a prefill generates one token.
        while self.prefilling and self.prefilling[0].computed == self.prefilling[0].tokens:
            job = self.prefilling.popleft()
            if job.tokens == job.request.prompt:
                job.first_token = now
                self.backlog -= job.request.prompt
            job.tokens += 1
            if job.tokens_left:
                self.decoding.add(job)
            else:
                self.cache.release(job.computed, job.hashes, job.computed)
                finished.append(job)

        for job in finished:
            job.finished = now
        self.load -= len(finished)
        self.busy_until = math.inf
        if self.load:
            self._start_run(now)
        return finished

    def _start_run(self, now: float) -> None:
        """Decide what the next step does, and how many steps like it can follow."""
        while self.decoding.growth(1) > self.cache.free:
            self._preempt_newest()
        prefill_tokens, prefill_context = self._schedule_prefill(now)

        batch = len(self.decoding.joined)
        context = self.decoding.context / batch if batch else 0

        steps = 1
        if not prefill_tokens:
            longest = LONGEST_RUN * (1 + int(context // LONG_CONTEXT))
            steps = min(self.decoding.steps_until_one_finishes(), longest)
            while self.decoding.growth(steps) > self.cache.free:
                steps //= 2

        step = Step(batch, context + (steps - 1) / 2, prefill_tokens, prefill_context)
        self._record(StepRun(now, step, self.engine.step_time(step), steps))

    def _record(self, run: StepRun) -> None:
        self.runs.append(run)
        self.busy_until = run.end

    def _preempt_newest(self) -> None:
        if self.prefilling:
            job = self.prefilling.pop()
            self.cache.release(job.tokens, job.hashes, job.computed)
        else:
            job = self.decoding.remove_newest()
        job.preemptions += 1
        self.waiting.appendleft(job)

    def _schedule_prefill(self, now: float) -> tuple[int, float]:
        """Fill a step's chunk. Return its tokens, and the mean context that they attend to."""
        scheduled = 0
        attended = 0.0
        # Only one request can be left over from the last step, with part of its prompt done.
        job = self.prefilling[0] if self.prefilling else self._admit(now)
        while job:
            tokens = min(job.tokens - job.computed, self.engine.chunk - scheduled)
            attended += tokens * (job.computed + (tokens + 1) / 2)
            scheduled += tokens
            job.computed += tokens
            job = self._admit(now) if scheduled < self.engine.chunk else None
        return scheduled, attended / scheduled if scheduled else 0

    def _admit(self, now: float) -> ServingJob | None:
        """Admit the first request in the queue, if the batch and the KV cache have space for it."""
        admitted = len(self.prefilling) + len(self.decoding.joined)
        if not self.waiting or admitted >= self.engine.max_batch:
            return None
        job = self.waiting[0]
        if self.cache.needed(job.tokens, job.hashes) > self.cache.free - self.decoding.growth(1):
            return None

        # The last token is always computed, because its output is the next token.
        job.computed = min(self.cache.cached_tokens(job.hashes), job.tokens - 1)
        if not job.preemptions:
            job.computed = min(max(job.computed, job.request.cached), job.tokens - 1)
            job.prefix_hit = job.computed
            job.admitted = now
        self.cache.allocate(job.tokens, job.hashes)
        self.prefilling.append(self.waiting.popleft())
        return job
