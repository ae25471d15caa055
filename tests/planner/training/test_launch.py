"""The printed flags are those under which the plan fits."""

import re

import pytest
from pytest import approx

from mlinfra import cli, planner
from mlinfra.errors import InputError
from mlinfra.planner.training.launch import megatron_launch, pipeline_layout
from mlinfra.units import show


def value_of(plan, flag):
    words = plan.launch.words
    return words[words.index(flag) + 1]


def test_the_flags_give_the_layout_and_the_16_bit_gradients_that_the_plan_counts():
    plan = planner.train("llama-3-70b", "h100", gpus=64, tokens="1T")
    layout = plan.step.layout
    assert int(value_of(plan, "--tensor-model-parallel-size")) == layout.tp
    assert int(value_of(plan, "--pipeline-model-parallel-size")) == layout.pp
    assert "--grad-reduce-in-bf16" in plan.launch.words
    assert plan.as_dict()["launch"]["line"] == plan.launch.line


def test_fp32_gradients_take_two_more_bytes_for_each_parameter():
    layout = planner.Layout(tp=4, pp=2, dp=8, virtual_stages=5, zero=1)
    step = planner.estimate(planner.Job("llama-3-70b", "h100", fp32_gradients=True), layout)
    assert step.memory.total == approx(91.3e9, rel=0.01)
    assert not step.fits
    in_16_bits = planner.estimate(planner.Job("llama-3-70b", "h100"), layout)
    assert show(step.memory.total, "B") in megatron_launch(in_16_bits).notes[-1]
    plan = planner.train("llama-3-70b", "h100", gpus=64, tokens="1T", fp32_gradients=True)
    assert plan.step.fits and "--grad-reduce-in-bf16" not in plan.launch.words


@pytest.mark.parametrize(("pp", "virtual_stages"), [(3, 1), (4, 5), (16, 4), (8, 2)])
def test_an_uneven_pipeline_has_every_layer_and_the_fewest_last(pp, virtual_stages):
    job = planner.Job("llama-3.1-405b", "h100")
    text = pipeline_layout(job, planner.Layout(pp=pp, virtual_stages=virtual_stages))
    for repeat in (r"\(([^)]+)\)\*(\d+)", r"(.)\*(\d+)"):
        text = re.sub(repeat, lambda found: found[1] * int(found[2]), text)
    chunks = [chunk.count("t") for chunk in text.split("|")]
    stages = [sum(chunks[stage::pp]) for stage in range(pp)]
    assert (len(chunks), sum(chunks)) == (pp * virtual_stages, 126)
    assert (max(stages), stages[-1]) == (-(-126 // pp), 126 // pp)


def test_tp_may_be_a_multiple_of_the_kv_heads_only_in_megatron():
    run = {"gpus": 1024, "tokens": "1T", "tp": 8}
    plan = planner.train("qwen3-235b-a22b", "h100", **run)
    assert plan.step.faults == []
    assert int(value_of(plan, "--expert-model-parallel-size")) == plan.step.layout.ep
    with pytest.raises(InputError, match="KV heads"):
        planner.train("qwen3-235b-a22b", "h100", kernels="stock", **run)


def test_other_software_gets_no_megatron_flags():
    assert planner.train("llama-3-8b", "h100", gpus=8, tokens="1B", kernels="stock").launch is None


def test_a_refusal_shows_the_memory_and_the_gpus_that_would_do(capsys):
    command = "train --model llama-3-70b --accelerator h100 --gpus 8 --tokens 1T"
    assert cli.main(command.split()) == 2
    message = capsys.readouterr().err
    assert "Adam moments" in message and "16 GPUs" in message


def test_each_die_of_an_mi250_is_a_gpu():
    plan = planner.train("llama-3-8b", "mi250", gpus=8, tokens="1B")
    assert (plan.step.job.chip.capacity, plan.site.nodes) == (64 * 2**30, 1)
    assert plan.step.job.peak == 181e12


def test_the_search_shards_a_megatron_pipeline_only_if_it_is_told_to():
    run = {"gpus": 16, "tokens": "1T"}
    found = planner.train("llama-3-70b", "h100", **run)
    assert all(step.layout.pp == 1 or step.layout.zero < 2 for step in found.search.steps)
    told = planner.train("llama-3-70b", "h100", pp=2, zero=3, **run)
    assert told.step.faults and told.launch is None
