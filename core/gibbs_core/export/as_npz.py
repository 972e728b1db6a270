"""Draws as NumPy arrays, written piece by piece so that no second copy of the run is needed."""

from __future__ import annotations

import json
import zipfile
from pathlib import Path

import numpy as np

from gibbs_core.errors import Progress
from gibbs_core.export.arrays import gather
from gibbs_core.export.draws import Draws, claim, unslashed


def write_npz(draws: Draws, path: Path, progress: Progress) -> None:
    arrays, chains = gather(draws.target.model, draws.front, draws.kept), draws.settings.chains
    taken: set[str] = set()
    written, total = 0, len(draws.kept) * chains * draws.length
    with zipfile.ZipFile(path, "w") as archive:
        for array in arrays:
            with archive.open(f"{claim(unslashed(array.name), taken)}.npy", "w", force_zip64=True) as member:
                shape = (chains, draws.length, *array.shape)
                np.lib.format.write_array_header_1_0(
                    member, {"descr": array.dtype.str, "fortran_order": False, "shape": shape}
                )
                for chain in range(chains):
                    for values in (draws.front, draws.kept):
                        for _, _, piece in array.chunks(values[:, chain : chain + 1]):
                            member.write(piece.tobytes())
                            written += len(piece) * len(array.variables)
                            progress(written / total)
        with archive.open(f"{claim('settings', taken)}.npy", "w") as member:
            np.lib.format.write_array(member, np.array(json.dumps(draws.description())))
