# %% [markdown]
# # Checking a model, and estimating shares with it
#
# On a synthetic corpus, in which `birth_season` leaves no trace in the text.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import sociolect
from sociolect.synthetic import synthetic_corpus

posts, labels = synthetic_corpus(400)
model = sociolect.Model.fit(posts, labels)

# %% [markdown]
# Each target is cross-validated against its baseline. One that does not beat it is marked, and its predictions
# shrink toward the baseline.

# %%
print(model.metrics.query("metric in ['accuracy', 'rmse']"))

# %% [markdown]
# `out_of_fold` has each training user's label beside the prediction of a model that never saw them, for any
# check of your own. Is a confidence of 0.8 right eight times in ten?

# %%
tested = model.out_of_fold
print(pd.crosstab(tested.age_group_label, tested.age_group))

tested["correct"] = tested.age_group == tested.age_group_label
bins = tested.groupby(pd.qcut(tested.age_group_confidence, 5), observed=True)
figure, plot = plt.subplots(figsize=(3.5, 3.5), layout="constrained")
plot.axline((1, 1), slope=1, color="lightgrey")
plot.plot(bins.age_group_confidence.mean(), bins.correct.mean(), "o-", color="black")
plot.set(xlabel="Confidence in the age group", ylabel="Share correct")

# %% [markdown]
# `explain` splits one user's prediction into parts that add up to it. Use it to check a model, for example for a
# word that gives the label away. It says nothing about why a person is as they are.

# %%
parts = model.explain(posts, user_id=labels.user_id[0], top=8).query("target == 'extroverted'")
print(parts.contribution.sum(), parts.prediction.iloc[0])

figure, plot = plt.subplots(figsize=(5, 4), layout="constrained")
names = ("“" + parts.feature + "”").fillna(parts.family.replace("words", "other words"))
plot.barh(names[::-1], parts.contribution[::-1], color="grey")
plot.set_xlabel("Contribution to the predicted extroversion")

# %% [markdown]
# Counting predicted classes gives biased shares. `estimates` corrects for the model's errors, and gives 95%
# intervals. Here are new users in two regions, one of which is mostly young.

# %%
new_posts, truth = synthetic_corpus(600, seed=1)
is_north = np.random.default_rng(0).random(len(truth)) < np.where(truth.age_group == "18-24", 0.8, 0.3)
truth["region"] = np.where(is_north, "north", "south")

profiles = model.score(new_posts).merge(truth[["user_id", "region"]])
shares = sociolect.estimates(profiles, model, by=["region"], targets=["age_group"])
print(shares)

true_shares = truth.groupby("region").age_group.value_counts(normalize=True).sort_index()
figure, plot = plt.subplots(figsize=(5, 3), layout="constrained")
names = shares.region + ", " + shares["class"]
plot.hlines(names, shares.low, shares.high, color="black", label="95% interval")
plot.plot(true_shares, names, "x", label="true share")
plot.set_xlabel("Share of the region's users")
plot.legend(frameon=False)
