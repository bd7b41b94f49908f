"""Importing a command's modules, which takes seconds, while this process is waiting for the JVM anyway."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module


@contextmanager
def importing(module: str) -> Iterator[None]:
    """Import `module` meanwhile. A failure is ignored, since the caller meets it again on importing it."""
    with ThreadPoolExecutor(1) as pool:
        # Connect's client has no JVM to wait for, and is busy importing the same libraries.
        if "SPARK_REMOTE" not in os.environ:
            pool.submit(import_module, module)
        yield
