"""The XRCE recipe: a frequency threshold, a truncated SVD, and bagged SVMs or linear regressions."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.ensemble import BaggingClassifier, BaggingRegressor
from sklearn.linear_model import LinearRegression, SGDClassifier

from sociolect.errors import SettingsError
from sociolect.runtime.progress import say
from sociolect.settings.traits import LearningOptions, XrceChoice
from sociolect.tables import Target
from sociolect.traits.assess.folds import Folds
from sociolect.traits.fit.corpus import Corpus, Fitted
from sociolect.traits.fit.views import mean_member
from sociolect.traits.labels import TargetLabels
from sociolect.traits.linear import Block, CountInput, LinearMap
from sociolect.vectors.eigen import leading_eigenpairs, rounding_error
from sociolect.vectors.gram import gram
from sociolect.vectors.product import times
from sociolect.vectors.weighting import Counting, Norm, Weighting, fit_tfidf

MOST_POSTS = 50_000  # That a post-level model learns from.
_POST_LEVEL_FOLDS = 10
_SVM_STEPS = 20_000
_ENCODINGS: dict[str, tuple[Counting, Norm]] = {
    "binary": ("binary", "none"),
    "normalised": ("absolute", "sum"),
    "absolute": ("absolute", "none"),
}


def choice_for(target: Target, options: LearningOptions) -> XrceChoice:
    """The user's choices for a target, and for the rest the paper's submitted ones."""
    submitted = (
        ("binary", "post", "svm") if target.kind == "categorical" else ("normalised", "user", "regression")
    )
    given = options.xrce.get(target.name, XrceChoice()).model_dump(exclude_none=True)
    choice = XrceChoice(**dict(zip(("counts", "level", "learner"), submitted, strict=True)) | given)
    if target.kind == "numeric" and choice.learner == "svm":
        raise SettingsError(f'--xrce: "{target.name}" is numeric, so its learner must be regression.')
    return choice


@dataclass(frozen=True)
class _Projection:
    """An SVD of the centred training rows, on the vocabulary that those rows give."""

    rows: np.ndarray
    vocabulary: np.ndarray
    mixtures: np.ndarray
    coordinates: np.ndarray


class XrceRecipe:
    """Holds the SVDs that targets with the same choices and users share."""

    def __init__(self, corpus: Corpus, options: LearningOptions) -> None:
        self.corpus, self.options = corpus, options
        counts = corpus.whole.counts
        self.frequencies = np.bincount(counts.indices, counts.data, minlength=counts.shape[1])
        self._source, self._rows = cache(self._new_source), cache(self._new_rows)
        self._user_projection = cache(self._project)

    @property
    def products(self) -> np.ndarray:
        """Tf-idf dot products between users, for finding lookalikes."""
        counts = self.corpus.whole.user_counts
        return gram(fit_tfidf(counts, [range(counts.shape[1])], 2)[0].apply(counts))

    def fit(self, outcomes: TargetLabels, folds: Folds) -> Fitted:
        """Fit one target, with the vocabulary and the SVD made anew in each fold."""
        choice = choice_for(outcomes.target, self.options)
        per_post = choice.level == "post"
        if per_post and self.corpus.whole.starts is None:
            raise SettingsError(
                f'"{outcomes.target.name}" is decided post by post, which a features table cannot serve. '
                "Give --posts, or choose the user level with --xrce."
            )
        if per_post and self.options.folds == "loo":
            say(
                f"{outcomes.target.name}: leave-one-out is too slow post by post; using {_POST_LEVEL_FOLDS} folds"
            )
            folds = replace(folds, numbers=np.fmod(folds.numbers, _POST_LEVEL_FOLDS))
        source = self._source(choice.counts, choice.threshold, per_post)
        vectors = [source.vectors(evidence) for evidence in (self.corpus.whole, self.corpus.excerpts)]
        whole, excerpts = np.zeros((2, *outcomes.matrix.shape))
        parts = folds.splits(outcomes.labelled)
        for rest, held in parts:
            weights, bias = self._learn(source, choice, outcomes, rest)
            whole[held], excerpts[held] = (each[held] @ weights + bias for each in vectors)
        weights, bias = self._learn(source, choice, outcomes, outcomes.labelled)
        chosen: dict[str, Any] = choice.model_dump() | {"folds": len(parts)}
        return Fitted(
            LinearMap((Block(source, weights),), bias), whole, excerpts, whole, chosen, fixed_rule=True
        )

    def _new_source(self, counts: str, threshold: int, per_post: bool) -> CountInput:
        columns = np.flatnonzero(self.frequencies >= threshold).astype(np.int32)
        scales = np.ones(len(columns) + 1, np.float32)
        return CountInput(Weighting(0, len(self.frequencies), columns, scales, *_ENCODINGS[counts]), per_post)

    def _new_rows(self, source: CountInput) -> tuple[csr_array, csr_array, np.ndarray]:
        """The rows to learn from, their plain counts, and each one's user."""
        whole = self.corpus.whole
        counts, owners = whole.user_counts, np.arange(len(whole))
        if source.per_post and whole.starts is not None:
            counts, owners = whole.counts, np.repeat(owners, np.diff(whole.starts))
        plain = replace(source.weighting, counting="absolute", norm="none")
        return source.weighting.apply(counts), plain.apply(counts), owners

    def _project(self, source: CountInput, threshold: int, rank: int, users: bytes) -> _Projection:
        vectors, counts, owners = self._rows(source)
        rows = np.flatnonzero(np.isin(owners, np.frombuffer(users, np.int64)))
        vocabulary = counts[rows].sum(axis=0) >= threshold
        if len(rows) > MOST_POSTS:
            rows = np.sort(np.random.default_rng(self.options.seed).choice(rows, MOST_POSTS, replace=False))
        matrix = vectors[rows][:, vocabulary]
        products, transposed = (None, matrix.T.tocsr()) if source.per_post else (gram(matrix), None)

        def multiply(span: np.ndarray) -> np.ndarray:
            span = span - span.mean(axis=0)
            product = times(matrix, times(transposed, span)) if products is None else products @ span
            return product - product.mean(axis=0)

        variances, left = leading_eigenpairs(multiply, len(rows), rank, self.options.seed, passes=2)
        real = variances > rounding_error(len(rows), np.square(matrix.data).sum() / len(rows))
        variances, left = variances[real], left[:, real]
        # Rows get unit length on average, so that the SVM's C means the same for every kind of counts.
        mixtures = (left - left.mean(axis=0)) / np.sqrt(variances * variances.sum() / len(rows))
        return _Projection(rows, vocabulary, mixtures, multiply(mixtures))

    def _learn(
        self, source: CountInput, choice: XrceChoice, outcomes: TargetLabels, users: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The folded weights and bias of an ensemble fitted on `users`."""
        vectors, _, owners = self._rows(source)
        project = self._project if source.per_post else self._user_projection
        projection = project(source, choice.threshold, choice.rank, users.astype(np.int64).tobytes())
        slopes, bias = self._ensemble(projection.coordinates, choice, outcomes, owners[projection.rows])
        shares = np.zeros((len(owners), slopes.shape[1]), np.float32)
        shares[projection.rows] = projection.mixtures @ slopes
        weights = vectors.T @ shares * projection.vocabulary[:, None]
        return weights, bias - (vectors @ weights)[projection.rows].mean(axis=0)

    def _ensemble(
        self, coordinates: np.ndarray, choice: XrceChoice, outcomes: TargetLabels, owners: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        values, n_scores = outcomes.values[owners], outcomes.matrix.shape[1]
        present = np.unique(values)
        if len(present) == 1 or not coordinates.shape[1]:
            return np.zeros((coordinates.shape[1], n_scores)), outcomes.baseline(owners)
        bagging = {"n_estimators": self.options.bags, "random_state": self.options.seed}
        if choice.learner == "regression":
            labels = values if outcomes.target.kind != "categorical" else outcomes.matrix[owners]
            ensemble = BaggingRegressor(LinearRegression(), **bagging).fit(coordinates.astype(float), labels)
            slopes, bias = mean_member(ensemble.estimators_)
            if outcomes.target.kind != "ordered":
                return slopes, bias
            # The class nearest to a value v has the highest 2kv - k^2: rounding, as a linear map.
            places = np.arange(n_scores)
            return 2 * slopes * places, 2 * bias * places - places**2
        # A linear SVM with C = 1. Averaged stochastic gradient descent fits it in a tenth of liblinear's time.
        epochs = max(_SVM_STEPS // len(values), 10)
        svm = SGDClassifier("hinge", alpha=1 / len(values), max_iter=epochs, tol=None, average=len(values))
        ensemble = BaggingClassifier(svm, **bagging).fit(coordinates, values)
        slopes, bias = mean_member(ensemble.estimators_)
        placing = np.eye(n_scores)[present.astype(int)]
        if len(present) == 2:
            placing = placing[1:] - placing[:1]
        return slopes @ placing, bias @ placing - 10 * ~np.isin(np.arange(n_scores), present)
