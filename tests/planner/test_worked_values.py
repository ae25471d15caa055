"""Every component of time and memory, worked by hand on a toy with round numbers.

The last test swaps each arithmetic operator of the formulas in turn, and a worked value must fail.

The toy has 4 layers of 8 million weights, and a table of 1 million at each end. Its chip multiplies
at 1e12 FLOP/s and reads 1e10 B/s. A link gives 1e9 B/s among four chips, and 1e8 B/s beyond.
"""

import ast
import inspect
import math
from dataclasses import replace

import pytest
from pytest import approx

from mlinfra.catalog import DGX_H100, H100, MI300X, Accelerator, Model
from mlinfra.formats import BF16, FP8, FP32
from mlinfra.napkin import (
    activations,
    collectives,
    cost,
    experts,
    kernels,
    memory,
    power,
    reliability,
    serving,
    traffic,
    training,
    tuning,
)
from mlinfra.planner import Job, Layout, Server, finetune
from mlinfra.planner.finetuning import memory as finetuning_memory
from mlinfra.planner.finetuning import step_time as finetuning_time
from mlinfra.planner.finetuning.constants import FinetuningConstants
from mlinfra.planner.hardware import matmul_rate, small_kernel_slowdown
from mlinfra.planner.serving import batching, forward_pass
from mlinfra.planner.serving.constants import ServingConstants
from mlinfra.planner.serving.forward_pass import (
    ForwardBatch,
    continuous_pass_time,
    static_pass_time,
)
from mlinfra.planner.serving.server import ReplicaLayout
from mlinfra.planner.training import layer_time, step_time
from mlinfra.planner.training import memory as training_memory
from mlinfra.planner.training.constants import TrainingConstants

SHARE = matmul_rate(Accelerator("unit", dense_peaks={BF16: 1}), BF16)  # of unmeasured silicon
CHIP = Accelerator(
    "toy", dense_peaks={BF16: 1e12 / SHARE, FP8: 2e12 / SHARE}, bandwidth=1e10, capacity=1e12
)
LINKS = traffic.Links(4, lambda group: 1e9, 1e8)
DENSE = Model("toy", layers=4, hidden=1000, heads=10, ffn=2000, vocab=1000, gated=False)
# Half of its layers have 8 experts of 2 million weights, of which a token picks 2.
SPARSE = DENSE.but(experts=8, experts_per_token=2, ffn=1000, dense_layers=2, dense_ffn=2000)
H100_RATE = 794.5e12
T = TrainingConstants(
    matmul_efficiency=0.5,
    attention_efficiency=0.25,
    stock_attention_efficiency=0.2,
    stock_attention_ceiling=0.5e12 / H100_RATE,
    activation_trips=6,
    score_trips=9,
    cast_trips=3,
    launch_time=1e-3,
    overlap=0.4,
    dp_exposed=0.25,
    straggler_loss=0.01,
    dp_overlap=0.5,
    routing_trips=5,
    expert_bias_trips=15,
    routing_host_time=0.2,
    expert_half_rows=100,
    expert_half_width=250,
    expert_launch_time=0.01,
)
S = ServingConstants(
    bandwidth_efficiency=0.5,
    matmul_efficiency=0.25,
    activation_trips=3,
    kv_reread_exponent=0.5,
    launch_time=1e-3,
    collective_latency=1e-4,
    request_time=2e-5,
    python_request_time=3e-5,
    python_step_time=7e-4,
    prefill_attention_efficiency=0.2,
    extra_launch_time=3e-4,
    decode_attention_efficiency=0.1,
    dequantization_rate=2e12 / H100_RATE,
    expert_dequantization_rate=4e12 / H100_RATE,
    expert_skew=0.5,
    routing_trips=6,
    expert_half_width=250,
    cuda_graph_factor=0.6,
    eager_launch_time=0.5,
    scheduling_overlap=0.3,
    local_bandwidth_efficiency=0.2,
    local_matmul_efficiency=0.125 * SHARE,
    local_launch_time=2e-4,
    local_expert_launch_time=5e-4,
    apple_launch_factor=3,
    early_launch_time=0.7,
    early_request_time=9e-4,
)


def step(layout, model=DENSE, **options):
    """A step of 8 sequences of 1,000 tokens."""
    job = Job(model, CHIP, sequence=1000, global_batch=8, **options)
    job.links = LINKS
    return step_time.step_time(job, Layout(**layout), T).terms


def server(model=DENSE, chip=CHIP, **options):
    found = Server(model, chip, **options)
    found.links = LINKS
    return found


