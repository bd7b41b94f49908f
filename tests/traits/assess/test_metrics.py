import numpy as np
import pytest
from scipy.special import softmax

from sociolect.traits.assess.metrics import Bootstrap, measure, measure_recalls


def classes(random, n):
    truth = random.choice(3, n, p=[0.6, 0.3, 0.1])
    return truth, softmax(
        np.log([0.6, 0.3, 0.1]) + 1.5 * np.eye(3)[truth] + random.normal(size=(n, 3)), axis=1
    )


def numbers(random, n):
    predicted = random.normal(size=n)
    return predicted + random.normal(size=n), predicted


@pytest.mark.parametrize("draw", [classes, numbers])
def test_intervals_hold_the_populations_value_though_every_user_has_three_accounts(draw):
    random = np.random.default_rng(0)
    population = measure(*draw(random, 50_000), Bootstrap(np.arange(50_000) % 10))
    users, held = np.arange(200).repeat(3), []
    bootstrap = Bootstrap(users)
    for _ in range(60):
        truth, predictions = draw(random, 200)
        found = measure(truth[users], predictions[users], bootstrap)
        held.append(
            [found[name].low <= metric.value <= found[name].high for name, metric in population.items()]
        )
    assert (np.mean(held, axis=0) >= 0.85).all()
    assert 0.9 <= np.mean(held) <= 0.99


def test_intervals_hold_chance_for_a_class_of_three_users():
    random, truth = np.random.default_rng(0), np.repeat([0, 1], [197, 3])
    bootstrap = Bootstrap(np.arange(200))
    found = [measure(truth, random.dirichlet([1, 1], 200), bootstrap) for _ in range(60)]
    for name in ("auc", "balanced_accuracy"):
        assert np.mean([each[name].low <= 0.5 <= each[name].high for each in found]) > 0.9


def test_a_class_that_is_never_found_has_a_recall_with_an_honest_interval():
    truth = np.repeat([0, 1], [90, 10])
    recalls = measure_recalls(truth, np.tile([0.9, 0.1], (100, 1)), ["common", "rare"], np.arange(100))
    assert (recalls["common"].value, recalls["rare"].value) == (1, 0)
    assert 0.2 < recalls["rare"].high < 0.35
