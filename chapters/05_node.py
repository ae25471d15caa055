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
# # 5. The node
#
# *This lesson goes with section 2.5 of the book, "The Node". It takes about 70 minutes, without the
# optional parts at the end. [Lesson 5b](05b_parallelism.py) covers the rest of that section.*
#
# In [lesson 4](04_precision.py) we found that training a large model needs far more memory than one
# GPU has. So we must use many GPUs, and they must send data to each other. This lesson is about the
# links that carry the data, and about the time that the sending takes.
#
# After this lesson, you will be able to:
#
# - name the links in a GPU server, and compute the time to send a message over each of them;
# - explain how a ring all-reduce adds up arrays from many GPUs, and compute how long it takes;
# - tell whether it pays to keep data in the host's memory;
# - estimate how often the servers of a training job will fail.

# %%
# Set-up: run this cell first.
import math

import numpy as np

from mlinfra.catalog import (
    B200,
    BOOK_175B,
    DGX_H100,
    GPU_MTTF,
    H100,
    INFINIBAND,
    LLAMA3_8B,
    MI300X,
    NVLINK,
    NVME,
    PCIE,
)
from mlinfra.course import ask, check, check_table, guess, your_turn
from mlinfra.formats import FP16
from mlinfra.lessons.node import figures, timelines
from mlinfra.lessons.node.explorers import all_reduce_explorer
from mlinfra.napkin import collectives, memory
from mlinfra.tables import Table
from mlinfra.units import GB, Gb, KiB, MiB, W, s, show, us, week
from mlinfra.viz import plot
from mlinfra.viz.viewer import TimelineViewer

# %% [markdown]
# ## A node has eight GPUs with separate memories
#
# A *node* is one server with its GPUs (the book's Definition 2.4). Our example is NVIDIA's DGX
# H100, which has eight H100s. As in lesson 3, the server's CPUs and its ordinary memory are called
# the *host*.
#
# Is one node large enough to train the book's model, which has 175 billion parameters? Recall that
# the *training state* takes 16 bytes per parameter: 2 for the weight, 2 for its gradient, 4 for its
# master weight, and 8 for Adam's two moments (the book's Table 11). The library function
# `memory.training_state` lists these components.

# %%
parameters = BOOK_175B.parameters
state = memory.training_state(parameters, FP16)
node_capacity = DGX_H100.gpus * H100.capacity

print(f"GPU memory of one node: {show(node_capacity, 'GB')}")
print(f"Weights alone: {show(state['weights'], 'GB')}")
check("node.bytes-per-parameter", state.total / parameters)
check("node.persistent-state", state.total)

# %% [markdown]
# As we saw in lesson 3, an "80 GB" H100 really holds 85.9 GB, so the eight GPUs together hold
# **687 GB**. That is enough for the weights, but the training state takes **2.8 TB**. We will need
# several nodes.
#
# Even inside one node, the GPUs do not share one memory. Each GPU computes on the data in its own
# high-bandwidth memory (HBM). If it needs data from another GPU, that data must travel over a link.
# We call this *communication*.

# %% [markdown]
# ## Bandwidth falls with distance
#
# The links that connect processors are also called **interconnects**. A GPU in a DGX H100 uses
# three kinds:
#
# - **NVLink** connects it to the other GPUs in the same node. The set of all the GPUs that NVLink
#   connects is an **NVLink domain**. Here the domain is one node. In NVIDIA's NVL72 system, it is a
#   whole rack of 72 GPUs.
# - **PCIe** connects it to the host, to the solid-state drives (SSDs), and to a **network interface
#   card (NIC)**. Each GPU has its own NIC, with one *port*, or socket for a network cable.
# - **InfiniBand** is the network that connects the NICs of different nodes.
#
# The full names of the H100's links include their versions: NVLink 4, PCIe 5 x16 and InfiniBand
# NDR. You will see these names in some outputs.
#
# Data sheets state these bandwidths in two confusing ways. NVLink is advertised as "900 GB/s", but
# that adds the two directions together, and a message travels in only one direction. InfiniBand is
# advertised as "400 Gb/s", where the small b means bits and not bytes. In this course, a link's
# bandwidth is always in bytes per second, in one direction. The catalog calls it `one_way`.

# %%
DIRECTIONS = 2
BITS_PER_BYTE = 8
advertised_nvlink = 900e9  # bytes per second, in both directions together
advertised_infiniband = 400e9  # bits per second, in one direction

check("node.nvlink-one-way", advertised_nvlink / DIRECTIONS)
check("node.infiniband-port", advertised_infiniband / BITS_PER_BYTE)

# %% [markdown]
# Sending $M$ bytes over a link with bandwidth $\text{BW}$ takes at least this time:
#
# $$T = \frac{M}{\text{BW}}$$
#
# The book's Napkin Math 2.3 applies this formula to 10 GB of data in three places: in the GPU's own
# HBM, on another GPU of the same node, and on a GPU of another node.

