# %% [markdown]
# # Quick start
#
# From posts and labels to a table of profiles, in pandas and with no Java. The corpus is synthetic: nobody wrote
# these posts. These notebooks are text files; open them with Jupyter and jupytext, or run them with Python.

# %%
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt

import sociolect
from sociolect.synthetic import synthetic_corpus

posts, labels = synthetic_corpus(400)
print(posts.head(), labels.head(), sep="\n")

# %% [markdown]
# Fit a model on the users whose labels you know. It is cross-validated, and shows how it did.

# %%
model = sociolect.Model.fit(posts, labels[:300], targets=["gender", "extroverted"])
print(model)

# %% [markdown]
# Score everyone. Predictions are null unless the `status` is `scored`, and a user who was in training is scored
# by a model that never saw them.

# %%
profiles = model.score(posts)
print(profiles[["user_id", "status", "in_training", "gender", "gender_confidence", "extroverted"]].head())

# %% [markdown]
# A number comes with a 90% interval. Here are some new users, beside the labels that the model was not given.

# %%
new = profiles.query("status == 'scored' and not in_training").merge(
    labels, on="user_id", suffixes=("", "_label")
)
new = new[:40].sort_values("extroverted", ignore_index=True)

figure, plot = plt.subplots(figsize=(7, 3), layout="constrained")
plot.vlines(new.index, new.extroverted_low, new.extroverted_high, color="lightgrey", label="90% interval")
plot.plot(new.extroverted, "_", color="black", label="predicted")
plot.plot(new.extroverted_label, ".", label="label")
plot.set(xlabel="New users", xticks=[], ylabel="Extroversion")
plot.legend(frameon=False)

# %% [markdown]
# A saved model is the folder that `sociolect train` writes, so `sociolect score` and `spark-submit` take it too.

# %%
folder = Path(tempfile.mkdtemp())
model.save(folder / "model")
print(sociolect.Model.load(folder / "model").targets)
print((folder / "model" / "README.md").read_text())
