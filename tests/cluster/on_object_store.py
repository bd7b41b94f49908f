"""A user's script, submitted by test_nightly.py with the bucket as its argument. Prints what it saw."""

import json
import sys

from pyspark.sql import SparkSession

import sociolect
from sociolect.runtime import locks
from sociolect.runtime.commit import beside, claimed
from sociolect.runtime.storage import locate

locks.HEARTBEAT_SECONDS = 1.0
bucket = sys.argv[1]
training = {
    "posts": f"{bucket}/posts.jsonl.gz",
    "labels": f"{bucket}/labels.csv",
    "encoder": f"{bucket}/encoder",
}
scoring = {
    "posts": f"{bucket}/night-1/posts",
    "model": f"{bucket}/night-1/model",
    "embeddings": f"{bucket}/night-1",
}


def refusal(**settings):
    try:
        sociolect.score(**scoring, **settings)
    except sociolect.SettingsError as error:
        return str(error)
    return ""


first = sociolect.run(**training, folds=3, out=f"{bucket}/night-1")
seen = {"rerun is the same": first == sociolect.run(**training, folds=3, out=f"{bucket}/night-1")}

out = locate(SparkSession.getActiveSession(), f"{bucket}/night-2")
with claimed(out):
    seen["second writer"] = refusal(out=str(out))
# What a driver leaves that is killed while it copies its result into place.
for leftover in (beside(out, "lock"), beside(out, "copying"), out / "part-00000.parquet"):
    leftover.write_bytes(b"cut short")
sociolect.score(**scoring, out=str(out))
seen["overwrite"] = refusal(out=str(out), min_words=50, overwrite=True)
print(json.dumps(seen))
