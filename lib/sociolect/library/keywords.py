"""The types of the keywords that functions on frames take. Generated from the settings classes by `make docs`."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, Literal, TypedDict

from sociolect.library.types import Path, UserIds
from sociolect.settings.inputs import Format
from sociolect.settings.linguistics import Family


class ReadKeywords(TypedDict, total=False):
    encoding: str
    hash_user_ids: bool
    format: Format
    lang: str | None
    user_column: str | None
    text_column: str | None
    post_id_column: str | None
    thread_column: str | None
    lang_column: str | None
    time_column: str | None
    date_order: Literal["auto", "dmy", "mdy"]
    since: str | date | None
    until: str | date | None
    partition_column: str | None
    exclude_users: UserIds | None
    min_posts: int
    max_broken: float


class FitKeywords(TypedDict, total=False):
    annotator: Literal["auto", "builtin", "sparknlp"]
    taggers: Path | Sequence[Path]
    normalisation: Path | None
    sparknlp_models: str | Mapping[str, Mapping[str, Any]]
    recipe: Literal["default", "xrce", "fused"]
    max_posts: int
    without: str | Sequence[Family]
    encoding: str
    hash_user_ids: bool
    targets: str | Sequence[str]
    kinds: str | Mapping[str, str]
    missing: str | float | Sequence[str | float]
    labels_user_column: str | None
    labels_encoding: str | None
    decimal_mark: Literal["auto", "point", "comma"]
    group: str
    folds: int | Literal["loo"] | None
    rank: int
    min_users: int
    bags: int | None
    driver_users: int
    shareable: bool
    seed: int
    xrce: str | Mapping[str, Mapping[str, Any]]
    format: Format
    lang: str | None
    user_column: str | None
    text_column: str | None
    post_id_column: str | None
    thread_column: str | None
    lang_column: str | None
    time_column: str | None
    date_order: Literal["auto", "dmy", "mdy"]
    since: str | date | None
    until: str | date | None
    partition_column: str | None
    exclude_users: UserIds | None
    min_posts: int
    max_broken: float


class ScoreKeywords(TypedDict, total=False):
    min_words: int | None
    encoding: str
    hash_user_ids: bool
    format: Format
    lang: str | None
    user_column: str | None
    text_column: str | None
    post_id_column: str | None
    thread_column: str | None
    lang_column: str | None
    time_column: str | None
    date_order: Literal["auto", "dmy", "mdy"]
    since: str | date | None
    until: str | date | None
    partition_column: str | None
    exclude_users: UserIds | None
    min_posts: int
    max_broken: float
    annotator: Literal["auto", "builtin", "sparknlp"]
    taggers: Path | Sequence[Path]
    normalisation: Path | None
    sparknlp_models: str | Mapping[str, Mapping[str, Any]]


class LoadEncoderKeywords(TypedDict, total=False):
    encoder_tokenizer: Path | None
    encoder_text: Literal["clean", "raw"] | None
    max_tokens: int | None
    embed_posts: int | None
    windows: int | None


class EmbedKeywords(TypedDict, total=False):
    level: Literal["user", "post"]
    precision: Literal["auto", "fp32", "int8"]
    device: Literal["auto", "cpu", "cuda"]
    encoding: str
    hash_user_ids: bool
    format: Format
    lang: str | None
    user_column: str | None
    text_column: str | None
    post_id_column: str | None
    thread_column: str | None
    lang_column: str | None
    time_column: str | None
    date_order: Literal["auto", "dmy", "mdy"]
    since: str | date | None
    until: str | date | None
    partition_column: str | None
    exclude_users: UserIds | None
    min_posts: int
    max_broken: float


class CountKeywords(TypedDict, total=False):
    level: Literal["user", "post"]
    encoding: str
    hash_user_ids: bool
    format: Format
    lang: str | None
    user_column: str | None
    text_column: str | None
    post_id_column: str | None
    thread_column: str | None
    lang_column: str | None
    time_column: str | None
    date_order: Literal["auto", "dmy", "mdy"]
    since: str | date | None
    until: str | date | None
    partition_column: str | None
    exclude_users: UserIds | None
    min_posts: int
    max_broken: float


class CorrelateKeywords(TypedDict, total=False):
    controls: str | Sequence[str]
    ngrams: int
    correction: Literal["bh", "bonferroni"]
    min_words: int
    max_posts: int
    encoding: str
    hash_user_ids: bool
    targets: str | Sequence[str]
    kinds: str | Mapping[str, str]
    missing: str | float | Sequence[str | float]
    labels_user_column: str | None
    labels_encoding: str | None
    decimal_mark: Literal["auto", "point", "comma"]
    format: Format
    lang: str | None
    user_column: str | None
    text_column: str | None
    post_id_column: str | None
    thread_column: str | None
    lang_column: str | None
    time_column: str | None
    date_order: Literal["auto", "dmy", "mdy"]
    since: str | date | None
    until: str | date | None
    partition_column: str | None
    exclude_users: UserIds | None
    min_posts: int
    max_broken: float


class EstimateKeywords(TypedDict, total=False):
    by: str | Sequence[str]
    targets: str | Sequence[str]
    encoding: str
    hash_user_ids: bool
    kinds: str | Mapping[str, str]
    missing: str | float | Sequence[str | float]
    labels_user_column: str | None
    labels_encoding: str | None
    decimal_mark: Literal["auto", "point", "comma"]
