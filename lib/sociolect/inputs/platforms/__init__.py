"""One declaration a platform: the fields that are read, how its records are recognised, and their posts."""

from collections.abc import Sequence
from typing import Any, ClassVar, Protocol

from sociolect.inputs.platforms.bluesky import Bluesky
from sociolect.inputs.platforms.mastodon import Mastodon
from sociolect.inputs.platforms.reddit import Reddit
from sociolect.inputs.platforms.twitter import Twitter
from sociolect.inputs.records import Record


class Platform(Protocol):
    """A msgspec structure, so that the decoder skips every field that it does not declare."""

    __struct_encode_fields__: ClassVar[tuple[str, ...]]

    @staticmethod
    def recognises(fields: dict[str, Any]) -> bool: ...

    def records(self) -> Sequence[Record]: ...


PLATFORMS: dict[str, type[Platform]] = {
    "reddit": Reddit,
    "twitter": Twitter,
    "bluesky": Bluesky,
    "mastodon": Mastodon,
}
