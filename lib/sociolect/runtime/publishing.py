"""What every job that writes a folder shares: write aside, record the run, move into place."""

import errno
import hashlib
import json
import os
import platform
import re
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial, wraps
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark.sql import SparkSession

from sociolect.errors import DataError, SettingsError
from sociolect.runtime.commit import SUCCESS, beside, can_replace, claimed, staging
from sociolect.runtime.digests import digest_files, digest_table
from sociolect.runtime.listing import files_of_days
from sociolect.runtime.parquet import damaged_file
from sociolect.runtime.partitions import Days, chosen_days
from sociolect.runtime.progress import say, step
from sociolect.runtime.storage import InMemory, Place, Places, locate, members_of, together
from sociolect.runtime.watching import stop_jobs
from sociolect.settings.base import INPUT, OPERATIONAL, OutputOptions
from sociolect.version import VERSION

RECORD = "_run.json"
_MAY_NAME_A_USER = {"posts", "augment", "exclude_users"}  # As in --posts alice.jsonl.
_HIDDEN = "hidden by --hash-user-ids"
_KEY_ROUNDS = 200_000
_RESUMABLE = "run-"  # How the name of a draft starts if its finished parts outlive a failure.
_UNWRITABLE = (
    errno.EACCES,
    errno.EPERM,
    errno.EROFS,
    errno.ENOENT,
    errno.ENOTDIR,
    errno.EEXIST,
    errno.ENAMETOOLONG,
)
_REFUSED = re.compile(
    r"AccessControlException|AccessDenied|ParentNotDirectory|SafeModeException|UnknownStore|NoSuchBucket"
)
RunRecord = dict[str, Any]


@dataclass
class Draft:
    """A result being written into `folder`. `record` becomes its `_run.json`."""

    folder: Place
    record: RunRecord
    checks: list[Callable[[], None]] = field(default_factory=list)
    """Called once the job has written everything: they add to the record, or raise to publish nothing."""

    @property
    def counts(self) -> dict[str, Any]:
        """Rows in and out, with each reason for a drop."""
        return self.record.setdefault("counts", {})

    def conclude(self) -> None:
        """Run the checks that are waiting."""
        while self.checks:
            self.checks.pop(0)()

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        """Announce a step and record how long it takes."""
        started = time.perf_counter()
        with step(f"{self.record['command']}: {name}"):
            yield
        self.record["timings"][name] = round(time.perf_counter() - started, 3)

    def fingerprint_of(self, settings: Collection[str], *others: Any) -> str:
        """What a part is known by if it depends only on these settings, the inputs they name, and `others`."""
        inputs, values = self.record["inputs"], self.record["settings"]
        sources = {name: inputs.get(name, {}).get("digest") or values[name] for name in settings}
        return _digest([VERSION, sources, others])

    def part(
        self, name: str, command: str, write: Callable[[Draft], None], fingerprint: str | None = None
    ) -> RunRecord:
        """Have `write` fill the subfolder `name` as `command` would, and return that folder's record.

        A part that an earlier attempt finished is kept if it has this `fingerprint`. Without one, it depends
        on all that the whole result does.
        """
        folder, fingerprint = self.folder / name, _digest([fingerprint or self.record["fingerprint"], name])
        if (record := read_record(folder)) and record["fingerprint"] == fingerprint:
            say(f"{command}: {name} is up to date")
        else:
            record = {
                "command": command,
                "out": f"{self.record['out']}/{name}",
                "fingerprint": fingerprint,
                "started_at": _now(),
                **{key: self.record[key] for key in ("versions", "settings", "inputs")},
                "timings": {},
            }
            folder.delete()
            _fill(Draft(folder, record), write, resumable=False)
            (folder / SUCCESS).write_bytes(b"")
        self.record["timings"][name] = record["timings"]["total"]
        return record


def publishes[S: OutputOptions](
    write: Callable[[SparkSession, S, Draft], None],
) -> Callable[[SparkSession, S], RunRecord]:
    """Turn a function that fills a draft into a job that publishes it and returns its record."""

    @wraps(write)
    def job(spark: SparkSession, settings: S) -> RunRecord:
        return publish(
            locate(spark, settings.out),
            partial(new_record, spark, write.__name__.replace("_", "-"), settings),
            partial(write, spark, settings),
            settings.overwrite,
        )

    return job


