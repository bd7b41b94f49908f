"""Where a named XRCE feature is counted."""

import numpy as np
import pyarrow as pa

from sociolect.xrce.features import _CLASSES, _columns, _run_keys
from sociolect.xrce.lexicons import CHAIN, hashed


def column_of(family, *parts):
    """The column of a feature, such as `("surface", "so", "nice")`, `("tag_lemma", "NOUN", "dog")`,
    `("character_run", "!!!")` or `("pronoun", "feminine")`. With no parts, that of any elongated word."""
    if family in _CLASSES:
        keys = np.array([_CLASSES[family].index(parts[0])])
    elif family == "character_run":
        keys = _run_keys(np.array([ord(parts[0][0])]), len(parts[0]))
    else:
        keys = np.zeros(1, np.uint64)
        for part in hashed(pa.array(parts, pa.string())):
            keys = keys * CHAIN + part
    return int(_columns(family, keys)[0])
