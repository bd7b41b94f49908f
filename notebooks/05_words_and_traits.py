# %% [markdown]
# # From posts and a survey to a figure and a table
#
# Which words go with being extroverted, once age and gender are held constant? The corpus is synthetic: its
# labels shift the odds of words picked at will, and `birth_season` leaves no trace in the text.

# %%
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

import sociolect
from sociolect.synthetic import synthetic_corpus

folder = Path(tempfile.mkdtemp())
posts, survey = synthetic_corpus(400)

# %% [markdown]
# This says who was left out and why, which a paper's method section needs. The command `sociolect.correlate`
# takes the same frames and keywords, and also writes a page of word clouds.

# %%
controls = ["age_group", "gender"]
found = sociolect.correlations(posts, survey, targets=["extroverted", "birth_season"], controls=controls)
print(found.query("q < 0.05").target.value_counts())

# %% [markdown]
# Choose by `q`, which allows for the many words that were tested. Here are the strongest at each end,
# punctuation and emoji aside; `http` stands for any link.

# %%
words = found.query("target == 'extroverted'")
significant = words[(words.q < 0.05) & words.feature.str.isalpha()]
strongest = pd.concat(
    [significant.query("r < 0").nsmallest(8, "r"), significant.query("r > 0").nlargest(8, "r")]
)
strongest = strongest.sort_values("r")

figure, plot = plt.subplots(figsize=(3.5, 4), layout="constrained")
margins = [strongest.r - strongest.low, strongest.high - strongest.r]
plot.errorbar(strongest.r, strongest.feature, xerr=margins, fmt="o", color="black", markersize=4, linewidth=1)
plot.axvline(0, color="grey", linewidth=0.5)
plot.set_xlabel("Partial r with extroversion (95% CI)")
plot.spines[["top", "right"]].set_visible(False)
figure.savefig(folder / "figure.pdf")

# %%
table = pd.DataFrame(
    {
        "Word": strongest.feature,
        "Users": strongest.n_users,
        "r": strongest.r.map("{:.2f}".format),
        "95% CI": [f"[{row.low:.2f}, {row.high:.2f}]" for row in strongest.itertuples()],
        "q": ["< .001" if q < 0.001 else f"{q:.3f}" for q in strongest.q],
    }
)[::-1]
note = (
    f"N = {words.n.iloc[0]}. Partial correlations, controlling for age group and gender; q is corrected by "
    f"Benjamini and Hochberg's method over {len(words)} words. The intervals are not corrected for selection."
)
table.to_csv(folder / "table.csv", index=False)
(folder / "table.tex").write_text(table.to_latex(index=False, escape=True, caption=note))
print(table.to_string(index=False), note, sep="\n")

# %% [markdown]
# A dictionary tests categories that were chosen beforehand. `Dictionary.score` gives each user's shares, for
# models of your own.

# %%
categories = {
    "outdoors": ["garden*", "river*", "forest*", "in the rain"],
    "culture": ["concert*", "museum*", "film*"],
}
terms = pd.DataFrame({"category": categories.keys(), "term": categories.values()}).explode("term")
terms.to_csv(folder / "places.csv", index=False)
dictionary = sociolect.Dictionary.load(folder / "places.csv")

found = sociolect.correlations(
    posts, survey, targets=["extroverted"], controls=controls, dictionary=dictionary
)
print(found[["feature", "n_users", "r", "low", "high", "q"]])
print(dictionary.score(posts).head())
