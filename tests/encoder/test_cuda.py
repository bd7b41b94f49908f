"""Embedding and training on a real GPU. These need neither Spark nor the hub, and are skipped without CUDA."""

import dataclasses

import numpy as np
import pyarrow as pa
import pytest
import torch

import sociolect
from sociolect.encoder.folder import HEAD_PARTS, Encoder
from sociolect.encoder.head import fit_head, moments
from sociolect.encoder.in_process import load_encoder
from sociolect.encoder.inference import embedder as embedding
from sociolect.encoder.inference import groups
from sociolect.encoder.inference.embedder import Embedder
from sociolect.encoder.inference.reading import Reader
from sociolect.encoder.metrics import measure
from sociolect.encoder.sources import assemble
from sociolect.encoder.training import finetune
from sociolect.encoder.training.branch import fit_branch, new_branch
from sociolect.encoder.training.examples import Examples
from sociolect.encoder.training.plan import FineTuningPlan
from sociolect.encoder.training.saving import save_encoder
from sociolect.runtime import gpus
from tests.encoder.corpus import centred_cosine, made_up_posts, reference_vectors
from tests.encoder.tiny import write_model

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="torch has no GPU")

GPU = torch.device("cuda")
TEXTS = [*made_up_posts(5).text, "", "😀", "Some Words! " * 200]
AUTHORS, POSTS = 500, 11


def with_branch(tiny, folder, **changes):
    base = Encoder(tiny)
    head = {"centre": np.zeros(64, np.float32), "projection": np.eye(64, 32, dtype=np.float32)}
    weights = base.weights() | head | new_branch(32, 32, 0)
    return save_encoder(base, folder, weights, pooling="mean", **changes)


def accuracy(encoder, device="cuda"):
    unseen = pa.array(made_up_posts(50, POSTS, seed=1).text)
    return measure(Embedder(encoder, device=device).embed(unseen))["triplet_accuracy_10"]


def test_the_gpu_is_found_unless_it_is_hidden(monkeypatch):
    assert gpus.machine_gpus("auto") == gpus.machine_gpus("cuda") == torch.cuda.device_count()
    assert gpus.machine_device("cpu") == "cpu"
    monkeypatch.setenv(gpus.VISIBLE, "")
    assert gpus.machine_device("auto") == "cpu"


