"""Adding the annotation columns to posts whose `lang` is their user's language."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial, reduce

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructField, StructType

from sociolect.runtime.parquet import spark_schema
from sociolect.xrce.annotations import ANNOTATIONS
from sociolect.xrce.annotator import Annotator
from sociolect.xrce.parsing import parse_batch
from sociolect.xrce.sentences import SENTENCES, join_sentences, split_sentences
from sociolect.xrce.spark.nlp import Models, with_results


def parse_posts(posts: DataFrame, annotator: Annotator) -> DataFrame:
    """Annotate with the built-in annotator."""
    return posts.mapInArrow(_each(partial(parse_batch, annotator)), _widened(posts, ANNOTATIONS))


def parse_with_sparknlp(posts: DataFrame, annotator: Annotator, models: Mapping[str, Models]) -> DataFrame:
    """Annotate with each language's Spark NLP models. Posts in other languages get tokens only."""
    sentences = posts.mapInArrow(_each(partial(split_sentences, annotator)), _widened(posts, SENTENCES))
    parts = [with_results(sentences.where(F.col("_lang") == lang), models[lang]) for lang in models]
    parts.append(with_results(sentences.where(~F.col("_lang").isin(list(models))), {}))
    # No step between the two passes shuffles, so a post's sentences stay adjacent and in order.
    return reduce(lambda one, other: one.union(other), parts).mapInArrow(
        partial(join_sentences, annotator), _widened(posts, ANNOTATIONS)
    )


def _each(function: Callable[[pa.RecordBatch], pa.RecordBatch]) -> Callable[..., Iterator[pa.RecordBatch]]:
    def apply(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        return (function(batch) for batch in batches if batch.num_rows)

    return apply


def _widened(posts: DataFrame, added: pa.Schema) -> StructType:
    return StructType(
        [*(StructField(field.name, field.dataType) for field in posts.schema), *spark_schema(added)]
    )
