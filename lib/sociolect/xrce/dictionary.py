"""Lemmas from simplemma's dictionaries, and what those hint about a word's part of speech."""

from dataclasses import dataclass
from functools import cache
from itertools import takewhile
from operator import eq

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sociolect.xrce.lexicons import hashed, language_data

PROBES = 12


@dataclass(frozen=True)
class Dictionary:
    """The sorted hashes of word forms, and the lemma of each."""

    keys: np.ndarray
    lemmas: pa.Array

    def find(self, words: pa.Array) -> pa.Array:
        """Each word's lemma; null for an unknown word."""
        if not len(self.keys):
            return pa.nulls(len(words), pa.string())
        keys = hashed(words)
        order, at = np.argsort(keys), np.empty(len(keys), np.int64)  # Searching in order spares the cache.
        at[order] = np.minimum(np.searchsorted(self.keys, keys[order]), len(self.keys) - 1)
        return self.lemmas.take(pa.array(at, mask=self.keys[at] != keys))


EMPTY = Dictionary(np.zeros(0, np.uint64), pa.array([], pa.string()))


@cache
def lemma_dictionary(lang: str) -> Dictionary:
    """simplemma's dictionary; empty for a language that it lacks."""
    from simplemma.strategies.dictionaries import DefaultDictionaryFactory

    try:
        entries = DefaultDictionaryFactory(cache_max_size=0).get_dictionary(lang)
    except ValueError:
        return EMPTY
    forms = list(entries)
    keys = hashed(pa.array(forms, pa.string()))
    order = np.argsort(keys)
    return Dictionary(keys[order], pa.array(list(map(entries.get, forms)), pa.string()).take(order))


def consult(dictionary: Dictionary, norms: pa.Array, lang: str) -> tuple[pa.Array, dict[str, np.ndarray]]:
    """Lower-case lemmas, and attributes for the tagger.

    The dictionary has no tags, but a word's paradigm shows in which of its neighbours exist: a probe cuts
    some letters, adds an ending, and finds nothing (0), the same lemma (1) or another (2).
    """
    plain = pc.if_else(pc.starts_with(norms, "#"), "", norms)  # A hashtag is its own lemma.
    listed = dictionary.find(plain)
    lemmas = pc.coalesce(pc.utf8_lower(listed), norms)
    is_known = _flags(listed.is_valid())
    has_capital = _flags(dictionary.find(pc.utf8_capitalize(plain)).is_valid())
    known = is_known + 2 * has_capital + 4 * _flags(pc.not_equal(listed, lemmas))

    probes = np.zeros((PROBES, len(norms)), np.uint64)
    words, rows = np.flatnonzero(_flags(pc.equal(plain, norms))), np.flatnonzero(is_known)
    tests = [(words, norms, probe) for probe in _probes(lang, "word")]
    tests += [(rows, listed, probe) for probe in _probes(lang, "lemma")]
    for results, (at, bases, (end, ending)) in zip(probes, tests, strict=False):
        stems = pc.utf8_slice_codeunits(bases.take(at), 0, end)
        others = dictionary.find(pc.binary_join_element_wise(stems, ending, ""))
        results[at] = 2 * _flags(others.is_valid()) - _flags(pc.equal(others, listed.take(at)))

    edits = np.where(is_known, ">", "").astype(object)
    changed = np.flatnonzero(_flags(pc.not_equal(norms, lemmas)))
    edits[changed] = list(
        map(_edit, norms.take(changed).to_pylist(), lemmas.take(changed).to_pylist(), strict=True)
    )
    return lemmas, {f"probe{n}": 2 * results + is_known for n, results in enumerate(probes)} | {
        "known": known,
        "edit": hashed(pa.array(edits, pa.string())),
        "paradigm": (3 ** np.arange(PROBES)).astype(np.uint64) @ probes,
    }


def _edit(word: str, lemma: str) -> str:
    """The endings in which a word and its lemma differ, such as `ies>y`."""
    shared = sum(takewhile(bool, map(eq, word, lemma, strict=False)))
    return f"{word[shared:][-4:]}>{lemma[shared:][-3:]}"


def _flags(condition: pa.Array) -> np.ndarray:
    return condition.fill_null(False).cast(pa.uint64()).to_numpy()


def _probes(lang: str, base: str) -> list[tuple[int | None, str]]:
    listed = language_data(lang).get("probes", {}).get(base, "")
    return [(-int(probe[0]) or None, probe[1:]) for probe in listed.split()]
