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
# # 5b. Parallelism
#
# *This lesson goes with section 2.5 of the book, "The Node", as lesson 5 did. It explains more
# about each technique than the book does. It takes about 80 minutes, without the optional part at
# the end.*
#
# In [lesson 5](05_node.py) we found that the training state of the book's 175B model does not fit
# in one node. We also learned how long GPUs take to send a message, and to do an all-reduce. This
# lesson divides the training of that model among 1,024 GPUs.
#
# After this lesson, you will be able to:
#
# - explain data, tensor and pipeline parallelism, and choose the right link for each;
# - divide a global batch into microbatches;
# - compute how long GPUs wait for communication, and how long they are idle in a pipeline;
# - compute the memory that each GPU needs, with and without ZeRO.

# %%
# Set-up: run this cell first.
import math

import numpy as np

from mlinfra.breakdown import Breakdown
from mlinfra.catalog import BOOK_175B, DGX_H100, H100, INFINIBAND, NVLINK, PCIE
from mlinfra.course import ask, check, check_table, guess, your_turn
from mlinfra.formats import FP16
from mlinfra.lessons.node import figures
from mlinfra.lessons.node.explorers import split_explorer
from mlinfra.lessons.parallelism import overlap, schedules
from mlinfra.napkin import collectives, memory
from mlinfra.tables import Table
from mlinfra.units import GB, ms, show
from mlinfra.viz import plot
from mlinfra.viz.viewer import TimelineViewer

# %% [markdown]
# ## Three ways to divide the work
#
# In training, a batch of tokens passes through a stack of layers, and each layer consists of a few
# large matrices. We can divide the batch, the matrices, or the stack:
#
# - In **data parallelism (DP)**, each GPU has the whole model and a part of the batch.
# - In **tensor parallelism (TP)**, each GPU has a part of every matrix.
# - In **pipeline parallelism (PP)**, each GPU has some of the layers.
#
# The number of parts is called the **degree** of the parallelism. The picture shows a model with
# four layers on two GPUs, so each degree is 2. The green arrows are the communication.

# %%
figures.three_splits()

# %% [markdown]
# ## Data parallelism divides the batch
#
# One copy of the model is called a **data-parallel replica**, or just a *replica*. In a training
# step, each replica computes gradients from its own part of the batch. An all-reduce then adds up
# the gradients of all the replicas. Every replica makes the same update with their average, so the
# copies stay identical.
#
# All the tokens that contribute to one update are the **global batch**. Its size affects how well
# the model learns, so we treat it as fixed. A replica's part of the global batch is often too large
# to process at once, because its activations would not fit in memory. So the replica cuts its part
# into **microbatches**. It does a forward and a backward pass for each microbatch, and adds the
# gradients to a running total. This is called **gradient accumulation**. The all-reduce and the
# update happen only once, after the last microbatch.
#
# With $n_\text{dp}$ replicas, each of which processes $m$ microbatches of $B_\text{micro}$ tokens,
# the global batch has this many tokens:
#
# $$B_\text{global} = n_\text{dp} \cdot m \cdot B_\text{micro}$$
#
# Recall that a *sequence* is one document, whose tokens go through the model together. The book's
# microbatch has 4 sequences of 2,048 tokens. We will use 16 replicas, with 32 microbatches each.

# %%
sequences_per_microbatch = 4
sequence_length = 2048  # tokens
replicas = 16
microbatches = 32

microbatch_tokens = sequences_per_microbatch * sequence_length
global_batch = replicas * microbatches * microbatch_tokens

print(f"Microbatch: {microbatch_tokens:,} tokens")
print(f"Global batch: {global_batch:,} tokens")

# %% [markdown]
# The global batch has **4,194,304 tokens**, but a replica processes only **8,192 tokens** at a
# time. Apart from rounding errors, the update is the same for any way of dividing the global batch.
#
# **Your turn.** You get more GPUs, and now run 128 replicas. The global batch and the size of a
# microbatch stay the same. How many microbatches does each replica process in one step?

# %%
microbatches_each = ...  # a whole number
your_turn("parallelism.microbatches", microbatches_each)

# %% [markdown]
# ### Communication can overlap with computation
#
# The all-reduce of the gradients is the cost of data parallelism. To study it, we use a small model
# with $N$ = 3 billion parameters, whose training state fits on one H100. Sixteen GPUs are connected
# by InfiniBand, and each processes one microbatch of $B$ = 16,384 tokens in a step.
#
# From [lesson 2b](02b_transformer.py), the forward pass takes $2NB$ FLOPs and the backward pass
# takes $4NB$. We assume that a GPU computes at 60% of its peak throughput. The all-reduce adds up
# $N$ gradients of 2 bytes each. We time it as a ring all-reduce, at InfiniBand's 50 GB/s in one
# direction.

