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
# # Parallelism, ZeRO and LoRA
#
# This is lecture 3b, for lessons 5b and 8c.
#
# The training state does not fit on one GPU. How do we divide it, or make it smaller?

# %%
from mlinfra.catalog import BOOK_175B, H100, LLAMA3_8B, NVLINK, PCIE, RTX_4090
from mlinfra.course import guess
from mlinfra.course.lecture import answer, facts
from mlinfra.formats import BF16, FP16
from mlinfra.lessons.node.explorers import split_explorer
from mlinfra.lessons.node.figures import pipeline, three_splits
from mlinfra.lessons.one_gpu.explorers import tuning_explorer
from mlinfra.lessons.parallelism import overlap
from mlinfra.napkin import collectives, memory, training
from mlinfra.units import ms, show
from mlinfra.viz import plot
from mlinfra.viz.viewer import TimelineViewer

# %% [markdown]
# *Speaker, 2 min:* Remind the class of the bandwidth hierarchy and of the ring all-reduce. Most of
# this lecture is about a large cluster. Its last part is about training with a single GPU.

# %% [markdown]
# ## The weights are an eighth of the training state

# %%
plot.breakdown(memory.training_state(BOOK_175B.parameters, FP16), waterfall=True)

# %% [markdown]
# The master weights and Adam's moments are the **optimizer state**.

# %% [markdown]
# *Speaker, 3 min:* Name each bar. The moments are two running averages that the Adam optimizer
# keeps for each weight. One node of H100s could hold the weights, but it cannot hold 2.8 TB.

# %% [markdown]
# ## We can divide the batch, the matrices or the layers

# %%
three_splits()

# %% [markdown]
# The number of parts is the **degree**. The three degrees multiply to give the number of GPUs.

# %% [markdown]
# *Speaker, 3 min:* Data parallelism copies the model and divides the batch. Tensor parallelism
# divides each matrix. Pipeline parallelism divides the layers. The green arrows are communication,
# so ask the class to count them.

# %% [markdown]
# ## Data parallelism hides most of its communication
#
# Each **replica** of the model gets a part of the **global batch**. The replicas then all-reduce
# their gradients.

# %%
TimelineViewer(overlap.training_step(166 * ms, 331 * ms, 225 * ms, buckets=8))

# %% [markdown]
# The part that does not overlap with computation is the **exposed communication**.

# %% [markdown]
# *Speaker, 4 min:* The last layers get their gradients first, so their all-reduce can start while
# the backward pass continues. Ask which all-reduce can never overlap. It is the last one. A replica
# can also add up the gradients of several microbatches before it communicates, which is called
# gradient accumulation.

# %% [markdown]
# ## Tensor parallelism communicates in every layer
#
# Each layer needs four all-reduces, and the computation must wait for them.

# %%
tensor_degree = 8
microbatch_tokens = 8192
all_reduces = 4 * BOOK_175B.layers
array_bytes = microbatch_tokens * BOOK_175B.hidden * FP16.bytes
sent_bytes = all_reduces * collectives.all_reduce_traffic(array_bytes, tensor_degree)
flops = training.flops(BOOK_175B.parameters, microbatch_tokens)
facts(
    {
        "Compute time on eight GPUs": show(flops / (tensor_degree * H100.peak(FP16)), "s"),
        "Communication time over NVLink": show(sent_bytes / NVLINK.one_way, "s"),
        "Bandwidth of NVLink / PCIe": show(NVLINK.one_way / PCIE.one_way, "x", 1),
    }
)

# %%
guess("node.pcie-share")

# %% tags=["result"]
answer("node.pcie-share")

# %% [markdown]
# *Speaker, 4 min:* With PCIe, the same eight GPUs spend most of their time waiting. InfiniBand is
# slower still, so tensor parallelism stays inside a node.

# %% [markdown]
# ## A pipeline is idle while it fills and drains
#
# The batch passes through $p$ **stages** as $m$ **microbatches**.

# %%
pipeline(stages=4, microbatches=8)

# %% [markdown]
# The idle time is the **pipeline bubble**. A GPU is busy for a fraction $m / (m + p - 1)$ of the
# step.

# %% [markdown]
# *Speaker, 4 min:* This schedule is called GPipe. It runs all the forward passes, and then all the
# backward passes. A pipeline sends very little data, but a long pipeline needs many microbatches to
# keep its bubble small.

