"""What the terminal says of users who are unlike the training users."""

from collections.abc import Iterable, Mapping
from typing import Any

from sociolect.analysis.estimates.intervals import EstimateStatus
from sociolect.traits.assess.drift import drift_limit, is_unlike_training


def unlike_training_line(
    by_language: Iterable[Mapping[str, Any]], drift: Mapping[str, Mapping[str, float]]
) -> str | None:
    """A warning with its causes, from the rows of estimates by `lang` and each language's drift; or None."""
    causes = {
        lang: f"drift is {measured['drift']:.3f}, over its limit of {drift_limit(measured):.3f}"
        for lang, measured in drift.items()
        if is_unlike_training(measured)
    }
    misfits: dict[str, set[str]] = {}
    for row in by_language:
        if row["status"] == EstimateStatus.UNLIKE_TRAINING:
            misfits.setdefault(row["lang"], set()).add(row["target"])
    for lang, targets in misfits.items():
        causes.setdefault(
            lang, f"no mix of training users has such predictions of {', '.join(sorted(targets))}"
        )
    if not causes:
        return None
    listed = "; ".join(f"{lang}: {cause}" for lang, cause in sorted(causes.items()))
    return (
        f"warning: these users are unlike the training users ({listed}), so their predictions may be far off. "
        "For shares and means that hold, give the labels of a random sample of them to estimate --labels."
    )
