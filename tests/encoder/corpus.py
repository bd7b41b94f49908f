"""Synthetic posts, and transformers' own forward pass to compare ours with."""

import platform
import string

import numpy as np
import pandas as pd
import pytest

needs_avx2 = pytest.mark.skipif(platform.machine() != "x86_64", reason="no AVX2")


def made_up_posts(authors=40, posts=12, seed=0):
    """Each author favours a few letters, which is all that a tiny encoder can see."""
    random = np.random.default_rng(seed)
    rows = []
    for author in range(authors):
        habits = random.dirichlet(np.full(26, 1.0))
        for _ in range(posts):
            sizes = random.integers(2, 6, random.integers(2, 7))
            words = ["".join(random.choice(list(string.ascii_lowercase), size, p=habits)) for size in sizes]
            rows.append((f"u{author:03}", f"p{len(rows)}", " ".join(words)))
    return pd.DataFrame(rows, columns=["user_id", "post_id", "text"])


def reference_vectors(folder, texts, max_tokens=128, pooling="cls", device="cpu"):
    """The usual padded forward pass, in float32."""
    import torch
    from transformers import AutoModel, AutoTokenizer

    model, tokenizer = AutoModel.from_pretrained(folder).to(device), AutoTokenizer.from_pretrained(folder)
    vectors = []
    for start in range(0, len(texts), 16):
        batch = tokenizer(
            list(texts[start : start + 16]),
            padding=True,
            truncation=True,
            max_length=max_tokens,
            return_tensors="pt",
        ).to(device)
        with torch.inference_mode():
            states = model(batch["input_ids"], batch["attention_mask"]).last_hidden_state
        mask = batch["attention_mask"][:, :, None]
        vectors.append(states[:, 0] if pooling == "cls" else (states * mask).sum(1) / mask.sum(1))
    return torch.cat(vectors).cpu().numpy()


def centred_cosine(vectors, reference):
    """Frozen vectors all point one way, so the plain cosine would hide damage."""
    ours, theirs = (rows - reference.mean(0) for rows in (vectors, reference))
    return float(
        np.mean((ours * theirs).sum(1) / np.linalg.norm(ours, axis=1) / np.linalg.norm(theirs, axis=1))
    )
