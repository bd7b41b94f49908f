import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from sociolect.synthetic import synthetic_corpus
from sociolect.traits.fit.lanczos import Lanczos
from tests.traits.harness import scored, trained_at_scale


@pytest.mark.parametrize("n_features", [3, 12], ids=["fewer features than steps", "as many"])
def test_enough_steps_give_scikit_learns_ridge(n_features):
    random = np.random.default_rng(0)
    vectors, labels = random.normal(size=(50, n_features)), random.normal(size=(50, 2))
    lanczos = Lanczos(vectors.T @ labels, 12)
    for _ in range(12):
        lanczos.advance(vectors.T @ vectors @ lanczos.latest())
    weights = np.einsum("cs,csf->cf", lanczos.slopes(slice(2), 12, 3.0), lanczos.directions)
    np.testing.assert_allclose(weights, Ridge(3.0, fit_intercept=False).fit(vectors, labels).coef_, atol=1e-4)


def test_it_is_about_as_good_as_the_exact_path(corpus, model_and_figures, strangers):
    model, figures = trained_at_scale(*corpus)
    assert (figures["users"], figures["held_out"]) == (300, 60)
    assert [target["beats_baseline"] for target in figures["targets"].values()] == [True, True, True, False]
    posts, labels = strangers
    ours, exact = (scored(posts, each, min_words=1) for each in (model, model_and_figures[0]))
    assert (ours.gender == labels.gender).mean() > (exact.gender == labels.gender).mean() - 0.02
    assert ours.extroverted.corr(labels.extroverted) > exact.extroverted.corr(labels.extroverted) - 0.03


def test_other_accounts_of_held_out_people_do_not_flatter_the_figures():
    posts, labels = synthetic_corpus(150)
    posts["text"] += " signed " + posts.user_id.str[-5:].map(lambda number: f"a{number} b{number} c{number}")
    posts["user_id"] += "/" + (posts.index % 2).astype(str)
    labels = pd.concat([labels.assign(user_id=labels.user_id + f"/{k}") for k in range(2)])[
        ["user_id", "birth_season"]
    ]
    verdicts = [
        trained_at_scale(posts, labels, group=group)[1]["targets"]["birth_season"]
        for group in ("none", "auto")
    ]
    assert [verdict["beats_baseline"] for verdict in verdicts] == [True, False]
