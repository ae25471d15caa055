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
# # 12. Rooflines for the network
#
# *This lesson goes with "GPUs for LLMs: The Same Rooflines, Different Numbers", which is a set of
# notes on the online book "How to Scale Your Model" by Austin et al. We call the notes "the
# reading", and you do not need to have read them. The main part takes about 55 minutes. The section
# "Checking the reading" takes about 20 minutes more, without the optional parts at the end.*
#
# The roofline model of [lesson 3](03_memory_wall.py) tells us when a GPU waits for its memory.
# [Lesson 5b](05b_parallelism.py) showed that a GPU can also wait for other GPUs. This lesson
# applies the roofline model to that communication. We will use it to choose a layout for training
# Llama 3 70B on 4,096 H100s.
#
# After this lesson, you will be able to:
#
# - compute how many tokens each GPU needs for data parallelism to hide its communication;
# - compute the largest useful degree of tensor parallelism;
# - explain how a pipeline helps when the network is too slow;
# - reject a bad layout with three short calculations.

# %%
# Set-up: run this cell first.
import math

import numpy as np

from mlinfra.catalog import (
    B200,
    DGX_H100,
    H100,
    INFINIBAND,
    LLAMA3_8B,
    LLAMA3_70B,
    NVL72,
    TPU_V5E,
    TPU_V5P,
)
from mlinfra.course import ask, check, check_table, guess, your_turn
from mlinfra.formats import BF16, FP32
from mlinfra.lessons.gpu_rooflines import figures
from mlinfra.lessons.gpu_rooflines.explorers import plan_explorer
from mlinfra.napkin import collectives, roofline
from mlinfra.tables import Table
from mlinfra.units import GB, MB, TB, TFLOP, GHz, KiB, MiB, s, show, us
from mlinfra.viz import plot

# %% [markdown]
# ## The critical batch
#
# We begin by restating lesson 3 in a form that works for any link. Consider one weight in the
# 16-bit format BF16. The GPU reads its 2 bytes from memory once, and then does 2 FLOPs with it for
# each of the $B$ tokens that it is processing:
#
# $$T_\text{compute} = \frac{2B}{R_\text{peak}} \qquad\qquad
# T_\text{memory} = \frac{2}{\text{BW}_\text{HBM}}$$
#
# $R_\text{peak}$ is the peak throughput in FLOP/s, and $\text{BW}_\text{HBM}$ is the memory
# bandwidth. More tokens make the computation longer, but they do not change the transfer. The
# number of tokens at which the two times are equal is the **critical batch**:
#
# $$B_\text{crit} = \frac{R_\text{peak}}{\text{BW}_\text{HBM}}$$
#
# This is the ridge point of lesson 3. The GPU does $2B$ FLOPs for 2 bytes, so the arithmetic
# intensity equals $B$, and we can state the ridge point in tokens. With fewer tokens than
# $B_\text{crit}$, the GPU waits for its data. In this lesson, we round the H100's peak from 989 to
# 990 TFLOP/s, as the reading does.

# %%
peak = 990 * TFLOP / s
memory_batch = peak / H100.bandwidth
print(f"Memory bandwidth of an H100: {show(H100.bandwidth, 'TB/s')}")
print(f"Critical batch for the memory of an H100: {show(memory_batch, 'tokens')}")

# %%
guess("gpu-rooflines.b200")

# %% tags=["result"]
memory_batches = {}
for chip in (TPU_V5P, TPU_V5E, B200):
    memory_batches[chip.name] = chip.peak(BF16) / chip.bandwidth
memory_batches[H100.name] = memory_batch

print(f"Peak throughput of a B200: {show(B200.peak(BF16), 'TFLOP/s')}")
print(f"Memory bandwidth of a B200: {show(B200.bandwidth, 'TB/s')}")
print(f"Critical batch for the memory of a B200: {show(memory_batches[B200.name], 'tokens')}")
plot.bars("The critical batch for memory", memory_batches, "Batch on one chip", "tokens")

# %% [markdown] tags=["result"]
# The B200 needs **281 tokens**, which is about the same as the H100. Its memory bandwidth grew as
# much as its peak did. Google's TPUs need somewhat fewer tokens. In training, it is easy to give a
# GPU a few hundred tokens, so its memory is seldom the bottleneck. The links between GPUs are much
# slower than its memory, and we turn to them next.

# %% [markdown]
# ## Two simple rules for collectives
#
# In [lesson 5](05_node.py), a ring of $n$ GPUs did an all-gather or a reduce-scatter of an array.
# We found that each GPU sends the fraction $(n - 1)/n$ of that array. It sends twice as much in an
# all-reduce. For a large group, $(n - 1)/n$ is close to 1. If we also ignore the link latency, we
# get two simple rules:
#
# $$T_\text{all-gather} \approx \frac{M}{\text{BW}} \qquad\qquad
# T_\text{all-reduce} \approx \frac{2M}{\text{BW}}$$
#
# $M$ is the size of the whole array in bytes. $\text{BW}$ is the bandwidth with which one GPU can
# send. Neither time depends on the number of GPUs. We compare the first rule with the exact
# formula, for an example from the reading: the eight GPUs of a node all-gather an array of 536 MB.
# The node is NVIDIA's DGX H100.

# %%
nvlink = H100.link_one_way
array_bytes = 536 * MB
exact_time = collectives.all_gather_time(array_bytes, DGX_H100.gpus, nvlink)

print(f"Bandwidth of NVLink: {show(nvlink, 'GB/s')}")
print(f"All-gather of {show(array_bytes, 'B')}, by the rule: {show(array_bytes / nvlink, 's')}")
print(f"The same all-gather, by the exact formula: {show(exact_time, 's')}")

# %% [markdown]
# The rule gives **1.19 ms**, and the exact formula gives **1.04 ms**. Even for eight GPUs, the rule
# is accurate enough to choose a layout.
#
# **Your turn.** By the second rule, how long do the GPUs of one node take to all-reduce 16 GB of
# gradients?

