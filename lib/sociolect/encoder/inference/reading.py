"""From groups of posts to what a network takes: the host's share of the work."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sociolect.encoder.characters import CHARACTERS_A_TOKEN
from sociolect.encoder.folder import Encoder, EncoderManifest
from sociolect.encoder.inference.groups import sizes_of
from sociolect.encoder.tokens import TextTokenizer, TokenIds, load_tokenizer, readable
from sociolect.encoder.windows import allowed_windows, split_windows


@dataclass(frozen=True)
class TextReading:
    """Groups of posts, as the distinct texts of the posts' windows. Most posts are one window."""

    texts: pa.Array
    tokens: TokenIds
    repeats: np.ndarray
    """For each window in order, which of the `texts` it is."""
    windows: np.ndarray
    """How many windows each post has."""
    sizes: np.ndarray
    """How many posts each group has."""


def first_window(texts: pa.Array, manifest: EncoderManifest) -> pa.Array:
    """As much of each text as the character branch is trained on."""
    return pc.utf8_slice_codeunits(readable(texts, manifest), 0, CHARACTERS_A_TOKEN * manifest.max_tokens)


class Reader:
    """Reads posts as an encoder's manifest says."""

    def __init__(self, encoder: Encoder) -> None:
        self.manifest = encoder.manifest
        self.tokenize = TextTokenizer(load_tokenizer(encoder), encoder.manifest)

    def __call__(self, groups: pa.ListArray) -> TextReading:
        manifest, sizes = self.manifest, sizes_of(groups)
        allowed = allowed_windows(sizes, manifest.windows, manifest.embed_posts)
        texts, windows = split_windows(readable(groups.flatten(), manifest), allowed, manifest.max_tokens)
        distinct = texts.dictionary_encode()
        tokens = self.tokenize(distinct.dictionary)
        return TextReading(
            distinct.dictionary, tokens, distinct.indices.to_numpy().astype(np.int64), windows, sizes
        )
