"""What the benchmarks share: the corpora, a place to work, timing and Markdown."""

import os
import sys
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

ROOT = Path(__file__).parents[2]
CORES = len(os.sched_getaffinity(0))
DOCS = ROOT / "docs"
WORK = ROOT / "out" / "benchmarks"
"""Results stay here, so that an interrupted command goes on where it was. Remove it after changing the code."""


def corpora():
    if "SOCIOLECT_CORPORA" not in os.environ:
        sys.exit("Set SOCIOLECT_CORPORA to the folder that holds pan15/, pan17-en/ and reddit/.")
    return Path(os.environ["SOCIOLECT_CORPORA"]).resolve()


def seconds(function, repeats=1):
    """The least wall-clock time of some calls."""
    return min(timed(function)[1] for _ in range(repeats))


def timed(function):
    """A call's result, and its wall-clock and CPU seconds."""
    cpu, started = _cpu_seconds(), time.perf_counter()
    return function(), time.perf_counter() - started, (_cpu_seconds() - cpu).total()


def _cpu_seconds():
    """Of this process and each below it, since idle Python workers exit and take their total with them."""
    used = Counter()
    for member in family():
        with suppress(OSError):
            fields = (member / "stat").read_text().rpartition(")")[2].split()
            used[member] = sum(map(int, fields[11:13])) / os.sysconf("SC_CLK_TCK")
    return used


def markdown(header, rows):
    def shown(cell):
        return (
            "-"
            if cell is None
            else f"{cell:.3f}"
            if isinstance(cell, float)
            else str(cell).replace("|", "\\|")
        )

    return "".join(f"| {' | '.join(map(shown, row))} |\n" for row in [header, ["---"] * len(header), *rows])


def family(root=None):
    """A process and all below it, as their folders in /proc."""
    members = [Path(f"/proc/{root or os.getpid()}")]
    for member in members:
        for children in member.glob("task/*/children"):
            with suppress(OSError):
                members += [Path("/proc", pid) for pid in children.read_text().split()]
    return members


@contextmanager
def peak_memory(root=None):
    """Gives a dict that ends with the peak resident MiB of the `driver`, the `jvm` and any one `worker`."""
    peaks, ended = {"driver": 0, "jvm": 0, "worker": 0}, threading.Event()

    def watch():
        while not ended.wait(0.25):
            for member in family(root):
                with suppress(OSError):
                    line = (member / "cmdline").read_bytes()
                    role = "worker" if b"pyspark.daemon" in line else "jvm" if b"java\0" in line else "driver"
                    pages = int((member / "statm").read_text().split()[1])
                    peaks[role] = max(peaks[role], pages * os.sysconf("SC_PAGE_SIZE") >> 20)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peaks
    finally:
        ended.set()
        watcher.join()