# %%
gradients_time = ...  # in seconds
your_turn("gpu-rooflines.all-reduce", gradients_time)

# %% [markdown]
# ## Data parallelism needs enough tokens on each GPU
#
# In data parallelism, each replica of the model processes its own tokens, and then the replicas
# all-reduce their gradients. The all-reduce can overlap with the backward pass. If it fits within
# that pass, it adds no time, and we say that it is *hidden*. If it takes longer, the GPUs must
# wait, and the job is **communication-bound**.
#
# Suppose that every GPU is a replica, and that it processes $B$ tokens in a step. Training takes 6
# FLOPs for each parameter and token: 2 in the forward pass, and 4 in the backward pass. For a model
# with $N$ parameters, the backward pass therefore takes $4NB$ FLOPs. The gradients take $M = 2N$
# bytes in BF16, so the all-reduce sends $2M = 4N$ bytes:
#
# $$T_\text{backward} = \frac{4NB}{R_\text{peak}} \qquad\qquad
# T_\text{all-reduce} = \frac{4N}{\text{BW}}$$
#
# When we set these equal, $4N$ cancels. The critical batch has the same form as before, but now
# $\text{BW}$ is the bandwidth of the link:
#
# $$B_\text{crit} = \frac{R_\text{peak}}{\text{BW}}$$

# %%
print(f"Critical batch for replicas inside one node: {show(peak / nvlink, 'tokens')}")

# %% [markdown]
# Over NVLink, each GPU needs **2,200 tokens** in a step, for a model of any size. A large job has
# many nodes, and each GPU reaches the other nodes through its own InfiniBand port of 50 GB/s.

# %%
guess("gpu-rooflines.between-nodes")

# %% [markdown] tags=["result"]
# The GPUs do not have to send all the gradients through every port. They can use a **hierarchical
# all-reduce**, which has three phases:
#
# 1. The eight GPUs of each node do a reduce-scatter over NVLink. Each GPU then has one eighth of
#    the node's summed gradients.
# 2. Each GPU all-reduces only that eighth with the other nodes, over InfiniBand.
# 3. The eight GPUs do an all-gather over NVLink.
#
# Phases 1 and 3 together are one all-reduce over NVLink, so they take the time
# $2M / \text{BW}_\text{NVLink}$. Phase 2 takes $2 (M / 8) / \text{BW}_\text{port}$, where
# $\text{BW}_\text{port}$ is the bandwidth of one port. The eight ports of a node thus share one
# copy of the gradients. They act as one link with the bandwidth
# $\text{BW}_\text{node} = 8 \, \text{BW}_\text{port}$.
#
# As in lesson 5b, the gradients are sent in *buckets*, each of which holds the gradients of a few
# layers. NVLink can work on one bucket while InfiniBand works on another, so the slower of the two
# is the bottleneck:
#
# $$B_\text{crit} = \frac{R_\text{peak}}{\min(\text{BW}_\text{NVLink},\ \text{BW}_\text{node})}$$

# %% tags=["result"]
node_bandwidth = DGX_H100.gpus * INFINIBAND.one_way
network_batch = peak / min(nvlink, node_bandwidth)

print(f"Network bandwidth of a node: {show(node_bandwidth, 'GB/s')}")
print(f"Critical batch for replicas on many nodes: {show(network_batch, 'tokens', digits=4)}")

# %% [markdown] tags=["result"]
# On many nodes, each GPU needs **2,475 tokens**, which is only a little more than inside one node.
#
# With fewer tokens than that, the GPU finishes computing early, and waits for the all-reduce. It
# then does $4NB$ FLOPs in the time $4N / \text{BW}$, where $\text{BW}$ is the bandwidth of the
# bottleneck. So its throughput in the backward pass is $\text{BW} \cdot B$. With more tokens, the
# peak is the limit. Together, the two limits on the throughput $R$ form the **network roofline**:
#
# $$R = \min(R_\text{peak},\ \text{BW} \cdot B)$$
#
# The plot shows this limit for the memory (blue, with $\text{BW}_\text{HBM}$) and for the network
# (orange, with $\text{BW}_\text{node}$). Both axes are logarithmic.

# %% tags=["result"]
batches = np.geomspace(10, 1e5, 400)
rooflines = {
    "memory": np.minimum(peak, H100.bandwidth * batches) / TFLOP,
    "network": np.minimum(peak, node_bandwidth * batches) / TFLOP,
}
plot.lines(
    "The network needs a larger batch than the memory does",
    batches,
    rooflines,
    "Tokens per GPU",
    "Attainable TFLOP/s",
    log="xy",
    x_limits={"critical for memory": memory_batch, "critical for network": network_batch},
)

# %% [markdown] tags=["result"]
# Between the two dashed lines, a GPU that trains alone would be compute-bound. In a data-parallel
# job, the same GPU is communication-bound.

# %%
ask("gpu-rooflines.ours-1")

# %% [markdown]
# ## The limit of tensor parallelism
#
# Tensor parallelism divides each matrix among $t$ GPUs. Most of a layer's weights are in its MLP
# ([lesson 2b](02b_transformer.py)). To keep the formulas short, we treat the MLP as two matrices.
# The first widens each token's vector from $d$ numbers to $d_\text{ff}$ numbers, and the second
# narrows it back to $d$. In the code, the hidden size $d$ is `hidden`, and the MLP's width
# $d_\text{ff}$ is `ffn`. After the second matrix, the GPUs all-reduce the output over NVLink.

# %%
guess("gpu-rooflines.tensor-batch")

