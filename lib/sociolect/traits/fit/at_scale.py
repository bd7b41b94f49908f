"""The default recipe for more users than the driver can hold: the same views, fitted by passes on executors.

Only some held-out users are on the driver. Every regression is solved twice in the same passes: without
them, to tune, stack, judge and calibrate on them; and with them, for the model.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from sociolect.errors import DataError
from sociolect.runtime.progress import say
from sociolect.settings.traits import LearningOptions
from sociolect.traits.features.ngrams import BLOCKS, RANGES
from sociolect.traits.features.users import UserFeatures
from sociolect.traits.fit import passes as steps
from sociolect.traits.fit import views
from sociolect.traits.fit.corpus import Corpus
from sociolect.traits.fit.lanczos import Lanczos
from sociolect.traits.fit.passes import Lookalikes, Passes, Problem
from sociolect.traits.fit.stacking import MOST_FEATURES, StackedRecipe
from sociolect.traits.fit.views import Choice, Lesson, View
from sociolect.traits.labels import TargetLabels
from sociolect.traits.linear import Block, CountInput, Input, LinearMap
from sociolect.vectors.gram import gram
from sociolect.vectors.weighting import fit_tfidf, tfidf_from_frequencies

STEPS = 16
_CHOICES = tuple(
    {"rank": r, "penalty": p} for r, p in product((STEPS // 2, STEPS), (0.1, 0.3, 1.0, 3.0, 10.0))
)
_RARE = 5  # Word pairs that at most so many held-out users have are the ones that give a person away.


@dataclass(frozen=True)
class Population:
    """All of a language's labelled users, of whom `held` are in the corpus on the driver."""

    passes: Passes
    targets: list[TargetLabels]
    held: np.ndarray
    kept_apart: np.ndarray
    """Marks the held-out users, and those in one group with any of them."""


@dataclass(frozen=True)
class _Solved:
    """A problem, with the directions that its passes found."""

    sources: Sequence[Input]
    lanczos: Lanczos
    means: np.ndarray
    evidence: UserFeatures


class _LanczosLesson:
    def __init__(self, solved: _Solved, columns: slice) -> None:
        self.solved, self.columns = solved, columns
        blocks = [source.vectors(solved.evidence) for source in solved.sources]
        self.widths = [block.shape[1] for block in blocks]
        self.directions = solved.lanczos.directions[columns]
        self.origins = np.einsum("csf,fc->cs", self.directions, solved.means[:, columns])
        self.coordinates = (
            np.stack([steps.project(blocks, each.T) for each in self.directions], 1) - self.origins
        )

    def scores(self, users: np.ndarray, choice: Choice) -> np.ndarray:
        return np.einsum("ucs,cs->uc", self.coordinates[users, :, : choice["rank"]], self._slopes(choice))

    def folded(self, choice: Choice) -> LinearMap:
        slopes, rank = self._slopes(choice), choice["rank"]
        weights = np.column_stack(
            [slope @ each[:rank] for slope, each in zip(slopes, self.directions, strict=True)]
        )
        blocks = map(Block, self.solved.sources, np.split(weights, np.cumsum(self.widths[:-1])))
        return LinearMap(tuple(blocks), -(self.origins[:, :rank] * slopes).sum(axis=1))

    def bagged(self, choice: Choice, bags: int, seed: int) -> LinearMap:
        return self.folded(choice)

    def _slopes(self, choice: Choice) -> np.ndarray:
        # Each source's vectors have about unit length.
        return self.solved.lanczos.slopes(self.columns, choice["rank"], choice["penalty"] * len(self.widths))


