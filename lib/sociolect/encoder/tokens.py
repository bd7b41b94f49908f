"""Posts as token ids, packed end to end with no padding."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from tokenizers import Tokenizer
from tokenizers.normalizers import BertNormalizer
from tokenizers.pre_tokenizers import BertPreTokenizer

from sociolect.encoder.folder import TOKENIZER, Encoder, EncoderManifest
from sociolect.runtime.compiled import kernel
from sociolect.text.clean import clean_texts

# Tokenising is linear in a text's length, so the part of a huge post that cannot be read is cut off first.
_CHARACTERS_A_TOKEN = 100
# Looking words up takes time in proportion to the cache, so it starts afresh beyond this size.
_MOST_WORDS = 400_000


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

    def take(self, posts: np.ndarray) -> TokenIds:
        lengths = self.starts[posts + 1] - self.starts[posts]
        starts = bounds(lengths)
        shifts = np.repeat(self.starts[posts] - starts[:-1], lengths)
        return TokenIds(self.ids[np.arange(starts[-1]) + shifts], starts)

    def batches(self, size: int, padded: bool = False) -> Iterator[np.ndarray]:
        """The posts by length, in groups of at most `size` tokens; a longer post goes alone.

        With `padded`, each post counts as long as the longest of its group.
        """
        order = np.argsort(self.lengths, kind="stable")
        lengths = self.lengths[order]
        first = 0
        while first < len(order):
            following = lengths[first : first + size // max(lengths[first], 1)]
            totals = following * np.arange(1, len(following) + 1) if padded else np.cumsum(following)
            last = first + max(1, int(np.searchsorted(totals, size, "right")))
            yield order[first:last]
            first = last


def bounds(sizes: np.ndarray | list[int]) -> np.ndarray:
    """Where consecutive groups of these sizes start, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def load_tokenizer(encoder: Encoder) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(encoder.folder / TOKENIZER))
    tokenizer.no_padding()
    tokenizer.enable_truncation(encoder.manifest.max_tokens)
    return tokenizer


def readable(texts: pa.Array, manifest: EncoderManifest) -> pa.Array:
    """The texts as the encoder reads them."""
    texts = pc.utf8_slice_codeunits(texts, 0, _CHARACTERS_A_TOKEN * manifest.max_tokens * manifest.windows)
    return clean_texts(texts) if manifest.encoder_text == "clean" else texts.fill_null("")


class TextTokenizer:
    """Texts to the ids that `tokenizer` gives them, after the manifest's prompt and cut to its length."""

    def __init__(self, tokenizer: Tokenizer, manifest: EncoderManifest) -> None:
        self.tokenizer, self.manifest = tokenizer, manifest
        marks = tokenizer.encode("").ids
        by_word = len(marks) == 2 and _splits_at_spaces(tokenizer)
        self._words = _WordCache(tokenizer, marks, manifest.max_tokens) if by_word else None

    def __call__(self, texts: pa.Array) -> TokenIds:
        texts = texts.cast(pa.large_string())
        if self.manifest.prompt:
            texts = pc.utf8_replace_slice(texts, 0, 0, self.manifest.prompt)
        if self.manifest.lowercase:
            texts = pc.utf8_lower(texts)
        tokens = self._words.tokenize(texts) if self._words else _encode(texts, self.tokenizer, True)
        if tokens.lengths.all():
            return tokens
        # A tokenizer that adds no marks gives an empty text no token, and a network needs one.
        empty = tokens.starts[:-1][tokens.lengths == 0]
        return TokenIds(np.insert(tokens.ids, empty, 0), bounds(np.maximum(tokens.lengths, 1)))


class _WordCache:
    """Tokenises each distinct word once, so that texts never become Python objects."""

    def __init__(self, tokenizer: Tokenizer, marks: list[int], max_tokens: int) -> None:
        self.tokenizer, self.marks, self.max_tokens = tokenizer, marks, max_tokens
        self._forget()

    def _forget(self) -> None:
        self.words, self.pieces = pa.array([], pa.large_string()), TokenIds(np.empty(0, np.int32), bounds([]))

    def tokenize(self, texts: pa.Array) -> TokenIds:
        split = pc.split_pattern(texts, " ")
        words = split.flatten().dictionary_encode()
        numbers = self._numbers(words.dictionary)[words.indices.to_numpy()]
        word_starts = bounds(split.value_lengths().to_numpy())
        pieces, (opening, closing) = self.pieces, self.marks
        return TokenIds(
            *_join(numbers, word_starts, pieces.ids, pieces.starts, opening, closing, self.max_tokens)
        )

    def _numbers(self, distinct: pa.Array) -> np.ndarray:
        """Each word's place in the cache, which takes in those that are new."""
        if len(self.words) > _MOST_WORDS:
            self._forget()
        numbers = pc.index_in(distinct, self.words).fill_null(-1).to_numpy().copy()
        is_new = numbers < 0
        new = distinct.filter(is_new)
        numbers[is_new] = len(self.words) + np.arange(len(new))
        pieces = _encode(new, self.tokenizer, False)
        self.words = pa.concat_arrays([self.words, new])
        self.pieces = TokenIds(
            np.append(self.pieces.ids, pieces.ids),
            np.append(self.pieces.starts, self.pieces.starts[-1] + pieces.starts[1:]),
        )
        return numbers


def _splits_at_spaces(tokenizer: Tokenizer) -> bool:
    """Whether no token depends on what lies beyond a space, as in BERT's tokenizers."""
    return (
        isinstance(tokenizer.normalizer, BertNormalizer)
        and isinstance(tokenizer.pre_tokenizer, BertPreTokenizer)
        and not any(
            " " in token.content or token.lstrip or token.rstrip
            for token in tokenizer.get_added_tokens_decoder().values()
        )
    )


@kernel
def _join(
    words: np.ndarray,
    word_starts: np.ndarray,
    pieces: np.ndarray,
    piece_starts: np.ndarray,
    opening: int,
    closing: int,
    most: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Each text's ids: its words' pieces between the two marks, `most` in all. Also where each text starts."""
    starts = np.zeros(len(word_starts), np.int64)
    ids = np.empty((piece_starts[words + 1] - piece_starts[words]).sum() + 2 * len(starts), np.int32)
    for text in range(len(starts) - 1):
        ids[starts[text]] = opening
        end = starts[text] + 1
        for word in words[word_starts[text] : word_starts[text + 1]]:
            for piece in pieces[piece_starts[word] : piece_starts[word + 1]]:
                ids[end] = piece
                end += 1
        end = min(end, starts[text] + most - 1)
        ids[end] = closing
        starts[text + 1] = end + 1
    return ids[: starts[-1]], starts


def _encode(texts: pa.Array, tokenizer: Tokenizer, with_marks: bool) -> TokenIds:
    ids = [np.empty(0, np.int32)]
    lengths: list[int] = []
    for start in range(0, len(texts), 8192):  # An encoding is hundreds of times larger than its ids.
        batch = texts[start : start + 8192].to_pylist()
        posts = [post.ids for post in tokenizer.encode_batch_fast(batch, add_special_tokens=with_marks)]
        lengths += map(len, posts)
        ids.append(np.fromiter(chain.from_iterable(posts), np.int32))
    return TokenIds(np.concatenate(ids), bounds(lengths))
