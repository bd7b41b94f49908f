"""From the time of some work on growing samples to its time on everything."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from sociolect.errors import DataError

_MOST_GROWTH, _LEAST_GROWTH = 16, 2


@dataclass(frozen=True)
class Sample:
    """Work to be timed, and its share of the whole."""

    share: float
    work: Callable[[], object]


def seconds_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def extrapolate(
    sample_of: Callable[[int], Sample], fewest: int, everyone: int, enough_seconds: float, tries: int = 1
) -> float:
    """About how many seconds the work on `everyone` takes, if `sample_of(n)` is the same work on n of them.

    The `fewest` are timed twice. The first time includes imports and loading, which the real job pays once too.
    The second shows what any sample costs, and the sample then grows until it takes `enough_seconds` more.
    A larger sample may start more workers. With several `tries` of each, that is not taken for the users' cost.
    """
    size = min(fewest, everyone)
    while True:
        try:
            small = sample_of(size)
            cold = seconds_of(small.work)
            break
        except DataError:  # They are too few to learn from.
            if size == everyone:
                raise
            size = min(_LEAST_GROWTH * size, everyone)
    if size == everyone:
        return cold
    warm, extra, large = seconds_of(small.work), 0.0, small
    while extra < enough_seconds and size < everyone:
        # Aim a little past enough, but allow that all of the last time was the users' and none was fixed.
        growth = min(1.5 * enough_seconds / max(extra, 1e-3), 6 * enough_seconds / (warm + extra))
        growth = min(max(growth, _LEAST_GROWTH), _MOST_GROWTH)
        size = min(round(size * growth), everyone)
        large = sample_of(size)
        extra = max(min(seconds_of(large.work) for _ in range(tries)) - warm, 0.0)
    if large.share <= small.share:
        return cold
    return cold + extra * (1 - small.share) / (large.share - small.share)
