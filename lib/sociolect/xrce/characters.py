"""Runs of one character."""

import numpy as np

from sociolect.runtime.compiled import kernel

_SPACE = 32


@kernel
def character_runs(data: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """A row of (text, code point, length) for each run of two or more, but for the one in `http`."""
    runs = np.empty(((offsets[-1] - offsets[0]) // 2, 3), np.int64)
    n = 0
    for row in range(len(offsets) - 1):
        at, end = offsets[row], offsets[row + 1]
        before, current, length = np.int64(0), np.int64(0), 0
        while at <= end:
            code = np.int64(data[at]) if at < end else np.int64(-1)
            at += 1
            if code >= 0xC0:
                extra = 1 + (code >= 0xE0) + (code >= 0xF0)
                code &= 0x3F >> extra
                for _ in range(extra):
                    code = (code << 6) | (data[at] & 0x3F)
                    at += 1
            if code == current:
                length += 1
                continue
            in_link = length == 2 and before == 104 and current == 116 and code == 112
            if length > 1 and current > _SPACE and not in_link:
                runs[n, 0], runs[n, 1], runs[n, 2] = row, current, length
                n += 1
            before, current, length = current, code, 1
    return runs[:n]
