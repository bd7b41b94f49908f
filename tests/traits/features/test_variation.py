from itertools import combinations

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from sociolect.traits.features.variation import KINDS, MARKS, N_MEASURES, REPEATS, measure_variation

POSTS = st.lists(
    st.sampled_from(["RT ", "@user", "http", " ", "#", "\n", "é", "A", "b" * 300, "7", "!"]), max_size=6
)


def measured(*users):
    texts = [text for posts in users for text in posts]
    words = np.array([len(text.split()) for text in texts])
    return measure_variation(pa.array(texts), words, np.cumsum([0, *map(len, users)]))


def of_post(text):
    raw = text.encode()
    return [
        len(raw) ** 0.25,
        len(text.split()) ** 0.25,
        text.count("http") ** 0.5,
        *(raw.count(mark) ** 0.5 for mark in MARKS.values()),
        *((sum(byte in kind for byte in raw) / max(len(raw), 1)) ** 0.5 for kind in KINDS.values()),
        text.startswith("@user"),
        text.startswith("RT @"),
        text.endswith("http"),
    ]


@given(st.lists(POSTS.map("".join), min_size=2, max_size=5))
def test_means_and_deviations_match_the_reference_in_any_order(posts):
    table = np.array([of_post(text) for text in posts])
    forward, backward = measured(posts, posts[::-1])
    np.testing.assert_allclose(forward[: -len(REPEATS)], [*table.mean(0), *table.std(0, ddof=1)], atol=1e-3)
    np.testing.assert_array_equal(forward, backward)


def test_repeats_are_the_chance_that_two_posts_agree():
    posts = [b"Now playing: one #radio", b"Now playing: two #radio", b"Now playing: three #radio", b"Nowhere"]
    parts = [len, lambda p: p[:3], lambda p: p[:12], lambda p: p[-3:], lambda p: p[-12:]]
    parts.append(lambda p: (p[:12], p[-12:], len(p)))
    chances = [np.mean([part(a) == part(b) for a, b in combinations(posts, 2)]) for part in parts]
    np.testing.assert_allclose(
        measured([post.decode() for post in posts])[0, -len(REPEATS) :] ** 4, chances, atol=1e-5
    )


def test_one_post_does_not_vary():
    [measures] = measured(["Only this."])
    assert measures[0] > 0
    assert not measures[(N_MEASURES - len(REPEATS)) // 2 :].any()
