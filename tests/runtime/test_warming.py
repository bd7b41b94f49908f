import os
from weakref import WeakSet

import pytest

from sociolect.runtime import warming
from sociolect.traits.features.featuriser import rehearse


@pytest.fixture(autouse=True)
def first_job(monkeypatch):
    monkeypatch.setattr(warming, "_WARMED", WeakSet())


def test_one_worker_rehearses_in_a_sessions_first_job_alone(spark, tmp_path):
    def noted():
        (tmp_path / str(os.getpid())).write_text(str(rehearse(None).words))

    warming.warm_worker(spark, noted).join()
    assert warming.warm_worker(spark, noted) is None
    (note,) = tmp_path.iterdir()
    assert note.name != str(os.getpid())
    assert note.read_text() == "[2]"


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_failed_rehearsal_leaves_the_session_working(spark):
    warming.warm_worker(spark, lambda: 1 / 0).join()
    assert spark.range(3).count() == 3
