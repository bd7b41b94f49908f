"""The architectures that the packed network runs, and how each one's files map onto DistilBERT's.

BERT, RoBERTa and XLM-RoBERTa compute what DistilBERT does, once the vector of the first token type is added to
every position and, for the RoBERTas, the rows before the first position are dropped.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

WORDS = "embeddings.word_embeddings.weight"
POSITIONS = "embeddings.position_embeddings.weight"
_TOKEN_TYPES = "embeddings.token_type_embeddings.weight"

_BERT_PARTS = {
    "attention.q_lin": "attention.self.query",
    "attention.k_lin": "attention.self.key",
    "attention.v_lin": "attention.self.value",
    "attention.out_lin": "attention.output.dense",
    "ffn.lin1": "intermediate.dense",
    "ffn.lin2": "output.dense",
    "sa_layer_norm": "attention.output.LayerNorm",
    "output_layer_norm": "output.LayerNorm",
}
LINEARS = tuple(_BERT_PARTS)[:6]
_CLASSES = {
    "distilbert": "DistilBertModel",
    "bert": "BertModel",
    "roberta": "RobertaModel",
    "xlm-roberta": "XLMRobertaModel",
}


@dataclass(frozen=True)
class Architecture:
    """The shape of a network that can be packed. Its weights go by `DistilBertModel`'s names in memory."""

    model_type: str
    layers: int
    heads: int
    width: int
    epsilon: float = 1e-12
    first_position: int = 0
    token_types: int = 0

    def stored_names(self) -> dict[str, str]:
        """Each weight's name in memory, and in the model's file."""
        parts = {"embeddings.LayerNorm": "embeddings.LayerNorm"}
        for layer in range(self.layers):
            for part, bert_part in _BERT_PARTS.items():
                name = f"transformer.layer.{layer}.{part}"
                parts[name] = (
                    name if self.model_type == "distilbert" else f"encoder.layer.{layer}.{bert_part}"
                )
        names = {name: name for name in (WORDS, POSITIONS, *([_TOKEN_TYPES] if self.token_types else []))}
        for name, stored in parts.items():
            names |= {f"{name}.{kind}": f"{stored}.{kind}" for kind in ("weight", "bias")}
        return names

    def from_stored(self, stored: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        weights = {name: stored[stored_name] for name, stored_name in self.stored_names().items()}
        if self.token_types:
            weights[POSITIONS] = weights[POSITIONS][self.first_position :] + weights.pop(_TOKEN_TYPES)[0]
        return weights

    def to_stored(self, weights: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """What transformers must find in the file to compute the same. Other `weights` are left out."""
        whole = {
            **weights,
            POSITIONS: np.pad(weights[POSITIONS], [(self.first_position, 0), (0, 0)]),
            _TOKEN_TYPES: np.zeros((self.token_types, self.width), np.float32),
        }
        return {stored_name: whole[name] for name, stored_name in self.stored_names().items()}

    def config_entries(self, weights: Mapping[str, np.ndarray]) -> dict[str, Any]:
        """The entries of `config.json` that training may change."""
        is_distilbert = self.model_type == "distilbert"
        entries = {
            "architectures": [_CLASSES[self.model_type]],
            "vocab_size": len(weights[WORDS]),
            "n_layers" if is_distilbert else "num_hidden_layers": self.layers,
        }
        if self.layers:
            units = len(weights["transformer.layer.0.ffn.lin1.bias"])
            entries["hidden_dim" if is_distilbert else "intermediate_size"] = units
        return entries


def read_architecture(config: Mapping[str, Any]) -> Architecture | None:
    """The shape in a `config.json`; None for a model that only transformers can run."""
    kind = config["model_type"]
    if kind not in _CLASSES or config.get("activation", config.get("hidden_act", "gelu")) != "gelu":
        return None
    if kind == "distilbert":
        return Architecture(kind, config["n_layers"], config["n_heads"], config["dim"])
    if config.get("is_decoder") or config.get("position_embedding_type", "absolute") != "absolute":
        return None
    return Architecture(
        kind,
        config["num_hidden_layers"],
        config["num_attention_heads"],
        config["hidden_size"],
        config.get("layer_norm_eps", 1e-12),
        0 if kind == "bert" else config.get("pad_token_id", 1) + 1,
        config.get("type_vocab_size", 2),
    )


def plain_name(key: str) -> str:
    """A stored weight's name, without the prefix of a model that has a task's head or TensorFlow's old terms."""
    prefix, _, rest = key.partition(".")
    name = rest if prefix in _CLASSES else key
    return name.replace("LayerNorm.gamma", "LayerNorm.weight").replace("LayerNorm.beta", "LayerNorm.bias")