# %% [markdown]
# ## A pipeline can alternate its two passes
#
# In the **1F1B** schedule, a stage alternates one forward pass with one backward pass.

# %%
guess("parallelism.1f1b-bubble")

# %% tags=["result"]
answer("parallelism.1f1b-bubble")

# %% [markdown]
# *Speaker, 4 min:* Take a vote. Then ask why anyone uses this schedule, if the bubble is the same.
# The next slide gives the reason.

# %% [markdown]
# ## 1F1B saves memory, and not time

# %%
pipeline(stages=4, microbatches=8, alternate=True)

# %% [markdown]
# A stage stores the activations of at most $p$ microbatches, and not of all $m$.

# %% [markdown]
# *Speaker, 2 min:* A microbatch's activations are freed by its backward pass. Count the forward
# passes that the first stage runs before its first backward pass, here and in GPipe.

# %% [markdown]
# ## ZeRO shards the state that replicas would duplicate
#
# With **ZeRO**, each of the $n_\text{dp}$ replicas keeps only one **shard** of some data.
#
# | ZeRO stage | It also shards | Bytes per parameter |
# |:--|:--|:--|
# | None | | $2 + 2 + 12$ |
# | Stage 1 | the optimizer state | $2 + 2 + 12 / n_\text{dp}$ |
# | Stage 2 | the gradients | $2 + (2 + 12) / n_\text{dp}$ |
# | Stage 3 | the weights | $(2 + 2 + 12) / n_\text{dp}$ |
#
# PyTorch calls stage 3 **fully sharded data parallelism (FSDP)**.

# %% [markdown]
# *Speaker, 4 min:* ZeRO is the Zero Redundancy Optimizer. The three terms are the weight, the
# gradient and the optimizer state. In plain data parallelism, every replica stores the same
# optimizer state and computes the same update. With ZeRO, each replica updates only its own shard.
# These stages have nothing to do with the stages of a pipeline.

# %% [markdown]
# ## ZeRO stage 1 gives the largest saving

# %%
parameters_per_gpu = BOOK_175B.parameters / tensor_degree
states = {}
for stage, name in enumerate(["no ZeRO", "stage 1", "stage 2", "stage 3"]):
    states[name] = memory.training_state(parameters_per_gpu, FP16, replicas=128, zero_stage=stage)
title = "Training state with tensor degree 8 and 128 replicas"
plot.stacks(title, states, "Memory on one GPU", limits={"H100": H100.capacity})

# %% [markdown]
# ZeRO does not reduce the activations. **Sequence parallelism** and recomputation do that.

# %% [markdown]
# *Speaker, 3 min:* Ask for the lowest stage with which the training state fits on an H100. Stage 1
# just misses, and stage 2 fits. Sequence parallelism divides the activations that the GPUs of a
# tensor-parallel group would otherwise duplicate.

# %% [markdown]
# ## The higher stages of ZeRO communicate more
#
# An all-reduce is two operations: a reduce-scatter and an all-gather.
#
# | ZeRO stage | Operations with one microbatch | With $m$ microbatches |
# |:--|--:|--:|
# | None, or stage 1 | $2$ | $2$ |
# | Stage 2 | $2$ | $m + 1$ |
# | Stage 3 | $3$ | $3m$ |
#
# Choose the lowest stage with which the model fits.

# %% [markdown]
# *Speaker, 3 min:* With one microbatch, stages 1 and 2 send the same bytes as plain data
# parallelism, and stage 3 sends half as much again. Stage 3 gathers the weights for the forward
# pass, and again for the backward pass. Stage 2 has no space for a running total of all the
# gradients, so it does a reduce-scatter for every microbatch.

# %% [markdown]
# ## Each kind of parallelism needs a link
#
# A **layout** gives the degree of each of the three kinds.

# %%
facts(
    {
        "Tensor, pipeline and data degrees": "8, 8 and 16",
        "Layers in a stage": 12,
        "Microbatches in a step": 32,
    }
)

# %%
guess("node.tensor-over-data")

# %% tags=["result"]
answer("node.tensor-over-data")

# %% [markdown]
# *Speaker, 4 min:* Most people expect data parallelism to send more, because its message is larger.
# But we must multiply each message by how often it is sent. So tensor parallelism gets NVLink, and
# the other two kinds use InfiniBand.

