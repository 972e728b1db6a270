"""Where the first chain starts."""

from __future__ import annotations

from PySide6.QtWidgets import QLabel, QWidget

from gibbs_gui.state.player import Player
from gibbs_gui.state.setup import Frame
from gibbs_gui.widgets.choice import Choice
from gibbs_gui.widgets.labels import Label, clear, column, described, grid, rich_name, row
from gibbs_gui.widgets.numbers import NumberBox


class StartPanel(QWidget):
    """It has fields for the plotted pair. Plot another variable to set its start."""

    def __init__(self, player: Player) -> None:
        super().__init__()
        self.session = player.session
        self.fields: dict[str, NumberBox | Choice] = {}
        self._grid = grid()
        self._shown: Frame | None = None
        self.hint = Label("or click the plot", "faint")
        self.setLayout(column(row(Label("Start", "heading"), None, self.hint), self._grid, spacing=4))
        player.framed.connect(self._show_frame)
        self.session.problem.connect(self._refresh)

    def _show_frame(self, frame: Frame) -> None:
        old, self._shown = self._shown, frame
        rebuilt = (
            old is None
            or old.setup.model is not frame.setup.model
            or old.snapshot.view.pair != frame.snapshot.view.pair
        )
        if rebuilt:
            self._rebuild(frame)
        if rebuilt or (old and old.setup is not frame.setup):
            self._refresh()

    def _rebuild(self, frame: Frame) -> None:
        clear(self._grid)
        self.fields = {}
        variables = [frame.setup.model.variables[i] for i in dict.fromkeys(frame.snapshot.view.pair)]
        self.setVisible(
            not frame.setup.model.graph.lattices or any(map(frame.setup.can_start, frame.snapshot.view.pair))
        )
        across = all(len(v.name) <= 5 and not v.labels for v in variables)
        for k, v in enumerate(variables):
            name = f"Start of {v.name}"
            field: NumberBox | Choice
            if v.labels:
                field = Choice(name)
                field.addItems(v.labels)
                field.activated.connect(self._edit)
            else:
                field = NumberBox(name, f"Where the first chain starts in {v.name}", v.domain.integer)
                field.edited.connect(self._edit)
            if not frame.setup.can_start(frame.snapshot.view.pair[k]):
                field.setEnabled(False)
                described(field, name, f"{v.name} is worked out from other nodes. Plot those to set their start")
            field.setObjectName(v.name)
            self.fields[v.name] = field
            at = (0, 2 * k) if across else (k, 0)
            self._grid.addWidget(QLabel(rich_name(v.name)), *at)
            self._grid.addWidget(field, at[0], at[1] + 1)
        self._grid.setColumnStretch(1, 1)
        self._grid.setColumnStretch(3, int(across and len(variables) > 1))

    def _refresh(self) -> None:
        for field, value in zip(
            self.fields.values(), self._shown.snapshot.starts[0] if self._shown else (), strict=False
        ):
            if isinstance(field, Choice):
                field.setCurrentIndex(int(value))
            else:
                # A start that the engine found has more digits than the field has room for.
                typed = float(f"{value:.12g}") == value
                field.show_value(float(value if typed else f"{value:.4g}"))

    def _edit(self, value: float) -> None:
        self.session.set_start({self.sender().objectName(): float(value)})
