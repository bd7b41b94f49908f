"""An Airflow DAG that scores each day's posts. Needs apache-airflow-providers-apache-spark 6.4 or later.

Set the Airflow variables `sociolect_home` (a checkout on the worker, after `make package`) and
`sociolect_data` (a folder or bucket that holds `posts/`, `model/` and `opted-out.txt`). Take `model/` from a
`run`: it then holds its encoder, and every night's embeddings are in one space.
"""

import getpass
import os
from datetime import UTC, datetime, timedelta

from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import DAG

HOME, DATA = "{{ var.value.sociolect_home }}", "{{ var.value.sociolect_data }}"
# This is for YARN. A standalone master needs "client", and spark.archives for spark.yarn.dist.archives.
DEPLOY_MODE = "cluster"
USER = os.environ.get("HADOOP_USER_NAME") or getpass.getuser()
# Those of conf/spark/submit cpu. As a `properties_file` they would hide the cluster's spark-defaults.conf.
SPARK_SETTINGS = {
    "spark.yarn.dist.archives": f"{HOME}/dist/sociolect-env.tar.gz#env",
    "spark.pyspark.python": "./env/bin/python",
    "spark.pyspark.driver.python": "./env/bin/python" if DEPLOY_MODE == "cluster" else "python",
    "spark.yarn.appMasterEnv.HF_HOME": "huggingface",
    "spark.yarn.appMasterEnv.HADOOP_USER_NAME": USER,
    "spark.executorEnv.HADOOP_USER_NAME": USER,
    "spark.driver.memory": "4g",
    "spark.driver.memoryOverhead": "4g",
    "spark.executor.cores": "4",
    "spark.executor.memory": "4g",
    "spark.executor.memoryOverhead": "8g",
    "spark.dynamicAllocation.enabled": "true",
    "spark.dynamicAllocation.executorIdleTimeout": "10min",
}

with DAG(
    "sociolect_nightly", schedule="0 2 * * *", start_date=datetime(2026, 1, 1, tzinfo=UTC), catchup=False
):
    # A retry is safe: it resumes after the last finished stage, or finds the result already there.
    SparkSubmitOperator(
        task_id="run",
        application=f"{HOME}/jobs/run.py",
        deploy_mode=DEPLOY_MODE,
        conf=SPARK_SETTINGS,
        # Otherwise YARN's cluster mode needs its REST API. A retry that finds the job still running is refused.
        durable=False,
        application_args=[
            *("--posts", f"{DATA}/posts"),
            *("--model", f"{DATA}/model"),
            *("--since", "{{ macros.ds_add(ds, -90) }}", "--until", "{{ ds }}"),
            *("--exclude-users", f"{DATA}/opted-out.txt"),
            *("--min-scored", "1000", "--max-drift", "0.15"),
            *("--out", DATA + "/results/{{ ds }}"),
        ],
        retries=2,
        retry_delay=timedelta(minutes=10),
    )
