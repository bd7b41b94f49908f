"""From each group's sums to its rows of the estimates table."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from sociolect.analysis.estimates.format_1 import looks_memorised
from sociolect.analysis.estimates.intervals import Estimates, EstimateStatus, declined
from sociolect.analysis.estimates.label_shift import Sample, estimate_shift
from sociolect.analysis.estimates.plan import ESTIMATES, Correction, EstimatePlan, TargetPlan
from sociolect.analysis.estimates.prediction_powered import estimate_with_labels, labelled_sample
from sociolect.analysis.estimates.sums import add_up, as_floats, key_names, layout, sum_profiles
from sociolect.errors import DataError
from sociolect.tables import SMALLEST_GROUP

_MOST_UNKNOWN = 0.05  # The share of a group that may be in languages that give no estimate.
_MOST_POST_LENGTH_RATIO = 4  # Blog posts are over ten times as long as tweets.
_UNANIMOUS_BY_CHANCE = 0.001
_BATCH_ROWS = 50_000


def estimate_table(profiles: pa.Table, plan: EstimatePlan) -> pa.Table:
    """The estimates for a table of profiles that has the columns of `plan.by`, in this process."""
    check_columns(profiles.column_names, plan)
    if not len(profiles):
        raise DataError("The profiles table has no rows.")
    members = pa.table({name: _decoded(profiles[name]) for name in ("user_id", *plan.by)})
    if len(members.group_by(members.column_names).aggregate([])) < len(members):
        raise repeated_users_error()
    keys = key_names(plan)
    columns = [_decoded(profiles[name]) for name in (*plan.by, *plan.columns)]
    needed = pa.table(columns, [*keys, *plan.columns])
    summed = add_up(pa.concat_batches(list(sum_profiles(plan, needed.to_batches(_BATCH_ROWS)))))
    ordered = summed.sort_by([(key, "ascending") for key in keys]) if keys else summed
    return pa.table(_estimate_groups(plan, ordered)).rename_columns([*plan.by, *ESTIMATES.names])


def check_columns(columns: list[str], plan: EstimatePlan) -> None:
    if missing := [name for name in ("user_id", *plan.columns, *plan.by) if name not in columns]:
        raise DataError(f'The profiles have no column "{missing[0]}". They have {", ".join(columns)}.')


def repeated_users_error() -> DataError:
    return DataError(
        "The profiles have more than one row for some users of a group. Give one result at a time, "
        "or add the column that tells the results apart to --by."
    )


def estimate_sorted(plan: EstimatePlan, partial_sums: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """The estimates, from batches of sums in which each group's rows are adjacent."""
    unfinished: list[pa.RecordBatch] = []
    for batch in filter(len, partial_sums):
        summed = add_up(pa.concat_batches([*unfinished, batch]))
        unfinished = [summed[-1:]]
        if len(summed) > 1:
            yield _estimate_groups(plan, summed[:-1])
    for summed in unfinished:
        yield _estimate_groups(plan, summed)


def _decoded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Without the categories and string views of pandas and Polars, which Arrow cannot sort or take."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    return column.cast(pa.string()) if pa.types.is_string_view(column.type) else column


def _estimate_groups(plan: EstimatePlan, summed: pa.RecordBatch) -> pa.RecordBatch:
    records = np.ascontiguousarray(as_floats(summed)).view(layout(plan))[:, 0]
    found = [_estimate_target(each, record[each.target.name]) for record in records for each in plan.targets]
    names = [(each.target.name, name) for each in plan.targets for name in each.target.classes or [None]]
    of_targets = [records[each.target.name] for each in plan.targets]
    predicted = np.hstack([sums["predicted"] for sums in of_targets]).ravel()
    users = np.column_stack([sums["users"] for sums in of_targets])
    users = np.repeat(users, [each.width for each in plan.targets], axis=1).ravel()
    columns = [
        *zip(*names * len(records), strict=True),
        users.astype(np.int64),
        np.where(users >= SMALLEST_GROUP, predicted / users.clip(1), np.nan),
        np.concatenate([each.value for each in found]),
        np.concatenate([each.low for each in found]),
        np.concatenate([each.high for each in found]),
        np.concatenate([each.status for each in found]),
    ]
    keys = summed.take(np.repeat(np.arange(len(records)), len(names))) if plan.by else None
    arrays = {name: keys[name] for name in key_names(plan)} if keys else {}
    for field, values in zip(ESTIMATES, columns, strict=True):
        arrays[field.name] = pa.array(values, field.type, from_pandas=True)
    return pa.record_batch(arrays)


