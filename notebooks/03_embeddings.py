# %% [markdown]
# # Embeddings
#
# A vector for each user of a synthetic corpus. This downloads DistilBERT (270 MB) once.

# %%
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.decomposition import PCA

import sociolect
from sociolect.synthetic import synthetic_corpus

folder = Path(tempfile.mkdtemp())
known, _ = synthetic_corpus(150)
posts, labels = synthetic_corpus(150, seed=1)

# %% [markdown]
# `Encoder.load` takes any text encoder's name on the Hugging Face hub. One that is trained to tell authors apart
# describes users better, and that takes no labels. Training is a command, so it needs Java. Two layers
# keep it quick.

# %%
sociolect.train_encoder(posts=known, layers=2, out=folder / "encoder")
print(sociolect.evaluate_encoder(posts=posts, encoder=folder / "encoder"))

# %% [markdown]
# Vectors can be compared only if they have the same `encoder_id`.

# %%
users = sociolect.Encoder.load(folder / "encoder").embed(posts).merge(labels)
vectors = np.array(users.embedding.tolist())
vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
print(f"The users who write most like {users.user_id[0]}:")
print(pd.Series(vectors @ vectors[0], users.user_id).nlargest(4).iloc[1:])

# %% [markdown]
# The encoder saw no labels, so any order that they have in this map comes from the writing.

# %%
users[["x", "y"]] = PCA(2).fit_transform(vectors)
figure, plot = plt.subplots(figsize=(4, 4), layout="constrained")
for age_group, group in users.groupby("age_group"):
    plot.plot(group.x, group.y, ".", label=age_group)
plot.set(xlabel="First principal component", ylabel="Second")
plot.legend(title="Age group", frameon=False)
