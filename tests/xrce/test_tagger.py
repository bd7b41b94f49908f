import itertools

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sociolect.errors import DataError, SettingsError
from sociolect.xrce.annotations import TAGS
from sociolect.xrce.annotator import STOCK_TAGGERS, TAGS_FILE, Annotator
from sociolect.xrce.entities import _phrase_keys
from sociolect.xrce.lexicons import LANGUAGES, Word, hashed, lexicon, sizes
from sociolect.xrce.negation import negated_by_parse
from sociolect.xrce.tagging import training
from sociolect.xrce.tagging.measures import entity_scores, predict, tag_accuracy
from sociolect.xrce.tagging.model import load_tagger, viterbi, windows
from sociolect.xrce.tagging.treebanks import Sentence, as_posts, read_entities, read_treebank
from tests.xrce import toy


def path_scores(scores, transitions):
    """The score of every path, by brute force."""
    length, n = scores.shape
    return {
        path: scores[range(length), path].sum() + transitions[(n, *path), (*path, n)].sum()
        for path in itertools.product(range(n), repeat=length)
    }


@given(st.integers(0, 10**6), st.integers(1, 5), st.sampled_from([3, 300]))
def test_viterbi_finds_the_best_path(seed, length, spread):
    random = np.random.default_rng(seed)
    scores, transitions = (
        random.integers(0, spread, (length, 3), np.int32),
        random.integers(-9, 9, (4, 4), np.int32),
    )
    paths = path_scores(scores, transitions)
    found = viterbi(scores, np.array([0, 0, length]), transitions)
    assert paths[tuple(found)] == max(paths.values())


@given(st.integers(0, 10**6), st.integers(1, 4))
def test_gradients_are_expected_minus_observed_counts(seed, length):
    random = np.random.default_rng(seed)
    scores, transitions = (random.normal(size=shape).astype(np.float32) for shape in ((length, 3), (4, 4)))
    gold, paths = random.integers(0, 3, length), path_scores(scores, transitions)
    by_score, by_transition = np.zeros((length, 3)), np.zeros((4, 4))
    total = np.exp(list(paths.values())).sum()
    for path, score in paths.items():
        weight = np.exp(score) / total - (path == tuple(gold))
        by_score[range(length), path] += weight
        np.add.at(by_transition, ((3, *path), (*path, 3)), weight)
    errors, moves = training.gradients(scores, transitions, gold)
    np.testing.assert_allclose(errors, by_score, atol=1e-4)
    np.testing.assert_allclose(moves, by_transition, atol=1e-4)


def test_decoding_by_distinct_words_equals_summing_each_tokens_features():
    tagger = load_tagger(STOCK_TAGGERS / "en" / TAGS_FILE)
    sentences = [
        Sentence(tuple(text.split()), ()) for text in ("They can fish , can they ?", "Run", "I saw her duck")
    ]
    words, rows, starts = training._encoded(sentences, "en")
    weights = dict(zip(tagger.keys.tolist(), tagger.weights.astype(np.int32), strict=True))
    keys = training._token_keys(words, rows, starts).tolist()
    scores = np.array([sum(weights.get(key, 0) for key in token) for token in keys], np.int32)
    expected = viterbi(scores, starts, tagger.transitions)
    assert predict(Annotator().language("en"), sentences)[0] == [TAGS[tag] for tag in expected]


def test_training_is_repeatable_and_survives_saving(tmp_path):
    sentences = read_treebank(toy.write(tmp_path)[0])
    for name in "ab":
        training.train([sentences], TAGS, "en", 2).save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert load_tagger(tmp_path / "a").fixed["SYM"] == Word.EMOTICON | Word.EMOJI
    (tmp_path / "a").write_bytes((tmp_path / "b").read_bytes()[:-9])
    with pytest.raises(SettingsError, match="damaged"):
        load_tagger(tmp_path / "a")


def test_contractions_and_social_tokens_are_rejoined(tmp_path):
    rows = [
        ("1-2", "del", "_"),
        ("1", "de", "ADP"),
        ("2", "el", "DET"),
        ("3", "www.a.es", "X"),
        ("3.1", "e", "_"),
    ]
    (tmp_path / "a").write_text(
        "# text\n" + "".join(f"{n}\t{w}\t_\t{tag}" + "\t_" * 6 + "\r\n" for n, w, tag in rows)
    )
    assert as_posts(read_treebank(tmp_path / "a")) == [Sentence(("del", "http"), ("ADP", "X"))]
    (tmp_path / "b").write_text("@\tB-PER\nann\tB-PER\n#\tO\nRome\tB-LOC\nOscars\tB-MISC\n")
    assert as_posts(read_entities(tmp_path / "b")) == [
        Sentence(("@user", "#Rome", "Oscars"), ("O", "B-LOC", "O"))
    ]


@pytest.mark.parametrize("reader", [read_treebank, read_entities])
@pytest.mark.parametrize(
    ("content", "message"), [(b"", "no sentences"), (b"# a\njust words\n", "line 2"), (b"\xff", "UTF-8")]
)
def test_bad_training_files(tmp_path, reader, content, message):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(DataError, match=message):
        reader(tmp_path / "file")


def test_entities_count_only_with_exact_bounds_and_type():
    gold = [Sentence(tuple("abc"), ("B-PER", "I-PER", "B-LOC")), Sentence(tuple("de"), ("B-LOC", "O"))]
    scores = entity_scores(gold, ["B-PER", "O", "B-CITY", "I-LOC", "B-DATE"])
    assert scores == pytest.approx({"entities": 3, "precision": 2 / 3, "recall": 2 / 3, "f1": 2 / 3})


def test_a_parse_negates_the_negators_head():
    classes = np.array([0, 0, 0, int(Word.NEGATOR), 0, int(Word.NEGATOR)])
    negated = negated_by_parse(np.array([0, 2, 2, 5, 6]), classes, np.array([0, 1, 3, 3, 0, 0]))
    assert np.flatnonzero(negated).tolist() == [4]


def test_a_spans_key_finds_its_phrase():
    keys = _phrase_keys(hashed(pa.array(["rio", "de", "janeiro"])), np.array([0, 1]), np.array([3, 3]))
    assert lexicon("en").find(keys).tolist() == [Word.CITY, 0]


@pytest.mark.parametrize("lang", LANGUAGES)
def test_every_language_has_every_list(lang):
    listed = {member.name.lower() for member in Word if member >= Word.POSITIVE}
    assert set(sizes(lang)) == listed


@pytest.mark.parametrize(
    ("lang", "treebank", "least"),
    [("en", "en-ewt", 0.95), ("es", "es-gsd", 0.93), ("it", "it-twittiro", 0.93), ("nl", "nl-alpino", 0.93)],
)
def test_stock_tagger_accuracy(corpora, lang, treebank, least):
    sentences = read_treebank(corpora / "treebanks" / treebank / "test.conllu")
    assert tag_accuracy(sentences, predict(Annotator().language(lang), sentences)[0])["accuracy"] >= least


def test_stock_entity_f1(corpora):
    sentences = read_entities(corpora / "entities" / "en-broad-twitter" / "test.conll")
    assert entity_scores(sentences, predict(Annotator().language("en"), sentences)[1])["f1"] >= 0.45


def test_windows_stop_at_a_posts_ends():
    expected = [[0, 0, 1, 2, 3], [0, 1, 2, 3, 0], [1, 2, 3, 0, 0], [0, 0, 4, 0, 0]]
    assert windows(np.arange(1, 5, dtype=np.int32), np.array([0, 3, 3, 4])).tolist() == expected
