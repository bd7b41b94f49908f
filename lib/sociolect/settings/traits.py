from sociolect.settings.base import Settings


class FeaturizeSettings(Settings):
    """To come."""


class TrainSettings(Settings):
    """To come."""


class ScoreSettings(Settings):
    """To come."""
