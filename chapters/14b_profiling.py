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
# # 14b. Profiling
#
# *This lesson goes beyond the book. It takes about 60 minutes, and you do not need a GPU.*
#
# So far, we have started from a specification and predicted a time.
# [Lesson 14](14_against_reality.py) compared those predictions with measurements. An engineer
# usually works in the other direction: a job is slower than it should be, and someone must find out
# why. In this lesson we read recordings of real training jobs, to see where their time goes. We use
# the terms of [lesson 5b](05b_parallelism.py), such as replica, pipeline stage and microbatch.
#
# After this lesson, you will be able to:
#
# - record a trace with the PyTorch profiler, and read its timeline;
# - compute the idle time and the exposed communication of a step;
# - tell apart three causes of stragglers, by comparing the workers of a job;
# - say what `nvidia-smi` and nccl-tests can show, and what they cannot.

# %%
# Set-up: run this cell first.
import numpy as np

from mlinfra import datasets
from mlinfra.catalog import NVLINK
from mlinfra.course import ask, guess, your_turn
from mlinfra.lessons.profiling import figures
from mlinfra.lessons.profiling.slow_jobs import slow_job
from mlinfra.timeline import Timeline, read_trace, summarize
from mlinfra.units import GB, MiB, ms, show, us
from mlinfra.viz import plot
from mlinfra.viz.viewer import TimelineViewer

# %% [markdown]
# ## A trace records when each kernel ran
#
# Two processors work together in a training step. The CPU of the host runs your Python code. One
# PyTorch operation, such as a matrix multiplication, is called an *operator*. Each operator
# **launches** one or more kernels: it puts them in a queue for the GPU, and continues without
# waiting for them. Such a queue is called a **stream**. The GPU runs the kernels of one stream in
# order, but kernels of different streams can run at the same time. PyTorch usually has one stream
# for computation and another for communication.
#
# A profiler records the start and the end of every operator, kernel and memory copy. Each of these
# is an *event*, and the whole recording is called a **trace**. (It is not the same as a trace of
# requests to an inference service.) A job has one process for each GPU, and the number of a process
# is called its **rank**. Each rank records its own trace.
#
# The following lines record three steps of a training loop. They need PyTorch and a GPU, so we will
# not run them here. CUDA is NVIDIA's software for running kernels, so `ProfilerActivity.CUDA` asks
# for the events of the GPU.
#
# ```python
# from torch.profiler import ProfilerActivity, profile, schedule
#
# with profile(
#     activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA],
#     schedule=schedule(wait=5, warmup=2, active=3, repeat=1),
#     on_trace_ready=lambda done: done.export_chrome_trace(f"rank{rank}.json.gz"),
# ) as profiler:
#     for batch in loader:
#         train_one_step(batch)
#         profiler.step()  # This tells the profiler that a step has ended.
# ```
#
# The schedule skips five steps, because the first steps of a job are unusually slow. It then gives
# the profiler two steps to warm up, and records the next three.
#
# Our first trace was recorded by Meta, and comes with its tool Holistic Trace Analysis. The job
# trains a convolutional network, which is a kind of model for images. It runs on two A100s, with
# data parallelism. One step takes a little over 200 ms.

# %%
guess("profiling.compute-share")

# %% [markdown] tags=["result"]
# The next cell reads the trace of rank 0, and selects the GPU's part of the second recorded step.
# `busy_time(kind="compute")` gives the time in which at least one compute kernel is running. A
# compute kernel is any kernel that does not communicate with other GPUs.

# %% tags=["result"]
trace = read_trace(datasets.path("ddp-2-a100"))
step = trace.steps[1]
gpu = trace.gpu.between(step.start, step.end)

compute_time = gpu.busy_time(kind="compute")
print(f"From the GPU's first kernel to its last: {show(gpu.duration, 's')}")
print(f"Time in compute kernels: {show(compute_time, 's')}")
print(f"Share of compute: {show(compute_time / gpu.duration, '%', 2)}")