# %%
data_bytes = 10 * GB
check("node.transfer-hbm", data_bytes / H100.bandwidth)
check("node.transfer-nvlink", data_bytes / NVLINK.one_way)
check("node.transfer-infiniband", data_bytes / INFINIBAND.one_way)

# %% [markdown]
# The same data arrives in **3 ms** from HBM, in **22.2 ms** from inside the node, and in **200 ms**
# from another node. This ordering is the **bandwidth hierarchy** (the book's Table 9 and Figure 9).
# It continues the memory hierarchy of lesson 3 beyond the GPU, and it has the same cause. Thousands
# of wires can cross a few millimeters, but only a few wires can cross a room.
#
# The plot adds PCIe and an SSD. The catalog calls the SSD `NVME`, after the protocol that fast SSDs
# use. The axis is logarithmic.

# %%
bandwidths = {
    "its own HBM": H100.bandwidth,
    "NVLink": NVLINK.one_way,
    "PCIe": PCIE.one_way,
    "InfiniBand": INFINIBAND.one_way,
    "one SSD": NVME.one_way,
}
plot.bars("The bandwidth hierarchy of one H100", bandwidths, "Bandwidth", "B/s", log=True)

# %% [markdown]
# **Your turn.** A cloud provider advertises a network of "100 Gb/s". How long does it take to send
# the FP16 weights of `LLAMA3_8B` over that network? You will need `LLAMA3_8B.parameters`.

# %%
sending_time = ...  # in seconds
your_turn("node.sending-time", sending_time)

# %% [markdown]
# ## The time to send a small message
#
# Training sends large arrays, but decode sends tiny ones. When a model is spread over several GPUs,
# a message during decode may hold the vector of a single token. The book's model has a hidden size
# of 12,288, so that vector has 12,288 numbers. At two bytes each, they take about 25 kB.

# %%
guess("node.faster-link")

# %% [markdown] tags=["result"]
# Even a message of one byte takes some time to arrive. This fixed time is the **link latency**. (In
# lesson 3, "latency" was the time for which a user waits. Here it is the GPU that waits.) Adding it
# to our formula gives the **latency-bandwidth model**:
#
# $$T = \alpha + \frac{M}{\text{BW}}$$
#
# Here $\alpha$ is the link latency. The book gives 0.5 µs for NVLink, 1 µs for PCIe, and 5 µs for
# InfiniBand. (A microsecond, µs, is a millionth of a second.) In the library, this formula is
# `collectives.transfer_time`.

# %% tags=["result"]
token_bytes = BOOK_175B.hidden * FP16.bytes
doubled_bandwidth = 2 * NVLINK.one_way

time_now = NVLINK.latency + token_bytes / NVLINK.one_way
time_if_doubled = NVLINK.latency + token_bytes / doubled_bandwidth

print(f"Time to send one token's vector over NVLink: {show(time_now, 'µs')}")
print(f"Time with twice the bandwidth: {show(time_if_doubled, 'µs')}")
print(f"Fraction of the time that is saved: {show(1 - time_if_doubled / time_now, '%')}")

# %% [markdown] tags=["result"]
# Twice the bandwidth saves only **4.9%** of the time, because the link latency has not changed. The
# two parts of the formula are equal when $M = \alpha \cdot \text{BW}$. A smaller message is
# **latency-bound**: most of its time is the link latency. A larger message is **bandwidth-bound**:
# most of its time is $M / \text{BW}$.

# %% tags=["result"]
for link in (NVLINK, INFINIBAND):
    equal_size = link.latency * link.one_way
    print(f"Size at which the two parts are equal, on {link.name}: {show(equal_size, 'B')}")

# %% [markdown] tags=["result"]
# On NVLink, any message below **225 kB** is latency-bound. For this reason, programs combine many
# small messages into one large message when they can.

# %% [markdown]
# ## Collectives are communication among a group
#
# GPUs that train a model seldom communicate in pairs. More often, a whole group of GPUs takes part
# in one operation, which is called a **collective**. For example, in lesson 1 each node computed
# gradients from its own part of the batch, and then every node needed the sum of those gradients.
#
# The table shows the four collectives that matter most, for a group of two GPUs.
#
# | Collective | What each GPU gets | Before: GPU 0; GPU 1 | After: GPU 0; GPU 1 |
# |:--|:--|:--|:--|
# | **All-reduce** | The sum of all the arrays | [1, 2]; [10, 20] | [11, 22]; [11, 22] |
# | **Reduce-scatter** | One part of that sum | [1, 2]; [10, 20] | [11]; [22] |
# | **All-gather** | All the parts, joined together | [11]; [22] | [11, 22]; [11, 22] |
# | **All-to-all** | A different part from each GPU | [1, 2]; [10, 20] | [1, 10]; [2, 20] |
#
# To *reduce* arrays means to combine them, usually by adding. Compare the first three rows: a
# reduce-scatter followed by an all-gather has the same result as an all-reduce. The all-to-all is
# used by a mixture of experts, to send each token to the GPU that holds its expert.
#
# Few programs contain their own code for collectives. On NVIDIA's GPUs, they call a library named
# **NCCL** (the NVIDIA Collective Communications Library, pronounced "nickel"). PyTorch's function
# `torch.distributed.all_reduce` uses it. Next, we study one of NCCL's algorithms.

