import re
from collections import Counter

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from sociolect.traits.features.ngrams import RANGES, count_ngrams, word_columns

TEXTS = st.lists(st.text("abAB é'😀!1", max_size=14), min_size=1, max_size=4)


def reference(texts):
    """The features that the kernels hash, by family."""
    found = {family: Counter() for family in ("words", "word pairs", "characters")}
    for text in filter(None, texts):
        padded = f" {text} "
        found["characters"].update(padded[k : k + n] for n in range(2, 6) for k in range(len(padded) - n + 1))
        tokens = re.findall(r"\w+(?:'\w+)*|\S", text.lower())
        found["words"].update(tokens)
        found["word pairs"].update(zip([None, *tokens], tokens, strict=False))
    return found


def counted(*users):
    texts = pa.array([text for user in users for text in user], pa.string())
    return count_ngrams(texts, np.cumsum([0, *map(len, users)]))


@given(TEXTS, TEXTS)
def test_counts_match_reference(first, second):
    counts = counted(first, second)
    for family, columns in RANGES.items():
        if family != "style":
            ours = counts[:, columns.start : columns.stop]
            one, two = reference(first)[family], reference(second)[family]
            assert sorted(ours[[0]].data) == sorted(one.values())
            assert ours[[0]].multiply(ours[[1]]).sum() == sum(one[key] * two[key] for key in one)


@given(TEXTS)
def test_families_come_in_order_within_a_row(texts):
    families = np.searchsorted([columns.stop for columns in RANGES.values()], counted(texts).indices, "right")
    assert (np.diff(families) >= 0).all()


def test_style_counts():
    style = counted(["WOW Ana is sooo 1!"])[:, : RANGES["style"].stop].todok()
    lengths = {12 + 3: 2, 12 + 2: 1, 12 + 4: 1, 12 + 1: 1}
    post = {5: 1, 28 + 2: 1, 33 + 4: 1}  # 16 to 31 characters, from a capital to a symbol.
    assert {column: n for (_, column), n in style.items()} == lengths | post | {38: 1, 39: 1, 40: 1}


def test_a_word_has_one_column_whatever_its_case():
    columns = word_columns(pa.array(["Día", "día", "two words"]))
    assert columns[0] == columns[1] in counted(["un día"]).indices
    assert columns[2] == -1


def test_a_megabyte_of_the_densest_text_stays_in_bounds():
    assert counted(["A!" * 500_000, "", "!" * 1000]).sum() > 6_000_000


@given(st.lists(st.sampled_from([1, 127, 128, 255, 256, 257, 383, 384, 70_000]), min_size=1, max_size=3))
def test_counts_past_a_byte_are_exact_and_leave_nothing_for_the_next_user(repeats):
    counts = counted(*(["la " * times] for times in repeats))
    assert counts[:, word_columns(pa.array(["la"]))].toarray().ravel().tolist() == repeats
