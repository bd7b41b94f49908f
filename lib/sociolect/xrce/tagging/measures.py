"""How well an annotator's tags and entities match labelled sentences."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from sociolect.xrce.annotations import ENTITY_LABELS, TAGS, positions
from sociolect.xrce.annotator import Language
from sociolect.xrce.entities import spans
from sociolect.xrce.tagging.treebanks import Sentence

_SCORED = {"PER": "PER", "ORG": "ORG", "LOC": "LOC", "CITY": "LOC", "COUNTRY": "LOC"}


def predict(language: Language, sentences: Sequence[Sentence]) -> tuple[list[str], list[str]]:
    """The built-in annotator's tags and entity labels for the sentences' own tokens, end to end."""
    tokens = pa.array([token for sentence in sentences for token in sentence.tokens])
    parse = language.label(language.words.number(tokens), _starts(sentences))
    return pa.array(TAGS).take(parse.tags).to_pylist(), pa.array(ENTITY_LABELS).take(
        parse.entities
    ).to_pylist()


def tag_accuracy(sentences: Sequence[Sentence], tags: Sequence[str]) -> dict[str, float]:
    """The share of tokens with the right tag."""
    gold = [label for sentence in sentences for label in sentence.labels]
    return {"tokens": len(gold), "accuracy": sum(a == b for a, b in zip(gold, tags, strict=True)) / len(gold)}


def entity_scores(sentences: Sequence[Sentence], labels: Sequence[str]) -> dict[str, float]:
    """Precision, recall and F1 of people, organisations and places, with exact bounds and type."""
    gold = _entities(sentences, [label for sentence in sentences for label in sentence.labels])
    found = _entities(sentences, labels)
    right = len(gold & found)
    return {
        "entities": len(gold),
        "precision": right / max(len(found), 1),
        "recall": right / max(len(gold), 1),
        "f1": 2 * right / max(len(gold) + len(found), 1),
    }


def _entities(sentences: Sequence[Sentence], labels: Sequence[str]) -> set[tuple[int, int, str]]:
    first = np.zeros(len(labels) + 1, bool)
    first[_starts(sentences)] = True
    begins, ends = spans(positions(pa.array(labels), ENTITY_LABELS, "O"), first)
    typed = ((int(begin), int(end), labels[begin][2:]) for begin, end in zip(begins, ends, strict=True))
    return {(begin, end, _SCORED[kind]) for begin, end, kind in typed if kind in _SCORED}


def _starts(sentences: Sequence[Sentence]) -> np.ndarray:
    return np.cumsum([0, *(len(sentence.tokens) for sentence in sentences)])
