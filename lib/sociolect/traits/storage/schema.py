"""The stored format of a model's objects, as JSON in which arrays are named.

Each kind of object has a class, and for each of its stored keys the attribute that holds it. A class or an
attribute may be renamed here; a kind or a key may not. A key that a model lacks takes the attribute's default.
"""

from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any

import numpy as np

from sociolect.tables import Target
from sociolect.traits.assess import figures
from sociolect.traits.assess.calibration import Calibration
from sociolect.traits.assess.drift import Markers
from sociolect.traits.assess.reference import Basis, Reference
from sociolect.traits.linear import Block, CountInput, EmbeddingInput, LinearMap, VariationInput
from sociolect.traits.link import Link
from sociolect.traits.members import Members
from sociolect.traits.model import FoldModel, Head, LanguageModel
from sociolect.vectors.weighting import Weighting


def _keys(same: str, **renamed: str) -> dict[str, str]:
    """Stored keys whose attributes have the same names, and then `key="attribute"` for any others."""
    return {key: key for key in same.split()} | renamed


SCHEMA: dict[str, tuple[type, dict[str, str]]] = {
    "model": (LanguageModel, _keys("scorer heads min_words markers members fold_models")),
    "fold_model": (FoldModel, _keys("scorer calibrations")),
    "members": (Members, _keys("salt id_hashes folds has_label post_hashes post_owners")),
    "linear_map": (LinearMap, _keys("blocks bias")),
    "block": (Block, _keys("source weights first step")),
    "counts": (CountInput, _keys("weighting per_post presence")),
    "embeddings": (EmbeddingInput, _keys("mean scales full_words")),
    "variation": (VariationInput, _keys("mean scales full_words")),
    "link": (Link, _keys("weights offsets means share")),
    "weighting": (Weighting, _keys("start end columns scales counting norm")),
    "head": (Head, _keys("target first calibration beats_baseline reference")),
    "target": (Target, _keys("name kind classes")),
    "calibration": (
        Calibration,
        _keys("log_words origin gains offsets half_widths limits predictions width_factors link"),
    ),
    "markers": (Markers, _keys("weighting expected tolerance log_post_length")),
    "reference": (
        Reference,
        _keys("basis from_words users counts means smoothed covariances spreads design_effect values limits"),
    ),
    "basis": (Basis, _keys("kind matrix")),
    "language_figures": (
        figures.LanguageFigures,
        _keys("users added_users grouping word_quartiles min_words targets solver held_out recovery"),
    ),
    "grouping": (figures.Grouping, _keys("by users groups")),
    "target_figures": (
        figures.TargetFigures,
        _keys(
            "kind classes n groups folds beats_baseline p_value kept_share metrics recalls confusion labels "
            "reliability subgroups curve chosen families words before_sharing"
        ),
    ),
    "metric": (figures.Metric, _keys("value low high baseline")),
    "label_summary": (figures.LabelSummary, _keys("shares mean sd")),
    "reliability_bin": (figures.ReliabilityBin, _keys("n predicted observed interval")),
    "subgroup": (figures.Subgroup, _keys("by group n value interval")),
    "word_band": (figures.WordBand, _keys("from_words median_words n value baseline interval confusion")),
}
_KINDS = {cls: kind for kind, (cls, _) in SCHEMA.items()}
# A fold model has the very inputs of the model for new users, and two inputs may have one weighting.
_SHARED = (CountInput, EmbeddingInput, VariationInput, Weighting)


def to_json(root: Any, name: str, store: Callable[[str, np.ndarray], dict[str, Any]] | None = None) -> Any:
    """`root` as JSON. `store` is given each array and its path below `name`, and returns what stands for it."""
    shared: dict[Any, dict[str, Any]] = {}

    def described(value: Any, path: str) -> Any:
        if isinstance(value, np.ndarray) and store:
            return store(path, value)
        if isinstance(value, _SHARED) and value in shared:
            return shared[value]
        if is_dataclass(value):
            kind = _KINDS[type(value)]
            keys = SCHEMA[kind][1]
            parts = {"is": kind} | {
                key: described(getattr(value, keys[key]), f"{path}.{key}") for key in keys
            }
            return shared.setdefault(value, parts) if isinstance(value, _SHARED) else parts
        if isinstance(value, tuple):
            return [described(item, f"{path}.{k}") for k, item in enumerate(value)]
        if isinstance(value, dict):
            return {key: described(item, f"{path}.{key}") for key, item in value.items()}
        return value

    return described(root, name)


def from_json(root: Any, load: Callable[[dict[str, Any]], np.ndarray] | None = None) -> Any:
    """The inverse of `to_json`. `load` is given what stands for each array."""
    shared: dict[str, Any] = {}

    def built(value: Any) -> Any:
        if isinstance(value, list):
            return tuple(map(built, value))
        if not isinstance(value, dict):
            return value
        # A target or a class may be called "array" or "is", but never has a string as its value.
        if isinstance(value.get("array"), str) and load:
            return load(value)
        if not isinstance(value.get("is"), str):
            return {key: built(item) for key, item in value.items()}
        cls, keys = SCHEMA[value["is"]]
        if cls in _SHARED and repr(value) in shared:
            return shared[repr(value)]
        made = cls(**{attribute: built(value[key]) for key, attribute in keys.items() if key in value})
        return shared.setdefault(repr(value), made) if cls in _SHARED else made

    return built(root)
