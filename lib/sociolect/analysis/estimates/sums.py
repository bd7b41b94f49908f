"""From profiles to a row of sums for each group. Rows of one group add up, wherever they were computed."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from sociolect.analysis.estimates.plan import EstimatePlan, TargetPlan
from sociolect.analysis.estimates.prediction_powered import labelled_terms
from sociolect.errors import DataError, SettingsError
from sociolect.traits.assess.drift import log_post_lengths

SUMS = pa.field("sums", pa.list_(pa.float64()))
_MOST_HELD = 2**22  # Numbers that a task holds before it adds them up.


def key_names(plan: EstimatePlan) -> list[str]:
    """What the columns of `by` are called until the end, so that no user's name for one can clash."""
    return [f"by {position}" for position in range(len(plan.by))]


def layout(plan: EstimatePlan) -> np.dtype:
    """A group's sums as a record of floats, with a field for each target and in it one for each language."""

    def of_target(each: TargetPlan) -> list[tuple]:
        fields: list[tuple] = [("users", float), ("predicted", float, (each.width,))]
        if each.labels is not None:
            fields += [("labelled", float), ("terms", float, (5, each.width))]
        for correction in each.corrections:
            reference = correction.reference
            bands, _, moments = reference.means.shape if reference else (1, 0, 1)
            parts = [("by_band", float, (bands,)), ("moments", float, (moments,))]
            parts += [("winners", float, (max(len(correction.classes), 1),))]
            fields.append(
                (f"in {correction.lang}", [*parts, ("confidence", float), ("log_post_length", float)])
            )
        return fields

    return np.dtype([(each.target.name, of_target(each)) for each in plan.targets])


def sum_profiles(plan: EstimatePlan, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Keys and sums, from batches that have the columns `key_names(plan)` and `plan.columns`."""
    held: list[pa.RecordBatch] = []
    most_rows = _MOST_HELD * 8 // layout(plan).itemsize
    for batch in filter(len, batches):
        held.append(_sum_batch(plan, batch))
        if sum(map(len, held)) > most_rows:
            held = [add_up(pa.concat_batches(held))]
            if len(held[0]) > most_rows // 2:
                yield held.pop()
    if held:
        yield add_up(pa.concat_batches(held))


def add_up(partial: pa.RecordBatch) -> pa.RecordBatch:
    """One row for each group, in the order of their first rows."""
    keys, members = _groups(partial, partial.schema.names[:-1])
    return _with_sums(keys, members @ as_floats(partial))


def as_floats(summed: pa.RecordBatch) -> np.ndarray:
    """Groups x sums."""
    return summed[SUMS.name].flatten().to_numpy().reshape(len(summed), -1)


def _groups(batch: pa.RecordBatch, names: Sequence[str]) -> tuple[pa.Table, csr_array]:
    """The distinct keys, and a groups x rows indicator matrix."""
    keys = pa.table({**{name: batch[name] for name in names}, "row": np.arange(len(batch))})
    if not names:
        return keys.select([]), csr_array(np.ones((1, len(batch))))
    grouped = keys.group_by(names, use_threads=False).aggregate([("row", "list"), ("row", "min")])
    grouped = grouped.sort_by("row_min")
    rows = grouped["row_list"].combine_chunks()
    members = (np.ones(len(batch)), rows.flatten().to_numpy(), rows.offsets.to_numpy())
    return grouped.select(names), csr_array(members, shape=(len(rows), len(batch)))


def _with_sums(keys: pa.Table, sums: np.ndarray) -> pa.RecordBatch:
    lists = pa.ListArray.from_arrays(np.arange(len(sums) + 1, dtype=np.int32) * sums.shape[1], sums.ravel())
    columns = [*(column.combine_chunks() for column in keys.columns), lists]
    return pa.record_batch(columns, schema=pa.schema([*keys.schema, SUMS]))


def _sum_batch(plan: EstimatePlan, batch: pa.RecordBatch) -> pa.RecordBatch:
    for model_id in batch["model_id"].unique().to_pylist():
        if model_id != plan.model_id:
            raise SettingsError(
                f"The profiles were scored by the model {model_id}, and --model is {plan.model_id}. "
                "Give the model that made the profiles."
            )
    keys, by_group = _groups(batch, key_names(plan))
    members = by_group.tocsc()
    sums = np.zeros(members.shape[0], layout(plan))
    for each in plan.targets:
        rows = np.flatnonzero(pc.invert(pc.is_null(batch[each.column], nan_is_null=True)))
        if len(rows):
            _sum_target(each, batch.take(rows), members[:, rows], sums[each.target.name], plan.max_posts)
    return _with_sums(keys, sums.view(np.float64).reshape(len(sums), -1))


def _sum_target(
    each: TargetPlan, users: pa.RecordBatch, members: csr_array, sums: np.ndarray, max_posts: int | None
) -> None:
    """Fill `sums` from the `users` who have a prediction."""
    classes = each.target.classes
    predicted = _predictions(users[each.column], each)
    sums["users"], sums["predicted"] = members.sum(axis=1), members @ predicted
    if each.labels is not None:
        positions = pc.index_in(users["user_id"].cast(pa.string()), each.labels["user_id"])
        rows = np.flatnonzero(positions.is_valid())
        labels = each.labels["label"].take(positions.drop_null()).to_numpy()[:, None]
        terms = labelled_terms(predicted[rows], labels == np.arange(len(classes)) if classes else labels)
        sums["labelled"] = members[:, rows].sum(axis=1)
        sums["terms"] = (members[:, rows] @ terms.reshape(len(rows), 5 * each.width)).reshape(
            -1, 5, each.width
        )
    for correction in each.corrections:
        rows = np.flatnonzero(pc.equal(users["lang"], correction.lang).fill_null(False))
        speakers, part = members[:, rows], sums[f"in {correction.lang}"]
        if (reference := correction.reference) is None:
            part["by_band"][:, 0] = speakers.sum(axis=1)
            continue
        theirs = predicted[rows][:, [classes.index(name) for name in correction.classes] or [0]]
        bands = reference.bands(users["n_words"].to_numpy(zero_copy_only=False)[rows])
        part["by_band"] = speakers @ np.eye(len(reference.from_words))[bands]
        part["moments"] = speakers @ reference.basis.apply(theirs)
        part["winners"] = speakers @ np.eye(theirs.shape[1])[theirs.argmax(axis=1)]
        part["confidence"] = speakers @ theirs.max(axis=1)
        part["log_post_length"] = speakers @ log_post_lengths(users, max_posts)[rows]


def _predictions(column: pa.Array, each: TargetPlan) -> np.ndarray:
    """Users x 1 values, or users x classes probabilities from a map or a list of its entries."""
    if not each.target.classes:
        return column.cast(pa.float64()).to_numpy()[:, None]
    offsets = column.offsets.to_numpy()
    names, probabilities = column.values[offsets[0] : offsets[-1]].flatten()
    positions = pc.index_in(names.cast(pa.string()), pa.array(each.target.classes))
    if positions.null_count:
        raise DataError(
            f"The profiles' {each.column} has classes that the model lacks. Score the users again."
        )
    matrix = np.zeros((len(column), each.width))
    matrix[np.repeat(np.arange(len(column)), np.diff(offsets)), positions.to_numpy()] = probabilities
    return matrix