# %% [markdown] tags=["result"]
# The GPU computes for only **18%** of the step. To see what happens in the rest of it, we draw the
# trace as a **timeline**. Time runs from left to right, and each bar is one event. Each name on the
# left marks a **lane**, which shows one thread of the CPU or one stream of the GPU.
#
# A lane of the CPU can have several rows, because one event can contain others, which are drawn
# below it. Besides operators, these lanes have *annotations*, which are labels that the programmer
# gave to parts of the step, and *runtime calls*, which are the calls to CUDA that launch the
# kernels. PyTorch runs the operators of the backward pass on a separate thread, here thread 3.
#
# Point at a bar, or tap it, to read its name and duration. Use the + button to zoom in, and drag
# the picture to move through time. Events that are too short to see are merged into one bar. A pale
# bar means that there are gaps between those events, so a lane that looks full can be mostly empty.

# %% tags=["result"]
TimelineViewer(trace.timeline.between(step.start, step.end))

# %% [markdown] tags=["result"]
# **Things to try**
#
# 1. Find the annotations of the forward pass, the backward pass and the optimizer. During which of
#    them do the GPUs communicate the most?
#    <details><summary>Answer</summary>They communicate during the backward pass. Stream 40 runs
#    five all-reduce kernels there. PyTorch sends each group of gradients as soon as it is ready, so
#    that communication can overlap with computation.</details>
# 2. Zoom in on the forward pass until you can see single kernels on stream 7. What is between them?
#    <details><summary>Answer</summary>Nothing is between them. The GPU finishes a kernel, and then
#    waits until the CPU launches the next one.</details>

# %% [markdown]
# ## Idle time and exposed communication
#
# A picture gives us an idea, but we need numbers to compare two runs. We cannot simply add up the
# durations of the kernels, because kernels on different streams overlap. Instead, we use the **busy
# time** $U(K)$ of a set of kernels $K$. It is the time in which at least one of those kernels runs,
# so an overlap counts only once.
#
# The **span** $T_\text{span}$ of a step is the time from the start of the GPU's first event to the
# end of its last. The **idle time** is the part of the span in which nothing runs. The exposed
# communication is the time in which a communication kernel runs and no compute kernel does. To find
# it, we take the time in which either kind runs, and subtract the time in which compute runs:
#
# $$T_\text{idle} = T_\text{span} - U(\text{all events})$$
#
# $$T_\text{exposed} = U(\text{compute and communication together}) - U(\text{compute})$$
#
# Here is a small example that you can check by eye. It has two compute kernels and one all-reduce.

# %%
example = Timeline("Three kernels on two streams")
example.add("stream 1", "backward", 4 * ms, start=0, kind="compute")
example.add("stream 2", "all-reduce", 4 * ms, start=3 * ms, kind="communication")
example.add("stream 1", "optimizer", 1 * ms, start=9 * ms, kind="compute")
plot.timeline(example)

# %%
span = example.duration
idle = span - example.busy_time()
in_compute = example.busy_time(kind="compute")
in_either_kind = example.busy_time(kind=["compute", "communication"])
exposed = in_either_kind - in_compute

print(f"Span: {show(span, 's')}")
print(f"Compute: {show(in_compute, 's')}")
print(f"Exposed communication: {show(exposed, 's')}")
print(f"Idle: {show(idle, 's')}")

# %% [markdown]
# The all-reduce lasts 4 ms, but the backward kernel hides its first millisecond, so **3 ms** of it
# are exposed. The GPU is then idle for **2 ms**, until the optimizer starts.
#
# Now it is your turn with a real trace, also from Meta. It shows one of 128 GPUs that train a
# recommendation model, which predicts the items that a user will like. Such a model spreads its
# embedding tables over all the GPUs, so the GPUs must exchange rows of those tables in every step.

# %%
recommender_trace = read_trace(datasets.path("recommender-128-rank0"))
first_step = recommender_trace.steps[0]
recommender = recommender_trace.gpu.between(first_step.start, first_step.end)
TimelineViewer(recommender)

# %% [markdown]
# **Your turn.** What is the idle time of the timeline `recommender`? Estimate it from the picture,
# and then compute it. Remember that the pale bars are mostly gaps.

# %%
recommender_idle = ...  # in seconds
your_turn("profiling.idle", recommender_idle)

# %% [markdown]
# **Your turn.** How long is its exposed communication?

