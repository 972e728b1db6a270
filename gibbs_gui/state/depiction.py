"""The picture of the data that the user has chosen, which every view of it shares."""

from __future__ import annotations

from PySide6.QtCore import QObject, Signal

from gibbs_core.picture.scene import Choice
from gibbs_gui.state.player import Player


class Depiction(QObject):
    """The sampler's thread draws the picture only while some view of it is on show."""

    changed = Signal()

    def __init__(self, player: Player) -> None:
        super().__init__(player)
        self.choice = Choice()
        self._worker = player.worker
        self._watchers: set[int] = set()
        player.session.discarded.connect(self._forget)

    def choose(self, choice: Choice) -> None:
        self.choice = choice
        self._ask()
        self.changed.emit()

    def watch(self, view: QObject, shown: bool) -> None:
        (self._watchers.add if shown else self._watchers.discard)(id(view))
        self._ask()

    def _ask(self) -> None:
        self._worker.depict(self.choice if self._watchers else None)

    def _forget(self) -> None:
        self.choose(Choice())
