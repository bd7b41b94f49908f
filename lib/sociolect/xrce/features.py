"""The XRCE system's features (Nowson et al. 2015), counted for each post from either annotator's output."""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from itertools import accumulate

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_matrix

from sociolect.runtime.compiled import string_buffers
from sociolect.settings.linguistics import FAMILIES, Family
from sociolect.xrce.annotations import ENTITY_LABELS, READS, TaggedTokens, Tokens, read_tokens
from sociolect.xrce.annotator import Annotator
from sociolect.xrce.characters import character_runs
from sociolect.xrce.lexicons import CHAIN, SOCIAL, Word, hashed

N_COLUMNS = 2**22
_WIDTHS: dict[Family, int] = {
    "surface": 1_750_000,
    "lemma": 1_650_000,
    "tag_lemma": 500_000,
    "tag": 100_000,
    "normalised": 40_000,
    "character_run": 30_000,
    "elongated": 50_000,
    "negation": 70_000,
}
_CLASSES: dict[Family, tuple[str, ...]] = {
    "capitalised": ("upper",),
    "hashtag": ("hashtag",),
    "link": ("link",),
    "mention": ("mention",),
    "emoticon": tuple(
        f"{p} {kind}" for kind in ("emoticon", "emoji") for p in ("positive", "negative", "other")
    ),
    "entity": ("PER", "ORG", "LOC", "CITY", "COUNTRY", "DATE"),
    "time": ("TIME",),
    "first_name": ("feminine", "masculine"),
    "pronoun": ("feminine", "masculine"),
    "polarity": ("positive", "negative"),
}
_ENDS = list(accumulate(_WIDTHS.get(family) or len(_CLASSES[family]) for family in FAMILIES))
RANGES = {family: range(*bounds) for family, *bounds in zip(FAMILIES, [0, *_ENDS], _ENDS, strict=False)}
"""Each family's columns. Word-level families are hashed into theirs; a class has a column to itself."""

LANGUAGE_FREE: tuple[Family, ...] = (
    *("surface", "character_run", "elongated", "capitalised"),
    *("hashtag", "link", "mention", "emoticon"),
)
_PROPN = hashed(pa.array(["PROPN"]))[0]

Found = Iterator[tuple[np.ndarray, np.ndarray]]
"""Pairs of arrays: the tokens at which features occur, and the features' keys."""


def count_features(
    cleaned: pa.Array,
    lang: str,
    annotator: Annotator,
    families: Collection[Family] = FAMILIES,
    parsed: pa.RecordBatch | None = None,
) -> csr_matrix:
    """A row of counts for each cleaned text. Annotations come from `parsed` if it has them."""
    if parsed is not None and set(READS) <= set(parsed.schema.names):
        tokens = read_tokens(parsed, lang)
    elif annotator.kind == "builtin":
        tokens = annotator.language(lang).tokens(cleaned)
    else:
        raise ValueError(f"The {annotator.kind} annotator runs in Spark: pass its columns as `parsed`.")
    posts = np.repeat(np.arange(len(cleaned)), np.diff(tokens.starts))
    cells = [np.zeros(0, np.int64)]
    for family in FAMILIES:
        if family not in families or not (isinstance(tokens, TaggedTokens) or family in LANGUAGE_FREE):
            continue
        if family == "character_run":
            found = list(_character_runs(cleaned))
        else:
            found = [(posts[at], keys) for at, keys in _EXTRACTORS[family](tokens, posts)]
        cells += [rows * N_COLUMNS + _columns(family, keys) for rows, keys in found]
    return _counted(np.concatenate(cells), len(cleaned))


def _counted(cells: np.ndarray, n_posts: int) -> csr_matrix:
    """One vectorised sort of all cell numbers is several times as fast as SciPy's sort of each row."""
    cells, counts = np.unique(cells, return_counts=True)
    bounds = np.searchsorted(cells, np.arange(n_posts + 1) * N_COLUMNS)
    columns = (cells & (N_COLUMNS - 1)).astype(np.int32)
    return csr_matrix((counts.astype(np.float32), columns, bounds), (n_posts, N_COLUMNS))


def _columns(family: Family, keys: np.ndarray) -> np.ndarray:
    if family in _WIDTHS:
        keys = (keys >> np.uint64(32)) * np.uint64(_WIDTHS[family]) >> np.uint64(32)
    return keys.astype(np.int32) + np.int32(RANGES[family].start)


