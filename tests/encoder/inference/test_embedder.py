import numpy as np
import pyarrow as pa
import pytest
import torch

from sociolect import SociolectError
from sociolect.encoder.folder import Encoder
from sociolect.encoder.inference import cpu, first_layer
from sociolect.encoder.inference.embedder import Embedder, gpu_network
from sociolect.encoder.inference.reading import Reader
from sociolect.encoder.network import GpuNetwork, Network
from sociolect.encoder.sources import assemble
from sociolect.encoder.training.saving import save_encoder
from sociolect.settings.encoder import ENGLISH_ENCODER, MULTILINGUAL_ENCODER
from tests.encoder.corpus import centred_cosine, made_up_posts, needs_avx2, reference_vectors
from tests.encoder.tiny import write_random_encoder

TEXTS = [*made_up_posts(5).text, "", "😀", "word " * 500]
DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")),
]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("pooling", ["cls", "mean"])
@pytest.mark.parametrize(("precision", "least"), [("fp32", 0.999999), ("auto", 0.999), ("int8", 0.99)])
def test_vectors_are_those_of_transformers(tiny, tmp_path, device, pooling, precision, least):
    embedder = Embedder(assemble(tiny, tmp_path, pooling=pooling), precision, device)
    expected = reference_vectors(tiny, TEXTS, pooling=pooling)
    assert centred_cosine(embedder.embed(pa.array(TEXTS)), expected) >= least


@pytest.mark.parametrize("form", [Network, GpuNetwork])
@pytest.mark.parametrize("pooling", ["cls", "mean"])
def test_the_networks_for_training_and_cuda_are_that_of_transformers(tiny, tmp_path, form, pooling):
    encoder = assemble(tiny, tmp_path)
    weights = {name: torch.tensor(array) for name, array in encoder.weights().items()}
    vectors = form(weights, encoder.architecture, pooling)(Reader(encoder).tokenize(pa.array(TEXTS)))
    np.testing.assert_allclose(vectors, reference_vectors(tiny, TEXTS, pooling=pooling), atol=2e-5)


def test_a_gpu_rounds_only_the_products_and_attends_once_a_layer(tiny, tmp_path, monkeypatch):
    encoder, calls = assemble(tiny, tmp_path), []
    weights = {name: torch.tensor(array) for name, array in encoder.weights().items()}
    network = gpu_network(Network(weights, encoder.architecture, "mean"), torch.device("cpu"), torch.bfloat16)
    attention = torch.nn.functional.scaled_dot_product_attention
    monkeypatch.setattr(
        torch.nn.functional,
        "scaled_dot_product_attention",
        lambda *parts: calls.append(1) or attention(*parts),
    )
    vectors = network(Reader(encoder).tokenize(pa.array(TEXTS)))
    monkeypatch.undo()
    assert (len(calls), vectors.dtype) == (2, torch.float32)
    assert {weight.dtype for name, weight in network.weights.items() if "norm" in name.lower()} == {
        torch.float32
    }
    assert centred_cosine(vectors.numpy(), reference_vectors(tiny, TEXTS, pooling="mean")) >= 0.999


@pytest.mark.parametrize("layers", [0, 1, 2])
def test_compact_encoders_are_those_of_transformers(tiny, tmp_path, monkeypatch, layers):
    monkeypatch.setattr(first_layer, "_MOST_WORDS", 20)  # So that the table of words starts afresh.
    base = Encoder(tiny)
    encoder = save_encoder(base, tmp_path, base.weights(), layers=layers, pooling="mean")
    expected, embedder = (
        reference_vectors(tmp_path, TEXTS, pooling="mean"),
        Embedder(encoder, "fp32", threads=2),
    )
    np.testing.assert_allclose(embedder.embed(pa.array(TEXTS)), expected, atol=2e-5)
    alone = np.vstack([embedder.embed(pa.array([text])) for text in TEXTS[::-1]])
    np.testing.assert_allclose(alone[::-1], expected, atol=2e-5)
    assert centred_cosine(Embedder(encoder, "int8").embed(pa.array(TEXTS)), expected) >= 0.99


