"""A first model for a sheet of data, to be edited."""

from __future__ import annotations

import math

import numpy as np

from gibbs_core.errors import InputError
from gibbs_core.read.data import DataFile

_TEXT = """# A first model, for you to change. The data's columns are listed below.
# Give each node a distribution (~) or a formula (<-).
# dnorm takes a precision.
model {{
  for ({i} in 1:length({y})) {{
    {y}[{i}] ~ {law}
  }}
  {priors}
}}
"""
_FEW = 5  # whole numbers that never come down to this are more likely to be rounded measurements than counts


def starter_for(file: DataFile) -> str:
    """It is of the last column of amounts that vary, with priors that are wide on its scale."""
    columns = {name: a[np.isfinite(a)] for name, a in file.arrays.items() if a.ndim == 1 and name not in file.labels}
    varied = [name for name, values in columns.items() if len(np.unique(values)) > 1]
    if not varied:
        raise InputError("No column holds numbers that vary. Choose File > New > BUGS model, and add the data there.")
    y = max(reversed(varied), key=lambda name: name not in file.units)  # dates and yes-or-no come second
    values = columns[y]
    wide = 10 ** max(math.ceil(math.log10(np.abs(values).max())) + 1, 0)

    def free(name: str) -> str:
        return free(f"{name}0") if name in file.arrays else name

    i, p, mu, sigma = map(free, ("i", "p", "mu", "sigma"))
    if np.isin(values, (0, 1)).all():
        law, priors = f"dbern({p})", f"{p} ~ dbeta(1, 1)"
    elif 0 <= values.min() <= _FEW and not (values % 1).any():
        law, priors = f"dpois({mu})", f"{mu} ~ dexp(1 / {wide})"
    else:
        law, priors = f"dnorm({mu}, 1 / {sigma}^2)", f"{mu} ~ dnorm(0, 1 / {wide}^2)\n  {sigma} ~ dunif(0, {wide})"
    return _TEXT.format(y=y, i=i, law=law, priors=priors)
