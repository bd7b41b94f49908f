"""An Airflow DAG that scores each day's posts. Needs apache-airflow-providers-apache-spark.

Set the Airflow variables `sociolect_home` (a checkout on the worker, after `make package`) and
`sociolect_data` (a folder or bucket that holds `posts/`, `model/` and `opted-out.txt`). Take `model/` from a
`run`: it then holds its encoder, and every night's embeddings are in one space.
"""

from datetime import UTC, datetime, timedelta

from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import DAG

HOME, DATA = "{{ var.value.sociolect_home }}", "{{ var.value.sociolect_data }}"

with DAG(
    "sociolect_nightly", schedule="0 2 * * *", start_date=datetime(2026, 1, 1, tzinfo=UTC), catchup=False
):
    # A retry is safe: it resumes after the last finished stage, or finds the result already there.
    SparkSubmitOperator(
        task_id="run",
        application=f"{HOME}/jobs/run.py",
        properties_file=f"{HOME}/conf/spark/cpu.conf",
        conf={"spark.archives": f"{HOME}/dist/sociolect-env.tar.gz#env"},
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
