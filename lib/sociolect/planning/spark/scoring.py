"""How long scoring would take."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sociolect.planning.extrapolation import Sample, extrapolate
from sociolect.planning.spark.forecast import Forecast
from sociolect.planning.spark.survey import Survey, discard
from sociolect.runtime.jvm import task_slots
from sociolect.runtime.progress import counted
from sociolect.settings.traits import MAX_POSTS, ScoringOptions
from sociolect.traits.profiles import Scoring, ignore
from sociolect.traits.spark.profiles import prepare_scoring
from sociolect.traits.spark.scoring import partial_scores
from sociolect.traits.spark.stored import StoredModel

_FEWEST_USERS_A_SLOT = 8
_ENOUGH_SECONDS = 2.0


def time_scoring(
    survey: Survey,
    model: StoredModel | None,
    settings: ScoringOptions,
    lang: str | None,
    forecast: Forecast,
    passes: int = 1,
) -> None:
    """The time follows the bytes of text within the cap."""
    cap = model.manifest.features["max_posts"] if model else MAX_POSTS

    def n_bytes(sizes: DataFrame) -> float:
        within_cap = F.least(F.lit(1.0), cap / F.col("n_posts"))
        return sizes.agg(F.sum(F.col("n_bytes") * within_cap)).collect()[0][0]

    def score(posts: DataFrame) -> None:
        posts, shipped, featuriser = prepare_scoring(posts, settings, lang, model)
        discard(partial_scores(posts, shipped, Scoring(featuriser, lang, settings.min_words), ignore))

    def sample_of(count: int) -> Sample:
        users = forecast.kept(survey.first_users(count))
        return Sample(n_bytes(users) / everything, lambda: score(survey.posts_of(users)))

    everything, fewest = n_bytes(survey.sizes), _FEWEST_USERS_A_SLOT * task_slots(forecast.spark)
    forecast.add(
        f"scoring {counted(survey.n_users, 'user')}" + ", once for the gates and once more" * (passes > 1),
        lambda: passes * extrapolate(sample_of, fewest, survey.n_users, _ENOUGH_SECONDS, tries=2),
    )
