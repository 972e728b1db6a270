"""Writing draws to files. The extension picks the format."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from core.atomic import check_writable, replacing
from core.errors import InputError, Progress, unwatched
from core.export.as_csv import write_csv
from core.export.as_npz import write_npz
from core.export.draws import Draws


@dataclass(frozen=True)
class Format:
    title: str
    write: Callable[[Draws, Path, Progress], None]


FORMATS = {".csv": Format("CSV table", write_csv), ".npz": Format("NumPy arrays", write_npz)}


def check_destination(path: Path) -> Format:
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"Cannot write {path}: its name must end in {' or '.join(FORMATS)}.")
    check_writable(path)
    return FORMATS[path.suffix.lower()]


def export(draws: Draws, path: Path, progress: Progress = unwatched) -> None:
    chosen = check_destination(path)
    with replacing(path) as partial:
        chosen.write(draws, partial, progress)
