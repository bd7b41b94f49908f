"""Posts as token ids, packed end to end with no padding."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from tokenizers import Tokenizer

from sociolect.encoder.folder import TOKENIZER, Encoder, EncoderManifest
from sociolect.text.clean import clean_texts

# Tokenising is linear in a text's length, so the part of a huge post that cannot be read is cut off first.
_CHARACTERS_A_TOKEN = 100


@dataclass(frozen=True)
class TokenIds:
    """Post `i` is `ids[starts[i]:starts[i + 1]]`, from [CLS] to [SEP]."""

    ids: np.ndarray
    starts: np.ndarray

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts)

    @property
    def positions(self) -> np.ndarray:
        """Each token's place in its post."""
        return np.arange(len(self.ids)) - np.repeat(self.starts[:-1], self.lengths)

    def take(self, posts: np.ndarray) -> "TokenIds":
        lengths = self.starts[posts + 1] - self.starts[posts]
        starts = bounds(lengths)
        shifts = np.repeat(self.starts[posts] - starts[:-1], lengths)
        return TokenIds(self.ids[np.arange(starts[-1]) + shifts], starts)

    def batches(self, size: int) -> Iterator[np.ndarray]:
        """The posts by length, in groups of at most `size` tokens; a longer post goes alone."""
        order = np.argsort(self.lengths, kind="stable")
        ends = bounds(self.lengths[order])
        first = 0
        while first < len(order):
            last = max(first + 1, int(np.searchsorted(ends, ends[first] + size, "right")) - 1)
            yield order[first:last]
            first = last


def bounds(sizes: np.ndarray) -> np.ndarray:
    """Where consecutive groups of these sizes start, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def load_tokenizer(encoder: Encoder) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(encoder.folder / TOKENIZER))
    tokenizer.no_padding()
    tokenizer.enable_truncation(encoder.manifest.max_tokens)
    return tokenizer


def readable(texts: pa.Array, manifest: EncoderManifest) -> pa.Array:
    """The texts as the encoder reads them."""
    texts = pc.utf8_slice_codeunits(texts, 0, _CHARACTERS_A_TOKEN * manifest.max_tokens)
    return clean_texts(texts) if manifest.encoder_text == "clean" else texts.fill_null("")


def tokenize(texts: pa.Array, tokenizer: Tokenizer) -> TokenIds:
    ids = [np.empty(0, np.int32)]
    lengths: list[int] = []
    for start in range(0, len(texts), 8192):  # An encoding is hundreds of times larger than its ids.
        posts = [post.ids for post in tokenizer.encode_batch_fast(texts[start : start + 8192].to_pylist())]
        lengths += map(len, posts)
        ids.append(np.fromiter(chain.from_iterable(posts), np.int32))
    return TokenIds(np.concatenate(ids), bounds(np.array(lengths, np.int64)))