def exposed(communication, cover):
    return communication**2 / (communication + cover)


def test_a_dense_step():
    terms = step({"dp": 2, "zero": 1})  # four microbatches each
    worked = {
        "matmuls": 4 * 1000 * 6 * (32e6 + 1e6) / 5e11,
        "attention": 4 * 4 * 3.5 * (1000 * 500.5 * 4000) / 1.25e11,
        # 24,000 bytes of activations a token and layer, 2,000 of logits, 34.008 million weights.
        "memory traffic": 4 * (6 * (4 * 24e6 + 2e6) + 8 * 34.008e6) / 1e10,
        "kernel launches": 4 * 4 * 1e-3,
        "DP communication": 0.25 * 2 * 68.016e6 / 2 / 1e9,
        "optimizer": 28 * 34.008e6 / 2 / 1e10,
    }
    worked["stragglers"] = 0.01 * sum(worked.values())
    assert {name: seconds for name, seconds in terms.items() if seconds} == approx(worked)


def test_larger_microbatches_and_more_gpus():
    terms = step({"dp": 4, "micro_batch": 2})
    assert terms["matmuls"] == approx(2000 * 6 * 33e6 / 5e11)
    assert terms["stragglers"] == approx(0.02 / 1.02 * sum(terms.values()))


def test_attention_by_kernel():
    stock, unfused = step({"tp": 2}, kernels="stock"), step({"tp": 2}, fused_attention=False)
    assert stock["attention"] == approx(32 * 3.5 * 2.002e9 / 2 / (0.5e12 * 0.5 * 0.2))
    assert unfused["attention"] == approx(32 * (3 * 4e9 / 5e11 + 9 * 20e6 / 1e10) / 2)


def test_fp8_spares_the_head_and_adds_casts():
    wide, narrow = step({}), step({}, precision="fp8")
    assert narrow["matmuls"] == approx(8000 * 6 * (32e6 / 1e12 + 1e6 / 5e11))
    assert narrow["memory traffic"] - wide["memory traffic"] == approx(32 * 3 * 24e6 / 1e10)


def test_recomputation():
    matmuls, attention, moving = 0.032, 0.016016, 0.0048  # one layer, forward
    for how, seconds in [("full", 0.052816), ("half", 0.026408), ("selective", attention)]:
        assert step({"recompute": how})["recomputation"] == approx(32 * seconds)
    by_operator = step({"recompute": "selective"}, kernels="stock")
    assert by_operator["recomputation"] == approx(32 * (matmuls + moving) / 2)


def test_tp_communication():
    # A pass has two all-reduces of 2 MB, which each send 2 MB, beside 16 ms of matmuls.
    assert step({"tp": 2})["TP communication"] == approx(32 * 2 * exposed(0.004, 0.4 * 0.016))
    again = step({"tp": 2, "recompute": "full"}, precision="fp8")
    assert again["TP communication"] == approx(32 * 3 * exposed(0.003, 0.4 * 0.008))
    # Two of the four layers leave their MLP's all-reduce to the experts, and add a router.
    sparse = step({"tp": 2}, SPARSE)
    assert sparse["TP communication"] == approx(32 * 2 * exposed(0.003, 0.4 * 0.016008))


def test_cp_communication():
    # Each of two GPUs lacks half of 2 MB of keys and values. Attention takes a quarter of 56 ms.
    terms = step({"tp": 2, "cp": 2})
    assert terms["CP communication"] == approx(32 * exposed(3 * 1e6 / 1e9, 0.4 * 0.014014))
    assert terms["DP communication"] == approx(0.25 * 2 * (2 * 17.008e6) / 2 / 1e9)


def test_a_pipeline():
    terms = step({"pp": 2, "tp": 2, "virtual_stages": 2})
    before = sum(terms[name] for name in list(terms)[:7])
    assert terms["matmuls"] == approx(8000 * 6 * (16e6 + 1e6) / 2 / 5e11)  # the last stage
    assert terms["PP communication"] == approx(exposed(8 * 2 * 2 * 1e6 / 1e9, 0.4 * before))
    assert terms["pipeline bubble"] == approx((before + terms["PP communication"]) / (8 * 2))
    uneven = step({"pp": 3})  # two layers outweigh one and the head
    assert uneven["matmuls"] == approx(8000 * 6 * 16e6 / 5e11)
    wordy = step({"pp": 3}, DENSE.but(vocab=20_000))  # but not one and this head
    assert wordy["matmuls"] == approx(8000 * 6 * (8e6 + 20e6) / 5e11)


