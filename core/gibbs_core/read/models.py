"""Opening a model by its gallery name or its file."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.atomic import replacing
from gibbs_core.errors import InputError, suggestion
from gibbs_core.model.inits import inits_notes
from gibbs_core.model.model import Model
from gibbs_core.read.amounts import is_amount
from gibbs_core.read.attachments import Attachment, data_from
from gibbs_core.read.bif import read_bif
from gibbs_core.read.bugs.grammar import read_script
from gibbs_core.read.bugs.model import read_bugs
from gibbs_core.read.cells import as_text, join_cells, read_cells, split_cells
from gibbs_core.read.data import DataFile
from gibbs_core.read.density import read_density
from gibbs_core.read.gallery import gallery
from gibbs_core.read.table import read_table
from gibbs_core.read.text import read_text
from gibbs_core.read.typeset import plain

KINDS = {
    ".density": "density",
    **dict.fromkeys((".csv", ".tsv", ".xlsx"), "table"),
    **dict.fromkeys((".bug", ".bugs", ".jags", ".txt"), "bugs"),
    ".bif": "network",
}
SUFFIXES = {"density": ".density", "table": ".csv", "bugs": ".bug", "network": ".bif"}
UNTITLED = "untitled"


@dataclass(frozen=True)
class Source:
    """A model as the user would edit it. A table's text is its cells, separated by tabs.

    `notes` say how its file was read. Work saved in format 1 has draws from the rules of that time: `1:n-1` as JAGS
    reads it, and no query about a table's totals. `pinned` is then a digest of its text and data, and those rules
    hold until either is changed. A data block's `~` draws from the `seed`, and saved work keeps what it `simulated`.
    `evidence` pairs each observed variable of a table or a network with its label.
    """

    name: str
    kind: str
    text: str
    data: tuple[Attachment, ...] = ()
    inits: tuple[Attachment, ...] = ()
    notes: tuple[str, ...] = field(default=(), compare=False)
    pinned: str = field(default="", compare=False)
    seed: int = 1234
    simulated: Attachment | None = field(default=None, compare=False)
    evidence: tuple[tuple[str, str], ...] = ()

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> Source:
        """The reverse of `dataclasses.asdict`, after a trip through JSON."""
        data, inits = (tuple(map(Attachment.from_dict, fields[key])) for key in ("data", "inits"))
        source = cls(str(fields["name"]), str(fields["kind"]), str(fields["text"]), data, inits)
        pinned = str(fields["pinned"]) if "pinned" in fields else source._digest()
        kept = Attachment.from_dict(fields["simulated"]) if fields.get("simulated") else None
        evidence = tuple((str(name), str(state)) for name, state in fields.get("evidence", ()))
        source = replace(source, seed=int(fields.get("seed", cls.seed)), simulated=kept, evidence=evidence)
        return replace(source, notes=tuple(map(str, fields.get("notes", ()))), pinned=pinned)

    @property
    def simulates(self) -> bool:
        if self.kind != "bugs" or not re.search(r"\bdata\b[^{}]*+\{", self.text):
            return False
        with suppress(InputError):
            return bool(read_script(self.text).data_block)
        return False

    def with_simulated(self, constants: Mapping[str, float]) -> Source:
        """To be saved, so that its data do not depend on how a later version draws."""
        with suppress(InputError):
            if self.simulates and (made := self.read(constants).simulated):
                return replace(self, simulated=Attachment.of(DataFile(*made)))
        return self

    @property
    def takes_data(self) -> bool:
        """A table or a network takes evidence instead."""
        return self.kind not in ("table", "network")

    def observing(self, evidence: Sequence[tuple[str, str]]) -> Source:
        """What it observes already stays, unless it is named again. An empty state releases a variable."""
        if evidence and self.takes_data:
            raise InputError(f"Only a network or a table takes evidence. Give {self.name} its observations as data.")
        named = {name for name, _ in evidence}
        if blank := [name for name, state in evidence if not state and name not in dict(self.evidence)]:
            raise InputError(f"Give a state for {blank[0]}. It is not observed, so it cannot be released.")
        kept = (pair for pair in self.evidence if pair[0] not in named)
        return replace(self, evidence=tuple(sorted({*kept, *(pair for pair in evidence if pair[1])})))

    def without_stale_evidence(self) -> Source:
        """An edit to the text may have taken away a variable that was observed, or its state."""
        with suppress(InputError):
            labelled = replace(self, evidence=()).read().labelled if self.evidence else ()
            known = {(v.name, label.casefold()) for v in labelled for label in v.labels}
            kept = tuple(pair for pair in self.evidence if (pair[0], pair[1].strip().casefold()) in known)
            return self if kept == self.evidence else replace(self, evidence=kept)
        return self

    @property
    def is_pinned(self) -> bool:
        return bool(self.pinned) and self.pinned == self._digest()

    def read(self, constants: Mapping[str, float] | None = None) -> Model:
        """A model that builds its constants in takes other values for them here."""
        pinned = self.is_pinned
        data, inits = ([attachment.file() for attachment in files] for files in (self.data, self.inits))
        try:
            if self.kind == "table":
                model = read_table(split_cells(self.text, "\t"), pinned).model(self.name, self.text, self.evidence)
                model = _with_inits(model, inits)
            elif self.kind == "network":
                model = _with_inits(read_bif(self.text).model(self.name, self.text, self.evidence), inits)
            elif self.kind == "density":
                model = _with_inits(read_density(self.text if pinned else plain(self.text), self.name, data), inits)
            else:
                kept = self.simulated.file() if self.simulated else None
                model = read_bugs(self.text, self.name, data, inits, pinned, constants, self.seed, kept)
        except InputError as error:
            raise error.within(self.name) from None
        notes = tuple(f"{self.name}: {note}" for note in self.notes)
        return replace(model, notes=(*notes, *model.notes)) if notes else model

    def _digest(self) -> str:
        parts = (self.text, *(file.content for file in self.data))
        return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()


def _with_inits(model: Model, files: Sequence[DataFile]) -> Model:
    """For declared variables, a scalar among which starts at one number or one of its labels."""

    def value(file: DataFile, name: str) -> Array:
        if (array := model.graph.cells.arrays.get(name)) and array.shape:
            return file.arrays[name]
        if file.arrays[name].size != 1:
            raise InputError(f"{file.name} must give {name} one value.")
        number = file.arrays[name].item()
        text = file.labels[name][int(number) - 1] if name in file.labels else f"{number:.17g}"
        return np.array(model.parse(name, text))

    sets = (
        {name: value(file, name) for name in file.arrays if not np.isnan(file.arrays[name]).all()} for file in files
    )
    inits = tuple(sets)
    return replace(model, inits=inits, notes=(*model.notes, *inits_notes(model.graph, inits))) if files else model


def open_source(name_or_path: str) -> Source:
    path = gallery()[name_or_path].path if name_or_path in gallery() else Path(name_or_path).expanduser()
    kind = KINDS.get(path.suffix.lower())
    if kind is None:
        raise InputError(
            f"'{name_or_path}' is neither a gallery model nor a {', '.join(KINDS)} file."
            f"{suggestion(name_or_path, gallery())} `gibbs-gui models` lists the gallery."
        )
    name = name_or_path if name_or_path in gallery() else path.name
    notes: list[str] = []
    try:
        text = join_cells(read_cells(path, notes), "\t") if kind == "table" else read_text(path, notes)
        data = gallery()[name].data if name_or_path in gallery() else ""
        return Source(name, kind, text, data_from(path.with_name(data)) if data else (), notes=tuple(notes))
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
        # The byte-order mark tells spreadsheets, and our own reader, that this is UTF-8. pgmpy would trip on it.
        partial.write_text(text, "utf-8" if text.isascii() or source.kind == "network" else "utf-8-sig")