# %% [markdown]
# ## The ring all-reduce
#
# Suppose that each of $n$ GPUs has an array of $M$ bytes. The simplest all-reduce sends every array
# to GPU 0, which adds them up and sends the sum back. GPU 0 must then receive $n - 1$ arrays and
# send $n - 1$ arrays, so its link is the bottleneck.
#
# The picture below is a *timeline*. Time runs from left to right. Each row is a GPU, and a bar
# shows when that GPU is sending. Here four GPUs add up arrays of 1 GB over InfiniBand.

# %%
TimelineViewer(timelines.through_gpu_0(gpus=4, size=1 * GB, link=INFINIBAND))

# %% [markdown]
# Each array takes 20 ms, and six arrays cross GPU 0's link, so the all-reduce takes 120 ms. It
# would not help if the three GPUs sent at the same time, because they would share that link. The
# other links are idle for most of the time.

# %%
guess("node.ring-traffic")

# %% [markdown] tags=["result"]
# The **ring all-reduce** keeps all the links busy. Arrange the GPUs in a circle, so that GPU 0
# sends to GPU 1, GPU 1 sends to GPU 2, and the last GPU sends to GPU 0. Cut each array into $n$
# equal *chunks*, numbered from 0. The algorithm works in *rounds*. First, follow only chunk 0
# around the circle:
#
# 1. GPU 0 sends its chunk 0 to GPU 1, which *adds* it to its own chunk 0. In the next round, GPU 1
#    sends this sum to GPU 2, which does the same. After $n - 1$ rounds, the last GPU has the
#    complete sum.
# 2. The complete sum continues around the circle. Each GPU now *replaces* its own chunk 0 with it.
#    After another $n - 1$ rounds, every GPU has a copy.
#
# All the chunks make this trip at the same time, but each starts at a different GPU: chunk $i$
# starts at GPU $i$. The table shows which chunk each of four GPUs sends in the three adding rounds.
#
# | Round | GPU 0 sends | GPU 1 sends | GPU 2 sends | GPU 3 sends |
# |--:|:--|:--|:--|:--|
# | 1 | chunk 0 | chunk 1 | chunk 2 | chunk 3 |
# | 2 | chunk 3 | chunk 0 | chunk 1 | chunk 2 |
# | 3 | chunk 2 | chunk 3 | chunk 0 | chunk 1 |
#
# Each GPU adds its own numbers to the chunk that it receives, and sends that sum in the next round.
# So in every round, each GPU sends one chunk and receives another, over the two directions of its
# link. After round 3, each GPU has the complete sum of one chunk. For example, GPU 3 has just sent
# chunk 1 to GPU 0, which completes it. So the adding rounds of step 1 are a reduce-scatter, and the
# copying rounds of step 2 are an all-gather.


# %% tags=["result"]
def do_round(held, rounds_done):
    """Do the next round. `held[gpu, chunk]` is what a GPU has in one of its chunks."""
    gpus = len(held)
    for chunk in range(gpus):
        # Chunk i starts at GPU i, and has moved on by one GPU in each round.
        sender = (chunk + rounds_done) % gpus
        receiver = (sender + 1) % gpus
        if rounds_done < gpus - 1:
            held[receiver, chunk] += held[sender, chunk]
        else:
            held[receiver, chunk] = held[sender, chunk]


# %% [markdown] tags=["result"]
# We try it on four GPUs, with one number in each chunk. GPU 0 starts with 1 in every chunk, GPU 1
# with 10, GPU 2 with 100, and GPU 3 with 1000. The digits of a sum then show which GPUs have
# contributed to it, and a chunk is complete when it holds 1111.

# %% tags=["result"]
PHASES = 2  # the reduce-scatter and the all-gather
ring_size = 4

held = np.array([[10**gpu] * ring_size for gpu in range(ring_size)])
snapshots = [held.copy()]
for rounds_done in range(PHASES * (ring_size - 1)):
    do_round(held, rounds_done)
    snapshots.append(held.copy())

figures.ring_turns(snapshots)

# %% [markdown] tags=["result"]
# Follow chunk 0, which is the first column of each grid. It moves down by one GPU in each round,
# and its sum grows from 1 to 11, 111 and 1111. After the three adding rounds, each GPU has one
# complete chunk. The three copying rounds then pass the complete chunks to all the GPUs.
#
# Here are the same six rounds on a timeline, again for arrays of 1 GB over InfiniBand. The number
# on a bar is the chunk that the GPU sends. You can step through the rounds with the buttons.

