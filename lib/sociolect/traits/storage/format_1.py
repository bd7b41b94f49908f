"""The migration of a manifest of format 1. Its arrays are read as they are."""

from typing import Any

Json = dict[str, Any]


def migrated(content: Json) -> Json:
    """The manifest as format 2 would have it, without what format 1 did not measure."""
    figures = content["figures"]
    return content | {
        "languages": {lang: _model(model, figures[lang]) for lang, model in content["languages"].items()},
        "figures": {lang: _language_figures(each) for lang, each in figures.items()},
    }


def _model(model: Json, figures: Json) -> Json:
    verdicts = {name: target["beats_baseline"] for name, target in figures["targets"].items()}
    return model | {
        "heads": [head | {"beats_baseline": verdicts[head["target"]["name"]]} for head in model["heads"]]
    }


def _language_figures(figures: Json) -> Json:
    return figures | {
        "is": "language_figures",
        "grouping": {"is": "grouping"} | figures["grouping"],
        "targets": {name: _target_figures(target) for name, target in figures["targets"].items()},
    }


def _target_figures(target: Json) -> Json:
    low, high = target["interval"]
    metric = {
        "is": "metric",
        "value": target["value"],
        "low": low,
        "high": high,
        "baseline": target["baseline"],
    }
    lists = {"reliability": "reliability_bin", "subgroups": "subgroup", "curve": "word_band"}
    return (
        target
        | {"is": "target_figures", "metrics": {target["metric"]: metric}}
        | {"labels": {"is": "label_summary"} | target["labels"]}
        | {key: [{"is": kind} | item for item in target[key]] for key, kind in lists.items()}
    )
