"""Wrappers, heads and older spellings, and the families that transformers cannot count for us."""

import pytest

from mlinfra.catalog import model
from mlinfra.errors import InputError

SMALL = {
    "model_type": "llama",
    "num_hidden_layers": 3,
    "hidden_size": 256,
    "num_attention_heads": 8,
    "num_key_value_heads": 2,
    "intermediate_size": 512,
    "vocab_size": 1000,
    "max_position_embeddings": 64,
}
PLAIN, HEAD = model(SMALL).parameters, 1000 * 256
EXPERTS = {"num_local_experts": 8, "num_experts_per_tok": 2}


def test_sizes_nested_under_another_name_are_read():
    sizes = {"num_hidden_layers": 24, "hidden_size": 896, "intermediate_size": 4864}
    sizes |= {"num_attention_heads": 14, "num_key_value_heads": 2, "vocab_size": 151936}
    inner = {"model_type": "qwen2", "tie_word_embeddings": True, **sizes}
    outer = {"model_type": "qwen2", "architectures": ["TinyEyesForCausalLM"], "llm_config": inner}
    assert model(outer).parameters == 494_032_768
    assert "text model" in model(outer).notes[0]


@pytest.mark.parametrize(
    ("outer", "inner", "tied"),
    [(True, None, True), (None, True, True), (True, False, True), (False, None, False)],
)
def test_a_wrapper_or_its_text_model_may_tie_the_head(outer, inner, tied):
    text = SMALL | {"tie_word_embeddings": inner}
    found = model({"model_type": "llava", "tie_word_embeddings": outer, "text_config": text})
    assert found.parameters == PLAIN - tied * HEAD
    assert any("tie_word_embeddings" in note for note in found.notes) == (inner is False)


@pytest.mark.parametrize(
    ("built", "head"),
    [("LlamaForCausalLM", HEAD), ("LlamaModel", 0), ("LlamaForSequenceClassification", 256)],
)
def test_the_head_is_that_of_the_class(built, head):
    config = SMALL | {"architectures": [built], "id2label": {"0": "reward"}}
    assert model(config).parameters == PLAIN - HEAD + head


def test_a_shared_expert_of_no_width_keeps_only_its_last_bias():
    config = SMALL | {"model_type": "deepseek_v2", "n_shared_experts": 0, "num_experts_per_tok": 2}
    assert model(config | {"mlp_bias": True}).parameters == model(config).parameters + 3 * 256


def test_an_eagle3_draft():
    sizes = {"num_hidden_layers": 1, "hidden_size": 2048, "intermediate_size": 8192}
    sizes |= {"num_attention_heads": 16, "num_key_value_heads": 4, "vocab_size": 128_000}
    draft = {"draft_vocab_size": 16_000, "architectures": ["LlamaForCausalLMEagle3"]}
    assert model(SMALL | sizes | draft).parameters == 374_611_968


def test_searched_blocks_are_thinned_or_missing():
    blocks = [
        {"attention": {"n_heads_in_group": 4}, "ffn": {"ffn_mult": 3.0}},
        {"attention": {"no_op": True}, "ffn": {"ffn_mult": 1.0}},
        {"attention": {"replace_with_linear": True}, "ffn": {"no_op": True}},
    ]
    found = model(SMALL | {"model_type": "nemotron-nas", "block_configs": blocks})
    attention = 2 * 256 * 256 + 2 * 64 * 256
    mlps, linear, norms = 3 * 256 * (512 + 256), 256 * 256, 5 * 256
    assert found.parameters == 2 * HEAD + attention + mlps + linear + norms
    assert found.kv_bytes_per_token() == 2 * 64 * 2


def test_internlm2_is_llama_with_one_key_for_its_biases():
    assert model(SMALL | {"model_type": "internlm2", "bias": False}).parameters == PLAIN
    biased = model(SMALL | {"model_type": "internlm2", "bias": True})
    assert biased.parameters == PLAIN + 3 * (2 * 256 + 2 * 64)


def test_layers_listed_as_numbers_mean_the_same_as_words():
    words = {"layer_types": ["linear_attention", "full_attention", "linear_attention"]}
    named = model(SMALL | EXPERTS | words | {"model_type": "minimax"})
    numbered = model(SMALL | EXPERTS | {"model_type": "minimax_m1", "attn_type_list": [0, 1, 0]})
    assert numbered.stack == named.stack
    assert named.state_bytes() == 2 * 8 * 32 * 32 * 4  # a matrix a head, in FP32
    assert named.kv_bytes(10) == named.state_bytes() + 10 * 2 * 64 * 2


def test_kimi_counts_its_full_layers_from_one():
    latent = dict.fromkeys(["kv_lora_rank", "qk_nope_head_dim", "qk_rope_head_dim"], 16)
    config = SMALL | EXPERTS | latent | {"model_type": "kimi_linear", "v_head_dim": 16}
    config |= {"moe_intermediate_size": 64, "num_shared_experts": 1}
    linear = {"num_heads": 4, "head_dim": 8, "short_conv_kernel_size": 4}
    found = model(config | {"linear_attn_config": linear | {"full_attn_layers": [3]}})
    assert [bool(layer.attention) for layer in found.stack] == [False, False, True]
    with pytest.raises(InputError, match="full_attn_layers"):
        model(config | {"linear_attn_config": linear})


@pytest.mark.parametrize(("kind", "context"), [("yarn", 256), ("llama3", 64)])
def test_yarn_extends_the_longest_context(kind, context):
    rope = {"rope_type": kind, "factor": 4.0, "original_max_position_embeddings": 64}
    assert model(SMALL | {"rope_scaling": rope}).max_context == context


def test_sliding_and_full_layers_may_have_different_kv_heads():
    config = SMALL | EXPERTS | {"model_type": "mimo_v2_flash", "moe_intermediate_size": 64}
    config |= {"num_hidden_layers": 48, "hybrid_layer_pattern": [0] * 9 + [1] * 39}
    config |= {"num_key_value_heads": 4, "swa_num_key_value_heads": 8, "sliding_window": 128}
    config |= {"head_dim": 192, "v_head_dim": 128}
    assert model(config).kv_bytes(262_144) == 6_065_356_800


def test_each_layer_is_where_the_config_puts_it():
    config = SMALL | EXPERTS | {"model_type": "llama4", "head_dim": 32, "moe_layers": [0, 2]}
    config |= {"intermediate_size_mlp": 100, "no_rope_layers": [0, 1, 1]}
    found = model(config)
    assert [bool(layer.experts) for layer in found.stack] == [True, False, True]
    assert [layer.attention.window for layer in found.stack] == [0, 8192, 8192]
    assert found.but(kv_heads=1).kv_bytes(10_000) == found.kv_bytes(10_000) / 2
