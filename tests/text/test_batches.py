import random
from collections import Counter

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from sociolect.runtime.compiled import string_buffers
from sociolect.text.batches import hash_texts, whole_users


def reference_hash(text):
    value, mask = 0xCBF29CE484222325, 2**64 - 1
    for byte in text.encode():
        value = (value ^ byte) * 0x100000001B3 & mask
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        value = (value ^ value >> shift) * factor & mask
    return value ^ value >> 31


@given(st.lists(st.text(max_size=10)))
def test_hash_matches_reference(texts):
    assert hash_texts(*string_buffers(pa.array(texts, pa.string()))).tolist() == list(
        map(reference_hash, texts)
    )


@given(
    st.lists(st.tuples(st.sampled_from("abcde"), st.text("xyz", max_size=3)), min_size=1, max_size=60),
    st.integers(1, 9),
    st.integers(1, 12),
    st.integers(),
)
def test_users_come_whole_and_capped_whatever_the_batches_and_order(posts, cap, batch_size, seed):
    random.Random(seed).shuffle(posts)
    rows = [{"user_id": user, "text": text} for user, text in sorted(posts, key=lambda post: post[0])]
    found, counts = {}, {}
    for users in whole_users(pa.Table.from_pylist(rows).to_batches(batch_size), cap):
        for k, user in enumerate(users.user_ids.to_pylist()):
            assert user not in found
            found[user] = sorted(users.posts["text"][users.starts[k] : users.starts[k + 1]].to_pylist())
            counts[user] = users.n_posts[k]
    assert counts == Counter(user for user, _ in posts)
    for user, texts in found.items():
        assert texts == sorted(
            sorted((text for owner, text in posts if owner == user), key=reference_hash)[:cap]
        )
