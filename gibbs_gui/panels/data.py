"""A BUGS model's data and inits: what was read from each file, and what is still lacking."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from gibbs_core.errors import listing
from gibbs_core.read.attachments import Attachment
from gibbs_core.read.data.images import IMAGE_SUFFIXES
from gibbs_core.read.gallery import gallery
from gibbs_gui.widgets.labels import Label, button, clear, column, described, holding, row, shortened

_PICTURES = " ".join(f"*{suffix}" for suffix in IMAGE_SUFFIXES)
DATA_FILTER = f"Data (*.csv *.tsv *.xlsx *.json *.R *.r *.dump *.dat *.txt {_PICTURES});;All files (*)"


@dataclass(frozen=True)
class Attached:
    data: tuple[Attachment, ...] = ()
    inits: tuple[Attachment, ...] = ()

    def joined(self, new: Attached) -> Attached:
        """A file that is added again takes the place of its earlier self.

        A gallery model's own data give way to files that have all the same names.
        """

        def join(old: tuple[Attachment, ...], added: tuple[Attachment, ...]) -> tuple[Attachment, ...]:
            return (*(file for file in old if file.name not in {other.name for other in added}), *added)

        names, examples = {name for file in new.data for name in file.shapes}, {e.data for e in gallery().values()}
        data = tuple(file for file in self.data if not (file.name in examples and file.shapes.keys() <= names))
        return Attached(join(data, new.data), join(self.inits, new.inits))


class DataPanel(QWidget):
    edited = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.attached = Attached()
        self.add_data = button(
            "Add data…", "Add R dumps, WinBUGS lists, JSON, CSV or xlsx columns, or a picture. Or drop them here"
        )
        self.add_inits = button("Add inits…", "Add starting values: one file for each chain, or one for all")
        self.again = button("", "")
        self.again.hide()
        self.lacking = Label(role="error", wrap=True)
        self.lacking.hide()
        self._files = column(spacing=2)
        heading = row(Label("Data and inits", "heading"), None, self.add_data, self.add_inits)
        self.setLayout(column(heading, self.lacking, self._files, row(self.again, None), spacing=4))

    def show_files(self, attached: Attached) -> None:
        self.attached = attached
        self.again.hide()
        clear(self._files)
        roles = ["Data"] * len(attached.data) + ["Inits"] * len(attached.inits)
        for number, (role, file) in enumerate(zip(roles, (*attached.data, *attached.inits), strict=True)):
            remove = button("Remove", "")
            described(remove, f"Remove {file.name}")
            remove.setProperty("number", number)
            remove.clicked.connect(self._remove)
            shapes = (
                f"{name} ({' × '.join(f'{n:,}' for n in shape)})" if shape else name
                for name, shape in file.shapes.items()
            )
            words = column(Label(f"{role} from {file.name}: {listing(shapes, 40)}", wrap=True), spacing=0)
            if file.notes:
                words.addWidget(Label(" ".join(file.notes), "faint", wrap=True))
            line = row(words, remove)
            line.setStretch(0, 1)
            self._files.addWidget(holding(line))
        if not roles:
            self._files.addWidget(Label("No files yet. Add some, or drop them on the window.", "faint", wrap=True))
        self.edited.emit()

    def offer_again(self, files: Sequence[Attachment]) -> None:
        """The data of the model that was open before."""
        names = listing((file.name for file in files), 2)
        self.again.setText(f"Use {shortened(names, 50).replace('&', '&&')} again")
        described(self.again, f"Use {names} again", "Give this model the last one's data, so that the two are compared")
        self.again.show()

    def show_lacking(self, names: Sequence[str]) -> None:
        self.lacking.setText(f"The model still lacks {listing(names, 30)}." if names else "")
        self.lacking.setVisible(bool(names))

    def _remove(self) -> None:
        number, data, inits = self.sender().property("number"), self.attached.data, self.attached.inits
        self.show_files(
            Attached(
                tuple(file for k, file in enumerate(data) if k != number),
                tuple(file for k, file in enumerate(inits, len(data)) if k != number),
            )
        )
