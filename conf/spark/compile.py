"""Run by `make package`: compiles the loops of scoring and training, so that no executor has to."""

import logging

import numpy as np
from scipy.sparse import eye_array

import sociolect
from sociolect.synthetic import synthetic_corpus
from sociolect.vectors.product import add_transposed, times
from sociolect.vectors.registers import WIDEST_STRIP

logging.getLogger("sociolect").disabled = True
posts, labels = synthetic_corpus(60)
sociolect.Model.fit(posts, labels[:40], folds=2).score(posts)

# A product's loop depends on the number of a model's scores.
vectors = eye_array(2, dtype=np.float32, format="csr")
for width in range(1, WIDEST_STRIP + 1):
    weights = np.ones((2, width), np.float32)
    times(vectors, weights)
    times(vectors, weights.astype(np.int16))
    add_transposed(vectors, weights, weights.copy())