def test_dp_communication_that_outlasts_its_cover():
    terms = step({"dp": 8, "zero": 3})
    gather = 68.016e6 * (3 / 4 / 1e9 + 1 / 4 / 2 / 1e8)
    busy = 0.396 + 0.224224 + 0.0860064 + 0.004
    assert terms["DP communication"] == approx(max(0.25 * 3 * gather, 3 * gather - 0.5 * busy))
    job = Job(DENSE, CHIP, sequence=1000, global_batch=8)
    job.links = LINKS
    parameters = training_memory.StageParameters(dense=1e9, experts=0)
    slow = step_time.exposed_dp_time(job, Layout(dp=2, zero=3), parameters, 0.5, T)
    assert slow == approx(3 * 4 * 1.0 - 0.5 * 4 * 0.5)


def test_frozen_weights_need_no_gradient_and_travel_less():
    job = Job(DENSE, CHIP, sequence=1000, global_batch=8)
    job.links = LINKS
    job.trained_fraction = 0.1
    job.frozen_bytes = 0.5
    terms = step_time.step_time(job, Layout(dp=2, zero=3), T).terms
    assert terms["matmuls"] == approx(4 * 1000 * 2 * 2.1 * 33e6 / 5e11)
    assert terms["DP communication"] == approx(0.25 * 4 * 34.008e6 * (3 * 0.2 + 2 * 0.5) / 2 / 1e9)
    assert terms["optimizer"] == approx(28 * 3.4008e6 / 2 / 1e10)


def test_experts_in_training():
    job = Job(SPARSE.but(expert_bias=True), CHIP, sequence=1000, global_batch=8)
    job.links = LINKS
    layout = Layout(tp=2, dp=4, ep=4, recompute="full")
    routed = 4 * 500 * 4e6 / 5e11  # four forward passes' worth, in the mean layer
    worked = {
        "routing": 0.5 * (500 * 2 * 2 * 2000) * (5 + 15) / 1e10,
        "small experts": routed * (100 / 1000 + 250 / 500),  # 8,000 choices among 8 experts
        "imbalance": routed * math.sqrt(2 * math.log(4) * (0.02 * 4 / 8 + 4 / 8000)),
    }
    work = 0.1 + sum(worked.values())
    waiting = 0.5 * (math.hypot(work, 0.2) - work + 2 * 0.01)
    exchange = 1e6 * 1.5 * 0.5 / 1e8  # a token needs 1.5 of two nodes, half of them remote
    worked["kernel launches"] = waiting
    worked["EP communication"] = exposed(0.5 * 2 * 3 * exchange, 0.4 * (work + waiting))
    assert layer_time.expert_overhead(job, layout, 500, 0.1, T) == approx(worked)
    piped = layer_time.expert_overhead(job, replace(layout, pp=2), 500, 0.1, T)
    assert piped["EP communication"] == approx(exposed(3 * exchange, work + waiting))


def test_a_step_with_experts():
    terms = step({"tp": 2, "dp": 4, "ep": 2, "zero": 1}, SPARSE, routing="balanced")
    assert terms["imbalance"] == 0
    assert terms["routing"] == approx(2 * 4 * 0.5 * (500 * 2 * 2 * 2000) * 5 / 1e10)
    dense, routed = 13.016e6, 8e6  # weights on a GPU
    gathers = 2 * dense * (1 / 2 / 1e9 + 1 / 2 / 2 / 1e8) + 2 * routed / 2 / 1e8
    assert terms["optimizer"] == approx(28 * (dense / 4 + routed / 2) / 1e10)
    assert terms["DP communication"] == approx(0.25 * 2 * gathers)


def test_a_dense_pass():
    grouped = DENSE.but(heads=8, kv_heads=2, head_dim=125)  # 6.5 million weights a layer
    terms = static_pass_time(server(grouped), ReplicaLayout(2), ForwardBatch(10, 500, 200, 100), S)
    weights = 2 * 27.009e6 / 2 / 5e9
    arithmetic = (210 * 52e6 + 12 * 2e6) / 2 / 2.5e11
    reading = 10 * (4 * 500 * 500) * 2 / 5e9  # a cache that four heads share is read twice
    assert terms == approx(
        {
            "weights": weights,
            "matmuls": math.hypot(weights, arithmetic) - weights,
            "attention": reading + 2 * (4 * 100 * 50.5 * 4000) / (2e12 * 0.25 * 0.2),
            "activations": 4 * 3 * 210 * 2 * ((2500 + 4000) / 2 + 4000) / 5e9,
            "kernel launches": 4e-3,
            "TP communication": 4 * 2 * (1e-4 + 210 * 2000 / 1e9),
            "scheduling": 7e-4 + 12 * (2e-5 + 3e-5),
        }
    )


