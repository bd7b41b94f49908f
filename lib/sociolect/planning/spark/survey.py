"""Reading the posts once, as the job would, and drawing samples of their users."""

import time
from dataclasses import dataclass

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from sociolect.inputs.spark.posts import load_posts
from sociolect.planning.spark.forecast import Forecast
from sociolect.runtime.progress import counted, step
from sociolect.settings.inputs import PostsOptions


@dataclass(frozen=True)
class Survey:
    """The posts, and `sizes`: each user's `n_posts` and `n_bytes`. Both are kept on the executors."""

    posts: DataFrame
    sizes: DataFrame
    n_users: int

    def first_users(self, count: int) -> DataFrame:
        """The sizes of some users, in an order that looks random."""
        return self.sizes.orderBy(F.xxhash64("user_id"), "user_id").limit(count)

    def posts_of(self, users: DataFrame) -> DataFrame:
        return self.posts.join(F.broadcast(users.select("user_id")), "user_id", "left_semi")


def survey_posts(spark: SparkSession, settings: PostsOptions, forecast: Forecast) -> Survey:
    """Read all the posts and apply their gates. Keeping them costs about what the job's shuffle would."""
    started = time.perf_counter()
    with step("dry run: reading posts"):
        posts = forecast.kept(load_posts(spark, settings, None))
        counting = time.perf_counter() - started
        measures = F.count("*").alias("n_posts"), F.sum(F.octet_length("text")).alias("n_bytes")
        sizes = forecast.kept(posts.groupBy("user_id").agg(*measures))
        n_users, n_posts = sizes.agg(F.count("*"), F.sum("n_posts")).collect()[0]
    keeping = time.perf_counter() - started - counting
    forecast.counts |= {"posts": n_posts, "users": n_users}
    # The job counts while it reads, in one pass. Here the first pass warms the JVM and the second does the rest.
    name = f"reading {counted(n_posts, 'post')} of {counted(n_users, 'user')}"
    forecast.steps[name] = round(max(counting, keeping), 1)
    return Survey(posts, sizes, n_users)


def discard(rows: DataFrame) -> None:
    """Compute every column of the rows, and write them nowhere."""
    rows.write.format("noop").mode("append").save()
