"""Reading the labels of a study, among which are its controls."""

from collections.abc import Callable

from sociolect.errors import DataError
from sociolect.inputs.columns import key
from sociolect.settings.words import CorrelateSettings
from sociolect.tables import Labels


def study_labels(
    read: Callable[[CorrelateSettings], Labels], settings: CorrelateSettings
) -> tuple[Labels, tuple[str, ...]]:
    """The labels with both the targets and the controls, and the names of the targets."""
    targets, controls = settings.targets, settings.controls
    if not targets:
        labels = read(settings)
        found = {key(target.name): target.name for target in labels.targets}
        targets = tuple(name for plain, name in found.items() if plain not in map(key, controls))
        if all(key(name) in found for name in controls):
            return labels, targets
    try:
        both = settings.model_copy(update={"targets": targets + controls})
        return read(both), targets
    except DataError as error:  # The reader takes every column that it is asked for to be a target.
        if any(f'"{name}"' in str(error) for name in set(controls) - set(targets)):
            raise DataError(str(error).replace("--targets", "--controls")) from None
        raise
