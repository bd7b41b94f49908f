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
from sociolect.traits.fit.solvers import GramKernel, Vectors, runs, strips, weigh
from sociolect.traits.fit.stacking import StackedTarget, regression_labels, stack_target
from sociolect.traits.fit.views import AttributeView, Keywords, Prior, RidgeView, View
from sociolect.traits.labels import TargetLabels
from sociolect.traits.linear import (
    MEASURES,
    Block,
    CountInput,
    EmbeddingInput,
    Input,
    LinearMap,
    VariationInput,
)
from sociolect.vectors.weighting import fit_tfidf

MOST_FEATURES = 100_000  # In each block.
# The inputs' numbers: tf-idf of words, pairs and characters; their presence; and the measures of variation.
_NGRAMS, _PAIRS, _KEYWORDS, _KEY_PHRASES, _MEASURES = (0, 1, 2), 1, 3, (4, 5), 6
_WORD_KEYS = Keywords(power=2, smoothing=5.0, most=5_000)
_PHRASE_KEYS = Keywords(power=2, smoothing=20.0, most=5_000)
# The main model points the right way even where the users are too few to show it.
_NGRAM_MODELS = {0.2: Prior(0.4, minimum_weight=0.15), 1.5: Prior(4.0), 10.0: Prior(4.0)}
_KEYWORD_MODELS = {1.0: Prior(4.0), 5.0: Prior(4.0)}
_KEY_PHRASE_MODELS = {1.0: Prior(4.0)}
_EMBEDDING_MODELS = {0.5: Prior(4.0), 10.0: Prior(4.0)}
_ATTRIBUTE_PENALTY = 20.0
# Second-order attributes help by being subtracted, as they echo what the other views overrate. With few
# users, a negative weight would only learn that each fold lacks what the others have.
_USERS_FOR_NEGATIVE_WEIGHT = 500
_COLLAPSED_COLUMNS = 64  # Folds are collapsed together, in the same passes, up to this many scores.


