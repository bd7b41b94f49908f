"""The ways in which the default recipe looks at users. Each gives candidate scores for held-out users."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Protocol

import numpy as np
from scipy.sparse import csc_array, csr_array
from sklearn.ensemble import BaggingRegressor
from sklearn.linear_model import Ridge

from sociolect.traits.features.users import UserFeatures
from sociolect.traits.fit.svd import Basis, fit_basis
from sociolect.traits.linear import Block, CountInput, EmbeddingInput, Input, LinearMap
from sociolect.vectors.gram import gram
from sociolect.vectors.weighting import Weighting

PENALTIES = (0.01, 0.1, 0.3, 1.0, 3.0)
_KEYWORD_RANK = 256
_KEYWORD_SMOOTHING, _PROFILE_SMOOTHING = 10.0, 2.0  # Imagined users who use a word as everyone does.
DOUBTED, MUCH_DOUBTED = 4.0, 20.0
TRUSTED = (0.4, 0.15)
"""The doubt and the least weight of the main view, which points the right way even if few users cannot show it."""
Choice = dict[str, Any]


class Lesson(Protocol):
    """What a view has learnt from some users' centred labels."""

    def scores(self, users: np.ndarray, choice: Choice) -> np.ndarray: ...

    def folded(self, choice: Choice) -> LinearMap: ...

    def bagged(self, choice: Choice, bags: int, seed: int) -> LinearMap: ...


@dataclass(frozen=True)
class View:
    """`learn` takes users and their centred labels; cross-validation picks one of `choices`."""

    name: str
    learn: Callable[[np.ndarray, np.ndarray], Lesson]
    choices: tuple[Choice, ...]
    doubt: float
    """How much evidence it takes for this view to count: the penalty on its weight in the stack."""
    least_weight: float = 0.0


@dataclass(frozen=True)
class RidgeLesson:
    """Ridge regressions on an SVD, whose orthogonal coordinates give every rank and penalty in closed form."""

    inputs: Sequence[tuple[Input, csc_array | np.ndarray]]
    basis: Basis
    labels: np.ndarray

    def scores(self, users: np.ndarray, choice: Choice) -> np.ndarray:
        slopes = self._slopes(choice)
        return self.basis.coordinates[users, : len(slopes)] @ slopes

    def folded(self, choice: Choice) -> LinearMap:
        return self.basis.fold(self.inputs, self._slopes(choice))

    def ensemble(self, choice: Choice, bags: int, seed: int) -> BaggingRegressor:
        """Each member sees four fifths of the users, like the models that calibration measured."""
        ridge = Ridge(choice["penalty"] * self.basis.unit, solver="cholesky")
        ensemble = BaggingRegressor(ridge, bags, max_samples=0.8, bootstrap=False, random_state=seed)
        coordinates = self.basis.coordinates[self.basis.users, : choice["rank"]].astype(np.float64)
        return ensemble.fit(coordinates, self.labels.squeeze())

    def bagged(self, choice: Choice, bags: int, seed: int) -> LinearMap:
        if not len(self.basis.variances):  # All users look alike in this view.
            return self.folded(choice)
        slopes, intercepts = mean_member(self.ensemble(choice, bags, seed).estimators_)
        folded = self.basis.fold(self.inputs, slopes)
        return replace(folded, bias=folded.bias + intercepts)

    def _slopes(self, choice: Choice) -> np.ndarray:
        rank, basis = choice["rank"], self.basis
        labels = np.zeros((len(basis.coordinates), self.labels.shape[1]), np.float32)
        labels[basis.users] = self.labels
        shrunk = basis.variances[:rank, None] + choice["penalty"] * basis.unit
        return basis.coordinates[:, :rank].T @ labels / shrunk


def mean_member(members: Sequence[Any]) -> tuple[np.ndarray, np.ndarray]:
    """The slopes (inputs x scores) and intercepts of the mean of scikit-learn's linear models."""
    slopes = np.mean([np.atleast_2d(member.coef_).T for member in members], axis=0)
    return slopes, np.mean([np.atleast_1d(member.intercept_) for member in members], axis=0)


@dataclass(frozen=True)
class ProfileLesson:
    """Second-order attributes: a user's score for a class is how much their features lean toward it."""

    source: Input
    vectors: csr_array
    leanings: np.ndarray
    bias: np.ndarray

    def scores(self, users: np.ndarray, choice: Choice) -> np.ndarray:
        return self.vectors[users] @ self.leanings + self.bias

    def folded(self, choice: Choice) -> LinearMap:
        return LinearMap((Block(self.source, self.leanings),), self.bias)

    def bagged(self, choice: Choice, bags: int, seed: int) -> LinearMap:
        return self.folded(choice)


