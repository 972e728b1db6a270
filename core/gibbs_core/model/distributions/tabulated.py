"""The distribution of a network's node, whose states count from 0. No language has a name for it."""

from __future__ import annotations

import numpy as np

from gibbs_core.algebra.expr import ONE, ZERO
from gibbs_core.model.distributions.distribution import Distribution

TABLE = "table"
TABULATED = Distribution(
    ("row", "last state"),
    lambda *_: ONE,  # its plate comes with the factors
    lambda *_: [],
    lambda _, last: (ZERO, last),
    lambda z, _, last: np.floor((last + 1) * (np.abs(z) * 1e4 % 1)),
    integer=True,
)
