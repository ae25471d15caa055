# ---
# jupyter:
#   jupytext:
#     notebook_metadata_filter: -jupytext.text_representation
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Serving real traffic
#
# This is lecture 4b, for lessons 8 and 8b.
#
# Real requests differ in length, and arrive in bursts. How many GPUs does an inference service
# need?

# %%
from dataclasses import replace

from mlinfra.catalog import A100, B200, H100, H200
from mlinfra.course import guess
from mlinfra.course.lecture import answer, facts
from mlinfra.lessons.selection.explorers import selection_explorer
from mlinfra.lessons.serving_traffic.explorers import traffic_explorer
from mlinfra.lessons.serving_traffic.figures import block_tables, requests_and_steps, utilization
from mlinfra.lessons.serving_traffic.replica import make_engine, token_time
from mlinfra.planner.serving.simulator import Request, Traffic, read_traffic, simulate
from mlinfra.tables import Table
from mlinfra.units import GB, hour, minute, ms, s, show

# %% [markdown]
# *Speaker, 2 min:* We first finish the estimate from averages, and then test it on requests that
# were recorded at real services. The second half of the lecture explains what an inference engine,
# such as vLLM, does about them.

# %% [markdown]
# ## A user notices two latencies
#
# | Latency | What the user waits for | What sets it |
# |:--|:--|:--|
# | **Time to first token (TTFT)** | The start of the answer | The queue, and prefill |
# | **Time per output token (TPOT)** | Each further token | The time of a decode step |
#
# A service has a **latency target** for each. Its **throughput**, in tokens/s, decides its cost.

# %% [markdown]
# *Speaker, 2 min:* Ask which of the two matters more for code completion, and which for a long
# story. Remind the class that prefill is compute-bound, and that decode is memory-bound.

# %% [markdown]
# ## Reading the weights is only a part of the work
#
# A service also reads the KV cache and does prefill. It keeps spare GPUs too, which are its
# **headroom**.

# %%
facts(
    {
        "GPUs, if we count only the weights": 824,
        "Tokens in a prompt": 1000,
        "Headroom": show(0.3, "%"),
    }
)

# %%
guess("selection.whole-fleet")

# %% tags=["result"]
answer("selection.whole-fleet")

# %% [markdown]
# *Speaker, 4 min:* This is the service of the last lecture. Ask which of the three additions is the
# largest before you show the answer. The first estimate was a lower bound for its batch size.

# %% [markdown]
# ## A larger batch lowers the cost per token
#
# On eight GPUs, the TPOT target and memory limit the batch.

# %%
hourly_rents = {A100: A100.rent * hour, H100: H100.rent * hour, H200: 5, B200: 10}
rows = []
for gpu, rent in hourly_rents.items():
    rows.append((gpu.name, gpu.capacity / GB, gpu.bandwidth / GB, rent))
Table("", ["GPU", "Memory (GB)", "Bandwidth (GB/s)", "Rent (USD/h)"], rows)

# %%
guess("selection.cheapest-tokens")

# %% tags=["result"]
answer("selection.cheapest-tokens")

# %% [markdown]
# *Speaker, 4 min:* A replica has eight GPUs, and holds the same model as before. The last two rents
# are our assumptions. The requests of a batch share the rent. Remind the class which GPU had the
# most bandwidth per dollar. With a large batch, memory capacity matters too.

# %% [markdown]
# ## A TPOT target limits the batch size

# %%
selection_explorer().set(workload="decode").only("target", "batch", "context")

# %% [markdown]
# A lower TPOT needs a smaller batch, so it is more expensive.

# %% [markdown]
# *Speaker, 4 min:* A star marks a rent that is our assumption. Raise the largest batch, and then
# lower the TPOT target step by step. The batch must shrink, so the cost per token rises, until some
# GPUs cannot meet the target at all.

# %% [markdown]
# ## Requests that arrive at random form a queue
#
# A replica does only prefill, for one prompt at a time. Its **utilization** $u$ is the fraction of
# the time that it is busy.

# %%
facts({"Prefill time of a prompt": show(0.4, "s"), "Requests per second, at random times": 2})

# %%
guess("selection.queue")

# %% tags=["result"]
answer("selection.queue")

# %% [markdown]
# The mean wait is $T_\text{queue} = T_\text{prefill} \cdot u / (2\,(1 - u))$.

# %% [markdown]
# *Speaker, 4 min:* The replica is idle for a fifth of the time, so many people expect no queue. Ask
# what the formula gives as the utilization approaches one. This is why a TTFT target limits the
# utilization.

# %% [markdown]
# ## A trace records the requests of a real service
#
# This **trace** is one hour of a coding assistant on Microsoft's Azure.

# %%
code_trace = read_traffic("azure-code")
code_trace

# %% [markdown]
# The **p99** is the value that ninety-nine requests in a hundred do not exceed.

