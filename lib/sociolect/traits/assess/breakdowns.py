"""A target's results by confidence, by subgroup and by amount of text."""

from collections.abc import Sequence

import numpy as np

from sociolect.tables import SMALLEST_GROUP
from sociolect.traits.assess.calibration import Trials
from sociolect.traits.assess.figures import ReliabilityBin, Subgroup, WordBand
from sociolect.traits.assess.metrics import mean_interval, share_metric
from sociolect.traits.labels import TargetLabels


class Breakdowns:
    """Of calibrated `trials`, with intervals that allow for `groups`, which has one for each user."""

    def __init__(self, trials: Trials, labels: TargetLabels, groups: np.ndarray) -> None:
        self.trials, self.labels = trials, labels
        self.truth = labels.values[trials.users]
        self.groups = groups[trials.users]
        self.predicted = trials.scores[:, 0] if labels.is_numeric else trials.scores.argmax(axis=1)

    def reliability(self) -> tuple[ReliabilityBin, ...]:
        """Whole users, in up to ten equal bins of confidence or of predicted value."""
        predicted = self.labels.predictions(self.trials.scores).max(axis=1)
        whole = np.flatnonzero(self.trials.is_whole)
        ordered = whole[np.argsort(predicted[whole], kind="stable")]
        bins = []
        for rows in np.array_split(ordered, np.clip(len(whole) // SMALLEST_GROUP, 1, 10)):
            if self.labels.is_numeric:
                observed = float(self.truth[rows].mean())
                interval = mean_interval(self.truth[rows], self.groups[rows])
            else:
                observed, interval = self._result(rows)
            bins.append(ReliabilityBin(len(rows), float(predicted[rows].mean()), observed, interval))
        return tuple(bins)

    def subgroups(self, targets: Sequence[TargetLabels]) -> tuple[Subgroup, ...]:
        """Whole users, by thirds of text and within each class of each target. Small groups are left out."""
        words, whole = self.trials.words, self.trials.is_whole
        thirds = np.searchsorted(np.quantile(words[whole], [1 / 3, 2 / 3]), words)
        members = {("text", name): thirds == k for k, name in enumerate(("least", "middle", "most"))}
        for other in targets:
            for k, name in enumerate(other.target.classes):
                members[other.target.name, name] = other.values[self.trials.users] == k
        return tuple(
            Subgroup(by, name, n, *self._result(rows & whole))
            for (by, name), rows in members.items()
            if (n := int((rows & whole).sum())) >= SMALLEST_GROUP
        )

    def curve(self) -> tuple[WordBand, ...]:
        """All trials, in bands of words that double, merged until each has enough."""
        words = self.trials.words
        enough, edges = max(3 * SMALLEST_GROUP, len(words) // 20), [0]
        for edge in (2**power for power in range(1, 24)):
            if ((words >= edges[-1]) & (words < edge)).sum() >= enough and (words >= edge).sum() >= enough:
                edges.append(edge)
        band_of, bands = np.searchsorted(edges, words, side="right") - 1, []
        for band, edge in enumerate(edges):
            rows = band_of == band
            value, interval = self._result(rows)
            median = float(np.median(words[rows]))
            bands.append(WordBand(edge, median, int(rows.sum()), value, self._baseline(rows), interval))
        return tuple(bands)

    def _result(self, rows: np.ndarray) -> tuple[float, tuple[float, float]]:
        """The accuracy or RMSE of some trials, and its interval."""
        if not self.labels.is_numeric:
            accuracy = share_metric(self.predicted[rows] == self.truth[rows], self.groups[rows])
            return accuracy.value, (accuracy.low, accuracy.high)
        squared_errors = np.square(self.predicted[rows] - self.truth[rows])
        low, high = mean_interval(squared_errors, self.groups[rows])
        return float(squared_errors.mean()) ** 0.5, (max(low, 0) ** 0.5, high**0.5)

    def _baseline(self, among: np.ndarray) -> float:
        truth = self.truth[among]
        return float(
            truth.std() if self.labels.is_numeric else np.bincount(truth.astype(int)).max() / len(truth)
        )
