#!/bin/sh
# Installs, under .venv/hadoop, Hadoop's mini-cluster of the version that this PySpark has, and what it needs.
set -eu
cd "$(dirname "$0")/../.."
folder=$PWD/.venv/hadoop
[ -e "$folder/ready" ] && exit
for artifact in org.apache.hadoop:hadoop-client-minicluster:3.5.0 org.junit.jupiter:junit-jupiter-api:5.13.3 \
    org.junit.platform:junit-platform-commons:1.13.3 org.opentest4j:opentest4j:1.3.0 \
    org.bouncycastle:bcprov-jdk18on:1.82 org.bouncycastle:bcpkix-jdk18on:1.82 \
    org.bouncycastle:bcutil-jdk18on:1.82 javax.xml.bind:jaxb-api:2.3.1 javax.activation:javax.activation-api:1.2.0; do
    mvn --batch-mode --quiet dependency:copy "-Dartifact=$artifact" "-DoutputDirectory=$folder/jars"
done
touch "$folder/ready"