@pytest.mark.parametrize("kind", ["bert", "roberta", "xlm-roberta", "mpnet"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_each_architecture_matches_transformers_in_each_type(tiny, tmp_path, monkeypatch, kind, dtype):
    monkeypatch.setattr(embedding, "half_type", lambda _: dtype)
    folder = write_model(kind, tiny, tmp_path, pad_token_id=0)
    vectors = Embedder(load_encoder(folder), device="cuda").embed(pa.array(TEXTS))
    least = 0.999999 if dtype == torch.float32 else 0.999
    assert centred_cosine(vectors, reference_vectors(folder, TEXTS, pooling="mean")) >= least


@pytest.mark.parametrize("layers", [0, 1, 2])
def test_the_head_the_branch_and_windows_give_the_cpus_vectors(tiny, tmp_path, monkeypatch, layers):
    monkeypatch.setattr(groups, "_CHUNK_POSTS", 10)
    encoder, texts = with_branch(tiny, tmp_path, layers=layers, windows=8), pa.array(TEXTS)
    expected = Embedder(encoder, "fp32").embed(texts)
    np.testing.assert_allclose(Embedder(encoder, "fp32", "cuda").embed(texts), expected, atol=2e-5)
    assert centred_cosine(Embedder(encoder, "auto", "cuda").embed(texts), expected) >= 0.999


@pytest.mark.parametrize("level", ["user", "post"])
@pytest.mark.parametrize("kind", [lambda frame: frame, pa.table], ids=["pandas", "arrow"])
def test_a_frame_is_embedded_on_the_gpu_by_default(tiny, tmp_path, kind, level):
    encoder, posts = sociolect.Encoder.load(with_branch(tiny, tmp_path).folder), kind(made_up_posts())
    expected = pa.table(encoder.embed(posts, level=level, device="cpu", precision="fp32"))
    allocations = torch.cuda.memory_stats().get("allocation.all.allocated", 0)
    found = pa.table(encoder.embed(posts, level=level))
    assert torch.cuda.memory_stats()["allocation.all.allocated"] > allocations + 20
    assert found.drop("embedding") == expected.drop("embedding")
    assert centred_cosine(*(np.array(rows["embedding"].to_pylist()) for rows in (found, expected))) >= 0.999


def test_batches_shrink_when_the_gpus_memory_runs_out(tiny, tmp_path):
    embedder, texts = Embedder(assemble(tiny, tmp_path), "fp32", "cuda"), pa.array(made_up_posts(800).text)
    expected, full = embedder.embed(texts), embedder.batch_tokens
    allowed = torch.cuda.memory_reserved() + (64 << 20)
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    try:
        np.testing.assert_allclose(embedder.embed(texts), expected, atol=2e-5)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert embedder.batch_tokens < full


def test_the_head_and_the_branch_are_fitted(tiny, tmp_path):
    base, sizes = assemble(tiny, tmp_path, pooling="mean"), np.full(AUTHORS, POSTS)
    texts = pa.array(made_up_posts(AUTHORS, POSTS).text)
    pooled = Embedder(base, device="cuda").embed(texts)
    centre, projection = head = fit_head(moments(pooled, sizes), 4)
    settings = {"dimensions": 32, "max_tokens": 128, "most_steps": 100, "seed": 0, "device": "cuda"}
    branch = fit_branch((pooled - centre) @ projection, texts, sizes, **settings)
    weights, scores = base.weights() | dict(zip(HEAD_PARTS, head, strict=True)), []
    for name, parts in {"untrained": new_branch(4, 32, 0), "trained": branch}.items():
        (tmp_path / name).mkdir()
        scores.append(accuracy(save_encoder(base, tmp_path / name, weights | parts)))
    assert scores[1] > scores[0] + 0.03


@pytest.fixture
def start(tiny, tmp_path):
    texts = pa.array(made_up_posts(AUTHORS, POSTS).text)
    Examples(texts, Reader(Encoder(tiny)).tokenize(texts), np.full(AUTHORS, POSTS)).save(tmp_path)
    return with_branch(tiny, tmp_path)


@pytest.fixture
def losses(monkeypatch):
    """Each step's loss."""
    seen, loss = [], finetune._loss

    def noted(*arguments):
        value = loss(*arguments)
        seen.append(value.item())
        return value

    monkeypatch.setattr(finetune, "_loss", noted)
    return seen


@pytest.mark.parametrize(("method", "pooling"), [("triplet", "cls"), ("contrastive", "mean")])
def test_fine_tuning_lowers_the_loss_and_gives_a_folder_that_loads(
    start, tiny, tmp_path, losses, method, pooling
):
    if method == "triplet":
        start = save_encoder(Encoder(tiny), tmp_path, Encoder(tiny).weights())
    plan = FineTuningPlan(method, 150, 32, 5, 1e-3, 0, 0, tmp_path / "checkpoint", 1000)
    (out := tmp_path / "trained").mkdir()
    save_encoder(start, out, finetune.fine_tune(start.folder, plan, GPU))
    assert np.mean(losses[-20:]) < 0.95 * np.mean(losses[:5])
    assert accuracy(load_encoder(out), "cpu") > accuracy(start) + 0.02
    assert np.isfinite(reference_vectors(out, TEXTS, pooling=pooling)).all()


def test_fine_tuning_follows_the_cpus_losses_and_resumes_under_nccl(start, tmp_path, losses):
    plan = FineTuningPlan("contrastive", 8, 16, 5, 1e-3, 0, 0, tmp_path / "on-cpu", 5)
    finetune.fine_tune(start.folder, plan, torch.device("cpu"))
    plan = dataclasses.replace(plan, checkpoint=tmp_path / "on-gpu")
    finetune.fine_tune(start.folder, plan, GPU)
    torch.distributed.init_process_group("nccl", f"file://{tmp_path}/group", rank=0, world_size=1)
    try:
        finetune.fine_tune(start.folder, plan, GPU)
    finally:
        torch.distributed.destroy_process_group()
    on_cpu, on_gpu, resumed = np.split(losses, [8, 16])
    np.testing.assert_allclose(on_gpu, on_cpu, rtol=0.02)
    np.testing.assert_allclose(resumed, on_gpu[5:], rtol=0.005)