def test_a_latent_cache_is_bound_by_arithmetic():
    latent = DENSE.but(heads=100, head_dim=10, kv_rank=96, rope_dim=4)
    one = server(latent, weights="fp8", cache="fp8")
    terms = static_pass_time(one, ReplicaLayout(), ForwardBatch(10, 500), S)
    flops = 10 * 4 * 500 * 2 * 100 * (100 + 96)
    assert terms["attention"] == approx(flops / (1e12 * 4 / 3 * 0.25 * 0.1))
    assert terms["kernel launches"] == approx(4 * (1e-3 + 3e-4))
    assert terms["TP communication"] == 0


def test_dequantization_and_a_local_engine():
    packed = server(weights="int4", arithmetic="fp8")
    seconds = math.hypot(1e9 / (2e12 * 0.25), 1e9 / (4e12 * 0.25))
    assert forward_pass.matmul_time(
        packed, 1e9, S.matmul_efficiency, S.dequantization_rate
    ) == approx(seconds)
    local = static_pass_time(server(engine="llama.cpp"), ReplicaLayout(2), ForwardBatch(1, 500), S)
    weights = 2 * 33.009e6 / 2e9  # its GPUs take turns
    assert local["weights"] + local["matmuls"] == approx(math.hypot(weights, 66e6 / 1.25e11))


def test_scheduling():
    def scheduling(engine, copies):
        layout = ReplicaLayout(copies, attention_dp=copies)
        batch = ForwardBatch(10 * copies, 500)
        return forward_pass.scheduling_time(server(engine=engine), layout, batch, S)

    assert scheduling("compiled", 4) == approx(40 * 2e-5)
    assert scheduling("python", 32) == approx(80 * 2e-5 + 7e-4 + 10 * 3e-5)


def test_experts_in_serving():
    terms = forward_pass.expert_time(server(SPARSE), ReplicaLayout(4, 2, 4), 3, 5e9, S)
    touched = 1 - 0.75 / (1 + 0.5 * 2 * math.log(4 / 3)) ** 2
    every, arithmetic = 64e6 / 4 / 5e9, 3 * 16e6 / 4 / 2.5e11 * (1 + 250 / 500)
    mean = math.hypot(touched * every, arithmetic)
    busiest = 1 + math.sqrt(2 * math.log(2) * (0.5 * 2 / 8 + 2 / 6))
    assert terms == approx(
        {
            "weights": touched * every,
            "matmuls": mean - touched * every,
            "routing": 2 * 6 * (6 * 2000 / 2) / 5e9,
            "imbalance": math.hypot(min(busiest * touched, 1) * every, busiest * arithmetic) - mean,
            "EP communication": 2 * 2 * (1e-4 + 1500 * 2 * 1.5 * 3 / 4 / 1e9),
        }
    )


def test_wide_expert_parallelism_is_kept_as_even_as_narrow():
    wide = server(SPARSE.but(experts=64))
    terms = forward_pass.expert_time(wide, ReplicaLayout(16, 16, 16), 1e6, 1e20, S)
    busiest = 1 + math.sqrt(2 * math.log(16) * (0.25 * 16 / 64 + 16 / 2e6))
    assert terms["imbalance"] / terms["matmuls"] == approx(busiest - 1)


def test_copies_of_attention_share_out_the_requests_but_not_the_experts():
    one, spread = server(SPARSE), ReplicaLayout(4, 4, 4)
    terms = static_pass_time(one, spread, ForwardBatch(40, 500, 400, 100), S)
    alone = static_pass_time(one, ReplicaLayout(), ForwardBatch(10, 500, 100, 100), S)
    routed = forward_pass.expert_time(one, spread, 440, 5e9, S)
    assert terms["attention"] == approx(alone["attention"])
    assert terms["weights"] == approx(2 * 25.025e6 / 5e9 + routed["weights"])
    assert terms["kernel launches"] == approx(4e-3 + 2 * 3e-4)
    flops = 110 * 2 * 24.016e6 + 11 * 2e6
    assert forward_pass.dense_matmul_time(one, ForwardBatch(10, 500, 100, 100), S) == approx(
        flops / 2.5e11
    )
    assert ForwardBatch(2, 500).per_attention_copy(4).decode_requests == 1


