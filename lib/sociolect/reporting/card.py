"""The model card, and the same results in brief for the terminal."""

import re
from collections.abc import Iterator
from textwrap import indent

from sociolect.reporting.templating import templates
from sociolect.runtime.progress import table
from sociolect.traits.assess.figures import Grouping, LanguageFigures, Metric
from sociolect.traits.assess.metrics import TITLES
from sociolect.traits.storage.manifest import ModelManifest

_RECALLS_SHOWN = 10


def model_card(manifest: ModelManifest) -> str:
    """The card, in Markdown."""
    environment = templates()
    environment.filters.update(
        text=_as_text, interval=_interval, baseline=_baseline, grouping=describe_grouping
    )
    return environment.get_template("card.md").render(model=manifest, titles=TITLES)


def summary_lines(lang: str, figures: LanguageFigures) -> Iterator[str]:
    """What `train` says of one language."""
    if figures.grouping.users:
        yield f"{lang}: {describe_grouping(figures.grouping)}"
    for name, target in figures.targets.items():
        verdict = "beats its baseline"
        if not target.beats_baseline:
            verdict = "does not beat its baseline, so its predictions shrink toward it"
        recalls = sorted(target.recalls.items(), key=lambda item: item[1].value)
        shown = dict(recalls[:_RECALLS_SHOWN])
        rows = [(TITLES[key], metric) for key, metric in target.metrics.items()]
        rows += [(f"recall of {label}", metric) for label, metric in target.recalls.items() if label in shown]
        lines = table(
            ["", "value", "95% interval", "baseline"],
            [[title, f"{each.value:.3f}", _interval(each), _baseline(each)] for title, each in rows],
        )
        if len(recalls) > len(shown):
            lines += f"\nThose are the lowest of {len(recalls)} recalls. The card has them all."
        yield f"{lang} {name}: {verdict} ({target.n:,} users, out of fold)\n{indent(lines, '    ')}"
    if figures.recovery is not None:
        yield (
            f"{lang}: in a test of privacy, a random label was recovered for {figures.recovery:.0%} of the "
            "training users; chance is 50%"
        )


def describe_grouping(grouping: Grouping) -> str:
    """Alike texts do not show that accounts are one person's, so this does not say that they are."""
    reason = "write unusually like another user" if grouping.by == "auto" else f"share a {grouping.by}"
    groups = "1 group" if grouping.groups == 1 else f"{grouping.groups:,} groups"
    return f"{grouping.users:,} users {reason}; they form {groups}, and a group stays in one fold"


def _interval(metric: Metric) -> str:
    return f"{metric.low:.3f} to {metric.high:.3f}"


def _baseline(metric: Metric) -> str:
    return "" if metric.baseline is None else f"{metric.baseline:.3f}"


def _as_text(value: str) -> str:
    """Escape a user's name for a target or class, so that Markdown shows it as it is."""
    entities = re.sub(r"[&<>]", lambda match: f"&#{ord(match[0])};", " ".join(value.split()))
    return re.sub(r"([\\`*\[\]|])", r"\\\1", entities)
