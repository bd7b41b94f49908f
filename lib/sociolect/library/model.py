"""`Model`: fitting, scoring and explaining on frames."""

# `public` reads the signatures, and evaluating their annotations would import Spark.
from __future__ import annotations

import html
import os
from dataclasses import asdict
from typing import Any, Self, Unpack

import pyarrow as pa
lazy import pandas as pd
lazy from pyspark.sql import SparkSession

from sociolect.errors import SettingsError
from sociolect.library.drift import DriftLog
from sociolect.library.embeddings import read_embeddings
from sociolect.library.folders import PrivateFolder, copy_model, local_model
from sociolect.library.frames import is_spark, like, to_pandas
from sociolect.library.keywords import FitKeywords, ScoreKeywords
from sociolect.library.options import FIT, SCORE
from sociolect.library.reading import called_with, posts_table, read_labels, tell
from sociolect.library.scoring import describe_users, explain_table, local_scoring, score_table, spellings_of
from sociolect.library.signatures import public
from sociolect.library.types import Frame, FrameT, Path
from sociolect.runtime.progress import say, table
from sociolect.traits.class_values import as_labelled, with_class_spellings
from sociolect.traits.compatibility import check_encoder
from sociolect.traits.profiles import measure_drift
from sociolect.traits.storage.manifest import ModelManifest, read_manifest
from sociolect.traits.storage.weights import read_models