def test_experts_wait_longer_for_small_kernels_on_silicon_with_a_poor_best_matmul():
    rough = SHARE / (668.4 / 1300)
    assert (small_kernel_slowdown(MI300X), small_kernel_slowdown(H100)) == approx((rough, 1))
    terms = static_pass_time(server(SPARSE, MI300X), ReplicaLayout(2), ForwardBatch(1, 500), S)
    assert terms["kernel launches"] == approx(rough * 4.6e-3)
    assert terms["TP communication"] == approx(4 * 2 * (rough * 1e-4 + 2000 / 1e9))


def test_a_server_s_step():
    one, faster = server(), replace(S, launch_time=6e-4, collective_latency=6e-5)
    plain = static_pass_time(one, ReplicaLayout(2), ForwardBatch(10, 500), faster)
    working = sum(plain.values()) - 1.2e-3
    replayed = continuous_pass_time(one, ReplicaLayout(2), ForwardBatch(10, 500), S)
    assert replayed == approx(plain | {"scheduling": exposed(1.2e-3, 0.3 * working)})
    mixed = continuous_pass_time(one, ReplicaLayout(2), ForwardBatch(10, 500, 100, 100), S)
    assert sum(mixed.values()) == approx(4 * 0.5 + exposed(1.25e-3, 0.3 * 4 * 0.5))


def test_a_pass_with_a_cached_prefix():
    work = ForwardBatch(10, 500, 200, prompt=300, cached_prefix=200)
    assert (work.tokens, work.prompts, work.requests) == (210, 2, 12)
    pairs = (300 * 301 - 200 * 201) / 2
    decode = 10 * (4 * 500 * 4000) / (1e12 * 0.25 * 0.1)
    prefill = 2 * 4 * pairs * 4000 / (1e12 * 0.25 * 0.2)
    assert forward_pass.attention_time(server(), 1, work, 1e20, S) == approx(decode + prefill)


def test_an_early_server_s_step():
    early = server(engine="vLLM 0.5.4")
    for work, passes in ((ForwardBatch(10, 500), 1), (ForwardBatch(10, 500, 200, 100), 2)):
        terms = continuous_pass_time(early, ReplicaLayout(), work, S)
        scheduling = 7e-4 + work.requests * (2e-5 + 3e-5 + 9e-4)
        assert sum(terms.values()) == approx(passes * 4 * 0.7 + scheduling)


def test_llama_cpp_on_a_geforce_card_and_on_a_mac():
    geforce = CHIP.but(dense_peaks={BF16: 2e12, "fp32": 1e12}, compute_capability=8.6)
    assert forward_pass.local_matmul_peak(geforce) == 4e12
    mac = server(SPARSE, CHIP.but(vendor="Apple"), engine="llama.cpp")
    terms = static_pass_time(mac, ReplicaLayout(), ForwardBatch(1, 500), S)
    assert terms["kernel launches"] == approx(3 * (4 * 2e-4 + 2 * 5e-4))


def test_short_prompts_sometimes_share_a_step():
    # Each of four prompts falls into one of 10 steps. Twenty of 48 tokens need 9.6 steps.
    one, alone = server(chunk=100), ReplicaLayout()
    assert batching.continuous_batching(one, alone, 4, 60, 10, S).prefill_passes == 4
    assert batching.continuous_batching(one, alone, 4, 20, 10, S).prefill_passes == approx(3.439)
    assert batching.continuous_batching(one, alone, 20, 48, 10, S).prefill_passes == approx(9.6)


def test_schedules():
    one, spread = server(SPARSE, chunk=100), ReplicaLayout(2, 2, 2)
    static = batching.static_batching(one, spread, 8, 250, 40, S)
    assert static.prefill == static_pass_time(one, spread, ForwardBatch(0, 1, 2000, 250), S)
    assert static.decode == static_pass_time(one, spread, ForwardBatch(8, 270), S)
    assert static.components["weights"] == approx(
        static.prefill["weights"] + 39 * static.decode["weights"]
    )

    # A prompt takes 3 steps and its answer 39 more. Each copy has 4 requests, so 12 mixed steps.
    found = batching.continuous_batching(one, spread, 8, 250, 40, S)
    work = ForwardBatch(8 * 39 / 42, 270, 2000 / 12, 250)
    assert (found.prefill_passes, found.decode_passes) == (12, 30)
    assert found.prefill == approx(continuous_pass_time(one, spread, work, S))
    mixed, plain = sum(found.prefill.values()), sum(found.decode.values())
    assert found.tpot == approx((9 * mixed + 30 * plain) / 39)
    assert sum(found.components.values()) == approx(12 * mixed + 30 * plain)


