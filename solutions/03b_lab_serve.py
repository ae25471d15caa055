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
# # Serve a real model (lab): solutions
#
# [Lesson 3](../chapters/03_memory_wall.py) · [Exercises](../exercises/03b_lab_serve.py) ·
# [About the labs](../docs/labs.md)
#
# *This lab goes with lesson 3. It takes about 100 minutes, and needs no GPU.*
#
# Lesson 3 said that decode is memory-bound: the processor spends most of each step waiting for the
# weights. In this lab, you test that claim on your own computer, with a real language model. You
# also build three parts that every inference server has.
#
# After this lab, you will be able to:
#
# - write a KV cache, and explain what it saves;
# - process several requests in one pass through a model;
# - write a scheduler for continuous batching, and measure the time to first token;
# - compare a measured time with its lower bound, and explain the difference.
#
# We will measure times, so close your other programs first.

# %% [markdown] tags=["practice"]
# Replace each `...` with your code, and then run the check below it. If a cell needs your code and
# prints "Waiting for", run it again after your check passes.

# %%
# Set-up: run this cell first.
import numpy as np
from IPython.display import display

from mlinfra.course import guess
from mlinfra.course.exercises import Workbook
from mlinfra.formats import FP32
from mlinfra.lessons.against_reality.doubts import first_only
from mlinfra.lessons.lab_serve import figures
from mlinfra.lessons.lab_serve.download import load
from mlinfra.lessons.lab_serve.llama import SMOLLM, attend
from mlinfra.lessons.lab_serve.server import Server, for_real, on_paper, static_batching, stream
from mlinfra.measure import fastest, this_machine
from mlinfra.napkin import roofline
from mlinfra.tables import Table
from mlinfra.units import ms, show

# %%
workbook = Workbook("03b_lab_serve")

# %% [markdown]
# These settings decide how long the experiments take. On a slow computer, make them smaller.

# %%
LENGTHS = np.array([4, 16, 64, 256])  # the context lengths that we time, in tokens
BATCHES = np.array([1, 2, 4, 8, 16, 32, 64])  # the batch sizes that we time
REPLY = 32  # the number of tokens in a long reply
REQUESTS = 16  # the number of requests in the last experiment
TRIES = 3  # We repeat each timing at least this many times, and keep the fastest.

# %% [markdown]
# ## A lower bound for your computer
#
# The roofline model needs two numbers: the peak throughput and the memory bandwidth. For a GPU, we
# read them from a data sheet. For your computer, we measure them. We use the number format FP32,
# because numpy has no fast multiplication in 16 bits.
#
# A measurement prints a warning if your computer is busy with other work. The argument
# `warn=first_only()` shows only the first such warning.

# %% tags=["ungraded"]
computer = this_machine(formats=[FP32], warn=first_only())

print(f"Peak throughput: {show(computer.peak(FP32), 'FLOP/s')}")
print(f"Memory bandwidth: {show(computer.bandwidth, 'B/s')}")

# %% [markdown]
# Our model is SmolLM2, from the company Hugging Face. It has the same design as Llama, but only $N$
# = 135 million weights. One forward pass reads every weight once. That is $M = Nb$ bytes, where $b$
# is the bytes per weight, which is 4 in FP32.
#
# Next we count the FLOPs, $F$. Suppose that one pass processes $B$ tokens, which belong to $r$
# requests. In decode, each request has one token, so $B = r$ is the batch size. In the prefill of
# one prompt, $r = 1$ and $B$ is the length of the prompt. A weight does two FLOPs for each token
# that uses it, and there are two groups of weights:
#
# - The model's last matrix gives a score to every token in the vocabulary. It has $N_\text{out}$
#   weights, which is the size of the vocabulary times the hidden size. We need its scores only for
#   the last token of each request, so only $r$ tokens use it.
# - The other $N - N_\text{out}$ weights are in the layers. All $B$ tokens use them.
#
# Adding the two groups gives $F$, and from $F$ and $M$ we get a lower bound on the time:
#
# $$F = 2 \, (N - N_\text{out}) \, B + 2 \, N_\text{out} \, r \qquad\qquad
# T_\text{pass} \ge \max\!\left(\frac{F}{R_\text{peak}},\ \frac{M}{\text{BW}}\right)$$
#
# The second formula is the lower bound of lesson 3. Here $T_\text{pass}$ is the time of the pass,
# $R_\text{peak}$ is the peak throughput, and $\text{BW}$ is the memory bandwidth. In the library,
# this lower bound is `roofline.floor`.

