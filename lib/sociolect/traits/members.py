"""Recognising a model's training users, so that each is scored by the fold that never saw them."""

import hashlib
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sociolect.runtime.compiled import string_buffers
from sociolect.text.batches import hash_texts
from sociolect.traits.features.featuriser import CleanedUsers

NEW_USER = -1
"""The fold of a user whom the model was not trained on."""
_POSTS_A_USER, _FEWEST_WORDS = 8, 6


@dataclass(frozen=True)
class Members:
    """The training users, known by salted hashes of their ids and of a few of their posts."""

    salt: str
    id_hashes: np.ndarray
    """Ascending."""
    folds: np.ndarray
    has_label: np.ndarray
    post_hashes: np.ndarray
    """Ascending. They serve where ids are hashed with another key than in training, or no longer at all."""
    post_owners: np.ndarray
    """Positions in `id_hashes`."""

    def find(self, users: CleanedUsers, *, by_posts: bool) -> tuple[np.ndarray, np.ndarray]:
        """Each user's fold, or `NEW_USER`; and whether they had a label."""
        rows = _positions(salted(self.salt, users.users.user_ids), self.id_hashes)
        if by_posts:
            posts = _positions(salted(self.salt, users.cleaned), self.post_hashes)
            owners = users.users.owners
            telling = (posts >= 0) & (rows[owners] < 0)
            rows[owners[telling]] = self.post_owners[posts[telling]]
        return np.where(rows >= 0, self.folds[rows], NEW_USER), (rows >= 0) & self.has_label[rows]


def salt_for(user_ids: list[str]) -> str:
    """A salt that differs between sets of users, and keeps training repeatable."""
    return hashlib.sha256("\n".join(user_ids).encode()).hexdigest()[:32]


def salted(salt: str, texts: pa.Array) -> np.ndarray:
    """A 64-bit hash of each text."""
    texts = texts.cast(pa.large_string())
    joined = pc.binary_join_element_wise(pa.scalar(salt, texts.type), texts, pa.scalar("", texts.type))
    return hash_texts(*string_buffers(joined))


def telling_posts(salt: str, users: CleanedUsers) -> tuple[np.ndarray, np.ndarray]:
    """The hashes of each user's first few posts that are long enough to be theirs alone, and their owners."""
    rows = np.flatnonzero(users.post_words >= _FEWEST_WORDS)
    owners = users.users.owners[rows]
    first = np.arange(len(rows)) - np.searchsorted(owners, owners) < _POSTS_A_USER
    return salted(salt, users.cleaned.take(rows[first])), owners[first]


def list_members(
    salt: str,
    user_ids: list[str],
    folds: np.ndarray,
    has_label: np.ndarray,
    posts: np.ndarray,
    owners: np.ndarray,
) -> Members:
    """`posts` and `owners` are from `telling_posts`. A post that occurs twice tells nothing."""
    hashes = salted(salt, pa.array(user_ids, pa.string()))
    order = np.argsort(hashes)
    posts, first, counts = np.unique(posts, return_index=True, return_counts=True)
    post_owners = np.argsort(order)[owners[first[counts == 1]]].astype(np.int32)
    return Members(
        salt, hashes[order], folds[order].astype(np.int32), has_label[order], posts[counts == 1], post_owners
    )


def _positions(hashes: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Where each hash is among the ascending `known`, or -1."""
    if not len(known):
        return np.full(len(hashes), -1)
    rows = np.searchsorted(known, hashes).clip(max=len(known) - 1)
    return np.where(known[rows] == hashes, rows, -1)