def test_a_cached_prefix_needs_no_prefill():
    one, alone = server(chunk=100), ReplicaLayout()
    static = batching.static_batching(one, alone, 8, 250, 40, S, cached=150)
    assert static.prefill == static_pass_time(one, alone, ForwardBatch(0, 1, 800, 250, 150), S)

    # The 100 new tokens of each prompt fill one pass. All 250 would need three.
    assert batching.continuous_batching(one, alone, 4, 250, 40, S, cached=150).prefill_passes == 4


def test_formulas_that_the_toy_does_not_reach():
    assert serving.steps_per_batch(100, 250, 40, 100) == (250, 250)  # prompts fill every step
    assert serving.interrupted_time(0.02, 0.12, rate=4, backlog=0.1) == approx(0.05)
    assert serving.interrupted_time(0.02, 0.12, rate=20) == approx(0.12)
    assert serving.queue_wait(rate=3, service=0.25) == approx(0.375)
    assert traffic.data_traffic(5, 2, 8) == 45
    assert traffic.expert_traffic(LINKS, 1e6, 2, 12) == approx(1e6 * 5 / 3 * 2 / 3 / 1e8)
    assert traffic.pipeline_traffic(LINKS, 1e6, 2, 8) == approx(0.02)
    slow = replace(LINKS, inside_latency=1e-3, between_latency=1e-2)
    assert slow.gather(12e6, 6, 2) == approx(6e6 / 1e9 + 1e-3 + 2 * (2e6 / 1e8 + 1e-2))
    assert kernels.cache_reads(32, 2) == 64


def held(layout, model=DENSE, chip=CHIP, **options):
    """The memory of a step of 16 sequences of 1,000 tokens."""
    job = Job(model, chip, sequence=1000, global_batch=16, **options)
    return training_memory.training_memory(job, Layout(**layout)).terms


def test_the_memory_of_a_step():
    wordy = DENSE.but(vocab=20_000, norm_vectors=2, positions=100)
    job = Job(wordy, CHIP, sequence=1000, global_batch=16)
    job.trained_fraction = 0.1
    job.frozen_bytes = 0.5
    job.extra_saved_bytes = 1000
    layout = Layout(tp=2, cp=2, pp=2, dp=2, micro_batch=2, zero=3, recompute="half")
    weights = 2 * (4e6 + 4000) + 10e6  # half of two layers and of a table, and whole norms
    layer = 1000 * (24_000 + 1000) / 2
    saved = (layer + 1e6) / 2  # every other layer keeps only its input
    assert training_memory.training_memory(job, layout).terms == approx(
        {
            "weights": 2 * 0.1 * weights / 4,
            "gradients": 2 * 0.1 * weights / 4,
            "master weights": 4 * 0.1 * weights / 4,
            "Adam moments": 8 * 0.1 * weights / 4,
            "activations": 2 * 2 * saved,  # two microbatches in two layers
            "logits": (2 + 4) * 10e6 - 2 * saved,  # the last stage holds one microbatch fewer
            "workspace": layer + 2 * 2e6 + (0.2 + 2 * 0.7) * weights / 2,
        }
    )
    tuned = finetune(wordy, CHIP).job
    tuned.frozen_bytes = 0.5
    frozen = finetuning_memory.peak_tensors(tuned, layout)["frozen weights"]
    assert frozen == approx(0.5 * weights / 4)
    assert training_memory.fp32_copies(job, layout) == approx(4 * (3 * 10e6 + weights))


def test_fp32_gradients_and_software_with_no_overlap():
    assert held({}, fp32_gradients=True)["gradients"] == approx(2 * held({})["gradients"])
    job = Job(DENSE, CHIP, sequence=1000, global_batch=16, overlap=False)
    job.links = LINKS
    weights = held({})["weights"]
    all_reduce = 2 * LINKS.gather(weights, 2, 1)
    assert step_time.step_time(job, Layout(dp=2))["DP communication"] == approx(all_reduce)
    job.fp32_gradients = True
    assert step_time.step_time(job, Layout(dp=2))["DP communication"] == approx(1.5 * all_reduce)
    assert layer_time.exposed(1e-30, 0) == approx(0.5e-30, abs=0)


