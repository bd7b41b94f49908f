"""Describing distinct words once: normalised form, lemma, classes, and the attributes that taggers weigh."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from os.path import commonprefix
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sociolect.errors import DataError
from sociolect.text.lexicons import (
    CHAIN,
    SOCIAL,
    Word,
    form_classes,
    hashed,
    language_data,
    listed_classes,
    lowered,
)

EDGE = " "
"""The word beyond a post's ends, which no token equals."""

_LEMMA_PROBES, _WORD_PROBES = 8, 4
_SUFFIXES, _PREFIXES = (1, 2, 3, 4, 5), (1, 2, 3, 4)
ATTRIBUTES = (
    *("form", "norm", "lemma", "kind", "shape", "names", "dates", "closed", "length"),
    *("known", "edit", "lemma_ending", "paradigm", "profile"),
    *(f"suffix{n}" for n in _SUFFIXES),
    *(f"prefix{n}" for n in _PREFIXES),
    *(f"probe{n}" for n in range(_LEMMA_PROBES + _WORD_PROBES)),
)
_KIND = int(SOCIAL | Word.NUMBER | Word.PUNCTUATION)
_SHAPE = _KIND | int(Word.CAPITAL | Word.UPPER | Word.HAS_DIGIT | Word.HAS_HYPHEN | Word.YEAR)
_NAMES = int(
    Word.FEMININE_NAME | Word.MASCULINE_NAME | Word.SURNAME | Word.CITY | Word.COUNTRY | Word.REGION
) | int(Word.TITLE | Word.ORGANISATION_WORD | Word.PLACE_WORD | Word.CAPITAL)
_DATES = int(Word.MONTH | Word.DAY | Word.CLOCK | Word.POSITIVE | Word.NEGATIVE)
_STRETCHED = re.compile(r"([^\W\d])\1{2,}")

Lookup = Callable[[str], str | None]


@dataclass(frozen=True)
class Words:
    """Distinct tokens. `attributes` has a row of hashes for each, in the order of `ATTRIBUTES`."""

    norms: list[str]
    lemmas: list[str]
    lower_hashes: np.ndarray
    classes: np.ndarray
    attributes: np.ndarray

    def attribute(self, name: str) -> np.ndarray:
        return self.attributes[:, ATTRIBUTES.index(name)]


@cache
def stock_normalisation(lang: str) -> dict[str, str]:
    """The shipped dictionary from variant spellings to standard ones."""
    pairs = language_data(lang).get("normalisation", {}).get("pairs", "")
    return dict(pair.split(":") for pair in pairs.split())


def read_normalisation(path: Path, lang: str, name: str | None = None) -> dict[str, str]:
    """The entries of a user's dictionary that apply to `lang`. `name` stands for the file in errors."""
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except (OSError, UnicodeDecodeError) as error:
        raise DataError(f"{name or path} cannot be read as UTF-8 text: {error}") from None
    dictionary = {}
    for number, line in enumerate(lowered(pa.array(lines, pa.string())).to_pylist(), 1):
        fields = [field.strip() for field in line.strip().split("\t")]
        if line.strip() and not (len(fields) in (2, 3) and all(fields)):
            raise DataError(
                f"{name or path}, line {number}: expected a variant, a tab and its standard spelling, "
                "and optionally a tab and a language."
            )
        if line.strip() and fields[2:] in ([], [lang]):
            dictionary[fields[0]] = fields[1]
    return dictionary


@cache
def lemma_dictionary(lang: str) -> Mapping[str, str]:
    """simplemma's dictionary from forms to lemmas; empty for a language that it lacks."""
    from simplemma.strategies.dictionaries import DefaultDictionaryFactory

    try:
        return DefaultDictionaryFactory().get_dictionary(lang)
    except ValueError:
        return {}


def normalise(
    lower: pa.Array, classes: np.ndarray, normalisation: Mapping[str, str], lookup: Lookup
) -> list[str]:
    """Standard spellings, from the dictionary or by shortening a stretched word to a known one."""
    words = lower.to_pylist()
    for row in np.flatnonzero(classes & int(Word.ELONGATED | SOCIAL) == int(Word.ELONGATED)).tolist():
        word = words[row]
        if word not in normalisation and not lookup(word):
            double, single = _STRETCHED.sub(r"\1\1", word), _STRETCHED.sub(r"\1", word)
            # Dictionaries list oddities such as "soo" and "noo", so a very short word prefers one letter.
            choices = (single, double) if len(single) < 3 else (double, single)
            words[row] = next((c for c in choices if c in normalisation or lookup(c)), double)
    return [normalisation.get(word, word) for word in words]