# %% [markdown] tags=["result"]
# All the $t$ GPUs of a tensor-parallel group work on the same tokens. We call the number of these
# tokens $B_\text{group}$. The two matrices have $2 \, d \, d_\text{ff}$ weights, and the $t$ GPUs
# share the 2 FLOPs for each weight and token. The output has $M = 2 B_\text{group} \, d$ bytes. So
# in the forward pass:
#
# $$T_\text{compute} = \frac{4 B_\text{group} \, d \, d_\text{ff}}{t \, R_\text{peak}} \qquad\qquad
# T_\text{all-reduce} = \frac{4 B_\text{group} \, d}{\text{BW}_\text{NVLink}}$$
#
# The all-reduce time comes from our simple rule, $2M / \text{BW}$. That rule leaves out the factor
# $(t - 1)/t$, so for two GPUs it gives twice the exact time. It is close for the larger degrees,
# which are the ones that matter here.
#
# The table shows the ratio of these times for Llama 3 70B. For the degree of 16, we pretend that
# NVLink connects 16 GPUs.


# %% tags=["result"]
def communication_over_compute(degree, tokens):
    """The all-reduce time of Llama 3 70B's MLP, divided by its compute time."""
    matrices = 2
    flops_per_weight = 2
    weights = matrices * LLAMA3_70B.hidden * LLAMA3_70B.ffn
    compute_time = flops_per_weight * weights * tokens / (degree * peak)

    output_bytes = tokens * LLAMA3_70B.hidden * BF16.bytes
    all_reduce_time = 2 * output_bytes / nvlink
    return all_reduce_time / compute_time


rows = []
for degree in (2, 8, 16):
    ratios = [communication_over_compute(degree, tokens) for tokens in (100, 2200, 100_000)]
    rows.append([degree, *ratios])
header = ["Degree", "100 tokens", "2,200 tokens", "100,000 tokens"]
Table("All-reduce time divided by compute time", header, rows)

# %% [markdown] tags=["result"]
# The ratio does not depend on the batch, because $4 B_\text{group} \, d$ cancels:
#
# $$\frac{T_\text{all-reduce}}{T_\text{compute}} =
# \frac{t \, R_\text{peak}}{d_\text{ff} \, \text{BW}_\text{NVLink}}$$
#
# Data parallelism sends gradients, whose size is fixed. Tensor parallelism sends activations, which
# grow with the batch just as the computation does. So tensor parallelism has no critical batch.
#
# The ratio does depend on the degree. More GPUs shorten the computation, but they do not shorten
# the all-reduce. The ratio is 1 at this degree:
#
# $$t_\text{max} = d_\text{ff} \, \frac{\text{BW}_\text{NVLink}}{R_\text{peak}}$$

# %% tags=["result"]
tensor_limit = LLAMA3_70B.ffn * nvlink / peak
print(f"Width of the MLP, d_ff: {LLAMA3_70B.ffn:,}")
print(f"Degree at which the two times are equal: {show(tensor_limit)}")

# %% [markdown] tags=["result"]
# For Llama 3 70B on H100s, the limit is **13**. A degree is usually a power of two, so we can use
# at most 8, even if NVLink connected more GPUs. A model with a wider MLP can use more. In
# `mlinfra.napkin`, this formula is `parallelism.tensor_limit`.
#
# A real layer of this model has three matrices in its MLP, and it also has attention, which needs a
# second all-reduce. Counting all of that gives a limit of about 12, so our simplification changes
# little.
#
# Treat the limit as a maximum, and not as a target. The next layer needs the result of the
# all-reduce, so little computation can overlap with it. At the limit, a GPU would wait for about
# half of the time.

# %% [markdown]
# **Your turn.** Consider `LLAMA3_8B` on `B200` GPUs, in BF16. What is the largest power of two that
# is below $t_\text{max}$? You will need `LLAMA3_8B.ffn`, `B200.peak(BF16)` and `B200.link_one_way`.

# %%
small_degree = ...  # a power of two
your_turn("gpu-rooflines.degree", small_degree)

# %% [markdown]
# ## A pipeline lowers the critical batch
#
# Why not simply give every GPU its critical batch? The tokens of a step are the *global batch*.
# Beyond some size, a larger global batch teaches the model little more in each step, so the extra
# tokens are wasted. We therefore treat the global batch as fixed. With $n$ GPUs, the number of
# tokens per GPU is:
#
# $$B = \frac{B_\text{global}}{n}$$
#
# This definition also works when several GPUs share a replica. If eight GPUs share one, the replica
# receives $8B$ tokens. Each of its GPUs works on all those tokens, but with only $N / 8$ of the
# weights. The two factors of 8 cancel. So in every layout, the backward pass takes $4NB$ FLOPs on
# each GPU.
#
# Our job has a global batch of 4 million tokens, and 4,096 GPUs.

# %%
gpus = 4096
global_batch = 4e6  # tokens
tokens_per_gpu = global_batch / gpus

print(f"Tokens per GPU: {show(tokens_per_gpu)}")
print(f"Critical batch: {show(network_batch, digits=4)}")

# %% [markdown]
# We have only **977 tokens** per GPU, and we need **2,475**. Since we cannot add tokens, each node
# must send fewer bytes.
#
# Tensor parallelism inside the node does not help. With $t = 8$, each GPU holds an eighth of the
# gradients, and sends that eighth through its port. But without tensor parallelism, the
# hierarchical all-reduce also sends only an eighth through each port. In both cases, the node's
# ports carry one whole copy of the gradients.
#
# Pipeline parallelism does help. Keep each node as one tensor-parallel group, and make each replica
# a pipeline of $p$ such nodes. Each node then holds $1/p$ of the layers, so it all-reduces only
# $1/p$ of the gradients. The picture shows the same four nodes, without a pipeline and with two
# stages. The nodes in one row, which are joined in green, do one all-reduce together.

# %%
figures.sharing_the_gradient()

