"""Describing distinct words once: normalised form, lemma, classes, and the attributes that taggers weigh."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sociolect.errors import DataError
from sociolect.xrce.dictionary import PROBES, Dictionary, consult
from sociolect.xrce.lexicons import (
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

_SUFFIXES, _PREFIXES = (1, 2, 3, 4, 5), (1, 2, 3, 4)
ATTRIBUTES = (
    *("form", "norm", "lemma", "kind", "shape", "names", "dates", "closed", "length"),
    *("known", "edit", "lemma_ending", "paradigm", "profile"),
    *(f"suffix{n}" for n in _SUFFIXES),
    *(f"prefix{n}" for n in _PREFIXES),
    *(f"probe{n}" for n in range(PROBES)),
)
_KIND = int(SOCIAL | Word.NUMBER | Word.PUNCTUATION)
_SHAPE = _KIND | int(Word.CAPITAL | Word.UPPER | Word.HAS_DIGIT | Word.HAS_HYPHEN | Word.YEAR)
_NAMES = int(
    Word.FEMININE_NAME | Word.MASCULINE_NAME | Word.SURNAME | Word.CITY | Word.COUNTRY | Word.REGION
) | int(Word.TITLE | Word.ORGANISATION_WORD | Word.PLACE_WORD | Word.CAPITAL)
_DATES = int(Word.MONTH | Word.DAY | Word.CLOCK | Word.POSITIVE | Word.NEGATIVE)
_STRETCHED = re.compile(r"([^\W\d])\1{2,}")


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


def normalise(
    lower: pa.Array, classes: np.ndarray, normalisation: Mapping[str, str], dictionary: Dictionary
) -> list[str]:
    """Standard spellings, from `normalisation` or by shortening a stretched word to a known one."""
    words = lower.to_pylist()
    stretched = np.flatnonzero(classes & int(Word.ELONGATED | SOCIAL) == int(Word.ELONGATED)).tolist()
    spellings = [_spellings(words[row]) for row in stretched]
    tried = pa.array([spelling for choices in spellings for spelling in choices], pa.string())
    known = set(tried.filter(dictionary.find(tried).is_valid()).to_pylist())
    for row, choices in zip(stretched, spellings, strict=True):
        words[row] = next((c for c in choices if c in normalisation or c in known), choices[-1])
    return [normalisation.get(word, word) for word in words]


def _spellings(word: str) -> list[str]:
    """What a stretched word may stand for, the likeliest first; and last, what to settle for."""
    double, single = _STRETCHED.sub(r"\1\1", word), _STRETCHED.sub(r"\1", word)
    # Dictionaries list oddities such as "soo" and "noo", so a very short word prefers one letter.
    return [word, single, double] if len(single) < 3 else [word, double, single, double]


def describe(forms: pa.Array, lang: str, normalisation: Mapping[str, str], dictionary: Dictionary) -> Words:
    """Everything about each of `forms` that does not depend on its neighbours."""
    lower = lowered(forms)
    classes = form_classes(forms, lower, lang)
    norms = normalise(lower, classes, normalisation, dictionary)
    norm_array = pa.array(norms, pa.string())
    lemma_array, found = consult(dictionary, norm_array, lang)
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
    return Words(norms, lemma_array.to_pylist(), hashed(lower), classes, attributes)


@cache
def _closed_classes(lang: str) -> dict[str, int]:
    """For each function word, a bit for every closed class that lists it."""
    bits: dict[str, int] = {}
    for position, words in enumerate(language_data(lang).get("closed_classes", {}).values()):
        for word in words.split():
            bits[word] = bits.get(word, 0) | 1 << position
    return bits
