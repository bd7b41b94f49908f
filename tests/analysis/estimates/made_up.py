"""Made-up models: a user's score is their label's signal, scaled by their words, plus noise."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from sociolect.analysis.estimates.label_shift import Sample, estimate_shift
from sociolect.traits.assess.reference import Predictions, fit_reference


@dataclass(frozen=True)
class World:
    prior: tuple[float, ...] = (0.5, 0.5)
    """The training users' class shares; empty for a number."""
    signal: float = 1.2
    sharpness: float = 1.0
    """Above one, the model is overconfident."""

    def users(self, random, labels, words=1000):
        words = np.broadcast_to(words, len(labels))
        strength = (self.signal * np.sqrt(words / (words + 200)))[:, None]
        if self.prior:
            scores = strength * np.eye(len(self.prior))[labels] + random.normal(
                size=(len(labels), len(self.prior))
            )
            predicted = softmax(self.sharpness * strength * scores + np.log(self.prior), axis=1)
        else:
            scores = strength * (labels[:, None] - 50) / 15 + random.normal(size=(len(labels), 1))
            predicted = 50 + 15 * scores * strength / (1 + strength**2)
        return Predictions(predicted, words, labels, np.arange(len(labels)))

    def labels(self, random, size, shifted=None):
        if self.prior:
            return random.choice(len(self.prior), size, p=self.prior if shifted is None else shifted)
        return random.normal(shifted or 50, 15, size)

    def reference(self, random, size=1000):
        labels = self.labels(random, size)
        excerpts = self.users(random, labels, np.exp(random.uniform(2, 6.5, size)).astype(int))
        return fit_reference(self.users(random, labels), excerpts)

    def truth(self, users):
        return (
            np.eye(len(self.prior))[users.labels].mean(axis=0)
            if self.prior
            else users.labels.mean(keepdims=True)
        )


def estimated(reference, users):
    by_band = np.bincount(reference.bands(users.words), minlength=len(reference.from_words))
    return estimate_shift(reference, Sample(by_band, reference.basis.apply(users.predicted).mean(axis=0)))
