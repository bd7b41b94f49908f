"""What the platforms' fields have in common, whether they come from JSON or from a table's cells."""

Id = str | int | float | None
Flag = bool | int | float | str | None

_FALSE = ("false", "f", "no", "0", "0.0")


def is_set(flag: object) -> bool:
    """Whether a field is true, or holds anything, however a table spells false."""
    return bool(flag) and not (isinstance(flag, str) and flag.lower() in _FALSE)


def last_segment(address: str) -> str:
    """A post's own key. Its whole address holds a user's id, which may have to be hashed."""
    return address.rstrip("/").rpartition("/")[2]
