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
# # 8b. Serving real traffic
#
# *This lesson goes beyond the book. It follows section 2.8, "Accelerator Selection for Fleet
# Workloads". It takes about 80 minutes, without the optional parts at the end.*
#
# In [lesson 8](08_selection.py) we sized an inference service for equal requests that arrive at
# random. In this lesson we test that method on requests that were recorded at real services. We
# then study the techniques that an **inference engine**, such as vLLM or SGLang, uses to handle
# them. An inference engine is the program that receives the requests and decides what the GPU does
# in each step.
#
# After this lesson, you will be able to:
#
# - describe latency with percentiles, and estimate the queue that a burst of requests causes;
# - choose a chunk size for chunked prefill from a latency target;
# - explain how a paged KV cache allows a larger batch;
# - estimate what prefix caching saves, and explain why that depends on the router.

# %%
# Set-up: run this cell first.
import math
from dataclasses import replace

from mlinfra import planner
from mlinfra.catalog import A100, H100, INFINIBAND, LLAMA3_8B
from mlinfra.course import ask, guess, your_turn
from mlinfra.formats import FP16
from mlinfra.lessons.serving_traffic import figures
from mlinfra.lessons.serving_traffic.explorers import traffic_explorer
from mlinfra.planner.serving.simulator import (
    Request,
    SimulatedEngine,
    Traffic,
    read_traffic,
    simulate,
)
from mlinfra.tables import Table
from mlinfra.units import minute, ms, s, show

# %% [markdown]
# ## A trace of real requests
#
# The requests that a service receives are its *traffic*. A **trace** is a recording of that
# traffic. For each request, it gives the arrival time, the number of tokens in the prompt, and the
# number of tokens in the output. Our first trace is one hour of a coding assistant on Microsoft's
# cloud, Azure. It comes from the
# [Azure Public Dataset](https://github.com/Azure/AzurePublicDataset) (Patel et al., 2024).
#
# A mean says little about values that differ widely, so we also use **percentiles**. The 99th
# percentile, written **p99**, is the value that 99% of the requests do not exceed. The 50th
# percentile, **p50**, is the median.

# %%
code_trace = read_traffic("azure-code")
print(f"Mean arrival rate: {show(code_trace.rate)} requests per second")
code_trace

# %% [markdown]
# This service receives long prompts, which contain the user's code, and it generates short outputs.
# The mean prompt has **2,048 tokens**, and the mean output has only **28 tokens**. So most of its
# work is prefill.
#
# ## Predicting the latency from the averages
#
# We will serve this traffic with Llama 3 8B in FP16, on one H100. First we need the time of one
# *step*, which is one pass through the model. A step can decode one token for each of $B$ requests,
# and also prefill $P$ tokens of new prompts. As in lesson 3, we add the memory time and the compute
# time:
#
# $$T_\text{step} = \frac{N b + B S k}{\text{BW}} + (B + P) \, t_\text{token} \qquad\qquad
# t_\text{token} = \frac{2N}{\text{MFU} \cdot R_\text{peak}}$$
#
# - $Nb$ is the bytes of weights: there are $N$ weights of $b$ bytes each.
# - $S$ is the mean context length of the $B$ requests, and $k$ is the bytes of KV cache per token.
# - $\text{BW}$ is the GPU's memory bandwidth, and $R_\text{peak}$ is its peak throughput.
# - $t_\text{token}$ is the compute time for one token. As in lesson 8, we assume an MFU of 45%, and
#   we leave out the FLOPs of attention.
#
# Every step reads the weights, so it takes at least $T_\text{weights} = Nb / \text{BW}$.

# %%
FLOPS_PER_WEIGHT = 2  # one multiplication and one addition
mfu = 0.45

weight_bytes = LLAMA3_8B.parameters * FP16.bytes
kv_bytes_per_token = LLAMA3_8B.kv_bytes_per_token(FP16)
weights_time = weight_bytes / H100.bandwidth
token_time = FLOPS_PER_WEIGHT * LLAMA3_8B.parameters / (mfu * H100.peak(FP16))

print(f"Time to read the weights: {show(weights_time, 's')}")
print(f"Compute time for one token: {show(token_time, 's')}")

# %% [markdown]
# Now we can predict the time to first token (TTFT) with the method of lesson 8. We pretend that
# every prompt has the mean length $S_\text{in}$, and that requests arrive independently at the mean
# rate $\lambda$. The utilization $u$ is the fraction of the time that the GPU spends on prefill.
#
# $$T_\text{prefill} = T_\text{weights} + S_\text{in} \, t_\text{token} \qquad\quad
# u = \lambda \, T_\text{prefill} \qquad\quad
# \text{TTFT} = T_\text{prefill} + T_\text{prefill} \cdot \frac{u}{2\,(1 - u)}$$
#
# The last term is the mean time in the queue.

# %%
mean_prompt = code_trace.prompts.mean()
prefill_time = weights_time + mean_prompt * token_time
utilization = code_trace.rate * prefill_time
queue_time = prefill_time * utilization / (2 * (1 - utilization))
predicted_ttft = prefill_time + queue_time

print(f"Prefill time: {show(prefill_time, 's')}")
print(f"Utilization: {show(utilization, '%')}")
print(f"Predicted mean TTFT: {show(predicted_ttft, 's')}")