# %%
recommender_exposed = ...  # in seconds
your_turn("profiling.exposed", recommender_exposed)

# %% [markdown]
# ## An idle GPU is waiting for the host
#
# The library function `summarize` does these calculations. It divides the span into four components
# that do not overlap: compute, exposed communication, idle time, and the time in which the GPU only
# copies memory. Here is the step of our first trace again. (For a trace of your own, the command
# `mlinfra trace FILE` prints the same components. [The manual](../docs/traces.md) describes it.)

# %%
summarize(gpu)

# %% [markdown]
# The GPU is idle for **77%** of the step, and exposed communication takes only **5%**. A faster
# interconnect would therefore gain very little.
#
# A GPU is idle when its streams have nothing that is ready to run, so we look for the cause on the
# host. Suppose that the host needs a time $T_\text{launch}$ to prepare and launch each kernel, and
# that a kernel runs for a time $T_\text{kernel}$ on average. The host and the GPU work at the same
# time, so the slower of the two decides the time of a step. For a step with $k$ kernels:
#
# $$T_\text{step} \approx k \cdot \max(T_\text{launch},\ T_\text{kernel})$$
#
# If kernels are long, the host gets ahead, and the GPU always finds work in its queue. Our GPU is
# idle for most of the step, so here the host is the slower one, and the formula gives
# $T_\text{launch} \approx T_\text{step} / k$. The step time is measured on the host, so it is a
# little longer than the GPU's span. We count a memory copy as a kernel here, because the host must
# launch it too.

# %%
kernels = gpu.spans  # the list of the timeline's events, which the library calls spans
kernel_count = len(kernels)
kernel_time = np.mean([kernel.duration for kernel in kernels])
launch_time = step.duration / kernel_count

print(f"Step time on the host: {show(step.duration, 's')}")
print(f"Kernels in the step: {kernel_count:,}")
print(f"Mean time that the GPU needs for one: {show(kernel_time, 's')}")
print(f"Mean time that the host needs for one: {show(launch_time, 's')}")

# %% [markdown]
# The host needs **175 µs** for each kernel, but the GPU runs it in **41 µs**. Such a job is called
# **CPU-bound**, or host-bound. A faster GPU would only wait longer. There are three common fixes,
# and each gives the GPU more work for each launch:
#
# - Use a larger batch, so that each kernel runs for longer.
# - Fuse several kernels into one. PyTorch's compiler, `torch.compile`, does this automatically.
# - Use a **CUDA graph**: record a sequence of kernels once, and then launch it as a whole.
#
# Be careful, because the profiler itself makes the host slower. Lesson 3 assumed only 10 µs for a
# launch, and some of the difference is the cost of recording each operator. Before you trust the
# idle time in a trace, compare the traced step time with the step time when the profiler is off.
#
# The shape of the idle time also tells you its cause:
#
# | What the timeline shows | The usual cause |
# |:--|:--|
# | A tiny gap after almost every kernel | The kernels are too small, so the job is CPU-bound |
# | A long gap before each forward pass | The **data loader**, which prepares the input, is slow |
# | A long gap at irregular times | Python pauses to free unused objects (garbage collection) |

# %%
ask("profiling.ours-faster-gpu")

# %% [markdown]
# ## Job A: compare the workers
#
# One trace shows only one GPU. In a large job, every GPU must wait for the slowest one, which is
# called a **straggler**. To find a straggler, we must compare the GPUs.
#
# Researchers at the company ByteDance have published a study of stragglers, with traces of three
# slow jobs that trained language models. We call the jobs A, B and C, and you will diagnose each
# one. These traces record whole forward and backward passes, and not single kernels. They have one
# lane for each **worker**, which is the group of GPUs that runs one pipeline stage of one replica.
# So here a straggler is a whole worker.
#
# Job A has 4 replicas, each with 4 stages. The timeline shows one step, and each forward or
# backward bar is one microbatch. In a gap between bars, a worker is waiting for another worker. The
# step ends with the **gradient sync**: the collectives that add up the gradients. These jobs use
# two of them, in this order:
#
# 1. An *all-reduce* runs inside each replica, between its first and its last stage. These models
#    use one table of weights both as the embedding and as the output head (lesson 2b). So both
#    stages hold a copy of the table, and they must add up its gradients.
# 2. A *reduce-scatter* runs across the replicas, between the workers that have the same stage. It
#    adds up the gradients of that stage. As in ZeRO (lesson 5b), an all-gather later shares the
#    updated weights. The timeline leaves that out.

