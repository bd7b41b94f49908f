"""`ingest`, whose driver is killed once the old result is moved aside and before the new one is in place."""

import os
import signal

from sociolect.cli import submit
from sociolect.runtime.storage import Place

rename = Place.rename


def rename_and_die(place, to):
    rename(place, to)
    if to.name.endswith("sociolect-old"):
        os.kill(os.getpid(), signal.SIGKILL)


Place.rename = rename_and_die
submit("ingest")
