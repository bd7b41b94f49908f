"""From a location's files to those that hold posts, and how to read them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import takewhile
from typing import Any

from sociolect.errors import DataError, SettingsError
from sociolect.inputs.columns import NoColumnError, listing
from sociolect.inputs.posts import PARQUET_MAGIC, Open, Preview, preview
from sociolect.inputs.records import Reading
from sociolect.inputs.streams import explained
from sociolect.inputs.text_files import are_prose
from sociolect.runtime.files import File, refuse_empty
from sociolect.runtime.partitions import chosen_days
from sociolect.runtime.progress import counted
from sociolect.settings.inputs import ID_KEY_VARIABLE, PostsOptions

ID_KEY_ENTRY = "user_id_key"
"""In a record: the name of the key with which the result's user ids are hashed, or null."""

TABLE_LOGS = ("_delta_log", ".hoodie")
WRITERS_OF_POSTS = ("ingest", "parse", "translate")
ARCHIVES = (".gz", ".bz2", ".xz", ".zst")
_PAPERWORK = re.compile(
    r"(readme|licen[cs]e|notice)(\.\w+)?|.*\.(md|crc|md5|sha256|torrent)|thumbs\.db|desktop\.ini|~\$.*"
)
_TRUTH = re.compile(r"(.*[-_.])?truth.*\.txt")
_PREVIEWED = 8
_PREVIEWED_ON_FAILURE = 200


@dataclass(frozen=True)
class PostFiles:
    """The files of posts at a location, and those among them that were `skipped`."""

    location: str
    files: Sequence[File]
    skipped: Sequence[File]
    reading: Reading

    def notes(self, may_name_files: bool) -> list[str]:
        notes = []
        if self.reading.format == "text":
            named = "folder" if len(self.reading.path_below_root(self.files[0].location)) > 1 else "file"
            notes.append(f"each text file is a post, and user_id is the name of its {named}")
        if self.skipped:
            names = f": {listing([file.name for file in self.skipped])}" if may_name_files else ""
            notes.append(f"skipped {counted(len(self.skipped), 'file')} without posts{names}")
        return notes


def reading_of(settings: PostsOptions) -> Reading:
    columns = {
        "user_id": settings.user_column,
        "post_id": settings.post_id_column,
        "thread_id": settings.thread_column,
        "lang": settings.lang_column,
        "created_at": settings.time_column,
        "text": settings.text_column,
    }
    chosen = {role: name for role, name in columns.items() if name}
    needs_time = bool(settings.since or settings.until)
    partitions = settings.partition_column, chosen_days(settings)
    return Reading(settings.format, settings.encoding, chosen, settings.date_order, needs_time, *partitions)


def key_of_own_table(
    location: str, record: Mapping[str, Any], settings: PostsOptions, excludes: bool
) -> str | None:
    """The name of the key with which the ids in one of our posts tables are hashed, if they are."""
    hashed_with = record.get(ID_KEY_ENTRY)
    # Without the key, the ids to exclude would silently match nobody.
    if hashed_with not in (None, settings.id_key_name) and (settings.hash_user_ids or excludes):
        raise SettingsError(
            f"The user ids in {location} are hashed. Give --hash-user-ids, with the key that wrote them "
            f"in {ID_KEY_VARIABLE}."
        )
    return hashed_with


def table_log_error(location: str) -> SettingsError:
    return SettingsError(
        f"{location} is a Delta or Hudi table, whose files still hold deleted rows. "
        "Give its name with --format catalog."
    )


def without_paperwork(location: str, files: Iterable[File]) -> list[File]:
    """The files that a user means by `location`: not the READMEs and checksums that lie among them."""
    return [
        file for file in files if file.location == location or not _PAPERWORK.fullmatch(file.name.lower())
    ]


def label_files(location: str, files: Iterable[File]) -> list[File]:
    """The files of labels. In a PAN corpus those are its truth files."""
    files = without_paperwork(location, files)
    return [file for file in files if _TRUTH.fullmatch(file.name.lower())] or files


def post_files(location: str, everything: Sequence[File], open_file: Open, reading: Reading) -> PostFiles:
    """Sort out what lies at `location`, and settle what is the same for all of its files."""
    files = [file for file in without_paperwork(location, everything) if not _is_truth(file, everything)]
    refuse_empty(files, (".parquet", ".xlsx", *ARCHIVES))
    files = [file for file in files if file.size]
    if not files:
        raise DataError(f"{location} is empty: it holds no posts.")
    reading = replace(reading, root=_root(location, files))
    if reading.format == "parquet" or _are_parquet(location, files, open_file):
        reading = replace(reading, is_parquet=True)
    elif reading.format == "auto" and reading.root and _are_essays(files, open_file, reading):
        reading = replace(reading, format="text")
    if reading.format == "text":  # Beside folders of authors, a loose file is nobody's.
        files = [file for file in files if len(reading.path_below_root(file.location)) > 1] or files
    return PostFiles(location, files, sorted(set(everything) - set(files)), reading)


