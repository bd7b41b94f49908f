"""Languages' models as JSON and safetensors. Only the dataclasses listed here can be read back."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

from sociolect.bundle.manifest import WEIGHTS, read_manifest
from sociolect.errors import SociolectError
from sociolect.features.weighting import Weighting
from sociolect.tables import Target
from sociolect.traits.calibration import Calibration
from sociolect.traits.drift import Markers
from sociolect.traits.linear import Block, CountInput, EmbeddingInput, LinearMap
from sociolect.traits.model import Head, LanguageModel

# These names, and the fields of these classes, are the stored format.
_STORED = {
    "model": LanguageModel,
    "linear_map": LinearMap,
    "block": Block,
    "counts": CountInput,
    "embeddings": EmbeddingInput,
    "weighting": Weighting,
    "head": Head,
    "target": Target,
    "calibration": Calibration,
    "markers": Markers,
}
_NAMES = {cls: name for name, cls in _STORED.items()}


def write_weights(folder: Path, models: Mapping[str, LanguageModel]) -> dict[str, Any]:
    """Write the arrays, and return the rest of each model for the manifest."""
    arrays: dict[str, np.ndarray] = {}

    def described(value: Any, path: str) -> Any:
        if isinstance(value, np.ndarray):
            arrays[path] = np.ascontiguousarray(value)
            return {"array": path}
        if is_dataclass(value):
            parts = {f.name: described(getattr(value, f.name), f"{path}.{f.name}") for f in fields(value)}
            return {"is": _NAMES[type(value)], **parts}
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
        return _STORED[value["is"]](**{name: built(part) for name, part in value.items() if name != "is"})

    with safe_open(folder / WEIGHTS, "numpy") as arrays:
        return {lang: built(model) for lang, model in manifest.languages.items()}
