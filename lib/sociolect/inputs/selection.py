"""Which records become posts, in this process. `spark/selection.py` has the same rules as Spark's expressions."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sociolect.inputs.batches import PLACE
from sociolect.inputs.counts import Tally
from sociolect.inputs.id_lists import IdList
from sociolect.inputs.ids import hashed_id, without_user
from sociolect.inputs.platforms.reddit import DELETED_TEXTS, DROPPED_AUTHORS
from sociolect.inputs.records import ACCOUNT, REJECTED, UNSURE_ID, WITHDRAWAL, Reason
from sociolect.settings.inputs import PostsOptions
from sociolect.settings.languages import known_language
from sociolect.tables import POSTS

BEST_FIRST = ("version", "length", "text", "created_at", "lang", "thread_id")
"""Of a post's copies, the greatest by these stands, whatever the rows' order."""

_NOTED = 100
Rule = tuple[Reason, Any]


def select_posts(
    records: pa.Table,
    settings: PostsOptions,
    exclusions: IdList | None,
    is_ours: bool = False,
    is_hashed: bool = False,
) -> tuple[pa.Table, Tally]:
    """The posts among `records`, in their order, and the count of the rest. Our own tables need no tidying."""
    reasons = records["reason"] if is_ours else _first_reason(records["reason"], _placeholders(records))
    if settings.since or settings.until:
        reasons = _first_reason(reasons, _period(records, settings))
    found: frozenset[int] = frozenset()
    if exclusions:
        listed = listed_positions(exclusions, records["user_id"], records["handle"])
        found = frozenset(pc.unique(listed).drop_null().to_pylist())
        reasons = pc.if_else(listed.is_valid(), Reason.EXCLUDED_USER.value, reasons)
    faults = records.select(PLACE.names).append_column("reason", reasons)
    noted = faults.filter(pc.is_in(reasons, pa.array(map(str, REJECTED)))).slice(0, _NOTED).to_pylist()
    tally = Tally(len(records), _counted(reasons), noted, found, pc.max(records["unreadable_time"]).as_py())

    posts = _kept(records.select([*POSTS.names, "version"]), reasons)
    if settings.lang or not is_ours:
        lang = (
            pa.repeat(settings.lang, len(posts)) if settings.lang else mapped(known_language, posts["lang"])
        )
        posts = _with(posts, lang=lang)
    if not is_ours and posts["post_id"].null_count < len(posts):
        reasons = _repeats(posts)
        posts, tally = _kept(posts, reasons), tally.then(_counted(reasons))
    if (key := settings.id_key) and not is_hashed:
        users = posts["user_id"]
        posts = _with(
            posts, **{name: ids_without_users(key, users, posts[name]) for name in ("post_id", "thread_id")}
        )
        posts = _with(posts, user_id=mapped(lambda user_id: hashed_id(key, user_id), users))
    return posts.select(POSTS.names).cast(POSTS), tally


def mapped(
    function: Callable[[str], Any], values: pa.Array | pa.ChunkedArray, kind: pa.DataType | None = None
) -> Any:
    """`function` of each value that is not null, called once for each distinct one."""
    distinct = pc.unique(values).drop_null()
    return pa.array(map(function, distinct.to_pylist()), kind or pa.string()).take(
        pc.index_in(values, distinct)
    )


def listed_positions(listed: IdList, user_ids: Any, handles: Any) -> Any:
    """For each record, its user's position in the list, or null."""
    by_handle = mapped(lambda handle: listed.find(None, handle), handles, pa.int32())
    return pc.coalesce(mapped(listed.find, user_ids, pa.int32()), by_handle)


def ids_without_users(key: bytes, user_ids: Any, other_ids: Any) -> Any:
    if other_ids.null_count == len(other_ids):
        return other_ids
    pairs = zip(user_ids.to_pylist(), other_ids.to_pylist(), strict=True)
    return pa.array(
        [user_id and without_user(key, user_id, other_id) for user_id, other_id in pairs], pa.string()
    )


def _placeholders(records: pa.Table) -> list[Rule]:
    rules = [(reason, pc.equal(records["user_id"], author)) for author, reason in DROPPED_AUTHORS.items()]
    if pc.any(pc.starts_with(records["text"], "[")).as_py():  # Spares most tables a hash of every text.
        rules.append((Reason.DELETED_POST, pc.is_in(records["text"], pa.array(sorted(DELETED_TEXTS)))))
    return rules