class Model:
    """A trained model of users' traits. Make one with `Model.fit` or `Model.load`.

    It keeps a private copy of its files, so nothing that happens to the folder it came from can change it.
    """

    def __init__(
        self, folder: PrivateFolder, manifest: ModelManifest, out_of_fold: pa.Table | None = None
    ) -> None:
        self._folder, self._manifest, self._out_of_fold = folder, manifest, out_of_fold
        self._models = read_models(folder.path, manifest)
        self._drift = DriftLog()

    @classmethod
    @public(FIT)
    def fit(
        cls,
        posts: Frame,
        labels: Frame | Path,
        *,
        embeddings: Frame | None = None,
        **options: Unpack[FitKeywords],
    ) -> Self:
        """Fit, cross-validate and calibrate a model for each language, as `train` does.

        `posts` has a user and a text in each row, and `labels` a user and a column for each target. The fused
        recipe needs `embeddings`, from `Encoder.embed`. Spark posts are counted on their session; any others
        in this process, with no JVM.
        """
        from sociolect.library.fitting import fit_table
        from sociolect.reporting.card import summary_lines
        from sociolect.traits.fit.training import check_labels

        names = {"labels": "posts" if labels is posts else "labels"}
        call = called_with(FIT, options, **names, embeddings=None if embeddings is None else "embeddings")
        grouping = [] if call.settings.group in ("auto", "none") else [call.settings.group]
        known = read_labels(labels, call.settings, call.exclude, grouping)
        check_labels(known, call.settings)
        folder = PrivateFolder()
        if is_spark(posts):
            from sociolect.library.spark import fit_frame

            manifest, out_of_fold = fit_frame(posts, known, embeddings, call, folder.path)
        else:
            rows = posts_table(posts, call)
            manifest, out_of_fold = fit_table(rows, known, embeddings, call.settings, folder.path)
        for lang, figures in manifest.figures.items():
            for line in summary_lines(lang, figures):
                say(line)
        return cls(folder, manifest, out_of_fold)

    @classmethod
    @public()
    def load(cls, path: Path, *, spark: SparkSession | None = None) -> Self:
        """Open a model folder from `Model.save` or `train`, or the folder of a `run`.

        The path is on this machine. With `spark`, it may be on any storage that the session can reach.
        """
        if spark is None:
            folder = copy_model(local_model(path))
        else:
            from sociolect.library.spark import downloaded_model

            folder = copy_model(downloaded_model(spark, os.fspath(path)))
        return cls(folder, read_manifest(folder.path, os.fspath(path)))

    @public()
    def save(self, path: Path, *, overwrite: bool = False, spark: SparkSession | None = None) -> None:
        """Write the model and its card as a folder that the commands accept.

        Only its owner can read it, unless the model is shareable. `overwrite` allows replacing another result
        of sociolect's, and nothing else is ever replaced. With `spark`, the path may be on the session's storage.
        """
        from sociolect.library.saving import save_folder

        save_folder(self._folder.path, self._manifest, os.fspath(path), overwrite, spark)

    @public(SCORE)
    def score(
        self, posts: FrameT, *, embeddings: Frame | None = None, **options: Unpack[ScoreKeywords]
    ) -> FrameT:
        """Predict every user's traits, as `score` does: the profiles table, in the kind of frame that came in.

        A class has the type and the spelling that it had in the labels. A training user is scored by the model
        of their fold, which never saw them. A fused model needs `embeddings`, from `Encoder.embed`. The result
        for a Spark DataFrame is lazy.
        """
        call = called_with(SCORE, options)
        if embeddings is None:
            check_encoder(self._manifest, None)
        if is_spark(posts):
            from sociolect.library.spark import score_frame

            return score_frame(posts, self._folder, self._manifest, self._models, embeddings, call)  # type: ignore[return-value]
        scoring, vectors = (
            local_scoring(self._manifest, self._models, call.settings),
            self._vectors(embeddings),
        )
        profiles, totals = score_table(
            posts_table(posts, call), vectors, self._manifest, self._models, scoring
        )
        drift = measure_drift(self._models, totals)
        self._drift.add(profiles, drift)
        tell("users", describe_users(totals, drift))
        return like(posts, as_labelled(profiles, self._manifest.class_values))

    @public(SCORE)
    def explain(
        self,
        posts: FrameT,
        user_id: str | int,
        *,
        top: int = 10,
        embeddings: Frame | None = None,
        **options: Unpack[ScoreKeywords],
    ) -> FrameT:
        """What moved each of one user's predictions. It is for checking a model, not for judging a person.

        For each `target` and `class` there is a row for the baseline, one for each of the `top` words that
        moved it most, and one for the rest of each feature family. Their `contribution`s add up to `score`,
        which is a number's predicted value or a class's log odds: the softmax of those is the probabilities.
        """
        call = called_with(SCORE, options)
        if top < 0:
            raise SettingsError("top= cannot be negative.")
        if embeddings is None:
            check_encoder(self._manifest, None)
        scoring = local_scoring(self._manifest, self._models, call.settings)
        user_ids = spellings_of(user_id, call.settings.id_key)
        if is_spark(posts):
            from sociolect.library.spark import posts_of_users, rows_of_users

            rows = posts_of_users(posts, user_ids, call)
            embeddings = rows_of_users(embeddings, user_ids) if is_spark(embeddings) else embeddings
        else:
            rows = posts_table(posts, call)
        explained = explain_table(rows, user_ids, self._vectors(embeddings), self._models, scoring, top)
        return like(posts, with_class_spellings(explained, self._manifest.class_values))

    @property
    def id(self) -> str:
        """The `model_id` in its profiles."""
        return self._manifest.model_id

    @property
    def targets(self) -> tuple[str, ...]:
        """The names of what it predicts."""
        return tuple(target.name for target in self._manifest.targets)

    @property
    def languages(self) -> tuple[str, ...]:
        """The languages that it has a model for."""
        return tuple(self._models)

    @property
    def metrics(self) -> pd.DataFrame:
        """What cross-validation found: a row for each language, target and metric.

        `low` and `high` are a 95% interval of the `value`, and `baseline` is what the majority class or the
        mean gets. `n` users were tested, and `beats_baseline` is the verdict on the target.
        """
        return to_pandas(pa.Table.from_pylist(self._metric_rows()))

    @property
    def out_of_fold(self) -> pd.DataFrame:
        """Each training user's fold, group, labels, and predictions by a model that never saw them.

        It holds the labels, so it is not saved, and only a model from `Model.fit` has it.
        """
        if self._out_of_fold is None:
            raise SettingsError(
                "A loaded model has no out-of-fold table, since that holds the labels. Keep the one from "
                "Model.fit, or score the training users' posts, which gives the same predictions."
            )
        return to_pandas(as_labelled(self._out_of_fold, self._manifest.class_values))

    def __repr__(self) -> str:
        rows = self._metric_rows(only_headlines=True)
        return f"{self._title()}\n{table(list(rows[0]), [[*row.values()] for row in rows])}"

    def _repr_html_(self) -> str:
        rows = to_pandas(pa.Table.from_pylist(self._metric_rows(only_headlines=True)))
        return f"<p>{html.escape(self._title())}</p>" + rows.to_html(
            index=False, float_format="{:.3f}".format
        )

    def __reduce__(self) -> tuple[Any, ...]:
        with_labels = None if self._manifest.shareable else self._out_of_fold
        return type(self), (self._folder, self._manifest, with_labels)

    def _title(self) -> str:
        shareable = ", shareable" * self._manifest.shareable
        return f"sociolect.Model {self.id} ({self._manifest.recipe} recipe{shareable}), cross-validated:"

    def _metric_rows(self, only_headlines: bool = False) -> list[dict[str, Any]]:
        return [
            {"lang": lang, "target": name, "metric": key, **asdict(metric)}
            | {"n": target.n, "beats_baseline": target.beats_baseline}
            for lang, figures in self._manifest.figures.items()
            for name, target in figures.targets.items()
            for key, metric in target.metrics.items()
            if key == target.metric or not only_headlines
        ]

    def _vectors(self, embeddings: object | None) -> pa.Table | None:
        if embeddings is None:
            return None
        vectors, encoder_id = read_embeddings(embeddings)
        check_encoder(self._manifest, encoder_id)
        return vectors
