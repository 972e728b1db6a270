"""Opening a model by its gallery name or its file."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gibbs_core.atomic import replacing
from gibbs_core.errors import InputError, suggestion
from gibbs_core.model.model import Model
from gibbs_core.read.amounts import is_amount
from gibbs_core.read.attachments import Attachment, data_from
from gibbs_core.read.bugs.model import read_bugs
from gibbs_core.read.cells import as_text, join_cells, read_cells, split_cells
from gibbs_core.read.density import read_density
from gibbs_core.read.gallery import gallery
from gibbs_core.read.table import read_table
from gibbs_core.read.text import read_text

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
        data, inits = (tuple(map(Attachment.from_dict, fields[key])) for key in ("data", "inits"))
        return cls(str(fields["name"]), str(fields["kind"]), str(fields["text"]), data, inits)

    def read(self) -> Model:
        try:
            if self.kind == "table":
                return read_table(split_cells(self.text, "\t")).model(self.name, self.text)
            if self.kind == "density":
                return read_density(self.text, self.name)
            data, inits = ([attachment.file() for attachment in files] for files in (self.data, self.inits))
            return read_bugs(self.text, self.name, data, inits)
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
