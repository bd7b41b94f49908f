"""The head, the measures, the losses and fine-tuning, without Spark."""

import dataclasses
import itertools

import numpy as np
import pyarrow as pa
import pytest
import torch

from sociolect.encoder.architectures import WORDS
from sociolect.encoder.folder import Encoder
from sociolect.encoder.head import fit_head, moments, project
from sociolect.encoder.inference.reading import Reader
from sociolect.encoder.metrics import measure
from sociolect.encoder.tokens import TokenIds, load_tokenizer
from sociolect.encoder.training import finetune
from sociolect.encoder.training.branch import kept_share, new_branch
from sociolect.encoder.training.examples import Examples
from sociolect.encoder.training.losses import TEMPERATURE, contrastive_loss, triplet_loss
from sociolect.encoder.training.plan import FineTuningPlan
from sociolect.encoder.training.saving import save_encoder
from sociolect.encoder.training.vocabulary import add_style_tokens
from tests.encoder.corpus import made_up_posts

CPU = torch.device("cpu")


def noisy_authors(count, seed):
    """Authors differ in 8 dimensions, and 8 others hold louder noise."""
    random = np.random.default_rng(seed)
    styles = random.normal(size=(count, 1, 16)) * np.repeat([1, 0], 8)
    return (
        (styles + random.normal(size=(count, 11, 16)) * np.repeat([0.5, 5], 8)).reshape(-1, 16).astype("f4")
    )


def test_the_head_finds_what_tells_unseen_authors_apart():
    head, unseen = fit_head(moments(noisy_authors(200, 0), np.full(200, 11)), 8), noisy_authors(100, 1)
    assert measure(unseen)["triplet_accuracy_10"] < 0.6
    assert measure(project(unseen, *head))["triplet_accuracy_10"] > 0.95


def test_the_heads_sums_are_exact_in_any_order():
    parts = [moments(noisy_authors(7, seed), np.full(7, 11)) for seed in range(3)]
    whole = moments(np.vstack([noisy_authors(7, seed) for seed in range(3)]), np.full(21, 11))
    for first, second, third in itertools.permutations(parts):
        np.testing.assert_equal(vars(first + second + third), vars(whole))


def test_triplet_accuracy_counts_triplets_whose_negative_is_the_farther():
    posts = noisy_authors(6, 0).reshape(6, 11, -1)
    right = {1: [], 10: []}
    for (author, other), post in itertools.product(itertools.permutations(range(6), 2), range(11)):
        for count, anchor in ((1, posts[author, post - 1]), (10, np.delete(posts[author], post, 0).mean(0))):
            near, far = (np.linalg.norm(anchor - posts[who, post]) for who in (author, other))
            right[count].append(near < far)
    scores = measure(posts.reshape(66, -1))
    for count in right:
        assert scores[f"triplet_accuracy_{count}"] == pytest.approx(np.mean(right[count]), abs=1e-4)


def test_a_perfect_encoder_scores_1_and_a_constant_one_nothing():
    assert set(measure(np.repeat(np.eye(20), 11, axis=0)).values()) == {20, 1}
    assert list(measure(np.ones((220, 4))).values()) == [20, 0, 0, 0, 1 / 20]


def test_the_triplet_loss_is_the_papers():
    vectors = torch.tensor([[2.0], [0], [2], [1.5], [9]])  # Each author's positive, then anchors.
    expected = [1 + (1 - 2) ** 2 - (1 - 1.5) ** 2, 1 + (9 - 1.5) ** 2 - (9 - 2) ** 2]
    assert triplet_loss(vectors, np.array([3, 2])).item() == pytest.approx(np.mean(expected))
    assert triplet_loss(torch.tensor([[0.0], [0], [5], [5]]), np.array([2, 2])) == 0


def test_the_contrastive_loss_keeps_a_post_out_of_its_own_anchors():
    # All four posts are orthogonal, so a post is like its author's mean only through itself.
    assert contrastive_loss(torch.eye(4), np.array([2, 2])).item() == pytest.approx(np.log(3))
    alike = contrastive_loss(torch.eye(3).repeat_interleave(2, 0), np.array([2, 2, 2]))
    assert alike.item() == pytest.approx(np.log1p(4 * np.exp(-1 / TEMPERATURE)), rel=0.01)