# %%
FLOPS_PER_WEIGHT = 2  # one multiplication and one addition

weight_bytes = SMOLLM.parameters * FP32.bytes
output_weights = SMOLLM.vocab * SMOLLM.hidden
layer_weights = SMOLLM.parameters - output_weights


def flops(tokens, requests=1):
    """The FLOPs of one forward pass."""
    return FLOPS_PER_WEIGHT * (layer_weights * tokens + output_weights * requests)


def lower_bound(tokens, requests=1):
    """The shortest time that one forward pass can take on this computer."""
    return roofline.floor(flops(tokens, requests), weight_bytes, computer, FP32)


# %% tags=["ungraded"]
compute_time = flops(1) / computer.peak(FP32)
memory_time = weight_bytes / computer.bandwidth

print(f"Size of the weights: {show(weight_bytes, 'B')}")
print(f"Time to do the FLOPs of one token: {show(compute_time, 's')}")
print(f"Time to read the weights: {show(memory_time, 's')}")
print(f"Lower bound on one decode step: {show(lower_bound(1), 's')}")
print(f"Highest throughput for one request: {show(1 / lower_bound(1), 'tokens/s')}")

# %% [markdown]
# Reading the weights takes longer than the arithmetic, so it sets the lower bound. A program that
# reads all these weights from memory for each token cannot generate text faster on your computer.
# We will see how close we can get.

# %% [markdown]
# ## Generating text without a KV cache
#
# The next cell loads the model and its *tokenizer*, which converts text to token numbers and back.
# The first time, it downloads 271 MB. (The file stores each weight in 2 bytes, and `load` converts
# it to the 4 bytes of FP32.) If you have no network, [About the labs](../docs/labs.md) says how to
# load the files from a folder.

# %% tags=["ungraded"]
model, tokenizer = load()
prompt = tokenizer.encode("The best thing about living by the sea is").ids
print(f"The tokens of the prompt: {prompt}")

# %% [markdown]
# A forward pass needs three functions, which we give you:
#
# - `model.run(tokens, positions, attention)` is the forward pass through all the layers.
#   `positions` gives each token's place in its own text, starting from 0. The result has one vector
#   for each token, which is called its *hidden state*.
# - `model.logits(state)` applies the last matrix to a hidden state. The result is the **logits**:
#   one score for each token that could come next.
# - `attend(queries, keys, values)` is the attention of [lesson 2b](../chapters/02b_transformer.py),
#   for one text. It compares a token's *query* with the *keys* of that token and all earlier ones,
#   and returns a weighted mean of their *values*. Each array has one row for each token, and the
#   shape (tokens, heads, head size).
#
# `attend` needs the keys and values of the whole text so far, but it accepts fewer queries. For
# example, with 10 keys, 10 values and 2 queries, it treats the queries as those of the last 2
# tokens. It returns one row for each query.
#
# Attention is the only part of the model in which one token uses information from another. So
# `model.run` leaves that part to a function that *we* write, and pass as its argument `attention`.
# In outline, `model.run` does this:
#
# ```text
# states = the embeddings of the tokens
# for layer in 0, 1, 2, ...:
#     queries, keys, values = computed from the states and the positions, by this layer
#     result = attention(layer, queries, keys, values)        <- our function
#     states = updated with the result, and then by this layer's MLP
# return states
# ```
#
# The three arrays have rows only for the tokens that we gave to `model.run`. Our function must
# return one row for each query, as `attend` does. It is told the `layer` because each layer has its
# own keys and values, which we will soon store.
#
# The simplest method is to give the whole text to `model.run` every time. Then the arrays are
# already complete, and our `attention` only has to call `attend`.