# %% tags=["result"]
TimelineViewer(timelines.ring_all_reduce(gpus=ring_size, size=1 * GB, link=INFINIBAND))

# %% [markdown] tags=["result"]
# No link is ever idle, and the all-reduce takes 30 ms instead of 120 ms.
# In general there are $2(n - 1)$ rounds, and in each of them a GPU sends $M / n$ bytes. So each GPU
# sends this many bytes in total:
#
# $$M_\text{sent} = \frac{2(n - 1)}{n} \, M$$


# %% tags=["result"]
def ring_factor(gpus):
    """The bytes that each GPU sends in a ring all-reduce, divided by the size of its array."""
    return PHASES * (gpus - 1) / gpus


rows = []
for gpus in (2, 8, 64, 1000):
    sent_by_gpu_0 = gpus - 1
    saving = sent_by_gpu_0 / ring_factor(gpus)
    rows.append((gpus, sent_by_gpu_0, show(ring_factor(gpus), digits=4), show(saving, "x")))
header = ["GPUs", "Through GPU 0", "In a ring", "Saving"]
Table("The number of whole arrays that the busiest GPU sends", header, rows)

# %% [markdown] tags=["result"]
# With 1,000 GPUs, the busiest GPU of a ring sends **500 times** fewer bytes than GPU 0 did. In a
# ring of any size, each GPU sends less than twice its array. This agrees with lesson 1, where a
# node sent about $2Nb$ bytes to add up $Nb$ bytes of gradients. It is the reason why thousands of
# GPUs can add up their gradients in every step.

# %% [markdown]
# ### The time of an all-reduce
#
# All the GPUs send at the same time, so a round lasts as long as one message of $M / n$ bytes. The
# latency-bandwidth model then gives the time of the whole all-reduce:
#
# $$T_\text{all-reduce} = 2(n - 1) \left( \alpha + \frac{M}{n \cdot \text{BW}} \right)$$
#
# A reduce-scatter or an all-gather alone takes half of this time. In the library, the formula is
# `collectives.all_reduce_time`.
#
# The book works this out for the eight GPUs of a node. Its array holds the vectors of 8,192 tokens.
# (Lesson 5b explains why the GPUs add up such an array.) The book leaves out the link latency, so
# we compute the two parts of the time separately.

# %%
tokens = 8192
array_bytes = tokens * token_bytes
sent_bytes = ring_factor(DGX_H100.gpus) * array_bytes
rounds = PHASES * (DGX_H100.gpus - 1)

print(f"Link latency of all {rounds} rounds: {show(rounds * NVLINK.latency, 'ms')}")
check("node.activation-payload", array_bytes)
check("node.ring-factor", ring_factor(DGX_H100.gpus))
check("node.allreduce-traffic", sent_bytes)
check("node.allreduce-time", sent_bytes / NVLINK.one_way)

# %% [markdown]
# Each GPU sends **352 MB**, which takes **0.783 ms**. The link latency adds only **0.007 ms**, so
# we can ignore it for an array of this size.
#
# **Your turn.** Sixteen GPUs add up the FP16 gradients of `LLAMA3_8B` with a ring all-reduce. Each
# GPU sends at the bandwidth `INFINIBAND.one_way`. How long does the all-reduce take? You may ignore
# the link latency.

# %%
ring_time = ...  # in seconds
your_turn("node.ring-time", ring_time)

# %% [markdown]
# ### Explore the ring all-reduce
#
# The explorer starts with the book's array, and it includes the link latency. Both axes are
# logarithmic. Each curve is flat where the all-reduce is latency-bound, and it rises where the
# all-reduce is bandwidth-bound.

# %%
all_reduce_explorer()

# %% [markdown]
# **Things to try**
#
# 1. Reduce the array to the vector of one token, which is 0.025 MB. What is the bottleneck now?
#    <details><summary>Answer</summary>The link latency takes 99% of the time. Each of the 14 rounds
#    sends only 3 kB, but each still pays the whole latency.</details>
# 2. Press Reset, choose InfiniBand, and enlarge the ring from 8 GPUs to 1,024. Each GPU now sends
#    only 14% more bytes. Does the time also grow by only 14%?
#    <details><summary>Answer</summary>No. The time grows from 7.1 ms to 18.3 ms, because there are
#    now 2,046 rounds, and each pays the link latency. For large groups, NCCL can arrange the GPUs
#    as a tree, in which each GPU adds up the data of two others and passes the sum on. A tree needs
#    far fewer rounds than a ring.</details>

# %% [markdown]
# ### The formula compared with measurements
#
# How good is our formula? NVIDIA has published the times of NCCL's all-reduce on eight H100s, as a
# part of its planning tool aiconfigurator. They were measured with the benchmark program
# nccl-tests.

