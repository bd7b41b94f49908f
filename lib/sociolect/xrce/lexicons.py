"""What can be told of a word without its context: the classes of its form, and the lists that hold it."""

import tomllib
from collections import Counter, defaultdict
from dataclasses import dataclass
from enum import IntFlag, auto
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from sociolect.runtime.compiled import string_buffers
from sociolect.text.batches import hash_texts
from sociolect.text.clean import LINK
from sociolect.xrce.characters import character_runs
from sociolect.xrce.tokens import EMOTICON, NUMBER, PICTURE

FOLDER = Path(__file__).parent / "data" / "lexicons"
LANGUAGES = ("en", "es", "it", "nl")
LONGEST_PHRASE = 5
CHAIN = np.uint64(0x9E3779B97F4A7C15)
"""A phrase's key is that of its words but the last, times this, plus the last word's hash."""


class Word(IntFlag):
    """The classes that a token can be in."""

    LINK = auto()
    MENTION = auto()
    HASHTAG = auto()
    EMOTICON = auto()
    EMOJI = auto()
    NUMBER = auto()
    PUNCTUATION = auto()
    CAPITAL = auto()
    UPPER = auto()
    HAS_DIGIT = auto()
    HAS_HYPHEN = auto()
    ELONGATED = auto()
    CLOCK = auto()
    NUMERIC_DATE = auto()
    YEAR = auto()
    # The rest come from lists.
    POSITIVE = auto()
    NEGATIVE = auto()
    FEMININE_NAME = auto()
    MASCULINE_NAME = auto()
    SURNAME = auto()
    FEMININE_PRONOUN = auto()
    MASCULINE_PRONOUN = auto()
    NEGATOR = auto()
    CITY = auto()
    COUNTRY = auto()
    REGION = auto()
    MONTH = auto()
    DAY = auto()
    TIME = auto()
    TIME_UNIT = auto()
    DATE_JOINER = auto()
    TITLE = auto()
    ORGANISATION_WORD = auto()
    PLACE_WORD = auto()
    LOCATIVE = auto()
    NAME_JOINER = auto()


SOCIAL = Word.LINK | Word.MENTION | Word.HASHTAG | Word.EMOTICON | Word.EMOJI
POLAR = Word.POSITIVE | Word.NEGATIVE

_FORMS = {
    Word.LINK: rf"^{LINK}s?://|^www\.",
    Word.MENTION: r"^@[\pL\pN_]",
    Word.HASHTAG: r"^#[\pL\pN_]",
    Word.EMOJI: f"^{PICTURE}|\u20e3",
    Word.NUMBER: rf"^(?:[0-9]+|{NUMBER})$",
    Word.PUNCTUATION: r"^\pP+$",
    Word.HAS_DIGIT: "[0-9]",
    Word.HAS_HYPHEN: ".-.",
    Word.CLOCK: "^(?:[012]?[0-9]:[0-5][0-9](?::[0-5][0-9])?|[01]?[0-9][ap]m|[012]?[0-9][hu][0-5][0-9])$",
    Word.NUMERIC_DATE: "^(?:[0-3]?[0-9][/.-][0-3]?[0-9][/.-][0-9]{2,4}|[12][0-9]{3}-[01][0-9]-[0-3][0-9])$",
    Word.YEAR: "^(?:19|20)[0-9]{2}$",
}
_EMOTICON = regex.compile(EMOTICON)
_DECORATION = regex.compile(r"(?<=([^^]))\1+|[\ufe0e\ufe0f\U0001f3fb-\U0001f3ff]")


@dataclass(frozen=True)
class Lexicon:
    """One language's lists: the sorted keys of lower-case words and phrases, and the classes of each."""

    keys: np.ndarray
    classes: np.ndarray

    def find(self, keys: np.ndarray) -> np.ndarray:
        """The classes of each key; 0 for one in no list."""
        at = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return np.where(self.keys[at] == keys, self.classes[at], 0)


@cache
def language_data(lang: str) -> dict[str, Any]:
    """The model-labelled lists, normalisations and paradigm probes of a language; empty if it has none."""
    return tomllib.loads((FOLDER / f"{lang}.toml").read_text("utf-8")) if lang in LANGUAGES else {}


