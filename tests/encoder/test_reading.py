"""Tokens, windows and character n-grams, each against a plain statement of what it is."""

import itertools
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import AddedToken

from sociolect.encoder import tokens
from sociolect.encoder.characters import character_bags
from sociolect.encoder.folder import Encoder, EncoderManifest
from sociolect.encoder.inference.embedder import Embedder
from sociolect.encoder.inference.groups import group_means
from sociolect.encoder.sources import assemble
from sociolect.encoder.tokens import TextTokenizer, TokenIds, bounds, load_tokenizer
from sociolect.encoder.windows import allowed_windows, split_windows

PIECES = [*"aI.' \n\t\0é\u0301中😀\u00a0", "[SEP]", "word", "x" * 101]
TEXTS = st.lists(st.lists(st.sampled_from(PIECES), max_size=30).map("".join), min_size=1, max_size=5)


@pytest.fixture(scope="module")
def tokenize(tiny):
    tokenizer = load_tokenizer(Encoder(tiny))
    tokenizer.add_tokens(
        [AddedToken("I", single_word=True, normalized=False), AddedToken("\n", normalized=False)]
    )
    tokenizer.enable_truncation(12)
    return TextTokenizer(tokenizer, EncoderManifest(max_tokens=12))


@given(TEXTS)
def test_tokens_by_word_are_those_of_the_whole_text(tokenize, texts):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tokens, "_MOST_WORDS", 30)
        found = tokenize(pa.array(texts))
    assert tokenize._words
    expected = [encoding.ids for encoding in tokenize.tokenizer.encode_batch(texts)]
    assert [ids.tolist() for ids in np.split(found.ids, found.starts[1:-1])] == expected


@given(st.lists(st.integers(1, 60), min_size=1, max_size=30), st.booleans())
def test_batches_hold_every_post_once_within_their_size(lengths, padded):
    lengths = np.array(lengths)
    batches = list(TokenIds(np.zeros(lengths.sum()), bounds(lengths)).batches(50, padded))
    assert sorted(np.concatenate(batches)) == list(range(len(lengths)))
    for posts in batches:
        assert (
            len(posts) == 1 or (len(posts) * lengths[posts].max() if padded else lengths[posts].sum()) <= 50
        )


@given(TEXTS, st.integers(1, 6), st.integers(3, 20))
def test_windows_are_whole_characters_that_make_up_the_text(texts, allowed, max_tokens):
    windows, counts = split_windows(
        pa.array(["skipped", *texts])[1:], np.full(len(texts), allowed), max_tokens
    )
    windows.validate(full=True)
    for text, parts in zip(
        texts, np.split(np.array(windows.to_pylist(), object), bounds(counts)[1:-1]), strict=True
    ):
        assert "".join(parts) == text
        assert len(parts) == np.clip(np.ceil(len(text.encode()) / (4 * max_tokens)), 1, allowed)


def test_a_users_windows_stay_within_the_cap():
    assert allowed_windows(np.array([1, 3, 10]), 8, 10).tolist() == [8, 3, 3, 3, *[1] * 10]


def test_a_long_post_is_the_mean_of_its_windows(tiny, tmp_path):
    embedder = Embedder(assemble(tiny, tmp_path, windows=4, max_tokens=10, embed_posts=4), "fp32")
    parts = ["one two three four five six seven ", "eight nine ten eleven twelve forty"]
    first, second, short = embedder.embed(pa.array([*parts, "short"]))
    [[few, many]] = group_means(embedder, [pa.array([["".join(parts), "short"], ["".join(parts)] * 3])])
    np.testing.assert_allclose(few, ((first + second) / 2 + short) / 2, atol=1e-5)
    np.testing.assert_allclose(many, first, atol=1e-5)


def plain_ngrams(text):
    marked = f"\2{text}\3"
    classes = ("a" if c.islower() else "A" if c.isupper() else "0" if c.isdigit() else c for c in marked)
    shape = "".join(key * min(len(list(run)), 1 + (key != "a")) for key, run in itertools.groupby(classes))
    return Counter(
        (kind, source[at : at + size])
        for kind, source, sizes in (("text", marked, range(1, 5)), ("shape", shape, range(2, 6)))
        for size in sizes
        for at in range(len(source) - size + 1)
    )


@given(st.lists(st.text("abéЖA1 !😀", max_size=12), min_size=1, max_size=3))
def test_bags_weigh_each_ngram_by_the_root_of_its_share(texts):
    bags = character_bags(pa.array(texts), 1 << 24, 128)
    for text, weights in zip(texts, np.split(bags.weights, bags.starts[1:-1]), strict=True):
        counts = np.array(sorted(plain_ngrams(text).values()))
        np.testing.assert_allclose(np.sort(weights), np.sqrt(counts / counts.sum()), rtol=1e-5)


def test_bags_read_only_the_start_of_a_long_text():
    first, second = (character_bags(pa.array(["😀b" * 50 + end]), 1000, 4) for end in ("", "more"))
    np.testing.assert_equal(vars(first), vars(second))


def test_the_rows_of_stored_branches_never_move():
    rows = character_bags(pa.array(["So GOOD!!! 10/10 é中😀"]), 32_768, 128).rows
    assert (len(rows), rows.sum()) == (134, 1_957_136)
