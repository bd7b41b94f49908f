"""Correlations for a table of posts in this process, on all cores and without Spark."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sociolect.analysis.correlations.passes import ENOUGH_SUPPORT, ROW, SUPPORT, USERS, add_to
from sociolect.analysis.correlations.study import Correlations, Study, run_study
from sociolect.analysis.threads import batches_by_user
from sociolect.inputs.id_lists import no_match_error
from sociolect.runtime.shards import in_threads
from sociolect.text.batches import UserBatch, user_batch

_ROWS_BETWEEN_MERGES = 2_000_000


def correlate_table(posts: pa.Table, study: Study) -> Correlations:
    """`posts` has `user_id` and `text`, and may have `lang`."""
    posts = posts.select([name for name in ("user_id", "lang", "text") if name in posts.column_names])
    rows = pc.index_in(posts["user_id"], study.labels.table["user_id"].combine_chunks())
    posts = posts.append_column(ROW, rows.cast(pa.int64()))
    labelled = posts.filter(rows.is_valid()) if rows.null_count else posts
    batches = [user_batch(batch).capped(study.options.max_posts) for batch in batches_by_user(labelled)]
    if not batches:
        raise no_match_error(study.labels, posts["user_id"].unique().to_pylist())
    return run_study(study, _Threads(batches))


@dataclass(frozen=True)
class _Threads:
    batches: list[UserBatch]

    def collect(self, function: Callable[[UserBatch], pa.RecordBatch]) -> pa.Table:
        return pa.Table.from_batches(in_threads(function, self.batches), USERS)

    def supported(self, function: Callable[[UserBatch], pa.Table]) -> pa.Table:
        held, n_merged = SUPPORT.empty_table(), 0
        for part in in_threads(function, self.batches):
            held = pa.concat_tables([held, part])
            if len(held) > 2 * n_merged + _ROWS_BETWEEN_MERGES:
                held = _merged(held)
                n_merged = len(held)
        return _merged(held).filter(pc.field("support") >= ENOUGH_SUPPORT)

    def total(self, function: Callable[[UserBatch], dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
        return reduce(add_to, in_threads(function, self.batches), {})


def _merged(rows: pa.Table) -> pa.Table:
    summed = rows.group_by(["lang", "feature"]).aggregate([("support", "sum")])
    return pa.table([summed["lang"], summed["feature"], summed["support_sum"]], schema=SUPPORT)
