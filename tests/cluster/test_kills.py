"""The driver is killed, or the disk fills, while a result is being replaced."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest

from sociolect.synthetic import synthetic_corpus
from tests.tables import record

pytestmark = pytest.mark.kills


def ingest(posts, out):
    command = [sys.executable, "-m", "sociolect", "ingest", "--posts", posts, "--out", out, "--overwrite"]
    return subprocess.Popen(
        command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True, start_new_session=True
    )


def started(job):
    """Wait out the JVM's start, during which nothing is at stake."""
    next(line for line in job.stderr if line.startswith("sociolect:"))
    return time.monotonic()


@pytest.fixture
def versions(tmp_path):
    """Two inputs, each with the post ids that its table has."""
    found = {}
    for seed, users in enumerate((20, 1500)):
        posts = synthetic_corpus(users, seed)[0]
        posts.to_parquet(tmp_path / f"{seed}.parquet", coerce_timestamps="us")
        found[tmp_path / f"{seed}.parquet"] = sorted(posts.post_id)
    return found


def whole_version(out, versions):
    """The input that the table at `out` is wholly made from."""
    [source] = [path for path in versions if record(out)["settings"]["posts"] == str(path)]
    assert (out / "_SUCCESS").exists()
    assert sorted(pd.read_parquet(out).post_id) == versions[source]
    return source


def test_twenty_kills_leave_the_old_table_or_the_new(versions, tmp_path):
    (old, new), out, moments = versions, tmp_path / "results" / "posts", random.Random(0)
    with ingest(old, out) as job:
        assert job.wait() == 0
    shutil.copytree(out, tmp_path / "old")
    with ingest(new, out) as job:
        start = started(job)
        job.wait()
        duration = time.monotonic() - start
    seen = []
    for _ in range(20):
        shutil.rmtree(out)
        shutil.copytree(tmp_path / "old", out)
        with ingest(new, out) as job:
            started(job)
            time.sleep(duration * moments.random() ** 0.5)  # More often late, when files move.
            os.killpg(job.pid, signal.SIGKILL)
        seen.append(whole_version(out, versions))
    print(f"The old table was left {seen.count(old)} times, and the new one {seen.count(new)} times.")
    assert old in seen
    with ingest(new, out) as job:
        assert job.wait() == 0
    assert whole_version(out, versions) == new
    assert list(out.parent.iterdir()) == [out]


def test_a_full_disk_leaves_the_old_table(versions, tmp_path):
    (old, new), disk = versions, tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200k", "tmpfs", disk]).returncode:
        pytest.skip("Mounting a small disk needs root")
    try:
        with ingest(old, disk / "posts") as job:
            assert job.wait() == 0
        with ingest(new, disk / "posts") as job:
            assert "No space left" in job.stderr.read()
            assert job.wait() == 1
        assert whole_version(disk / "posts", versions) == old
        subprocess.run(["mount", "-o", "remount,size=20m", disk], check=True)
        with ingest(new, disk / "posts") as job:
            assert job.wait() == 0
        assert whole_version(disk / "posts", versions) == new
    finally:
        subprocess.run(["umount", disk], check=True)
