"""Classes as the labels had them. Stored tables hold tidied text, and frames hold 1, True or "Female"."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from sociolect.tables import ClassValues


def as_labelled[Rows: (pa.Table, pa.RecordBatch)](rows: Rows, class_values: ClassValues) -> Rows:
    """Profiles, or out-of-fold predictions, with the labels' own values for their classes."""
    for target, values in class_values.items():
        spellings = {name: str(value) for name, value in values.items()}
        for at, column in enumerate(rows.column_names):
            if column in (target, f"{target}_label") and pa.types.is_string(rows[column].type):
                rows = rows.set_column(at, column, _looked_up(rows[column], values))
            elif column == f"{target}_probabilities":
                rows = rows.set_column(at, column, _with_keys(rows[column], spellings))
    return rows


def with_class_spellings[Rows: (pa.Table, pa.RecordBatch)](rows: Rows, class_values: ClassValues) -> Rows:
    """A table with `target` and `class`. The classes of all targets share that column, so they stay text."""
    classes = rows["class"]
    for target, values in class_values.items():
        spelled = _looked_up(classes, {name: str(value) for name, value in values.items()})
        classes = pc.if_else(pc.equal(rows["target"], target), pc.coalesce(spelled, classes), classes)
    return rows.set_column(rows.column_names.index("class"), "class", classes)


def _looked_up(classes: Any, values: Mapping[str, object]) -> Any:
    return pa.array(list(values.values())).take(pc.index_in(classes, pa.array(list(values))))


def _with_keys(maps: Any, spellings: Mapping[str, str]) -> Any:
    if isinstance(maps, pa.ChunkedArray):
        return pa.chunked_array([_with_keys(chunk, spellings) for chunk in maps.chunks], maps.type)
    if not len(maps):
        return maps
    keys = _looked_up(maps.keys, spellings)
    return pa.MapArray.from_arrays(maps.offsets.to_numpy(), keys, maps.items, mask=maps.is_null())
