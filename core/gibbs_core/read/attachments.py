"""Data and inits, held with the model that they belong to."""

from __future__ import annotations

import base64
import io
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gibbs_core.read.data import DataFile, read_data, read_inits


@dataclass(frozen=True)
class Attachment:
    """What was read from one file. `content` is text, so that it can be compared and stored like the model's own."""

    name: str
    content: str
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, file: DataFile) -> Attachment:
        shapes = {name: array.shape for name, array in file.arrays.items()}
        numbers = b"".join(array.astype("<f8").tobytes() for array in file.arrays.values())
        return cls(file.name, f"{json.dumps(shapes)}\n{base64.b64encode(numbers).decode()}", tuple(file.notes))

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {name: tuple(shape) for name, shape in json.loads(self.content.partition("\n")[0]).items()}

    def file(self) -> DataFile:
        numbers = io.BytesIO(base64.b64decode(self.content.partition("\n")[2]))
        arrays = {
            name: np.frombuffer(numbers.read(8 * int(np.prod(shape))), "<f8").reshape(shape)
            for name, shape in self.shapes.items()
        }
        return DataFile(self.name, arrays, self.notes)


def data_from(path: Path) -> tuple[Attachment, ...]:
    return (Attachment.of(read_data(path.expanduser())),)


def inits_from(path: Path) -> tuple[Attachment, ...]:
    return tuple(map(Attachment.of, read_inits(path.expanduser())))
