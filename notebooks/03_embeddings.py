# %% [markdown]
# # Embeddings
#
# A vector for each user of a synthetic corpus. This downloads DistilBERT (270 MB) once.

# %%
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import sociolect
from sociolect.synthetic import synthetic_corpus

folder = Path(tempfile.mkdtemp())
for name, seed in (("known", 0), ("unseen", 1)):
    synthetic_corpus(150, seed)[0].to_parquet(folder / f"{name}.parquet")

# %% [markdown]
# A head is fitted in closed form, without labels, to tell authors apart. Two layers keep this notebook quick.

# %%
sociolect.train_encoder(posts=folder / "known.parquet", method="head", layers=2, out=folder / "encoder")
print(sociolect.evaluate_encoder(posts=folder / "unseen.parquet", encoder=folder / "encoder"))

# %% [markdown]
# Vectors can be compared only if they have the same `encoder_id`.

# %%
sociolect.embed(posts=folder / "unseen.parquet", encoder=folder / "encoder", out=folder / "embeddings")
users = pd.read_parquet(folder / "embeddings").set_index("user_id").sort_index()
vectors = np.stack(users.embedding)
vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
print(f"The users who write most like {users.index[0]}:")
print(pd.Series(vectors @ vectors[0], users.index).nlargest(4).iloc[1:])
