"""Opening a model by its gallery name or its file."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from core.atomic import replacing
from core.errors import InputError, listing, suggestion
from core.graph.graph import Graph
from core.graph.model import GraphModel, unknown_arrays
from core.model.model import Model
from core.read.amounts import is_amount
from core.read.attachments import Attachment, data_from
from core.read.bugs import read_script
from core.read.cells import as_text, join_cells, read_cells, split_cells
from core.read.data import merge
from core.read.density import read_density
from core.read.gallery import gallery
from core.read.table import read_table
from core.read.text import read_text

KINDS = {
    ".density": "density",
    **dict.fromkeys((".csv", ".tsv", ".xlsx"), "table"),
    **dict.fromkeys((".bug", ".bugs", ".jags", ".txt"), "bugs"),
}
SUFFIXES = {"density": ".density", "table": ".csv", "bugs": ".bug"}


@dataclass(frozen=True)
class Source:
    """A model as the user would edit it. A table's text is its cells, separated by tabs."""

    name: str
    kind: str
    text: str
    data: tuple[Attachment, ...] = ()
    inits: tuple[Attachment, ...] = ()

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> Source:
        """The reverse of `dataclasses.asdict`, after a trip through JSON."""
        data, inits = (
            tuple(Attachment(str(a["name"]), str(a["content"]), tuple(a["notes"])) for a in fields[key])
            for key in ("data", "inits")
        )
        return cls(str(fields["name"]), str(fields["kind"]), str(fields["text"]), data, inits)

    def read(self) -> Model:
        try:
            if self.kind == "table":
                return read_table(split_cells(self.text, "\t")).model(self.name, self.text)
            return self._read_bugs() if self.kind == "bugs" else read_density(self.text, self.name)
        except InputError as error:
            raise error.within(self.name) from None

    def _read_bugs(self) -> Model:
        data, inits = ([attachment.file() for attachment in files] for files in (self.data, self.inits))
        graph = Graph(read_script(self.text), merge(data))
        notes = [f"{file.name}: {note}" for file in (*data, *inits) for note in file.notes]
        for files, used in ((data, graph.cells.arrays), (inits, unknown_arrays(graph))):
            spare = dict.fromkeys(name for file in files for name in file.arrays if name not in used)
            what = (
                "data holds {}, which the model does not use"
                if files is data
                else "inits hold {}, which the model does not draw"
            )
            notes += [f"The {what.format(listing(spare))}."] * bool(spare)
        alike = [
            (name, own)
            for file in data
            for name in file.arrays
            for own in unknown_arrays(graph)
            if name != own and name.casefold() == own.casefold() and name not in graph.cells.arrays
        ]
        notes += [f"{own} has no data, so it is sampled. Is '{name}' in the data meant for it?" for name, own in alike]
        notes += ["Nothing is observed, so this samples the prior."] * bool(data and not graph.observed.any())
        return GraphModel.of(self.name, self.text, graph, (), tuple(file.arrays for file in inits), tuple(notes))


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
        text = join_cells(read_cells(path), "\t") if kind == "table" else read_text(path)
        data = gallery()[name].data if name_or_path in gallery() else ""
        return Source(name, kind, text, data_from(path.with_name(data)) if data else ())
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
