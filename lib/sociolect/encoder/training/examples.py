"""What training learns from: each author's posts, no two with one text or thread."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from safetensors.numpy import load_file, save_file

from sociolect.encoder.tokens import TokenIds, bounds
from sociolect.runtime.compiled import string_array, string_buffers

EXAMPLES = "examples.safetensors"


def draw_posts(
    sizes: np.ndarray, authors: int, posts: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A batch from authors who have `sizes` consecutive rows: its rows, and how many are of each author.

    Authors are distinct, the likelier for having more posts, and have up to `posts` distinct posts each.
    """
    chosen = random.choice(len(sizes), min(authors, len(sizes)), replace=False, p=sizes / sizes.sum())
    drawn = np.minimum(sizes[chosen], posts)
    rows = [
        first + random.choice(available, size, replace=False)
        for first, available, size in zip(bounds(sizes)[chosen], sizes[chosen], drawn, strict=True)
    ]
    return np.concatenate(rows), drawn


@dataclass(frozen=True)
class Examples:
    """`sizes` consecutive posts for each author, as text and as tokens."""

    texts: pa.Array
    tokens: TokenIds
    sizes: np.ndarray

    def draw(self, authors: int, posts: int, random: np.random.Generator) -> Examples:
        rows, sizes = draw_posts(self.sizes, authors, posts, random)
        return Examples(self.texts.take(rows), self.tokens.take(rows), sizes)

    def save(self, folder: Path) -> None:
        data, offsets = string_buffers(self.texts)
        arrays = {"ids": self.tokens.ids, "starts": self.tokens.starts, "sizes": self.sizes}
        save_file({"data": data, "offsets": offsets, **arrays}, folder / EXAMPLES)

    @classmethod
    def load(cls, folder: Path) -> Examples:
        stored = load_file(folder / EXAMPLES)
        texts = string_array(stored["data"], stored["offsets"])
        return cls(texts, TokenIds(stored["ids"], stored["starts"]), stored["sizes"])
