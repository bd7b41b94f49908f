#!/bin/sh
# The end-to-end tests on the newest Spark, and on 4.1 with Java 17 (Debian's, or JAVA_17_HOME).
set -eu
cd "$(dirname "$0")/../.."
python=.venv/bin/python
for wanted in pyspark "pyspark==4.1.*"; do
    [ "$wanted" = pyspark ] || export JAVA_HOME="${JAVA_17_HOME:-$(echo /usr/lib/jvm/java-17-openjdk-*)}"
    folder=$PWD/.venv/matrix/$(echo "$wanted" | tr -cd 'a-z0-9.')
    [ -d "$folder" ] || "$python" -m pip install --quiet --target "$folder" "$wanted"
    export PYTHONPATH="$folder" SPARK_HOME="$folder/pyspark"
    "$python" -c 'import pyspark; print("Spark", pyspark.__version__)'
    "$python" -m pytest tests/commands/test_run.py
done
