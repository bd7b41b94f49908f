"""Which words are negated: by the scope of a negator, or by a dependency parse."""

import numpy as np

from sociolect.xrce.annotations import TAGS
from sociolect.xrce.lexicons import SOCIAL, Word

_SCOPE = 4
_CONTENT = np.array([tag in ("ADJ", "ADV", "NOUN", "VERB") for tag in TAGS])
_BOUNDARY = np.array([tag in ("CCONJ", "PUNCT", "SCONJ", "SYM") for tag in TAGS])
_VERB = TAGS.index("VERB")


def negated_by_scope(starts: np.ndarray, classes: np.ndarray, tags: np.ndarray) -> np.ndarray:
    """The content words among the four after a negator, within its clause.

    A negator with none, as in Dutch "ik weet het niet", negates the nearest verb among the four before.
    """
    is_negator = classes & int(Word.NEGATOR) != 0
    breaks = _BOUNDARY[tags] | (classes & int(SOCIAL) != 0)
    clauses = np.cumsum(breaks & ~is_negator) + np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    content = _CONTENT[tags] & ~is_negator & ~breaks
    negators, steps = np.flatnonzero(is_negator)[:, None], np.arange(1, _SCOPE + 1)
    after, before = np.minimum(negators + steps, len(tags) - 1), np.maximum(negators - steps, 0)
    in_scope = content[after] & (clauses[after] == clauses[negators])
    verbs = content[before] & (tags[before] == _VERB) & (clauses[before] == clauses[negators])
    negated = np.zeros(len(tags), bool)
    negated[after[in_scope]] = True
    negated[before[verbs & (verbs.cumsum(axis=1) == 1) & ~in_scope.any(axis=1, keepdims=True)]] = True
    return negated


def negated_by_parse(starts: np.ndarray, classes: np.ndarray, heads: np.ndarray) -> np.ndarray:
    """The head of each negator. `heads` count from 1 within a post, and 0 is the root."""
    negators = np.flatnonzero((classes & int(Word.NEGATOR) != 0) & (heads > 0))
    negated = np.zeros(len(heads), bool)
    negated[starts[np.searchsorted(starts, negators, "right") - 1] + heads[negators] - 1] = True
    return negated
