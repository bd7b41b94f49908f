"""An encoder's folder: a DistilBERT as transformers saves it, an optional head, and how to apply them."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from safetensors import SafetensorError, safe_open

from sociolect.errors import SettingsError
from sociolect.settings.encoder import EMBED_POSTS, MAX_TOKENS, Pooling, TextHandling
from sociolect.text.clean import CLEANING_VERSION

CONFIG = "config.json"
WEIGHTS = "model.safetensors"
TOKENIZER = "tokenizer.json"
TOKENIZER_CONFIG = "tokenizer_config.json"
HEAD = "head.safetensors"
MANIFEST = "encoder.json"
CARD = "README.md"

LINEARS = (
    "attention.q_lin",
    "attention.k_lin",
    "attention.v_lin",
    "attention.out_lin",
    "ffn.lin1",
    "ffn.lin2",
)
WORDS = "embeddings.word_embeddings.weight"
POSITIONS = "embeddings.position_embeddings.weight"
HEAD_PARTS = ("centre", "projection")


class EncoderManifest(BaseModel):
    """How texts become a vector. A plain DistilBERT, which has no manifest, gets these defaults."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    format: Literal[1] = 1
    pooling: Pooling = "cls"
    head: bool = False
    encoder_text: TextHandling = "clean"
    max_tokens: int = Field(MAX_TOKENS, ge=3)
    embed_posts: int = Field(EMBED_POSTS, ge=1)

    def write(self, folder: Path) -> None:
        (folder / MANIFEST).write_text(self.model_dump_json(indent=2))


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
        except ValueError:
            raise self.unusable(f"its {CONFIG} is damaged") from None
        if config.get("model_type") != "distilbert" or config.get("activation") != "gelu":
            raise self.unusable("it is not a DistilBERT with GELU activations")
        return config

    @cached_property
    def id(self) -> str:
        """Names the embedding space: a hash of the weights, tokenizer, head, cleaning, length and cap."""
        recipe = [self.manifest.model_dump(), CLEANING_VERSION, self.config["n_heads"]]
        digest = hashlib.sha256(json.dumps(recipe, sort_keys=True).encode())
        digest.update((self.folder / TOKENIZER).read_bytes())
        for array in [*self.weights().values(), *(self.head() or ())]:
            digest.update(array.data)
        return digest.hexdigest()[:16]

    def weights(self) -> dict[str, np.ndarray]:
        """The network's float32 weights, under `DistilBertModel`'s names."""
        parts = ["embeddings.LayerNorm"] + [
            f"transformer.layer.{layer}.{part}"
            for layer in range(self.config["n_layers"])
            for part in (*LINEARS, "sa_layer_norm", "output_layer_norm")
        ]
        names = [WORDS, POSITIONS, *(f"{part}.{kind}" for part in parts for kind in ("weight", "bias"))]
        return self._read(WEIGHTS, names)

    def head(self) -> tuple[np.ndarray, np.ndarray] | None:
        """The centre and projection that follow pooling, if there are any."""
        if not self.manifest.head:
            return None
        centre, projection = self._read(HEAD, list(HEAD_PARTS)).values()
        return centre, projection

    def unusable(self, reason: str) -> SettingsError:
        return SettingsError(
            f"The encoder {self.name} cannot be used: {reason}. Give --encoder a DistilBERT's name on the "
            "Hugging Face hub, or a whole folder saved by transformers or by train-encoder."
        )

    def _read(self, file: str, names: list[str]) -> dict[str, np.ndarray]:
        try:
            with safe_open(self.folder / file, "numpy") as stored:
                # A model saved with a task's head has the network under this prefix.
                keys = {key.removeprefix("distilbert."): key for key in stored.keys()}  # noqa: SIM118
                return {name: stored.get_tensor(keys[name]).astype(np.float32, copy=False) for name in names}
        except (SafetensorError, OSError, KeyError) as error:
            raise self.unusable(f"its {file} is damaged or incomplete ({error})") from None
