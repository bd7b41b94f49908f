from sociolect.settings.base import Settings


class RunSettings(Settings):
    """To come."""
