"""The Python on either side of Spark NLP, which needs no jar."""

import pyarrow as pa
import pyarrow.compute as pc
from hypothesis import given
from hypothesis import strategies as st

from sociolect.xrce.annotator import Annotator
from sociolect.xrce.parsing import parse_batch
from sociolect.xrce.sentences import LONGEST_SENTENCE, RESULTS, join_sentences, split_sentences

ANNOTATOR = Annotator("sparknlp")
TEXTS = st.lists(st.sampled_from(["", " ", "u ", ". ", "!", "😂", "a " * 70]), max_size=6).map("".join)


def with_results(sentences, **results):
    results["_tokens"] = [text.split() for text in sentences["_sentence"].to_pylist()]
    for field in RESULTS:
        sentences = sentences.append_column(
            field, pa.array(results.get(field.name, [None] * len(sentences)), field.type)
        )
    return sentences


@given(st.lists(st.tuples(st.sampled_from(["en", "de"]), TEXTS), min_size=1, max_size=6), st.integers(1, 5))
def test_posts_come_back_whole_however_batches_cut_them(rows, size):
    posts = pa.record_batch(list(map(pa.array, zip(*rows, strict=True))), ["lang", "text"])
    sentences = with_results(split_sentences(ANNOTATOR, posts))
    assert pc.max(pc.list_value_length(sentences["_tokens"])).as_py() <= LONGEST_SENTENCE
    batches = [sentences.slice(at, size) for at in range(0, len(sentences), size)]
    joined = pa.Table.from_batches(list(join_sentences(ANNOTATOR, batches)))
    names = ["lang", "text", "tokens", "norms"]
    assert joined.select(names).to_pylist() == parse_batch(Annotator(), posts).select(names).to_pylist()


def test_heads_count_from_the_start_of_the_post():
    sentences = with_results(
        split_sentences(ANNOTATOR, pa.record_batch({"lang": ["en"], "text": ["Go! Not Rome"]})),
        _lemmas=[["Go", "!"], ["not", "Rome"]],
        _tags=[["VERB", "PUNCT"], ["PART", "PROPN"]],
        _entities=[["O", "B-MISC"], ["O", "I-LOC"]],
        _heads=[[0, 1], [2, 0]],
    )
    [post] = next(join_sentences(ANNOTATOR, [sentences])).to_pylist()
    assert post["heads"] == [0, 1, 4, 0]
    assert post["negated"] == [False, False, False, True]
    assert post["entities"] == ["O", "O", "O", "B-CITY"]
    assert post["lemmas"] == ["go", "!", "not", "rome"]
