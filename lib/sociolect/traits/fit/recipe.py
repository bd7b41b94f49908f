"""The default recipe: several views of the users, fitted in every split, stacked, and collapsed into one map."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from sociolect.settings.traits import LearningOptions
from sociolect.tables import SMALLEST_GROUP
from sociolect.traits.assess.folds import Splits
from sociolect.traits.features.ngrams import BLOCKS
from sociolect.traits.fit.corpus import Corpus
from sociolect.traits.fit.lanczos import Regressions, Solutions, joined, regressions_on
from sociolect.traits.fit.solvers import GramKernel, Vectors, strips, weigh
from sociolect.traits.fit.stacking import Stack, fit_stack, regression_labels
from sociolect.traits.fit.views import AttributeView, Prior, RidgeView, View
from sociolect.traits.labels import TargetLabels
from sociolect.traits.linear import Block, CountInput, EmbeddingInput, Input, LinearMap
from sociolect.vectors.weighting import fit_tfidf

MOST_FEATURES = 200_000  # In each block.
_WORDS, _PAIRS = 0, 1  # Positions in BLOCKS.
# The main model points the right way even where the users are too few to show it.
_NGRAM_MODELS = {0.2: Prior(0.4, minimum_weight=0.15), 1.5: Prior(4.0), 10.0: Prior(4.0)}
_KEYWORD_MODELS = {1.0: Prior(4.0), 5.0: Prior(4.0)}
_EMBEDDING_MODELS = {0.5: Prior(4.0), 10.0: Prior(4.0)}
_ATTRIBUTE_PENALTY = 20.0
# Second-order attributes help by being subtracted, as they echo what the other views overrate. With few
# users, a negative weight would only learn that each fold lacks what the others have.
_USERS_FOR_NEGATIVE_WEIGHT = 500
_COLLAPSED_COLUMNS = 64  # Folds are collapsed together, in the same passes, up to this many scores.


@dataclass(frozen=True)
class StackedTarget:
    """One target's base models in every split, and its stack in every fold."""

    labels: TargetLabels
    splits: Splits
    solutions: list[Solutions]
    """For each view. The regressions run through the splits, and within each through the classes."""
    stacks: list[Stack]

    def columns(self, split: int) -> slice:
        width = self.solutions[0].values.shape[2] // len(self.splits.trains)
        return slice(split * width, (split + 1) * width)

    def base_scores(self, splits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The users who have a split in `splits`, and their base models x users x regressions from it."""
        users = np.flatnonzero(splits >= 0)
        width = self.columns(0).stop
        columns = splits[users, None].astype(int) * width + np.arange(width)
        return users, np.concatenate([each.values[:, users[:, None], columns] for each in self.solutions])

    def scores(self, fold: int, splits: np.ndarray) -> np.ndarray:
        """Users x scores, by a fold's stack; NaN for users whose split is -1."""
        users, base_scores = self.base_scores(splits)
        scores = np.full(self.labels.matrix.shape, np.nan)
        scores[users] = self.stacks[fold].scores(base_scores)
        return scores

    def out_of_fold(self) -> np.ndarray:
        """Users x scores, each from the user's own fold; NaN for those who are not tested."""
        scores = np.full(self.labels.matrix.shape, np.nan)
        for fold in range(self.splits.n_folds):
            tested = self.splits.tested_in(fold)
            scores[tested] = self.scores(fold, np.where(tested, fold, -1))[tested]
        return scores


class Recipe:
    """Holds the weighted vectors and the views, which depend on no label and which all targets share."""

    def __init__(
        self, corpus: Corpus, frequencies: np.ndarray, options: LearningOptions, *, by_gram: bool
    ) -> None:
        min_users = max(options.min_users, SMALLEST_GROUP) if options.shareable else options.min_users
        weightings = fit_tfidf(frequencies, len(corpus), BLOCKS, min_users, MOST_FEATURES)
        words = weightings[_WORDS]
        presence = replace(words, scales=np.ones_like(words.scales), counting="binary")
        inputs: list[Input] = [CountInput(each) for each in (*weightings, presence)]
        if corpus.roster.embeddings is not None:
            inputs.append(_embedding_input(corpus.roster.embeddings, corpus.words))
        self.vectors = weigh(corpus, inputs, on_driver=by_gram)

        ngrams, rank = self.vectors.select(range(len(BLOCKS))), options.rank
        keywords, pairs, *embeddings = (
            self.vectors.select([number], copy=True)
            for number in (len(BLOCKS), _PAIRS, *range(len(BLOCKS) + 1, len(inputs)))
        )
        lowest = -np.inf if len(corpus) >= _USERS_FOR_NEGATIVE_WEIGHT else 0.0
        gram = GramKernel(ngrams, frequencies) if by_gram else None
        self.views: list[View] = [
            RidgeView("n-grams", ngrams, _NGRAM_MODELS, rank, gram),
            RidgeView("keywords", keywords, _KEYWORD_MODELS, rank, log_odds_power=2),
            AttributeView("second-order attributes", pairs, (Prior(_ATTRIBUTE_PENALTY, lowest),)),
            *(RidgeView("embeddings", each, _EMBEDDING_MODELS, rank) for each in embeddings),
        ]

    def fit(self, targets: Sequence[TargetLabels], splits: Splits) -> list[StackedTarget]:
        """Fit every view for every target and split, side by side, and then each fold's stack."""
        widths = [regression_labels(labels).shape[1] * len(splits.trains) for labels in targets]
        ends = np.cumsum(widths).tolist()
        solutions = [_fit_view(view, targets, splits, ends[-1]) for view in self.views]
        priors = [prior for view in self.views for prior in view.priors]
        stacked = []
        for labels, span in zip(targets, map(slice, [0, *ends], ends), strict=False):
            target = StackedTarget(labels, splits, [each[span] for each in solutions], [])
            for inner in splits.inner:
                users, base_scores = target.base_scores(inner)
                target.stacks.append(fit_stack(base_scores, users, labels, priors))
            stacked.append(target)
        return stacked

    def view_shares(self, target: StackedTarget) -> dict[str, float]:
        """Each view's share of the stacks' weights."""
        importances = np.mean([stack.importances for stack in target.stacks], axis=0)
        shares = importances / max(importances.sum(), 1e-12)
        return {view.name: float(shares[models].sum()) for view, models in self._views_with_models()}

    def fold_scorers(self, targets: Sequence[StackedTarget]) -> Iterator[LinearMap]:
        """Each fold's model, with the scores of all the targets side by side."""
        n_scores = sum(target.labels.matrix.shape[1] for target in targets)
        for folds in strips(targets[0].splits.n_folds, max(_COLLAPSED_COLUMNS // n_scores, 1)):
            yield from self._collapsed(targets, range(folds.start, folds.stop), n_scores)

    def _views_with_models(self) -> Iterator[tuple[View, slice]]:
        ends = np.cumsum([len(view.priors) for view in self.views]).tolist()
        return zip(self.views, map(slice, [0, *ends], ends), strict=False)

    def _collapsed(
        self, targets: Sequence[StackedTarget], folds: range, n_scores: int
    ) -> Iterator[LinearMap]:
        weights = {fold: np.zeros((self.vectors.width, n_scores), np.float32) for fold in folds}
        biases = {fold: np.concatenate([target.stacks[fold].bias for target in targets]) for fold in folds}
        for number, (view, models) in enumerate(self._views_with_models()):
            terms = [term for fold in folds for term in _terms(targets, fold, number, models)]
            solutions = Solutions(
                np.concatenate([term.solutions.values for term in terms], axis=2),
                np.hstack([term.solutions.biases for term in terms]),
            )
            gains = np.hstack([term.gains for term in terms])
            summed = view.weights(joined([term.regressions for term in terms]), solutions, gains)
            first = 0
            for term in terms:
                columns = slice(first, first := first + len(term.pattern))
                for source, span in view.vectors.spans.items():
                    rows = self.vectors.spans[source]
                    weights[term.fold][rows, term.outputs] += summed[span, columns] @ term.pattern
                biases[term.fold][term.outputs] += (term.gains * term.solutions.biases).sum(
                    axis=0
                ) @ term.pattern
        for fold in folds:
            yield linear_map(self.vectors, weights.pop(fold), biases[fold])


def linear_map(vectors: Vectors, weights: np.ndarray, bias: np.ndarray) -> LinearMap:
    """The map that has these weights on the columns of `vectors`."""
    return LinearMap(
        tuple(Block(vectors.inputs[k], weights[span]) for k, span in vectors.spans.items()), bias
    )


@dataclass(frozen=True)
class _Term:
    """What one view adds to one target's scores in one fold, through one of the stack's patterns."""

    fold: int
    outputs: slice
    regressions: Regressions
    solutions: Solutions
    gains: np.ndarray
    pattern: np.ndarray


def _terms(targets: Sequence[StackedTarget], fold: int, view: int, models: slice) -> Iterator[_Term]:
    first = 0
    for target in targets:
        outputs = slice(first, first := first + target.labels.matrix.shape[1])
        regressions = _regressions(target.labels, target.splits.trains[fold])
        solutions, stack = target.solutions[view][target.columns(fold)], target.stacks[fold]
        for gains, pattern in zip(stack.gains, stack.patterns.astype(np.float32), strict=True):
            yield _Term(fold, outputs, regressions, solutions, gains[models], pattern)


def _regressions(
    labels: TargetLabels, trains: np.ndarray, classes: Sequence[int] | None = None
) -> Regressions:
    columns = regression_labels(labels)
    return regressions_on(
        columns if classes is None else columns[:, classes], trains & ~np.isnan(labels.values)
    )


def _fit_view(view: View, targets: Sequence[TargetLabels], splits: Splits, n_columns: int) -> Solutions:
    """The solutions of every target, split and class, in that order. They may outgrow memory."""
    shape = (len(view.priors), n_columns, view.vectors.n_users)
    with tempfile.TemporaryFile() as file:
        values = np.memmap(file, np.float32, "w+", shape=shape).transpose(0, 2, 1)
    biases = np.zeros(shape[:2])
    columns = [
        (target, split, k)
        for target, labels in enumerate(targets)
        for split in range(len(splits.trains))
        for k in range(regression_labels(labels).shape[1])
    ]
    for strip in strips(n_columns, view.strip_width):
        parts = [
            _regressions(targets[target], splits.trains[split], [column[2] for column in classes])
            for (target, split), classes in groupby(columns[strip], key=lambda column: column[:2])
        ]
        solved = view.fit(joined(parts))
        values[:, :, strip], biases[:, strip] = solved.values, solved.biases
    return Solutions(values, biases)


def _embedding_input(embeddings: np.ndarray, words: np.ndarray) -> EmbeddingInput:
    mean, spread = embeddings.mean(axis=0), embeddings.std(axis=0)
    scales = np.divide(len(mean) ** -0.5, spread, out=np.zeros_like(spread), where=spread > 0)
    return EmbeddingInput(mean, scales, max(float(np.quantile(words, 0.25)), 1.0))
