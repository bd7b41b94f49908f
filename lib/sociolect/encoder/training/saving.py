"""Writing a trained encoder's folder."""

import json
import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer

from sociolect.encoder.folder import (
    CARD,
    CHARACTER_PARTS,
    CHARACTERS,
    CONFIG,
    HEAD,
    HEAD_PARTS,
    TOKENIZER,
    TOKENIZER_CONFIG,
    WEIGHTS,
    Encoder,
)
from sociolect.encoder.metrics import MEASURES

_METHODS = {
    "head": "The network was not trained. A projection, fitted in closed form, follows it.",
    "triplet": "The network was fine-tuned with the triplet loss of Rocca and Yarkoni (2022).",
    "contrastive": "The network and a projection after it were fine-tuned with a contrastive loss.",
}
_BRANCH = f"""
A character branch, in `{CHARACTERS}`, comes last. It joins the projected vector with the text's hashed character
and shape n-grams, passes both through one hidden layer, and gives a vector of unit length. It was trained with a
contrastive loss. Applying it takes sociolect's hashing; the network and the projection work without it.
"""


def save_encoder(
    base: Encoder,
    into: Path,
    weights: Mapping[str, np.ndarray],
    *,
    layers: int | None = None,
    tokenizer: Tokenizer | None = None,
    **changes: Any,
) -> Encoder:
    """`base` with other `weights`, and with `changes` to its manifest.

    It has a head and a character branch if their parts are among the weights, and nothing else after pooling.
    """
    shape = base.architecture if layers is None else replace(base.architecture, layers=layers)
    save_file(shape.to_stored(weights), into / WEIGHTS, {"format": "pt"})
    for field, file, parts in (("head", HEAD, HEAD_PARTS), ("characters", CHARACTERS, CHARACTER_PARTS)):
        changes[field] = parts[0] in weights
        if changes[field]:
            save_file({name: weights[name] for name in parts}, into / file)
    base.manifest.model_copy(update={"format": 2, "dense": (), "normalise": False, **changes}).write(into)

    outdated = ("_name_or_path", "dtype", "torch_dtype")
    config = {key: value for key, value in base.config.items() if key not in outdated}
    (into / CONFIG).write_text(json.dumps(config | shape.config_entries(weights), indent=2))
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
    for layer in range(encoder.architecture.layers if units else 0):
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
    prompted = f", after the prompt `{manifest.prompt}`" if manifest.prompt else ""
    windowed = f"A longer post is the mean of up to {manifest.windows} such windows.\n" * (
        manifest.windows > 1
    )
    (encoder.folder / CARD).write_text(f"""# User encoder {encoder.id}

A {encoder.architecture.layers}-layer `{encoder.architecture.model_type}` network made by sociolect
from `{Path(encoder.name).name}`, on {counts["training_posts"]:,} posts
by {counts["training_authors"]:,} authors, without labels. {_METHODS[method]}

## Use

`sociolect embed --encoder THIS_FOLDER --posts POSTS --out OUT`

`transformers.AutoModel` loads the network. A post's vector is the last layer's {pooled}{projected},
for the first {manifest.max_tokens} tokens of its {manifest.encoder_text} text{prompted}.
{windowed}A user's is the mean over up to {manifest.embed_posts} posts.
{_BRANCH * manifest.characters}
## Scores

{measured}

## Limits

The encoder learnt whatever tells this corpus's authors apart, including topic, dialect, gender and age, with
no control over bias. It may do worse on other platforms and languages. Its vectors can link one person's
accounts, so treat them as personal data.
""")