class Recipe:
    """Holds the weighted vectors and the views, which depend on no label and which all targets share."""

    def __init__(
        self, corpus: Corpus, frequencies: np.ndarray, options: LearningOptions, *, by_gram: bool
    ) -> None:
        min_users = max(options.min_users, SMALLEST_GROUP) if options.shareable else options.min_users
        weightings = fit_tfidf(frequencies, len(corpus), BLOCKS, min_users, MOST_FEATURES)
        inputs: list[Input] = [
            *(CountInput(each) for each in weightings),
            *(CountInput(each, presence=True) for each in weightings),
            MEASURES,
        ]
        if (embeddings := corpus.roster.embeddings) is not None:
            inputs.append(EmbeddingInput.fit(embeddings, corpus.words, embeddings.shape[1] ** -0.5))
        weighed, embedded = weigh(corpus, inputs, on_driver=by_gram), range(_MEASURES + 1, len(inputs))
        self.vectors = weighed.select([*_NGRAMS, _KEYWORDS, *_KEY_PHRASES, *embedded])
        self.student_vectors = weighed.select([*_NGRAMS, _KEYWORDS, *embedded])
        measures = weighed.select([_MEASURES]).to_array()
        self._variation_input = VariationInput.fit(measures, corpus.words)
        self._variation = self._variation_input.of_measures(measures, corpus.words)

        ngrams, rank, keyword_rank = weighed.select(_NGRAMS), options.rank, -(-2 * options.rank // 3)
        lowest = -np.inf if len(corpus) >= _USERS_FOR_NEGATIVE_WEIGHT else 0.0
        gram = GramKernel(ngrams, frequencies) if by_gram else None
        words, pairs = (weighed.select([number], copy=True) for number in (_KEYWORDS, _PAIRS))
        phrases = weighed.select(_KEY_PHRASES)
        self.views: list[View] = [
            RidgeView("n-grams", ngrams, _NGRAM_MODELS, rank, gram),
            RidgeView("keywords", words, _KEYWORD_MODELS, keyword_rank, keywords=_WORD_KEYS),
            RidgeView("key phrases", phrases, _KEY_PHRASE_MODELS, keyword_rank, keywords=_PHRASE_KEYS),
            AttributeView("second-order attributes", pairs, (Prior(_ATTRIBUTE_PENALTY, lowest),)),
            *(
                RidgeView("embeddings", weighed.select([k], copy=True), _EMBEDDING_MODELS, rank)
                for k in embedded
            ),
        ]

    def fit(self, targets: Sequence[TargetLabels], splits: Splits, groups: np.ndarray) -> list[StackedTarget]:
        """Fit every view for every target and split, side by side, and then each fold's stack."""
        widths = [regression_labels(labels).shape[1] * len(splits.trains) for labels in targets]
        # A number's cuts multiply the work, and the main view learns them well enough alone.
        solutions = [_fit_view(view, targets, splits, with_cuts=view is self.views[0]) for view in self.views]
        priors = [prior for view in self.views for prior in view.priors]
        unstacked = [
            StackedTarget(labels, splits, [each[span] for each in solutions], self._variation)
            for labels, span in zip(targets, runs(widths), strict=True)
        ]
        return [stack_target(target, priors, groups) for target in unstacked]

    def view_shares(self, target: StackedTarget) -> dict[str, float]:
        """Each view's share of the stacks' weights."""
        importances = np.mean([stack.importances for stack in target.stacks], axis=0)
        shares = importances / max(importances.sum(), 1e-12)
        return {view.name: float(shares[models].sum()) for view, models in self._views_with_models()}

    def fold_scorers(self, targets: Sequence[StackedTarget]) -> Iterator[LinearMap]:
        """Each fold's model, with the scores of all the targets side by side."""
        n_scores = sum(target.n_scores for target in targets)
        for folds in strips(targets[0].splits.n_folds, max(_COLLAPSED_COLUMNS // n_scores, 1)):
            yield from self._collapsed(targets, range(folds.start, folds.stop), n_scores)

    def _views_with_models(self) -> Iterator[tuple[View, slice]]:
        return zip(self.views, runs([len(view.priors) for view in self.views]), strict=True)

    def _collapsed(
        self, targets: Sequence[StackedTarget], folds: range, n_scores: int
    ) -> Iterator[LinearMap]:
        weights = {fold: np.zeros((self.vectors.width, n_scores), np.float32) for fold in folds}
        biases = {fold: np.concatenate([target.stacks[fold].bias for target in targets]) for fold in folds}
        for number, (view, models) in enumerate(self._views_with_models()):
            terms = [term for fold in folds for term in _terms(targets, fold, number, models)]
            if not terms:
                continue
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
            scorer = linear_map(self.vectors, weights.pop(fold), biases[fold])
            yield replace(scorer, blocks=(*scorer.blocks, *self._variation_blocks(targets, fold)))

    def _variation_blocks(self, targets: Sequence[StackedTarget], fold: int) -> Iterator[Block]:
        """One for each target that weighs the variation of posts in any fold."""
        first = 0
        for target in targets:
            if any(stack.variation_weights is not None for stack in target.stacks):
                weights = np.zeros((self._variation_input.width, target.n_scores), np.float32)
                if (fitted := target.stacks[fold].variation_weights) is not None:
                    weights[:] = fitted
                yield Block(self._variation_input, weights, first)
            first += target.n_scores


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
        outputs = slice(first, first := first + target.n_scores)
        regressions = _regressions(target.labels, target.splits.trains[fold])
        solutions, stack = target.solutions[view][target.columns(fold)], target.stacks[fold]
        for gains, pattern in zip(stack.gains, stack.patterns.astype(np.float32), strict=True):
            if len(used := np.flatnonzero(gains[models].any(axis=0) & pattern.any(axis=1))):
                yield _Term(
                    fold, outputs, regressions[used], solutions[used], gains[models, used], pattern[used]
                )


def _regressions(
    labels: TargetLabels, trains: np.ndarray, classes: Sequence[int] | None = None
) -> Regressions:
    columns = regression_labels(labels)
    return regressions_on(
        columns if classes is None else columns[:, classes], trains & ~np.isnan(labels.values)
    )


def _fit_view(view: View, targets: Sequence[TargetLabels], splits: Splits, *, with_cuts: bool) -> Solutions:
    """The solutions of every target, split and class, in that order. They may outgrow memory."""
    columns = [
        (target, split, k)
        for target, labels in enumerate(targets)
        for split in range(len(splits.trains))
        for k in range(regression_labels(labels).shape[1])
    ]
    shape = (len(view.priors), len(columns), view.vectors.n_users)
    with tempfile.TemporaryFile() as file:
        values = np.memmap(file, np.float32, "w+", shape=shape).transpose(0, 2, 1)
    biases = np.zeros(shape[:2])
    is_cut = [targets[target].is_numeric and k > 0 for target, _, k in columns]
    fitted = np.flatnonzero(with_cuts | ~np.array(is_cut))
    for strip in strips(len(fitted), view.strip_width):
        chosen = [columns[number] for number in fitted[strip]]
        parts = [
            _regressions(targets[target], splits.trains[split], [column[2] for column in classes])
            for (target, split), classes in groupby(chosen, key=lambda column: column[:2])
        ]
        solved = view.fit(joined(parts))
        values[:, :, fitted[strip]], biases[:, fitted[strip]] = solved.values, solved.biases
    return Solutions(values, biases)