def test_activations_by_kernel():
    assert held({}, precision="fp8")["activations"] == approx(4 * (24e6 - 2e6 - 2e6))
    assert held({"tp": 2}, fused_attention=False)["activations"] == approx(4 * (24e6 + 40e6) / 2)
    without_scores = held({"recompute": "selective"}, fused_attention=False)
    assert without_scores["activations"] == approx(4 * 24e6)
    assert held({"recompute": "selective"}, kernels="stock")["activations"] == approx(4 * 12e6)
    assert held({"pp": 2, "virtual_stages": 2})["activations"] == approx(2.5 * 2 * 24e6)
    assert activations.mlp_width(SPARSE.but(shared_experts=1)) == (3000 + 2000) / 2


def test_the_memory_of_experts():
    terms = held({"tp": 2, "dp": 4, "ep": 2, "zero": 2}, SPARSE)
    dense, routed = 13.016e6, 8e6
    assert terms["weights"] == approx(2 * (dense + routed))
    assert terms["gradients"] == approx(2 * (dense / 4 + routed / 2))
    assert terms["workspace"] == approx(12e6 + 2 * 2e6 + 2 * (dense + routed) / 4)


def test_fp32_copies_fill_only_the_room_to_spare():
    assert held({}, kernels="stock")["FP32 copies"] == approx(12e6)
    snug = held({}, chip=CHIP.but(capacity=750e6), kernels="stock")
    assert sum(snug.values()) == approx(675e6 - 1, abs=0.01)


def test_what_adapters_and_unfused_kernels_save():
    assert tuning.adapter_parameters(1000, 2000, 4) == 12_000
    assert tuning.frozen_bytes_saved(DENSE, [1004, 2004], BF16, fused=False) == 2 * 992
    assert tuning.unfused_bytes(DENSE, BF16, frozen=False, mlp=FP32) == 2000 * 4 + 2000 * 2
    gated = DENSE.but(gated=True)
    assert tuning.unfused_bytes(gated, BF16, frozen=True, mlp=FP32) == 2000 * 2 + 2000 * 8


def test_the_memory_of_fine_tuning():
    work = {"sequence": 500, "batch": 2, "accumulation": 1}
    terms = finetune(DENSE, CHIP, method="full", **work).memory.terms
    worked = {
        "frozen weights": 0,
        "trained weights": 2 * 34.008e6,
        "gradients": 2 * 34.008e6 - 8e6 - 14e6,  # they take the room of activations and logits
        "optimizer": 12 * 34.008e6,
        "activations": 4 * 2e6,
        "workspace": 32e6 + 8e6 - 14e6,  # an unfused layer, and three of its gradients
        "logits": 2e6,
        "FP32 logits": 12e6,
    }
    assert terms == approx(worked | {"runtime": 0.75 * 2**30 + 0.1 * sum(worked.values())})
    savings = {"step_in_backward": True, "chunked_loss": True, "offload": "optimizer"}
    lean = finetune(DENSE, CHIP, method="full", **work, **savings).memory
    assert lean["gradients"] == approx(2 * 34.008e6 / 4)
    assert lean["optimizer"] == approx(12 * 34.008e6 * 2 / 4)
    assert lean["FP32 logits"] == approx(12e6 / 16)
    assert lean["logits"] == approx(2e6 / 16)
    long = finetune(DENSE, CHIP, sequence=2**17, gpus=2, **savings | {"accumulation": 1}).memory
    assert long["logits"] == approx(2048 * 1000 * 2)
    assert long["activations"] == approx(2 * 4 * 2**17 * 2000)  # FSDP holds each input twice
    assert long["runtime"] == approx(1.75 * 2**30 + 0.1 * (long.total - long["runtime"]))
    short = finetune(DENSE.but(vocab=10_000), CHIP, method="full", **work).memory
    assert short["workspace"] == 0  # The running layer and its gradients reuse the loss's memory.
    split = finetuning_memory._gradient_bytes(Job(DENSE, CHIP, sequence=500), Layout(tp=2))
    assert split == approx(250 * 4000 * 2)
    assert finetune(DENSE, CHIP, method="qlora", **work).memory["activations"] == approx(4 * 4e6)