def publish(
    out: Place, record_for: Callable[[Place], RunRecord], write: Callable[[Draft], None], overwrite: bool
) -> RunRecord:
    """Have `write` fill a draft, and move that to `out`, unless the same result is there. Returns the record."""
    out = without_links(out)
    record = record_for(out)
    with ExitStack() as stack:
        with writing_to(out):
            commit = stack.enter_context(claimed(out))
        if earlier := reusable(out, record, overwrite):
            say(f"{record['command']}: {out} is up to date")
            return earlier
        resumable = record["command"] == "run"
        draft = Draft(_resumed(out, record["fingerprint"]) if resumable else staging(out, None), record)
        _fill(draft, write, resumable)
        commit(draft.folder)
    return draft.record


def without_links(out: Place) -> Place:
    return Place(out.spark, os.path.realpath(out.location)) if out.is_local else out


@contextmanager
def writing_to(out: Place) -> Iterator[None]:
    """Blame --out if the storage refuses a job's first write."""
    try:
        yield
    except OSError as failure:
        if failure.errno in _UNWRITABLE or isinstance(failure, PermissionError):
            is_below_file = failure.errno in (errno.EEXIST, errno.ENOTDIR)
            why = "a part of its path is a file" if is_below_file else failure.strerror or str(failure)
            raise unwritable(out, why) from None
        raise
    except Py4JJavaError as failure:
        if refusal := _REFUSED.search(str(failure)):
            raise unwritable(out, refusal[0]) from None
        raise


def unwritable(out: Place, why: str) -> SettingsError:
    return SettingsError(
        f"--out {out} cannot be written ({why}). Choose one whose parent folder this user may write to."
    )


def _resumed(out: Place, fingerprint: str) -> Place:
    """The folder for a draft, holding whatever an earlier attempt left. `Draft.part` decides what still serves."""
    name, prefix = _RESUMABLE + fingerprint, beside(out, f"draft-{_RESUMABLE}").name
    folder = beside(out, f"draft-{name}")
    earlier = [child for child in out.parent.children() if child.startswith(prefix)]
    if earlier and folder.name not in earlier:
        if can_replace(out):  # An attempt with other settings that only stalled then cannot write into it.
            (out.parent / earlier[0]).rename(folder)
        else:  # Renaming would copy file by file, and if cut short leave parts that only look finished.
            name = _RESUMABLE + earlier[0].removeprefix(prefix)
    return staging(out, name)


def read_record(folder: Place) -> RunRecord | None:
    """The record of a finished result; None if `folder` is anything else."""
    if isinstance(folder, Places | InMemory) or not (
        (folder / RECORD).exists() and (folder / SUCCESS).exists()
    ):
        return None
    try:
        record = json.loads((folder / RECORD).read_bytes())
    except ValueError:
        return None
    return record if isinstance(record, dict) and "sociolect" in record.get("versions", ()) else None


def check_replacing(out: Place, overwrite: bool) -> None:
    """Refuse to replace the different result at `out`, unless that is allowed and safe."""
    if not can_replace(out):
        raise SettingsError(
            f"{out} holds a different result, and an object store cannot replace it safely. "
            "Choose a new --out, such as one with the date in it."
        )
    if not overwrite:
        raise SettingsError(f"{out} holds a different result. Add --overwrite, or choose another --out.")


