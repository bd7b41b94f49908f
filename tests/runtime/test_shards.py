from contextlib import ExitStack

import numpy as np
import pytest

from sociolect.runtime import distributed


@pytest.mark.parametrize("local", [True, False], ids=["in threads", "on executors"])
def test_shards_keep_their_order_and_give_the_same_results_wherever_they_are(spark, monkeypatch, local):
    monkeypatch.setattr(distributed, "is_local", lambda _: local)

    def numbers(batches):
        return (number for batch in batches for number in batch["id"].to_pylist())

    def add(number, sums):
        sums[number % 2] += number

    with ExitStack() as cleanup:
        shards = distributed.make_shards(spark.range(11, numPartitions=2), numbers, cleanup)
        positive = shards.transform(lambda number: number or None)
        assert list(positive.on_driver()) == list(range(1, 11))
        np.testing.assert_array_equal(positive.total(add, (2,)), [30, 25])