def previews(found: PostFiles, open_file: Open, also: Iterable[File] = ()) -> dict[File, Preview]:
    """Look into a spread of the files and one of each pattern of name, so that most mistakes show at once."""
    by_pattern = {re.sub(r"\d+", "", file.name): file for file in found.files}
    by_suffix = {file.name.partition(".")[2][-8:]: file for file in found.files}
    chosen = [*spread(found.files), *spread([*by_pattern.values()]), *spread([*by_suffix.values()]), *also]
    try:
        return {file: _preview(file, open_file, found.reading) for file in dict.fromkeys(chosen)}
    except NoColumnError as error:
        raise _side_files_error(found, open_file, chosen) or error from None


def spread(files: Sequence[File], most: int = _PREVIEWED) -> Sequence[File]:
    return files[:: -(-len(files) // most)]


def _preview(file: File, open_file: Open, reading: Reading) -> Preview:
    with explained(file.location, reading.encoding), open_file(file.location) as stream:
        return preview(file.location, stream, reading)


def _start(file: File, open_file: Open, size: int) -> bytes:
    with explained(file.location, "utf-8"), open_file(file.location) as stream:
        return stream.read(size)


def _is_truth(file: File, everything: Sequence[File]) -> bool:
    return len(everything) > 1 and _TRUTH.fullmatch(file.name.lower()) is not None


def _root(location: str, files: Sequence[File]) -> str | None:
    """The folder itself, or the last one before a glob's first pattern; None for a single file."""
    if files[0].location == location:
        return None
    while not all(file.location.startswith(location.rstrip("/") + "/") for file in files) and "/" in location:
        location = location.rpartition("/")[0]
    return location or "/"


def _are_parquet(location: str, files: Sequence[File], open_file: Open) -> bool:
    others = [file for file in files if not file.location.endswith(".parquet")]
    if not others or _start(others[0], open_file, len(PARQUET_MAGIC)) == PARQUET_MAGIC:
        return True
    if len(others) < len(files):
        raise DataError(
            f"{location} holds both Parquet and other files, such as {others[0].name}. "
            f"Choose one kind with a glob, as in '{location}/**/*.parquet'."
        )
    return False


def _are_essays(files: Sequence[File], open_file: Open, reading: Reading) -> bool:
    if reading.columns or not all(file.name.lower().endswith(".txt") for file in files):
        return False
    return are_prose([_start(file, open_file, 2**14) for file in spread(files)], reading)


def _side_files_error(found: PostFiles, open_file: Open, chosen: Sequence[File]) -> DataError | None:
    """A file without the posts' columns may be a side file or a misnamed shard, so only the user can skip it."""
    good, errors = [], {}
    for file in sorted({*chosen, *spread(found.files, _PREVIEWED_ON_FAILURE)}):
        try:
            _preview(file, open_file, found.reading)
            good.append(file)
        except DataError as error:
            errors[file] = error
    if not good:
        essays = [file for file in errors if file.name.lower().endswith(".txt")]
        good = essays if len(essays) > 1 and _are_essays(essays, open_file, found.reading) else []
        errors = {file: error for file, error in errors.items() if file not in good}
    if not good or not errors:
        return None
    pattern = _pattern([file.name for file in good], [file.name for file in errors])
    depths = {len(found.reading.path_below_root(file.location)) for file in good}
    glob = f"{found.reading.root}/{'*/' * (min(depths) - 1) if len(depths) == 1 else '**/'}{pattern}"
    fix = (
        f"Choose the posts with a glob: --posts '{glob}'"
        if pattern
        else "Move them, or choose the posts with a glob"
    )
    return DataError(
        f"{found.location} holds posts, and also files without their columns: "
        f"{listing([file.name for file in errors])}. {fix}. If those are posts too, rename their columns."
    )


def _common_start(names: Sequence[str]) -> str:
    return "".join(same[0] for same in takewhile(lambda same: len(set(same)) == 1, zip(*names, strict=False)))


def _pattern(wanted: Sequence[str], unwanted: Sequence[str]) -> str | None:
    """The loosest simple glob that tells two sets of names apart."""
    prefix = _common_start(wanted)
    suffix = _common_start([name[::-1] for name in wanted])[::-1]
    suffix = suffix[suffix.index(".") :] if "." in suffix else ""
    stem = re.split(r"[\d.]", prefix)[0]
    for pattern in (f"*{suffix}", f"{stem}*{suffix}", *wanted[:1]):
        if all(fnmatchcase(name, pattern) for name in wanted) and not any(
            fnmatchcase(name, pattern) for name in unwanted
        ):
            return pattern
    return None
