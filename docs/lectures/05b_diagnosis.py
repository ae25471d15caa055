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
# # Diagnosing a slow job
#
# This is lecture 5b, for lessons 14b and 14c.
#
# A training job is slower than it should be. How do we find out why?

# %%
from mlinfra import datasets
from mlinfra.course import guess
from mlinfra.course.lecture import answer, facts
from mlinfra.lessons.incidents.practice import practice_case
from mlinfra.lessons.profiling.figures import step_map, worker_map
from mlinfra.lessons.profiling.slow_jobs import slow_job
from mlinfra.tables import Table
from mlinfra.timeline import Timeline, read_trace, summarize
from mlinfra.units import hour, ms, s, show
from mlinfra.viz import plot
from mlinfra.viz.viewer import TimelineViewer

# %% [markdown]
# *Speaker, 2 min:* Until now, we have started from a specification and predicted a time. Today we
# work in the other direction. The first half uses recordings of real jobs, and in the second half
# the class solves simulated incidents.

# %% [markdown]
# ## The host launches kernels, and the GPU runs them
#
# - The **host** is the computer that holds the GPU. It **launches** each kernel: it puts the kernel
#   in a queue for the GPU, and continues without waiting.
# - Such a queue is a **stream**. The kernels of one stream run in order, but different streams can
#   overlap.
# - A **profiler** records when each kernel ran. Its recording is a **trace**.

# %% [markdown]
# *Speaker, 2 min:* PyTorch usually has one stream for computation, and another for communication.
# Lesson 14b has the few lines of code that record a trace.

# %% [markdown]
# ## Only communication that does not overlap costs time

# %%
example = Timeline("Three kernels on two streams")
example.add("stream 1", "backward", 4 * ms, start=0, kind="compute")
example.add("stream 2", "all-reduce", 4 * ms, start=3 * ms, kind="communication")
example.add("stream 1", "optimizer", 1 * ms, start=9 * ms, kind="compute")
plot.timeline(example)

# %% [markdown]
# > **In pairs.** How long is the **exposed communication**, in which no computation runs? How long
# > is the **idle time**, in which nothing runs?

# %%
exposed = example.busy_time() - example.busy_time(kind="compute")
idle = example.duration - example.busy_time()
facts({"Exposed communication": show(exposed, "s"), "Idle time": show(idle, "s")})

# %% [markdown]
# *Speaker, 4 min:* We cannot add up the durations of the kernels, because they overlap. The
# backward kernel hides the start of the all-reduce, so only 3 ms are exposed.

# %% [markdown]
# ## A trace shows how a real GPU spends a step
#
# Meta recorded a job that trains an image model on two A100s, with data parallelism.

# %%
guess("profiling.compute-share")

# %% tags=["result"]
answer("profiling.compute-share")

# %% [markdown]
# *Speaker, 4 min:* Most people will guess that the GPU computes almost all of the time. After the
# answer, collect ideas about what it does in the rest of the step.

# %% [markdown]
# ## A timeline shows where the GPU waits

# %%
trace = read_trace(datasets.path("ddp-2-a100"))
step = trace.steps[1]
gpu = trace.gpu.between(step.start, step.end)
TimelineViewer(gpu)

# %% [markdown]
# Each **lane** is one stream, and each bar is one kernel.

# %% [markdown]
# *Speaker, 4 min:* This is one step of that job. Zoom in on the start of the step with the plus
# button, until you can see single kernels. Ask what is between them. Nothing is, because the GPU is
# waiting for the next launch. Then find the all-reduces, which have their own stream.

# %% [markdown]
# ## An idle GPU is waiting for the host

# %%
summarize(gpu)

# %% [markdown]
# This job is **CPU-bound**: the GPU runs kernels faster than the host launches them.

# %% [markdown]
# *Speaker, 2 min:* Ask which component is the largest. A faster GPU or network would hardly help
# this job. Warn the class that the profiler itself slows the host down. They should compare the
# step time with and without it.

