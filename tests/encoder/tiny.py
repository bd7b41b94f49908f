"""Encoders with random weights, made offline, for tests and benchmarks."""

import json
import shutil
import string
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from tokenizers import BertWordPieceTokenizer

from sociolect.encoder.architectures import LINEARS, POSITIONS, WORDS
from sociolect.encoder.folder import CONFIG, TOKENIZER, TOKENIZER_CONFIG, WEIGHTS

SHAPE = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 96}


def write_random_encoder(
    folder: Path, *, dim: int = 32, layers: int = 2, heads: int = 2, seed: int = 0, words: Iterable[str] = ()
) -> Path:
    """Write a folder that transformers loads too. Its tokenizer spells out all but the given `words`."""
    letters = string.ascii_lowercase + string.digits
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.punctuation, *letters]
    pieces += [*(f"##{letter}" for letter in letters), *words]
    vocabulary = {piece: index for index, piece in enumerate(dict.fromkeys(pieces))}
    config = {
        "model_type": "distilbert",
        "architectures": ["DistilBertModel"],
        "activation": "gelu",
        "vocab_size": len(vocabulary),
        "max_position_embeddings": 512,
        "dim": dim,
        "hidden_dim": 4 * dim,
        "n_layers": layers,
        "n_heads": heads,
    }
    random = np.random.default_rng(seed)

    def normal(scale: float, *shape: int) -> np.ndarray:
        return random.standard_normal(shape, np.float32) * np.float32(scale)

    weights = {WORDS: normal(0.05, len(vocabulary), dim), POSITIONS: normal(0.02, 512, dim)}
    norms = ["embeddings.LayerNorm"]
    for layer in (f"transformer.layer.{number}" for number in range(layers)):
        norms += [f"{layer}.sa_layer_norm", f"{layer}.output_layer_norm"]
        for part in LINEARS:
            outputs, inputs = {"ffn.lin1": (4 * dim, dim), "ffn.lin2": (dim, 4 * dim)}.get(part, (dim, dim))
            weights[f"{layer}.{part}.weight"] = normal(inputs**-0.5, outputs, inputs)
            weights[f"{layer}.{part}.bias"] = normal(0.02, outputs)
    for norm in norms:
        weights |= {f"{norm}.weight": 1 + normal(0.1, dim), f"{norm}.bias": normal(0.02, dim)}

    folder.mkdir(parents=True, exist_ok=True)
    save_file(weights, folder / WEIGHTS, {"format": "pt"})
    BertWordPieceTokenizer(vocabulary).save(str(folder / TOKENIZER))
    (folder / TOKENIZER_CONFIG).write_text(json.dumps({"do_lower_case": True, "model_max_length": 512}))
    (folder / CONFIG).write_text(json.dumps(config, indent=2))
    return folder


def write_model(kind, tiny, folder, loader="AutoModel", shard="1GB", **changes):
    """A small model of this kind with random weights, and the tiny encoder's tokenizer."""
    import torch
    import transformers

    words = json.loads((tiny / "config.json").read_text())["vocab_size"]
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=words, max_position_embeddings=130, **SHAPE, **changes
    )
    torch.manual_seed(0)
    model = getattr(transformers, loader).from_config(config)
    for weight in model.parameters():
        weight.data += 0.05 * torch.randn_like(weight)
    model.save_pretrained(folder, max_shard_size=shard)
    shutil.copy(tiny / "tokenizer.json", folder)
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "BertTokenizer"}')
    return folder