# %% [markdown]
# ## A layout must fit first, and then be fast

# %%
split_explorer().only("tensor", "pipeline", "data", "zero_stage")

# %% [markdown]
# > **Together.** Make the model fit. Then shorten the step.

# %% [markdown]
# *Speaker, 7 min:* The explorer opens on one node, with each matrix divided among eight GPUs. The
# model fits with `Pipeline stages = 8`, and a step takes 14.2 s. Someone may suggest a shorter
# pipeline on the same GPUs. But `Tensor-parallel degree = 32` with `Pipeline stages = 2` takes 24.8
# s, because every layer now communicates over InfiniBand. ZeRO shards among replicas, so with one
# replica it changes nothing. Finally, add replicas, and try each stage of ZeRO.

# %% [markdown]
# ## Fine-tuning needs the whole training state too
#
# **Fine-tuning** continues the training of a finished model, on your own data.

# %%
facts(
    {
        "Weights of Llama 3 8B": show(LLAMA3_8B.parameters * BF16.bytes, "GB"),
        "Memory of an RTX 4090": show(RTX_4090.capacity, "GB"),
    }
)

# %%
guess("one-gpu.cards")

# %% tags=["result"]
answer("one-gpu.cards")

# %% [markdown]
# *Speaker, 4 min:* Few students will train a model from the beginning, but many will fine-tune one.
# This card can easily run inference with the model, but it cannot hold the training state.

# %% [markdown]
# ## LoRA trains small adapters, and freezes the rest
#
# **LoRA** puts two thin matrices, an **adapter**, beside each frozen matrix. Their short side is
# the **rank** $r$, so they have $r \, (d_\text{in} + d_\text{out})$ weights.

# %%
facts({"Side of a typical matrix": LLAMA3_8B.hidden})

# %%
guess("one-gpu.adapters")

# %% tags=["result"]
answer("one-gpu.adapters")

# %% [markdown]
# *Speaker, 4 min:* Draw the square matrix, and the two thin ones beside it. A frozen weight needs
# no gradient and no optimizer state.

# %% [markdown]
# ## LoRA still needs memory for activations
#
# The training state is now small. But the forward pass still stores its intermediate results for
# the backward pass.

# %%
guess("one-gpu.activations")

# %% tags=["result"]
answer("one-gpu.activations")

# %% [markdown]
# Recomputation, which is also called **gradient checkpointing**, removes most of them.

# %% [markdown]
# *Speaker, 4 min:* Ask whether the weights and these activations fit on the card together. They do
# not. Recomputation stores only the input of each layer, and runs each layer's forward pass a
# second time.

# %% [markdown]
# ## The output layer stores a score for every possible token
#
# The model's output has one score, or **logit**, for each entry of the vocabulary. The loss is
# computed from three copies of them in FP32.

# %%
guess("one-gpu.logits")

# %% tags=["result"]
answer("one-gpu.logits")

# %% [markdown]
# A **chunked loss** computes the logits of only a few tokens at a time.

# %% [markdown]
# *Speaker, 4 min:* People often forget the logits when they estimate memory. A chunked loss gives
# the same result, and takes only a little more time.

# %% [markdown]
# ## Shrink the largest component, and then look again

# %%
tuning_explorer().only("method", "chunked_loss", "sequence", "checkpointing")

# %% [markdown]
# **QLoRA** also stores the frozen weights in four bits.

# %% [markdown]
# *Speaker, 4 min:* At first the memory is “tight”. With `Chunked loss = on`, the run “fits”. Then
# choose QLoRA, and ask how long a sequence can be now. LoRA and QLoRA change what the model can
# learn, but recomputation and a chunked loss do not.

# %% [markdown]
# ## Summary: each way to save memory has a cost
#
# - Tensor parallelism needs NVLink, and a pipeline has a bubble.
# - ZeRO removes duplicate state, and its higher stages communicate more.
# - On one GPU, use LoRA, recomputation and a chunked loss.
#
# > **On paper.** You double the replicas but keep the global batch. What happens to the pipeline
# > bubble?

# %% [markdown]
# *Speaker, 3 min:* Each replica gets half as many microbatches, so the bubble takes a larger part
# of the step. The next lecture starts from this result. In lab 5c, students write a ring all-reduce
# and train with it.