class RecipeAtScale(StackedRecipe):
    def __init__(self, corpus: Corpus, options: LearningOptions, population: Population) -> None:
        self.corpus, self.options, held = corpus, options, corpus.whole
        users_with, alike = population.passes(
            steps.count_users, _lookalikes(held, len(population.kept_apart))
        )
        apart = population.kept_apart | ((alike > 0) & (options.group == "auto"))
        if any(apart[outcomes.labelled].mean() > 0.9 for outcomes in population.targets):
            raise DataError(
                f"With --group {options.group}, nearly everyone is in a group with a held-out user, which leaves "
                "too few to learn from. Choose another --group, or none."
            )
        if extra := int(apart.sum()) - len(population.held):
            say(f"{extra:,} more users are kept out of the tested model, as each may be a held-out person")
        self.sources = [
            CountInput(each)
            for each in tfidf_from_frequencies(
                users_with, len(apart), BLOCKS, options.min_users, MOST_FEATURES
            )
        ]
        self.products = gram(*(source.vectors(held) for source in self.sources))

        labels, masks, spans = _columns(population.targets, ~apart)
        words, _, pairs, pair_sums = population.passes(
            steps.count_members, Problem(self.sources[:2], labels, masks)
        )
        problems = [Problem(self.sources, labels, masks)]
        for tested, final in spans:
            keywords = views.keyword_input(self.sources[0].weighting, _member_counts(words, tested))
            problems.append(
                Problem([keywords], *(each[:, tested.start : final.stop] for each in (labels, masks)))
            )
        if held.embeddings is not None:
            problems.append(Problem([views.embedding_input(held)], labels, masks))
        solved = _solve(population.passes, problems, held)

        self._views, vectors, mean = {}, self.sources[1].vectors(held), pair_sums / len(apart)
        for k, (outcomes, both) in enumerate(zip(population.targets, spans, strict=True)):
            n, own = len(outcomes.take(population.held).labelled), [_shifted(s, both[0].start) for s in both]
            profiles = [
                views.profile_lesson(self.sources[1], vectors, _member_counts(pairs, s), mean) for s in both
            ]
            self._views[outcomes.target.name] = [
                _view("n-grams", [_LanczosLesson(solved[0], s) for s in both], n, _CHOICES, *views.TRUSTED),
                _view(
                    "keywords", [_LanczosLesson(solved[1 + k], s) for s in own], n, _CHOICES, views.DOUBTED
                ),
                _view("second-order attributes", profiles, n, ({},), views.MUCH_DOUBTED, -np.inf),
                *(
                    _view("embeddings", [_LanczosLesson(each, s) for s in both], n, _CHOICES, views.DOUBTED)
                    for each in solved[1 + len(spans) :]
                ),
            ]

    def views_of(self, outcomes: TargetLabels) -> list[View]:
        return self._views[outcomes.target.name]


def _view(
    name: str, lessons: Sequence[Lesson], n_held: int, choices: tuple[Choice, ...], *trust: float
) -> View:
    """A view that has learnt already: without any held-out user for a fold, and with them all for the model."""
    return View(name, lambda users, _: lessons[len(users) == n_held], choices, *trust)


def _lookalikes(held: UserFeatures, n_users: int) -> Lookalikes:
    """A lookalike shares far more rare word pairs with a held-out user than any other held-out user does."""
    [weighting] = fit_tfidf(held.counts, [RANGES["word pairs"]], 1)
    rare = np.bincount(held.counts.indices)[weighting.columns] <= _RARE
    scales = np.append(weighting.scales[:-1][rare], weighting.scales[-1])
    source = CountInput(replace(weighting, columns=weighting.columns[rare], scales=scales))
    vectors = source.vectors(held)
    products = gram(vectors)
    np.fill_diagonal(products, 0)
    nearest = products.max(axis=1)
    return Lookalikes(
        source, vectors.T.tocsr(), 2.5 * np.maximum(nearest, max(np.median(nearest), 0.01)), n_users
    )


def _columns(
    targets: list[TargetLabels], free: np.ndarray
) -> tuple[np.ndarray, np.ndarray, list[list[slice]]]:
    """Centred labels and masks, and each target's two spans of columns: for the `free` users, and for all."""
    labels, masks, spans, end = [], [], [], 0
    for outcomes in targets:
        width = outcomes.matrix.shape[1]
        for users in (outcomes.labelled[free[outcomes.labelled]], outcomes.labelled):
            labels.append(np.zeros((len(free), width), np.float32))
            masks.append(np.zeros((len(free), width), bool))
            labels[-1][users], masks[-1][users] = outcomes.centred(users), True
        spans.append([slice(end, end + width), slice(end + width, end + 2 * width)])
        end += 2 * width
    return np.hstack(labels), np.hstack(masks), spans


def _member_counts(counts: np.ndarray, span: slice) -> np.ndarray:
    return np.column_stack([counts[:, span], counts[:, counts.shape[1] // 2 + span.start]])


def _shifted(span: slice, by: int) -> slice:
    return slice(span.start - by, span.stop - by)


def _solve(passes: Passes, problems: list[Problem], held: UserFeatures) -> list[_Solved]:
    solved, sizes = [], [problem.masks.sum(axis=0).clip(1).astype(np.float32) for problem in problems]
    for problem, sums, size in zip(problems, passes(steps.sum_labels, problems), sizes, strict=True):
        start, totals = np.hsplit(sums, 2)
        solved.append(_Solved(problem.sources, Lanczos(start, STEPS), totals / size, held))
    for step in range(STEPS):
        say(f"pass {step + 1} of {STEPS}")
        directions = [each.lanczos.latest() for each in solved]
        products = passes(steps.multiply, problems, directions)
        for each, columns, uncentred, size in zip(solved, directions, products, sizes, strict=True):
            offsets = (each.means * columns).sum(axis=0, dtype=np.float64).astype(np.float32)
            each.lanczos.advance(uncentred - each.means * (size * offsets))
    return solved