# %%
def without_cache(model, tokens):
    """Return the logits of the token that follows a text."""

    def attention(layer, queries, keys, values):
        return attend(queries, keys, values)

    positions = np.arange(len(tokens))
    states = model.run(tokens, positions, attention)
    return model.logits(states[-1])


# %% [markdown]
# To generate text, we take the token with the highest logit, add it to the text, and repeat. This
# is called **greedy decoding**.

# %% tags=["ungraded"]
text = list(prompt)  # a list of token numbers
for _ in range(REPLY):
    logits = without_cache(model, text)
    text.append(int(logits.argmax()))
print(tokenizer.decode(text))

# %% [markdown]
# That text came from a real language model, running in numpy. (With greedy decoding, a small model
# soon repeats itself.) However, our loop does far more work than it needs to.

# %% tags=["ungraded"]
guess("lab-serve.rereading")

# %% [markdown] tags=["result"]
# Suppose that the prompt is a single token. The first pass then processes one token, the second
# processes two, and so on. To generate $S$ tokens, the model processes this many:
#
# $$1 + 2 + \dots + S = \frac{S \, (S + 1)}{2}$$

# %% tags=["result", "ungraded"]
generated = 1000
print(f"Tokens processed to generate {generated:,}: {generated * (generated + 1) // 2:,}")

# %% [markdown] tags=["result"]
# The work grows with the square of the length. If each token went through the model only once, the
# total would be 1,000. Our loop processes about 500 times as many.

# %% [markdown] tags=["exercise:extend"]
# ## Exercise 1: Write a KV cache
# *3 points, about 20 minutes*
#
# A token never uses information from later tokens, so its key and its value never change. If we
# store them, only the *new* tokens have to go through the model. This store is the **KV cache**.
#
# Write `extend`. It returns the same logits as `without_cache`, but its argument `tokens` holds
# only the new tokens. In the first call, that is the whole prompt (prefill). In each later call, it
# is usually one token (decode).
#
# The argument `cache` comes from `model.new_cache()`. `cache.keys` and `cache.values` are lists
# with one array for each layer. `cache.keys[layer]` and `cache.values[layer]` have one row for each
# earlier token, so they start with no rows. Your function must replace each array with a longer
# one, which has the rows of the new tokens at its end.
#
# The positions of the new tokens continue after the earlier ones. For example, if
# `len(cache.keys[0])` is 5 when `extend` is called, then two new tokens have the positions 5 and 6.

# %% [markdown] tags=["practice"]
# <details><summary>Hint 1</summary>
#
# Copy `without_cache`, and change two things. The positions must continue after the tokens that are
# already in the cache. And the inner function `attention` must use the cache.
#
# </details>
# <details><summary>Hint 2</summary>
#
# In `attention`, join the new keys to the old ones with `np.concatenate`, and store the result in
# the cache. Do the same for the values. Then call `attend` with the new queries, and with *all* the
# keys and values.
#
# </details>


# %%
def extend(model, tokens, cache):
    """Add new tokens to a text, and return the logits of the token that follows them."""

    ### BEGIN SOLUTION
    def attention(layer, queries, keys, values):
        cache.keys[layer] = np.concatenate([cache.keys[layer], keys])
        cache.values[layer] = np.concatenate([cache.values[layer], values])
        return attend(queries, cache.keys[layer], cache.values[layer])

    cached_tokens = len(cache.keys[0])
    positions = cached_tokens + np.arange(len(tokens))
    states = model.run(tokens, positions, attention)
    return model.logits(states[-1])
    ### END SOLUTION


# %% tags=["check"]
workbook.check("extend", extend)

# %% [markdown]
# The check used a tiny model with random weights. Now we use the real one. A KV cache only avoids
# repeated work, so the text should be the same as before, and the logits should differ only by
# rounding errors.

