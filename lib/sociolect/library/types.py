"""The types of what the public functions take and return."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NotRequired, Protocol, TypedDict, TypeVar


class Frame(Protocol):
    """A pandas, Polars, Arrow or Spark table."""

    @property
    def columns(self) -> Any: ...


FrameT = TypeVar("FrameT", bound=Frame)
type Path = str | os.PathLike[str]
type Table = Frame | Path | Sequence[Path]
type UserIds = Frame | Path | Iterable[str | int]


class Record(TypedDict):
    """What a command did: the `_run.json` in its result. Which optional keys it has depends on the command."""

    command: str
    out: str
    fingerprint: str
    started_at: str
    versions: dict[str, str]
    settings: dict[str, Any]
    inputs: dict[str, dict[str, Any]]
    timings: dict[str, float]
    counts: dict[str, Any]
    formats: NotRequired[list[str]]
    reading: NotRequired[list[str]]
    user_id_key: NotRequired[str | None]
    model_id: NotRequired[str]
    languages: NotRequired[dict[str, dict[str, Any]]]
    no_model_for: NotRequired[dict[str, str]]
    beats_baseline: NotRequired[dict[str, dict[str, bool]]]
    drift: NotRequired[dict[str, dict[str, float]]]
    encoder_id: NotRequired[str]
    encoder: NotRequired[dict[str, Any]]
    device: NotRequired[str]
    method: NotRequired[str | None]
    scores: NotRequired[dict[str, Any] | None]
    features: NotRequired[dict[str, Any]]
    annotator: NotRequired[dict[str, Any]]
    tags: NotRequired[dict[str, Any]]
    entities: NotRequired[dict[str, Any]]
    translator: NotRequired[dict[str, Any]]
    categories: NotRequired[list[str]]
    notes: NotRequired[list[str]]
    dry_run: NotRequired[bool]
    would: NotRequired[Literal["write", "replace", "keep"]]
    steps: NotRequired[dict[str, float]]
    seconds: NotRequired[float]


class Evaluation(TypedDict):
    """What `evaluate` found: each target's metrics with their intervals, and PAN 2015's score if it applies."""

    targets: dict[str, dict[str, Any]]
    pan: NotRequired[dict[str, Any]]


class Report(TypedDict):
    """Where `report` wrote its page."""

    out: str


class Checkup(TypedDict):
    """What `doctor` found on each machine, and how many of its findings need a fix."""

    problems: int
    machines: dict[str, list[dict[str, Any]]]
