"""Giving a tokenizer the marks of style that it throws away: capitals, emoji and line breaks."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
from tokenizers import AddedToken, Tokenizer
from tokenizers.models import WordPiece

_PIECE = re.compile(r"[^\W\d_]+|\n|[^\w\s]")
_MOST_TOKENS = 3000
# With this many users a token is nobody's own, and is seen often enough to be learnt.
_LEAST_AUTHORS = 20


def add_style_tokens(tokenizer: Tokenizer, words: np.ndarray, authors: Iterable[list[str]]) -> np.ndarray:
    """Add tokens for what many `authors` write, and return the table of `words` with a row for each.

    A new token starts as the one token that stood for it, so the network begins nearly unchanged. Only BERT's
    kind of tokenizer gets any: RoBERTa's keep case and emoji, and spaces are part of their tokens.
    """
    if not isinstance(tokenizer.model, WordPiece):
        return words
    users = Counter(piece for texts in authors for piece in set(_PIECE.findall(" ".join(texts))))
    unknown = tokenizer.get_vocab()[tokenizer.model.unk_token]
    origins: dict[str, int] = {}
    for piece, count in sorted(users.items(), key=lambda item: (-item[1], item[0])):
        if count < _LEAST_AUTHORS or len(origins) == _MOST_TOKENS:
            break
        ids = tokenizer.encode(piece, add_special_tokens=False).ids or [unknown]
        if tokenizer.token_to_id(piece) is None and len(ids) == 1 and (ids[0] != unknown or len(piece) == 1):
            origins[piece] = ids[0]
    known = tokenizer.get_vocab_size()
    tokenizer.add_tokens(
        [AddedToken(piece, single_word=piece.isalpha(), normalized=False) for piece in origins]
    )
    return np.concatenate([words[:known], words[list(origins.values())]])
