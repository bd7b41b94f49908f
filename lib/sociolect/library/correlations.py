"""`correlations`: the words that go with each target, from frames."""

from typing import Unpack

from sociolect.analysis.correlations.in_process import correlate_table
from sociolect.analysis.correlations.labels import study_labels
from sociolect.analysis.correlations.study import Study
from sociolect.library.dictionary import Dictionary
from sociolect.library.frames import is_spark, like
from sociolect.library.keywords import CorrelateKeywords
from sociolect.library.options import CORRELATE
from sociolect.library.reading import called_with, posts_table, read_labels, tell, tell_near_misses
from sociolect.library.signatures import public
from sociolect.library.types import Frame, FrameT, Path
from sociolect.traits.class_values import with_class_spellings


@public(CORRELATE)
def correlations(
    posts: FrameT,
    labels: Frame | Path,
    *,
    dictionary: Dictionary | Path | None = None,
    **options: Unpack[CorrelateKeywords],
) -> FrameT:
    """Find the words or phrases that go with each target, as `correlate` does, in the kind of frame of `posts`.

    There is a row for each target, class and feature, with the partial correlation `r`, its 95% interval, `p`,
    and `q`, which allows for the many tests. With a `dictionary`, the features are its categories.
    """
    call = called_with(CORRELATE, options, labels="posts" if labels is posts else "labels")
    known, targets = study_labels(lambda reading: read_labels(labels, reading, call.exclude), call.settings)
    if dictionary is not None and not isinstance(dictionary, Dictionary):
        dictionary = Dictionary.load(dictionary)
    study = Study(
        known, call.settings, targets, dictionary._compiled if dictionary else None, call.settings.lang
    )
    if is_spark(posts):
        from sociolect.library.spark import correlate_posts

        found = correlate_posts(posts, study, call)
    else:
        rows = posts_table(posts, call)
        found = correlate_table(rows, study)
        tell_near_misses(found.ids_without_posts, rows)
    tell("correlations", found.summary())
    return like(posts, with_class_spellings(found.table, known.class_values))
