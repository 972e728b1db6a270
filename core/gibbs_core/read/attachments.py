"""Data and inits, held with the model that they belong to."""

from __future__ import annotations

import io
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pybase64

from gibbs_core.read.data import DataFile, read_data, read_inits


@dataclass(frozen=True)
class Attachment:
    """What was read from one file. `content` is text, so that it can be compared and stored like the model's own."""

    name: str
    content: str
    notes: tuple[str, ...] = ()
    labels: dict[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    units: dict[str, str] = field(default_factory=dict, hash=False)
    winbugs: bool = False

    @classmethod
    def of(cls, file: DataFile) -> Attachment:
        shapes = {name: array.shape for name, array in file.arrays.items()}
        numbers = b"".join(np.ascontiguousarray(array, "<f8").ravel().data for array in file.arrays.values())
        content = f"{json.dumps(shapes)}\n{pybase64.b64encode_as_string(numbers)}"
        return cls(file.name, content, tuple(file.notes), file.labels, file.units, file.winbugs)

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> Attachment:
        """The reverse of `dataclasses.asdict`, after a trip through JSON. Format 1 has only the first three fields."""
        return cls(
            str(fields["name"]),
            str(fields["content"]),
            tuple(fields["notes"]),
            {name: tuple(map(str, labels)) for name, labels in fields.get("labels", {}).items()},
            {name: str(unit) for name, unit in fields.get("units", {}).items()},
            bool(fields.get("winbugs")),
        )

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {name: tuple(shape) for name, shape in json.loads(self.content[: self.content.index("\n")]).items()}

    def file(self) -> DataFile:
        numbers = io.BytesIO(pybase64.b64decode(self.content.partition("\n")[2]))
        arrays = {
            name: np.frombuffer(numbers.read(8 * int(np.prod(shape))), "<f8").reshape(shape)
            for name, shape in self.shapes.items()
        }
        return DataFile(self.name, arrays, self.notes, self.labels, self.units, self.winbugs)


def data_from(path: Path) -> tuple[Attachment, ...]:
    return (Attachment.of(read_data(path.expanduser())),)


def inits_from(path: Path) -> tuple[Attachment, ...]:
    return tuple(map(Attachment.of, read_inits(path.expanduser())))
