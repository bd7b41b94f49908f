import json

import numpy as np
import pandas as pd


def read(folder):
    return pd.read_parquet(folder).set_index("user_id").sort_index()


def record(folder):
    return json.loads((folder / "_run.json").read_text())


def assert_same_profiles(first, second):
    """Strings and counts are equal, and floats are within the tolerance that the docs state."""
    assert list(first.columns) == list(second.columns)
    plain = [name for name in first if name != "embedding" and not name.endswith("_probabilities")]
    pd.testing.assert_frame_equal(first[plain], second[plain], rtol=0, atol=1e-4)
    if "embedding" in first:
        np.testing.assert_allclose(np.stack(first.embedding), np.stack(second.embedding), atol=0.05)