# %%
measured_times = {  # by the size of the array; a KiB is 1,024 bytes, and a MiB is 1,024 KiB
    0.5 * KiB: 15.59 * us,
    128 * KiB: 19 * us,
    2 * MiB: 38.18 * us,
    32 * MiB: 199.8 * us,
    256 * MiB: 1092 * us,
}
rows = []
for size, measured in measured_times.items():
    predicted = collectives.all_reduce_time(size, DGX_H100.gpus, NVLINK.one_way, NVLINK.latency)
    ratio = show(measured / predicted, "x", digits=2)
    rows.append((show(size, "B"), show(predicted, "s"), show(measured, "s"), ratio))
header = ["Array", "Formula", "Measured", "Measured / formula"]
Table("The time of an all-reduce on eight H100s", header, rows)

# %% [markdown]
# For the largest array, the formula is close to the measurement. The three smallest arrays take
# more than twice as long as it predicts, because the formula leaves out the time that the software
# needs to start a collective.

# %% [markdown]
# ## A switch connects every GPU to every other
#
# The ring all-reduce is an algorithm, and it does not require the links to form a physical ring.
# The pattern of the physical links is called the **topology**. The picture follows the book's
# Figure 11. It shows three topologies for eight GPUs, with the route from GPU 0 to GPU 3 in red.

# %%
figures.topologies()

# %% [markdown]
# - In a *ring*, a message takes the shorter way around, and may cross up to four links. Each
#   crossing is called a *hop*, and it uses bandwidth that other messages need. This makes an
#   all-to-all slow.
# - In a *full mesh*, every pair of GPUs has its own link. A GPU's bandwidth is divided among seven
#   links, so a message to one GPU can use only a seventh of it.
# - A *switch* is a chip that forwards data from any of its links to any other. A GPU can send to
#   one GPU with its whole bandwidth, or divide that bandwidth among several.
#
# The DGX H100 uses a switch, which NVIDIA calls **NVSwitch**. Each GPU can send 450 GB/s in total,
# whichever GPUs it sends to.

# %%
ask("node.self-check-4")

# %% [markdown]
# ## The host's memory is large, but slow to reach
#
# Besides its HBM, a node has two other places to keep data (the book's Table 12).

# %%
rows = [
    ("HBM of the eight GPUs", show(node_capacity, "B"), show(H100.bandwidth, "GB/s")),
    ("Host memory", show(DGX_H100.host_memory, "B"), show(PCIE.one_way, "GB/s")),
    ("SSDs", "8 to 30 TB", f"{show(NVME.one_way, 'GB/s')} from each SSD"),
]
Table("Where a node can keep data", ["Place", "Capacity", "Bandwidth to one GPU"], rows)

# %% [markdown]
# Moving data out of HBM to one of these larger places is called **offloading**. It suits data that
# is seldom used. The weights are needed in every forward and backward pass. The *optimizer state*
# (the master weights and Adam's moments) is needed only once in each training step, for the update.
# So the optimizer state is the first thing to offload.
#
# The book's Example 2.4 tries this on one node. It divides the training state evenly among the
# eight GPUs, and it allows 25 GB on each GPU for activations.

# %%
activations_per_gpu = 25 * GB
optimizer_state = state["master weights"] + state["Adam moments"]

bytes_per_gpu = state.total / DGX_H100.gpus + activations_per_gpu
offloaded_per_gpu = optimizer_state / DGX_H100.gpus

print(f"Capacity of one H100: {show(H100.capacity, 'GB')}")
print(f"Optimizer state that the host must hold: {show(optimizer_state, 'B')}")
check("node.tp8-total", bytes_per_gpu)
check("node.tp8-after-offload", bytes_per_gpu - offloaded_per_gpu)

# %% [markdown]
# Offloading reduces the memory on each GPU from **375 GB** to **113 GB**, but an H100 holds only
# **85.9 GB**. The optimizer state does not quite fit in the host either: it takes **2.1 TB**, and
# the host has 2 TB. Offloading can make a smaller model fit in one node, but it is not enough for
# this one.
#
# ### Prefetching can hide a transfer
#
# Could we offload the weights too? A GPU can receive data while it computes. So it can read the
# weights of the next layer from the host while it computes the current layer. This is called
# **prefetching**.
#
# Suppose that every layer is divided evenly among the eight GPUs, and that one GPU's part has
# $N_\text{layer}$ weights. The GPU must read $b$ bytes for each weight over PCIe. In a forward pass
# with $B$ tokens, it does $2B$ FLOPs with each weight, at its peak throughput $R_\text{peak}$. The
# GPU never waits if the transfer takes no longer than the computation:
#
# $$\underbrace{\frac{N_\text{layer} \, b}{\text{BW}_\text{PCIe}}}_\text{transfer} \le
# \underbrace{\frac{2 N_\text{layer} B}{R_\text{peak}}}_\text{computation}$$
#
# We compute both sides for the book's model in FP16, with $B$ = 8,192 tokens as before.

# %%
FLOPS_PER_WEIGHT = 2  # for each token, in the forward pass

