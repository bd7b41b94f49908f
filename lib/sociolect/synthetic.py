"""A seeded synthetic corpus, for the demo, the notebooks and the tests. Nobody wrote these posts.

`python -m sociolect.synthetic FOLDER` writes `posts.parquet`, `labels.csv` and `held-out-labels.csv`.
Each label shifts the odds of some words. Those words were picked at will and say nothing of real people.
"""

import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd

_ENGLISH = {
    "openings": "i think|we saw|today we had|there is|you should try|they talked about|this is|i still miss",
    "qualities": "new|quiet|small|old|strange|lovely|bright|long|late|free|busy|warm|early|local|simple|heavy",
    "things": "garden|train|coffee|river|concert|recipe|market|bicycle|library|film|harbour|puzzle|camera|"
    "forest|bakery|match|museum|kitchen|island|novel|bridge|radio|theatre|orchard",
    "endings": "this morning|after work|with friends|at the weekend|near the station|for the first time|"
    "before class|with the children|on the way home|last night|in the rain|over lunch",
}
_SPANISH = {
    "openings": "creo que hay|ayer vimos|hoy tenemos|aquí está|deberías probar|hablaron de|esto es|me gusta",
    "qualities": "nueva|tranquila|pequeña|vieja|rara|bonita|clara|larga|lejana|libre|llena|cálida|sencilla",
    "things": "huerta|estación|cafetería|playa|canción|receta|plaza|bicicleta|biblioteca|película|isla|"
    "cámara|montaña|panadería|carrera|cocina|novela|radio|ciudad|fiesta",
    "endings": "esta mañana|después del trabajo|con los amigos|el fin de semana|cerca de casa|"
    "por primera vez|antes de clase|con los niños|por la noche|bajo la lluvia",
}
_PHRASES = {"en": _ENGLISH, "es": _SPANISH}
_MARKS = (".", "", "!", "!!", " :)", "...", "?", " 😀", " #weekend", " https://example.com/a")
_AGE_GROUPS = ("18-24", "25-34", "35-49")


def synthetic_corpus(
    n_users: int = 300, seed: int = 0, lang: str = "en", most_posts: int = 40
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Posts and labels. Users differ with `seed`; how labels show in the text does not.

    `birth_season` leaves no trace in the text, so it beats its baseline only by chance, in one sample of 40.
    """
    world, random = np.random.default_rng(2015), np.random.default_rng([seed, *lang.encode()])
    slots = [*(phrases.split("|") for phrases in _PHRASES[lang].values()), list(_MARKS)]
    effects = [world.normal(0, 0.3, (3, len(slot))) for slot in slots]
    start = datetime(2026, 1, 1, tzinfo=UTC)
    posts, labels = [], []
    for number in range(n_users):
        user_id = f"synthetic-{lang}-{seed}-{number:05}"
        gender, age, extroverted = random.integers(2), random.integers(3), random.normal()
        season = random.choice(["winter", "spring", "summer", "autumn"])
        labels.append(
            (user_id, ("female", "male")[gender], _AGE_GROUPS[age], round(extroverted / 6, 2), season)
        )
        traits = np.array([2 * gender - 1, 1.3 * (age - 1), extroverted])
        n_posts = 1 if random.random() < 0.03 else random.integers(most_posts // 3, most_posts + 1)
        picks = []
        for slot, effect in zip(slots, effects, strict=True):
            odds = np.exp(traits @ effect + random.normal(0, 0.8, len(slot)))
            picks.append(random.choice(slot, n_posts, p=odds / odds.sum()))
        for k, (opening, quality, thing, ending, mark) in enumerate(zip(*picks, strict=True)):
            noun = f"the {quality} {thing}" if lang == "en" else f"una {thing} {quality}"
            when = start + timedelta(hours=int(random.integers(24 * 90)))
            posts.append((user_id, f"{user_id}-{k}", when, f"{opening} {noun} {ending}{mark}"))
    return (
        pd.DataFrame(posts, columns=["user_id", "post_id", "created_at", "text"]),
        pd.DataFrame(labels, columns=["user_id", "gender", "age_group", "extroverted", "birth_season"]),
    )


def write_synthetic_corpus(folder: Path, n_users: int = 400, seed: int = 0) -> None:
    """Write the posts, the labels of three users in four, and apart from them those of the rest."""
    posts, labels = synthetic_corpus(n_users, seed)
    folder.mkdir(parents=True, exist_ok=True)
    posts.to_parquet(folder / "posts.parquet", coerce_timestamps="us")
    labels[labels.index % 4 < 3].to_csv(folder / "labels.csv", index=False)
    labels[labels.index % 4 == 3].to_csv(folder / "held-out-labels.csv", index=False)


if __name__ == "__main__":
    write_synthetic_corpus(Path(sys.argv[1]))
