"""Labels from the tables that hold them."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from sociolect.errors import DataError
from sociolect.inputs.columns import key, listing
from sociolect.inputs.ids import hashed_id
from sociolect.inputs.targets import label_text, make_target, natural_order, target_name, why_no_target
from sociolect.inputs.user_tables import UserTable
from sociolect.settings.inputs import LabelsOptions
from sociolect.tables import Labels, Target, profiles_schema


def make_labels(
    source: str,
    tables: Sequence[UserTable],
    settings: LabelsOptions,
    extra_columns: Sequence[str] = (),
    known_kinds: Mapping[str, str] | None = None,
) -> tuple[Labels, list[str]]:
    """The labels, and lines that tell the user how each column was taken."""
    tables = [table.without_summary() for table in tables]
    user_ids = [user_id for table in tables for user_id in table.user_ids]
    if not user_ids:
        raise DataError(f"{source} holds no labels: it has no row with a user id.")
    columns = _stacked(tables)
    wanted = [_named(source, columns, name, "--targets") for name in settings.targets]
    kinds = {_named(source, columns, name, "--kinds"): kind for name, kind in settings.kinds.items()}
    extras = {name: _named(source, columns, name, "--group") for name in extra_columns if name != "user_id"}
    if known_kinds:
        kinds = _known(source, columns, known_kinds, wanted)
    bookkeeping = {target_name(header) for table in tables for header in table.bookkeeping}

    targets, notes = [], []
    values: dict[str, Sequence[Any]] = {}
    for name in dict.fromkeys(kinds if known_kinds else wanted or columns):
        cells = [label_text(cell) for cell in columns[name]]
        if not any(cells):
            if wanted:
                raise DataError(f'{source}: the column "{name}" has no labels. Leave it out of --targets.')
            notes.append(f"left out {name}: it has no labels")
        elif not (wanted or name in kinds) and (why := _why_not(name, cells, extras, bookkeeping)):
            notes.append(f"left out {name}: {why} (--targets would include it)")
        else:
            kind = kinds.get(name)
            if known_kinds and kind == "ordered" and not natural_order(set(filter(None, cells))):
                kind = "categorical"  # The model has the order, and classes are matched by name.
            target, values[name] = make_target(source, name, cells, kind, settings.decimal_mark)
            targets.append(target)
    if not targets:
        raise DataError(f"{source} has no column of labels: {'; '.join(notes) or 'it has only user ids'}.")
    profiles_schema(targets)
    for given, name in extras.items():
        values.setdefault(given, [cell.strip() or None for cell in columns[name]])

    table = _one_row_a_user(source, user_ids, values, targets, settings.id_key)
    if anonymous := sum(part.rows_without_id for part in tables):
        notes.append(f"left out {anonymous:,} rows without a user id")
    return Labels(source, tuple(targets), table), [*(_describe(target, table) for target in targets), *notes]


def _stacked(tables: Sequence[UserTable]) -> dict[str, list[str]]:
    """The tables one below the other, with empty cells where one lacks a column."""
    columns: dict[str, list[str]] = {}
    above = 0
    for table in tables:
        for header, cells in table.columns:
            if not (name := target_name(header)):
                continue  # A row number, or what trailing separators leave.
            column = columns.setdefault(name, [])
            if len(column) > above:
                raise DataError(f'{table.source} has two columns named "{name}". Rename one.')
            column += [""] * (above - len(column)) + cells
        above += len(table.user_ids)
    return {name: cells + [""] * (above - len(cells)) for name, cells in columns.items()}


def _named(source: str, columns: dict[str, list[str]], given: str, flag: str) -> str:
    for name in sorted(columns, key=lambda name: name != target_name(given)):
        if key(name) == key(given):
            return name
    raise DataError(f'{source} has no column "{given}", which {flag} names. It has {listing(list(columns))}.')


def _known(
    source: str, columns: dict[str, list[str]], known_kinds: Mapping[str, str], wanted: list[str]
) -> dict[str, str]:
    """The kinds of those known targets that are here. Their columns get the names that they are known by."""
    headers = {key(name): name for name in wanted or columns}
    kinds = {name: kind for name, kind in known_kinds.items() if key(name) in headers}
    if not kinds:
        raise DataError(
            f"{source} has none of the targets {listing(list(known_kinds))}. "
            f"{'--targets names' if wanted else 'Its columns are'} {listing(list(headers.values()))}."
        )
    columns |= {name: columns[headers[key(name)]] for name in kinds}
    return kinds


def _why_not(name: str, cells: list[str | None], extras: dict[str, str], bookkeeping: set[str]) -> str | None:
    if name in extras.values():
        return "it groups the users"
    return "the survey tool added it" if name in bookkeeping else why_no_target(name, cells)


def _one_row_a_user(
    source: str,
    user_ids: list[str],
    values: dict[str, Sequence[Any]],
    targets: list[Target],
    id_key: bytes | None,
) -> pa.Table:
    """Rows of one user may repeat or complete each other, but not disagree."""
    shown = {user_id: hashed_id(id_key, user_id) if id_key else user_id for user_id in user_ids}
    users = sorted(shown, key=shown.__getitem__)
    numeric = {target.name for target in targets if target.kind == "numeric"}
    arrays = {"user_id": pa.array([shown[user] for user in users], pa.string())}
    for name, cells in values.items():
        known: dict[str, Any] = {}
        for user_id, cell in zip(user_ids, cells, strict=True):
            if cell is not None and known.setdefault(user_id, cell) != cell:
                raise DataError(
                    f'{source}: the user "{shown[user_id]}" has conflicting values in the column "{name}". '
                    "Keep one row for each user."
                )
        arrays[name] = pa.array(map(known.get, users), pa.float64() if name in numeric else pa.string())
    return pa.table(arrays)


def _describe(target: Target, table: pa.Table) -> str:
    classes = (" < " if target.kind == "ordered" else ", ").join(target.classes[:12])
    classes += ", ..." if len(target.classes) > 12 else ""
    known = len(table) - table[target.name].null_count
    return f"{target.name} is {target.kind}{f' ({classes})' if classes else ''}, known for {known:,} users"
