import json
import logging
import os
import pty
import subprocess
import sys
import time

from sociolect.runtime import activities, watching
from sociolect.runtime.logs import LOGGER, children_logged, formatted_as
from sociolect.runtime.progress import say, step, tracked, warn


def test_messages_are_shown_once_without_any_setup_and_can_be_silenced(capsys, caplog):
    say("reading")
    warn("odd")
    with caplog.at_level(logging.WARNING, LOGGER.name):
        say("unseen")
    assert capsys.readouterr().err == "sociolect: reading\nsociolect: warning: odd\n"


def test_long_work_gets_a_line_now_and_then_and_short_work_none(monkeypatch, capsys):
    assert list(tracked(range(3), "short", 3)) == [0, 1, 2]
    monkeypatch.setattr(activities, "SECONDS_BETWEEN_LINES", 0.05)
    with formatted_as("json"), step("fitting"):
        for _ in tracked(range(10), "passes", 10):
            time.sleep(0.03)
    first, *later = map(json.loads, capsys.readouterr().err.splitlines())
    assert (first["event"], first["message"]) == ("step", "fitting")
    assert {(entry["event"], entry["step"]) for entry in later} == {("progress", "fitting")}
    assert any(entry["total"] == 10 and entry["done"] and "left" in entry["message"] for entry in later)


def test_a_spark_stage_is_reported_by_its_tasks(spark, monkeypatch, capsys):
    monkeypatch.setattr(activities, "SECONDS_BETWEEN_LINES", 0.1)
    monkeypatch.setattr(watching, "_SECONDS_BETWEEN_LOOKS", 0.05)
    with formatted_as("json"), watching.watched(spark):
        spark.range(8, numPartitions=8).selectExpr(
            "reflect('java.lang.Thread', 'sleep', id * 0 + 300)"
        ).collect()
    entries = list(map(json.loads, capsys.readouterr().err.splitlines()))
    assert any(entry["total"] == 8 and 0 < entry["done"] < 8 for entry in entries)


def test_a_terminal_gets_a_bar_with_the_time_left():
    program = (
        "import time; from sociolect.runtime import activities, progress; activities.SECONDS_BEFORE_BAR = 0\n"
        "for part in progress.tracked(range(15), 'counting', 15): time.sleep(0.1)"
    )
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100", "PYTHONIOENCODING": "utf-8"}
    subprocess.run([sys.executable, "-c", program], stderr=terminal, env=environment, check=True)
    shown = os.read(screen, 1 << 16).decode(errors="replace")
    os.close(screen)
    os.close(terminal)
    assert all(part in shown for part in ("counting", "━", "of 15", "left"))


def test_what_a_child_writes_is_logged_but_for_banners(capsys):
    with children_logged():
        subprocess.run("echo 'WARNING: Using incubator modules: x' >&2; echo Killed >&2", shell=True)
    deadline, shown = time.monotonic() + 10, ""
    while not shown and time.monotonic() < deadline:
        time.sleep(0.01)
        shown = capsys.readouterr().err
    assert shown == "sociolect: Killed\n"