# %% tags=["ungraded"]
if workbook.ready("extend"):
    cache = model.new_cache()
    cached_text = list(prompt)
    logits = extend(model, prompt, cache)  # prefill
    for _ in range(REPLY):
        next_token = int(logits.argmax())
        cached_text.append(next_token)
        logits = extend(model, [next_token], cache)  # one decode step

    logit_error = np.abs(logits - without_cache(model, cached_text)).max()
    print(tokenizer.decode(cached_text))
    print(f"Largest difference between the logits: {logit_error:.1g}")
    print(f"KV cache for each token: {show(cache.nbytes / len(cached_text), 'B')}")

# %% [markdown]
# ### Timing the next token, with and without a KV cache
#
# How long does it take to generate the next token of a text? We measure this for texts of several
# lengths. Without a cache, it takes a pass over the whole text, which is the same work as the
# prefill of a prompt of that length. With a cache, it takes one decode step.
#
# The function `fastest` runs a function several times, and returns the shortest time. Each run gets
# a copy of the cache, so that all the runs start with the same context length.


# %% tags=["ungraded"]
def time_one_token(length, warn):
    """Return the seconds for one more token without a KV cache, and the seconds with one."""
    tokens = np.resize(text, length)  # Repeat our text until it has this length.
    cache = model.new_cache()
    extend(model, tokens[:-1], cache)

    def whole_text():
        without_cache(model, tokens)

    def last_token():
        extend(model, tokens[-1:], cache.copy())

    prefill_time = fastest(whole_text, "without a cache", samples=TRIES, warn=warn)
    decode_time = fastest(last_token, "with a cache", samples=TRIES, warn=warn)
    return prefill_time, decode_time


# %% tags=["ungraded"]
if workbook.ready("extend"):
    warn = first_only()
    timings = [time_one_token(length, warn) for length in LENGTHS]
    prefill_times, decode_times = np.transpose(timings)

    predicted = {"without a cache": lower_bound(LENGTHS) / ms, "with a cache": lower_bound(1) / ms}
    measured = {"without a cache": prefill_times / ms, "with a cache": decode_times / ms}
    labels = ["Context length (tokens)", "Time (ms)"]
    display(figures.beside("One more token", LENGTHS, predicted, measured, *labels, log="xy"))

# %% [markdown]
# Without a cache, the time grows with the context length. With a cache, it hardly changes.
#
# The dots are your measurements, and the lines are lower bounds, so each dot should be above its
# line. (If a dot is far below its line, your computer was busy when we measured its peak and
# bandwidth. Run the cell that calls `this_machine` again, and then the cell that draws this plot.)
#
# **Explain the result.** What does a real decode step do that the lower bound leaves out?
#
# <details><summary>Answer</summary>
#
# The lower bound counts only the large matrices. There are three other costs:
#
# 1. Each of the 30 layers makes dozens of small numpy calls, and each call has a fixed cost, even
#    for one token. On a GPU, the same cost is called *launch overhead*.
# 2. A CPU has several *cores*, which compute independently. A small matrix may be read by only one
#    core, which cannot use the whole memory bandwidth.
# 3. Attention reads the whole KV cache, and `np.concatenate` copies it. So a step does grow slowly
#    with the context length. Real servers avoid the copy. For example, vLLM, a widely used
#    inference server, stores the cache in blocks of a fixed size. Its method is called
#    *PagedAttention*.
#
# </details>

# %% [markdown] tags=["exercise:extend_batch"]
# ## Exercise 2: Process a batch of requests
# *4 points, about 30 minutes*
#
# A decode step reads every weight, and uses it for only one token. With **batching**, several
# requests share that read.
#
# Write `extend_batch`. Request `i` has the new tokens `pieces[i]` and the KV cache `caches[i]`. The
# pieces can have different lengths, because one request can be in prefill while the others are in
# decode. For example, `pieces` could be `[[7], [3, 9, 4], [5]]`.
#
# Call `model.run` only **once**. It accepts the tokens of several requests in one flat array,
# because everything except your `attention` treats each token separately. In the example, the
# tokens are `[7, 3, 9, 4, 5]`. If the three caches hold 6, 0 and 2 tokens, then the positions are
# `[6, 0, 1, 2, 2]`. Your `attention` must keep the requests apart: each request adds rows to its
# own cache, and uses only that cache.
#
# Return an array with one row of logits for each request, from the last token of its piece.
# (`model.logits` accepts several hidden states at once.)

