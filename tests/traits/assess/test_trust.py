"""Whether the figures, probabilities and intervals hold on users whom training never saw."""

import numpy as np
import pandas as pd
import pytest

from sociolect.synthetic import synthetic_corpus
from tests.traits.harness import figures_of, probability, scored, trained


def test_cross_validation_foretells_the_result_on_strangers(model, strangers):
    figures, (posts, labels) = figures_of(model), strangers
    profiles = scored(posts, model, min_words=1)
    for name in ("gender", "age_group"):
        assert figures[name].beats_baseline
        assert (profiles[name] == labels[name]).mean() == pytest.approx(
            figures[name].headline.value, abs=0.06
        )
    rmse = np.sqrt(np.square(profiles.extroverted - labels.extroverted).mean())
    assert rmse == pytest.approx(figures["extroverted"].headline.value, rel=0.15)


@pytest.fixture(scope="module")
def several_models(model):
    """One sample of 300 users calibrates only to within several points."""
    others = [synthetic_corpus(300, seed) for seed in (2, 3)]
    return [
        model,
        *(trained(posts, labels[["user_id", "gender", "extroverted"]], folds=5) for posts, labels in others),
    ]


@pytest.mark.parametrize("n_posts", [2, 6, 40])
def test_probabilities_and_intervals_allow_for_little_text(several_models, strangers, n_posts):
    posts = strangers[0].groupby("user_id").head(n_posts)
    profiles = pd.concat([scored(posts, model, min_words=1) for model in several_models])
    labels = strangers[1].loc[profiles.index]
    assert profiles.gender_confidence.mean() == pytest.approx(
        (profiles.gender == labels.gender).mean(), abs=0.05
    )
    assert (
        0.85 <= labels.extroverted.between(profiles.extroverted_low, profiles.extroverted_high).mean() <= 0.95
    )


def test_intervals_adapt_to_the_prediction(strangers):
    posts, labels = synthetic_corpus(900, seed=2)

    def skewed(labels):
        return np.exp(5 * labels.extroverted)

    model = trained(posts, labels[["user_id"]].assign(income=skewed(labels)), folds=3)
    profiles = scored(strangers[0], model, min_words=1)
    covered = skewed(strangers[1]).between(profiles.income_low, profiles.income_high)
    assert (
        covered.groupby(pd.qcut(profiles.income.rank(method="first"), 4), observed=True)
        .mean()
        .between(0.84, 0.96)
        .all()
    )


def test_a_target_without_signal_is_marked_and_shrunk(model, strangers):
    profiles = scored(strangers[0], model)
    assert set(map(tuple, profiles.weak_targets)) == {("birth_season",)}
    assert profiles.birth_season_confidence.max() < 0.33


def test_few_random_targets_beat_their_baselines_and_a_rare_class_with_signal_does():
    posts, labels = synthetic_corpus(250, seed=4)
    random, rare = np.random.default_rng(0), labels.extroverted.rank(method="first") > 235
    table = {f"number {k}": random.normal(size=250) for k in range(14)}
    table |= {f"class {k}": random.permutation(np.where(rare, "yes", "no")) for k in range(26)}
    table |= {"user_id": labels.user_id, "rare": np.where(rare, "yes", "no")}
    model = trained(posts, pd.DataFrame(table), folds=3)
    figures = figures_of(model)
    assert figures.pop("rare").beats_baseline
    assert probability(scored(posts, model, min_words=1), "rare", "yes").max() > 0.5
    assert sum(target.beats_baseline for target in figures.values()) <= 2


def test_users_below_the_threshold_are_not_scored(model):
    posts = pd.DataFrame(
        {"user_id": ["few", "none", "many"], "text": ["hi there", "😀", "the old river " * 30]}
    )
    profiles = scored(posts, model)
    assert profiles.status.to_dict() == {
        "few": "too_little_text",
        "none": "too_little_text",
        "many": "scored",
    }
    assert profiles.gender.isna().to_dict() == {"few": True, "none": True, "many": False}


def test_missing_labels_leave_a_user_in_for_the_other_targets():
    posts, labels = synthetic_corpus(80)
    labels.loc[:29, ["gender", "extroverted"]] = np.nan
    targets = figures_of(trained(posts, labels, folds=3))
    assert [targets[name].n for name in ("gender", "extroverted", "age_group")] == [50, 50, 80]


def test_users_who_all_write_the_same_give_the_baseline():
    posts, labels = synthetic_corpus(30)
    posts = posts.drop_duplicates("user_id").assign(text="one and the same short post")
    model = trained(posts, labels, group="none")
    assert not any(target.beats_baseline for target in figures_of(model).values())
    assert scored(posts, model).extroverted.to_numpy() == pytest.approx(labels.extroverted.mean(), abs=0.01)


def test_only_words_that_many_share_are_named():
    posts, labels = synthetic_corpus(100)
    women = labels.user_id[labels.gender == "female"]
    posts.loc[posts.user_id.isin(women[:5]), "text"] += " rareword"
    posts.loc[posts.user_id.isin(women), "text"] += " commonword"
    labels.loc[:2, "gender"] = "other"
    figures = figures_of(trained(posts, labels[["user_id", "gender"]], folds=3))["gender"]
    assert "other" not in figures.words
    assert "commonword" in figures.words["female"]
    assert "rareword" not in repr(figures)