# %% [markdown]
# ## The slower of the host and the GPU sets the step time
#
# The host takes $T_\text{launch}$ to launch one kernel, and the GPU takes $T_\text{kernel}$ to run
# it. They work at the same time, so a step of $k$ kernels takes:
#
# $$T_\text{step} \approx k \cdot \max(T_\text{launch},\ T_\text{kernel})$$
#
# If $T_\text{launch}$ is the longer time, give the GPU more work for each launch.

# %% [markdown]
# *Speaker, 2 min:* While the GPU runs one kernel, the host launches the next. There are three ways
# to get more work from each launch: a larger batch, fused kernels and CUDA graphs. A CUDA graph
# is a sequence of kernels that is prepared once, and can then be started with a single launch.

# %% [markdown]
# ## In a large job, we must compare the workers
#
# A **worker** runs one pipeline stage of one replica. ByteDance published traces of three slow
# jobs, which we call A, B and C.

# %%
job_a = slow_job("A")
TimelineViewer(job_a.timeline(step=0))

# %% [markdown]
# *Speaker, 3 min:* This is one step of job A, which has four replicas with four stages each. In a
# gap, a worker waits for another worker. The step ends with the gradient sync, which adds up
# the gradients. Ask what looks suspicious. Many people will point to the long collectives.

# %% [markdown]
# ## A heat map shows each worker's compute time

# %%
worker_map("Job A: mean compute time in a step (s)", job_a.compute_time)

# %% [markdown]
# > **In pairs.** Is the slow part one cell, one row or one column?

# %% [markdown]
# *Speaker, 2 min:* A darker cell means a longer time. A row is a replica, and a column is a stage.
# Let the pairs describe the pattern before you show the possible causes.

# %% [markdown]
# ## Job A: the pattern points to the cause

# %%
guess("profiling.job-a")

# %% tags=["result"]
answer("profiling.job-a")

# %% [markdown]
# *Speaker, 2 min:* The same stage is fast in the other replicas, so the cause is in this one
# worker, which is a straggler. The authors slowed it down on purpose. In a real cluster, this
# pattern suggests a hardware fault.

# %% [markdown]
# ## A collective needs every worker to take part
#
# Each step of job A ends with collectives that add up the gradients of the replicas. A trace
# records how long they take on each worker.

# %%
guess("profiling.who-waits")

# %% tags=["result"]
answer("profiling.who-waits")

# %% [markdown]
# A worker first waits for the last one to arrive, and then the data is transferred:
# $T_\text{collective} = T_\text{waiting} + T_\text{transfer}$.

# %% [markdown]
# *Speaker, 4 min:* Take a vote. Many people expect the slow worker to be slow in the collectives
# too.

# %% [markdown]
# ## In a collective, the last worker to arrive waits the least

# %%
worker_map("Job A: mean time in gradient sync in a step (s)", job_a.sync_time)

# %% [markdown]
# Blame the network only if even the last worker spends a long time in the collective.

# %% [markdown]
# *Speaker, 3 min:* If you saw only the trace of a healthy worker, you would blame the network.
# Students may ask why the last column is pale. Go back to the timeline: those workers also wait, in
# a long gap. The trace records no operation there, so this map does not count that time.

# %% [markdown]
# ## Job B has a different pattern

# %%
worker_map("Job B: mean compute time in a step (s)", slow_job("B").compute_time)

# %% [markdown]
# > **In pairs.** What do the slow workers have in common?

# %% [markdown]
# *Speaker, 2 min:* This job has only two replicas. Again, let the pairs describe the pattern before
# you show the possible causes.

# %% [markdown]
# ## Job B: the pattern points to the cause

# %%
guess("profiling.job-b")

# %% tags=["result"]
answer("profiling.job-b")

# %% [markdown]
# *Speaker, 2 min:* The last stage also computes the output layer and the loss, which are expensive
# if the vocabulary is large. Two GPUs in the same position are unlikely to have the same fault, so
# replacing a node would not help. The fix is to give that stage fewer layers.

