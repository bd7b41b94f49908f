"""The two losses. `vectors` has `sizes` consecutive rows for each author of a batch, at least two."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from sociolect.encoder.tokens import bounds

MARGIN = 1.0
TEMPERATURE = 0.1


def triplet_loss(vectors: Tensor, sizes: np.ndarray) -> Tensor:
    """max(0, 1 + |mean(A) - p|^2 - |mean(A) - n|^2), as in Rocca and Yarkoni's code.

    An author's first post is the positive and the others are anchors. The negative is another author's.
    """
    _, sums = _sum_by_author(vectors, sizes)
    positives = vectors[bounds(sizes)[:-1]]
    anchors = (sums - positives) / vectors.new_tensor(sizes - 1)[:, None]
    near, far = ((anchors - posts).square().sum(1) for posts in (positives, positives.roll(1, 0)))
    return F.relu(MARGIN + near - far).mean()


def contrastive_loss(vectors: Tensor, sizes: np.ndarray) -> Tensor:
    """The mean of an author's other posts must pick each post from among those of all other authors."""
    posts = F.normalize(vectors)
    owners, sums = _sum_by_author(posts, sizes)
    similarities = F.normalize(sums[owners] - posts) @ posts.T / TEMPERATURE
    fellows = (owners[:, None] == owners).fill_diagonal_(False)
    return -similarities.masked_fill(fellows, -torch.inf).log_softmax(1).diagonal().mean()


def _sum_by_author(vectors: Tensor, sizes: np.ndarray) -> tuple[Tensor, Tensor]:
    owners = torch.from_numpy(np.repeat(np.arange(len(sizes)), sizes)).to(vectors.device)
    return owners, vectors.new_zeros(len(sizes), vectors.shape[1]).index_add(0, owners, vectors)
