"""A lexicon's terms as two tries: one spells the patterns of single tokens, the other joins them to entries."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import pyarrow as pa

from sociolect.analysis.dictionaries.matching import WILDCARD, Entries, Patterns, Trie, edge_table
from sociolect.analysis.dictionaries.terms import TermList
from sociolect.analysis.tokenized import Tokenized, tokenize_verbatim
from sociolect.errors import DataError
from sociolect.text.clean import decode_entities

_STAR = "ǂ"  # A letter, which stands for a wildcard so that the tokenizer keeps it inside its word.
_UNESCAPED_STARS = re.compile(r"(?<!\\)\*+")

Token = tuple[str, bool]
"""A token's pattern, and whether it must follow the one before without a space."""


@dataclass
class _Entry:
    """A term in tokens. It counts those from `lead` to `lead + span`; the others are its context."""

    tokens: tuple[Token, ...]
    lead: int
    span: int
    n_words: int
    weights: dict[str, float] = field(default_factory=dict)

    def precedence(self) -> tuple[object, ...]:
        """Of the entries that match at one place, the greatest counts."""
        spelled = "".join(pattern for pattern, _ in self.tokens)
        literal = len(spelled) - spelled.count(_STAR)
        return self.span, len(self.tokens), _STAR not in spelled, literal, spelled.find(_STAR), self.tokens


def compile_patterns(lexicon: TermList) -> Patterns:
    """The arrays that `count_matches` works on."""
    entries = sorted(_entries(lexicon), key=_Entry.precedence)
    patterns = list(dict.fromkeys(pattern for entry in entries for pattern, _ in entry.tokens))
    spellings, ends = _trie([[WILDCARD if c == _STAR else ord(c) for c in pattern] for pattern in patterns])
    node_of = dict(zip(patterns, ends, strict=True))
    sequences, ends = _trie(
        [[2 * node_of[pattern] + attached for pattern, attached in entry.tokens] for entry in entries]
    )
    # Entries that differ only in which of their tokens are context end at one node, so they form a chain.
    following = np.full(len(entries), -1, np.int64)
    last_at: dict[int, int] = {}
    for number, node in enumerate(ends):
        following[number] = last_at.get(node, -1)
        last_at[node] = number

    column = {name: at for at, name in enumerate(lexicon.categories)}
    sizes = [1 if lexicon.is_linear else entry.n_words for entry in entries]
    weights = [
        size * weight for entry, size in zip(entries, sizes, strict=True) for weight in entry.weights.values()
    ]
    is_phrase = [not all(attached for _, attached in entry.tokens[1:]) for entry in entries]
    return Patterns(
        spellings,
        sequences,
        Entries(
            following=following,
            leads=np.array([entry.lead for entry in entries], np.int64),
            spans=np.array([entry.span for entry in entries], np.int64),
            overlaps=np.array(is_phrase, bool) & lexicon.is_linear,
            starts=np.cumsum([0, *(len(entry.weights) for entry in entries)]),
            columns=np.array([column[name] for entry in entries for name in entry.weights], np.int64),
            weights=np.array(weights, np.float64),
        ),
    )


def _entries(lexicon: TermList) -> list[_Entry]:
    """One entry for all the terms that have the same tokens, such as `Happy` and `happy`."""
    parts = list(
        dict.fromkeys(part for term in lexicon.terms for part in (term.before, term.text, term.after))
    )
    tokenized = tokenize_verbatim(decode_entities(pa.array(map(_with_wildcards, parts), pa.string())))
    tokens_of = dict(zip(parts, _tokens(tokenized), strict=True))
    words_of = dict(zip(parts, tokenized.n_words.tolist(), strict=True))
    entries: dict[tuple[object, ...], _Entry] = {}
    for term in lexicon.terms:
        before, own, after = tokens_of[term.before], tokens_of[term.text], tokens_of[term.after]
        if not own:
            raise DataError(f"{lexicon.source}: line {term.line} has a term with nothing visible in it.")
        # A star that was split off as a token was counted as a word, too.
        n_words = max(min(words_of[term.text], len(own)), 1)
        new = _Entry(before + own + after, len(before), len(own), n_words)
        entry = entries.setdefault((before, own, after), new)
        for category, weight in term.weights.items():
            if entry.weights.setdefault(category, weight) != weight:
                raise DataError(
                    f'{lexicon.source}: line {term.line} gives "{term.text}" a second weight in "{category}". '
                    "Terms are matched whatever their case or kind of apostrophe, so keep one."
                )
    return list(entries.values())


def _with_wildcards(text: str) -> str:
    r"""A star is a wildcard, unless it is written `\*` or the term is an emoticon without letters or digits."""
    text = unicodedata.normalize("NFC", text)
    if any(character.isalnum() for character in text):
        text = _UNESCAPED_STARS.sub(_STAR, text)
    return text.replace("\\*", "*")


def _tokens(tokenized: Tokenized) -> list[tuple[Token, ...]]:
    tokens = list(
        zip(tokenized.types.take(tokenized.type_ids).to_pylist(), tokenized.attached.tolist(), strict=True)
    )
    return [_without_split_stars(tokens[start:end]) for start, end in pairwise(tokenized.starts)]


def _without_split_stars(tokens: list[Token]) -> tuple[Token, ...]:
    """In a script without spaces, a stem's star becomes a token of its own, and the stem matches without it."""
    if len(tokens) > 1 and tokens[-1] == (_STAR, True) and any(map(str.isalpha, tokens[-2][0])):
        return tuple(tokens[:-1])
    return tuple(tokens)


def _trie(paths: Sequence[Sequence[int]]) -> tuple[Trie, list[int]]:
    """A trie of `paths`, and the node at which each ends. A node's value is the last path that ends there."""
    edges: dict[tuple[int, int], int] = {}
    ends = []
    for path in paths:
        node = 0
        for symbol in path:
            node = edges.setdefault((node, symbol), len(edges) + 1)
        ends.append(node)
    values = np.full(len(edges) + 1, -1, np.int64)
    np.maximum.at(values, ends, np.arange(len(ends)))
    parents, symbols = np.array(list(edges), np.int64).T.copy()
    has_children = np.bincount(parents, minlength=len(values)) > 0
    return Trie(edge_table(parents, symbols), np.append(0, symbols), values, has_children), ends