def svd_views(
    name: str,
    inputs: Sequence[tuple[Input, csc_array | np.ndarray]],
    products: np.ndarray,
    rank: int,
    least_weight: float = 0.0,
) -> list[View]:
    """A broad and a fine view of one SVD, which targets with the same labelled users share."""
    bases: dict[bytes, Basis] = {}

    def learn(users: np.ndarray, labels: np.ndarray) -> Lesson:
        if users.tobytes() not in bases:
            if len(bases) > 24:  # Enough for one target's folds.
                del bases[next(iter(bases))]
            bases[users.tobytes()] = fit_basis(products, users, rank)
        return RidgeLesson(inputs, bases[users.tobytes()], labels)

    top = min(rank, len(products))
    return [
        View(f"{name}, broad", learn, _choices(top // 16, top // 8, top // 4), DOUBTED),
        View(f"{name}, fine", learn, _choices(top // 2, top), TRUSTED[0], least_weight),
    ]


def embedding_views(evidence: UserFeatures) -> list[View]:
    """Views of the users' embeddings."""
    source = embedding_input(evidence)
    vectors = source.vectors(evidence)
    return svd_views("embeddings", [(source, vectors)], vectors @ vectors.T, vectors.shape[1])


def keyword_view(words: Weighting, vectors: csr_array, evidence: UserFeatures, rank: int) -> View:
    """An SVD of which words each user has used, weighted by how well each word tells the labels apart."""
    used, top = presence(vectors), min(rank, _KEYWORD_RANK, len(evidence))

    def learn(users: np.ndarray, labels: np.ndarray) -> Lesson:
        source = keyword_input(words, _member_counts(used, users, labels))
        weighted = source.vectors(evidence)
        return RidgeLesson([(source, weighted)], fit_basis(gram(weighted), users, top), labels)

    return View("keywords", learn, _choices(top // 4, top // 2, top), DOUBTED)


def profile_view(source: Input, vectors: csr_array) -> View:
    """Second-order attributes. They often help by being subtracted, as they echo what other views overrate."""
    used = presence(vectors)

    def learn(users: np.ndarray, labels: np.ndarray) -> Lesson:
        mean = vectors.T @ (np.bincount(users, minlength=vectors.shape[0]) / len(users)).astype(np.float32)
        return profile_lesson(source, vectors, _member_counts(used, users, labels), mean)

    # With few users, a negative weight would only learn that each fold lacks what the others have.
    least_weight = -np.inf if vectors.shape[0] >= 500 else 0.0
    return View("second-order attributes", learn, ({},), MUCH_DOUBTED, least_weight)


def embedding_input(evidence: UserFeatures) -> EmbeddingInput:
    assert evidence.embeddings is not None
    mean, spread = evidence.embeddings.mean(axis=0), evidence.embeddings.std(axis=0)
    scales = np.divide(len(mean) ** -0.5, spread, out=np.zeros_like(spread), where=spread > 0)
    return EmbeddingInput(mean, scales, max(float(np.quantile(evidence.words, 0.25)), 1.0))


def keyword_input(words: Weighting, member_counts: np.ndarray) -> CountInput:
    strength = np.linalg.norm(_leanings(member_counts, _KEYWORD_SMOOTHING), axis=1)
    return CountInput(replace(words, scales=np.append(strength, np.float32(0)), counting="binary"))


def profile_lesson(source: Input, vectors: csr_array, member_counts: np.ndarray, mean: np.ndarray) -> Lesson:
    leanings = _leanings(member_counts, _PROFILE_SMOOTHING)
    return ProfileLesson(source, vectors, leanings, -mean @ leanings)


def _choices(*ranks: int) -> tuple[Choice, ...]:
    distinct = sorted({max(rank, 1) for rank in ranks})
    return tuple({"rank": rank, "penalty": penalty} for rank, penalty in product(distinct, PENALTIES))


def presence(vectors: csr_array) -> csr_array:
    return csr_array((np.ones_like(vectors.data), vectors.indices, vectors.indptr), shape=vectors.shape)


def _member_counts(used: csr_array, users: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each feature: how many of its users are in each class, and last how many it has.

    A numeric target counts as one class, that of the users above the mean.
    """
    members = np.zeros((used.shape[0], labels.shape[1] + 1), np.float32)
    members[users] = np.column_stack([labels > 0, np.ones(len(users))])
    return used.T @ members


def _leanings(member_counts: np.ndarray, smoothing: float) -> np.ndarray:
    """For each feature and class, the log odds ratio of the class among the feature's users."""
    inside, everyone = member_counts[:, :-1], member_counts[:, -1:]
    share = ((inside.sum(axis=0, dtype=float) + 1) / (everyone.sum(dtype=float) + 2)).astype(np.float32)
    return np.log((inside / share + smoothing) / ((everyone - inside) / (1 - share) + smoothing))
