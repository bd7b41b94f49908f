"""What to estimate, and from what: all that a task needs to know of the model and the labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sociolect.analysis.estimates.format_1 import reference_from_confusions, usual_confidence
from sociolect.analysis.estimates.intervals import EstimateStatus
from sociolect.errors import DataError, SettingsError
from sociolect.tables import Labels, Target, column
from sociolect.traits.assess.drift import Markers, is_unlike_training
from sociolect.traits.assess.reference import Reference
from sociolect.traits.model import Head, LanguageModel
from sociolect.traits.storage.manifest import ModelManifest

ESTIMATES = pa.schema(
    [
        column("target", pa.string(), "What is estimated"),
        column("class", pa.string(), "The class whose share this is; null for the mean of a number"),
        column("n", pa.int64(), "The group's users who have a prediction for the target"),
        column(
            "predicted", pa.float64(), "Their mean probability or value, uncorrected; null under 10 users"
        ),
        column("estimate", pa.float64(), "Their share in the class, or their mean; null unless `ok`"),
        column("low", pa.float64(), "The lower end of a 95% interval"),
        column("high", pa.float64(), "The upper end of a 95% interval"),
        column("status", pa.string(), "One of " + ", ".join(f"`{status}`" for status in EstimateStatus)),
    ]
)
"""The estimates table, after the columns that name the group."""


@dataclass(frozen=True)
class Correction:
    """What corrects one language's predictions of one target. Without a `reference`, `refusal` says why."""

    lang: str
    classes: tuple[str, ...]
    reference: Reference | None
    refusal: EstimateStatus = EstimateStatus.WEAK_MODEL
    usual_confidence: float | None = None
    """Given for a model that scores its training users in sample, to tell those apart."""
    log_post_length: float | None = None
    """The training users', given where the profiles have no record of their drift."""
    highest_recalls: tuple[float, ...] = ()
    """For each class, the upper end of its recall: the most that any group is predicted to have it."""


@dataclass(frozen=True)
class TargetPlan:
    target: Target
    limits: np.ndarray | None
    """The range of a numeric target's labels."""
    corrections: tuple[Correction, ...] = ()
    labels: pa.Table | None = None
    """In place of corrections, the sample: `user_id`, and `label` as a number or a class's position."""

    @property
    def width(self) -> int:
        """Its rows in each group's estimates."""
        return max(len(self.target.classes), 1)

    @property
    def column(self) -> str:
        """Where the profiles have its predictions."""
        return f"{self.target.name}_probabilities" if self.target.classes else self.target.name


@dataclass(frozen=True)
class EstimatePlan:
    model_id: str
    targets: tuple[TargetPlan, ...]
    by: tuple[str, ...] = ()
    max_posts: int | None = None

    @property
    def columns(self) -> list[str]:
        """The columns that are read from the profiles, beside those of `by`."""
        labelled = any(each.labels is not None for each in self.targets)
        common = ["lang", "n_posts", "n_words", "model_id"]
        return [*["user_id"] * labelled, *common, *(each.column for each in self.targets)]


def make_plan(
    manifest: ModelManifest,
    models: Mapping[str, LanguageModel],
    by: Sequence[str] = (),
    *,
    targets: Sequence[str] = (),
    drift: Mapping[str, Mapping[str, float]] | None = None,
    labels: Labels | None = None,
    by_predictions: Sequence[str] | None = None,
) -> EstimatePlan:
    """Plan the estimates of `targets` (default: all) for each group of `by`.

    `drift` is the scoring job's, by language. `labels` are those of a random sample of the profiles' users.
    `by_predictions` names the columns of `by` that come from the profiles (default: all).
    """
    known = {target.name: target for target in manifest.targets}
    if unknown := [name for name in targets if name not in known]:
        raise SettingsError(f'The model has no target "{unknown[0]}". It predicts {", ".join(known)}.')
    if taken := [name for name in by if name.lower() in ESTIMATES.names]:
        raise SettingsError(f'--by names "{taken[0]}", which is a column of the result. Rename it first.')
    chosen_by = set(by if by_predictions is None else by_predictions)
    plans = []
    for target in (known[name] for name in dict.fromkeys(targets or known)):
        heads = {
            lang: head
            for lang, model in models.items()
            for head in model.heads
            if head.target.name == target.name
        }
        limits = None
        if target.kind == "numeric":
            ranges = np.array([head.calibration.limits for head in heads.values()])
            limits = np.array([ranges.min(), ranges.max()])
        if labels and target.name in {each.name for each in labels.targets}:
            plans.append(_with_labels(target, limits, labels))
            continue
        # Users who are picked by their own prediction are no mixture of the training users.
        is_picked = not chosen_by.isdisjoint(field.name for field in target.columns)
        corrections = [
            _correction(lang, head, manifest, models[lang].markers, (drift or {}).get(lang), is_picked)
            for lang, head in heads.items()
        ]
        plans.append(TargetPlan(target, limits, tuple(corrections)))
    return EstimatePlan(
        manifest.model_id, tuple(plans), tuple(dict.fromkeys(by)), manifest.features["max_posts"]
    )


def _correction(
    lang: str,
    head: Head,
    manifest: ModelManifest,
    markers: Markers,
    drift: Mapping[str, float] | None,
    is_picked: bool,
) -> Correction:
    figures, classes = manifest.figures[lang].targets[head.target.name], head.target.classes
    if not head.beats_baseline:
        return Correction(lang, classes, None)
    if is_picked or is_unlike_training(drift):
        return Correction(lang, classes, None, EstimateStatus.UNLIKE_TRAINING)
    if manifest.format_version == 1:
        return Correction(
            lang, classes, reference_from_confusions(figures), usual_confidence=usual_confidence(figures)
        )
    return Correction(
        lang,
        classes,
        head.reference,
        log_post_length=None if drift else markers.log_post_length,
        highest_recalls=tuple(
            figures.recalls[name].high if name in figures.recalls else 1.0 for name in classes
        ),
    )


def _with_labels(target: Target, limits: np.ndarray | None, labels: Labels) -> TargetPlan:
    """Classes that only the sample has get rows too. Letter case does not tell classes apart from the model's."""
    sample = labels.table.select(["user_id", target.name]).drop_null()
    values = sample[target.name]
    if limits is not None:
        known = np.append(limits, values.to_numpy())
        limits = np.array([known.min(), known.max()])
    else:
        spelling = {name.casefold(): name for name in target.classes}
        named = [
            name if name in target.classes else spelling.get(name.casefold(), name)
            for name in values.to_pylist()
        ]
        if set(named).isdisjoint(target.classes):
            raise DataError(
                f'{labels.source}: its classes of "{target.name}" are {", ".join(sorted(set(named))[:5])}, and the '
                f"model's are {', '.join(target.classes[:5])}. Write them as in the training labels."
            )
        target = Target(target.name, target.kind, (*target.classes, *sorted(set(named) - {*target.classes})))
        values = pc.index_in(pa.array(named, pa.string()), pa.array(target.classes))
    return TargetPlan(target, limits, labels=pa.table({"user_id": sample["user_id"], "label": values}))
