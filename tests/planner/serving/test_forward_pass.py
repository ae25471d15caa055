"""The time of one forward pass, with a cached prefix."""

import pytest

from mlinfra.planner.serving.constants import SERVING
from mlinfra.planner.serving.forward_pass import ForwardBatch, gpu_time
from mlinfra.planner.serving.server import ReplicaLayout, Server

SERVER = Server("llama-3.1-8b", "h100")


def seconds(batch):
    return gpu_time(SERVER, ReplicaLayout(), batch, SERVING)


def chunk(start, end):
    return ForwardBatch(0, 1, prefill_tokens=end - start, prompt=end, cached_prefix=start)


def test_the_attention_of_a_prompts_chunks_adds_up_to_that_of_the_whole_prompt():
    first, second = seconds(chunk(0, 4096)), seconds(chunk(4096, 8192))
    whole = seconds(chunk(0, 8192))
    assert first["attention"] + second["attention"] == pytest.approx(whole["attention"])
    assert second["attention"] == pytest.approx(3 * first["attention"], rel=1e-3)
    assert second["matmuls"] == pytest.approx(first["matmuls"])


def test_one_token_after_a_cached_prefix_still_reads_the_prefix():
    kv_cache = 100_000 * 131_072
    assert seconds(chunk(100_000, 100_001))["attention"] >= kv_cache / SERVER.chip.bandwidth
