"""Stored sizes, each worked by hand from the bits of a weight."""

import json

import pytest

from mlinfra.catalog import model
from mlinfra.cli import main
from mlinfra.errors import InputError
from mlinfra.formats import BF16, FP4, FP8, NVFP4

DENSE = {
    "model_type": "llama",
    "num_hidden_layers": 16,
    "hidden_size": 2048,
    "num_attention_heads": 16,
    "num_key_value_heads": 4,
    "intermediate_size": 8192,
    "vocab_size": 32000,
    "max_position_embeddings": 16384,
}
SPARSE = DENSE | {"model_type": "mixtral", "num_local_experts": 8, "num_experts_per_tok": 2}
ATTENTION, MLP = 16 * 2048 * (2 * 2048 + 2 * 512), 16 * 3 * 2048 * 8192
LAYERS, TABLE = ATTENTION + MLP, 32000 * 2048
INT4 = {"num_bits": 4, "type": "int", "group_size": 32}
FLOAT8 = {"num_bits": 8, "type": "float"}
GPTQ = {"quant_method": "gptq", "bits": 4, "group_size": 128}
NF4 = {"quant_method": "bitsandbytes", "load_in_4bit": True}
GROUPED = 4 + 20 / 128


def tensors(*groups, **rest):
    return {"quant_method": "compressed-tensors", "config_groups": dict(enumerate(groups)), **rest}


def each_layer(module, settings):
    return {f"model.layers.{i}.{module}": settings for i in range(16)}


def size(config, *quantized):
    """Bytes, if these many weights have these many bits, and the rest 16."""
    return 2 * model(config).parameters - sum(n * (16 - bits) / 8 for n, bits in quantized)


@pytest.mark.parametrize(
    ("settings", "quantized"),
    [
        ({"quant_method": "fp8"}, [(LAYERS, 8)]),
        ({"quant_method": "FP8", "modules_to_not_convert": ["self_attn"]}, [(MLP, 8)]),
        ({"quant_algo": "NVFP4", "ignore": ["model.layers.1.*"]}, [(LAYERS * 15 / 16, 4.5)]),
        ({"quant_algo": "NVFP4", "ignore": ["model.layers.1"]}, [(LAYERS * 15 / 16, 4.5)]),
        ({"quant_algo": "FP8", "ignore": ["vision.layers.0.mlp.up_proj"]}, [(LAYERS, 8)]),
        ({"w_bit": 4, "q_group_size": 128}, [(LAYERS, GROUPED)]),
        (GPTQ | {"bits": 8, "group_size": -1, "lm_head": True}, [(LAYERS + TABLE, 8)]),
        (GPTQ | {"dynamic": {"-:.*attn.*": {}}}, [(MLP, GROUPED)]),
        (
            GPTQ | {"dynamic": {"+:.*mlp.*": {"bits": 8}}},
            [(ATTENTION, GROUPED), (MLP, 8 + 24 / 128)],
        ),
        (NF4, [(LAYERS, 4.5)]),
        (NF4 | {"bnb_4bit_use_double_quant": True}, [(LAYERS, 4 + 8 / 64 + 32 / 64 / 256)]),
        ({"quant_method": "bitsandbytes", "load_in_8bit": True}, [(LAYERS, 8)]),
        ({"bits": 4, "group_size": 64}, [(LAYERS + 2 * TABLE, 4.5)]),
        (
            {"bits": 4, "group_size": 64, "lm_head": {"bits": 6, "group_size": 64}},
            [(LAYERS + TABLE, 4.5), (TABLE, 6.5)],
        ),
        (tensors({"weights": INT4, "targets": ["Linear"]}, ignore=["re:.*attn.*"]), [(MLP, 4.5)]),
        (
            tensors({"weights": INT4, "targets": ["re:.*mlp.*"]}, {"weights": FLOAT8}),
            [(ATTENTION, 8), (MLP, 4.5)],
        ),
        (
            {
                "quant_algo": "MIXED_PRECISION",
                "quantized_layers": each_layer("self_attn", {"quant_algo": "FP8"})
                | each_layer("mlp.up_proj", {"quant_algo": "NVFP4"}),
            },
            [(ATTENTION, 8), (MLP / 3, 4.5)],
        ),
        (
            {
                "quant_method": "quark",
                "global_quant_config": {"weight": {"dtype": "fp4", "group_size": 32}},
            },
            [(LAYERS, 4.25)],
        ),
    ],
)
def test_the_stored_size(settings, quantized):
    found = model(DENSE | {"quantization_config": settings})
    assert found.stored_bytes == pytest.approx(size(DENSE, *quantized))
    assert sum(found.weight_bytes()) == pytest.approx(found.stored_bytes)
    assert sum(found.weight_bytes(BF16)) == size(DENSE)


