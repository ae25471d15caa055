"""Count a model's parameters, KV cache and FLOPs, from a preset, a config.json or a GGUF file.

examples:
  mlinfra model                               list the presets
  mlinfra model llama-3-70b
  mlinfra model gpt-oss-120b --context 64k
  mlinfra model ./my-model/config.json --json
  mlinfra model ./my-model-Q4_K_M.gguf
  mlinfra model qwen3-30b-a3b --weights Q4_K_M
  mlinfra model Qwen/Qwen3-8B                 fetch its config from the Hugging Face hub
"""

import argparse
from pathlib import Path
from typing import Any

from mlinfra import catalog
from mlinfra.catalog import Model
from mlinfra.catalog.files.adapters import Adapter
from mlinfra.catalog.names import model_or_adapter
from mlinfra.cli import print_json, warn
from mlinfra.errors import blaming
from mlinfra.formats import FP16
from mlinfra.inputs.counts import read_token_length
from mlinfra.tables import Table
from mlinfra.units import show

FLOPS_CONVENTION = (
    "FLOPs are for the forward pass of one token, and a multiply-add counts as two. The output "
    "head is included, and the embedding lookup is not. Training takes three times as many."
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model",
        nargs="?",
        metavar="NAME|PATH",
        help="a preset, a config.json or GGUF file, its folder, or a name on the Hugging Face hub",
    )
    parser.add_argument("--context", metavar="N", help="tokens in one sequence, such as 8192 or 8k")
    parser.add_argument(
        "--weights", metavar="FORMAT", help="store the weights in another format: fp8, Q4_K_M, ..."
    )
    parser.add_argument("--json", action="store_true", help="print JSON in SI units")


def run(arguments: argparse.Namespace) -> None:
    context = None
    if arguments.context is not None:
        with blaming("--context"):
            context = read_token_length(arguments.context, least=1)
    if arguments.model is None:
        _list_presets(context, arguments.weights, arguments.json)
        return
    model = model_or_adapter(arguments.model)
    if isinstance(model, Adapter):
        _show_adapter(model, context, arguments.json)
        return

    if model in catalog.MODELS.values() and Path(arguments.model).exists():
        warn(f"warning: this is the preset. For your own copy, write ./{arguments.model}")
    if context and 0 < model.max_context < context:
        warn(
            f"warning: a context of {context:,} tokens is longer than the {model.max_context:,} "
            f"that {model.name} was trained for."
        )
    model = _stored_as(model, arguments.weights)
    if model.storage.unread:
        warn(f"warning: the size of the stored weights is unknown. {model.storage.unread}")
    figures = _figures(model, context)
    if arguments.json:
        print_json(figures)
    else:
        print(model.sheet(), _costs(figures), sep="\n\n")


def _stored_as(model: Model, weights: str | None) -> Model:
    with blaming("--weights"):
        return model if weights is None else model.stored_as(weights)


def _figures(model: Model, context: int | None) -> dict[str, Any]:
    """Work out the counts, bytes and FLOPs. All bytes but `stored_bytes` are for 16-bit numbers."""
    parts = model.breakdown().terms
    is_size_known = not model.storage.unread
    figures = {
        "name": model.name,
        "parameters": round(model.parameters),
        "active_parameters": round(model.active_parameters),
        "parameters_by_part": {part: round(float(count)) for part, count in parts.items()},
        "weight_bytes": round(model.parameters * FP16.bytes),
        "stored_bytes": round(model.stored_bytes) if is_size_known else None,
        "stored_format": model.storage.name if is_size_known else None,
        "state_bytes": round(model.state_bytes()),
        "kv_bytes_per_token": round(model.kv_bytes_per_token(FP16)),
        "matmul_flops_per_token": model.matmul_flops(),
    }
    if context:
        figures["context"] = context
        figures["kv_bytes"] = round(float(model.kv_bytes(context, FP16)))
        figures["attention_flops_per_token"] = round(float(model.attention_flops(context)))
    return figures | {
        "flops_convention": FLOPS_CONVENTION,
        "layers": model.layers,
        "window": model.window or None,
        "window_layers": model.window_layers,
        "max_context": model.max_context or None,
        "vocab": model.vocab,
        "notes": model.notes,
        "source": model.source,
    }


def _costs(figures: dict[str, Any]) -> Table:
    per_token = "KV cache per token"
    if figures["window"]:
        per_token += ", until the window is full"
    context = f"{figures.get('context', 0):,} tokens"
    lines = [
        ("weights in 16 bits", "weight_bytes", "B"),
        (f"weights as stored, in {figures['stored_format']}", "stored_bytes", "B"),
        (per_token, "kv_bytes_per_token", "B"),
        ("recurrent state per sequence, in FP32", "state_bytes", "B"),
        (f"KV cache per sequence of {context}", "kv_bytes", "B"),
        ("matmuls per token", "matmul_flops_per_token", "GFLOP"),
        (f"attention per token, over {context}", "attention_flops_per_token", "GFLOP"),
    ]
    rows = [
        (label, show(figures[key], unit), f"{figures[key]:,}")
        for label, key, unit in lines
        if figures.get(key)
    ]
    notes = ["The KV cache is in 16 bits.", FLOPS_CONVENTION]
    return Table("Memory and computation", ["Quantity", "About", "Bytes or FLOPs"], rows, notes)


def _list_presets(context: int | None, weights: str | None, as_json: bool) -> None:
    presets = {
        name: _figures(_stored_as(model, weights), context)
        for name, model in catalog.MODELS.items()
    }
    if as_json:
        print_json(presets)
        return
    cache_key = "kv_bytes" if context else "kv_bytes_per_token"
    cache_heading = f"KV cache at {context:,} tokens" if context else "KV cache per token"
    rows = [
        (
            name,
            figures["parameters"],
            figures["active_parameters"],
            f"{show(figures['stored_bytes'], 'B')} in {figures['stored_format']}",
            show(figures[cache_key], "B"),
        )
        for name, figures in presets.items()
    ]
    notes = ["For the parts of a model and its source, run: mlinfra model NAME"]
    header = ["Name", "Parameters", "Active", "Weights", cache_heading]
    print(Table("Presets", header, rows, notes))


def _show_adapter(adapter: Adapter, context: int | None, as_json: bool) -> None:
    base = adapter.base
    note = f"This is a LoRA adapter of rank {adapter.rank}. It needs its base model, {base.name}."
    if as_json:
        own = {"name": adapter.name, "parameters": adapter.parameters, "notes": [note]}
        print_json(own | {"base": _figures(base, context)})
    else:
        rows = [("adapter", adapter.parameters), (base.name, round(base.parameters))]
        print(Table(adapter.name, ["Part", "Parameters"], rows, [note]))
