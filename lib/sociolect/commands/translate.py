"""`translate`: a posts table in another language."""

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from sociolect.errors import DataError
from sociolect.inputs.spark.posts import load_posts
from sociolect.runtime.devices import place_tasks
from sociolect.runtime.parquet import write_table
from sociolect.runtime.progress import counted, say
from sociolect.runtime.publishing import Draft, publishes
from sociolect.runtime.shipping import ship
from sociolect.runtime.storage import locate, scratch_folder
from sociolect.settings.translation import TranslateSettings
from sociolect.tables import POSTS
from sociolect.text.spark.languages import with_user_language
from sociolect.xrce.spark.translation import sample_posts, translate_posts
from sociolect.xrce.translation import open_translator


@publishes
def translate(spark: SparkSession, settings: TranslateSettings, draft: Draft) -> None:
    """Translate users of the source language, copy those of the target language, and count the others."""
    placement = place_tasks(spark, settings.device)
    posts = with_user_language(load_posts(spark, settings, draft).select(POSTS.names), settings.lang)
    by_language = dict(map(tuple, posts.groupBy("lang").count().collect()))
    if not (in_source := by_language.pop(settings.source_lang, 0)):
        raise DataError(
            f"No user in {settings.posts} writes {settings.source_lang} (found: {', '.join(sorted(by_language))}). "
            "Name their language with --source-lang."
        )
    copied = by_language.pop(settings.to, 0)
    if others := sum(by_language.values()):
        say(f"translate: leaving out {counted(others, 'post')} by users of other languages")

    with draft.step(f"loading {settings.model_name}"):
        place, folder = locate(spark, settings.model_name), scratch_folder()
        translator = open_translator(place.download() if place.exists() else settings.model_name)
        translator.save(folder)
        prompt = settings.translator_prompt
        if prompt is None:
            prompt = translator.default_prompt(settings.source_lang, settings.to)
        del translator
    with draft.step("translating"):
        source, target = (posts.where(F.col("lang") == lang) for lang in (settings.source_lang, settings.to))
        sample = sample_posts(source, settings.translate_posts)
        count = sample.count()
        translated = translate_posts(
            sample, count, ship(spark, folder, folder.name), prompt, settings.to, placement
        )
        write_table(translated.union(target) if copied else translated, draft.folder)
    draft.record["translator"] = {"name": settings.model_name, "prompt": prompt}
    draft.counts["translation"] = {
        "translated": count,
        "copied": copied,
        "dropped": {"other_language": others, "over_translate_posts": in_source - count},
    }
