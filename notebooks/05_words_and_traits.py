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
from sociolect.synthetic import write_synthetic_corpus

folder = Path(tempfile.mkdtemp())
write_synthetic_corpus(folder)
posts, survey = folder / "posts.parquet", folder / "labels.csv"

# %% [markdown]
# The record says who was left out and why, which a paper's method section needs. `_report.html` in the
# result has the word clouds.

# %%
record = sociolect.correlate(
    posts=posts,
    labels=survey,
    targets=["extroverted", "birth_season"],
    controls=["age_group", "gender"],
    out=folder / "words",
)
print(record["counts"]["users"])
print(pd.DataFrame(record["languages"]["en"]).T)

# %% [markdown]
# Choose by `q`, which allows for the many words that were tested. Here are the strongest at each end,
# punctuation and emoji aside; `http` stands for any link.

# %%
words = pd.read_parquet(folder / "words").query("target == 'extroverted'")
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
# A dictionary tests categories that were chosen beforehand. `dictionary` gives each user's shares, for
# models of your own.

# %%
dictionary = folder / "places.csv"
categories = {
    "outdoors": ["garden*", "river*", "forest*", "in the rain"],
    "culture": ["concert*", "museum*", "film*"],
}
pd.DataFrame({"category": categories.keys(), "term": categories.values()}).explode("term").to_csv(
    dictionary, index=False
)

sociolect.correlate(
    posts=posts,
    labels=survey,
    targets=["extroverted"],
    controls=["age_group", "gender"],
    dictionary=dictionary,
    out=folder / "categories",
)
print(pd.read_parquet(folder / "categories")[["feature", "n_users", "r", "low", "high", "q"]])

sociolect.dictionary(posts=posts, dictionary=dictionary, out=folder / "shares")
print(pd.read_parquet(folder / "shares").head())
