"""Real scores for the trials of `bench_estimate_accuracy`, from a model that is cheap to refit.

The tf-idf vectors of a corpus and their Gram matrix are computed once, without labels. Each trial then draws
its own training users, fits kernel ridge regression in five folds and calibrates on the out-of-fold scores.
As in the product, other users are scored by the mean of the five fold models.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.feature_extraction.text import TfidfVectorizer

from tests.benchmarks.harness import WORK, corpora

FOLDS, PENALTY = 5, 1.0


@dataclass(frozen=True)
class Corpus:
    labels: pd.DataFrame
    words: np.ndarray
    gram: np.ndarray


def load_corpus(name):
    """All of a corpus's users, from both of its splits."""
    folder, kept = corpora() / name, WORK / "estimate" / name
    labels = pd.concat(
        [pd.read_csv(folder / f"{split}-labels.csv", dtype={"user_id": str}) for split in ("train", "test")]
    ).set_index("user_id")
    if not (kept / "gram.npy").exists():
        posts = pd.concat([pd.read_parquet(folder / f"{split}.parquet") for split in ("train", "test")])
        texts = posts.groupby("user_id").text.agg(" ".join)[labels.index]
        tfidf = TfidfVectorizer(
            token_pattern=r"\w+|[^\w\s]", sublinear_tf=True, max_features=15_000, dtype=np.float32
        )
        vectors = tfidf.fit_transform(texts).toarray()
        vectors -= vectors.mean(axis=0)
        kept.mkdir(parents=True, exist_ok=True)
        np.save(kept / "words.npy", [len(text.split()) for text in texts])
        np.save(kept / "gram.npy", vectors @ vectors.T)
    return Corpus(labels, np.load(kept / "words.npy"), np.load(kept / "gram.npy", mmap_mode="r"))


def ridge_scores(gram, training, outcomes):
    """Everyone's scores: out of fold for `training`, whose `outcomes` are users x outputs."""
    rows = np.asarray(gram[training])
    fold_of = np.arange(len(training)) % FOLDS
    weights, means = np.zeros((FOLDS, *outcomes.shape), np.float32), []
    for fold in range(FOLDS):
        rest = np.flatnonzero(fold_of != fold)
        kernel = rows[np.ix_(rest, training[rest])] + PENALTY * np.eye(len(rest), dtype=np.float32)
        means.append(outcomes[rest].mean(axis=0))
        weights[fold, rest] = cho_solve(cho_factor(kernel), outcomes[rest] - means[-1])
    by_fold = rows.T @ weights
    scores = by_fold.mean(axis=0)
    scores[training] = by_fold[fold_of, training]
    return scores.astype(np.float64)


def calibrated_values(scores, training, values):
    """A straight line, fitted to the training users and cut to their range."""
    line = np.polyfit(scores[training, 0], values, 1)
    return np.polyval(line, scores).clip(values.min(), values.max())


def calibrated_probabilities(scores, training, codes):
    """Temperature scaling with an offset for each class, fitted to the training users."""
    scores = scores / scores[training].std()
    indicators = np.eye(scores.shape[1])[codes]

    def loss(parameters):
        logs = log_softmax(parameters[0] * scores[training] + parameters[1:], axis=1)
        errors = np.exp(logs) - indicators
        return -(logs * indicators).sum(), np.append((errors * scores[training]).sum(), errors.sum(axis=0))

    found = minimize(loss, np.zeros(1 + scores.shape[1]), jac=True, method="L-BFGS-B").x
    return softmax(found[0] * scores + found[1:], axis=1)
