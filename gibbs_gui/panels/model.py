"""The model's name, which opens the gallery, with a few lines on what to watch."""

from __future__ import annotations

from collections.abc import Mapping

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction, QPaintEvent
from PySide6.QtWidgets import QPushButton, QSizePolicy, QStyle, QStyleOptionComboBox, QStylePainter, QWidget

from gibbs_core.read.gallery import gallery
from gibbs_gui.state.session import Session
from gibbs_gui.widgets.gallery import GalleryDialog
from gibbs_gui.widgets.labels import Label, column, described
from gibbs_gui.widgets.terms import TermLabel

_OWN_CAPTION = "Your own model. The Model tab shows its text, and how each conditional follows from it."
_HOMEWORK = "Homework: work out each conditional, and check it with a guess in the Model tab."


class NameButton(QPushButton):
    """It looks like the lists below it, and a long name does not widen the column."""

    def __init__(self) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        described(self, "Model", "Choose a model from the gallery")

    def paintEvent(self, event: QPaintEvent) -> None:
        option, name = QStyleOptionComboBox(), self.text().replace("&&", "&")
        option.initFrom(self)
        option.currentText = self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, self.width() - 30)
        with (painter := QStylePainter(self)):
            painter.drawComplexControl(QStyle.ComplexControl.CC_ComboBox, option)
            painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option)


class ModelPicker(QWidget):
    """The `gallery` is made when it is first asked for. It offers the `commands` that open a file or begin a model."""

    chosen = Signal(str)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.commands: Mapping[str, QAction] = {}
        self.gallery: GalleryDialog | None = None
        self.name = NameButton()
        self.caption = TermLabel(role="faint")
        self.name.clicked.connect(self.browse)
        self.setLayout(column(Label("Model", "heading"), self.name, self.caption))
        session.homework.changed.connect(self.refresh)
        session.changed.connect(self.refresh)
        session.loader.busy_changed.connect(self.refresh)

    def browse(self) -> None:
        if self.gallery is None:
            new = [action for name, action in self.commands.items() if name.startswith("new ")]
            self.gallery = GalleryDialog(self, self.commands.get("open"), new)
            self.gallery.chosen.connect(self.chosen)
        self.gallery.offer(self.session.setup.prepared.source.name if self.session.setup else "")

    def refresh(self) -> None:
        if self.session.setup is None or self.session.loader.busy:
            return
        prepared = self.session.setup.prepared
        title = prepared.exhibit.title if prepared.exhibit else _title(prepared.source.name)
        self.name.setText(title.replace("&", "&&"))  # or else it would make a shortcut
        self.name.setAccessibleDescription(title)
        caption = prepared.exhibit.caption if prepared.exhibit else _OWN_CAPTION
        self.caption.setText(_HOMEWORK if self.session.homework.active else caption)  # a caption may give the answer


def _title(name: str) -> str:
    return f"{gallery()[name].title} (edited)" if name in gallery() else name
