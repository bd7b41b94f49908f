"""Other models than DistilBERT, each against the library that it was published for."""

import json
import shutil

import numpy as np
import pyarrow as pa
import pytest

from sociolect import SettingsError
from sociolect.encoder.architectures import POSITIONS
from sociolect.encoder.in_process import load_encoder
from sociolect.encoder.inference.embedder import Embedder
from sociolect.encoder.training.saving import narrowed, save_encoder
from sociolect.settings.encoder import EncoderOptions
from tests.encoder.corpus import centred_cosine, made_up_posts, reference_vectors
from tests.encoder.tiny import write_model

TEXTS = [*made_up_posts(1).text, "", "Capitals", "word " * 100]
RAW = EncoderOptions(encoder_text="raw")


def embed(encoder):
    return Embedder(encoder, "fp32").embed(pa.array(TEXTS))


@pytest.mark.parametrize("kind", ["bert", "roberta", "xlm-roberta"])
def test_packed_models_match_transformers_before_and_after_saving(tiny, tmp_path, kind):
    folder = write_model(kind, tiny, tmp_path / "model", "AutoModelForMaskedLM", layer_norm_eps=1e-5)
    encoder = load_encoder(folder)
    assert encoder.is_packed
    np.testing.assert_allclose(embed(encoder), reference_vectors(folder, TEXTS, pooling="mean"), atol=2e-5)
    saved = save_encoder(encoder, tmp_path, narrowed(encoder, 32), layers=1)
    np.testing.assert_allclose(embed(saved), reference_vectors(tmp_path, TEXTS, pooling="mean"), atol=2e-5)
    np.testing.assert_equal(saved.weights()[POSITIONS], encoder.weights()[POSITIONS])


@pytest.mark.parametrize(
    ("kind", "changes"), [("mpnet", {"shard": "100KB"}), ("bert", {"hidden_act": "relu"})]
)
def test_other_models_embed_through_transformers_and_cannot_be_trained(tiny, tmp_path, kind, changes):
    encoder = load_encoder(write_model(kind, tiny, tmp_path, **changes))
    np.testing.assert_allclose(embed(encoder), reference_vectors(tmp_path, TEXTS, pooling="mean"), atol=2e-5)
    assert encoder.id != load_encoder(tmp_path, EncoderOptions(max_tokens=9)).id
    with pytest.raises(SettingsError, match="cannot be trained"):
        encoder.weights()


def test_missing_weights_are_never_made_up(tiny, tmp_path):
    config = json.loads((write_model("mpnet", tiny, tmp_path) / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | {"num_hidden_layers": 3}))
    with pytest.raises(SettingsError, match="lacks weights"):
        embed(load_encoder(tmp_path))


@pytest.mark.parametrize(
    ("pooling", "extras"), [("mean", True), ("cls", False), ("max", False), ("lasttoken", True)]
)
def test_a_sentence_transformer_brings_its_pooling_layers_prompt_and_length(tiny, tmp_path, pooling, extras):
    library = pytest.importorskip("sentence_transformers")
    from sentence_transformers.sentence_transformer import modules

    parts = [modules.Transformer(str(tiny), max_seq_length=20), modules.Pooling(64, pooling)]
    parts += [modules.Dense(64, 24), modules.Normalize()] if extras else []
    prompts = {"prompts": {"query": "query: "}, "default_prompt_name": "query" if extras else None}
    model = library.SentenceTransformer(modules=parts, device="cpu", **prompts)
    model.save(str(tmp_path), create_model_card=False)
    encoder = load_encoder(tmp_path, RAW)
    np.testing.assert_allclose(embed(encoder), model.encode(TEXTS), atol=2e-5)
    assert load_encoder(encoder.folder).id == encoder.id


@pytest.mark.parametrize(
    ("kind", "pooling", "message"),
    [
        ("own_code.Pooling", {}, "does not run its modules"),
        ("sentence_transformers.models.Pooling", {"pooling_mode_weightedmean_tokens": True}, "its pooling"),
        ("sentence_transformers.models.Pooling", None, "damaged or incomplete"),
    ],
)
def test_a_sentence_transformer_that_would_give_other_vectors_is_refused(
    tiny, tmp_path, kind, pooling, message
):
    folder = shutil.copytree(tiny, tmp_path / "model")
    modules = [
        {"type": "sentence_transformers.models.Transformer", "path": ""},
        {"type": kind, "path": "1_Pooling"},
    ]
    (folder / "modules.json").write_text(json.dumps(modules))
    if pooling is not None:
        (folder / "1_Pooling").mkdir()
        (folder / "1_Pooling/config.json").write_text(json.dumps(pooling))
    with pytest.raises(SettingsError, match=message):
        load_encoder(folder)


@pytest.mark.slow
def test_minilm_matches_sentence_transformers(corpora):
    import pandas as pd

    library, name = pytest.importorskip("sentence_transformers"), "sentence-transformers/all-MiniLM-L6-v2"
    texts = pd.read_parquet(corpora / "reddit/posts.parquet", columns=["text"]).text[::6000].tolist()
    vectors = Embedder(load_encoder(name, RAW)).embed(pa.array(texts))
    assert centred_cosine(vectors, library.SentenceTransformer(name, device="cpu").encode(texts)) >= 0.999