# %% [markdown]
# With two stages, a node holds half of the layers, but twice as many tokens pass through it. So it
# computes for as long as before, and it sends half as many bytes. With $p$ stages:
#
# $$T_\text{backward} = \frac{4NB}{R_\text{peak}} \qquad\qquad
# T_\text{all-reduce} = \frac{4N}{p \, \text{BW}_\text{node}}$$
#
# When we set these equal, we find that the pipeline divides the critical batch by $p$:
#
# $$B_\text{crit} = \frac{R_\text{peak}}{p \, \text{BW}_\text{node}}$$
#
# NVLink is not in this formula. The GPUs of a tensor-parallel group hold different weights, so they
# have no gradients to add up inside the node. The pipeline also sends activations between its
# stages, but we leave out that small amount. The function below is only for our nodes. In
# `mlinfra.napkin`, `parallelism.critical_batch` works for any node, and for any number of GPUs in a
# replica.


# %%
def critical_batch(stages):
    """The critical batch in tokens per GPU, if each pipeline stage is one node."""
    return peak / (stages * node_bandwidth)


print(f"Critical batch with 8 pipeline stages: {show(critical_batch(8), 'tokens')}")

# %% [markdown]
# With eight stages, the critical batch falls to **309 tokens**, and our job has more than enough.
#
# **Your turn.** A pipeline has a bubble, so we do not want more stages than we need. Write a
# function that returns the smallest whole number of stages with which `tokens_per_gpu` reaches the
# critical batch. `network` is the bandwidth of a whole node, $\text{BW}_\text{node}$.


# %%
def fewest_stages(tokens_per_gpu, peak, network):
    return ...


your_turn("gpu-rooflines.stages", fewest_stages)

# %% [markdown]
# ## Choosing a layout
#
# We now have three tests that a layout must pass:
#
# 1. **Memory.** The training state takes 16 bytes for each parameter: 2 for the weight, 2 for its
#    gradient, and 12 for the optimizer state. A GPU's share, $16N / (t \, p)$ bytes, must fit in
#    its memory. An H100 holds 80 GiB, which is 86 GB. ZeRO can reduce the share.
# 2. **Tensor parallelism.** The degree $t$ must be below $t_\text{max}$, and the group must stay
#    inside one NVLink domain.
# 3. **Data parallelism.** The tokens per GPU must reach $B_\text{crit}$.
#
# They suggest a procedure. First choose $t$ by the second test. Then add pipeline stages until the
# other two tests pass. Use all the remaining GPUs for more replicas. We choose $t = 8$, and try
# four values of $p$.

# %%
STATE_BYTES_PER_PARAMETER = 16
parameters = 70e9
tensor_degree = 8

rows = []
for stages in (1, 2, 4, 8):
    gpus_per_replica = tensor_degree * stages
    state_per_gpu = STATE_BYTES_PER_PARAMETER * parameters / gpus_per_replica
    fits = state_per_gpu <= H100.capacity
    is_hidden = tokens_per_gpu >= critical_batch(stages)
    replicas = gpus // gpus_per_replica
    rows.append(
        (stages, replicas, show(state_per_gpu, "GB"), fits, critical_batch(stages), is_hidden)
    )
header = ["Stages", "Replicas", "State per GPU", "Fits", "Critical batch", "Enough tokens"]
Table(f"Layouts for 4,096 H100s, with {show(tokens_per_gpu)} tokens per GPU", header, rows)

# %% [markdown]
# Without a pipeline, the layout fails two tests. With two stages, the state fits, but the job is
# communication-bound. Four stages pass all the tests, so our procedure would stop there. The
# reading takes eight stages and 64 replicas, which leaves more memory for activations. We will
# follow it, so that we can compare our numbers with its numbers.
#
# Could ZeRO replace the pipeline? It would solve the memory problem. However, lesson 5b showed that
# ZeRO always sends at least as many bytes as plain data parallelism, so the job would still be
# communication-bound.
#
# ### The length of the run
#
# We will train on $D$ = 15 trillion tokens. Assume a model FLOPs utilization (MFU) of 45%, which
# means that the GPUs do useful work at 45% of their peak, on average.

# %%
guess("gpu-rooflines.days")

# %% [markdown] tags=["result"]
# Training takes 6 FLOPs for each parameter and token, so the time is:
#
# $$T = \frac{6ND}{n \cdot \text{MFU} \cdot R_\text{peak}}$$
#
# We compare the result with a measurement. NVIDIA's dgxc-benchmarking project reports 1,104 tokens
# per second on each GPU, for this model in BF16 on 2,048 H100s.

# %% tags=["result"]
FLOPS_PER_PARAMETER_AND_TOKEN = 6
training_tokens = 15e12
mfu = 0.45
measured_throughput = 1104 / s  # tokens, on each GPU

training_flops = FLOPS_PER_PARAMETER_AND_TOKEN * parameters * training_tokens
training_time = training_flops / (gpus * mfu * peak)
time_as_measured = training_tokens / (gpus * measured_throughput)

print(f"Estimate at 45% MFU: {show(training_time, 'days')}")
print(f"Time at NVIDIA's measured throughput: {show(time_as_measured, 'days')}")

# %% [markdown] tags=["result"]
# Our estimate is **40 days**, and the measured throughput gives **38 days**. So an MFU of 45% is
# possible for this model.

# %% [markdown]
# ### What the three tests leave out
#
# The MFU of 45% was an assumption, and our three tests do not guarantee it. For example, they leave
# out the pipeline bubble. Suppose that each of our microbatches is one sequence of 4,096 tokens.

# %%
guess("gpu-rooflines.bubble")

# %% [markdown] tags=["result"]
# From lesson 5b, a pipeline with $m$ microbatches is idle for the fraction $(p - 1)/(m + p - 1)$ of
# each step.

# %% tags=["result"]
stages = 8
replicas = gpus // (tensor_degree * stages)
microbatch_tokens = 4096

microbatches = global_batch // (replicas * microbatch_tokens)
idle_fraction = (stages - 1) / (microbatches + stages - 1)
needed_while_busy = mfu / (1 - idle_fraction)

