"""Posts cut into rows of one sentence for Spark NLP, and its results put back together as posts.

Its annotators take time quadratic in a row's length, so a long post must not be one row.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sociolect.text.clean import clean_texts
from sociolect.xrce.annotations import ENTITY_LABELS, STRINGS, TAGS, TRAINED_LABELS, positions, starts_of
from sociolect.xrce.annotator import Annotator, Language
from sociolect.xrce.entities import find_entities
from sociolect.xrce.negation import negated_by_parse, negated_by_scope
from sociolect.xrce.parsing import Columns, by_language, with_annotations

LONGEST_SENTENCE = 80
SENTENCES = pa.schema([("_sentence", pa.string()), ("_lang", pa.string()), ("_last", pa.bool_())])
"""Added to the posts' columns, which are null but in the row of a post's last sentence."""
RESULTS = pa.schema(
    [(f"_{name}", STRINGS) for name in ("tokens", "lemmas", "tags", "entities", "relations")]
    + [("_heads", pa.list_(pa.int32()))]
)
"""What Spark NLP adds to each sentence; null where it has no model."""


def split_sentences(annotator: Annotator, posts: pa.RecordBatch) -> pa.RecordBatch:
    """A row for each sentence, with spaces between its tokens. A post without tokens has one, empty."""
    cleaned = clean_texts(posts["text"])

    def split(lang: str, rows: np.ndarray) -> pa.RecordBatch:
        return pa.record_batch({"sentences": _sentences(annotator.language(lang), cleaned.take(rows))})

    sentences = by_language(posts["lang"], split)["sentences"]
    owners = pc.list_parent_indices(sentences).to_numpy()
    last = np.diff(owners, append=-1) != 0
    spread = posts.take(pa.array(owners, mask=~last))
    added = [sentences.flatten(), posts["lang"].take(owners), pa.array(last)]
    return pa.record_batch([*spread.columns, *added], [*posts.schema.names, *SENTENCES.names])


def join_sentences(annotator: Annotator, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Annotated posts from a stream of sentences with `RESULTS`, in which a post may straddle batches."""
    held: list[pa.RecordBatch] = []
    for batch in batches:
        ends = pc.indices_nonzero(batch["_last"])
        whole = ends[-1].as_py() + 1 if len(ends) else 0
        if whole:
            yield _posts(annotator, pa.concat_batches([*held, batch.slice(0, whole)]))
            held = []
        held.append(batch.slice(whole))


def _sentences(language: Language, cleaned: pa.Array) -> pa.Array:
    rows, starts = language.words.split(cleaned)
    tokens = language.texts("tokens", rows)
    closes = pc.match_substring_regex(tokens, "^[.!?…]+$").to_numpy(zero_copy_only=False)
    place = np.arange(len(rows)) - np.repeat(starts[:-1], np.diff(starts))
    opens = (place > 0) & (np.roll(closes, 1) | (place % LONGEST_SENTENCE == 0))
    bounds = np.sort(np.concatenate([starts, np.flatnonzero(opens)]))
    sentences = pc.binary_join(pa.ListArray.from_arrays(bounds.astype(np.int32), tokens), " ")
    firsts = np.arange(len(starts)) + np.concatenate([[0], np.cumsum(opens)])[starts]
    return pa.ListArray.from_arrays(firsts.astype(np.int32), sentences)


def _posts(annotator: Annotator, sentences: pa.RecordBatch) -> pa.RecordBatch:
    def annotate(lang: str, _: np.ndarray) -> Columns:
        return _complete(annotator.language(lang), sentences.filter(pc.equal(sentences["_lang"], lang)))

    posts = sentences.drop_columns([*SENTENCES.names, *RESULTS.names]).filter(sentences["_last"])
    return with_annotations(posts, annotator, annotate)


def _complete(language: Language, sentences: pa.RecordBatch) -> Columns:
    """Add normalised forms, places, dates and negation to what Spark NLP found in one language."""
    flat = {name[1:]: sentences[name].flatten() for name in RESULTS.names if not sentences[name].null_count}
    sentence_starts = starts_of(pc.list_value_length(sentences["_tokens"]))
    starts = sentence_starts[
        np.concatenate([[0], pc.indices_nonzero(sentences["_last"]).to_numpy() + 1]).astype(int)
    ]
    rows = language.words.number(flat["tokens"])
    flat["norms"] = language.texts("norms", rows)
    if "tags" in flat:
        classes, surfaces = language.words["classes"][rows], language.words["surfaces"][rows]
        tags = positions(flat["tags"], TAGS, "X")
        trained = positions(flat["entities"], TRAINED_LABELS, "O") if "entities" in flat else None
        entities = find_entities(starts, surfaces, classes, tags, language.lang, trained)
        flat["entities"], flat["lemmas"] = (
            pa.array(ENTITY_LABELS).take(entities),
            pc.utf8_lower(flat["lemmas"]),
        )
        if "heads" in flat:
            heads = _heads_in_post(flat["heads"].to_numpy(), sentence_starts, starts)
            flat["heads"], flat["negated"] = (
                pa.array(heads),
                pa.array(negated_by_parse(starts, classes, heads)),
            )
        else:
            flat["negated"] = pa.array(negated_by_scope(starts, classes, tags))
    return {name: pa.ListArray.from_arrays(starts.astype(np.int32), values) for name, values in flat.items()}


def _heads_in_post(heads: np.ndarray, sentence_starts: np.ndarray, post_starts: np.ndarray) -> np.ndarray:
    sentence, post = (np.repeat(starts[:-1], np.diff(starts)) for starts in (sentence_starts, post_starts))
    lengths = np.repeat(np.diff(sentence_starts), np.diff(sentence_starts))
    return np.where((heads > 0) & (heads <= lengths), heads + sentence - post, 0).astype(np.int32)
