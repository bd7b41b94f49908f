"""The handle that names an annotator, and the built-in annotation of one language's posts."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from sociolect.errors import SettingsError
from sociolect.text.clean import CLEANING_VERSION
from sociolect.xrce import lexicons
from sociolect.xrce.annotations import ENTITY_LABELS, TAGS, TaggedTokens, Tokens
from sociolect.xrce.dictionary import EMPTY, lemma_dictionary
from sociolect.xrce.entities import find_entities
from sociolect.xrce.negation import negated_by_scope
from sociolect.xrce.tagging.model import PAIRED, Tagger, load_tagger
from sociolect.xrce.vocabulary import Vocabulary
from sociolect.xrce.words import describe, read_normalisation, stock_normalisation

ANNOTATION_VERSION = 1
"""Raise this with any change to the code that changes an annotation or a feature's column."""
STOCK_TAGGERS = Path(__file__).parent / "data" / "taggers"
TAGS_FILE, ENTITIES_FILE, NORMALISATION_FILE = "tags.safetensors", "entities.safetensors", "normalisation.tsv"


class Folder(Protocol):
    """A folder that can be opened wherever the annotator runs."""

    @property
    def path(self) -> Path: ...


@dataclass(frozen=True)
class Annotator:
    """Small enough to send with every task. The default is the built-in annotator with its stock files."""

    kind: str = "builtin"
    options: str = "{}"
    """The settings that rebuild it, as JSON."""
    contents: str = ""
    """A digest of the user's own files and choice of models."""
    files: Folder | None = None
    """Holds the user's `NORMALISATION_FILE`, and their taggers in a folder for each language."""

    @property
    def id(self) -> str:
        """Equal for annotators that give equal annotations."""
        return hashlib.sha256(f"{self.kind} {self.contents} {_stock_digest()}".encode()).hexdigest()[:16]

    @property
    def description(self) -> dict[str, Any]:
        """What a model or a parsed table records."""
        return {
            "kind": self.kind,
            "id": self.id,
            "contents": self.contents,
            "options": json.loads(self.options),
        }

    def language(self, lang: str) -> Language:
        """What annotates one language, loaded once a process."""
        return _language(self.kind, self.files.path if self.files else None, lang)


@dataclass(frozen=True)
class TokenLabels:
    """For each token, its positions in `TAGS` and `ENTITY_LABELS`, and whether it is negated."""

    tags: np.ndarray
    entities: np.ndarray
    negated: np.ndarray


