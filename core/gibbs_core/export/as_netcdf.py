"""Draws as ArviZ lays them out in netCDF."""

from __future__ import annotations

import io
import json
import math
from pathlib import Path
from typing import Any

from gibbs_core.algebra.evaluate import Array
from gibbs_core.errors import Progress
from gibbs_core.export.draws import Draws
from gibbs_core.export.groups import MISSING, groups_of, has_missing


class _PatientFile(io.FileIO):
    """HDF5 crashes the process after a failed write, so the failure is held back until it can be raised safely."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:
        rest = whole = memoryview(data).cast("B")
        try:
            while rest:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.failure = error.with_traceback(None)
        return len(whole)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.failure = error.with_traceback(None)
            return size or 0

    def check(self) -> None:
        if self.failure:
            raise self.failure

    def __exit__(self, *_: object) -> None:
        self.close()
        self.check()


def write_netcdf(draws: Draws, path: Path, progress: Progress) -> None:
    import h5netcdf

    attributes = {name: _attribute(value) for name, value in draws.description().items()}
    groups, variables = groups_of(draws, lambda _: progress(None)), {}
    total, written = sum(math.prod(each.shape) for each in groups.fields), 0
    with _PatientFile(path, "w+") as raw, h5netcdf.File(raw, "w") as file:
        file.attrs.update(attributes)
        for each in groups.fields:
            if each.group not in file.groups:
                file.create_group(each.group).attrs.update(attributes, inference_library="gibbs-gui")
            group = file.groups[each.group]
            for axis in (axis for axis in each.axes if axis not in group.dimensions):
                _add_axis(group, axis, each.axes[axis])
            variables[each] = group.create_variable(each.name, tuple(each.axes), each.dtype)
        for each, place, piece in groups.pieces:
            variables[each][place] = piece
            if has_missing(piece):
                variables[each].attrs["missing_value"] = MISSING  # only then, as xarray reads such counts as floats
            raw.check()
            written += piece.size
            progress(written / total)


def _add_axis(group: Any, name: str, coordinates: Array) -> None:
    import h5py

    dtype = h5py.string_dtype() if coordinates.dtype.kind == "U" else coordinates.dtype
    group.dimensions[name] = len(coordinates)
    group.create_variable(name, (name,), dtype, data=coordinates.astype(dtype))


def _attribute(value: object) -> object:
    """netCDF has no booleans, mappings or integers beyond 64 bits."""
    if isinstance(value, int) and value < 1 << 63:
        return int(value)
    return value if isinstance(value, str) else json.dumps(value)
