import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import sociolect
from sociolect.errors import DataError, SettingsError
from sociolect.settings.commands import resolve
from sociolect.text.clean import clean_texts
from sociolect.xrce.translation import LONGEST_PIECE, open_translator, translate_texts
from tests.xrce.tables import read_posts, write_posts

KEPT = [
    "https://example.org/a?b=c",
    "www.example.org",
    "@ann_b",
    "@ann.bsky.social",
    "u/some_one",
    "#Año_1",
    "😂",
]
WORDS = ["<pad>", "</s>", "<unk>", *"abcdefghijklm"]


def shout(pieces):
    return [piece.upper() for piece in pieces]


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """A real Marian network with random weights."""
    import torch
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import MarianConfig, MarianMTModel, PreTrainedTokenizerFast

    folder = tmp_path_factory.mktemp("translator")
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(WORDS)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="<pad>", eos_token="</s>").save_pretrained(
        folder
    )
    sizes = {"layers": 1, "attention_heads": 1, "ffn_dim": 8}
    torch.manual_seed(1)
    config = MarianConfig(
        **{f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()},
        **{"pad_token_id": 0, "decoder_start_token_id": 0, "eos_token_id": 1, "forced_eos_token_id": 1},
        **{"vocab_size": len(WORDS), "d_model": 8, "max_position_embeddings": 32, "init_std": 1.0},
    )
    MarianMTModel(config).save_pretrained(folder)
    return folder


def test_only_prose_is_translated():
    text = "@ann hi there. how are you?#fun :) see https://x.org/aB\nbye 😂 123"
    assert translate_texts([text, ""], shout) == [
        "@ann HI THERE. HOW ARE YOU? #fun :) SEE https://x.org/aB\nBYE 😂 123",
        "",
    ]


@given(st.lists(st.sampled_from([*KEPT, "some", "words.", "a" * 400]), max_size=12))
def test_links_mentions_and_hashtags_survive_any_model(words):
    [translated] = translate_texts([" ".join(words)], lambda pieces: ["x"] * len(pieces))
    assert [word for word in translated.split() if word != "x"] == [word for word in words if word in KEPT]
    placeholders = [
        clean_texts(pa.array([text]))[0].as_py().count("@user") for text in (translated, " ".join(words))
    ]
    assert placeholders[0] == placeholders[1]


@given(st.text("ab .!", max_size=900))
@example("word " * 500 + "a" * 1000)
def test_long_posts_are_translated_whole_in_short_pieces(text):
    def check(pieces):
        assert max(map(len, pieces)) <= LONGEST_PIECE
        return shout(pieces)

    assert "".join(translate_texts([text], check)[0].split()) == "".join(text.upper().split())


def test_translate_job(spark, tiny, tmp_path):
    rows = [("a", "en", "a b c #tag @ann"), ("a", "en", "d e " * 40), ("b", "es", "hola"), ("c", "nl", "hoi")]
    rows += [("d", "en", f"{word} &amp; https://example.org") for word in "fgh"]
    posts = write_posts(tmp_path / "posts.parquet", rows)
    record = sociolect.translate(
        posts=posts, to="es", translator=tiny, translate_posts=2, out=tmp_path / "out", spark=spark
    )
    dropped = {"other_language": 1, "over_translate_posts": 1}
    assert record["counts"]["translation"] == {"translated": 4, "copied": 1, "dropped": dropped}
    table = read_posts(record["out"])
    assert set(table["lang"].to_pylist()) == {"es"}
    texts = table["text"].to_pylist()
    assert texts[0] != rows[0][2]
    assert set(texts[0].split()[:-2]) <= set(WORDS)
    assert all(text.endswith(" https://example.org") and "&amp;" not in text for text in texts[3:])
    assert texts[0].endswith(" #tag @ann")
    assert texts[2] == "hola"
    reversed_posts = pq.read_table(posts).take(list(range(len(rows)))[::-1])
    pq.write_to_dataset(reversed_posts, tmp_path / "files", max_rows_per_file=2, row_group_size=2)
    sociolect.translate(
        posts=tmp_path / "files",
        to="es",
        translator=tiny,
        translate_posts=2,
        out=tmp_path / "again",
        spark=spark,
    )
    assert read_posts(tmp_path / "again") == table


def test_clear_errors(spark, tmp_path):
    posts = write_posts(tmp_path / "posts.parquet", [("a", "it", "ciao")])
    with pytest.raises(DataError, match=r"writes en \(found: it\)"):
        sociolect.translate(posts=posts, to="es", translator=posts, out=tmp_path / "out", spark=spark)
    with pytest.raises(SettingsError, match="could not be loaded"):
        open_translator(tmp_path)
    with pytest.raises(SettingsError, match="both en"):
        resolve("translate", {"posts": "a", "out": "b", "to": "en"})
    assert (
        resolve("translate", {"posts": "a", "out": "b", "to": "nl"}).model_name
        == "Helsinki-NLP/opus-mt-en-nl"
    )


@pytest.mark.slow
def test_a_real_model(spark, tmp_path):
    posts = write_posts(tmp_path / "posts.parquet", [("a", "en", "@ann The house is very big. #home")])
    record = sociolect.translate(
        posts=posts, to="es", translator="google/flan-t5-base", out=tmp_path / "out", spark=spark
    )
    [text] = read_posts(record["out"])["text"].to_pylist()
    assert record["translator"]["prompt"] == "translate English to Spanish: "
    assert text.startswith("@ann ")
    assert text.endswith(" #home")
    assert "es muy grande" in text
