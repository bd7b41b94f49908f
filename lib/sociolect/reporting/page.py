"""The report: one offline HTML page that names no user and shows no small group."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from sociolect.reporting.card import describe_grouping
from sociolect.reporting.plots import calibration_plot, words_plot
from sociolect.reporting.sections import LanguageSection, language_section
from sociolect.reporting.templating import templates
from sociolect.tables import SMALLEST_GROUP, Status
from sociolect.traits.assess.metrics import TITLES
from sociolect.traits.storage.manifest import ModelManifest

SIGNATURE = '<meta name="generator" content="sociolect">'


@dataclass(frozen=True)
class UserCount:
    """The users of one language and status."""

    lang: str
    status: str
    users: int
    word_quartiles: tuple[float, ...]


@dataclass(frozen=True)
class Findings:
    """All that a report shows."""

    title: str
    users: list[UserCount]
    record: dict[str, Any]
    """The record of the job that wrote the profiles; empty if they have none."""
    model: ModelManifest | None
    estimates: list[dict[str, Any]]
    """The rows of the estimates table, by `lang`."""
    without_labelled: bool = False
    """Whether the estimates leave out the training users, whom a model of format 1 scores in sample."""


def render_page(findings: Findings) -> str:
    environment = templates()
    environment.globals.update(
        smallest=SMALLEST_GROUP, titles=TITLES, calibration_plot=calibration_plot, words_plot=words_plot
    )
    environment.filters.update(
        count="{:,}".format, number="{:.3f}".format, percent="{:.1%}".format, grouping=describe_grouping
    )
    statuses: Counter[str] = Counter(dict.fromkeys(Status, 0))
    languages: Counter[str] = Counter()
    for row in findings.users:
        statuses[row.status] += row.users
        languages[row.lang] += row.users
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
        model=findings.model,
        without_labelled=findings.without_labelled,
        sections=_sections(findings),
    )


def _sections(findings: Findings) -> list[LanguageSection]:
    """One for each of the model's languages, the one with the most scored users first."""
    scored = {row.lang: row for row in findings.users if row.status == Status.SCORED}
    sections = [
        language_section(
            lang,
            figures,
            scored[lang].users if lang in scored else 0,
            scored[lang].word_quartiles if lang in scored else (),
            findings.record.get("drift", {}).get(lang),
            [row for row in findings.estimates if row["lang"] == lang],
        )
        for lang, figures in (findings.model.figures if findings.model else {}).items()
    ]
    return sorted(sections, key=lambda section: -section.scored)