# %%
FORWARD_FLOPS = 2  # for each parameter and token
BACKWARD_FLOPS = 4
small_parameters = 3e9
small_batch = 16_384  # tokens on each GPU
efficiency = 0.6

flops_per_second = efficiency * H100.peak(FP16)
forward_time = FORWARD_FLOPS * small_parameters * small_batch / flops_per_second
backward_time = BACKWARD_FLOPS * small_parameters * small_batch / flops_per_second
small_gradients = small_parameters * FP16.bytes
all_reduce_time = collectives.all_reduce_time(small_gradients, replicas, INFINIBAND.one_way)

print(f"Forward pass: {show(forward_time, 's')}")
print(f"Backward pass: {show(backward_time, 's')}")
print(f"All-reduce: {show(all_reduce_time, 's')}")

# %% [markdown]
# The simplest program starts the all-reduce when the backward pass has ended. The timeline shows
# one GPU and its link to the network. The GPU is idle for the whole **225 ms** of the all-reduce.

# %%
simple_step = overlap.training_step(forward_time, backward_time, all_reduce_time, buckets=1)
TimelineViewer(simple_step)

# %% [markdown]
# We can do better, because a GPU can send data while it computes. The backward pass starts at the
# last layer, so that layer's gradients are ready long before the pass ends. A training program
# collects the gradients of a few layers into a *bucket*, and starts the all-reduce of each bucket
# as soon as the bucket is complete. The communication then **overlaps** with the computation. In
# the next timeline, the number on a bar is the bucket.

# %%
overlapped_step = overlap.training_step(forward_time, backward_time, all_reduce_time, buckets=8)
TimelineViewer(overlapped_step, window=(0, simple_step.end))

# %% [markdown]
# The communication for which the GPU still has to wait is called **exposed communication**. The
# rest is *hidden* behind the computation. Only the exposed part makes the step longer:
#
# $$T_\text{step} = T_\text{compute} + T_\text{exposed}$$
#
# Suppose that the communication takes $T_\text{comm}$, and that it can overlap only with the
# backward pass, which takes $T_\text{backward}$. Whatever does not fit in that time is exposed:
#
# $$T_\text{exposed} \ge \max(0,\ T_\text{comm} - T_\text{backward})$$

# %%
small_compute_time = forward_time + backward_time
print(f"Exposed, without overlap: {show(simple_step.end - small_compute_time, 's')}")
print(f"Exposed, with overlap: {show(overlapped_step.end - small_compute_time, 's')}")

# %% [markdown]
# Overlap reduces the exposed communication from **225 ms** to **28 ms**. The formula gives a lower
# bound of zero here, because the all-reduce is shorter than the backward pass. But no computation
# is left to hide the last of the 8 buckets, so an eighth of the all-reduce stays exposed.
#
# With fewer tokens in a microbatch, the backward pass gets shorter, but the all-reduce does not.
# [Lesson 12](12_gpu_rooflines.py) finds the size below which the backward pass can no longer hide
# it. Gradient accumulation does not give more time for overlap, because the gradients are complete
# only during the last microbatch's backward pass.

# %% [markdown]
# ## Tensor parallelism divides each matrix
#
# Data parallelism does not make a model fit, because every replica holds all of it. For the 175B
# model, one replica must be spread over several GPUs.
#
# Consider the product $XW$ of a layer's input $X$ and a weight matrix $W$. With tensor parallelism
# of degree $t$, GPU $i$ holds a slice $W_i$ of the rows of $W$. It multiplies that slice by the
# matching columns $X_i$ of the input. Each GPU gets a *partial result*, which has the shape of the
# whole output. The output is the sum of the partial results:
#
# $$XW = X_1 W_1 + X_2 W_2 + \dots + X_t W_t$$
#
# We test this on a small example, with $t = 8$.

# %%
tensor_degree = 8
random = np.random.default_rng(seed=5)
inputs = random.normal(size=(4, 64))  # 4 tokens, with 64 numbers each
matrix = random.normal(size=(64, 64))

input_slices = np.split(inputs, tensor_degree, axis=1)  # by columns
matrix_slices = np.split(matrix, tensor_degree, axis=0)  # by rows
partial_results = [input_slices[gpu] @ matrix_slices[gpu] for gpu in range(tensor_degree)]

print(f"Shape of one GPU's slice of the matrix: {matrix_slices[0].shape}")
print(f"Shape of its partial result: {partial_results[0].shape}")
print(f"Their sum equals the whole product: {np.allclose(sum(partial_results), inputs @ matrix)}")