def new_record(spark: SparkSession, command: str, settings: OutputOptions, out: Place) -> RunRecord:
    """The record of a job that is about to start."""
    inputs = {}
    for name in settings.marked(INPUT):
        if given := getattr(settings, name):
            locations = [given] if isinstance(given, str) else given
            places = [member for location in locations for member in members_of(locate(spark, location))]
            inputs[name] = _describe_input(places, out, chosen_days(settings) if name == "posts" else None)
    values = settings.model_dump(mode="json")
    decisive = settings.model_dump(mode="json", exclude={*settings.marked(OPERATIONAL), *inputs})
    sources = {name: described["digest"] or values[name] for name, described in inputs.items()}
    if key := getattr(settings, "id_key", None):
        for name in inputs.keys() & _MAY_NAME_A_USER:
            # A plain digest of a short list of ids could be guessed.
            keyed = hashlib.pbkdf2_hmac("sha256", key, str(sources[name]).encode(), _KEY_ROUNDS)
            sources[name] = inputs[name]["digest"] = keyed.hex()[:16]
            values[name] = inputs[name]["location"] = _HIDDEN
    return {
        "command": command,
        "out": out.location,
        "fingerprint": _digest([VERSION, command, decisive, sources]),
        "started_at": _now(),
        "versions": {"sociolect": VERSION, "spark": spark.version, "python": platform.python_version()},
        "settings": values,
        "inputs": inputs,
        "timings": {},
    }


def _describe_input(places: list[Place], out: Place, days: Days | None) -> RunRecord:
    if isinstance(frame := places[0], InMemory):
        return {"location": frame.location, "files": 0, "bytes": 0, "digest": digest_table(frame.table)}
    files = []
    for place in places:
        root = os.path.realpath(place.location) if place.is_local else place.location
        if out.location.startswith(f"{root}/") and not re.search(r"/[._]", out.location.removeprefix(root)):
            raise SettingsError(
                f"--out {out} is inside the input {place}, so the next job would read it. Choose another."
            )
        found = files_of_days(place, days)[0] if days else place.files()
        real = [os.path.realpath(file.location) if place.is_local else file.location for file in found]
        if any(f"{location}/".startswith(f"{out}/") for location in real):
            raise SettingsError(
                f"--out {out} holds the input {place}, which it would replace. Choose another."
            )
        files += found
    return {
        "location": ",".join(map(str, places)),
        "files": len(files),
        "bytes": sum(file.size for file in files),
        "digest": digest_files(out.spark, files) if files else None,
    }


def reusable(out: Place, record: RunRecord, overwrite: bool) -> RunRecord | None:
    """The earlier record if it is of this very job; None if `out` may be written."""
    if not out.exists():
        return None
    earlier = read_record(out)
    if earlier is None:
        if out.is_folder() and not out.children():
            return None
        raise SettingsError(f"{out} exists and sociolect did not write it. Choose another --out.")
    if earlier["fingerprint"] == record["fingerprint"]:
        return earlier
    check_replacing(out, overwrite)
    return None


def _fill(draft: Draft, write: Callable[[Draft], None], resumable: bool) -> None:
    started = time.perf_counter()
    try:
        write(draft)
        draft.conclude()
        draft.record["timings"]["total"] = round(time.perf_counter() - started, 3)
        (draft.folder / RECORD).write_bytes(json.dumps(draft.record, indent=2).encode())
    except BaseException as failure:
        if not isinstance(failure, Exception):  # Spark's job would outlive the call that was interrupted.
            stop_jobs()
        damage = damaged_file(failure)
        # A part that cannot be read would fail every retry.
        is_damaged = isinstance(error := damage or failure, DataError) and draft.folder.name in str(error)
        if resumable and not is_damaged and (finished := _finished_parts(draft.folder)):
            say(
                f"{draft.record['command']}: a retry will reuse {', '.join(finished)}, kept in {draft.folder}"
            )
        else:
            draft.folder.delete()
        if damage:
            raise damage from failure
        raise


def _finished_parts(folder: Place) -> list[str]:
    return [name for name in folder.children() if read_record(folder / name)] if folder.exists() else []


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def find_result(spark: SparkSession, location: str, flag: str, part: str) -> Place:
    """What a flag names. The folder of a `run` stands for its `part`."""
    return together(_found(member, flag, part) for member in members_of(locate(spark, location)))


def _found(place: Place, flag: str, part: str) -> Place:
    if not (place.exists() or place.files()):
        raise SettingsError(f"{flag} {place} does not exist.")
    record = read_record(place)
    return place / part if record and record["command"] == "run" and (place / part).exists() else place
