import itertools

import pyarrow as pa
import pytest
import regex
from hypothesis import example, given
from hypothesis import strategies as st

from sociolect.runtime.compiled import string_buffers
from sociolect.text.clean import clean_texts
from sociolect.xrce import vocabulary
from sociolect.xrce.annotator import Annotator, Language
from sociolect.xrce.characters import character_runs
from sociolect.xrce.tokens import LONGEST_RUN, token_pattern, tokenise

PIECES = [*"aAnt'’sxD3:;=()<>^_-.!?#@/ \n\u00a0\u200d\ufe0f😂❤🇳🇱é日0", "http", "@user", "n't", "\U0001f3fd"]
TEXTS = st.one_of(st.text(), st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
LANGS = st.sampled_from(["en", "es", "it", "nl", "ja"])


@pytest.mark.parametrize(
    ("lang", "text", "tokens"),
    [
        ("en", "I don't think it’s Mary's!!!", "I do n't think it ’s Mary 's !!!"),
        ("en", "great:)#so_fun,@user http", "great :) #so_fun , @user http"),
        ("en", "ok :-D <3 </3 xD ^_^ -_- >:( :/", "ok :-D <3 </3 xD ^_^ -_- >:( :/"),
        ("en", "Note:Do it at 10:30... in the U.S.", "Note : Do it at 10:30 ... in the U.S."),
        ("en", "yes😂😂👍🏽👩‍👩‍👧🇳🇱❤️", "yes 😂 😂 👍🏽 👩‍👩‍👧 🇳🇱 ❤️"),
        ("es", "¿Qué tal?¡Mañana del 3,5%!", "¿ Qué tal ? ¡ Mañana del 3,5 % !"),
        ("it", "l'amico dell'anno è un po' così", "l' amico dell' anno è un po' così"),
        ("nl", "'t is zo'n e-mail over auto's", "'t is zo'n e-mail over auto's"),
    ],
)
def test_worked_examples(lang, text, tokens):
    assert tokenise(text, lang) == tokens.split(" ")


@given(TEXTS, LANGS)
@example("a" * 250 + "!" * 250 + "#" + "b" * 250, "it")
def test_tokens_keep_every_visible_character_in_order(text, lang):
    tokens = tokenise(text, lang)
    assert "".join(tokens) == regex.sub(r"[\p{Z}\p{Cc}]", "", text)
    assert all(0 < len(token) <= LONGEST_RUN + 50 for token in tokens)


@given(st.lists(TEXTS, max_size=5), LANGS)
@example(["", "😂", ""], "en")
def test_any_text_is_annotated_with_the_patterns_tokens(texts, lang):
    cleaned = clean_texts(pa.array(texts, pa.string()))
    columns = {
        name: values.to_pylist() for name, values in Annotator().language(lang).columns(cleaned).items()
    }
    expected = [[m[0] for m in regex.finditer(token_pattern(lang), text)] for text in cleaned.to_pylist()]
    assert columns["tokens"] == expected
    assert all(list(map(len, values)) == list(map(len, expected)) for values in columns.values())


@pytest.mark.parametrize("unit", ["a", "a'", ":)", "😂", "日本語", "1.", "no way. ", "\u200d", "a-"])
def test_a_post_of_a_megabyte(unit):
    text = unit * (2**20 // len(unit.encode()))
    tokens = Annotator().language("en").columns(pa.array([text]))["tokens"].flatten()
    assert "".join(tokens.to_pylist()) == text.replace(" ", "")


def test_forgetting_words_changes_nothing(monkeypatch):
    monkeypatch.setattr(vocabulary, "_MOST_CHARACTERS", 5)
    language = Language("xx", {}, {})
    for text in ("one two three", "four two", "Five one"):
        assert language.columns(pa.array([text]))["norms"].to_pylist() == [text.lower().split()]
    assert len(language.words["classes"]) <= 6


@given(st.lists(st.text("ab é!😂日", max_size=12), max_size=4))
def test_character_runs_match_plain_python(texts):
    runs = [(row, c, len(list(run))) for row, text in enumerate(texts) for c, run in itertools.groupby(text)]
    expected = [[row, ord(c), length] for row, c, length in runs if length > 1 and c != " "]
    assert character_runs(*string_buffers(pa.array(texts, pa.string()))).tolist() == expected
