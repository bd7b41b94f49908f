"""The submit line of docs/clusters.md on real YARN, reading and writing real HDFS."""

import shutil
from compression import zstd

import pandas as pd
import pytest

from tests.cluster.yarn import ROOT, yarn_cluster
from tests.tables import assert_same_profiles, read, record

pytestmark = pytest.mark.yarn


@pytest.fixture(scope="module")
def yarn(tmp_path_factory, files):
    """The posts are half in a .zst dump and half in a CSV file, in a home that only their owner can read."""
    assert (ROOT / "dist" / "sociolect-env.tar.gz").exists(), "Run: make package"
    folder, posts = tmp_path_factory.mktemp("yarn"), tmp_path_factory.mktemp("posts")
    lines = files.frame[::2].to_json(orient="records", lines=True, date_format="iso", date_unit="s")
    (posts / "dump.jsonl.zst").write_bytes(zstd.compress(lines.encode()))
    files.frame[1::2].to_csv(posts / "export.csv", index=False)
    with yarn_cluster(folder) as running:
        for local, name in ((posts, "posts"), (files.labels, "labels.csv"), (files.encoder, "encoder")):
            running.upload(local, name)
        yield running
    for cache in list(folder.rglob("usercache")):  # The unpacked environments are gigabytes.
        shutil.rmtree(cache, ignore_errors=True)
    shutil.rmtree(folder / "hdfs", ignore_errors=True)


@pytest.mark.parametrize("mode", ["cluster", "client"])
def test_run_gives_local_modes_profiles(yarn, mode, result, tmp_path):
    events = yarn.names("events")
    flags = ["--posts", "posts", "--labels", "labels.csv", "--encoder", "encoder", "--folds", 3]
    done = yarn.submit(mode, "jobs/run.py", *flags, "--out", f"{mode}/result")
    assert done.returncode == 0, done.stdout + done.stderr[-5000:]
    out = yarn.download(f"{mode}/result", tmp_path / "result")
    # The id is a digest of the weights, whose last bits depend on how many tasks summed them.
    assert_same_profiles(*(read(each / "profiles").drop(columns="model_id") for each in (out, result)))
    assert record(out / "posts")["formats"] == ["csv", "json"]
    assert yarn.names(mode) == ["result"]
    assert (
        len(yarn.names("events")) == len(events) + 1
    )  # Only the cluster's spark-defaults.conf asks for these.


def test_a_replacement_killed_between_its_renames_is_recovered(yarn, files, tmp_path):
    def post_ids(name):
        return sorted(pd.read_parquet(yarn.download("nights/table", tmp_path / name)).post_id)

    old = ["--posts", "posts/export.csv", "--out", "nights/table"]
    new = ["--posts", "posts", "--out", "nights/table", "--overwrite"]
    done = yarn.submit("cluster", "jobs/ingest.py", *old)
    assert done.returncode == 0, done.stdout + done.stderr[-5000:]
    assert yarn.submit("cluster", "tests/cluster/killed_between_renames.py", *new).returncode != 0
    assert "table" not in yarn.names("nights")
    assert ".table.sociolect-old" in yarn.names("nights")

    done = yarn.submit("client", "jobs/ingest.py", *old)
    assert done.returncode == 0, done.stdout + done.stderr[-5000:]
    assert "is up to date" in done.stdout
    assert post_ids("old") == sorted(files.frame[1::2].post_id)

    assert yarn.submit("client", "jobs/ingest.py", *new).returncode == 0
    assert post_ids("new") == sorted(files.frame.post_id)
    assert yarn.names("nights") == ["table"]