# %% [markdown] tags=["practice"]
# <details><summary>Hint 1</summary>
#
# Join all the pieces into one flat array of tokens, and do the same for their positions. Only
# attention needs to know where one request ends and the next begins.
#
# </details>
# <details><summary>Hint 2</summary>
#
# `ends = np.cumsum([len(piece) for piece in pieces])` gives the end of each request's rows. In
# `attention`, do for each request's rows what you did in `extend`, and join the results. The last
# hidden state of each request is in the rows `ends - 1`.
#
# </details>


# %%
def extend_batch(model, pieces, caches):
    """Add new tokens to each of several texts, and return the logits that follow each text."""
    ### BEGIN SOLUTION
    lengths = [len(piece) for piece in pieces]
    ends = np.cumsum(lengths)
    starts = ends - lengths

    def attention(layer, queries, keys, values):
        outputs = []
        for cache, start, end in zip(caches, starts, ends, strict=True):
            cache.keys[layer] = np.concatenate([cache.keys[layer], keys[start:end]])
            cache.values[layer] = np.concatenate([cache.values[layer], values[start:end]])
            outputs.append(attend(queries[start:end], cache.keys[layer], cache.values[layer]))
        return np.concatenate(outputs)

    positions = []
    for length, cache in zip(lengths, caches, strict=True):
        cached_tokens = len(cache.keys[0])
        positions.extend(cached_tokens + np.arange(length))

    states = model.run(np.concatenate(pieces), positions, attention)
    return model.logits(states[ends - 1])
    ### END SOLUTION


# %% tags=["check"]
workbook.check("extend_batch", extend_batch)

# %% [markdown]
# ### Batching trades latency for throughput
#
# A decode step with batch size $B$ does $2NB$ FLOPs, and reads $Nb$ bytes of weights. So its
# arithmetic intensity is $2NB / (Nb) = 2B / b$. While this is below the ridge point
# $I_\text{ridge}$, the step is memory-bound, and the roofline model says that more requests add no
# time. Above the ridge point, the step is compute-bound, and its time grows with $B$. Setting
# $2B / b = I_\text{ridge}$ gives the batch size at which this change happens:
#
# $$B_\text{ridge} = \frac{b \cdot I_\text{ridge}}{2}$$

# %% tags=["ungraded"]
ridge_point = roofline.ridge(computer, FP32)
ridge_batch = FP32.bytes * ridge_point / FLOPS_PER_WEIGHT

print(f"Ridge point of this computer: {show(ridge_point, 'FLOP/byte', 2)}")
print(f"Batch size at the ridge point: {ridge_batch:.0f}")

# %% [markdown]
# For an H100 in FP16, this batch size was 295. Yours is probably much smaller, because a CPU has a
# far lower peak relative to its bandwidth. The next cells time one decode step for several batch
# sizes.


# %% tags=["ungraded"]
def time_step(batch_size, warn):
    """Return the seconds of one decode step with this batch size."""
    cache = model.new_cache()
    extend_batch(model, [prompt], [cache])
    pieces = [prompt[:1]] * batch_size  # Each request has one new token. Its value does not matter.

    def decode_step():
        caches = [cache.copy() for _ in range(batch_size)]
        extend_batch(model, pieces, caches)

    return fastest(decode_step, f"batch of {batch_size}", samples=TRIES, warn=warn)


