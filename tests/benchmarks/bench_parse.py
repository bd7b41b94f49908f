"""Built-in parsing with all XRCE features, against spaCy and the Spark NLP annotator, on one core.

    micromamba create -p /tmp/spacy -c conda-forge python=3.11 spacy-model-en_core_web_sm click
    SPACY_PYTHON=/tmp/spacy/bin/python tests/xrce/sparknlp.sh -m tests.benchmarks.bench_parse

SOCIOLECT_CORPORA must be set. All sides get the same distinct, cleaned PAN 2017 tweets, after warming up on
500 others, so the built-in annotator meets nearly every word for the first time. The peers only tag and
lemmatise; Spark NLP's models are trained here from EWT's development file.
"""

import argparse
import json
import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

import sociolect
from sociolect.runtime.session import start
from sociolect.settings.linguistics import AnnotatorOptions
from sociolect.text.clean import clean_texts
from sociolect.xrce.annotator import Annotator
from sociolect.xrce.features import count_features
from sociolect.xrce.spark.annotators import with_annotator
from tests.benchmarks.harness import corpora, timed

WARM_UP, BATCH = 500, 10_000
SPACY = """
import json, sys, time, spacy
warm_up, texts = json.load(sys.stdin)
nlp = spacy.load("en_core_web_sm", exclude=["parser", "ner", "senter"])
list(nlp.pipe(warm_up))
wall, cpu = time.perf_counter(), time.process_time()
done = sum(bool(doc[0].pos_ and doc[0].lemma_) for doc in nlp.pipe(texts, batch_size=256))
print(json.dumps([done, time.perf_counter() - wall, time.process_time() - cpu]))
"""


def featurise(texts):
    return sum(
        count_features(texts[at : at + BATCH], "en", Annotator()).shape[0]
        for at in range(0, len(texts), BATCH)
    )


def with_spacy(warm_up, texts):
    given = json.dumps([warm_up.to_pylist(), texts.to_pylist()])
    command = [os.environ["SPACY_PYTHON"], "-I", "-c", SPACY]
    return json.loads(
        subprocess.run(command, input=given, text=True, stdout=subprocess.PIPE, check=True).stdout
    )


def builtin_in_spark(posts):
    def count(batches):
        for batch in batches:
            rows = count_features(clean_texts(batch["text"]), "en", Annotator()).shape[0]
            yield pa.record_batch({"rows": [rows]})

    return posts.mapInArrow(count, "rows long").groupBy().sum().first()[0]


def sparknlp_in_spark(posts):
    return posts.where("size(tags) > 0").count()


def in_spark(folder, warm_up, texts):
    jar = AnnotatorOptions(annotator="sparknlp", sparknlp_jar=os.environ.get("SPARKNLP_JARS"))
    spark = start("bench", {"spark.master": "local[1]", "spark.driver.memory": "4g"} | jar.spark_settings())
    treebank = corpora() / "treebanks/en-ewt/dev.conllu"
    sociolect.train_tagger(
        annotator="sparknlp", lang="en", treebank=treebank, tagger_epochs=1, out=folder / "en"
    )
    options = AnnotatorOptions(annotator="sparknlp", taggers=folder / "en")
    tables = []
    for name, part in (("warm-up", warm_up), ("texts", texts)):
        pq.write_table(pa.table({"text": part}), folder / name)
        tables.append(spark.read.parquet(str(folder / name)))
    annotated = [with_annotator(spark, table, options, "en")[0] for table in tables]
    results = []
    for work, (small, large) in ((builtin_in_spark, tables), (sparknlp_in_spark, annotated)):
        work(small)
        results.append(timed(partial(work, large)))
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--posts", type=int, default=50_000)
    count = parser.parse_args().posts
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    os.environ["OMP_NUM_THREADS"] = "1"
    tweets = clean_texts(
        pq.read_table(corpora() / "pan17-en/train.parquet")["text"].combine_chunks()
    ).unique()
    warm_up, texts = tweets[-WARM_UP:], tweets[:count]

    featurise(warm_up)
    ours = timed(partial(featurise, texts))
    spacy = with_spacy(warm_up, texts)
    with tempfile.TemporaryDirectory() as folder:
        ours_in_spark, sparknlp = in_spark(Path(folder), warm_up, texts)

    print(
        "| One core | Posts | Posts/s | Posts/CPU s | Built-in is faster by (wall, CPU) |\n|---|---|---|---|---|"
    )
    for name, (done, wall, cpu), against in [
        ("Built-in: parsing and all XRCE features", ours, None),
        ("spaCy `en_core_web_sm`: tags and lemmas", spacy, ours),
        ("Built-in in Spark: cleaning, parsing and all XRCE features", ours_in_spark, None),
        ("Spark NLP annotator in Spark: tags and lemmas", sparknlp, ours_in_spark),
    ]:
        rates = done / wall, done / cpu
        ratios = [f"{against[0] / against[n] / rate:.1f}x" for n, rate in enumerate(rates, 1) if against]
        print(f"| {name} | {done:,} | {rates[0]:,.0f} | {rates[1]:,.0f} | {', '.join(ratios)} |")


if __name__ == "__main__":
    main()