def test_heads_too_narrow_for_the_compiled_attention(tmp_path):
    folder = write_random_encoder(tmp_path / "narrow", dim=24, heads=3)
    vectors = Embedder(assemble(folder, tmp_path), "fp32").embed(pa.array(TEXTS))
    np.testing.assert_allclose(vectors, reference_vectors(folder, TEXTS), atol=2e-5)


@pytest.mark.parametrize("precision", ["fp32", "auto", "int8"])
def test_a_vector_does_not_depend_on_its_batch_or_the_threads(tiny, tmp_path, precision):
    encoder = assemble(tiny, tmp_path)
    together = Embedder(encoder, precision, threads=2).embed(pa.array(TEXTS * 2))
    alone = np.vstack(list(Embedder(encoder, precision).stream(pa.array([[text]]) for text in TEXTS)))
    np.testing.assert_allclose(together, np.vstack([alone, alone]), atol=1e-5)


@pytest.mark.parametrize(
    ("capability", "precision", "error"),
    [("AVX512", "float32", 2e-5), pytest.param("AVX2", "int16", 2e-3, marks=needs_avx2)],
)
def test_a_processor_without_bf16_or_int8(tiny, tmp_path, monkeypatch, capability, precision, error):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: capability)
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    monkeypatch.setattr(cpu, "has_int8", lambda: False)
    embedder = Embedder(assemble(tiny, tmp_path), "int8")
    assert embedder.precision == precision
    np.testing.assert_allclose(embedder.embed(pa.array(TEXTS)), reference_vectors(tiny, TEXTS), atol=error)


def test_texts_that_clean_alike_are_embedded_once(tiny, tmp_path):
    embedder, seen = Embedder(assemble(tiny, tmp_path)), []
    network = embedder.network
    embedder.network = lambda tokens: seen.append(len(tokens)) or network(tokens)
    vectors = embedder.embed(pa.array(["@ann hi", "other", "@bob  hi"]))
    assert sum(seen) == 2
    assert (vectors[0] == vectors[2]).all()
    assert (vectors[0] != vectors[1]).any()


def with_memory_for(limit, embedder):
    """The embedder as it runs on a GPU, but with a network that has memory for `limit` tokens."""
    network = embedder.network

    def small(tokens):
        if len(tokens.ids) > limit:
            raise torch.OutOfMemoryError
        return network(tokens)

    embedder.on_gpu, embedder.network, embedder.batch_tokens = True, small, 4096
    return embedder


def test_batches_shrink_after_running_out_of_memory(tiny, tmp_path):
    embedder = Embedder(assemble(tiny, tmp_path), "fp32")
    expected = embedder.embed(pa.array(TEXTS))
    np.testing.assert_allclose(with_memory_for(300, embedder).embed(pa.array(TEXTS)), expected, atol=1e-5)
    assert embedder.batch_tokens == 256
    with pytest.raises(SociolectError, match="no memory left for even one post"):
        with_memory_for(100, embedder).embed(pa.array(TEXTS))


def test_a_gpu_that_does_not_work_is_an_error(tiny, tmp_path):
    with pytest.raises(SociolectError, match="given the GPU cuda:99"):
        Embedder(assemble(tiny, tmp_path), device="cuda:99")


@pytest.mark.slow
@pytest.mark.parametrize("name", [ENGLISH_ENCODER, MULTILINGUAL_ENCODER])
def test_the_default_encoders_keep_their_fidelity_on_real_posts(corpora, tmp_path, name):
    import pandas as pd

    texts = pd.read_parquet(corpora / "pan17-en/train.parquet").text[::3000].tolist()
    encoder = assemble(name, tmp_path, encoder_text="raw")
    expected = reference_vectors(encoder.folder, texts)
    for precision, least in (("fp32", 0.999999), ("auto", 0.999), ("int8", 0.99)):
        assert centred_cosine(Embedder(encoder, precision).embed(pa.array(texts)), expected) >= least
