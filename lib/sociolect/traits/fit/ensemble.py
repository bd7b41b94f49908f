"""The default model: the mean of the fold models, which is a bagged ensemble."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sociolect.traits.assess.folds import Splits
from sociolect.traits.fit.fitted import Fitted, quantised
from sociolect.traits.fit.recipe import Recipe
from sociolect.traits.labels import TargetLabels
from sociolect.traits.linear import LinearMap


def fit_ensemble(
    recipe: Recipe, targets: Sequence[TargetLabels], splits: Splits, groups: np.ndarray
) -> Fitted:
    """With many classes a fold model is large, so only one at a time is held at full precision."""
    stacked = recipe.fit(targets, splits, groups)
    mean, fold_scorers = None, []
    for scorer in recipe.fold_scorers(stacked):
        fold_scorers.append(quantised(scorer))
        mean = _with_share(mean, scorer, 1 / splits.n_folds)
    assert mean is not None
    links = {target.labels.target.name: target.links for target in stacked if target.links}
    return Fitted(mean, fold_scorers, [recipe.view_shares(target) for target in stacked], links)


def _with_share(total: LinearMap | None, scorer: LinearMap, share: float) -> LinearMap:
    """`total` plus a share of `scorer`. The weights of both are overwritten."""
    for block in scorer.blocks:
        block.weights[:] *= share
    if total is None:
        return replace(scorer, bias=share * scorer.bias)
    for ours, theirs in zip(total.blocks, scorer.blocks, strict=True):
        ours.weights[:] += theirs.weights
    return replace(total, bias=total.bias + share * scorer.bias)
