"""The files of some days of a table, on any storage."""

from sociolect.runtime.files import File
from sociolect.runtime.partitions import Days, Listing
from sociolect.runtime.storage import Place, members_of


def files_of_days(place: Place, days: Days) -> tuple[list[File], int]:
    """The files at `place` that may be of these days, and the number of other days' partitions."""

    def at(location: str) -> Place:
        return Place(place.spark, location)

    listing = Listing(
        is_folder=lambda location: at(location).is_folder(),
        children=lambda location: at(location).children(),
        files=lambda location: at(location).files(),
    )
    found = [listing.of_days(member.location, days) for member in members_of(place)]
    return sorted({file for files, _ in found for file in files}), sum(others for _, others in found)