# %% tags=["ungraded"]
if workbook.ready("extend_batch"):
    warn = first_only()
    step_times = np.array([time_step(batch_size, warn) for batch_size in BATCHES])

    predicted = {"decode step": lower_bound(BATCHES, requests=BATCHES) / ms}
    measured = {"decode step": step_times / ms}
    labels = ["Batch size", "Time (ms)"]
    display(figures.beside("One decode step", BATCHES, predicted, measured, *labels, log="xy"))

    rows = []
    for batch_size, step_time in zip(BATCHES, step_times, strict=True):
        rows.append([batch_size, step_time / ms, batch_size / step_time])
    header = ["Batch size", "Time per output token (ms)", "Throughput (tokens/s)"]
    display(Table("Latency and throughput", header, rows))

# %% [markdown]
# A large batch gives each request a longer time per output token (TPOT), but it gives the computer
# a higher total throughput. So every inference service must choose between a short TPOT and a high
# throughput.
#
# **Explain the result.** On many computers, the dot that is furthest above the line is the one for
# a batch of 2. Why could two requests take more than twice as long as one?
#
# <details><summary>Answer</summary>
#
# For one token, numpy multiplies a matrix by a *vector*, with code that reads the weights directly
# from memory. For two tokens, it uses its code for multiplying two *matrices*, which first copies
# the weights into tiles. The copy is worthwhile if each weight is used many times, but not if it is
# used twice. The roofline model says what the hardware allows. To reach that limit, you need a
# kernel (here, a function for the CPU) that was written for the shapes of your matrices.
#
# For large batches, the dots are above the line for another reason. Attention is computed
# separately for each request, so batching shares none of its cost.
#
# </details>

# %% [markdown]
# The next plot shows your timings on the roofline of your computer. Each dot is one forward pass.
# Its horizontal position is its arithmetic intensity, $F / M$. Its height is the throughput that it
# reached, which is $F$ divided by the measured time.

# %% tags=["ungraded"]
if workbook.ready("extend", "extend_batch"):
    runs = {
        "decode, with several batch sizes": (flops(BATCHES, requests=BATCHES), step_times),
        "prefill, with several lengths": (flops(LENGTHS), prefill_times),
    }
    display(figures.on_the_roofline(computer, weight_bytes, runs))

# %% [markdown]
# The dot furthest to the left is decode for one request. It is far below the peak, because it is
# memory-bound. Prefill and batched decode follow similar curves. So the throughput depends mainly
# on how many tokens share one read of the weights, whether they come from one request or from many.

# %% [markdown] tags=["exercise:serve"]
# ## Exercise 3: Write continuous batching
# *3 points, about 20 minutes*
#
# Real requests arrive at different times, and their replies have different lengths. The server
# works in *steps*. Each step is one forward pass, which generates one token for each request in the
# batch. A request's first step is its prefill, and its later steps are decode. The program that
# decides which requests are in each step is the *scheduler*.
#
# With **static batching**, the scheduler takes the requests that are waiting, and runs them until
# all of them are finished. Only then does it take new ones. With **continuous batching**, it
# updates the batch before *every* step.
#
# The size of the batch is limited by the memory for the KV cache, which can hold `room` tokens.
# `request.size` is the number of tokens that a request needs, for its prompt and its whole reply.
# No single request needs more than `room`. When a request arrives, the server adds it to the back
# of the queue `server.waiting`.
#
# Write the scheduler for continuous batching. It returns nothing. It repeats these three actions
# until `server.finished()` is true:
#
# 1. Move requests from the front of the queue into your batch, as long as the sizes in the batch
#    add up to at most `room`. Stop when the queue is empty, or at the first request that does not
#    fit.
# 2. Call `server.step(batch)`, which does one step for the requests in the list `batch`. Call it
#    even if the batch is empty. In that case, it waits for the next request to arrive.
# 3. Remove from your batch every request for which `request.done` is true.

# %% [markdown] tags=["practice"]
# <details><summary>Hint</summary>
#
# Create the list `batch` before the loop, because requests stay in it for many steps. The queue is
# a `collections.deque`: `server.waiting[0]` looks at its first request, and
# `server.waiting.popleft()` removes that request and returns it.
#
# </details>


