#!/bin/sh
# The end-to-end tests on Spark 3.5, on the pinned Spark and on the newest release.
set -eu
cd "$(dirname "$0")/../.."
python=.venv/bin/python
for wanted in "pyspark==3.5.*" "$(grep '^pyspark==' constraints.txt)" pyspark; do
    folder=$PWD/.venv/matrix/$(echo "$wanted" | tr -cd 'a-z0-9.')
    [ -d "$folder" ] || "$python" -m pip install --quiet --target "$folder" "$wanted"
    export PYTHONPATH="$folder" SPARK_HOME="$folder/pyspark"
    "$python" -c 'import pyspark; print("Spark", pyspark.__version__)'
    "$python" -m pytest tests/commands/test_run.py
done