layer_weights = parameters / BOOK_175B.layers / DGX_H100.gpus
transfer_time = layer_weights * FP16.bytes / PCIE.one_way
compute_time = FLOPS_PER_WEIGHT * layer_weights * tokens / H100.peak(FP16)

print(f"Time to read one layer from the host: {show(transfer_time, 's')}")
print(f"Time to compute that layer: {show(compute_time, 's')}")

# %% [markdown]
# Prefetching does not hide this transfer. Reading the layer takes **7.1 ms**, but computing it
# takes only **3.8 ms**, so the GPU waits for almost half of the time. More tokens would make the
# computation longer, and would not change the transfer.
#
# **Your turn.** At how many tokens $B$ does the computation take exactly as long as the transfer?

# %%
enough_tokens = ...  # a number of tokens
your_turn("node.prefetch-tokens", enough_tokens)

# %% [markdown]
# ## The host loads the training data
#
# The host has another job. A program on its CPUs, the *data loader*, reads the training text from
# storage and gives batches of tokens to the GPUs.

# %%
guess("node.ingest")

# %% tags=["result"]
tokens_per_second = 500_000
BYTES_PER_STORED_TOKEN = 4  # A token is stored as its position in the vocabulary.
reading_rate = tokens_per_second * BYTES_PER_STORED_TOKEN

print(f"Fraction of one SSD's bandwidth: {show(reading_rate / NVME.one_way, '%')}")
check("node.token-ingest", reading_rate)

# %% [markdown] tags=["result"]
# The whole cluster needs only **2 MB/s**, which is **0.03%** of the bandwidth of one SSD. Text is
# very small compared with the computation that it causes.

# %% [markdown]
# If the GPUs do wait for their data, the usual cause is not the SSD. The CPUs may prepare the
# batches too slowly, or many nodes may share one storage server. The data may also take a poor
# route inside the node. The picture follows the book's Figure 10. The thick lines at the bottom are
# NVLink. The thin lines below the CPUs are PCIe, which has switches of its own.

# %%
figures.two_fabrics()

# %% [markdown]
# Each GPU has its own PCIe link, but in this picture two GPUs share the link from a switch to a
# CPU. The wiring differs from server to server, so 64 GB/s from the host to every GPU at once is
# the best case.
#
# The host has two CPUs, and each has its own memory and is connected to four of the GPUs. Data that
# goes from the memory of CPU 0 to GPU 7 must cross the link between the CPUs, which takes longer.
# This is called **non-uniform memory access (NUMA)**. To avoid the crossing, run each GPU's data
# loader on the CPU that is connected to that GPU.
#
# Some data does not need to pass through the host's memory at all. With **GPUDirect RDMA** (remote
# direct memory access), a NIC reads and writes the GPU's memory directly. **GPUDirect Storage**
# does the same for an SSD.

# %% [markdown]
# ## One failure stops the whole job
#
# A collective cannot finish unless every GPU in the group takes part. So if one GPU fails, the
# other seven wait, and soon every node of the job waits too.
#
# The other nodes can continue when the job restarts, but the node with the failed GPU cannot. Its
# eight GPUs work as one group, so the whole node is replaced by a spare one. The parts that one
# fault makes unusable are called a **failure domain**. In training, the smallest failure domain is
# usually a node.
#
# Recall from lesson 1 that a part's *mean time to failure* (MTTF) is the average time for which it
# works, and that $n$ such parts fail at a rate of $n / \text{MTTF}$. We multiply this rate by the
# duration of the run, $T_\text{run}$, to get the expected number of failures:
#
# $$\text{failures} = \frac{n \, T_\text{run}}{\text{MTTF}}$$
#
# The book applies this to a run of two weeks on 128 nodes. It assumes an MTTF of 50,000 hours for
# one GPU. For a whole node, which also has CPUs, cables, power supplies and fans, it assumes 1,000
# hours. A node is repaired and used again, so that number is called its mean time *between*
# failures (MTBF). We use it in the same way.

# %%
nodes = 128
run_time = 2 * week

check("node.gpu-failures-per-run", nodes * DGX_H100.gpus * run_time / GPU_MTTF)
check("node.node-failures-per-run", nodes * run_time / DGX_H100.mtbf)

# %% [markdown]
# If we count only the GPUs, we expect about **7 failures**. If we count whole nodes, we expect
# **43 failures**, or about three per day. So a cluster needs spare nodes, and not only spare GPUs.
#
#
# These numbers are only rough. In our estimate, GPUs cause 7 of the 43 failures, or a sixth. When
# Meta trained Llama 3, GPUs and their memory caused about half of the unexpected interruptions.
# [Lesson 7](07_pod.py) computes what failures cost.
#
# Some failures give a warning first. HBM stores extra bits, called an **error-correcting code
# (ECC)**, with which it can correct a bit that has changed by accident. An error that it cannot
# correct stops the job. Operators take a node out for testing if its corrected errors become more
# frequent, if it gets hotter under the same load, or if its links often disconnect.

