"""The frames and lists that a command is given in place of paths."""

import os
from collections.abc import Mapping
from typing import Any

from sociolect.errors import SettingsError
from sociolect.library.signatures import TABLES
from sociolect.settings.base import Given


def with_stand_ins(given: Mapping[str, Any]) -> dict[str, Any]:
    """A call's keywords, with a `Given` for each table or list of users that is not one path."""
    stand_ins = {
        name: _stand_in(name, value)
        for name, value in given.items()
        if name in (*TABLES, "exclude_users") and not isinstance(value, str | os.PathLike | None)
    }
    if "posts" in stand_ins and given["posts"] is given.get("labels"):  # One table with both has one name.
        stand_ins["labels"] = Given(stand_ins["posts"], stand_ins["labels"].content)
    return {**given, **stand_ins}


def session_of(given: Mapping[str, Any]) -> Any:
    """The session of any Spark DataFrame among a call's keywords."""
    return next(
        (value.sparkSession for value in given.values() if hasattr(type(value), "sparkSession")), None
    )


def _stand_in(name: str, value: Any) -> Given:
    if name != "exclude_users" and isinstance(value, list | tuple):
        return _of_paths(name, value)
    # Only now, since all of this imports Arrow.
    import pyarrow as pa

    from sociolect.inputs.frames import as_table
    from sociolect.library.frames import check_frame, is_spark
    from sociolect.library.reading import listed_users

    if name == "exclude_users":
        return Given(
            "the exclude_users list", pa.table({"user_id": pa.array(listed_users(value), pa.string())})
        )
    check_frame(value, name)
    if is_spark(value):
        from sociolect.library.spark import stored_form

        return Given(f"the {name} frame", stored_form(name, value))
    if name == "profiles":
        from sociolect.library.profiles import stored_profiles

        return Given("the profiles frame", stored_profiles(value))
    if name == "embeddings":
        from sociolect.library.embeddings import read_embeddings

        return Given("the embeddings frame", read_embeddings(value)[0])
    return Given(f"the {name} frame", as_table(value))


def _of_paths(name: str, paths: list[Any] | tuple[Any, ...]) -> Given:
    if not paths or not all(isinstance(path, str | os.PathLike) and os.fspath(path) for path in paths):
        raise SettingsError(f"{name}= takes a path, a list of one or more paths, or a frame.")
    distinct = tuple(dict.fromkeys(map(os.fspath, paths)))
    return Given(",".join(distinct), distinct)