print(f"Microbatches of each replica: {microbatches:g}")
print(f"Fraction of the step that is idle: {show(idle_fraction, '%')}")
print(f"Fraction of the peak needed while busy, for 45% MFU: {show(needed_while_busy, '%')}")

# %% [markdown] tags=["result"]
# Each replica has only **15 microbatches**, so the bubble takes **32%** of the step. To average 45%
# of their peak, the GPUs would have to reach **66%** in the rest of the step, including their waits
# for tensor parallelism. That is unlikely.
#
# NVIDIA's run had 16,384 tokens per GPU, which is 17 times as many as we have. That many tokens
# make many more microbatches, and so a much smaller bubble. Our layout passes all three tests, but
# to reach the assumed MFU, it would need a schedule with a smaller bubble than 1F1B has.

# %% [markdown]
# The tests are optimistic in three more ways:
#
# - The test of memory leaves out the activations.
# - The test of tensor parallelism accepts $t = 8$. But in the forward pass, the GPUs then wait for
#   all-reduces that take 8/13 as long as the computation.
# - The test of data parallelism lets the all-reduce overlap with the backward passes of all the
#   microbatches. But the gradients are complete only during the last of these passes, so most
#   programs have only that pass to hide the all-reduce.
#
# So a roofline can show that a layout is bad, but it cannot show that a layout is good. For that,
# we need the more detailed model of [lesson 14](14_against_reality.py).

# %% [markdown]
# ## Faster GPUs need faster networks
#
# The critical batch grows in proportion to the peak throughput. A B200 has more than twice the peak
# of an H100, but a node of B200s can have the same eight InfiniBand ports as ours.
#
# NVIDIA's GB200 NVL72 is a different design. It is a rack in which NVLink connects 72 GPUs, each a
# little faster than a B200. In a hierarchical all-reduce, the rack acts as one large node, so each
# of its 72 ports carries only 1/72 of the gradients.
#
# We compare the three systems, with $t = 8$ and no pipeline, so that a replica has eight GPUs. To
# find the critical batch, we need the slowest links that the gradients cross.
#
# - A node of eight H100s or B200s holds one replica. So there is nothing to add up inside the node,
#   and its gradients go straight to its eight ports.
# - The rack holds nine replicas, so its all-reduce has two levels. Each level moves one whole copy
#   of the gradients, so we can compare their bandwidths:
#
#   1. The nine replicas add up their gradients over NVLink, which carries 900 GB/s for each of
#      these newer GPUs. Because $t = 8$, a GPU holds only an eighth of its replica's gradients. So
#      eight links share one copy, and together they carry 7,200 GB/s.
#   2. The rack adds its sum to those of the other racks. Its 72 ports share one copy, and at 50
#      GB/s each they carry only 3,600 GB/s.
#
# So the ports are the bottleneck in all three systems. If $\text{BW}_\text{node}$ is the bandwidth
# of all the ports of a node or a rack, the critical batch in tokens per GPU is:
#
# $$B_\text{crit} = \frac{R_\text{peak}}{\text{BW}_\text{node}}$$

# %%
systems = {
    "Nodes of 8 H100s": (peak, node_bandwidth),
    "Nodes of 8 B200s": (B200.peak(BF16), node_bandwidth),
    "NVL72 racks": (NVL72.accelerator.peak(BF16), NVL72.gpus * NVL72.network_one_way),
}

rows = []
for name, (gpu_peak, ports_bandwidth) in systems.items():
    batch = f"{gpu_peak / ports_bandwidth:,.0f} tokens"
    rows.append((name, show(gpu_peak, "TFLOP/s"), show(ports_bandwidth, "GB/s"), batch))
header = ["System", "Peak of a GPU", "Bandwidth of all the ports", "Critical batch per GPU"]
Table("The critical batch for data parallelism", header, rows)

# %% [markdown]
# On the same network, a B200 needs **5,625 tokens**. A faster GPU is harder to keep busy. The NVL72
# needs only **694 tokens** per GPU. We used a pipeline to lower the critical batch, and a large
# NVLink domain lowers it without one. (This needs tensor parallelism too. With $t = 1$, each GPU
# would send a whole copy of the gradients over its own NVLink, which would be the bottleneck.)
#
# ### Explore the three tests
#
# The explorer applies the three tests to any layout. It starts with ours, on DGX H100 nodes of
# eight GPUs. You choose $t$ and $p$, and the number of replicas is then $n / (t \, p)$. It uses the
# H100's unrounded peak, so its numbers can differ slightly from ours.
#
# Each bar in the left plot must stay below 100%. The bars are the training state divided by the
# memory capacity, $t / t_\text{max}$, and $B_\text{crit} / B$. The right plot is the layout's
# network roofline, which bends at the critical batch. A dot on its sloping part means that the job
# is communication-bound.

# %%
plan_explorer()

# %% [markdown]
# **Things to try**
#
# 1. Reduce the pipeline to 4 stages. Does the bubble shrink much?
#    <details><summary>Answer</summary>No. It falls only from 32% to 30%. With half as many stages,
#    there are twice as many replicas, so each replica has half as many microbatches. The real cause
#    of the bubble is that we have few tokens per GPU.</details>
# 2. Use only one pipeline stage, and turn on ZeRO stage 1 so that the training state fits. Find two
#    ways to pass all the tests on H100s.
#    <details><summary>Answer</summary>Use a global batch of 16 million tokens, or use only 1,024
#    GPUs. Both give each GPU four times as many tokens. We need a pipeline only because we want to
#    finish soon with a fixed global batch.</details>
# 3. Press Reset, and choose the DGX B200. What is the smallest number of stages that passes? What
#    is it on the NVL72?
#    <details><summary>Answer</summary>The B200s need eight stages. Six would be enough, because
#    5,625 / 977 is 5.8, but the explorer offers only powers of two. The NVL72 needs no pipeline,
#    and so it has no bubble. Its GPUs have enough memory, and nine times as many ports share the
#    gradients.</details>