@pytest.mark.parametrize(
    ("settings", "bits"),
    [
        ({"quant_method": "mxfp4"}, 4.25),
        ({"quant_algo": "NVFP4", "exclude_modules": ["*self_attn*", "*moe.gate"]}, 4.5),
        (tensors({"weights": INT4}, ignore=["re:.*self_attn.*", r"re:.*mlp\.up_proj"]), 4.5),
    ],
)
def test_only_the_experts_may_be_quantized(settings, bits):
    found = model(SPARSE | {"quantization_config": settings})
    assert found.stored_bytes == pytest.approx(size(SPARSE, (8 * MLP, bits)))
    assert found.weight_bytes().routed == 8 * MLP * bits / 8
    assert not found.storage.quantizes("attention")


def test_gemma4_keeps_its_experts_outside_its_mlp():
    gemma = DENSE | {"model_type": "gemma4_text", "head_dim": 128, "sliding_window": 512}
    gemma |= {"enable_moe_block": True, "num_experts": 8, "top_k_experts": 2}
    gemma |= {"moe_intermediate_size": 8192}
    settings = {"quant_algo": "NVFP4", "ignore": ["*.mlp*", "*.self_attn*"]}
    found = model(gemma | {"quantization_config": settings})
    assert found.stored_bytes == pytest.approx(size(gemma, (8 * MLP, 4.5)))


def test_a_side_file_gives_weights_arithmetic_and_cache(tmp_path):
    side = {"quant_algo": "NVFP4", "kv_cache_quant_algo": "FP8", "exclude_modules": ["lm_head"]}
    (tmp_path / "config.json").write_text(json.dumps(DENSE), "utf-8")
    (tmp_path / "hf_quant_config.json").write_text(json.dumps({"quantization": side}), "utf-8")
    found = model(tmp_path)
    assert found.stored_bytes == 809_635_840
    assert (found.storage.weights, found.storage.arithmetic) == (NVFP4, FP4)
    assert found.storage.cache == FP8
    (tmp_path / "other.json").write_text(json.dumps(DENSE), "utf-8")
    assert model(tmp_path / "other.json").storage.name == "BF16"


def test_a_checkpoint_in_fp32_is_run_in_16_bits():
    found = model(DENSE | {"torch_dtype": "float32"})
    assert found.stored_bytes == 2 * sum(found.weight_bytes()) == 4 * found.parameters


@pytest.mark.parametrize(
    ("settings", "culprit"),
    [
        ({"quant_method": "aqlm"}, "quant_method 'aqlm'"),
        ({"quant_algo": "W2A2"}, "quant_algo 'w2a2'"),
        (GPTQ | {"bits": 0}, "bits"),
        (GPTQ | {"ignore": "lm_head"}, "ignore"),
        (GPTQ | {"ignore": ["re:(a+)+$"]}, "pattern"),
        (GPTQ | {"ignore": ["re:("]}, "pattern"),
        (tensors({"weights": INT4, "targets": ["conv"]}), "matrices"),
        (tensors(), "matrices"),
        ("4bit", "4bit"),
    ],
)
def test_what_is_not_understood_keeps_its_counts_and_has_no_size(settings, culprit, capsys):
    config = DENSE | {"quantization_config": settings}
    found = model(config)
    assert found.parameters == model(DENSE).parameters
    assert sum(found.weight_bytes(BF16)) == size(DENSE)
    for attempt in (lambda: found.stored_bytes, found.weight_bytes):
        with pytest.raises(InputError, match=f"quantization_config.*{culprit}"):
            attempt()
    assert main(["model", json.dumps(config), "--json"]) == 0
    out, err = capsys.readouterr()
    figures = json.loads(out)
    assert culprit in err
    assert figures["stored_bytes"] is None
    assert culprit in figures["notes"][0]


@pytest.mark.parametrize(
    ("settings", "method", "block"),
    [
        ({"quant_method": "awq", "bits": 4, "group_size": 128}, "awq", (1, 128)),
        (GPTQ | {"group_size": -1}, "gptq", (1, 1)),
        ({"quant_method": "fp8", "weight_block_size": [128, 128]}, "fp8", (128, 128)),
        ({"quant_method": "fp8"}, "fp8", (1, 1)),
        ({"quant_algo": "NVFP4"}, "modelopt", (1, 16)),
        (tensors({"weights": INT4}), "compressed-tensors", (1, 32)),
        (
            tensors({"weights": FLOAT8 | {"block_structure": [64, 32]}}),
            "compressed-tensors",
            (64, 32),
        ),
    ],
)
def test_the_weights_that_share_a_scale_are_known(settings, method, block):
    storage = model(DENSE | {"quantization_config": settings}).storage
    assert (storage.method, storage.scale_block) == (method, block)


def test_a_layer_that_is_excluded_by_its_index_is_the_configs_layer():
    """Llama 4 Maverick has a dense MLP in its even layers, and its experts in the odd ones."""
    maverick = SPARSE | {"model_type": "llama4", "head_dim": 128, "intermediate_size_mlp": 100}
    maverick |= {"interleave_moe_layer_step": 2}
    dense_mlps = [f"model.layers.{index}.feed_forward" for index in range(0, 16, 2)]
    settings = {"quant_method": "fp8", "ignore": ["self_attn", "shared_expert", *dense_mlps]}
    found = model(maverick | {"quantization_config": settings})
    assert found.stored_bytes == pytest.approx(size(maverick, (8 * MLP / 2, 8)))
