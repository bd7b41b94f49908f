"""Writing and loading models. No pickle is involved, and only the classes of the schema can be read back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file

from sociolect.errors import SociolectError
from sociolect.tables import ClassValues, Target
from sociolect.traits.assess.figures import LanguageFigures
from sociolect.traits.model import LanguageModel
from sociolect.traits.storage.manifest import (
    FOLD_WEIGHTS,
    WEIGHTS,
    ModelManifest,
    read_manifest,
    write_manifest,
)
from sociolect.traits.storage.schema import from_json, to_json


@dataclass(frozen=True)
class Provenance:
    """How a model was made. See `ModelManifest`."""

    recipe: str
    features: dict[str, Any]
    encoder_id: str | None = None
    shareable: bool = False
    user_id_key: str | None = None
    class_values: ClassValues = field(default_factory=dict)


def save_model(
    folder: Path,
    targets: Sequence[Target],
    models: Mapping[str, LanguageModel],
    figures: Mapping[str, LanguageFigures],
    provenance: Provenance,
) -> ModelManifest:
    """Write a model into an empty folder, all but its card."""
    arrays: dict[str, np.ndarray] = {}
    fold_weights: list[np.ndarray] = []

    def store(path: str, array: np.ndarray) -> dict[str, Any]:
        if array.dtype != np.int16:
            arrays[path] = np.ascontiguousarray(array)
            return {"array": path}
        start = sum(each.size for each in fold_weights)
        fold_weights.append(array)
        return {"array": FOLD_WEIGHTS, "start": start, "shape": array.shape}

    languages = {lang: to_json(model, lang, store) for lang, model in models.items()}
    save_file(arrays, folder / WEIGHTS)
    if fold_weights:
        _save_flat(folder / FOLD_WEIGHTS, fold_weights)
    content = {
        "recipe": provenance.recipe,
        "shareable": provenance.shareable,
        "features": provenance.features,
        "encoder_id": provenance.encoder_id,
        "user_id_key": None if provenance.shareable else provenance.user_id_key,
        "targets": to_json(tuple(targets), "targets"),
        "class_values": {
            target.name: {name: values[name] for name in target.classes}
            for target in targets
            if (values := provenance.class_values.get(target.name))
        },
        "languages": languages,
        "figures": {lang: to_json(each, lang) for lang, each in figures.items()},
    }
    write_manifest(folder, content)
    return read_manifest(folder)


@lru_cache(2)
def load_models(folder: Path, model_id: str) -> dict[str, LanguageModel]:
    """Every language's model, loaded once a process."""
    manifest = read_manifest(folder)
    if manifest.model_id != model_id:
        raise SociolectError(f"{folder} was replaced while the job was running. Run it again.")
    return read_models(folder, manifest)


def read_models(folder: Path, manifest: ModelManifest) -> dict[str, LanguageModel]:
    """The models of a checked folder. A fold's weights are read only if one of its users comes."""
    has_folds = (folder / FOLD_WEIGHTS).exists()
    fold_weights = np.asarray(np.load(folder / FOLD_WEIGHTS, mmap_mode="c") if has_folds else ())

    def load(stored: dict[str, Any]) -> np.ndarray:
        if stored["array"] != FOLD_WEIGHTS:
            return arrays.get_tensor(stored["array"]).copy()  # NumPy asks for huge pages: quicker lookups.
        return fold_weights[stored["start"] :][: np.prod(stored["shape"])].reshape(stored["shape"])

    with safe_open(folder / WEIGHTS, "numpy") as arrays:
        return {lang: from_json(model, load) for lang, model in manifest.languages.items()}


def _save_flat(path: Path, arrays: Sequence[np.ndarray]) -> None:
    """Write arrays end to end as one, without joining them in memory."""
    header = {"descr": "<i2", "fortran_order": False, "shape": (sum(array.size for array in arrays),)}
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for array in arrays:
            array.tofile(file)
