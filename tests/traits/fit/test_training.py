"""The plan and the recipe: who sees whom, and what a model depends on."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

from sociolect.synthetic import synthetic_corpus
from sociolect.traits.fit import plan, solvers
from tests.traits.harness import figures_of, probability, scored, trained

PREDICTED = ["gender_confidence", "extroverted", "extroverted_high"]


def out_of_fold(model):
    return model.out_of_fold.to_pandas().set_index("user_id")


def test_a_later_score_of_training_users_gives_their_out_of_fold_predictions(corpus, model, strangers):
    profiles = scored(pd.concat([corpus[0], strangers[0][:500]]), model, min_words=1)
    assert set(profiles.index[profiles.in_training]) == set(corpus[1].user_id)
    table = out_of_fold(model)
    pd.testing.assert_frame_equal(profiles.loc[table.index, PREDICTED], table[PREDICTED], atol=1e-4)
    assert (table.gender == table.gender_label).mean() == figures_of(model)["gender"].headline.value


def test_training_users_are_known_by_their_posts_where_their_ids_are_hashed_otherwise(corpus, model):
    posts = corpus[0].assign(user_id="hash of " + corpus[0].user_id)
    assert not scored(posts, model).in_training.any()
    profiles = scored(posts, model, min_words=1, other_ids=True)
    assert profiles.in_training.mean() > 0.97
    same = np.isclose(profiles.extroverted, out_of_fold(model).extroverted, atol=1e-4)
    assert same[profiles.in_training].all()


def test_profiles_do_not_give_back_a_random_label(corpus):
    posts, labels = corpus
    coins = pd.DataFrame(np.random.default_rng(0).choice(["heads", "tails"], (300, 8))).add_prefix("coin")
    model = trained(posts, coins.assign(user_id=labels.user_id), folds=5)
    for now in (posts, posts[::2]):
        profiles = scored(now, model, min_words=1)
        truth = coins.set_index(labels.user_id).loc[profiles.index] == "heads"
        areas = [roc_auc_score(truth[name], probability(profiles, name, "heads")) for name in coins]
        assert np.mean(areas) == pytest.approx(0.5, abs=0.04)


def test_no_label_of_a_fold_reaches_its_weights_or_its_stack():
    posts, labels = synthetic_corpus(100)
    labels = labels[["user_id", "extroverted"]]
    first = trained(posts, labels, folds=4)
    fold = (out_of_fold(first).fold == 0).to_numpy()
    labels.loc[fold, "extroverted"] = labels.extroverted[fold].to_numpy()[::-1]
    before, after = (out_of_fold(each).extroverted for each in (first, trained(posts, labels, folds=4)))
    one, other = (
        each.models["en"].fold_models[0].scorer for each in (first, trained(posts, labels, folds=4))
    )
    for ours, theirs in zip(one.blocks, other.blocks, strict=True):
        np.testing.assert_allclose(ours.weights * ours.step, theirs.weights * theirs.step, atol=1e-4)
    assert (before - after)[~fold].abs().max() > 0.01


def test_a_targets_predictions_do_not_depend_on_the_other_targets(strangers):
    posts, labels = synthetic_corpus(90)
    labels.loc[:19, "extroverted"] = np.nan
    everyone = pd.concat([posts, strangers[0][:2000]])
    together, alone = (
        scored(everyone, trained(posts, some, folds=4))
        for some in (labels, labels[["user_id", "extroverted"]])
    )
    columns = ["status", "extroverted", "extroverted_low"]
    pd.testing.assert_frame_equal(together[columns], alone[columns], atol=1e-4)
    assert (together.in_training.sum(), alone.in_training.sum()) == (90, 70)


def test_both_solvers_give_one_model(corpus, model, strangers, monkeypatch):
    monkeypatch.setattr(solvers, "_STRIP_NUMBERS", 1_000_000)
    by_passes = trained(*corpus, driver_users=100)
    assert [each.figures["en"].solver for each in (model, by_passes)] == ["gram", "passes"]
    ours, theirs = (scored(strangers[0][:5000], each)[PREDICTED] for each in (model, by_passes))
    pd.testing.assert_frame_equal(ours, theirs, atol=0.01)


def test_the_gram_matrix_is_the_same_from_many_blocks_of_columns(monkeypatch):
    posts, labels = synthetic_corpus(60)
    whole = out_of_fold(trained(posts, labels, folds=3))[PREDICTED]
    monkeypatch.setattr(solvers, "_BLOCK_NUMBERS", 3000)
    pd.testing.assert_frame_equal(out_of_fold(trained(posts, labels, folds=3))[PREDICTED], whole, atol=5e-3)


def test_many_users_are_all_tested_and_their_figures_hold_for_strangers(corpus, strangers, monkeypatch):
    monkeypatch.setattr(plan, "MOST_NESTED_USERS", 100)
    model = trained(*corpus, driver_users=100)
    assert [target.n for target in figures_of(model).values()] == [300] * 4
    assert model.models["en"].weak_targets == ["birth_season"]
    accuracy = (scored(strangers[0], model, min_words=1).gender == strangers[1].gender).mean()
    assert accuracy == pytest.approx(figures_of(model)["gender"].headline.value, abs=0.06)
    assert accuracy > 0.85


def test_bags_and_rank_have_an_effect():
    posts, labels = synthetic_corpus(60)
    full, low = (trained(posts, labels[["user_id", "extroverted"]], bags=3, rank=rank) for rank in (1024, 1))
    assert len(full.models["en"].fold_models) == 3
    assert not np.allclose(out_of_fold(full).extroverted, out_of_fold(low).extroverted, atol=1e-3)


def test_an_excerpt_does_not_have_its_users_embedding():
    posts, labels = synthetic_corpus(200)
    labels = labels[["user_id", "birth_season"]]
    oracle = list(pd.get_dummies(labels.birth_season).to_numpy(np.float32))
    embeddings = pa.table({"user_id": labels.user_id, "embedding": oracle})
    figures = figures_of(trained(posts, labels, embeddings=embeddings, recipe="fused", folds=3))[
        "birth_season"
    ]
    assert figures.headline.value > 0.9
    assert figures.curve[0].value < 0.5