# %%
job_a = slow_job("A")
TimelineViewer(job_a.timeline(step=0))

# %% [markdown]
# A timeline with many lanes is hard to read, so we also draw a **heat map**. It has one cell for
# each worker, and a darker cell means a longer time. This one shows each worker's *compute time*,
# which is its time in forward and backward passes. The array `job_a.compute_time` holds that time
# for each `[step, replica, stage]`, and the heat map shows the mean over the steps.

# %%
figures.worker_map("Job A: mean compute time in a step (s)", job_a.compute_time)

# %%
guess("profiling.job-a")

# %% tags=["result"]
mean_times = job_a.compute_time.mean(axis=0)  # the mean over the steps
print(f"Compute time of the slowest worker: {show(mean_times.max(), 's')}")
print(f"Compute time of a typical worker: {show(np.median(mean_times), 's')}")

# %% [markdown] tags=["result"]
# Stage 0 of replica 0 computes for **44.9 s**, while a typical worker needs **19 s**. The same
# stage has the same work in the other replicas, and it is fast there. So the cause is in this one
# worker. The researchers slowed it down on purpose. In a real cluster, this pattern suggests a
# hardware fault, such as a GPU that slows down because it is too hot. The fix is to replace the
# node that holds this worker's GPUs.

# %%
guess("profiling.who-waits")

# %% tags=["result"]
figures.worker_map("Job A: mean time in gradient sync in a step (s)", job_a.sync_time)

# %% [markdown] tags=["result"]
# Replica 0, which has the slow worker, spends almost no time in gradient sync. Most workers of the
# other replicas spend half of the step there.
#
# To see why, consider one collective. A worker *arrives* when it has finished its earlier work and
# starts its part of the collective. The collective cannot finish before the last worker has
# arrived. So its duration in a trace has two parts:
#
# $$T_\text{collective} = T_\text{waiting} + T_\text{transfer}$$
#
# Here $T_\text{waiting}$ is the time until the last worker arrives, and $T_\text{transfer}$ is the
# time in which the data moves. The last worker does not wait, so its duration tells us
# $T_\text{transfer}$. Let us apply this to the reduce-scatter of stage 1, where replica 0 is last.

# %% tags=["result"]
stage_1_sync = job_a.sync_time[:, :, 1].mean(axis=0)  # for each replica, the mean over the steps
transfer_time = stage_1_sync[0]
collective_time = stage_1_sync[1]
waiting_time = collective_time - transfer_time
print(f"The collective on replica 1: {show(collective_time, 's')}")
print(f"Transfer time: {show(transfer_time, 's')}")
print(f"Waiting time: {show(waiting_time, 's')}")

# %% [markdown] tags=["result"]
# If you looked only at the trace of replica 1, you would see a collective of **24.5 s**, and you
# would blame the network. But **24.3 s** of that time is waiting. **In a collective, the worker
# that arrives last waits the least.** So suspect the network only if even that worker spends a
# large part of the step in the collective.
#
# All four workers of replica 0 arrive late, because a pipeline moves at the speed of its slowest
# stage. So the sync times show which replica is late, and the compute times show which of its
# workers is the straggler.
#
# Stages 1 and 2 of the other replicas wait for replica 0 in the reduce-scatter. The first and the
# last stage wait for replica 0 less directly. Follow replica 1 in the timeline:
#
# 1. The lane of stage 3 has a long gap, which ends just after stage 3 of replica 0 has finished
#    computing. So the last stages of all the replicas probably share one more collective, which
#    the trace does not record. The heat map of sync times leaves out the gap, so its last column
#    is pale. Most of the time in that column is a later, shorter wait in the reduce-scatter.
# 2. Stage 0 arrives at the all-reduce long before stage 3, and must wait there. So stage 0 waits
#    for stage 3, which waits for replica 0.
#
# The first green bar of stage 3 is its part of that all-reduce. Stage 3 arrives last, but the bar
# is almost 2 s long. This happens in only two of the eight steps that we have, and the trace does
# not say why. It is a small part of the step, so it cannot be the main cause of the slowdown.

