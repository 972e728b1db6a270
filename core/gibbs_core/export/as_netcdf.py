"""Draws as ArviZ lays them out in netCDF. Chains and draws count from 0, as there, and elements from 1."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.errors import Progress
from gibbs_core.export.arrays import Gathered, gather
from gibbs_core.export.draws import Draws, claim, unslashed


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

    arrays = gather(draws.target.model, draws.front, draws.kept)
    attributes = {name: _attribute(value) for name, value in draws.description().items()}
    groups = {"posterior": draws.kept} | ({"warmup_posterior": draws.front} if draws.front.size else {})
    written = 0
    with _PatientFile(path, "w+") as raw, h5netcdf.File(raw, "w") as file:
        file.attrs.update(attributes)
        for title, values in groups.items():
            group = file.create_group(title)
            group.attrs.update(attributes, inference_library="gibbs-gui")
            for count in _fill(group, arrays, values):
                raw.check()
                written += count
                progress(written / (draws.kept.size + draws.front.size))


def layout(arrays: list[Gathered]) -> Iterator[tuple[str, Gathered, dict[str, Array]]]:
    """Each array with its name in ArviZ, and the names and coordinates of its own axes."""
    taken = {"chain", "draw"}
    names = [claim(_legal(array.name), taken) for array in arrays]
    for name, array in zip(names, arrays, strict=True):
        axes = {claim(f"{name}_dim_{k}", taken): np.arange(1, length + 1) for k, length in enumerate(array.shape)}
        yield name, array, axes


def _fill(group: Any, arrays: list[Gathered], values: Array) -> Iterator[int]:
    """Yields how many values each piece held."""
    import h5py

    _add_axis(group, "chain", np.arange(values.shape[1]))
    _add_axis(group, "draw", np.arange(values.shape[2]))
    for name, array, axes in layout(arrays):
        for axis, coordinates in axes.items():
            _add_axis(group, axis, coordinates)
        dtype = h5py.string_dtype() if array.labels.size else array.dtype
        variable = group.create_variable(name, ("chain", "draw", *axes), dtype)
        for chain, at, piece in array.chunks(values):
            variable[chain, at : at + len(piece)] = piece.astype(dtype, copy=False)
            yield len(piece) * len(array.variables)


def _add_axis(group: Any, name: str, coordinates: Array) -> None:
    group.dimensions[name] = len(coordinates)
    group.create_variable(name, (name,), data=coordinates)


def _legal(name: str) -> str:
    """A netCDF name has no slash or control character, and does not begin with ASCII punctuation."""
    name = re.sub(r"[\x00-\x1f\x7f]", " ", unslashed(name)).strip()
    return name if re.match(r"\w|[^\x00-\x7f]", name) else f"_{name}"


def _attribute(value: object) -> object:
    """netCDF has no booleans, mappings or integers beyond 64 bits."""
    if isinstance(value, int) and value < 1 << 63:
        return int(value)
    return value if isinstance(value, str) else json.dumps(value)
