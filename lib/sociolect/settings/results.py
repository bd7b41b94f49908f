from sociolect.settings.base import Settings


class EvaluateSettings(Settings):
    """To come."""


class ReportSettings(Settings):
    """To come."""
