from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix

from sociolect.analysis.estimates.format_1 import looks_memorised, reference_from_confusions
from tests.analysis.estimates.made_up import World, estimated


@pytest.mark.parametrize("world", [World(), World((0.6, 0.3, 0.1), 2)])
def test_intervals_from_confusion_matrices_hold_for_users_who_wrote_little(world):
    random, held = np.random.default_rng(0), []
    for _ in range(200):
        labels = world.labels(random, 600)
        short, whole = (
            confusion_matrix(labels, world.users(random, labels, words).predicted.argmax(axis=1))
            for words in (100, 1000)
        )
        curve = [
            SimpleNamespace(from_words=0, confusion=short),
            SimpleNamespace(from_words=512, confusion=whole),
        ]
        figures = SimpleNamespace(kind="categorical", confusion=whole, curve=curve, n=600, groups=600)
        users = world.users(
            random, world.labels(random, 800, random.dirichlet(np.ones(len(world.prior)))), 100
        )
        found, truth = estimated(reference_from_confusions(figures), users), world.truth(users)
        held += list(((found.low <= truth) & (truth <= found.high))[found.status == "ok"])
    assert len(held) > 0.8 * 200 * len(world.prior)  # The rare class is at times too weak.
    assert 0.92 <= np.mean(held) <= 0.99


def test_only_a_large_rise_in_confidence_is_taken_for_training_users():
    assert looks_memorised(0.95, 0.78, 200)
    assert not looks_memorised(0.81, 0.78, 5000)
    assert not looks_memorised(0.9, 0.78, 10)