# %% [markdown]
# *Speaker, 3 min:* The p50 is the median. The prompts contain the user's code, so they are long,
# but the outputs are short. Ask whether most of this service's work is prefill or decode. It is
# prefill.

# %% [markdown]
# ## Continuous batching forms a new batch for every step

# %%
engine = make_engine()  # Llama 3 8B on one H100
three_requests = [
    Request(arrival=0 * ms, prompt=300, output=14),
    Request(arrival=28 * ms, prompt=1500, output=7),
    Request(arrival=50 * ms, prompt=500, output=4),
]
requests_and_steps(simulate(Traffic(three_requests), engine))

# %% [markdown]
# A request joins the batch at the next step, and leaves when it is finished.

# %% [markdown]
# *Speaker, 4 min:* The picture comes from a simulator, which makes the decisions of an inference
# engine but runs no model. With static batching, new requests would wait for the whole batch to
# finish. Point out the long prefill step, which makes the first user's answer pause.

# %% [markdown]
# ## We test the estimate by replaying the trace
#
# We first simulate Llama 3 8B on one H100 with equal requests that arrive independently. These are
# called **Poisson arrivals**.

# %%
equal_requests = Traffic.poisson(
    code_trace.rate, code_trace.prompts.mean(), code_trace.outputs.mean(), count=len(code_trace)
)
equal_result = simulate(equal_requests, engine)
facts({"Mean TTFT with equal requests": show(equal_result.ttft.mean, "s")})

# %%
guess("serving-traffic.real-ttft")

# %% tags=["result"]
answer("serving-traffic.real-ttft")

# %% [markdown]
# *Speaker, 4 min:* With equal requests, the simulator agrees with the formula for the queue, and
# the GPU is busy for only a fifth of the time. After the answer, ask which assumption failed: the
# equal lengths, or the independent arrivals.

# %% [markdown]
# ## The arrival times cause almost all of the error

# %%
results = {
    "equal lengths, Poisson arrivals": equal_result,
    "real lengths, Poisson arrivals": simulate(code_trace.without_bursts(), engine),
    "real lengths, real arrivals": simulate(code_trace, engine),
}
rows = []
for name, result in results.items():
    rows.append((name, show(result.ttft.mean, "s"), show(result.ttft.p99, "s")))
Table("The same mean load on one H100", ["Traffic", "Mean TTFT", "p99 TTFT"], rows)

# %% [markdown]
# The latency of the slowest requests is the **tail latency**. Targets are usually set for the p99.

# %% [markdown]
# *Speaker, 3 min:* We changed one assumption at a time. The real lengths add very little. A user
# who sends a hundred requests in a day will probably meet the p99.

# %% [markdown]
# ## A burst builds a queue, even if the mean load is low

# %%
utilization(code_trace, token_time(), window=10 * s)

# %% [markdown]
# A **burst** of length $D$ leaves a wait of $T_\text{queue} = (u_\text{burst} - 1) \, D$.

# %% [markdown]
# *Speaker, 4 min:* The utilization is above one when work arrives faster than the GPU can do it.
# Read the highest value from the plot, and work out the wait on the board. The GPU is idle for much
# of the hour, but it cannot save that time for the next burst.

# %% [markdown]
# ## A service needs enough replicas for its bursts

# %%
traffic_explorer().only("replicas", "bursts")

# %% [markdown]
# > **Together.** How many replicas meet both targets?

# %% [markdown]
# *Speaker, 5 min:* Each dot is one request, in the five minutes with the largest burst. With
# `Replicas = 4`, the TTFT meets its target, but the TPOT “misses the target of 50 ms”. Ask what
# makes a decode step so long. It is the prefill of other requests in the same step. Then go back to
# one replica and turn off the bursts.

# %% [markdown]
# ## Chunked prefill limits the length of a step
#
# With **chunked prefill**, a step has at most $c$ prompt tokens. It takes
# $T_\text{weights} + c \, t_\text{token}$, which is the time to read the weights plus the compute
# time of those tokens.

# %%
guess("serving-traffic.small-chunks")

# %% tags=["result"]
answer("serving-traffic.small-chunks")

# %% [markdown]
# *Speaker, 4 min:* A longer prompt is split over several steps, and each of those steps also
# decodes a token for the other requests. So smaller chunks lower the TPOT. Take a vote on the TTFT.

# %% [markdown]
# ## Choose the largest chunk that meets the TPOT target

# %%
traffic_explorer().set(replicas=4).only("chunk", "replicas")

# %% [markdown]
# Chunked prefill lowers the TPOT, but raises the TTFT.

# %% [markdown]
# *Speaker, 4 min:* With `Chunk size = 1,024`, the TPOT “meets the target of 50 ms”, on the same
# four GPUs. With `Chunk size = 256`, the TTFT “misses the target of 2 s”. The flat line of dots is
# the time of a step with a full chunk.

