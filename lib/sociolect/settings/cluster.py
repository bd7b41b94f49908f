"""What `doctor` checks."""

from pydantic import Field

from sociolect.settings.base import Location, PrintOptions
from sociolect.settings.encoder import EncoderOptions


class DoctorSettings(PrintOptions, EncoderOptions):
    """Check Java, packages, devices and model files on the driver and the executors."""

    model: Location | None = Field(None, description="A model folder to check on the executors")
