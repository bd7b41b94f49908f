import pandas as pd
import py3langid
import pytest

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
    assert language_of([("es", SENTENCES["en"]), (None, "thank you")]) == "es"
    assert language_of([("es", SENTENCES["en"])], "nl") == "nl"


def test_no_words_give_no_language():
    assert language_of([(None, "😀 https://example.com/a @someone")]) == "und"


@pytest.mark.parametrize("n_untagged", [2, 200])
def test_untagged_posts_outvote_a_few_tagged_ones(n_untagged):
    untagged = [(None, f"{SENTENCES['en']} {n}") for n in range(n_untagged)]
    assert language_of([("tl", SENTENCES["en"]), *untagged]) == "en"


def test_tags_and_detection_add_up():
    posts = [("es", SENTENCES["es"])] * 30 + [(None, SENTENCES["es"])] * 30 + [("nl", SENTENCES["nl"])] * 45
    assert language_of(posts) == "es"


def test_a_sample_without_words_does_not_leave_the_vote_to_the_tags():
    wordless = [(None, "😀" * n) for n in range(1, 300)]
    assert language_of([("tl", "ok"), (None, SENTENCES["de"]), *wordless]) == "de"