# %% [markdown]
# ## Checking the reading
#
# The reading uses the same method as this lesson, and it arrives at the same layout. However, a few
# of its numbers are wrong or misleading. We will find them with the four checks of [lesson
# 11](11_gpu_architecture.py). In each example, we first reproduce the reading's number from its own
# inputs. The label "follows from its inputs" means that the arithmetic is right, although an input
# may be wrong. An "erratum" is a mistake in the text. Try to find the problem before you open the
# hint or read on.
#
# ### Check 1: Compute the number in a second way
#
# The reading considers ZeRO stage 3 in place of a pipeline. It says that this doubles the
# communication, and therefore doubles the critical batch.

# %%
claimed_factor = 2
check("gpu-rooflines.critical-batch-zero3", claimed_factor * network_batch)

# %% [markdown]
# Stage 3 repeats its collectives for every microbatch, so its best case is a step with only one
# microbatch. Count the collectives of such a step yourself. Is the communication really doubled?
# And how much computation is there to hide it?
#
# <details><summary>Hint</summary>Stage 3 does two all-gathers and one reduce-scatter. An all-reduce
# equals two of these operations. One of the all-gathers belongs to the forward pass.</details>

# %%
ZERO_3_OPERATIONS = 3
time_to_send_a_weight = ZERO_3_OPERATIONS * BF16.bytes / node_bandwidth
compute_time_per_token = FLOPS_PER_PARAMETER_AND_TOKEN / peak  # forward and backward

zero_3_batch = time_to_send_a_weight / compute_time_per_token
check("gpu-rooflines.critical-batch-zero3", zero_3_batch, corrected=True)

# %% [markdown]
# For each weight, the three collectives send 2 bytes each, so they take the time
# $6 / \text{BW}_\text{node}$. Both passes can overlap with them, and the passes take
# $6B / R_\text{peak}$. When we set these equal, the 6 cancels, as the 4 did for plain data
# parallelism. The critical batch stays at **2,475 tokens**. Our job has fewer tokens than that, so
# the reading is still right to reject this layout.
#
# ### Check 2: Redo the arithmetic
#
# The reading says that the limit on the tensor-parallel degree is 14.4. It prints the formula
# $d_\text{ff} / (\text{BW} / R_\text{peak})$, with the inputs 28,672, 450 GB/s and 990 TFLOP/s.

# %%
print(f"The formula as it is printed: {show(LLAMA3_70B.ffn / (nvlink / peak))}")
check("gpu-rooflines.max-tp-degree", tensor_limit)

# %% [markdown]
# The printed formula gives neither the reading's answer nor ours. What is wrong with it? Does the
# mistake change the layout?
#
# <details><summary>Hint</summary>Should a faster link allow more GPUs, or fewer? What is the
# largest power of two below 14.4, and below our limit?</details>

# %%
largest_power_of_two = 2 ** math.floor(math.log2(tensor_limit))
check("gpu-rooflines.max-tp-degree", LLAMA3_70B.ffn / (peak / nvlink), corrected=True)
check("gpu-rooflines.chosen-tp-degree", largest_power_of_two)

# %% [markdown]
# The inner fraction is upside down. With that corrected, these inputs give **13**, and not 14.4.
# Both values lead to a degree of 8.
#
# ### Check 3: Ask where each input came from
#
# The reading gives 450 GB/s for NVLink and 400 GB/s for InfiniBand. It then says that InfiniBand is
# ten times slower.

# %%
print(f"The first bandwidth divided by the second: {show(nvlink / node_bandwidth)}")

# %% [markdown]
# Both bandwidths are right, and the factor of ten is roughly right too. How is that possible?
#
# <details><summary>Hint</summary>Which of the two bandwidths belongs to one GPU, and which belongs
# to a whole node?</details>

# %%
check("gpu-rooflines.nvlink-over-infiniband", nvlink / node_bandwidth)
check("gpu-rooflines.nvlink-over-infiniband", nvlink / INFINIBAND.one_way, corrected=True)

# %% [markdown]
# The 400 GB/s belongs to a node with eight ports, but the reading does not say so. For one GPU,
# NVLink is **9 times** as fast. Ask three questions about any bandwidth. Is it in bits or in bytes?
# Is it for one direction or for both? Is it for one GPU or for a node?
#
# Asking where a number came from also reveals a second problem. The reading gives 2,200 tokens as
# the critical batch of tensor parallelism. That number comes from the formula for data parallelism
# inside a node. As we saw, tensor parallelism has no critical batch.
#
# ### Check 4: Check that the system could be built
#
# Our simple rule for an all-reduce assumed a large group. In a ring of $k$ nodes, each node sends
# only $(k - 1)/k$ as much as the rule says. For two nodes, that fraction is a half, so the reading
# halves the critical batch.

# %%
nodes = 2
between_nodes = (nodes - 1) / nodes * peak / node_bandwidth
check("gpu-rooflines.critical-batch-two-nodes", between_nodes)

# %% [markdown]
# Suppose that each of the 16 GPUs is a replica. With so few tokens, the backward pass is short.
# Could the hardware really finish the whole all-reduce in that time?
#
# <details><summary>Hint</summary>A hierarchical all-reduce uses two kinds of link. Which of them
# has less to do when there are only two nodes?</details>

# %%
inside_nodes = (DGX_H100.gpus - 1) / DGX_H100.gpus * peak / nvlink
check("gpu-rooflines.critical-batch-two-nodes", max(between_nodes, inside_nodes), corrected=True)

# %% [markdown]
# Only the phase between the nodes became shorter. The eight GPUs of a node must still add up their
# gradients over NVLink. For a ring of eight, that needs 7/8 of the 2,200 tokens, which is **1,925
# tokens**.
#
# None of these problems changes the reading's layout, but we know that only because we checked.
# The [errata](../docs/errata.md) list everything that we found, with the evidence.

# %% [markdown]
# ## Check your understanding

