"""One language's model, and its predictions as columns of the profiles table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from scipy.special import softmax

from sociolect.tables import Target
from sociolect.traits.assess.calibration import Calibration
from sociolect.traits.assess.drift import Markers
from sociolect.traits.assess.reference import Reference
from sociolect.traits.linear import LinearMap
from sociolect.traits.members import NEW_USER, Members


@dataclass(frozen=True)
class Head:
    """A target, with the classes that this language's users had, and its scores from `first` on."""

    target: Target
    first: int
    calibration: Calibration
    beats_baseline: bool
    reference: Reference | None = None

    @property
    def outputs(self) -> slice:
        return slice(self.first, self.first + self.calibration.n_scores)

    def columns(self, scores: np.ndarray, words: np.ndarray) -> list[pa.Array]:
        """The target's three columns, from all of the model's scores."""
        calibrated = self.calibration.apply(scores[:, self.outputs], words)
        if self.target.kind == "numeric":
            value = calibrated[:, 0]
            half_width = self.calibration.half_width(value, words)
            columns = (value, value - half_width, value + half_width)
            return [pa.array(column.clip(*self.calibration.limits)) for column in columns]
        probabilities = softmax(calibrated, axis=1)
        classes, (n, k) = pa.array(self.target.classes), probabilities.shape
        keys = classes.take(np.tile(np.arange(k), n))
        return [
            classes.take(probabilities.argmax(axis=1)),
            pa.array(probabilities.max(axis=1)),
            pa.MapArray.from_arrays(np.arange(n + 1, dtype=np.int32) * k, keys, probabilities.ravel()),
        ]


@dataclass(frozen=True)
class FoldModel:
    """The model that never saw one fold's users, with a calibration for each head."""

    scorer: LinearMap
    calibrations: tuple[Calibration, ...]


@dataclass(frozen=True)
class LanguageModel:
    """`scorer` and `heads` are for new users. A shareable model, or one of format 1, has nothing else."""

    scorer: LinearMap
    heads: tuple[Head, ...]
    min_words: int
    """Users with fewer words are not scored."""
    markers: Markers
    members: Members | None = None
    fold_models: tuple[FoldModel, ...] = ()

    @property
    def weak_targets(self) -> list[str]:
        return [head.target.name for head in self.heads if not head.beats_baseline]

    def for_fold(self, fold: int) -> LanguageModel:
        """The model for the users of one fold, or for `NEW_USER`."""
        if fold == NEW_USER:
            return self
        model = self.fold_models[fold]
        heads = zip(self.heads, model.calibrations, strict=True)
        return replace(self, scorer=model.scorer, heads=tuple(replace(h, calibration=c) for h, c in heads))

    def columns(self, targets: Sequence[Target], scores: np.ndarray, words: np.ndarray) -> list[pa.Array]:
        """The columns of all `targets`; null for those that had no labels in this language."""
        heads = {head.target.name: head for head in self.heads}
        columns = []
        for target in targets:
            if target.name in heads:
                columns += heads[target.name].columns(scores, words)
            else:
                columns += [pa.nulls(len(words), field.type) for field in target.columns]
        return columns
