"""Batches of posts in any languages to the annotation columns."""

import json
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sociolect.text.clean import clean_texts
from sociolect.xrce.annotations import ANNOTATIONS
from sociolect.xrce.annotator import Annotator

Columns = dict[str, pa.Array]


def parse_batch(annotator: Annotator, posts: pa.RecordBatch) -> pa.RecordBatch:
    """The posts with the built-in annotations, each in the language that its `lang` names."""
    cleaned = clean_texts(posts["text"])
    return with_annotations(
        posts, annotator, lambda lang, rows: annotator.language(lang).columns(cleaned.take(rows))
    )


def with_annotations(
    posts: pa.RecordBatch, annotator: Annotator, annotate: Callable[[str, np.ndarray], Columns]
) -> pa.RecordBatch:
    """Append the contract's columns. `annotate` gives those that it has for one language's rows."""
    description = pa.scalar(json.dumps(annotator.description, sort_keys=True))

    def columns(lang: str, rows: np.ndarray) -> pa.RecordBatch:
        found = annotate(lang, rows)
        found |= {"parsed_lang": pa.repeat(lang, len(rows)), "annotator": pa.repeat(description, len(rows))}
        arrays = [found.get(field.name, pa.nulls(len(rows), field.type)) for field in ANNOTATIONS]
        return pa.record_batch(arrays, schema=ANNOTATIONS)

    added = by_language(posts["lang"], columns)
    return pa.record_batch([*posts.columns, *added.columns], [*posts.schema.names, *ANNOTATIONS.names])


def by_language(langs: pa.Array, function: Callable[[str, np.ndarray], pa.RecordBatch]) -> pa.RecordBatch:
    """Apply `function` to each language's row numbers, and put its results in the order of the rows."""
    groups = {
        lang: pc.indices_nonzero(pc.equal(langs, lang)).to_numpy() for lang in langs.unique().to_pylist()
    }
    parts = [function(lang, rows) for lang, rows in groups.items()]
    if len(parts) == 1:
        return parts[0]
    return pa.concat_batches(parts).take(np.argsort(np.concatenate(list(groups.values()))))