# %% [markdown]
# Each GPU holds an eighth of the weights, and does an eighth of the FLOPs. But every GPU needs the
# sum before it can continue, so the GPUs must do an all-reduce. This all-reduce is exposed, because
# the next computation depends on its result.
#
# Not every matrix needs an all-reduce, because we can also divide a matrix by *columns*. Each
# column of a matrix produces one column of the output. So a GPU that has the whole input and an
# eighth of the matrix's columns can compute an eighth of the output's columns, with no
# communication. Those columns are exactly the slice $X_i$ that it needs, if the next matrix is
# divided by rows.
#
# The next cell multiplies the input by two matrices in turn. Each GPU uses its columns of the first
# matrix and its rows of the second, and the GPUs communicate only once, at the end. Between the
# matrices, an MLP applies a simple function to each number. We use the function *ReLU*, which
# replaces a negative number with 0. Each GPU can apply it to its own columns, without the others.

# %%
first_matrix = random.normal(size=(64, 64))
second_matrix = random.normal(size=(64, 64))
column_slices = np.split(first_matrix, tensor_degree, axis=1)
row_slices = np.split(second_matrix, tensor_degree, axis=0)

partial_results = []
for gpu in range(tensor_degree):
    own_columns = inputs @ column_slices[gpu]  # These never leave the GPU.
    own_columns = np.maximum(own_columns, 0)
    partial_results.append(own_columns @ row_slices[gpu])
output = sum(partial_results)  # the only all-reduce

on_one_gpu = np.maximum(inputs @ first_matrix, 0) @ second_matrix
print(f"Shape of one GPU's columns of the first product: {own_columns.shape}")
print(f"The output is the same as on one GPU: {np.allclose(output, on_one_gpu)}")

# %% [markdown]
# So two matrices need only one all-reduce, if we divide the first by columns and the second by
# rows.
#
# A transformer layer has two halves, attention and the MLP. Each half uses the two ways in turn:
#
# 1. The matrices that read the half's input are divided by columns. In attention, these are the
#    query, key and value matrices, so each GPU gets some of the heads.
# 2. The matrix that produces the half's output is divided by rows. One all-reduce adds up its
#    partial results, and then every GPU has the whole input of the next half.
#
# The backward pass goes through a half in the opposite direction. Every GPU used the half's input,
# so each GPU computes only a part of that input's gradient, and one more all-reduce adds up the
# parts. Two halves and two passes make four all-reduces for each layer.
#
# Each all-reduce adds up an array with one vector for every token of the microbatch. With a hidden
# size of $d$ and $b$ bytes per number, the array has $M = B_\text{micro} \, d \, b$ bytes. For a
# model with $L$ layers and $N$ parameters, one microbatch takes these times:
#
# $$T_\text{comm} = 4L \cdot \frac{2(t - 1)}{t} \cdot \frac{M}{\text{BW}} \qquad\qquad
# T_\text{compute} = \frac{6 N B_\text{micro}}{t \, R_\text{peak}}$$
#
# The middle factor of $T_\text{comm}$ comes from the ring all-reduce, and $\text{BW}$ is the link's
# bandwidth. Our model has $L = 96$ and $d$ = 12,288, and NVLink carries 450 GB/s in one direction.
# This time we let the GPUs compute at their peak throughput, $R_\text{peak}$, to find the shortest
# possible compute time.

# %%
ALL_REDUCES_PER_LAYER = 4
parameters = BOOK_175B.parameters

array_bytes = microbatch_tokens * BOOK_175B.hidden * FP16.bytes
sent_per_all_reduce = collectives.all_reduce_traffic(array_bytes, tensor_degree)
sent_per_microbatch = ALL_REDUCES_PER_LAYER * BOOK_175B.layers * sent_per_all_reduce

microbatch_flops = (FORWARD_FLOPS + BACKWARD_FLOPS) * parameters * microbatch_tokens
compute_time = microbatch_flops / (tensor_degree * H100.peak(FP16))

print(f"Size of the array: {show(array_bytes, 'B')}")
print(f"Compute time: {show(compute_time, 's')}")
print(f"Communication time over NVLink: {show(sent_per_microbatch / NVLINK.one_way, 's')}")

# %% [markdown]
# On eight GPUs with NVLink, a microbatch computes for **1.09 s**, and it waits for **301 ms** of
# communication.

# %%
guess("node.pcie-share")

# %% tags=["result"]
times_by_link = {}
for link in (NVLINK, PCIE, INFINIBAND):
    components = {"compute": compute_time, "communication": sent_per_microbatch / link.one_way}
    times = Breakdown("Time of one microbatch", "s", components)
    times_by_link[link.name] = times
    print(f"Time spent communicating over {link.name}: {show(times.share('communication'), '%')}")

plot.stacks("One microbatch on eight GPUs, with three kinds of link", times_by_link, "Time")

# %% [markdown] tags=["result"]
# With PCIe, the GPUs spend **66%** of their time waiting, compared with **22%** with NVLink.
# InfiniBand is slower still. For this reason, the GPUs of a tensor-parallel group are kept inside
# one NVLink domain. In our node, the DGX H100, that limits the degree to 8.

