from sociolect.settings.base import Settings


class EmbedSettings(Settings):
    """To come."""


class TrainEncoderSettings(Settings):
    """To come."""


class EvaluateEncoderSettings(Settings):
    """To come."""