# %%
ask("gpu-rooflines.ours-2")

# %%
ask("gpu-rooflines.ours-3")

# %%
ask("gpu-rooflines.ours-4")

# %% [markdown]
# ## Summary
#
# A job is communication-bound when its communication takes longer than the computation that could
# hide it. Data parallelism sends a fixed number of bytes, so it needs enough tokens on each GPU:
# about 2,500 on H100 nodes. Tensor parallelism sends more bytes for more tokens, so its limit is on
# the degree and not on the batch. A pipeline divides the critical batch by its number of stages,
# but it adds a bubble. A faster GPU on the same network needs a larger batch.
#
# ### Key terms
#
# | Term | Meaning |
# |:--|:--|
# | Critical batch | The tokens per GPU at which computing takes as long as moving the data |
# | Communication-bound | Limited by the links between GPUs, and not by the GPUs themselves |
# | Network roofline | The limit on FLOP/s set by the peak, a link's bandwidth and the batch |
# | Hierarchical all-reduce | An all-reduce that sums inside each node, and then between nodes |
#
# Papers on optimization use the similar term "critical batch size" for a different quantity. They
# mean the global batch beyond which more tokens teach the model little more in each step.
#
# ### Key formulas
#
# | Quantity | Formula |
# |:--|:--|
# | Time of an all-reduce in a large group | $T \approx 2M / \text{BW}$ |
# | Tokens per GPU | $B = B_\text{global} / n$ |
# | Critical batch, for 16-bit numbers | $B_\text{crit} = R_\text{peak} / \text{BW}$ |
# | The same, with a pipeline | $B_\text{crit} = R_\text{peak} / (p \, \text{BW}_\text{node})$ |
# | Network roofline | $R = \min(R_\text{peak},\ \text{BW} \cdot B)$ |
# | Largest TP degree | $t_\text{max} = d_\text{ff} \, \text{BW}_\text{NVLink} / R_\text{peak}$ |
#
# Here $R_\text{peak}$ is the peak throughput of one GPU, and $\text{BW}$ is the bandwidth of the
# bottleneck. $M$ is the size of the array in bytes, $n$ is the number of GPUs, $p$ is the number of
# pipeline stages, and $d_\text{ff}$ is the width of the MLP. $\text{BW}_\text{node}$ is the total
# bandwidth of a node's network ports. Every bandwidth is for one direction.
#
# ### Further reading
#
# - Austin et al., ["How to Parallelize a Transformer for
#   Training"](https://jax-ml.github.io/scaling-book/training/), in *How to Scale Your Model*
#   (2025). It derives these rooflines for TPUs, and for combinations of the kinds of parallelism.
# - Austin et al., ["How to Think About GPUs"](https://jax-ml.github.io/scaling-book/gpus/), in the
#   same book. This is the chapter that the reading summarizes.
# - McCandlish et al., ["An Empirical Model of Large-Batch
#   Training"](https://arxiv.org/abs/1812.06162) (2018). It explains why a larger global batch stops
#   helping beyond some size.
#
# **Next:** [Lesson 13](13_tensor_cores.py) looks inside the Tensor Cores, which provide the peak
# throughput. Before that, you can practice with the [exercises](../exercises/12_gpu_rooflines.py)
# ([solutions](../solutions/12_gpu_rooflines.py)).

# %% [markdown]
# ## Optional: two more mistakes in the reading
#
# Both are in the reading's description of the H100. As in lesson 11, the H100 has 132 streaming
# multiprocessors (SMs), each with 128 CUDA cores and 4 Tensor Cores.
#
# ### Tensor Cores compared with CUDA cores
#
# The reading counts one operation per cycle for each CUDA core, at the GPU's highest clock
# frequency, which is called the boost clock. It concludes that the Tensor Cores are 30 times as
# fast.

# %%
CUDA_CORES_PER_SM = 128
boost_clock = 1.98 * GHz
cuda_cores = H100.sms * CUDA_CORES_PER_SM
readings_cuda_peak = 33.5 * TFLOP / s

check("gpu-rooflines.vector-peak-boost", cuda_cores * boost_clock)
check("gpu-rooflines.tensor-over-vector", peak / readings_cuda_peak)

# %% [markdown]
# The division is right. Is the comparison fair?
#
# <details><summary>Hint</summary>In one cycle, a CUDA core does a multiplication and an addition.
# How many FLOPs is that?</details>

# %%
check("gpu-rooflines.tensor-over-vector", peak / H100.peak(FP32), corrected=True)

# %% [markdown]
# The Tensor Cores' peak counts a multiplication and an addition as two FLOPs. If we count the CUDA
# cores in the same way, the Tensor Cores are about **15 times** as fast.
#
# ### The work of one Tensor Core
#
# The reading explains the peak by saying that a Tensor Core multiplies two 4 × 4 matrices in each
# cycle. Multiplying two square matrices takes $2 \times \text{side}^3$ FLOPs.


# %%
def tensor_core_peak(side, clock):
    """The peak of an H100, if each Tensor Core multiplies two square matrices in each cycle."""
    tensor_cores_per_sm = 4
    return H100.sms * tensor_cores_per_sm * 2 * side**3 * clock


check("gpu-rooflines.tensor-peak", tensor_core_peak(side=4, clock=boost_clock))

# %% [markdown]
# The 990 TFLOP/s is right. What size of matrix would give it?
#
# <details><summary>Hint</summary>The result is almost eight times too small, and the FLOPs grow
# with the cube of the side.</details>

# %%
quoted_clock = 1.83 * GHz  # the clock at which NVIDIA states the peak
check("gpu-rooflines.tensor-peak", tensor_core_peak(side=8, clock=quoted_clock), corrected=True)

# %% [markdown]
# An H100's Tensor Core does as much work in a cycle as a product of two 8 × 8 matrices. NVIDIA
# also states the peak at a slightly lower clock, 1.83 GHz.

