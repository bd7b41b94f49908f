# %% [markdown]
# # Training and evaluating
#
# On a synthetic corpus, in which `birth_season` leaves no trace in the text.

# %%
import tempfile
from pathlib import Path

import pandas as pd

import sociolect
from sociolect.synthetic import write_synthetic_corpus

folder = Path(tempfile.mkdtemp())
write_synthetic_corpus(folder)

# %% [markdown]
# `train` cross-validates each target against its baseline. One that does not beat it is marked, and its
# predictions shrink toward the baseline.

# %%
record = sociolect.train(posts=folder / "posts.parquet", labels=folder / "labels.csv", out=folder / "model")
print(pd.DataFrame(record["languages"]["en"]["targets"]).T)

# %% [markdown]
# A quarter of the users were not in `labels.csv`. The results on them should be near those above.

# %%
sociolect.score(posts=folder / "posts.parquet", model=folder / "model", out=folder / "profiles")
result = sociolect.evaluate(profiles=folder / "profiles", labels=folder / "held-out-labels.csv")
print(pd.DataFrame(result["targets"]).T)

# %% [markdown]
# The model folder describes itself.

# %%
print((folder / "model" / "README.md").read_text())
