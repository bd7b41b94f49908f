"""The report: one offline HTML page that names no user and shows no small group."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from sociolect.analysis.prevalence import corrected_mean, corrected_shares
from sociolect.reporting.plots import trust_plots
from sociolect.reporting.templating import templates
from sociolect.tables import SMALLEST_GROUP, Status
from sociolect.traits.storage.manifest import ModelManifest

SIGNATURE = '<meta name="generator" content="sociolect">'


@dataclass(frozen=True)
class Findings:
    """All that a report shows."""

    title: str
    users: list[dict[str, Any]]
    """Counts by language and status."""
    record: dict[str, Any]
    """The record of the job that wrote the profiles; empty if they have none."""
    model: ModelManifest | None
    predictions: dict[str, dict[str, Any]]
    """A summary for each language that has enough scored users."""
    without_labelled: bool
    """Whether those summaries leave out the users who have labels."""


def render_page(findings: Findings) -> str:
    environment = templates()
    environment.globals.update(smallest=SMALLEST_GROUP, plots=trust_plots, make_up=make_up, zip=zip)
    environment.filters.update(count="{:,}".format, number="{:.3f}".format, percent="{:.1%}".format)
    statuses: Counter[str] = Counter(dict.fromkeys(Status, 0))
    languages: Counter[str] = Counter()
    for row in findings.users:
        statuses[row["status"]] += row["users"]
        languages[row["lang"]] += row["users"]
    shown = {
        lang: n
        for lang, n in sorted(languages.items(), key=lambda item: (-item[1], item[0]))
        if n >= SMALLEST_GROUP
    }
    return environment.get_template("report.html").render(
        signature=SIGNATURE,
        title=findings.title,
        statuses=statuses,
        languages=shown,
        other_languages=languages.total() - sum(shown.values()),
        posts=findings.record.get("counts", {}).get("posts"),
        drift=findings.record.get("drift", {}),
        model=findings.model,
        without_labelled=findings.without_labelled,
        predictions=findings.predictions,
    )


def make_up(target: dict[str, Any], predictions: dict[str, Any]) -> list[dict[str, Any]]:
    """A row for each class, or one for the mean: in training, as predicted, and corrected."""
    counts = predictions["counts"]
    if target["kind"] == "numeric":
        names, trained, predicted = ["mean"], [target["labels"]["mean"]], [predictions["mean"]]
        estimate = corrected_mean(counts[:, 0], predictions["mean"], predictions["sd"], target)
        hidden = np.zeros(1, bool)
    else:
        names, trained, totals = target["classes"], target["labels"]["shares"], counts.sum(axis=0)
        predicted, estimate = totals / totals.sum(), corrected_shares(counts, target["curve"])
        hidden = _too_small(totals) | _too_small(np.round(np.array(trained) * target["n"]))
    return [
        {"name": name, "trained": trained[k], "predicted": predicted[k]}
        | {part: getattr(estimate, part)[k] for part in ("value", "low", "high")}
        for k, name in enumerate(names)
        if not hidden[k]
    ]


def _too_small(counts: np.ndarray) -> np.ndarray:
    """The small groups; and the next smallest, if subtracting from the total would give them away."""
    hidden = (counts > 0) & (counts < SMALLEST_GROUP)
    if 0 < counts[hidden].sum() < SMALLEST_GROUP:
        hidden[np.where(counts >= SMALLEST_GROUP, counts, np.inf).argmin()] = True
    return hidden
