"""What the terminal says of users who are unlike the training users."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from sociolect.analysis.estimates.intervals import EstimateStatus
from sociolect.analysis.estimates.plan import ESTIMATES, EstimatePlan
from sociolect.analysis.estimates.sums import SUMS, as_floats, key_names, sum_profiles
from sociolect.analysis.estimates.table import estimate_sorted
from sociolect.runtime.progress import warn
from sociolect.traits.assess.drift import drift_limit, is_unlike_training

_KEY = "estimates"


@dataclass(frozen=True)
class LikenessCheck:
    """Warns of users who are unlike the training users, from sums that the scoring pass keeps."""

    plan: EstimatePlan
    """By `lang`."""

    def sums(self, profiles: pa.RecordBatch) -> dict[Any, Any]:
        [key] = key_names(self.plan)
        needed = profiles.select(self.plan.columns).append_column(key, profiles["lang"])
        return {
            (_KEY, lang): sums
            for batch in sum_profiles(self.plan, [needed])
            for lang, sums in zip(batch[key].to_pylist(), as_floats(batch), strict=True)
        }

    def conclude(self, totals: Mapping[Any, Any], drift: Mapping[str, Mapping[str, float]]) -> None:
        [key] = key_names(self.plan)
        summed = pa.record_batch({key: list(drift), SUMS.name: [totals[_KEY, lang] for lang in drift]})
        batches = estimate_sorted(self.plan, [summed])
        rows = (
            row for batch in batches for row in batch.rename_columns(["lang", *ESTIMATES.names]).to_pylist()
        )
        if line := unlike_training_line(rows, drift):
            warn(line)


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
