"""What every job that writes a folder shares: write aside, record the run, move into place."""

import hashlib
import json
import os
import platform
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial, wraps
from typing import Any, TypeVar

from pyspark.sql import SparkSession

from sociolect.errors import DataError, SettingsError
from sociolect.runtime.commit import SUCCESS, can_replace, claimed, staging
from sociolect.runtime.digests import digest_files, digest_table
from sociolect.runtime.parquet import damaged_file
from sociolect.runtime.progress import say
from sociolect.runtime.session import plain_error
from sociolect.runtime.storage import InMemory, Place, Places, locate, members_of, together
from sociolect.settings.base import INPUT, OPERATIONAL, OutputOptions
from sociolect.version import VERSION

RECORD = "_run.json"
_MAY_NAME_A_USER = {"posts", "augment", "exclude_users"}  # As in --posts alice.jsonl.
_HIDDEN = "hidden by --hash-user-ids"
_KEY_ROUNDS = 200_000
S = TypeVar("S", bound=OutputOptions)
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
        say(f"{self.record['command']}: {name}")
        started = time.perf_counter()
        yield
        self.record["timings"][name] = round(time.perf_counter() - started, 3)

    def part(self, name: str, command: str, write: Callable[["Draft"], None]) -> RunRecord:
        """Have `write` fill the subfolder `name` as `command` would, and return that folder's record.

        A part that was finished before a crash is kept.
        """
        folder = self.folder / name
        if record := read_record(folder):
            say(f"{command}: {name} is up to date")
        else:
            record = {
                "command": command,
                "out": f"{self.record['out']}/{name}",
                "fingerprint": _digest([self.record["fingerprint"], name]),
                "started_at": _now(),
                **{key: self.record[key] for key in ("versions", "settings", "inputs")},
                "timings": {},
            }
            folder.delete()
            _fill(Draft(folder, record), write, resumable=False)
            (folder / SUCCESS).write_bytes(b"")
        self.record["timings"][name] = record["timings"]["total"]
        return record


def publishes(write: Callable[[SparkSession, S, Draft], None]) -> Callable[[SparkSession, S], RunRecord]:
    """Turn a function that fills a draft into a job that publishes it and returns its record."""

    @wraps(write)
    def job(spark: SparkSession, settings: S) -> RunRecord:
        return publish(
            locate(spark, settings.out),
            partial(_new_record, spark, write.__name__.replace("_", "-"), settings),
            partial(write, spark, settings),
            settings.overwrite,
        )

    return job


def publish(
    out: Place, new_record: Callable[[Place], RunRecord], write: Callable[[Draft], None], overwrite: bool
) -> RunRecord:
    """Have `write` fill a draft, and move that to `out`, unless the same result is there. Returns the record."""
    if out.is_local:
        out = Place(out.spark, os.path.realpath(out.location))
    record = new_record(out)
    with claimed(out) as commit:
        if earlier := _reusable(out, record, overwrite):
            say(f"{record['command']}: {out} is up to date")
            return earlier
        # What a crash leaves of a `run` is worth keeping: its finished stages are not done again.
        resumable = record["command"] == "run"
        draft = Draft(staging(out, record["fingerprint"] if resumable else None), record)
        _fill(draft, write, resumable)
        commit(draft.folder)
    return draft.record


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


def _new_record(spark: SparkSession, command: str, settings: OutputOptions, out: Place) -> RunRecord:
    inputs = {}
    for name in settings.marked(INPUT):
        if given := getattr(settings, name):
            locations = [given] if isinstance(given, str) else given
            places = [member for location in locations for member in members_of(locate(spark, location))]
            inputs[name] = _describe_input(places, out)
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


def _describe_input(places: list[Place], out: Place) -> RunRecord:
    if isinstance(frame := places[0], InMemory):
        return {"location": frame.location, "files": 0, "bytes": 0, "digest": digest_table(frame.table)}
    files = []
    for place in places:
        root = os.path.realpath(place.location) if place.is_local else place.location
        if out.location.startswith(f"{root}/") and not re.search(r"/[._]", out.location.removeprefix(root)):
            raise SettingsError(
                f"--out {out} is inside the input {place}, so the next job would read it. Choose another."
            )
        found = place.files()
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


def _reusable(out: Place, record: RunRecord, overwrite: bool) -> RunRecord | None:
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
        damage = damaged_file(failure)
        if not resumable or damage or isinstance(plain_error(failure), SettingsError | DataError):
            draft.folder.delete()
        if damage:
            raise damage from failure
        raise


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
