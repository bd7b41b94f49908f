"""The annotation contract: what either annotator adds to a post, and the same as numbers for features."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sociolect.errors import DataError
from sociolect.tables import column
from sociolect.xrce.lexicons import form_classes, hashed, listed_classes, lowered

TAGS = (
    *("ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM"),
    *("PART", "PRON", "PROPN", "PUNCT", "SCONJ", "SYM", "VERB", "X"),
)
TRAINED_ENTITIES = ("PER", "ORG", "LOC")
ENTITY_TYPES = (*TRAINED_ENTITIES, "CITY", "COUNTRY", "DATE", "TIME")
ENTITY_LABELS = ("O", *(f"{edge}-{kind}" for kind in ENTITY_TYPES for edge in "BI"))
"""An entity's first token has an odd position here, and its other tokens the next."""
TRAINED_LABELS = ENTITY_LABELS[: 1 + 2 * len(TRAINED_ENTITIES)]

STRINGS = pa.list_(pa.string())
ANNOTATIONS = pa.schema(
    [
        column("tokens", STRINGS, "The tokens of the cleaned text; the other lists have an item for each"),
        column("norms", STRINGS, "Standard spellings, in lower case"),
        column("lemmas", STRINGS, "Lemmas, in lower case; null in a language without a tagger"),
        column("tags", STRINGS, "Universal parts of speech; null in a language without a tagger"),
        column("entities", STRINGS, f"BIO labels of {', '.join(ENTITY_TYPES)}; null where `tags` is"),
        column("negated", pa.list_(pa.bool_()), "Whether the word is negated; null where `tags` is"),
        column("heads", pa.list_(pa.int32()), "The head's position from 1, or 0; null without a parser"),
        column("relations", STRINGS, "The relation to the head; null without a model for it"),
        column("parsed_lang", pa.string(), "The language that the post was annotated in"),
        column("annotator", pa.string(), "The annotator's description, as JSON"),
    ]
)
READS = ("tokens", "norms", "lemmas", "tags", "entities", "negated")
"""The columns that features are made from."""


@dataclass(frozen=True)
class Tokens:
    """The tokens of some posts, end to end. Post `i` has those from `starts[i]` to `starts[i + 1]`."""

    starts: np.ndarray
    surfaces: np.ndarray
    """Hashes of the lower-case tokens. `norms` are hashes too."""
    norms: np.ndarray
    classes: np.ndarray


@dataclass(frozen=True)
class TaggedTokens(Tokens):
    """Tokens in a language that has a tagger. `lemmas` and `tags` are hashes."""

    lemmas: np.ndarray
    tags: np.ndarray
    entities: np.ndarray
    """Positions in `ENTITY_LABELS`."""
    negated: np.ndarray


def read_tokens(parsed: pa.RecordBatch, lang: str) -> Tokens:
    """The numbers for the `READS` columns of posts in one language."""
    tagged = parsed["tags"].null_count < len(parsed)
    lengths = [pc.list_value_length(parsed[name]) for name in (READS if tagged else READS[:2])]
    if any(other.null_count or other != lengths[0] for other in lengths):
        raise DataError("A post's annotations do not match its tokens. Run parse on the posts again.")
    forms = parsed["tokens"].flatten().fill_null("").dictionary_encode()
    types, lower = forms.indices.to_numpy(), lowered(forms.dictionary)
    norms = hashed(parsed["norms"].flatten())
    lemmas = hashed(parsed["lemmas"].flatten()) if tagged else norms
    classes = form_classes(forms.dictionary, lower, lang)[types] | listed_classes(norms, lemmas, lang)
    plain = (starts_of(lengths[0]), hashed(lower)[types], norms, classes)
    if not tagged:
        return Tokens(*plain)
    entities = positions(parsed["entities"].flatten(), ENTITY_LABELS, "O")
    negated = parsed["negated"].flatten().fill_null(False).to_numpy(zero_copy_only=False)
    return TaggedTokens(*plain, lemmas, hashed(parsed["tags"].flatten()), entities, negated)


def starts_of(lengths: pa.Array) -> np.ndarray:
    """Where each of some lists starts when they are laid end to end, and where the last ends."""
    return np.concatenate([[0], np.cumsum(lengths.to_numpy(), dtype=np.int64)])


def positions(labels: pa.Array, known: tuple[str, ...], otherwise: str) -> np.ndarray:
    """Each label's position in `known`."""
    found = pc.index_in(labels, pa.array(known, labels.type)).fill_null(known.index(otherwise))
    return found.to_numpy().astype(np.int8)