# %% [markdown]
# ### How much does a straggler cost?
#
# A step cannot end before its slowest worker has finished. If we could spread the total compute
# time evenly over the workers, each would need only the mean time. The slowest worker's time
# divided by the mean is called the **load imbalance**:
#
# $$\text{imbalance} = \frac{\max_w T_w}{\operatorname{mean}_w T_w}$$
#
# Here $T_w$ is the compute time of worker $w$ in one step. An imbalance of 1 is perfect.

# %%
worker_times = job_a.compute_time[0]  # in step 0
slowest_time = worker_times.max()
mean_time = worker_times.mean()
imbalance = slowest_time / mean_time
print(f"Compute time of the slowest worker in step 0: {show(slowest_time, 's')}")
print(f"Mean compute time in step 0: {show(mean_time, 's')}")
print(f"Load imbalance of job A: {show(imbalance, 'x', 2)}")

# %% [markdown]
# The imbalance is **2.2**. So one worker out of sixteen makes a step take about twice as long as a
# balanced step would. This quick estimate is a little too high. A balanced step would still have a
# pipeline bubble and communication, so it would take longer than the mean compute time. The
# researchers made a more careful estimate, by simulating every operation of the job. They found
# that a step takes 1.97 times as long as it would without the straggler.

# %% [markdown]
# ## Job B: look for a pattern
#
# Job B has 2 replicas, each with 4 stages. Use the timeline's Play button, or press its Step button
# several times, to watch the microbatches move through the pipeline.

# %%
job_b = slow_job("B")
TimelineViewer(job_b.timeline(step=0))

# %%
figures.worker_map("Job B: mean compute time in a step (s)", job_b.compute_time)

# %%
guess("profiling.job-b")

# %% tags=["result"]
stage_times = job_b.compute_time.mean(axis=(0, 1))  # the mean over the steps and the replicas
for stage, stage_time in enumerate(stage_times):
    print(f"Compute time of stage {stage}: {show(stage_time, 'ms')}")

# %% [markdown] tags=["result"]
# The last stage computes for **1,346 ms**, and each of the others for **about 820 ms**. This is
# true in both replicas, which run on different GPUs, so a hardware fault is very unlikely. The job
# has **uneven stages**. That is common, because the last stage also computes the output layer and
# the loss, which are expensive if the vocabulary is large. Replacing a node would not help. The fix
# is to give the last stage fewer transformer layers.
#
# Why does the slow stage have the longest all-reduce in the timeline? That all-reduce joins it with
# stage 0. The backward pass goes from the last stage to the first, so stage 0 arrives last, and
# stage 3 waits for it. This is another reason to look for a straggler in the compute times.

# %% [markdown]
# **Your turn.** What is the load imbalance of job B in step 0?

# %%
imbalance_b = ...
your_turn("profiling.imbalance", imbalance_b)

# %% [markdown]
# ## Job C: look at each step
#
# Job C has 32 replicas, each with 2 stages. The timeline shows six of the replicas. The job has two
# problems. The first is the one that you found in job B: compare the lengths of the bars in stage 0
# and in stage 1. The second problem is new.

# %%
job_c = slow_job("C")
TimelineViewer(job_c.timeline(step=0, replicas=range(6)))

# %% [markdown]
# A mean over many steps can hide a problem, so this heat map has a column for each step. It shows
# only stage 0, so that we compare workers that hold the same layers.

# %%
first_stage = job_c.compute_time[:, :, 0]
figures.step_map("Job C: compute time of stage 0 (s)", first_stage)

# %%
guess("profiling.job-c")

# %% tags=["result"]
slowest_replicas = first_stage.argmax(axis=1)
step_imbalances = first_stage.max(axis=1) / first_stage.mean(axis=1)
print(f"Slowest replica in each step: {slowest_replicas.tolist()}")
print(f"Mean load imbalance of stage 0: {show(step_imbalances.mean(), 'x', 2)}")

