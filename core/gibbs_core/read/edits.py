"""Values that were typed or dragged. They lie over the data's files and the model's text, which stay as they were."""

from __future__ import annotations

from collections.abc import Sequence, Set
from dataclasses import replace

from gibbs_core.read.data import DataFile

EDITS = "your edits"  # the name of the data that holds them. An empty array there stands for one that was deleted


def in_force(files: Sequence[DataFile]) -> list[DataFile]:
    """Each file, without the arrays that the edits replace."""
    edits = next((file for file in files if file.name == EDITS), None)
    if edits is None:
        return list(files)
    deleted = {name for name, array in edits.arrays.items() if not array.size}
    return [without(file, deleted if file is edits else edits.arrays.keys()) for file in files]


def without(file: DataFile, names: Set[str]) -> DataFile:
    return replace(
        file,
        arrays={name: array for name, array in file.arrays.items() if name not in names},
        labels={name: labels for name, labels in file.labels.items() if name not in names},
        units={name: unit for name, unit in file.units.items() if name not in names},
    )
