from sociolect.settings.base import Settings


class TranslateSettings(Settings):
    """To come."""
