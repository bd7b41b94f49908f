from dataclasses import replace

import numpy as np
import pytest

from sociolect.analysis.estimates.prediction_powered import (
    estimate_with_labels,
    labelled_sample,
    labelled_terms,
)
from tests.analysis.estimates.made_up import World


def with_sample(world, users, chosen, predicted):
    observed = np.eye(len(world.prior))[users.labels] if world.prior else users.labels[:, None]
    sample = labelled_sample(len(chosen), labelled_terms(predicted[chosen], observed[chosen]).sum(axis=0))
    limits = None if world.prior else np.array([-100.0, 200.0])
    return estimate_with_labels(sample, len(observed), predicted.mean(axis=0), limits)


@pytest.mark.parametrize("labelled", [10, 30, 200, 1500])
@pytest.mark.parametrize(
    "world",
    [World(), World(signal=3), World((0.95, 0.05), 2), World(signal=0.01), World(()), World((), 4)],
    ids=["two classes", "strong", "rare", "useless", "number", "strong number"],
)
def test_intervals_hold_however_biased_the_model(world, labelled):
    random, results = np.random.default_rng(0), []
    for _ in range(400):
        users = world.users(random, world.labels(random, 2000))
        found = with_sample(world, users, np.arange(labelled), 0.6 * users.predicted + 0.3)
        results.append(found.low[0] <= world.truth(users)[0] <= found.high[0])
    assert 0.92 <= np.mean(results) <= (0.99 if labelled >= 200 else 1)


@pytest.mark.parametrize("world", [World(), World(())])
def test_predictions_narrow_the_interval_of_the_labels_and_never_widen_it(world):
    random = np.random.default_rng(0)
    users, chosen = world.users(random, world.labels(random, 5000)), np.arange(200)
    noise = replace(users, predicted=random.permutation(users.predicted))
    alone, helped, misled = (
        with_sample(world, users, chosen, predicted)
        for predicted in (np.full_like(users.predicted, 0.5), users.predicted, noise.predicted)
    )
    assert helped.high[0] - helped.low[0] < 0.85 * (alone.high[0] - alone.low[0])
    assert misled.high[0] - misled.low[0] <= 1.001 * (alone.high[0] - alone.low[0])


def test_labels_for_everyone_give_the_truth():
    random, world = np.random.default_rng(0), World()
    users = world.users(random, world.labels(random, 50))
    found = with_sample(world, users, np.arange(50), users.predicted)
    assert np.allclose([found.low, found.value, found.high], world.truth(users))
