"""The groups of a netCDF file, held in memory as ArviZ holds them."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from gibbs_core.errors import InputError, Progress
from gibbs_core.export.draws import Draws
from gibbs_core.export.groups import MISSING, groups_of, has_missing
from gibbs_core.run.memory import fits_in_memory


def as_arviz(draws: Draws, progress: Progress) -> Any:
    try:
        import arviz
        import xarray
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError("to_arviz needs ArviZ: pip install arviz", name=error.name) from error
    groups, done = groups_of(draws, lambda _: progress(None)), 0
    if not fits_in_memory(total := sum(math.prod(each.shape) for each in groups.fields), 1, 1):
        raise InputError(
            f"With a log likelihood and a replicate for each datum at each draw, this would take {8e-9 * total:,.1f} "
            "GB of memory. Save it as .nc, which ArviZ reads only as it needs to."
        )
    arrays = {each: np.empty(each.shape, each.dtype) for each in groups.fields}
    for each, place, piece in groups.pieces:
        arrays[each][place] = piece
        progress((done := done + piece.size) / total)
    members: dict[str, dict[str, Any]] = {}
    for each, values in arrays.items():
        values = np.where(values == MISSING, np.nan, values) if has_missing(values) else values
        members.setdefault(each.group, {})[each.name] = xarray.DataArray(values, each.axes, tuple(each.axes))
    sets = {name: xarray.Dataset(own, attrs={"inference_library": "gibbs-gui"}) for name, own in members.items()}
    return arviz.InferenceData(**sets) if arviz.__version__.startswith("0.") else xarray.DataTree.from_dict(sets)
