"""Do the intervals of `estimate` hold the truth, and is its error as small as that of QuaPy's methods?

`python -m tests.benchmarks.bench_estimate_accuracy [TRIALS]`. Each trial redraws the training users, refits
the model of `bench_estimate_scores` and its calibration, draws a true share or mean, and draws the population
from the other users. Errors are compared on the trials in which `estimate` does not decline.
"""

import sys
import warnings
from collections import defaultdict

import numpy as np
import pandas as pd
from quapy.method.aggregative import ACC, EMQ, PACC, KDEyML
from sklearn.linear_model import LogisticRegression

from sociolect.analysis.estimates.label_shift import Sample, estimate_shift
from sociolect.traits.assess.reference import Predictions, fit_reference
from tests.benchmarks.bench_estimate_scores import (
    calibrated_probabilities,
    calibrated_values,
    load_corpus,
    ridge_scores,
)
from tests.benchmarks.harness import markdown

TRAINING, POPULATION = 1500, 500
PEERS = {"ACC": ACC, "PACC": PACC, "EMQ": EMQ, "KDEy": KDEyML}


def real_trials(name, targets, trials):
    """For each trial and target: its name, and everyone's labels, predictions and words; the training users."""
    corpus = load_corpus(name)
    columns = corpus.labels.assign(technology=corpus.labels.get("industry") == "Technology")
    labels = {
        t: columns[t].to_numpy(float) if t == "age" else pd.factorize(columns[t], sort=True)[0]
        for t in targets
    }
    outcomes = [y[:, None] if y.dtype == float else np.eye(y.max() + 1)[y] for y in labels.values()]
    ends = np.cumsum([each.shape[1] for each in outcomes])[:-1]
    for trial in range(trials):
        training = np.random.default_rng(trial).permutation(len(columns))[:TRAINING]
        scores = ridge_scores(corpus.gram, training, np.hstack(outcomes)[training])
        for (target, y), own in zip(labels.items(), np.split(scores, ends, axis=1), strict=True):
            calibrated = calibrated_values if y.dtype == float else calibrated_probabilities
            yield f"{name} {target}", y, calibrated(own, training, y[training]), corpus.words, training


def made_up_trials(trials):
    """Weak models, fitted to 400 users on 30 noisy features of which each says a little."""
    training = np.arange(400)
    for trial in range(trials):
        random = np.random.default_rng(trial)
        for name, y in (("class", random.integers(2, size=4000)), ("number", random.normal(50, 15, 4000))):
            features = random.normal(size=(4000, 30)) + 0.07 * ((y - y.mean()) / y.std())[:, None]
            outcomes = y[:, None] if name == "number" else np.eye(2)[y]
            scores = ridge_scores(features[training] @ features.T / 400, training, outcomes[training])
            calibrated = calibrated_values if name == "number" else calibrated_probabilities
            yield (
                f"weak made-up {name}",
                y,
                calibrated(scores, training, y[training]),
                np.full(4000, 500),
                training,
            )


def shifted_population(labels, training, random):
    """Users who were not trained on, drawn without replacement so that their share or mean has moved."""
    others = np.setdiff1d(np.arange(len(labels)), training)
    known = labels[others]
    if labels.dtype == float:
        weights = np.exp(random.uniform(-1.5, 1) * (known - known.mean()) / known.std())
    else:
        usual = np.bincount(known) / len(known)
        rare = usual.min() < 0.1
        shares = random.dirichlet([4, 1] if rare else np.ones(len(usual)))
        weights = (shares / usual)[known]
    return others[np.argsort(random.exponential(size=len(others)) / weights)[:POPULATION]]


def peers_estimates(predicted, labels, population):
    for name, method in PEERS.items():
        classifier = LogisticRegression()
        classifier.classes_ = np.arange(predicted.shape[1])
        peer = method(classifier, fit_classifier=False)
        peer.train_prevalence = np.bincount(labels) / len(labels)
        hard = name == "ACC"
        peer.aggregation_fit(predicted.argmax(axis=1) if hard else predicted, labels)
        yield name, peer.aggregate(population.argmax(axis=1) if hard else population)


def measure(labels, predicted, words, training, random):
    """One trial's figures; None if `estimate` declines."""
    users = shifted_population(labels, training, random)
    reference = fit_reference(Predictions(predicted[training], words[training], labels[training], training))
    by_band = np.bincount(reference.bands(words[users]), minlength=len(reference.from_words))
    found = estimate_shift(reference, Sample(by_band, reference.basis.apply(predicted[users]).mean(axis=0)))
    if (found.status != "ok").any():
        return None
    is_numeric = labels.dtype == float
    outcomes = labels[:, None] if is_numeric else np.eye(predicted.shape[1])[labels]
    truth = outcomes[users].mean(axis=0)
    estimates = {"estimate": found.value, "plain": predicted[users].mean(axis=0)}
    if not is_numeric:
        estimates |= dict(peers_estimates(predicted[training], labels[training], predicted[users]))
    return {name: np.abs(value - truth).mean() for name, value in estimates.items()} | {
        "held": ((found.low <= truth) & (truth <= found.high)).mean(),
        "shift": np.abs(truth - outcomes[training].mean(axis=0)).mean(),
    }


def main(trials=200):
    warnings.simplefilter("ignore")
    results, random = defaultdict(list), np.random.default_rng(0)
    for source in (
        real_trials("pan17-en", ["gender", "variety"], trials),
        real_trials("blogs", ["gender", "age", "technology"], trials),
        made_up_trials(trials),
    ):
        for name, *trial in source:
            results[name].append(measure(*trial, random))
    rows = []
    for name, outcomes in results.items():
        given = pd.DataFrame(filter(None, outcomes))
        means, large = given.mean(), given[given["shift"] > given["shift"].quantile(2 / 3)].mean()
        errors = [f"{means[each]:.4f}" if each in means else None for each in ("estimate", *PEERS, "plain")]
        rows.append([name, len(given), f"{means.held:.1%}", *errors, f"{large.estimate / large.plain:.2f}"])
    header = [
        "Target",
        f"Given, of {trials}",
        "Held",
        "Error",
        *PEERS,
        "Plain mean",
        "Large shifts: error / plain",
    ]
    print(markdown(header, rows))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
