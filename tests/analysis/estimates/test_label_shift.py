from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

from sociolect.traits.assess.reference import Predictions, fit_reference
from tests.analysis.estimates.made_up import World, estimated

NUMBER = World(prior=())


def held(found, truth):
    return list(((found.low <= truth + 1e-9) & (truth - 1e-9 <= found.high))[found.status == "ok"])


@pytest.mark.parametrize(
    ("world", "training", "size", "words"),
    [
        pytest.param(World(), 1000, 1000, 1000, id="two classes"),
        pytest.param(World(), 100, 5000, 1000, id="few training users"),
        pytest.param(World(), 1000, 12, 1000, id="a small group"),
        pytest.param(World(signal=0.35), 600, 1000, 1000, id="weak"),
        pytest.param(World(signal=3.5), 1000, 200, 1000, id="strong"),
        pytest.param(World(sharpness=1.8), 1000, 1000, 1000, id="overconfident"),
        pytest.param(World((0.95, 0.05)), 500, 400, 1000, id="a rare class"),
        pytest.param(World((0.4, 0.3, 0.2, 0.06, 0.04), 2), 1000, 500, 1000, id="five classes"),
        pytest.param(World(), 1500, 2000, 60, id="short texts"),
        pytest.param(NUMBER, 500, 500, 1000, id="a number"),
        pytest.param(replace(NUMBER, signal=0.3), 500, 500, 1000, id="a weak number"),
        pytest.param(replace(NUMBER, signal=5), 500, 500, 1000, id="a strong number"),
        pytest.param(NUMBER, 1500, 2000, 60, id="a number from short texts"),
    ],
)
def test_intervals_hold_a_shifted_truth(world, training, size, words):
    random, results, given = np.random.default_rng(0), [], []
    for _ in range(250):
        shifted = random.dirichlet(np.ones(len(world.prior))) if world.prior else random.uniform(38, 62)
        users = world.users(random, world.labels(random, size, shifted), words)
        found = estimated(world.reference(random, training), users)
        results += held(found, world.truth(users))
        given.append(np.mean(found.status == "ok"))
    assert 0.92 <= np.mean(results) <= 0.995
    assert np.mean(given) > 0.85


def test_a_large_shift_is_mostly_undone_and_shares_add_up():
    random, world = np.random.default_rng(0), World((0.5, 0.3, 0.2))
    users = world.users(random, world.labels(random, 3000, [0.05, 0.1, 0.85]))
    found, truth = estimated(world.reference(random, 3000), users), world.truth(users)
    assert np.abs(found.value - truth).max() < np.abs(users.predicted.mean(axis=0) - truth).max() / 5
    assert found.value.sum() == pytest.approx(1)


def test_a_group_of_one_class_gets_an_interval_that_is_more_than_a_point():
    random, world = np.random.default_rng(0), World()
    for _ in range(30):
        found = estimated(world.reference(random), world.users(random, np.ones(2000, int)))
        assert 0 <= found.low[0] <= found.value[0] < found.high[0] < 0.15
        assert found.high[0] > 0.01


def test_a_class_that_writes_more_is_not_overcounted():
    random, world = np.random.default_rng(0), World()

    def users(size, shares):
        labels = world.labels(random, size, shares)
        return world.users(random, labels, np.exp(random.normal(4 + 1.5 * labels, 1)).astype(int) + 1)

    population = users(50_000, [0.7, 0.3])
    found = estimated(fit_reference(users(50_000, [0.5, 0.5])), population)
    assert found.value == pytest.approx(world.truth(population), abs=0.015)


def test_training_users_in_groups_count_as_their_groups():
    random, world = np.random.default_rng(0), World()
    people = world.users(random, world.labels(random, 200))
    accounts = Predictions(*(np.repeat(part, 5, axis=0) for part in vars(people).values()))
    users = world.users(random, world.labels(random, 5000, [0.7, 0.3]))
    alone, repeated = (estimated(fit_reference(each), users) for each in (people, accounts))
    assert repeated.high - repeated.low == pytest.approx(alone.high - alone.low, rel=0.1)


@pytest.mark.parametrize("prior", [(0.5, 0.5), ()])
def test_a_model_without_signal_declines(prior):
    random, world, statuses = np.random.default_rng(0), World(prior), []
    for _ in range(100):
        training = replace(world.users(random, world.labels(random, 300)), labels=world.labels(random, 300))
        statuses.append(
            estimated(fit_reference(training), world.users(random, world.labels(random, 300))).status[0]
        )
    assert statuses.count("weak_model") >= 98


@pytest.mark.parametrize(
    ("gain", "offset"), [(1, 2.0), (0.3, 0), (4, 0)], ids=["beyond", "flat", "memorised"]
)
def test_scores_that_fit_no_mixture_are_declined(gain, offset):
    random, world = np.random.default_rng(0), World()
    users = world.users(random, world.labels(random, 1000))
    moved = replace(users, predicted=softmax(gain * np.log(users.predicted) + [0, offset], axis=1))
    found = estimated(world.reference(random), moved)
    assert set(found.status) == {"unlike_training"}
    assert np.isnan([found.value, found.low, found.high]).all()


def test_a_mean_stays_in_the_range_of_the_labels():
    random, world = np.random.default_rng(0), replace(NUMBER, signal=0.3)
    for _ in range(50):
        training = world.users(random, world.labels(random, 400).clip(20, 70))
        found = estimated(fit_reference(training), world.users(random, np.full(20, 70.0)))
        assert found.status[0] != "ok" or 20 <= found.low[0] <= found.value[0] <= found.high[0] <= 70


def test_the_reference_holds_nothing_of_a_class_under_ten_users():
    random, world = np.random.default_rng(0), World((0.49, 0.49, 0.02))
    training = world.users(random, np.repeat([0, 1, 2], [100, 100, 4]))
    other = np.vstack([training.predicted[:200], np.tile([0.1, 0.1, 0.8], (4, 1))])
    references = [fit_reference(training), fit_reference(replace(training, predicted=other))]
    assert references[0].users.tolist() == [100, 100]
    assert np.array_equal(references[0].means, references[1].means)
    assert fit_reference(world.users(random, np.repeat([0, 2], [100, 9]))) is None
