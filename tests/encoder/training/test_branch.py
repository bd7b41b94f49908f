import numpy as np
import pyarrow as pa
import torch

from sociolect.encoder.after_pooling import apply_branch, sum_bags
from sociolect.encoder.characters import character_bags
from sociolect.encoder.folder import TABLE
from sociolect.encoder.metrics import measure
from sociolect.encoder.training import branch
from tests.encoder.corpus import made_up_posts


def test_the_tables_gradient_is_torchs():
    bags = character_bags(pa.array(["one text", "", "Another one!"]), 50, 128)
    table, upstream = torch.randn(50, 6, requires_grad=True), torch.randn(3, 6)
    ours, theirs = (
        torch.autograd.grad(add(table, bags), table, upstream) for add in (branch._CpuBags.apply, sum_bags)
    )
    torch.testing.assert_close(ours, theirs)


def test_the_branch_learns_what_the_network_misses_and_does_so_repeatably():
    """The head's vectors are all the same, so all that tells unseen authors apart must come from characters."""
    seen, unseen = (pa.array(made_up_posts(count, 11, seed).text) for count, seed in ((500, 0), (50, 1)))
    alike = np.ones((len(seen), 2), np.float32)
    settings = {"dimensions": 32, "max_tokens": 128, "most_steps": 100, "seed": 0, "device": "cpu"}
    first, second = (branch.fit_branch(alike, seen, np.full(500, 11), **settings) for _ in range(2))
    np.testing.assert_equal(first, second)

    def accuracy(arrays):
        weights = {name: torch.from_numpy(array) for name, array in arrays.items()}
        sums = sum_bags(weights[TABLE], character_bags(unseen, len(weights[TABLE]), 128))
        vectors = apply_branch(weights, torch.from_numpy(alike[: len(unseen)]), sums)
        return measure(torch.nn.functional.normalize(vectors).numpy())["triplet_accuracy_10"]

    assert accuracy(first) > accuracy(branch.new_branch(2, 32, 0)) + 0.1
