"""What a sentence-transformers model does around its network, read from its files without that library."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save_file

from sociolect.encoder.folder import CONFIG, DENSE, TOKENIZER_CONFIG, Encoder
from sociolect.encoder.weight_files import read_weights

MODULES = "modules.json"
_NETWORK_CONFIG = "sentence_bert_config.json"
_MODEL_CONFIG = "config_sentence_transformers.json"
FILES = [MODULES, _NETWORK_CONFIG, _MODEL_CONFIG, "*_Pooling/*", "*_Dense/*"]

_POOLINGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_lasttoken": "lasttoken",
}


def adopt_modules(folder: Path, encoder: Encoder) -> dict[str, Any]:
    """The manifest's entries for the model in `folder`. Its dense layers are copied to the encoder's."""
    try:
        return _adopt(folder, encoder)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise encoder.unusable(
            f"its sentence-transformers files are damaged or incomplete ({error})"
        ) from None


def _adopt(folder: Path, encoder: Encoder) -> dict[str, Any]:
    modules = json.loads((folder / MODULES).read_bytes())
    kinds = [module["type"].rpartition(".")[2] for module in modules]
    dense = [folder / module["path"] for module, kind in zip(modules, kinds, strict=True) if kind == "Dense"]
    normalise = "Normalize" in kinds
    is_usual = kinds == ["Transformer", "Pooling", *["Dense"] * len(dense), *["Normalize"] * normalise]
    if not is_usual or not all(module["type"].startswith("sentence_transformers.") for module in modules):
        raise encoder.unusable(f"sociolect does not run its modules ({', '.join(kinds)})")

    network, model = _optional(folder / _NETWORK_CONFIG), _optional(folder / _MODEL_CONFIG)
    prompt = model["prompts"][model["default_prompt_name"]] if model.get("default_prompt_name") else ""
    pooling = json.loads((folder / modules[1]["path"] / CONFIG).read_bytes())
    if prompt and not pooling.get("include_prompt", True):
        raise encoder.unusable("it leaves its prompt out of the pooling, which sociolect does not do")
    entries = {
        "pooling": _pooling(pooling, encoder),
        "prompt": prompt,
        "lowercase": network.get("do_lower_case", False),
        "dense": _copy_dense(dense, encoder),
        "normalise": normalise,
    }
    length = network.get("max_seq_length") or _optional(folder / TOKENIZER_CONFIG).get("model_max_length")
    return entries | ({"max_tokens": int(length)} if length else {})


def _optional(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes()) if path.exists() else {}


def _pooling(config: dict[str, Any], encoder: Encoder) -> str:
    """Earlier versions of sentence-transformers wrote a flag for each mode."""
    flagged = [
        _POOLINGS.get(key, key) for key, on in config.items() if key.startswith("pooling_mode_") and on
    ]
    mode = "+".join(np.atleast_1d(config.get("pooling_mode") or flagged or "mean"))
    if mode not in _POOLINGS.values():
        raise encoder.unusable(f"sociolect does not have its pooling ({mode})")
    return mode


def _copy_dense(layers: list[Path], encoder: Encoder) -> tuple[str, ...]:
    """Write the layers into one file, and return their activations."""
    weights, activations = {}, []
    for number, layer in enumerate(layers):
        config, stored = json.loads((layer / CONFIG).read_bytes()), read_weights(layer, encoder)
        activations.append(config["activation_function"].rpartition(".")[2])
        if activations[-1] not in ("Identity", "Tanh") or config.get("use_residual"):
            raise encoder.unusable(f"sociolect does not have the kind of layer in {layer.name}")
        weight = weights[f"dense.{number}.weight"] = stored["linear.weight"]
        weights[f"dense.{number}.bias"] = stored.get("linear.bias", np.zeros(len(weight), np.float32))
    if weights:
        save_file(weights, encoder.folder / DENSE)
    return tuple(activations)
