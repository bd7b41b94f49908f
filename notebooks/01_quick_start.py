# %% [markdown]
# # Quick start
#
# From posts and labels to a table of profiles. The corpus is synthetic: nobody wrote these posts.
# These notebooks are text files; open them with Jupyter and jupytext, or run them with Python.

# %%
import tempfile
from pathlib import Path

import pandas as pd

import sociolect
from sociolect.synthetic import write_synthetic_corpus

folder = Path(tempfile.mkdtemp())
write_synthetic_corpus(folder)
print(pd.read_parquet(folder / "posts.parquet").head())

# %% [markdown]
# `run` ingests the posts, trains on the labelled users, scores everyone and writes a report.
# Leave out `encoder="none"` to get DistilBERT embeddings too.

# %%
record = sociolect.run(
    posts=folder / "posts.parquet", labels=folder / "labels.csv", encoder="none", out=folder / "result"
)
print(record["counts"]["users"])

# %%
profiles = pd.read_parquet(folder / "result" / "profiles")
print(profiles[["user_id", "status", "gender", "gender_confidence", "extroverted"]].head())
print("Open", folder / "result" / "report.html")
