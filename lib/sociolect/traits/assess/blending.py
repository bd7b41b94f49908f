"""The small regression that turns out-of-fold scores into calibrated ones."""

import numpy as np
from scipy.special import log_softmax

from sociolect.traits.labels import TargetLabels


def fit_blend(
    terms: np.ndarray,
    bands: np.ndarray,
    labels: TargetLabels,
    users: np.ndarray,
    gain_penalty: np.ndarray,
    offset_penalty: np.ndarray,
    *,
    baseline: np.ndarray,
    expected_gain: float | np.ndarray = 0.0,
    least_gain: float | np.ndarray = 0.0,
) -> tuple[np.ndarray, np.ndarray]:
    """Fit `baseline + terms @ gains + bands @ offsets` to the labels of `users`; return gains and offsets.

    `terms` is rows x scores x gains, and `bands` is rows x offsets. The loss is squared error or
    cross-entropy, and the penalties are quadratic forms in `gains - expected_gain` and in the offsets.
    """
    from scipy.optimize import minimize  # Slow to import, and scoring imports this module.

    truth = labels.matrix[users]
    if labels.is_numeric:
        truth = (truth - baseline) / labels.unit
    flat = terms.reshape(truth.size, terms.shape[2]) / labels.unit
    n_gains, shape = terms.shape[2], (bands.shape[1], terms.shape[1])

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        gains, offsets = parameters[:n_gains], parameters[n_gains:].reshape(shape)
        scores = (flat @ gains).reshape(truth.shape) + bands @ offsets
        if labels.is_numeric:
            errors = scores - truth
            total = np.square(errors).sum() / 2
        else:
            logs = log_softmax(scores + baseline, axis=1)
            errors, total = np.exp(logs) - truth, -(logs * truth).sum()
        pull, offset_pull = gain_penalty @ (gains - expected_gain), offset_penalty @ offsets
        total += (pull @ (gains - expected_gain) + (offset_pull * offsets).sum()) / 2
        return total, np.append(errors.ravel() @ flat + pull, bands.T @ errors + offset_pull)

    lowest = np.append(np.broadcast_to(least_gain, n_gains), np.full(shape, -np.inf))
    start = np.append(np.full(n_gains, expected_gain), np.zeros(shape))
    bounds = [(low, None) for low in lowest]
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-11}).x
    return best[:n_gains], best[n_gains:].reshape(shape) * labels.unit