def entries(lang: str) -> dict[str, int]:
    """Every listed word or phrase of a language, with its classes. Emoticons and emoji serve all."""
    found: dict[str, int] = defaultdict(int)
    values = {name.lower(): int(member) for name, member in Word.__members__.items()}
    for source in ("symbols", "places", lang) if lang in LANGUAGES else ("symbols",):
        for line in (FOLDER / f"{source}.tsv").read_text("utf-8").splitlines():
            name, phrase = line.split("\t")
            found[phrase] |= values[name]
    for name, words in language_data(lang).get("words", {}).items():
        for word in words.split():
            found[word] |= values[name]
    return found


def sizes(lang: str) -> Counter[str]:
    """How many entries each of a language's lists has."""
    return Counter(str(member.name).lower() for value in entries(lang).values() for member in Word(value))


@cache
def lexicon(lang: str) -> Lexicon:
    """A language's lists, ready for look-up."""
    listed = entries(lang)
    phrases = pc.split_pattern(pa.array(listed, pa.string()), " ")
    hashes, starts = hashed(phrases.flatten()), phrases.offsets.to_numpy()
    keys = hashes[starts[:-1]]
    for extra in range(1, LONGEST_PHRASE):
        longer = np.flatnonzero(np.diff(starts) > extra)
        keys[longer] = keys[longer] * CHAIN + hashes[starts[longer] + extra]
    order = np.argsort(keys)
    return Lexicon(keys[order], np.fromiter(listed.values(), np.int64)[order])


def hashed(texts: pa.Array) -> np.ndarray:
    """A 64-bit hash of each text."""
    return hash_texts(*string_buffers(texts))


def lowered(forms: pa.Array) -> pa.Array:
    """Tokens in lower case, with one kind of apostrophe."""
    return pc.replace_substring(pc.utf8_lower(forms), "’", "'")


def form_classes(forms: pa.Array, lower: pa.Array, lang: str) -> np.ndarray:
    """The classes that follow from each token's characters, with the polarity of emoticons and emoji."""
    classes = np.zeros(len(forms), np.int64)
    classes[_mask(pc.utf8_is_upper(pc.utf8_slice_codeunits(forms, 0, 1)))] |= int(Word.CAPITAL)
    classes[_mask(pc.utf8_is_upper(forms)) & (pc.utf8_length(forms).to_numpy() > 1)] |= int(Word.UPPER)
    classes[_mask(pc.equal(forms, LINK))] |= int(Word.LINK)
    runs = character_runs(*string_buffers(lower))
    for row, code, _ in runs[runs[:, 2] > 2].tolist():
        classes[row] |= int(Word.ELONGATED) * chr(code).isalpha()
    unusual = np.flatnonzero(~_mask(pc.utf8_is_alpha(forms)) | _mask(pc.starts_with(lower, "xd")))
    odd = lower.take(unusual)
    for member, pattern in _FORMS.items():
        classes[unusual[_mask(pc.match_substring_regex(odd, pattern))]] |= int(member)
    candidates = unusual[classes[unusual] & int(SOCIAL | Word.NUMBER) == 0]
    is_emoticon = [bool(_EMOTICON.fullmatch(form)) for form in forms.take(candidates).to_pylist()]
    classes[candidates[np.array(is_emoticon, bool)]] = int(Word.EMOTICON)
    symbols = np.flatnonzero(classes & int(Word.EMOTICON | Word.EMOJI))
    plain = pa.array([plain_symbol(form) for form in lower.take(symbols).to_pylist()], pa.string())
    classes[symbols] |= lexicon(lang).find(hashed(plain)) & int(POLAR)
    return classes


def plain_symbol(symbol: str) -> str:
    """An emoticon without repeats, or an emoji without its skin tone."""
    return _DECORATION.sub("", symbol)


def listed_classes(norms: np.ndarray, lemmas: np.ndarray, lang: str) -> np.ndarray:
    """The lists that hold each word, given hashes of its normalised form and, for polarity, its lemma."""
    lists = lexicon(lang)
    classes = lists.find(norms)
    neutral = np.flatnonzero((classes & int(POLAR) == 0) & (norms != lemmas))
    classes[neutral] |= lists.find(lemmas[neutral]) & int(POLAR)
    return classes


def _mask(values: pa.Array) -> np.ndarray:
    return values.to_numpy(zero_copy_only=False)
