from types import SimpleNamespace

import pytest

import sociolect
from sociolect.synthetic import synthetic_corpus


@pytest.fixture(scope="session")
def study():
    """Labels of each type, a model fitted on three users in four, and everyone's profiles."""
    posts, truth = synthetic_corpus(120, most_posts=24)
    labels = truth[["user_id", "extroverted"]].assign(
        gender=truth.gender.str.title(),
        is_young=truth.age_group == "18-24",
        condition=(truth.age_group == "35-49").astype(int),
        arm=(truth.gender == "male").map({False: "0", True: "1"}),
    )
    known = labels[labels.index % 4 > 0]
    model = sociolect.Model.fit(posts, known, folds=3)
    return SimpleNamespace(posts=posts, labels=labels, known=known, model=model, profiles=model.score(posts))
