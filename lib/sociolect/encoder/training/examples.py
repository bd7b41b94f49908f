"""What fine-tuning learns from: each author's tokenised posts, no two with one text or thread."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from sociolect.encoder.tokens import TokenIds, bounds

EXAMPLES = "examples.safetensors"


@dataclass(frozen=True)
class Examples:
    """`sizes` consecutive posts for each author."""

    tokens: TokenIds
    sizes: np.ndarray

    def draw(self, authors: int, posts: int, random: np.random.Generator) -> "Examples":
        """Distinct authors, the likelier for having more posts, with up to `posts` distinct posts each."""
        count = min(authors, len(self.sizes))
        chosen = random.choice(len(self.sizes), count, replace=False, p=self.sizes / self.sizes.sum())
        sizes = np.minimum(self.sizes[chosen], posts)
        rows = [
            first + random.choice(available, size, replace=False)
            for first, available, size in zip(
                bounds(self.sizes)[chosen], self.sizes[chosen], sizes, strict=True
            )
        ]
        return Examples(self.tokens.take(np.concatenate(rows)), sizes)

    def save(self, folder: Path) -> None:
        save_file(
            {"ids": self.tokens.ids, "starts": self.tokens.starts, "sizes": self.sizes}, folder / EXAMPLES
        )

    @classmethod
    def load(cls, folder: Path) -> "Examples":
        stored = load_file(folder / EXAMPLES)
        return cls(TokenIds(stored["ids"], stored["starts"]), stored["sizes"])
