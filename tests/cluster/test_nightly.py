"""spark-submit on a real standalone cluster, with the packed environment, reading and writing a real S3 server."""

import json
import os
import re
import shutil
import signal
import site
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.cluster.s3 import object_store
from tests.cluster.standalone import environment, standalone
from tests.tables import assert_same_profiles, read

pytestmark = pytest.mark.cluster
ROOT = Path(__file__).parents[2]
ARCHIVE = ROOT / "dist" / "sociolect-env.tar.gz"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Executors have no checkout on their path, no model hub and no home to write to."""
    assert ARCHIVE.exists(), "Run: make package"
    bare = {"HOME": "/proc/none", "HF_HOME": "/proc/none", "HF_HUB_OFFLINE": "1"}
    bare["SOCIOLECT_PYTHON"] = os.path.realpath(sys.executable)  # Outside the virtual environment.
    folder, image = tmp_path_factory.mktemp("cluster"), tmp_path_factory.mktemp("image")
    # The machines have torch, as an image would, so that an archive without its 5 GB will do.
    for pattern in ("torch*", "nvidia*", "cuda*"):
        for path in Path(site.getsitepackages()[0]).glob(pattern):
            (image / path.name).symlink_to(path)
    bare["PYTHONPATH"] = str(image)
    with standalone(folder, worker_env=bare) as running:
        yield running
    shutil.rmtree(folder)  # The unpacked environments are gigabytes.


PACKED = {
    "spark.archives": f"{ARCHIVE}#env",
    "spark.pyspark.python": "./env/bin/python",
    "spark.pyspark.driver.python": sys.executable,
    "spark.executor.cores": "1",
    "spark.files.useFetchCache": "false",
}


def executors(cluster):
    listing = subprocess.run(["pgrep", "-f", "CoarseGrainedExecutorBackend"], capture_output=True, text=True)
    return [
        int(pid)
        for pid in listing.stdout.split()
        if cluster.folder in Path(f"/proc/{pid}/cwd").resolve().parents
    ]


def test_run_gives_local_modes_profiles_though_an_executor_is_killed(cluster, files, result, tmp_path):
    flags = ["--posts", files.posts, "--labels", files.labels, "--encoder", files.encoder, "--folds", 3]
    command = cluster.submit_command(ROOT / "jobs/run.py", *flags, "--out", tmp_path / "out", conf=PACKED)
    lines = []
    with subprocess.Popen(
        command, env=environment(), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as job:
        for line in job.stdout:
            lines.append(line)
            if "embed: embedding with" in line:
                time.sleep(1)
                os.kill(executors(cluster)[0], signal.SIGKILL)
    assert job.returncode == 0, "".join(lines)
    assert_same_profiles(read(tmp_path / "out" / "profiles"), read(result / "profiles"))

    logs = [path.read_text() for path in cluster.folder.glob("worker-*/work/*/*/stderr")]
    assert len(logs) == 3
    fetched = [re.findall(r"Fetching \S+/(sociolect-[0-9a-f]{32})\.tar\S* with", log) for log in logs]
    assert len(set().union(*fetched)) == 2  # The encoder and the model.
    assert all(len(names) == len(set(names)) for names in fetched)


def test_doctor_tells_how_to_fix_executors_without_the_package(cluster):
    bare = {
        "spark.pyspark.python": os.path.realpath(sys.executable),
        "spark.pyspark.driver.python": sys.executable,
    }
    done = cluster.submit(ROOT / "jobs/doctor.py", conf=bare)
    assert done.returncode == 1
    assert "make package" in done.stdout


def test_everything_can_live_on_an_object_store(cluster, files, result, tmp_path):
    with object_store(tmp_path / "s3") as store:
        files.frame.to_json(
            tmp_path / "posts.jsonl.gz", orient="records", lines=True, date_format="iso", date_unit="s"
        )
        for path in (tmp_path / "posts.jsonl.gz", files.labels, files.encoder):
            store.upload(path, path.name)
        script = Path(__file__).with_name("on_object_store.py")
        done = cluster.submit(
            script, store.root, conf=store.spark_settings, env=store.environment, timeout=1500
        )
        assert done.returncode == 0, done.stdout + done.stderr
        seen = json.loads(done.stdout.splitlines()[-1])
        store.download("", tmp_path / "bucket")

    for profiles in ("night-1/profiles", "night-2"):
        assert_same_profiles(read(tmp_path / "bucket" / profiles), read(result / "profiles"))
    assert seen["rerun is the same"]
    assert "cannot replace it safely" in seen["overwrite"]
    assert "Another job" in seen["second writer"]
    assert not [
        path for path in (tmp_path / "bucket").rglob("*sociolect-*") if path.is_file() or any(path.iterdir())
    ]
    assert store.secret not in (tmp_path / "bucket/night-1/_run.json").read_text() + done.stdout