# %% [markdown]
# The utilization is only **20%**, and the formula predicts a mean TTFT of **89 ms**. By this
# estimate, one GPU is much more than enough.
#
# ## Simulating an inference engine
#
# To test the prediction, we will use a **simulator**. It is a program that makes the same decisions
# as an inference engine, but it runs no model. It only adds the time of each step to a clock.
#
# The part of an engine that makes these decisions is its **scheduler**. Ours uses **continuous
# batching**, which means that it forms a new batch for every step:
#
# 1. Every request that is already decoding gets one more token.
# 2. Waiting requests join the same step for their prefill, in the order of their arrival, up to a
#    limit of 8,192 prompt tokens in one step. A prefill produces the request's first output token.
# 3. A request leaves the batch as soon as its output is complete.
#
# The alternative is *static batching*, in which new requests wait until the whole batch has
# finished.
#
# The simulator needs our formula for a step, and the number of tokens that the KV cache can hold.
# We let the weights and the KV cache fill 90% of the GPU's memory.


# %%
def step_time(step):
    """The seconds for one step. Its batch is B, its context is S, and its prefill_tokens is P."""
    bytes_read = weight_bytes + step.batch * step.context * kv_bytes_per_token
    tokens = step.batch + step.prefill_tokens
    return bytes_read / H100.bandwidth + tokens * token_time


