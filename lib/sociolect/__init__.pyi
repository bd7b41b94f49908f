"""The public names, for type checkers and editors. Generated from the settings classes by `make docs`."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, Literal

from pyspark.sql import SparkSession

from sociolect.errors import DataError as DataError
from sociolect.errors import SettingsError as SettingsError
from sociolect.errors import SociolectError as SociolectError
from sociolect.library.correlations import correlations as correlations
from sociolect.library.dictionary import Dictionary as Dictionary
from sociolect.library.encoder import Encoder as Encoder
from sociolect.library.estimates import estimates as estimates
from sociolect.library.model import Model as Model
from sociolect.library.reading import read_posts as read_posts
from sociolect.library.types import Checkup, Evaluation, Path, Record, Report, Table, UserIds
from sociolect.settings.inputs import Format
from sociolect.settings.linguistics import Family

__version__: str

def run(
    *,
    posts: Table,
    out: Path,
    title: str = "sociolect report",
    device: Literal["auto", "cpu", "cuda"] = "auto",
    encoder: Path | None = None,
    encoder_tokenizer: Path | None = None,
    encoder_text: Literal["clean", "raw"] | None = None,
    max_tokens: int | None = None,
    embed_posts: int | None = None,
    windows: int | None = None,
    precision: Literal["auto", "fp32", "int8"] = "auto",
    previous: Path | None = None,
    annotator: Literal["auto", "builtin", "sparknlp"] = "auto",
    sparknlp_jar: Path | None = None,
    taggers: Path | Sequence[Path] = (),
    normalisation: Path | None = None,
    sparknlp_models: str | Mapping[str, Mapping[str, Any]] = {},
    min_words: int | None = None,
    max_drift: float | None = None,
    min_scored: int = 0,
    pan_answers: bool = False,
    recipe: Literal["default", "xrce", "fused"] = "default",
    max_posts: int = 5000,
    without: str | Sequence[Family] = (),
    encoding: str = "utf-8",
    hash_user_ids: bool = False,
    targets: str | Sequence[str] = (),
    kinds: str | Mapping[str, str] = {},
    missing: str | float | Sequence[str | float] = (),
    labels_user_column: str | None = None,
    labels_encoding: str | None = None,
    decimal_mark: Literal["auto", "point", "comma"] = "auto",
    group: str = "auto",
    folds: int | Literal["loo"] | None = None,
    rank: int = 12,
    min_users: int = 2,
    bags: int | None = None,
    driver_users: int = 12000,
    shareable: bool = False,
    seed: int = 0,
    xrce: str | Mapping[str, Mapping[str, Any]] = {},
    augment: Table | None = None,
    augment_labels: Table | None = None,
    out_of_fold: Path | None = None,
    format: Format = "auto",
    lang: str | None = None,
    user_column: str | None = None,
    text_column: str | None = None,
    post_id_column: str | None = None,
    thread_column: str | None = None,
    lang_column: str | None = None,
    time_column: str | None = None,
    date_order: Literal["auto", "dmy", "mdy"] = "auto",
    since: str | date | None = None,
    until: str | date | None = None,
    partition_column: str | None = None,
    exclude_users: UserIds | None = None,
    min_posts: int = 1,
    max_broken: float = 0.05,
    overwrite: bool = False,
    labels: Table | None = None,
    model: Path | None = None,
    layers: int | None = None,
    log_format: Literal["text", "json"] = "text",
    dry_run: bool = False,
    config: Path | None = None,
    spark: SparkSession | None = None,
) -> Record:
    """Do it all: ingest, embed (unless encoder="none"), train or reuse a model, score and report.

    Args:
        posts: A file, folder or glob of posts.
        out: Where to write the result.
        title: The report's heading.
        device: `auto` uses the task's GPU, or in local mode the machine's; `cuda` fails without one.
        encoder: A text encoder's name on the hub, or a folder (default: distilbert/distilbert-base-
            uncased where 95% of users write English, otherwise distilbert/distilbert-base-multilingual-
            cased).
        encoder_tokenizer: The name or folder of a tokenizer, for an encoder that comes without one.
        encoder_text: Give the encoder `clean` or `raw` text (default: the encoder's own, or clean).
        max_tokens: Tokens read of each post (default: the encoder's own, or 128).
        embed_posts: Most posts in a user's embedding (default: the encoder's own, or 100).
        windows: Most windows of max_tokens= that a long post is read in, within embed_posts= (default:
            the encoder's own, or 1; 8 for one that is trained with characters).
        precision: `auto` is 16 bits where the hardware has them; `int8` is faster and less exact.
        previous: An earlier embeddings table, whose rows are kept where the posts have not changed.
        annotator: auto is the annotator of the model or of parsed posts, and otherwise builtin.
        sparknlp_jar: Spark NLP's jar, or a folder of jars, instead of fetching it from Maven Central.
        taggers: Folders from train-tagger, one a language, to use instead of the built-in ones.
        normalisation: A file of lines `variant TAB standard [TAB lang]`, added to the built-in
            dictionary.
        sparknlp_models: Spark NLP models, as LANG.PART=NAME_OR_FOLDER,... Parts: lemmatizer, tagger,
            embeddings, entities, parser, relations.
        min_words: Score nobody with fewer words; by default 10, or less for a model of short texts.
        max_drift: Fail if the posts' drift from the training posts is above this.
        min_scored: Fail if fewer users than this are scored.
        pan_answers: Also write PAN's answer files, under _pan/.
        recipe: default: n-grams; xrce: the PAN 2015 system; fused: n-grams and embeddings.
        max_posts: Most posts of one user that features are counted in.
        without: Feature families that xrce leaves out, from: surface, lemma, tag_lemma, tag,
            normalised, character_run, elongated, capitalised, hashtag, link, mention, emoticon, entity,
            time, first_name, pronoun, negation, polarity.
        encoding: The encoding of text files.
        hash_user_ids: Replace user ids by a keyed hash, with the key in $SOCIOLECT_ID_KEY.
        targets: The label columns to use, as a,b,c (default: all that look like labels).
        kinds: Targets' kinds, as a=categorical,b=numeric,c=ordered,d=low<mid<high.
        missing: Further codes for a missing label, as 999,refused; age=99 for one column; age= for
            none.
        labels_user_column: The labels' column of user ids, or none to number the rows.
        labels_encoding: The labels' encoding, if not encoding=.
        decimal_mark: How to read a label 1,234.
        group: Who must share a fold: auto (unusually alike accounts), none, or a column of the labels.
        folds: Cross-validation folds, or loo (xrce only); by default 10, or 5 from 1,000 users.
        rank: Directions in each regression's partial SVD; above 32, that many.
        min_users: Drop a feature that fewer training users have.
        bags: Models in the ensemble: 10 for xrce. The other recipes have one for each fold, so this
            sets folds= where that is not given.
        driver_users: Most users of one language whose Gram matrix the driver holds. With more, the
            solver makes passes over the users, or xrce takes a sample.
        shareable: Make a model that gives away no training user and no label.
        seed: Seeds the folds and the ensembles.
        xrce: For each target, as JSON: {"gender": {"counts": "binary", "level": "user"}}.
        augment: A table from translate, whose authors join the training folds only.
        augment_labels: Labels of the authors in augment=, if they are not in labels=.
        out_of_fold: Where to write a table of each training user's fold, group, labels and predictions.
        format: The posts' format; with catalog, posts= names a table.
        lang: Every user's language, instead of tags or detection.
        user_column: The posts' column of user ids, or none if each row is a user.
        text_column: The posts' column of text.
        post_id_column: The posts' column of post ids, or none.
        thread_column: The posts' column of thread ids, or none.
        lang_column: The posts' column of language tags, or none.
        time_column: The posts' column of times, or none.
        date_order: How to read 01/02/2024.
        since: Keep posts from this time on (UTC unless it says).
        until: Keep posts before this time.
        partition_column: A date partition, of which only the days within since= and until= are read; it
            is the time of posts that have no other.
        exclude_users: A file of user ids to leave out of everything.
        min_posts: Fail if fewer posts than this are kept.
        max_broken: Fail if more than this share of the records is broken, or lacks a user or text.
        overwrite: Replace a different earlier result.
        labels: Users' labels, to train a model on.
        model: A model folder to score with, and whose encoder to reuse.
        layers: The depth of the encoder that is fitted where none is named or kept (default: 1, or all
            with GPUs); 0 uses only token embeddings and characters.
        log_format: How progress and failures are written to standard error.
        dry_run: Say what would be read and done, and about how long it would take; write nothing.
        config: A TOML file of settings, which keywords override.
        spark: The session to use (default: the active one, or else a new one on all local cores).
    """

def ingest(
    *,
    posts: Table,
    out: Path,
    encoding: str = "utf-8",
    hash_user_ids: bool = False,
    format: Format = "auto",
    lang: str | None = None,
    user_column: str | None = None,
    text_column: str | None = None,
    post_id_column: str | None = None,
    thread_column: str | None = None,
    lang_column: str | None = None,
    time_column: str | None = None,
    date_order: Literal["auto", "dmy", "mdy"] = "auto",
    since: str | date | None = None,
    until: str | date | None = None,
    partition_column: str | None = None,
    exclude_users: UserIds | None = None,
    min_posts: int = 1,
    max_broken: float = 0.05,
    overwrite: bool = False,
    log_format: Literal["text", "json"] = "text",
    config: Path | None = None,
    spark: SparkSession | None = None,
) -> Record:
    """Read posts in any supported format and write the posts table.

    Args:
        posts: A file, folder or glob of posts.
        out: Where to write the result.
        encoding: The encoding of text files.
        hash_user_ids: Replace user ids by a keyed hash, with the key in $SOCIOLECT_ID_KEY.
        format: The posts' format; with catalog, posts= names a table.
        lang: Every user's language, instead of tags or detection.
        user_column: The posts' column of user ids, or none if each row is a user.
        text_column: The posts' column of text.
        post_id_column: The posts' column of post ids, or none.
        thread_column: The posts' column of thread ids, or none.
        lang_column: The posts' column of language tags, or none.
        time_column: The posts' column of times, or none.
        date_order: How to read 01/02/2024.
        since: Keep posts from this time on (UTC unless it says).
        until: Keep posts before this time.
        partition_column: A date partition, of which only the days within since= and until= are read; it
            is the time of posts that have no other.
        exclude_users: A file of user ids to leave out of everything.
        min_posts: Fail if fewer posts than this are kept.
        max_broken: Fail if more than this share of the records is broken, or lacks a user or text.
        overwrite: Replace a different earlier result.
        log_format: How progress and failures are written to standard error.
        config: A TOML file of settings, which keywords override.
        spark: The session to use (default: the active one, or else a new one on all local cores).
    """

def parse(
    *,
    posts: Table,
    out: Path,
    annotator: Literal["auto", "builtin", "sparknlp"] = "auto",
    sparknlp_jar: Path | None = None,
    taggers: Path | Sequence[Path] = (),
    normalisation: Path | None = None,
    sparknlp_models: str | Mapping[str, Mapping[str, Any]] = {},
    encoding: str = "utf-8",
    hash_user_ids: bool = False,
    format: Format = "auto",
    lang: str | None = None,
    user_column: str | None = None,
    text_column: str | None = None,
    post_id_column: str | None = None,
    thread_column: str | None = None,
    lang_column: str | None = None,
    time_column: str | None = None,
    date_order: Literal["auto", "dmy", "mdy"] = "auto",
    since: str | date | None = None,
    until: str | date | None = None,
    partition_column: str | None = None,
    exclude_users: UserIds | None = None,
    min_posts: int = 1,
    max_broken: float = 0.05,
    overwrite: bool = False,
    log_format: Literal["text", "json"] = "text",
    config: Path | None = None,
    spark: SparkSession | None = None,
) -> Record:
    """Add each post's tokens, lemmas, tags and entities to the posts table.

    Args:
        posts: A file, folder or glob of posts.
        out: Where to write the result.
        annotator: auto is the annotator of the model or of parsed posts, and otherwise builtin.
        sparknlp_jar: Spark NLP's jar, or a folder of jars, instead of fetching it from Maven Central.
        taggers: Folders from train-tagger, one a language, to use instead of the built-in ones.
        normalisation: A file of lines `variant TAB standard [TAB lang]`, added to the built-in
            dictionary.
        sparknlp_models: Spark NLP models, as LANG.PART=NAME_OR_FOLDER,... Parts: lemmatizer, tagger,
            embeddings, entities, parser, relations.
        encoding: The encoding of text files.
        hash_user_ids: Replace user ids by a keyed hash, with the key in $SOCIOLECT_ID_KEY.
        format: The posts' format; with catalog, posts= names a table.
        lang: Every user's language, instead of tags or detection.
        user_column: The posts' column of user ids, or none if each row is a user.
        text_column: The posts' column of text.
        post_id_column: The posts' column of post ids, or none.
        thread_column: The posts' column of thread ids, or none.
        lang_column: The posts' column of language tags, or none.
        time_column: The posts' column of times, or none.
        date_order: How to read 01/02/2024.
        since: Keep posts from this time on (UTC unless it says).
        until: Keep posts before this time.
        partition_column: A date partition, of which only the days within since= and until= are read; it
            is the time of posts that have no other.
        exclude_users: A file of user ids to leave out of everything.
        min_posts: Fail if fewer posts than this are kept.
        max_broken: Fail if more than this share of the records is broken, or lacks a user or text.
        overwrite: Replace a different earlier result.
        log_format: How progress and failures are written to standard error.
        config: A TOML file of settings, which keywords override.
        spark: The session to use (default: the active one, or else a new one on all local cores).
    """

def featurize(
    *,
    posts: Table,
    out: Path,
    annotator: Literal["auto", "builtin", "sparknlp"] = "auto",
    sparknlp_jar: Path | None = None,
    taggers: Path | Sequence[Path] = (),
    normalisation: Path | None = None,
    sparknlp_models: str | Mapping[str, Mapping[str, Any]] = {},
    recipe: Literal["default", "xrce", "fused"] = "default",
    max_posts: int = 5000,
    without: str | Sequence[Family] = (),
    encoding: str = "utf-8",
    hash_user_ids: bool = False,
    format: Format = "auto",
    lang: str | None = None,
    user_column: str | None = None,
    text_column: str | None = None,
    post_id_column: str | None = None,
    thread_column: str | None = None,
    lang_column: str | None = None,
    time_column: str | None = None,
    date_order: Literal["auto", "dmy", "mdy"] = "auto",
    since: str | date | None = None,
    until: str | date | None = None,
    partition_column: str | None = None,
    exclude_users: UserIds | None = None,
    min_posts: int = 1,
    max_broken: float = 0.05,
    overwrite: bool = False,
    log_format: Literal["text", "json"] = "text",
    config: Path | None = None,
    spark: SparkSession | None = None,
) -> Record:
    """Count each user's features.

    Args:
        posts: A file, folder or glob of posts.
        out: Where to write the result.
        annotator: auto is the annotator of the model or of parsed posts, and otherwise builtin.
        sparknlp_jar: Spark NLP's jar, or a folder of jars, instead of fetching it from Maven Central.
        taggers: Folders from train-tagger, one a language, to use instead of the built-in ones.
        normalisation: A file of lines `variant TAB standard [TAB lang]`, added to the built-in
            dictionary.
        sparknlp_models: Spark NLP models, as LANG.PART=NAME_OR_FOLDER,... Parts: lemmatizer, tagger,
            embeddings, entities, parser, relations.
        recipe: default: n-grams; xrce: the PAN 2015 system; fused: n-grams and embeddings.
        max_posts: Most posts of one user that features are counted in.
        without: Feature families that xrce leaves out, from: surface, lemma, tag_lemma, tag,
            normalised, character_run, elongated, capitalised, hashtag, link, mention, emoticon, entity,
            time, first_name, pronoun, negation, polarity.
        encoding: The encoding of text files.
        hash_user_ids: Replace user ids by a keyed hash, with the key in $SOCIOLECT_ID_KEY.
        format: The posts' format; with catalog, posts= names a table.
        lang: Every user's language, instead of tags or detection.
        user_column: The posts' column of user ids, or none if each row is a user.
        text_column: The posts' column of text.
        post_id_column: The posts' column of post ids, or none.
        thread_column: The posts' column of thread ids, or none.
        lang_column: The posts' column of language tags, or none.
        time_column: The posts' column of times, or none.
        date_order: How to read 01/02/2024.
        since: Keep posts from this time on (UTC unless it says).
        until: Keep posts before this time.
        partition_column: A date partition, of which only the days within since= and until= are read; it
            is the time of posts that have no other.
        exclude_users: A file of user ids to leave out of everything.
        min_posts: Fail if fewer posts than this are kept.
        max_broken: Fail if more than this share of the records is broken, or lacks a user or text.
        overwrite: Replace a different earlier result.
        log_format: How progress and failures are written to standard error.
        config: A TOML file of settings, which keywords override.
        spark: The session to use (default: the active one, or else a new one on all local cores).
    """

def train(
    *,
    out: Path,
    labels: Table,
    annotator: Literal["auto", "builtin", "sparknlp"] = "auto",
    sparknlp_jar: Path | None = None,
    taggers: Path | Sequence[Path] = (),
    normalisation: Path | None = None,
    sparknlp_models: str | Mapping[str, Mapping[str, Any]] = {},
    recipe: Literal["default", "xrce", "fused"] = "default",
    max_posts: int = 5000,
    without: str | Sequence[Family] = (),
    encoding: str = "utf-8",
    hash_user_ids: bool = False,
    targets: str | Sequence[str] = (),
    kinds: str | Mapping[str, str] = {},
    missing: str | float | Sequence[str | float] = (),
    labels_user_column: str | None = None,
    labels_encoding: str | None = None,
    decimal_mark: Literal["auto", "point", "comma"] = "auto",
    group: str = "auto",
    folds: int | Literal["loo"] | None = None,
    rank: int = 12,
    min_users: int = 2,
    bags: int | None = None,
    driver_users: int = 12000,
    shareable: bool = False,
    seed: int = 0,
    xrce: str | Mapping[str, Mapping[str, Any]] = {},
    augment: Table | None = None,
    augment_labels: Table | None = None,
    out_of_fold: Path | None = None,
    posts: Table | None = None,
    format: Format = "auto",
    lang: str | None = None,
    user_column: str | None = None,
    text_column: str | None = None,
    post_id_column: str | None = None,
    thread_column: str | None = None,
    lang_column: str | None = None,
    time_column: str | None = None,
    date_order: Literal["auto", "dmy", "mdy"] = "auto",
    since: str | date | None = None,
    until: str | date | None = None,
    partition_column: str | None = None,
    exclude_users: UserIds | None = None,
    min_posts: int = 1,
    max_broken: float = 0.05,
    overwrite: bool = False,
    features: Path | None = None,
    embeddings: Table | None = None,
    log_format: Literal["text", "json"] = "text",
    dry_run: bool = False,
    config: Path | None = None,
    spark: SparkSession | None = None,
) -> Record:
    """Fit, cross-validate and calibrate a model for each language.

    Args:
        out: Where to write the result.
        labels: A table of users' labels, or PAN's truth.txt.
        annotator: auto is the annotator of the model or of parsed posts, and otherwise builtin.
        sparknlp_jar: Spark NLP's jar, or a folder of jars, instead of fetching it from Maven Central.
        taggers: Folders from train-tagger, one a language, to use instead of the built-in ones.
        normalisation: A file of lines `variant TAB standard [TAB lang]`, added to the built-in
            dictionary.
        sparknlp_models: Spark NLP models, as LANG.PART=NAME_OR_FOLDER,... Parts: lemmatizer, tagger,
            embeddings, entities, parser, relations.
        recipe: default: n-grams; xrce: the PAN 2015 system; fused: n-grams and embeddings.
        max_posts: Most posts of one user that features are counted in.
        without: Feature families that xrce leaves out, from: surface, lemma, tag_lemma, tag,
            normalised, character_run, elongated, capitalised, hashtag, link, mention, emoticon, entity,
            time, first_name, pronoun, negation, polarity.
        encoding: The encoding of text files.
        hash_user_ids: Replace user ids by a keyed hash, with the key in $SOCIOLECT_ID_KEY.
        targets: The label columns to use, as a,b,c (default: all that look like labels).
        kinds: Targets' kinds, as a=categorical,b=numeric,c=ordered,d=low<mid<high.
        missing: Further codes for a missing label, as 999,refused; age=99 for one column; age= for
            none.
        labels_user_column: The labels' column of user ids, or none to number the rows.
        labels_encoding: The labels' encoding, if not encoding=.
        decimal_mark: How to read a label 1,234.
        group: Who must share a fold: auto (unusually alike accounts), none, or a column of the labels.
        folds: Cross-validation folds, or loo (xrce only); by default 10, or 5 from 1,000 users.
        rank: Directions in each regression's partial SVD; above 32, that many.
        min_users: Drop a feature that fewer training users have.
        bags: Models in the ensemble: 10 for xrce. The other recipes have one for each fold, so this
            sets folds= where that is not given.
        driver_users: Most users of one language whose Gram matrix the driver holds. With more, the
            solver makes passes over the users, or xrce takes a sample.
        shareable: Make a model that gives away no training user and no label.
        seed: Seeds the folds and the ensembles.
        xrce: For each target, as JSON: {"gender": {"counts": "binary", "level": "user"}}.
        augment: A table from translate, whose authors join the training folds only.
        augment_labels: Labels of the authors in augment=, if they are not in labels=.
        out_of_fold: Where to write a table of each training user's fold, group, labels and predictions.
        posts: A file, folder or glob of posts (or give features=).
        format: The posts' format; with catalog, posts= names a table.
        lang: Every user's language, instead of tags or detection.
        user_column: The posts' column of user ids, or none if each row is a user.
        text_column: The posts' column of text.
        post_id_column: The posts' column of post ids, or none.
        thread_column: The posts' column of thread ids, or none.
        lang_column: The posts' column of language tags, or none.
        time_column: The posts' column of times, or none.
        date_order: How to read 01/02/2024.
        since: Keep posts from this time on (UTC unless it says).
        until: Keep posts before this time.
        partition_column: A date partition, of which only the days within since= and until= are read; it
            is the time of posts that have no other.
        exclude_users: A file of user ids to leave out of everything.
        min_posts: Fail if fewer posts than this are kept.
        max_broken: Fail if more than this share of the records is broken, or lacks a user or text.
        overwrite: Replace a different earlier result.
        features: A table from featurize.
        embeddings: A table from embed, which recipe="fused" needs.
        log_format: How progress and failures are written to standard error.
        dry_run: Say what would be read and done, and about how long it would take; write nothing.
        config: A TOML file of settings, which keywords override.
        spark: The session to use (default: the active one, or else a new one on all local cores).
    """

def score(
    *,
    posts: Table,
    out: Path,
    model: Path,
    annotator: Literal["auto", "builtin", "sparknlp"] = "auto",
    sparknlp_jar: Path | None = None,
    taggers: Path | Sequence[Path] = (),
    normalisation: Path | None = None,
    sparknlp_models: str | Mapping[str, Mapping[str, Any]] = {},
    min_words: int | None = None,
    max_drift: float | None = None,
    min_scored: int = 0,
    pan_answers: bool = False,
    encoding: str = "utf-8",
    hash_user_ids: bool = False,
    format: Format = "auto",
    lang: str | None = None,
    user_column: str | None = None,
    text_column: str | None = None,
    post_id_column: str | None = None,
    thread_column: str | None = None,
    lang_column: str | None = None,
    time_column: str | None = None,
    date_order: Literal["auto", "dmy", "mdy"] = "auto",
    since: str | date | None = None,
    until: str | date | None = None,
    partition_column: str | None = None,
    exclude_users: UserIds | None = None,
    min_posts: int = 1,
    max_broken: float = 0.05,
    overwrite: bool = False,
    embeddings: Table | None = None,
    log_format: Literal["text", "json"] = "text",
    dry_run: bool = False,
    config: Path | None = None,
    spark: SparkSession | None = None,
) -> Record:
    """Predict every user's traits and write the profiles table.

    Args:
        posts: A file, folder or glob of posts.
        out: Where to write the result.
        model: A model folder from train.
        annotator: auto is the annotator of the model or of parsed posts, and otherwise builtin.
        sparknlp_jar: Spark NLP's jar, or a folder of jars, instead of fetching it from Maven Central.
        taggers: Folders from train-tagger, one a language, to use instead of the built-in ones.
        normalisation: A file of lines `variant TAB standard [TAB lang]`, added to the built-in
            dictionary.
        sparknlp_models: Spark NLP models, as LANG.PART=NAME_OR_FOLDER,... Parts: lemmatizer, tagger,
            embeddings, entities, parser, relations.
        min_words: Score nobody with fewer words; by default 10, or less for a model of short texts.
        max_drift: Fail if the posts' drift from the training posts is above this.
        min_scored: Fail if fewer users than this are scored.
        pan_answers: Also write PAN's answer files, under _pan/.
        encoding: The encoding of text files.
        hash_user_ids: Replace user ids by a keyed hash, with the key in $SOCIOLECT_ID_KEY.
        format: The posts' format; with catalog, posts= names a table.
        lang: Every user's language, instead of tags or detection.
        user_column: The posts' column of user ids, or none if each row is a user.
        text_column: The posts' column of text.
        post_id_column: The posts' column of post ids, or none.
        thread_column: The posts' column of thread ids, or none.
        lang_column: The posts' column of language tags, or none.
        time_column: The posts' column of times, or none.
        date_order: How to read 01/02/2024.
        since: Keep posts from this time on (UTC unless it says).
        until: Keep posts before this time.
        partition_column: A date partition, of which only the days within since= and until= are read; it
            is the time of posts that have no other.
        exclude_users: A file of user ids to leave out of everything.
        min_posts: Fail if fewer posts than this are kept.
        max_broken: Fail if more than this share of the records is broken, or lacks a user or text.
        overwrite: Replace a different earlier result.
        embeddings: A table from embed, to add to the profiles; a fused model needs one.
        log_format: How progress and failures are written to standard error.
        dry_run: Say what would be read and done, and about how long it would take; write nothing.
        config: A TOML file of settings, which keywords override.
        spark: The session to use (default: the active one, or else a new one on all local cores).
    """

def embed(
    *,
    posts: Table,
    out: Path,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    encoder: Path | None = None,
    encoder_tokenizer: Path | None = None,
    encoder_text: Literal["clean", "raw"] | None = None,
    max_tokens: int | None = None,
    embed_posts: int | None = None,
    windows: int | None = None,
    precision: Literal["auto", "fp32", "int8"] = "auto",
    previous: Path | None = None,
    encoding: str = "utf-8",
    hash_user_ids: bool = False,
    format: Format = "auto",
    lang: str | None = None,
    user_column: str | None = None,
    text_column: str | None = None,
    post_id_column: str | None = None,
    thread_column: str | None = None,
    lang_column: str | None = None,
    time_column: str | None = None,
    date_order: Literal["auto", "dmy", "mdy"] = "auto",
    since: str | date | None = None,
    until: str | date | None = None,
    partition_column: str | None = None,
    exclude_users: UserIds | None = None,
    min_posts: int = 1,
    max_broken: float = 0.05,
    overwrite: bool = False,
    level: Literal["user", "post"] = "user",
    log_format: Literal["text", "json"] = "text",
    dry_run: bool = False,
    config: Path | None = None,
    spark: SparkSession | None = None,
) -> Record:
    """Embed each user, or each post, with a text encoder.

    Args:
        posts: A file, folder or glob of posts.
        out: Where to write the result.
        device: `auto` uses the task's GPU, or in local mode the machine's; `cuda` fails without one.
        encoder: A text encoder's name on the hub, or a folder (default: distilbert/distilbert-base-
            uncased where 95% of users write English, otherwise distilbert/distilbert-base-multilingual-
            cased).
        encoder_tokenizer: The name or folder of a tokenizer, for an encoder that comes without one.
        encoder_text: Give the encoder `clean` or `raw` text (default: the encoder's own, or clean).
        max_tokens: Tokens read of each post (default: the encoder's own, or 128).
        embed_posts: Most posts in a user's embedding (default: the encoder's own, or 100).
        windows: Most windows of max_tokens= that a long post is read in, within embed_posts= (default:
            the encoder's own, or 1; 8 for one that is trained with characters).
        precision: `auto` is 16 bits where the hardware has them; `int8` is faster and less exact.
        previous: An earlier embeddings table, whose rows are kept where the posts have not changed.
        encoding: The encoding of text files.
        hash_user_ids: Replace user ids by a keyed hash, with the key in $SOCIOLECT_ID_KEY.
        format: The posts' format; with catalog, posts= names a table.
        lang: Every user's language, instead of tags or detection.
        user_column: The posts' column of user ids, or none if each row is a user.
        text_column: The posts' column of text.
        post_id_column: The posts' column of post ids, or none.
        thread_column: The posts' column of thread ids, or none.
        lang_column: The posts' column of language tags, or none.
        time_column: The posts' column of times, or none.
        date_order: How to read 01/02/2024.
        since: Keep posts from this time on (UTC unless it says).
        until: Keep posts before this time.
        partition_column: A date partition, of which only the days within since= and until= are read; it
            is the time of posts that have no other.
        exclude_users: A file of user ids to leave out of everything.
        min_posts: Fail if fewer posts than this are kept.
        max_broken: Fail if more than this share of the records is broken, or lacks a user or text.
        overwrite: Replace a different earlier result.
        level: Write a row for each user or for each post.
        log_format: How progress and failures are written to standard error.
        dry_run: Say what would be read and done, and about how long it would take; write nothing.
        config: A TOML file of settings, which keywords override.
        spark: The session to use (default: the active one, or else a new one on all local cores).
    """

def train_encoder(
    *,
    posts: Table,
    out: Path,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    encoder: Path | None = None,
    encoder_tokenizer: Path | None = None,
    encoder_text: Literal["clean", "raw"] | None = None,
    max_tokens: int | None = None,
    embed_posts: int | None = None,
    windows: int | None = None,
    precision: Literal["auto", "fp32", "int8"] = "auto",
    method: Literal["head", "triplet", "contrastive"] = "head",
    characters: bool = True,
    layers: int | None = None,
    hidden_units: int | None = None,
    pooling: Literal["cls", "mean"] | None = None,
    dimensions: int = 256,
    train_authors: int = 20000,
    train_posts: int = 100,
    validation_authors: int = 500,
    steps: int = 1500,
    batch_authors: int | None = None,
    anchors: int | None = None,
    learning_rate: float | None = None,
    freeze_layers: int = 0,
    processes: int = 1,
    checkpoint_steps: int = 100,
    checkpoints: Path | None = None,
    seed: int = 0,
    encoding: str = "utf-8",
    hash_user_ids: bool = False,
    format: Format = "auto",
    lang: str | None = None,
    user_column: str | None = None,
    text_column: str | None = None,
    post_id_column: str | None = None,
    thread_column: str | None = None,
    lang_column: str | None = None,
    time_column: str | None = None,
    date_order: Literal["auto", "dmy", "mdy"] = "auto",
    since: str | date | None = None,
    until: str | date | None = None,
    partition_column: str | None = None,
    exclude_users: UserIds | None = None,
    min_posts: int = 1,
    max_broken: float = 0.05,
    overwrite: bool = False,
    log_format: Literal["text", "json"] = "text",
    config: Path | None = None,
    spark: SparkSession | None = None,
) -> Record:
    """Train a user encoder on posts, without labels, starting from encoder=.

    Args:
        posts: A file, folder or glob of posts.
        out: Where to write the result.
        device: `auto` uses the task's GPU, or in local mode the machine's; `cuda` fails without one.
        encoder: A text encoder's name on the hub, or a folder (default: distilbert/distilbert-base-
            uncased where 95% of users write English, otherwise distilbert/distilbert-base-multilingual-
            cased).
        encoder_tokenizer: The name or folder of a tokenizer, for an encoder that comes without one.
        encoder_text: Give the encoder `clean` or `raw` text (default: the encoder's own, or clean).
        max_tokens: Tokens read of each post (default: the encoder's own, or 128).
        embed_posts: Most posts in a user's embedding (default: the encoder's own, or 100).
        windows: Most windows of max_tokens= that a long post is read in, within embed_posts= (default:
            the encoder's own, or 1; 8 for one that is trained with characters).
        precision: `auto` is 16 bits where the hardware has them; `int8` is faster and less exact.
        method: Train only what follows the network, or fine-tune it with one of two losses.
        characters: Add a branch that reads characters, for head and contrastive.
        layers: Keep only this many layers, for a compact encoder; 0 keeps the tokens alone.
        hidden_units: Keep at most this many feed-forward units in each layer.
        pooling: `cls` or `mean` (default: mean for contrastive or with layers=, else the encoder's
            own).
        dimensions: The embedding's length, for head and contrastive.
        train_authors: Most authors to train on.
        train_posts: Most posts of each author to train on.
        validation_authors: Most authors to hold out and measure on; never more than a fifth.
        steps: Fine-tuning steps.
        batch_authors: Authors a step in each process (default: 32; for triplet, 8).
        anchors: Most anchors for a positive (default: 7; for triplet, 10).
        learning_rate: The layers' peak learning rate (default: 0.0003; for triplet, 2e-05).
        freeze_layers: Leave this many lower layers, and the tokens, untrained.
        processes: Fine-tune in this many Spark tasks; 1 is on the driver.
        checkpoint_steps: Steps between checkpoints.
        checkpoints: A folder for checkpoints, on a disk that all processes see (default: beside out=).
        seed: Seeds the choice of authors, posts and batches.
        encoding: The encoding of text files.
        hash_user_ids: Replace user ids by a keyed hash, with the key in $SOCIOLECT_ID_KEY.
        format: The posts' format; with catalog, posts= names a table.
        lang: Every user's language, instead of tags or detection.
        user_column: The posts' column of user ids, or none if each row is a user.
        text_column: The posts' column of text.
        post_id_column: The posts' column of post ids, or none.
        thread_column: The posts' column of thread ids, or none.
        lang_column: The posts' column of language tags, or none.
        time_column: The posts' column of times, or none.
        date_order: How to read 01/02/2024.
        since: Keep posts from this time on (UTC unless it says).
        until: Keep posts before this time.
        partition_column: A date partition, of which only the days within since= and until= are read; it
            is the time of posts that have no other.
        exclude_users: A file of user ids to leave out of everything.
        min_posts: Fail if fewer posts than this are kept.
        max_broken: Fail if more than this share of the records is broken, or lacks a user or text.
        overwrite: Replace a different earlier result.
        log_format: How progress and failures are written to standard error.
        config: A TOML file of settings, which keywords override.
        spark: The session to use (default: the active one, or else a new one on all local cores).
    """

def evaluate_encoder(
    *,
    posts: Table,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    encoder: Path | None = None,
    encoder_tokenizer: Path | None = None,
    encoder_text: Literal["clean", "raw"] | None = None,
    max_tokens: int | None = None,
    embed_posts: int | None = None,
    windows: int | None = None,
    precision: Literal["auto", "fp32", "int8"] = "auto",
    encoding: str = "utf-8",
    hash_user_ids: bool = False,
    format: Format = "auto",
    lang: str | None = None,
    user_column: str | None = None,
    text_column: str | None = None,
    post_id_column: str | None = None,
    thread_column: str | None = None,
    lang_column: str | None = None,
    time_column: str | None = None,
    date_order: Literal["auto", "dmy", "mdy"] = "auto",
    since: str | date | None = None,
    until: str | date | None = None,
    partition_column: str | None = None,
    exclude_users: UserIds | None = None,
    min_posts: int = 1,
    max_broken: float = 0.05,
    json: bool = False,
    authors: int = 1000,
    seed: int = 0,
    log_format: Literal["text", "json"] = "text",
    config: Path | None = None,
    spark: SparkSession | None = None,
) -> dict[str, Any]:
    """Measure how well an encoder tells apart authors that it was not trained on.

    Args:
        posts: A file, folder or glob of posts.
        device: `auto` uses the task's GPU, or in local mode the machine's; `cuda` fails without one.
        encoder: A text encoder's name on the hub, or a folder (default: distilbert/distilbert-base-
            uncased where 95% of users write English, otherwise distilbert/distilbert-base-multilingual-
            cased).
        encoder_tokenizer: The name or folder of a tokenizer, for an encoder that comes without one.
        encoder_text: Give the encoder `clean` or `raw` text (default: the encoder's own, or clean).
        max_tokens: Tokens read of each post (default: the encoder's own, or 128).
        embed_posts: Most posts in a user's embedding (default: the encoder's own, or 100).
        windows: Most windows of max_tokens= that a long post is read in, within embed_posts= (default:
            the encoder's own, or 1; 8 for one that is trained with characters).
        precision: `auto` is 16 bits where the hardware has them; `int8` is faster and less exact.
        encoding: The encoding of text files.
        hash_user_ids: Replace user ids by a keyed hash, with the key in $SOCIOLECT_ID_KEY.
        format: The posts' format; with catalog, posts= names a table.
        lang: Every user's language, instead of tags or detection.
        user_column: The posts' column of user ids, or none if each row is a user.
        text_column: The posts' column of text.
        post_id_column: The posts' column of post ids, or none.
        thread_column: The posts' column of thread ids, or none.
        lang_column: The posts' column of language tags, or none.
        time_column: The posts' column of times, or none.
        date_order: How to read 01/02/2024.
        since: Keep posts from this time on (UTC unless it says).
        until: Keep posts before this time.
        partition_column: A date partition, of which only the days within since= and until= are read; it
            is the time of posts that have no other.
        exclude_users: A file of user ids to leave out of everything.
        min_posts: Fail if fewer posts than this are kept.
        max_broken: Fail if more than this share of the records is broken, or lacks a user or text.
        json: Print JSON instead of a table.
        authors: Most authors to measure on.
        seed: Seeds the choice of authors and posts.
        log_format: How progress and failures are written to standard error.
        config: A TOML file of settings, which keywords override.
        spark: The session to use (default: the active one, or else a new one on all local cores).
    """

def train_tagger(
    *,
    out: Path,
    treebank: Path | Sequence[Path],
    lang: str,
    annotator: Literal["auto", "builtin", "sparknlp"] = "auto",
    sparknlp_jar: Path | None = None,
    overwrite: bool = False,
    entities: Path | Sequence[Path] = (),
    test_treebank: Path | Sequence[Path] = (),
    test_entities: Path | Sequence[Path] = (),
    dependencies: Literal["none", "heads", "relations"] = "none",
    tagger_epochs: int = 10,
    log_format: Literal["text", "json"] = "text",
    config: Path | None = None,
    spark: SparkSession | None = None,
) -> Record:
    """Train one language's tagger from CoNLL-U files.

    Args:
        out: Where to write the result.
        treebank: CoNLL-U files to learn from; the first sets the conventions.
        lang: The treebank's language, as an ISO 639 code.
        annotator: auto is the annotator of the model or of parsed posts, and otherwise builtin.
        sparknlp_jar: Spark NLP's jar, or a folder of jars, instead of fetching it from Maven Central.
        overwrite: Replace a different earlier result.
        entities: Files to learn entities from: a token and its BIO label on each line.
        test_treebank: CoNLL-U files to measure tags on.
        test_entities: BIO files to measure entities on.
        dependencies: Also train Spark NLP's parser; `relations` needs about 6 GB on the driver.
        tagger_epochs: Passes over the training sentences.
        log_format: How progress and failures are written to standard error.
        config: A TOML file of settings, which keywords override.
        spark: The session to use (default: the active one, or else a new one on all local cores).
    """

def translate(
    *,
    posts: Table,
    out: Path,
    to: str,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    encoding: str = "utf-8",
    hash_user_ids: bool = False,
    format: Format = "auto",
    lang: str | None = None,
    user_column: str | None = None,
    text_column: str | None = None,
    post_id_column: str | None = None,
    thread_column: str | None = None,
    lang_column: str | None = None,
    time_column: str | None = None,
    date_order: Literal["auto", "dmy", "mdy"] = "auto",
    since: str | date | None = None,
    until: str | date | None = None,
    partition_column: str | None = None,
    exclude_users: UserIds | None = None,
    min_posts: int = 1,
    max_broken: float = 0.05,
    overwrite: bool = False,
    source_lang: str = "en",
    translator: Path | None = None,
    translator_prompt: str | None = None,
    translate_posts: int | None = None,
    log_format: Literal["text", "json"] = "text",
    config: Path | None = None,
    spark: SparkSession | None = None,
) -> Record:
    """Translate users' posts with a sequence-to-sequence model, keeping links, mentions and hashtags.

    Args:
        posts: A file, folder or glob of posts.
        out: Where to write the result.
        to: The language to translate into.
        device: `auto` uses the task's GPU, or in local mode the machine's; `cuda` fails without one.
        encoding: The encoding of text files.
        hash_user_ids: Replace user ids by a keyed hash, with the key in $SOCIOLECT_ID_KEY.
        format: The posts' format; with catalog, posts= names a table.
        lang: Every user's language, instead of tags or detection.
        user_column: The posts' column of user ids, or none if each row is a user.
        text_column: The posts' column of text.
        post_id_column: The posts' column of post ids, or none.
        thread_column: The posts' column of thread ids, or none.
        lang_column: The posts' column of language tags, or none.
        time_column: The posts' column of times, or none.
        date_order: How to read 01/02/2024.
        since: Keep posts from this time on (UTC unless it says).
        until: Keep posts before this time.
        partition_column: A date partition, of which only the days within since= and until= are read; it
            is the time of posts that have no other.
        exclude_users: A file of user ids to leave out of everything.
        min_posts: Fail if fewer posts than this are kept.
        max_broken: Fail if more than this share of the records is broken, or lacks a user or text.
        overwrite: Replace a different earlier result.
        source_lang: Users who write this language are translated.
        translator: A Hugging Face model's name or folder (default: Helsinki-NLP/opus-mt-SOURCE-TO).
        translator_prompt: Put before each text (default: none, but "translate English to ...: " for T5
            models).
        translate_posts: Translate at most this many posts of each user, chosen by their hashes.
        log_format: How progress and failures are written to standard error.
        config: A TOML file of settings, which keywords override.
        spark: The session to use (default: the active one, or else a new one on all local cores).
    """

def evaluate(
    *,
    profiles: Table,
    labels: Table,
    encoding: str = "utf-8",
    hash_user_ids: bool = False,
    targets: str | Sequence[str] = (),
    kinds: str | Mapping[str, str] = {},
    missing: str | float | Sequence[str | float] = (),
    labels_user_column: str | None = None,
    labels_encoding: str | None = None,
    decimal_mark: Literal["auto", "point", "comma"] = "auto",
    json: bool = False,
    log_format: Literal["text", "json"] = "text",
    config: Path | None = None,
    spark: SparkSession | None = None,
) -> Evaluation:
    """Compare profiles with labels.

    Args:
        profiles: A profiles table.
        labels: A table of users' labels, or PAN's truth.txt.
        encoding: The encoding of text files.
        hash_user_ids: Replace user ids by a keyed hash, with the key in $SOCIOLECT_ID_KEY.
        targets: The label columns to use, as a,b,c (default: all that look like labels).
        kinds: Targets' kinds, as a=categorical,b=numeric,c=ordered,d=low<mid<high.
        missing: Further codes for a missing label, as 999,refused; age=99 for one column; age= for
            none.
        labels_user_column: The labels' column of user ids, or none to number the rows.
        labels_encoding: The labels' encoding, if not encoding=.
        decimal_mark: How to read a label 1,234.
        json: Print JSON instead of a table.
        log_format: How progress and failures are written to standard error.
        config: A TOML file of settings, which keywords override.
        spark: The session to use (default: the active one, or else a new one on all local cores).
    """

def estimate(
    *,
    out: Path,
    profiles: Table,
    model: Path,
    encoding: str = "utf-8",
    hash_user_ids: bool = False,
    targets: str | Sequence[str] = (),
    kinds: str | Mapping[str, str] = {},
    missing: str | float | Sequence[str | float] = (),
    labels_user_column: str | None = None,
    labels_encoding: str | None = None,
    decimal_mark: Literal["auto", "point", "comma"] = "auto",
    overwrite: bool = False,
    by: str | Sequence[str] = (),
    groups: Table | None = None,
    groups_user_column: str | None = None,
    labels: Table | None = None,
    log_format: Literal["text", "json"] = "text",
    config: Path | None = None,
    spark: SparkSession | None = None,
) -> Record:
    """Estimate class shares and means, for everyone or by group, with 95% intervals.

    Args:
        out: Where to write the result.
        profiles: A profiles table.
        model: The model that made them.
        encoding: The encoding of text files.
        hash_user_ids: Replace user ids by a keyed hash, with the key in $SOCIOLECT_ID_KEY.
        targets: The targets to estimate, as a,b,c (default: all of the model's).
        kinds: Targets' kinds, as a=categorical,b=numeric,c=ordered,d=low<mid<high.
        missing: Further codes for a missing label, as 999,refused; age=99 for one column; age= for
            none.
        labels_user_column: The labels' column of user ids, or none to number the rows.
        labels_encoding: The labels' encoding, if not encoding=.
        decimal_mark: How to read a label 1,234.
        overwrite: Replace a different earlier result.
        by: The columns that name a group, as a,b: of the profiles, or of groups=.
        groups: A table of user ids and the by= columns. A user may have a row in several groups.
        groups_user_column: That table's column of user ids.
        labels: The labels of a random sample of these users, which make estimates hold anywhere.
        log_format: How progress and failures are written to standard error.
        config: A TOML file of settings, which keywords override.
        spark: The session to use (default: the active one, or else a new one on all local cores).
    """

def correlate(
    *,
    posts: Table,
    out: Path,
    labels: Table,
    dictionary_encoding: str = "utf-8",
    controls: str | Sequence[str] = (),
    ngrams: int = 1,
    correction: Literal["bh", "bonferroni"] = "bh",
    min_words: int = 100,
    max_posts: int = 100000,
    encoding: str = "utf-8",
    hash_user_ids: bool = False,
    targets: str | Sequence[str] = (),
    kinds: str | Mapping[str, str] = {},
    missing: str | float | Sequence[str | float] = (),
    labels_user_column: str | None = None,
    labels_encoding: str | None = None,
    decimal_mark: Literal["auto", "point", "comma"] = "auto",
    format: Format = "auto",
    lang: str | None = None,
    user_column: str | None = None,
    text_column: str | None = None,
    post_id_column: str | None = None,
    thread_column: str | None = None,
    lang_column: str | None = None,
    time_column: str | None = None,
    date_order: Literal["auto", "dmy", "mdy"] = "auto",
    since: str | date | None = None,
    until: str | date | None = None,
    partition_column: str | None = None,
    exclude_users: UserIds | None = None,
    min_posts: int = 1,
    max_broken: float = 0.05,
    overwrite: bool = False,
    dictionary: Path | None = None,
    log_format: Literal["text", "json"] = "text",
    config: Path | None = None,
    spark: SparkSession | None = None,
) -> Record:
    """Find the words, phrases or dictionary categories that go with each target.

    Args:
        posts: A file, folder or glob of posts.
        out: Where to write the result.
        labels: A table of users' labels.
        dictionary_encoding: The dictionary's encoding.
        controls: The label columns to hold constant, as a,b; a target is not its own control.
        ngrams: Count phrases of up to this many tokens.
        correction: How q corrects for many tests: by Benjamini-Hochberg, or by Bonferroni.
        min_words: Leave out users who wrote fewer words.
        max_posts: Most posts of one user that features are counted in.
        encoding: The encoding of text files.
        hash_user_ids: Replace user ids by a keyed hash, with the key in $SOCIOLECT_ID_KEY.
        targets: The label columns to use, as a,b,c (default: all that look like labels).
        kinds: Targets' kinds, as a=categorical,b=numeric,c=ordered,d=low<mid<high.
        missing: Further codes for a missing label, as 999,refused; age=99 for one column; age= for
            none.
        labels_user_column: The labels' column of user ids, or none to number the rows.
        labels_encoding: The labels' encoding, if not encoding=.
        decimal_mark: How to read a label 1,234.
        format: The posts' format; with catalog, posts= names a table.
        lang: Every user's language, instead of tags or detection.
        user_column: The posts' column of user ids, or none if each row is a user.
        text_column: The posts' column of text.
        post_id_column: The posts' column of post ids, or none.
        thread_column: The posts' column of thread ids, or none.
        lang_column: The posts' column of language tags, or none.
        time_column: The posts' column of times, or none.
        date_order: How to read 01/02/2024.
        since: Keep posts from this time on (UTC unless it says).
        until: Keep posts before this time.
        partition_column: A date partition, of which only the days within since= and until= are read; it
            is the time of posts that have no other.
        exclude_users: A file of user ids to leave out of everything.
        min_posts: Fail if fewer posts than this are kept.
        max_broken: Fail if more than this share of the records is broken, or lacks a user or text.
        overwrite: Replace a different earlier result.
        dictionary: Correlate this dictionary's categories instead of words.
        log_format: How progress and failures are written to standard error.
        config: A TOML file of settings, which keywords override.
        spark: The session to use (default: the active one, or else a new one on all local cores).
    """

def dictionary(
    *,
    posts: Table,
    out: Path,
    dictionary: Path,
    dictionary_encoding: str = "utf-8",
    encoding: str = "utf-8",
    hash_user_ids: bool = False,
    format: Format = "auto",
    lang: str | None = None,
    user_column: str | None = None,
    text_column: str | None = None,
    post_id_column: str | None = None,
    thread_column: str | None = None,
    lang_column: str | None = None,
    time_column: str | None = None,
    date_order: Literal["auto", "dmy", "mdy"] = "auto",
    since: str | date | None = None,
    until: str | date | None = None,
    partition_column: str | None = None,
    exclude_users: UserIds | None = None,
    min_posts: int = 1,
    max_broken: float = 0.05,
    overwrite: bool = False,
    level: Literal["user", "post"] = "user",
    log_format: Literal["text", "json"] = "text",
    config: Path | None = None,
    spark: SparkSession | None = None,
) -> Record:
    """Score each user, or each post, on a dictionary's categories.

    Args:
        posts: A file, folder or glob of posts.
        out: Where to write the result.
        dictionary: A .dic, .dicx or CSV file.
        dictionary_encoding: The dictionary's encoding.
        encoding: The encoding of text files.
        hash_user_ids: Replace user ids by a keyed hash, with the key in $SOCIOLECT_ID_KEY.
        format: The posts' format; with catalog, posts= names a table.
        lang: Every user's language, instead of tags or detection.
        user_column: The posts' column of user ids, or none if each row is a user.
        text_column: The posts' column of text.
        post_id_column: The posts' column of post ids, or none.
        thread_column: The posts' column of thread ids, or none.
        lang_column: The posts' column of language tags, or none.
        time_column: The posts' column of times, or none.
        date_order: How to read 01/02/2024.
        since: Keep posts from this time on (UTC unless it says).
        until: Keep posts before this time.
        partition_column: A date partition, of which only the days within since= and until= are read; it
            is the time of posts that have no other.
        exclude_users: A file of user ids to leave out of everything.
        min_posts: Fail if fewer posts than this are kept.
        max_broken: Fail if more than this share of the records is broken, or lacks a user or text.
        overwrite: Replace a different earlier result.
        level: Write a row for each user, or for each post.
        log_format: How progress and failures are written to standard error.
        config: A TOML file of settings, which keywords override.
        spark: The session to use (default: the active one, or else a new one on all local cores).
    """

def report(
    *,
    out: Path,
    profiles: Table,
    encoding: str = "utf-8",
    hash_user_ids: bool = False,
    targets: str | Sequence[str] = (),
    kinds: str | Mapping[str, str] = {},
    missing: str | float | Sequence[str | float] = (),
    labels_user_column: str | None = None,
    labels_encoding: str | None = None,
    decimal_mark: Literal["auto", "point", "comma"] = "auto",
    title: str = "sociolect report",
    overwrite: bool = False,
    model: Path | None = None,
    labels: Table | None = None,
    log_format: Literal["text", "json"] = "text",
    config: Path | None = None,
    spark: SparkSession | None = None,
) -> Report:
    """Write one offline HTML page about some profiles and their model.

    Args:
        out: Where to write the result.
        profiles: A profiles table.
        encoding: The encoding of text files.
        hash_user_ids: Replace user ids by a keyed hash, with the key in $SOCIOLECT_ID_KEY.
        targets: The label columns to use, as a,b,c (default: all that look like labels).
        kinds: Targets' kinds, as a=categorical,b=numeric,c=ordered,d=low<mid<high.
        missing: Further codes for a missing label, as 999,refused; age=99 for one column; age= for
            none.
        labels_user_column: The labels' column of user ids, or none to number the rows.
        labels_encoding: The labels' encoding, if not encoding=.
        decimal_mark: How to read a label 1,234.
        title: The report's heading.
        overwrite: Replace a different earlier result.
        model: The model that made them.
        labels: For a model of format 1, its training labels, whose users are left out (default: the
            run's).
        log_format: How progress and failures are written to standard error.
        config: A TOML file of settings, which keywords override.
        spark: The session to use (default: the active one, or else a new one on all local cores).
    """

def doctor(
    *,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    encoder: Path | None = None,
    encoder_tokenizer: Path | None = None,
    encoder_text: Literal["clean", "raw"] | None = None,
    max_tokens: int | None = None,
    embed_posts: int | None = None,
    windows: int | None = None,
    precision: Literal["auto", "fp32", "int8"] = "auto",
    json: bool = False,
    model: Path | None = None,
    log_format: Literal["text", "json"] = "text",
    config: Path | None = None,
    spark: SparkSession | None = None,
) -> Checkup:
    """Check Java, packages, devices and model files on the driver and the executors.

    Args:
        device: `auto` uses the task's GPU, or in local mode the machine's; `cuda` fails without one.
        encoder: A text encoder's name on the hub, or a folder (default: distilbert/distilbert-base-
            uncased where 95% of users write English, otherwise distilbert/distilbert-base-multilingual-
            cased).
        encoder_tokenizer: The name or folder of a tokenizer, for an encoder that comes without one.
        encoder_text: Give the encoder `clean` or `raw` text (default: the encoder's own, or clean).
        max_tokens: Tokens read of each post (default: the encoder's own, or 128).
        embed_posts: Most posts in a user's embedding (default: the encoder's own, or 100).
        windows: Most windows of max_tokens= that a long post is read in, within embed_posts= (default:
            the encoder's own, or 1; 8 for one that is trained with characters).
        precision: `auto` is 16 bits where the hardware has them; `int8` is faster and less exact.
        json: Print JSON instead of a table.
        model: A model folder to check on the executors.
        log_format: How progress and failures are written to standard error.
        config: A TOML file of settings, which keywords override.
        spark: The session to use (default: the active one, or else a new one on all local cores).
    """
