"""The default recipe: several views, each tuned by cross-validation, stacked and folded into one map."""

from dataclasses import dataclass

import numpy as np

from sociolect.settings.traits import LearningOptions
from sociolect.traits.assess.folds import Folds
from sociolect.traits.features.ngrams import BLOCKS
from sociolect.traits.fit.blending import fit_blend
from sociolect.traits.fit.corpus import Corpus, Fitted
from sociolect.traits.fit.views import TRUSTED, View, embedding_views, keyword_view, profile_view, svd_views
from sociolect.traits.labels import TargetLabels
from sociolect.traits.linear import CountInput, LinearMap, summed
from sociolect.vectors.gram import gram
from sociolect.vectors.weighting import fit_tfidf

MOST_FEATURES = 300_000  # In each block.
_NUMERIC_DOUBT = 10  # Weights on a standardised number are about a third of those on log odds.


@dataclass(frozen=True)
class Stack:
    """For each view, the chosen candidate and the matrix by which its scores join the sum."""

    picks: list[int]
    mixes: list[np.ndarray]
    bias: np.ndarray

    def scores(self, candidates: list[np.ndarray], users: np.ndarray) -> np.ndarray:
        parts = zip(candidates, self.picks, self.mixes, strict=True)
        return self.bias + sum(scores[pick, users] @ mix for scores, pick, mix in parts)

    def fold(self, maps: list[LinearMap]) -> LinearMap:
        mixed = [each.times(mix) for each, mix in zip(maps, self.mixes, strict=True)]
        return summed([*mixed, LinearMap((), self.bias)])


class StackedRecipe:
    """Holds the weighted vectors and their SVDs, which all targets share."""

    def __init__(self, corpus: Corpus, options: LearningOptions) -> None:
        self.corpus, self.options = corpus, options
        whole = corpus.whole
        self.sources = [
            CountInput(each) for each in fit_tfidf(whole.counts, BLOCKS, options.min_users, MOST_FEATURES)
        ]
        vectors = [source.vectors(whole) for source in self.sources]
        self.products = gram(*vectors)
        self.views = [
            *svd_views(
                "n-grams",
                list(zip(self.sources, vectors, strict=True)),
                self.products,
                options.rank,
                TRUSTED[1],
            ),
            keyword_view(self.sources[0].weighting, vectors[0], whole, options.rank),
            profile_view(self.sources[1], vectors[1]),
            *(embedding_views(whole) if whole.embeddings is not None else []),
        ]

    def views_of(self, outcomes: TargetLabels) -> list[View]:
        return self.views

    def fit(self, outcomes: TargetLabels, folds: Folds) -> Fitted:
        """Fit one target."""
        views = self.views_of(outcomes)
        tested, parts = folds.tested(outcomes.labelled), folds.splits(outcomes.labelled)
        lessons = [[view.learn(rest, outcomes.centred(rest)) for view in views] for rest, _ in parts]
        candidates = [np.zeros((len(view.choices), *outcomes.matrix.shape)) for view in views]
        for (_, held), learnt in zip(parts, lessons, strict=True):
            for view, lesson, scores in zip(views, learnt, candidates, strict=True):
                scores[:, held] = [lesson.scores(held, choice) for choice in view.choices]

        stack = fit_stack(views, candidates, outcomes, tested)
        choices = [view.choices[pick] for view, pick in zip(views, stack.picks, strict=True)]
        whole, excerpts, untouched = np.zeros((3, *outcomes.matrix.shape))
        whole[tested] = stack.scores(candidates, tested)
        for (rest, held), learnt in zip(folds.splits(tested), lessons, strict=True):
            untouched[held] = fit_stack(views, candidates, outcomes, rest).scores(candidates, held)
            scorer = stack.fold([lesson.folded(c) for lesson, c in zip(learnt, choices, strict=True)])
            excerpts[held] = scorer.scores(self.corpus.excerpts.take(held))

        labels = outcomes.centred(outcomes.labelled)
        scorer = stack.fold(
            [
                view.learn(outcomes.labelled, labels).bagged(choice, self.options.bags, self.options.seed)
                for view, choice in zip(views, choices, strict=True)
            ]
        )
        chosen = {
            view.name: {**choice, "share": share}
            for view, choice, share in zip(views, choices, _shares(stack, candidates, tested), strict=True)
        }
        return Fitted(scorer, whole, excerpts, untouched, chosen)


def fit_stack(
    views: list[View], candidates: list[np.ndarray], outcomes: TargetLabels, users: np.ndarray
) -> Stack:
    """Choose each view's candidate, and how much it counts, from the out-of-fold scores of `users`."""
    labels = outcomes.centred(users)
    picks, terms, patterns = [], [], []
    for every in candidates:
        scores = every[:, users]
        means = scores.mean(axis=1, keepdims=True)
        sizes = np.linalg.norm(scores - means, axis=(1, 2)).clip(1e-12)
        picks.append(int(np.argmax(np.einsum("cuk,uk->c", scores, labels) / sizes)))
        for pattern in _patterns(outcomes):
            term = (scores[picks[-1]] - means[picks[-1]]) @ pattern
            scale = outcomes.unit / max(float(term.std()), 1e-6)
            terms.append(term * scale)
            patterns.append((len(picks) - 1, pattern * scale, means[picks[-1], 0]))
    term_views = [views[number] for number, _, _ in patterns]
    doubt = _NUMERIC_DOUBT if outcomes.is_numeric else 1
    gains, offsets = fit_blend(
        np.stack(terms, axis=2),
        np.ones((len(users), 1)),
        outcomes,
        users,
        doubt * np.diag([view.doubt for view in term_views]),
        np.eye(1),
        baseline=outcomes.baseline(users),
        least_gain=np.array([view.least_weight for view in term_views]) / np.sqrt(doubt),
    )
    mixes = [np.zeros((labels.shape[1],) * 2) for _ in views]
    bias = outcomes.baseline(users) + offsets[0]
    for gain, (view_number, pattern, mean) in zip(gains, patterns, strict=True):
        mixes[view_number] += gain * pattern
        bias = bias - gain * mean @ pattern
    return Stack(picks, mixes, bias)


def _patterns(outcomes: TargetLabels) -> list[np.ndarray]:
    """Scores count as they are; for ordered classes, also by their trend from the first to the last."""
    n = outcomes.matrix.shape[1]
    if outcomes.target.kind != "ordered" or n < 3:
        return [np.eye(n)]
    places = np.arange(n) - (n - 1) / 2
    return [np.eye(n), np.outer(places, places)]


def _shares(stack: Stack, candidates: list[np.ndarray], users: np.ndarray) -> list[float]:
    """How much of the stacked scores' spread each view brings."""
    parts = zip(candidates, stack.picks, stack.mixes, strict=True)
    spreads = np.array([(scores[pick, users] @ mix).std(axis=0).sum() for scores, pick, mix in parts])
    return (spreads / max(spreads.sum(), 1e-12)).round(3).tolist()