# %% [markdown] tags=["result"]
# The slowest replica changes from step to step, and it computes **1.4 times** as long as the mean.
# A hardware fault would stay in one place. What changes in every step is the data.
#
# This job has **uneven sequences**. Each microbatch is filled with sequences of different lengths,
# up to a fixed number of tokens. But the work of attention grows with the square of a sequence's
# length. One sequence of $4s$ tokens needs work in proportion to $(4s)^2 = 16s^2$, while four
# sequences of $s$ tokens need only $4s^2$. So a microbatch with one long sequence takes longer than
# a microbatch with many short ones.
#
# With 32 replicas, some replica gets long sequences in almost every step. The fix is to distribute
# the sequences so that all the replicas get about the same amount of work.
#
# The three jobs give us a rule for reading heat maps:
#
# | What is slow | Where to look | The likely cause |
# |:--|:--|:--|
# | The same worker, in every step | Hardware | A faulty or throttled GPU |
# | The same stage, in every replica | Layers | Uneven stages |
# | A different replica in each step | Data | Uneven sequences |

# %% [markdown]
# ## What `nvidia-smi` and nccl-tests can tell you
#
# A trace shows *where* a job is slow. Two simpler tools help you to find out whether the hardware
# is the reason.
#
# ### `nvidia-smi` checks each GPU
#
# This command prints the clock frequency, the temperature and the `GPU-Util` of each GPU in a node:
#
# ```text
# nvidia-smi --query-gpu=index,clocks.sm,temperature.gpu,utilization.gpu --format=csv
# ```
#
# A GPU whose clock is far below that of its neighbors, in the same job, is being throttled. A high
# temperature slows a GPU only if it makes the GPU lower its clock, so check the clock first.
#
# [Lesson 11](11_gpu_architecture.py) explained that `GPU-Util` is the fraction of the time in which
# any kernel runs. A GPU that waits in a collective is running an NCCL kernel, so it counts as busy.
# The same is true of a pipeline stage that waits to receive data from its neighbor. So the healthy
# workers of job A would show a `GPU-Util` near 100%, just like the straggler, although they compute
# for less than half of the step.
#
# ### nccl-tests checks the links
#
# **nccl-tests** is NVIDIA's benchmark for collectives. Its program `all_reduce_perf` runs
# all-reduces and nothing else. No GPU arrives late, so the time is all transfer and no waiting.
#
# The program reports two bandwidths. The *algorithm bandwidth* is the size $M$ of the array divided
# by the time $T$. But in a ring of $n$ GPUs, each GPU sends $2 (n - 1) / n$ times the size of the
# array ([lesson 5](05_node.py)). The **bus bandwidth** includes this factor, so you can compare it
# with the bandwidth of a link in one direction:
#
# $$\text{BW}_\text{bus} = \frac{M}{T} \cdot \frac{2 (n - 1)}{n}$$
#
# We apply it to a measurement from lesson 5, on eight H100s that are connected by NVLink.

# %%
gpus = 8
size = 256 * MiB
measured_time = 1092 * us

algorithm_bandwidth = size / measured_time
bus_bandwidth = algorithm_bandwidth * 2 * (gpus - 1) / gpus
print(f"Algorithm bandwidth: {show(algorithm_bandwidth, 'GB/s')}")
print(f"Bus bandwidth: {show(bus_bandwidth, 'GB/s')}")
print(f"NVLink in one direction: {show(NVLINK.one_way, 'GB/s')}")

# %% [markdown]
# The bus bandwidth is **430 GB/s**, which is close to the limit of NVLink, so these links are
# healthy. Always test with a large array. With a small one, the time is mostly latency, and even a
# healthy link shows a low bandwidth.
#
# **Your turn.** You test the network with one GPU from each of 16 nodes. Each GPU has a link of
# 50 GB/s. An all-reduce of 4 GB takes 600 ms. What is the bus bandwidth?

# %%
test_bandwidth = ...  # in bytes per second
your_turn("profiling.bus-bandwidth", test_bandwidth)

# %% [markdown]
# Each tool answers a different question:
#
# | Tool | It can show | It cannot show |
# |:--|:--|:--|
# | `nvidia-smi` | A throttled GPU, or an idle one | Whether a busy GPU does useful work |
# | nccl-tests | A slow link | Whether your job waits for that link |
# | The trace of one rank | Idle time and exposed communication | Which rank it is waiting for |
# | The traces of all ranks | The straggler, and its pattern | Why a slow GPU is slow |

