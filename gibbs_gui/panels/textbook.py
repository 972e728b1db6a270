"""One click from a model's quicker default to the sampler of the textbooks, for whoever steps through it."""

from __future__ import annotations

from gibbs_gui.state.player import Player
from gibbs_gui.state.setup import Frame
from gibbs_gui.widgets.labels import Card, Label, button, column

TEXTBOOK = "systematic"


class TextbookOffer(Card):
    def __init__(self, player: Player) -> None:
        super().__init__()
        self.player = player
        self._presenting = False
        self.button = button("Use the textbook sampler", "Draw one node at a time, each from its full conditional")
        why = Label("This scheme is built for speed, and may move several nodes at once.", "faint", wrap=True)
        self.setLayout(column(why, self.button, margin=10, spacing=4))
        self.hide()
        self.button.clicked.connect(self._switch)
        player.framed.connect(self._show_frame)

    def set_presenting(self, presenting: bool) -> None:
        """Whoever presents has chosen the scheme already."""
        self._presenting = presenting
        if self.player.frame:
            self._show_frame(self.player.frame)

    def _show_frame(self, frame: Frame) -> None:
        setup, snapshot = frame.setup, frame.snapshot
        stepping = not self._presenting and snapshot.step is not None and snapshot.view.steps < setup.total_steps
        self.setVisible(stepping and setup.settings.scheme == setup.prepared.default_scheme != TEXTBOOK)

    def _switch(self) -> None:
        self.player.session.set_scheme(TEXTBOOK)
