"""The xrce recipe: the paper's learner for each target, fitted anew in each fold and then on everyone."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.sparse import csr_array

from sociolect.errors import SettingsError
from sociolect.runtime.progress import say
from sociolect.settings.traits import XRCE_BAGS, LearningOptions, XrceChoice
from sociolect.tables import Target
from sociolect.traits.assess.folds import Splits
from sociolect.traits.features.users import UserFeatures, concatenated
from sociolect.traits.fit.corpus import Corpus, CorpusPart
from sociolect.traits.fit.fitted import Fitted, quantised
from sociolect.traits.labels import TargetLabels
from sociolect.traits.linear import Block, CountInput, LinearMap, side_by_side
from sociolect.vectors.weighting import Counting, Norm, Weighting
from sociolect.xrce.ensemble import Projection, fit_ensemble, fit_projection

_POST_LEVEL_FOLDS = 10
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


class XrceRecipe:
    """Holds all users' counts in memory, and the SVDs that targets with the same choices and users share."""

    def __init__(self, corpus: Corpus, options: LearningOptions) -> None:
        positions, parts = zip(*corpus.map(_counted), strict=True)
        self.positions, self.features, self.options = np.concatenate(positions), concatenated(parts), options
        counts = self.features.counts
        self.frequencies = np.bincount(counts.indices, counts.data, minlength=counts.shape[1])
        self._source, self._rows = cache(self._new_source), cache(self._new_rows)
        self._user_projection = cache(self._project)

    def fit(self, targets: Sequence[TargetLabels], splits: Splits) -> Fitted:
        scorers, by_fold, chosen = [], [], []
        for labels in targets:
            choice = choice_for(labels.target, self.options)
            n_models = self._n_models(labels.target, choice, splits)
            models = [
                self._fit(labels, choice, np.fmod(splits.folds, n_models) != fold) for fold in range(n_models)
            ]
            by_fold.append([models[fold % n_models] for fold in range(splits.n_folds)])
            scorers.append(self._fit(labels, choice, np.ones(len(splits.folds), bool)))
            chosen.append(choice.model_dump() | {"folds": n_models})
        fold_scorers = [quantised(side_by_side(maps)) for maps in zip(*by_fold, strict=True)]
        return Fitted(side_by_side(scorers), fold_scorers, chosen, fixed_rule=True)

    def _n_models(self, target: Target, choice: XrceChoice, splits: Splits) -> int:
        """How many models cross-validation fits. With fewer than the folds, each leaves out several."""
        if choice.level == "user":
            return splits.n_folds
        if self.features.starts is None:
            raise SettingsError(
                f'"{target.name}" is decided post by post, which a features table cannot serve. '
                "Give --posts, or choose the user level with --xrce."
            )
        if self.options.folds != "loo":
            return splits.n_folds
        say(f"{target.name}: leave-one-out is too slow post by post; using {_POST_LEVEL_FOLDS} folds")
        return min(_POST_LEVEL_FOLDS, splits.n_folds)

    def _fit(self, labels: TargetLabels, choice: XrceChoice, trains: np.ndarray) -> LinearMap:
        """The collapsed ensemble of the labelled users that `trains` marks."""
        source = self._source(choice.counts, choice.threshold, choice.level == "post")
        vectors, _, owners = self._rows(source)
        trains = trains & ~np.isnan(labels.values)
        project = self._project if source.per_post else self._user_projection
        projection = project(source, choice.threshold, choice.rank, trains.tobytes())
        users = owners[projection.rows]
        rank = projection.coordinates.shape[1]
        if rank and np.ptp(labels.values[users]):
            bags = self.options.bags or XRCE_BAGS
            slopes, bias = fit_ensemble(
                projection.coordinates, labels.values[users], labels.target, choice, bags, self.options.seed
            )
        else:
            slopes, bias = np.zeros((rank, labels.matrix.shape[1])), labels.baseline(users)
        weights, bias = projection.collapse(vectors, slopes, bias)
        return LinearMap((Block(source, weights),), bias)

    def _new_source(self, counts: str, threshold: int, per_post: bool) -> CountInput:
        columns = np.flatnonzero(self.frequencies >= threshold).astype(np.int32)
        scales = np.ones(len(columns) + 1, np.float32)
        return CountInput(Weighting(0, len(self.frequencies), columns, scales, *_ENCODINGS[counts]), per_post)

    def _new_rows(self, source: CountInput) -> tuple[csr_array, csr_array, np.ndarray]:
        """The rows to learn from, their plain counts, and each one's user."""
        features = self.features
        counts, owners = features.user_counts, self.positions
        if source.per_post and features.starts is not None:
            counts, owners = features.counts, np.repeat(owners, np.diff(features.starts))
        plain = replace(source.weighting, counting="absolute", norm="none")
        return source.weighting.apply(counts), plain.apply(counts), owners

    def _project(self, source: CountInput, threshold: int, rank: int, trains: bytes) -> Projection:
        vectors, counts, owners = self._rows(source)
        rows = np.flatnonzero(np.frombuffer(trains, bool)[owners])
        rows = rows[np.argsort(owners[rows], kind="stable")]
        return fit_projection(vectors, counts, rows, threshold, rank, source.per_post, self.options.seed)


def _counted(part: CorpusPart) -> tuple[np.ndarray, UserFeatures]:
    return part.positions, part.whole()
