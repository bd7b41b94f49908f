"""The report: one offline HTML page that names no user and shows no small group."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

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
    environment.globals.update(smallest=SMALLEST_GROUP, plots=trust_plots, zip=zip)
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
