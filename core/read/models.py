"""Opening a model by its gallery name or its file."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from core.atomic import replacing
from core.errors import InputError, suggestion
from core.model.model import Model
from core.read.amounts import is_amount
from core.read.cells import as_text, join_cells, read_cells, split_cells
from core.read.density import read_density
from core.read.gallery import gallery
from core.read.table import read_table
from core.read.text import read_text

KINDS = {".density": "density", ".csv": "table", ".tsv": "table", ".xlsx": "table"}
SUFFIXES = {"density": ".density", "table": ".csv"}


@dataclass(frozen=True)
class Source:
    """A model as the user would edit it. A table's text is its cells, separated by tabs."""

    name: str
    kind: str
    text: str

    def read(self) -> Model:
        try:
            if self.kind == "table":
                return read_table(split_cells(self.text, "\t")).model(self.name, self.text)
            return read_density(self.text, self.name)
        except InputError as error:
            raise error.within(self.name) from None


def open_source(name_or_path: str) -> Source:
    path = gallery()[name_or_path].path if name_or_path in gallery() else Path(name_or_path).expanduser()
    kind = KINDS.get(path.suffix.lower())
    if kind is None:
        raise InputError(
            f"'{name_or_path}' is neither a gallery model nor a {', '.join(KINDS)} file."
            f"{suggestion(name_or_path, gallery())} `gibbs-gui models` lists the gallery."
        )
    name = name_or_path if name_or_path in gallery() else path.name
    try:
        return Source(name, kind, join_cells(read_cells(path), "\t") if kind == "table" else read_text(path))
    except InputError as error:
        raise error.within(str(path)) from None


def save_source(source: Source, path: Path) -> None:
    if KINDS.get(path.suffix.lower()) != source.kind or path.suffix.lower() == ".xlsx":
        raise InputError(f"Cannot write {path}: its name must end in {SUFFIXES[source.kind]}.")
    text = source.text
    if source.kind == "table":
        rows = [[cell if is_amount(cell) else as_text(cell) for cell in row] for row in split_cells(text, "\t")]
        text = join_cells(rows, "\t" if path.suffix.lower() == ".tsv" else ",")
    with replacing(path) as partial:
        # The byte-order mark tells spreadsheets, and our own reader, that this is UTF-8.
        partial.write_text(text, "utf-8" if text.isascii() else "utf-8-sig")