def describe(forms: pa.Array, lang: str, normalisation: Mapping[str, str], lookup: Lookup) -> Words:
    """Everything about each of `forms` that does not depend on its neighbours."""
    lower = lowered(forms)
    classes = form_classes(forms, lower, lang)
    norms = normalise(lower, classes, normalisation, lookup)
    lemmas, found = _consult_dictionary(norms, lang, lookup)
    norm_array, lemma_array = pa.array(norms, pa.string()), pa.array(lemmas, pa.string())
    found |= {"form": hashed(forms), "norm": hashed(norm_array), "lemma": hashed(lemma_array)}
    classes |= listed_classes(found["norm"], found["lemma"], lang)
    masks = {"kind": _KIND, "shape": _SHAPE, "names": _NAMES, "dates": _DATES}
    found |= {name: (classes & mask).astype(np.uint64) for name, mask in masks.items()}
    found |= {f"suffix{n}": hashed(pc.utf8_slice_codeunits(norm_array, -n)) for n in _SUFFIXES}
    found |= {f"prefix{n}": hashed(pc.utf8_slice_codeunits(norm_array, 0, n)) for n in _PREFIXES}
    closed = _closed_classes(lang)
    found["closed"] = np.array([closed.get(norm, 0) for norm in norms], np.uint64)
    found["length"] = np.minimum(pc.utf8_length(norm_array).to_numpy(), 12).astype(np.uint64)
    ending = hashed(pc.utf8_slice_codeunits(lemma_array, -2))
    found["lemma_ending"] = ending * (found["known"] & np.uint64(1))
    found["known"] = found["known"] * CHAIN + found["shape"]
    profile = found["paradigm"] * CHAIN + found["edit"]
    found["profile"] = np.where(found["closed"] > 0, found["closed"], profile) * CHAIN + found["kind"]
    attributes = np.stack([found[name] for name in ATTRIBUTES], axis=1)
    return Words(norms, lemmas, hashed(lower), classes, attributes)


def _consult_dictionary(
    norms: list[str], lang: str, lookup: Lookup
) -> tuple[list[str], dict[str, np.ndarray]]:
    """Lemmas, and what the dictionary hints about each word's part of speech.

    The dictionary has no tags, but a word's paradigm shows in which of its neighbours exist: a probe cuts
    some letters, adds an ending, and finds nothing (0), the same lemma (1) or another (2).
    """
    lemmas = list(norms)
    known = np.zeros(len(norms), np.uint64)
    edits = [""] * len(norms)
    probes = np.zeros((len(norms), _LEMMA_PROBES + _WORD_PROBES), np.uint64)
    lemma_probes, word_probes = _probes(lang, "lemma"), _probes(lang, "word")
    for row, norm in enumerate(norms):
        if norm[:1] == "#":
            continue
        lemma = lookup(norm)
        if lemma is None:
            known[row] = 2 * (lookup(norm.capitalize()) is not None)
            neighbours = [lookup(norm[:end] + ending) for end, ending in word_probes]
        else:
            lemmas[row] = lemma.lower()
            known[row] = 1 + 2 * (lookup(norm.capitalize()) is not None) + 4 * (lemma != lemmas[row])
            shared = len(commonprefix([norm, lemmas[row]]))  # noqa: RUF071
            edits[row] = f"{norm[shared:][-4:]}>{lemmas[row][shared:][-3:]}"
            neighbours = [lookup(norm[:end] + ending) for end, ending in word_probes]
            neighbours += [lookup(lemma[:end] + ending) for end, ending in lemma_probes]
        if any(neighbours):
            probes[row, : len(neighbours)] = [(2 - (other == lemma) if other else 0) for other in neighbours]
    found = {
        f"probe{n}": probes[:, n] * np.uint64(2) + (known & np.uint64(1)) for n in range(probes.shape[1])
    }
    paradigm = probes @ (3 ** np.arange(probes.shape[1])).astype(np.uint64)
    return lemmas, found | {
        "known": known,
        "edit": hashed(pa.array(edits, pa.string())),
        "paradigm": paradigm,
    }


@cache
def _probes(lang: str, base: str) -> list[tuple[int | None, str]]:
    listed = language_data(lang).get("probes", {}).get(base, "")
    return [(-int(probe[0]) or None, probe[1:]) for probe in listed.split()]


@cache
def _closed_classes(lang: str) -> dict[str, int]:
    """For each function word, a bit for every closed class that lists it."""
    bits: dict[str, int] = {}
    for position, words in enumerate(language_data(lang).get("closed_classes", {}).values()):
        for word in words.split():
            bits[word] = bits.get(word, 0) | 1 << position
    return bits