# %% [markdown]
# ## Job C: compare single steps

# %%
REPLICAS_SHOWN = 8  # The whole map does not fit a slide.
first_stage = slow_job("C").compute_time[:, :REPLICAS_SHOWN, 0]
step_map(f"Job C: compute time of stage 0 in the first {REPLICAS_SHOWN} replicas (s)", first_stage)

# %% [markdown]
# > **In pairs.** Which replica is the slowest in each step?

# %% [markdown]
# *Speaker, 1 min:* Job C has uneven stages too, but it also has a second problem, which a mean over
# the steps would hide. This map has only the first stage, with one column for each step.

# %% [markdown]
# ## Job C: now compare all the replicas

# %%
all_replicas = slow_job("C").compute_time[:, :, 0]
slowest = all_replicas.argmax(axis=1)
replica_3_times = all_replicas[:, 3]
facts(
    {
        "Replicas in the job": all_replicas.shape[1],
        "The slowest one in each step": ", ".join(map(str, slowest)),
        "Shortest time of replica 3": show(replica_3_times.min(), "s"),
        "Mean time of all the replicas": show(all_replicas.mean(), "s"),
    }
)

# %% [markdown]
# *Speaker, 1 min:* In the small map, replica 3 is often the slowest, so some people will blame its
# GPU. But a faulty GPU would be slow in every step. Replica 3 is sometimes faster than the mean.

# %% [markdown]
# ## Job C: the pattern points to the cause

# %%
guess("profiling.job-c")

# %% tags=["result"]
answer("profiling.job-c")

# %% [markdown]
# *Speaker, 2 min:* The work of attention grows with the square of a sequence's length. With many
# replicas, one of them gets long sequences in almost every step.

# %% [markdown]
# ## A straggler comes from hardware, layers or data
#
# | What is slow | The likely cause | The fix |
# |:--|:--|:--|
# | One worker, in every step | A faulty GPU | Replace the node |
# | One stage, in every replica | Uneven stages | Move layers |
# | A different replica in each step | Uneven sequences | Balance the data |
#
# A **straggler** is a slow worker for which the others wait. The **load imbalance** is the longest
# compute time, divided by the mean.

# %% [markdown]
# *Speaker, 2 min:* Ask the class to match jobs A, B and C to the rows. The load imbalance estimates
# how many times longer the step is than it would be with equal work. Leave this table on the board
# for the incidents.

# %% [markdown]
# ## Each tool answers a different question
#
# | Tool | It can show | It cannot show |
# |:--|:--|:--|
# | `nvidia-smi` | A throttled GPU | Whether the work is useful |
# | nccl-tests | A slow link | Whether the job waits for it |
# | One GPU's trace | Idle time | Which GPU it waits for |
# | All the traces | The straggler | Why that GPU is slow |

# %% [markdown]
# *Speaker, 3 min:* GPU-Util, which nvidia-smi prints, is the fraction of the time in which any
# kernel runs. That includes a collective that is only waiting. The benchmark nccl-tests runs
# collectives alone, so no GPU arrives late.

# %% [markdown]
# ## Diagnose an incident in four parts
#
# An **incident** is an unexpected slowdown or failure of a running job.
#
# 1. Work out how long a step should take.
# 2. Find where the extra time goes, and on which workers.
# 3. Confirm the cause with a second measurement.
# 4. Count the cost, apply a fix, and measure again.

# %% [markdown]
# *Speaker, 2 min:* An incident starts with a symptom, and our goal is its root cause. The cases
# that follow are simulated, and each has one misleading clue.

# %% [markdown]
# ## Case 1: an incident starts with a ticket

# %%
case_1 = practice_case(1)
case_1

# %% [markdown]
# > **In pairs.** What would you measure first?