class Language:
    """The built-in annotator for one language."""

    def __init__(self, lang: str, taggers: Mapping[str, Tagger], normalisation: Mapping[str, str]) -> None:
        self.lang, self._taggers, self._normalisation = lang, taggers, normalisation
        self._dictionary = lemma_dictionary(lang) if taggers or lang in lexicons.LANGUAGES else EMPTY
        self.words = Vocabulary(lang, self._describe)

    def label(self, rows: np.ndarray, starts: np.ndarray) -> TokenLabels:
        """Tag tokens, given as rows of `words`."""
        labels = {
            name: tagger.decode(self.words[name], self.words["paired"], rows, starts)
            for name, tagger in self._taggers.items()
        }
        tags, classes, surfaces = labels[TAGS_FILE], self.words["classes"][rows], self.words["surfaces"][rows]
        entities = find_entities(starts, surfaces, classes, tags, self.lang, labels.get(ENTITIES_FILE))
        return TokenLabels(tags, entities, negated_by_scope(starts, classes, tags))

    def tokens(self, cleaned: pa.Array) -> Tokens:
        """Annotate texts straight to the numbers that features are made from."""
        rows, starts = self.words.split(cleaned)
        plain = (starts, self.words["surfaces"][rows], self.words["norms"][rows], self.words["classes"][rows])
        if not self._taggers:
            return Tokens(*plain)
        labels = self.label(rows, starts)
        tags = lexicons.hashed(pa.array(TAGS))[labels.tags]
        return TaggedTokens(*plain, self.words["lemmas"][rows], tags, labels.entities, labels.negated)

    def columns(self, cleaned: pa.Array) -> dict[str, pa.Array]:
        """Annotate texts, giving the contract's list columns but for those that would be null."""
        rows, starts = self.words.split(cleaned)
        flat = {name: self.texts(name, rows) for name in ("tokens", "norms")}
        if self._taggers:
            labels = self.label(rows, starts)
            flat["lemmas"], flat["tags"] = self.texts("lemmas", rows), pa.array(TAGS).take(labels.tags)
            flat["entities"] = pa.array(ENTITY_LABELS).take(labels.entities)
            flat["negated"] = pa.array(labels.negated)
        offsets = pa.array(starts, pa.int32())
        return {name: pa.ListArray.from_arrays(offsets, values) for name, values in flat.items()}

    def texts(self, name: str, rows: np.ndarray) -> pa.Array:
        """The `tokens`, `norms` or `lemmas` of some rows of `words`."""
        encoded = pa.array(rows).dictionary_encode()
        distinct = self.words[f"{name}_text"][encoded.dictionary.to_numpy()]
        return pa.array(distinct, pa.string()).take(encoded.indices)

    def _describe(self, forms: list[str]) -> dict[str, np.ndarray]:
        words = describe(pa.array(forms, pa.string()), self.lang, self._normalisation, self._dictionary)
        return {
            "tokens_text": np.array(forms, object),
            "norms_text": np.array(words.norms, object),
            "lemmas_text": np.array(words.lemmas, object),
            "surfaces": words.lower_hashes,
            "norms": words.attribute("norm"),
            "lemmas": words.attribute("lemma"),
            "classes": words.classes,
            "paired": np.ascontiguousarray(words.attributes[:, PAIRED]),
        } | {name: tagger.word_scores(words) for name, tagger in self._taggers.items()}


def load_taggers(folder: Path) -> dict[str, Tagger]:
    """The taggers in a folder from train-tagger, by file name."""
    taggers = {TAGS_FILE: load_tagger(folder / TAGS_FILE)}
    if (folder / ENTITIES_FILE).exists():
        taggers[ENTITIES_FILE] = load_tagger(folder / ENTITIES_FILE)
    if taggers[TAGS_FILE].labels != TAGS:
        raise SettingsError(f"{folder / TAGS_FILE} does not tag parts of speech. Make it with train-tagger.")
    return taggers


def digest_files(folder: Path) -> str:
    """A digest of the names and contents of the files in a folder, but for records and notes."""
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        if path.is_file() and path.suffix != ".md" and not path.name.startswith(("_", ".")):
            digest.update(path.relative_to(folder).as_posix().encode())
            digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


@cache
def _stock_digest() -> str:
    dictionaries = ".".join(version("simplemma").split(".")[:2])
    return f"{ANNOTATION_VERSION} {CLEANING_VERSION} {dictionaries} {digest_files(STOCK_TAGGERS.parent)}"


def _language(kind: str, files: Path | None, lang: str) -> Language:
    folders = [
        root / lang for root in (files, STOCK_TAGGERS) if root and lang.isalpha() and kind == "builtin"
    ]
    taggers = next((folder for folder in folders if (folder / TAGS_FILE).exists()), None)
    # Posts in a hundred minor languages must not push the taggers out of the cache.
    return (_tagged if taggers or lang in lexicons.LANGUAGES else _untagged)(taggers, files, lang)


def _load(taggers: Path | None, files: Path | None, lang: str) -> Language:
    normalisation = stock_normalisation(lang)
    if files and (files / NORMALISATION_FILE).exists():
        normalisation = normalisation | read_normalisation(files / NORMALISATION_FILE, lang)
    return Language(lang, load_taggers(taggers) if taggers else {}, normalisation)


_tagged, _untagged = lru_cache(8)(_load), lru_cache(8)(_load)