def _ngrams(name: str, tokens: Tokens, posts: np.ndarray) -> Found:
    keys = values = getattr(tokens, name)
    yield np.arange(len(posts)), keys
    for extra in (1, 2):
        keys = keys[:-1] * CHAIN + values[extra:]
        whole = np.flatnonzero(posts[:-extra] == posts[extra:])
        yield whole, keys[whole]


def _tag_lemma(tokens: TaggedTokens, posts: np.ndarray) -> Found:
    yield np.arange(len(posts)), tokens.tags * CHAIN + tokens.lemmas


def _normalised(tokens: TaggedTokens, posts: np.ndarray) -> Found:
    at = np.flatnonzero(tokens.norms != tokens.surfaces)
    yield at, (tokens.tags * CHAIN + tokens.norms)[at]


def _elongated(tokens: Tokens, posts: np.ndarray) -> Found:
    at = np.flatnonzero(tokens.classes & int(Word.ELONGATED))
    yield at, tokens.surfaces[at]
    yield at, np.zeros(len(at), np.uint64)


def _negation(tokens: TaggedTokens, posts: np.ndarray) -> Found:
    at = np.flatnonzero(tokens.negated)
    yield at, tokens.lemmas[at]


def _character_runs(cleaned: pa.Array) -> Found:
    """Unlike the others, gives posts and not tokens. A run of three holds a run of two as well."""
    posts, codes, lengths = character_runs(*string_buffers(cleaned)).T
    for length in (2, 3, 4):
        yield posts[lengths >= length], _run_keys(codes[lengths >= length], length)


def _run_keys(codes: np.ndarray, length: int) -> np.ndarray:
    return (codes * 8 + length).astype(np.uint64) * CHAIN


def _each(*conditions: np.ndarray) -> Found:
    """One class for each condition."""
    for key, condition in enumerate(conditions):
        at = np.flatnonzero(condition)
        yield at, np.full(len(at), key)


def _words(*kinds: Word, but: Word | int = 0) -> Callable[[Tokens, np.ndarray], Found]:
    """One class for the tokens that are all of each kind, and none of `but`."""
    return lambda tokens, _: _each(*(tokens.classes & int(kind | but) == int(kind) for kind in kinds))


def _emoticons(tokens: Tokens, posts: np.ndarray) -> Found:
    moods = (Word.POSITIVE, Word.NEGATIVE, 0)
    kinds = [kind | mood for kind in (Word.EMOTICON, Word.EMOJI) for mood in moods]
    return _words(*kinds, but=Word.POSITIVE | Word.NEGATIVE)(tokens, posts)


def _entities(family: Family, tokens: TaggedTokens, posts: np.ndarray) -> Found:
    begins = {kind: tokens.entities == ENTITY_LABELS.index(f"B-{kind}") for kind in _CLASSES[family]}
    if "LOC" in begins:
        begins["LOC"] |= begins["CITY"] | begins["COUNTRY"]
    return _each(*begins.values())


def _first_names(tokens: TaggedTokens, posts: np.ndarray) -> Found:
    classes = tokens.classes * (tokens.tags == _PROPN)
    return _each(classes & int(Word.FEMININE_NAME), classes & int(Word.MASCULINE_NAME))


_EXTRACTORS: dict[Family, Callable[..., Found]] = {
    "surface": partial(_ngrams, "surfaces"),
    "lemma": partial(_ngrams, "lemmas"),
    "tag_lemma": _tag_lemma,
    "tag": partial(_ngrams, "tags"),
    "normalised": _normalised,
    "elongated": _elongated,
    "capitalised": _words(Word.UPPER, but=SOCIAL),
    "hashtag": _words(Word.HASHTAG),
    "link": _words(Word.LINK),
    "mention": _words(Word.MENTION),
    "emoticon": _emoticons,
    "entity": partial(_entities, "entity"),
    "time": partial(_entities, "time"),
    "first_name": _first_names,
    "pronoun": _words(Word.FEMININE_PRONOUN, Word.MASCULINE_PRONOUN),
    "negation": _negation,
    "polarity": _words(Word.POSITIVE, Word.NEGATIVE, but=SOCIAL),
}
