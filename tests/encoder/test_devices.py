import json
import os
import subprocess
from pathlib import Path

import pytest
import torch
from pyspark.sql import functions as F

import sociolect
from sociolect import SettingsError, SociolectError
from sociolect.encoder.spark.embedding import spread
from sociolect.encoder.spark.finetuning import check_processes, on_own_gpu
from sociolect.runtime import devices, gpus
from sociolect.runtime.checkup import java_fix
from sociolect.runtime.devices import Placement, device_name
from tests.cluster.standalone import standalone

ROOT = Path(__file__).parents[2]
SCRIPT = ROOT / "conf/spark/find-gpus.sh"


@pytest.mark.parametrize(
    ("addresses", "visible", "device"),
    [
        ([], None, "cpu"),
        ([], "0,1", "cpu"),
        (["3"], None, "cuda:3"),
        (["1"], "0,1", "cuda:1"),
        (["5"], "4, 5", "cuda:1"),
        (["0"], "1,0", "cuda:1"),
        (["0"], "6", "cuda:0"),
        (["GPU-b"], "GPU-a,GPU-b", "cuda:1"),
        (["2", "3"], "2,3", "cuda:0"),
    ],
)
def test_an_address_becomes_the_device_that_cuda_calls_it(addresses, visible, device):
    assert device_name(addresses, visible) == device


@pytest.mark.parametrize(("address", "visible"), [("2", "0,1"), ("0", ""), ("0", "-1"), ("GPU-a", None)])
def test_an_address_that_cuda_cannot_see_is_an_error(address, visible):
    with pytest.raises(SociolectError, match="CUDA_VISIBLE_DEVICES"):
        device_name([address], visible)


@pytest.mark.parametrize(("visible", "found"), [(None, ["0", "1"]), ("4,GPU-b", ["4", "GPU-b"]), ("", [])])
def test_the_discovery_script(tmp_path, visible, found):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\nprintf '0\\n1\\n'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    env = {"PATH": f"{tmp_path}:{os.defpath}"} | (
        {} if visible is None else {"CUDA_VISIBLE_DEVICES": visible}
    )
    assert json.loads(subprocess.check_output([SCRIPT], env=env)) == {"name": "gpu", "addresses": found}


@pytest.mark.skipif(torch.cuda.is_available(), reason="torch has a GPU")
def test_a_gpu_that_torch_cannot_use_is_reported(tmp_path, monkeypatch, capsys):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'GPU 0: Made up (UUID: GPU-a)'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.defpath}")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert (gpus.machine_device("auto"), capsys.readouterr().err) == ("cpu", "")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    assert (gpus.machine_device("cpu"), capsys.readouterr().err) == ("cpu", "")
    assert gpus.machine_device("auto") == "cpu"
    assert "a GPU that torch cannot use" in capsys.readouterr().err
    with pytest.raises(SettingsError, match="--device is cuda"):
        gpus.machine_device("cuda")


def test_local_tasks_share_the_machines_gpus_two_to_each(spark):
    placement = Placement(local_gpus=2)
    rows = spread(spark.range(40), 10_000_000, placement)
    tasks = (
        rows.select(F.spark_partition_id(), F.udf(lambda _: placement.device())("id")).distinct().collect()
    )
    assert sorted(device for _, device in tasks) == ["cuda:0", "cuda:0", "cuda:1", "cuda:1"]


def test_device_cpu_leaves_a_local_gpu_alone_and_processes_need_one_each(spark, monkeypatch):
    monkeypatch.setattr(devices, "machine_gpus", lambda _: 1)
    assert devices.place_tasks(spark, "auto").device() == "cuda:0"
    assert devices.place_tasks(spark, "cpu").device() == "cpu"
    with pytest.raises(SettingsError, match="a GPU of its own"):
        check_processes(spark, 2, "auto")


