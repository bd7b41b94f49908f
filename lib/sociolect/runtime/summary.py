"""The closing lines of a command that wrote something: what is where."""

from collections.abc import Mapping
from typing import Any

from sociolect.runtime.activities import clock
from sociolect.runtime.progress import counted, say


def say_summary(command: str, record: Mapping[str, Any], seconds: float) -> None:
    """Say where the result is, and for a `run` where each of its parts is."""
    out, counts = record["out"], record.get("counts", {})
    places = _parts_of_run(record) if command == "run" else {out: _contents(command, record)}
    if out_of_fold := record.get("settings", {}).get("out_of_fold"):
        places[out_of_fold] = "each training user's labels and out-of-fold predictions"
    width = max(map(len, places))
    lines = [f"    {place:{width}}  {contents}".rstrip() for place, contents in places.items()]
    message = "\n".join([f"{command}: done in {clock(seconds)}", *lines])
    say(message, event="finished", command=command, out=out, seconds=round(seconds, 1), counts=counts)


def _parts_of_run(record: Mapping[str, Any]) -> dict[str, str]:
    parts = {
        "profiles": _contents("score", record),
        "report.html": "the report, to open in a browser",
        "model": "model_id" in record and _contents("train", record),
        "embeddings": "encoder_id" in record and "a vector for each user",
        "encoder": "encoder_id" in record and f"the encoder {record['encoder_id']}",
        "posts": _contents("ingest", record),
    }
    return {f"{record['out']}/{name}": contents for name, contents in parts.items() if contents}


def _contents(command: str, record: Mapping[str, Any]) -> str:
    counts = record.get("counts", {})
    match command:
        case "ingest":
            return counted(counts["posts"]["kept"], "post")
        case "score":
            return f"{counted(counts['users']['out'], 'profile')}, {counts['users']['scored']:,} with predictions"
        case "train":
            return f"the model {record['model_id']}; its card is README.md"
        case "embed":
            return counted(counts["rows_out"], "vector")
    return ""
