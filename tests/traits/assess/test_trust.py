"""Whether the figures, probabilities and intervals hold on users whom training never saw."""

import json

import numpy as np
import pandas as pd
import pytest

from sociolect.analysis.prevalence import corrected_mean, corrected_shares
from sociolect.synthetic import synthetic_corpus
from tests.traits.harness import scored, trained


def test_cross_validation_foretells_the_result_on_strangers(model_and_figures, strangers):
    (model, figures), (posts, labels) = model_and_figures, strangers
    profiles = scored(posts, model, min_words=1)
    for name in ("gender", "age_group"):
        assert figures["targets"][name]["beats_baseline"]
        assert (profiles[name] == labels[name]).mean() == pytest.approx(
            figures["targets"][name]["value"], abs=0.06
        )
    rmse = np.sqrt(np.square(profiles.extroverted - labels.extroverted).mean())
    assert rmse == pytest.approx(figures["targets"]["extroverted"]["value"], rel=0.15)


@pytest.mark.parametrize("n_posts", [2, 6, 40])
def test_probabilities_and_intervals_allow_for_little_text(model_and_figures, strangers, n_posts):
    posts, labels = strangers
    profiles = scored(posts.groupby("user_id").head(n_posts), model_and_figures[0], min_words=1)
    assert profiles.gender_confidence.mean() == pytest.approx(
        (profiles.gender == labels.gender).mean(), abs=0.08
    )
    assert (
        0.85 <= labels.extroverted.between(profiles.extroverted_low, profiles.extroverted_high).mean() <= 0.95
    )


def test_a_target_without_signal_is_marked_and_shrunk(model_and_figures, strangers):
    model, figures = model_and_figures
    assert not figures["targets"]["birth_season"]["beats_baseline"]
    assert scored(strangers[0], model).birth_season_confidence.max() < 0.33


@pytest.mark.parametrize("seed", range(3))
def test_with_shuffled_labels_no_target_beats_its_baseline(seed):
    posts, labels = synthetic_corpus(120, seed)
    labels["user_id"] = labels.user_id.sample(frac=1, random_state=seed).to_numpy()
    assert not any(target["beats_baseline"] for target in trained(posts, labels)[1]["targets"].values())


def test_accounts_of_one_person_are_found_and_do_not_flatter_the_figures():
    posts, labels = synthetic_corpus(40, most_posts=180)
    posts["user_id"] += "/" + (posts.index % 3).astype(str)
    labels = pd.concat([labels.assign(user_id=labels.user_id + f"/{k}") for k in range(3)])
    grouped, ungrouped = (trained(posts, labels, group=group)[1] for group in ("auto", "none"))
    assert grouped["grouping"]["users"] > 100
    assert ungrouped["targets"]["birth_season"]["beats_baseline"]
    assert not grouped["targets"]["birth_season"]["beats_baseline"]


def test_users_below_the_threshold_are_not_scored(model_and_figures):
    posts = pd.DataFrame(
        {"user_id": ["few", "none", "many"], "text": ["hi there", "😀", "the old river " * 30]}
    )
    profiles = scored(posts, model_and_figures[0])
    assert profiles.status.to_dict() == {
        "few": "too_little_text",
        "none": "too_little_text",
        "many": "scored",
    }
    assert profiles.gender.isna().to_dict() == {"few": True, "none": True, "many": False}


def test_missing_labels_leave_a_user_in_for_the_other_targets():
    posts, labels = synthetic_corpus(80)
    labels.loc[:29, ["gender", "extroverted"]] = np.nan
    targets = trained(posts, labels)[1]["targets"]
    assert [targets[name]["n"] for name in ("gender", "extroverted", "age_group")] == [50, 50, 80]


def test_users_who_all_write_the_same_give_the_baseline():
    posts, labels = synthetic_corpus(30)
    posts = posts.drop_duplicates("user_id").assign(text="one and the same short post")
    model, figures = trained(posts, labels, group="none")
    assert not any(target["beats_baseline"] for target in figures["targets"].values())
    assert scored(posts, model).extroverted.to_numpy() == pytest.approx(labels.extroverted.mean(), abs=0.01)


def test_only_words_that_many_share_are_named():
    posts, labels = synthetic_corpus(100)
    women = labels.user_id[labels.gender == "female"]
    posts.loc[posts.user_id.isin(women[:5]), "text"] += " rareword"
    posts.loc[posts.user_id.isin(women), "text"] += " commonword"
    labels.loc[:2, "gender"] = "other"
    figures = trained(posts, labels)[1]
    assert "other" not in figures["targets"]["gender"]["words"]
    assert "commonword" in figures["targets"]["gender"]["words"]["female"]
    assert "rareword" not in json.dumps(figures)


def by_band(profiles, target):
    edges = [band["from_words"] for band in target["curve"]]
    return pd.Categorical(np.searchsorted(edges, profiles.n_words, "right") - 1, range(len(edges)))


def test_the_corrected_make_up_is_nearer_than_the_predicted(model_and_figures, strangers):
    (model, figures), (posts, labels) = model_and_figures, strangers
    profiles = scored(posts.groupby("user_id").head(4), model, min_words=1)

    gender = figures["targets"]["gender"]
    some = profiles[(labels.gender == "male") | (np.arange(len(labels)) % 4 == 0)]
    truth = (labels.gender[some.index] == "female").mean()
    estimate = corrected_shares(
        pd.crosstab(by_band(some, gender), some.gender, dropna=False).to_numpy(), gender["curve"]
    )
    assert estimate.low[0] < truth < estimate.high[0]
    assert abs(estimate.value[0] - truth) < abs((some.gender == "female").mean() - truth)

    trait, some = figures["targets"]["extroverted"], profiles[labels.extroverted > 0]
    truth, users = labels.extroverted[some.index].mean(), by_band(some, trait).value_counts().to_numpy()
    estimate = corrected_mean(users, some.extroverted.mean(), some.extroverted.std(), trait)
    assert abs(estimate.value[0] - truth) < abs(some.extroverted.mean() - truth) / 2
