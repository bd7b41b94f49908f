"""Training in this process, on posts that are in memory."""

from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from sociolect.runtime.shards import LocalShards, in_threads
from sociolect.tables import Labels
from sociolect.text.batches import UserBatch
from sociolect.traits.features.featuriser import Featuriser
from sociolect.traits.features.shards import PostsShard, even_batches, for_training, posts_shards
from sociolect.traits.fit.training import LabelledUsers, find_users


def labelled_users(
    posts: pa.Table, labels: Labels, featuriser: Featuriser, lang: str | None
) -> LabelledUsers:
    """The users of a posts table who are in the labels, ready for `Training`."""
    theirs = posts.filter(pc.is_in(posts["user_id"], labels.table["user_id"].combine_chunks()))
    batches = even_batches(theirs.sort_by("user_id").to_batches(10_000), featuriser.max_posts)
    shards = in_threads(partial(_shards_of, featuriser, lang), batches)
    return find_users(LocalShards(for_training(shard) for some in shards for shard in some), labels)


def _shards_of(featuriser: Featuriser, lang: str | None, users: UserBatch) -> list[PostsShard]:
    return list(posts_shards(users, featuriser, lang))
