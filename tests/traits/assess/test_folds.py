import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sociolect.traits.assess.folds import assign_folds, nested_splits, validation_splits


@pytest.mark.parametrize("nested", [True, False])
@given(st.lists(st.integers(0, 60), min_size=20, max_size=200), st.integers(2, 25))
def test_no_split_is_trained_on_the_fold_that_it_tests_or_tunes_or_on_the_users_that_it_scores(
    nested, groups, n_folds
):
    groups = np.array(groups)
    folds, tested = assign_folds(groups, n_folds, 0), np.ones(len(groups), bool)
    splits = nested_splits(folds, tested) if nested else validation_splits(folds, tested, groups, 0)
    assert all(len(set(folds[groups == group])) == 1 for group in set(groups))
    for fold, inner in enumerate(splits.inner):
        assert (inner[folds == fold] == -1).all()
        assert not nested or (inner[folds != fold] >= 0).all()
        for split in {fold, *inner[inner >= 0]}:
            left_out = (folds == fold) | (inner == split)
            assert not splits.trains[split, np.isin(groups, groups[left_out])].any()