# %%
def serve(server, room):
    """Answer every request with continuous batching, in the order of arrival."""
    ### BEGIN SOLUTION
    batch = []
    while not server.finished():
        free_tokens = room - sum(request.size for request in batch)
        while server.waiting and server.waiting[0].size <= free_tokens:
            request = server.waiting.popleft()
            batch.append(request)
            free_tokens -= request.size

        server.step(batch)
        batch = [request for request in batch if not request.done]
    ### END SOLUTION


# %% tags=["check"]
workbook.check("serve", serve)

# %% [markdown]
# ### Continuous batching shortens the time to first token
#
# The **time to first token (TTFT)** is the time from the arrival of a request until its first
# output token. The request first waits in the queue, for a time $T_\text{queue}$. Then the step
# that processes its prompt takes a time $T_\text{prefill}$:
#
# $$\text{TTFT} = T_\text{queue} + T_\text{prefill}$$
#
# We now give the same requests to both schedulers. The function `stream` makes the requests. A
# quarter of them need a long reply, and the others need a short one. They arrive at random times.
# We set the average gap between arrivals to the time of four typical steps, so that a fast computer
# and a slow one are about equally busy.
#
# A `Server` needs an `engine`, which is a function that does one step and says how long it took.
# The engine `for_real(model, extend_batch)` runs the real model with your code.

# %% tags=["ungraded"]
TYPICAL_BATCH = 4  # the batch size of a typical step
STEPS_BETWEEN_ARRIVALS = 4
LONGEST_PROMPT = 7  # tokens
ROOM = TYPICAL_BATCH * (LONGEST_PROMPT + REPLY)  # The KV cache can hold four long requests.


def try_both(requests, engine):
    """Serve the requests with each scheduler. The `engine` does the steps, and times them."""
    static_server = Server(requests, engine)
    static_batching(static_server, ROOM)

    continuous_server = Server(requests, engine)
    serve(continuous_server, ROOM)
    return {"Static batching": static_server, "Continuous batching": continuous_server}


# %% tags=["ungraded"]
if workbook.ready("extend_batch", "serve"):
    mean_gap = STEPS_BETWEEN_ARRIVALS * time_step(TYPICAL_BATCH, first_only())
    requests = stream(tokenizer, REQUESTS, gap=mean_gap, longest=REPLY)
    servers = try_both(requests, for_real(model, extend_batch))

    print("The first five requests, with their replies:")
    for request in servers["Continuous batching"].requests[:5]:
        print(repr(tokenizer.decode(request.prompt + request.reply)))
    display(figures.timelines(servers))

# %% [markdown]
# Each row of the plot is one request. The orange part is its TTFT, and the blue part is its decode
# steps. With static batching, a new request waits for the longest reply of the previous batch. With
# continuous batching, it joins at the next step, if the KV cache has space. The cost is that a long
# reply shares its steps with more requests, so its TPOT is usually higher and its blue part is
# longer.
#
# Could we have predicted the TTFT without running the model? We can run the same schedulers in a
# *simulation*, with the engine `on_paper`. Its steps compute nothing, and only advance a clock by
# an estimate of the step time. We try two estimates: the lower bound, and the step times that you
# measured. For the second, we assume that a step with $B$ tokens takes as long as a decode step
# with batch size $B$, even if some of the tokens belong to a prompt.


# %% tags=["ungraded"]
def measured_step_time(tokens):
    """Estimate the time of a step from a straight line between the two nearest timings."""
    return np.interp(tokens, BATCHES, step_times)


def mean_ttft(server):
    """Return the mean TTFT. `request.times` holds the time of each output token."""
    waits = [request.times[0] - request.arrival for request in server.requests]
    return np.mean(waits)


def mean_tpot(server):
    """Return the mean time from one output token of a request to its next."""
    gaps = [np.diff(request.times) for request in server.requests]
    return np.mean(np.concatenate(gaps))


