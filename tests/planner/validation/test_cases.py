"""A user's own table of training or inference runs."""

import csv
import json
from functools import cache

import pytest
from pytest import approx

from mlinfra import catalog, planner
from mlinfra.errors import InputError
from mlinfra.planner.serving.server import ReplicaLayout

shipped = cache(planner.validate)
TRAIN = {
    **{"layers": 32, "hidden": 4096, "heads": 32, "kv_heads": 8, "ffn": 14336, "vocab": 128256},
    **{"accelerator": "H100", "gpus": 64, "seq_len": 8192, "tokens_per_s_per_gpu": 9876.5},
}
SERVE = {"model": "llama-3-8b", "accelerator": "H100", "batch": 8, "input_len": 99, "output_len": 9}
EXPERTS = {"layers": 48, "hidden": 2048, "heads": 32, "kv_heads": 4, "head_dim": 128, "ffn": 768}
EXPERTS |= {"vocab": 151936, "gated": 1, "experts": 128, "experts_per_token": 8}
SPARSE_TRAIN = TRAIN | EXPERTS | {"seq_len": 4096, "tp": 2, "pp": 1, "ep": 8, "zero_stage": 1}
SPARSE_SERVE = SERVE | EXPERTS | {"tp": 4, "ep": 4, "batch": 64, "batching": "continuous"}
SPARSE_SERVE |= {"output_len": 900}


@pytest.fixture
def scored(tmp_path):
    def score(*rows, delimiter=",", encoding="utf-8"):
        with (tmp_path / "runs.csv").open("w", encoding=encoding, newline="") as file:
            columns = list(dict.fromkeys(name for row in rows for name in row))
            writer = csv.DictWriter(file, columns, delimiter=delimiter)
            writer.writeheader()
            writer.writerows(rows)
        return planner.validate(tmp_path / "runs.csv").rows

    return score


@pytest.mark.parametrize("kind", ["training", "serving"])
def test_a_prediction_ignores_names_notes_and_results(kind, scored):
    told = ("source_id", "source", "notes", "measured", "peak_memory_gib", "ttft_ms")
    told += ("tokens_per_s_per_gpu", "output_tokens_per_s", "per_token_ms", "flag")
    told += ("mean_ttft_ms", "mean_tpot_ms")
    rows = [{k: v for k, v in row.items() if k not in told} for row in planner.measurements(kind)]
    rows = [row | {"model": None} if row["layers"] else row for row in rows]
    blind = [row.predicted for row in scored(*rows[::3])]
    assert blind == [row.predicted for row in shipped(kind).rows[::3]]


def test_blanks_are_filled_and_reported(scored):
    (row,) = scored(TRAIN)
    assert row.low < row.predicted < row.high
    assert (row.fits, row.case.layout.gpus) == (True, 64)
    assert "precision BF16" in row.case.assumed
    assert all(each in row.note for each in row.case.assumed)


def test_a_run_that_should_not_fit_is_still_predicted(scored):
    (row,) = scored(TRAIN | {"tp": 1, "pp": 1, "zero_stage": 0, "micro_batch": 64})
    assert row.predicted and row.fits is False
    assert scored(SERVE | {"model": "llama-3.1-405b"})[0].predicted


def test_a_row_outside_the_measurements_says_so(scored):
    usual, other = scored(SERVE | {"engine": "vLLM"}, SERVE | {"accelerator": "Gaudi 2"})
    assert (usual.not_validated, other.not_validated[0]) == ([], "Gaudi 2")
    assert "Gaudi 2" in other.note


def test_an_empty_cache_format_is_the_engine_s_default(scored):
    def rate(weights, cache, engine="vLLM"):
        formats = {"weight_precision": weights, "kv_precision": cache, "engine": engine}
        return scored(SERVE | formats)[0].predicted

    assert rate("fp8", "") == rate("fp8", "fp16") < rate("fp8", "fp8")
    assert rate("fp8", "", "TensorRT-LLM") == rate("fp8", "fp8", "TensorRT-LLM")
    assert rate("AWQ", "") == rate("int4", "fp16") < rate("int4", "fp8")


