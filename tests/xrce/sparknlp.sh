#!/bin/sh
# Runs the project's Python with Spark NLP and its jar:
#   tests/xrce/sparknlp.sh -m pytest -m sparknlp
# Spark NLP's Scala 2.12 build needs Spark 3.5, so both are installed beside the project's own packages.
# That Spark needs Java 17 (Debian's, or JAVA_17_HOME), and a newer cloudpickle than its own to run on Python 3.15.
# The jar's deep-learning dependencies (about 1 GB) are left out, since no model used here needs them.
set -eu
cd "$(dirname "$0")/../.."
python=.venv/bin/python
version=5.5.3
folder=$PWD/.venv/sparknlp-$version
if [ ! -e "$folder/ready" ]; then
    "$python" -m pip install --quiet --no-deps --upgrade --target "$folder" \
        "pyspark==3.5.*" py4j==0.10.9.7 "spark-nlp==$version"
    rm -r "$folder/pyspark/cloudpickle" "$folder/pyspark/python/lib/pyspark.zip"
    cp -r .venv/lib/python3*/site-packages/pyspark/cloudpickle "$folder/pyspark/"
    for artifact in "com.johnsnowlabs.nlp:spark-nlp_2.12:$version" com.typesafe:config:1.4.2 \
        org.rocksdb:rocksdbjni:6.29.5 com.amazonaws:aws-java-sdk-core:1.12.500 \
        com.amazonaws:aws-java-sdk-s3:1.12.500; do
        mvn --batch-mode --quiet dependency:copy "-Dartifact=$artifact" "-DoutputDirectory=$folder/jars"
    done
    touch "$folder/ready"
fi
export JAVA_HOME="${JAVA_17_HOME:-$(echo /usr/lib/jvm/java-17-openjdk-*)}"
PYTHONPATH=$folder SPARK_HOME=$folder/pyspark SPARKNLP_JARS=$folder/jars exec "$python" "$@"