# %% [markdown]
# ## Check your understanding

# %%
ask("node.self-check-2")

# %%
ask("node.self-check-3")

# %%
ask("node.self-check-5")

# %%
ask("node.self-check-6")

# %% [markdown]
# ## Summary
#
# The GPUs of a node have separate memories, so they must communicate. The bandwidth falls by a
# factor of seven from HBM to NVLink, and by a further factor of nine to InfiniBand. Most
# communication takes the form of collectives. In a ring all-reduce, each GPU sends less than twice
# its array, however many GPUs take part. The host's memory adds capacity, but it suits only data
# that is seldom used. A collective needs all its members, so one failure stops the whole job.
#
# ### Key terms
#
# | Term | Meaning |
# |:--|:--|
# | Interconnect | A link, or a network of links, that carries data between processors |
# | NVLink | NVIDIA's fast interconnect between nearby GPUs, usually those of one node |
# | NVLink domain | All the GPUs that NVLink connects to each other |
# | NVSwitch | The switch through which a GPU can reach any other GPU of its NVLink domain |
# | PCIe | The interconnect between a GPU and its host, its network card and its SSDs |
# | InfiniBand | A fast network that connects the nodes of a cluster |
# | Network interface card (NIC) | The device that connects a GPU or a host to a network |
# | Topology | The pattern in which links connect the processors |
# | Bandwidth hierarchy | The fall in bandwidth from HBM to NVLink, to the network, and to storage |
# | Link latency | The fixed time that any message takes to cross a link, however small it is |
# | Latency-bandwidth model | A message takes the link latency plus size divided by bandwidth |
# | Latency-bound, bandwidth-bound | Taking mostly the link latency, or mostly size / bandwidth |
# | Collective | A communication operation in which a whole group of GPUs takes part |
# | All-reduce | The collective that gives every GPU the sum of all the GPUs' arrays |
# | Reduce-scatter | The collective that gives each GPU one part of the sum of their arrays |
# | All-gather | The collective that gives every GPU the parts of all the GPUs, joined together |
# | All-to-all | The collective in which each GPU sends different data to each other GPU |
# | Ring all-reduce | An all-reduce in which each GPU passes chunks to the next GPU in a circle |
# | NCCL | NVIDIA's library of collectives |
# | Offloading | Keeping data in the host's memory or on an SSD, to save GPU memory |
# | Prefetching | Reading data before it is needed, while the GPU computes something else |
# | Data loader | The program on the host that reads the training data and prepares the batches |
# | Non-uniform memory access (NUMA) | Memory on another CPU of the node is slower to reach |
# | GPUDirect | Moving data between a GPU and a NIC or an SSD, without using the host's memory |
# | Failure domain | All the parts that one fault makes unusable |
# | Error-correcting code (ECC) | Extra bits with which a memory corrects a bit that has changed |
#
# ### Key formulas
#
# | Quantity | Formula |
# |:--|:--|
# | Time of one message | $T = \alpha + M / \text{BW}$ |
# | Bytes that each GPU sends in a ring all-reduce | $M_\text{sent} = 2 M (n - 1) / n$ |
# | Time of a ring all-reduce | $T = 2(n - 1) \, (\alpha + M / (n \cdot \text{BW}))$ |
# | Condition for prefetching to hide a transfer | $b / \text{BW} \le 2B / R_\text{peak}$ |
# | Expected failures | $n \, T_\text{run} / \text{MTTF}$ |
#
# Here $M$ is the size of the message or array in bytes, $\alpha$ is the link latency, and
# $\text{BW}$ is the link's bandwidth in one direction. $n$ is the number of GPUs or, in the last
# row, the number of parts that can fail. $b$ is bytes per weight, $B$ is the tokens in a forward
# pass, and $T_\text{run}$ is the duration of the run.
#
# ### Further reading
#
# - Patarasuk and Yuan, ["Bandwidth Optimal All-reduce Algorithms for Clusters of
#   Workstations"](https://doi.org/10.1016/j.jpdc.2008.09.002) (2009). It shows that the ring
#   all-reduce sends the fewest bytes possible.
# - NVIDIA, ["Performance reported by NCCL
#   tests"](https://github.com/NVIDIA/nccl-tests/blob/master/doc/PERFORMANCE.md). It derives the
#   time of the main collectives, and explains how to compare a measured time with a link's
#   bandwidth.
# - Ren et al., ["ZeRO-Offload: Democratizing Billion-Scale Model
#   Training"](https://arxiv.org/abs/2101.06840) (2021). It trains a model with 13 billion
#   parameters on one GPU, by offloading the optimizer to the host.
#
# **Next:** [Lesson 5b](05b_parallelism.py) uses these links and collectives to divide one model
# among a thousand GPUs. Before that, you can practice with the
# [exercises](../exercises/05_node.py) ([solutions](../solutions/05_node.py)).

