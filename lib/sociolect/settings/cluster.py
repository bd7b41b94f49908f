from sociolect.settings.base import Settings


class DoctorSettings(Settings):
    """To come."""
