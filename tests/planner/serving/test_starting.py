"""Whether vLLM would start a plan, the line that starts it, and the refusals."""

import json
import shlex

import pytest
from pytest import approx

from mlinfra import catalog
from mlinfra.catalog import H100, Model
from mlinfra.errors import InputError
from mlinfra.planner import (
    Server,
    ServingInputs,
    UnreachableError,
    capacity,
    make_plan,
    rank,
    serve,
)
from mlinfra.planner.serving.rules import layout_faults
from mlinfra.planner.serving.server import ReplicaLayout
from mlinfra.planner.serving.simulator import Request, Traffic
from mlinfra.units import GB, GiB

REQUEST = {"prompt": 1024, "output": 200}
LIGHT = {"requests_per_second": 1, **REQUEST}
PHI_4 = Model("Phi-4", layers=40, hidden=5120, heads=40, kv_heads=10, ffn=17920, vocab=100352)


def flags(plan):
    """Each flag of the plan's line, with the word after it."""
    words = shlex.split(plan.launch.line)
    return {
        word: after for word, after in zip(words, [*words[1:], ""], strict=True) if "--" in word
    }


def test_gpt_oss_120b_leaves_the_memory_that_vllm_logs():
    # vLLM's issues 23278 and 27508 have its logs, at utilizations of 0.9 and 0.95.
    for usable, logged in ((0.9, -2.14 * GiB), (0.95, 1.71 * GiB)):
        server = Server("gpt-oss-120b", H100, usable=usable)
        assert 69 * GB < server.weights_per_gpu(ReplicaLayout()) < 71 * GB
        assert server.kv_capacity(ReplicaLayout()) == approx(logged, abs=0.6 * GiB)


def test_the_workspace_grows_with_the_chunk_the_batch_and_the_vocabulary():
    def workspace(model=catalog.LLAMA3_8B, chunk=2048, requests=1):
        return Server(model, H100, chunk=chunk).workspace(ReplicaLayout(), requests)

    assert workspace() < workspace(chunk=16_384)
    wordy = catalog.LLAMA3_8B.but(vocab=256_000)
    assert workspace() < workspace(requests=256) < workspace(wordy, requests=256)


@pytest.mark.parametrize(
    ("model", "chip"), [("gpt-oss-120b", "h100"), ("llama-3.1-8b", "rtx-4090")]
)
def test_the_printed_limits_leave_room_for_the_longest_request(model, chip):
    plan = capacity(model, chip, gpus=1, **REQUEST)
    server, given = plan.replica.server, flags(plan)
    room = server.kv_capacity(ReplicaLayout(), int(given["--max-num-seqs"]))
    longest = int(given["--max-model-len"])
    assert 1224 <= longest < server.model.max_context
    assert server.model.kv_bytes(longest) < room
    assert any("defaults" in note for note in plan.launch.notes)


def test_the_line_has_the_plan_s_layout_and_formats():
    wide = flags(serve("deepseek-v3", "h200", **LIGHT, tp=16, ep=16, attention_dp=2, cache="fp8"))
    assert (wide["--tensor-parallel-size"], wide["--data-parallel-size"]) == ("8", "2")
    assert (wide["--kv-cache-dtype"], wide["--nnodes"]) == ("fp8", "2")
    assert "--enable-expert-parallel" in wide and "--quantization" not in wide
    quantized = flags(serve("llama-3-8b", H100, **LIGHT, weights="fp8"))
    assert quantized["--quantization"] == "fp8_per_tensor" and "--kv-cache-dtype" not in quantized
    assert flags(serve("llama-3-8b", "mi250", **LIGHT))["--tensor-parallel-size"] == "2"
    assert serve("llama-3-8b", H100, **LIGHT, engine="SGLang").launch is None


def test_the_line_names_the_user_s_folder_unless_it_needs_another_checkpoint(tmp_path):
    folder = tmp_path / "my model"
    folder.mkdir()
    config = {"model_type": "llama", "num_hidden_layers": 2, "hidden_size": 512}
    config |= {"vocab_size": 1024, "intermediate_size": 1024, "num_attention_heads": 4}
    (folder / "config.json").write_text(json.dumps(config))
    assert shlex.split(serve(folder, H100, **LIGHT).launch.line)[2] == str(folder)
    assert serve(folder, H100, **LIGHT, weights="int4").launch.words[2] == "MODEL"


@pytest.mark.parametrize(
    ("model", "weights", "layout", "culprit"),
    [
        (PHI_4, None, ReplicaLayout(5), "vocabulary"),
        ("llama-2-7b", "int4", ReplicaLayout(4), "blocks of 128"),
        ("deepseek-v3", None, ReplicaLayout(32), "blocks of 128"),
        ("deepseek-v3", None, ReplicaLayout(32, ep=32), "blocks of 128"),
        ("mixtral-8x7b", None, ReplicaLayout(8, ep=2), "EP"),
        ("llama-2-7b", "int4", ReplicaLayout(2), None),
        ("deepseek-v3", None, ReplicaLayout(32, ep=32, attention_dp=4), None),
        ("gpt-oss-120b", None, ReplicaLayout(8), None),
    ],
)
def test_the_layouts_that_vllm_refuses(model, weights, layout, culprit):
    faults = list(layout_faults(Server(model, H100, weights=weights), layout))
    assert culprit in faults[0] if culprit else not faults


@pytest.mark.parametrize(
    ("model", "chip", "culprit"),
    [("llama-3-8b", "v100", "7.5"), ("gpt-oss-20b", "t4", "8.0"), ("qwen3-4b", "m4", "Mac")],
)
def test_a_chip_that_vllm_does_not_support(model, chip, culprit):
    with pytest.raises(InputError, match=culprit):
        serve(model, chip, **LIGHT, engine="vLLM")
    assert serve(model, chip, **LIGHT, engine="llama.cpp").site.gpus
    (reason,) = rank(model, [chip], **LIGHT, engine="vLLM").refused.values()
    assert culprit in reason


def test_a_request_beyond_the_model_s_context_is_refused():
    with pytest.raises(InputError, match="4,096"):
        serve("llama-2-7b", H100, **LIGHT | {"prompt": 6000})


@pytest.mark.parametrize("demand", [REQUEST, {"trace": Traffic([Request(0, 1024, 200)])}])
def test_a_replica_with_more_gpus_than_are_given_is_refused(demand):
    inputs = ServingInputs(model="llama-3-8b", accelerator=H100, gpus=2, tp=4, **demand)
    with pytest.raises(UnreachableError, match=r"4 × H100.* 2\.$"):
        make_plan(inputs)


def test_a_refusal_shows_the_memory_and_changes_that_work():
    with pytest.raises(UnreachableError) as caught:
        capacity("llama-3.1-70b", H100, gpus=1, **REQUEST)
    memory, remedies = caught.value.__notes__
    assert "141 GB" in memory and "KV cache" in memory
    assert "FP8" in remedies and "2 × H100" in remedies
    changes = [remedy.changes for remedy in caught.value.remedies]
    assert changes == [{"weights": "FP8"}, {"gpus": 2}]
    for change in changes:
        assert capacity("llama-3.1-70b", H100, **{"gpus": 1} | change, **REQUEST).replica.fits