# %% [markdown]
# ## Optional: other ways to build a node
#
# Manufacturers connect the accelerators of a node in different ways.
#
# - NVIDIA uses switches, which need power. The book estimates 200 W for each of the four NVSwitch
#   chips of a DGX H100. Together, that is more than the 700 W of one H100.
# - Google's TPUs have no switch. Each TPU is linked only to its neighbors in a grid, so the
#   software must place the work to suit that topology.
# - AMD's MI300X has more HBM than an H100, so a model needs fewer GPUs and less communication.
# - Intel's Gaudi uses Ethernet, the ordinary kind of network, both inside the node and between
#   nodes. It adds RDMA to Ethernet, with a protocol called RoCE (RDMA over Converged Ethernet).

# %%
power_per_switch = 200 * W
gaudi_ports = 24
gaudi_port_bandwidth = 100 * Gb / s

check("node.nvswitch-power", DGX_H100.switches * power_per_switch)
check("node.mi300x-node-hbm", DGX_H100.gpus * MI300X.nameplate)  # the advertised capacity
check("node.gaudi2-bandwidth", gaudi_ports * gaudi_port_bandwidth)

# %% [markdown]
# The book compares Gaudi 2's **300 GB/s** with NVLink's 900 GB/s. However, the first number is for
# one direction and the second is for both. The fair comparison is with 450 GB/s.
#
# Some nodes also have a *data processing unit* (DPU), or SmartNIC, which is a NIC with its own
# processors. It takes over the host's routine work for networking, storage and security. That
# leaves more CPU time for the data loader.

# %% [markdown]
# ## Optional: the book's other numbers
#
# These cells recompute the book's remaining numbers about the node. They use no new ideas.
#
# ### Stacks of HBM
#
# Why not give one GPU enough HBM for the whole model? An H100 has five stacks of HBM, and the
# weights alone would need about four times as many. Even with the larger stacks of a B200, they
# would need three times as many.

# %%
h100_stack = H100.capacity / H100.stacks
b200_stack = B200.capacity / B200.stacks
check_table(
    "Stacks of HBM",
    {
        "node.stack-capacity-low": h100_stack,
        "node.stack-capacity-high": b200_stack,
        "node.stacks-needed-high": math.ceil(state["weights"] / h100_stack),
        "node.stacks-needed-low": math.ceil(state["weights"] / b200_stack),
    },
)

# %% [markdown]
# ### Links and failures

# %%
hbm_over_nvlink = H100.bandwidth / NVLINK.one_way
nvlink_over_infiniband = NVLINK.one_way / INFINIBAND.one_way
infiniband_over_ssd = INFINIBAND.one_way / NVME.one_way
smallest_ratio = min(hbm_over_nvlink, nvlink_over_infiniband, infiniband_over_ssd)

nics = DGX_H100.gpus
pcie_links = DGX_H100.gpus + nics
pcie_both_directions = DIRECTIONS * PCIE.one_way

check_table(
    "Links and failures",
    {
        "node.hbm-nvlink-gap": hbm_over_nvlink,
        "node.infiniband-storage-gap": infiniband_over_ssd,
        "node.smallest-tier-gap": smallest_ratio,
        "node.hbm-nvme-gap": H100.bandwidth / NVME.one_way,
        "node.pcie-both-ways": pcie_both_directions,
        "node.pcie-chassis-total": pcie_links * pcie_both_directions,
        "node.ring-diameter": DGX_H100.gpus // DIRECTIONS,  # A message takes the shorter way.
        "node.mesh-links": math.comb(DGX_H100.gpus, 2),  # There is one link for each pair.
        "node.node-failures-per-day": nodes / DGX_H100.mtbf,
    },
)

# %% [markdown]
# ### The memory for training

# %%
MOMENTS = 2
weights = state["weights"]
moments = state["Adam moments"]
low_total = state.total + 100 * GB  # The book allows 100 to 400 GB for the activations.
high_total = state.total + 400 * GB

check_table(
    "The whole model",
    {
        "node.gradients": state["gradients"],
        "node.master-weights": state["master weights"],
        "node.adam-moment": moments / MOMENTS,
        "node.adam-state": moments,
        "node.optimizer-over-weights": moments / weights,
        "node.state-subtotal": state.total - state["master weights"],
        "node.training-total-low": low_total,
        "node.training-total-high": high_total,
        "node.overhead-multiple-low": (low_total - weights) / weights,
        "node.overhead-multiple-high": (high_total - weights) / weights,
    },
)

# %%
check_table(
    "The share of one GPU in Example 2.4",
    {
        "node.tp8-weights-and-gradients": (weights + state["gradients"]) / DGX_H100.gpus,
        "node.tp8-master-weights": state["master weights"] / DGX_H100.gpus,
        "node.tp8-optimizer": moments / DGX_H100.gpus,
    },
)