USABLE_MEMORY = 0.9
kv_capacity = int((USABLE_MEMORY * H100.capacity - weight_bytes) // kv_bytes_per_token)
engine = SimulatedEngine(step_time, kv_capacity=kv_capacity)
print(f"The KV cache holds {kv_capacity:,} tokens")

# %% [markdown]
# Let us watch it serve three requests.

# %%
three_requests = [
    Request(arrival=0 * ms, prompt=300, output=14),
    Request(arrival=28 * ms, prompt=1500, output=7),
    Request(arrival=50 * ms, prompt=500, output=4),
]
figures.requests_and_steps(simulate(Traffic(three_requests), engine))

# %% [markdown]
# The top three rows show the requests, and the bottom row shows the GPU's steps. In the row of a
# request, each decode bar ends with one new token. (A step that is marked "prefill" also decodes
# one token for every request that is decoding.)
#
# Request 1 arrives during a short decode step, and joins the next step. That step is long, because
# it prefills 1,500 tokens, and it delays both of the other requests. Request 2 must wait in the
# queue until the step ends. Request 0 gets only one token in the whole step, so its user sees a
# pause in the answer.
#
# Before we trust the simulator, we should compare it with the formula, on the formula's own
# assumptions. Arrivals that are independent of each other are called **Poisson arrivals**. The next
# cell simulates an hour of equal requests with Poisson arrivals. Its table also has the time per
# output token (TPOT). Steps now differ in length, so we define the TPOT of a request as the mean
# time between its tokens.

# %%
mean_output = code_trace.outputs.mean()
equal_requests = Traffic.poisson(code_trace.rate, mean_prompt, mean_output, count=len(code_trace))
equal_result = simulate(equal_requests, engine)
equal_result

# %% [markdown]
# The simulator gives a mean TTFT of **90.7 ms**, which agrees well with the formula.
#
# ## Real traffic on the same GPU

# %%
guess("serving-traffic.real-ttft")

# %% tags=["result"]
real_result = simulate(code_trace, engine)
print(f"Real mean TTFT / predicted: {show(real_result.ttft.mean / predicted_ttft, 'x')}")
real_result

# %% [markdown] tags=["result"]
# The mean TTFT is **1.98 s**, which is **22 times** our prediction. The p99 is **20.9 s**, so one
# request in a hundred waits even longer than that. The latency of these slowest requests is called
# the **tail latency**. It matters, because a user who sends a hundred requests in a day will
# probably have at least one such wait. For this reason, a latency target is usually set for the
# p99.
#
# Our prediction made two assumptions: that the requests are equal, and that they arrive
# independently. Which of them caused the error? We can find out with a third simulation, which
# keeps the real lengths but gives each request a random arrival time.

# %% tags=["result"]
results = {
    "equal lengths, Poisson arrivals": equal_result,
    "real lengths, Poisson arrivals": simulate(code_trace.without_bursts(), engine),
    "real lengths, real arrivals": real_result,
}
rows = []
for name, result in results.items():
    rows.append((name, show(result.ttft.mean, "s"), show(result.ttft.p99, "s")))
Table("The same mean load on one H100", ["Traffic", "Mean TTFT", "p99 TTFT"], rows)

# %% [markdown] tags=["result"]
# The real lengths raise the mean TTFT only to **99.7 ms**. Almost all of the error comes from the
# arrival times.
#
# To see why, we divide the hour into windows of 10 seconds. For each window, we add up the compute
# time of the prompts that arrive in it, and divide by 10 seconds. This is the utilization that the
# window *asks for*. A GPU cannot be more than 100% busy, so a higher value means that work arrives
# faster than the GPU can do it.

# %% tags=["result"]
window = 10 * s
figures.utilization(code_trace, token_time, window)

# %% [markdown] tags=["result"]
# The requests arrive in **bursts**, which are short periods with a much higher arrival rate than
# the mean. The GPU is idle for much of the hour, but that does not help during a burst, because it
# cannot start a request before the request arrives.

# %% [markdown] tags=["result"]
# ### The queue that a burst builds
#
# Suppose that a burst lasts for a time $D$, and has a utilization $u_\text{burst}$ above 1. It
# brings $u_\text{burst} D$ seconds of work, and the GPU does $D$ seconds of that during the burst.
# The rest is still in the queue when the last request arrives, so that request waits for:
#
# $$T_\text{queue} = (u_\text{burst} - 1) \, D \qquad\qquad
# u_\text{burst} = \lambda_\text{burst} \, S_\text{in} \, t_\text{token}$$
#
# Here $\lambda_\text{burst}$ is the arrival rate during the burst, so
# $\lambda_\text{burst} \, S_\text{in}$ is the number of prompt tokens that arrive per second. (We
# leave out $T_\text{weights}$, because many prompts now share each step.) The next cell applies
# this formula to the busiest 10 seconds of the trace, which are the tallest bar in the plot.

# %% tags=["result"]
burst_start = 14 * minute + 20 * s
burst_duration = 10 * s
burst = code_trace.between(burst_start, burst_start + burst_duration)

burst_rate = len(burst) / burst_duration
burst_utilization = burst_rate * burst.prompts.mean() * token_time
burst_wait = (burst_utilization - 1) * burst_duration

print(f"Arrival rate during the burst: {show(burst_rate)} requests per second")
print(f"Utilization during the burst: {show(burst_utilization, '%')}")
print(f"Wait of its last request: {show(burst_wait, 's')}")

# %% [markdown] tags=["result"]
# These 10 seconds alone build a queue of **15.4 s**, which explains most of the p99 TTFT. A service
# needs enough GPUs for its bursts, and not only for its mean arrival rate.

# %% [markdown]
# **Your turn.** For 5 seconds, 40 requests arrive per second at an idle replica. Each prompt has
# 2,000 tokens. How long does the last request wait in the queue? You will need `token_time`.

# %%
last_wait = ...  # in seconds
your_turn("serving-traffic.burst-wait", last_wait)

# %% [markdown]
# ### More replicas shorten the tail
#
# Suppose that our targets are a p99 TTFT of 2 s and a p99 TPOT of 50 ms. We can add replicas, each
# with one H100. A **router** then chooses a replica for each request. Ours chooses the *least
# loaded* one, which has the fewest unfinished requests.
#
# Throughput cannot tell us whether a design is good enough. Even one replica serves every request
# in the end, so all our designs have almost the same throughput. **Goodput** counts only the
# requests per second that meet both latency targets.

# %% tags=["result"]
ttft_target = 2 * s
tpot_target = 50 * ms

rows = []
for replicas in (1, 2, 3, 4, 5):
    result = simulate(code_trace, engine, replicas)
    goodput = result.goodput(ttft_target, tpot_target)
    rows.append((replicas, show(result.ttft.p99, "s"), show(result.tpot.p99, "s"), goodput))
header = ["Replicas", "p99 TTFT", "p99 TPOT", "Goodput (requests/s)"]
Table(f"The coding trace, at {show(code_trace.rate)} requests per second", header, rows)

# %% [markdown] tags=["result"]
# It takes five GPUs to meet both targets, although the prefills would keep one GPU busy for only a
# fifth of the hour. Four GPUs meet the TTFT target, but their p99 TPOT is **187 ms**. The scheduler
# can fix that without another GPU.

# %% [markdown]
# ## Chunked prefill limits the length of a step
#
# We saw the cause of a high TPOT in the picture of three requests. A step that prefills many tokens
# is long, and every decoding request must wait for it.
#
# With **chunked prefill**, the scheduler puts at most $c$ prompt tokens in one step, where $c$ is
# the **chunk size**. A longer prompt is split over several steps, and each of those steps also
# decodes a token for the other requests. (In vLLM, the setting is `max_num_batched_tokens`, which
# also counts the decode tokens.) Our scheduler's limit of 8,192 prompt tokens is already a chunk
# size, but it is a very large one.
#
# During a burst, many prompts are waiting, so every step contains a full chunk: $P = c$. If only a
# few requests are decoding, we can leave out the terms with $B$ from the formula for a step. The
# step then takes $T_\text{weights} + c \, t_\text{token}$. To keep that time within a TPOT target
# $T_\text{target}$, we need:
#
# $$c \le \frac{T_\text{target} - T_\text{weights}}{t_\text{token}}$$

# %%
full_step_time = weights_time + engine.chunk * token_time
largest_chunk = (tpot_target - weights_time) / token_time

print(f"Step with a full chunk of {engine.chunk:,} tokens: {show(full_step_time, 's')}")
print(f"Largest chunk for a TPOT of {show(tpot_target, 's')}: {largest_chunk:,.0f} tokens")

# %% [markdown]
# With our present chunk size, a full step takes **about 300 ms**. This is why the p99 TPOT was
# almost the same on one, two and three replicas. Chunks of up to **1,253 tokens** should meet our
# TPOT target. Let us try several sizes on the four replicas. (`replace` makes a copy of the engine
# with one setting changed.)

# %%
guess("serving-traffic.small-chunks")

# %% tags=["result"]
rows = []
for chunk in (8192, 2048, 1024, 256):
    result = simulate(code_trace, replace(engine, chunk=chunk), replicas=4)
    latencies = (show(result.ttft.p99, "s"), show(result.tpot.p99, "s"))
    weights_share = weights_time / (weights_time + chunk * token_time)
    rows.append((chunk, *latencies, show(weights_share, "%")))
header = ["Chunk size (tokens)", "p99 TTFT", "p99 TPOT", "Share of a full step that reads weights"]
Table("Four replicas", header, rows)

# %% [markdown] tags=["result"]
# With chunks of 1,024 tokens, the p99 TPOT falls to **43.1 ms**, so four GPUs now meet both
# targets. However, the p99 TTFT rises from **744 ms** to **1.08 s**. With chunks of 256 tokens, it
# rises to **2.73 s**, and misses its target.
#
# The reason is that every step reads all the weights. With chunks of 8,192 tokens, that read takes
# only **1.6%** of a full step. With chunks of 256 tokens, it takes **34%**. Less of the GPU's time
# is then left for prefill, so the queue of a burst grows faster and empties more slowly. Chunked
# prefill trades TTFT for TPOT. Choose the largest chunk that meets the TPOT target.

# %% [markdown]
# **Your turn.** What is the largest chunk that meets a TPOT target of 40 ms on an `A100`, with the
# same model and the same MFU? You will need `A100.bandwidth` and `A100.peak(FP16)`.

# %%
a100_chunk = ...  # in tokens
your_turn("serving-traffic.chunk", a100_chunk)

# %% [markdown]
# ### Explore a burst
#
# The explorer simulates minutes 10 to 15 of the trace, which contain its largest burst. Each dot is
# one request, and its arrival time is counted from the start of those five minutes. Both vertical
# axes are logarithmic.

# %%
traffic_explorer()

# %% [markdown]
# **Things to try**
#
# 1. Keep one replica, and make the chunks smaller. What happens to the highest dots in each plot?
#    <details><summary>Answer</summary>The highest TPOTs form a flat line, which is the time of a
#    step with a full chunk. That line falls with the chunk size. The highest TTFTs rise, because
#    the queue empties more slowly.</details>
# 2. Find the fewest replicas that meet both targets. You will have to change the chunk size too.
#    <details><summary>Answer</summary>It takes four replicas, with chunks of 1,024 tokens. The
#    whole hour needed the same number, because its largest burst decides its p99.</details>
# 3. Keep that chunk size, and turn off the bursts. The same requests now arrive at random times.
#    How many replicas do they need?
#    <details><summary>Answer</summary>One replica is enough. The other three were needed only for
#    the burst.</details>
#
# ## A paged KV cache allows a larger batch
#
# The coding service has short outputs, so few of its requests are decoding at the same time. A chat
# service is different. Our second trace is an hour of chat on Azure.

# %%
chat_trace = read_traffic("azure-chat")
print(f"Mean arrival rate: {show(chat_trace.rate)} requests per second")
chat_trace

# %% [markdown]
# The outputs are much longer, so each request stays in the batch for longer. The batch is then
# large, and the memory for its KV cache becomes a bottleneck.
#
# Managing that memory is difficult, because a request's KV cache grows by one token in each step,
# and we do not know in advance when it will stop. The simplest solution is to *reserve* one
# unbroken piece of memory for each request, large enough for the longest request that the service
# accepts. To accept every request in this trace, we will reserve $S_\text{max} = 16{,}384$ tokens.

# %%
guess("serving-traffic.reservation")

# %% [markdown] tags=["result"]
# Let $S_\text{out}$ be the mean length of an output. On average, a request is halfway through its
# output, so it holds $S = S_\text{in} + S_\text{out} / 2$ tokens. It uses a fraction
# $S / S_\text{max}$ of its reservation. If the KV cache has a capacity of $C_\text{kv}$ tokens, the
# largest batch is:
#
# $$B_\text{reserved} = \left\lfloor \frac{C_\text{kv}}{S_\text{max}} \right\rfloor$$
#
# The brackets $\lfloor\ \rfloor$ mean "round down".

# %% tags=["result"]
reserved_tokens = 16_384
mean_context = chat_trace.prompts.mean() + chat_trace.outputs.mean() / 2

print(f"Tokens that a request holds, on average: {mean_context:,.0f}")
print(f"Fraction of its reservation in use: {show(mean_context / reserved_tokens, '%')}")
print(f"Largest batch with reservations: {kv_capacity // reserved_tokens}")

# %% [markdown] tags=["result"]
# Only **7.7%** of the reserved memory is in use. A batch of **28 requests** reserves all the
# memory, so no other request can join, although most of that memory holds nothing.

# %% [markdown]
# A **paged KV cache** avoids this waste. It divides the memory into small **blocks** of equal size,
# and gives a request one more block whenever its last block is full. The blocks of a request can be
# anywhere in memory, so each request has a **block table** that lists them in order. The attention
# kernel that reads the KV cache through this table is called **PagedAttention**. (An operating
# system manages the memory of programs in the same way, and calls its blocks *pages*.)

# %%
figures.block_tables()

# %% [markdown]
# If a block holds $p$ tokens, a request with $S$ tokens needs $\lceil S / p \rceil$ blocks, where
# the brackets mean "round up". Only its last block is partly empty, so it wastes about $p / 2$
# tokens on average. The largest batch becomes:
#
# $$B_\text{paged} \approx \frac{C_\text{kv}}{S + p / 2}$$

# %%
block_size = 16  # tokens, which is the default of vLLM
paged_batch = kv_capacity / (mean_context + block_size / 2)
print(f"Largest batch with paging: {paged_batch:,.0f} requests")

# %% [markdown]
# The same memory now holds about **368 requests**. A larger batch matters only when the replica is
# busy, so we will play the first ten minutes of the trace faster, at 12 requests per second. The
# *demand* is the number of output tokens per second that those requests ask for. (Their outputs are
# longer than the mean of the whole hour.) To simulate reservations, we give each request a single
# block of 16,384 tokens.

# %%
busy_chat = chat_trace.between(0, 10 * minute).at_rate(12 / s)
print(f"Demand: {busy_chat.rate * busy_chat.outputs.mean():,.0f} output tokens per second")

rows = []
for method, size in (("reservations", reserved_tokens), ("paging", block_size)):
    result = simulate(busy_chat, replace(engine, block_size=size))
    latencies = (show(result.ttft.p99, "s"), show(result.tpot.p99, "s"))
    rows.append((method, result.largest_batch, result.throughput, *latencies))
header = ["KV cache", "Largest batch", "Output tokens/s", "p99 TTFT", "p99 TPOT"]
Table("12 chat requests per second on one H100", header, rows)

# %% [markdown]
# With reservations, the replica generates only **2,319 tokens per second**. That is far less than
# the demand of **3,123**, so its queue keeps growing, and the p99 TTFT is **78.8 s**.
#
# With paging, the same GPU keeps up with the demand, and the p99 TTFT is **611 ms**. (Its
# throughput is slightly below the demand. That is only because we measure it until the last request
# has finished, which is some seconds after the arrivals have stopped.) This traffic needs a batch
# of at most **182 requests**, so the memory is no longer the bottleneck. However, a step with a
# larger batch takes longer. The p99 TPOT rises to **58 ms**, which is a little above our earlier
# target.
#
# Paging has one risk. Nothing is reserved, so the growing requests may use up all the blocks. The
# scheduler then **preempts** the newest request: it frees that request's blocks, and puts the
# request back in the queue. When there is memory again, a new prefill rebuilds its KV cache. If an
# engine reports many preemptions, it needs more memory or a smaller batch.
#
# **Your turn.** Three requests hold 100, 1,000 and 33 tokens. How many blocks of 16 tokens do they
# use in total?

# %%
blocks_in_use = ...  # a whole number
your_turn("serving-traffic.blocks", blocks_in_use)

# %% [markdown]
# ## Prefix caching avoids repeated prefill
#
# Many prompts start with the same text, which is called a shared **prefix**. A service may put the
# same instructions before every question. In a conversation, each new prompt repeats all the
# earlier questions and answers.
#
# The keys and values of a token depend only on that token and the tokens before it. So two prompts
# with the same prefix have the same KV cache for that prefix. With **prefix caching**, the engine
# keeps the blocks of finished requests. If a new prompt starts with the same tokens, its block
# table points to those blocks, and only the rest of the prompt needs prefill. The kept blocks are
# called the *prefix cache*, and they use the part of the KV cache that no running request needs.
# When the engine needs that memory, it **evicts** (discards) the blocks that have been unused for
# the longest time.
#
# A prompt token that is found in the prefix cache is a *hit*. The **prefix hit rate** $h$ is the
# fraction of all prompt tokens that are hits. Only the other tokens need compute time:
#
# $$T_\text{prefill} = T_\text{weights} + (1 - h) \, S_\text{in} \, t_\text{token}$$
#
# To find a prefix quickly, an engine uses a *hash*, which is a number that is computed from some
# text and identifies it. The hash of a block is computed from all the tokens from the start of the
# prompt to the end of that block. So if two blocks have equal hashes, their prompts are equal up to
# that point.
#
# Our third trace is half an hour of the chat assistant Kimi, from the
# [Mooncake project](https://github.com/kvcache-ai/Mooncake). It gives a hash for every 512 tokens
# of each prompt. Its prompts are very long, so we assume a version of our model that accepts them,
# such as Llama 3.1 8B. (Our formula leaves out the FLOPs of attention, so it underestimates the
# prefill time of such prompts.)
#
# The next cell finds the highest possible hit rate, which one cache of unlimited size would reach.

# %%
TOKENS_PER_HASH = 512
conversations = read_traffic("mooncake-conversation")

seen_hashes = set()
cached_tokens = 0
for request in conversations.requests:
    hits = seen_hashes.intersection(request.hashes)
    cached_tokens += len(hits) * TOKENS_PER_HASH
    seen_hashes.update(request.hashes)

print(f"Mean arrival rate: {show(conversations.rate)} requests per second")
print(f"Mean prompt: {conversations.prompts.mean():,.0f} tokens")
print(f"Highest possible hit rate: {show(cached_tokens / conversations.prompts.sum(), '%')}")

# %% [markdown]
# At best, prefix caching could avoid **35%** of the prefill in this trace.

# %%
guess("serving-traffic.hit-rate")

# %% [markdown] tags=["result"]
# Sending the requests to the replicas in turn is called **round-robin** routing. We compare it with
# **prefix-aware routing**, which prefers the replica that already holds a request's prefix, unless
# that replica is too busy. Our `engine` has prefix caching on by default, so the first design turns
# it off. The last design has ten times as much memory for the cache.

# %% tags=["result"]
replicas = 8
designs = {
    "no prefix caching": (replace(engine, prefix_caching=False), "round-robin"),
    "round-robin": (engine, "round-robin"),
    "prefix-aware": (engine, "prefix"),
    "prefix-aware, 10 times the cache": (replace(engine, kv_capacity=10 * kv_capacity), "prefix"),
}
rows = []
for name, (replica_engine, router) in designs.items():
    result = simulate(conversations, replica_engine, replicas, router)
    rows.append((name, show(result.prefix_hit_rate, "%"), show(result.ttft.mean, "s")))

common_share = TOKENS_PER_HASH / conversations.prompts.mean()
print(f"Share of the mean prompt in its first {TOKENS_PER_HASH} tokens: {show(common_share, '%')}")
Table("Conversations on eight replicas", ["Design", "Hit rate", "Mean TTFT"], rows)

# %% [markdown] tags=["result"]
# With round-robin routing, the hit rate is only **6.2%**. Each replica has its own cache, and the
# next prompt of a conversation reaches the right replica only one time in eight. All the prompts of
# this trace start with the same 512 tokens, which every replica holds. Those tokens alone give a
# hit rate of **4%**, so the conversations add very little. Prefix-aware routing raises the hit rate
# to **15%**, on the same GPUs.
#
# That is still far below the highest possible hit rate, because many blocks are evicted before the
# user replies. How long does a block stay in the cache?
#
# 1. A replica's KV cache holds $C_\text{kv}$ tokens. With this light traffic, a replica runs only a
#    few requests at a time, so most of that memory holds the prefix cache. A block is evicted only
#    after all the blocks that were last used before it. That takes about $C_\text{kv}$ new tokens.
# 2. The service receives $\lambda$ requests per second, with $S_\text{in}$ tokens in each prompt.
#    Each of its $n$ replicas receives $\lambda \, S_\text{in} / n$ prompt tokens per second.
#    Most of those tokens are not hits, so they enter the cache.
#
# The time for which an unused block stays is the capacity divided by that rate:
#
# $$T_\text{cached} \approx \frac{C_\text{kv}}{\lambda \, S_\text{in} / n}$$

# %% tags=["result"]
tokens_per_second = conversations.rate * conversations.prompts.mean() / replicas
cached_time = kv_capacity / tokens_per_second

print(f"Tokens that a replica's KV cache holds: {kv_capacity:,.0f}")
print(f"Prompt tokens that a replica receives each second: {tokens_per_second:,.0f}")
print(f"Time for which a block stays in the cache: {cached_time:.0f} s")

# %% [markdown] tags=["result"]
# A block stays for about **91 s**, and a person often needs longer than that to read an answer and
# reply. With ten times the space, the hit rate reaches **29%**. This is why large services also
# keep their prefix cache in the host's memory and on SSDs.

# %% [markdown]
# An *agent* is a program that calls a model again and again, and adds the result of some action to
# the prompt each time. Its calls follow each other within seconds, so its hit rate can be high.
#
# **Your turn.** An agent's prompt has 20,000 tokens, and the hit rate is 90%. What is the compute
# time of its prefill? You will need `token_time`. Leave out the time to read the weights.

# %%
agent_prefill_time = ...  # in seconds
your_turn("serving-traffic.agent", agent_prefill_time)

# %% [markdown]
# ## Sizing a service from a trace
#
# The course's planner uses the same simulator, with a more detailed estimate of the time of a step.
# Given a trace, it searches for the fewest GPUs that meet both targets at p99. The next cell plans
# for the minute of the coding trace that contains its largest burst.

# %%
busiest_minute = code_trace.between(14 * minute, 15 * minute)
plan = planner.serve(
    LLAMA3_8B, H100, trace=busiest_minute, first_token=ttft_target, per_token=tpot_target
)
plan.tables()[0]

# %% [markdown]
# With the default chunk size of 8,192 tokens, the planner needs **5 GPUs**, as we did. With chunks
# of 1,024 tokens, its note says that **3 GPUs** are enough, but we needed four. The reason is that
# the planner estimates a faster prefill than our MFU of 45% gives. (The rate in the title is
# measured from the first arrival to the last, which is less than the whole minute.)
#
# A real engine may be faster or slower than the planner assumes, so the number of GPUs comes with
# an *80% range*, in which about four of five real runs should fall. The *physical bound* is what
# the GPU's peak throughput and bandwidth would allow, and no software can beat it. A simulation is
# not a measurement, so test a plan on a real server before you rely on it.
#
# To plan for your own service, save its log as a CSV file with the columns `arrival`, `prompt` and
# `output`. Then give that file to `mlinfra serve --trace`, as [the manual](../docs/traffic.md)
# explains.

# %% [markdown]
# ## Check your understanding

# %%
ask("serving-traffic.ours-1")

# %%
ask("serving-traffic.ours-2")

# %%
ask("serving-traffic.ours-3")

# %%
ask("serving-traffic.ours-4")

# %% [markdown]
# ## Summary
#
# Real requests arrive in bursts, so a formula that uses only averages can underestimate the latency
# many times over. Size a service by replaying a trace, and set its targets for the p99. Continuous
# batching lets a request join the batch at any step. Chunked prefill limits the length of a step,
# which lowers the TPOT but raises the TTFT. A paged KV cache wastes almost no memory, so it allows
# a larger batch. Prefix caching avoids repeated prefill, but only if a request reaches the replica
# that still holds its prefix.
#
# ### Key terms
#
# | Term | Meaning |
# |:--|:--|
# | Inference engine | The program that receives requests and runs the model, such as vLLM |
# | Trace (of requests) | A recording of the arrival time and the lengths of each request |
# | p50, p99 | The values that 50% and 99% of the requests do not exceed |
# | Tail latency | The latency of the slowest requests, usually given as the p99 |
# | Poisson arrivals | Arrivals that are independent of each other, at a constant mean rate |
# | Burst | A short period with a much higher arrival rate than the mean |
# | Goodput (of a service) | The requests per second that meet the latency targets |
# | Scheduler | The part of an engine that decides what each step does |
# | Continuous batching | Forming a new batch for every step |
# | Chunked prefill | Splitting prompts, so that a step has at most one chunk of prompt tokens |
# | Chunk size | The most prompt tokens that the scheduler puts in one step |
# | Paged KV cache | A KV cache that is allocated in small blocks, and read by PagedAttention |
# | Block table | The list of the blocks that hold one request's KV cache |
# | Preemption | Freeing the KV cache of an unfinished request, to make space for others |
# | Prefix caching | Reusing the KV cache of an earlier prompt that starts with the same tokens |
# | Prefix hit rate | The fraction of all prompt tokens that are found in the prefix cache |
# | Router | The program that chooses a replica for each request |
# | Round-robin routing | Sending requests to the replicas in turn |
# | Prefix-aware routing | Preferring the replica that already holds a request's prefix |
#
# ### Key formulas
#
# | Quantity | Formula |
# |:--|:--|
# | Time of a step | $T_\text{step} = (Nb + BSk) / \text{BW} + (B + P) \, t_\text{token}$ |
# | Wait at the end of a burst | $T_\text{queue} = (u_\text{burst} - 1) \, D$ |
# | Largest chunk | $c = (T_\text{target} - T_\text{weights}) / t_\text{token}$ |
# | Largest batch with paging | $B \approx C_\text{kv} / (S + p / 2)$ |
# | Prefill with a prefix cache | $T_\text{weights} + (1 - h) \, S_\text{in} \, t_\text{token}$ |
#
# Here a step decodes $B$ requests with a context of $S$ tokens, and prefills $P$ tokens.
# $t_\text{token}$ is the compute time for one token, and $T_\text{weights} = Nb / \text{BW}$ is the
# time to read $N$ weights of $b$ bytes. $T_\text{target}$ is the TPOT target. A burst lasts for a
# time $D$ at a utilization $u_\text{burst}$. The KV cache takes $k$ bytes per token, and holds
# $C_\text{kv}$ tokens in blocks of $p$ tokens. A prompt has $S_\text{in}$ tokens, and $h$ is the
# prefix hit rate.
#
# ### Further reading
#
# - Kwon et al., ["Efficient Memory Management for Large Language Model Serving with
#   PagedAttention"](https://arxiv.org/abs/2309.06180) (2023). It introduced vLLM and the paged KV
#   cache.
# - Agrawal et al., ["Taming Throughput-Latency Tradeoff in LLM Inference with
#   Sarathi-Serve"](https://arxiv.org/abs/2403.02310) (2024). It explains and measures chunked
#   prefill.
# - Qin et al., ["Mooncake: A KVCache-centric Disaggregated Architecture for LLM
#   Serving"](https://arxiv.org/abs/2407.00079) (2024). It describes the service of our third trace.
# - Leviathan, Kalman and Matias, ["Fast Inference from Transformers via Speculative
#   Decoding"](https://arxiv.org/abs/2211.17192) (2022). It derives the formulas of the first
#   optional part.
#
# **Next:** [Lesson 8c](08c_one_gpu.py) asks what you can do with only one GPU. Before that, you can
# write a block allocator in the [exercises](../exercises/08b_serving_traffic.py)
# ([solutions](../solutions/08b_serving_traffic.py)). The optional parts below explain two more
# techniques of modern engines.

# %% [markdown]
# ## Optional: speculative decoding
#
# *This part takes about 10 minutes.*
#
# With a small batch, a decode step is memory-bound. Most of its time goes into reading the weights,
# so it could process several tokens of each request in almost the same time. The difficulty is that
# each token depends on the one before it, so the later tokens are not known yet.
#
# In **speculative decoding**, a small and fast *draft model* guesses the next $g$ tokens, one after
# another. The large model then checks all the guesses in one step, in the same way as it prefills a
# prompt. With greedy decoding, a guess is right if the large model would have chosen the same
# token. The large model accepts the guesses before the first wrong one, and adds one token of its
# own. The output is therefore as good as if the large model had generated all of it. We call the
# guessing and the checking together a *round*.
#
# Suppose that each guess is accepted with probability $\alpha$, the **acceptance rate**. A round
# always gives one token. It gives a second with probability $\alpha$, a third with probability
# $\alpha^2$, and so on. So the expected number of tokens from a round is:
#
# $$E = 1 + \alpha + \dots + \alpha^g = \frac{1 - \alpha^{g+1}}{1 - \alpha}$$
#
# If a step of the draft model takes a fraction $f$ of a step of the large model, a round takes
# $1 + g f$ steps of the large model. The speedup is $E / (1 + g f)$.

# %%
acceptance = 0.8  # These three values are examples, and not measurements.
drafts = 4  # g
draft_cost = 0.1  # f

tokens_per_round = (1 - acceptance ** (drafts + 1)) / (1 - acceptance)
speedup = tokens_per_round / (1 + drafts * draft_cost)

print(f"Tokens per round: {show(tokens_per_round)}")
print(f"Speedup: {show(speedup, 'x')}")

# %% [markdown]
# A round gives **3.36 tokens**, and decode becomes **2.4 times** as fast. This assumes that
# checking $g + 1$ tokens takes no longer than decoding one. The next cell drops that assumption,
# and uses our formula for a step. Each request has 1,000 tokens of context.

# %%
context = 1000  # tokens
rows = []
for batch in (1, 32, 256):
    memory_time = (weight_bytes + batch * context * kv_bytes_per_token) / H100.bandwidth
    decode_time = memory_time + batch * token_time
    check_time = memory_time + batch * (drafts + 1) * token_time
    round_time = check_time + drafts * draft_cost * decode_time
    batch_speedup = tokens_per_round * decode_time / round_time
    rows.append((batch, show(decode_time, "s"), show(round_time, "s"), batch_speedup))
Table("Speculative decoding on an H100", ["Batch", "Decode step", "Round", "Speedup"], rows)

# %% [markdown]
# With a batch of 256, the speedup is only **1.14**. Checking takes the same memory time as a decode
# step, but $g + 1$ times the compute time. With a small batch, the compute time is a tiny part of
# the step, so checking costs almost nothing extra. With a large batch, it is a large part, and
# checking takes much longer than a decode step.
#
# **Your turn.** A worse draft model has an acceptance rate of 0.5, with the same `drafts` and
# `draft_cost`. What is its speedup, by the formula $E / (1 + g f)$?

# %%
poor_draft_speedup = ...  # a ratio
your_turn("serving-traffic.drafts", poor_draft_speedup)

# %% [markdown]
# ## Optional: separate GPUs for prefill and decode
#
# *This part takes about 10 minutes.*
#
# Chunked prefill makes the pauses in decode shorter, but it does not remove them. In
# **disaggregated serving**, some GPUs do only prefill, and others do only decode. A prefill can
# then never delay a decode step. The cost is that each request's KV cache must cross the network,
# from its prefill GPU to its decode GPU. Over a link with bandwidth $\text{BW}_\text{link}$, that
# takes:
#
# $$T_\text{transfer} = \frac{S_\text{in} \, k}{\text{BW}_\text{link}}$$
#
# The next cell compares this with the prefill itself, for the mean prompt of the chat trace.

# %%
chat_prompt = chat_trace.prompts.mean()
transfer_time = chat_prompt * kv_bytes_per_token / INFINIBAND.one_way
chat_prefill_time = weights_time + chat_prompt * token_time

print(f"Prefill: {show(chat_prefill_time, 's')}")
print(f"Transfer over InfiniBand at {show(INFINIBAND.one_way, 'GB/s')}: {show(transfer_time, 's')}")

# %% [markdown]
# The transfer takes **3.03 ms**, which is small compared with the **46.5 ms** of prefill. On a
# network that is 20 times slower, it would take longer than the prefill.
#
# We must also divide the GPUs between the two jobs. At an arrival rate $\lambda$, each second
# brings $\lambda \, T_\text{prefill}$ seconds of prefill, which keeps that many GPUs busy. Decode
# must generate $\lambda \, S_\text{out}$ tokens per second, and one GPU with a batch of $B$
# generates $B / T_\text{step}$:
#
# $$n_\text{prefill} = \lambda \, T_\text{prefill} \qquad\qquad
# n_\text{decode} = \frac{\lambda \, S_\text{out} \, T_\text{step}}{B}$$

# %%
arrival_rate = 200 / s
decode_batch = 128

decode_bytes = weight_bytes + decode_batch * mean_context * kv_bytes_per_token
decode_step_time = decode_bytes / H100.bandwidth + decode_batch * token_time
prefill_gpus = arrival_rate * chat_prefill_time
decode_gpus = arrival_rate * chat_trace.outputs.mean() * decode_step_time / decode_batch

print(f"TPOT: {show(decode_step_time, 's')}")
print(f"GPUs for prefill: {show(prefill_gpus)}")
print(f"GPUs for decode: {show(decode_gpus)}")

# %% [markdown]
# For 200 chat requests per second, prefill keeps **9.29 GPUs** busy and decode keeps **5.19 GPUs**
# busy, before any headroom. With a batch of 128, the TPOT is **15.7 ms**, and no prefill interrupts
# it, even during a burst of long prompts. However, an idle decode GPU cannot help with that burst.
# Each group needs its own headroom, so disaggregation is mainly useful for large services with a
# strict TPOT target.
