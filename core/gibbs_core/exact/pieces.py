"""Whether moves along the axes can reach all of a support."""

from __future__ import annotations

import numpy as np

from gibbs_core.algebra.evaluate import Array


def count_pieces(possible: Array) -> int:
    """Cells that share a row, a column or any other line are in one piece."""
    none = possible.size
    label = np.where(possible, np.arange(none).reshape(possible.shape), none)
    while True:
        before = label
        for axis in range(label.ndim):
            label = np.where(possible, label.min(axis=axis, keepdims=True), none)
        label[possible] = label.ravel()[label[possible]]  # follow the labels, so that long paths halve
        if np.array_equal(label, before):
            return len(np.unique(label[possible]))
