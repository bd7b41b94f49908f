"""The model folder's manifest: everything about a model but its arrays."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from sociolect.errors import DataError
from sociolect.tables import Target

FORMAT_VERSION = 1
MANIFEST, WEIGHTS, CARD, ENCODER = "manifest.json", "weights.safetensors", "README.md", "encoder"


@dataclass(frozen=True)
class ModelManifest:
    recipe: str
    features: dict[str, Any]
    """`max_posts`; and for xrce, the `annotator` and the `families`."""
    encoder_id: str | None
    targets: tuple[Target, ...]
    languages: dict[str, dict[str, Any]]
    """Each language's model, with the names of its arrays."""
    figures: dict[str, dict[str, Any]]
    """Each language's cross-validated results."""
    weights_sha256: str

    @property
    def model_id(self) -> str:
        """A digest of all that predictions depend on."""
        decisive = {name: value for name, value in asdict(self).items() if name != "figures"}
        return hashlib.sha256(json.dumps(decisive, sort_keys=True).encode()).hexdigest()[:16]


def write_manifest(folder: Path, manifest: ModelManifest) -> None:
    content = {"format_version": FORMAT_VERSION, "model_id": manifest.model_id, **asdict(manifest)}
    (folder / MANIFEST).write_text(json.dumps(content, indent=1, ensure_ascii=False), encoding="utf-8")


def read_manifest(folder: Path, shown_as: str | None = None) -> ModelManifest:
    """The manifest of a model folder, once it and the weights are found whole."""
    name = shown_as or folder
    if not (folder / MANIFEST).is_file():
        raise DataError(f"{name} is not a model folder: it has no {MANIFEST}. Give the --out of train.")
    try:
        content = json.loads((folder / MANIFEST).read_bytes())
        version, model_id = content.pop("format_version"), content.pop("model_id", None)
        if version > FORMAT_VERSION:
            raise DataError(
                f"{name} is a model of format {version}, and this release of sociolect reads up to "
                f"{FORMAT_VERSION}. Upgrade sociolect."
            )
        manifest = ModelManifest(**content | {"targets": tuple(map(read_target, content["targets"]))})
        damaged = MANIFEST if manifest.model_id != model_id else None
    except (ValueError, KeyError, TypeError, AttributeError):
        damaged = MANIFEST
    if not damaged and not (
        (folder / WEIGHTS).is_file() and digest(folder / WEIGHTS) == manifest.weights_sha256
    ):
        damaged = WEIGHTS
    if damaged:
        raise DataError(
            f"{name} is damaged: {damaged} is not as it was written. Copy the model again, or retrain."
        )
    return manifest


def read_target(content: dict[str, Any]) -> Target:
    return Target(content["name"], content["kind"], tuple(content["classes"]))


def digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
