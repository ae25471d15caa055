"""What one user can run on their own machine."""

import json
import re

import pytest
from pytest import approx

from mlinfra import catalog, planner
from mlinfra.errors import InputError
from mlinfra.planner import UnreachableError, capacity, serve
from mlinfra.planner.serving.server import ReplicaLayout
from mlinfra.units import GB, GiB


def test_decode_is_within_a_quarter_of_every_measured_run_of_one_user():
    errors = []
    for run in planner.validate("serving").rows:
        case = run.case
        if case.server.engine.is_local and case.batch == 1 and run.measured and not run.flag:
            tpot = run.measured_per_token or 1 / run.measured
            errors.append(tpot / run.predicted_per_token - 1)
    assert len(errors) == 85
    assert max(map(abs, errors)) < 0.25


def test_a_run_that_was_not_fitted():
    plan = serve("llama-2-7b", "rtx-5090", weights="Q4_0")
    assert plan.decode_tokens_per_s == approx(290, rel=0.25)
    assert plan.prefill_tokens_per_s == approx(14_073, rel=0.25)


@pytest.mark.parametrize(
    ("model", "chip", "size"),
    [("llama-3.1-8b", "rtx-3070", 4.92 * GB), ("gpt-oss-20b", "rtx-4080", 12.1 * GB)],
)
def test_a_server_s_reserve_is_not_applied_to_llama_cpp(model, chip, size):
    asked = {"engine": "llama.cpp", "weights": "int4", "max_batch": 1, "prompt": 512, "output": 128}
    plan = capacity(model, chip, gpus=1, **asked)
    assert plan.site.gpus == 1
    assert plan.one_user.server.size == approx(size, rel=0.01)
    assert plan.as_dict()["decode_tokens_per_s"] == approx(1 / plan.per_token)


def test_a_gguf_type_has_its_real_size():
    plan = serve("qwen3-30b-a3b", "rtx-4090", weights="q4_k_m")
    assert plan.server.size == approx(18.55 * GB, rel=0.001)
    with pytest.raises(InputError, match="Q4_K_M"):
        serve("qwen3-8b", "rtx-4090", weights="Q4_K_XL")
    with pytest.raises(InputError, match=r"llama\.cpp"):
        capacity("qwen3-8b", "h100", gpus=1, prompt=9, output=9, weights="Q8_0", engine="vLLM")


def test_the_longest_context_is_the_last_that_fits():
    longest = serve("llama-3.1-8b", "rtx-3070").longest_context
    assert serve("llama-3.1-8b", "rtx-3070", prompt=longest - 128).context == longest
    with pytest.raises(UnreachableError) as caught:
        serve("llama-3.1-8b", "rtx-3070", prompt=longest - 127)
    assert f"{longest:,} tokens" in caught.value.__notes__[1]
    narrow = serve("llama-3.1-8b", "rtx-3070", cache="q8_0")
    assert narrow.longest_context == approx(longest * 16 / 8.5, abs=512)
    assert "--cache-type-k q8_0 --cache-type-v q8_0" in narrow.launch.line


@pytest.mark.parametrize("memory", ["48", "48GB", "48 GiB", 48 * GiB])
def test_unified_memory_is_read_as_apple_writes_it(memory):
    assert serve("qwen3-32b", "m4-pro", unified_memory=memory).server.chip.capacity == 36 * GiB


def test_unified_memory_chooses_the_mac_that_is_sold_with_it():
    small, large = (serve("qwen3-8b", "m4-max", unified_memory=size) for size in ("36", "128"))
    assert large.server.chip.bandwidth > small.server.chip.bandwidth
    with pytest.raises(InputError, match="Mac"):
        serve("qwen3-8b", "rtx-4090", unified_memory="48")


def test_two_cards_hold_more_but_take_turns():
    one, two = (serve("qwen3-32b", "rtx-3090", gpus=gpus) for gpus in (1, 2))
    assert two.longest_context > one.longest_context
    assert two.decode_tokens_per_s == one.decode_tokens_per_s
    with pytest.raises(InputError, match="one machine"):
        serve("qwen3-8b", "m4", gpus=2)


def test_the_list_agrees_with_the_plan_for_each_preset():
    listed = serve(None, "rtx-4060-laptop")
    names = [plan.inputs.model for plan in listed.plans]
    assert "qwen3-8b" in names and "qwen3-14b" in listed.too_large
    for plan in listed.plans:
        assert plan.server.fits(ReplicaLayout(), plan.context)
    assert serve(names[0], "rtx-4060-laptop").summary() == listed.plans[0].summary()
    with pytest.raises(UnreachableError):
        serve(listed.too_large[0], "rtx-4060-laptop")


@pytest.mark.parametrize("model", [None, "qwen3-8b"])
def test_a_plan_for_one_user_is_filed_and_has_no_data_center(model):
    plan = serve(model, "m4-pro", unified_memory="48GB", weights="Q8_0")
    filed = json.loads(json.dumps(plan.as_dict()))
    assert planner.replan(filed).as_dict() == plan.as_dict()
    assert not re.search("rack|PUE|cooling", repr(plan.verbose()))


def test_no_speed_beats_its_bound_on_any_personal_chip():
    for chip in catalog.ACCELERATORS.values():
        if chip.personal:
            decode, prefill, _ = serve("llama-3.2-1b", chip).figures()
            assert decode.estimate < decode.bound and prefill.estimate < prefill.bound


def test_a_service_still_needs_its_requests_described():
    with pytest.raises(InputError, match="`prompt` and `output`"):
        serve("qwen3-8b", "rtx-4090", requests_per_second=1)
    with pytest.raises(InputError, match="`requests_per_second`"):
        serve("qwen3-8b", "h100")


def test_presets_are_listed_for_a_data_center_gpu_too():
    assert serve(None, "t4").plans[0].server.engine.is_local


def test_a_laptop_is_not_told_to_get_more_gpus():
    with pytest.raises(UnreachableError) as caught:
        capacity("llama-3.1-8b", "rtx-4060-laptop", gpus=1, prompt=1000, output=100)
    assert "INT4" in caught.value.__notes__[1] and "×" not in caught.value.__notes__[1]


def test_a_cached_prefix_shortens_one_user_s_ttft_and_leaves_decode_alone():
    cold = serve("llama-3.1-8b", "rtx-4090", prompt=8000)
    warm = serve("llama-3.1-8b", "rtx-4090", prompt=8000, cached_prefix=0.9)
    assert warm.replica.prefill_tokens == 800
    # A tenth of the tokens remain, and they have more attention than the average token.
    assert 0.1 < warm.replica.first_token / cold.replica.first_token < 0.2
    assert warm.decode_tokens_per_s == cold.decode_tokens_per_s
    _, prefill, ttft = warm.figures()
    assert prefill.estimate < prefill.bound
    assert ttft.bound < ttft.estimate
