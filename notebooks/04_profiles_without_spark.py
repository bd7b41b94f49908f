# %% [markdown]
# # Reading profiles without Spark
#
# A profiles table is plain Parquet. This cell makes one from a synthetic corpus; nothing after it uses Spark.

# %%
import json
import tempfile
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl

import sociolect
from sociolect.synthetic import write_synthetic_corpus

folder = Path(tempfile.mkdtemp())
write_synthetic_corpus(folder, n_users=120)
sociolect.run(
    posts=folder / "posts.parquet", labels=folder / "labels.csv", encoder="none", out=folder / "run"
)
table = folder / "run" / "profiles"

# %% [markdown]
# Predictions are null unless the status is `scored`. pandas gives a map as a list of pairs.

# %%
scored = pd.read_parquet(table).query("status == 'scored'").set_index("user_id")
print(scored.age_group_probabilities.map(dict).apply(pd.Series).head())

# %%
profiles = duckdb.read_parquet(f"{table}/*.parquet")
print(profiles.aggregate("status, count(*), avg(gender_probabilities['female']) as female"))

# %%
width = pl.col("extroverted_high") - pl.col("extroverted_low")
print(pl.read_parquet(table / "*.parquet").group_by(long=pl.col("n_words") > 150).agg(width=width.mean()))

# %% [markdown]
# `_run.json` says which targets are worth reading, and what became of every post.

# %%
record = json.loads((table / "_run.json").read_text())
print(record["beats_baseline"], record["counts"], sep="\n")
