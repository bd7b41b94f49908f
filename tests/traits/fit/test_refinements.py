"""The link and the measures of variation: used where they help on strangers, and left out elsewhere."""

import numpy as np
import pandas as pd
import pytest

import sociolect
from sociolect.synthetic import synthetic_corpus
from sociolect.tables import Target
from sociolect.traits.fit.refinements import fit_link, variation_helps
from sociolect.traits.labels import TargetLabels
from tests.traits.harness import scored, trained

WORDS = np.array([f"w{number}" for number in range(300)])


def with_floor(labels):
    return labels[["user_id"]].assign(spending=100 * labels.extroverted.clip(0.1))


def accounts(n_users, seed):
    """Both kinds use the same words, and have posts of 9 words on average. A bot's are all about that long."""
    random, posts = np.random.default_rng(seed), []
    for user in range(n_users):
        usual, spread = random.integers(7, 12), 1 + 5 * (user % 2)
        for length in usual + random.integers(-spread, spread + 1, 12):
            posts.append((f"{seed}-{user}", " ".join(random.choice(WORDS, length))))
    posts = pd.DataFrame(posts, columns=["user_id", "text"])
    kinds = np.tile(["bot", "human"], n_users // 2)
    return posts, pd.DataFrame({"user_id": posts.user_id.unique(), "kind": kinds})


def reopened(model, folder):
    model.save(folder / "model")
    return sociolect.Model.load(folder / "model")


def test_a_link_finds_a_floor_and_survives_saving_and_explaining(strangers, tmp_path, monkeypatch):
    posts, labels = synthetic_corpus(1100, seed=4)
    model = reopened(sociolect.Model.fit(posts, with_floor(labels), lang="en", folds=3), tmp_path)
    profiles = model.score(strangers[0], lang="en", min_words=1).set_index("user_id")
    truth = with_floor(strangers[1].reset_index()).set_index("user_id").spending
    covered = truth[profiles.index].between(profiles.spending_low, profiles.spending_high)
    assert covered.mean() > 0.87
    monkeypatch.setattr("sociolect.traits.labels._FEWEST_TO_CUT", np.inf)
    linear = scored(strangers[0], trained(posts, with_floor(labels), folds=3), min_words=1)
    assert (profiles.spending - truth).abs().mean() < 0.9 * (linear.spending - truth).abs().mean()
    user = profiles.spending.idxmax()
    parts = model.explain(strangers[0], user_id=user, lang="en")
    assert parts.contribution.sum() == pytest.approx(profiles.spending[user], abs=1e-3)
    assert parts.query("family == 'baseline'").contribution.item() < truth.mean() + 1


@pytest.mark.parametrize(("bend", "helps"), [(lambda x: x, False), (np.exp, True)], ids=["straight", "bent"])
def test_a_link_is_used_only_where_the_labels_are_bent(bend, helps):
    users = np.arange(1500)
    for seed in range(3):
        signal, noise = np.random.default_rng(seed).normal(size=(2, len(users)))
        labels = TargetLabels(Target("y", "numeric"), bend(signal) + 0.3 * noise)
        linear = np.polyval(np.polyfit(signal, labels.values, 1), signal)
        scores = np.column_stack([linear, *[signal] * len(labels.cuts)])
        assert (fit_link(scores, users, labels, users % 4).share > 0.5) == helps


def test_bots_are_told_by_how_little_their_posts_vary(tmp_path):
    model = reopened(sociolect.Model.fit(*accounts(400, seed=0), lang="en", folds=3), tmp_path)
    posts, labels = accounts(400, seed=1)
    assert (model.score(posts, lang="en").merge(labels, on="user_id").eval("kind_x == kind_y")).mean() > 0.93
    parts = model.explain(posts, user_id="1-0", lang="en").query("`class` == 'bot' and feature.isna()")
    assert parts.set_index("family").contribution.drop("baseline").idxmax() == "variation"


def test_families_of_alike_accounts_do_not_make_noise_look_like_variation():
    users, alarms = np.arange(1000), []
    for seed in range(20):
        random, families = np.random.default_rng(seed), users // 10
        labels = TargetLabels(
            Target("y", "categorical", ("a", "b")), random.integers(2, size=100)[families] * 1.0
        )
        variation, scores = random.normal(size=(100, 34))[families], np.zeros((len(users), 2))
        alarms.append(
            [variation_helps(variation, scores, users, labels, groups) for groups in (families, users)]
        )
    assert np.mean(alarms, axis=0).tolist() == [0, 1]
