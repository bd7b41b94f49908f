# %% [markdown]
# # Spark DataFrames, and stored tables
#
# The same model scores a Spark DataFrame on its session. The corpus is synthetic, and this notebook needs Java.

# %%
import os
import sys
import tempfile
from pathlib import Path

import duckdb
import matplotlib.pyplot as plt
import polars as pl
from pyspark.sql import SparkSession

import sociolect
from sociolect.synthetic import synthetic_corpus

os.environ.setdefault("PYSPARK_PYTHON", sys.executable)  # Spark's workers need sociolect too.
spark = SparkSession.builder.config("spark.sql.shuffle.partitions", 4).getOrCreate()
posts, labels = synthetic_corpus(120)
model = sociolect.Model.fit(posts, labels, targets=["gender", "extroverted"])

# %% [markdown]
# Scoring is lazy, like any other transformation, and nothing is collected. Write the result wherever you like.

# %%
profiles = spark.createDataFrame(posts).transform(model.score)
profiles.groupBy("status", "gender").count().show()

# %% [markdown]
# A command takes a DataFrame too. It publishes a whole folder or nothing, keeps a record of what became of every
# post, and does nothing if the same result is there already.

# %%
folder = Path(tempfile.mkdtemp())
model.save(folder / "model")
record = sociolect.score(posts=spark.createDataFrame(posts), model=folder / "model", out=folder / "profiles")
print(record["counts"], record["beats_baseline"], sep="\n")

# %% [markdown]
# The table is plain Parquet, so nothing from here on uses Spark.

# %%
stored = duckdb.read_parquet(f"{folder}/profiles/*.parquet")
print(stored.aggregate("status, count(*), avg(gender_probabilities['female']) as female"))

# %%
scored = pl.read_parquet(folder / "profiles" / "*.parquet").filter(status="scored")
figure, plot = plt.subplots(figsize=(5, 3), layout="constrained")
plot.plot(scored["n_words"], scored["extroverted_high"] - scored["extroverted_low"], ".", color="black")
plot.set(xlabel="Words", ylabel="Width of the 90% interval")
