import pytest

from sociolect.synthetic import synthetic_corpus
from tests.traits.harness import trained


@pytest.fixture(scope="session")
def corpus():
    return synthetic_corpus(300)


@pytest.fixture(scope="session")
def strangers():
    posts, labels = synthetic_corpus(1500, seed=1)
    return posts, labels.set_index("user_id").sort_index()


@pytest.fixture(scope="session")
def model(corpus):
    return trained(*corpus)
