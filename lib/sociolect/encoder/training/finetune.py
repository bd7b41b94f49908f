"""Fine-tuning, in one process or in each of a torch.distributed group."""

import time
from datetime import timedelta
from pathlib import Path

import numpy as np
import torch
import torch.distributed as group
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.optim import Optimizer

from sociolect.encoder.after_pooling import apply_head
from sociolect.encoder.architectures import WORDS
from sociolect.encoder.folder import CHARACTER_PARTS, TABLE, Encoder
from sociolect.encoder.network import CUDA_ATTENTION, GpuNetwork, Network, half_type
from sociolect.encoder.tokens import TokenIds
from sociolect.encoder.training.branch import branch_optimisers, branch_outputs, kept_share
from sociolect.encoder.training.checkpoints import restore_checkpoint, save_checkpoint
from sociolect.encoder.training.examples import Examples
from sociolect.encoder.training.losses import contrastive_loss, triplet_loss
from sociolect.encoder.training.plan import FineTuningPlan
from sociolect.encoder.training.schedule import update
from sociolect.errors import SettingsError, SociolectError
from sociolect.runtime.progress import say

# A token's row is seldom updated, so the contrastive method moves it this much further than a layer's.
_TOKEN_RATE = 5
_TOKEN_STEP = 256


def fine_tune(folder: Path, plan: FineTuningPlan, device: torch.device) -> dict[str, np.ndarray]:
    """Train the encoder in `folder` on the examples there. Returns its weights, and those that follow it."""
    encoder, examples = Encoder(folder), Examples.load(folder)
    weights = {name: torch.tensor(array, device=device) for name, array in _starting_weights(encoder).items()}
    trained = {
        name: w.requires_grad_() for name, w in weights.items() if not _is_frozen(name, plan.freeze_layers)
    }
    optimisers = _optimisers(trained, plan)
    # float16 would need its loss scaled, so a GPU without bfloat16 trains in float32.
    dtype = torch.bfloat16 if half_type(device) == torch.bfloat16 else torch.float32
    form = GpuNetwork if device.type == "cuda" else Network
    network = form(weights, encoder.architecture, encoder.manifest.pooling, dtype)

    rank, processes = (group.get_rank(), group.get_world_size()) if group.is_initialized() else (0, 1)
    first = restore_checkpoint(plan.checkpoint, trained, optimisers)
    _require_same_step(first, device)
    if first and not rank:
        say(f"train-encoder: resuming after step {first}")
    posts_a_step = processes * min(plan.batch_authors, len(examples.sizes)) * (plan.anchors + 1)
    kept = kept_share(passes=plan.steps * posts_a_step / len(examples.texts))
    started, losses = time.perf_counter(), []
    for step in range(first, plan.steps):
        # A batch depends on nothing before it, so a resumed run draws the same ones.
        random = np.random.default_rng([plan.seed, step, rank])
        batch = examples.draw(plan.batch_authors, plan.anchors + 1, random)
        loss = _loss(network, batch, plan.method, encoder.manifest.max_tokens, kept, random)
        loss.backward()
        losses.append(loss.item())
        if not np.isfinite(losses[-1]):
            raise SettingsError(f"Training diverged at step {step + 1}. Lower --learning-rate.")
        _average_gradients(trained)
        update(optimisers, step, plan.steps)
        done = step + 1
        if not rank and (done % plan.checkpoint_steps == 0 or done == first + 10):
            save_checkpoint(plan.checkpoint, done, trained, optimisers)
            left = timedelta(
                seconds=round((time.perf_counter() - started) / (done - first) * (plan.steps - done))
            )
            say(f"train-encoder: step {done} of {plan.steps}, loss {np.mean(losses):.3f}, about {left} left")
            losses.clear()
    return {name: weight.detach().cpu().numpy() for name, weight in weights.items()}


def _starting_weights(encoder: Encoder) -> dict[str, np.ndarray]:
    weights = encoder.weights() | encoder.head_weights()
    if encoder.manifest.head:
        # The projection's scale cancels out, and this one suits the layers' learning rate.
        projection = weights["projection"]
        weights["projection"] = projection / np.sqrt(np.square(projection).mean() * len(projection))
    return weights


def _is_frozen(name: str, layers: int) -> bool:
    prefixes = ["embeddings.", *(f"transformer.layer.{layer}." for layer in range(layers))]
    return layers > 0 and name.startswith(tuple(prefixes))


def _optimisers(trained: dict[str, Tensor], plan: FineTuningPlan) -> list[Optimizer]:
    dense = [weight for name, weight in trained.items() if name not in (WORDS, *CHARACTER_PARTS)]
    optimisers: list[Optimizer] = [torch.optim.Adam(dense, plan.learning_rate, fused=True)]
    if WORDS in trained:
        rate = plan.learning_rate * (_TOKEN_RATE if plan.method == "contrastive" else 1)
        optimisers.append(torch.optim.SparseAdam([trained[WORDS]], rate))
    return optimisers + (branch_optimisers(trained) if TABLE in trained else [])


def _loss(
    network: Network, batch: Examples, method: str, max_tokens: int, kept: float, random: np.random.Generator
) -> Tensor:
    order = np.argsort(batch.tokens.lengths, kind="stable")
    tokens, on_cpu = batch.tokens.take(order), network.weights[WORDS].is_cpu
    # On a CPU, the fused attention's gradient is slow for short posts.
    with sdpa_kernel(SDPBackend.MATH if on_cpu else CUDA_ATTENTION):
        vectors = network(_rounded_up(tokens) if on_cpu else tokens)[np.argsort(order)]
    if method == "triplet":
        return triplet_loss(vectors, batch.sizes)
    vectors = apply_head(network.weights, vectors)
    loss = contrastive_loss(vectors, batch.sizes)
    if TABLE not in network.weights:
        return loss
    # The network keeps a loss of its own, so that it learns whatever weight the branch gives it.
    joined = branch_outputs(network.weights, vectors, batch.texts, max_tokens, kept, random)
    return (loss + contrastive_loss(joined, batch.sizes)) / 2


def _rounded_up(tokens: TokenIds) -> TokenIds:
    """Add one-token posts up to a round size: oneDNN compiles and keeps kernels for every new shape."""
    extra = -len(tokens.ids) % _TOKEN_STEP
    return TokenIds(
        np.pad(tokens.ids, (0, extra)), np.append(tokens.starts, len(tokens.ids) + 1 + np.arange(extra))
    )


def _average_gradients(trained: dict[str, Tensor]) -> None:
    if not group.is_initialized():
        return
    for weight in trained.values():
        assert weight.grad is not None
        total = weight.grad.to_dense()  # NCCL cannot add sparse tensors.
        group.all_reduce(total)
        total /= group.get_world_size()
        weight.grad = total.to_sparse(1) if weight.grad.is_sparse else total


def _require_same_step(step: int, device: torch.device) -> None:
    if not group.is_initialized():
        return
    extremes = torch.tensor([step, -step], device=device)
    group.all_reduce(extremes, group.ReduceOp.MAX)
    if extremes.sum().item():
        raise SociolectError(
            "The processes see different checkpoints. Give --checkpoints a folder that all share."
        )
