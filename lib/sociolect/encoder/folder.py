"""An encoder's folder: a network as transformers saves it, the parts that follow it, and how to apply them."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from safetensors import SafetensorError, safe_open

from sociolect.encoder.architectures import Architecture, plain_name, read_architecture
from sociolect.errors import SettingsError
from sociolect.settings.encoder import EMBED_POSTS, MAX_TOKENS, TextHandling
from sociolect.text.clean import CLEANING_VERSION

CONFIG = "config.json"
WEIGHTS = "model.safetensors"
TOKENIZER = "tokenizer.json"
TOKENIZER_CONFIG = "tokenizer_config.json"
HEAD = "head.safetensors"
CHARACTERS = "characters.safetensors"
DENSE = "dense.safetensors"
MANIFEST = "encoder.json"
CARD = "README.md"

HEAD_PARTS = ("centre", "projection")
TABLE = "characters.table"
CHARACTER_PARTS = (
    TABLE,
    *(f"characters.{layer}.{kind}" for layer in ("hidden", "output") for kind in ("weight", "bias")),
)

_FORMAT_1_FIELDS = {"format", "pooling", "head", "encoder_text", "max_tokens", "embed_posts"}


class EncoderManifest(BaseModel):
    """How texts become a vector. A plain DistilBERT, which has no manifest, gets these defaults."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    format: Literal[1, 2] = 1
    pooling: Literal["cls", "mean", "max", "lasttoken"] = "cls"
    head: bool = False
    encoder_text: TextHandling = "clean"
    max_tokens: int = Field(MAX_TOKENS, ge=3)
    embed_posts: int = Field(EMBED_POSTS, ge=1)
    characters: bool = False
    windows: int = Field(1, ge=1)
    # What a sentence-transformers model brings. `dense` has the activation of each layer after pooling.
    prompt: str = ""
    lowercase: bool = False
    dense: tuple[Literal["Identity", "Tanh"], ...] = ()
    normalise: bool = False

    @property
    def is_unit(self) -> bool:
        """Whether a post's vector has unit length."""
        return self.head or self.normalise

    def entries(self) -> dict[str, Any]:
        """The fields in use. An encoder of format 1 that is given nothing newer keeps its id."""
        newer = self.model_dump(exclude=_FORMAT_1_FIELDS, exclude_defaults=True)
        return self.model_dump(include=_FORMAT_1_FIELDS) | newer | {"format": 2 if newer else self.format}

    def write(self, folder: Path) -> None:
        (folder / MANIFEST).write_text(json.dumps(self.entries(), indent=2))


@dataclass(frozen=True)
class Encoder:
    """A local folder in this layout. `name` is what the user called it."""

    folder: Path
    name: str = "encoder"

    @cached_property
    def manifest(self) -> EncoderManifest:
        path = self.folder / MANIFEST
        try:
            return (
                EncoderManifest.model_validate_json(path.read_bytes()) if path.exists() else EncoderManifest()
            )
        except ValidationError:
            raise self.unusable(f"its {MANIFEST} is damaged, or from a newer sociolect") from None

    @cached_property
    def config(self) -> dict[str, Any]:
        try:
            config = json.loads((self.folder / CONFIG).read_bytes())
            read_architecture(config)
        except ValueError, KeyError, TypeError:
            raise self.unusable(f"its {CONFIG} is damaged or incomplete") from None
        if "AutoModel" in config.get("auto_map", ()):
            raise self.unusable("it needs its author's own code, which sociolect never runs")
        return config

    @cached_property
    def is_packed(self) -> bool:
        """Whether sociolect's own network runs it, and so can train it. transformers runs the others."""
        return read_architecture(self.config) is not None and self.manifest.pooling in ("cls", "mean")

    @cached_property
    def architecture(self) -> Architecture:
        if (found := read_architecture(self.config)) is None or not self.is_packed:
            raise SettingsError(
                f"The encoder {self.name} can embed, but cannot be trained. Start from a DistilBERT, BERT, "
                "RoBERTa, XLM-RoBERTa or MiniLM that pools by [CLS] or by the mean."
            )
        return found

    @cached_property
    def id(self) -> str:
        """Names the embedding space: a hash of the weights, the tokenizer and all that the manifest says."""
        shape: Any = self.config
        if self.is_packed:
            is_distilbert = self.architecture.model_type == "distilbert"
            shape = self.architecture.heads if is_distilbert else astuple(self.architecture)
        recipe = [self.manifest.entries(), CLEANING_VERSION, shape]
        digest = hashlib.sha256(json.dumps(recipe, sort_keys=True).encode())
        digest.update((self.folder / TOKENIZER).read_bytes())
        network = self.weights() if self.is_packed else self._read(WEIGHTS)
        for array in [*network.values(), *self.head_weights().values()]:
            digest.update(array.data)
        return digest.hexdigest()[:16]

    def weights(self) -> dict[str, np.ndarray]:
        """A packed network's float32 weights, under `DistilBertModel`'s names."""
        return self.architecture.from_stored(self._read(WEIGHTS, self.architecture.stored_names().values()))

    def head_weights(self) -> dict[str, np.ndarray]:
        """The weights of whatever follows pooling: the head, the character branch, or dense layers."""
        manifest = self.manifest
        dense = [
            f"dense.{layer}.{kind}" for layer in range(len(manifest.dense)) for kind in ("weight", "bias")
        ]
        return (
            (self._read(HEAD, HEAD_PARTS) if manifest.head else {})
            | (self._read(CHARACTERS, CHARACTER_PARTS) if manifest.characters else {})
            | (self._read(DENSE, dense) if dense else {})
        )

    def unusable(self, reason: str) -> SettingsError:
        return SettingsError(
            f"The encoder {self.name} cannot be used: {reason}. Give --encoder a text encoder's name on the "
            "Hugging Face hub, or a whole folder saved by transformers, sentence-transformers or train-encoder."
        )

    def _read(self, file: str, names: Iterable[str] | None = None) -> dict[str, np.ndarray]:
        try:
            with safe_open(self.folder / file, "numpy") as stored:
                keys = {plain_name(key): key for key in stored.keys()}  # noqa: SIM118
                return {
                    name: stored.get_tensor(keys[name]).astype(np.float32, copy=False)
                    for name in names or sorted(keys)
                }
        except (SafetensorError, OSError, KeyError) as error:
            raise self.unusable(f"its {file} is damaged or incomplete ({error})") from None
