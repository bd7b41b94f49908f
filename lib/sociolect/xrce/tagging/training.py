"""Training the tagger: AdaGrad on the CRF's likelihood, with dropout so that rare words do not decide all."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from sociolect.runtime.compiled import kernel
from sociolect.xrce.dictionary import lemma_dictionary
from sociolect.xrce.lexicons import Word
from sociolect.xrce.tagging.model import (
    PAIRED,
    PAIRS,
    REACH,
    SINGLES,
    Tagger,
    pair_keys,
    single_keys,
    windows,
)
from sociolect.xrce.tagging.treebanks import Sentence, as_posts
from sociolect.xrce.words import ATTRIBUTES, EDGE, Words, describe, stock_normalisation

_RATE, _DROPOUT, _WORD_DROPOUT = 0.1, 0.3, 0.15
_LOWER_CASE_SHARE = 0.15
_MOST_FEATURES = 120_000
_FEWEST_EXAMPLES = 20
_UNSEEN_TAGS = {"X": Word.LINK | Word.HASHTAG, "PROPN": Word.MENTION, "SYM": Word.EMOTICON | Word.EMOJI}
_IDENTIFYING = np.array(
    [
        at == 0 and ATTRIBUTES[n] in ("form", "norm", "lemma", "suffix5", "suffix4", "prefix4")
        for at, n in SINGLES
    ]
    + [(pair[0], pair[1]) == (0, 0) or (pair[2], pair[3]) == (0, 0) for pair in PAIRS]
)


def train(sources: Sequence[list[Sentence]], labels: tuple[str, ...], lang: str, epochs: int) -> Tagger:
    """Fit a tagger. Where the sources' conventions differ, it follows the first."""
    random = np.random.default_rng(0)
    views = [[*sentences, *_varied(as_posts(sentences), random)] for sentences in sources]
    sentences = [sentence for view in views for sentence in view]
    words, rows, starts = _encoded(sentences, lang)
    gold = np.array([labels.index(label) for sentence in sentences for label in sentence.labels])
    source = np.repeat(np.arange(len(views)), [sum(len(s.tokens) for s in view) for view in views])
    keys, features = np.unique(_token_keys(words, rows, starts), return_inverse=True)
    features = features.reshape(len(rows), -1).astype(np.int32)
    features = np.column_stack([features, _private_features(words, rows, source, len(keys))])

    weights = np.zeros((features.max() + 1, len(labels)), np.float32)
    transitions = np.zeros((len(labels) + 1, len(labels) + 1), np.float32)
    squares, transition_squares = np.full_like(weights, 0.1), np.full_like(transitions, 0.1)
    for _ in range(epochs):
        kept = random.random(features.shape, np.float32) >= _DROPOUT
        kept[:, : len(_IDENTIFYING)] &= ~(_IDENTIFYING & (random.random((len(rows), 1)) < _WORD_DROPOUT))
        order = random.permutation(len(sentences))
        active = np.where(kept, features, np.int32(-1))
        _epoch(active, gold, starts, order, weights, squares, transitions, transition_squares, _RATE)
    weights = weights[: len(keys)] * (1 - _DROPOUT)
    return _compact(labels, keys, weights, transitions, _fixed(labels, words.classes[rows]))


def _varied(sentences: list[Sentence], random: np.random.Generator) -> list[Sentence]:
    """Sentences two to a post, some without capitals."""
    posts = []
    for at in range(0, len(sentences), 2):
        tokens = tuple(token for sentence in sentences[at : at + 2] for token in sentence.tokens)
        if random.random() < _LOWER_CASE_SHARE:
            tokens = tuple(token.lower() for token in tokens)
        posts.append(Sentence(tokens, tuple(label for s in sentences[at : at + 2] for label in s.labels)))
    return posts


def _encoded(sentences: list[Sentence], lang: str) -> tuple[Words, np.ndarray, np.ndarray]:
    tokens = pa.array([EDGE, *(token for s in sentences for token in s.tokens)]).dictionary_encode()
    words = describe(tokens.dictionary, lang, stock_normalisation(lang), lemma_dictionary(lang))
    return words, tokens.indices.to_numpy()[1:].copy(), np.cumsum([0, *(len(s.tokens) for s in sentences)])