if workbook.ready("extend_batch", "serve"):
    trials = {
        "simulated with the lower bound": try_both(requests, on_paper(lower_bound)),
        "simulated with your step times": try_both(requests, on_paper(measured_step_time)),
        "measured": servers,
    }
    rows = []
    for method, both_servers in trials.items():
        ttfts = [show(mean_ttft(server), "s") for server in both_servers.values()]
        rows.append([method, *ttfts])
    display(Table("Mean time to first token", ["Method", *servers], rows))

    real = servers["Static batching"]
    ideal = trials["simulated with the lower bound"]["Static batching"]
    print("Static batching: the measured time, divided by the prediction of the lower bound")
    print(f"  for one decode step (TPOT): {mean_tpot(real) / mean_tpot(ideal):.1f}")
    print(f"  for the TTFT: {mean_ttft(real) / mean_ttft(ideal):.1f}")

# %% [markdown]
# **Explain the result.** The lower bound predicts too short a time, both for one step and for the
# TTFT with static batching. But the ratio of the measured time to the predicted time is usually
# larger for the TTFT. Why?
#
# <details><summary>Answer</summary>
#
# The TTFT includes $T_\text{queue}$, and slower steps increase it in two ways. First, each wait is
# longer, because the running batch takes longer to finish. Second, more requests have to wait. The
# requests arrive at the same times in both cases. If the steps were as fast as the lower bound, the
# server would often be idle when a request arrived, and that request would not wait at all. At the
# real speed, the server is rarely idle, so almost every request waits.
#
# For this reason, engineers plan a service from measured step times. They use the lower bound to
# judge whether those times are good.
#
# </details>

# %% [markdown]
# ## Summary
#
# With a KV cache, each new token needs only one pass over the weights, and the memory bandwidth
# sets a lower bound on that pass. A batch shares the pass among several requests, which raises the
# throughput but also the TPOT. Continuous batching shortens the TTFT, without any change to the
# model.
#
# ### Key terms
#
# | Term | Meaning |
# |:--|:--|
# | Logits | A model's scores for every token that could come next |
# | Greedy decoding | Generating text by always taking the token with the highest logit |
# | KV cache | The stored keys and values of all the tokens in a request's context |
# | Static batching | Running a batch until all its requests finish, before taking new requests |
# | Continuous batching | Adding requests to the batch, and removing them, before every step |
# | Time to first token (TTFT) | The time from a request's arrival until its first output token |
# | Time per output token (TPOT) | The latency of one decode step |
#
# ### Key formulas
#
# | Quantity | Formula |
# |:--|:--|
# | Lower bound on a forward pass | $\max(F / R_\text{peak},\ Nb / \text{BW})$ |
# | Tokens processed without a KV cache | $S \, (S + 1) / 2$ |
# | Batch size at the ridge point | $b \cdot I_\text{ridge} / 2$ |
# | Time to first token | $T_\text{queue} + T_\text{prefill}$ |
#
# Here $F$ is FLOPs, $N$ is the number of weights, $b$ is bytes per weight, $S$ is the number of
# tokens that are generated, and $I_\text{ridge}$ is the ridge point.
#
# ### Further reading
#
# - Yu et al., ["Orca: A Distributed Serving System for Transformer-Based Generative
#   Models"](https://www.usenix.org/conference/osdi22/presentation/yu) (2022). It introduced
#   continuous batching, which it calls "iteration-level scheduling".
# - Kwon et al., ["Efficient Memory Management for Large Language Model Serving with
#   PagedAttention"](https://arxiv.org/abs/2309.06180) (2023). It describes vLLM, which does not
#   have to reserve memory for a request's whole reply in advance, as we did.
#
# **Next:** A decode step is limited by the bytes that it reads.
# [Lesson 4](../chapters/04_precision.py) stores each weight in fewer bits, and in
# [lab 4b](../exercises/04b_lab_shrink.py) you try that on this model.

# %% [markdown] tags=["score"]
# ## Your score

# %%
workbook.score()