# %% [markdown]
# The book's Example 2.3 reaches the same conclusion from different inputs. It counts only two
# all-reduces for each layer, and it assumes a compute time of 200 ms. That time is too short, since
# even at their peak these GPUs need five times as long. Here is the book's calculation.

# %%
book_compute_time = 200 * ms
book_all_reduces = 2 * BOOK_175B.layers  # for each layer, one in each of the two passes

nvlink_time = book_all_reduces * sent_per_all_reduce / NVLINK.one_way
pcie_time = book_all_reduces * sent_per_all_reduce / PCIE.one_way
check_table(
    "Example 2.3, with the book's inputs",
    {
        "node.allreduce-count": book_all_reduces,
        "node.nvlink-step-time": nvlink_time,
        "node.nvlink-compute-share": book_compute_time / (book_compute_time + nvlink_time),
        "node.pcie-step-time": pcie_time,
        "node.pcie-communication-share": pcie_time / (book_compute_time + pcie_time),
    },
)

# %% [markdown]
# ## Pipeline parallelism divides the layers
#
# One node is too small for our model, and tensor parallelism should not leave the node. To use
# several nodes for one replica, we need pipeline parallelism. It cuts the model into $p$ groups of
# consecutive layers, called **pipeline stages**. For each microbatch, a stage sends one array of
# $M$ bytes forward to the next stage. In the backward pass, it receives one array of the same size.
# So a stage communicates only at its two ends, and not in every layer.
#
# The difficulty is that a stage cannot start a microbatch until the stage before it has finished
# that microbatch. To keep the stages busy, we let them work on different microbatches at the same
# time. The order in which each stage does its work is the *schedule*. In the **GPipe** schedule, a
# stage does the forward passes of all the microbatches, and then all the backward passes.
#
# The timeline shows GPipe with 4 stages and 8 microbatches. The number on a bar is the microbatch.
# A forward pass through one stage takes one unit of time, and a backward pass takes two.

# %%
gpipe = schedules.simulate(schedules.gpipe, stages=4, microbatches=8)
TimelineViewer(gpipe.timeline)

# %% [markdown]
# Follow microbatch 0. It moves down through the stages in the forward pass, and back up in the
# backward pass. The empty areas are times at which a stage has nothing to do. This idle time is
# called the **pipeline bubble**.
#
# Let $T_\text{stage}$ be the time of one microbatch's forward and backward pass on one stage. Each
# stage is busy for $T_\text{busy} = m \, T_\text{stage}$. It is idle while a microbatch passes
# through the other $p - 1$ stages, so $T_\text{idle} = (p - 1) \, T_\text{stage}$. The step is the
# sum of the two:
#
# $$T_\text{step} = (m + p - 1) \, T_\text{stage} \qquad\qquad
# \frac{T_\text{idle}}{T_\text{busy}} = \frac{p - 1}{m}$$
#
# The second formula compares the bubble with the *busy* time. As a fraction of the *whole* step,
# the bubble is $(p - 1) / (m + p - 1)$. Papers use both measures, so check which one is meant.

# %%
print(f"Length of the step: {gpipe.step_time:g} units")
print(f"Busy time of each stage: {gpipe.busy_time:g} units")
print(f"Idle time / busy time: {show(gpipe.idle_time / gpipe.busy_time, '%')}")
print(f"Idle time / whole step: {show(gpipe.idle_time / gpipe.step_time, '%')}")

# %% [markdown]
# With $p = 4$ and $m = 8$, the formula gives $3 / 8$, and the timeline agrees: the bubble adds
# **37.5%** to the busy time. The bubble is small only if there are many more microbatches than
# stages.
#
# **Your turn.** A pipeline has 16 stages. How many microbatches does it need, for its idle time to
# be 10% of its busy time?

# %%
enough_microbatches = ...  # a whole number
your_turn("node.bubble", enough_microbatches)

# %% [markdown]
# ### The 1F1B schedule
#
# GPipe has a problem with memory. A stage must keep the activations of a microbatch from its
# forward pass until its backward pass. In GPipe, every stage therefore holds the activations of all
# $m$ microbatches at once. So if we raise $m$ to shrink the bubble, we run out of memory.
#
# The **1F1B** schedule ("one forward, one backward") starts each backward pass as early as it can.
# After a few forward passes at the start, each stage alternates between one forward pass and one
# backward pass.

# %%
guess("parallelism.1f1b-bubble")

# %% tags=["result"]
one_f_one_b = schedules.simulate(schedules.one_f_one_b, stages=4, microbatches=8)
TimelineViewer(one_f_one_b.timeline)

# %% tags=["result"]
rows = []
for name, run in {"GPipe": gpipe, "1F1B": one_f_one_b}.items():
    rows.append((name, run.step_time, run.idle_time, max(run.most_in_memory)))
