"""Stata's and SPSS's files, as the grid that a CSV of the same table would give."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from sociolect.errors import DataError
from sociolect.inputs.grids import MAX_WORKBOOK_BYTES, Coding, Grid
from sociolect.inputs.streams import Content

_FLOAT_EXACT_BELOW = 2**24


def statistics_syntax(content: Content) -> str | None:
    """Whether a file is "spss" or "stata". Stata's had no signature before version 13."""
    if content.head.startswith((b"$FL2", b"$FL3")):
        return "spss"
    return "stata" if content.head.startswith(b"<stata_dta>") or content.suffix == "dta" else None


def read_statistics_file(content: Content) -> Grid:
    """Codes that are declared missing become empty cells, and others their labels, if all of them have one."""
    import pyreadstat

    if (data := content.read(MAX_WORKBOOK_BYTES)) is None:
        raise DataError(f"{content.name} is over {MAX_WORKBOOK_BYTES >> 20} MiB. Save it as CSV.")
    read = pyreadstat.read_sav if statistics_syntax(content) == "spss" else pyreadstat.read_dta
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "table").write_bytes(data)
        try:
            table, meta = read(f"{folder}/table")
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
            raise DataError(
                f"{content.name} is damaged ({error}). Copy it again, or save it as CSV."
            ) from None
    columns, codings = [], {}
    for name in table.columns:
        values = table[name].astype(object).where(table[name].notna(), None).tolist()
        labels = meta.variable_value_labels.get(name, {})
        if labels and all(value in labels for value in values if value not in (None, "")):
            codes = {label: code for code, label in labels.items() if not isinstance(code, str)}
            codings[name] = Coding(codes, meta.variable_measure.get(name) == "ordinal")
            values = [labels.get(value) for value in values]
        is_single = meta.readstat_variable_types[name] == "float"
        columns.append([_text(value, is_single) for value in values])
    rows = [list(cells) for cells in zip(*columns, strict=True)]
    return Grid(list(table.columns), iter(enumerate(rows, 1)), rows, codings=codings)


def _text(value: Any, is_single: bool) -> str:
    """Stata's default number has single precision, which rounds ids of eight digits."""
    if isinstance(value, float) and is_single:
        return f"{value:.7E}" if abs(value) >= _FLOAT_EXACT_BELOW else str(np.float32(value))
    return "" if value is None else str(value)
