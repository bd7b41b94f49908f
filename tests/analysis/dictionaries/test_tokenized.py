"""Tokenizing each chunk once gives what cleaning and tokenizing whole posts does."""

import re

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from sociolect.analysis.tokenized import tokenize, tokenize_verbatim
from sociolect.text.clean import clean_texts

PIECES = [
    *" \n\t\0\u00a0'’.:)@#", "a", "B", "7", "word", "Éé", "sixteen_letters_", "快乐", "😀", "हिन्दी", "สวัสดี",
    "&amp;", "&nbsp;", "&lt;3", "@ana", "u/ben", "https://example.com/a", "www.example.com",
]  # fmt: skip


def texts_of(pieces):
    return st.lists(st.none() | st.lists(st.sampled_from(pieces), max_size=12).map("".join), max_size=8)


def spelled(tokens):
    return tokens.types.take(tokens.type_ids).to_pylist()


@given(texts_of(PIECES))
def test_chunks_change_nothing(texts):
    array = pa.array(["cut off", *texts], pa.string())[1:]
    fast, plain = tokenize(array), tokenize_verbatim(clean_texts(array))
    assert spelled(fast) == spelled(plain)
    for name in ("attached", "starts", "n_words"):
        assert getattr(fast, name).tolist() == getattr(plain, name).tolist()
    assert len(fast.types) == len(set(spelled(fast)))


@given(texts_of([*" '.)", "a", "B", "7", "nineteen", "Éé", "😀"]))
def test_tokens_are_words_and_single_symbols(texts):
    expected = [token for text in texts for token in re.findall(r"\w+(?:'\w+)*|\S", (text or "").lower())]
    assert spelled(tokenize(pa.array(texts, pa.string()))) == expected


def test_a_mention_is_one_token_and_no_word():
    tokens = tokenize(pa.array(["Hi @ana, user"]))
    assert (spelled(tokens), tokens.n_words.tolist()) == (["hi", "@user", ",", "user"], [2])


def test_more_distinct_tokens_than_the_tables_first_hold():
    words = [f"{n:x}" for n in np.random.default_rng(0).permutation(600_000)]
    assert spelled(tokenize(pa.array([" ".join(words)] * 2))) == words * 2
