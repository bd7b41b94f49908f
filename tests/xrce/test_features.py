from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sociolect.errors import DataError
from sociolect.settings.linguistics import FAMILIES
from sociolect.text.clean import clean_texts
from sociolect.xrce.annotator import Annotator
from sociolect.xrce.features import LANGUAGE_FREE, N_COLUMNS, RANGES, count_features
from sociolect.xrce.parsing import parse_batch
from tests.xrce.columns import column_of

# Each example lists all that its family finds. A bar separates the parts of a feature.
EXAMPLES = [
    ("surface", "en", "The dogs bark", "the dogs bark the|dogs dogs|bark the|dogs|bark"),
    ("lemma", "en", "Dogs were barking", "dog be bark dog|be be|bark dog|be|bark"),
    ("lemma", "es", "niños cantaban", "niño cantar niño|cantar"),
    ("lemma", "it", "bambini cantavano", "bambino cantare bambino|cantare"),
    ("lemma", "nl", "kinderen zongen", "kind zingen kind|zingen"),
    ("tag_lemma", "en", "I saw dogs", "PRON|i VERB|see NOUN|dog"),
    ("tag", "en", "I saw dogs", "PRON VERB NOUN PRON|VERB VERB|NOUN PRON|VERB|NOUN"),
    ("tag", "es", "el perro", "DET NOUN DET|NOUN"),
    ("tag", "it", "il cane", "DET NOUN DET|NOUN"),
    ("tag", "nl", "de hond", "DET NOUN DET|NOUN"),
    ("normalised", "en", "I loooove u", "VERB|love PRON|you"),
    ("normalised", "it", "io nn so", "ADV|non"),
    ("character_run", "en", "good!!!!! https://x.org 😂😂😂", "oo !! !!! !!!! 😂😂 😂😂😂"),
    ("capitalised", "en", "I am SO Happy NOW :D #YES", "upper upper"),
    ("hashtag", "nl", "#een #twee # drie", "hashtag hashtag"),
    ("link", "es", "mira https://example.org/a y www.example.org", "link link"),
    ("mention", "it", "@anna scrivi a b@example.org", "mention"),
    (
        "emoticon",
        "en",
        ":))) :D :'( :o",
        "positive_emoticon positive_emoticon negative_emoticon other_emoticon",
    ),
    ("emoticon", "ja", "😍 💔 🚗 ❤️", "positive_emoji negative_emoji other_emoji positive_emoji"),
    (
        "entity",
        "en",
        "John Smith of the BBC flew from London to France on Monday",
        "PER ORG LOC CITY LOC COUNTRY DATE",
    ),
    ("entity", "es", "Hoy María García vive en Buenos Aires, Argentina", "DATE PER LOC CITY LOC COUNTRY"),
    ("entity", "it", "Il 5 maggio 2015 Marco Rossi lascia la Banca Centrale a Roma", "DATE PER ORG LOC CITY"),
    ("entity", "nl", "Jan van der Berg woont in Duitsland", "PER LOC COUNTRY"),
    ("time", "en", "I am up at 5 am , 10:30 or tonight", "TIME TIME TIME"),
    ("time", "es", "llego a las 22:30", "TIME"),
    ("time", "it", "arrivo stasera", "TIME"),
    ("time", "nl", "ik kom om 8 uur", "TIME"),
    ("first_name", "en", "Mary and Susan will see John", "feminine feminine masculine"),
    ("first_name", "es", "Vi a Lucía y a Pedro", "feminine masculine"),
    ("first_name", "it", "Ho visto Giulia e Marco", "feminine masculine"),
    ("first_name", "nl", "Ik zag Emma en Pieter", "feminine masculine"),
    ("pronoun", "en", "She gave him her book", "feminine feminine masculine"),
    ("pronoun", "es", "ella y él", "feminine masculine"),
    ("pronoun", "it", "lei e lui", "feminine masculine"),
    ("pronoun", "nl", "zij en hij", "feminine masculine"),
    ("negation", "en", "It isn't nice, but it works", "nice"),
    ("negation", "es", "No me gusta", "gustar"),
    ("negation", "it", "Non è bello", "bello"),
    ("negation", "nl", "Ik weet het niet", "weten"),
    ("polarity", "en", "I love this awful, great film :)", "positive positive negative"),
    ("polarity", "es", "días felices y noches tristes", "positive negative"),
    ("polarity", "it", "giorni felici e notti terribili", "positive negative"),
    ("polarity", "nl", "mooie dagen en slechte nachten", "positive negative"),
    ("elongated", "en", "soooo good 1000 !!!", "soooo |"),
]
WORDS = " ".join(text for _, _, text, _ in EXAMPLES).split()
POSTS = st.lists(st.one_of(st.text(), st.lists(st.sampled_from(WORDS)).map(" ".join)), min_size=1, max_size=6)
LANGS = st.sampled_from(["en", "es", "it", "nl", "de"])