def test_a_batch_has_distinct_authors_and_posts():
    sizes = np.array([2, 9, 3, 30])
    examples = Examples(pa.array(map(str, range(44))), TokenIds(np.arange(44), np.arange(45)), sizes)
    owners = np.repeat(np.arange(4), sizes)
    for seed in range(20):
        batch = examples.draw(3, 5, np.random.default_rng(seed))
        authors = [set(owners[ids]) for ids in np.split(batch.tokens.ids, np.cumsum(batch.sizes)[:-1])]
        assert batch.texts.to_pylist() == list(map(str, batch.tokens.ids))
        assert len(set(batch.tokens.ids)) == len(batch.tokens)
        assert list(map(len, authors)) == [1, 1, 1]
        assert len(set.union(*authors)) == 3


def test_only_common_marks_of_style_become_tokens(tiny):
    encoder = Encoder(tiny)
    tokenizer, words = load_tokenizer(encoder), encoder.weights()[WORDS]
    extended = add_style_tokens(tokenizer, words, [["I saw Zebediah 😀", "so\nyes"]] * 20 + [["A 🦓"] * 50])
    assert len(extended) == tokenizer.get_vocab_size() == len(words) + 3
    assert tokenizer.encode("I It😀\nA").tokens[1:-1] == ["I", "i", "##t", "😀", "\n", "a"]
    assert (extended[tokenizer.token_to_id("I")] == words[tokenizer.token_to_id("i")]).all()


@pytest.fixture
def start(tiny, tmp_path):
    base = Encoder(tiny)
    head = {"centre": np.zeros(64, np.float32), "projection": np.eye(64, 16, dtype=np.float32)}
    texts = pa.array(made_up_posts(8).text)
    Examples(texts, Reader(base).tokenize(texts), np.full(8, 12)).save(tmp_path)
    return save_encoder(base, tmp_path, base.weights() | head | new_branch(16, 16, 0), pooling="mean")


@pytest.mark.parametrize("method", ["triplet", "contrastive"])
def test_a_stopped_run_resumes_to_the_same_weights(start, tmp_path, monkeypatch, method):
    plan = FineTuningPlan(method, 7, 4, 3, 1e-3, 0, 0, tmp_path / "whole.safetensors", 3)
    expected = finetune.fine_tune(start.folder, plan, CPU)
    plan = dataclasses.replace(plan, checkpoint=tmp_path / "stopped.safetensors")
    calls, loss = itertools.count(), finetune._loss

    def failing_once(*arguments):
        if next(calls) == 4:
            raise KeyboardInterrupt
        return loss(*arguments)

    monkeypatch.setattr(finetune, "_loss", failing_once)
    with pytest.raises(KeyboardInterrupt):
        finetune.fine_tune(start.folder, plan, CPU)
    np.testing.assert_equal(finetune.fine_tune(start.folder, plan, CPU), expected)
    assert next(calls) == 5 + 4


def test_more_passes_keep_fewer_ngrams_within_limits():
    assert [kept_share(passes) for passes in (0.01, 1, 2, 3, 50)] == pytest.approx([0.7, 0.7, 0.6, 0.4, 0.35])


def test_the_network_learns_even_where_the_branch_ignores_it(start, tiny, tmp_path):
    weights = start.weights() | start.head_weights()
    for layer in ("hidden", "output"):
        weights[f"characters.{layer}.weight"][:, :16] = 0
    plan = FineTuningPlan("contrastive", 1, 4, 3, 1e-3, 0, 0, tmp_path / "c", 9)
    deaf = save_encoder(Encoder(tiny), tmp_path, weights, pooling="mean")
    trained = finetune.fine_tune(deaf.folder, plan, CPU)
    name = "transformer.layer.0.attention.v_lin.weight"
    assert np.abs(trained[name] - weights[name]).max() > 5e-4


def test_frozen_layers_keep_their_weights(start, tmp_path):
    trained = finetune.fine_tune(
        start.folder, FineTuningPlan("contrastive", 2, 4, 3, 1e-3, 1, 0, tmp_path / "c", 9), CPU
    )
    changed = {name for name, before in start.weights().items() if (trained[name] != before).any()}
    assert changed
    assert all(name.startswith("transformer.layer.1.") for name in changed)
