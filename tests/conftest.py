"""One lazily started Spark session for all tests, and the way to the real corpora."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=60, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def spark():
    from sociolect.spark.session import start

    return start("tests", {"spark.master": "local[2]", "spark.driver.memory": "2g"})


@pytest.fixture(scope="session")
def corpora():
    if "SOCIOLECT_CORPORA" not in os.environ:
        pytest.skip("SOCIOLECT_CORPORA does not name the folder of real corpora")
    return Path(os.environ["SOCIOLECT_CORPORA"])
