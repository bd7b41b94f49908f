import json

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from sociolect.traits.storage.schema import to_json
from tests.traits.harness import figures_of, probability, scored, trained


@pytest.fixture(scope="module")
def labels(corpus):
    labels = corpus[1][["user_id", "gender", "extroverted"]].copy()
    labels["coin"] = np.random.default_rng(0).choice(["heads", "tails"], len(labels))
    labels.loc[:3, "gender"] = "other"
    return labels


@pytest.fixture(scope="module")
def shared(corpus, labels):
    return trained(corpus[0], labels, shareable=True, folds=5)


def test_it_keeps_its_accuracy_and_its_figures_hold_for_strangers(shared, model, strangers):
    posts, truth = strangers
    ours, theirs = (
        (scored(posts, each, min_words=1).gender == truth.gender).mean() for each in (shared, model)
    )
    gender = figures_of(shared)["gender"]
    assert ours > theirs - 0.02
    assert gender.headline.value == pytest.approx(ours, abs=0.05)
    assert gender.before_sharing == pytest.approx(theirs, abs=0.05)


def test_it_does_not_repeat_a_random_label(shared, corpus, labels):
    profiles = scored(corpus[0], shared, min_words=1)
    area = roc_auc_score(labels.coin == "heads", probability(profiles, "coin", "heads"))
    assert area == pytest.approx(0.5, abs=0.12)
    assert 0.5 <= shared.figures["en"].recovery < 0.62


def test_it_holds_no_user_no_small_cell_and_no_extreme_label(shared, labels):
    model, figures = shared.models["en"], shared.figures["en"]
    assert (model.members, model.fold_models) == (None, ())
    assert "other" not in json.dumps([to_json(figures, "en"), to_json(shared.targets, "targets")])
    cells = [n for target in figures.targets.values() for row in target.confusion or () for n in row]
    assert all(n in (None, 0) or n >= 10 for n in cells)
    low, high = model.heads[1].calibration.limits
    assert labels.extroverted.min() < low < high < labels.extroverted.max()