def test_a_batch_past_memory_queues_or_runs_in_waves(scored):
    long = SERVE | {"input_len": 8000, "output_len": 192}
    room = planner.Server("llama-3-8b", "h100").largest_batch(ReplicaLayout(), 8192)
    rows = scored(
        long | {"batch": room + 1, "batching": "static"},
        long | {"batch": room + room // 2, "batching": "static"},
        long | {"batch": room + room // 2, "batching": "continuous"},
        long | {"batch": "", "batching": "continuous"},
        long | {"batch": "", "batching": "static"},
    )
    batches = [row.case.batch for row in rows[:4]]
    assert batches == [room + 1, approx(0.75 * room, abs=1), room, room]
    assert rows[4].predicted is None and "batch" in rows[4].reason


def test_quantized_activations_speed_up_the_prefill(scored):
    plain, both = scored(*(SERVE | {"weight_precision": w} for w in ("W8A16", "W8A8")))
    assert both.predicted > plain.predicted


@pytest.mark.parametrize(
    ("chip", "sharding", "stock"),
    [
        *(("H100", name, True) for name in ("FSDP2", "HSDP", "ZeRO-3")),
        *(("H100", "Megatron FSDP", False), ("H100", "", False), ("H100", "FSDP", False)),
    ],
)
def test_sharding_suggests_the_kernels(scored, chip, sharding, stock):
    (row,) = scored(TRAIN | {"accelerator": chip, "sharding": sharding})
    assert row.case.job.stock_kernels == stock == ("stock kernels" in row.note)


@pytest.mark.parametrize(
    ("name", "memory", "gib", "bandwidth"),
    [
        *(("A100", 40, 40, 1555e9), ("A100 PCIe", 40, 40, 1555e9), ("H100", 94, 94, 3.9e12)),
        *(("NVIDIA GH200 480GB", "", 96, 4e12), ("V100 16GB", "", 16, 900e9)),
    ],
)
def test_memory_picks_the_variant(scored, name, memory, gib, bandwidth):
    chip = scored(SERVE | {"accelerator": name, "memory_gb": memory})[0].case.server.chip
    assert (chip.capacity / 2**30, chip.bandwidth) == (gib, bandwidth)


def test_a_row_names_its_chip_as_a_plan_does(scored):
    names = ["h200-nvl", "NVIDIA GeForce RTX 4090 Laptop GPU", "a100-pcie-40gb", "m4-max-64gb"]
    rows = scored(*(SERVE | {"accelerator": name} for name in names))
    assert [row.case.chip for row in rows] == [catalog.accelerator(name) for name in names]


@pytest.mark.parametrize(
    ("name", "memory", "entry"),
    [("M4 Max", 64, "m4-max-64gb"), ("RTX 4090 Laptop", 16, "rtx-4090-laptop")],
)
def test_memory_picks_the_size_of_a_personal_machine(scored, name, memory, entry):
    (row,) = scored(SERVE | {"accelerator": name, "memory_gb": memory})
    assert row.case.chip == catalog.accelerator(entry)


@pytest.mark.parametrize(
    ("change", "culprit"),
    [
        ({"hidden": ""}, "hidden"),
        ({"hidden": "wide"}, "'wide'"),
        ({"hidden": "4096.5"}, "hidden"),
        ({"hidden": 10**14}, "hidden"),
        ({"accelerator": "Abacus"}, "Abacus"),
        ({"accelerator": "P100"}, "P100"),
        ({"tp": 8, "pp": 4, "dp": 4}, "64"),
        ({"pp": 64}, "32 layers"),
        ({"zero_stage": 7}, "zero"),
        ({"gpus": -8}, "gpus"),
    ],
)
def test_a_bad_row_gets_a_reason_and_keeps_its_place(scored, change, culprit):
    before, bad, after = scored(TRAIN, TRAIN | change, TRAIN)
    assert bad.predicted is None and culprit in bad.reason
    assert before.predicted == after.predicted > 0


@pytest.mark.parametrize(
    ("typed", "options"),
    [
        ({"hidden": "4.096", "tokens_per_s_per_gpu": "9.876,5"}, {"delimiter": ";"}),
        ({"tokens_per_s_per_gpu": "9876,500"}, {"delimiter": "\t", "encoding": "utf-16"}),
        ({"hidden": "4,096", "tokens_per_s_per_gpu": "9,876.5", "tp": "N/A"}, {}),
        (
            {"layers": "32.0", "accelerator": "NVIDIA H100-SXM5-80GB", "who": "me"},
            {"delimiter": ";"},
        ),
    ],
)
def test_numbers_as_people_save_them(scored, typed, options):
    (clean,), (row,) = scored(TRAIN), scored(TRAIN | typed, **options)
    assert (row.predicted, row.measured) == (clean.predicted, 9876.5)


def test_rows_of_units_and_totals_are_not_runs(scored):
    rows = scored({"source_id": "", "seq_len": "tokens"}, TRAIN, {"source_id": "Total", "gpus": 64})
    assert [row.line for row in rows] == [3]


def test_a_row_may_name_a_hardware_file(scored, tmp_path):
    text = '[accelerator]\nbase = "h100"\nbandwidth = "1 TB/s"\n'
    (tmp_path / "slow.toml").write_text(text, encoding="utf-8")
    usual, slow = scored(SERVE, SERVE | {"accelerator": "slow.toml"})
    assert slow.predicted < usual.predicted / 2


def test_a_file_of_something_else_is_refused(scored):
    with pytest.raises(InputError, match="seq_len"):
        scored({"model": "x", "colour": "red"})


@pytest.mark.parametrize(
    ("row", "change"),
    [
        *((SPARSE_TRAIN, each) for each in ({"ep": 32}, {"expert_tp": 2}, {"kernels": "stock"})),
        (SPARSE_TRAIN, {"routing": "dropless"}),
        *((SPARSE_SERVE, each) for each in ({"ep": 1}, {"attention_dp": 4}, {"shared_experts": 1})),
        *((SPARSE_SERVE, each) for each in ({"dense_layers": 9}, {"batching": "static"})),
        (SPARSE_SERVE | {"dense_layers": 9}, {"dense_ffn": 8192}),
    ],
)
def test_each_column_of_experts_is_read(scored, row, change):
    usual, other = scored(row, row | change)
    assert usual.predicted > 0 and other.predicted != approx(usual.predicted, rel=1e-3)


def test_experts_may_fold_over_the_tensor_ranks(scored):
    (row,) = scored(SPARSE_TRAIN | {"tp": 4, "dp": 16, "ep": 64})
    assert row.predicted and (row.case.layout.gpus_per_expert, row.case.layout.expert_replicas) == (
        1,
        1,
    )


def test_a_row_may_name_a_config(scored, tmp_path):
    config = {"model_type": "llama", "num_hidden_layers": 32, "hidden_size": 4096}
    config |= {"num_attention_heads": 32, "num_key_value_heads": 8, "intermediate_size": 14336}
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/config.json").write_text(json.dumps(config | {"vocab_size": 128256}), "utf-8")
    names = ("llama-3-8b", "mine", "mine/config.json", tmp_path / "mine/config.json")
    *found, lost, hub = scored(*(SERVE | {"model": name} for name in (*names, "no.json", "a/b")))
    assert len({row.predicted for row in found}) == 1
    assert "no.json" in lost.reason and "a/b" in hub.reason


def test_the_time_per_token_is_scored(scored):
    (row,) = scored(SPARSE_SERVE | {"mean_tpot_ms": 12, "mean_ttft_ms": 80})
    assert (row.measured_per_token, row.measured_mean_first_token) == (0.012, 0.08)
    assert 64 / row.predicted_per_token == approx(row.predicted, rel=0.2)


def test_counts_are_read_as_on_the_command_line(scored):
    (training,) = scored(TRAIN | {"seq_len": "8k", "gpus": "2k", "global_batch": "4k"})
    job = training.case.job
    assert (job.sequence, training.case.layout.gpus, job.global_batch) == (8192, 2000, 4000)
    (serving,) = scored(SERVE | {"input_len": "2K", "output_len": "1k"})
    assert (serving.case.prompt, serving.case.output) == (2048, 1024)
