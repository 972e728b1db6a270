"""Writing draws to files. The extension picks the format."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from gibbs_core.atomic import check_folder, check_writable, replacing, replacing_folder
from gibbs_core.errors import InputError, Progress, unwatched
from gibbs_core.export.arrays import gather
from gibbs_core.export.as_coda import CODA_FILES, write_coda
from gibbs_core.export.as_csv import write_csv
from gibbs_core.export.as_netcdf import write_netcdf
from gibbs_core.export.as_npz import write_npz
from gibbs_core.export.draws import Draws
from gibbs_core.model.model import Model


@dataclass(frozen=True)
class Format:
    title: str
    write: Callable[[Draws, Path, Progress], None]
    files: re.Pattern[str] | None = None  # the names of its files, if it is a folder
    arrays: bool = False  # whether it gathers elements into arrays


FORMATS = {
    ".csv": Format("CSV table", write_csv),
    ".npz": Format("NumPy arrays", write_npz, arrays=True),
    ".nc": Format("netCDF for ArviZ", write_netcdf, arrays=True),
    ".coda": Format("CODA folder for R", write_coda, CODA_FILES),
}


def check_destination(path: Path, model: Model | None = None) -> Format:
    chosen = FORMATS.get(path.suffix.lower())
    if chosen is None:
        raise InputError(f"Cannot write {path}: its name must end in {' or '.join(FORMATS)}.")
    if chosen.files:
        check_folder(path, chosen.files)
    else:
        check_writable(path)
    if model and chosen.arrays:
        gather(model)  # which refuses an array that is too large
    return chosen


def export(draws: Draws, path: Path, progress: Progress = unwatched) -> None:
    chosen = check_destination(path)
    with replacing_folder(path, chosen.files) if chosen.files else replacing(path) as partial:
        chosen.write(draws, partial, progress)
