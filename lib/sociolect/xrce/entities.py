"""Named entities from gazetteers and rules, on top of whatever a trained tagger has found."""

import numpy as np

from sociolect.runtime.compiled import kernel
from sociolect.xrce.annotations import ENTITY_LABELS, ENTITY_TYPES, TAGS
from sociolect.xrce.lexicons import CHAIN, SOCIAL, Word, lexicon

_PER, _ORG, _LOC, _CITY, _COUNTRY, _DATE, _TIME = (ENTITY_LABELS.index(f"B-{kind}") for kind in ENTITY_TYPES)
_ADP, _NOUN, _NUM, _PROPN = (TAGS.index(tag) for tag in ("ADP", "NOUN", "NUM", "PROPN"))
_NOMINAL = np.array([tag in ("ADJ", "NOUN", "PROPN", "X") for tag in TAGS])
_FIRST_NAME = Word.FEMININE_NAME | Word.MASCULINE_NAME
_LISTED = _FIRST_NAME | Word.CITY | Word.COUNTRY | Word.REGION


def find_entities(
    starts: np.ndarray,
    surfaces: np.ndarray,
    classes: np.ndarray,
    tags: np.ndarray,
    lang: str,
    trained: np.ndarray | None,
) -> np.ndarray:
    """Positions in `ENTITY_LABELS`. Without a tagger's `trained` labels, rules find names."""
    first = np.zeros(len(tags) + 1, bool)
    first[starts] = True
    marks = _names(classes, tags, first) if trained is None else trained.copy()
    marks[_has(classes, Word.LINK | Word.MENTION)] = 0
    begins, ends = spans(marks, first)
    listed = lexicon(lang).find(_phrase_keys(surfaces, begins, ends))
    if trained is None:
        kinds = _guess_types(classes, tags, first, begins, ends, listed)
    else:
        kinds = (marks[begins] - 1) // 2 * 2 + 1
    places = kinds == _LOC
    kinds[places & _has(listed, Word.CITY)] = _CITY
    kinds[places & _has(listed, Word.COUNTRY)] = _COUNTRY
    found = np.zeros(len(tags), np.int8)
    inside = marks > 0
    found[inside] = np.repeat(np.where(kinds > 0, kinds + 1, 0), ends - begins)
    found[begins] = kinds
    found[(found == 0) & (tags == _PROPN) & _has(classes, Word.COUNTRY)] = _COUNTRY
    moments = np.where(found == 0, _moments(classes, tags, first), 0)
    return found + (moments + ((moments > 0) & (_before(moments, first) == moments))).astype(np.int8)


def spans(labels: np.ndarray, first: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where entities begin and end. `first` marks each post's first token, and the end of the last post."""
    kinds = (labels + 1) // 2
    continues = (labels > 0) & (labels % 2 == 0) & (_before(kinds, first) == kinds)
    inside = labels > 0
    return np.flatnonzero(inside & ~continues), np.flatnonzero(inside & ~_after(continues, first)) + 1


def _has(classes: np.ndarray, wanted: Word) -> np.ndarray:
    return classes & int(wanted) != 0


def _before(values: np.ndarray, first: np.ndarray) -> np.ndarray:
    """The value of the token before, in the same post; otherwise zero."""
    return np.roll(values, 1) * ~first[:-1]


def _after(values: np.ndarray, first: np.ndarray) -> np.ndarray:
    return np.roll(values, -1) * ~first[1:]


def _names(classes: np.ndarray, tags: np.ndarray, first: np.ndarray) -> np.ndarray:
    """Marks runs of capitalised nominals, which particles such as `de` and `van der` may join."""
    capital, proper = _has(classes, Word.CAPITAL), tags == _PROPN
    opens = first[:-1] | _before(_has(classes, Word.PUNCTUATION | SOCIAL), first)
    name = capital & _NOMINAL[tags] & (proper | ~opens | _has(classes, Word.ORGANISATION_WORD))
    name |= proper & _has(classes, _LISTED)
    name &= ~_has(classes, SOCIAL | Word.TITLE | Word.DAY | Word.MONTH)
    joiner = _has(classes, Word.NAME_JOINER)
    leading = joiner & (_before(name, first) | _before(joiner & _before(name, first), first))
    trailing = joiner & (_after(name, first) | _after(joiner & _after(name, first), first))
    return (name | (leading & trailing)) * np.int8(_PER + 1)


def _guess_types(
    classes: np.ndarray,
    tags: np.ndarray,
    first: np.ndarray,
    begins: np.ndarray,
    ends: np.ndarray,
    listed: np.ndarray,
) -> np.ndarray:
    head, tail, before = classes[begins], classes[ends - 1], _before(classes, first)[begins]
    proper = (tags[begins] == _PROPN) & (tags[ends - 1] == _PROPN)
    located = _has(before, Word.LOCATIVE)
    rules = [
        (_has(listed, Word.COUNTRY | Word.REGION), _LOC),
        (_has(listed, Word.CITY) & (located | ~_has(listed, _FIRST_NAME | Word.SURNAME)), _LOC),
        (_has(head | tail, Word.ORGANISATION_WORD), _ORG),
        (_has(head | before, Word.PLACE_WORD), _LOC),
        (_has(head, _FIRST_NAME) | _has(before, Word.TITLE) | (proper & _has(tail, Word.SURNAME)), _PER),
        (proper & _has(head, Word.UPPER), _ORG),
        (proper & located, _LOC),
        (proper & (ends - begins == 2), _PER),
    ]
    return np.select([holds for holds, _ in rules], [kind for _, kind in rules], 0)


def _moments(classes: np.ndarray, tags: np.ndarray, first: np.ndarray) -> np.ndarray:
    """`_DATE` or `_TIME` for each token that is part of one."""
    digits, joiner = _has(classes, Word.HAS_DIGIT) & ~_has(classes, SOCIAL), _has(classes, Word.DATE_JOINER)
    beside_digits = _before(digits, first) | _after(digits, first)
    month = _has(classes, Word.MONTH) & ((tags == _NOUN) | (tags == _PROPN) | beside_digits)
    joins_day = joiner & _before(digits, first) & _after(month, first)
    joins_year = joiner & _before(month, first) & _after(digits, first)
    date = month | joins_day | joins_year | _has(classes, Word.DAY | Word.NUMERIC_DATE)
    date |= digits & (_after(month | joins_day, first) | _before(month | joins_year, first))
    date |= _has(classes, Word.YEAR) & _before(date | (tags == _ADP), first)
    unit = _has(classes, Word.TIME_UNIT) & _before(digits | (tags == _NUM), first)
    time = unit | _after(unit, first) | _has(classes, Word.CLOCK | Word.TIME)
    return np.where(time, np.int8(_TIME), date * np.int8(_DATE))


@kernel
def _phrase_keys(surfaces: np.ndarray, begins: np.ndarray, ends: np.ndarray) -> np.ndarray:
    keys = np.zeros(len(begins), np.uint64)
    for span in range(len(keys)):
        for word in surfaces[begins[span] : ends[span]]:
            keys[span] = keys[span] * CHAIN + word
    return keys