# %% [markdown]
# ## We do not know how large a KV cache will grow
#
# The simplest engine reserves memory for the longest request that it accepts. We use a trace of a
# chat service.

# %%
chat_trace = read_traffic("azure-chat")
facts({"Tokens reserved for each request": 16_384})

# %%
guess("serving-traffic.reservation")

# %% tags=["result"]
answer("serving-traffic.reservation")

# %% [markdown]
# *Speaker, 4 min:* A request's KV cache grows by one token in each step, until the model decides to
# stop. Ask how long a typical chat is. The reserved memory is full with a small batch, although
# most of it is empty.

# %% [markdown]
# ## A paged KV cache wastes almost no memory

# %%
block_tables()

# %% [markdown]
# A request gets one small **block** at a time. Its **block table** lists its blocks in order.

# %% [markdown]
# *Speaker, 3 min:* An operating system manages memory in the same way, with pages. The attention
# kernel that reads through the table is called PagedAttention. Only the last block of each request
# is partly empty.

# %% [markdown]
# ## Paging allows a larger batch on the same GPU

# %%
busy_chat = chat_trace.between(0, 10 * minute).at_rate(12 / s)
rows = []
for method, block_size in {"reservations": 16_384, "paging": 16}.items():
    result = simulate(busy_chat, replace(engine, block_size=block_size))
    rows.append((method, result.largest_batch, result.throughput, show(result.ttft.p99, "s")))
header = ["KV cache", "Largest batch", "Output tokens/s", "p99 TTFT"]
Table("12 chat requests per second on one H100", header, rows)

# %% [markdown]
# If the blocks run out, the scheduler **preempts** a request, and repeats its prefill later.

# %% [markdown]
# *Speaker, 3 min:* With reservations, the throughput is below the demand, so the queue keeps
# growing. With paging, the same GPU keeps up. An engine that reports many preemptions needs more
# memory or a smaller batch.

# %% [markdown]
# ## Prefix caching avoids repeated prefill
#
# Each prompt of a conversation repeats the earlier ones. **Prefix caching** keeps their KV cache.
# The **hit rate** is the fraction of prompt tokens that it finds.

# %%
facts({"Hit rate of one unlimited cache, on a trace of conversations": show(0.35, "%")})

# %%
guess("serving-traffic.hit-rate")

# %% tags=["result"]
answer("serving-traffic.hit-rate")

# %% [markdown]
# *Speaker, 4 min:* The trace is half an hour of the chat assistant Kimi, from the Mooncake project.
# Each replica has its own cache. Ask how often the next prompt of a conversation reaches the same
# replica.

# %% [markdown]
# ## The router and the cache size decide the hit rate
#
# The **router** chooses a replica for each request.

# %%
conversations = read_traffic("mooncake-conversation")
large_cache = replace(engine, kv_capacity=10 * engine.kv_capacity)
designs = {
    "round-robin": (engine, "round-robin"),
    "prefix-aware": (engine, "prefix"),
    "prefix-aware, 10 times the cache": (large_cache, "prefix"),
}
rows = []
for name, (replica_engine, router) in designs.items():
    result = simulate(conversations, replica_engine, replicas=8, router=router)
    rows.append((name, show(result.prefix_hit_rate, "%"), show(result.ttft.mean, "s")))
Table("Conversations on eight replicas", ["Routing", "Hit rate", "Mean TTFT"], rows)

# %% [markdown]
# This is why large services also keep prefixes in host memory and on SSDs.

# %% [markdown]
# *Speaker, 4 min:* Round-robin routing uses the replicas in turn. Prefix-aware routing prefers the
# replica that already holds the prefix. Even then, many blocks are evicted before the user has read
# the answer and replied.

# %% [markdown]
# ## Practice: estimate the queue after a burst

# %%
arrival_rate = 40 / s
prefill_time = 75 * ms
duration = 5 * s
facts(
    {
        "Requests per second in the burst": arrival_rate,
        "Prefill time of each": show(prefill_time, "s"),
        "Length of the burst": show(duration, "s"),
    }
)

# %% [markdown]
# > **On paper.** The replica was idle. How long does the last request wait?

# %%
burst_utilization = arrival_rate * prefill_time
show((burst_utilization - 1) * duration, "s")

# %% [markdown]
# *Speaker, 4 min:* Collect the papers before you show the answer. The work arrives three times as
# fast as the GPU can do it. An answer above 10 s has forgotten that the GPU also works during the
# burst.

# %% [markdown]
# ## Summary: size a service for its bursts
#
# - Replay a trace, and set the latency targets for the p99.
# - Chunked prefill trades TTFT for TPOT.
# - A paged KV cache allows a larger batch.
# - Prefix caching helps only if a request reaches the replica that holds its prefix.

# %% [markdown]
# *Speaker, 2 min:* The syllabus lists the homework. In lesson 8b, students run these simulations
# themselves.
