"""Frames of each kind, and comparing them."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from sociolect.library.frames import collected, to_pandas

LOCAL_KINDS = {
    "pandas": pd.DataFrame.copy,
    "polars": pl.from_pandas,
    "lazy polars": lambda frame: pl.from_pandas(frame).lazy(),
    "arrow": pa.Table.from_pandas,
    "arrow batch": pa.RecordBatch.from_pandas,
}


def flat(frame, by="user_id"):
    """Any kind of frame in pandas, sorted, with a column for each class's probability."""
    rows = frame if isinstance(frame, pd.DataFrame) else to_pandas(collected(frame))
    rows = rows.sort_values(by, ignore_index=True)
    for name in rows.filter(regex="_probabilities$"):
        by_class = pd.DataFrame(list(map(_as_dict, rows.pop(name))))
        rows = rows.join(by_class.add_prefix(f"{name}."))
    return rows.map(lambda cell: list(cell) if isinstance(cell, np.ndarray) else cell).sort_index(axis=1)


def assert_same(first, second, by="user_id"):
    pd.testing.assert_frame_equal(flat(first, by), flat(second, by), check_dtype=False, atol=1e-4, rtol=0)


def _as_dict(cell):
    if cell is None or isinstance(cell, dict):
        return cell or {}
    return dict(entry.values() if isinstance(entry, dict) else entry for entry in cell)
