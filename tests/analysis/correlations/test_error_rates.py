"""By simulation: false discoveries stay rare where the t-test fails, and true ones are still made."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control

from tests.analysis.correlations.corpus import bursty_posts, correlate

N_USERS, TRIALS = 400, 40
UNRELATED = {
    "two classes": lambda random: random.choice(["a", "b"], N_USERS),
    "a rare class": lambda random: random.choice(["a", "b"], N_USERS, p=[0.93, 0.07]),
    "twelve classes": lambda random: random.choice(list("abcdefghijkl"), N_USERS),
    "normal": lambda random: random.normal(size=N_USERS),
    "a little skewed": lambda random: random.gamma(6, size=N_USERS),
    "log-normal": lambda random: random.lognormal(size=N_USERS),
}


def findings(posts, draw, random):
    labels = posts[["user_id"]].assign(**{f"trial_{n}": draw(random) for n in range(TRIALS)})
    return correlate(posts, labels).findings


@pytest.mark.parametrize("kind", UNRELATED)
def test_an_unrelated_target_seldom_has_a_discovery(kind):
    random = np.random.default_rng(0)
    found = findings(bursty_posts(random, N_USERS), UNRELATED[kind], random)
    assert sum(finding.n_significant > 0 for finding in found) <= 0.05 * TRIALS
    if kind in ("a rare class", "twelve classes", "log-normal"):
        assert sum(false_discovery_control(each.table["p"]).min() < 0.05 for each in found) > 0.5 * TRIALS


def test_a_class_that_merely_writes_less_has_no_words_of_its_own():
    random, discoveries = np.random.default_rng(0), 0
    is_brief = np.arange(N_USERS) < 0.3 * N_USERS
    for _ in range(10):
        posts = bursty_posts(random, N_USERS, n_words=np.where(is_brief, 100, 2000))
        labels = posts[["user_id"]].assign(kind=np.where(is_brief, "brief", "wordy"))
        discoveries += correlate(posts, labels).findings[0].n_significant
    assert discoveries <= 1


def test_a_rare_classs_own_word_is_found():
    random = np.random.default_rng(0)
    posts, is_nurse = bursty_posts(random, 1000), np.arange(1000) < 60
    posts.text += pd.Series(" ward", posts.index) * random.poisson(np.where(is_nurse, 2, 0.1))
    [finding] = correlate(posts, posts[["user_id"]].assign(job=np.where(is_nurse, "nurse", "other"))).findings
    assert finding.is_robust
    assert set(finding.significant["feature"].to_pylist()) == {"ward"}


def test_intervals_cover_the_true_correlation():
    """Each word has the rate 4 + y, for a uniform y of variance 3: r is the root of 3 / (3 + 4)."""
    random, covered = np.random.default_rng(0), []
    for _ in range(8):
        y = random.uniform(-3, 3, 150)
        counts = random.poisson(4 + y[:, None], (150, 25))
        words = np.array([*(f"w{n}" for n in range(25)), "filler"])
        texts = [" ".join(np.repeat(words, [*row, 300 - row.sum()])) for row in counts]
        posts = pd.DataFrame({"user_id": [f"u{n:03}" for n in range(150)], "text": texts})
        rows = correlate(posts, posts[["user_id"]].assign(y=y)).table.to_pandas().query("feature != 'filler'")
        covered += list((rows.low < (3 / 7) ** 0.5) & (rows.high > (3 / 7) ** 0.5))
    assert 0.92 <= np.mean(covered) < 1
