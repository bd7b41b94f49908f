"""Writing a trained encoder's folder."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer

from sociolect.encoder.folder import (
    CARD,
    CONFIG,
    HEAD,
    HEAD_PARTS,
    TOKENIZER,
    TOKENIZER_CONFIG,
    WEIGHTS,
    WORDS,
    Encoder,
)
from sociolect.encoder.metrics import MEASURES
from sociolect.settings.encoder import Pooling

_METHODS = {
    "head": "The network is unchanged. A projection, fitted in closed form, follows it.",
    "triplet": "The network was fine-tuned with the triplet loss of Rocca and Yarkoni (2022).",
    "contrastive": "The network and a projection after it were fine-tuned with a contrastive loss.",
}


def save_encoder(
    base: Encoder,
    into: Path,
    weights: Mapping[str, np.ndarray],
    *,
    layers: int | None = None,
    pooling: Pooling | None = None,
    tokenizer: Tokenizer | None = None,
) -> Encoder:
    """`base` with other `weights`, among which are the head's parts if it is to have one."""
    layers = layers or base.config["n_layers"]
    dropped = tuple(f"transformer.layer.{layer}." for layer in range(layers, base.config["n_layers"]))
    network = {name: array for name, array in weights.items() if not name.startswith((*dropped, *HEAD_PARTS))}
    save_file(network, into / WEIGHTS, {"format": "pt"})
    head = {name: weights[name] for name in HEAD_PARTS if name in weights}
    if head:
        save_file(head, into / HEAD)
    base.manifest.model_copy(update={"pooling": pooling or base.manifest.pooling, "head": bool(head)}).write(
        into
    )

    config = {
        key: value
        for key, value in base.config.items()
        if key not in ("_name_or_path", "dtype", "torch_dtype")
    }
    config |= {
        "architectures": ["DistilBertModel"],
        "n_layers": layers,
        "hidden_dim": len(weights["transformer.layer.0.ffn.lin1.bias"]),
        "vocab_size": len(weights[WORDS]),
    }
    (into / CONFIG).write_text(json.dumps(config, indent=2))
    for name in (TOKENIZER, TOKENIZER_CONFIG):
        if (base.folder / name).exists():
            shutil.copyfile(base.folder / name, into / name)
    if tokenizer:
        tokenizer.no_truncation()
        tokenizer.save(str(into / TOKENIZER))
    return Encoder(into, base.name)


def narrowed(encoder: Encoder, units: int | None) -> dict[str, np.ndarray]:
    """The weights with only those feed-forward `units` of each layer whose outputs weigh most, or with all."""
    weights = encoder.weights()
    for layer in range(encoder.config["n_layers"] if units else 0):
        into, out = (f"transformer.layer.{layer}.ffn.lin{number}" for number in (1, 2))
        kept = np.argsort(-np.linalg.norm(weights[f"{out}.weight"], axis=0), kind="stable")[:units]
        for name, axis in ((f"{into}.weight", 0), (f"{into}.bias", 0), (f"{out}.weight", 1)):
            weights[name] = weights[name].take(kept, axis)
    return weights


def write_card(
    encoder: Encoder, method: str, counts: Mapping[str, int], scores: Mapping[str, Any] | None
) -> None:
    """Describe a trained encoder in its README."""
    manifest = encoder.manifest
    measured = "Too few authors had enough posts to hold any out, so there are no scores."
    if scores:
        rows = [f"| {title} | {scores[name]:.3f} |" for name, title in MEASURES.items()]
        intro = f"On {scores['authors']:,} authors of the same corpus who were held out from training:\n"
        measured = "\n".join([intro, "| Measure | Score |", "|---|---|", *rows])
    pooled = {"cls": "[CLS] vector", "mean": "mean token vector"}[manifest.pooling]
    projected = (
        f", less `centre`, times `projection` (both in `{HEAD}`), at unit length" if manifest.head else ""
    )
    (encoder.folder / CARD).write_text(f"""# User encoder {encoder.id}

A {encoder.config["n_layers"]}-layer DistilBERT made by sociolect from `{Path(encoder.name).name}`,
on {counts["training_posts"]:,} posts by {counts["training_authors"]:,} authors, without labels.
{_METHODS[method]}

## Use

`sociolect embed --encoder THIS_FOLDER --posts POSTS --out OUT`

`transformers.AutoModel` loads the network. A post's vector is the last layer's {pooled}{projected},
for the first {manifest.max_tokens} tokens of its {manifest.encoder_text} text.
A user's is the mean over up to {manifest.embed_posts} posts.

## Scores

{measured}

## Limits

The encoder learnt whatever tells this corpus's authors apart, including topic, dialect, gender and age, with
no control over bias. It may do worse on other platforms and languages. Its vectors can link one person's
accounts, so treat them as personal data.
""")