def features(texts, lang, families=FAMILIES, parsed=None):
    return count_features(clean_texts(pa.array(texts, pa.string())), lang, Annotator(), families, parsed)


def parsed_posts(texts, lang):
    return parse_batch(Annotator(), pa.record_batch({"lang": [lang] * len(texts), "text": texts}))


@pytest.mark.parametrize(("family", "lang", "text", "expected"), EXAMPLES)
def test_worked_example(family, lang, text, expected):
    counts = features([text], lang, [family])
    names = [filter(None, name.replace("_", " ").split("|")) for name in expected.split()]
    found = np.repeat(counts.indices, counts.data.astype(int)).tolist()
    assert found == sorted(column_of(family, *parts) for parts in names)


def test_every_family_has_an_example_and_its_own_columns():
    assert {family for family, *_ in EXAMPLES} == set(FAMILIES)
    assert all(RANGES[one].start < RANGES[one].stop == RANGES[two].start for one, two in pairwise(FAMILIES))
    assert RANGES[FAMILIES[-1]].stop <= N_COLUMNS


@pytest.mark.parametrize("family", FAMILIES)
def test_switching_a_family_off_removes_its_columns_only(family):
    texts = [text for _, _, text, _ in EXAMPLES]
    expected = features(texts, "en")
    expected.data[np.isin(expected.indices, RANGES[family])] = 0
    assert not expected.data.all()
    assert not (features(texts, "en", set(FAMILIES) - {family}) != expected).nnz


@given(POSTS, LANGS)
def test_parsed_columns_give_the_same_counts(texts, lang):
    assert not (features(texts, lang, parsed=parsed_posts(texts, lang)) != features(texts, lang)).nnz


@given(POSTS, LANGS)
def test_a_posts_counts_do_not_depend_on_its_batch(texts, lang):
    together = features(texts, lang)
    assert (together.dtype, together.indices.dtype) == (np.float32, np.int32)
    assert together.has_canonical_format
    assert not any((together[[row]] != features([text], lang)).nnz for row, text in enumerate(texts))


def test_other_languages_get_language_free_features_only():
    counts = features([" ".join(WORDS)], "de")
    assert {name for name in FAMILIES if counts[:, RANGES[name].start : RANGES[name].stop].nnz} == set(
        LANGUAGE_FREE
    )


def test_no_posts_and_no_families():
    assert features([], "en").shape == (0, N_COLUMNS)
    assert features(["a b"], "en", []).nnz == 0


def test_annotations_that_do_not_match_the_tokens_are_refused():
    parsed = parsed_posts(["a b"], "en")
    edited = parsed.set_column(parsed.schema.names.index("tags"), "tags", pa.array([["X"]]))
    with pytest.raises(DataError, match="Run parse"):
        features(["a b"], "en", parsed=edited)


def test_the_builtin_annotator_never_stands_in_for_spark_nlp():
    with pytest.raises(ValueError, match="runs in Spark"):
        count_features(pa.array(["a"]), "en", Annotator("sparknlp"))
