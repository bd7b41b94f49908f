import numpy as np
import pyarrow as pa
import pytest

from sociolect.text.tokens import GAP, alphabet, decode, kind_of, token_end
from sociolect.text.words import count_words
from sociolect.traits.features.featuriser import Featuriser, describe_featuriser, recorded_featuriser

SPACED = [
    "मुझे हिंदी में किताबें पढ़ना पसंद है",
    "আমি বাংলায় গান গাই",
    "நான் தமிழ் பேசுகிறேன்",
    "ශ්\u200dරී ලංකාව",
    "می\u200cخواهم كَتَبَ",
    "שָׁלוֹם עוֹלָם",
    "안녕하세요 ㅋㅋㅋ",
    "𞤀𞤣𞤤𞤢𞤥 𝐛𝐨𝐥𝐝 it’s cafe\u0301",
]
THAI = "ฉันชอบกินข้าวผัดมาก"


def tokens(text, version=2):
    kinds, points = alphabet(version)[0], np.empty(4 * len(text) + 2, np.int32)
    n, at, found = decode(np.frombuffer(text.encode(), np.uint8), points), 1, []
    while at < n - 1:
        if kind_of(points[at], kinds) == GAP:
            at += 1
        else:
            start, at = at, token_end(points, at, kinds)
            found.append(text[start - 1 : at - 1])
    return found


@pytest.mark.parametrize("text", SPACED)
def test_marks_and_joiners_stay_in_their_words(text):
    assert tokens(text) == text.split()
    assert count_words(pa.array([text]))[0] == len(text.split())


@pytest.mark.parametrize(
    "pieces",
    [
        ["ฉันชอบ", "กิน", "ข้าว", "ผัด", "มาก"],
        ["ไป", "เที่ยว", "ok", "ไหม"],
        ["ຂ້ອຍ", "ມັກ", "ເຈົ້າ"],
        ["နေ", "ကောင်း", "လား"],
        ["ខ្ញុំ", "ស្រ", "ឡាញ់"],
        ["今", "日", "は", "𠮷", "abc"],
    ],
)
def test_scripts_without_spaces_are_cut_into_syllables(pieces):
    text = "".join(pieces)
    assert tokens(text) == pieces
    assert count_words(pa.array([text]))[0] == len(pieces)


def test_words_are_counted_without_placeholders_or_symbols():
    texts = pa.array(["@user it's 5 o'clock - http :)", "", "今日は。", "así ¡sí!", "है । × ❤️ __"])
    np.testing.assert_array_equal(count_words(texts), [3, 0, 3, 2, 1])


def test_format_1_keeps_its_tokens_and_word_counts():
    described = describe_featuriser(Featuriser(10))
    assert recorded_featuriser(described, None) == Featuriser(10)
    del described["tokenizer"]
    version = recorded_featuriser(described, None).tokenizer
    assert tokens("किताब it’s", version) == [*"किताब", "it’s"]
    np.testing.assert_array_equal(count_words(pa.array([THAI, "今日は。"]), version), [1, 4])