def _period(records: pa.Table, settings: PostsOptions) -> list[Rule]:
    time = records["created_at"]
    is_notice = pc.or_kleene(pc.equal(records["version"], WITHDRAWAL), pc.equal(records["post_id"], ACCOUNT))
    rules = [
        (Reason.UNREADABLE_TIME, records["unreadable_time"].is_valid()),
        (Reason.NO_TIME, time.is_null()),
    ]
    for bound, is_outside in ((settings.since, pc.less), (settings.until, pc.greater_equal)):
        if bound:
            rules.append((Reason.OUTSIDE_PERIOD, is_outside(time, pa.scalar(bound, time.type))))
    return [(reason, pc.and_not(applies, is_notice.fill_null(False))) for reason, applies in rules]


def _repeats(posts: pa.Table) -> pa.Array:
    """The reason for each notice, each post that one withdraws, and all copies of a post but one."""
    is_account = _mask(pc.equal(posts["post_id"], ACCOUNT))
    is_withdrawal = _mask(pc.equal(posts["version"], WITHDRAWAL))
    follows, follows_withdrawal = np.zeros((2, len(posts)), bool)
    rows = _in_order_of_copies(posts)
    if len(rows):
        copies = posts.take(rows)
        earlier, later = copies.slice(0, len(rows) - 1), copies.slice(1)

        def same(name: str) -> np.ndarray:
            return _mask(pc.equal(earlier[name], later[name]))

        are_unsure = same("version") & _mask(pc.equal(later["version"], UNSURE_ID))
        follows[rows[1:]] = same("user_id") & same("post_id") & (same("text") | ~are_unsure)
        follows_withdrawal[rows[1:]] = follows[rows[1:]] & is_withdrawal[rows[:-1]]
    latest = posts.filter(is_account).group_by("user_id").aggregate([("version", "max")])
    gone = latest["user_id"].filter(latest["version_max"].to_numpy() % 2 == 1).combine_chunks()
    rules = [
        (Reason.NOT_A_POST, posts["text"].is_null()),
        (Reason.DELETED_USER, pc.is_in(posts["user_id"], gone) if len(gone) else np.zeros(len(posts), bool)),
        (Reason.DELETED_POST, is_withdrawal | follows_withdrawal),
        (Reason.DUPLICATE, follows),
    ]
    return _first_reason(pa.nulls(len(posts), pa.string()), rules)


def _in_order_of_copies(posts: pa.Table) -> np.ndarray:
    """The rows whose post id occurs twice or more, sorted so that copies are adjacent, the best first."""
    encoded = posts["post_id"].cast(pa.large_string()).combine_chunks().dictionary_encode()
    codes = encoded.indices.fill_null(len(encoded.dictionary)).to_numpy()
    rows = np.flatnonzero((np.bincount(codes)[codes] > 1) & (codes < len(encoded.dictionary)))
    copies = posts.take(rows)
    sameness = pc.if_else(pc.equal(copies["version"], UNSURE_ID), copies["text"], "").fill_null("")
    copies = copies.append_column("sameness", sameness).append_column(
        "length", pc.binary_length(copies["text"])
    )
    keys = [(name, "ascending") for name in ("user_id", "post_id", "sameness")]
    return rows[pc.sort_indices(copies, [*keys, *((name, "descending") for name in BEST_FIRST)]).to_numpy()]


def _first_reason(reasons: Any, rules: Sequence[Rule]) -> Any:
    for reason, applies in rules:
        if pc.any(applies).as_py():
            reasons = pc.coalesce(reasons, pc.if_else(applies, reason.value, pa.scalar(None, pa.string())))
    return reasons


def _mask(truths: Any) -> np.ndarray:
    return np.asarray(truths.fill_null(False), bool)


def _kept(rows: pa.Table, reasons: Any) -> pa.Table:
    return rows if reasons.null_count == len(rows) else rows.filter(reasons.is_null())


def _with(table: pa.Table, **columns: Any) -> pa.Table:
    for name, values in columns.items():
        table = table.set_column(table.schema.get_field_index(name), name, values)
    return table


def _counted(reasons: Any) -> Counter[str]:
    return Counter(
        {each["values"]: each["counts"] for each in pc.value_counts(reasons.drop_null()).to_pylist()}
    )
