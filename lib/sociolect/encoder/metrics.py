"""How well vectors tell authors apart."""

import numpy as np

from sociolect.encoder.head import unit
from sociolect.settings.encoder import ANCHORS

POSTS_AN_AUTHOR = ANCHORS + 1
MEASURES = {
    "triplet_accuracy_1": "Triplet accuracy, 1 anchor",
    "triplet_accuracy_10": "Triplet accuracy, 10 anchors",
    "recall_at_8": "Recall at 8",
    "mrr": "Mean reciprocal rank",
}


def measure(vectors: np.ndarray) -> dict[str, float]:
    """The scores for `POSTS_AN_AUTHOR` consecutive rows of each author."""
    posts = vectors.astype(np.float64).reshape(-1, POSTS_AN_AUTHOR, vectors.shape[1])
    posts -= posts.mean((0, 1))
    others = (posts.sum(1, keepdims=True) - posts) / ANCHORS
    half = POSTS_AN_AUTHOR // 2
    queries, targets = (unit(part.mean(1)) for part in (posts[:, :half], posts[:, half:]))
    ranks = 1 + _rivals(-queries @ targets.T)
    scores = (
        _triplet_accuracy(np.roll(posts, 1, axis=1), posts),
        _triplet_accuracy(others, posts),
        np.mean(ranks <= 8),
        np.mean(1 / ranks),
    )
    return {"authors": len(posts)} | {
        name: round(float(x), 4) for name, x in zip(MEASURES, scores, strict=True)
    }


def _triplet_accuracy(anchors: np.ndarray, posts: np.ndarray) -> float:
    """The share of triplets whose negative is the farther. Every other author gives a negative in turn."""
    errors = [
        _rivals((post**2).sum(1) - 2 * anchor @ post.T).mean()
        for anchor, post in zip(anchors.swapaxes(0, 1), posts.swapaxes(0, 1), strict=True)
    ]
    return 1 - float(np.mean(errors)) / (len(posts) - 1)


def _rivals(distances: np.ndarray) -> np.ndarray:
    """For each row, how many other columns are no farther than its own."""
    return (distances <= distances.diagonal()[:, None]).sum(1) - 1
