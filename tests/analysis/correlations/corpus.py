"""Posts and labels for the tests, and the plain way to compute what they should give."""

import re
from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from sociolect.analysis.correlations.in_process import correlate_table
from sociolect.analysis.correlations.study import Study
from sociolect.settings.words import CorrelationOptions
from sociolect.tables import Labels, Target


def as_labels(frame):
    targets = [
        Target(name, "numeric")
        if pd.api.types.is_numeric_dtype(values)
        else Target(name, "categorical", tuple(sorted(values.dropna().unique())))
        for name, values in frame.drop(columns="user_id").items()
    ]
    table = pa.Table.from_pandas(frame.sort_values("user_id"), preserve_index=False)
    return Labels("labels.csv", tuple(targets), table)


def correlate(posts, labels, targets=(), dictionary=None, lang="en", **options):
    study = Study(as_labels(labels), CorrelationOptions(**options), targets, dictionary, lang)
    return correlate_table(pa.Table.from_pandas(posts), study)


def bursty_posts(random, n_users, n_types=600, n_words=400):
    """Words by Zipf's law, which each user takes to or not, whatever their labels."""
    words = np.array([f"w{n}" for n in range(n_types)])
    odds = random.lognormal(0, 2, (n_users, n_types)) / np.arange(1, n_types + 1)
    sizes = np.broadcast_to(n_words, n_users)
    counts = random.multinomial(sizes, odds / odds.sum(axis=1, keepdims=True))
    texts = [" ".join(np.repeat(words, row)) for row in counts]
    return pd.DataFrame({"user_id": [f"u{n:04}" for n in range(n_users)], "text": texts})


def plain_shares(posts, ngrams=1):
    """Users x features, for texts whose only links are the synthetic corpus's."""
    rows = {}
    for user_id, texts in posts.groupby("user_id").text:
        counts, n_words = Counter(), 0
        for text in texts:
            n_words += sum(bool(re.search(r"\w", chunk)) and "://" not in chunk for chunk in text.split())
            tokens = re.findall(r"\w+|\S", re.sub(r"https://\S+", "http", text.lower()))
            for n in range(1, ngrams + 1):
                counts.update(" ".join(tokens[at : at + n]) for at in range(len(tokens) - n + 1))
        rows[user_id] = {feature: count / n_words for feature, count in counts.items()}
    return pd.DataFrame.from_dict(rows, "index").fillna(0)


def assert_as_statsmodels(row, shares, labels, controls):
    """`shares` is one feature's, and `labels` is indexed by user."""
    import statsmodels.api as sm

    known = labels.loc[shares.index, [row["target"], *controls]].dropna()
    y = known[row["target"]] if pd.isna(row["class"]) else known[row["target"]] == row["class"]
    design = pd.get_dummies(known[controls].assign(one=1, x=shares), drop_first=True)
    fit = sm.OLS(y.astype(float), design.astype(float)).fit()
    t = fit.tvalues["x"]
    assert (row["n"], row["n_users"]) == (len(known), (shares[known.index] != 0).sum())
    assert row["r"] == pytest.approx(t / np.sqrt(t**2 + fit.df_resid), abs=1e-9)
    assert row["p"] == pytest.approx(fit.pvalues["x"], rel=1e-6)
