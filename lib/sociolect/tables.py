"""The contracts of the tables that go in and come out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sociolect.errors import DataError

TargetKind = Literal["categorical", "ordered", "numeric"]
ClassValues = Mapping[str, Mapping[str, str | bool | int | float]]
"""For some targets, the value that each class had in the labels: 1 for "1", or "Female" for "female"."""
SMALLEST_GROUP = 10
"""Models and reports give no figure, and show no word, that rests on fewer users."""
PAN_CLASSES = ("age_group", "gender")
PAN_TRAITS = ("extroverted", "stable", "agreeable", "conscientious", "open")


def column(name: str, kind: pa.DataType, doc: str) -> pa.Field:
    """A column with the description that the docs show."""
    return pa.field(name, kind, metadata={"doc": doc})


USER_ID = column("user_id", pa.string(), "The author's id, always a string")
LANG = column("lang", pa.string(), "The language of most of the user's words, as an ISO 639 code")
N_POSTS = column("n_posts", pa.int64(), "The user's posts, including any beyond `--max-posts`")
N_WORDS = column("n_words", pa.int64(), "Words in the posts that were used, links and mentions aside")
EMBEDDING = column("embedding", pa.list_(pa.float32()), "The embedding")
ENCODER_ID = column("encoder_id", pa.string(), "Names the embedding space: compare vectors only within one")

POSTS = pa.schema(
    [
        USER_ID,
        column("post_id", pa.string(), "The post's id; may be null"),
        column("thread_id", pa.string(), "The conversation that the post belongs to; may be null"),
        column("lang", pa.string(), "The post's language tag; may be null"),
        column("created_at", pa.timestamp("us", "UTC"), "When it was posted; may be null"),
        column("text", pa.string(), "The author's own words"),
    ]
)

FEATURES = pa.schema(
    [
        USER_ID,
        LANG,
        N_POSTS,
        N_WORDS,
        column("indices", pa.list_(pa.int32()), "The hashed features that occur, ascending"),
        column(
            "values",
            pa.list_(pa.float32()),
            "How often each occurs; for the last few, a [measure of variation](methods.md#features)",
        ),
        column("excerpt_words", pa.int64(), "Words in a few of the user's posts, kept for calibration"),
        column("excerpt_indices", pa.list_(pa.int32()), "The features of those posts"),
        column("excerpt_values", pa.list_(pa.float32()), "Their counts"),
    ]
)

EMBEDDINGS = pa.schema(
    [
        USER_ID,
        EMBEDDING,
        column("n_posts_used", pa.int64(), "Posts in the mean: at most `--embed-posts`"),
        ENCODER_ID,
    ]
)


class Status(StrEnum):
    """Why a user has predictions, or has none."""

    SCORED = "scored"
    TOO_LITTLE_TEXT = "too_little_text"
    UNSUPPORTED_LANGUAGE = "unsupported_language"
    NO_MODEL = "no_model"


PROFILES = pa.schema(
    [
        USER_ID,
        LANG,
        N_POSTS,
        N_WORDS,
        column(
            "status",
            pa.string(),
            "`scored`; `too_little_text`, below `--min-words`; `unsupported_language`, which the model was "
            "not trained on; or `no_model`, from a `run` with neither `--labels` nor `--model`",
        ),
        column("model_id", pa.string(), "Names the model that made the predictions"),
        column(
            "in_training",
            pa.bool_(),
            "The user was among the model's labelled users, and is scored by a model that never saw them. "
            "Always false for a shareable model, which does not know its users",
        ),
        column(
            "weak_targets",
            pa.list_(pa.string()),
            "The targets that do not beat their baselines in this user's language",
        ),
    ]
)
PROFILES_OF_ANY_FORMAT = PROFILES.names[:6]
"""The columns that every profiles table has. Format 1 lacks the rest."""

OUT_OF_FOLD = pa.schema(
    [
        USER_ID,
        LANG,
        N_WORDS,
        column("fold", pa.int64(), "The cross-validation fold that the user was tested in, from 0"),
        column("group", pa.int64(), "Users with one number, within a language, were kept in one fold"),
    ]
)


@dataclass(frozen=True)
class Target:
    """Something to predict. `classes` is empty for a numeric target, and in order for an ordered one."""

    name: str
    kind: TargetKind
    classes: tuple[str, ...] = ()

    @property
    def label_column(self) -> pa.Field:
        """This target's labels in the out-of-fold table."""
        if self.kind == "numeric":
            return column(
                f"{self.name}_label", pa.float64(), "The true value of a numeric target; may be null"
            )
        return column(f"{self.name}_label", pa.string(), "The true class of any other target; may be null")

    @property
    def columns(self) -> list[pa.Field]:
        """This target's columns in the profiles table."""
        if self.kind == "numeric":
            return [
                column(self.name, pa.float64(), "The predicted value"),
                column(f"{self.name}_low", pa.float64(), "The lower end of a 90% interval"),
                column(f"{self.name}_high", pa.float64(), "The upper end of a 90% interval"),
            ]
        return [
            column(self.name, pa.string(), "The most probable class"),
            column(f"{self.name}_confidence", pa.float64(), "Its probability"),
            column(
                f"{self.name}_probabilities", pa.map_(pa.string(), pa.float64()), "Each class's probability"
            ),
        ]


@dataclass(frozen=True)
class Labels:
    """What is known of some users: one row each, sorted by `user_id`.

    `table` has `user_id`, a column for each target (float64 if numeric, else string; null where missing),
    and as strings any further columns that the settings name, such as the one for `--group`.
    """

    source: str
    targets: tuple[Target, ...]
    table: pa.Table
    class_values: ClassValues = field(default_factory=dict)

    def without(self, user_ids: pa.Array | pa.ChunkedArray) -> list[str]:
        """The ids of the users who are not among these."""
        ours = self.table["user_id"]
        return ours.filter(pc.invert(pc.is_in(ours, user_ids.cast(ours.type)))).to_pylist()

    def encoded(self, target: Target) -> np.ndarray:
        """A target's values as floats, or its classes' positions; NaN where the label is missing."""
        values = self.table[target.name]
        if target.kind != "numeric":
            values = pc.index_in(values, pa.array(target.classes, pa.string()))
        return values.cast(pa.float64()).to_numpy()


def profiles_schema(targets: Sequence[Target]) -> pa.Schema:
    """The profiles table's columns for `targets`, without the embedding. Refuses names that collide."""
    fields = list(PROFILES)
    taken = {name.lower() for name in [*PROFILES.names, EMBEDDING.name, ENCODER_ID.name]}
    for target in targets:
        for added in target.columns:
            if added.name.lower() in taken:
                raise DataError(
                    f'The target "{target.name}" would give the profiles table a second column named '
                    f'"{added.name}". Rename it in the labels, or leave it out of --targets.'
                )
            taken.add(added.name.lower())
            fields.append(added)
    return pa.schema(fields)
