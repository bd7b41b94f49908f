#!/bin/sh
# Installs, under .venv/s3, what the object-store tests need: SeaweedFS, and the S3A jars for this PySpark.
set -eu
cd "$(dirname "$0")/../.."
folder=$PWD/.venv/s3
[ -e "$folder/ready" ] && exit
micromamba create --yes --quiet --prefix "$folder/seaweedfs" --override-channels --channel conda-forge seaweedfs
for artifact in org.apache.hadoop:hadoop-aws:3.5.0 software.amazon.awssdk:bundle:2.35.4 \
    software.amazon.s3.analyticsaccelerator:analyticsaccelerator-s3:1.3.1; do
    mvn --batch-mode --quiet dependency:copy "-Dartifact=$artifact" "-DoutputDirectory=$folder/jars"
done
touch "$folder/ready"
