"""The model card, and the same results in brief for the terminal."""

import re
from collections.abc import Iterator
from typing import Any

from sociolect.reporting.templating import templates
from sociolect.traits.storage.manifest import ModelManifest


def model_card(manifest: ModelManifest) -> str:
    """The card, in Markdown."""
    environment = templates()
    environment.filters["text"] = _as_text
    return environment.get_template("card.md").render(model=manifest)


def summary_lines(lang: str, figures: dict[str, Any]) -> Iterator[str]:
    """What `train` says of one language."""
    grouping = figures["grouping"]
    if grouping["users"]:
        who = "look like" if grouping["by"] == "auto" else f"share a {grouping['by']}, in"
        what = "people" if grouping["by"] == "auto" else "groups"
        yield f"{lang}: {grouping['users']:,} users {who} {grouping['groups']:,} {what}; each is kept in one fold"
    for name, target in figures["targets"].items():
        low, high = target["interval"]
        verdict = "beats its baseline"
        if not target["beats_baseline"]:
            verdict = "does not beat its baseline, so its predictions shrink toward it"
        yield (
            f"{lang} {name}: {target['metric']} {target['value']:.3f} (95% interval {low:.3f} to {high:.3f}), "
            f"baseline {target['baseline']:.3f}: {verdict}"
        )


def _as_text(value: str) -> str:
    """Escape a user's name for a target or class, so that Markdown shows it as it is."""
    entities = re.sub(r"[&<>]", lambda match: f"&#{ord(match[0])};", " ".join(value.split()))
    return re.sub(r"([\\`*\[\]|])", r"\\\1", entities)
