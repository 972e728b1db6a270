"""The picture of the data at full size, and the choice of what it shows."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from PySide6.QtGui import QHideEvent, QShowEvent

from gibbs_core.model.model import Model
from gibbs_core.picture import KINDS
from gibbs_core.picture import scene as pictures
from gibbs_gui.panels.transport import Timeline
from gibbs_gui.plots.canvas import read_range
from gibbs_gui.plots.pictures.plot import PicturePlot
from gibbs_gui.state.context import Context
from gibbs_gui.state.setup import Frame, Setup
from gibbs_gui.tabs.tab import Tab
from gibbs_gui.widgets.choice import Choice
from gibbs_gui.widgets.labels import Label, column, row


class PictureTab(Tab):
    key, title, help_page = "picture", "Picture", "data.md"
    shows_steps = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.depiction, self.comparing = context.depiction, context.comparing
        self.plot = PicturePlot(context, "picture")
        self.array = Choice("Array to show", "Which of the model's arrays to show")
        self.kind = Choice("Kind of picture")
        self.against = Choice("Plot against", "The covariate, group or index along the foot of the picture")
        self.caption = Label(role="faint", wrap=True)
        self.caption.setMinimumHeight(self.fontMetrics().lineSpacing())
        self._against = Label("against")
        self._shown: object = None
        for box, length in ((self.array, 8), (self.kind, 15), (self.against, 10)):
            box.setMinimumContentsLength(length)
            box.activated.connect(self._choose)
        layout = column(
            row(Label("Show"), self.array, Label("as"), self.kind, self._against, self.against, None, margin=8),
            self.plot,
            column(self.caption, Timeline(self.player), margin=6),
            spacing=0,
        )
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.player.framed.connect(self._show_frame)
        self.comparing.changed.connect(self._flag)

    @property
    def folds_pair(self) -> bool:
        return bool(self.kind.currentData() == "documents")

    def suits(self, setup: Setup) -> bool:
        return setup.prepared.has_picture

    def capture(self, model: Model) -> dict[str, Any]:
        return {"choice": asdict(self.depiction.choice), "zoom": self.plot.zoom}

    def restore(self, name: str, value: Any, model: Model) -> None:
        match name, value:
            case "choice", {"array": str(array), "kind": str(kind), "against": str(against)}:
                self.depiction.choose(pictures.Choice(array, kind, against))
            case "zoom", [x, y]:
                self.plot.zoom = read_range(x), read_range(y)

    def showEvent(self, event: QShowEvent) -> None:
        self.comparing.watch(self, True, with_kept=False)

    def hideEvent(self, event: QHideEvent) -> None:
        self.comparing.watch(self, False)

    def _flag(self) -> None:
        self.plot.flag(self.comparing.unreliable(self.player.frame))

    def _show_frame(self, frame: Frame) -> None:
        self._flag()
        picture = frame.picture
        if picture is None or picture.asked != self.depiction.choice:
            return
        self.caption.setText(picture.caption)
        if (picture.choice, picture.options) == self._shown:
            return
        self._shown = picture.choice, picture.options
        for name, chosen in asdict(picture.choice).items():
            box = getattr(self, name)
            box.clear()
            for option in picture.options[name]:
                box.addItem(KINDS[option].title if box is self.kind else option, option)
            box.setCurrentIndex(box.findData(chosen))
        for widget in (self._against, self.against):
            widget.setVisible(bool(picture.choice.against))

    def _choose(self) -> None:
        """A choice gives the ones after it back to the model's structure."""
        boxes = [self.array, self.kind, self.against]
        chosen = boxes[: next(k for k, box in enumerate(boxes, 1) if box is self.sender())]
        self.depiction.choose(pictures.Choice(*(box.currentData() for box in chosen)))
