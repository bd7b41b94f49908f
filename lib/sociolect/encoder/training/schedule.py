"""The learning rate's linear warm-up and decay."""

from collections.abc import Iterable

from torch.optim import Optimizer

_WARM_UP = 0.05


def update(optimisers: Iterable[Optimizer], step: int, steps: int) -> None:
    """Apply the gradients at this step's rate, and clear them."""
    share_of_peak = min((step + 1) / (_WARM_UP * steps), 1 - step / steps)
    for optimiser in optimisers:
        optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * share_of_peak
        optimiser.step()
        optimiser.zero_grad()
