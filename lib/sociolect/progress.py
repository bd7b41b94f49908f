"""Progress messages, which go to standard error."""

import sys


def say(message: str) -> None:
    """Tell the user what is happening."""
    print(f"sociolect: {message}", file=sys.stderr, flush=True)
