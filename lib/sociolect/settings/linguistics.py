from sociolect.settings.base import Settings


class ParseSettings(Settings):
    """To come."""


class TrainTaggerSettings(Settings):
    """To come."""
