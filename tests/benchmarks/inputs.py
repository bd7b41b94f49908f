"""Benchmark inputs: real posts, cleaned and distinct, and larger sets spliced from them."""

from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from sociolect.text.clean import clean_texts
from tests.benchmarks.harness import WORK, corpora

INPUTS = WORK / "inputs"
_FILE_ROWS = 250_000


@cache
def real_posts(*names):
    """`user_id` and `text` from Parquet files of the corpora."""
    table = pa.concat_tables(pq.read_table(corpora() / name, columns=["user_id", "text"]) for name in names)
    posts = pd.DataFrame({"user_id": table["user_id"], "text": clean_texts(table["text"].combine_chunks())})
    return posts.drop_duplicates("text", ignore_index=True)


def tweets():
    return real_posts("pan17-en/train.parquet", "pan17-en/test.parquet")


def reddit():
    return real_posts("reddit/posts.parquet")


def blogs():
    return real_posts("blogs/train.parquet")


def saved(name, make_parts):
    """A folder of Parquet files, made once from the tables that `make_parts` yields."""
    folder = INPUTS / name
    if not (folder / "_SUCCESS").exists():
        folder.mkdir(parents=True, exist_ok=True)
        for k, part in enumerate(make_parts()):
            pq.write_table(pa.table(part), folder / f"{k}.parquet", row_group_size=50_000)
        (folder / "_SUCCESS").touch()
    return folder


def spliced(name, owners, pool=None, kinds=None):
    """A post for each of `owners`: the first half of one real post and the second half of another.

    With `kinds`, a post's halves come from the rows of `pool` whose `kind` is its owner's.
    """

    def parts():
        source = tweets().assign(kind=0) if pool is None else pool.sort_values("kind")
        middles = [max(text.rfind(" ", 0, len(text) // 2 + 1), 0) for text in source.text]
        heads = pa.array([text[:at] for text, at in zip(source.text, middles, strict=True)])
        tails = pa.array([text[at:].lstrip() for text, at in zip(source.text, middles, strict=True)])
        bounds, random = np.append(0, np.cumsum(np.bincount(source.kind))), np.random.default_rng(0)
        for users in np.array_split(random.permutation(owners), max(len(owners) // _FILE_ROWS, 2)):
            kind = np.zeros_like(users) if kinds is None else kinds[users]
            head, tail = random.integers(bounds[kind], bounds[kind + 1], (2, len(users)))
            texts = pc.binary_join_element_wise(heads.take(head), tails.take(tail), " ")
            yield {"user_id": pa.array(users).cast(pa.string()), "text": texts}

    return saved(name, parts)


def even(n_posts, posts_a_user=100):
    return spliced(f"even-{n_posts}-{posts_a_user}", np.arange(n_posts) // posts_a_user)


def as_saved(name, posts):
    """A pandas table in a few files, so that every core can read."""
    return saved(name, lambda: (posts[k::4].reset_index(drop=True) for k in range(4)))


def shuffled(name, posts):
    """The posts in random order, under ids that no model was trained on."""
    return as_saved(
        f"shuffled-{name}", posts.assign(user_id="new " + posts.user_id).sample(frac=1, random_state=0)
    )