header = ["Schedule", "Step (units)", "Idle time (units)", "Most microbatches in memory"]
Table("Two schedules, with 4 stages and 8 microbatches", header, rows)

# %% [markdown] tags=["result"]
# Both schedules have the same bubble. In both, the first microbatch must travel to the last stage,
# and the last microbatch must travel back. The gain of 1F1B is in memory. Stage 0 starts four
# microbatches, and after that it finishes one before it starts another. So it holds the activations
# of at most $p$ microbatches, however large $m$ is. The rest of this course assumes 1F1B.

# %% [markdown]
# ## Combining the three kinds
#
# A large job uses all three kinds of parallelism together. Each stage of a pipeline is a
# tensor-parallel group, and each replica is a whole pipeline. So the degrees multiply to give the
# number of GPUs, $n$:
#
# $$n = t \cdot p \cdot n_\text{dp}$$
#
# A choice of the three degrees is called a **layout**. We choose $t = 8$, so that each stage is one
# node. With $p = 8$ stages and our 16 replicas, the job has 1,024 GPUs. Each replica still
# processes 32 microbatches in a step.

# %%
guess("node.tensor-over-data")

# %% [markdown] tags=["result"]
# We count what one GPU sends in one step.
#
# - For tensor parallelism, it does four all-reduces for each of its $L / p$ layers and for each of
#   the $m$ microbatches.
# - For pipeline parallelism, it sends two arrays for each microbatch, one in each direction.
# - For data parallelism, it does one all-reduce of its own $N / (t \, p)$ gradients. Its partners
#   are the GPUs that hold the same weights in the other replicas.

# %% tags=["result"]
DIRECTIONS = 2  # forward and backward
stages = 8

layers_per_stage = BOOK_175B.layers // stages
tensor_count = ALL_REDUCES_PER_LAYER * layers_per_stage * microbatches
pipeline_count = DIRECTIONS * microbatches
gradients_per_gpu = parameters / (tensor_degree * stages) * FP16.bytes

tensor_bytes = tensor_count * sent_per_all_reduce
pipeline_bytes = pipeline_count * array_bytes
data_bytes = collectives.all_reduce_traffic(gradients_per_gpu, replicas)

# compute_time is for one microbatch in all the layers, and a stage has 1/p of the layers.
step_compute_time = microbatches * compute_time / stages

print(f"Tensor-parallel bytes / data-parallel bytes: {show(tensor_bytes / data_bytes, 'x')}")
print(f"Compute time of the step, at peak: {show(step_compute_time, 's')}")

rows = []
for kind, count, sent_bytes in [
    ("Tensor", tensor_count, tensor_bytes),
    ("Pipeline", pipeline_count, pipeline_bytes),
    ("Data", 1, data_bytes),
]:
    rows.append((kind, count, show(sent_bytes, "B"), show(sent_bytes / INFINIBAND.one_way, "s")))
header = ["Parallelism", "Operations", "Bytes sent", "Time if sent over InfiniBand"]
Table("What one GPU sends in one step", header, rows)

# %% [markdown] tags=["result"]
# Tensor parallelism sends **53 times** as many bytes as data parallelism. Its arrays are small, but
# it sends them very often. Over InfiniBand it would take **10.8 s**, while the computation takes
# only **4.35 s**. The other two kinds take only a fraction of a second on that network.

# %% [markdown]
# This leads to the standard rule for placing the three kinds (the book's Table 10). The most
# frequent communication gets the fastest link.
#
# | Parallelism | What it sends | How often | Can it overlap? | Where it goes |
# |:--|:--|:--|:--|:--|
# | Tensor | Partial results | In every layer | Very little | Inside an NVLink domain |
# | Pipeline | Activations | For each microbatch | Partly | Between nearby nodes |
# | Data | Gradients | Once in a step | Mostly | Anywhere in the cluster |

# %%
ask("node.self-check-1")

# %% [markdown]
# ## Removing duplicate data from memory
#
# Tensor and pipeline parallelism divide the training state, so each GPU holds $16N / (t \, p)$
# bytes of it. But some data is still duplicated on several GPUs. Two techniques remove the
# duplicates: sequence parallelism for the activations, and ZeRO for the training state.
#
# ### Sequence parallelism
#
# Recall from lesson 2b that each half of a layer begins with a *norm*, which rescales each token's
# vector. The table counts the activations that one layer of our model stores for the backward pass.
# We count them in arrays of $M$ bytes. As before, such an array has $d$ numbers for each token of
# the microbatch. The 175B model has no gate matrix, so its MLP stores two results, and not three
# as in lesson 2b.
#
# | Part of the layer | What it stores | Arrays |
# |:--|:--|:--|
# | Attention | The queries, keys, values and averaged values | 4 |
# | The MLP | Two intermediate results, each with $4d$ numbers for a token | 8 |
# | The two norms | The input and the output of each norm | 4 |
#
# Tensor parallelism divides the 12 arrays of attention and the MLP among its $t$ GPUs. But a norm
# comes after an all-reduce, which gives every GPU the whole array. So all $t$ GPUs compute the same
# norms, and store the same 4 arrays.
#
# A norm treats each token separately. So each GPU can compute the norm for only $1/t$ of the
# tokens, and store only those. This is **sequence parallelism**. It replaces each all-reduce by a
# reduce-scatter before the norm and an all-gather after it. As we saw in lesson 5, those two
# together send the same bytes as an all-reduce.
#
# Without and with sequence parallelism, one layer's activations take this much memory on each GPU:
#
# $$\text{without: } \left(4 + \frac{12}{t}\right) M \qquad\qquad \text{with: } \frac{16}{t} \, M$$