def test_what_everyday_software_adds_to_a_step():
    choices = {"method": "qlora", "rank": 10, "targets": "up", "offload": "optimizer activations"}
    job = finetune(DENSE, CHIP, sequence=500, accumulation=8, **choices).job
    job.links = LINKS
    layout = Layout(tp=2, pp=2, micro_batch=2, recompute="full")  # 4 microbatches in 2 layers
    k = FinetuningConstants(unfused_trips=5, unfused_launch_time=0.1, dequantization_trips=7)
    terms = finetuning_time.finetuning_time(job, layout, k).terms
    # A token adds 4,000 bytes for its norms and 4,000 for an FP32 MLP. Freezing spares 4,000
    # numbers, of which the adapter keeps 1,010.
    layer = 1000 * (24_000 + 8000 - 2 * 2990) / 2
    assert terms["dequantization"] == approx(8 * 3 * (2 * 32e6 / 4) * 7 / 1e10)
    assert terms["unfused operations"] == approx((8 * layer * 4 / 3 + 4 * 2e6) * 5 / 1e10)
    work = sum(list(terms.values())[:-2])
    assert terms["waiting for the host"] == approx(math.hypot(work, 8 * 3 * 0.1 * 2) - work)
    state = 12 * (4 * 30_000 / 34.009e6) * 8.504e6  # the trained share of a stage's weights
    assert terms["offloading"] == approx(2 * state / 25.6e9)


def test_a_run_s_work_failures_and_bills():
    assert training.flops(5, 7) == 210
    assert training.compute_time(600, 4, 10, 0.5) == 30
    assert training.mfu(600, 60, 4, 10) == 0.25
    assert reliability.fleet_mtbf(1000, 5) == 200
    assert reliability.checkpoint_bytes(10) == 140
    assert reliability.young_interval(4, 200) == 40
    kept = reliability.goodput(40, checkpoint_time=10, restart_time=20, mtbf=200)
    assert kept == approx(40 / (200 * math.exp(0.1) * (math.exp(0.25) - 1)))
    assert power.it_load(DGX_H100, 2).total == 2 * (8 * 700 + 2100)
    assert power.facility(1000, 1.5) == 1500
    assert cost.owning(600, 100, 0.5, 3) == 15
    assert cost.break_even(15, 100, 0.5, 3) == approx(600)
    assert cost.per_million_tokens(4, 3, 2e5) == approx(60)
    assert cost.replicas(10, 4) == 3


WORKED = [test for name, test in globals().copy().items() if name.startswith("test_")]
# The modules of terms, and from the others the functions that the planner calls.
TERMS = [step_time, layer_time, training_memory, forward_pass, batching]
TERMS += [finetuning_memory, finetuning_time, experts, kernels, serving, traffic]
TERMS += [activations, cost, reliability, tuning, memory.weight_bytes, memory.training_state]
TERMS += [collectives.transfer_time, collectives.all_gather_time, power.it_load, power.facility]
TERMS += [training.flops, training.compute_time, training.mfu, training.bubble_share]
SPOILED = {ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Div, ast.Div: ast.Mult}
SPOILED |= {ast.Pow: ast.Mult, ast.FloorDiv: ast.Mult}


def functions(module):
    """The module's functions, methods and properties, by the line that each starts on."""
    owners = [module, *(each for each in vars(module).values() if inspect.isclass(each))]
    found = (getattr(each, "fget", each) for owner in owners for each in vars(owner).values())
    own = (f for f in found if inspect.isfunction(f) and f.__code__.co_filename == module.__file__)
    return {function.__code__.co_firstlineno: function for function in own}


def codes(code):
    for constant in filter(inspect.iscode, code.co_consts):
        yield constant
        yield from codes(constant)


def caught():
    try:
        for test in WORKED:
            test()
    except Exception:
        return True
    return False


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("part", TERMS, ids=lambda part: part.__name__)
def test_any_wrong_operator_in_a_term_fails_a_worked_value(part, monkeypatch):
    assert not caught()
    module = inspect.getmodule(part)
    tree, known, survivors = ast.parse(inspect.getsource(module)), functions(module), []
    defined = [each for each in tree.body if isinstance(each, ast.FunctionDef | ast.ClassDef)]
    chosen = [each for each in defined if part is module or each.name == part.__name__]
    assert chosen
    for node in (node for each in chosen for node in ast.walk(each)):
        if type(getattr(node, "op", None)) in SPOILED:
            right, node.op = node.op, SPOILED[type(node.op)]()
            with monkeypatch.context() as patch:
                for code in codes(compile(tree, module.__file__, "exec")):
                    function = known.get(code.co_firstlineno)
                    if function and function.__name__ == code.co_name:
                        patch.setattr(function, "__code__", code)
                if not caught():
                    survivors.append(f"line {node.lineno}: {ast.unparse(node)}")
            node.op = right
    assert not survivors, survivors