# %% [markdown]
# ## Optional: the reading's other numbers
#
# These cells recompute the reading's remaining numbers. They use no new ideas.
#
# ### The GPU
#
# The reading compares the H100 with a TPU, which has 8,192 general arithmetic units and 120 MB of
# memory on the chip. For the H100's memory on the chip, it counts the shared memory and the
# registers of every SM. That total is in MiB, but the reading treats it as MB, and here we do the
# same. The reading also rounds the H100's memory bandwidth to 3.4 TB/s. That input gives a critical
# batch of **291 tokens**, and the reading's 295 comes from the unrounded bandwidth. The base clock
# is the GPU's guaranteed clock frequency.

# %%
base_clock = 1.59 * GHz
rounded_bandwidth = 3.4 * TB / s
shared_memory_per_sm = 256 * KiB
registers_per_sm = 256 * KiB
on_chip_bytes = H100.sms * (shared_memory_per_sm + registers_per_sm)
tpu_units = 8192
tpu_megabytes = 120

check_table(
    "Cores, memory and critical batches",
    {
        "gpu-rooflines.cuda-cores": cuda_cores,
        "gpu-rooflines.vector-peak-base": cuda_cores * base_clock,
        "gpu-rooflines.lanes-over-tpu": cuda_cores / tpu_units,
        "gpu-rooflines.on-chip-memory": on_chip_bytes,
        "gpu-rooflines.on-chip-over-vmem": on_chip_bytes / MiB / tpu_megabytes,
        "gpu-rooflines.critical-batch-tpu": roofline.ridge(TPU_V5E, BF16),
        "gpu-rooflines.critical-batch-h100": peak / rounded_bandwidth,
        "gpu-rooflines.critical-batch-b200": roofline.ridge(B200, BF16),
        "gpu-rooflines.b200-flops-gain": B200.peak(BF16) / peak,
        "gpu-rooflines.b200-bandwidth-gain": B200.bandwidth / rounded_bandwidth,
    },
)

# %% [markdown]
# ### The links
#
# An H100's NVLink consists of 18 links of 25 GB/s. The reading calls a node a full mesh, which
# would mean a direct link between every two GPUs. It is true that any GPU can reach any other, but
# it does so through a switch, with 450 GB/s in total.

# %%
links_per_gpu = 18
bandwidth_per_link = 25 * GB / s
small_array_shape = (1024, 16384)  # the reading's second example of an all-gather
small_array_bytes = math.prod(small_array_shape) * BF16.bytes
small_array_time = collectives.all_gather_time(small_array_bytes, DGX_H100.gpus, nvlink)

check_table(
    "NVLink and InfiniBand",
    {
        "gpu-rooflines.nvlink-per-gpu": links_per_gpu * bandwidth_per_link,
        "gpu-rooflines.nvlink-per-node": DGX_H100.gpus * nvlink,
        "gpu-rooflines.allgather-large": exact_time,
        "gpu-rooflines.allgather-small-size": small_array_bytes,
        "gpu-rooflines.allgather-small": small_array_time,
        "gpu-rooflines.critical-batch-intra-node": peak / nvlink,
        "gpu-rooflines.critical-batch-cross-node": network_batch,
        "gpu-rooflines.critical-batch-b200-cross-node": B200.peak(BF16) / node_bandwidth,
    },
)

# %% [markdown]
# The two all-gather times are lower bounds. NVIDIA's aiconfigurator, a tool for planning inference,
# includes measurements of both on eight H100s. (Its larger array has 512 MiB, which rounds to 537
# MB.) The smaller array is further from its bound, because starting a collective takes time.

# %%
measured_times = {32 * MiB: 125.5 * us, 512 * MiB: 1401.5 * us}
rows = []
for size, measured in measured_times.items():
    lower_bound = collectives.all_gather_time(size, DGX_H100.gpus, nvlink)
    rows.append((show(size, "B"), show(lower_bound, "s"), show(measured, "s")))
Table("An all-gather over NVLink", ["Array", "Lower bound", "Measured"], rows)

# %% [markdown]
# ### The layouts
#
# For the training state, the reading counts only the weights and Adam's two moments, which take 10
# bytes per parameter. With the gradients and the master weights, we counted 16. The reading also
# takes an H100's memory to be the advertised 80 GB, which is `H100.nameplate`.

# %%
MOMENTS = 2
weight_bytes = parameters * BF16.bytes
moment_bytes = parameters * MOMENTS * FP32.bytes
readings_state = weight_bytes + moment_bytes
fewest_gpus = math.ceil(readings_state / H100.nameplate)

check_table(
    "Llama 3 70B on 4,096 H100s",
    {
        "gpu-rooflines.weights": weight_bytes,
        "gpu-rooflines.adam-state": moment_bytes,
        "gpu-rooflines.training-state": readings_state,
        "gpu-rooflines.minimum-gpus": fewest_gpus,
        "gpu-rooflines.minimum-nodes": math.ceil(fewest_gpus / DGX_H100.gpus),
        "gpu-rooflines.dp-degree-without-pipeline": gpus / tensor_degree,
        "gpu-rooflines.state-per-gpu": readings_state / tensor_degree,
        "gpu-rooflines.state-exceeds-hbm": readings_state / tensor_degree,
        "gpu-rooflines.tokens-per-gpu": tokens_per_gpu,
        "gpu-rooflines.batch-below-dp-threshold": tokens_per_gpu,
        "gpu-rooflines.pipeline-bandwidth": stages * node_bandwidth,
        "gpu-rooflines.critical-batch-pipeline": critical_batch(stages),
        "gpu-rooflines.batch-above-pipeline-threshold": tokens_per_gpu,
        "gpu-rooflines.dp-degree-with-pipeline": replicas,
        "gpu-rooflines.layout-gpus": tensor_degree * stages * replicas,
        "gpu-rooflines.training-seconds": training_time,
        "gpu-rooflines.training-days": training_time,
    },
)