def _estimate_target(each: TargetPlan, sums: np.void) -> Estimates:
    n_users = sums["users"]
    if (n_users if each.labels is None else sums["labelled"]) < SMALLEST_GROUP:
        return declined(each.width, EstimateStatus.TOO_FEW_USERS)
    if each.labels is not None:
        sample = labelled_sample(sums["labelled"], sums["terms"])
        return estimate_with_labels(sample, n_users, sums["predicted"] / n_users, each.limits)
    parts, sizes = [], []
    for correction in each.corrections:
        spoken = sums[f"in {correction.lang}"]
        if size := spoken["by_band"].sum():
            parts.append(_estimate_language(each, correction, spoken))
            sizes.append(size)
    if sum(sizes) < n_users:
        raise DataError(
            "The profiles have predictions in a language that the model lacks. Score the users again."
        )
    limits = np.array([0.0, 1.0]) if each.limits is None else each.limits
    return parts[0] if len(parts) == 1 else _combine(parts, np.array(sizes) / n_users, limits)


def _estimate_language(each: TargetPlan, correction: Correction, sums: np.void) -> Estimates:
    reference, n_users = correction.reference, sums["by_band"].sum()
    if reference is None:
        return declined(each.width, correction.refusal)
    if _looks_unlike(correction, sums["confidence"] / n_users, sums["log_post_length"] / n_users, n_users):
        return declined(each.width, EstimateStatus.UNLIKE_TRAINING)
    if _looks_picked(correction, sums["winners"], n_users):
        return declined(each.width, EstimateStatus.UNLIKE_TRAINING)
    found = estimate_shift(reference, Sample(sums["by_band"], sums["moments"] / n_users))
    if not each.target.classes:
        return found
    if EstimateStatus.OK.value not in found.status:
        return declined(each.width, EstimateStatus(found.status[0]))

    # A class that this language's training users lacked is taken to be absent, as in its predictions.
    figures = np.zeros((3, each.width))
    status = np.full(each.width, EstimateStatus.OK.value, object)
    membership = reference.basis.matrix > 0
    alone = membership @ (membership.sum(axis=0) == 1)
    positions = [each.target.classes.index(name) for name in correction.classes]
    strata = membership.argmax(axis=1)
    figures[:, positions] = np.where(alone, np.array([found.value, found.low, found.high])[:, strata], np.nan)
    status[positions] = np.where(alone, found.status[strata], EstimateStatus.WEAK_MODEL.value)
    return Estimates(figures[0], figures[1], figures[2], status)


def _looks_picked(correction: Correction, winners: np.ndarray, n_users: float) -> bool:
    """Whether all are predicted to have one class, as not even a group of that class alone would be."""
    if not correction.highest_recalls or winners.max() < n_users:
        return False
    return correction.highest_recalls[winners.argmax()] ** n_users < _UNANIMOUS_BY_CHANCE


def _looks_unlike(correction: Correction, confidence: float, log_post_length: float, n_users: float) -> bool:
    """The signs beyond the reference's, for a model of format 1 or profiles with no record of their drift."""
    if correction.usual_confidence is not None:
        return looks_memorised(confidence, correction.usual_confidence, n_users)
    if correction.log_post_length is not None:
        allowed = np.log(_MOST_POST_LENGTH_RATIO) + 2 / np.sqrt(
            n_users
        )  # Users' own differ by about a factor of e.
        return abs(log_post_length - correction.log_post_length) > allowed
    return False


def _combine(parts: list[Estimates], weights: np.ndarray, limits: np.ndarray) -> Estimates:
    """Join the languages' independent estimates. A few users who have none may lie anywhere in `limits`."""
    value, low, high = np.array([[part.value, part.low, part.high] for part in parts]).transpose(1, 0, 2)
    unknown = weights @ np.isnan(value)
    known = np.nansum(weights[:, None] * value, axis=0)
    below, above = (
        np.sqrt(np.nansum((weights[:, None] * (end - value)) ** 2, axis=0)) for end in (low, high)
    )
    figures = np.where(
        unknown > _MOST_UNKNOWN,
        np.nan,
        [
            known / (1 - unknown).clip(_MOST_UNKNOWN),
            known - below + unknown * limits[0],
            known + above + unknown * limits[1],
        ],
    ).clip(*limits)
    chief = (weights[:, None] * np.isnan(value)).argmax(axis=0)
    reasons = np.array([part.status for part in parts])[chief, np.arange(len(chief))]
    status = np.where(unknown > _MOST_UNKNOWN, reasons, EstimateStatus.OK.value)
    return Estimates(figures[0], figures[1], figures[2], status)