# %%
ARRAYS_AT_NORMS = 4
ARRAYS_INSIDE = 12

layer_without = (ARRAYS_AT_NORMS + ARRAYS_INSIDE / tensor_degree) * array_bytes
layer_with = (ARRAYS_AT_NORMS + ARRAYS_INSIDE) / tensor_degree * array_bytes
stored_layers = stages * layers_per_stage  # Under 1F1B, stage 0 holds p microbatches.

print(f"Activations without sequence parallelism: {show(stored_layers * layer_without, 'GB')}")
print(f"Activations with sequence parallelism: {show(stored_layers * layer_with, 'GB')}")

# %% [markdown]
# On a GPU of the first stage, sequence parallelism reduces the activations from **106 GB** to
# **38.7 GB**, and it adds no communication. Notice that the pipeline does not reduce them: the
# stage has only $L/p$ layers, but it holds $p$ microbatches. If the activations are still too
# large, we can use recomputation (lesson 2b), which costs one more forward pass.

# %% [markdown]
# ### ZeRO and FSDP
#
# With data parallelism, all $n_\text{dp}$ replicas store the same optimizer state, and all of them
# compute the same update. **ZeRO** (the Zero Redundancy Optimizer) gives each replica only
# $1 / n_\text{dp}$ of that state. Such a part is called a **shard**. ZeRO has three *stages*, which
# have nothing to do with the stages of a pipeline. Each stage includes the stages before it.
#
# - **Stage 1** shards the optimizer state. Recall that an all-reduce is a reduce-scatter followed
#   by an all-gather. After the reduce-scatter, each replica has one shard of the summed gradients.
#   It updates only that shard of the weights. The all-gather then distributes the new weights, so
#   the summed gradients do not need to be gathered.
# - **Stage 2** also shards the gradients. After the reduce-scatter, a replica throws away the
#   gradients that are not in its shard.
# - **Stage 3** also shards the weights. The replicas all-gather a layer's weights just before they
#   use them, once in the forward pass and again in the backward pass. PyTorch's version of this
#   stage is called **fully sharded data parallelism (FSDP)**.
#
# A parameter takes 2 bytes for its weight, 2 for its gradient, and 12 for its optimizer state. The
# table shows the memory for each parameter. It also shows the communication, where a reduce-scatter
# or an all-gather of the whole model counts as one operation.
#
# | ZeRO stage | Bytes per parameter | Operations if $m = 1$ | Operations for any $m$ |
# |:--|:--|:--|:--|
# | None | $2 + 2 + 12$ | 2 | 2 |
# | 1 | $2 + 2 + 12 / n_\text{dp}$ | 2 | 2 |
# | 2 | $2 + (2 + 12) / n_\text{dp}$ | 2 | $m + 1$ |
# | 3 | $(2 + 2 + 12) / n_\text{dp}$ | 3 | $3m$ |
#
# The third column is the standard result: stages 1 and 2 send the same bytes as plain data
# parallelism, and stage 3 sends 1.5 times as many. The last column shows what gradient accumulation
# changes. Stage 2 has no space for a running total of all the gradients, so it does a
# reduce-scatter for each of the $m$ microbatches. It then does one all-gather of the new weights.
# Stage 3 does three operations for every microbatch: an all-gather for the forward pass, another
# for the backward pass, and a reduce-scatter.
#
# The book applies ZeRO to a different layout of 1,024 GPUs, with $t = 8$, no pipeline, and 128
# replicas.

# %%
many_replicas = 128
parameters_per_gpu = parameters / tensor_degree

state_by_stage = {}
for zero_stage, name in enumerate(["no ZeRO", "stage 1", "stage 2", "stage 3"]):
    state_by_stage[name] = memory.training_state(
        parameters_per_gpu, FP16, replicas=many_replicas, zero_stage=zero_stage
    )
    print(f"Training state on one GPU, {name}: {show(state_by_stage[name].total, 'GB')}")

