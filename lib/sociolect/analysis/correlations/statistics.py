"""From sums to partial correlations, their intervals and their tests."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import special

from sociolect.analysis.correlations.samples import TestedUsers
from sociolect.analysis.correlations.sums import Sums
from sociolect.settings.words import Correction
from sociolect.tables import column

ALPHA = 0.05
"""A feature is significant if its q is less."""
_NEGLIGIBLE = 1e-11  # Of a feature's sum of squares: what the controls leave of it is rounding.

CORRELATIONS = pa.schema(
    [
        column("target", pa.string(), "The target"),
        column("class", pa.string(), "The class that is coded 1 against 0; null for a numeric target"),
        column("feature", pa.string(), "A token, tokens joined by spaces, or a dictionary's category"),
        column("n", pa.int64(), "Users who were tested"),
        column("n_users", pa.int64(), "Those of them who use the feature"),
        column(
            "r",
            pa.float64(),
            "The partial correlation of the feature's share of a user's words with the target",
        ),
        column("low", pa.float64(), "The lower end of a 95% interval for r"),
        column("high", pa.float64(), "The upper end"),
        column("p", pa.float64(), "The two-sided p-value of the t-test"),
        column(
            "q",
            pa.float64(),
            "p, or p_robust where there is one, corrected over the target's rows in this language",
        ),
        column(
            "p_robust", pa.float64(), "A more cautious p-value where the t-test would mislead; otherwise null"
        ),
        column("lang", pa.string(), "The users' language"),
    ]
)


@dataclass(frozen=True)
class TargetFindings:
    """One target in one language. `table` is in `CORRELATIONS`, by class and then by falling r."""

    lang: str
    target: str
    controls: tuple[str, ...]
    classes: tuple[str | None, ...]
    n: int
    n_features: int
    is_robust: bool
    is_mirrored: bool
    table: pa.Table

    @property
    def significant(self) -> pa.Table:
        return self.table.filter(pc.field("q") < ALPHA)

    @property
    def n_significant(self) -> int:
        """Features that are significant for any class."""
        return len(self.significant["feature"].unique())


def examine(
    sample: TestedUsers, features: pa.Array, sums: Sums, are_counts: bool, correction: Correction
) -> TargetFindings:
    """Test each feature that enough of the sample use, and whose share varies given the controls.

    `are_counts` says that the features are shares of words, and not weighted scores.
    """
    spread = sums.xx - np.square(sums.x_basis).sum(axis=1, keepdims=True)
    kept = np.flatnonzero((sums.n_users >= sample.least_users) & (spread > _NEGLIGIBLE * sums.xx)[:, 0])
    df = sample.degrees_of_freedom
    r = (sums.xe[kept] / np.sqrt(spread[kept])).clip(-1, 1)
    with np.errstate(divide="ignore"):
        t, fisher_z = r * np.sqrt(df / (1 - r**2)), np.arctanh(r)
    p = 2 * special.stdtr(df, -abs(t))
    q = _corrected(p, correction, sample.is_mirrored)

    variance = _sandwich_variance(sums, sample.n)[kept]
    if are_counts:
        variance = np.maximum(variance, _binomial_variance(sums, sample)[kept])
    p_robust = np.maximum(p, 2 * special.ndtr(-abs(sums.xe[kept]) / np.sqrt(variance)))
    q_robust = _corrected(p_robust, correction, sample.is_mirrored)
    is_unconfirmed = (q < ALPHA).any() and not (q_robust < ALPHA).any()
    is_robust = sample.is_lopsided or bool(is_unconfirmed)

    margin = special.ndtri(1 - ALPHA / 2) / np.sqrt(df - 1)
    if is_robust:
        margin *= np.sqrt(np.maximum(variance * df / spread[kept], 1))
    positions, classes = (
        np.argsort(-r.T, axis=1, kind="stable").ravel(),
        np.repeat(np.arange(r.shape[1]), len(r)),
    )
    figures = [r, np.tanh(fisher_z - margin), np.tanh(fisher_z + margin), p, q_robust if is_robust else q]
    columns = [
        pa.repeat(sample.target, r.size),
        pa.array(sample.classes, pa.string()).take(classes),
        features.take(kept[positions]),
        np.full(r.size, sample.n),
        sums.n_users[kept[positions]],
        *(values[positions, classes] for values in figures),
        p_robust[positions, classes] if is_robust else pa.nulls(r.size, pa.float64()),
        pa.repeat(sample.lang, r.size),
    ]
    return TargetFindings(
        lang=sample.lang,
        target=sample.target,
        controls=tuple(control.name for control in sample.variables[:-1]),
        classes=sample.classes,
        n=sample.n,
        n_features=len(kept),
        is_robust=is_robust,
        is_mirrored=sample.is_mirrored,
        table=pa.table(columns, schema=CORRELATIONS),
    )


def _sandwich_variance(sums: Sums, n: int) -> np.ndarray:
    """The variance of `xe` as the users' own terms show it: the sum of ((x - mean) e) squared. Features x classes.

    With it, `xe` is a heteroskedasticity-robust score test. What rests on k users cannot exceed the root of k,
    however often they use a word. The t-test has no such bound if they are of a rare class or far in a tail.
    """
    mean = sums.x / n
    return np.maximum(sums.xxee - 2 * mean * sums.xee + mean**2, np.finfo(float).tiny)


def _binomial_variance(sums: Sums, sample: TestedUsers) -> np.ndarray:
    """The variance of `xe` if everyone drew their words at the same rates. Features x classes.

    The sandwich misses this noise where it has left no trace: users who write little mostly lack a rare word.
    """
    rate = (sums.x / sample.n).clip(0, 1)
    return rate * (1 - rate) * sample.sampling_weights


def _corrected(p: np.ndarray, correction: Correction, is_mirrored: bool) -> np.ndarray:
    """Correct features x classes p-values as one family. Two classes that mirror each other are one test."""
    from scipy import stats  # Only now: executors import this module too, and never come here.

    tests = p[:, :1] if is_mirrored else p
    if correction == "bonferroni" or not p.size:
        return np.minimum(p * tests.size, 1)
    return np.broadcast_to(stats.false_discovery_control(tests, axis=None).reshape(tests.shape), p.shape)