@pytest.mark.skipif(torch.cuda.is_available(), reason="torch has a GPU")
@pytest.mark.parametrize("command", [sociolect.embed, sociolect.train_encoder])
def test_device_cuda_without_a_gpu_writes_nothing(spark, tiny, posts_file, tmp_path, command):
    with pytest.raises(SettingsError, match="device= is cuda"):
        command(spark=spark, posts=posts_file, encoder=tiny, out=tmp_path / "out", device="cuda")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("placement", "own"), [(Placement(local_gpus=2), "5"), (Placement(), "")])
def test_a_training_task_names_its_gpu_and_restores_its_workers(monkeypatch, placement, own):
    def task(_):
        os.environ["CUDA_VISIBLE_DEVICES"] = ""  # As TorchDistributor does.
        yield os.environ["SOCIOLECT_TASK_GPU"]

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,7")
    assert list(on_own_gpu(placement, task, None)) == [own]
    assert os.environ["CUDA_VISIBLE_DEVICES"] == "5,7"


@pytest.mark.parametrize(
    ("java", "spark", "works"),
    [
        ("1.8.0_402", "4.3.0", False),
        ("11.0.22", "4.1.2", False),
        ("25.0.1", "4.1.2", False),
        ("25.0.1", "4.3.0", True),
        ("17.0.9", "4.3.0", True),
        ("21-ea", "4.1.2", True),
    ],
)
def test_doctor_knows_which_java_suits_which_spark(java, spark, works):
    assert (java_fix(java, spark) is None) == works


@pytest.mark.cluster
def test_tasks_share_made_up_gpus_and_fail_on_them(tiny, posts_file, tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    (tmp_path / "devices.py").write_text(
        """
import time
from pyspark.sql import SparkSession, functions as F
from sociolect.runtime.devices import task_device

device = F.udf(lambda _: time.sleep(1) or task_device())
print(sorted(row[0] for row in SparkSession.builder.getOrCreate().range(0, 4, 1, 4).select(device("id")).collect()))
"""
    )
    offer = {"spark.worker.resource.gpu.amount": "2", "spark.worker.resource.gpu.discoveryScript": SCRIPT}
    # The shipped settings, with this environment in place of the packed one.
    lines = (ROOT / "conf/spark/gpu.conf").read_text().splitlines()
    kept = [line for line in lines if not line.startswith(("spark.archives", "spark.pyspark."))]
    (tmp_path / "gpu.conf").write_text("\n".join(kept))
    job = {
        "options": ["--properties-file", tmp_path / "gpu.conf"],
        "conf": {
            "spark.executor.resource.gpu.amount": "2",
            "spark.executor.cores": "4",
            "spark.task.cpus": "1",
            "spark.task.maxFailures": "1",
        },
    }
    visible = {"CUDA_VISIBLE_DEVICES": "70,90"}
    with standalone(tmp_path, workers=1, cores=4, worker_conf=offer, worker_env=visible) as cluster:
        listed = cluster.submit(tmp_path / "devices.py", **job)
        flags = ["--posts", posts_file, "--encoder", tiny, "--out", tmp_path / "out"]
        embedded = cluster.submit("jobs/embed.py", *flags, **job)
    assert "['cuda:0', 'cuda:0', 'cuda:1', 'cuda:1']" in listed.stdout, listed.stderr[-3000:]
    assert embedded.returncode == 1
    assert "error: This task was given the GPU cuda:" in embedded.stdout + embedded.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.cluster
def test_fine_tuning_across_two_executors(tiny, posts_file, tmp_path):
    flags = ["--posts", posts_file, "--encoder", tiny, "--out", tmp_path / "out", "--method", "contrastive"]
    with standalone(tmp_path) as cluster:
        done = cluster.submit(ROOT / "jobs/train_encoder.py", *flags, "--steps", 12, "--processes", 2)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    assert json.loads((tmp_path / "out/_run.json").read_text())["scores"]["triplet_accuracy_10"] > 0.7