title = "Each stage of ZeRO shards another part of the training state"
plot.stacks(title, state_by_stage, "Memory on one GPU", limits={"H100": H100.capacity})

# %% [markdown]
# Stage 1 gives the largest saving, from **350 GB** to **89.6 GB**, but that is still a little more
# than the 85.9 GB that an H100 holds. With stage 2, the training state takes **46.1 GB**, so it
# fits without a pipeline. The activations must fit in the memory that is left, because ZeRO does
# not reduce them. We still need sequence parallelism or recomputation for that.
#
# **Your turn.** Keep $t = 8$, no pipeline, and ZeRO stage 2. What is the smallest number of
# replicas with which the training state takes at most 60 GB on each GPU?

# %%
fewest_replicas = ...  # a whole number
your_turn("node.fewest-replicas", fewest_replicas)

# %% [markdown]
# ## Explore the layouts
#
# The explorer shows the memory of one GPU and the time of one step, for any layout. In each plot, a
# bar starts where the bar above it ends. The explorer starts with the 175B model on one node, which
# does not fit.
#
# The explorer makes simple, cautious assumptions. The GPUs compute at 60% of their peak, all the
# communication is exposed, and there is no sequence parallelism. You choose the number of
# microbatches for each replica, so adding replicas makes the global batch larger.
#
# Recomputation is switched on at the start, so the activations are smaller than those that we
# computed above. Its second forward pass adds a third to the compute time, and two more all-reduces
# to the four of each layer.

# %%
split_explorer()

# %% [markdown]
# **Things to try**
#
# 1. Set the ZeRO stage to 3. Why does nothing change? Then raise the data-parallel degree to 128.
#    What is the lowest ZeRO stage that fits, and what does it cost?
#    <details><summary>Answer</summary>ZeRO shards the state among replicas, and at first there is
#    only one replica. With 128 replicas, stage 2 fits. It does a reduce-scatter for each of the 32
#    microbatches, so the step takes 120 s, while stage 1 would take 93.5 s if it fitted. Overlap
#    would hide much of this difference.</details>
# 2. Press Reset, and make the model fit by changing only the pipeline degree. Then reduce the
#    number of microbatches to 4.
#    <details><summary>Answer</summary>The model needs 8 stages, which is 64 GPUs. With 32
#    microbatches, the GPUs wait for 32% of the step. With 4 microbatches, they wait for 70% of it,
#    mostly because of the pipeline bubble.</details>
# 3. Press Reset. Use 64 GPUs again, but with a tensor-parallel degree of 32 and 2 pipeline stages.
#    The bubble is much smaller than with 8 stages. Why is the step slower?
#    <details><summary>Answer</summary>The step takes 24.8 s, compared with 14.2 s. Each GPU now has
#    four times as many layers, so it takes part in four times as many all-reduces. A group of 32
#    GPUs also covers four nodes, so every all-reduce must cross InfiniBand.</details>

# %% [markdown]
# ## Check your understanding

# %%
ask("parallelism.ours-1")

# %%
ask("parallelism.ours-2")

# %%
ask("parallelism.ours-3")

# %%
ask("parallelism.ours-4")

