"""Labels from the tables that hold them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from sociolect.errors import DataError
from sociolect.inputs import missing
from sociolect.inputs.class_values import class_values
from sociolect.inputs.columns import candidates, key, listing
from sociolect.inputs.grids import Coding
from sociolect.inputs.id_lists import IdList
from sociolect.inputs.ids import hashed_id
from sociolect.inputs.targets import Cells, make_target, natural_order, target_name, tidied, why_no_target
from sociolect.inputs.user_tables import UserTable
from sociolect.runtime.progress import counted
from sociolect.settings.inputs import LabelsOptions
from sociolect.tables import PROFILES, Labels, Target, profiles_schema

_UNCODED = Coding({})


@dataclass(frozen=True)
class _Column:
    """A column's labels, None where missing, and those of its values that may be codes for missing."""

    labels: Cells
    doubtful: list[str]
    coding: Coding

    def target(
        self, source: str, name: str, kind: str | None, decimal_mark: str
    ) -> tuple[Target, Sequence[Any]]:
        """Classes that the file puts in order stay in it."""
        if not (self.coding.is_ordered and kind in (None, "ordered")):
            return make_target(source, name, self.labels, kind, decimal_mark)
        order = dict.fromkeys(map(tidied, sorted(self.coding.codes, key=self.coding.codes.__getitem__)))
        present = set(self.labels)
        return Target(name, "ordered", tuple(label for label in order if label in present)), self.labels


def make_labels(
    source: str,
    tables: Sequence[UserTable],
    settings: LabelsOptions,
    extra_columns: Sequence[str] = (),
    known_kinds: Mapping[str, str] | None = None,
    exclusions: IdList | None = None,
) -> tuple[Labels, list[str]]:
    """The labels, and lines that tell the user how each column was taken."""
    tables, row_notes = _usable_rows(tables, exclusions)
    user_ids = [user_id for table in tables for user_id in table.user_ids]
    if not user_ids:
        raise DataError(
            f"{source} holds no labels: {'; '.join(row_notes) or 'it has no row with a user id'}."
        )
    columns = _stacked(tables)
    wanted = [_named(source, columns, name, "--targets") for name in settings.targets]
    kinds = {_named(source, columns, name, "--kinds"): kind for name, kind in settings.kinds.items()}
    extras = {name: _named(source, columns, name, "--group") for name in extra_columns if name != "user_id"}
    for entry in filter(lambda entry: "=" in entry, settings.missing):
        _named(source, columns, entry.rpartition("=")[0], "--missing")
    if known_kinds:
        kinds = _known(source, columns, known_kinds, wanted)
    bookkeeping = {target_name(header) for table in tables for header in table.bookkeeping}
    codings = {key(header): coding for table in tables for header, coding in table.codings.items()}
    is_long = _has_rows_for_posts(user_ids, list(columns))

    chosen, notes = {}, []
    for name in dict.fromkeys(kinds if known_kinds else wanted or columns):
        column = _read_column(name, columns[name], codings.get(key(name), _UNCODED), settings)
        why = None if any(column.labels) else "it has no labels"
        if why and wanted:
            raise DataError(f'{source}: the column "{name}" has no labels. Leave it out of --targets.')
        if not (why or wanted or name in kinds):
            why = _why_not(name, column.labels, extras, bookkeeping)
            if not why and is_long and _varies(user_ids, column.labels):
                why = "it varies within a user"
        if why:
            notes.append(f"left out {name}: {why}")
        else:
            chosen[name] = column
    if not chosen:
        raise DataError(f"{source} has no column of labels: {'; '.join(notes) or 'it has only user ids'}.")
    if doubtful := {name: column.doubtful for name, column in chosen.items() if column.doubtful}:
        raise missing.codes_error(source, doubtful, settings.missing)

    targets, originals = [], {}
    values: dict[str, Sequence[Any]] = {}
    for name, column in chosen.items():
        kind = kinds.get(name)
        if known_kinds and kind == "ordered" and not natural_order(set(filter(None, column.labels))):
            kind = "categorical"  # The model has the order, and classes are matched by name.
        target, values[name] = column.target(source, name, kind, settings.decimal_mark)
        targets.append(target)
        if found := class_values(target, values[name], columns[name], column.coding.is_text):
            originals[name] = found
    profiles_schema(targets)
    for given, name in extras.items():
        declared, _ = missing.declared_codes(settings.missing, name)
        cells = [
            None if missing.comparable(tidied(cell)) in declared else cell.strip() for cell in columns[name]
        ]
        values.setdefault(given, [cell or None for cell in cells])

    table = _one_row_a_user(source, user_ids, values, targets, settings.id_key)
    described = [_describe(target, table) for target in targets]
    return Labels(source, tuple(targets), table, originals), [*described, *notes, *row_notes]


