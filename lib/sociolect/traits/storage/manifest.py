"""The model folder's manifest: everything about a model but its arrays."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sociolect.errors import DataError
from sociolect.tables import ClassValues, Target
from sociolect.traits.assess.figures import LanguageFigures
from sociolect.traits.storage.format_1 import migrated
from sociolect.traits.storage.schema import from_json

FORMAT_VERSION = 2
MANIFEST, CARD, ENCODER = "manifest.json", "README.md", "encoder"
WEIGHTS, FOLD_WEIGHTS = "weights.safetensors", "folds.npy"
_CHECKSUMS = {WEIGHTS: "weights_sha256", FOLD_WEIGHTS: "folds_sha256"}
_UNDECISIVE = ("format_version", "model_id", "figures", "class_values")


@dataclass(frozen=True)
class ModelManifest:
    model_id: str
    """A digest of all that predictions depend on."""
    recipe: str
    features: dict[str, Any]
    """What `describe_featuriser` gave."""
    encoder_id: str | None
    targets: tuple[Target, ...]
    figures: dict[str, LanguageFigures]
    languages: dict[str, Any]
    """Each language's model, as JSON for `load_models`."""
    shareable: bool
    user_id_key: str | None
    """Names the key with which the training users' ids were hashed."""
    class_values: ClassValues
    format_version: int = FORMAT_VERSION


def write_manifest(folder: Path, content: dict[str, Any]) -> None:
    """Write the stored keys in `content`, with the version, the id and the checksums of the arrays' files."""
    content = content | {
        key: _digest(folder / name) for name, key in _CHECKSUMS.items() if (folder / name).exists()
    }
    content = {"format_version": FORMAT_VERSION, "model_id": _model_id(content)} | content
    (folder / MANIFEST).write_text(json.dumps(content, indent=1, ensure_ascii=False), encoding="utf-8")


def read_manifest(folder: Path, shown_as: str | None = None) -> ModelManifest:
    """The manifest of a model folder, once it and the weights are found whole."""
    name = shown_as or folder
    if not (folder / MANIFEST).is_file():
        raise DataError(f"{name} is not a model folder: it has no {MANIFEST}. Give the --out of train.")

    def damaged(file: str) -> DataError:
        return DataError(
            f"{name} is damaged: {file} is not as it was written. Copy the model again, or retrain."
        )

    try:
        content = json.loads((folder / MANIFEST).read_bytes())
        if (version := content["format_version"]) > FORMAT_VERSION:
            raise DataError(
                f"{name} is a model of format {version}, and this release of sociolect reads up to "
                f"{FORMAT_VERSION}. Upgrade sociolect."
            )
        if content["model_id"] != _model_id(content):
            raise damaged(MANIFEST)
        manifest = _as_manifest(migrated(content) if version == 1 else content)
    except ValueError, KeyError, TypeError, AttributeError:
        raise damaged(MANIFEST) from None
    for file, key in _CHECKSUMS.items():
        if key in content and not ((folder / file).is_file() and _digest(folder / file) == content[key]):
            raise damaged(file)
    return manifest


def _as_manifest(content: dict[str, Any]) -> ModelManifest:
    return ModelManifest(
        model_id=content["model_id"],
        recipe=content["recipe"],
        features=content["features"],
        encoder_id=content["encoder_id"],
        targets=tuple(from_json({"is": "target"} | target) for target in content["targets"]),
        figures={lang: from_json(figures) for lang, figures in content["figures"].items()},
        languages=content["languages"],
        shareable=content.get("shareable", False),
        user_id_key=content.get("user_id_key"),
        class_values=content.get("class_values", {}),
        format_version=content["format_version"],
    )


def _model_id(content: dict[str, Any]) -> str:
    decisive = {key: value for key, value in content.items() if key not in _UNDECISIVE}
    return hashlib.sha256(json.dumps(decisive, sort_keys=True).encode()).hexdigest()[:16]


def _digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
