import json
import shutil
from pathlib import Path

import huggingface_hub
import numpy as np
import pyarrow as pa
import pytest
import torch
from safetensors.torch import load_file, save_file

from sociolect import SettingsError
from sociolect.encoder.inference.embedder import Embedder
from sociolect.encoder.sources import assemble, default_encoder
from sociolect.settings.commands import resolve
from sociolect.settings.encoder import ENGLISH_ENCODER, MULTILINGUAL_ENCODER
from tests.encoder.corpus import reference_vectors
from tests.encoder.tiny import write_random_encoder


@pytest.fixture
def opened(tmp_path_factory):
    return lambda source, *rest, **changes: assemble(
        source, tmp_path_factory.mktemp("opened"), *rest, **changes
    )


@pytest.fixture
def copy(tiny, tmp_path):
    return shutil.copytree(tiny, tmp_path / "copy")


def test_the_default_is_english_from_95_percent():
    assert default_encoder({"en": 0.95, "es": 0.05}) == ENGLISH_ENCODER
    assert default_encoder({"en": 0.94, "es": 0.06}) == default_encoder({}) == MULTILINGUAL_ENCODER


def test_the_id_follows_what_shapes_the_space_and_not_the_path(tiny, copy, opened, tmp_path):
    assert opened(copy).id == opened(tiny).id == opened(opened(tiny).folder).id
    changes = [{}, {"max_tokens": 9}, {"embed_posts": 9}, {"encoder_text": "raw"}, {"pooling": "mean"}]
    ids = {opened(tiny, **change).id for change in changes}
    assert len(ids | {opened(write_random_encoder(tmp_path / "other", dim=64, seed=1)).id}) == 6


def test_a_changed_setting_leaves_the_source_alone(tiny, opened):
    source = opened(tiny, max_tokens=20).folder
    assert opened(source, max_tokens=30).manifest.max_tokens == 30
    assert opened(source).manifest.max_tokens == 20


def test_the_reddit_config_on_a_folder_like_the_published_one(tiny, copy, opened):
    """That one has torch's own format and no tokenizer."""
    torch.save(load_file(copy / "model.safetensors"), copy / "pytorch_model.bin")
    for name in ("model.safetensors", "tokenizer.json", "tokenizer_config.json"):
        (copy / name).unlink()
    with pytest.raises(SettingsError, match="--encoder-tokenizer"):
        opened(copy)
    settings = resolve("embed", {"posts": "p", "out": "o"}, Path(__file__).parents[2] / "conf/reddit.toml")
    assert (settings.encoder, settings.encoder_tokenizer) == (
        "rbroc/contrastive-user-encoder-multipost",
        ENGLISH_ENCODER,
    )
    encoder = opened(copy, tiny, encoder_text=settings.encoder_text, max_tokens=settings.max_tokens)
    texts = ["see https://example.org/a, u/someone", "long " * 200]
    vectors = Embedder(encoder, "fp32").embed(pa.array(texts))
    np.testing.assert_allclose(vectors, reference_vectors(tiny, texts, 512), atol=2e-5)


def test_bf16_weights_under_a_task_head_with_only_a_vocabulary(tiny, copy, opened):
    weights = load_file(tiny / "model.safetensors")
    save_file({f"distilbert.{name}": w.bfloat16() for name, w in weights.items()}, copy / "model.safetensors")
    (copy / "vocab.txt").write_text(
        "\n".join(
            sorted(
                vocabulary := json.loads((copy / "tokenizer.json").read_text())["model"]["vocab"],
                key=vocabulary.get,
            )
        )
    )
    (copy / "tokenizer.json").unlink()
    vectors = Embedder(opened(copy), "fp32").embed(pa.array(["Some text"]))
    np.testing.assert_allclose(vectors, reference_vectors(tiny, ["Some text"]), atol=0.05)


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("config.json", None, "has no config.json"),
        ("config.json", "{", "config.json is damaged"),
        ("config.json", '{"model_type": "bert"}', "damaged or incomplete"),
        ("config.json", '{"model_type": "vit"}', "not a text encoder"),
        ("config.json", '{"model_type": "new", "auto_map": {"AutoModel": "own.Model"}}', "never runs"),
        ("model.safetensors", None, "has neither"),
        ("model.safetensors", "half a download", "is damaged"),
        ("tokenizer.json", "{}", "tokenizer is damaged"),
        ("encoder.json", '{"format": 3}', "newer sociolect"),
        ("encoder.json", '{"head": true}', "head.safetensors is damaged or incomplete"),
    ],
)
def test_a_damaged_folder_is_explained(copy, opened, file, content, message):
    (copy / file).unlink() if content is None else (copy / file).write_text(content)
    with pytest.raises(SettingsError, match=message):
        opened(copy).id  # noqa: B018


def test_a_temporary_copy_is_called_by_the_name_of_its_original(copy, opened):
    assert opened(copy, name="hdfs:///encoders/ours").name == "hdfs:///encoders/ours"
    (copy / "config.json").unlink()
    with pytest.raises(SettingsError, match="hdfs:///encoders/ours") as refusal:
        opened(copy, name="hdfs:///encoders/ours")
    assert str(copy) not in str(refusal.value)


def test_more_tokens_than_positions_are_refused(tiny, opened):
    with pytest.raises(SettingsError, match="at most 512"):
        opened(tiny, max_tokens=513)


def test_a_partly_cached_encoder_is_completed_at_its_revision_or_refused(tiny, opened, tmp_path, monkeypatch):
    whole = opened(tiny, pooling="mean")
    cached = shutil.copytree(tiny, tmp_path / "abc123")  # As transformers leaves it: without the manifest.
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda _, name: str(cached / name))

    def offline(name, **options):
        raise huggingface_hub.errors.LocalEntryNotFoundError("incomplete")

    monkeypatch.setattr(huggingface_hub, "snapshot_download", offline)
    with pytest.raises(SettingsError, match="could not be downloaded whole"):
        opened("someone/tiny")

    def download(name, allow_patterns, revision):
        for file in whole.folder.iterdir():
            if file.name in allow_patterns:
                shutil.copyfile(file, tmp_path / revision / file.name)
        return tmp_path / revision

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    assert opened("someone/tiny").id == whole.id


def test_a_name_is_downloaded_or_else_an_error(tiny, opened, monkeypatch):
    def download(name, allow_patterns):
        if name != "someone/tiny":
            raise ConnectionError
        return tiny

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    assert opened("someone/tiny").id == opened(tiny).id
    with pytest.raises(SettingsError, match="hf download someone/else"):
        opened("someone/else")
