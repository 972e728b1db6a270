"""Draws as NumPy arrays, written piece by piece so that no second copy of the run is needed."""

from __future__ import annotations

import json
import zipfile
from pathlib import Path

import numpy as np

from core.errors import Progress
from core.export.draws import Draws, unclaimed


def write_npz(draws: Draws, path: Path, progress: Progress) -> None:
    model, chains = draws.target.model, draws.settings.chains
    with zipfile.ZipFile(path, "w") as archive:
        for i, variable in enumerate(model.variables):
            labels = np.array(variable.labels)
            dtype = labels.dtype if variable.labels else np.dtype("<i8" if variable.domain.integer else "<f8")
            with archive.open(f"{_member(variable.name)}.npy", "w", force_zip64=True) as member:
                header = {"descr": dtype.str, "fortran_order": False, "shape": (chains, draws.length)}
                np.lib.format.write_array_header_1_0(member, header)
                for chain in range(chains):
                    for _, values in draws.chunks(chain, 1 << 16):
                        member.write(
                            (labels[values[i].astype(np.intp)] if variable.labels else values[i])
                            .astype(dtype)
                            .tobytes()
                        )
                        progress((i + chain / chains) / len(model.variables))
        with archive.open(f"{unclaimed('settings', model.names)}.npy", "w") as member:
            np.lib.format.write_array(member, np.array(json.dumps(draws.description())))


def _member(name: str) -> str:
    """A table's heading must not become a path when someone unzips the file."""
    return name.replace("/", "∕").replace("\\", "∖").replace("\0", "")