def _token_keys(words: Words, rows: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The key of every feature of every token."""
    singles, paired = (
        single_keys(words.attributes, SINGLES),
        np.ascontiguousarray(words.attributes[:, PAIRED]),
    )
    around = windows(rows, starts)
    columns = [singles[around[:, offset + REACH], template] for template, (offset, _) in enumerate(SINGLES)]
    return np.column_stack([*columns, pair_keys(paired, around, PAIRS)])


def _private_features(words: Words, rows: np.ndarray, source: np.ndarray, first: int) -> np.ndarray:
    """Features that only a later source has. They absorb its conventions, and are then thrown away."""
    columns = []
    for name in ("norm", "profile", "shape"):
        values = np.unique(words.attribute(name), return_inverse=True)[1][rows]
        ids = np.unique(values * (source.max() + 1) + source, return_inverse=True)[1]
        columns.append(np.where(source > 0, first + ids, -1))
        first += int(ids.max()) + 1
    return np.column_stack(columns).astype(np.int32)


def _fixed(labels: tuple[str, ...], classes: np.ndarray) -> dict[str, int]:
    fixed = {
        label: sum(
            int(kind) for kind in kinds if np.count_nonzero(classes & int(kind)) < 2 * _FEWEST_EXAMPLES
        )
        for label, kinds in _UNSEEN_TAGS.items()
    }
    return {label: kinds for label, kinds in fixed.items() if kinds and label in labels}


def _compact(
    labels: tuple[str, ...],
    keys: np.ndarray,
    weights: np.ndarray,
    transitions: np.ndarray,
    fixed: Mapping[str, int],
) -> Tagger:
    """Keep the strongest features, as 8-bit integers."""
    strongest = np.sort(np.argsort(-np.ptp(weights, axis=1), kind="stable")[:_MOST_FEATURES])
    scale = 127 / max(np.abs(weights).max(), 0.01)
    rounded = np.rint(weights[strongest] * scale).astype(np.int8)
    return Tagger(
        labels, keys[strongest], rounded, np.rint(transitions * scale).astype(np.int32), dict(fixed)
    )


@kernel
def _epoch(
    features: np.ndarray,
    gold: np.ndarray,
    starts: np.ndarray,
    order: np.ndarray,
    weights: np.ndarray,
    squares: np.ndarray,
    transitions: np.ndarray,
    transition_squares: np.ndarray,
    rate: float,
) -> None:
    n = weights.shape[1]
    for sentence in order:
        active = features[starts[sentence] : starts[sentence + 1]]
        scores = np.zeros((len(active), n), np.float32)
        for at in range(len(active)):
            for feature in active[at]:
                if feature >= 0:
                    for label in range(n):
                        scores[at, label] += weights[feature, label]
        errors, moves = gradients(scores, transitions, gold[starts[sentence] : starts[sentence + 1]])
        transition_squares += moves * moves
        transitions -= rate * moves / np.sqrt(transition_squares)
        for at in range(len(active)):
            for label in range(n):
                error = np.float32(errors[at, label])
                if abs(error) > 2e-3:
                    for feature in active[at]:
                        if feature >= 0:
                            squares[feature, label] += error * error
                            weights[feature, label] -= rate * error / np.sqrt(squares[feature, label])


@kernel
def gradients(scores: np.ndarray, transitions: np.ndarray, gold: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gradient of the gold path's negative log likelihood by `scores` and by `transitions`."""
    length, n = scores.shape
    links = np.exp(transitions.astype(np.float64))
    emissions, forward = np.empty((length, n)), np.zeros((length, n))
    for at in range(length):
        top = scores[at].max()
        for label in range(n):
            emissions[at, label] = np.exp(np.float64(scores[at, label] - top))
            forward[at, label] = 0 if at else links[n, label]
        for before in range(n if at else 0):
            for label in range(n):
                forward[at, label] += forward[at - 1, before] * links[before, label]
        forward[at] *= emissions[at]
        forward[at] /= forward[at].sum()
    errors, moves = np.empty((length, n)), np.zeros((n + 1, n + 1))
    backward = links[:n, n].copy()
    for at in range(length - 1, -1, -1):
        errors[at] = forward[at] * backward
        errors[at] /= errors[at].sum()
        errors[at, gold[at]] -= 1
        if at:
            ahead, total = emissions[at] * backward, 0.0
            for before in range(n):
                backward[before] = 0
                for label in range(n):
                    backward[before] += links[before, label] * ahead[label]
                total += backward[before] * forward[at - 1, before]
            for before in range(n):
                share = forward[at - 1, before] / total
                for label in range(n):
                    moves[before, label] += share * links[before, label] * ahead[label]
            moves[gold[at - 1], gold[at]] -= 1
            backward /= total
    moves[n, :n], moves[:n, n] = errors[0], errors[-1]
    return errors, moves