# %% [markdown]
# *Speaker, 3 min:* Read the ticket aloud. Someone will want to replace the worker that it mentions.
# Ask what evidence we have for that. A large cluster reports small errors all the time, so a
# warning is only a hypothesis.

# %% [markdown]
# ## Case 1: compare the workers' times

# %%
WORKERS_SHOWN = 6  # The whole table does not fit a slide.


def excerpt(table, title, columns):
    """Return the named columns of a table, for the first workers only."""
    positions = [table.header.index(column) for column in columns]
    rows = [[row[position] for position in positions] for row in table.rows[:WORKERS_SHOWN]]
    return Table(title, columns, rows)


columns = ["Worker", "Replica", "Compute", "All-reduce", "Waiting for other stages"]
excerpt(case_1.worker_times(), "Seconds per step. Later workers are like worker 5.", columns)

# %% [markdown]
# *Speaker, 2 min:* All the workers have the same step time, because they wait for each other. Ask
# the class to find the row that differs.

# %% [markdown]
# ## Case 1: the times point to the cause

# %%
guess("incidents.which-worker")

# %% tags=["result"]
answer("incidents.which-worker")

# %% [markdown]
# *Speaker, 2 min:* The slow worker delays everyone. The other stages of its replica wait for its
# results, and the other replicas wait for it in the all-reduce.

# %% [markdown]
# ## Case 1: measure again to confirm

# %%
columns = ["Worker", "Lowest clock (MHz)", "Highest temperature (°C)", "GPU-Util"]
excerpt(case_1.clocks(), "The first workers' GPUs, from nvidia-smi", columns)

# %% [markdown]
# One GPU is hot, and has lowered its clock. `GPU-Util` does not show this.

# %% [markdown]
# *Speaker, 3 min:* Two independent measurements now agree, so we can replace the node. The worker
# that the ticket blamed is healthy.

# %% [markdown]
# ## One slow GPU wastes the time of all the others
#
# $$\text{lost time} = \text{GPUs} \times \text{slow steps} \times \text{extra time in each step}$$

# %%
gpus = 2048
slow_steps = 20_000
extra_time = 1.5 * s
facts(
    {
        "GPUs in a larger job": gpus,
        "Slow steps": slow_steps,
        "Extra time in each step": show(extra_time, "s"),
    }
)

# %% [markdown]
# > **On paper.** How many GPU-hours are lost?

# %%
lost_time = gpus * slow_steps * extra_time
facts({"Lost time": f"{lost_time / hour:,.0f} GPU-hours"})

# %% [markdown]
# *Speaker, 3 min:* The lost time keeps growing until someone acts, so this number tells us how
# urgent the fix is.

# %% [markdown]
# ## Case 2: another job has slowed down

# %%
case_2 = practice_case(2)
case_2

# %% [markdown]
# *Speaker, 1 min:* Read the ticket aloud, and write the rise of the step time on the board.

# %% [markdown]
# ## Case 2: read the log first
#
# The step time rose at step 17,500. The workers look alike.

# %%
case_2.log()

# %% [markdown]
# *Speaker, 2 min:* Ask what changed at the moment when the steps became longer. Give the class time
# to read every line.

# %% [markdown]
# ## Case 2: name the cause

# %%
guess("incidents.case-2")

# %% tags=["result"]
answer("incidents.case-2")

# %% [markdown]
# *Speaker, 2 min:* Training runs often raise their global batch on a schedule. A step now has a
# third more work, and its time has risen by less than a third. So the throughput has not fallen.

# %% [markdown]
# ## Summary: measure, compare and confirm
#
# - Short idle gaps between kernels point to the host.
# - Exposed communication points to the network or to a straggler. Compare the workers' compute
#   times to tell which.
# - Confirm a cause with a second measurement before you act.
#
# > **On paper.** Every worker but one has a very long all-reduce. Which worker do you examine?

# %% [markdown]
# *Speaker, 3 min:* Examine the worker with the short all-reduce, because the others are waiting for
# it. Lesson 14c has a third case, and generates as many practice cases as students want.