# %% [markdown]
# ## Summary
#
# Data parallelism divides the batch. It all-reduces the gradients once in a step, and most of that
# communication can overlap with the backward pass. Tensor parallelism divides the matrices. It
# communicates in every layer, so it needs NVLink. Pipeline parallelism divides the layers. It sends
# little, but it has a bubble, which is small only with many microbatches. Sequence parallelism and
# ZeRO save memory by removing data that several GPUs would otherwise duplicate.
#
# ### Key terms
#
# | Term | Meaning |
# |:--|:--|
# | Data parallelism (DP) | Dividing the batch among copies of the model, and summing gradients |
# | Tensor parallelism (TP) | Dividing each weight matrix among a group of GPUs |
# | Pipeline parallelism (PP) | Dividing the layers of a model among GPUs, or among groups of GPUs |
# | Degree (of parallelism) | The number of parts into which the work is divided |
# | Layout | A choice of the tensor-parallel, pipeline-parallel and data-parallel degrees |
# | Data-parallel replica | One copy of the model in training, on one GPU or spread over several |
# | Global batch | All the tokens that contribute to one update of the weights |
# | Microbatch | The tokens that a replica processes in one forward and backward pass |
# | Gradient accumulation | Adding up the gradients of several microbatches before one update |
# | Overlap | Communicating and computing at the same time |
# | Exposed communication | Communication for which a GPU waits, because no computation hides it |
# | Pipeline stage | A group of consecutive layers in pipeline parallelism, with its GPUs |
# | Pipeline bubble | The time in each step for which a pipeline stage has nothing to do |
# | GPipe | The pipeline schedule that does all the forward passes before any backward pass |
# | 1F1B | The pipeline schedule that alternates forward and backward passes, to save memory |
# | Sequence parallelism | Dividing the norms' activations by token, in a tensor-parallel group |
# | Shard | One GPU's part of an array that is divided among several GPUs |
# | ZeRO | Sharding the optimizer state, then the gradients, then the weights, among the replicas |
# | Fully sharded data parallelism (FSDP) | PyTorch's version of stage 3 of ZeRO |
#
# ### Key formulas
#
# | Quantity | Formula |
# |:--|:--|
# | Number of GPUs | $n = t \cdot p \cdot n_\text{dp}$ |
# | Global batch | $B_\text{global} = n_\text{dp} \cdot m \cdot B_\text{micro}$ |
# | Exposed communication | $T_\text{exposed} \ge \max(0,\ T_\text{comm} - T_\text{backward})$ |
# | Size of a microbatch's array | $M = B_\text{micro} \, d \, b$ |
# | Tensor-parallel communication, per microbatch | $4L \cdot 2(t - 1)/t \cdot M / \text{BW}$ |
# | A layer's activations on a GPU | $(4 + 12/t) M$, or $16M/t$ with sequence parallelism |
# | Step time of a pipeline | $T_\text{step} = (m + p - 1) \, T_\text{stage}$ |
# | Pipeline bubble | $T_\text{idle} / T_\text{busy} = (p - 1) / m$ |
# | Training state on a GPU, without ZeRO | $16 N / (t \, p)$ |
# | Training state on a GPU, with ZeRO stage 3 | $16 N / (t \, p \, n_\text{dp})$ |
#
# Here $t$ is the tensor-parallel degree, $p$ is the number of pipeline stages, $n_\text{dp}$ is the
# number of replicas, and $m$ is the number of microbatches of each replica. Batches are counted in
# tokens. $N$ is the number of parameters, $L$ is the number of layers, $d$ is the hidden size, $b$
# is the bytes per number, and $\text{BW}$ is the link's bandwidth in one direction.
#
# ### Further reading
#
# - Shoeybi et al., ["Megatron-LM: Training Multi-Billion Parameter Language Models Using Model
#   Parallelism"](https://arxiv.org/abs/1909.08053) (2019). It shows how to divide attention and the
#   MLP for tensor parallelism.
# - Narayanan et al., ["Efficient Large-Scale Language Model Training on GPU Clusters Using
#   Megatron-LM"](https://arxiv.org/abs/2104.04473) (2021). It combines the three kinds of
#   parallelism, and describes an interleaved schedule that has a smaller bubble than 1F1B.
# - Rajbhandari et al., ["ZeRO: Memory Optimizations Toward Training Trillion Parameter
#   Models"](https://arxiv.org/abs/1910.02054) (2019). It introduces the three stages, and counts
#   their memory and communication.
# - Korthikanti et al., ["Reducing Activation Recomputation in Large Transformer
#   Models"](https://arxiv.org/abs/2205.05198) (2022). It counts the activations of a layer, and
#   describes sequence parallelism.
#
# **Next:** A job like ours needs more than a hundred nodes, and [lesson 6](06_rack.py) shows how to
# power and cool them. Before that, you can practice with the
# [exercises](../exercises/05b_parallelism.py) ([solutions](../solutions/05b_parallelism.py)). In
# [lab 5c](../exercises/05c_lab_train.py), you write an all-reduce, and use it to train a model on
# several processes of your own computer.

# %% [markdown]
# ## Optional: the book's other numbers
#
# This cell recomputes the book's remaining numbers about parallelism. It uses no new ideas.
#
# The book counts differently from us, so read the table below with care:
#
# - It leaves out the master weights, and it takes an H100's capacity to be the advertised 80 GB.
# - Its example of ZeRO stage 3 has only 8 GPUs, each of which is a replica. Ours had 1,024 GPUs.
# - The last row counts only the weights and the sharded moments. If each GPU also keeps its
#   gradients unsharded, as in stage 1, then the state does not fit. That is why we needed stage 2.

# %%
state = memory.training_state(parameters, FP16)
moments = state["Adam moments"]
without_master_weights = state.total - state["master weights"]

zero_3_on_one_node = without_master_weights / DGX_H100.gpus
weights_per_gpu = state["weights"] / tensor_degree
moments_per_gpu = moments / (tensor_degree * many_replicas)

check_table(
    "Slices and shards",
    {
        "node.weight-slice-width": BOOK_175B.hidden / tensor_degree,
        "node.zero3-per-gpu": zero_3_on_one_node,
        "node.zero3-over-hbm": zero_3_on_one_node / H100.nameplate,
        "node.tp8-weights": weights_per_gpu,
        "node.sharded-optimizer-per-group": moments / many_replicas,
        "node.sharded-optimizer-per-gpu": moments_per_gpu,
        "node.sharded-subtotal": weights_per_gpu + moments_per_gpu,
    },
)
