"""Planning an inference service.

engines        the kinds of engine, their ages and their default limits
checkpoints    the form of the weights that an engine loads
memory         an engine's workspace
server         the model, its formats and its engine; how a replica uses its GPUs and memory
rules          why an engine would not start
forward_pass   the time of one forward pass
batching       the passes that answer a batch, under static or continuous batching
replica        the estimate for one replica at one batch size
latency        TTFT and TPOT when requests arrive at random and queue
bounds         the physical bounds of TTFT, TPOT and throughput
refusals       why there is no plan, and what would make the model fit
layouts        the layouts of a replica that would start and can hold a request
launch         the line that starts vLLM or llama.cpp
local          the plan for one user on their own machine
sizing         the fewest GPUs that meet a demand within its targets
service        the plan for a demand, or for the GPUs at hand
simulator/     a discrete-event simulator of replicas, and readers of recorded traffic
step_times     the time of each simulated step
replay         traffic on any number of replicas, and the fewest that meet the targets
tail           the simulated tail latency of a plan for a demand
trace_sizing   the layout and the replicas for a recorded trace
trace_plan     the plan for a recorded trace
ranking        the same plan on every accelerator
"""
