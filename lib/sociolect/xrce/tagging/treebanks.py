"""Labelled sentences from CoNLL-U and BIO files, as they are and as our tokeniser would give them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from sociolect.errors import DataError
from sociolect.text.clean import MENTION, clean_texts
from sociolect.xrce.annotations import TAGS, TRAINED_ENTITIES

_BIO = re.compile(r"O|[BI]-\w+")
_SPLIT_BY_TOKENISER = re.compile(r"['’]\w")


@dataclass(frozen=True)
class Sentence:
    """Tokens and a label for each. A treebank also gives lemmas, heads (1-based) and relations."""

    tokens: tuple[str, ...]
    labels: tuple[str, ...]
    lemmas: tuple[str, ...] = ()
    heads: tuple[str, ...] = ()
    relations: tuple[str, ...] = ()
    contractions: tuple[tuple[int, int, str], ...] = ()
    """The first word, the end and the written form of each token that the treebank splits, such as `del`."""


def read_treebank(path: Path) -> list[Sentence]:
    """The sentences of a CoNLL-U file, labelled with universal parts of speech."""
    sentences = []
    for block in _blocks(path):
        words: list[list[str]] = []
        contractions = []
        for number, line in block:
            fields = line.split("\t")
            if line.startswith("#"):
                continue
            if len(fields) != 10 or not fields[1] or (fields[0].isdecimal() and fields[3] not in TAGS):
                raise DataError(
                    f"{path}, line {number}: expected CoNLL-U, with ten columns between tabs and a "
                    "universal part of speech in the fourth."
                )
            if fields[0].isdecimal():
                words.append(fields)
            elif span := re.fullmatch(r"([0-9]+)-([0-9]+)", fields[0]):
                contractions.append((int(span[1]) - 1, int(span[2]), fields[1]))
        if words:
            _, tokens, lemmas, tags, _, _, heads, relations, _, _ = zip(*words, strict=True)
            sentences.append(Sentence(tokens, tags, lemmas, heads, relations, tuple(contractions)))
    return _some(sentences, path)


def read_entities(path: Path) -> list[Sentence]:
    """Sentences whose lines end in a token, a tab and a BIO label. Types but PER, ORG and LOC become O."""
    sentences = []
    for block in _blocks(path):
        pairs = []
        for number, line in block:
            *rest, label = line.split("\t")
            if not rest and line.startswith("#"):
                continue
            if not rest or not _BIO.fullmatch(label):
                raise DataError(
                    f"{path}, line {number}: expected a token, a tab and a label such as B-PER or O."
                )
            if rest[-1].strip():
                pairs.append((rest[-1], label if label[2:] in TRAINED_ENTITIES else "O"))
        if pairs:
            sentences.append(Sentence(*zip(*pairs, strict=True)))
    return _some(sentences, path)


def as_posts(sentences: list[Sentence]) -> list[Sentence]:
    """The sentences as cleaned posts: contractions and hashtags whole, links and mentions replaced."""
    joined = [list(_rejoined(sentence)) for sentence in sentences]
    cleaned = iter(clean_texts(pa.array([t for pairs in joined for t, _ in pairs], pa.string())).to_pylist())
    posts = []
    for pairs in joined:
        tokens = tuple(next(cleaned) or token for token, _ in pairs)
        # A placeholder names nobody, so it is no entity.
        labels = (
            "O" if token == MENTION and _BIO.fullmatch(label) else label
            for token, (_, label) in zip(tokens, pairs, strict=True)
        )
        posts.append(Sentence(tokens, tuple(labels)))
    return posts


def _rejoined(sentence: Sentence) -> Iterator[tuple[str, str]]:
    whole = {first: (end, form) for first, end, form in sentence.contractions}
    tokens, at = sentence.tokens, 0
    while at < len(tokens):
        end, form = whole.get(at, (at + 1, tokens[at]))
        label = sentence.labels[at]
        if end <= at or _SPLIT_BY_TOKENISER.search(form):
            end, form = at + 1, tokens[at]
        if form in ("@", "#") and _BIO.fullmatch(label) and end < len(tokens) and tokens[end][0].isalnum():
            end, form, label = end + 1, form + tokens[end], sentence.labels[end]
        yield form, label
        at = end


def _blocks(path: Path) -> Iterator[list[tuple[int, str]]]:
    try:
        lines = path.read_text("utf-8-sig").split("\n")
    except (OSError, UnicodeDecodeError) as error:
        raise DataError(f"{path} cannot be read as UTF-8 text: {error}") from None
    block: list[tuple[int, str]] = []
    for number, line in enumerate([*lines, ""], 1):
        if line.strip():
            block.append((number, line))
        elif block:
            yield block
            block = []


def _some(sentences: list[Sentence], path: Path) -> list[Sentence]:
    if not sentences:
        raise DataError(f"{path} holds no sentences.")
    return sentences
