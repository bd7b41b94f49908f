import numpy as np
import pandas as pd
import py3langid
import pyarrow as pa
import pytest

from sociolect.text.language import count_words
from sociolect.traits.features.featuriser import clean_users
from tests.traits.harness import users_of

SENTENCES = {
    "en": "the weather has been lovely all week and we walked home",
    "es": "el tiempo ha sido estupendo toda la semana y volvimos andando",
    "it": "il tempo è stato bello tutta la settimana e siamo tornati a piedi",
    "nl": "het weer was de hele week heerlijk en we liepen naar huis",
    "de": "das Wetter war die ganze Woche herrlich und wir gingen nach Hause",
    "ru": "погода всю неделю была чудесной, и мы шли домой пешком",
}


def language_of(posts, lang=None):
    frame = pd.DataFrame(posts, columns=["lang", "text"]).astype("string").assign(user_id="a")
    return clean_users(users_of(frame), lang).languages[0]


@pytest.mark.parametrize(("lang", "text"), SENTENCES.items())
def test_detection_agrees_with_the_library_whose_model_it_uses(lang, text):
    assert (
        language_of([(None, f"@someone {text} https://example.com/a")]) == py3langid.classify(text)[0] == lang
    )


def test_most_words_win_rather_than_most_posts():
    assert language_of([("en", "yes")] * 3 + [("nl", SENTENCES["nl"])]) == "nl"
    assert (
        language_of([(None, "thank you")] * 40 + [(None, f"{SENTENCES['it']} {n}") for n in range(20)])
        == "it"
    )


def test_the_setting_beats_tags_and_tags_beat_detection():
    assert language_of([("es", SENTENCES["en"]), (None, SENTENCES["en"])]) == "es"
    assert language_of([("es", SENTENCES["en"])], "nl") == "nl"


def test_no_words_give_no_language():
    assert language_of([(None, "😀 https://example.com/a @someone")]) == "und"


def test_words_are_counted_without_placeholders_or_symbols():
    texts = pa.array(["@user it's 5 o'clock - http :)", "", "今日は", "así ¡sí!"])
    np.testing.assert_array_equal(count_words(texts), [3, 0, 3, 2])