def _usable_rows(tables: Sequence[UserTable], exclusions: IdList | None) -> tuple[list[UserTable], list[str]]:
    tables, notes = [table.without_summary() for table in tables], []
    if anonymous := sum(table.rows_without_id for table in tables):
        notes.append(f"left out {counted(anonymous, 'row')} without a user id")
    if exclusions:
        gone = {user for table in tables for user in set(table.user_ids) if exclusions.find(user) is not None}
        tables = [
            table.take([n for n, user in enumerate(table.user_ids) if user not in gone]) for table in tables
        ]
        notes.append(f"left out {counted(len(gone), 'user')} whom --exclude-users lists")
    return tables, notes


def _read_column(name: str, cells: list[str], coding: Coding, settings: LabelsOptions) -> _Column:
    declared, has_no_others = missing.declared_codes(settings.missing, name)
    kind = next((kind for given, kind in settings.kinds.items() if key(given) == key(name)), "")
    may_be_class = missing.NOT_AVAILABLE not in declared and missing.may_be_north_america(name, cells)
    is_listed = missing.NOT_AVAILABLE in map(tidied, kind.split("<"))
    keeps_na = is_listed or (may_be_class and (has_no_others or kind == "categorical"))
    labels = missing.known_labels(cells, declared, coding.codes, keeps_na)
    if may_be_class and not keeps_na and "<" not in kind:
        return _Column(labels, ["NA"], coding)
    # A label such as Refused is judged by the code behind it.
    judged = [
        label and (f"{coding.codes[cell]:.15g}" if cell in coding.codes else label)
        for cell, label in zip(cells, labels, strict=True)
    ]
    return _Column(labels, [] if has_no_others else missing.likely_codes(judged), coding)


def _has_rows_for_posts(user_ids: list[str], names: list[str]) -> bool:
    """Whether users have many rows by design. Otherwise two rows that disagree are a mistake."""
    rows = Counter(user_ids)
    repeated = sum(n > 1 for n in rows.values())
    has_texts = any(names[at] != "comment" for at in candidates(names, "text"))
    return repeated > max(1, len(rows) / 2) or has_texts


def _varies(user_ids: list[str], labels: Cells) -> bool:
    pairs = {(user_id, label) for user_id, label in zip(user_ids, labels, strict=True) if label is not None}
    values = {(user_id, missing.comparable(label)) for user_id, label in pairs}
    return len(values) > len({user_id for user_id, _ in values})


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


def _why_not(name: str, cells: Cells, extras: dict[str, str], bookkeeping: set[str]) -> str | None:
    if name in PROFILES.names and name not in bookkeeping:
        return "the profiles would have a second column of that name"
    if name in extras.values():
        why: str | None = "it groups the users"
    else:
        why = "the survey tool added it" if name in bookkeeping else why_no_target(name, cells)
    return why and f"{why} (--targets would include it)"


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
    return f"{target.name} is {target.kind}{f' ({classes})' if classes else ''}, known for {counted(known, 'user')}"