# %% [markdown]
# ## Check your understanding

# %%
ask("profiling.ours-exposed")

# %%
ask("profiling.ours-who-is-slow")

# %%
ask("profiling.ours-what-is-ruled-out")

# %% [markdown]
# ## Summary
#
# A trace divides a GPU's time into compute, exposed communication, memory copies and idle time.
# Idle time points to the host. Exposed communication points either to the network or to a
# straggler, because a collective's duration includes the time that it waits. To tell the two apart,
# compare the workers' compute times. The pattern of the slow workers then shows whether the cause
# is in the hardware, in the division of the layers, or in the data.
#
# ### Key terms
#
# | Term | Meaning |
# |:--|:--|
# | Trace | A profiler's record of when each operator and each kernel ran |
# | Timeline, lane | A picture of a trace, and its band for one thread, stream or worker |
# | Launch | The host's act of putting a kernel in a GPU's queue |
# | Stream | A queue of kernels that a GPU runs in order |
# | Rank | The number of one process, and so of one GPU, in a job |
# | Span | The time from the start of a GPU's first event to the end of its last |
# | Busy time | The time in which at least one of some kernels runs |
# | Idle time | The part of the span in which nothing runs on the GPU |
# | CPU-bound | Limited by how fast the host can launch kernels |
# | CUDA graph | A recorded sequence of kernels that the host launches as a whole |
# | Data loader | The code on the host that reads and prepares the input of each step |
# | Worker | The GPUs that run one pipeline stage of one replica |
# | Gradient sync | The collectives that add up the gradients at the end of a step |
# | Straggler | A GPU or a worker for which the others must wait |
# | Heat map | A table whose cells are colored by their values |
# | Load imbalance | The compute time of the slowest worker, divided by the mean |
# | Uneven stages | One pipeline stage has more work than the others |
# | Uneven sequences | The replicas have different work, because sequences differ in length |
# | nccl-tests | NVIDIA's benchmark for collectives |
# | Bus bandwidth | The bytes per second that each GPU sends during a collective |
#
# ### Key formulas
#
# | Quantity | Formula |
# |:--|:--|
# | Idle time | $T_\text{idle} = T_\text{span} - U(\text{all events})$ |
# | Exposed communication | $U(\text{compute and communication together}) - U(\text{compute})$ |
# | Step of $k$ kernels | $T_\text{step} \approx k \cdot \max(T_\text{launch},\ T_\text{kernel})$ |
# | Load imbalance | $\max_w T_w \,/ \operatorname{mean}_w T_w$ |
# | Bus bandwidth of an all-reduce | $\text{BW}_\text{bus} = (M / T) \cdot 2 (n - 1) / n$ |
#
# Here $U$ is the busy time, $T_w$ is the compute time of worker $w$, $M$ is the size of the array
# in bytes, $T$ is the time of the all-reduce, and $n$ is the number of GPUs.
#
# ### Further reading
#
# - The PyTorch documentation of [`torch.profiler`](https://docs.pytorch.org/docs/stable/profiler.html).
#   It lists the profiler's options, such as recording the shapes of tensors.
# - Lin et al., ["Understanding Stragglers in Large Model Training Using What-if
#   Analysis"](https://arxiv.org/abs/2505.05713) (2025). It studies five months of training jobs at
#   ByteDance. Jobs A, B and C were published with it, under the Apache 2.0 license.
# - NVIDIA, ["Performance reported by NCCL
#   tests"](https://github.com/NVIDIA/nccl-tests/blob/master/doc/PERFORMANCE.md). It derives the bus
#   bandwidth of each collective.
# - Meta's [Holistic Trace Analysis](https://github.com/facebookresearch/HolisticTraceAnalysis)
#   analyzes the traces of many ranks. Our two profiler traces come from it, under the MIT license.
#
# **Next:** In [lesson 14c](14c_incidents.py), you choose the evidence yourself, and diagnose jobs
# that have just slowed down. Before that, you can practice with the
# [exercises](../exercises/14b_profiling.py) ([solutions](../solutions/14b_profiling.py)).
