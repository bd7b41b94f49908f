"""Languages' models as JSON and safetensors. Only the dataclasses listed here can be read back."""

from collections.abc import Mapping
from dataclasses import is_dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

from sociolect.errors import SociolectError
from sociolect.tables import Target
from sociolect.traits.assess.calibration import Calibration
from sociolect.traits.assess.drift import Markers
from sociolect.traits.linear import Block, CountInput, EmbeddingInput, LinearMap
from sociolect.traits.model import Head, LanguageModel
from sociolect.traits.storage.manifest import WEIGHTS, read_manifest
from sociolect.vectors.weighting import Weighting

# The stored format: each kind of object, its class, and for each stored key the attribute that holds it.
# A class or an attribute may be renamed here. A kind or a key may not.
_SCHEMA: dict[str, tuple[type, dict[str, str]]] = {
    "model": (
        LanguageModel,
        {"scorer": "scorer", "heads": "heads", "min_words": "min_words", "markers": "markers"},
    ),
    "linear_map": (LinearMap, {"blocks": "blocks", "bias": "bias"}),
    "block": (Block, {"source": "source", "weights": "weights", "first": "first"}),
    "counts": (CountInput, {"weighting": "weighting", "per_post": "per_post"}),
    "embeddings": (EmbeddingInput, {"mean": "mean", "scales": "scales", "full_words": "full_words"}),
    "weighting": (
        Weighting,
        {
            "start": "start",
            "end": "end",
            "columns": "columns",
            "scales": "scales",
            "counting": "counting",
            "norm": "norm",
        },
    ),
    "head": (Head, {"target": "target", "first": "first", "calibration": "calibration"}),
    "target": (Target, {"name": "name", "kind": "kind", "classes": "classes"}),
    "calibration": (
        Calibration,
        {
            "log_words": "log_words",
            "origin": "origin",
            "gains": "gains",
            "offsets": "offsets",
            "half_widths": "half_widths",
            "limits": "limits",
        },
    ),
    "markers": (Markers, {"weighting": "weighting", "expected": "expected"}),
}
_KINDS = {cls: kind for kind, (cls, _) in _SCHEMA.items()}


def write_weights(folder: Path, models: Mapping[str, LanguageModel]) -> dict[str, Any]:
    """Write the arrays, and return the rest of each model for the manifest."""
    arrays: dict[str, np.ndarray] = {}

    def described(value: Any, path: str) -> Any:
        if isinstance(value, np.ndarray):
            arrays[path] = np.ascontiguousarray(value)
            return {"array": path}
        if is_dataclass(value):
            kind = _KINDS[type(value)]
            keys = _SCHEMA[kind][1]
            return {"is": kind} | {key: described(getattr(value, keys[key]), f"{path}.{key}") for key in keys}
        if isinstance(value, tuple):
            return [described(item, f"{path}.{k}") for k, item in enumerate(value)]
        return value

    languages = {lang: described(model, lang) for lang, model in models.items()}
    (folder / WEIGHTS).write_bytes(save(arrays))  # save_file would leave it readable by its owner only.
    return languages


@lru_cache(2)
def load_models(folder: Path, model_id: str) -> dict[str, LanguageModel]:
    """Every language's model, loaded once a process."""
    manifest = read_manifest(folder)
    if manifest.model_id != model_id:
        raise SociolectError(f"{folder} was replaced while the job was running. Run it again.")

    def built(value: Any) -> Any:
        if isinstance(value, list):
            return tuple(map(built, value))
        if not isinstance(value, dict):
            return value
        if "array" in value:
            return arrays.get_tensor(value["array"]).copy()  # NumPy asks for huge pages: quicker lookups.
        cls, keys = _SCHEMA[value["is"]]
        return cls(**{attribute: built(value[key]) for key, attribute in keys.items()})

    with safe_open(folder / WEIGHTS, "numpy") as arrays:
        return {lang: built(model) for lang, model in manifest.languages.items()}
