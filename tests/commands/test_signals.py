"""A command is stopped in the middle of a Spark stage."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

# Each task leaves a mark and then sleeps, so that the signal surely comes during the stage.
PROGRAM = """
import sys, time, pathlib
from sociolect.cli import main
from sociolect.commands import ingest
from sociolect.runtime.parquet import write_table

def write_posts(spark, settings, draft, mark=sys.argv.pop()):
    def slow(batches):
        pathlib.Path(mark).touch()
        time.sleep(120)
        yield from batches
    write_table(spark.range(4).mapInArrow(slow, "id long"), draft.folder)

ingest.write_posts = write_posts
main()
"""


def stopped(tmp_path, send, log_format):
    """The exit code and the log of a job to whose process id `send` was applied."""
    (tmp_path / "posts.csv").write_text("user_id,text\nana,hello\n")
    flags = ["--posts", tmp_path / "posts.csv", "--out", tmp_path / "results/out", "--log-format", log_format]
    command = [sys.executable, "-c", PROGRAM, "ingest", *flags, tmp_path / "started"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as job:
        while job.poll() is None and not (tmp_path / "started").exists():
            time.sleep(0.1)
        send(job.pid)
        log = job.communicate(timeout=60)[1]
    assert not list((tmp_path / "results").iterdir())
    return job.returncode, log


def test_ctrl_c_is_exit_130_and_one_line(tmp_path):
    assert stopped(tmp_path, lambda pid: os.killpg(pid, signal.SIGINT), "text") == (
        130,
        "sociolect: interrupted\n",
    )


@pytest.mark.kills
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_sigterm_cleans_up_likewise(tmp_path, send):
    code, log = stopped(tmp_path, lambda pid: send(pid, signal.SIGTERM), "json")
    assert (code, json.loads(log)["reason"], json.loads(log)["exit_code"]) == (143, "terminated", 143)
